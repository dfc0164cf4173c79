//! How a command fails: what went wrong, where, and what to do.

use std::fmt::Display;
use std::io::{self, ErrorKind};
use std::path::Path;

use risk_data::{CellError, ColumnError, DataError, FileError, LineError};
use risk_fit::FitError;
use risk_optim::OptimError;

use crate::files;

#[derive(Debug)]
pub enum Failure {
    /// The command line makes no sense.
    Usage(String),
    /// The data is bad, or the fit failed.
    Failed { message: String, advice: Option<&'static str> },
    /// Whoever was reading standard output has had enough.
    ClosedPipe,
}

impl Failure {
    pub fn refuse_if(is_wrong: bool, message: &str) -> Result<(), Self> {
        if is_wrong { Err(Self::Usage(message.to_owned())) } else { Ok(()) }
    }

    /// `problem` with the file at `path`.
    pub fn at(path: &Path, problem: impl Display) -> Self {
        Self::Failed { message: format!("{}: {problem}", files::name(path)), advice: None }
    }

    /// `error` with the table at `path`, and the flag that settles it.
    pub fn in_table(path: &Path, error: impl Into<FitError>) -> Self {
        let error = error.into();
        if let Some(message) = misuse(&error) {
            return Self::Usage(message);
        }
        Self::Failed { message: format!("{}: {error}", files::name(path)), advice: advice(&error) }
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

/// What is wrong with the flags, if that is what `error` shows.
pub fn misuse(error: &FitError) -> Option<String> {
    Some(match error {
FitError::Data(DataError::Column(ColumnError::TargetNeeded)) => {
"say what to predict with --target; if this is a libsvm file, which needs none, add --format libsvm".to_owned()
}
FitError::NeedsTwoClasses => "--threshold applies only to a target of two classes, with --loss logistic".to_owned(),
FitError::BoundedTerm(_) => format!("{error}; with --bounds or --non-negative, name only other columns in --smooth and --interact"),
FitError::Optim(OptimError::Inapplicable { setting: "leave-one-out", method }) => format!("--folds loo does not apply to {method}"),
FitError::Optim(OptimError::Inapplicable { setting: "an offset", method }) => format!("--offset does not apply to {method}"),
_ => return None,
})
}

pub fn advice(error: &FitError) -> Option<&'static str> {
    Some(match error {
        FitError::Data(error) => return table_advice(error),
        FitError::Optim(error) => return solver_advice(error),
        FitError::TextTarget(_) => {
            "Use --loss logistic or softmax for classes, or leave --loss out."
        }
        FitError::NotBinary { .. } => "Use --loss softmax.",
        FitError::SingleClass { .. } => {
            "Add rows of another class, or check --target. If it is a number, use --loss squared."
        }
        FitError::UnsuitableTarget { value: 0.0, .. } => {
            "For amounts that can be zero, use --loss tweedie. Or leave those rows out with --row-weights."
        }
        FitError::UnsuitableTarget { .. } => {
            "Correct the value, name it with --missing, or use --loss squared."
        }
        FitError::NotAFeature(_) => "Check the names in --penalty-factor and --bounds.",

        FitError::AllZeroCounts(_) => "Add rows with values above zero, or check --target.",
        FitError::NeedsMemory { .. } => {
            "Raise --memory, or use fewer rows or columns. Minibatch solvers must hold the rows, and the Huber loss a sample of them unless --huber-delta is given."
        }
        FitError::UnknownClass(_) => {
            "Correct the label, or name it with --missing to leave its rows out."
        }
        FitError::NotFinite { .. } => {
            "Look for a value in the wrong unit, or a code that --missing should name."
        }
        _ => return None,
    })
}

fn table_advice(error: &DataError) -> Option<&'static str> {
    Some(match error {
        DataError::Line(LineError::NotText { .. })
        | DataError::File(FileError::UnknownEncoding(_)) => {
            "Name the encoding with --encoding, such as windows-1252 or utf-16le, or save the file as UTF-8 CSV."
        }
        DataError::Line(LineError::UnclosedQuote { .. }) => {
            "Close the quote, or use --quotes text if quote marks are only characters. A quote inside a quoted cell is written twice."
        }
        DataError::Line(LineError::StrayQuote { .. }) => {
            "Remove the quote, or use --quotes text if quote marks are only characters. If it really is one cell of several lines, use --quotes cells."
        }
        DataError::Changed => "Run the command again once nothing is writing to the file.",
        DataError::Line(LineError::NoHeader { .. }) => {
            "Use --no-header to call the columns column1, column2, …, or --skip-rows to say where the header is."
        }
        DataError::Column(ColumnError::UnknownColumns { available, suggestion: None, .. })
            if available.len() == 1 =>
        {
            "If the table has more columns than that, name its separator with --delimiter, or a workbook's sheet with --sheet."
        }
        DataError::File(FileError::UnreadFormat(_)) => {
            "Save the table as CSV, xlsx or Parquet. Text may be compressed with gzip or zstd."
        }
        DataError::File(FileError::Damaged { .. }) => "Copy, download or export the file again.",
        DataError::File(FileError::ExpandsPastMemory(_)) => {
            "Raise --memory, or save the table as plain CSV."
        }
        DataError::File(FileError::NotAPart(_)) => "Move it out of the folder, or name one file.",
        DataError::Cell(CellError::UnknownOffset { .. }) => {
            "Name the zone of the training times with --time-zone, such as Europe/Berlin."
        }
        DataError::Column(ColumnError::SharesForPercentages(_)) => {
            "Multiply the column by 100 if it holds shares of 1. If it is in % already, write the sign after its numbers."
        }
        DataError::File(FileError::IndexZero { is_in_model: true }) => {
            "Write the file with indices from 0. If it has them already, add 0:0 to any line."
        }
        DataError::File(FileError::IndexZero { .. }) => {
            "Write the file with indices from 1, as in training."
        }
        DataError::Line(LineError::Formula { .. }) => {
            "Open the workbook in a spreadsheet and save it, which works the values out. In training, a feature can also be left out with --ignore."
        }
        DataError::File(FileError::LoggedTable { .. }) => {
            "Read it with a tool that follows the log, and export its rows as Parquet."
        }
        DataError::Cell(CellError::AmbiguousDate(_)) => {
            "Say which with --date-order dmy, mdy or ymd."
        }
        DataError::Cell(CellError::TextAmongDates(_)) => {
            "Correct the cell, name it with --missing, or check --date-order. In training, a feature can also be --categorical or --ignore."
        }
        DataError::Cell(CellError::MixedUnits { .. }) => {
            "Write the column in one unit. In training, a feature can also be --categorical or --ignore."
        }
        DataError::Cell(CellError::InvalidOffset { .. }) => {
            "Correct those cells, or remove their rows."
        }
        DataError::Column(ColumnError::UnknownPositive { .. }) => {
            "--positive names one of the target's two classes."
        }
        DataError::Column(ColumnError::UnknownBase { .. }) => {
            "--base takes a column's level, or a value if it holds numbers."
        }
        DataError::Column(ColumnError::TextOffset(_)) => {
            "Name a column of numbers in --offset or --exposure."
        }
        DataError::Cell(CellError::MissingTime { .. }) => {
            "Fill it in, remove the row, or sort the rows by time."
        }
        DataError::Column(ColumnError::TermTooWide(_)) => {
            "Merge rare levels, or leave this pair out of --interact."
        }
        DataError::TooFewToSplit { unit: "distinct times", .. } => {
            "Use fewer --folds, --split, or --time none."
        }
        DataError::Column(ColumnError::AllLeftOut(_)) => {
            "Keep a text column with --categorical, free text with --words, or an ID with --features."
        }
        DataError::Column(ColumnError::NoFeatures) => {
            "Check --delimiter and --ignore, or keep a text column with --categorical, or an ID with --features."
        }
        DataError::Column(ColumnError::AmbiguousColumn(_)) => {
            "Rename one in the file, or leave them out with --ignore."
        }
        DataError::Line(LineError::WrongLength { expected, found, .. }) if found > expected => {
            "A cell that holds the separator, such as a number with a decimal comma, needs quotes, and every column but one of row names needs a name. Correct the file, or set --delimiter or --skip-rows."
        }
        DataError::Line(LineError::WrongLength { .. }) => {
            "Correct or remove the row, or set --delimiter or --skip-rows."
        }
        DataError::Line(LineError::UnnamedColumn { .. }) => {
            "Name the column. If decimal commas have split numbers in two, save the file with semicolons (--delimiter ';' --decimal comma) or quoted numbers."
        }
        DataError::Cell(CellError::TextAmongNumbers(_)) => {
            "Correct the cell, remove the row if it is not data, or name the text with --missing. In training, a feature can also be --categorical or --ignore."
        }
        DataError::Cell(CellError::DecoratedNumber(_)) => {
            "Write it as a plain number, or set the mark with --decimal. In training, a feature can also be --categorical or --ignore."
        }
        DataError::Cell(CellError::AmbiguousNumber(_)) => {
            "Say which with --decimal point or --decimal comma."
        }
        DataError::Cell(CellError::TotalsRow { .. }) => {
            "Leave it out with --totals drop, or use it with --totals keep."
        }
        DataError::Column(ColumnError::LevelCase { .. }) => {
            "Use --level-case merge if they mean the same, or --level-case keep if they do not."
        }
        DataError::Spill(_) => {
            "Free some space there, point TMPDIR at a larger disk, or raise --memory."
        }
        DataError::Column(ColumnError::LevelsNeedMemory(_)) => {
            "Raise --memory, or leave the column out with --ignore."
        }
        DataError::Line(LineError::MalformedPair { .. }) => {
            "Correct the line. If the file is not in libsvm format, say so with --format csv."
        }
        DataError::Column(ColumnError::TooManyLevels(_)) => {
            "Merge its rare levels, or leave it out with --ignore."
        }
        DataError::Column(ColumnError::TooManyClasses(_)) => {
            "Check --target. If it is a quantity, write it as plain numbers and use --loss squared."
        }
        DataError::Column(ColumnError::SeveralClassTargets(_)) => "Fit one --target at a time.",
        DataError::TooFewToSplit { unit: "groups", .. } => {
            "Use fewer --folds, --test 0, or a --group column with more values in each class."
        }
        DataError::TooFewToSplit { .. } => {
            "Add rows, or hold fewer out with --folds, --test 0 or --split. `risk fit` needs no split."
        }
        _ => return None,
    })
}

fn solver_advice(error: &OptimError) -> Option<&'static str> {
    Some(match error {
        OptimError::Separable | OptimError::TooManyParameters { .. } => {
            "Give a positive --lambda, or let `risk sweep` choose one."
        }
        OptimError::FreeFeaturesSeparate | OptimError::TooManyFreeParameters { .. } => {
            "Give a small --penalty-factor, such as 0.001, in place of 0."
        }
        OptimError::TooLargeToDecompose { .. } => "Use --folds 5 in place of --folds loo.",
        OptimError::ConstantTarget => {
            "Add rows of the other classes or counts, or use fewer --folds."
        }
        OptimError::NotCertified { .. } | OptimError::Decomposition => {
            "Give a larger --lambda or more --memory, or leave out nearly identical columns."
        }
        OptimError::StepTooLarge { .. } | OptimError::Diverged { .. } => {
            "Use that --step-size, or leave the flag out. `risk check` explains the limit."
        }
        OptimError::StepCap { .. } => {
            "Use --solver auto or nesterov, a larger --lambda, or --steps to stop early and see the gap."
        }
        _ => return None,
    })
}
