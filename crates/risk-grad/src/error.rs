use risk_core::CoreError;

/// Why a model, a gradient or a summary could not be computed.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum GradError {
    /// Two sizes that must agree do not.
    #[error("expected {expected} {what}, found {found}")]
    Shape {
        /// What was counted.
        what: &'static str,
        /// The size needed.
        expected: usize,
        /// The size given.
        found: usize,
    },
    /// There are no rows, features or outputs.
    #[error("there are no {0}")]
    Empty(&'static str),
    /// An input holds NaN or an infinity.
    #[error("{array}[{row}, {column}] is {value}; every value must be finite")]
    NotFinite {
        /// Which input.
        array: &'static str,
        /// The row, counted from 0.
        row: usize,
        /// The column, counted from 0.
        column: usize,
        /// The value found.
        value: f64,
    },
    /// A result is NaN or does not fit in an `f64`.
    #[error("the {0} is not finite: the numbers are too large, or one is NaN")]
    Overflow(&'static str),
    /// The squares of a column's values would overflow or vanish.
    #[error("column {column} has values above 1e120, or varies by less than 1e-120; rescale it")]
    ColumnOutOfRange {
        /// The feature, or past those the target, counted from 0.
        column: usize,
    },
    /// A sparse feature varies too little, beside its size, to be centred inside the weights.
    #[error(
        "sparse feature {column} is too far from zero for how little it varies; subtract its offset"
    )]
    FarFromZero {
        /// The feature, counted from 0.
        column: usize,
    },
    /// Moments of different [`Form`](crate::Form)s cannot be merged.
    #[error("moments in Gram form and in factor form cannot be merged")]
    MixedForms,
    /// Rows that are not in memory could not be read.
    #[error("{0}")]
    Unreadable(String),
    /// Rows were to be drawn at random, but are not in memory.
    #[error("minibatches need the rows in memory")]
    NotHeld,
    /// A sum was asked of remote rows that cannot be sent to them, or that would copy them.
    #[error("this method or loss needs the rows on one machine")]
    NotPortable,
    /// An order or its answer could not be read.
    #[error(
        "a message between the cluster's processes cannot be read; they must all have the same build"
    )]
    Garbled,
    /// A setting or a batch was refused.
    #[error(transparent)]
    Core(#[from] CoreError),
}

impl GradError {
    /// Checks that a size is the one needed.
    ///
    /// # Errors
    /// [`GradError::Shape`] if it is not.
    #[inline]
    pub fn expect_size(what: &'static str, expected: usize, found: usize) -> Result<(), Self> {
        if expected == found { Ok(()) } else { Err(Self::Shape { what, expected, found }) }
    }
}

/// The total of `weights`, which must be `rows` positive numbers.
pub(crate) fn check_weights(weights: &[f64], rows: usize) -> Result<f64, GradError> {
    GradError::expect_size("row weights", rows, weights.len())?;
    let mut total = 0.0;
    for &weight in weights {
        total += CoreError::require("a row weight", weight, weight > 0.0, "positive")?;
    }
    Ok(CoreError::require("the total row weight", total, true, "finite")?)
}
