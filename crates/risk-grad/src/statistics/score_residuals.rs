//! The spread of Cox's slopes, by Lin and Wei's score residuals.

use std::sync::Arc;

use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};
use risk_core::exp;
use risk_core::survival::{Cumulative, Hazards, Spell};
use serde::{Deserialize, Serialize};

use super::transport::Transport;
use super::{Bordered, CopyFeatures, InformationSums, Spread, Statistic};
use crate::vector::add_scaled;
use crate::{Affine, Portion, Scaling, Shape};

/// As [`Information`](super::Information), without the curvature. A row's s·x becomes (A·eᶻ − δ)·x − eᶻ·C + δ·x̄, where x̄ is
/// the mean of a risk set and C the total of hazard × x̄ over the row's spell.
#[derive(Serialize, Deserialize)]
pub struct ScoreResiduals {
    model: Affine,
    narrowing: CopyFeatures,
    width: usize,
    spread: Spread,
    hazards: Arc<Hazards>,
    /// x̄ of each slot in turn, and C.
    means: Vec<f64>,
    totals: Cumulative,
}

impl ScoreResiduals {
    /// At `model`, which is on the rows as stored and has these `hazards`, in these `features` and a 1.
    pub fn new(
        (model, hazards): (Affine, Arc<Hazards>),
        (shape, scaling): (&Shape, &Scaling),
        features: &[usize],
        (means, totals): (Vec<f64>, Cumulative),
        spread: Spread,
    ) -> Self {
        let narrowing = CopyFeatures::new(shape, scaling, features);
        Self { model, narrowing, width: features.len() + 1, spread, hazards, means, totals }
    }

    fn groups(&self) -> usize {
        if let Spread::ByGroup(groups) = self.spread { groups } else { 0 }
    }
}

impl Statistic for ScoreResiduals {
    type Partial = InformationSums;
    const TRANSPORT: Option<Transport<Self>> = Some(Transport::SERDE);

    fn empty(&self) -> InformationSums {
        InformationSums {
            squares: Bordered { blocks: vec![vec![0.0; self.width.pow(2)]], border: Vec::new() },
            gradient: vec![0.0; self.width],
            groups: vec![0.0; self.groups() * self.width],
            has_rows: vec![false; self.groups()],
            ..InformationSums::default()
        }
    }

    fn add(&self, sums: &mut InformationSums, rows: &Portion) {
        let (width, mut residuals) = (self.width, Vec::new());
        self.narrowing.for_each_scored_tile(rows, &self.model, |stored, tile, scores| {
            residuals.resize(tile.rows() * width, 0.0);
            for (row, own) in residuals.chunks_exact_mut(width).enumerate() {
                let (spell, risk, weight) =
                    (Spell::of(tile.targets[row]), exp(scores[row]), tile.weights[row]);
                let slope = risk * self.hazards.over(spell) - f64::from(spell.is_event);
                tile.write_features(row, own);
                own[width - 1] = 1.0;
                for (place, value) in own.iter_mut().enumerate() {
                    *value = slope * *value - risk * self.totals.over(spell, place);
                }
                if spell.is_event {
                    add_scaled(own, 1.0, &self.means[spell.exit * width..]);
                }
                add_scaled(&mut sums.gradient, weight, own);
                if self.groups() > 0 {
                    sums.has_rows[stored.group(row)] = true;
                    add_scaled(&mut sums.groups[stored.group(row) * width..], weight, own);
                }
                own.iter_mut().for_each(|value| *value *= weight.sqrt());
            }
            if self.spread == Spread::ByRow {
                let own = MatRef::from_row_major_slice(&residuals, tile.rows(), width);
                let squares =
                    MatMut::from_row_major_slice_mut(&mut sums.squares.blocks[0], width, width);
                matmul(squares, Accum::Add, own.transpose(), own, 1.0, Par::Seq);
            }
        });
    }

    fn merge(&self, sums: &mut InformationSums, later: InformationSums) {
        sums.merge(later);
    }

    fn size(&self) -> usize {
        self.width * (self.width / 8 + self.groups())
    }
}
