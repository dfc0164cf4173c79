//! A Cox model's baseline hazards, which turn a relative hazard into the chance of lasting.

use std::collections::HashMap;

use risk_data::survival::{FollowUp, Survival, SurvivalColumns};
use risk_data::table::{Kept, RowRequest};
use risk_data::text::Matching;
use risk_data::{Cell, CellError, CellType, DataError, Input, Place, ReadOptions, Value};
use serde::{Deserialize, Serialize};

use super::{Model, Prediction, Unseen};
use crate::FitError;
use crate::spec::SettingError;

/// A stratum with more times of events than this keeps evenly spaced ones.
const MOST_STEPS: usize = 5000;

/// What a Cox model knows of time.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Baselines {
    /// The columns of its training table.
    pub columns: SurvivalColumns,
    /// The names of the strata. With no such column there is one, and its name is empty.
    pub(super) strata: Vec<String>,
    /// One for each.
    hazards: Vec<Baseline>,
}

/// Efron's cumulative hazard for a score of zero, as steps.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Baseline {
    times: Vec<f64>,
    totals: Vec<f64>,
}

impl Baseline {
    fn at(&self, time: f64) -> f64 {
        let passed = self.times.partition_point(|&own| own <= time);
        passed.checked_sub(1).map_or(0.0, |last| self.totals[last])
    }

    fn thinned(self) -> Self {
        let (count, stride) = (self.times.len(), self.times.len().div_ceil(MOST_STEPS).max(1));
        let kept = |all: Vec<f64>| {
            all.into_iter().skip((count + stride - 1) % stride).step_by(stride).collect()
        };
        Self { times: kept(self.times), totals: kept(self.totals) }
    }
}

impl Baselines {
    /// From the hazard in each slot of the timeline of `survival`.
    pub(crate) fn of(survival: &Survival, hazards: &[f64]) -> Self {
        let mut each = vec![Baseline::default(); survival.strata.len()];
        for (&(stratum, time), hazard) in
            survival.timeline.slots().iter().zip(hazards).filter(|(_, own)| **own > 0.0)
        {
            let Baseline { times, totals } = &mut each[stratum];
            times.push(time);
            totals.push(totals.last().unwrap_or(&0.0) + hazard);
        }
        let hazards = each.into_iter().map(Baseline::thinned).collect();
        Self { columns: survival.columns.clone(), strata: survival.strata.clone(), hazards }
    }

    pub(super) fn is_valid(&self) -> bool {
        let is_sound = |Baseline { times, totals }: &Baseline| {
            times.len() == totals.len() && times.is_sorted() && totals.is_sorted()
        };
        self.strata.len() == self.hazards.len() && self.hazards.iter().all(is_sound)
    }

    /// The events that a row with this `score` and this follow-up was to be expected to have, unless its stratum had none in training.
    pub(crate) fn expected(&self, score: f64, row: &FollowUp) -> Option<f64> {
        let own = self.hazards.get(row.stratum).filter(|own| !own.times.is_empty())?;
        Some(score.exp() * (own.at(row.time) - row.start.map_or(0.0, |start| own.at(start))))
    }

    /// The chance that a row with this `score`, in the stratum at this position, has had no event by this `time`.
    pub(crate) fn survival(&self, stratum: usize, score: f64, time: f64) -> Option<f64> {
        let row = FollowUp { stratum, start: None, time, is_event: false };
        Some((-self.expected(score, &row)?).exp())
    }

    /// The time of the first event in training.
    pub fn first_event(&self) -> f64 {
        self.hazards
            .iter()
            .filter_map(|own| own.times.first().copied())
            .fold(f64::INFINITY, f64::min)
    }

    /// The time of the last event in training. Past it, the chance of lasting stays as it is.
    pub fn last_event(&self) -> f64 {
        self.hazards.iter().filter_map(|own| own.times.last().copied()).fold(0.0, f64::max)
    }

    /// Finds strata by their names.
    pub fn strata(&self) -> Strata<'_> {
        let known = self.strata.iter().cloned().zip(0..).collect();
        Strata { baselines: self, known, count: self.strata.len() }
    }

    /// Whether `value`, in the row at `place`, says that there was an event.
    pub(super) fn is_event(&self, value: Value, place: Place) -> Result<bool, DataError> {
        let SurvivalColumns { event, positive, negative, .. } = &self.columns;
        let text = if let Value::Text(text) = value { text } else { "" };
        let is = |label: &Option<String>| {
            label.as_deref().is_some_and(|label| {
                label == text || Matching::AsWritten.key(label) == Matching::AsWritten.key(text)
            })
        };
        if is(positive) || is(negative) || (negative.is_none() && !text.is_empty()) {
            return Ok(is(positive));
        }
        let role = "an event, which must have one of the two values of training";
        Err(CellError::InvalidCell { cell: Cell::new(place, event, text), role }.into())
    }
}

