//! Rows picked at random.
//!
//! Such a row takes longer to arrive from memory than to use, so it is asked for some steps ahead.
//! Its numbers are used where they lie if they can be, and standardised as they are.

use std::ops::Range;

use ndarray::Axis;
use pulp::{Simd, WithSimd};
use risk_core::{CoreError, Loss};

use crate::rows::{Frame, Scratch};
use crate::simd::{add_rows, long_dot};
use crate::vector::{add_scaled, dot};
use crate::{Affine, GradError, HeldRows, PartSet, Portion, Rows, Scaling, Shape, Tile, View};

/// How many rows before its use a row is asked for.
const AHEAD: usize = 4;

/// Finds the rows of a view by their position in it.
#[derive(Debug)]
pub struct RowPicker<'a> {
    view: View<'a>,
    scaling: Scaling,
    /// Each row's batch and its place there, or `None` if the rows are not in memory.
    places: Option<Vec<(u32, u32)>>,
    /// Whether each row's numbers have no missing values, and lie side by side.
    borrows: bool,
}

/// Reusable room for picked rows.
#[derive(Debug)]
pub struct Minibatches {
    /// A copy of the rows, without their numbers if those are used where they lie.
    rows: HeldRows,
    /// Each row's batch, its place there and its pick, batch by batch.
    places: Vec<((u32, u32), usize)>,
    /// Where each pick went.
    order: Vec<usize>,
}

impl<'a> RowPicker<'a> {
    /// Picks from `view`, on the scale of `scaling`.
    pub fn new(view: &View<'a>, scaling: Scaling) -> Self {
        let mut places = Vec::new();
        let mut borrows = view.shape().incomplete.is_empty();
        let is_held = (0..view.rows.batches()).all(|index| {
            let Some(batch) = view.rows.held_batch(index) else { return false };
            borrows &= batch.numbers.strides()[1] == 1;
            let rows = (0..batch.rows()).filter(|&row| view.selection.contains(batch.part_of(row)));
            places.extend(rows.map(|row| (index as u32, row as u32)));
            true
        });
        Self { view: view.clone(), scaling, places: is_held.then_some(places), borrows }
    }

    /// Room for picks.
    pub fn minibatches(&self) -> Minibatches {
        let shape = self.view.shape();
        let copied =
            Shape { numbers: if self.borrows { 0 } else { shape.numbers }, ..shape.clone() };
        Minibatches { rows: HeldRows::empty(&copied), places: Vec::new(), order: Vec::new() }
    }

    /// Replaces `picked` by the rows at these `positions`.
    ///
    /// # Errors
    /// If a row does not exist, or the rows are not in memory.
    pub fn pick(&self, positions: &[usize], picked: &mut Minibatches) -> Result<(), GradError> {
        let places = self.places.as_ref().ok_or(GradError::NotHeld)?;
        let place_of = |(pick, &row): (usize, &usize)| {
            let place =
                places.get(row).ok_or(CoreError::RowOutOfRange { row, rows: places.len() })?;
            Ok((*place, pick))
        };
        picked.places =
            positions.iter().enumerate().map(place_of).collect::<Result<Vec<_>, CoreError>>()?;
        picked.places.sort_unstable_by_key(|&((batch, _), _)| batch);
        picked.rows.clear();
        picked.order.resize(positions.len(), 0);

        let (mut scratch, mut rows) = (Scratch::default(), Vec::new());
        for wanted in picked.places.chunk_by(|a, b| a.0.0 == b.0.0) {
            let batch =
                &self.view.rows.held_batch(wanted[0].0.0 as usize).ok_or(GradError::NotHeld)?;
            rows.splice(.., wanted.iter().map(|&((_, row), _)| row as usize));
            let portion =
                Portion::new(batch, self.view.rows.shape(), &self.view.selection, &Frame::Stored);
            let tile = portion.tile(&rows, &mut scratch);
            for (row, &(_, pick)) in wanted.iter().enumerate() {
                picked.order[pick] = picked.rows.shape().rows;
                let copy = picked.rows.push(&tile, row);
                if !self.borrows {
                    tile.prefetch(row + AHEAD);
                    self.scaling.fill(copy, tile.dense[row]);
                }
            }
        }
        Ok(())
    }

