//! The command line.

mod data;
mod objective;
mod parse;
mod solver;
mod table;
mod terms;

use std::path::{Path, PathBuf};

use clap::{Args, Parser, Subcommand, ValueEnum};
use risk_data::{ColumnRoles, DataError, Dataset, Time, find_names};
use risk_fit::{Estimator, Selection, Sweep, Threshold};

use crate::failure::Failure;
pub use data::{GenerateArgs, SplitArgs};
pub use objective::ObjectiveArgs;
use parse::Folds;
pub use parse::Group;
pub use solver::{RunArgs, SolverArgs};
pub use table::{ColumnArgs, TableArgs};
pub use terms::TermArgs;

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
    Sweep(SweepArgs),
    /// Fit all rows at one λ
    #[command(
        after_help = "Example:\n  risk fit data/diabetes.csv --target progression --l1-ratio 1 --lambda 2"
    )]
    Fit(FitArgs),
    /// Judge a step size before any step is taken
    #[command(
        after_help = "Example:\n  risk check data/diabetes.csv --target progression --solver sgd --step-size 0.1"
    )]
    Check(CheckArgs),
    /// Write a saved model's predictions as CSV or Parquet, one row for each input row
    #[command(
        after_help = "Example:\n  risk predict penguins.json data/penguins.csv --keep island,year"
    )]
    Predict(PredictArgs),
    /// Score a saved model on labelled rows
    #[command(after_help = "Example:\n  risk eval penguins.json data/penguins.csv")]
    Eval(EvalArgs),
    /// Write seeded data from a known linear model
    #[command(after_help = "Example:\n  risk generate --rows 1000 --features 20 --output made.csv")]
    Generate(GenerateArgs),
    /// Write a file's rows to training, validation and test files
    #[command(
        after_help = "Example:\n  risk split data/diabetes.csv --target progression --output parts"
    )]
    Split(SplitArgs),
    /// Write a completion script for a shell
    #[command(after_help = "Example:\n  risk completions bash > risk.bash")]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

/// What every command that trains takes.
#[derive(Debug, Args)]
pub struct TrainingArgs {
    /// The table, or - for standard input
    pub file: PathBuf,
    #[command(flatten)]
    pub columns: ColumnArgs,
    #[command(flatten)]
    pub terms: TermArgs,
    #[command(flatten)]
    pub objective: ObjectiveArgs,
    #[command(flatten)]
    pub solver: SolverArgs,
    #[command(flatten)]
    pub table: TableArgs,
    /// The most memory to use, such as 256M [default: what is available]
    #[arg(long, value_name = "SIZE", value_parser = parse::size, help_heading = "Resources")]
    pub memory: Option<usize>,
    /// Report the seconds spent reading and solving
    #[arg(long, help_heading = "Output")]
    pub timings: bool,
}

impl TrainingArgs {
    /// What the columns are for, in a job that splits nothing.
    pub fn roles(&self) -> ColumnRoles {
        ColumnRoles { words: self.terms.words.concat(), time: Time::None, ..self.columns.roles() }
    }
}

