//! One training set's optima along λ.

use std::sync::Arc;

use risk_core::{L2, NewtonLoss, ObjectiveValue};
use risk_grad::{Affine, ColumnSummary, GradError, Moments, Scaling, View, side_by_side};

use crate::lasso::Lasso;
use crate::newton::{Newton, Rotated, has_pure_indicator, solve_unpenalised};
use crate::null_model::NullModel;
use crate::problem::{Curved, Point, Problem, SETTLED_STEP};
use crate::ridge::{LeaveOneOut, Ridge};
use crate::size::MATRIX_LIMIT;
use crate::working_set::{WorkingSet, entries};
use crate::{Algorithm, Fit, OptimError, Plan, Solver, Start};

/// Along a path λ = 0 is only a baseline, and each of its steps costs a Hessian.
const BASELINE_STEPS: usize = 100;

/// Where a pass is no more work than this, the fit that is handed over goes on to this finer step.
const SLIGHT_PASS: f64 = 1e5;
const POLISHED_STEP: f64 = 1e-10;

/// In standard deviations from zero: past this, centring inside the weights leaves too few digits.
const SPARSE_OFFSET_LIMIT: f64 = 3e4;

/// Where λ starts to matter, for a solver's reduction and scale.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct LambdaScale {
    /// The least λ at which every weight that has a penalty is zero, if there is one.
    pub zeroing: Option<f64>,
    /// The sum of the loss's curvatures along the features.
    pub total_curvature: f64,
    /// The least such curvature among the numbers that vary.
    pub least_curvature: f64,
    /// The penalty's own curvature at λ = 1.
    pub penalty_curvature: f64,
    /// Whether the features outnumber the rows, counted by their weights.
    pub is_wide: bool,
}

/// Solves one training set at any λ. Each solve resumes from the last.
///
/// Its methods await passes over the rows: run them with [`View::run`], or with
/// [`View::run_together`] to let several paths share each pass.
pub struct Path<'a> {
    pub(crate) problem: Problem<'a>,
    pub(crate) null: NullModel,
    pub(crate) summary: ColumnSummary,
    pub(crate) standardize: bool,
    /// The factor from the mean loss to the solver's reduction.
    pub(crate) risk_scale: f64,
    pub(crate) is_plain_ridge: bool,
    /// In the features as given.
    bounds: Vec<[f64; 2]>,
    origin: Option<Point>,
    plan: Plan,
    moments: Option<Arc<Moments>>,
    state: Option<State<'a>>,
    /// The last optimum, in the features as given.
    last: Option<Affine>,
    /// The optima that were found side by side, each with its λ. Finding one again would cost passes.
    solved: Vec<(f64, Fit)>,
}

