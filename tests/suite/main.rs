//! Tests that span the library crates, in one binary so that it links once.

mod losses;
mod models;
mod reading;
mod solvers;
mod support;
mod validation;
