//! The validation curve: the folds' results pooled for each λ.

use risk_optim::OptimError;

use crate::scores::Means;
use crate::training::{Attempt, FoldResult, is_past_best};
use crate::{Estimate, PathPoint};

/// A scout's error is taken to be off by up to this many times the most that any was found to be.
const DOUBT: f64 = 4.0;

/// More rivals than this mean a curve that is flat within the scouts' errors, on which the choice makes no difference.
const MOST_REFITS: usize = 12;

/// Where that is hard work, no more than this are done again, whichever is then the best.
const MOST_LABOURED_REFITS: usize = 4;

/// A model is far past the best once it has these multiples of the best one's error and nonzero weights.
/// Where many features matter, the error often falls again after a smaller rise.
const FAR_ERROR: f64 = 1.03;
const FAR_WEIGHTS: f64 = 2.0;

pub(super) struct Curve {
    /// Largest λ first.
    pub(super) path: Vec<PathPoint>,
    pub(super) bias_only: Estimate,
    /// For each λ: its error less that with no weights, paired fold by fold.
    differences: Vec<(f64, Estimate)>,
    /// The point at λ = 0 or why there is none, if it was tried.
    pub(super) unregularised: Option<Result<PathPoint, OptimError>>,
    /// The largest positive λ that failed, and why. The path stops short of it.
    pub(super) failure: Option<(f64, OptimError)>,
    /// The λ at which some fold has only scouted, and the most that a full fit has moved such an error.
    scouted: Vec<f64>,
    largest_correction: f64,
    refits: usize,
    /// Whether some fold found it hard work to do a scout again.
    is_laboured: bool,
}

impl Curve {
    /// Pools `folds`, which all tried `lambdas`. A λ of zero is kept apart.
    pub(super) fn new(lambdas: &[f64], folds: &[FoldResult]) -> Self {
        let bias_only = pooled(folds, folds.iter().map(|fold| fold.bias_only).collect());
        let mut curve = Self {
            path: Vec::new(),
            bias_only,
            differences: Vec::new(),
            unregularised: None,
            failure: None,
            scouted: Vec::new(),
            largest_correction: 0.0,
            refits: 0,
            is_laboured: false,
        };
        for (index, &lambda) in lambdas.iter().enumerate() {
            let attempts: Result<Vec<Attempt>, _> =
                folds.iter().map(|fold| fold.attempts[index].clone()).collect();
            let point = attempts.map(|attempts| {
                let mean = |value: fn(&Attempt) -> f64| {
                    attempts.iter().map(value).sum::<f64>() / attempts.len() as f64
                };
                let difference = |(attempt, fold): (&Attempt, &FoldResult)| Estimate {
                    value: attempt.validation_error.value - fold.bias_only.value,
                    standard_error: None,
                };
                curve.differences.push((
                    lambda,
                    pooled(folds, attempts.iter().zip(folds).map(difference).collect()),
                ));
                if attempts.iter().any(|attempt| attempt.is_scout) {
                    curve.scouted.push(lambda);
                }
                curve.is_laboured |= attempts.iter().any(|attempt| attempt.is_laboured);
                let errors = attempts.iter().map(|attempt| attempt.validation_error).collect();
                PathPoint {
                    lambda,
                    train_error: mean(|attempt| attempt.train_error),
                    validation_error: pooled(folds, errors),
                    nonzero_weights: mean(|attempt| attempt.nonzero_weights as f64),
                }
            });
            match point {
                _ if lambda == 0.0 => curve.unregularised = Some(point),
                Ok(point) => curve.path.push(point),
                Err(error) => drop(curve.failure.get_or_insert((lambda, error))),
            }
        }
        curve
    }

    pub(super) fn extend(&mut self, more: Self) {
        self.failure = more.failure;
        self.unregularised = self.unregularised.take().or(more.unregularised);
        self.scouted.extend(more.scouted);
        self.is_laboured |= more.is_laboured;
        self.differences.extend(more.differences);
        self.path.extend(more.path);
        self.path.sort_by(|a, b| b.lambda.total_cmp(&a.lambda));
    }

    /// Whether the smallest λ is so far past the best that the grid can end.
    pub(super) fn is_far_past_best(&self) -> bool {
        let error = |point: &PathPoint| point.validation_error.value;
        let Some(last) = self.path.last() else { return false };
        let best = &self.path[self.least()];
        is_past_best(self.path.iter().map(error), self.bias_only.value)
            && error(last) > FAR_ERROR * error(best)
            && last.nonzero_weights >= FAR_WEIGHTS * best.nonzero_weights
    }

