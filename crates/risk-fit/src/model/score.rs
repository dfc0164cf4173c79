//! Scoring a model on labelled rows.

use std::collections::HashMap;

use risk_data::features::Coded;
use risk_data::split::{Stretches, Units};
use risk_data::table::{RowBlock, RowRequest};
use risk_data::text::{find_level, find_names};
use risk_data::{
    Batch, Cell, CellError, CellType, DataError, Dataset, Input, Offset, OffsetFaults, Place,
    ReadOptions, Subset, Value, read_rows,
};

use super::predict::Workspace;
use super::scorer::{ScoredRow, Scorer};
use super::{Model, Unseen};
use crate::target::check_number;
use crate::{FitError, Pairing, Scores};

/// The periods that rows which were held out going forwards are summed over.
pub(crate) const PERIODS: usize = 120;

/// The result of [`Model::score_table`].
#[derive(Debug, Clone, PartialEq)]
pub struct Evaluation {
    /// The model's results.
    pub scores: Scores,
    /// Rows left out because a target is missing.
    pub rows_without_target: usize,
    /// Rows left out because their exposure and their target are zero.
    pub rows_without_exposure: usize,
    /// What the rows held that training never saw.
    pub unseen: Unseen,
    /// Whether a column weighted the rows.
    pub is_weighted: bool,
}

impl Model {
    /// Scores all rows of a `dataset` that has the model's columns, in the same order, and its
    /// targets, in any.
    ///
    /// # Errors
    /// If the columns, targets or classes differ from the model's, or a prediction is not finite.
    pub fn score(&self, dataset: &Dataset) -> Result<Scores, FitError> {
        let dataset =
            if self.classes.is_some() { dataset.clone().with_classes()? } else { dataset.clone() };
        self.score_rows(&dataset.all())
    }

    pub(crate) fn score_rows(&self, rows: &Subset) -> Result<Scores, FitError> {
        self.score_rows_without(rows, None)
    }

    /// The same, as if each row had a new level in the `unseen` column, if one is given by its position.
    pub(crate) fn score_rows_without(
        &self,
        rows: &Subset,
        unseen: Option<usize>,
    ) -> Result<Scores, FitError> {
        let units = rows.units()?;
        let mut scorer = Scorer::new(self, (&units).into(), rows.stretches(PERIODS)?);
        self.add_scores(&mut scorer, rows, &units, unseen)?;
        let mut scores = scorer.finish()?;
        if unseen.is_none() {
            find_places(&mut scores, rows.dataset());
        }
        Ok(scores)
    }

    /// Hands `scorer` each of `rows`, which are in these `units`.
    pub(crate) fn add_scores(
        &self,
        scorer: &mut Scorer,
        rows: &Subset,
        units: &Units,
        unseen: Option<usize>,
    ) -> Result<(), FitError> {
        let schema = rows.dataset().schema();
        let recoder = self
            .encoder
            .recoder(schema)
            .filter(|_| schema.targets.len() == self.targets.len())
            .ok_or(FitError::OtherColumns)?;
        let kind = |offset: &Option<Offset>| offset.as_ref().map(|offset| offset.kind);
        if kind(&schema.offset) != kind(&self.offset) {
            return Err(FitError::OtherOffset(self.offset.clone()));
        }
        let targets =
            find_names(&schema.targets, &self.targets).map_err(|_| FitError::OtherColumns)?;
        let classes = match (&self.classes, &schema.classes) {
            (None, None) => None,
            (Some(own), Some(given)) => {
                let found =
                    given.iter().map(|label| find_level(own, label, self.encoding().matching));
                Some(found.collect::<Option<Vec<usize>>>().ok_or(FitError::OtherColumns)?)
            }
            _ => return Err(FitError::OtherColumns),
        };
        let classes = classes.zip(rows.dataset().class_values());
        let mut workspace = Workspace::default();
        let mut actual = Vec::new();
        rows.for_each_row(|batch, row| {
            recoder.code_row(batch, row, &mut workspace.row);
            if let Some(column) = unseen {
                workspace.row.cells[column] = Coded::Unseen;
            }
            workspace.offset = batch.offset(row);
            self.predict_cells(&mut workspace, recoder.entries(batch, row), || {
                rows.dataset().place_of(batch.first_row + row)
            })?;
            actual.clear();
            actual.extend(targets.iter().map(|&target| batch.targets[[row, target]]));
            if let Some((classes, values)) = &classes {
                actual[0] = classes[values.partition_point(|&value| value < actual[0])] as f64;
            }
            let scored = ScoredRow {
                unit: rows.unit_of(units, batch, row),
                time: rows.dataset().times(batch).map(|times| times[row]),
                ..workspace.scored(&actual, batch.weight(row), batch.first_row + row)
            };
            scorer.add(self, scored);
            Ok(())
        })
    }

