//! A path that is first scouted, and then solved in full only where that matters.

use super::{Path, SLIGHT_PASS, State};
use crate::newton::Effort;
use crate::pace::Pace;
use crate::{Algorithm, Fit, OptimError, Start, working_set};

/// With slight passes and no more parameters than this, a full fit costs too little to avoid.
const FEW_PARAMETERS: usize = 50;

/// The most parameters that are kept of all the scouts' models together.
const KEPT_PARAMETERS: usize = 1 << 19;

/// Within this factor in λ, what a solver knows of the curvature still serves.
const NEAR: f64 = 2.0;

/// After a hard scout, the next leaps over up to `LEAP` λ, and a factor of `LONGEST_LEAP`.
const LEAP: usize = 4;
const LONGEST_LEAP: f64 = 3.0;

/// After a laboured scout of so many steps, a leap covers any number of λ.
const FREE_LEAP_STEPS: usize = 15;

/// After a laboured full fit of so many steps, or one that fails, no more are tried.
const MOST_REFIT_STEPS: usize = 60;

/// In haste, scouts leap this factor in λ.
const HASTY_LEAP: f64 = 6.0;

/// The share of its excess loss that the gap of a fit after scouts may be. Its held-out error is then right to about five digits.
const SLACK: f64 = 1e-7;

/// The same under a penalty with no curvature, whose gap is linear in the error of the weights.
const LINEAR_SLACK: f64 = 1e-5;

/// What is known of the optimum at one λ.
pub(super) struct Scout {
    lambda: f64,
    fit: Fit,
    is_laboured: bool,
    /// Whether it has been done again.
    is_final: bool,
}

