//! Some of a dataset's rows, visited in a fixed order or copied out.

use std::collections::BTreeMap;
use std::sync::Arc;

use ndarray::{Array2, CowArray, Ix2};
use rayon::prelude::*;

use super::{Dataset, Run, Storage};
use crate::partition::Partition;
use crate::{DataError, Part};

/// The most rows, and the most values, in a tile: it should stay in the cache.
const TILE_ROWS: usize = 256;
const TILE_VALUES: usize = 1 << 19;

#[derive(Debug, Clone, Copy)]
pub(crate) enum Selection {
    Development { without: Option<Part> },
    Only(Part),
}

impl Selection {
    fn contains(self, part: Part) -> bool {
        match self {
            Self::Development { without } => part != Part::Test && Some(part) != without,
            Self::Only(only) => part == only,
        }
    }
}

/// Some of a [`Dataset`]'s rows. A missing number is NaN until a fit fills it in.
#[derive(Debug, Clone)]
pub struct Subset<'a> {
    dataset: &'a Dataset<'a>,
    partition: Arc<Partition>,
    selection: Selection,
}

/// A [`Subset`] in memory.
#[derive(Debug, Clone)]
pub struct Arrays<'a> {
    /// The features, N×d.
    pub x: CowArray<'a, f64, Ix2>,
    /// The targets, N×m. A class is its position among the classes.
    pub y: Array2<f64>,
    /// The row weights, if there are any.
    pub weights: Option<Vec<f64>>,
}

/// The rows of one part within one run of the dataset: one thread's share of a scan.
pub struct Piece<'p> {
    /// The part that all these rows belong to.
    pub part: Part,
    run: &'p Run<'p>,
    rows: Vec<usize>,
    shape: (usize, usize),
}

/// A few hundred rows of a [`Piece`], encoded.
#[derive(Debug)]
pub struct Tile<'t> {
    /// One row after another, each with d features and then m targets. They may be overwritten.
    pub values: &'t mut [f64],
    /// The row weights, if there are any.
    pub weights: Option<&'t [f64]>,
    /// Each row's group or fold label, or zeros.
    pub labels: &'t [usize],
    /// Each row's position in the dataset.
    pub positions: &'t [usize],
}

impl Piece<'_> {
    /// Encodes the rows, a tile at a time.
    ///
    /// # Errors
    /// The first that `visit` returns.
    pub fn for_each_tile<E>(&self, mut visit: impl FnMut(Tile) -> Result<(), E>) -> Result<(), E> {
        let (features, width) = (self.shape.0, self.shape.0 + self.shape.1);
        let tile_rows = (TILE_VALUES / width.max(1)).clamp(16, TILE_ROWS).min(self.rows.len());
        let (mut values, mut weights, mut labels) =
            (vec![0.0; tile_rows * width], Vec::new(), Vec::new());
        for rows in self.rows.chunks(tile_rows) {
            for (&row, values) in rows.iter().zip(values.chunks_exact_mut(width.max(1))) {
                let (x, y) = values.split_at_mut(features);
                self.run.write_features(row, x);
                y.iter_mut()
                    .enumerate()
                    .for_each(|(output, target)| *target = self.run.target(row, output));
            }
            weights.splice(.., rows.iter().filter_map(|&row| self.run.weight(row)));
            labels.splice(.., rows.iter().map(|&row| self.run.label(row)));
            let weights = (!weights.is_empty()).then_some(&weights[..]);
            let positions: Vec<usize> = rows.iter().map(|row| self.run.first_row + row).collect();
            visit(Tile {
                values: &mut values[..rows.len() * width],
                weights,
                labels: &labels,
                positions: &positions,
            })?;
        }
        Ok(())
    }
}

impl<'a> Subset<'a> {
    pub(crate) fn new(
        dataset: &'a Dataset<'a>,
        partition: Arc<Partition>,
        selection: Selection,
    ) -> Self {
        Self { dataset, partition, selection }
    }

