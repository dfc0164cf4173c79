//! What one decomposition of the features gives: every ridge fit, and each row's error when left out.

use super::{Path, State};
use crate::ridge::{LeaveOneOut, Ridge};
use crate::size::MATRIX_LIMIT;
use crate::{Algorithm, Fit, OptimError};

impl<'a> Path<'a> {
    /// What gives each row's error, had it been left out of the fit at each of `lambdas`. An infinite
    /// λ stands for the bias alone.
    ///
    /// # Errors
    /// Unless this is ridge with squared loss and no bounds, on features few enough to decompose.
    pub fn leave_one_out(&mut self, lambdas: &[f64]) -> Result<LeaveOneOut<'a>, OptimError> {
        let size = self.problem.size();
        let is_linear = self.problem.is_quadratic() && self.bounds.is_empty();
        let Some(strength) = self.problem.penalty.ridge_strength().filter(|_| is_linear) else {
            return Err(OptimError::NoLeaveOneOut(
                "anything but ridge with squared loss and no bounds",
            ));
        };
        if !size.allows_zero(true) {
            return Err(OptimError::TooLargeToDecompose { limit: MATRIX_LIMIT });
        }
        let strengths: Vec<f64> =
            lambdas.iter().map(|lambda| strength * lambda / self.risk_scale).collect();
        let (problem, least) =
            (self.problem.clone(), strengths.iter().copied().fold(f64::INFINITY, f64::min));
        // The factors can weaken the penalty in any direction.
        let ridge = self.ridge(if problem.features.factors.is_empty() { least } else { 0.0 })?;
        LeaveOneOut::new(&problem, ridge, &strengths)
    }

    /// The decomposition of the features, accurate at this ridge `strength`.
    pub(crate) fn ridge(&mut self, strength: f64) -> Result<&Ridge, OptimError> {
        let ridge = match self.state.take() {
            Some(State::Spectral(ridge)) if ridge.is_accurate_at(strength) => ridge,
            Some(State::Spectral(coarse)) => {
                drop(coarse);
                Box::new(Ridge::of_factor(&self.problem, self.standardize)?)
            }
            _ => {
                let moments = self.take_moments()?;
                Box::new(Ridge::accurate_at(&self.problem, moments, self.standardize, strength)?)
            }
        };
        match self.state.insert(State::Spectral(ridge)) {
            State::Spectral(ridge) => Ok(ridge),
            _ => Err(OptimError::Decomposition),
        }
    }

    pub(super) fn is_spectral_at(&self, lambda: f64) -> bool {
        let is_direct = if lambda == 0.0 {
            self.problem.size().allows_zero(true) && self.bounds.is_empty() && !self.plan.eliminates
        } else {
            self.plan.algorithm == Algorithm::Spectral
        };
        is_direct && self.problem.is_quadratic()
    }

    pub(super) fn decompose(
        &mut self,
        lambdas: &[f64],
        fits: &mut Vec<Fit>,
    ) -> Result<(), OptimError> {
        let strengths: Vec<f64> = lambdas
            .iter()
            .map(|&lambda| self.problem.penalties(lambda).ridge.unwrap_or(0.0))
            .collect();
        let mut found = self
            .ridge(strengths.iter().copied().fold(f64::INFINITY, f64::min))?
            .quick_fits(&strengths)?;
        if found.is_none() {
            // The fit is so close that a Gram matrix has lost the digits of its error.
            self.state = None;
            self.state =
                Some(State::Spectral(Box::new(Ridge::of_factor(&self.problem, self.standardize)?)));
            found = self.ridge(0.0)?.quick_fits(&strengths)?;
        }
        fits.extend(found.ok_or(OptimError::Decomposition)?);
        Ok(())
    }
}
