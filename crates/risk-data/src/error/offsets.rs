//! The offsets and exposures that are refused.

use super::{CellError, DataError, Place};
use crate::Offset;

impl Offset {
    /// What `value` adds to the scores of the row at `place`. NaN stands for a missing value.
    ///
    /// # Errors
    /// [`CellError::InvalidOffset`] if it is missing, or is an exposure that is not positive.
    pub fn of(&self, value: f64, place: impl FnOnce() -> Place) -> Result<f64, DataError> {
        let added = self.kind.added(value);
        if added.is_finite() {
            return Ok(added);
        }
        Err(CellError::InvalidOffset { place: place(), offset: self.clone(), value, rows: 1 }
            .into())
    }
}

/// Checks the offsets of many rows, so that one error can give the first fault and their count.
#[derive(Debug, Default)]
pub struct OffsetFaults(Option<DataError>);

impl OffsetFaults {
    /// Whether `value`, in the row at `place`, suits `offset`.
    pub fn admit(&mut self, offset: &Offset, value: f64, place: impl FnOnce() -> Place) -> bool {
        if offset.kind.added(value).is_finite() {
            return true;
        }
        match &mut self.0 {
            Some(DataError::Cell(CellError::InvalidOffset { rows, .. })) => *rows += 1,
            first => *first = offset.of(value, place).err(),
        }
        false
    }

    /// Ends the check.
    ///
    /// # Errors
    /// [`CellError::InvalidOffset`], if any row was at fault.
    pub fn finish(self) -> Result<(), DataError> {
        self.0.map_or(Ok(()), Err)
    }
}
