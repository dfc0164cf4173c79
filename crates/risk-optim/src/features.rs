//! What solvers need to know of each feature, on the standardised scale.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use risk_grad::{ColumnSummary, Scaling, Shape};

use crate::Solver;

pub(crate) const UNBOUNDED: [f64; 2] = [f64::NEG_INFINITY, f64::INFINITY];

#[derive(Debug, Clone, Default)]
pub(crate) struct Features {
    /// What its weight is multiplied by before it is penalised.
    pub(crate) units: Vec<f64>,
    /// Its root mean square, which sets the rounding in its slope. Zero if it is constant.
    pub(crate) sizes: Vec<f64>,
    /// What its penalty is multiplied by. Empty if all are 1.
    pub(crate) factors: Vec<f64>,
    /// The least and the greatest of its weights. Empty if none has any.
    pub(crate) bounds: Vec<[f64; 2]>,
    /// Empty unless the penalty has a part on them.
    pub(crate) blocks: Vec<Block>,
    /// Which of the penalty's features it is, in a working set.
    pub(crate) originals: Option<Vec<usize>>,
    /// The λ at which it enters under a slope of 1 and of −1, once that has been asked.
    pub(crate) kinks: OnceLock<Vec<[f64; 2]>>,
}

/// Features whose weights, for all outputs, are penalised by their joint length.
#[derive(Debug, Clone, Default)]
pub(crate) struct Block {
    pub(crate) features: Vec<usize>,
    /// √v, times the penalty factor.
    pub(crate) weight: f64,
}

impl Features {
    pub(crate) fn new(
        solver: &Solver,
        shape: &Shape,
        summary: &ColumnSummary,
        scaling: &Scaling,
    ) -> Self {
        let unit =
            |&inverse: &f64| if solver.standardize || inverse == 0.0 { 1.0 } else { inverse };
        let spreads = summary.scales(false);
        let size = |(feature, &inverse): (usize, &f64)| {
            if feature < shape.numbers {
                f64::from(inverse > 0.0)
            } else {
                inverse * spreads[feature]
            }
        };
        let scaled = |(bounds, &scale): (&[f64; 2], &f64)| {
            bounds.map(|bound| if scale > 0.0 { bound * scale } else { 0.0 })
        };
        let mut features = Self {
            units: scaling.inverse_scales.iter().map(unit).collect(),
            sizes: scaling.inverse_scales.iter().enumerate().map(size).collect(),
            factors: solver.factors.clone(),
            bounds: solver.bounds.iter().zip(&scaling.scales).map(scaled).collect(),
            ..Self::default()
        };
        if solver.penalty.block_strength() > 0.0 {
            let spreads = summary.scales(solver.bias);
            let mut blocks: BTreeMap<usize, Block> = BTreeMap::new();
            for feature in
                (0..features.len()).filter(|&j| features.sizes[j] > 0.0 && features.factor(j) > 0.0)
            {
                let spread =
                    spreads[feature] * scaling.inverse_scales[feature] / features.units[feature];
                let block = blocks
                    .entry(solver.blocks.get(feature).copied().unwrap_or(feature))
                    .or_default();
                block.features.push(feature);
                block.weight = block.weight.hypot(features.factor(feature) * spread);
            }
            features.blocks = blocks.into_values().collect();
        }
        features
    }

    pub(crate) fn len(&self) -> usize {
        self.units.len()
    }

    #[inline(always)]
    pub(crate) fn factor(&self, feature: usize) -> f64 {
        self.factors.get(feature).copied().unwrap_or(1.0)
    }

    #[inline(always)]
    pub(crate) fn bounds_of(&self, feature: usize) -> [f64; 2] {
        self.bounds.get(feature).copied().unwrap_or(UNBOUNDED)
    }

    /// The weight nearest to zero that `feature` may have.
    pub(crate) fn home(&self, feature: usize) -> f64 {
        let [lower, upper] = self.bounds_of(feature);
        0.0_f64.clamp(lower, upper)
    }

    pub(crate) fn has_free(&self) -> bool {
        self.factors.contains(&0.0)
    }

    /// These `features` alone, in rising order. They are whole blocks.
    pub(crate) fn restricted(&self, features: &[usize]) -> Self {
        fn pick<T: Copy>(values: &[T], features: &[usize]) -> Vec<T> {
            features.iter().filter_map(|&feature| values.get(feature).copied()).collect()
        }
        let moved = |block: &Block| {
            let positions =
                block.features.iter().map(|feature| features.binary_search(feature).ok());
            Some(Block { features: positions.collect::<Option<_>>()?, weight: block.weight })
        };
        Self {
            units: pick(&self.units, features),
            sizes: pick(&self.sizes, features),
            factors: pick(&self.factors, features),
            bounds: pick(&self.bounds, features),
            blocks: self.blocks.iter().filter_map(moved).collect(),
            originals: Some(features.to_vec()),
            kinks: OnceLock::new(),
        }
    }

    /// The same at an infinite λ, where every weight that has a penalty is held at its [`home`](Self::home).
    pub(crate) fn held(&self) -> Self {
        let bounds = |feature: usize| {
            if self.factor(feature) > 0.0 {
                [self.home(feature); 2]
            } else {
                self.bounds_of(feature)
            }
        };
        Self {
            bounds: (0..self.len()).map(bounds).collect(),
            blocks: Vec::new(),
            kinks: OnceLock::new(),
            ..self.clone()
        }
    }

    /// Adds to `features`, which rise, the rest of each block that has one of them.
    pub(crate) fn complete_blocks(&self, features: &mut Vec<usize>) {
        let is_touched = |block: &&Block| {
            block.features.iter().any(|feature| features.binary_search(feature).is_ok())
        };
        let members =
            self.blocks.iter().filter(is_touched).flat_map(|block| block.features.clone());
        features.extend(members.collect::<Vec<_>>());
        features.sort_unstable();
        features.dedup();
    }
}
