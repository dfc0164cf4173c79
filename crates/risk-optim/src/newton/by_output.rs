//! The Hessian as if the outputs were independent: one matrix for each.
//!
//! Where classes are nearly separable, each has its curvature in the few rows at its own border, which no mean over the rows shows.

use ndarray::Array2;
use risk_grad::Affine;

use crate::OptimError;
use crate::hessian::place;
use crate::linalg::{Cholesky, submatrix};
use crate::penalties::ActiveSet;
use crate::problem::Problem;

/// A factor serves while the penalty's curvatures stay within this ratio of those that it was made with.
const DRIFT: f64 = 1.5;

pub(super) struct ByOutput(Vec<Output>);

struct Output {
    hessian: Array2<f64>,
    /// Its free parameters, each with the penalty's curvature, and their factor.
    members: Vec<(usize, f64)>,
    factor: Option<Cholesky>,
}

impl ByOutput {
    /// At `theta`. `damping` gives the curvature that is added to a parameter.
    pub(super) async fn at(
        problem: &Problem<'_>,
        theta: &Affine,
        damping: impl Fn(usize) -> f64,
    ) -> Result<Self, OptimError> {
        let mut outputs = Vec::new();
        for (output, mut hessian) in
            problem.hessians_by_output(theta).await?.into_iter().enumerate()
        {
            for (j, entry) in hessian.diag_mut().indexed_iter_mut() {
                *entry += damping(place(theta.outputs(), theta.features(), output, j));
            }
            outputs.push(Output { hessian, members: Vec::new(), factor: None });
        }
        Ok(Self(outputs))
    }

    /// Factors each output's matrix in the parameters of `theta` that are free on `active`.
    pub(super) fn factor(&mut self, theta: &Affine, active: &ActiveSet) -> Result<(), OptimError> {
        let features = theta.features();
        for (output, own) in self.0.iter_mut().enumerate() {
            let index = |j: usize| place(theta.outputs(), features, output, j);
            let free =
                (0..features + usize::from(theta.has_bias())).filter(|&j| active.is_free(index(j)));
            let places: Vec<usize> = free.collect();
            let curvatures =
                Vec::from_iter(places.iter().map(|&j| active.pieces[index(j)].curvature));
            let members = Vec::from_iter(places.iter().map(|&j| index(j)).zip(curvatures.clone()));
            let is_close = |(old, new): (&(usize, f64), &(usize, f64))| {
                old.0 == new.0 && old.1 <= DRIFT * new.1 && new.1 <= DRIFT * old.1
            };
            let serves = own.members.len() == members.len()
                && own.members.iter().zip(&members).all(is_close);
            if own.factor.is_none() || !serves {
                let matrix = submatrix(own.hessian.view(), &places);
                own.factor = Some(Cholesky::damped(matrix.view(), &curvatures)?);
                own.members = members;
            }
        }
        Ok(())
    }

    pub(super) fn solve(&self, vector: &mut Affine) {
        let (values, mut free) = (vector.parameters_mut(), Vec::new());
        for Output { members, factor, .. } in &self.0 {
            free.clear();
            free.extend(members.iter().map(|&(index, _)| values[index]));
            if let Some(factor) = factor {
                factor.solve(&mut free);
            }
            members.iter().zip(&free).for_each(|(&(index, _), &value)| values[index] = value);
        }
    }
}
