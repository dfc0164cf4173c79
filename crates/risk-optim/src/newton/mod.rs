//! Any loss with any penalty, by quasi-Newton steps on the standardised parameters. Each step is
//! one pass over the rows.

mod by_output;
mod caution;
mod damping;
mod diagonal;
mod effort;
mod history;
mod kronecker;
mod line_search;
mod preconditioner;
mod rotation;
mod scout;
mod smoothing;
mod stop_rule;
mod unpenalised;
mod warm_start;

use risk_core::ObjectiveValue;
use risk_grad::Affine;
use risk_grad::vector::dot;

use crate::certificate::{Certificate, Correction, estimate_gap};
use crate::penalties::{ActiveSet, Penalties};
use crate::problem::{Curved, Point, Problem};
use crate::tolerances::{NullSizes, Tolerances};
use crate::{Fit, OptimError, Start};
pub(crate) use effort::Effort;
use line_search::{Line, moved};
use preconditioner::Preconditioner;
pub(crate) use rotation::Rotated;
pub(crate) use smoothing::Roughness;
use smoothing::Smoothing;
use stop_rule::{StopRule, is_negligible};
pub(crate) use unpenalised::{
    Escape, Tally, has_pure_indicator, solve_by_elimination, solve_unpenalised,
};
use warm_start::{MOST_POINTS, WarmStart};

/// Where there is slack, the steps have settled once the next would gain this share of it.
const LAX_GAIN: f64 = 1e-2;

/// A solver's state along a path: each λ starts where the last one ended.
pub(crate) struct Newton<'a> {
    pub(crate) problem: Problem<'a>,
    sizes: NullSizes,
    pub(crate) point: Point,
    preconditioner: Preconditioner,
    warm_start: WarmStart,
    /// For a loss with a kink, once the steps have begun.
    smoothing: Option<Smoothing>,
    /// What the last solve cost.
    pub(crate) effort: Effort,
}

impl<'a> Newton<'a> {
    pub(crate) fn new(
        problem: Problem<'a>,
        point: Point,
        sizes: NullSizes,
        start: Start,
        may_form_hessian: bool,
    ) -> Result<Self, OptimError> {
        let preconditioner = Preconditioner::new(&problem, start, may_form_hessian)?;
        Ok(Self {
            problem,
            sizes,
            point,
            preconditioner,
            warm_start: WarmStart::new(sizes.curvature),
            smoothing: None,
            effort: Effort::default(),
        })
    }

    /// The optimum at `lambda`, in the features of the problem's own rows. It is certified unless the problem is scouting.
    pub(crate) async fn solve(&mut self, lambda: f64) -> Result<(Fit, Certificate), OptimError> {
        let penalties = self.problem.penalties(lambda);
        self.effort = Effort::default();
        self.begin_smoothing().await?;
        self.preconditioner.retune(&penalties, &self.point.theta);
        if self.problem.pace.is_scouting()
            && (lambda > 0.0 || self.may_scout_unpenalised())
            && let Some((theta, value)) = match self.smoothing {
                Some(_) => self.scout_in_stages(&penalties).await?,
                None => self.scout(&penalties).await?,
            }
        {
            let correction =
                Correction { width: self.problem.loss.width(), ..Correction::default() };
            let unproven = Certificate { gap: f64::INFINITY, correction };
            return Ok((Fit { model: self.model_of(&theta), value, gap_bound: None }, unproven));
        }
        if let Some(guess) = self.guess(&penalties, MOST_POINTS) {
            self.try_start(guess, &penalties).await?;
        }
        let (certificate, passes) = self.minimise(&penalties).await?;
        let value = ObjectiveValue {
            empirical_risk: self.risk(),
            penalty: penalties.value(self.point.theta.parameters()),
        };
        let fit = Fit {
            model: self.model_of(&self.point.theta),
            value,
            gap_bound: Some(certificate.gap),
        };
        if passes {
            Ok((fit, certificate))
        } else {
            Err(OptimError::NotCertified { best: Box::new(fit) })
        }
    }

