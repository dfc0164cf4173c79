//! A path that is first scouted, and then solved in full only where that matters.

use super::{Path, SLIGHT_PASS, State};
use crate::{Fit, OptimError};

/// With slight passes and no more parameters than this, a full fit costs too little to avoid.
const FEW_PARAMETERS: usize = 50;

/// The most parameters that are kept of all the scouts' models together.
const KEPT_PARAMETERS: usize = 1 << 19;

/// Within this factor in λ, what a solver knows of the curvature still serves.
const NEAR: f64 = 2.0;

/// After a scout of so many steps, the next leaps over the rest of a batch of `LEAP`, unless λ would fall by more than this factor.
const HARD_STEPS: usize = 3;
const LEAP: usize = 4;
const LONGEST_LEAP: f64 = 3.0;

/// The share of its excess loss that the gap of a fit after scouts may be. Its held-out error is then right to about five digits.
const SLACK: f64 = 1e-7;

impl Path<'_> {
    /// While it `is_on`, a solver's steps may end with no certificate, once the next would gain far less than chance moves the
    /// objective. Such a fit has no gap bound. It shows which λ are worth solving in full.
    pub fn scout(&mut self, is_on: bool) {
        let size = self.problem.size();
        let is_dear = size.pass_work() > SLIGHT_PASS || size.parameters > FEW_PARAMETERS;
        // λ side by side take no passes of their own.
        let is_on = is_on && is_dear && !self.plan.is_side_by_side;
        self.problem.is_scouting = is_on;
        if is_on {
            self.problem.slack = self.problem.slack.max(SLACK);
        }
        match &mut self.state {
            Some(State::Newton(newton)) => newton.problem.is_scouting = is_on,
            Some(State::Rotated(rotated)) => rotated.newton.problem.is_scouting = is_on,
            Some(State::WorkingSet(working_set)) => working_set.problem.is_scouting = is_on,
            Some(State::ActiveSet(lasso)) => lasso.problem.is_scouting = is_on,
            Some(State::Spectral(_)) | None => {}
        }
    }

    /// How many λ to ask for at once, so that some can be leapt over.
    pub fn least_batch(&self) -> usize {
        if self.problem.is_scouting { LEAP.min(self.plan.batch) } else { 1 }
    }

    pub(super) async fn scout_along(
        &mut self,
        lambdas: &[f64],
        fits: &mut Vec<Fit>,
    ) -> Result<(), OptimError> {
        let known = fits.len();
        let result = match (self.leap_from(lambdas), lambdas) {
            (Some(start), [between @ .., end]) => self.leap(&start, between, *end, fits).await,
            _ => self.iterate(lambdas, fits).await,
        };
        for (&lambda, fit) in lambdas.iter().zip(&fits[known..]) {
            self.scouts.push((lambda, fit.clone()));
            self.last_lambda = lambda;
        }
        if self.scouts.len() * self.problem.size().parameters > KEPT_PARAMETERS {
            // Those that stay are still spread along the path.
            self.scouts = self.scouts.drain(..).rev().step_by(2).rev().collect();
        }
        result
    }

    /// The last scout, if it was hard to find and `lambdas` follow closely.
    fn leap_from(&self, lambdas: &[f64]) -> Option<Fit> {
        let steps = match &self.state {
            Some(State::Newton(newton)) => newton.steps,
            Some(State::Rotated(rotated)) => rotated.newton.steps,
            _ => 0,
        };
        let (lambda, fit) = self.scouts.last().filter(|_| steps >= HARD_STEPS)?;
        let is_close = |next: &f64| (1.0..=LONGEST_LEAP).contains(&(lambda / next));
        lambdas.iter().all(is_close).then(|| fit.clone())
    }

    /// Scouts only the `end`. The fits `between` lie on the line from the `start` to that, by the log of λ.
    async fn leap(
        &mut self,
        start: &Fit,
        between: &[f64],
        end: f64,
        fits: &mut Vec<Fit>,
    ) -> Result<(), OptimError> {
        let mut found = Vec::new();
        self.iterate(&[end], &mut found).await?;
        for &lambda in between {
            let share = (lambda / self.last_lambda).ln() / (end / self.last_lambda).ln();
            fits.push(start.towards(&found[0], share));
        }
        fits.append(&mut found);
        Ok(())
    }

    /// Solves with a certificate. A λ that is far from the last starts afresh from the nearest scout.
    pub(super) async fn follow_scouts(
        &mut self,
        lambdas: &[f64],
        fits: &mut Vec<Fit>,
    ) -> Result<(), OptimError> {
        for &lambda in lambdas {
            let distance = |other: f64| (other / lambda).ln().abs();
            let by_distance = |&a: &usize, &b: &usize| {
                distance(self.scouts[a].0).total_cmp(&distance(self.scouts[b].0))
            };
            let nearest = (0..self.scouts.len()).min_by(by_distance).unwrap_or(0);
            let (known, scout) = &self.scouts[nearest];
            if *known == lambda && scout.gap_bound.is_some() {
                fits.push(scout.clone());
                continue;
            }
            if self.state.is_none() || distance(self.last_lambda) > NEAR.ln() {
                self.last = Some(scout.model.clone());
                if let Some(State::Newton(newton)) = &self.state {
                    // The scouts have narrowed any smoothing.
                    self.problem.loss = newton.problem.loss.clone();
                }
                // A rotation and the moments hold at every λ.
                self.state
                    .take_if(|state| !matches!(state, State::Rotated(_) | State::ActiveSet(_)));
            }
            self.iterate(&[lambda], fits).await?;
            self.last_lambda = lambda;
            self.scouts[nearest] = (lambda, fits[fits.len() - 1].clone());
        }
        Ok(())
    }
}
