//! The `risk` command: arguments, the terminal and files. It is a library so that the Python package can hold it.

mod args;
mod commands;
mod compression;
mod dialect;
mod failure;
mod files;
pub mod memory;
mod outputs;
pub mod results;
mod rows;
mod terminal;

use std::ffi::OsString;

use clap::FromArgMatches;

use args::Cli;
pub use failure::Failure;

/// Runs the command with these `arguments`, which follow its name, and returns its exit status.
pub fn run(mut arguments: Vec<OsString>) -> u8 {
    arguments.insert(0, "risk".into());
    let parsed = args::command()
        .try_get_matches_from(&arguments)
        .and_then(|matches| Ok((Cli::from_arg_matches(&matches)?, matches)));
    let (cli, matches) = match parsed {
        Ok(parsed) => parsed,
        Err(error) => {
            // A closed pipe leaves nobody to tell.
            let _ = error.print();
            return error.exit_code() as u8;
        }
    };
    let mut options =
        matches.subcommand().map(|(_, own)| args::options_of(own)).unwrap_or_default();
    let words: Vec<_> = arguments.iter().map(|word| word.to_string_lossy()).collect();
    let line = shlex::try_join(words.iter().map(AsRef::as_ref)).unwrap_or_default();
    match commands::run(cli, &mut options, &line) {
        Ok(()) | Err(Failure::ClosedPipe) => 0,
        Err(Failure::Usage { message, advice }) => {
            let usual = "Run the command with --help to see its flags.";
            terminal::error(&message, Some(advice.as_deref().unwrap_or(usual)));
            2
        }
        Err(Failure::Failed { message, advice }) => {
            terminal::error(&message, advice.as_deref());
            1
        }
    }
}
