//! One training set's optima along λ.

mod direct;
mod iterative;
mod kinked;
mod postprocess;
mod scale;
mod scout;

use std::sync::Arc;

use risk_core::{L2, NewtonLoss, ObjectiveValue};
use risk_grad::{Affine, ColumnSummary, GradError, Moments, Samples, Scaling, View, both};

use crate::covariance::LevelRidge;
use crate::lasso::Lasso;
use crate::newton::{Newton, Rotated};
use crate::problem::{Curved, NullModel, Point, Problem, SETTLED_STEP};
use crate::ridge::Ridge;
use crate::size::MATRIX_LIMIT;
use crate::working_set::WorkingSet;
use crate::{Algorithm, Demand, Fit, OptimError, Plan, Solver, Start};
pub use scale::LambdaScale;

/// Along a path λ = 0 is only a baseline, and each of its steps costs a Hessian.
const BASELINE_STEPS: usize = 100;

/// Where a pass is no more work than this, the fit that is handed over goes on to this finer step.
const SLIGHT_PASS: f64 = 1e5;
const POLISHED_STEP: f64 = 1e-10;

const SCORING_SLACK: f64 = 1e-4;

/// In standard deviations from zero: past this, centring inside the weights leaves too few digits.
const SPARSE_OFFSET_LIMIT: f64 = 3e4;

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
    pub(crate) bounds: Vec<[f64; 2]>,
    origin: Option<Point>,
    pub(crate) plan: Plan,
    moments: Option<Arc<Moments>>,
    by_levels: Option<Box<LevelRidge>>,
    state: Option<State<'a>>,
    /// The last optimum, in the features as given.
    last: Option<Affine>,
    /// The optima that were found side by side, each with its λ. Finding one again would cost passes.
    solved: Vec<(f64, Fit)>,
    /// What scouts found, and the λ that was last solved.
    scouts: Vec<scout::Scout>,
    last_lambda: f64,
}

