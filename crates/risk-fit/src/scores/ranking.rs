//! Rows in the order of their predictions, in bounded memory.

use serde::{Deserialize, Serialize};

/// Rows are compared with their predictions in this many groups of about equal weight.
const BINS: usize = 10;

/// Rows that were given about the same prediction.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct CalibrationBin {
    /// Their mean prediction: a probability, a value, or a value for each unit of exposure.
    pub predicted: f64,
    /// The same mean of what came true.
    pub observed: f64,
    /// Their total weight, times their exposure if they have one.
    pub weight: f64,
    /// How many they are.
    pub rows: usize,
}

/// The rows that were given one prediction.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) struct Rank {
    pub(super) predicted: f64,
    pub(super) weight: f64,
    /// The weighted sum of what came true: for a class, the weight of its rows.
    pub(super) outcome: f64,
    rows: usize,
}

impl Rank {
    fn absorb(&mut self, other: Self) {
        self.weight += other.weight;
        self.predicted += (other.predicted - self.predicted) * (other.weight / self.weight);
        self.outcome += other.outcome;
        self.rows += other.rows;
    }

    /// The same rows, for the other of two classes.
    pub(super) fn opposite(self) -> Self {
        Self { predicted: 1.0 - self.predicted, outcome: self.weight - self.outcome, ..self }
    }
}

/// Exact up to `capacity` distinct predictions. Past that, neighbours count as ties.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Ranking {
    capacity: usize,
    ranks: Vec<Rank>,
}

impl Ranking {
    pub(crate) fn new(capacity: usize) -> Self {
        Self { capacity, ranks: Vec::new() }
    }

    /// About the most bytes that one with so many `ranks` takes, with what its growth leaves behind.
    pub(crate) fn bytes(ranks: usize) -> usize {
        size_of::<Rank>() * ranks.next_power_of_two() * 3 / 2
    }

    pub(crate) fn add(&mut self, predicted: f64, actual: f64, weight: f64) {
        self.push(Rank { predicted, weight, outcome: weight * actual, rows: 1 });
    }

    pub(crate) fn merge(&mut self, other: Self) {
        other.ranks.into_iter().for_each(|rank| self.push(rank));
    }

    /// The ranks, highest first.
    pub(super) fn finish(mut self) -> Vec<Rank> {
        self.merge_neighbours(0.0);
        self.ranks
    }

    fn push(&mut self, rank: Rank) {
        if self.ranks.len() == self.capacity {
            self.merge_neighbours(0.0);
            if 2 * self.ranks.len() > self.capacity {
                // Any two neighbours that are left weigh more than this, so half the room is freed.
                let total: f64 = self.ranks.iter().map(|rank| rank.weight).sum();
                self.merge_neighbours(4.0 * total / self.capacity as f64);
            }
        }
        self.ranks.push(rank);
    }

    /// Sorts the ranks, and joins those that are tied or together weigh at most `weight`.
    fn merge_neighbours(&mut self, weight: f64) {
        self.ranks.sort_unstable_by(|a, b| b.predicted.total_cmp(&a.predicted));
        self.ranks.dedup_by(|next, kept| {
            let joins = next.predicted == kept.predicted || kept.weight + next.weight <= weight;
            if joins {
                kept.absorb(*next);
            }
            joins
        });
    }
}

/// The covariance of what came true with its place among `ranks`, as a share of their weight.
pub(super) fn concentration(ranks: &[Rank]) -> f64 {
    let total: f64 = ranks.iter().map(|rank| rank.weight).sum();
    let mean = ranks.iter().map(|rank| rank.outcome).sum::<f64>() / total;
    let (mut above, mut sum) = (0.0, 0.0);
    for rank in ranks {
        sum += (rank.outcome - mean * rank.weight) * (0.5 - (above + rank.weight / 2.0) / total);
        above += rank.weight;
    }
    sum / total
}

/// Tenths of `ranks`, lowest first. Ties stay together, so there may be fewer.
pub(super) fn calibration(ranks: &[Rank]) -> Vec<CalibrationBin> {
    let total: f64 = ranks.iter().map(|rank| rank.weight).sum();
    let mut bins: [Option<Rank>; BINS] = [None; BINS];
    let mut passed = 0.0;
    for &rank in ranks.iter().rev() {
        let position = ((passed + 0.5 * rank.weight) / total * BINS as f64) as usize;
        match &mut bins[position.min(BINS - 1)] {
            Some(bin) => bin.absorb(rank),
            empty => *empty = Some(rank),
        }
        passed += rank.weight;
    }
    let finished = |Rank { predicted, weight, outcome, rows }| CalibrationBin {
        predicted,
        observed: outcome / weight,
        weight,
        rows,
    };
    bins.into_iter().flatten().map(finished).collect()
}
