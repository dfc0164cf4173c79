//! A fit that only has to show about where the optimum is, as most of those in a sweep do.

use risk_core::ObjectiveValue;
use risk_grad::Affine;
use risk_grad::vector::dot;

use super::Newton;
use super::line_search::moved;
use super::stop_rule::StopRule;
use crate::OptimError;
use crate::penalties::Penalties;

/// A scout stops once its next step would gain this share of one row's part in the objective's excess. Chance moves the
/// objective by about a whole part for each weight.
const LAST_GAIN: f64 = 0.02;

/// Past so many steps of a hard scout, that share grows as their square.
const PATIENT_STEPS: f64 = 4.0;

/// A step of this share of the weights' length may be the first of many, along a direction that is nearly flat.
const GROWTH: f64 = 0.1;

/// Fewer rows than this are held to the same share of the whole.
const FEW_ROWS: usize = 2000;

/// A polynomial through more optima than this would magnify their errors.
const GUESS_POINTS: usize = 4;

/// With no penalty, exact steps tell whether there is an optimum at all. Only Hessians of more work than this are worth avoiding.
const DEAR_HESSIAN: f64 = 2e8;

impl Newton<'_> {
    pub(super) fn may_scout_unpenalised(&self) -> bool {
        self.smoothing.is_none() && self.problem.size().hessian_work() > DEAR_HESSIAN
    }

    /// About the optimum and its objective, unless the steps run out. The last step is taken on trust, which saves a pass.
    pub(super) async fn scout(
        &mut self,
        penalties: &Penalties,
    ) -> Result<Option<(Affine, ObjectiveValue)>, OptimError> {
        let mut guess = self.guess(penalties, GUESS_POINTS);
        let last_gain =
            self.problem.pace.leeway() * LAST_GAIN / self.problem.size().rows.max(FEW_ROWS) as f64;
        let (mut rule, mut last_size) = (StopRule::new(), 0.0);
        loop {
            let (theta, gradient) =
                (self.point.theta.parameters(), self.point.gradient.parameters());
            let tolerances = self.sizes.tolerances(&self.point.theta, &self.problem.features);
            let excess = self.point.risk - self.sizes.least_risk + penalties.value(theta);
            let active =
                penalties.active_set(theta, gradient, tolerances.slope, self.sizes.curvature);
            let line = self
                .next_line(penalties, &active, tolerances, rule.wants_new_preconditioner())
                .await?;
            let gain = line.descent.abs();
            let spent =
                if self.effort.is_hard() { rule.steps() as f64 / PATIENT_STEPS } else { 0.0 };
            let bar = spent.max(1.0).powi(2) * last_gain * excess.min(self.sizes.excess);
            let [stride, size] =
                [&line.step, &self.point.theta].map(|own| dot(own.split().0, own.split().0).sqrt());
            // Long steps that are only cut short show nothing.
            let is_growing = stride > GROWTH * size && size > (1.0 + 0.25 * GROWTH) * last_size;
            if (gain <= bar && !is_growing) || gain <= tolerances.value {
                let start = &self.point.theta;
                let mut end = moved(start, &line.step, 1.0);
                if line.stays_on_active_set {
                    active.hold(end.parameters_mut());
                }
                penalties.confine(end.parameters_mut(), start.parameters());
                let change = moved(&end, start, -1.0);
                let rise = dot(self.point.gradient.parameters(), change.parameters());
                let penalty = penalties.value(end.parameters());
                if let Some(strength) = penalties.curvature {
                    self.warm_start.record(strength, end.clone());
                }
                return Ok(Some((
                    end,
                    ObjectiveValue { empirical_risk: self.point.risk + rise, penalty },
                )));
            }
            if let Some(guess) = guess.take()
                && self.try_start(guess, penalties).await?
            {
                continue;
            }
            let is_slow = rule.record(gain);
            let may_escape = is_slow && penalties.lambda == 0.0;
            if may_escape || rule.is_exhausted(self.problem.max_steps, tolerances) {
                return Ok(None);
            }
            self.step(&line, penalties, &active, tolerances).await?;
            self.preconditioner.note_step(is_slow, false);
            rule.count_step();
            last_size = size;
        }
    }
}
