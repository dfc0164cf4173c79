//! The `risk` command: arguments and rendering.

mod args;
mod commands;
mod failure;
mod files;
mod json;
mod numbers;
mod outputs;
mod report;
mod terminal;
mod text;
mod words;

use std::process::ExitCode;

use clap::Parser;

fn main() -> ExitCode {
    commands::run(args::Cli::parse()).map_or_else(failure::Failure::exit, |()| ExitCode::SUCCESS)
}
