//! Builds [`Scores`] a row at a time.

use std::cmp::Ordering;

use std::sync::Arc;

use risk_core::TargetKind;
use risk_data::features::Coded;
use risk_data::split::Stretches;
use risk_data::survival::FollowUp;
use risk_data::{Offset, Place};

use crate::scores::{
    BreakdownTally, COARSE_RANKS, ClassTally, Comparison, Coverage, HarmfulRow, Key, Largest,
    Means, Metrics, Pairing, Period, Ranking, RegressionTally, RowLabel, Scores, SurvivalTally,
    Totals, decide,
};
use crate::{FitError, Model};

/// The targets whose rows are ranked.
const RANKED_TARGETS: usize = 3;

/// The columns that a report draws.
const FOLLOWED_COLUMNS: usize = 16;

/// A quantile within this share of its training loss of a target rests on it. Only the solver's last digits part them.
const TIE: f64 = 1e-6;

/// On which side of its prediction a target lies.
fn side(model: &Model, actual: f64, predicted: f64) -> Ordering {
    let margin = model.quantile().map_or(0.0, |_| TIE * model.certificate().empirical_risk);
    if (actual - predicted).abs() <= margin {
        Ordering::Equal
    } else {
        actual.total_cmp(&predicted)
    }
}

enum Tally {
    Regression(Vec<RegressionTally>),
    Classification(ClassTally),
    Survival(SurvivalTally),
}

/// A labelled row, and what a model makes of it.
#[derive(Clone, Copy)]
pub(crate) struct ScoredRow<'r> {
    /// With the offset.
    pub(crate) scores: &'r [f64],
    pub(crate) offset: f64,
    /// The ends of each target's prediction interval, if there are any.
    pub(crate) intervals: &'r [[f64; 2]],
    pub(crate) cells: &'r [Coded],
    /// The targets, in which a class is a position.
    pub(crate) actual: &'r [f64],
    /// For a Cox model, in place of those.
    pub(crate) follow_up: Option<FollowUp>,
    pub(crate) weight: f64,
    /// Which of the independent units it is in.
    pub(crate) unit: usize,
    pub(crate) time: Option<f64>,
    pub(crate) row: usize,
    pub(crate) place: Place,
}

/// Its rows may be scored by several models of the same targets, as those of the folds are.
pub(crate) struct Scorer {
    pairing: Pairing,
    /// Whether predictions are to match what came true on average, as a quantile's are not.
    predicts_means: bool,
    rows: usize,
    /// The model's error, the baseline's, their difference, and the first prediction less what came true.
    means: Means,
    tally: Tally,
    harmful_rows: Largest<HarmfulRow>,
    /// For each: the weight of its rows, and their weighted totals of what came true and was predicted.
    periods: (Stretches, Vec<[f64; 3]>),
    /// With weighted totals in place of means.
    coverage: Vec<Coverage>,
    /// Some columns of the one model that scores all the rows.
    along: Vec<(usize, String, BreakdownTally)>,
    targets: Vec<f64>,
    /// The model's scores and then its predictions, and the same for the baseline.
    responses: [Vec<f64>; 2],
    slopes: Vec<f64>,
}

impl Scorer {
    /// For the targets of `model`. Rows that have times are also summed over `periods`.
    pub(crate) fn new(model: &Model, pairing: Pairing, periods: Stretches) -> Self {
        let tally = match model.classes() {
            _ if let Some(baselines) = &model.baselines => {
                Tally::Survival(SurvivalTally::new(Arc::clone(baselines)))
            }
            Some(classes) => {
                Tally::Classification(ClassTally::new(classes.len(), model.threshold()))
            }
            None => {
                let ranking =
                    |target: usize| (target < RANKED_TARGETS).then(|| Ranking::new(COARSE_RANKS));
                Tally::Regression(
                    (0..model.targets().len()).map(ranking).map(RegressionTally::new).collect(),
                )
            }
        };
        let totals = vec![[0.0; 3]; periods.starts.len()];
        Self {
            pairing,
            predicts_means: model.quantile().is_none(),
            rows: 0,
            means: Means::new(4, pairing != Pairing::Rows),
            tally,
            harmful_rows: Largest::default(),
            periods: (periods, totals),
            coverage: match &model.interval {
                Some((level, reaches)) => {
                    vec![Coverage { level: *level, share: 0.0, mean_width: 0.0 }; reaches.len()]
                }
                None => Vec::new(),
            },
            along: Vec::new(),
            targets: Vec::new(),
            responses: Default::default(),
            slopes: Vec::new(),
        }
    }

