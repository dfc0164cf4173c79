//! The command line.

mod data;
mod flags;
mod saved;

use std::path::PathBuf;

use clap::{Args, CommandFactory, Parser, Subcommand};
use risk_fit::Spec;
use risk_fit::spec::Options;

use crate::results::ResultArgs;
pub use data::{GenerateArgs, SplitArgs, SplitSpec};
use flags::flags_of;
pub use flags::options_of;
pub use saved::{EvalArgs, ExplainArgs, ExportArgs, Form, PredictArgs, RowArgs, ShowArgs};

/// Regularised linear models from a table, with λ chosen honestly and a proof of how close each fit
/// is to the optimum. With no command, runs a worked example of gradient descent.
#[derive(Debug, Parser)]
#[command(name = "risk", version, max_term_width = 100)]
#[command(after_help = "Example:\n  risk sweep data/diabetes.csv --target progression")]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    /// Write the result as JSON
    #[arg(long, global = true, help_heading = "Output")]
    pub json: bool,
    /// Threads to use [default: all cores]. Results do not depend on it
    #[arg(long, global = true, value_name = "N", help_heading = "Resources")]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub threads: Option<u16>,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Choose λ on held-out rows, refit, and score the test rows once
    #[command(
        after_help = "Example:\n  risk sweep data/penguins.csv --target species --model penguins.json"
    )]
    #[command(args = flags_of(Spec::sweep))]
    Sweep(TrainArgs),
    /// Fit all rows at one λ
    #[command(
        after_help = "Example:\n  risk fit data/diabetes.csv --target progression --l1-ratio 1 --lambda 2"
    )]
    #[command(args = flags_of(Spec::fit))]
    Fit(TrainArgs),
    /// Judge a step size before any step is taken
    #[command(
        after_help = "Example:\n  risk check data/diabetes.csv --target progression --solver sgd --step-size 0.1"
    )]
    #[command(args = flags_of(Spec::check))]
    Check(TableArgs),
    /// Write a saved model's predictions as CSV or Parquet, one row for each input row
    #[command(
        after_help = "Example:\n  risk predict penguins.json data/penguins.csv --keep island,year"
    )]
    #[command(args = flags_of(Options::table_for_model))]
    Predict(PredictArgs),
    /// Write what each column adds to each row's score, or the top reasons for it
    #[command(after_help = "Example:\n  risk explain penguins.json data/penguins.csv --top 2")]
    #[command(args = flags_of(Options::table_for_model))]
    Explain(ExplainArgs),
    /// Score a saved model on labelled rows, and see where it is off and what has drifted
    #[command(after_help = "Example:\n  risk eval penguins.json data/penguins.csv --by island")]
    #[command(args = flags_of(Options::table_for_model))]
    Eval(EvalArgs),
    /// Describe a saved model, with no data
    #[command(after_help = "Example:\n  risk show penguins.json --report penguins.html")]
    Show(ShowArgs),
    /// Write a saved model as one SQL query, or as look-up tables
    #[command(
        after_help = "Example:\n  risk export penguins.json --to sql --dialect postgres --table birds"
    )]
    Export(ExportArgs),
    /// Write seeded data from a known linear model
    #[command(after_help = "Example:\n  risk generate --rows 1000 --features 20 --output made.csv")]
    Generate(GenerateArgs),
    /// Write a file's rows to training, validation and test files
    #[command(
        after_help = "Example:\n  risk split data/diabetes.csv --target progression --output parts"
    )]
    #[command(args = flags_of(SplitSpec::read))]
    Split(SplitArgs),
    /// Write a completion script for a shell
    #[command(after_help = "Example:\n  risk completions bash > risk.bash")]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

#[derive(Debug, Args)]
pub struct TableArgs {
    /// The table, or - for standard input
    pub file: PathBuf,
    /// Report the seconds spent reading and solving
    #[arg(long, help_heading = "Output")]
    pub timings: bool,
}

#[derive(Debug, Args)]
pub struct TrainArgs {
    #[command(flatten)]
    pub table: TableArgs,
    #[command(flatten)]
    pub results: ResultArgs,
}

/// Every command and its flags. Help lists those for output last, after those that say what to do.
pub fn command() -> clap::Command {
    Cli::command().mut_subcommands(|mut command| {
        let outputs =
            command.get_arguments().filter(|flag| flag.get_help_heading() == Some("Output"));
        for id in outputs.map(|flag| flag.get_id().clone()).collect::<Vec<_>>() {
            command = command.mut_arg(id, |flag| flag);
        }
        command
    })
}
