//! The exact solver: it picks a method for the loss, the penalty and the shape of the data.

use std::ops::Range;

use ndarray::{Array2, ArrayView2};
use risk_core::{Curvature, ElasticNet, NewtonLoss, Reduction};
use risk_grad::{Affine, Moments, Samples};

use crate::lasso::Lasso;
use crate::linalg::largest_magnitude;
use crate::newton::{self, DENSE_LIMIT, Design};
use crate::ridge::Ridge;
use crate::{Fit, OptimError, Scaling, SummarisedRows, working_set};

/// Past this many features, an L1 path for a general loss runs on a working set.
const WORKING_SET_FEATURES: usize = 400;

/// Returns a certified optimum, or an error.
///
/// Ridge with squared loss is solved to rounding. Otherwise the standardised weights are within
/// 1e-5 of the largest one, and the gap is at most 1e-10 of the null model's excess loss, with a
/// floor for rounding. A singular problem with no L1 term gets the minimum-norm solution on the
/// standardised scale.
#[derive(Debug, Clone, PartialEq)]
pub struct Solver {
    /// The share r of the penalty that is L1: 0 (the default) for ridge, 1 for the lasso.
    pub l1_ratio: f64,
    /// Whether the model has a bias. The default is true.
    pub bias: bool,
    /// Whether the penalty is on the weights of standardised features. The default is true.
    pub standardize: bool,
    /// Whether row losses are averaged (the default) or summed.
    pub reduction: Reduction,
    /// Blocks of features that sum to 1 in every row. Naming them spares singular data the slow route.
    pub one_hot: Vec<Range<usize>>,
    /// Features that are 0 or 1, and are not scaled: a rare one is then shrunk more than a common one.
    pub indicators: Vec<Range<usize>>,
    /// The most Newton steps at one λ.
    pub max_steps: usize,
}

impl Default for Solver {
    fn default() -> Self {
        Self {
            l1_ratio: 0.0,
            bias: true,
            standardize: true,
            reduction: Reduction::Mean,
            one_hot: Vec::new(),
            indicators: Vec::new(),
            max_steps: 5000,
        }
    }
}

/// Where λ starts to matter, for a solver's reduction and scale.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct LambdaScale {
    /// The least λ at which a lasso zeroes every weight. Divide by r for an elastic net.
    pub zeroing: f64,
    /// The sum of the loss's curvatures along the features: a ridge λ far above it leaves no weight.
    pub total_curvature: f64,
    /// The least such curvature among the features that vary.
    pub least_curvature: f64,
    /// Whether the features outnumber the rows, counted by their weights.
    pub is_wide: bool,
}

impl Solver {
    /// The optimum at `lambda`.
    ///
    /// # Errors
    /// If a setting or a target is unsuitable, no finite optimum exists, or none could be certified.
    pub fn fit(
        &self,
        loss: &impl NewtonLoss,
        samples: &Samples,
        lambda: f64,
    ) -> Result<Fit, OptimError> {
        if self.works_on_moments(loss, samples.rows(), samples.features()) {
            return self.fit_summarised(samples, lambda);
        }
        Ok(self.path(loss, samples, &[lambda])?.remove(0))
    }

    /// The optimum at each of `lambdas`, in the order given. Each solve starts from its neighbour's.
    ///
    /// # Errors
    /// As [`fit`](Self::fit), for the first λ that fails.
    pub fn path(
        &self,
        loss: &impl NewtonLoss,
        samples: &Samples,
        lambdas: &[f64],
    ) -> Result<Vec<Fit>, OptimError> {
        self.try_path(loss, samples, lambdas)?.into_iter().collect()
    }

