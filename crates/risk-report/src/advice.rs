//! What to do about an error.

use risk_data::survival::SurvivalError;
use risk_data::{CellError, ColumnError, DataError, FileError, LineError, SplitUnit};
use risk_fit::FitError;
use risk_fit::spec::Dialect;
use risk_optim::OptimError;

/// Sentences, as [templates](Dialect::spell). A front end gives those that it has the settings for.
type Remedies = &'static [&'static str];

const AS_TEXT: &str = "To train on the column as text, name it in `categorical`.";
const LEAVE_OUT: &str = "To leave the column out, name it in `ignore`.";
const AS_MISSING: &str = "If it stands for a missing value, name it in `missing`.";

/// What went wrong, as a sentence without its full stop.
pub fn message(error: &FitError, dialect: &dyn Dialect) -> String {
    match error {
        FitError::Setting(error) => error.describe(dialect),
        other => other.to_string(),
    }
}

/// Whether the settings are at fault, and not the data.
pub fn is_misuse(error: &FitError) -> bool {
    matches!(
        error,
        FitError::Setting(_)
            | FitError::BoundedTerm(_)
            | FitError::Optim(OptimError::NoLeaveOneOut(_))
            | FitError::Data(DataError::Column(ColumnError::TargetNeeded))
    )
}

/// Whole sentences that say what to do, if anything is known to help.
pub fn remedy(error: &FitError, dialect: &dyn Dialect) -> Option<String> {
    let sentences: Vec<String> =
        for_fit(error).iter().filter_map(|template| dialect.spell(template)).collect();
    (!sentences.is_empty()).then(|| sentences.join(" "))
}

fn for_fit(error: &FitError) -> Remedies {
    match error {
        FitError::Data(error) => for_data(error),
        FitError::Optim(error) => for_solver(error),
        FitError::TextTarget(_) => {
            &["For classes, use `loss=logistic` or `loss=softmax`, or leave `loss` out."]
        }
        FitError::NotBinary { .. } => &["Use `loss=softmax`."],
        FitError::SingleClass { .. } => &[
            "Add rows of another class.",
            "Check `target`, and if it is a number, use `loss=squared`.",
        ],
        FitError::UnsuitableTarget { value: 0.0, .. } => &[
            "For amounts that can be zero, use `loss=tweedie`.",
            "Or give those rows a weight of 0, in a column for `row_weights`.",
        ],
        FitError::UnsuitableTarget { .. } => {
            &["Correct the value, or use `loss=squared`.", AS_MISSING]
        }
        FitError::NotAFeature(_) => &["Check the names in `penalty_factor` and `bounds`."],
        FitError::BoundedTerm(_) => &[
            "With `bounds` or `non_negative`, name only other columns in `smooth`, `bands` and `interact`.",
        ],
        FitError::AllZeroCounts(_) => &["Add rows with values above zero.", "Or check `target`."],
        FitError::NeedsMemory { .. } => &[
            "Raise `memory`, or use fewer rows or columns.",
            "`solver=sgd` and its like must hold all rows, and a loss a sample of them if its δ or θ is not given.",
        ],
        FitError::UnknownClass(_) => {
            &["Correct the label.", "To leave its rows out, name it in `missing`."]
        }
        FitError::NotFinite { .. } => &["Look for a value in the wrong unit.", AS_MISSING],
        _ => &[],
    }
}

fn for_data(error: &DataError) -> Remedies {
    match error {
        DataError::File(error) => for_file(error),
        DataError::Line(_, error) => for_line(error),
        DataError::Survival(SurvivalError::UnknownEvent { .. }) => {
            &["Name the value that marks an event in `positive`."]
        }
        DataError::Survival(SurvivalError::ManyValues { .. }) => {
            &["Make a column with 1 for the event of interest, and 0 for every other row."]
        }
        DataError::Cell(error) => for_cell(error),
        DataError::Column(error) => for_column(error),
        DataError::Changed => &["Run the job again once nothing is writing to the file."],
        DataError::Spill(_) => {
            &["Free some space there, point TMPDIR at a larger disk, or raise `memory`."]
        }
        DataError::TooFewToSplit { unit: SplitUnit::Times, .. } => {
            &["Use fewer `folds`.", "Or use `split`, or `time=none`."]
        }
        DataError::TooFewToSplit { unit: SplitUnit::Groups, .. } => &[
            "Use fewer `folds`, or a `group` with more values in each class.",
            "Or set no rows aside, with `test=0`.",
        ],
        DataError::TooFewToSplit { .. } => &[
            "Add rows, or use fewer `folds`.",
            "Or hold fewer out, with `test=0` or `split`.",
            "One fit at a given λ needs no split.",
        ],
        _ => &[],
    }
}

