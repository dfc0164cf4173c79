//! Newton's step with no penalty, by the same elimination of the largest text column.

use std::sync::Arc;

use ndarray::Array2;
use risk_grad::Affine;
use risk_grad::statistics::{Information, InformationSums, Spread};
use risk_grad::vector::{add_scaled, dot};

use super::Layout;
use super::elimination::{Elimination, Split};
use crate::OptimError;
use crate::linalg::{Cholesky, product};
use crate::problem::Problem;

impl Layout {
    /// The slopes and the curvature of one output's total loss, at `theta`.
    pub(super) async fn derivatives(
        &self,
        problem: &Problem<'_>,
        theta: &Affine,
    ) -> Result<InformationSums, OptimError> {
        let (scaling, shape) = (&*problem.scaling, problem.stored.shape());
        let (loss, model) = (Arc::clone(&problem.loss), scaling.to_stored(scaling.to_raw(theta)));
        let mut statistic =
            Information::new(loss, model, 0..1, (shape, scaling), &self.joint, Spread::Nothing)
                .observed();
        if let Some((column, _)) = self.apart {
            statistic = statistic.with_apart(shape, column);
        }
        Ok(problem.stored.reduce(statistic).await?)
    }
}

/// The exact step from `theta`, for one output. Of all such steps, it has the least standardised norm.
pub(crate) async fn eliminated_step(
    problem: &Problem<'_>,
    theta: &Affine,
) -> Result<Affine, OptimError> {
    let (layout, scaling) = (Layout::of(problem), &*problem.scaling);
    let sums = layout.derivatives(problem, theta).await?;
    let elimination = Elimination::new(&layout, &sums.curvature, &layout.gather(|_| 0.0))?;
    let zeros = problem.zeros();
    let in_theta = |change: &Split| scaling.to_standardised(&layout.moved(&zeros, 0..1, change));
    let mut step = in_theta(&elimination.downhill(&sums.gradient));

    // No score changes along these. Those that move no weight are of constant features.
    let flat = elimination.flat_directions().map(|direction| in_theta(&direction));
    let flat =
        Vec::from_iter(flat.filter(|own| own.weights_of(0).iter().any(|&weight| weight != 0.0)));
    let weights =
        Array2::from_shape_fn((flat.len(), theta.features()), |(k, j)| flat[k].weights_of(0)[j]);
    let mut shares =
        Vec::from_iter(flat.iter().map(|own| dot(own.weights_of(0), step.weights_of(0))));
    Cholesky::damped(product(weights.view(), weights.t()).view(), &vec![0.0; flat.len()])?
        .solve(&mut shares);
    for (direction, share) in flat.iter().zip(shares) {
        add_scaled(step.parameters_mut(), -share, direction.parameters());
    }
    Ok(step)
}
