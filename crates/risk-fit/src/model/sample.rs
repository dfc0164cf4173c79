//! A few thousand rows in a model's own terms, from which spreads, densities and histograms are taken.

use risk_data::Subset;
use risk_data::features::{Coded, CodedRow};

use super::Model;
use crate::FitError;

/// A sample has about this many cells, as far as its rows stay in this range.
const CELLS: usize = 1 << 17;
const LEAST_ROWS: usize = 100;
const MOST_ROWS: usize = 4000;

#[derive(Debug, Clone)]
pub(super) struct Sample {
    /// Column by column.
    pub(super) cells: Vec<Vec<Coded>>,
    /// Row by row, the feature and value of each word.
    pub(super) words: Vec<Vec<(usize, f64)>>,
    /// What each row's offset adds to its score, if there is one.
    pub(super) offsets: Vec<f64>,
    /// Whether its cells were seen together. If not, each column was made up apart from the others.
    pub(super) has_rows: bool,
}

/// The position of the row that stands for this `stretch` of `step` rows. It is scrambled, since rows may have a period.
pub(super) fn picked(stretch: usize, step: usize) -> usize {
    stretch * step + ((stretch as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40) as usize % step
}

impl Sample {
    /// One from each of so many equal stretches of these `rows`.
    pub(super) fn of(model: &Model, rows: &Subset) -> Result<Self, FitError> {
        let encoder = &model.encoder;
        let recoder = encoder.recoder(rows.dataset().schema()).ok_or(FitError::OtherColumns)?;
        let (columns, count) = (model.encoding().columns.len(), Self::size(model));
        let mut cells = Vec::from_iter((0..columns).map(|_| Vec::with_capacity(count)));
        let (mut words, mut offsets, mut coded) = (Vec::new(), Vec::new(), CodedRow::default());
        let terms = model.term_features();
        let step = rows.rows().div_ceil(count).max(1);
        let (mut position, mut taken, mut next) = (0, 0, 0);
        rows.for_each_row(|batch, row| {
            position += 1;
            if position <= next {
                return Ok::<(), FitError>(());
            }
            taken += 1;
            next = picked(taken, step);
            recoder.code_row(batch, row, &mut coded);
            for (column, &cell) in cells.iter_mut().zip(&coded.cells) {
                column.push(cell);
            }
            offsets.extend(batch.offsets.map(|all| all[row]));
            if !model.encoding().terms.words.is_empty() {
                let mut own = Vec::new();
                encoder.expander().write(&mut coded, |feature, value| {
                    if feature >= terms.len() {
                        own.push((terms.start + feature, value));
                    }
                });
                words.push(own);
            }
            Ok(())
        })?;
        Ok(Self { cells, words, offsets, has_rows: true })
    }

    /// The rows that one of `model` has, if there are so many.
    pub(super) fn size(model: &Model) -> usize {
        (CELLS / model.encoding().columns.len().max(1)).clamp(LEAST_ROWS, MOST_ROWS)
    }

    pub(super) fn rows(&self) -> usize {
        self.cells.first().map_or(0, Vec::len)
    }
}
