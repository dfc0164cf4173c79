//! What a solve has cost, counted so that it is the same on every machine.

/// A solve is laboured if it takes so many steps and this much work in all, or that much on matrices alone.
const LABOURED_STEPS: usize = 5;
const LABOURED_WORK: f64 = 1e7;

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Effort {
    pub(crate) steps: usize,
    /// In multiplications.
    pub(super) in_passes: f64,
    pub(super) in_matrices: f64,
}

impl Effort {
    pub(crate) fn is_laboured(self) -> bool {
        let passes = if self.steps >= LABOURED_STEPS { self.in_passes } else { 0.0 };
        passes + self.in_matrices >= LABOURED_WORK
    }
}
