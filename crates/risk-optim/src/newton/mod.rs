//! Any loss with any penalty, by quasi-Newton steps on the standardised parameters. Each step is
//! one pass over the rows.

mod diagonal;
mod forecast;
mod history;
mod kronecker;
mod line_search;
mod metric;
mod rotation;
mod unpenalised;

use risk_core::ObjectiveValue;
use risk_grad::Affine;
use risk_grad::vector::dot;

use crate::certificate::{Certificate, estimate_gap};
use crate::linalg::largest_magnitude;
use crate::penalties::{Face, Penalties};
use crate::problem::{Curved, Point, Problem};
use crate::tolerances::{NullSizes, Tolerances};
use crate::{Fit, OptimError, Start};
use forecast::Forecast;
use line_search::{Line, moved};
use metric::Metric;
pub(crate) use rotation::Rotated;
pub(crate) use unpenalised::{Escape, Tally, has_pure_indicator, solve_unpenalised};

/// Steps without a new best, after which rounding is taken to be in the way.
const PATIENCE: usize = 30;

/// A solver's state along a path: each λ starts where the last one ended.
pub(crate) struct Newton<'a> {
    pub(crate) problem: Problem<'a>,
    sizes: NullSizes,
    pub(crate) point: Point,
    metric: Metric,
    forecast: Forecast,
}

/// How the gain that each step promises has gone.
struct Gains {
    first: Option<f64>,
    last: f64,
    /// The last that was clearly below all before it, and the steps since.
    least: f64,
    stalled: usize,
}

impl Gains {
    /// Takes in the next, and says whether it is short of the hundredfold fall that a good metric gives.
    fn record(&mut self, gain: f64) -> bool {
        self.first.get_or_insert(gain);
        self.stalled += 1;
        if gain < 0.9 * self.least {
            self.stalled = 0;
            self.least = gain;
        }
        gain > 0.01 * std::mem::replace(&mut self.last, gain)
    }

    /// The share of the digits gained, on the way to `target`.
    fn progress(&self, target: f64) -> f64 {
        self.first.map_or(0.0, |first| (first / self.least).ln() / (first / (1e-3 * target)).ln())
    }
}

impl<'a> Newton<'a> {
    pub(crate) fn new(
        problem: Problem<'a>,
        point: Point,
        sizes: NullSizes,
        start: Start,
        may_form_hessian: bool,
    ) -> Result<Self, OptimError> {
        let metric = Metric::new(&problem, start, may_form_hessian)?;
        Ok(Self { problem, sizes, point, metric, forecast: Forecast::new(sizes.curvature) })
    }

    /// The certified optimum at `lambda`, in the features of the problem's own rows.
    pub(crate) async fn solve(&mut self, lambda: f64) -> Result<(Fit, Certificate), OptimError> {
        let penalties = self.problem.penalties(lambda);
        self.metric.retune(&penalties, &self.point.theta);
        if let Some(guess) = penalties.curvature.and_then(|strength| self.forecast.at(strength)) {
            self.try_start(guess, &penalties).await?;
        }
        let (certificate, passes) = self.minimise(&penalties).await?;
        let value = ObjectiveValue {
            empirical_risk: self.point.risk,
            penalty: penalties.value(self.point.theta.parameters()),
        };
        let mut model = self.problem.scaling.to_raw(&self.point.theta);
        self.problem.remove_shifts(&mut model, false);
        let fit = Fit { model, value, gap_bound: Some(certificate.gap) };
        if passes {
            Ok((fit, certificate))
        } else {
            Err(OptimError::NotCertified { best: Box::new(fit) })
        }
    }

    /// Moves to `guess` if the objective is lower there.
    async fn try_start(
        &mut self,
        mut guess: Affine,
        penalties: &Penalties,
    ) -> Result<(), OptimError> {
        self.problem.remove_shifts(&mut guess, penalties.ridge.is_some());
        let guess = self.problem.confined(guess);
        let curved = if self.problem.outputs() == 1 { Curved::AllRows } else { Curved::Sample };
        let point = self.problem.evaluate(guess, curved).await?;
        let value = |point: &Point| point.risk + penalties.value(point.theta.parameters());
        if value(&point) < value(&self.point) {
            self.move_to(penalties, point);
        }
        Ok(())
    }

    fn move_to(&mut self, penalties: &Penalties, point: Point) {
        self.metric.learn(penalties, &self.point, &point);
        self.point = point;
    }

