//! From a fit's covariance to an interval for any of its effects.

use std::sync::Arc;

use risk_grad::Loadings;
use risk_optim::{Contrast, Covariance, Errors, NoInterval};
use statrs::distribution::{ContinuousCDF, Normal, StudentsT};

use super::contrast::merged;
use super::{Entry, Model, WeightRow};
use crate::spec::Intervals;

/// A level with fewer rows than this shows too little of its own noise, so its interval allows for that of the usual row.
const FEW_ROWS: usize = 30;

/// So does a level whose log ratio is less sure than this, which is that of four events, however many its rows.
const FEW_EVENTS_ERROR: f64 = 0.5;

/// Weighted Poisson rows with less dispersion than this are rates, and not repeats. Their intervals allow for the textbook error.
const RATES_DISPERSION: f64 = 0.5;

/// Past this many degrees of freedom, Student's t is the normal distribution to five digits.
const MANY_DEGREES: f64 = 1e5;

/// The values of a curve move together, and count as at most this many findings.
const CURVE_FINDINGS: usize = 10;

/// How sure one effect is, on the scale of the scores.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Interval {
    /// Its standard error.
    pub standard_error: f64,
    /// The lower end.
    pub low: f64,
    /// The upper end. With an L1 part, the two lie around the effect with its shrinkage undone.
    pub high: f64,
    /// The two-sided p-value for no effect, if the fit had no penalty and no search for terms.
    pub p_value: Option<f64>,
    /// The same figure for any fit. It only ranks effects.
    tail: f64,
}

/// What a fit knows of how sure it is. It is not saved.
#[derive(Debug)]
pub struct Uncertainty {
    /// What was asked for.
    pub settings: Intervals,
    covariance: Result<Covariance, NoInterval>,
    /// The place of the first of the terms' features, and how the solver mixed them.
    mixing: Option<(usize, Arc<Loadings>)>,
    has_p_values: bool,
    /// For each output, the standard errors from the centre to each end.
    reaches: Vec<f64>,
}

impl Uncertainty {
    pub(crate) fn new(
        settings: Intervals,
        covariance: Result<Covariance, NoInterval>,
        outputs: usize,
        mixing: Option<(usize, Arc<Loadings>)>,
        has_p_values: bool,
    ) -> Self {
        let reach = |output: usize| {
            Some(
                Student(covariance.as_ref().ok()?.degrees_of_freedom(output)).reach(settings.level),
            )
        };
        let reaches = (0..outputs).filter_map(reach).collect();
        Self { settings, covariance, mixing, has_p_values, reaches }
    }

    /// Why no effect has an interval, if none has.
    pub fn obstacle(&self) -> Option<NoInterval> {
        self.covariance.as_ref().err().copied()
    }

    /// The number of clusters, if the errors are clustered.
    pub fn clusters(&self) -> Option<usize> {
        self.covariance.as_ref().ok()?.clusters()
    }

    /// `contrast`, which is of the features of `model`, in those of its solver.
    fn for_solver(&self, model: &Model, contrast: &Contrast) -> Contrast {
        let mut weights = Vec::new();
        let mut directions = Vec::new();
        for &(feature, factor) in &contrast.weights {
            let place = model.feature_map().place(feature);
            match &self.mixing {
                Some((first, loadings)) if place >= *first => {
                    let (run, own) = loadings.of(place - first);
                    directions.resize(loadings.directions(), 0.0);
                    risk_grad::vector::add_scaled(&mut directions[run], factor, own);
                }
                _ => weights.push((place, factor)),
            }
        }
        let first = self.mixing.as_ref().map_or(0, |(first, _)| *first);
        weights.extend((first..).zip(directions).filter(|&(_, factor)| factor != 0.0));
        Contrast { weights: merged(weights), bias: contrast.bias }
    }