    /// Visits about `count` of the `rows`, each with its cells and its scores.
    pub(crate) fn for_each_sampled_score(
        &self,
        rows: &Subset,
        count: usize,
        mut visit: impl FnMut(&Batch, usize, &[Coded], &[f64]),
    ) -> Result<(), FitError> {
        let recoder =
            self.encoder.recoder(rows.dataset().schema()).ok_or(FitError::OtherColumns)?;
        let mut workspace = Workspace::default();
        Ok(rows.for_each_sampled_row(count, |batch, row| {
            recoder.code_row(batch, row, &mut workspace.row);
            workspace.offset = batch.offset(row);
            if self
                .predict_cells(&mut workspace, recoder.entries(batch, row), || Place::Unknown)
                .is_ok()
            {
                visit(batch, row, &workspace.row.cells, &workspace.prediction.scores);
            }
        })?)
    }

    /// Scores the labelled rows of a table, in one pass. Its columns are matched by name.
    /// `row_weights` may name a column of weights.
    ///
    /// # Errors
    /// If a column is absent, a cell cannot be read, a target does not suit the model, or no
    /// row has a target.
    pub fn score_table(
        &self,
        input: Input,
        row_weights: Option<&str>,
        options: &ReadOptions,
    ) -> Result<Evaluation, FitError> {
        let mut request = RowRequest { is_labelled: true, ..self.request() };
        let RowRequest { ref mut columns, features, .. } = request;
        let targets = columns.len()..columns.len() + self.targets.len();
        let type_of =
            |name: &str| self.classes.as_ref().map_or(self.number_type(name), CellType::of_levels);
        // A libsvm file has its label, whatever the target was called in a matrix.
        let is_label = !self.encoding().sparse.is_empty() && self.targets.len() == 1;
        columns.extend(
            self.targets.iter().map(|name| (if is_label { "label" } else { name }, type_of(name))),
        );
        columns.extend(row_weights.map(|name| (name, CellType::Number(None))));
        // Of a target, only the mean is known.
        let mut means = self.baseline().to_vec();
        self.loss().inverse_link(&mut means);
        for (column, mean) in targets.clone().zip(means) {
            if request.columns[column].1 == CellType::Number(Some("%"))
                && mean > 0.0
                && self.offset.is_none()
            {
                request.percentages.push((column, [mean / 4.0, 4.0 * mean]));
            }
        }

        let mut scorer = Scorer::new(self, Pairing::Rows, Stretches::default());
        let (mut labels, mut scored_rows) = (HashMap::new(), 0);
        let (mut unseen, mut rows_without_target) = (Unseen::default(), 0);
        let (mut faults, mut rows_without_exposure) = (OffsetFaults::default(), 0);
        let mut workspace = Workspace::default();
        let mut actual = Vec::new();
        read_rows(input, &request, &self.reading(options), |block: &RowBlock| {
            unseen.sheet = block.sheet().map(String::from);
            for row in 0..block.rows() {
                let place = block.place(row);
                let is_missing =
                    |(column, target)| self.is_missing(target, block.value(row, column));
                if targets.clone().zip(&self.targets).any(is_missing) {
                    rows_without_target += 1;
                    continue;
                }
                let is_zero = |column: usize| block.value(row, column) == Value::Number(0.0);
                let has_exposure = self.offset.as_ref().is_some_and(Offset::is_exposure);
                if has_exposure && is_zero(features) && targets.clone().all(is_zero) {
                    rows_without_exposure += 1;
                    continue;
                }
                actual.clear();
                for (column, target) in targets.clone().zip(&self.targets) {
                    actual.push(self.actual(
                        block.value(row, column),
                        target,
                        place,
                        &mut labels,
                    )?);
                }
                let weight =
                    row_weights.map(|name| weight(block.value(row, targets.end), name, place));
                let weight = weight.transpose()?.unwrap_or(1.0);
                let is_valid = |offset: &Offset| {
                    let value = block.value(row, features).number().unwrap_or(f64::NAN);
                    faults.admit(offset, value, || place)
                };
                if weight > 0.0 && self.offset.as_ref().is_none_or(is_valid) {
                    self.predict_row(&mut workspace, block, row)?;
                    unseen.count(&workspace.prediction);
                    let scored = workspace.scored(&actual, weight, scored_rows);
                    scorer.add(self, ScoredRow { place, ..scored });
                    scored_rows += 1;
                }
            }
            Ok::<(), FitError>(())
        })?;
        faults.finish()?;
        match scorer.finish() {
            Err(FitError::Data(DataError::NoRows)) if rows_without_target > 0 => {
                Err(DataError::NoTargets.into())
            }
            scores => Ok(Evaluation {
                scores: scores?,
                rows_without_target,
                rows_without_exposure,
                unseen,
                is_weighted: row_weights.is_some(),
            }),
        }
    }