enum State<'a> {
    Spectral(Box<Ridge>),
    ActiveSet(Box<Lasso<'a>>),
    WorkingSet(Box<WorkingSet<'a>>),
    Rotated(Box<Rotated<'a>>),
    Newton(Box<Newton<'a>>),
}

impl<'a> Path<'a> {
    /// Summarises `rows`, and finds the best model with no weights.
    ///
    /// # Errors
    /// If a column or a target is unsuitable, no finite bias is best, or the rows cannot be read.
    pub async fn start(
        solver: &Solver,
        loss: Arc<dyn NewtonLoss + 'a>,
        rows: &View<'a>,
        plan: Plan,
    ) -> Result<Self, OptimError> {
        solver.check(rows.shape().features())?;
        let parameters = rows.shape().outputs * (solver.free_features() + 1);
        if solver.free_features() > 0 && parameters > MATRIX_LIMIT {
            return Err(OptimError::TooManyFreeParameters { parameters, limit: MATRIX_LIMIT });
        }
        let moments = plan.starts_from_moments.then(|| rows.moments(plan.form)).transpose()?;
        let summary = match &moments {
            Some(moments) => moments.summary(),
            None => rows.summary().await?,
        };
        let mut sparse = rows.shape().features() - rows.shape().sparse..rows.shape().features();
        let is_far = |&feature: &usize| {
            summary.deviations[feature] > 0.0
                && summary.means[feature].abs() > SPARSE_OFFSET_LIMIT * summary.deviations[feature]
        };
        if let Some(column) = sparse.find(is_far) {
            return Err(GradError::FarFromZero { column }.into());
        }
        let problem = Problem::new(solver, loss, rows, &summary, plan.form);
        let moments = moments.filter(|_| problem.is_quadratic()).map(Arc::new);
        let null = match &moments {
            Some(moments) => NullModel::of_moments(&problem, moments)?,
            None => NullModel::find(&problem, &summary).await?,
        };
        let risk_scale = solver.reduction.scale_of_mean(summary.weight);
        Ok(Self {
            problem,
            null,
            summary,
            standardize: solver.standardize,
            risk_scale,
            is_plain_ridge: solver.is_plain_ridge(),
            bounds: solver.bounds.clone(),
            origin: None,
            plan,
            moments,
            state: None,
            last: None,
            solved: Vec::new(),
        })
    }

    /// Tells `observer` the share of each solve that is done, as it goes.
    pub fn observed(mut self, observer: impl Fn(f64) + Send + Sync + 'a) -> Self {
        self.problem.observer = Some(Arc::new(observer));
        self
    }

    /// The training rows' means and spreads.
    pub fn summary(&self) -> &ColumnSummary {
        &self.summary
    }

    /// How the features are standardised, and their holes filled.
    pub fn scaling(&self) -> &Scaling {
        &self.problem.scaling
    }

    /// The best model with no weights: the bias alone, or zero if there is no bias.
    pub fn bias_only(&self) -> &Affine {
        &self.null.point.theta
    }

    /// How far the mean loss of `fit` is above the least that it can be, with every row fitted perfectly.
    pub fn excess_risk(&self, fit: &Fit) -> f64 {
        (fit.value.empirical_risk / self.risk_scale - self.null.sizes.least_risk).max(0.0)
    }

    /// Where λ starts to matter.
    ///
    /// # Errors
    /// If the weights that have no penalty have no finite optimum, or the rows cannot be read.
    pub async fn lambda_scale(&mut self) -> Result<LambdaScale, OptimError> {
        let origin = self.origin().await?;
        let features = &self.problem.features;
        let curvature = self.risk_scale * self.null.sizes.curvature;
        let penalised = || {
            (0..features.len())
                .filter(|&feature| features.sizes[feature] * features.factor(feature) > 0.0)
        };
        let own_curvature = |feature: usize| {
            curvature / (features.factor(feature) * features.units[feature].powi(2))
        };
        // A rare level has little curvature, but is fitted fully long before λ is that small.
        let spreads =
            penalised().map(|feature| own_curvature(feature) * features.sizes[feature].powi(2));
        let least = penalised().map(own_curvature).reduce(f64::min);
        let total_curvature = spreads.reduce(|a, b| a + b).unwrap_or(self.risk_scale);
        let entries = entries(&self.problem, &origin.gradient, 0.0).into_iter();
        let zeroing = entries.filter(|entry| entry.is_finite()).fold(0.0, f64::max);
        // Rounded up by more than the origin's error, so that the weights there are zero exactly.
        let margin = if self.problem.starts_from_zero() { 1e-12 } else { 1e-5 };
        Ok(LambdaScale {
            zeroing: Some(self.risk_scale * zeroing * (1.0 + margin))
                .filter(|&zeroing| zeroing > 0.0),
            total_curvature,
            least_curvature: least.map_or(self.risk_scale, |least| least.min(total_curvature)),
            penalty_curvature: self.problem.penalty.piece(0, 0.0, true).curvature,
            is_wide: features.units.len() as f64
                > self.summary.weight.max(self.summary.rows as f64),
        })
    }

    /// The certified optimum at `lambda`, as accurate as the rows allow.
    ///
    /// # Errors
    /// If `lambda` is negative, no finite optimum exists, none could be certified, or the rows cannot be read.
    pub async fn fit(&mut self, lambda: f64) -> Result<Fit, OptimError> {
        let lambda = L2::new(lambda)?.lambda() / self.risk_scale;
        let mut fit = if self.is_spectral_at(lambda) {
            let strength = self.problem.penalties(lambda).ridge.unwrap_or(0.0);
            let rows = self.problem.stored.clone();
            self.ridge(strength)?.fit(&rows, strength).await?
        } else {
            let mut fits = Vec::new();
            if self.problem.size().pass_work() <= SLIGHT_PASS && !self.plan.is_side_by_side {
                self.problem.settled_step = POLISHED_STEP;
            }
            let solved = self.iterate(&[lambda], usize::MAX, &mut fits).await;
            self.problem.settled_step = SETTLED_STEP;
            solved?;
            match (&mut self.state, fits.remove(0)) {
                (Some(State::ActiveSet(lasso)), fit) => lasso.refine(fit, lambda).await?,
                (_, fit) => fit,
            }
        };
        self.problem.tidy(&mut fit.model, lambda, &self.bounds);
        Ok(fit.scaled(self.risk_scale))
    }

    /// Adds the optimum at each of `lambdas` to `fits`, as far as they succeed. They are best given
    /// largest first. A direct method's fits are not refined, and carry no bound.
    ///
    /// # Errors
    /// As [`fit`](Self::fit), for the first λ that fails.
    pub async fn solve(&mut self, lambdas: &[f64], fits: &mut Vec<Fit>) -> Result<(), OptimError> {
        let lambdas = lambdas.iter().map(|&lambda| Ok(L2::new(lambda)?.lambda() / self.risk_scale));
        let lambdas = lambdas.collect::<Result<Vec<f64>, OptimError>>()?;
        let mut found = Vec::new();
        let mut result = Ok(());
        for run in lambdas.chunk_by(|&a, &b| a > 0.0 && b > 0.0) {
            if result.is_ok() {
                result = if self.is_spectral_at(run[0]) {
                    self.decompose(run, &mut found)
                } else {
                    self.iterate(run, BASELINE_STEPS, &mut found).await
                };
            }
        }
        found
            .iter_mut()
            .zip(lambdas)
            .for_each(|(fit, lambda)| self.problem.tidy(&mut fit.model, lambda, &self.bounds));
        fits.extend(found.into_iter().map(|fit| fit.scaled(self.risk_scale)));
        result
    }

    /// What gives each row's error, had it been left out of the fit at each of `lambdas`. An infinite
    /// λ stands for the bias alone.
    ///
    /// # Errors
    /// Unless this is ridge with squared loss and no bounds, on features few enough to decompose.
    pub fn leave_one_out(&mut self, lambdas: &[f64]) -> Result<LeaveOneOut<'a>, OptimError> {
        let size = self.problem.size();
        let is_linear = self.problem.is_quadratic() && self.bounds.is_empty();
        let Some(strength) = self.problem.penalty.ridge_strength().filter(|_| is_linear) else {
            return Err(OptimError::Inapplicable {
                setting: "leave-one-out",
                method: "anything but ridge with squared loss and no bounds",
            });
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

    /// Frees all that can be worked out again. The next solve still starts from the last optimum.
    pub fn release(&mut self) {
        self.state = None;
        self.moments = None;
    }

    /// The objective at `model`, in the features as given, and a bound on its gap from duality alone.
    pub(crate) async fn assess(&self, model: &Affine, lambda: f64) -> Result<Fit, OptimError> {
        let penalties = self.problem.penalties(lambda / self.risk_scale);
        let point = self
            .problem
            .evaluate(self.problem.scaling.to_standardised(model), Curved::AllRows)
            .await?;
        let certificate = self.problem.certify(&penalties, &point, None, &self.null.sizes).await?;
        let value = ObjectiveValue {
            empirical_risk: point.risk,
            penalty: penalties.value(point.theta.parameters()),
        };
        Ok(Fit { model: model.clone(), value, gap_bound: Some(certificate.gap) }
            .scaled(self.risk_scale))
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

    fn is_spectral_at(&self, lambda: f64) -> bool {
        let is_direct = if lambda == 0.0 {
            self.problem.size().allows_zero(true) && self.bounds.is_empty()
        } else {
            self.plan.algorithm == Algorithm::Spectral
        };
        is_direct && self.problem.is_quadratic()
    }

    async fn origin(&mut self) -> Result<Point, OptimError> {
        if self.origin.is_none() && !self.problem.starts_from_zero() {
            self.origin = Some(self.problem.origin(&self.null).await?);
        }
        Ok(self.origin.as_ref().unwrap_or(&self.null.point).clone())
    }

    fn take_moments(&mut self) -> Result<Arc<Moments>, OptimError> {
        self.moments
            .take()
            .map_or_else(|| Ok(Arc::new(self.problem.stored.moments(self.plan.form)?)), Ok)
    }

    fn decompose(&mut self, lambdas: &[f64], fits: &mut Vec<Fit>) -> Result<(), OptimError> {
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

    /// Solves at `lambdas`, which are all positive or one zero, by any method but the spectral one.
    /// A zero gets at most `zero_steps`.
    async fn iterate(
        &mut self,
        lambdas: &[f64],
        zero_steps: usize,
        fits: &mut Vec<Fit>,
    ) -> Result<(), OptimError> {
        let (size, is_bounded) = (self.problem.size(), !self.bounds.is_empty());
        if lambdas == [0.0] && !size.allows_zero(self.problem.is_quadratic() && !is_bounded) {
            return Err(OptimError::TooManyParameters {
                parameters: size.parameters,
                limit: MATRIX_LIMIT,
            });
        }
        if lambdas == [0.0]
            && is_bounded
            && self.null.sizes.can_escape
            && has_pure_indicator(&self.problem).await?
        {
            return Err(OptimError::Separable);
        }
        if lambdas == [0.0] && !is_bounded {
            self.release();
            let start = self.last.as_ref().map(|last| self.problem.scaling.to_standardised(last));
            let problem = Problem {
                max_steps: self.problem.max_steps.min(zero_steps),
                ..self.problem.clone()
            };
            fits.push(solve_unpenalised(&problem, &self.null, start.as_ref()).await?);
            return Ok(());
        }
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
        let point = self.resumed().await?;
        Ok(State::Newton(Box::new(Newton::new(
            problem,
            point,
            self.null.sizes,
            start,
            may_form_hessian,
        )?)))
    }
}
