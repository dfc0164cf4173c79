//! Paths on many features: solve on the few that may matter, then prove that the rest stay zero.
//!
//! A subproblem's certificate holds for the whole problem if no feature outside it has a slope past
//! its kink. One pass checks that for several λ at once.

use std::collections::VecDeque;
use std::sync::Arc;

use ndarray::Axis;
use risk_grad::{Affine, Form};

use crate::certificate::{Correction, DualSlopes};
use crate::lasso::Lasso;
use crate::newton::{Effort, Newton};
use crate::pace::Pace;
use crate::plan::SPARSE_HESSIAN_LIMIT;
use crate::problem::{Curved, Point, Problem};
use crate::tolerances::NullSizes;
use crate::{Fit, OptimError, Start};

/// How many λ share one working set and one check.
pub(crate) const BATCH: usize = 6;

/// How many zero features a working set holds, at the least.
const SPARE_FEATURES: usize = 100;

/// The most that λ falls between two solves. Longer jumps bring in features that do not stay.
const LEAST_RATIO: f64 = 0.8;

/// The same for hasty scouts, which need not find the right features.
const HASTY_RATIO: f64 = 0.4;

pub(crate) struct WorkingSet<'a> {
    pub(crate) problem: Problem<'a>,
    sizes: NullSizes,
    /// The last optimum, and its λ.
    theta: Affine,
    lambda: f64,
    /// The λ at which the first feature enters.
    first_lambda: f64,
    /// The features in the set, in rising order.
    features: Vec<usize>,
    /// For every feature, the λ at which it would enter if the slopes stayed as they last were.
    entries: Vec<f64>,
    /// What the last solve cost.
    pub(crate) effort: Effort,
}

/// A subproblem's optimum, with the correction behind its certificate.
type Attempt = (Fit, Correction);

impl<'a> WorkingSet<'a> {
    /// Starts from the `origin`, or from the `last` optimum.
    pub(crate) fn new(
        problem: Problem<'a>,
        sizes: NullSizes,
        origin: Point,
        last: Option<Affine>,
    ) -> Self {
        let entries = entries(&problem, &origin.gradient, 0.0);
        let first_lambda =
            entries.iter().copied().filter(|entry| entry.is_finite()).fold(0.0, f64::max);
        let lambda = if last.is_some() { 0.0 } else { first_lambda };
        let theta = last.unwrap_or(origin.theta);
        let features = (0..theta.features()).filter(|&feature| uses(&theta, feature)).collect();
        Self {
            problem,
            sizes,
            theta,
            lambda,
            first_lambda,
            features,
            entries,
            effort: Effort::default(),
        }
    }

    /// Adds the optimum at each of `lambdas` to `fits`, as far as they succeed.
    pub(crate) async fn solve(
        &mut self,
        lambdas: &[f64],
        fits: &mut Vec<Fit>,
    ) -> Result<(), OptimError> {
        let mut stops = self.with_stepping_stones(lambdas);
        while !stops.is_empty() {
            self.add_spare_features();
            let batch = Vec::from_iter(stops.iter().take(BATCH).copied());
            let attempts = self.attempt(&batch).await?;
            let checks = self.dual_gradients(&attempts).await?;

            let width = attempts.last().and_then(|(_, correction)| correction.width);
            if let Some(width) = width.filter(|_| self.problem.pace.is_scouting()) {
                self.problem.smooth(width);
            }
            let furthest = attempts.last().map(|(fit, _)| fit.model.clone());
            let mut has_advanced = false;
            let mut is_spoilt = false;
            let mut spoilers = Vec::new();
            for (((fit, _), gradient), (lambda, is_wanted)) in
                attempts.into_iter().zip(checks).zip(batch)
            {
                let rounding = self.sizes.tolerances(&fit.model, &self.problem.features).slope;
                self.entries = entries(&self.problem, &gradient, rounding);
                if is_spoilt {
                    continue;
                }
                let is_spoiler = |&(feature, &entry): &(usize, &f64)| {
                    entry > lambda && self.features.binary_search(&feature).is_err()
                };
                spoilers = self
                    .entries
                    .iter()
                    .enumerate()
                    .filter(is_spoiler)
                    .map(|(feature, &entry)| (feature, entry))
                    .collect();
                is_spoilt = !spoilers.is_empty();
                if !is_spoilt {
                    has_advanced = true;
                    self.theta.clone_from(&fit.model);
                    self.lambda = lambda;
                    stops.pop_front();
                    if is_wanted {
                        fits.push(self.finished(fit));
                    }
                    self.problem.report(1.0 - stops.len() as f64 / (stops.len() + BATCH) as f64);
                }
            }
            // Features that spoilt a λ come first.
            spoilers.into_iter().for_each(|(feature, entry)| {
                self.entries[feature] = self.entries[feature].max(entry)
            });
            // The set shrinks only after progress, so the search must end.
            if let Some(furthest) = furthest.filter(|_| has_advanced) {
                self.features
                    .retain(|&feature| uses(&furthest, feature) || uses(&self.theta, feature));
            }
        }
        Ok(())
    }