    fn is_missing(&self, target: &String, value: Value) -> bool {
        let codes = self.encoding().missing_codes.get(target).map_or(&[][..], Vec::as_slice);
        match value {
            Value::Number(number) => codes.contains(&number),
            Value::Text(label) => codes.iter().any(|&code| label.parse() == Ok(code)),
            Value::Missing => true,
            Value::Moment(_) => false,
        }
    }

    /// A target's number, or its class's position. `labels` remembers the spellings met so far.
    fn actual(
        &self,
        value: Value,
        target: &str,
        place: Place,
        labels: &mut HashMap<String, usize>,
    ) -> Result<f64, FitError> {
        match value {
            Value::Number(number) => {
                check_number(&*self.loss.0, target, number, || place).map(|()| number)
            }
            Value::Text(label) if let Some(&class) = labels.get(label) => Ok(class as f64),
            Value::Text(label) => {
                let found =
                    find_level(self.classes().unwrap_or_default(), label, self.encoding().matching);
                let class =
                    found.ok_or_else(|| FitError::UnknownClass(Cell::new(place, target, label)))?;
                labels.insert(label.to_owned(), class);
                Ok(class as f64)
            }
            Value::Missing | Value::Moment(_) => Ok(f64::NAN),
        }
    }
}

impl Workspace<'_> {
    fn scored<'r>(&'r self, actual: &'r [f64], weight: f64, row: usize) -> ScoredRow<'r> {
        let scores = &self.prediction.scores;
        ScoredRow {
            scores,
            offset: self.offset,
            intervals: &self.prediction.intervals,
            actual,
            weight,
            unit: row,
            time: None,
            row,
            place: Place::Row(row),
        }
    }
}

/// Gives each harmful row of `scores` its place in `dataset`.
pub(crate) fn find_places(scores: &mut Scores, dataset: &Dataset) {
    let harmful = &mut scores.comparison.harmful_rows;
    if !harmful.is_empty() {
        let rows: Vec<usize> = harmful.iter().map(|harmful| harmful.row).collect();
        for (harmful, place) in harmful.iter_mut().zip(dataset.places_of(&rows)) {
            harmful.place = place;
        }
    }
}

fn weight(value: Value, column: &str, place: Place) -> Result<f64, DataError> {
    let text = match value {
        Value::Number(weight) if weight >= 0.0 => return Ok(weight),
        Value::Number(weight) => weight.to_string(),
        _ => String::new(),
    };
    let role = "a row weight, which is a number of zero or more";
    Err(CellError::InvalidCell { cell: Cell::new(place, column, &text), role }.into())
}