    /// Moves to the optimum, or as near as the steps allow. Returns the certificate, and whether it passes.
    pub(crate) async fn minimise(
        &mut self,
        penalties: &Penalties,
    ) -> Result<(Certificate, bool), OptimError> {
        let is_unpenalised = penalties.lambda == 0.0 && penalties.ridge.is_some();
        let can_escape = is_unpenalised && self.sizes.can_escape;
        let can_drift = penalties.lambda == 0.0 && !is_unpenalised && self.sizes.can_escape;
        let mut gains =
            Gains { first: None, last: f64::INFINITY, least: f64::INFINITY, stalled: 0 };
        let mut steps = 0;
        loop {
            let tolerances = self.sizes.tolerances(&self.point.theta, &self.problem.features);
            let theta = self.point.theta.parameters();
            let face = penalties.face(
                theta,
                self.point.gradient.parameters(),
                tolerances.slope,
                self.sizes.curvature,
            );
            let line = self.next_line(penalties, &face, tolerances, gains.stalled).await?;
            let is_slow = gains.record(line.descent.abs());
            self.problem.report(gains.progress(tolerances.gap));

            if can_drift && self.is_drifting(&line, &face, tolerances).await? {
                return Err(OptimError::Separable);
            }
            let is_last = steps >= self.problem.max_steps
                || (gains.stalled > 2 * PATIENCE && gains.least <= 1e-6 * tolerances.gap);
            let is_stationary = || {
                face.slopes
                    .iter()
                    .enumerate()
                    .all(|(index, slope)| slope.abs() <= tolerances.slope * penalties.size(index))
            };
            let has_settled = self.is_settled(&line.step, tolerances)
                || (!can_escape
                    && (is_stationary()
                        || line.descent.abs() <= 0.1 * line.slope_rounding(penalties, tolerances)
                        || (gains.stalled > PATIENCE && gains.least <= 1e-4 * tolerances.gap)));
            let may_pass = || {
                is_unpenalised
                    || estimate_gap(penalties, &self.point, &self.sizes, tolerances.slope).0
                        <= 0.5 * tolerances.gap
            };
            if is_unpenalised && !self.metric.is_exact() && (has_settled || is_last) {
                // Without a penalty, the certificate needs the exact Newton step.
                self.metric.insist_on_exact();
                continue;
            }
            if is_last || (has_settled && may_pass()) {
                let newton_step = is_unpenalised.then_some(&line.step);
                let certificate =
                    self.problem.certify(penalties, &self.point, newton_step, &self.sizes).await?;
                let passes = has_settled && certificate.gap <= tolerances.gap;
                if passes || is_last {
                    if let Some(strength) = penalties.curvature {
                        self.forecast.record(strength, moved(&self.point.theta, &line.step, 1.0));
                    }
                    return Ok((certificate, passes));
                }
            }
            if can_escape && self.metric.is_exact() && self.is_escaping(&line).await? {
                return Err(OptimError::Separable);
            }

            // The point after a small step may be the last, whose certificate needs the mean curvature.
            let is_near = line.descent <= 1e3 * tolerances.gap;
            let curved = if is_near && self.problem.outputs() == 1 {
                Curved::AllRows
            } else {
                self.metric.wanted_curvature(&self.problem)
            };
            let next = line
                .search(&self.problem, penalties, &self.point, &face, tolerances, curved)
                .await?;
            self.move_to(penalties, next);
            self.metric.note_step(is_slow, penalties.lambda == 0.0);
            steps += 1;
        }
    }

    /// The step to the minimum of the metric's model of the objective.
    async fn next_line(
        &mut self,
        penalties: &Penalties,
        face: &Face,
        tolerances: Tolerances,
        stalled: usize,
    ) -> Result<Line, OptimError> {
        let Self { problem, point, metric, sizes, .. } = self;
        metric.update(problem, penalties, point, face, sizes, stalled % PATIENCE == 5).await?;
        let (mut step, is_on_face) = metric.step(penalties, point, face, tolerances)?;
        problem.remove_shifts(&mut step, penalties.ridge.is_some());
        let slope = if is_on_face {
            dot(&face.slopes, step.parameters())
        } else {
            dot(point.gradient.parameters(), step.parameters())
                + penalties.slope_along(point.theta.parameters(), step.parameters(), true)
        };
        Ok(Line { step, descent: -slope, stays_on_face: is_on_face && penalties.ridge.is_none() })
    }

    /// Whether `step` is negligible beside the weights, on the standardised scale and on the
    /// penalty's, and takes none to zero.
    fn is_settled(&self, step: &Affine, tolerances: Tolerances) -> bool {
        let (weights, changes) = (self.point.theta.split().0, step.split().0);
        let units = &self.problem.features.units;
        let floor = 16.0 * tolerances.slope / self.sizes.curvature;
        let share = self.problem.settled_step;
        let in_units = |values: &[f64]| {
            values
                .iter()
                .zip(units.iter().cycle())
                .fold(0.0, |most, (value, unit)| (value * unit).abs().max(most))
        };
        largest_magnitude(step.parameters()) <= share * largest_magnitude(weights) + floor
            && in_units(changes) <= share * in_units(weights) + floor * largest_magnitude(units)
            && weights
                .iter()
                .zip(changes)
                .all(|(weight, change)| *weight == 0.0 || weight + change != 0.0)
    }
}