    /// As [`path`](Self::path), but a failure at λ = 0, where there may be no optimum, spares the rest.
    ///
    /// # Errors
    /// If a setting or a target is unsuitable, or a positive λ fails.
    pub fn try_path(
        &self,
        loss: &impl NewtonLoss,
        samples: &Samples,
        lambdas: &[f64],
    ) -> Result<Vec<Result<Fit, OptimError>>, OptimError> {
        let targets = samples.y().as_standard_layout().into_owned();
        let samples = &checked(loss, samples, targets.view())?;
        let scale = self.reduction.scale_of_mean(samples.total_weight());
        let (order, path) = self.descending(lambdas, scale)?;
        let positives = path.partition_point(|&penalty| penalty != ElasticNet::default());
        let (mut fits, unpenalised) = (Vec::new(), self.unpenalised());
        let parameters = samples.outputs() * (samples.features() + usize::from(self.bias));
        let is_too_large = loss.curvature() != Curvature::Identity && parameters > DENSE_LIMIT;
        // λ = 0 is simply the end of the path, unless it needs other settings.
        let together = if *self == unpenalised && !is_too_large { path.len() } else { positives };
        let mut result = self.solve_descending(loss, samples, &path[..together], None, &mut fits);
        if fits.len() < positives {
            result.clone()?;
        }
        if together < path.len() && is_too_large {
            result = Err(OptimError::TooManyParameters { parameters, limit: DENSE_LIMIT });
        } else if together < path.len() {
            let start = fits.last().map(|fit| fit.model.clone());
            result = unpenalised.solve_descending(
                loss,
                samples,
                &path[together..],
                start.as_ref(),
                &mut fits,
            );
        }
        let mut fits: Vec<_> = fits.into_iter().map(|fit| Ok(fit.scaled(scale))).collect();
        if let Err(error) = result {
            fits.resize(path.len(), Err(error));
        }
        Ok(in_given_order(order, fits))
    }

    /// Whether this problem is solved from moments alone, so that its rows need not be in memory.
    pub fn works_on_moments(&self, loss: &impl NewtonLoss, rows: usize, features: usize) -> bool {
        let is_narrow = features <= rows.max(WORKING_SET_FEATURES);
        loss.curvature() == Curvature::Identity && (self.l1_ratio == 0.0 || is_narrow)
    }

    /// The squared-loss optimum at `lambda`, for rows seen only through summaries.
    ///
    /// # Errors
    /// As [`fit`](Self::fit), or if the rows cannot be read.
    pub fn fit_summarised<R: SummarisedRows>(
        &self,
        rows: &R,
        lambda: f64,
    ) -> Result<Fit, R::Error> {
        let moments = rows.moments()?;
        let scale = self.reduction.scale_of_mean(moments.total_weight());
        let penalty = self.descending(&[lambda], scale)?.1[0];
        let fit = if penalty.l1() > 0.0 {
            Lasso::new(self, &moments)?.fit(rows, penalty)?
        } else {
            let ridge = Ridge::new(self, &moments)?;
            match ridge.check_accuracy(penalty.l2()) {
                Ok(()) => ridge.fit(rows, penalty.l2())?,
                Err(_) => Ridge::new(self, &rows.factor_moments()?)?.fit(rows, penalty.l2())?,
            }
        };
        Ok(fit.scaled(scale))
    }

    /// The squared-loss optimum at each of `lambdas`, in the order given, from `moments` alone.
    ///
    /// # Errors
    /// [`OptimError::NeedsFactor`] if the moments are in Gram form and the features are too close
    /// to collinear for it; otherwise as [`fit`](Self::fit).
    pub fn models_from_moments(
        &self,
        moments: &Moments,
        lambdas: &[f64],
    ) -> Result<Vec<Affine>, OptimError> {
        let (order, path) =
            self.descending(lambdas, self.reduction.scale_of_mean(moments.total_weight()))?;
        let (sparse, smooth) = path.split_at(path.partition_point(|penalty| penalty.l1() > 0.0));
        let mut ridge_models = Vec::new();
        if !smooth.is_empty() {
            ridge_models = Ridge::new(self, moments)?
                .models(&smooth.iter().map(|penalty| penalty.l2()).collect::<Vec<_>>())?;
        }
        let lasso_models = self.lasso_path(moments, sparse)?.into_iter().map(|fit| fit.model);
        Ok(in_given_order(order, lasso_models.chain(ridge_models).collect()))
    }