    /// A start from the last few `points` of the path, if that is smooth.
    fn guess(&self, penalties: &Penalties, points: usize) -> Option<Affine> {
        self.warm_start.at(penalties.curvature?, points)
    }

    fn model_of(&self, theta: &Affine) -> Affine {
        let mut model = self.problem.scaling.to_raw(theta);
        self.problem.remove_shifts(&mut model, false);
        model
    }

    /// Moves to `guess` if the objective is lower there, and says whether it did.
    async fn try_start(
        &mut self,
        mut guess: Affine,
        penalties: &Penalties,
    ) -> Result<bool, OptimError> {
        self.problem.remove_shifts(&mut guess, penalties.ridge.is_some());
        let guess = self.problem.confined(guess);
        let curved = if self.problem.outputs() == 1 {
            Curved::AllRows
        } else {
            self.preconditioner.wanted_curvature(&self.problem)
        };
        let point = self.problem.evaluate(guess, curved).await?;
        let value = |point: &Point| point.risk + penalties.value(point.theta.parameters());
        let is_lower = value(&point) < value(&self.point);
        if is_lower {
            self.move_to(penalties, point);
        }
        Ok(is_lower)
    }

    fn move_to(&mut self, penalties: &Penalties, point: Point) {
        self.preconditioner.learn(penalties, &self.point, &point);
        self.point = point;
    }

    /// Moves to the optimum, or as near as the steps allow. Returns the certificate, and whether it passes.
    pub(crate) async fn minimise(
        &mut self,
        penalties: &Penalties,
    ) -> Result<(Certificate, bool), OptimError> {
        if self.problem.loss.width().is_some() {
            return self.minimise_in_stages(penalties).await;
        }
        let is_unpenalised = penalties.lambda == 0.0 && penalties.ridge.is_some();
        let can_escape = is_unpenalised && self.sizes.can_escape;
        let can_drift = penalties.lambda == 0.0 && !is_unpenalised && self.sizes.can_escape;
        let mut rule = StopRule::new();
        loop {
            let mut tolerances = self.sizes.tolerances(&self.point.theta, &self.problem.features);
            let slack = self.problem.slack * (self.point.risk - self.sizes.least_risk);
            let is_lax = slack > tolerances.gap && penalties.lambda > 0.0;
            if is_lax {
                tolerances.gap = slack;
            }
            let active = penalties.active_set(
                self.point.theta.parameters(),
                self.point.gradient.parameters(),
                tolerances.slope,
                self.sizes.curvature,
            );
            let line = self
                .next_line(penalties, &active, tolerances, rule.wants_new_preconditioner())
                .await?;
            let is_slow = rule.record(line.descent.abs())
                && (penalties.ridge.is_none()
                    || is_unpenalised
                    || !rule.is_nearly_done(tolerances));
            self.problem.report(rule.progress(tolerances.gap));
            if can_drift && self.is_drifting(&line, &active, tolerances).await? {
                return Err(OptimError::Separable);
            }

            let is_last = rule.is_exhausted(self.problem.max_steps, tolerances);
            let has_settled = is_negligible(
                &self.problem,
                &self.sizes,
                &self.point.theta,
                &line.step,
                tolerances,
            ) || (is_lax && line.descent.abs() <= LAX_GAIN * slack)
                || (!can_escape && rule.is_flat(&line, &active, penalties, tolerances));
            let is_last_resort = is_last && has_settled && self.preconditioner.may_be_exact();
            let needs_exact = is_last_resort || (is_unpenalised && (has_settled || is_last));
            if needs_exact && !self.preconditioner.is_exact() {
                // The certificate needs the exact Newton step without a penalty, and where rounding is in the way.
                self.preconditioner.insist_on_exact();
                continue;
            }
            if is_last || (has_settled && (is_unpenalised || self.may_pass(penalties, tolerances)))
            {
                let certificate = if needs_exact {
                    self.certify_by(penalties, &line, tolerances.gap).await?
                } else {
                    self.problem.certify(penalties, &self.point, None, &self.sizes).await?
                };
                let passes = has_settled && certificate.gap <= tolerances.gap;
                if passes || is_last {
                    if let Some(strength) = penalties.curvature {
                        self.warm_start.record(strength, moved(&self.point.theta, &line.step, 1.0));
                    }
                    return Ok((certificate, passes));
                }
            }
            if can_escape && self.preconditioner.is_exact() && self.is_escaping(&line).await? {
                return Err(OptimError::Separable);
            }

            self.step(&line, penalties, &active, tolerances).await?;
            self.preconditioner.note_step(is_slow, penalties.lambda == 0.0);
            rule.count_step();
        }
    }

