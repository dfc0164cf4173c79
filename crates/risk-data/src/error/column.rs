use super::place::shortened;
use crate::{LeftOut, Offset, limits};

/// Why a column cannot be found, or cannot be used as was asked.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ColumnError {
    /// No target was named, and the format has none of its own.
    #[error("no column is named as the target")]
    TargetNeeded,
    /// No column is left to predict from.
    #[error("no feature columns are left")]
    NoFeatures,
    /// Every column that might have been a feature was left out, each for this reason.
    #[error("no feature columns are left: {}", reasons(.0))]
    AllLeftOut(Vec<(String, LeftOut)>),
    /// Columns asked for by name do not exist.
    #[error("no column is named \"{}\"{}", names.join("\" or \""), suggest(suggestion.as_deref(), available))]
    UnknownColumns {
        /// The names asked for.
        names: Vec<String>,
        /// A column whose name is close to the first.
        suggestion: Option<String>,
        /// The first few columns that there are.
        available: Vec<String>,
    },
    /// A term names something that is no feature column.
    #[error("no feature column is named \"{name}\"{}", suggest(suggestion.as_deref(), available))]
    NotAFeature {
        /// The name asked for.
        name: String,
        /// A feature column whose name is close to it.
        suggestion: Option<String>,
        /// The first few that there are.
        available: Vec<String>,
    },
    /// A name fits more than one column.
    #[error("more than one column is named \"{0}\"")]
    AmbiguousColumn(String),
    /// One column was given two jobs.
    #[error("column \"{column}\" cannot be both {first} and {second}")]
    ConflictingRoles {
        /// The column.
        column: String,
        /// One job.
        first: &'static str,
        /// The other.
        second: &'static str,
    },
    /// A column holds lists or structures.
    #[error("column \"{0}\" does not hold one number, text or date in each row")]
    NestedColumn(String),
    /// The column that orders the rows holds text.
    #[error("column \"{0}\" holds neither dates nor numbers, so it cannot give the order of time")]
    NotATime(String),
    /// The column of an offset or an exposure holds text or dates.
    #[error("column \"{}\" cannot be {}: it does not hold numbers", .0.column, .0.kind.role())]
    TextOffset(Offset),
    /// Two levels of a column differ only in letter case or a final full stop.
    #[error(
        "column \"{column}\" has levels that differ only in letter case or a final full stop: \"{first}\" and \"{second}\""
    )]
    LevelCase {
        /// The column.
        column: String,
        /// One spelling.
        first: String,
        /// The other.
        second: String,
    },
    /// A text column has more levels than [`limits::LEVELS`].
    #[error("column \"{0}\" has more than the limit of {limit} levels", limit = limits::LEVELS)]
    TooManyLevels(String),
    /// The names of a text column's levels do not fit in the memory allowed.
    #[error("the levels of column \"{0}\" need more memory than is allowed")]
    LevelsNeedMemory(String),
    /// Only some of a workbook's cells are shown as percentages, in a column that was in % in training.
    #[error(
        "column \"{0}\" was in % in training, but only some of its cells are shown so; give them all that format"
    )]
    PartlyPercent(String),
    /// A model's column is a percentage, and the table's seems to be a share of 1.
    #[error(
        "column \"{0}\" was in % in training, but these numbers fit its range only if they are multiplied by 100"
    )]
    SharesForPercentages(String),
    /// Durations are read as seconds, and a model's column was in another unit.
    #[error(
        "column {column:?} holds durations, but the model's was in {unit}; give it as numbers in that unit"
    )]
    DurationForUnit {
        /// Its name.
        column: String,
        /// The model's.
        unit: String,
    },
    /// A base was named that its column does not have.
    #[error(
        "\"{base}\" cannot be the base of column \"{column}\": no training row has such a value"
    )]
    UnknownBase {
        /// The column.
        column: String,
        /// The level or value named.
        base: String,
    },
    /// A curve was asked of a text column.
    #[error("column \"{0}\" holds levels, and only a number can have a curve or bands")]
    NotSmoothable(String),
    /// The product of these columns has more features than [`limits::TERM_FEATURES`].
    #[error("the product of \"{}\" has more than the limit of {} features", .0.join("\" and \""), limits::TERM_FEATURES)]
    TermTooWide(Vec<String>),
    /// A column of free text was named where only numbers and levels can stand.
    #[error("column \"{0}\" is read as words, which cannot have a curve, an interaction or a base")]
    WordsInTerm(String),
    /// A target cannot be classes: nearly every label is distinct, or there are over [`limits::CLASSES`].
    #[error("target \"{0}\" has too many distinct labels to be classes (over half the rows, or over {limit})", limit = limits::CLASSES)]
    TooManyClasses(String),
    /// The class to be modelled is not one of exactly two.
    #[error("\"{class}\" cannot be the positive class: the target has {}", match &classes[..] {
        [first, second] => format!("\"{first}\" and \"{second}\""),
        classes => format!("{} classes, not two", classes.len()),
    })]
    UnknownPositive {
        /// The class asked for.
        class: String,
        /// Those that there are.
        classes: Vec<String>,
    },
    /// Classes were asked for with more than one target.
    #[error("classification takes one target, but \"{0}\" is one of several")]
    SeveralClassTargets(String),
}

fn reasons(left_out: &[(String, LeftOut)]) -> String {
    let each =
        left_out.iter().map(|(name, why)| format!("\"{}\" ({})", shortened(name), why.name()));
    let more =
        left_out.len().checked_sub(8).filter(|&more| more > 0).map(|more| format!("{more} more"));
    format!("left out {}", each.take(8).chain(more).collect::<Vec<_>>().join(", "))
}

fn suggest(suggestion: Option<&str>, available: &[String]) -> String {
    match suggestion {
        Some(name) => format!("; did you mean \"{name}\"?"),
        None if available.is_empty() => String::new(),
        None => format!("; the columns are: {}", available.join(", ")),
    }
}
