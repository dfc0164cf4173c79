//! Rows picked at random, standardised and copied next to each other.
//!
//! Such a row takes longer to arrive from memory than to use, so one thread can pick the next rows
//! while another steps through the last.

use std::ops::Range;
use std::sync::Arc;

use pulp::{Simd, WithSimd};
use risk_core::{CoreError, Loss};

use crate::kernels::simd::{add_rows, dots};
use crate::rows::{Frame, Scratch};
use crate::vector::{add_scaled, dot};
use crate::{Affine, GradError, HeldRows, Portion, Rows, Scaling, Selection, Tile, View};

/// How many rows before its use a row is asked for.
const AHEAD: usize = 3;

/// Finds the rows of a view by their position in it.
#[derive(Debug)]
pub struct RowPicker<'a> {
    view: View<'a>,
    scaling: Scaling,
    /// Each row's block and its place there, or `None` if the rows are not in memory.
    places: Option<Vec<(u32, u32)>>,
}

/// A reusable copy of picked rows.
#[derive(Debug)]
pub struct Minibatches {
    rows: HeldRows,
    /// Where each pick went.
    order: Vec<usize>,
    /// The centres of the features that are not dense. They are applied to the weights.
    centres: Arc<[f64]>,
}

impl<'a> RowPicker<'a> {
    /// Picks from `view`, on the scale of `scaling`.
    pub fn new(view: &View<'a>, scaling: Scaling) -> Self {
        let mut places = Vec::new();
        let is_held = (0..view.rows.blocks()).all(|index| {
            let Some(block) = view.rows.held_block(index) else { return false };
            let rows = (0..block.rows()).filter(|&row| view.selection.contains(block.part_of(row)));
            places.extend(rows.map(|row| (index as u32, row as u32)));
            true
        });
        Self { view: view.clone(), scaling, places: is_held.then_some(places) }
    }

    /// Room for picks.
    pub fn minibatches(&self) -> Minibatches {
        let shape = self.view.shape();
        let centres = self.scaling.centres.iter().skip(shape.dense()).copied().collect();
        Minibatches { rows: HeldRows::empty(shape), order: Vec::new(), centres }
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
        let mut wanted =
            positions.iter().enumerate().map(place_of).collect::<Result<Vec<_>, CoreError>>()?;
        wanted.sort_unstable_by_key(|&((block, _), _)| block);
        picked.rows.clear();
        picked.order.resize(positions.len(), 0);
        let (mut scratch, mut rows) = (Scratch::default(), Vec::new());
        for wanted in wanted.chunk_by(|a, b| a.0.0 == b.0.0) {
            let block =
                &self.view.rows.held_block(wanted[0].0.0 as usize).ok_or(GradError::NotHeld)?;
            rows.splice(.., wanted.iter().map(|&((_, row), _)| row as usize));
            let portion = Portion {
                block,
                shape: self.view.rows.shape(),
                selection: &self.view.selection,
                frame: &Frame::Stored,
            };
            let tile = portion.tile(&rows, &mut scratch);
            (0..AHEAD).for_each(|row| tile.prefetch(row));
            for (row, &(_, pick)) in wanted.iter().enumerate() {
                tile.prefetch(row + AHEAD);
                picked.order[pick] = picked.rows.shape().rows;
                let dense = picked.rows.push(&tile, row);
                self.scaling.fill(dense, tile.dense[row]);
                self.scaling.standardise(dense);
            }
        }
        Ok(())
    }
}

impl Minibatches {
    /// Lends `work` the picked rows.
    pub fn lend<T>(&self, work: impl FnOnce(&mut PickedRows) -> T) -> T {
        let (block, shape) = (&self.rows.block(), self.rows.shape());
        let portion =
            Portion { block, shape, selection: &Selection::of(0..1), frame: &Frame::Stored };
        let mut scratch = Scratch::default();
        let tile = portion.tile(&self.order, &mut scratch);
        let room = vec![0.0; 4 * shape.outputs];
        work(&mut PickedRows { tile, centres: &self.centres, room, arch: pulp::Arch::new() })
    }
}

/// Picked rows, in the order of their picks.
#[derive(Debug)]
pub struct PickedRows<'a> {
    tile: Tile<'a>,
    centres: &'a [f64],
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
        self.arch.dispatch(Batch { rows: self, loss, ridge, model, picks, factor, gradient })
    }
}

struct Batch<'a, 'r> {
    rows: &'a mut PickedRows<'r>,
    loss: &'a dyn Loss,
    ridge: f64,
    model: &'a Affine,
    picks: Range<usize>,
    factor: f64,
    gradient: &'a mut Affine,
}

impl WithSimd for Batch<'_, '_> {
    type Output = f64;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> f64 {
        let Self {
            rows: PickedRows { tile, centres, room, .. },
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
        let (scores, slopes) = room.split_at_mut(outputs);
        let (weight_slopes, bias_slopes) = gradient.split_mut();
        weight_slopes
            .iter_mut()
            .zip(model.split().0)
            .for_each(|(slope, weight)| *slope = ridge * weight);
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
            for output in 0..outputs {
                let weights = model.weights_of(output);
                let sparse = if dense < features { tile.sparse_score(row, weights) } else { 0.0 };
                scores[output] =
                    dots(simd, [tile.dense[row]], weights)[0] + sparse + biases[output];
            }
            let share = factor * tile.weights[row];
            value += share
                * loss.value_and_gradient(
                    scores,
                    &tile.targets[row * outputs..][..outputs],
                    slopes,
                );
            for output in 0..outputs {
                let (slope, sums) =
                    (share * slopes[output], &mut weight_slopes[output * features..][..features]);
                add_rows(simd, [tile.dense[row]], [slope], &mut sums[..dense]);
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
