//! A quick ridge fit on a sample of the rows, from which a parameter of the loss is estimated.

use std::sync::Arc;

use risk_core::{NewtonLoss, Poisson};
use risk_grad::{Affine, GradError, HeldRows, Rows, Shape, View};
use risk_optim::{Demand, LambdaScale, OptimError, Path, Plan, Solver};

/// It sees about this many values, or this many rows for each feature if that is more.
const SAMPLE_VALUES: usize = 1 << 19;
const SAMPLE_ROWS_PER_FEATURE: usize = 10;

/// What its solver may take, unless even the smallest needs more.
const SOLVER_BYTES: usize = 64 << 20;

/// Its residuals have long settled by then, whether or not its weights have.
const MOST_STEPS: usize = 100;

pub(super) async fn sample(rows: &View<'_>) -> Result<HeldRows, GradError> {
    let mut sample = rows.sample(stride(rows.shape())).await?;
    // A typical value depends on the order of the rows.
    sample.fill_with_means(rows.shape());
    Ok(sample)
}

/// The fit of `loss` on `sample`, at the λ that `lambda` picks.
pub(super) async fn fit(
    bias: bool,
    loss: Arc<dyn NewtonLoss>,
    sample: &HeldRows,
    lambda: impl Fn(Plan, LambdaScale) -> f64,
) -> Result<Affine, OptimError> {
    let solver = Solver { bias, max_steps: MOST_STEPS, ..Solver::default() };
    let plan = plan(&solver, &*loss, sample.shape());
    let mut path = Path::start(&solver, loss, &View::of(Arc::new(sample)), plan).await?;
    let scale = path.lambda_scale().await?;
    path.scout(true);
    path.hasten(true);
    match path.fit(lambda(plan, scale)).await {
        Err(OptimError::NotCertified { best }) => Ok(best.model),
        fit => Ok(fit?.model),
    }
}

/// About the bytes that one holds, for rows of this `shape`.
pub(super) fn bytes(shape: &Shape) -> usize {
    let sample = Shape {
        rows: shape.rows.div_ceil(stride(shape)),
        sparse_values: shape.sparse_values / stride(shape),
        ..shape.clone()
    };
    let solver = |loss: &dyn NewtonLoss| plan(&Solver::default(), loss, &sample).cost.bytes(1, 2);
    24 * sample.values()
        + 150 * sample.rows * sample.outputs
        + solver(&risk_core::HalfSquared).max(solver(&Poisson))
}

pub(super) fn stride(shape: &Shape) -> usize {
    let by_values = (shape.values() + 6 * shape.rows * shape.outputs) / SAMPLE_VALUES;
    by_values.min(shape.rows / (SAMPLE_ROWS_PER_FEATURE * shape.features())).max(1)
}

fn plan(solver: &Solver, loss: &dyn NewtonLoss, shape: &Shape) -> Plan {
    Plan::choose(solver, loss, shape, Demand::one_fit(1.0), SOLVER_BYTES)
}
