//! How a command fails: what went wrong, where, and what to do.

use std::fmt::Display;
use std::io::{self, ErrorKind};
use std::path::Path;

use risk_data::DataError;
use risk_fit::FitError;
use risk_fit::spec::SettingError;
use risk_report::advice;

use crate::dialect::Flags;
use crate::files;

/// Why a command ends early.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// The command line makes no sense.
    #[error("{message}")]
    Usage {
        /// What is wrong.
        message: String,
        /// What to do about it.
        advice: Option<String>,
    },
    /// The data is bad, or the fit failed.
    #[error("{message}")]
    Failed {
        /// What went wrong.
        message: String,
        /// What to do about it.
        advice: Option<String>,
    },
    /// Whoever was reading standard output has had enough.
    #[error("the reader of an output closed it")]
    ClosedPipe,
}

impl Failure {
    pub(crate) fn usage(message: impl Display) -> Self {
        Self::Usage { message: message.to_string(), advice: None }
    }

    pub(crate) fn refuse_if(is_wrong: bool, message: &str) -> Result<(), Self> {
        if is_wrong { Err(Self::usage(message)) } else { Ok(()) }
    }

    /// `problem` with the file at `path`.
    pub(crate) fn at(path: &Path, problem: impl Display) -> Self {
        Self::Failed { message: format!("{}: {problem}", files::name(path)), advice: None }
    }

    /// `error` with the table at `path`, and the flag that settles it.
    pub(crate) fn in_table(path: &Path, error: impl Into<FitError>) -> Self {
        let error = error.into();
        let message = advice::message(&error, &Flags);
        let advice = advice::remedy(&error, &Flags);
        if advice::is_misuse(&error) {
            return Self::Usage { message, advice };
        }
        Self::Failed { message: format!("{}: {message}", files::name(path)), advice }
    }
}

impl From<SettingError> for Failure {
    fn from(error: SettingError) -> Self {
        Self::usage(error.describe(&Flags))
    }
}

/// A failure to write the result.
impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            ErrorKind::BrokenPipe => Self::ClosedPipe,
            _ => {
                Self::Failed { message: format!("cannot write the output: {error}"), advice: None }
            }
        }
    }
}

/// A failure of a job that reads one table and writes as it goes.
pub enum StreamError {
    Reading(FitError),
    Writing(io::Error),
}

impl StreamError {
    pub fn in_table(self, path: &Path) -> Failure {
        match self {
            Self::Reading(error) => Failure::in_table(path, error),
            Self::Writing(error) => error.into(),
        }
    }
}

impl From<FitError> for StreamError {
    fn from(error: FitError) -> Self {
        Self::Reading(error)
    }
}

impl From<DataError> for StreamError {
    fn from(error: DataError) -> Self {
        Self::Reading(error.into())
    }
}
