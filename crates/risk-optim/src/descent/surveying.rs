//! How the constants of a [`Landscape`] are found, each at no more cost than it is worth.

use std::sync::Arc;

use risk_core::{Curvature, Loss, NewtonLoss};
use risk_grad::statistics::{RowSizes, Statistic};
use risk_grad::{Affine, Models, Objective, Portion, Scaling, View};

use super::landscape::{Figure, FigureKind, Landscape};
use super::reference::{Reference, path_of};
use super::{matrix_free, spectral};
use crate::linalg::decompose::symmetric_eigen;
use crate::linalg::largest_magnitude;
use crate::problem::SharedLoss;
use crate::{OptimError, Path};

/// The most rows, features or parameters for which a matrix is decomposed.
pub(super) const EXACT_LIMIT: usize = 1200;

/// Work that takes a few hundredths of a second, and is never worth avoiding.
pub(super) const SLIGHT_WORK: f64 = 2e8;

/// What is wanted of a survey.
#[derive(Debug, Clone, Copy)]
pub(super) enum Wanted {
    /// Every figure, however dear.
    Everything,
    /// What choosing and judging a step needs, for batches of this size. The optimum is solved
    /// for only if the method is `tuned` by it and that is slight work.
    Step { batch_size: usize, tuned: bool },
}

impl Landscape {
    /// Analyses `objective`, for a model with or without a `bias`.
    ///
    /// Squared loss is analysed exactly if it has at most 1,200 rows or at most 1,200 features.
    /// Beyond that no matrix is formed, and L and μ are bounds.
    ///
    /// # Errors
    /// If the data overflows, or the targets do not suit the loss.
    pub fn of(objective: &Objective<impl NewtonLoss>, bias: bool) -> Result<Self, OptimError> {
        let task = async {
            Self::along(&mut path_of(objective, bias).await?, objective.penalty.lambda()).await
        };
        objective.samples.view().run(task)
    }

    /// The same for a `path`'s rows at `lambda`, on the scale that its penalty sees.
    ///
    /// # Errors
    /// As [`of`](Self::of), or if the penalty is not ridge.
    pub async fn along(path: &mut Path<'_>, lambda: f64) -> Result<Self, OptimError> {
        Reference::new(path, lambda)?.survey(Wanted::Everything).await
    }
}

/// Var(θ) = meanᵢ‖∇fᵢ − ∇F‖² at `model`, where fᵢ is row i's loss plus the penalty.
///
/// # Errors
/// If the model has another shape than the samples, or its loss is not finite.
pub fn gradient_variance(
    objective: &Objective<impl Loss>,
    model: &Affine,
) -> Result<f64, OptimError> {
    let samples = &objective.samples;
    let mut gradient = objective.value_and_gradient(model)?.1;
    gradient.weights_mut().scaled_add(-objective.penalty.lambda(), &model.weights());
    let row_factor = objective.risk_scale() * samples.rows() as f64 / samples.total_weight();
    let view = samples.view();
    let noise = view.run(row_noise(
        &view,
        Scaling::identity(model.features()),
        Arc::new(&objective.loss),
        model,
    ))?;
    Ok((row_factor.powi(2) * noise / samples.rows() as f64 - gradient.norm().powi(2)).max(0.0))
}

/// Σ ‖sᵢ∇ℓᵢ‖² in the parameters, at `theta`.
async fn row_noise<'a>(
    rows: &View<'a>,
    scaling: Scaling,
    loss: Arc<dyn Loss + 'a>,
    theta: &Affine,
) -> Result<f64, OptimError> {
    let model = scaling.to_stored(scaling.to_raw(theta));
    let [.., noise] =
        rows.reduce(RowSizes { scaling, bias: theta.has_bias(), at: Some((loss, model)) }).await?;
    Ok(noise)
}

