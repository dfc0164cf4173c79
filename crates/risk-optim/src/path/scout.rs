//! A path that is first scouted, and then solved in full only where that matters.

use super::{Path, SLIGHT_PASS, State};
use crate::{Fit, OptimError};

/// With slight passes and no more parameters than this, a full fit costs too little to avoid.
const FEW_PARAMETERS: usize = 50;

/// The most parameters that are kept of all the scouts' models together.
const KEPT_PARAMETERS: usize = 1 << 19;

/// Within this factor in λ, what a solver knows of the curvature still serves.
const NEAR: f64 = 2.0;

impl Path<'_> {
    /// While it `is_on`, a solver's steps may end with no certificate, once the next would gain far less than chance moves the
    /// objective. Such a fit has no gap bound. It shows which λ are worth solving in full.
    pub fn scout(&mut self, is_on: bool) {
        let size = self.problem.size();
        let is_dear = size.pass_work() > SLIGHT_PASS || size.parameters > FEW_PARAMETERS;
        // A loss with a kink has a slack of its own, and λ side by side take no passes of their own.
        let is_on =
            is_on && is_dear && self.problem.loss.width().is_none() && !self.plan.is_side_by_side;
        self.problem.is_scouting = is_on;
        match &mut self.state {
            Some(State::Newton(newton)) => newton.problem.is_scouting = is_on,
            Some(State::Rotated(rotated)) => rotated.newton.problem.is_scouting = is_on,
            Some(State::WorkingSet(working_set)) => working_set.problem.is_scouting = is_on,
            Some(State::ActiveSet(lasso)) => lasso.problem.is_scouting = is_on,
            Some(State::Spectral(_)) | None => {}
        }
    }

    pub(super) async fn scout_along(
        &mut self,
        lambdas: &[f64],
        fits: &mut Vec<Fit>,
    ) -> Result<(), OptimError> {
        let known = fits.len();
        let result = self.iterate(lambdas, fits).await;
        for (&lambda, fit) in lambdas.iter().zip(&fits[known..]) {
            self.scouts.push((lambda, fit.model.clone()));
            self.last_lambda = lambda;
        }
        if self.scouts.len() * self.problem.size().parameters > KEPT_PARAMETERS {
            // Those that stay are still spread along the path.
            self.scouts = self.scouts.drain(..).rev().step_by(2).rev().collect();
        }
        result
    }

    /// Solves in full. A λ that is far from the last starts afresh from the nearest scout.
    pub(super) async fn follow_scouts(
        &mut self,
        lambdas: &[f64],
        fits: &mut Vec<Fit>,
    ) -> Result<(), OptimError> {
        for &lambda in lambdas {
            let distance = |other: f64| (other / lambda).ln().abs();
            if self.state.is_none() || distance(self.last_lambda) > NEAR.ln() {
                let nearest =
                    self.scouts.iter().min_by(|a, b| distance(a.0).total_cmp(&distance(b.0)));
                self.last = nearest.map(|(_, model)| model.clone());
                // A rotation and the moments hold at every λ.
                self.state
                    .take_if(|state| !matches!(state, State::Rotated(_) | State::ActiveSet(_)));
            }
            self.iterate(&[lambda], fits).await?;
            self.last_lambda = lambda;
        }
        Ok(())
    }
}
