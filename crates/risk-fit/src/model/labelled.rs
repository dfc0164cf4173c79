//! A pass over the labelled rows of a table.

use std::collections::HashMap;

use risk_data::survival::{FollowUp, SurvivalColumns};
use risk_data::table::{RowBlock, RowRequest};
use risk_data::text::find_level;
use risk_data::{
    Cell, CellError, CellType, DataError, Input, Offset, OffsetFaults, Place, ReadOptions, Value,
    read_rows,
};

use super::predict::Workspace;
use super::scorer::ScoredRow;
use super::{Baselines, Model, Strata, Unseen};
use crate::FitError;
use crate::target::check_number;

/// What such a pass left out, and what it met.
#[derive(Default)]
pub(super) struct Walk {
    pub(super) rows_without_target: usize,
    pub(super) rows_without_exposure: usize,
    pub(super) unseen: Unseen,
}

impl Model {
    /// Hands `visit` each row that can be scored, with its block and its place there.
    pub(super) fn walk_labelled<'m>(
        &'m self,
        input: Input,
        row_weights: Option<&str>,
        keep: &[&str],
        options: &ReadOptions,
        mut visit: impl FnMut(&Workspace<'m>, ScoredRow, &RowBlock, usize) -> Result<(), FitError>
        + Send,
    ) -> Result<Walk, FitError> {
        let mut request = RowRequest { is_labelled: true, kept: keep.to_vec(), ..self.request() };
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
        let of_survival = columns.len();
        if let Some(baselines) = self.baselines() {
            let SurvivalColumns { event, start, strata, .. } = &baselines.columns;
            columns.push((event, CellType::Text));
            columns.extend(start.as_deref().map(|name| (name, self.number_type(name))));
            columns.extend(
                strata.as_deref().map(|name| (name, CellType::of_levels(&baselines.strata))),
            );
        }
        let mut strata = self.baselines().map(Baselines::strata);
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

        let (mut walk, mut faults) = (Walk::default(), OffsetFaults::default());
        let (mut labels, mut scored_rows) = (HashMap::new(), 0);
        let mut workspace = Workspace::default();
        let mut actual = Vec::new();
        read_rows(input, &request, &self.reading(options), |block: &RowBlock| {
            walk.unseen.sheet = block.sheet().map(String::from);
            for row in 0..block.rows() {
                let place = block.place(row);
                let is_missing =
                    |(column, target)| self.is_missing(target, block.value(row, column));
                if targets.clone().zip(&self.targets).any(is_missing) {
                    walk.rows_without_target += 1;
                    continue;
                }
                let is_zero = |column: usize| block.value(row, column) == Value::Number(0.0);
                let has_exposure = self.offset.as_ref().is_some_and(Offset::is_exposure);
                if has_exposure && is_zero(features) && targets.clone().all(is_zero) {
                    walk.rows_without_exposure += 1;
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
                    walk.unseen.count(&workspace.prediction);
                    let scored = workspace.scored(&actual, weight, scored_rows);
                    let follow_up = strata
                        .as_mut()
                        .map(|strata| self.follow_up(actual[0], (block, row), of_survival, strata));
                    let follow_up = follow_up.transpose()?;
                    visit(&workspace, ScoredRow { place, follow_up, ..scored }, block, row)?;
                    scored_rows += 1;
                }
            }
            Ok::<(), FitError>(())
        })?;
        faults.finish()?;
        if scored_rows == 0 && walk.rows_without_target > 0 {
            return Err(DataError::NoTargets.into());
        }
        Ok(walk)
    }

    /// That of a `row` of a Cox model's `block`, which has this `time`, and from the column `first` on its event, any start and any stratum.
    fn follow_up(
        &self,
        time: f64,
        (block, row): (&RowBlock, usize),
        first: usize,
        strata: &mut Strata,
    ) -> Result<FollowUp, DataError> {
        let (baselines, place) = (strata.baselines, block.place(row));
        let columns = &baselines.columns;
        let invalid = |column: &str, value: &str, role| CellError::InvalidCell {
            cell: Cell::new(place, column, value),
            role,
        };
        let start = columns
            .start
            .as_ref()
            .map(|_| block.value(row, first + 1).number().unwrap_or(f64::NAN));
        let stratum =
            match (&columns.strata, block.value(row, first + 1 + usize::from(start.is_some()))) {
                (None, _) => 0,
                (Some(_), Value::Text(name)) => strata.position(name),
                (Some(column), _) => return Err(invalid(column, "", "a stratum").into()),
            };
        let own = FollowUp {
            stratum,
            start,
            time,
            is_event: baselines.is_event(block.value(row, first), place)?,
        };
        own.check([&self.targets[0], columns.start.as_deref().unwrap_or_default()], || place)?;
        Ok(own)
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
            Value::Number(time) if self.baselines.is_some() => Ok(time),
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

fn weight(value: Value, column: &str, place: Place) -> Result<f64, DataError> {
    let text = match value {
        Value::Number(weight) if weight >= 0.0 => return Ok(weight),
        Value::Number(weight) => weight.to_string(),
        _ => String::new(),
    };
    let role = "a row weight, which is a number of zero or more";
    Err(CellError::InvalidCell { cell: Cell::new(place, column, &text), role }.into())
}
