//! Scoring a model on labelled rows.

use std::collections::HashMap;

use risk_data::{
    Cell, CellType, DataError, Dataset, Input, Offset, OffsetFaults, ReadOptions, RowBlock,
    RowRequest, Subset, Value, find_level, find_names, read_rows,
};

use super::predict::Workspace;
use super::{Model, Unseen};
use crate::scores::{ScoredRow, Scorer};
use crate::target::check_number;
use crate::{FitError, Scores};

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
        let mut scorer = Scorer::new(self, rows.dataset().groups().is_some());
        let mut workspace = Workspace::default();
        let mut actual = Vec::new();
        rows.for_each_row(|batch, row| {
            recoder.code_row(batch, row, &mut workspace.row);
            workspace.offset = batch.offset(row);
            self.predict_cells(&mut workspace, recoder.entries(batch, row), || {
                rows.dataset().line_of(batch.first_row + row)
            })?;
            actual.clear();
            actual.extend(targets.iter().map(|&target| batch.targets[[row, target]]));
            if let Some((classes, values)) = &classes {
                actual[0] = classes[values.partition_point(|&value| value < actual[0])] as f64;
            }
            scorer.add(workspace.scored(&actual, batch.weight(row), batch.label(row)));
            Ok::<(), FitError>(())
        })?;
        scorer.finish()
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
        let RowRequest { mut columns, features, is_sparse, .. } = self.request();
        let targets = columns.len()..columns.len() + self.targets.len();
        let target_type = self.classes.as_ref().map_or(CellType::Number(None), CellType::of_levels);
        columns.extend(self.targets.iter().map(|name| (name.as_str(), target_type)));
        columns.extend(row_weights.map(|name| (name, CellType::Number(None))));
        let request =
            RowRequest { columns, features, kept: Vec::new(), is_sparse, is_labelled: true };

        let (mut scorer, mut labels) = (Scorer::new(self, false), HashMap::new());
        let (mut unseen, mut rows_without_target) = (Unseen::default(), 0);
        let (mut faults, mut rows_without_exposure) = (OffsetFaults::default(), 0);
        let mut workspace = Workspace::default();
        let mut actual = Vec::new();
        read_rows(input, &request, &self.reading(options), |block: &RowBlock| {
            for row in 0..block.rows() {
                let line = block.line(row).unwrap_or_default();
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
                        line,
                        &mut labels,
                    )?);
                }
                let weight =
                    row_weights.map(|name| weight(block.value(row, targets.end), name, line));
                let weight = weight.transpose()?.unwrap_or(1.0);
                let is_valid = |offset: &Offset| {
                    let value = block.value(row, features).number().unwrap_or(f64::NAN);
                    faults.admit(offset, value, || format!("line {line}"))
                };
                if weight > 0.0 && self.offset.as_ref().is_none_or(is_valid) {
                    self.predict_row(&mut workspace, block, row)?;
                    unseen.count(&workspace.prediction);
                    scorer.add(workspace.scored(&actual, weight, 0));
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
        line: usize,
        labels: &mut HashMap<String, usize>,
    ) -> Result<f64, FitError> {
        match value {
            Value::Number(number) => {
                check_number(&*self.loss.0, target, number, || format!("line {line}"))
                    .map(|()| number)
            }
            Value::Text(label) if let Some(&class) = labels.get(label) => Ok(class as f64),
            Value::Text(label) => {
                let found =
                    find_level(self.classes().unwrap_or_default(), label, self.encoding().matching);
                let class =
                    found.ok_or_else(|| FitError::UnknownClass(Cell::new(line, target, label)))?;
                labels.insert(label.to_owned(), class);
                Ok(class as f64)
            }
            Value::Missing | Value::Moment(_) => Ok(f64::NAN),
        }
    }
}

impl Workspace<'_> {
    fn scored<'r>(&'r self, actual: &'r [f64], weight: f64, group: usize) -> ScoredRow<'r> {
        ScoredRow { scores: &self.prediction.scores, offset: self.offset, actual, weight, group }
    }
}

fn weight(value: Value, column: &str, line: usize) -> Result<f64, DataError> {
    let text = match value {
        Value::Number(weight) if weight >= 0.0 => return Ok(weight),
        Value::Number(weight) => weight.to_string(),
        _ => String::new(),
    };
    let role = "a row weight, which is a number of zero or more";
    Err(DataError::InvalidCell { cell: Cell::new(line, column, &text), role })
}
