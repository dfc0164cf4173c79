//! Flags of the commands that write data.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use risk_data::{Generator, Response, Time};

use super::{Group, TableArgs, parse};

#[derive(Debug, Clone, Copy, ValueEnum)]
enum Target {
    /// y = Wx + noise
    Linear,
    /// A class drawn from those scores: 0 or 1, or one of --outputs classes
    Class,
    /// A Poisson count with those scores as log rates
    Count,
}

#[derive(Debug, Args)]
pub struct GenerateArgs {
    /// The number of rows
    #[arg(long, value_name = "N", default_value_t = 300)]
    rows: usize,
    /// The number of standard normal features
    #[arg(long, value_name = "D", default_value_t = 5)]
    features: usize,
    /// The number of targets. Each has the weights of the last, moved along by one feature
    #[arg(long, value_name = "M", default_value_t = 1)]
    outputs: usize,
    /// The true weights, padded with zeros [default: 2,-1,0.3]
    #[arg(long, value_name = "A,B,…", value_delimiter = ',', value_parser = parse::finite)]
    #[arg(allow_hyphen_values = true)]
    weights: Option<Vec<f64>>,
    /// The standard deviation of the noise
    #[arg(long, value_name = "SD", default_value_t = 0.5, allow_hyphen_values = true)]
    noise: f64,
    /// The correlation between neighbouring features
    #[arg(long, value_name = "R", default_value_t = 0.0, allow_hyphen_values = true)]
    correlation: f64,
    /// Runs of this many rows share 90% of their variance, and get a group column
    #[arg(long, value_name = "N", default_value_t = 1)]
    cluster_size: usize,
    /// The kind of target
    #[arg(long, default_value = "linear")]
    response: Target,
    /// Seed every draw
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Round to this many decimals [default: every digit]
    #[arg(long, value_name = "N", help_heading = "Output")]
    pub decimals: Option<u8>,
    /// Write to this file [default: standard output]
    #[arg(long, short, value_name = "FILE", help_heading = "Output")]
    pub output: Option<PathBuf>,
}

impl GenerateArgs {
    pub fn generator(&self) -> Generator {
        let Self { rows, features, outputs, noise, correlation, cluster_size, seed, .. } = *self;
        let response = match self.response {
            Target::Linear => Response::Linear,
            Target::Class => Response::Class,
            Target::Count => Response::Count,
        };
        let weights = self.weights.clone();
        Generator {
            rows,
            features,
            outputs,
            weights,
            noise,
            correlation,
            cluster_size,
            response,
            seed,
        }
    }
}

#[derive(Debug, Args)]
pub struct SplitArgs {
    /// The table, or - for standard input
    pub file: PathBuf,
    /// Stratify by this column's classes or quantiles
    #[arg(long, value_name = "COL")]
    pub target: Option<String>,
    /// Keep rows with the same value in this column together [default: copies of a row, or an ID that settles the target]
    #[arg(long, value_name = "COL|none", value_parser = parse::group)]
    pub group: Option<Group>,
    /// Split forwards by this column of dates or numbers [default: a date that the rows are in order of]
    #[arg(long, value_name = "COL|none", value_parser = parse::time)]
    pub time: Option<Time>,
    /// Percentages for training, validation and test
    #[arg(long, value_name = "A/B/C", default_value = "60/20/20", value_parser = parse::shares)]
    pub split: (f64, f64),
    /// Seed the split
    #[arg(long, default_value_t = 0)]
    pub seed: u64,
    /// The folder for NAME.train.csv, NAME.validation.csv and NAME.test.csv
    #[arg(long, short, value_name = "FOLDER", default_value = ".", help_heading = "Output")]
    pub output: PathBuf,
    /// Replace those files if they exist
    #[arg(long, help_heading = "Output")]
    pub force: bool,
    #[command(flatten)]
    pub table: TableArgs,
    /// The most memory to use, such as 256M [default: what is available]
    #[arg(long, value_name = "SIZE", value_parser = parse::size, help_heading = "Resources")]
    pub memory: Option<usize>,
}
