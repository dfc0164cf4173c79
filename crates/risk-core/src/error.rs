/// Why a loss or a penalty could not be built or evaluated.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum CoreError {
    /// A setting lies outside its range.
    #[error("{name} must be {expected}, not {value}")]
    InvalidSetting {
        /// The setting.
        name: &'static str,
        /// The values it may take.
        expected: &'static str,
        /// The value it was given.
        value: f64,
    },
    /// A loss was given a parameter of another.
    #[error("{name} does not apply to the {loss} loss")]
    ForeignParameter {
        /// The parameter.
        name: &'static str,
        /// The loss that was given it.
        loss: &'static str,
    },
    /// Scores and targets must both be rows × outputs.
    #[error("the scores have shape {scores:?} but the targets have shape {targets:?}")]
    ShapeMismatch {
        /// Shape of the scores.
        scores: (usize, usize),
        /// Shape of the targets.
        targets: (usize, usize),
    },
    /// A mean over no rows has no value.
    #[error("there are no rows")]
    NoRows,
    /// A batch names a row past the end.
    #[error("the batch names row {row}, but there are only {rows} rows")]
    RowOutOfRange {
        /// The row asked for, counted from 0.
        row: usize,
        /// How many rows there are.
        rows: usize,
    },
    /// Sparse rows are not laid out as they must be.
    #[error("row {row} of the sparse matrix {fault}")]
    SparseRow {
        /// The row, counted from 0.
        row: usize,
        /// What is wrong with it.
        fault: &'static str,
    },
    /// The loss is NaN or overflows.
    #[error("the loss is not finite at row {row}: a value is NaN, infinite or too large")]
    NotFinite {
        /// The row, counted from 0.
        row: usize,
    },
}

impl CoreError {
    /// Passes `value` through when it is finite and `valid`.
    ///
    /// # Errors
    /// [`CoreError::InvalidSetting`] otherwise, saying that `name` must be `expected`.
    pub fn require(
        name: &'static str,
        value: f64,
        valid: bool,
        expected: &'static str,
    ) -> Result<f64, Self> {
        if valid && value.is_finite() {
            Ok(value)
        } else {
            Err(Self::InvalidSetting { name, expected, value })
        }
    }
}
