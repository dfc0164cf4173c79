//! Missing numbers and unseen levels, which take their training means.

use ndarray::ArrayView1;
use risk_data::Schema;
use risk_grad::Affine;

/// The cells that are not missing in one column of numbers.
#[derive(Debug, Clone, Copy)]
pub(super) struct Observed {
    pub(super) feature: usize,
    weight: f64,
    /// What stands in for the missing cells: zero if all are.
    pub(super) mean: f64,
    least: f64,
    greatest: f64,
}

impl Observed {
    /// One for each column of `schema` that has missing numbers, with no cell seen yet.
    pub(super) fn for_schema(schema: &Schema) -> Vec<Self> {
        let (least, greatest) = (f64::INFINITY, f64::NEG_INFINITY);
        let unseen = |feature| Self { feature, weight: 0.0, mean: 0.0, least, greatest };
        schema.holed_features().into_iter().map(unseen).collect()
    }

    /// Takes in this column's cells from `rows`, each `width` long.
    pub(super) fn with_rows(self, rows: &[f64], width: usize, weights: Option<&[f64]>) -> Self {
        let cells = rows.iter().skip(self.feature).step_by(width).enumerate();
        cells.filter(|(_, value)| !value.is_nan()).fold(self, |seen, (row, &mean)| {
            let weight = weights.map_or(1.0, |weights| weights[row]);
            seen.with(Self { weight, mean, least: mean, greatest: mean, ..self })
        })
    }

    pub(super) fn with(self, other: Self) -> Self {
        if other.weight == 0.0 {
            return self;
        }
        let (least, greatest) = (self.least.min(other.least), self.greatest.max(other.greatest));
        let weight = self.weight + other.weight;
        let mean = self.mean + (other.mean - self.mean) * (other.weight / weight);
        Self { weight, mean: mean.clamp(least, greatest), least, greatest, ..self }
    }

    /// The least and greatest value of the column when `stand_in` fills its holes.
    pub(super) fn range_with(self, stand_in: f64) -> (f64, f64) {
        (self.least.min(stand_in), self.greatest.max(stand_in))
    }
}

/// Replaces the missing numbers in `rows`, each `width` long, by the means of `holes`.
pub(super) fn fill(rows: &mut [f64], width: usize, holes: &[Observed]) {
    for hole in holes {
        let cells = rows.iter_mut().skip(hole.feature).step_by(width);
        cells.filter(|cell| cell.is_nan()).for_each(|cell| *cell = hole.mean);
    }
}

/// Gives each level that training never saw the weight that has the same effect as setting its
/// column's features to their training `means`.
pub(super) fn weigh_unseen_levels(models: &mut [Affine], schema: &Schema, means: ArrayView1<f64>) {
    for block in schema.one_hot_blocks() {
        let unseen: Vec<usize> = block.clone().filter(|&level| means[level] == 0.0).collect();
        for model in models.iter_mut().filter(|_| !unseen.is_empty()) {
            for mut weights in model.weights_mut().rows_mut() {
                let average = block.clone().map(|level| means[level] * weights[level]).sum();
                unseen.iter().for_each(|&level| weights[level] = average);
            }
        }
    }
}