enum State<'a> {
    Spectral(Box<Ridge>),
    ActiveSet(Box<Lasso<'a>>),
    WorkingSet(Box<WorkingSet<'a>>),
    Rotated(Box<Rotated<'a>>),
    Newton(Box<Newton<'a>>),
}

impl<'a> State<'a> {
    /// Its own copy of the problem.
    fn problem(&mut self) -> Option<&mut Problem<'a>> {
        match self {
            Self::Newton(newton) => Some(&mut newton.problem),
            Self::Rotated(rotated) => Some(&mut rotated.newton.problem),
            Self::WorkingSet(working_set) => Some(&mut working_set.problem),
            Self::ActiveSet(lasso) => Some(&mut lasso.problem),
            Self::Spectral(_) => None,
        }
    }
}

impl Solver {
    /// The optimum at `lambda`. For many λ, or rows that are not in memory, use a [`Path`].
    ///
    /// # Errors
    /// If a setting or a target is unsuitable, no finite optimum exists, or none could be certified.
    pub fn fit(
        &self,
        loss: &impl NewtonLoss,
        samples: &Samples,
        lambda: f64,
    ) -> Result<Fit, OptimError> {
        let view = samples.view();
        let plan = Plan::choose(self, loss, view.shape(), Demand::one_fit(lambda), usize::MAX);
        view.run(async { Path::start(self, Arc::new(loss), &view, plan).await?.fit(lambda).await })
    }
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
        let mut problem = Problem::new(solver, loss, rows, &summary, plan.form);
        let moments = moments.filter(|_| problem.is_quadratic()).map(Arc::new);
        // The sample shares the null model's first pass, so it needs a problem of its own to borrow.
        let to_sample = matches!(plan.algorithm, Algorithm::Newton { start: Start::Sample, .. })
            .then(|| problem.clone());
        let sample = async { Some(to_sample?.sampled_gram(&summary).await) };
        let (null, gram) =
            both(NullModel::of(&mut problem, &summary, moments.as_deref()), sample).await;
        let null = null?;
        problem.sampled_gram = gram.transpose()?.map(Arc::new);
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
            by_levels: None,
            last: None,
            solved: Vec::new(),
            scouts: Vec::new(),
            last_lambda: 0.0,
        })
    }

    /// Tells `observer` the share of each solve that is done, as it goes.
    pub fn observed(mut self, observer: impl Fn(f64) + Send + Sync + 'a) -> Self {
        self.problem.observer = Some(Arc::new(observer));
        self
    }

    /// Lets quasi-Newton steps stop once the gap is proven within 1e-4 of the fit's own excess loss. That moves a held-out
    /// error by far less than its noise.
    pub fn only_for_scoring(mut self) -> Self {
        self.problem.slack = self.problem.slack.max(SCORING_SLACK);
        self
    }

    /// The training rows' means and spreads.
    pub fn summary(&self) -> &ColumnSummary {
        &self.summary
    }

    /// How the features are standardised, and their missing values filled.
    pub fn scaling(&self) -> &Scaling {
        &self.problem.scaling
    }

    /// The best model with no weights: the bias alone, or zero if there is no bias.
    pub fn bias_only(&self) -> &Affine {
        &self.null.point.theta
    }

    /// How far the mean loss of `fit` is above the least that it can be, with every row fitted perfectly.
    /// Cox's loss is given as it is, as its held-out errors are.
    pub fn excess_risk(&self, fit: &Fit) -> f64 {
        if self.problem.events.is_some() {
            return fit.value.empirical_risk / self.risk_scale;
        }
        (fit.value.empirical_risk / self.risk_scale - self.null.sizes.least_risk).max(0.0)
    }

    /// The certified optimum at `lambda`, as accurate as the rows allow, unless the path is [scouting](Self::scout).
    ///
    /// # Errors
    /// If `lambda` is negative, no finite optimum exists, none could be certified, or the rows cannot be read.
    pub async fn fit(&mut self, lambda: f64) -> Result<Fit, OptimError> {
        let lambda = L2::new(lambda)?.lambda() / self.risk_scale;
        let mut fit = if self.is_spectral_at(lambda) {
            let strength = self.problem.penalties(lambda).ridge.unwrap_or(0.0);
            let rows = self.problem.stored.clone();
            self.ridge(strength)?.fit(&rows, strength).await?
        } else if self.problem.loss.width().is_some() {
            self.fit_kinked(lambda).await?
        } else {
            if self.problem.size().pass_work() <= SLIGHT_PASS && !self.plan.is_side_by_side {
                self.problem.settled_step = POLISHED_STEP;
            }
            if self.plan.is_by_levels && lambda > 0.0 {
                // The steps then have only to prove it.
                self.eliminate(&[lambda], &mut Vec::new()).await?;
            }
            let solved = self.solve_one(lambda).await;
            self.problem.settled_step = SETTLED_STEP;
            match (&mut self.state, solved?) {
                (Some(State::ActiveSet(lasso)), fit) => lasso.refine(fit, lambda).await?,
                (_, fit) => fit,
            }
        };
        self.problem.postprocess(&mut fit.model, lambda, &self.bounds);
        Ok(fit.scaled(self.risk_scale))
    }

    /// Adds the optimum at each of `lambdas` to `fits`, as far as they succeed. They are best given
    /// largest first. A direct method's fits are not refined, and carry no bound. With a kink in the loss, their gaps are
    /// within 1e-3 of their objectives.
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
                } else if run == [0.0] {
                    self.unpenalised(BASELINE_STEPS).await.map(|fit| found.push(fit))
                } else if self.plan.is_by_levels {
                    self.eliminate(run, &mut found).await
                } else if self.problem.pace.is_scouting() {
                    self.scout_along(run, &mut found).await
                } else if !self.scouts.is_empty() {
                    self.follow_scouts(run, &mut found).await
                } else {
                    self.iterate(run, &mut found).await
                };
            }
        }
        found.iter_mut().zip(lambdas).for_each(|(fit, lambda)| {
            self.problem.postprocess(&mut fit.model, lambda, &self.bounds)
        });
        fits.extend(found.into_iter().map(|fit| fit.scaled(self.risk_scale)));
        result
    }

    /// Takes up another smooth `loss` on the same rows. The next solve starts from `model`.
    ///
    /// # Errors
    /// As [`start`](Self::start).
    pub async fn change_loss(
        &mut self,
        loss: Arc<dyn NewtonLoss + 'a>,
        model: Affine,
    ) -> Result<(), OptimError> {
        self.problem.loss = loss;
        self.null = NullModel::find(&self.problem, &self.summary).await?;
        (self.origin, self.state, self.last) = (None, None, Some(model));
        self.solved.clear();
        Ok(())
    }

    /// Frees all that can be worked out again. The next solve still starts from the last optimum.
    pub fn release(&mut self) {
        self.state = None;
        self.moments = None;
        self.by_levels = None;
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
}

impl NullModel {
    /// By the way that suits the loss of `problem`, which it readies for steps.
    async fn of(
        problem: &mut Problem<'_>,
        summary: &ColumnSummary,
        moments: Option<&Moments>,
    ) -> Result<Self, OptimError> {
        Ok(match moments {
            Some(moments) => Self::of_moments(problem, moments)?,
            None if problem.loss.width().is_some() => {
                let null = Self::of_kinked(problem).await?;
                problem.slack = kinked::SLACK;
                null
            }
            None if problem.loss.has_risk_sets() => Self::of_risk_sets(problem).await?,
            None => Self::find(problem, summary).await?,
        })
    }
}
