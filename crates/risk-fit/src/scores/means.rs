//! Weighted means with standard errors that count independent units: rows, groups or folds.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// A mean, and how far it may be from the mean over all rows of its kind.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Estimate {
    /// The mean.
    pub value: f64,
    /// Its standard error, if there were at least two independent units.
    pub standard_error: Option<f64>,
}

/// Σs·v, Σs²·v and Σs²·v², of each unit's value v less the first unit's.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
struct Sums {
    origin: f64,
    total: f64,
    cross: f64,
    squares: f64,
}

/// Several means over the same rows.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Means {
    units: usize,
    weight: f64,
    squared_weights: f64,
    sums: Vec<Sums>,
    /// Each group's weight and weighted totals, if groups are the units.
    groups: Option<BTreeMap<usize, (f64, Vec<f64>)>>,
}

impl Means {
    pub(crate) fn new(count: usize, is_grouped: bool) -> Self {
        let (sums, groups) = (vec![Sums::default(); count], is_grouped.then(BTreeMap::new));
        Self { units: 0, weight: 0.0, squared_weights: 0.0, sums, groups }
    }

    /// Adds a row with one of `values` for each mean.
    pub(crate) fn add(&mut self, weight: f64, group: usize, values: &[f64]) {
        if let Some(groups) = &mut self.groups {
            let own = groups.entry(group).or_insert_with(|| (0.0, vec![0.0; values.len()]));
            own.0 += weight;
            return own.1.iter_mut().zip(values).for_each(|(sum, value)| *sum += weight * value);
        }
        for (sums, &value) in self.sums.iter_mut().zip(values) {
            if self.units == 0 && value.is_finite() {
                sums.origin = value;
            }
            let term = weight * (value - sums.origin);
            sums.total += term;
            sums.cross += weight * term;
            sums.squares += term * term;
        }
        self.units += 1;
        self.weight += weight;
        self.squared_weights += weight * weight;
    }

    /// Takes in the means over other rows.
    pub(crate) fn merge(&mut self, other: Self) {
        for (group, (weight, totals)) in other.groups.into_iter().flatten() {
            self.add(weight, group, &totals.iter().map(|total| total / weight).collect::<Vec<_>>());
        }
        for (sums, more) in self.sums.iter_mut().zip(other.sums) {
            if self.units == 0 {
                sums.origin = more.origin;
            }
            let shift = more.origin - sums.origin;
            sums.total += more.total + shift * other.weight;
            sums.cross += more.cross + shift * other.squared_weights;
            sums.squares +=
                more.squares + shift * (2.0 * more.cross + shift * other.squared_weights);
        }
        self.units += other.units;
        self.weight += other.weight;
        self.squared_weights += other.squared_weights;
    }

    /// The total weight of the rows.
    pub(crate) fn weight(&self) -> f64 {
        self.weight + self.groups.iter().flatten().map(|(_, group)| group.0).sum::<f64>()
    }

    /// The means, with SE² = G/(G − 1) · Σs²(v − mean)² / (Σs)² over the G units.
    pub(crate) fn finish(mut self) -> Vec<Estimate> {
        for (weight, totals) in self.groups.take().into_iter().flat_map(BTreeMap::into_values) {
            self.add(weight, 0, &totals.iter().map(|total| total / weight).collect::<Vec<_>>());
        }
        let correction = self.units as f64 / (self.units as f64 - 1.0);
        let estimate = |sums: &Sums| {
            let mean = sums.total / self.weight;
            let spread = sums.squares - mean * (2.0 * sums.cross - mean * self.squared_weights);
            let error = (correction * spread.abs()).sqrt() / self.weight;
            Estimate {
                value: sums.origin + mean,
                standard_error: error.is_finite().then_some(error),
            }
        };
        self.sums.iter().map(estimate).collect()
    }
}