    /// Whether steps on all the features would cost little more. They need no checks, and keep their Hessian from λ to λ.
    pub(crate) fn is_outgrown(&self) -> bool {
        let used = self.features.len() + self.spare();
        !self.problem.is_quadratic()
            && 2 * used >= self.entries.len()
            && self.suits_hessian(&self.problem)
    }

    fn suits_hessian(&self, narrow: &Problem) -> bool {
        if self.problem.size().is_sparse {
            narrow.size().parameters <= SPARSE_HESSIAN_LIMIT
        } else {
            narrow.size().suits_hessian()
        }
    }

    fn spare(&self) -> usize {
        SPARE_FEATURES + self.features.len() / 2
    }

    /// For each of `attempts`, the gradient in every feature of the dual point that certified it.
    async fn dual_gradients(&self, attempts: &[Attempt]) -> Result<Vec<Affine>, OptimError> {
        let (problem, mut gradients) = (&self.problem, Vec::new());
        if let Some(events) = &problem.events {
            for (fit, Correction { step, .. }) in attempts {
                gradients.push(
                    problem.dual_point(events, &fit.model, step.as_ref(), None).await?.gradient,
                );
            }
            return Ok(gradients);
        }
        let dual = |(fit, Correction { bias_step, step, width }): &Attempt| {
            let smoothed = width.and_then(|width| problem.loss.smoothed(width));
            let loss = smoothed.map_or_else(|| Arc::clone(&problem.loss), |loss| loss as _);
            let to_view = |theta| problem.scaling.to_view(theta);
            let rule = DualSlopes { loss, bias_step: bias_step.clone(), scale: None };
            (to_view(&fit.model), step.as_ref().map(to_view), rule)
        };
        for mut pulled in problem.view.pull_back_each(attempts.iter().map(dual).collect()).await? {
            problem.standardise_gradient(&mut pulled.gradient);
            gradients.push(pulled.gradient);
        }
        Ok(gradients)
    }

    fn finished(&self, fit: Fit) -> Fit {
        let mut model = self.problem.scaling.to_raw(&fit.model);
        self.problem.remove_shifts(&mut model, false);
        Fit { model, ..fit }
    }

    /// `lambdas`, marked as wanted, with more between any two that are far apart.
    fn with_stepping_stones(&self, lambdas: &[f64]) -> VecDeque<(f64, bool)> {
        let mut stops = VecDeque::new();
        let mut reached = self.lambda;
        let ratio = if self.problem.pace == Pace::Hasty { HASTY_RATIO } else { LEAST_RATIO };
        for &lambda in lambdas {
            // Far down the path the set of features hardly changes any more.
            while reached * ratio > lambda && reached > 1e-4 * self.first_lambda {
                reached *= ratio;
                stops.push_back((reached, false));
            }
            reached = reached.min(lambda);
            stops.push_back((lambda, true));
        }
        stops
    }

    /// Adds the features that are nearest to entering.
    fn add_spare_features(&mut self) {
        let is_outside = |feature: &usize| self.features.binary_search(feature).is_err();
        let mut others: Vec<usize> = (0..self.entries.len()).filter(is_outside).collect();
        let spare = self.spare();
        if spare < others.len() {
            others.select_nth_unstable_by(spare, |&a, &b| {
                self.entries[b].total_cmp(&self.entries[a]).then(a.cmp(&b))
            });
            others.truncate(spare);
        }
        self.features.append(&mut others);
        self.features.sort_unstable();
        self.problem.features.complete_blocks(&mut self.features);
    }

