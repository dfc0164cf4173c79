//! Some of a dataset's rows: a choice among its parts, and never a copy.

use std::ops::Range;
use std::sync::Arc;

use ndarray::Array2;

use super::Part;
use super::partition::Partition;
use crate::store::{Overlay, Record};
use crate::{Batch, DataError, Dataset};

#[derive(Debug, Clone, Copy)]
pub(super) enum Selection {
    Development { without: Option<Part> },
    Before(Part),
    Only(Part),
    Folds,
}

impl Selection {
    fn contains(self, part: Part) -> bool {
        match self {
            Self::Development { without } => part != Part::Test && Some(part) != without,
            Self::Before(later) => part < later,
            Self::Only(only) => part == only,
            Self::Folds => matches!(part, Part::Fold(_)),
        }
    }
}

/// Some of a [`Dataset`]'s rows. A missing number is NaN until a fit fills it in.
#[derive(Debug, Clone)]
pub struct Subset<'a> {
    dataset: &'a Dataset<'a>,
    pub(super) partition: Arc<Partition<'a>>,
    selection: Selection,
    pub(super) overlay: Overlay,
}

/// A [`Subset`] spelt out in memory.
#[derive(Debug, Clone)]
pub struct Arrays {
    /// The features, N×d, column by column.
    pub x: Array2<f64>,
    /// The targets, N×m. A class is its position among the classes.
    pub y: Array2<f64>,
    /// The row weights, if there are any.
    pub weights: Option<Vec<f64>>,
    /// What is added to each row's scores, if anything is.
    pub offsets: Option<Vec<f64>>,
}

impl<'a> Subset<'a> {
    pub(super) fn new(
        dataset: &'a Dataset<'a>,
        partition: Arc<Partition<'a>>,
        selection: Selection,
    ) -> Self {
        Self { dataset, partition, selection, overlay: dataset.overlay.clone() }
    }

    /// The dataset that these rows are from.
    pub fn dataset(&self) -> &'a Dataset<'a> {
        self.dataset
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        let sizes = self.partition.sizes.iter();
        sizes.filter(|&(&part, _)| self.selection.contains(part)).map(|(_, rows)| rows).sum()
    }

    /// Whether they include the rows of `part`.
    pub fn includes(&self, part: Part) -> bool {
        self.selection.contains(part)
    }

    /// The number of the dataset's batches. Each holds rows of every part, marked by their codes.
    pub fn batches(&self) -> usize {
        self.partition.batch_count()
    }

    /// The rows in each batch but the last.
    pub(super) fn batch_rows(&self) -> usize {
        self.partition.batches.batch_rows()
    }

