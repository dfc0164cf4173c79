//! The Hessian as H̄ ⊗ G + diag(c), for the loss's mean curvature H̄, the features' Gram matrix G
//! and a ridge penalty's curvatures c. In H̄'s eigenbasis it is one d×d system for each output.

use ndarray::{Array1, Array2, Axis};
use risk_grad::Affine;

use crate::OptimError;
use crate::linalg::Cholesky;
use crate::linalg::decompose::symmetric_eigen;
use crate::penalties::ActiveSet;

pub(super) struct Kronecker {
    curvatures: Array1<f64>,
    basis: Array2<f64>,
    blocks: Vec<Cholesky>,
}

impl Kronecker {
    pub(super) fn new(
        mean_hessian: &Array2<f64>,
        gram: &Array2<f64>,
        active: &ActiveSet,
    ) -> Result<Self, OptimError> {
        let (curvatures, basis) = symmetric_eigen(mean_hessian.view())?;
        let floor = if curvatures[0] > 0.0 { 1e-8 * curvatures[0] } else { 1e-4 };
        let curvatures = curvatures.mapv(|curvature| curvature.max(floor));
        let diagonal: Vec<f64> =
            active.pieces[..gram.nrows()].iter().map(|piece| piece.curvature).collect();
        let blocks = curvatures
            .iter()
            .map(|&curvature| Cholesky::damped((gram * curvature).view(), &diagonal));
        Ok(Self { blocks: blocks.collect::<Result<_, _>>()?, curvatures, basis })
    }

    /// Whether this was built from about the same `mean_hessian`.
    pub(super) fn is_close_to(&self, mean_hessian: &Array2<f64>) -> bool {
        (self.curvatures.sum() / mean_hessian.diag().sum() - 1.0).abs() < 0.05
    }

    pub(super) fn solve(&self, vector: &mut Affine) {
        let mut rotated = self.basis.dot(&vector.weights()).as_standard_layout().into_owned();
        for (mut row, block) in rotated.axis_iter_mut(Axis(0)).zip(&self.blocks) {
            block.solve(row.as_slice_mut().expect("stored row by row"));
        }
        vector.weights_mut().assign(&self.basis.t().dot(&rotated));
        if let Some(mut bias) = vector.bias_mut() {
            let rotated = self.basis.dot(&bias) / &self.curvatures;
            bias.assign(&self.basis.t().dot(&rotated));
        }
    }
}
