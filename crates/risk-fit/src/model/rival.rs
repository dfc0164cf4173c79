//! One model against another, row by row. Both are judged by the first one's error, whatever the other's loss.

use risk_core::Link;
use risk_data::text::{find_level, find_names};
use risk_data::{Input, Place, ReadOptions};

use super::Model;
use super::scorer::{ScoredRow, Scorer};
use crate::scores::{BreakdownTally, Key, Means, Totals};
use crate::spec::SettingError;
use crate::{Comparison, Estimate, FitError, Group, Pairing};

/// What another model predicts for each labelled row of a table, as one model's scores.
#[derive(Debug, Clone)]
pub struct Rival {
    places: Vec<Place>,
    /// For a Cox model, each score is followed by the row's weighted expected events.
    scores: Vec<f64>,
}

/// A model against its [`Rival`].
#[derive(Debug, Clone, PartialEq)]
pub struct Against {
    /// The rival's error.
    pub error: Estimate,
    /// The model's error less that, and the verdict.
    pub comparison: Comparison,
    /// For one target or two classes, the double lift: tenths of the rows, by the model's prediction over the rival's. With
    /// an identity link, by their difference.
    pub double_lift: Vec<Group>,
}

impl Model {
    /// What `other` predicts for the table in `input`, for [`evaluate`](Self::evaluate) to compare with on the same table.
    /// It takes 24 bytes a row, and 8 for each further class or target.
    ///
    /// # Errors
    /// As [`score_table`](Self::score_table), unless the two have the same targets and classes, or if `other` predicts what
    /// this model's loss cannot judge.
    pub fn rival(
        &self,
        other: &Self,
        input: Input,
        row_weights: Option<&str>,
        options: &ReadOptions,
    ) -> Result<Rival, FitError> {
        let order = self.places_in(other).ok_or(SettingError::conflict(
            "against",
            "must be a model of targets with the same names, and of the same classes, or the same event, start and strata",
        ))?;
        let mut rival = Rival { places: Vec::new(), scores: Vec::new() };
        other.walk_labelled(input, row_weights, &[], options, |workspace, scored, _, _| {
            let (prediction, first) = (&workspace.prediction, rival.scores.len());
            if self.baselines.is_some() {
                rival.scores.extend([prediction.scores[0], other.event_totals(&scored).predicted]);
            } else if self.classes.is_some() {
                // The log-odds of one class of two are against a score of zero for the other.
                let score = |class: usize| match prediction.scores[..] {
                    [only] => only * class as f64,
                    _ => prediction.scores[class],
                };
                match (self.bias.len(), &order[..]) {
                    (1, &[negative, positive]) => {
                        rival.scores.push(score(positive) - score(negative))
                    }
                    _ => rival.scores.extend(order.iter().map(|&class| score(class))),
                }
            } else {
                rival.scores.extend(order.iter().map(|&target| prediction.values[target]));
                self.loss().link(&mut rival.scores[first..]);
            }
            if !rival.scores[first..].iter().all(|score| score.is_finite()) {
                return Err(FitError::RivalOutOfRange(scored.place));
            }
            rival.places.push(scored.place);
            Ok(())
        })?;
        Ok(rival)
    }

    /// The place in `other` of each of its classes or targets, if the two have the same.
    fn places_in(&self, other: &Self) -> Option<Vec<usize>> {
        let follow_up = |model: &Self| {
            let columns = model.baselines()?.columns.clone();
            Some((columns.event, columns.positive, columns.start, columns.strata))
        };
        if follow_up(self) != follow_up(other) {
            return None;
        }
        let targets = find_names(&other.targets, &self.targets).ok();
        let targets = targets.filter(|found| found.len() == other.targets.len())?;
        match (self.classes(), other.classes()) {
            (None, None) => Some(targets),
            (Some(own), Some(others)) if own.len() == others.len() => own
                .iter()
                .map(|class| find_level(others, class, other.encoding().matching))
                .collect(),
            _ => None,
        }
    }
}

/// Builds an [`Against`] a row at a time.
pub(super) struct RivalTally<'r> {
    rival: &'r Rival,
    next: usize,
    /// The rival's error, and the model's less that.
    means: Means,
    double_lift: BreakdownTally,
    /// A Cox model's scores, whose errors are known only at the end.
    waiting: Vec<f64>,
}

impl<'r> RivalTally<'r> {
    pub(super) fn new(rival: &'r Rival) -> Self {
        Self {
            rival,
            next: 0,
            means: Means::new(2, false),
            double_lift: BreakdownTally::default(),
            waiting: Vec::new(),
        }
    }

    /// Takes the row that `scorer` was last given, on which `model` has this `error`. Its `totals` get the rival's.
    pub(super) fn add(
        &mut self,
        model: &Model,
        scorer: &mut Scorer,
        scored: &ScoredRow,
        error: f64,
        totals: &mut Totals,
    ) -> Result<(), FitError> {
        let (rest, outputs) = (&self.rival.places[self.next..], scored.scores.len());
        let skipped = rest.iter().position(|&place| place == scored.place);
        let row = self.next + skipped.ok_or(FitError::RivalLacksRow(scored.place))?;
        let width = outputs + usize::from(model.baselines.is_some());
        let scores =
            self.rival.scores.get(row * width..(row + 1) * width).ok_or(FitError::OtherColumns)?;
        self.next = row + 1;
        if let (Some(_), &[score, expected]) = (&model.baselines, scores) {
            self.waiting.push(score);
            totals.rival = expected;
        } else {
            let (other, others) = scorer.judge(model, scored, scores);
            self.means.add(scored.weight, 0, &[other, error - other]);
            // Of a quantile, a breakdown has the share of the rows that are below it.
            totals.rival =
                if model.quantile().is_some() { others.actual } else { others.predicted };
        }
        let has_one_figure =
            outputs == 1 || model.classes().is_some_and(|classes| classes.len() == 2);
        if has_one_figure && model.quantile().is_none() {
            let gap = match model.link() {
                Link::Identity => (totals.predicted - totals.rival) / totals.weight,
                _ => totals.predicted / totals.rival,
            };
            self.double_lift.add(Key::Number(if gap.is_nan() { 1.0 } else { gap }), totals);
        }
        Ok(())
    }

    /// `scorer` has been given the same rows.
    pub(super) fn finish(mut self, scorer: &Scorer) -> Result<Against, FitError> {
        for [error, other, weight] in scorer.survival_errors(&self.waiting)? {
            self.means.add(weight, 0, &[other, error - other]);
        }
        let means = self.means.finish();
        Ok(Against {
            error: means[0],
            comparison: Comparison::new(means[1], means[0].value, Pairing::Rows),
            double_lift: self.double_lift.finish("").groups,
        })
    }
}
