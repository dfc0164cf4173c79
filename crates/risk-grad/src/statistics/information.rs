//! The sums behind standard errors: the expected curvature of the loss, and the spread of its slopes.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use risk_core::NewtonLoss;
use serde::{Deserialize, Serialize};

use super::transport::Transport;
use super::{CopyFeatures, FullHessian, Statistic};
use crate::vector::add_scaled;
use crate::{Affine, Models, Portion, Scaling, Shape, Tile};

const TILE_ROWS: usize = 256;

/// Which sums of the rows' slopes s an [`Information`] takes, besides the gradient.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Spread {
    /// None.
    Nothing,
    /// Σ w·s²·xxᵀ, for row weights w.
    ByRow,
    /// Σ w·s·x within each of so many groups.
    ByGroup(usize),
}

/// Sums in some of the features, with the dense ones standardised and a 1 after the last.
///
/// One text column can be kept *apart*. Its levels share no rows, so they need no matrix among themselves.
#[derive(Serialize, Deserialize)]
pub struct Information<'a> {
    #[serde(with = "super::transport::loss")]
    loss: Arc<dyn NewtonLoss + 'a>,
    model: Affine,
    outputs: Range<usize>,
    spread: Spread,
    takes_curvature: bool,
    is_observed: bool,
    narrowing: CopyFeatures,
    /// The features and the 1.
    width: usize,
    /// The position of the text column that is apart, and its codes.
    apart: Option<(usize, Range<usize>)>,
}

/// A symmetric matrix that is diagonal among the levels that are apart.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Bordered {
    /// For each pair of outputs, as [`FullHessian`] has them.
    pub blocks: Vec<Vec<f64>>,
    /// Level by level, its entries with the features and the 1. The last is also its entry on the diagonal.
    pub border: Vec<f64>,
}

/// What an [`Information`] adds up to.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct InformationSums {
    /// Σ w·D·xxᵀ, for the expected curvature D.
    pub curvature: Bordered,
    /// Σ w·s²·xxᵀ, if that was asked for.
    pub squares: Bordered,
    /// Σ w·s·x: for each output in turn, and then for each level that is apart.
    pub gradient: Vec<f64>,
    /// The same for each group in turn, without those levels, if that was asked for.
    pub groups: Vec<f64>,
    /// Σ w·s for each of those levels within each group that has it.
    pub levels_in_groups: HashMap<(u32, u32), f64>,
    /// Whether each group has any rows.
    pub has_rows: Vec<bool>,
    /// Of the first output: Σ w·s²/D, Σ w·s² and Σ w·D.
    pub totals: [f64; 3],
}

impl InformationSums {
    pub(super) fn merge(&mut self, later: Self) {
        for (own, more) in
            [(&mut self.curvature, later.curvature), (&mut self.squares, later.squares)]
        {
            for (block, more) in own.blocks.iter_mut().zip(&more.blocks) {
                add_scaled(block, 1.0, more);
            }
            add_scaled(&mut own.border, 1.0, &more.border);
        }
        add_scaled(&mut self.gradient, 1.0, &later.gradient);
        add_scaled(&mut self.groups, 1.0, &later.groups);
        add_scaled(&mut self.totals, 1.0, &later.totals);
        for (own, more) in self.has_rows.iter_mut().zip(later.has_rows) {
            *own |= more;
        }
        for (cell, sum) in later.levels_in_groups {
            *self.levels_in_groups.entry(cell).or_default() += sum;
        }
    }
}

impl<'a> Information<'a> {
    /// For these `outputs` of `model`, which is on the rows as stored, and these `features` in rising order. `scaling` standardises them.
    pub fn new(
        loss: Arc<dyn NewtonLoss + 'a>,
        model: Affine,
        outputs: Range<usize>,
        (shape, scaling): (&Shape, &Scaling),
        features: &[usize],
        spread: Spread,
    ) -> Self {
        let narrowing = CopyFeatures::new(shape, scaling, features);
        let width = features.len() + 1;
        Self {
            loss,
            model,
            outputs,
            spread,
            takes_curvature: true,
            is_observed: false,
            narrowing,
            width,
            apart: None,
        }
    }

    /// Leaves the curvature at zero, for a caller that has it already.
    pub fn without_curvature(self) -> Self {
        Self { takes_curvature: false, ..self }
    }

    /// Takes the loss's own curvature in place of the expected one, as a Newton step needs.
    pub fn observed(self) -> Self {
        Self { is_observed: true, ..self }
    }

    /// Also takes the levels of one text `column` of rows of this `shape`, which are not to be among the features. There is to be one output.
    pub fn with_apart(self, shape: &Shape, column: usize) -> Self {
        let codes = shape
            .one_hot_blocks()
            .nth(column)
            .map(|block| block.start - shape.dense()..block.end - shape.dense());
        Self { apart: codes.map(|codes| (column, codes)), ..self }
    }

    fn levels(&self) -> usize {
        self.apart.as_ref().map_or(0, |(_, codes)| codes.len())
    }

    fn parameters(&self) -> usize {
        self.outputs.len() * self.width
    }