    /// The dataset that these rows are from.
    pub fn dataset(&self) -> &'a Dataset<'a> {
        self.dataset
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.partition
            .sizes
            .iter()
            .filter(|&(&part, _)| self.selection.contains(part))
            .map(|(_, rows)| rows)
            .sum()
    }

    /// Runs `map` on every piece in parallel, and hands the results to `fold` in a fixed order.
    /// At most `in_flight` results exist at once.
    ///
    /// # Errors
    /// The first from `map` or `fold`, or if the rows must be read again and that fails.
    pub fn scan<T: Send, E: From<DataError> + Send>(
        &self,
        in_flight: usize,
        map: impl Fn(&Piece) -> Result<T, E> + Sync,
        mut fold: impl FnMut(Part, T) -> Result<(), E> + Send,
    ) -> Result<(), E> {
        let shape = self.shape();
        self.dataset.for_each_runs(|runs| {
            let pieces = runs.par_iter().flat_map_iter(|run| {
                let mut by_part: BTreeMap<Part, Vec<usize>> = BTreeMap::new();
                self.selected(run)
                    .for_each(|(row, part)| by_part.entry(part).or_default().push(row));
                by_part.into_iter().map(move |(part, rows)| Piece { part, run, rows, shape })
            });
            for pieces in pieces.collect::<Vec<_>>().chunks(in_flight.max(1)) {
                let results: Vec<Result<T, E>> =
                    pieces.par_iter().with_max_len(1).map(&map).collect();
                pieces
                    .iter()
                    .zip(results)
                    .try_for_each(|(piece, result)| fold(piece.part, result?))?;
            }
            Ok(())
        })
    }

    /// The rows as arrays, in their original order. All of a dataset made from arrays is borrowed.
    ///
    /// # Errors
    /// If the rows must be read again, and that fails.
    pub fn to_arrays(&self) -> Result<Arrays<'a>, DataError> {
        let ((features, outputs), rows) = (self.shape(), self.rows());
        let borrowed = match &self.dataset.storage {
            Storage::Arrays(held) if rows == self.dataset.rows => Some(held.x.view()),
            _ => None,
        };
        let copied = if borrowed.is_some() { 0 } else { features };
        let (mut x, mut y, mut weights) =
            (vec![0.0; rows * copied], Vec::with_capacity(rows * outputs), Vec::new());
        let mut unfilled = &mut x[..];
        self.dataset.for_each_runs(|runs| {
            let selected: Vec<Vec<usize>> = runs
                .par_iter()
                .map(|run| self.selected(run).map(|(row, _)| row).collect())
                .collect();
            let mut copies = Vec::new();
            for (run, rows) in runs.iter().zip(&selected) {
                y.extend(
                    rows.iter()
                        .flat_map(|&row| (0..outputs).map(move |output| run.target(row, output))),
                );
                weights.extend(rows.iter().filter_map(|&row| run.weight(row)));
                let own =
                    unfilled.split_off_mut(..rows.len() * copied).ok_or(DataError::Changed)?;
                copies.extend(
                    rows.iter()
                        .zip(own.chunks_exact_mut(features.max(1)))
                        .map(|(&row, values)| (run, row, values)),
                );
            }
            copies.into_par_iter().for_each(|(run, row, values)| run.write_features(row, values));
            Ok::<(), DataError>(())
        })?;
        let y = Array2::from_shape_vec((rows, outputs), y).map_err(|_| DataError::Changed)?;
        let x = borrowed.map_or_else(
            || Array2::from_shape_vec((rows, features), x).expect("whole rows").into(),
            CowArray::from,
        );
        Ok(Arrays { x, y, weights: (!weights.is_empty()).then_some(weights) })
    }

    fn shape(&self) -> (usize, usize) {
        (self.dataset.schema.features(), self.dataset.schema.targets.len())
    }

    fn selected(&self, run: &Run) -> impl Iterator<Item = (usize, Part)> {
        self.partition
            .assign(run)
            .into_iter()
            .enumerate()
            .filter(|&(_, part)| self.selection.contains(part))
    }
}
