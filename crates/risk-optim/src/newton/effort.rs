//! What a solve has cost, counted so that it is the same on every machine.

/// A solve is hard if it takes so many steps and this much work.
const HARD: (usize, f64) = (3, 2e6);

/// It is laboured if it takes so many and this much, or that much on matrices alone.
const LABOURED: (usize, f64) = (5, 1e7);

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Effort {
    pub(crate) steps: usize,
    /// In multiplications.
    pub(crate) in_passes: f64,
    pub(crate) in_matrices: f64,
}

impl Effort {
    pub(crate) fn is_hard(self) -> bool {
        self.exceeds(HARD)
    }

    pub(crate) fn is_laboured(self) -> bool {
        self.exceeds(LABOURED) || self.in_matrices >= LABOURED.1
    }

    fn exceeds(self, (steps, work): (usize, f64)) -> bool {
        self.steps >= steps && self.in_passes + self.in_matrices >= work
    }
}
