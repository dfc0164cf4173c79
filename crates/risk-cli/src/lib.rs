//! The `risk` command: arguments and rendering. It is a library so that the Python package can hold it.

mod args;
mod commands;
mod compression;
pub mod embedded;
mod failure;
mod files;
mod json;
mod listing;
mod memory;
mod notes;
mod numbers;
mod outputs;
mod predictions;
mod reading;
mod report;
mod terminal;
mod text;
mod weight_table;
mod words;

use std::ffi::OsString;

use clap::Parser;

use failure::Failure;

/// Runs the command with these `arguments`, which follow its name, and returns its exit status.
pub fn run(arguments: Vec<OsString>) -> u8 {
    let words = arguments.iter().map(|word| word.to_string_lossy().into_owned()).collect();
    let cli = match args::Cli::try_parse_from(std::iter::once("risk".into()).chain(arguments)) {
        Ok(cli) => cli,
        Err(error) => {
            // A closed pipe leaves nobody to tell.
            let _ = error.print();
            return error.exit_code() as u8;
        }
    };
    match commands::run(cli, words) {
        Ok(()) | Err(Failure::ClosedPipe) => 0,
        Err(Failure::Usage(message)) => {
            terminal::error(&message, Some("Run the command with --help to see its flags."));
            2
        }
        Err(Failure::Failed { message, advice }) => {
            terminal::error(&message, advice);
            1
        }
    }
}
