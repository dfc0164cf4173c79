use risk_core::CoreError;
use risk_data::{Cell, CellError, ColumnError, DataError, Place, Schema};
use risk_grad::GradError;
use risk_optim::OptimError;

use crate::spec::SettingError;

/// Why a fit, a sweep or a prediction failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum FitError {
    /// The data could not be read, split or encoded.
    #[error(transparent)]
    Data(#[from] DataError),
    /// A setting was refused.
    #[error(transparent)]
    Setting(#[from] SettingError),
    /// The solver returned no model.
    #[error(transparent)]
    Optim(#[from] OptimError),
    /// The squares of a column's values would overflow or vanish.
    #[error("column \"{0}\" has values above 1e120, or varies by less than 1e-120; rescale it")]
    ColumnOutOfRange(String),
    /// A sparse feature is far from zero, though the first rows did not show it.
    #[error(
        "sparse feature {0} is too far from zero for how little it varies; subtract its offset"
    )]
    FarFromZero(String),
    /// A regression loss was given class labels.
    #[error("target \"{0}\" holds class labels, but this loss needs numbers")]
    TextTarget(String),
    /// The logistic loss was given more than two classes.
    #[error("target \"{target}\" has {classes} classes, but the logistic loss takes two")]
    NotBinary {
        /// The target column.
        target: String,
        /// How many classes it has.
        classes: usize,
    },
    /// There is nothing to tell apart.
    #[error(
        "target \"{target}\" holds the single class \"{class}\", so there is no finite optimum"
    )]
    SingleClass {
        /// The target column.
        target: String,
        /// Its only label.
        class: String,
    },
    /// The loss is not defined for a target's value.
    #[error("{place}, column \"{target}\": {value} does not suit the loss, which takes {expected}")]
    UnsuitableTarget {
        /// Its row.
        place: Place,
        /// What the loss takes.
        expected: &'static str,
        /// The target column.
        target: String,
        /// The value found.
        value: f64,
    },
    /// A loss with a log link falls for ever as the mean goes to zero.
    #[error("every value of target \"{0}\" is zero, so there is no finite optimum")]
    AllZeroCounts(String),
    /// A penalty factor or a bound names no feature column, level or sparse index.
    #[error("a penalty factor or a bound must name a feature column or one of its levels: {0}")]
    NotAFeature(Box<DataError>),
    /// No weight lies between a column's bounds.
    #[error("the bounds of \"{0}\" cross, or are not finite")]
    CrossedBounds(String),
    /// A bounded column may get a curve or a product, which its bounds would not hold.
    #[error("column \"{0}\" has bounds, which a curve or an interaction of it would get around")]
    BoundedTerm(String),
    /// A model was given offsets that it does not take, or lacks those that it does.
    #[error("the model takes {}", .0.as_ref().map_or("no offset".to_owned(), |offset| format!("the {} \"{}\" for each row", offset.kind.name(), offset.column)))]
    OtherOffset(Option<risk_data::Offset>),
    /// The job would take more memory than it may.
    #[error("this job needs about {} MB of memory, but may use only {} MB", needed.div_ceil(1_000_000), limit / 1_000_000)]
    NeedsMemory {
        /// The bytes needed.
        needed: usize,
        /// The bytes allowed.
        limit: usize,
    },
    /// A labelled row has a class that the model has never seen.
    #[error("{0} is not one of the model's classes")]
    UnknownClass(Cell),
    /// A dataset has other columns than the model.
    #[error(
        "the dataset does not have the columns, targets and classes that the model was trained on"
    )]
    OtherColumns,
    /// A model that is compared with predicts zero or less, where the other has a log link.
    #[error(
        "{0}: the other model predicts zero or less, which this model's deviance cannot judge; compare them the other way round"
    )]
    RivalOutOfRange(Place),
    /// A model that is compared with left out a row that the other scores.
    #[error("{0}: the other model leaves this row out, so the two cannot be compared on it")]
    RivalLacksRow(Place),
    /// A prediction is NaN or does not fit in an `f64`.
    #[error("{}a value is so far outside those seen in training that the prediction is not finite", located(*place, column.as_deref()))]
    NotFinite {
        /// The row, if one is to blame.
        place: Option<Place>,
        /// The column that moves the score most.
        column: Option<String>,
    },
}

impl FitError {
    /// The row that it points at, for a caller that numbers its rows in another way.
    pub fn place_mut(&mut self) -> Option<&mut Place> {
        match self {
            Self::Data(error) => error.place_mut(),
            Self::UnsuitableTarget { place, .. } | Self::UnknownClass(Cell { place, .. }) => {
                Some(place)
            }
            Self::NotFinite { place, .. } => place.as_mut(),
            _ => None,
        }
    }

    /// Replaces a column's position by its name.
    pub(crate) fn named(self, schema: &Schema) -> Self {
        match self {
            Self::Optim(OptimError::Grad(GradError::ColumnOutOfRange { column })) => {
                Self::ColumnOutOfRange(schema.name_at(column).unwrap_or_default())
            }
            Self::Optim(OptimError::Grad(GradError::FarFromZero { column })) => {
                Self::FarFromZero(schema.name_at(column).unwrap_or_default())
            }
            other => other,
        }
    }
}

impl From<GradError> for FitError {
    fn from(error: GradError) -> Self {
        Self::Optim(error.into())
    }
}

impl From<CoreError> for FitError {
    fn from(error: CoreError) -> Self {
        Self::Optim(error.into())
    }
}

/// What stands before a message about this row and column.
fn located(place: Option<Place>, column: Option<&str>) -> String {
    match (place, column) {
        (Some(place), Some(column)) => format!("{place}, column \"{column}\": "),
        (Some(place), None) => format!("{place}: "),
        (None, Some(column)) => format!("column \"{column}\": "),
        (None, None) => String::new(),
    }
}

impl From<CellError> for FitError {
    fn from(error: CellError) -> Self {
        Self::Data(error.into())
    }
}

impl From<ColumnError> for FitError {
    fn from(error: ColumnError) -> Self {
        Self::Data(error.into())
    }
}