/// The position of each stratum, by any spelling of its name. Those that training lacked are numbered after the others.
pub struct Strata<'b> {
    pub(super) baselines: &'b Baselines,
    known: HashMap<String, usize>,
    count: usize,
}

impl Strata<'_> {
    /// Adds to `chances` that of lasting until each of these `times`, for the row at `place` with this `score` in the stratum called `name`.
    ///
    /// # Errors
    /// If that stratum had no event in training.
    pub fn add_chances(
        &mut self,
        name: &str,
        score: f64,
        times: &[f64],
        place: Place,
        chances: &mut Vec<f64>,
    ) -> Result<(), DataError> {
        let (baselines, stratum) = (self.baselines, self.position(name));
        let unknown = || CellError::InvalidCell {
            cell: Cell::new(place, baselines.columns.strata.as_deref().unwrap_or_default(), name),
            role: "a stratum, which must be one that had events in training",
        };
        for &time in times {
            chances.push(baselines.survival(stratum, score, time).ok_or_else(unknown)?);
        }
        Ok(())
    }

    /// That of the one called `name`, which is empty if the model has no strata.
    pub fn position(&mut self, name: &str) -> usize {
        if let Some(&position) = self.known.get(name) {
            return position;
        }
        let key = Matching::AsWritten.key(name);
        if self.known.len() == self.baselines.strata.len() {
            // Other spellings are looked up only once there are any.
            for (position, own) in self.baselines.strata.iter().enumerate() {
                self.known.entry(Matching::AsWritten.key(own)).or_insert(position);
            }
        }
        let position = *self.known.entry(key).or_insert(self.count);
        self.count += usize::from(position == self.count);
        self.known.insert(name.to_owned(), position);
        position
    }
}

impl Model {
    /// Its baseline hazards, if it is a Cox model.
    pub fn baselines(&self) -> Option<&Baselines> {
        self.baselines.as_deref()
    }

    /// As [`predict_table`](Self::predict_table). `visit` also gets the row's chance of having had no event by each of these `times`.
    /// If there are any, the table needs the model's column of strata.
    ///
    /// # Errors
    /// As that and [`baselines_at`](Self::baselines_at), or if a row's stratum had no event in training.
    pub fn predict_survival<E: From<FitError> + From<DataError> + Send>(
        &self,
        input: Input,
        keep: &[&str],
        times: &[f64],
        options: &ReadOptions,
        mut visit: impl FnMut(&Prediction, &[f64], Kept) -> Result<(), E> + Send,
    ) -> Result<Unseen, E> {
        if times.is_empty() {
            return self.predict_table(input, keep, options, |prediction, kept| {
                visit(prediction, &[], kept)
            });
        }
        let baselines = self.baselines_at(times)?;
        let mut request = RowRequest { kept: keep.to_vec(), ..self.request() };
        let column = request.columns.len();
        request.columns.extend(
            baselines
                .columns
                .strata
                .as_deref()
                .map(|name| (name, CellType::of_levels(&baselines.strata))),
        );
        let (mut strata, mut chances) = (baselines.strata(), Vec::new());
        self.walk_request(input, &request, options, |workspace, block, row| {
            let stratum = match block.value(row, column) {
                Value::Text(name) if baselines.columns.strata.is_some() => name,
                _ => "",
            };
            chances.clear();
            strata.add_chances(
                stratum,
                workspace.prediction.scores[0],
                times,
                block.place(row),
                &mut chances,
            )?;
            visit(&workspace.prediction, &chances, block.kept(row))
        })
    }

    /// Its baseline hazards, for the chance of lasting until each of these `times`.
    ///
    /// # Errors
    /// Unless it is a Cox model, and no time is negative.
    pub fn baselines_at(&self, times: &[f64]) -> Result<&Baselines, FitError> {
        let are_times = times.iter().all(|&time| time >= 0.0 && time.is_finite());
        SettingError::refuse_if(
            !are_times,
            "survival_at",
            "must be times, which are never negative",
        )?;
        Ok(self
            .baselines()
            .ok_or(SettingError::conflict("survival_at", "applies only to a Cox model"))?)
    }
}
