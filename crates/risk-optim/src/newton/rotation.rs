//! Steps on the features' principal axes. That leaves a ridge penalty unchanged, makes wide data
//! narrow, keeps the digits of nearly collinear features, and picks the minimum-norm optimum.

use ndarray::{Array2, Axis};
use risk_grad::Affine;

use super::Newton;
use crate::linalg::product;
use crate::problem::{Curved, NullModel, Problem};
use crate::ridge::{Hessian, Ridge};
use crate::{Fit, OptimError, Start};

pub(crate) struct Rotated<'a> {
    original: Problem<'a>,
    /// Each row is one axis, as standardised weights that give it a root mean square of 1.
    axes: Array2<f64>,
    pub(crate) newton: Newton<'a>,
}

impl<'a> Rotated<'a> {
    /// `None` if the features' scales are too far apart for one set of axes, or none varies.
    pub(crate) async fn new(
        original: &Problem<'a>,
        ridge: Ridge,
        null: &NullModel,
    ) -> Result<Option<Self>, OptimError> {
        let Hessian::Spectral { spectrum, units, .. } = ridge.hessian(1.0)? else {
            return Ok(None);
        };
        if spectrum.rank() == 0 {
            return Ok(None);
        }
        let inverse_spreads = spectrum.eigenvalues.sqrt().recip();
        let axes = &spectrum.basis
            * &(units * &original.scaling.scales)
            * inverse_spreads.view().insert_axis(Axis(1));
        drop(ridge);
        let problem = original.rotated(axes.clone(), inverse_spreads.to_vec()).await?;
        let mut theta = problem.zeros();
        theta.split_mut().1.copy_from_slice(null.point.theta.split().1);
        let point = problem.evaluate(theta, Curved::Sample).await?;
        let may_form_hessian = problem.size().allows_zero(false);
        let start = if problem.outputs() > 1 { Start::Gram } else { Start::Diagonal };
        let newton = Newton::new(problem, point, null.sizes, start, may_form_hessian)?;
        Ok(Some(Self { original: original.clone(), axes, newton }))
    }

    pub(crate) async fn solve(&mut self, lambda: f64) -> Result<Fit, OptimError> {
        let solved = self.newton.solve(lambda).await;
        let rotate_back = |fit: Fit| {
            let mut theta: Affine = self.original.zeros();
            theta.weights_mut().assign(&product(fit.model.weights(), self.axes.view()));
            theta.split_mut().1.copy_from_slice(fit.model.split().1);
            let mut model = self.original.scaling.to_raw(&theta);
            self.original.remove_shifts(&mut model, false);
            Fit { model, ..fit }
        };
        match solved {
            Err(OptimError::NotCertified { best }) => {
                Err(OptimError::NotCertified { best: Box::new(rotate_back(*best)) })
            }
            solved => solved.map(|(fit, _)| rotate_back(fit)),
        }
    }
}
