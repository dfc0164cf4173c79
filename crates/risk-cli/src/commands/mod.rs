//! What each command does.

mod demo;
mod eval;
mod export;
mod generate;
mod predict;
mod saved;
mod split;
mod train;

use clap::CommandFactory;
use risk_fit::Spec;
use risk_fit::spec::Options;

use crate::args::{Cli, Command, SplitSpec};
use crate::failure::Failure;
use crate::results::ResultArgs;
use crate::terminal;

/// Runs the command, whose settings are in `options` and which was typed as `line`.
pub fn run(
    Cli { command, json, threads }: Cli,
    options: &mut Options,
    line: &str,
) -> Result<(), Failure> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads.map_or(0, usize::from));
    pool.build_global()
        .map_err(|error| Failure::usage(format!("cannot start the threads: {error}")))?;
    match command {
        None => demo::run(json),
        Some(Command::Sweep(args)) => {
            train::run(Spec::sweep(options)?, &args.table, &args.results, line, json)
        }
        Some(Command::Fit(args)) => {
            train::run(Spec::fit(options)?, &args.table, &args.results, line, json)
        }
        Some(Command::Check(table)) => {
            train::run(Spec::check(options)?, &table, &ResultArgs::default(), line, json)
        }
        Some(Command::Predict(args)) => predict::predict(&args, &options.table_for_model()?, json),
        Some(Command::Explain(args)) => predict::explain(&args, &options.table_for_model()?, json),
        Some(Command::Eval(args)) => eval::run(&args, &options.table_for_model()?, line, json),
        Some(Command::Show(args)) => export::show(&args, line, json),
        Some(Command::Export(args)) => export::export(&args, json),
        Some(Command::Generate(args)) => generate::run(&args, json),
        Some(Command::Split(args)) => split::run(&args, SplitSpec::read(options)?, json),
        Some(Command::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "risk", &mut script);
            Ok(terminal::print(&String::from_utf8_lossy(&script))?)
        }
    }
}
