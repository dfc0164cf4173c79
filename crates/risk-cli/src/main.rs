//! The `risk` command: arguments and rendering.

mod args;
mod commands;
mod failure;
mod files;
mod json;
mod listing;
mod memory;
mod numbers;
mod outputs;
mod predictions;
mod reading;
mod report;
mod terminal;
mod text;
mod weight_table;
mod words;

use std::process::ExitCode;

use clap::Parser;

use failure::Failure;

fn main() -> ExitCode {
    match commands::run(args::Cli::parse()) {
        Ok(()) | Err(Failure::ClosedPipe) => ExitCode::SUCCESS,
        Err(Failure::Usage(message)) => {
            terminal::error(&message, Some("Run the command with --help to see its flags."));
            ExitCode::from(2)
        }
        Err(Failure::Failed { message, advice }) => {
            terminal::error(&message, advice);
            ExitCode::FAILURE
        }
    }
}
