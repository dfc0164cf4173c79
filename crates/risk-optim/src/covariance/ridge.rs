//! Ridge with squared loss and many levels: one pass, and then one elimination for each λ.

use faer::Mat;
use risk_core::ObjectiveValue;
use risk_grad::vector::dot;

use super::Layout;
use super::elimination::Elimination;
use crate::problem::{Point, Problem};
use crate::{Fit, OptimError};

/// The slopes and the curvature at the model with no weights. The curvature is the same everywhere.
pub(crate) struct LevelRidge {
    layout: Layout,
    null: Point,
    gradient: Vec<f64>,
    joint: Mat<f64>,
    border: Mat<f64>,
    diagonal: Vec<f64>,
}

impl LevelRidge {
    pub(crate) async fn at(problem: &Problem<'_>, null: &Point) -> Result<Self, OptimError> {
        let layout = Layout::of(problem);
        let sums = layout.derivatives(problem, &null.theta).await?;
        let (joint, border) = layout.matrices(&sums.curvature);
        let diagonal = layout.diagonal(&sums.curvature);
        Ok(Self { layout, null: null.clone(), gradient: sums.gradient, joint, border, diagonal })
    }

    /// The optimum at `lambda`, unless that is so small that rounding would decide some weights.
    pub(crate) fn solve(&self, problem: &Problem, lambda: f64) -> Result<Option<Fit>, OptimError> {
        let Self { layout, null, gradient, joint, border, diagonal } = self;
        let (features, penalties) = (&problem.features, problem.penalties(lambda));
        let total = penalties.curvature.unwrap_or(0.0) * problem.weight;
        let added = layout.gather(|own| total * features.factor(own) * features.units[own].powi(2));
        let elimination =
            Elimination::of(layout, joint.clone(), border.as_ref(), diagonal, &added)?;
        if elimination.flat.ncols() > 0 {
            return Ok(None);
        }
        let step = elimination.downhill(gradient);
        let model = layout.moved(&problem.scaling.to_raw(&null.theta), 0..1, &step);
        let penalty = penalties.value(problem.scaling.to_standardised(&model).parameters());
        // At the minimum of a parabola, it has fallen by half of what its first slope promised.
        let slope = dot(gradient, &[step.joint, step.levels].concat()) / problem.weight;
        let value = ObjectiveValue {
            empirical_risk: (null.risk + slope / 2.0 - penalty).max(0.0),
            penalty,
        };
        Ok(Some(Fit { model, value, gap_bound: None }))
    }
}