    /// Also breaks the rows down along the strongest columns of `model`, which is to score them all.
    pub(crate) fn along_columns(mut self, model: &Model) -> Self {
        // What came true of a quantile or a hazard is not on the scale of its effects.
        if !self.predicts_means || model.baselines.is_some() {
            return self;
        }
        let columns = &model.encoding().columns;
        for importance in model.training_importances() {
            let column = columns.iter().position(|column| column.name() == importance.name);
            self.along
                .extend(column.map(|column| (column, importance.name, BreakdownTally::exact())));
            if self.along.len() == FOLLOWED_COLUMNS {
                break;
            }
        }
        self
    }

    /// Returns the row's error, and what it adds to a breakdown.
    pub(crate) fn add(&mut self, model: &Model, scored: ScoredRow) -> (f64, Totals) {
        let ScoredRow { offset, actual, weight, unit, time, row, place, .. } = scored;
        if let (Tally::Survival(tally), Some(follow_up)) = (&mut self.tally, scored.follow_up) {
            let totals = model.event_totals(&scored);
            let label = RowLabel { unit, row, place };
            tally.add(
                follow_up,
                [scored.scores[0], offset, weight],
                label,
                [totals.predicted, totals.actual],
            );
            self.rows += 1;
            return (0.0, totals);
        }
        let [error, baseline_error] = self.errors(model, &scored);
        let totals = self.totals(model, &scored);
        for (column, _, tally) in &mut self.along {
            tally.add(model.key_of(*column, scored.cells[*column]), &totals);
        }
        let [own, baseline] = &self.responses;
        // Of two classes, the probability of the positive one.
        let predicted = own[usize::from(model.classes().is_some())];
        let harm = error - baseline_error;
        self.means.add(weight, unit, &[error, baseline_error, harm, predicted - actual[0]]);
        self.rows += 1;
        for ((coverage, [lower, upper]), target) in
            self.coverage.iter_mut().zip(scored.intervals).zip(actual)
        {
            coverage.share += weight * f64::from((lower..=upper).contains(&target));
            coverage.mean_width += weight * (upper - lower);
        }
        let miss = model.classes().is_none().then_some((actual[0], predicted));
        self.harmful_rows
            .add(weight * harm, HarmfulRow { row, place, miss, share: weight * error });
        let (periods, sums) = &mut self.periods;
        if let Some(totals) =
            time.filter(|time| !time.is_nan()).and_then(|time| sums.get_mut(periods.position(time)))
        {
            for (total, value) in totals.iter_mut().zip([1.0, actual[0], predicted]) {
                *total += weight * value;
            }
        }
        match &mut self.tally {
            Tally::Classification(tally) => tally.add(own, baseline, actual[0] as usize, weight),
            Tally::Survival(_) => {}
            Tally::Regression(tallies) => {
                let exposure = exposure_of(model, offset);
                for (output, tally) in tallies.iter_mut().enumerate() {
                    tally.add(actual[output], own[output], baseline[output], weight, exposure);
                    tally.add_side(side(model, actual[output], own[output]), weight);
                }
            }
        }
        (error, totals)
    }

    /// The error of other `scores` on the row that was last added, and what they add to a breakdown.
    pub(crate) fn judge(
        &mut self,
        model: &Model,
        scored: &ScoredRow,
        scores: &[f64],
    ) -> (f64, Totals) {
        let scored = ScoredRow { scores, ..*scored };
        (self.errors(model, &scored)[0], self.totals(model, &scored))
    }

    /// Of the predictions in the responses.
    fn totals(
        &self,
        model: &Model,
        &ScoredRow { actual, weight, offset, .. }: &ScoredRow,
    ) -> Totals {
        let [actual, predicted] = match (model.classes(), &self.responses[0][..]) {
            (None, values) if let Some(quantile) = model.quantile() => {
                [f64::from(side(model, actual[0], values[0]).is_lt()), quantile]
            }
            (None, values) => [actual[0], values[0]],
            (Some(_), &[_, positive]) => [actual[0], positive],
            (Some(_), all) => {
                let likeliest = decide(all, None);
                [f64::from(likeliest as f64 == actual[0]), all[likeliest]]
            }
        };
        Totals::of_row(weight, exposure_of(model, offset), actual, predicted)
    }

    /// For a Cox model, each row's error under its own scores and under these `others`, and its weight.
    pub(crate) fn survival_errors(&self, others: &[f64]) -> Result<Vec<[f64; 3]>, FitError> {
        let Tally::Survival(tally) = &self.tally else { return Ok(Vec::new()) };
        let spells = tally.spells()?;
        let [own, other] = [&tally.scores, others].map(|scores| tally.errors(scores, &spells));
        Ok((0..own.len()).map(|row| [own[row], other[row], tally.weights[row]]).collect())
    }

