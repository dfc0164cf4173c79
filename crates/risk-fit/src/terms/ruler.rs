//! Where a number's knots lie.

use std::f64::consts::PI;

/// The most knots of a number. Counts of knots are even, so that a negated column gets the same ones.
pub(super) const MOST_KNOTS: usize = 256;

/// The share of a position that goes by the value itself, so that a gap between values counts.
const BY_VALUE: f64 = 0.3;

/// How far positions are stretched at the ends of the range, where effects often turn sharply.
const LEAN: f64 = 0.4;

/// Some of a column's values, each with a position from 0 to 1. Effects are taken to be smooth in the position.
#[derive(Debug, Clone)]
pub(super) struct Ruler {
    pub(super) knots: Vec<f64>,
    pub(super) positions: Vec<f64>,
    /// Whether every value is a knot.
    pub(super) is_complete: bool,
}

impl Ruler {
    /// Through `values`, unless they are all the same. Positions go mostly by rank, and a value that stands n times counts as
    /// √n, so that a common one leaves room for the rest.
    pub(super) fn through(mut values: Vec<f64>) -> Option<Self> {
        values.sort_unstable_by(f64::total_cmp);
        let (mut knots, mut ranks, mut passed) = (Vec::new(), Vec::new(), 0.0);
        for same in values.chunk_by(f64::eq) {
            let weight = (same.len() as f64).sqrt();
            knots.push(same[0]);
            ranks.push(passed + weight / 2.0);
            passed += weight;
        }
        let [first, .., last] = ranks[..] else { return None };
        let (least, range) = (knots[0] / 2.0, knots[knots.len() - 1] / 2.0 - knots[0] / 2.0);
        let position = |(rank, knot): (&f64, &f64)| {
            let by_value = if range > 0.0 { (knot / 2.0 - least) / range } else { 0.0 };
            let even = (1.0 - BY_VALUE) * (rank - first) / (last - first) + BY_VALUE * by_value;
            (1.0 - LEAN) * even + LEAN * (1.0 - 2.0 * even).clamp(-1.0, 1.0).acos() / PI
        };
        let positions = ranks.iter().zip(&knots).map(position).collect();
        Some(Self { knots, positions, is_complete: true }.thinned(MOST_KNOTS))
    }

    /// From the least value to the greatest.
    pub(super) fn range(&self) -> f64 {
        self.knots[self.knots.len() - 1] - self.knots[0]
    }

    /// The same with at most `count` knots, at about equal steps of the position.
    pub(super) fn thinned(&self, count: usize) -> Self {
        let kept = self.nearest(count);
        Self {
            knots: kept.iter().map(|&knot| self.knots[knot]).collect(),
            positions: kept.iter().map(|&knot| self.positions[knot]).collect(),
            is_complete: self.is_complete && kept.len() == self.knots.len(),
        }
    }

    /// Which knots those are.
    pub(super) fn nearest(&self, count: usize) -> Vec<usize> {
        let last = self.knots.len() - 1;
        if last < count {
            return (0..=last).collect();
        }
        let nearest = |step: usize| {
            let wanted = step as f64 / (count - 1) as f64;
            let above = self.positions.partition_point(|&own| own < wanted).clamp(1, last);
            // A tie goes to the outer knot, from either end.
            let lean = 1e-12 * (0.5 - wanted).signum();
            above
                - usize::from(
                    wanted - self.positions[above - 1] < self.positions[above] - wanted + lean,
                )
        };
        let mut kept: Vec<usize> = (0..count).map(nearest).collect();
        kept.dedup();
        kept
    }
}