    /// Lends `work` the rows that this picker has `picked`.
    pub fn lend<T>(&self, picked: &Minibatches, work: impl FnOnce(&mut PickedRows) -> T) -> T {
        let (batch, shape) = (&picked.rows.batch(), picked.rows.shape());
        let selection = PartSet::of(0..1);
        let portion = Portion::new(batch, shape, &selection, &Frame::Stored);
        let mut scratch = Scratch::default();
        let mut tile = portion.tile(&picked.order, &mut scratch);
        for places in picked.places.chunk_by(|a, b| a.0.0 == b.0.0).filter(|_| self.borrows) {
            let Some(batch) = self.view.rows.held_batch(places[0].0.0 as usize) else { continue };
            for &((_, row), pick) in places {
                tile.dense[pick] = batch
                    .numbers
                    .index_axis_move(Axis(0), row as usize)
                    .to_slice()
                    .unwrap_or_default();
            }
        }
        let room = vec![0.0; 4 * shape.outputs + tile.dense_width()];
        work(&mut PickedRows { tile, scaling: &self.scaling, room, arch: pulp::Arch::new() })
    }
}

/// Picked rows, in the order of their picks.
#[derive(Debug)]
pub struct PickedRows<'a> {
    tile: Tile<'a>,
    scaling: &'a Scaling,
    room: Vec<f64>,
    arch: pulp::Arch,
}

impl PickedRows<'_> {
    /// Sets `gradient` to `factor`·Σ sᵢ∇ℓᵢ over `picks`, plus `ridge` times the weights, and returns
    /// `factor`·Σ sᵢℓᵢ.
    #[inline]
    pub fn estimate(
        &mut self,
        loss: &dyn Loss,
        ridge: f64,
        model: &Affine,
        picks: Range<usize>,
        factor: f64,
        gradient: &mut Affine,
    ) -> f64 {
        self.arch.dispatch(Estimate { rows: self, loss, ridge, model, picks, factor, gradient })
    }
}

struct Estimate<'a, 'r> {
    rows: &'a mut PickedRows<'r>,
    loss: &'a dyn Loss,
    ridge: f64,
    model: &'a Affine,
    picks: Range<usize>,
    factor: f64,
    gradient: &'a mut Affine,
}

impl WithSimd for Estimate<'_, '_> {
    type Output = f64;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> f64 {
        let Self {
            rows: PickedRows { tile, scaling, room, .. },
            loss,
            ridge,
            model,
            picks,
            factor,
            gradient,
        } = self;
        let (outputs, features, dense) = (model.outputs(), model.features(), tile.dense_width());
        let (biases, room) = room.split_at_mut(outputs);
        let (totals, room) = room.split_at_mut(outputs);
        let (scores, room) = room.split_at_mut(outputs);
        let (slopes, numbers) = room.split_at_mut(outputs);
        // The centres of the features that are not dense are applied to the weights.
        let centres = &scaling.centres.as_slice().unwrap_or_default()[dense..];
        let (weight_slopes, bias_slopes) = gradient.split_mut();
        for (slope, weight) in weight_slopes.iter_mut().zip(model.split().0) {
            *slope = ridge * weight;
        }
        for output in 0..outputs {
            let shift = if dense < features {
                dot(&model.weights_of(output)[dense..], centres)
            } else {
                0.0
            };
            biases[output] = model.bias_of(output) - shift;
            totals[output] = 0.0;
        }
        let mut value = 0.0;
        for row in picks {
            tile.prefetch(row + AHEAD);
            scaling.standardise_into(tile.dense[row], numbers);
            for output in 0..outputs {
                let weights = model.weights_of(output);
                let sparse = if dense < features { tile.sparse_score(row, weights) } else { 0.0 };
                scores[output] =
                    long_dot(simd, numbers, weights) + sparse + biases[output] + tile.offset(row);
            }
            let share = factor * tile.loss_weights[row];
            value += share
                * loss.value_and_gradient(
                    scores,
                    &tile.targets[row * outputs..][..outputs],
                    slopes,
                );
            for output in 0..outputs {
                let (slope, sums) =
                    (share * slopes[output], &mut weight_slopes[output * features..][..features]);
                add_rows(simd, [numbers], [slope], &mut sums[..dense]);
                if dense < features {
                    tile.add_sparse(row, slope, sums);
                }
                totals[output] += slope;
            }
        }
        for (output, bias) in bias_slopes.iter_mut().enumerate() {
            *bias = totals[output];
            if dense < features {
                add_scaled(
                    &mut weight_slopes[output * features + dense..],
                    -totals[output],
                    centres,
                );
            }
        }
        value
    }
}
