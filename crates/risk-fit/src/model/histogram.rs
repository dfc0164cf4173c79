//! How the values of one number are spread, in a few bins.

use serde::{Deserialize, Serialize};

/// The shares of the rows below each cut. They are finer in the tails, which may be long.
const CUTS: [f64; 23] = [
    0.005, 0.02, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5, 0.55, 0.6, 0.65, 0.7, 0.75,
    0.8, 0.85, 0.9, 0.95, 0.98, 0.995,
];

/// A value that this share of the rows has gets a bin to itself, if a cut falls on it.
const COMMON: f64 = 0.02;

/// Bins in rising order, each with the least and the greatest value that it held.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Histogram {
    least: Vec<f64>,
    greatest: Vec<f64>,
    rows: Vec<u32>,
}

impl Histogram {
    /// Of these finite `values`, if there are any.
    pub(super) fn of(mut values: Vec<f64>) -> Option<Self> {
        values.sort_unstable_by(f64::total_cmp);
        let count = values.len();
        let mut ends: Vec<usize> = (1..count).filter(|&at| values[at - 1] < values[at]).collect();
        if ends.len() > CUTS.len() {
            ends.clear();
            for share in CUTS {
                let cut = values[(share * count as f64) as usize];
                let first = values.partition_point(|&value| value < cut);
                let end = values.partition_point(|&value| value <= cut);
                ends.push(first);
                if end - first > 1 && (end - first) as f64 >= COMMON * count as f64 {
                    ends.push(end);
                }
            }
        }
        ends.extend([0, count]);
        ends.sort_unstable();
        ends.dedup();
        let bins = || ends.windows(2).map(|pair| &values[pair[0]..pair[1]]);
        (count > 0).then(|| Self {
            least: bins().map(|bin| bin[0]).collect(),
            greatest: bins().map(|bin| bin[bin.len() - 1]).collect(),
            rows: bins().map(|bin| bin.len() as u32).collect(),
        })
    }

    /// A guess: as many rows between each two of these `knots`.
    pub(super) fn even(knots: &[f64]) -> Self {
        let bins = knots.len() - 1;
        Self { least: knots[..bins].to_vec(), greatest: knots[1..].to_vec(), rows: vec![1; bins] }
    }

    pub(super) fn rows(&self) -> usize {
        self.rows.iter().map(|&rows| rows as usize).sum()
    }

    /// Each bin's least and greatest value, and its share of the rows.
    pub(super) fn bins(&self) -> impl Iterator<Item = ([f64; 2], f64)> {
        let total = self.rows() as f64;
        (0..self.rows.len()).map(move |bin| {
            ([self.least[bin], self.greatest[bin]], f64::from(self.rows[bin]) / total)
        })
    }

    /// Whether all that it shows are whole numbers.
    pub(super) fn is_whole(&self) -> bool {
        self.least.iter().chain(&self.greatest).all(|value| value.fract() == 0.0)
    }

    /// Whether it is as [`of`](Self::of) leaves one.
    pub(super) fn is_valid(&self) -> bool {
        let bins = self.rows.len();
        bins > 0
            && [self.least.len(), self.greatest.len()] == [bins; 2]
            && self.bins().flat_map(|(ends, _)| ends).is_sorted()
            && !self.rows.contains(&0)
    }
}

#[test]
fn a_common_value_has_a_bin_to_itself() {
    let values = (0..1000).map(|row| f64::from(row.max(600) - 600)).collect();
    let bins: Vec<_> = Histogram::of(values).unwrap().bins().collect();
    assert_eq!(bins[..2], [([0.0, 0.0], 0.601), ([1.0, 49.0], 0.049)]);
    assert_eq!(bins.last(), Some(&([395.0, 399.0], 0.005)));
}