const NAME_ENCODING: Remedies = &[
    "Name the encoding with `encoding`, such as windows-1252 or utf-16le, or save the file as UTF-8 CSV.",
];

fn for_file(error: &FileError) -> Remedies {
    match error {
        FileError::UnknownEncoding(_) => NAME_ENCODING,
        FileError::UnreadFormat(_) => {
            &["Save the table as CSV, xlsx or Parquet. Text may be compressed with gzip or zstd."]
        }
        FileError::Damaged { .. } => &["Copy, download or export the file again."],
        FileError::ExpandsPastMemory(_) => &["Raise `memory`, or save the table as plain CSV."],
        FileError::NotAPart(_) => &["Move it out of the folder, or name one file."],
        FileError::LoggedTable { .. } => {
            &["Read it with a tool that follows the log, and export its rows as Parquet."]
        }
        FileError::IndexZero { is_in_model: true } => {
            &["Write the file with indices from 0. If it has them already, add 0:0 to any line."]
        }
        FileError::IndexZero { .. } => &["Write the file with indices from 1, as in training."],
        _ => &[],
    }
}

fn for_line(error: &LineError) -> Remedies {
    match error {
        LineError::NotText { .. } => NAME_ENCODING,
        LineError::UnclosedQuote => &[
            "Close the quote, or use `quotes=text` if quote marks are only characters. A quote inside a quoted cell is written twice.",
        ],
        LineError::StrayQuote { .. } => &[
            "Remove the quote, or use `quotes=text` if quote marks are only characters. If it really is one cell of several lines, use `quotes=cells`.",
        ],
        LineError::NoHeader => &[
            "Use `header=false` to call the columns column1, column2, …, or `skip_rows` to say where the header is.",
        ],
        LineError::WrongLength { expected, found, .. } if found > expected => &[
            "A cell that holds the separator, such as a number with a decimal comma, needs quotes, and every column but one of row names needs a name.",
            "Correct the file, or set `delimiter` or `skip_rows`.",
        ],
        LineError::WrongLength { .. } => {
            &["Correct or remove the row, or set `delimiter` or `skip_rows`."]
        }
        LineError::UnnamedColumn { .. } => &[
            "Name the column.",
            "If decimal commas have split numbers in two, save the file with quoted numbers, or with semicolons for `delimiter=semicolon` and `decimal=comma`.",
        ],
        LineError::MalformedPair { .. } => {
            &["Correct the line. If the file is not in libsvm format, say so with `format=csv`."]
        }
        LineError::Formula { .. } => &[
            "Open the workbook in a spreadsheet and save it, which works the values out.",
            LEAVE_OUT,
        ],
        _ => &[],
    }
}

fn for_cell(error: &CellError) -> Remedies {
    match error {
        CellError::TextAmongNumbers(_) => &[
            "Correct the cell, or remove the row if it is not data.",
            AS_MISSING,
            AS_TEXT,
            LEAVE_OUT,
        ],
        CellError::DecoratedNumber(_) => {
            &["Write it as a plain number.", "Or set the mark with `decimal`.", AS_TEXT, LEAVE_OUT]
        }
        CellError::MixedUnits { .. } => &["Write the column in one unit.", AS_TEXT, LEAVE_OUT],
        CellError::TextAmongDates(_) => {
            &["Correct the cell.", "Or check `date_order`.", AS_MISSING, AS_TEXT, LEAVE_OUT]
        }
        CellError::AmbiguousDate(_) => &["Say which with `date_order=dmy`, mdy or ymd."],
        CellError::AmbiguousNumber(_) => &["Say which with `decimal=point` or `decimal=comma`."],
        CellError::InvalidOffset { .. } => &["Correct those cells, or remove their rows."],
        CellError::MissingTime { .. } => &["Fill it in, remove the row, or sort the rows by time."],
        CellError::TotalsRow(_) => {
            &["Leave it out with `totals=drop`, or use it with `totals=keep`."]
        }
        CellError::UnknownOffset { .. } => {
            &["Name the zone of the training times with `time_zone`, such as Europe/Berlin."]
        }
        _ => &[],
    }
}