#[derive(Debug, Args)]
pub struct Lambda {
    /// The strength of the penalty
    #[arg(long, default_value = "0", value_parser = parse::non_negative)]
    #[arg(allow_hyphen_values = true, help_heading = "Objective")]
    pub lambda: f64,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Output")]
pub struct ResultArgs {
    /// Save the model, for predict and eval. - is standard output
    #[arg(long, value_name = "FILE")]
    pub model: Option<PathBuf>,
    /// Write a self-contained HTML report. - is standard output
    #[arg(long, value_name = "FILE.html")]
    pub report: Option<PathBuf>,
    /// Write what each level, value and unit adds to the score, as CSV. - is standard output
    #[arg(long, value_name = "FILE.csv")]
    pub weight_table: Option<PathBuf>,
    /// Measure a column's weights against this level or value [default: the level with the most exposure or weight]
    #[arg(long, value_name = "COL=LEVEL", value_parser = parse::bases)]
    base: Vec<parse::Names>,
    /// List every weight, not only the largest
    #[arg(long)]
    pub all_weights: bool,
    /// Predict the positive class above this probability. A sweep can pick it on held-out rows [default: 0.5]
    #[arg(long, value_name = "P|f1|balanced", value_parser = parse::threshold, help_heading = "Objective")]
    pub threshold: Option<Threshold>,
}

impl ResultArgs {
    /// `dataset` with the bases that were named.
    pub fn applied_to<'a>(&self, mut dataset: Dataset<'a>) -> Result<Dataset<'a>, DataError> {
        for setting in self.base.concat() {
            // A column's name and a level may each hold a = of their own.
            let names: Vec<&str> =
                dataset.schema().columns.iter().map(|column| &*column.name).collect();
            let mut splits = setting
                .match_indices('=')
                .map(|(at, _)| (setting[..at].trim(), &setting[at + 1..]));
            let known = splits.clone().find(|(column, _)| find_names(&names, &[column]).is_ok());
            if let Some((column, base)) = known.or(splits.next()) {
                dataset = dataset.with_base(column, base)?;
            }
        }
        Ok(dataset)
    }

    /// The files that were asked for, in the order that they are written.
    pub fn files(&self) -> impl Iterator<Item = (&'static str, &Path)> {
        let all = [
            ("model", &self.model),
            ("report", &self.report),
            ("weight table", &self.weight_table),
        ];
        all.into_iter().filter_map(|(what, path)| Some((what, path.as_deref()?)))
    }
}

#[derive(Debug, Args)]
pub struct FitArgs {
    #[command(flatten)]
    pub training: TrainingArgs,
    #[command(flatten)]
    pub lambda: Lambda,
    #[command(flatten)]
    pub run: RunArgs,
    /// Seed the batches of sgd, adam and adamw [default: 0]
    #[arg(long, help_heading = "Solver")]
    pub seed: Option<u64>,
    #[command(flatten)]
    pub results: ResultArgs,
}

#[derive(Debug, Args)]
pub struct CheckArgs {
    #[command(flatten)]
    pub training: TrainingArgs,
    #[command(flatten)]
    pub lambda: Lambda,
}

#[derive(Debug, Clone, Copy, ValueEnum)]
enum Select {
    /// The least validation error
    Min,
    /// The largest λ within one standard error of that
    #[value(name = "1se")]
    OneStandardError,
}