    /// The length of the path, without any λ at its end whose errors have overflowed.
    pub(super) fn scored(&self) -> usize {
        let is_finite = |point: &PathPoint| point.validation_error.value.is_finite();
        self.path.iter().rposition(is_finite).map_or(0, |last| last + 1)
    }

    pub(super) fn has_scouted(&self, lambda: f64) -> bool {
        self.scouted.contains(&lambda)
    }

    /// The λ that were only scouted, and could be the best or the largest within one standard error of it.
    pub(super) fn in_doubt(&self) -> Option<Vec<f64>> {
        let (least, simplest) = (self.path.get(self.least())?, self.within_one_standard_error());
        let Estimate { value, standard_error } = least.validation_error;
        let bar = value + DOUBT * self.largest_correction;
        let valley = self.second_valley().filter(|_| self.refits == 0);
        let could_win = |&(position, point): &(usize, &PathPoint)| {
            let allowance = if position <= simplest { standard_error.unwrap_or(0.0) } else { 0.0 };
            (point.validation_error.value <= bar + allowance || valley == Some(position))
                && self.has_scouted(point.lambda)
        };
        let mut points = Vec::from_iter(self.path.iter().enumerate().filter(could_win));
        // Those themselves come first, and then their nearest rivals.
        let firsts = [self.least(), simplest, valley.unwrap_or(simplest)];
        let distance =
            |position: usize| firsts.map(|first| first.abs_diff(position)).into_iter().min();
        points.sort_by_cached_key(|&(position, _)| distance(position));
        let chosen = points.iter().filter(|&&(position, _)| firsts.contains(&position)).count();
        points.truncate(if self.is_laboured {
            chosen.min(MOST_LABOURED_REFITS.saturating_sub(self.refits))
        } else {
            chosen.max(MOST_REFITS.saturating_sub(self.refits))
        });
        points.sort_by_key(|&(position, _)| position);
        Some(Vec::from_iter(points.iter().map(|(_, point)| point.lambda)))
            .filter(|all| !all.is_empty())
    }

    /// The lowest point past the least that lies over a standard error below a hill between them. Scouts come slowly into such a valley.
    fn second_valley(&self) -> Option<usize> {
        let (mut peak, mut lowest) = (f64::NEG_INFINITY, (f64::INFINITY, None));
        for (position, point) in self.path.iter().enumerate().skip(self.least()) {
            let Estimate { value, standard_error } = point.validation_error;
            peak = peak.max(value);
            if value + standard_error.unwrap_or(0.0) < peak && value < lowest.0 {
                lowest = (value, Some(position));
            }
        }
        lowest.1
    }

    /// Puts the `full` fits in the place of their scouts. If one failed, the path ends before it.
    pub(super) fn correct(&mut self, mut full: Self) {
        self.refits += full.path.len();
        for new in &full.path {
            if let Some(position) = self.path.iter().position(|old| old.lambda == new.lambda) {
                let change =
                    self.path.remove(position).validation_error.value - new.validation_error.value;
                self.largest_correction = self.largest_correction.max(change.abs());
            }
            self.scouted.retain(|&lambda| lambda != new.lambda);
            self.differences.retain(|&(lambda, _)| lambda != new.lambda);
        }
        if let Some((failed, _)) = full.failure {
            self.path.retain(|point| point.lambda > failed);
        }
        full.failure = full.failure.or(self.failure.take());
        self.extend(full);
    }

    /// The error at `lambda` less that with no weights, paired fold by fold.
    pub(super) fn difference(&self, lambda: f64) -> Option<Estimate> {
        self.differences.iter().find(|&&(own, _)| own == lambda).map(|&(_, difference)| difference)
    }

    /// The position of the least error. Of equal errors, the larger λ wins.
    pub(super) fn least(&self) -> usize {
        let error = |index: usize| self.path[index].validation_error.value;
        let is_better =
            |index: usize, best: usize| error(index) < error(best) || error(best).is_nan();
        (0..self.path.len())
            .fold(0, |best, index| if is_better(index, best) { index } else { best })
    }

    /// The position of the largest λ whose error is within one standard error of the least.
    pub(super) fn within_one_standard_error(&self) -> usize {
        let least = self.least();
        let Estimate { value, standard_error } = self.path[least].validation_error;
        let limit = value + standard_error.unwrap_or(0.0);
        self.path.iter().position(|point| point.validation_error.value <= limit).unwrap_or(least)
    }
}

/// The mean over all held-out rows, with the folds as the units of its standard error.
fn pooled(folds: &[FoldResult], errors: Vec<Estimate>) -> Estimate {
    if let [only] = errors[..] {
        return only;
    }
    let mut means = Means::new(1, false);
    folds.iter().zip(errors).for_each(|(fold, error)| means.add(fold.weight, 0, &[error.value]));
    means.finish()[0]
}