fn for_column(error: &ColumnError) -> Remedies {
    match error {
        ColumnError::TargetNeeded => &[
            "Say what to predict with `target`. If this is a libsvm file, which needs none, add `format=libsvm`.",
        ],
        ColumnError::UnknownColumns { available, suggestion: None, .. } if available.len() == 1 => {
            &[
                "If the table has more columns than that, name its separator with `delimiter`, or a workbook's sheet with `sheet`.",
            ]
        }
        ColumnError::AllLeftOut(_) => &[
            "Keep a text column with `categorical`, free text with `words`, or an ID with `features`.",
        ],
        ColumnError::NoFeatures => &[
            "Check `delimiter` and `ignore`, or keep a text column with `categorical`, or an ID with `features`.",
        ],
        ColumnError::AmbiguousColumn(_) => {
            &["Rename one of them.", "Or leave them out with `ignore`."]
        }
        ColumnError::SharesForPercentages(_) => &[
            "Multiply the column by 100 if it holds shares of 1. If it is in % already, write the sign after its numbers.",
        ],
        ColumnError::UnknownPositive { .. } => {
            &["In `positive`, name one of the target's two classes."]
        }
        ColumnError::UnknownBase { .. } => {
            &["In `base`, give a column's level, or a value if it holds numbers."]
        }
        ColumnError::TextOffset(_) => &["Name a column of numbers in `offset` or `exposure`."],
        ColumnError::TermTooWide(_) => {
            &["Merge rare levels, or leave these columns out of `interact`."]
        }
        ColumnError::LevelCase { .. } => {
            &["Use `level_case=merge` if they mean the same, or `level_case=keep` if they do not."]
        }
        ColumnError::LevelsNeedMemory(_) => &["Raise `memory`.", LEAVE_OUT],
        ColumnError::TooManyLevels(_) => &["Merge its rare levels.", LEAVE_OUT],
        ColumnError::TooManyClasses(_) => &[
            "Check `target`. If it is a quantity, write it as plain numbers and use `loss=squared`.",
        ],
        ColumnError::SeveralClassTargets(_) => &["Fit one `target` at a time."],
        _ => &[],
    }
}

fn for_solver(error: &OptimError) -> Remedies {
    match error {
        OptimError::Separable | OptimError::TooManyParameters { .. } => {
            &["Give a positive `lambda`, or let a sweep choose one."]
        }
        OptimError::FreeFeaturesSeparate | OptimError::TooManyFreeParameters { .. } => {
            &["Give a small `penalty_factor`, such as 0.001, in place of 0."]
        }
        OptimError::TooLargeToDecompose { .. } | OptimError::NoLeaveOneOut(_) => {
            &["Use `folds=5` in place of `folds=loo`."]
        }
        OptimError::ConstantTarget => {
            &["Add rows of the other classes or counts, or use fewer `folds`."]
        }
        OptimError::NotCertified { .. } | OptimError::Decomposition => &[
            "Give a larger `lambda` to a fit, or larger `lambdas` to a sweep, or leave out nearly identical columns.",
            "More `memory` may help too.",
        ],
        OptimError::StepTooLarge { .. } | OptimError::Diverged { .. } => {
            &["Use that `step_size`, or leave it out. A check of the step size explains the limit."]
        }
        OptimError::StepCap { .. } => &[
            "Use `solver=auto` or `solver=nesterov`, a larger `lambda`, or `steps` to stop early and see the gap.",
        ],
        _ => &[],
    }
}