    /// The batch at `index`, if the rows are in memory.
    pub fn held_batch(&self, index: usize) -> Option<Batch<'_>> {
        Some(Batch {
            parts: self.partition.codes.held(index)?,
            ..self.overlay.held(index, self.partition.batches.held(index)?)?
        })
    }

    /// Hands these `batches` to `visit`, in order.
    ///
    /// # Errors
    /// The first from `visit`, or if the rows are in a temporary file that cannot be read.
    pub fn for_each_batch<E: From<DataError>>(
        &self,
        batches: Range<usize>,
        mut visit: impl FnMut(&Batch) -> Result<(), E>,
    ) -> Result<(), E> {
        let ([mut record, mut over], mut codes) = (<[Record; 2]>::default(), Vec::new());
        batches.into_iter().try_for_each(|index| {
            self.dataset.stop().check()?;
            visit(&Batch {
                parts: self.partition.codes.read(index, &mut codes)?,
                ..self.overlay.read(
                    index,
                    self.partition.batches.read(index, &mut record)?,
                    &mut over,
                )?
            })
        })
    }

    /// As [`for_each_batch`](Self::for_each_batch), for every batch.
    ///
    /// # Errors
    /// The same.
    pub fn for_all_batches<E: From<DataError>>(
        &self,
        visit: impl FnMut(&Batch) -> Result<(), E>,
    ) -> Result<(), E> {
        self.for_each_batch(0..self.batches(), visit)
    }

    /// Hands `visit` each of these rows in order, as its batch and its place there.
    ///
    /// # Errors
    /// As [`for_each_batch`](Self::for_each_batch).
    pub fn for_each_row<E: From<DataError>>(
        &self,
        mut visit: impl FnMut(&Batch, usize) -> Result<(), E>,
    ) -> Result<(), E> {
        self.for_all_batches(|batch| {
            (0..batch.rows())
                .filter(|&row| self.selection.contains(Part::from_code(batch.part_of(row))))
                .try_for_each(|row| visit(batch, row))
        })
    }

    /// The same for at most `count` of them, evenly spaced.
    ///
    /// # Errors
    /// If the rows are in a temporary file that cannot be read.
    pub fn for_each_sampled_row(
        &self,
        count: usize,
        mut visit: impl FnMut(&Batch, usize),
    ) -> Result<(), DataError> {
        // An odd step does not keep time with the usual cycles.
        let step = self.rows().div_ceil(count.max(1)) | 1;
        if self.rows() == self.dataset.rows() {
            return self.for_all_batches(|batch| {
                let first = batch.first_row.next_multiple_of(step) - batch.first_row;
                (first..batch.rows()).step_by(step).for_each(|row| visit(batch, row));
                Ok(())
            });
        }
        let mut waiting = 0;
        self.for_each_row(|batch, row| {
            if waiting == 0 {
                visit(batch, row);
                waiting = step;
            }
            waiting -= 1;
            Ok(())
        })
    }

    /// The rows as dense arrays, in their original order.
    ///
    /// # Errors
    /// If they are in a temporary file that cannot be read.
    pub fn to_arrays(&self) -> Result<Arrays, DataError> {
        let (schema, classes) = (self.dataset.schema(), self.dataset.class_values());
        let places: Vec<_> = schema.places().collect();
        let listed = places.iter().flat_map(|(_, place)| place.features());
        let mut columns = vec![0; schema.places_in_all()];
        for (column, feature) in listed.chain(schema.sparse_places()).enumerate() {
            columns[feature] = column;
        }
        let (first_level, first_sparse) = (schema.dense(), columns.len() - schema.sparse.len());

        let mut x = Array2::zeros((self.rows(), schema.features()));
        let mut y = Array2::zeros((self.rows(), schema.targets.len()));
        let (mut weights, mut offsets) = (Vec::new(), Vec::new());
        self.for_each_row(|batch, row| {
            let mut features = x.row_mut(weights.len());
            for (_, place) in places.iter().filter(|(column, _)| column.levels.is_none()) {
                let number = batch.numbers[[row, place.own.start]];
                features[columns[place.own.start]] = number;
                if let Some(indicator) = place.missing {
                    features[columns[indicator]] = f64::from(number.is_nan());
                }
            }
            for &code in batch.codes_of(row).iter() {
                features[columns[first_level + code as usize]] = 1.0;
            }
            batch.sparse.row(row).filter(|_| !schema.sparse.is_empty()).for_each(
                |(index, value)| features[columns[first_sparse + index as usize]] = value,
            );
            for number in 0..schema.lifted.len() {
                features[columns[number]] = batch.numbers[[row, number]];
            }
            y.row_mut(weights.len()).assign(&batch.targets.row(row));
            weights.push(batch.weight(row));
            offsets.push(batch.offset(row));
            Ok::<(), DataError>(())
        })?;
        if let Some(classes) = classes {
            y.mapv_inplace(|target| classes.partition_point(|&class| class < target) as f64);
        }
        Ok(Arrays {
            x,
            y,
            weights: self.dataset.has_weights().then_some(weights),
            offsets: schema.offset.is_some().then_some(offsets),
        })
    }
}