    /// For each output of `model`, the interval of `contrast`, with the `rows` that it rests on if it is a level's.
    pub(super) fn of(
        &self,
        model: &Model,
        contrast: &Contrast,
        rows: Option<usize>,
    ) -> Result<Vec<Interval>, NoInterval> {
        let covariance = self.covariance.as_ref().map_err(|&obstacle| obstacle)?;
        let (values, own) = (model.value_of(contrast), self.for_solver(model, contrast));
        let is_robust = self.settings.errors == Errors::Robust;
        let may_be_rates = model.settings.row_weights && model.loss().is_for_counts();
        let interval = |(output, value): (usize, &f64)| {
            let precision = covariance.of(&own, output)?;
            let mut error = precision.standard_error;
            let has_few_events = model.has_ratios() && precision.pooled_error > FEW_EVENTS_ERROR;
            if is_robust && rows.is_some_and(|rows| rows < FEW_ROWS || has_few_events) {
                error = error.max(precision.pooled_error);
            }
            let dispersion = covariance.dispersion(output);
            if is_robust && may_be_rates && dispersion < RATES_DISPERSION {
                error = error.max(precision.pooled_error / dispersion.sqrt());
            }
            let (centre, reach) = (value + precision.shift, self.reaches[output] * error);
            let tail = Student(covariance.degrees_of_freedom(output)).tail(if centre == 0.0 {
                0.0
            } else {
                centre / error
            });
            Ok(Interval {
                standard_error: precision.standard_error,
                low: centre - reach,
                high: centre + reach,
                p_value: self.has_p_values.then_some(tail),
                tail,
            })
        };
        values.iter().enumerate().map(interval).collect()
    }
}

/// Student's t with so many degrees of freedom.
struct Student(f64);

impl Student {
    fn distribution(&self) -> Option<StudentsT> {
        StudentsT::new(0.0, 1.0, self.0).ok().filter(|_| self.0 < MANY_DEGREES)
    }

    /// The t with this share of the distribution between it and its negative.
    fn reach(&self, level: f64) -> f64 {
        let below = 0.5 + level / 2.0;
        self.distribution()
            .map_or_else(|| Normal::standard().inverse_cdf(below), |own| own.inverse_cdf(below))
    }

    /// The share that lies further from zero than `t`.
    fn tail(&self, t: f64) -> f64 {
        2.0 * self
            .distribution()
            .map_or_else(|| Normal::standard().sf(t.abs()), |own| own.sf(t.abs()))
    }
}

impl Model {
    /// How sure its fit was, if intervals were [asked for](crate::Estimator::intervals). A model that was loaded has none.
    pub fn uncertainty(&self) -> Option<&Uncertainty> {
        self.uncertainty.as_deref()
    }

    /// The intervals of the weights of one `feature` as they stand, if it has any. A level or a flag has its count of `rows`.
    pub fn feature_intervals(
        &self,
        feature: usize,
        rows: Option<usize>,
    ) -> Option<Result<Vec<Interval>, NoInterval>> {
        let uncertainty = self.uncertainty().filter(|_| feature < self.weights.ncols())?;
        let contrast = Contrast { weights: vec![(feature, 1.0)], bias: 0.0 };
        Some(uncertainty.of(self, &contrast, rows))
    }

    /// For a model of counts or amounts that has intervals, Pearson's dispersion of each output. For Poisson, 1 says that the
    /// counts vary as much as that loss expects.
    pub fn dispersion(&self) -> Option<Vec<f64>> {
        let covariance = self.uncertainty()?.covariance.as_ref().ok()?;
        let has_one = self.loss().variance_power().is_some() || self.loss().is_for_counts();
        has_one.then(|| (0..self.bias.len()).map(|output| covariance.dispersion(output)).collect())
    }

    /// Each column that has intervals in its weight `table`, and whether its effect is clearly not zero. That takes one
    /// interval that misses zero even when it is widened for the number of them that the column has.
    pub fn findings(&self, table: &[WeightRow]) -> Vec<(usize, bool)> {
        let Some(uncertainty) = self.uncertainty() else { return Vec::new() };
        let mut findings = Vec::new();
        for rows in table.chunk_by(|a, b| a.column() == b.column()) {
            let intervals =
                rows.iter().filter_map(|row| row.intervals.as_ref()?.as_ref().ok()).flatten();
            let tails: Vec<f64> = intervals.map(|interval| interval.tail).collect();
            if let Some(column) = rows[0].column().filter(|_| !tails.is_empty()) {
                let is_curve = matches!(rows[0].entry(), Some(Entry::Value(_)));
                let count = if is_curve {
                    tails.len().min(CURVE_FINDINGS * self.bias.len())
                } else {
                    tails.len()
                };
                let bar = (1.0 - uncertainty.settings.level) / count as f64;
                findings.push((column, tails.iter().any(|&tail| tail < bar)));
            }
        }
        findings
    }
}
