//! The methods that take steps, and where each starts from.

use risk_grad::{Affine, side_by_side};

use super::{Path, State};
use crate::covariance::LevelRidge;
use crate::lasso::Lasso;
use crate::newton::{Newton, Rotated, has_pure_indicator, solve_by_elimination, solve_unpenalised};
use crate::pace::Pace;
use crate::problem::{Curved, Point, Problem};
use crate::ridge::Ridge;
use crate::size::MATRIX_LIMIT;
use crate::working_set::WorkingSet;
use crate::{Algorithm, Fit, OptimError, Start};

impl<'a> Path<'a> {
    /// Solves at one `lambda`, which may be zero, by any method but the spectral one.
    pub(super) async fn solve_one(&mut self, lambda: f64) -> Result<Fit, OptimError> {
        if lambda == 0.0 {
            return self.unpenalised(usize::MAX).await;
        }
        let mut fits = Vec::new();
        self.iterate(&[lambda], &mut fits).await?;
        Ok(fits.remove(0))
    }

    /// The fit with no penalty, in at most so many `steps`.
    pub(super) async fn unpenalised(&mut self, steps: usize) -> Result<Fit, OptimError> {
        if self.plan.eliminates {
            match solve_by_elimination(&self.problem, &self.null).await {
                Err(OptimError::NotCertified { .. }) if self.plan.may_decompose => {}
                solved => return solved,
            }
        }
        let size = self.problem.size();
        let is_bounded = !self.bounds.is_empty();
        if !size.allows_zero(self.problem.is_quadratic() && !is_bounded) {
            return Err(OptimError::TooManyParameters {
                parameters: size.parameters,
                limit: MATRIX_LIMIT,
            });
        }
        if is_bounded {
            if self.null.sizes.can_escape && has_pure_indicator(&self.problem).await? {
                return Err(OptimError::Separable);
            }
            // Bounds are a penalty of their own, which the path's method already takes.
            let mut fits = Vec::new();
            self.iterate(&[0.0], &mut fits).await?;
            return Ok(fits.remove(0));
        }
        self.release();
        let start = self.last.as_ref().map(|last| self.problem.scaling.to_standardised(last));
        let pace = if self.problem.pace.is_scouting() { Pace::Careful } else { Pace::Certifying };
        let problem =
            Problem { max_steps: self.problem.max_steps.min(steps), pace, ..self.problem.clone() };
        solve_unpenalised(&problem, &self.null, start.as_ref()).await
    }

    /// Solves at `lambdas` by any method but the spectral one.
    pub(super) async fn iterate(
        &mut self,
        lambdas: &[f64],
        fits: &mut Vec<Fit>,
    ) -> Result<(), OptimError> {
        if let Algorithm::Newton { start, may_form_hessian } = self.plan.algorithm
            && self.plan.is_side_by_side
        {
            return self.iterate_side_by_side(lambdas, start, may_form_hessian, fits).await;
        }
        let mut state = match self.state.take() {
            None | Some(State::Spectral(_)) => self.begin().await?,
            Some(state) => state,
        };
        if let State::WorkingSet(working_set) = &mut state {
            working_set.solve(lambdas, fits).await?;
        }
        for &lambda in lambdas {
            fits.push(match &mut state {
                State::ActiveSet(lasso) => lasso.solve(lambda)?,
                State::Rotated(rotated) => rotated.solve(lambda).await?,
                State::Newton(newton) => newton.solve(lambda).await?.0,
                State::WorkingSet(_) | State::Spectral(_) => break,
            });
        }
        self.state = Some(state);
        self.last = fits.last().map(|fit| fit.model.clone());
        Ok(())
    }

    /// Solves at `lambdas` by eliminating the largest text column, as far as that is accurate.
    pub(super) async fn eliminate(
        &mut self,
        lambdas: &[f64],
        fits: &mut Vec<Fit>,
    ) -> Result<(), OptimError> {
        let ridge = match self.by_levels.take() {
            Some(ridge) => ridge,
            None => LevelRidge::at(&self.problem, &self.null.point).await?.into(),
        };
        for &lambda in lambdas {
            let Some(fit) = ridge.solve(&self.problem, lambda)? else {
                self.iterate(&[lambda], fits).await?;
                continue;
            };
            (self.state, self.last) = (None, Some(fit.model.clone()));
            fits.push(fit);
        }
        self.by_levels = Some(ridge);
        Ok(())
    }

    /// Solves at all of `lambdas` in the same passes, each from the last optimum.
    async fn iterate_side_by_side(
        &mut self,
        lambdas: &[f64],
        start: Start,
        may_form_hessian: bool,
        fits: &mut Vec<Fit>,
    ) -> Result<(), OptimError> {
        if let [lambda] = *lambdas
            && let Some((_, fit)) = self.solved.iter().find(|(known, _)| *known == lambda)
        {
            fits.push(fit.clone());
            return Ok(());
        }
        let point = self.resumed().await?;
        let (problem, sizes) = (&self.problem, self.null.sizes);
        let solves: Vec<_> = lambdas
            .iter()
            .map(|&lambda| {
                let newton =
                    Newton::new(problem.clone(), point.clone(), sizes, start, may_form_hessian);
                async move { newton?.solve(lambda).await }
            })
            .collect();
        for (solved, &lambda) in side_by_side(solves).await.into_iter().zip(lambdas) {
            let (fit, _) = solved?;
            self.last = Some(fit.model.clone());
            self.solved.push((lambda, fit.clone()));
            fits.push(fit);
        }
        Ok(())
    }

    /// The last optimum, on the standardised scale.
    fn last_theta(&self) -> Option<Affine> {
        let problem = &self.problem;
        self.last.as_ref().map(|last| problem.confined(problem.scaling.to_standardised(last)))
    }

    /// Where steps start: at the last optimum, or else at the origin.
    async fn resumed(&mut self) -> Result<Point, OptimError> {
        match self.last_theta() {
            Some(theta) => Ok(self.problem.evaluate(theta, Curved::Sample).await?),
            None => self.origin().await,
        }
    }

    async fn begin(&mut self) -> Result<State<'a>, OptimError> {
        let problem = self.problem.clone();
        let last = self.last_theta();
        let (start, may_form_hessian) = match self.plan.algorithm {
            Algorithm::Newton { start, may_form_hessian } => (start, may_form_hessian),
            Algorithm::ActiveSet | Algorithm::Spectral => {
                let theta = last.unwrap_or_else(|| problem.confined(problem.zeros()));
                return Ok(State::ActiveSet(Box::new(Lasso::new(
                    problem,
                    self.take_moments()?,
                    &theta,
                ))));
            }
            Algorithm::WorkingSet => {
                let working_set =
                    WorkingSet::new(problem, self.null.sizes, self.origin().await?, last);
                return Ok(State::WorkingSet(Box::new(working_set)));
            }
            Algorithm::Rotated => {
                let ridge =
                    Ridge::accurate_at(&problem, self.take_moments()?, self.standardize, 0.0)?;
                if let Some(rotated) = Rotated::new(&problem, ridge, &self.null).await? {
                    return Ok(State::Rotated(Box::new(rotated)));
                }
                (Start::Diagonal, problem.size().parameters <= 1500)
            }
        };
        self.begin_steps(start, may_form_hessian).await
    }

    pub(super) async fn begin_steps(
        &mut self,
        start: Start,
        may_form_hessian: bool,
    ) -> Result<State<'a>, OptimError> {
        let point = self.resumed().await?;
        Ok(State::Newton(Box::new(Newton::new(
            self.problem.clone(),
            point,
            self.null.sizes,
            start,
            may_form_hessian,
        )?)))
    }
}
