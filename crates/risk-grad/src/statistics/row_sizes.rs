use std::sync::Arc;

use risk_core::Loss;

use super::Statistic;
use crate::vector::dot;
use crate::{Affine, Models, Portion, Scaling};

/// What SGD's step and noise depend on, with qᵢ the squared length of standardised row i and its 1:
/// the largest sᵢqᵢ, Σ sᵢqᵢ, and Σ sᵢ²‖∇ℓᵢ‖²qᵢ.
pub struct RowSizes<'a> {
    /// How the rows are standardised.
    pub scaling: Scaling,
    /// Whether the model has a bias.
    pub bias: bool,
    /// The loss and the model, on the rows as stored, for the last sum. It is zero without them.
    pub at: Option<(Arc<dyn Loss + 'a>, Affine)>,
}

impl Statistic for RowSizes<'_> {
    type Partial = [f64; 3];

    fn empty(&self) -> [f64; 3] {
        [0.0; 3]
    }

    fn add(&self, [largest, total, noise]: &mut [f64; 3], rows: &Portion) {
        let centres = &self.scaling.centres;
        let at_zero: f64 = centres.iter().skip(rows.dense()).map(|centre| centre * centre).sum();
        let models = Models::new(self.at.iter().map(|(_, model)| model), rows.dense());
        let (mut features, mut scores) = (Vec::new(), Vec::new());
        rows.for_each_tile(|tile| {
            let mut slopes = vec![0.0; tile.targets.len()];
            if let Some((loss, _)) = &self.at {
                tile.scores(&models, &mut scores);
                loss.values_and_gradients(
                    &scores,
                    tile.targets,
                    &mut slopes,
                    &mut vec![0.0; tile.rows()],
                );
            }
            for (row, (weight, slopes)) in
                tile.loss_weights.iter().zip(slopes.chunks(tile.outputs())).enumerate()
            {
                tile.dense[row].clone_into(&mut features);
                self.scaling.fill(&mut features, tile.dense[row]);
                self.scaling.standardise(&mut features);
                let mut length = dot(&features, &features) + at_zero + f64::from(self.bias);
                tile.for_each_entry(row, |feature, value| {
                    length += value * (value - 2.0 * centres[feature])
                });
                *largest = largest.max(weight * length);
                *total += weight * length;
                *noise += slopes.iter().map(|slope| (weight * slope).powi(2)).sum::<f64>() * length;
            }
        });
    }

    fn merge(&self, sums: &mut [f64; 3], later: [f64; 3]) {
        *sums = [sums[0].max(later[0]), sums[1] + later[1], sums[2] + later[2]];
    }
}