    /// Each row's slopes and its m×m expected curvatures, both with its exposure but not its weight.
    fn derivatives(&self, models: &Models, tile: &Tile) -> (Vec<f64>, Vec<f64>) {
        let (mut scores, outputs) = (Vec::new(), tile.outputs());
        tile.scores(models, &mut scores);
        let mut slopes = vec![0.0; scores.len()];
        let mut curvatures = vec![0.0; scores.len() * outputs];
        self.loss.values_and_gradients(
            &scores,
            tile.targets,
            &mut slopes,
            &mut vec![0.0; tile.rows()],
        );
        if self.is_observed {
            self.loss.hessians(&scores, tile.targets, &mut curvatures);
        } else {
            self.loss.expected_hessians(&scores, tile.targets, &mut curvatures);
        }
        for (row, (with, without)) in tile.loss_weights.iter().zip(tile.weights).enumerate() {
            let own = slopes[row * outputs..][..outputs].iter_mut();
            for value in own.chain(&mut curvatures[row * outputs * outputs..][..outputs * outputs])
            {
                *value *= with / without;
            }
        }
        (slopes, curvatures)
    }

    /// Takes in the rows of `tile`, whose features are those of `narrow`.
    fn add_tile(&self, sums: &mut InformationSums, models: &Models, tile: &Tile, narrow: &Tile) {
        let (slopes, curvatures) = self.derivatives(models, tile);
        let (all, first) = (tile.outputs(), self.outputs.start);
        let slope = |row: usize, output: usize| slopes[row * all + first + output];
        let curvature =
            |row: usize, k: usize, l: usize| curvatures[(row * all + first + k) * all + first + l];
        let weighted = |value: &dyn Fn(usize) -> f64| {
            Vec::from_iter((0..tile.rows()).map(|row| tile.weights[row] * value(row)))
        };
        let level_of = |row: usize| {
            self.apart
                .as_ref()
                .map(|(column, codes)| tile.codes(row)[*column] as usize - codes.start)
        };

        let dense = narrow.spelt_out(self.width - 1);
        let add_to = |matrix: &mut Bordered, pair: usize, factors: &[f64]| {
            narrow.add_sandwich(&dense, factors, &mut matrix.blocks[pair]);
            for (row, &factor) in factors.iter().enumerate() {
                let Some(level) = level_of(row) else { break };
                add_row(
                    narrow,
                    row,
                    factor,
                    &mut matrix.border[level * self.width..][..self.width],
                );
            }
        };
        for (pair, (k, l)) in FullHessian::pairs(self.outputs.len()).enumerate() {
            if self.takes_curvature {
                add_to(&mut sums.curvature, pair, &weighted(&|row| curvature(row, k, l)));
            }
            if self.spread == Spread::ByRow {
                add_to(&mut sums.squares, pair, &weighted(&|row| slope(row, k) * slope(row, l)));
            }
        }
        for (row, weight) in tile.weights.iter().enumerate() {
            let (own, expected) = (slope(row, 0), curvature(row, 0, 0));
            let pearson = if expected > 0.0 { own * own / expected } else { 0.0 };
            add_scaled(&mut sums.totals, *weight, &[pearson, own * own, expected]);
            let group = matches!(self.spread, Spread::ByGroup(_)).then(|| tile.group(row));
            for output in 0..self.outputs.len() {
                let (factor, start) = (weight * slope(row, output), output * self.width);
                add_row(narrow, row, factor, &mut sums.gradient[start..][..self.width]);
                if let Some(group) = group {
                    sums.has_rows[group] = true;
                    add_row(
                        narrow,
                        row,
                        factor,
                        &mut sums.groups[group * self.parameters() + start..][..self.width],
                    );
                }
            }
            if let Some(level) = level_of(row) {
                sums.gradient[self.width + level] += weight * own;
                if let Some(group) = group {
                    *sums.levels_in_groups.entry((level as u32, group as u32)).or_default() +=
                        weight * own;
                }
            }
        }
    }
}

/// Adds `factor` times the features of `row`, and then a 1.
#[inline]
fn add_row(tile: &Tile, row: usize, factor: f64, sums: &mut [f64]) {
    add_scaled(sums, factor, tile.dense[row]);
    tile.add_sparse(row, factor, sums);
    sums[sums.len() - 1] += factor;
}

impl Statistic for Information<'_> {
    type Partial = InformationSums;
    const TRANSPORT: Option<Transport<Self>> = Some(Transport::SERDE);

    fn empty(&self) -> InformationSums {
        let matrix = || Bordered {
            blocks: FullHessian::pairs(self.outputs.len())
                .map(|_| vec![0.0; self.width.pow(2)])
                .collect(),
            border: vec![0.0; self.levels() * self.width],
        };
        let groups = if let Spread::ByGroup(groups) = self.spread { groups } else { 0 };
        InformationSums {
            curvature: matrix(),
            squares: if self.spread == Spread::ByRow { matrix() } else { Bordered::default() },
            gradient: vec![0.0; self.parameters() + self.levels()],
            groups: vec![0.0; groups * self.parameters()],
            has_rows: vec![false; groups],
            ..InformationSums::default()
        }
    }

    fn add(&self, sums: &mut InformationSums, rows: &Portion) {
        let models = Models::new([&self.model], rows.dense());
        let mut copy = self.narrowing.empty();
        let places: Vec<usize> = (0..TILE_ROWS).collect();
        let span = ((1 << 17) / rows.shape.outputs.pow(2)).clamp(1, TILE_ROWS);
        rows.in_tiles_of(span, rows.selection, |tile| {
            copy.clear();
            self.narrowing.add_tile(&mut copy, tile);
            copy.lend(&places[..tile.rows()], |narrow| self.add_tile(sums, &models, tile, &narrow));
        });
    }

    fn merge(&self, sums: &mut InformationSums, later: InformationSums) {
        sums.merge(later);
    }

    fn size(&self) -> usize {
        let groups = if let Spread::ByGroup(groups) = self.spread { groups } else { 0 };
        self.parameters() * (self.parameters() / 8 + self.levels() + groups)
    }
}
