//! A choice among the parts that rows are in.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::simd::vectorised;

/// The rows in some of the parts. A fold is one of these, and never a copy.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PartSet(pub Vec<Range<u16>>);

impl PartSet {
    /// The rows in this range of `parts`.
    pub fn of(parts: Range<u16>) -> Self {
        Self(Vec::from([parts; 1]))
    }

    #[inline(always)]
    pub(crate) fn contains(&self, part: u16) -> bool {
        // With no branch, since a row's fold could not be predicted.
        self.0
            .iter()
            .fold(false, |found, parts| found | ((parts.start <= part) & (part < parts.end)))
    }

    /// The `weights` of rows in these `parts`, with zero for those that are not selected. With no parts, all are.
    pub(crate) fn mask<'m>(
        &self,
        parts: &[u16],
        weights: &'m [f64],
        masked: &'m mut Vec<f64>,
    ) -> &'m [f64] {
        if parts.is_empty() {
            return weights;
        }
        masked.clear();
        masked.resize(parts.len(), 0.0);
        vectorised(
            #[inline(always)]
            || {
                for &Range { start, end } in &self.0 {
                    for ((masked, &part), weight) in masked.iter_mut().zip(parts).zip(weights) {
                        *masked = f64::from_bits(
                            masked.to_bits()
                                | (weight.to_bits()
                                    & u64::from((start <= part) & (part < end)).wrapping_neg()),
                        );
                    }
                }
            },
        );
        masked
    }
}