    /// The best model with no weights: the bias alone, or zero if there is no bias.
    ///
    /// # Errors
    /// If a target is unsuitable, or no finite bias is best.
    pub fn null_model(
        &self,
        loss: &impl NewtonLoss,
        samples: &Samples,
    ) -> Result<Affine, OptimError> {
        let (targets, blank) =
            (samples.y().as_standard_layout().into_owned(), Array2::zeros((samples.rows(), 1)));
        let samples_without_features =
            checked(loss, samples, targets.view())?.with_features(blank.view())?;
        let null = Design::new(samples_without_features, self.bias, &[])?
            .null_model(loss, self.bias)?
            .model;
        Ok(Affine::new(Array2::zeros((samples.outputs(), samples.features())).view(), null.bias())?)
    }

    /// Where λ starts to matter for these samples.
    ///
    /// # Errors
    /// As [`null_model`](Self::null_model).
    pub fn lambda_scale(
        &self,
        loss: &impl NewtonLoss,
        samples: &Samples,
    ) -> Result<LambdaScale, OptimError> {
        let targets = samples.y().as_standard_layout().into_owned();
        let design =
            Design::new(checked(loss, samples, targets.view())?, self.bias, &self.indicators)?;
        let null = design.null_model(loss, self.bias)?;
        Ok(self.scale_from(
            &design.scaling,
            null.gradient.view(),
            null.curvature,
            (samples.rows(), samples.total_weight()),
        ))
    }

    /// As [`lambda_scale`](Self::lambda_scale), for squared loss, from `moments` alone.
    ///
    /// # Errors
    /// If the moments have no rows, or overflowed.
    pub fn lambda_scale_from_moments(&self, moments: &Moments) -> Result<LambdaScale, OptimError> {
        moments.check_range()?;
        let features = moments.features();
        let scaling = Scaling::new(&moments.summary(), features, self.bias, &self.indicators);
        let null =
            moments.model_with(Array2::zeros((moments.outputs(), features)).view(), self.bias)?;
        let gradient = moments.residuals(&null)?.correlation * &scaling.inverse_scales;
        Ok(self.scale_from(
            &scaling,
            gradient.view(),
            1.0,
            (moments.rows(), moments.total_weight()),
        ))
    }

    fn scale_from(
        &self,
        scaling: &Scaling,
        null_gradient: ArrayView2<f64>,
        curvature: f64,
        (rows, weight): (usize, f64),
    ) -> LambdaScale {
        let (units, factor) =
            (scaling.penalty_units(self.standardize), self.reduction.scale_of_mean(weight));
        let varying = units.iter().zip(&scaling.scales).filter(|&(_, &scale)| scale > 0.0);
        let mut curvatures: Vec<f64> =
            varying.map(|(unit, _)| factor * curvature / (unit * unit)).collect();
        if curvatures.is_empty() {
            curvatures.push(factor);
        }
        LambdaScale {
            // Rounded up, so that the weights there are zero exactly.
            zeroing: factor * largest_magnitude(&(&null_gradient / &units)) * (1.0 + 1e-12),
            is_wide: units.len() as f64 > weight.max(rows as f64),
            total_curvature: curvatures.iter().sum(),
            least_curvature: curvatures.into_iter().fold(f64::INFINITY, f64::min),
        }
    }

    /// At λ = 0 the penalty's kind and scale do not matter, but the choice among optima does.
    fn unpenalised(&self) -> Self {
        Self { l1_ratio: 0.0, standardize: true, ..self.clone() }
    }

