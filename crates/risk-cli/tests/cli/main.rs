//! The binary, run as a user runs it.

mod commands;
mod decisions;
mod failures;
mod formats;
mod honesty;
mod manual;
mod pricing;
mod report;
mod safety;
mod sandbox;
