//! Flags of the commands that write data.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use risk_data::{ColumnRoles, Generator, ReadOptions, Response, Splitting};
use risk_fit::spec::{Options, SettingError};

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
    #[arg(long, value_name = "A,B,…", value_delimiter = ',')]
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
    /// The folder for NAME.train.csv, NAME.validation.csv and NAME.test.csv
    #[arg(long, short, value_name = "FOLDER", default_value = ".", help_heading = "Output")]
    pub output: PathBuf,
    /// Replace those files if they exist
    #[arg(long, help_heading = "Output")]
    pub force: bool,
}

/// The settings that a split shares with a sweep.
pub struct SplitSpec {
    pub table: ReadOptions,
    pub roles: ColumnRoles,
    pub has_independent_rows: bool,
    pub splitting: Splitting,
    pub seed: u64,
}

impl SplitSpec {
    pub fn read(options: &mut Options) -> Result<Self, SettingError> {
        let mut roles = ColumnRoles::default();
        let has_independent_rows = options.ties(&mut roles)?;
        let splitting = match options.split_shares()? {
            Some([validation, test]) => Splitting::Holdout { validation, test },
            None => Splitting::SIXTY_TWENTY_TWENTY,
        };
        let seed = options.count("seed", 0)?.unwrap_or_default();
        Ok(Self { table: options.table()?, roles, has_independent_rows, splitting, seed })
    }
}