#[derive(Debug, Args)]
pub struct SweepArgs {
    #[command(flatten)]
    pub training: TrainingArgs,
    #[command(flatten)]
    pub run: RunArgs,
    #[command(flatten)]
    pub protocol: ProtocolArgs,
    #[command(flatten)]
    pub results: ResultArgs,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Sweep")]
pub struct ProtocolArgs {
    /// The λ to try [default: 100 taken from the data]
    #[arg(long, value_name = "A,B,…", value_delimiter = ',', value_parser = parse::non_negative)]
    #[arg(allow_hyphen_values = true)]
    lambdas: Option<Vec<f64>>,
    /// The number of folds, or loo for exact leave-one-out in ridge regression [default: 5]
    #[arg(long, value_name = "K|loo", value_parser = parse::folds)]
    folds: Option<Folds>,
    /// The share of rows set aside for the one test [default: 20]
    #[arg(long, value_name = "PERCENT", value_parser = parse::percent)]
    test: Option<f64>,
    /// Use one validation set: percentages for training, validation and test
    #[arg(long, value_name = "60/20/20", value_parser = parse::shares, conflicts_with_all = ["folds", "test"])]
    split: Option<(f64, f64)>,
    /// Take each row's fold from this column. There are then no test rows
    #[arg(long, value_name = "COL", conflicts_with_all = ["folds", "split", "group"])]
    pub fold_column: Option<String>,
    /// Keep rows with the same value in this column together [default: copies of a row, or an ID that settles the target]
    #[arg(long, value_name = "COL|none", value_parser = parse::group)]
    pub group: Option<Group>,
    /// Validate forwards by this column of dates or numbers [default: a date that the rows are in order of]
    #[arg(long, value_name = "COL|none", value_parser = parse::time)]
    time: Option<Time>,
    /// Which λ to take
    #[arg(long, default_value = "min")]
    select: Select,
    /// Seed the split, and any batches
    #[arg(long, default_value_t = 0)]
    pub seed: u64,
    /// After the test, fit again on all rows, and report and save that model
    #[arg(long)]
    refit_all: bool,
}

impl ProtocolArgs {
    pub fn validate(&self) -> Result<(), Failure> {
        let has_groups = matches!(self.group, Some(Group::Column(_)));
        Failure::refuse_if(
            matches!(self.time, Some(Time::Column(_)))
                && (has_groups || self.fold_column.is_some()),
            "--time cannot apply together with --group or --fold-column",
        )?;
        Failure::refuse_if(
            self.folds == Some(Folds::LeaveOneOut)
                && (has_groups || matches!(self.time, Some(Time::Column(_)))),
            "--folds loo cannot apply together with --group or --time: it takes the rows to be independent",
        )?;
        let has_test_rows = self.test.is_some_and(|share| share > 0.0);
        Failure::refuse_if(
            self.fold_column.is_some() && has_test_rows,
            "--test cannot apply: with --fold-column there are no test rows",
        )
    }

    pub fn time(&self) -> Time {
        let usual =
            if self.folds == Some(Folds::LeaveOneOut) { Time::None } else { Time::default() };
        self.time.clone().unwrap_or(usual)
    }

    pub fn sweep(&self, estimator: Estimator) -> Sweep {
        let selection = match self.select {
            Select::Min => Selection::LeastError,
            Select::OneStandardError => Selection::OneStandardError,
        };
        let mut sweep =
            Sweep::new(estimator).select(selection).seed(self.seed).refit_on_all(self.refit_all);
        if let Some(lambdas) = &self.lambdas {
            sweep = sweep.lambdas(&lambdas[..]);
        }
        sweep = match self.folds {
            Some(Folds::Count(folds)) => sweep.folds(folds),
            Some(Folds::LeaveOneOut) => sweep.leave_one_out(),
            None => sweep,
        };
        if let Some(share) = self.test {
            sweep = sweep.test_share(share);
        }
        if let Some((validation, test)) = self.split {
            sweep = sweep.validation_share(validation).test_share(test);
        }
        sweep
    }
}

#[derive(Debug, Args)]
pub struct PredictArgs {
    /// A model saved with --model
    pub model: PathBuf,
    /// The table, or - for standard input
    pub file: PathBuf,
    /// Columns to carry through, such as an ID
    #[arg(long, value_name = "A,B", value_parser = parse::names)]
    pub keep: Vec<parse::Names>,
    /// Predict the positive class above this probability [default: the model's]
    #[arg(long, value_name = "P", value_parser = parse::probability)]
    pub threshold: Option<f64>,
    /// Write to this file, whole or not at all: as Parquet, if it is named so [default: standard output]
    #[arg(long, short, value_name = "FILE", help_heading = "Output")]
    pub output: Option<PathBuf>,
    #[command(flatten)]
    pub table: TableArgs,
}

#[derive(Debug, Args)]
pub struct EvalArgs {
    /// A model saved with --model
    pub model: PathBuf,
    /// The labelled table, or - for standard input
    pub file: PathBuf,
    /// A column of row weights
    #[arg(long, value_name = "COL")]
    pub row_weights: Option<String>,
    /// Predict the positive class above this probability [default: the model's]
    #[arg(long, value_name = "P", value_parser = parse::probability)]
    pub threshold: Option<f64>,
    #[command(flatten)]
    pub table: TableArgs,
}
