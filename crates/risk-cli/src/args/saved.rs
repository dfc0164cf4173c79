//! Flags of the commands that use a saved model.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum};
use risk_report::export::{Engine, Points};

/// What the commands share that write a row for each row.
#[derive(Debug, Args)]
pub struct RowArgs {
    /// A model saved with --model
    pub model: PathBuf,
    /// The table, or - for standard input
    pub file: PathBuf,
    /// Columns to carry through, such as an ID
    #[arg(long, value_name = "A,B")]
    pub keep: Vec<String>,
    /// Predict the positive class above this probability [default: the model's]
    #[arg(long, value_name = "P", value_parser = probability)]
    pub threshold: Option<f64>,
    /// Write to this file, whole or not at all: as Parquet, if it is named so [default: standard output]
    #[arg(long, short, value_name = "FILE", help_heading = "Output")]
    pub output: Option<PathBuf>,
}

#[derive(Debug, Args)]
pub struct PredictArgs {
    #[command(flatten)]
    pub rows: RowArgs,
    /// Add the lower and upper ends of an interval that should hold this share of new targets, such as 0.9
    #[arg(long, value_name = "P", value_parser = probability)]
    pub interval: Option<f64>,
    /// For a Cox model, add the chance of having had no event by each of these times
    #[arg(long, value_name = "T1,T2", value_delimiter = ',', allow_negative_numbers = true)]
    pub survival_at: Vec<f64>,
}

#[derive(Debug, Args)]
pub struct ExplainArgs {
    #[command(flatten)]
    pub rows: RowArgs,
    /// Give only the N largest effects, as reasons
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    pub top: Option<u16>,
    /// Take only reasons that raise the score, as a notice of refusal needs
    #[arg(long, requires = "top")]
    pub raising: bool,
    /// The class or target to explain [default: the positive class of two, or each row's predicted class]
    #[arg(long, value_name = "NAME", allow_hyphen_values = true)]
    pub of: Option<String>,
}

#[derive(Debug, Args)]
pub struct EvalArgs {
    /// A model saved with --model
    pub model: PathBuf,
    /// The labelled table, or - for standard input
    pub file: PathBuf,
    /// Set actual against predicted in each level or band of these columns, which the model need not have
    #[arg(long, value_name = "A,B")]
    pub by: Vec<String>,
    /// Compare with another saved model, row by row
    #[arg(long, value_name = "MODEL")]
    pub against: Option<PathBuf>,
    /// Measure only the drift, on rows whose outcomes are not known yet
    #[arg(long, conflicts_with_all = ["by", "against", "row_weights", "threshold", "interval"])]
    pub drift_only: bool,
    /// A column of row weights
    #[arg(long, value_name = "COL")]
    pub row_weights: Option<String>,
    /// Predict the positive class above this probability [default: the model's]
    #[arg(long, value_name = "P", value_parser = probability)]
    pub threshold: Option<f64>,
    /// Measure the coverage and the width of prediction intervals of this level, such as 0.9
    #[arg(long, value_name = "P", value_parser = probability)]
    pub interval: Option<f64>,
    /// Write a self-contained HTML report. - is standard output
    #[arg(long, value_name = "FILE.html", help_heading = "Output")]
    pub report: Option<PathBuf>,
}

#[derive(Debug, Args)]
pub struct ShowArgs {
    /// A model saved with --model
    pub model: PathBuf,
    /// Write a self-contained HTML report. - is standard output
    #[arg(long, value_name = "FILE.html", help_heading = "Output")]
    pub report: Option<PathBuf>,
    /// Write what each level, value and unit adds to the score, as CSV. - is standard output
    #[arg(long, value_name = "FILE.csv", help_heading = "Output")]
    pub weight_table: Option<PathBuf>,
    /// List every weight, not only the largest
    #[arg(long, help_heading = "Output")]
    pub all_weights: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Form {
    /// One SELECT that gives the columns of predict
    Sql,
    /// Rating tables, as one CSV file
    Tables,
}

#[derive(Debug, Args)]
pub struct ExportArgs {
    /// A model saved with --model
    pub model: PathBuf,
    /// What to write
    #[arg(long, value_name = "FORM", ignore_case = true)]
    pub to: Form,
    /// The database that is to run the query [default: duckdb]
    #[arg(long, value_parser = engine(), ignore_case = true, help_heading = "SQL")]
    pub dialect: Option<Engine>,
    /// The table or view that it reads, after any schema and a full stop [default: input]
    #[arg(long, value_name = "NAME", help_heading = "SQL")]
    pub table: Option<String>,
    /// Columns to carry through, such as an ID
    #[arg(long, value_name = "A,B", help_heading = "SQL")]
    pub keep: Vec<String>,
    /// Predict the positive class above this probability [default: the model's]
    #[arg(long, value_name = "P", value_parser = probability, help_heading = "SQL")]
    pub threshold: Option<f64>,
    /// Make a scorecard, such as 600,50,20: 600 points at odds of 50 to 1 against the positive class, and 20 more to double them
    #[arg(long, value_name = "SCORE,ODDS,DOUBLE", help_heading = "Tables")]
    pub points: Option<Points>,
    /// Write to this file, whole or not at all [default: standard output]
    #[arg(long, short, value_name = "FILE", help_heading = "Output")]
    pub output: Option<PathBuf>,
}

fn engine() -> impl TypedValueParser<Value = Engine> {
    PossibleValuesParser::new(Engine::ALL.map(|(name, _)| name))
        .try_map(|name| name.parse::<Engine>())
}

fn probability(text: &str) -> Result<f64, &'static str> {
    let number = text.trim().parse().ok();
    number
        .filter(|&number| 0.0 < number && number < 1.0)
        .ok_or("it must be a probability between 0 and 1")
}