    /// An exact step along `line` corrects the slopes in every weight at once, where rounding leaves no step that the weights could take.
    async fn certify_by(
        &self,
        penalties: &Penalties,
        line: &Line,
        aim: f64,
    ) -> Result<Certificate, OptimError> {
        let certify = |step| self.problem.certify(penalties, &self.point, step, &self.sizes);
        if !self.preconditioner.is_exact() {
            return certify(None).await;
        }
        let exact = certify(Some(&line.step)).await?;
        if exact.gap <= aim || penalties.lambda == 0.0 && penalties.ridge.is_some() {
            return Ok(exact);
        }
        let plain = certify(None).await?;
        Ok(if plain.gap < exact.gap { plain } else { exact })
    }

    /// Whether an estimate of the gap, which takes no pass, leaves hope for a certificate.
    fn may_pass(&self, penalties: &Penalties, tolerances: Tolerances) -> bool {
        estimate_gap(penalties, &self.point, &self.sizes, tolerances.slope).0
            <= 0.5 * tolerances.gap
    }

    /// Moves as far along `line` as pays.
    async fn step(
        &mut self,
        line: &Line,
        penalties: &Penalties,
        active: &ActiveSet,
        tolerances: Tolerances,
    ) -> Result<(), OptimError> {
        // The point after a small step may be the last, whose certificate needs the mean curvature.
        let is_near = line.descent <= 1e3 * tolerances.gap;
        let curved = if is_near && self.problem.outputs() == 1 {
            Curved::AllRows
        } else {
            self.preconditioner.wanted_curvature(&self.problem)
        };
        let (next, share) =
            line.search(&self.problem, penalties, &self.point, active, tolerances, curved).await?;
        self.preconditioner.note_length(share, line.descent <= tolerances.gap);
        self.effort.steps += 1;
        self.effort.in_passes += self.problem.size().pass_work();
        self.effort.in_matrices += self.preconditioner.step_work(penalties, active);
        self.move_to(penalties, next);
        Ok(())
    }

    /// The step to the minimum of the preconditioner's model of the objective.
    async fn next_line(
        &mut self,
        penalties: &Penalties,
        active: &ActiveSet,
        tolerances: Tolerances,
        rebuilds: bool,
    ) -> Result<Line, OptimError> {
        let Self { problem, point, preconditioner, sizes, .. } = self;
        preconditioner.update(problem, penalties, point, active, sizes, rebuilds).await?;
        let (mut step, is_on_active_set) =
            preconditioner.step(penalties, point, active, tolerances)?;
        problem.remove_shifts(&mut step, penalties.ridge.is_some());
        let slope = if is_on_active_set {
            dot(&active.slopes, step.parameters())
        } else {
            dot(point.gradient.parameters(), step.parameters())
                + penalties.slope_along(point.theta.parameters(), step.parameters(), true)
        };
        Ok(Line {
            step,
            descent: -slope,
            stays_on_active_set: is_on_active_set && penalties.ridge.is_none(),
        })
    }
}
