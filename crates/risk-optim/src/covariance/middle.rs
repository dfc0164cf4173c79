//! The middle M of a sandwich H⁻¹MH⁻¹, in the coordinates that eliminating the levels gives.
//!
//! There each feature has its level's mean taken off. T is the map from those coordinates back to the parameters.

use faer::{ColRef, Mat, MatRef};
use risk_grad::statistics::InformationSums;

use super::Layout;
use super::elimination::{Elimination, Split};

/// What the levels have among themselves.
#[derive(Debug)]
pub(super) struct AmongLevels {
    diagonal: Vec<f64>,
    /// For each level, the clusters that have it in rising order, each with its scaled sum of slopes. It is empty without clusters.
    clusters: Vec<Vec<(u32, f64)>>,
}

pub(super) struct Middle {
    /// TᵀMT.
    pub(super) joint: Mat<f64>,
    /// Joint parameters × levels: the levels' rows of MT.
    pub(super) border: Mat<f64>,
    pub(super) among_levels: AmongLevels,
}

impl Middle {
    /// With M = `factor` × Σ s²xxᵀ.
    pub(super) fn of_rows(
        layout: &Layout,
        elimination: &Elimination,
        sums: &InformationSums,
        factor: f64,
    ) -> Self {
        let ((joint, border), diagonal) =
            (layout.matrices(&sums.squares), layout.diagonal(&sums.squares));
        let means = &elimination.means;
        let centred = &border - means * ColRef::from_slice(&diagonal).as_diagonal();
        let joint = joint - &border * means.transpose() - means * centred.transpose();
        let diagonal = diagonal.iter().map(|own| factor * own).collect();
        Self {
            joint: factor * joint,
            border: factor * centred,
            among_levels: AmongLevels { diagonal, clusters: Vec::new() },
        }
    }

    /// With M = `factor` × Σ uuᵀ, over each cluster's u = Σ s·x.
    pub(super) fn of_clusters(
        elimination: &Elimination,
        sums: InformationSums,
        factor: f64,
    ) -> Self {
        let (parameters, levels) = elimination.means.shape();
        let mut scores =
            MatRef::from_column_major_slice(&sums.groups, parameters, sums.has_rows.len())
                * factor.sqrt();
        let mut clusters = vec![Vec::new(); levels];
        for ((level, cluster), sum) in sums.levels_in_groups {
            clusters[level as usize].push((cluster, factor.sqrt() * sum));
        }
        for (level, own) in clusters.iter_mut().enumerate() {
            own.sort_unstable_by_key(|&(cluster, _)| cluster);
            for &(cluster, sum) in &*own {
                add_column(
                    &mut scores,
                    cluster as usize,
                    -sum,
                    elimination.means.col_as_slice(level),
                );
            }
        }
        let mut border = Mat::zeros(parameters, levels);
        for (level, own) in clusters.iter().enumerate() {
            for &(cluster, sum) in own {
                add_column(&mut border, level, sum, scores.col_as_slice(cluster as usize));
            }
        }
        let diagonal =
            clusters.iter().map(|own| own.iter().map(|(_, sum)| sum * sum).sum()).collect();
        Self {
            joint: &scores * scores.transpose(),
            border,
            among_levels: AmongLevels { diagonal, clusters },
        }
    }

    /// Adds these `entries` to the diagonal of M.
    pub(super) fn add_diagonal(&mut self, elimination: &Elimination, entries: &Split) {
        let weighted = &elimination.means * ColRef::from_slice(&entries.levels).as_diagonal();
        self.joint += &weighted * elimination.means.transpose();
        self.border -= weighted;
        for (place, entry) in entries.joint.iter().enumerate() {
            self.joint[(place, place)] += entry;
        }
        risk_grad::vector::add_scaled(&mut self.among_levels.diagonal, 1.0, &entries.levels);
    }
}

fn add_column(matrix: &mut Mat<f64>, column: usize, factor: f64, values: &[f64]) {
    risk_grad::vector::add_scaled(matrix.col_as_slice_mut(column), factor, values);
}

impl AmongLevels {
    /// The entry of M for two levels.
    pub(super) fn entry(&self, one: usize, other: usize) -> f64 {
        if one == other {
            return self.diagonal[one];
        }
        let Some((one, other)) = self.clusters.get(one).zip(self.clusters.get(other)) else {
            return 0.0;
        };
        let (short, long) = if one.len() < other.len() { (one, other) } else { (other, one) };
        let shared = |&(cluster, sum): &(u32, f64)| {
            Some(sum * long[long.binary_search_by_key(&cluster, |own| own.0).ok()?].1)
        };
        short.iter().filter_map(shared).sum()
    }

    /// Whether all the rows of `level` are in one cluster, whose slopes then say nothing of its error.
    pub(super) fn is_in_one_cluster(&self, level: usize) -> bool {
        self.clusters.get(level).is_some_and(|own| own.len() == 1)
    }
}
