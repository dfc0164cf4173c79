//! Which features one fold's lasso kept at each λ.

use std::collections::BTreeSet;

use risk_grad::Affine;

/// Only the changes from one λ to the next are stored, since they are few.
#[derive(Debug, Default)]
pub(super) struct Kept {
    latest: BTreeSet<usize>,
    changes: Vec<(f64, Vec<usize>)>,
    /// The names of the features of the fold's own terms.
    pub(super) term_names: Vec<String>,
}

impl Kept {
    pub(super) fn record(&mut self, lambda: f64, model: &Affine) {
        let weights = model.split().0.iter().enumerate().filter(|&(_, &weight)| weight != 0.0);
        let kept: BTreeSet<usize> = weights.map(|(index, _)| index % model.features()).collect();
        self.changes.push((lambda, kept.symmetric_difference(&self.latest).copied().collect()));
        self.latest = kept;
    }

    /// The places of the features that had a weight at `lambda`.
    pub(super) fn at(&self, lambda: f64) -> BTreeSet<usize> {
        let mut kept = self.latest.clone();
        let later = self.changes.iter().rev().take_while(|&&(at, _)| at != lambda);
        for &place in later.flat_map(|(_, places)| places) {
            if !kept.remove(&place) {
                kept.insert(place);
            }
        }
        kept
    }
}
