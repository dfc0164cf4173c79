//! Compressed sparse rows (CSR), borrowed or owned.

use serde::{Deserialize, Serialize};

use crate::CoreError;

/// Row i has the `indices` and `values` from `starts[i]` to `starts[i + 1]`.
#[derive(Debug, Clone, Copy, Default)]
pub struct SparseRows<'a> {
    /// One more than there are rows, or none if there are no sparse features.
    pub starts: &'a [usize],
    /// Features, counted from 0 and rising within a row.
    pub indices: &'a [u32],
    /// The value at each index.
    pub values: &'a [f64],
}

impl<'a> SparseRows<'a> {
    /// The indices and values of `row`: none if there is no such row.
    #[inline(always)]
    pub fn slices(&self, row: usize) -> (&'a [u32], &'a [f64]) {
        let Some(&[start, end]) = self.starts.get(row..row + 2) else { return (&[], &[]) };
        self.indices.get(start..end).zip(self.values.get(start..end)).unwrap_or_default()
    }

    /// The index and value of each entry of `row`.
    pub fn row(&self, row: usize) -> impl Iterator<Item = (u32, f64)> + use<'a> {
        let (indices, values) = self.slices(row);
        indices.iter().copied().zip(values.iter().copied())
    }

    /// Checks that these are rows of finite values in no more than `features` features, and counts them.
    ///
    /// # Errors
    /// [`CoreError::SparseRow`] for the first that is not.
    pub fn check(&self, features: usize) -> Result<usize, CoreError> {
        if self.starts.is_empty() || self.indices.len() != self.values.len() {
            return Err(CoreError::SparseRow {
                row: 0,
                fault: "has no start, or the indices and values differ in number",
            });
        }
        for (row, ends) in self.starts.windows(2).enumerate() {
            let span = ends[0]..ends[1];
            let fault = match self.indices.get(span.clone()).zip(self.values.get(span)) {
                None => "starts after it ends, or ends past the last value",
                Some((indices, _)) if !indices.is_sorted_by(|a, b| a < b) => {
                    "has indices that do not rise"
                }
                Some(([.., last], _)) if *last as usize >= features => {
                    "has an index past the last feature"
                }
                Some((_, values)) if !values.iter().all(|value| value.is_finite()) => {
                    "has a value that is not finite"
                }
                _ => continue,
            };
            return Err(CoreError::SparseRow { row, fault });
        }
        Ok(self.starts.len() - 1)
    }
}

/// [`SparseRows`] that are being written: push a row's entries, and then [end it](Self::end_row).
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct SparseBuffer {
    /// Where each row starts, and the last ends.
    pub starts: Vec<usize>,
    /// The features.
    pub indices: Vec<u32>,
    /// The value at each index.
    pub values: Vec<f64>,
}

impl SparseBuffer {
    /// The rows that have been ended.
    pub fn rows(&self) -> SparseRows<'_> {
        SparseRows { starts: &self.starts, indices: &self.indices, values: &self.values }
    }

    /// Adds entries to the row in hand.
    #[inline]
    pub fn extend(&mut self, indices: &[u32], values: &[f64]) {
        self.indices.extend_from_slice(indices);
        self.values.extend_from_slice(values);
    }

    /// Adds one entry to the row in hand.
    #[inline]
    pub fn push(&mut self, index: u32, value: f64) {
        self.indices.push(index);
        self.values.push(value);
    }

    /// Ends the row in hand.
    #[inline]
    pub fn end_row(&mut self) {
        if self.starts.is_empty() {
            self.starts.push(0);
        }
        self.starts.push(self.values.len());
    }

    /// Removes every row.
    pub fn clear(&mut self) {
        self.starts.clear();
        self.indices.clear();
        self.values.clear();
    }
}