    /// The optimum on the set alone at each of `stops`, as standardised weights of all features. Those that are not wanted are only scouted.
    async fn attempt(&mut self, stops: &[(f64, bool)]) -> Result<Vec<Attempt>, OptimError> {
        let narrow = self.problem.restricted(&self.features).await?;
        let start = Affine::new(
            self.theta.weights().select(Axis(1), &self.features).view(),
            self.theta.bias(),
        )?;
        let is_sparse = self.problem.size().is_sparse;
        let suits_hessian = self.suits_hessian(&narrow);
        let scaling = Arc::clone(&narrow.scaling);
        let mut results = Vec::new();
        let pace = |is_wanted: bool| match self.problem.pace {
            Pace::Certifying if !is_wanted => Pace::Usual,
            pace => pace,
        };
        let are_outputs_apart = narrow.outputs() == 1 || narrow.features.blocks.is_empty();
        if narrow.is_quadratic() && are_outputs_apart && suits_hessian && !is_sparse {
            let moments = Arc::new(narrow.view.moments(Form::Gram)?);
            let mut lasso = Lasso::new(narrow, moments, &start);
            for &(lambda, is_wanted) in stops {
                lasso.problem.pace = pace(is_wanted);
                results.push(lasso.solve(lambda).map(|fit| (fit, Correction::default())));
            }
            self.effort = lasso.effort;
        } else {
            let point = narrow.evaluate(start, Curved::NoRows).await?;
            let start = if suits_hessian { Start::Hessian } else { Start::Diagonal };
            let mut newton = Newton::new(narrow, point, self.sizes, start, suits_hessian)?;
            for &(lambda, is_wanted) in stops {
                newton.problem.pace = pace(is_wanted);
                if results.last().is_none_or(Result::is_ok) {
                    results.push(
                        newton
                            .solve(lambda)
                            .await
                            .map(|(fit, certificate)| (fit, certificate.correction)),
                    );
                }
            }
            self.effort = newton.effort;
        }
        let widened = |fit: Fit| Fit {
            model: self.problem.confined(self.widened(&scaling.to_standardised(&fit.model))),
            ..fit
        };
        let results = results.into_iter().map(|result| match result {
            // A bound for a few features says nothing of the whole problem.
            Err(OptimError::NotCertified { best }) => {
                let best = self.finished(Fit { gap_bound: None, ..widened(*best) });
                Err(OptimError::NotCertified { best: Box::new(best) })
            }
            result => result.map(|(fit, correction)| {
                let step = correction.step.as_ref().map(|step| self.widened(step));
                (widened(fit), Correction { step, ..correction })
            }),
        });
        results.collect()
    }

    fn widened(&self, narrow: &Affine) -> Affine {
        let mut model = self.problem.zeros();
        model.split_mut().1.copy_from_slice(narrow.split().1);
        let mut weights = model.weights_mut();
        for ((output, position), &weight) in narrow.weights().indexed_iter() {
            weights[[output, self.features[position]]] = weight;
        }
        model
    }
}

fn uses(model: &Affine, feature: usize) -> bool {
    model.weights().column(feature).iter().any(|&weight| weight != 0.0)
}

/// For each feature, the λ below which one of its weights would leave zero under `gradient`,
/// which is allowed its `rounding`.
pub(crate) fn entries(problem: &Problem, gradient: &Affine, rounding: f64) -> Vec<f64> {
    let (penalties, sizes) = (problem.penalties(1.0), &problem.features.sizes);
    let kinks = problem.features.kinks.get_or_init(|| {
        (0..sizes.len())
            .map(|feature| [1.0, -1.0].map(|slope| penalties.entry(feature, slope)))
            .collect()
    });
    let mut entries = vec![0.0; gradient.features()];
    for slopes in (0..gradient.outputs()).map(|output| gradient.weights_of(output)) {
        for (((entry, slope), size), kinks) in entries.iter_mut().zip(slopes).zip(sizes).zip(kinks)
        {
            // 0·∞ is NaN, which `max` passes over.
            let excess = (slope.abs() - rounding * size).max(0.0);
            *entry = (excess * kinks[usize::from(*slope < 0.0)]).max(*entry);
        }
    }
    for block in penalties.blocks() {
        let entry = block.entry(gradient.parameters(), rounding);
        block.features.iter().for_each(|&feature| entries[feature] = entry);
    }
    entries
}