impl Reference<'_, '_> {
    pub(super) async fn survey(&mut self, wanted: Wanted) -> Result<Landscape, OptimError> {
        let (rows, weight, risk_scale) =
            (self.path.summary.rows, self.path.summary.weight, self.path.risk_scale);
        let problem = self.problem.clone();
        let needs_optimum = match wanted {
            Wanted::Everything => true,
            Wanted::Step { tuned, .. } => {
                (tuned || problem.loss.curvature() == Curvature::Unbounded)
                    && self.solve_work() <= SLIGHT_WORK
            }
        };
        let optimum =
            if needs_optimum { self.any_optimum().await?.map(|fit| fit.model) } else { None };
        let (curvature, loss_kind) = match problem.loss.curvature() {
            Curvature::Identity => (1.0, FigureKind::Exact),
            Curvature::AtMost(bound) => (bound, FigureKind::UpperBound),
            Curvature::Unbounded => {
                (self.likely_curvature(optimum.as_ref()).await?, FigureKind::Estimate)
            }
        };
        let scaling = Scaling::clone(&problem.scaling);
        let [largest_row, total_size, _] = problem
            .stored
            .reduce(RowSizes { scaling: scaling.clone(), bias: problem.bias, at: None })
            .await?;
        // What a row's weighted loss is multiplied by, so that F is the plain mean over the rows.
        let row_factor = risk_scale * rows as f64 / weight;
        let row_smoothness = curvature * row_factor * largest_row + self.lambda;

        let (largest, mut smallest, rank) = self
            .extremes(wanted, curvature, total_size / weight, largest_row * rows as f64 / weight)
            .await?;
        if !problem.is_quadratic() {
            smallest = None;
            if let Some(optimum) =
                optimum.as_ref().filter(|optimum| optimum.parameters().len() <= EXACT_LIMIT)
            {
                smallest = self
                    .local_convexity(optimum)
                    .await?
                    .map(|value| FigureKind::Estimate.of(value));
            }
        }
        let mut gradient_variance = None;
        if let Some(optimum) = &optimum {
            // The mean of the rows' gradients is minus the penalty's.
            let noise =
                row_noise(&problem.stored, scaling, Arc::clone(&problem.loss) as _, optimum)
                    .await?;
            let mean = self.lambda.powi(2) * optimum.weights().pow2().sum();
            gradient_variance = Some(
                FigureKind::Exact.of((row_factor.powi(2) * noise / rows as f64 - mean).max(0.0)),
            );
        }
        // With no curvature at all, any step is as good as another.
        let or_one = |smoothness: f64| if smoothness > 0.0 { smoothness } else { 1.0 };
        let null = &self.path.null;
        Ok(Landscape {
            rows,
            parameters: problem.size().parameters,
            is_quadratic: problem.is_quadratic(),
            smoothness: largest
                .kind
                .with(loss_kind)
                .of(or_one(risk_scale * curvature * largest.value)),
            strong_convexity: smallest.map(|Figure { value, kind }| kind.of(risk_scale * value)),
            rank,
            row_smoothness: loss_kind.of(or_one(row_smoothness)),
            gradient_variance,
            distance: optimum.map(|optimum| optimum.norm()),
            likely_distance: (2.0 * null.sizes.excess / null.sizes.curvature)
                .sqrt()
                .hypot(null.point.theta.norm()),
        })
    }

