//! A dataset's batches, as the batches that solvers sum over.

use std::ops::Range;

use risk_data::remote::Remote;
use risk_data::schema::Column;
use risk_data::split::Expansion;
use risk_data::{Batch, DataError, Dataset, Subset};
use risk_grad::{GradError, Rows, Shape};

use super::remote::recipe;
use crate::Estimator;
use crate::target::{class_values, output_names};
use crate::terms::ChosenTerms;

pub(super) struct DatasetRows<'a> {
    pub(super) rows: Subset<'a>,
    pub(super) shape: Shape,
    pub(super) workers: usize,
    /// For remote rows with terms.
    recipe: Vec<u8>,
}

/// Terms, and the size of their features.
#[derive(Clone, Copy)]
pub(super) struct Expanded<'t> {
    pub(super) terms: &'t ChosenTerms,
    pub(super) expansion: Expansion,
}

/// The shape of `rows` of the rows of `dataset` with any `expanded` terms, but for their typical values.
pub(super) fn shape_of(
    dataset: &Dataset,
    expanded: Option<Expanded>,
    estimator: &Estimator,
    rows: usize,
) -> Shape {
    let loss = estimator.loss.kind();
    let schema = dataset.schema();
    let expansion = expanded.map(|own| own.expansion).unwrap_or_default();
    let values = if schema.sparse.is_empty() { expansion.values } else { dataset.sparse_values() };
    let stored_values = (values as f64 * rows as f64 / dataset.rows() as f64) as usize;
    let terms = expanded.map(|own| own.terms);
    let incomplete = schema.numbers().enumerate().filter(|(_, column)| column.has_missing);
    Shape {
        rows,
        parts: 1,
        numbers: schema.lifted.len() + schema.numbers().count(),
        incomplete: incomplete.map(|(number, _)| schema.lifted.len() + number).collect(),
        levels: schema.texts().map(Column::width).collect(),
        sparse: schema.sparse.len() + terms.map_or(0, ChosenTerms::directions),
        sparse_values: stored_values.max(rows * terms.map_or(0, |terms| terms.directions_in_a_row)),
        loadings: terms.and_then(|terms| terms.loadings.clone()),
        stored_values,
        scales_sparse: dataset.scales_sparse(),
        outputs: output_names(loss, &schema.targets, schema.classes.as_deref()).len(),
        has_offsets: schema.offset.is_some(),
        exposure_power: estimator.exposure_power(dataset),
        is_remote: dataset.remote_rows().is_some(),
        slots: dataset.survival().map_or(0, |own| own.timeline.slots().len()),
        classes: class_values(loss, dataset),
        typical: Vec::new(),
    }
}

impl<'a> DatasetRows<'a> {
    /// `rows`, which are those for training and this many `folds`.
    pub(super) fn new(
        rows: Subset<'a>,
        expanded: Option<Expanded>,
        estimator: &Estimator,
        folds: usize,
        workers: usize,
    ) -> Self {
        let mut shape = Shape {
            parts: folds as u16 + 1,
            ..shape_of(rows.dataset(), expanded, estimator, rows.rows())
        };
        if let Some(Remote { census, .. }) = rows.dataset().remote_rows() {
            shape.parts = census.part_rows.len() as u16;
            shape.typical = census.stored_typical();
            shape.typical.truncate(shape.numbers + usize::from(shape.classes.is_none()));
            shape.typical.resize(shape.numbers + shape.outputs, 0.0);
            let recipe = expanded.map(|own| recipe(rows.dataset().schema(), &own.terms.terms));
            return Self { rows, shape, workers, recipe: recipe.unwrap_or_default() };
        }
        let mut own = Self { rows, shape: Shape::default(), workers, recipe: Vec::new() };
        let mut unseen = 0..own.batches();
        // Rows that cannot be read now fail the first pass too.
        shape.find_typical(|look| {
            unseen.next().is_some_and(|index| own.visit(index..index + 1, look).is_ok())
        });
        own.shape = shape;
        own
    }
}

impl Rows for DatasetRows<'_> {
    fn shape(&self) -> &Shape {
        &self.shape
    }

    fn batches(&self) -> usize {
        self.rows.batches()
    }

    fn held_batch(&self, index: usize) -> Option<Batch<'_>> {
        self.rows.held_batch(index)
    }

    fn visit(&self, batches: Range<usize>, visit: &mut dyn FnMut(&Batch)) -> Result<(), GradError> {
        let visited = self.rows.for_each_batch(batches, |batch| {
            visit(batch);
            Ok(())
        });
        visited.map_err(|error: DataError| GradError::Unreadable(error.to_string()))
    }

    fn fulfil(&self, order: &[u8]) -> Result<Vec<u8>, GradError> {
        let remote = self.rows.dataset().remote_rows().ok_or(GradError::NotHeld)?;
        remote.cluster.fulfil(order).map_err(GradError::Unreadable)
    }

    fn recipe(&self) -> &[u8] {
        &self.recipe
    }

    fn workers(&self) -> usize {
        self.workers
    }
}
