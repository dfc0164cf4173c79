//! What each command does.

mod call;
mod demo;
mod generate;
mod job;
mod saved;
mod split;
mod train;

use clap::CommandFactory;

use crate::args::{Cli, Command};
use crate::failure::Failure;
use crate::terminal;
pub use call::{Audience, Call, Finished};
pub use train::sweep;

pub fn run(Cli { command, json, threads }: Cli, words: Vec<String>) -> Result<(), Failure> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads.map_or(0, usize::from));
    pool.build_global()
        .map_err(|error| Failure::Usage(format!("cannot start the threads: {error}")))?;
    let audience = if json { Audience::Json } else { Audience::Text };
    let line = shlex::try_join(std::iter::once("risk").chain(words.iter().map(String::as_str)));
    let call =
        Call { command: line.unwrap_or_default(), audience, table: None, stop: Default::default() };
    match command {
        None => demo::run(json),
        Some(Command::Sweep(args)) => train::sweep(&args, call)?.print(),
        Some(Command::Fit(args)) => train::fit(&args, call)?.print(),
        Some(Command::Check(args)) => train::check(&args, call)?.print(),
        Some(Command::Predict(args)) => saved::predict(&args, json),
        Some(Command::Eval(args)) => saved::eval(&args, json),
        Some(Command::Generate(args)) => generate::run(&args, json),
        Some(Command::Split(args)) => split::run(&args, json),
        Some(Command::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "risk", &mut script);
            Ok(terminal::print(&String::from_utf8_lossy(&script))?)
        }
    }
}