    /// The largest and least eigenvalue, and the rank, of \[X 1\]ᵀ\[X 1\]/N plus the penalty over the
    /// loss's `curvature`. Its data term has this `trace`, and the worst row's alone has `worst_row`.
    async fn extremes(
        &mut self,
        wanted: Wanted,
        curvature: f64,
        trace: f64,
        worst_row: f64,
    ) -> Result<(Figure, Option<Figure>, Option<usize>), OptimError> {
        let (size, bias) = (self.problem.size(), self.problem.bias);
        let lambda = self.lambda / self.path.risk_scale;
        let batch_size =
            if let Wanted::Step { batch_size, .. } = wanted { batch_size } else { size.rows };
        let is_noisy = batch_size < self.path.summary.rows && matches!(wanted, Wanted::Step { .. });
        // The step for small batches hardly depends on L.
        let lanczos_steps = if !is_noisy {
            100
        } else if trace * (batch_size - 1) as f64 > 0.1 * worst_row {
            20
        } else {
            0
        };
        let exact_work = size.gram_work() + size.spectrum_work();
        let is_worth_it =
            !is_noisy || exact_work <= SLIGHT_WORK.max(lanczos_steps as f64 * size.pass_work());
        if size.rows.min(size.features) <= EXACT_LIMIT
            && size.rows.min(size.features) * size.features <= 1 << 26
            && is_worth_it
        {
            let found = spectral::extremes(self.path.ridge(0.0)?, lambda / curvature, bias)?;
            let exact = |value| FigureKind::Exact.of(value);
            return Ok((
                exact(found.largest),
                found.smallest.map(exact),
                Some(self.problem.outputs() * found.rank),
            ));
        }
        let mut largest = trace + lambda / curvature;
        if lanczos_steps > 0 {
            largest = largest.min(
                matrix_free::smoothness_bound(&self.problem, lambda / curvature, lanczos_steps)
                    .await?,
            );
        }
        let offset = if self.path.standardize {
            0.0
        } else {
            self.path.problem.scaling.centres.pow2().sum()
        };
        let smallest = Some(matrix_free::convexity_bound(lambda, offset, bias))
            .filter(|&smallest| smallest > 0.0);
        Ok((
            FigureKind::UpperBound.of(largest),
            smallest.map(|value| FigureKind::LowerBound.of(value)),
            None,
        ))
    }

    /// For a loss with no bound on its curvature: twice the most that a row has at zero or at the
    /// `optimum`, or with none, where it is fitted exactly.
    async fn likely_curvature(&self, optimum: Option<&Affine>) -> Result<f64, OptimError> {
        let model = optimum.map(|optimum| self.problem.scaling.to_view(optimum));
        Ok(2.0
            * self
                .problem
                .view
                .reduce(GreatestCurvature { loss: Arc::clone(&self.problem.loss), model })
                .await?)
    }

    /// The smallest non-zero eigenvalue of the mean objective's Hessian at the `optimum`.
    async fn local_convexity(&self, optimum: &Affine) -> Result<Option<f64>, OptimError> {
        let mut hessian = self.problem.hessian(optimum, true).await?;
        let lambda = self.lambda / self.path.risk_scale;
        for entry in hessian.diag_mut().iter_mut().take(optimum.weights().len()) {
            *entry += lambda;
        }
        let eigenvalues = symmetric_eigen(hessian.view())?.0;
        Ok(eigenvalues.iter().copied().rfind(|&eigenvalue| eigenvalue > 1e-14 * eigenvalues[0]))
    }
}

struct GreatestCurvature<'a> {
    loss: SharedLoss<'a>,
    model: Option<Affine>,
}

impl Statistic for GreatestCurvature<'_> {
    type Partial = f64;

    fn empty(&self) -> f64 {
        f64::MIN_POSITIVE
    }

    fn add(&self, greatest: &mut f64, rows: &Portion) {
        let models = Models::new(&self.model, rows.dense());
        rows.for_each_tile(|tile| {
            let mut fitted = tile.targets.to_vec();
            match self.model {
                Some(_) => tile.scores(&models, &mut fitted),
                None => {
                    fitted.chunks_mut(tile.outputs()).for_each(|targets| self.loss.link(targets))
                }
            }
            let mut hessians = vec![0.0; fitted.len() * tile.outputs()];
            let mut at_zero = vec![0.0; fitted.len()];
            tile.add_offsets(&mut at_zero);
            for scores in [at_zero, fitted] {
                self.loss.hessians(&scores, tile.targets, &mut hessians);
                *greatest = greatest.max(largest_magnitude(&hessians));
            }
        });
    }

    fn merge(&self, greatest: &mut f64, later: f64) {
        *greatest = greatest.max(later);
    }
}