    /// The error of `model` on one row, and that of its baseline. Their predictions are left in the responses.
    fn errors(
        &mut self,
        model: &Model,
        &ScoredRow { scores, offset, actual, .. }: &ScoredRow,
    ) -> [f64; 2] {
        let Self { targets, responses, slopes, .. } = self;
        let (loss, description) = (model.loss(), model.settings().loss().description());
        targets.clear();
        match description.target {
            TargetKind::Classes => {
                targets.extend((0..scores.len()).map(|class| f64::from(actual[0] == class as f64)))
            }
            _ => targets.extend(actual),
        }
        slopes.clear();
        slopes.resize(targets.len(), 0.0);
        let least_loss = -loss.conjugate(slopes, targets);
        scores.clone_into(&mut responses[0]);
        responses[1].clear();
        responses[1].extend(model.baseline().iter().map(|bias| bias + offset));
        let scale = description.error_scale * (model.settings().exposure_power * offset).exp();
        responses.each_mut().map(|response| {
            let excess = loss.value_and_gradient(response, targets, slopes) - least_loss;
            loss.inverse_link(response);
            scale * excess.clamp(0.0, f64::INFINITY)
        })
    }

    pub(crate) fn finish(mut self) -> Result<Scores, FitError> {
        if self.rows == 0 {
            return Err(risk_data::DataError::NoRows.into());
        }
        if let Tally::Survival(tally) = &self.tally {
            let errors = self.survival_errors(&tally.offsets)?;
            for ([error, baseline, weight], &RowLabel { unit, row, place }) in
                errors.into_iter().zip(&tally.labels)
            {
                self.means.add(weight, unit, &[error, baseline, error - baseline, 0.0]);
                self.harmful_rows.add(
                    weight * (error - baseline),
                    HarmfulRow { row, place, miss: None, share: weight * error },
                );
            }
        }
        let weight = self.means.weight();
        let means = self.means.finish();
        let [error, baseline_error, difference, excess] = [0, 1, 2, 3].map(|mean| means[mean]);
        if !error.value.is_finite() {
            return Err(FitError::NotFinite { place: None, column: None });
        }
        let (metrics, is_one_figure) = match self.tally {
            Tally::Regression(tallies) => {
                let is_one = tallies.len() == 1 && self.predicts_means;
                (
                    Metrics::Regression(tallies.into_iter().map(RegressionTally::finish).collect()),
                    is_one,
                )
            }
            Tally::Classification(tally) => {
                let metrics = tally.finish();
                let is_one = metrics.confusion.nrows() == 2;
                (Metrics::Classification(metrics), is_one)
            }
            Tally::Survival(tally) => (Metrics::Survival(tally.finish(&tally.spells()?)), false),
        };
        let period = |(start, [weight, actual, predicted]): (f64, [f64; 3])| {
            (is_one_figure && weight > 0.0).then(|| Period {
                start,
                actual: actual / weight,
                predicted: predicted / weight,
            })
        };
        let comparison = Comparison::new(difference, baseline_error.value, self.pairing);
        Ok(Scores {
            rows: self.rows,
            error,
            baseline_error,
            comparison: comparison.blaming(self.harmful_rows, weight * error.value),
            overshoot: is_one_figure.then_some(excess),
            over_time: self
                .periods
                .0
                .starts
                .into_iter()
                .zip(self.periods.1)
                .filter_map(period)
                .collect(),
            metrics,
            along: self.along.into_iter().map(|(_, name, tally)| tally.finish(&name)).collect(),
            coverage: self
                .coverage
                .into_iter()
                .map(|own| Coverage {
                    share: own.share / weight,
                    mean_width: own.mean_width / weight,
                    ..own
                })
                .collect(),
        })
    }
}

/// That of a row with this `offset`, or 1 if `model` takes none.
fn exposure_of(model: &Model, offset: f64) -> f64 {
    if model.offset().is_some_and(Offset::is_exposure) { offset.exp() } else { 1.0 }
}

impl Model {
    /// For a Cox model: a row's event, beside the events that its follow-up was to be expected to have.
    pub(super) fn event_totals(&self, scored: &ScoredRow) -> Totals {
        let both = scored.follow_up.and_then(|row| {
            Some([f64::from(row.is_event), self.baselines()?.expected(scored.scores[0], &row)?])
        });
        let [actual, expected] = both.unwrap_or_default();
        Totals::of_row(scored.weight, 1.0, actual, expected)
    }

    /// The `cell` of the `column` at this position, as a breakdown takes it.
    pub(super) fn key_of(&self, column: usize, cell: Coded) -> Key<'_> {
        let learnt = &self.encoding().columns[column];
        match cell {
            Coded::Number(days) if learnt.clock().is_some() => Key::Date(days),
            Coded::Number(number) => Key::Number(number),
            Coded::Level(level) => Key::Level(&learnt.levels()[level].name),
            Coded::Missing => Key::Missing,
            Coded::Unseen => Key::Unseen,
        }
    }
}