impl Path<'_> {
    /// While it `is_on`, a solver's steps may end with no certificate, once the next would gain far less than chance moves the
    /// objective. Such a fit has no gap bound. It shows which λ are worth solving in full.
    pub fn scout(&mut self, is_on: bool) {
        let size = self.problem.size();
        let is_dear = size.pass_work() > SLIGHT_PASS || size.parameters > FEW_PARAMETERS;
        // λ side by side take no passes of their own.
        let is_on = is_on && is_dear && !self.plan.is_side_by_side;
        if is_on {
            let is_linear = self.problem.penalty.piece(0, 1.0, true).curvature == 0.0;
            self.problem.slack =
                self.problem.slack.max(if is_linear { LINEAR_SLACK } else { SLACK });
        }
        self.set_pace(if is_on { Pace::Usual } else { Pace::Certifying });
    }

    /// While it `is_on`, scouts are fewer and rougher. That suits λ that are well past the best.
    pub fn hasten(&mut self, is_on: bool) {
        if self.problem.pace.is_scouting() {
            self.set_pace(if is_on { Pace::Hasty } else { Pace::Usual });
        }
    }

    fn set_pace(&mut self, pace: Pace) {
        self.problem.pace = pace;
        if let Some(problem) = self.state.as_mut().and_then(State::problem) {
            problem.pace = pace;
        }
    }

    /// Whether scouts cost so much that they should [hasten](Self::hasten) where they can.
    pub fn is_labouring(&self) -> bool {
        match self.problem.pace {
            Pace::Certifying | Pace::Careful => false,
            // A certificate on the moments takes no pass.
            Pace::Usual => {
                self.effort().is_laboured() && !matches!(self.state, Some(State::ActiveSet(_)))
            }
            Pace::Hasty => true,
        }
    }

    /// Whether doing a scout again has proved such hard work that few should be.
    pub fn has_dear_refits(&self) -> bool {
        self.scouts.iter().any(|scout| scout.is_laboured && scout.is_final)
    }

    /// How many of `lambdas` to ask for next, where a `batch` is usual.
    pub fn stride(&self, lambdas: &[f64], batch: usize) -> usize {
        let takes_steps = self.problem.pace.is_scouting()
            && (!self.problem.is_quadratic() || self.problem.penalty.block_strength() > 0.0);
        let stride = match self.leap_length(lambdas) {
            0 if takes_steps && self.is_on_working_set() => batch.min(working_set::BATCH),
            0 if takes_steps => 1,
            0 => batch,
            length => length,
        };
        stride.min(lambdas.len())
    }

    fn is_on_working_set(&self) -> bool {
        self.plan.algorithm == Algorithm::WorkingSet
            && !matches!(self.state, Some(State::Newton(_)))
    }

    /// What the last solve cost.
    fn effort(&self) -> Effort {
        match &self.state {
            Some(State::Newton(newton)) => newton.effort,
            Some(State::Rotated(rotated)) => rotated.newton.effort,
            Some(State::WorkingSet(working_set)) => working_set.effort,
            Some(State::ActiveSet(lasso)) => lasso.effort,
            Some(State::Spectral(_)) | None => Effort::default(),
        }
    }

    /// How many of `lambdas` the next scout is to cover: none unless the last was hard to find.
    fn leap_length(&self, lambdas: &[f64]) -> usize {
        let steps = self.effort().steps;
        let (most, factor) = match self.problem.pace {
            _ if self.scouts.is_empty() => return 0,
            Pace::Hasty => (usize::MAX, HASTY_LEAP),
            Pace::Usual if steps >= FREE_LEAP_STEPS && self.is_labouring() => {
                (usize::MAX, LONGEST_LEAP)
            }
            // On the moments a scout is so close that a longer leap would be most of its error.
            Pace::Usual if self.effort().is_hard() && self.problem.is_quadratic() => {
                (2, LONGEST_LEAP)
            }
            Pace::Usual if self.effort().is_hard() => (LEAP, LONGEST_LEAP),
            _ => return 0,
        };
        let is_close = |next: &&f64| (1.0..=factor).contains(&(self.last_lambda / **next));
        lambdas.iter().take(most.min(self.plan.batch)).take_while(is_close).count()
    }

    pub(super) async fn scout_along(
        &mut self,
        mut lambdas: &[f64],
        fits: &mut Vec<Fit>,
    ) -> Result<(), OptimError> {
        while let [first, rest @ ..] = lambdas
            && let Some(scout) = self.scouts.iter().find(|scout| scout.lambda == *first)
        {
            fits.push(scout.fit.clone());
            lambdas = rest;
        }
        if lambdas.is_empty() {
            return Ok(());
        }
        let known = fits.len();
        let start = self.scouts.last().filter(|_| self.leap_length(lambdas) == lambdas.len());
        let result = match (start.map(|scout| scout.fit.clone()), lambdas) {
            (Some(start), [between @ .., end]) => self.leap(&start, between, *end, fits).await,
            _ => self.iterate(lambdas, fits).await,
        };
        for (&lambda, fit) in lambdas.iter().zip(&fits[known..]) {
            let (is_laboured, is_final) = (self.is_labouring(), fit.gap_bound.is_some());
            self.scouts.push(Scout { lambda, fit: fit.clone(), is_laboured, is_final });
            self.last_lambda = lambda;
        }
        if self.scouts.len() * self.problem.size().parameters > KEPT_PARAMETERS {
            // Those that stay are still spread along the path.
            self.scouts = self.scouts.drain(..).rev().step_by(2).rev().collect();
        }
        if let Some(State::WorkingSet(set)) = &self.state
            && set.is_outgrown()
        {
            self.problem.loss = set.problem.loss.clone();
            self.state = Some(self.begin_steps(Start::Hessian, true).await?);
        }
        result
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

    /// Solves in full, or else as well as is worth while. A λ that is far from the last starts afresh from the nearest scout.
    pub(super) async fn follow_scouts(
        &mut self,
        lambdas: &[f64],
        fits: &mut Vec<Fit>,
    ) -> Result<(), OptimError> {
        for &lambda in lambdas {
            let distance = |other: f64| (other / lambda).ln().abs();
            let by_distance = |&a: &usize, &b: &usize| {
                distance(self.scouts[a].lambda).total_cmp(&distance(self.scouts[b].lambda))
            };
            let nearest = (0..self.scouts.len()).min_by(by_distance).unwrap_or(0);
            let Scout { lambda: known, fit: ref scout, is_laboured, is_final } =
                self.scouts[nearest];
            if known == lambda && is_final {
                fits.push(scout.clone());
                continue;
            }
            if self.state.is_none() || distance(self.last_lambda) > NEAR.ln() {
                self.last = Some(scout.model.clone());
                if let Some(problem) = self.state.as_mut().and_then(State::problem)
                    && problem.loss.width().is_some()
                {
                    // The scouts have narrowed the smoothing.
                    self.problem.loss = problem.loss.clone();
                }
                // A rotation and the moments hold at every λ.
                self.state
                    .take_if(|state| !matches!(state, State::Rotated(_) | State::ActiveSet(_)));
            }
            // A certificate can cost ten laboured scouts.
            self.set_pace(if is_laboured { Pace::Careful } else { Pace::Certifying });
            let solved = self.iterate(&[lambda], fits).await;
            self.set_pace(Pace::Certifying);
            let has_failed = solved.is_err();
            match solved {
                Err(OptimError::NotCertified { .. }) if known == lambda => {
                    fits.push(self.scouts[nearest].fit.clone())
                }
                solved => solved?,
            }
            if has_failed
                || (self.effort().steps >= MOST_REFIT_STEPS && self.effort().is_laboured())
            {
                self.scouts.iter_mut().for_each(|scout| scout.is_laboured = true);
            }
            self.last_lambda = lambda;
            let fit = fits[fits.len() - 1].clone();
            self.scouts[nearest] = Scout { lambda, fit, is_final: true, ..self.scouts[nearest] };
        }
        Ok(())
    }
}