    /// The positions of `lambdas` from largest to smallest, and their penalties on the mean loss.
    fn descending(
        &self,
        lambdas: &[f64],
        scale: f64,
    ) -> Result<(Vec<usize>, Vec<ElasticNet>), OptimError> {
        let mut order: Vec<usize> = (0..lambdas.len()).collect();
        order.sort_by(|&a, &b| lambdas[b].total_cmp(&lambdas[a]));
        let penalty = |lambda: f64| {
            ElasticNet::new(lambda, self.l1_ratio)
                .and(ElasticNet::new(lambda / scale, self.l1_ratio))
        };
        let path =
            order.iter().map(|&position| penalty(lambdas[position])).collect::<Result<_, _>>()?;
        Ok((order, path))
    }

    /// Adds the fits along `path` to `fits`, as far as they succeed.
    fn solve_descending(
        &self,
        loss: &impl NewtonLoss,
        samples: &Samples,
        path: &[ElasticNet],
        start: Option<&Affine>,
        fits: &mut Vec<Fit>,
    ) -> Result<(), OptimError> {
        let on_moments = self.works_on_moments(loss, samples.rows(), samples.features());
        match (on_moments, self.l1_ratio > 0.0) {
            _ if path.is_empty() => {}
            (true, true) => fits.extend(self.lasso_path(&*samples.moments()?, path)?),
            (true, false) => match self.ridge_path(samples, &*samples.moments()?, path, fits) {
                Err(OptimError::NeedsFactor) => {
                    self.ridge_path(samples, &samples.factor_moments()?, path, fits)?
                }
                result => result?,
            },
            (false, false) => newton::smooth_path(self, loss, samples, path, start, fits)?,
            (false, true) if samples.features() > WORKING_SET_FEATURES => {
                fits.extend(working_set::solve_path(self, loss, samples, path)?);
            }
            (false, true) => {
                Design::new(*samples, self.bias, &self.indicators)?.solve_path(
                    self,
                    loss,
                    path,
                    None,
                    &mut |fit, _| fits.push(fit),
                )?;
            }
        }
        Ok(())
    }

    fn ridge_path(
        &self,
        samples: &Samples,
        moments: &Moments,
        path: &[ElasticNet],
        fits: &mut Vec<Fit>,
    ) -> Result<(), OptimError> {
        let ridge = Ridge::new(self, moments)?;
        path.iter().try_for_each(|penalty| ridge.check_accuracy(penalty.l2()))?;
        path.iter()
            .try_for_each(|penalty| ridge.fit(samples, penalty.l2()).map(|fit| fits.push(fit)))
    }

    fn lasso_path(&self, moments: &Moments, path: &[ElasticNet]) -> Result<Vec<Fit>, OptimError> {
        if path.is_empty() {
            return Ok(Vec::new());
        }
        let mut lasso = Lasso::new(self, moments)?;
        path.iter().map(|&penalty| lasso.solve(penalty)).collect()
    }
}

/// `samples` with `targets`, its own stored row by row, once the loss has accepted them.
fn checked<'a>(
    loss: &impl NewtonLoss,
    samples: &Samples<'a>,
    targets: ArrayView2<'a, f64>,
) -> Result<Samples<'a>, OptimError> {
    for (row, targets) in targets.rows().into_iter().enumerate() {
        let targets = targets.to_slice().expect("stored row by row");
        loss.check_targets(targets)
            .map_err(|expected| OptimError::UnsuitableTarget { row, expected })?;
    }
    Ok(samples.with_targets(targets)?)
}

/// Undoes a sort: `sorted[i]` belongs at `order[i]`.
fn in_given_order<T>(order: Vec<usize>, sorted: Vec<T>) -> Vec<T> {
    let mut pairs: Vec<(usize, T)> = order.into_iter().zip(sorted).collect();
    pairs.sort_by_key(|&(position, _)| position);
    pairs.into_iter().map(|(_, item)| item).collect()
}
