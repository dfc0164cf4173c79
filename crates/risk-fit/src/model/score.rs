//! Scoring a model on labelled rows.

use std::collections::HashMap;

use risk_data::{
    Cell, CellType, Column, DataError, Dataset, Input, Piece, ReadOptions, RowBlock, RowRequest,
    Subset, Value, find_level, find_names, read_rows,
};

use super::{Model, Prediction, Unseen};
use crate::scores::Scorer;
use crate::{FitError, LossKind, Scores};

/// The result of [`Model::score_table`].
#[derive(Debug, Clone, PartialEq)]
pub struct Evaluation {
    /// The model's results.
    pub scores: Scores,
    /// Rows left out because a target is missing.
    pub rows_without_target: usize,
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
        let columns = schema.columns.iter().map(|column| (&*column.name, column.levels.is_some()));
        let own = self.columns().into_iter().map(|(name, cells)| (name, cells != CellType::Number));
        if !columns.eq(own) || schema.targets.len() != self.targets.len() {
            return Err(FitError::OtherColumns);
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
        let (spans, features) = (schema.spans().collect::<Vec<_>>(), schema.features());
        let (outputs, width) = (self.bias.len(), features + self.targets.len());
        let predict = |piece: &Piece| {
            let (mut units, mut numbers) = (Vec::new(), Vec::new());
            let (mut scores, mut prediction) = (Vec::new(), Prediction::default());
            piece.for_each_tile(|tile| {
                for (row, values) in tile.values.chunks_exact(width).enumerate() {
                    let value_of =
                        |index: usize| decoded(spans[index].0, &values[spans[index].1.clone()]);
                    self.predict_row(value_of, None, &mut scores, &mut prediction).map_err(
                        |error| match error {
                            FitError::NotFinite { column, .. } => FitError::NotFinite {
                                line: rows.dataset().line_of(tile.positions[row]),
                                column,
                            },
                            other => other,
                        },
                    )?;
                    units
                        .push((tile.weights.map_or(1.0, |weights| weights[row]), tile.labels[row]));
                    numbers.extend(&scores);
                    numbers.extend(targets.iter().map(|position| values[features + position]).map(
                        |target| {
                            classes
                                .as_ref()
                                .map_or(target, |classes| classes[target as usize] as f64)
                        },
                    ));
                }
                Ok::<(), FitError>(())
            })?;
            Ok::<_, FitError>((units, numbers))
        };
        let mut scorer = Scorer::new(self, rows.dataset().groups().is_some());
        rows.scan(4 * rayon::current_num_threads(), predict, |_, (units, numbers)| {
            let rows = numbers.chunks_exact(outputs + self.targets.len());
            for ((weight, group), numbers) in units.into_iter().zip(rows) {
                scorer.add(&numbers[..outputs], &numbers[outputs..], weight, group);
            }
            Ok(())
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
        let mut columns = self.columns();
        let targets = columns.len()..columns.len() + self.targets.len();
        let target_type = self.classes.as_ref().map_or(CellType::Number, CellType::of_levels);
        columns.extend(self.targets.iter().map(|name| (name.as_str(), target_type)));
        columns.extend(row_weights.map(|name| (name, CellType::Number)));
        let request = RowRequest { columns, kept: Vec::new(), is_labelled: true };

        let (mut scorer, mut labels) = (Scorer::new(self, false), HashMap::new());
        let (mut unseen, mut rows_without_target) = (Unseen::default(), 0);
        let (mut scores, mut prediction, mut actual) =
            (Vec::new(), Prediction::default(), Vec::new());
        read_rows(input, &request, &self.reading(options), |block: &RowBlock| {
            for row in 0..block.rows() {
                let line = block.line(row).unwrap_or_default();
                if targets.clone().any(|column| block.value(row, column) == Value::Missing) {
                    rows_without_target += 1;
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
                if weight > 0.0 {
                    let value_of = |column| block.value(row, column);
                    self.predict_row(value_of, Some(line), &mut scores, &mut prediction)?;
                    unseen.count(&prediction.unseen);
                    scorer.add(&scores, &actual, weight, 0);
                }
            }
            Ok::<(), FitError>(())
        })?;
        match scorer.finish() {
            Err(FitError::Data(DataError::NoRows)) if rows_without_target > 0 => {
                Err(DataError::NoTargets.into())
            }
            scores => Ok(Evaluation { scores: scores?, rows_without_target, unseen }),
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
            Value::Number(value) if value < 0.0 && self.settings.loss == LossKind::Poisson => {
                let (line, target) = (Some(line), target.to_owned());
                Err(FitError::NegativeCount { row: 0, line, target, value })
            }
            Value::Number(number) => Ok(number),
            Value::Text(label) if let Some(&class) = labels.get(label) => Ok(class as f64),
            Value::Text(label) => {
                let found =
                    find_level(self.classes().unwrap_or_default(), label, self.encoding().matching);
                let class =
                    found.ok_or_else(|| FitError::UnknownClass(Cell::new(line, target, label)))?;
                labels.insert(label.to_owned(), class);
                Ok(class as f64)
            }
            Value::Missing => Ok(f64::NAN),
        }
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

/// The cell behind one column's `features` in a dataset's row.
fn decoded<'c>(column: &'c Column, features: &[f64]) -> Value<'c> {
    let Some(levels) = &column.levels else { return Value::Number(features[0]) };
    let level = levels.iter().zip(features).find(|&(_, &feature)| feature == 1.0);
    level.map_or(Value::Missing, |(level, _)| Value::Text(level))
}
