//! Metrics for the time until an event. Its rows meet in risk sets, so they are all kept until the end.

mod concordance;
mod curves;

use std::sync::Arc;

use risk_core::Loss;
use risk_core::survival::Hazards;
use risk_data::survival::{Events, FollowUp, Timeline};
use risk_data::{DataError, Place};

use super::LARGEST_EXPONENT;
use crate::Baselines;

/// How well a Cox model tells who has the event first, and when.
#[derive(Debug, Clone, PartialEq)]
pub struct SurvivalMetrics {
    /// Harrell's C: how often, of two rows whose order is known, the one with the earlier event had the higher hazard. Chance gives 0.5.
    pub concordance: Option<f64>,
    /// The weighted number of events.
    pub events: f64,
    /// The events that the model expected over the same follow-up, over those that happened.
    pub predicted_over_actual: Option<f64>,
    /// Up to four groups of equal size, the lowest hazards first.
    pub groups: Vec<RiskGroup>,
}

/// Rows with like scores.
#[derive(Debug, Clone, PartialEq)]
pub struct RiskGroup {
    /// How many.
    pub rows: usize,
    /// Kaplan and Meier's estimate of the share with no event, as steps from each time on.
    pub observed: Vec<(f64, f64)>,
    /// The mean of the model's chances, at even times.
    pub predicted: Vec<(f64, f64)>,
}

/// Harrell's C of these `scores`, for rows with these `times`, `events` and any `weights`, unless no two can be compared.
///
/// # Errors
/// Unless there is one of each for each row, no time is negative, and each start is before its time.
pub fn concordance(
    times: &[f64],
    events: Events,
    scores: &[f64],
    weights: Option<&[f64]>,
) -> Result<Option<f64>, DataError> {
    let (rows, ones) = (events.follow_ups(times)?.0, vec![1.0; times.len()]);
    let weights = weights.unwrap_or(&ones);
    if let Some(found) =
        [scores.len(), weights.len()].into_iter().find(|&count| count != rows.len())
    {
        return Err(DataError::Shape { what: "scores and weights", expected: rows.len(), found });
    }
    for (position, row) in rows.iter().enumerate() {
        row.check(["time", "start"], || Place::Row(position))?;
    }
    Ok(concordance::of_spells(scores, &Timeline::of(&rows)?.1, weights))
}

/// What else is kept of a row.
#[derive(Debug, Clone, Copy)]
pub(crate) struct RowLabel {
    pub(crate) unit: usize,
    pub(crate) row: usize,
    pub(crate) place: Place,
}

pub(crate) struct SurvivalTally {
    baselines: Arc<Baselines>,
    rows: Vec<FollowUp>,
    pub(crate) scores: Vec<f64>,
    pub(crate) offsets: Vec<f64>,
    pub(crate) weights: Vec<f64>,
    pub(crate) labels: Vec<RowLabel>,
    /// The weighted events that were expected and that happened, in the strata that have a baseline.
    totals: [f64; 2],
}

impl SurvivalTally {
    /// About the most bytes that it takes for a row.
    pub(crate) const ROW_BYTES: usize = 280;

    pub(crate) fn new(baselines: Arc<Baselines>) -> Self {
        let [scores, offsets, weights] = [const { Vec::new() }; 3];
        Self {
            baselines,
            rows: Vec::new(),
            scores,
            offsets,
            weights,
            labels: Vec::new(),
            totals: [0.0; 2],
        }
    }

    /// Takes in a row with its score, its offset and its weight, and the events that were `expected` of it and happened.
    pub(crate) fn add(
        &mut self,
        row: FollowUp,
        [score, offset, weight]: [f64; 3],
        label: RowLabel,
        [expected, actual]: [f64; 2],
    ) {
        self.rows.push(row);
        self.scores.push(score);
        self.offsets.push(offset);
        self.weights.push(weight);
        self.labels.push(label);
        self.totals = [self.totals[0] + expected, self.totals[1] + actual];
    }

    /// Each row's spell, among these rows alone.
    pub(crate) fn spells(&self) -> Result<Vec<f64>, DataError> {
        Ok(Timeline::of(&self.rows)?.1)
    }

    /// Each row's share of Cox's loss under these `scores`. It includes what the row adds to the others' risk sets.
    pub(crate) fn errors(&self, scores: &[f64], spells: &[f64]) -> Vec<f64> {
        // The loss ignores a common shift, so centre the scores to keep eᶻ within an f64.
        // If they are too far apart for that, the lowest vanish and the highest still fit.
        let low = scores.iter().copied().fold(f64::INFINITY, f64::min);
        let high = scores.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        let shift = f64::midpoint(low, high).max(high - LARGEST_EXPONENT);
        let scores = Vec::from_iter(scores.iter().map(|score| score - shift));
        let (mut slopes, mut errors) = (vec![0.0; scores.len()], vec![0.0; scores.len()]);
        Hazards::of_rows(&scores, spells, &self.weights).values_and_gradients(
            &scores,
            spells,
            &mut slopes,
            &mut errors,
        );
        errors
    }

    pub(crate) fn finish(&self, spells: &[f64]) -> SurvivalMetrics {
        let events = self
            .rows
            .iter()
            .zip(&self.weights)
            .map(|(row, weight)| weight * f64::from(row.is_event));
        SurvivalMetrics {
            concordance: concordance::of_spells(&self.scores, spells, &self.weights),
            events: events.sum(),
            predicted_over_actual: (self.totals[1] > 0.0).then(|| self.totals[0] / self.totals[1]),
            groups: curves::risk_groups(&self.baselines, &self.rows, &self.scores, &self.weights),
        }
    }
}
