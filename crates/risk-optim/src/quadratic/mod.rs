//! The minimiser of a quadratic plus a penalty.

mod active_set;
mod block_set;
mod factor;

use ndarray::ArrayView2;
use risk_grad::vector::add_scaled;

use crate::OptimError;
use crate::penalties::{ActiveSet, Penalties};
use active_set::ActiveSetMinimiser;
use block_set::BlockSet;

/// Weights with no penalty can depend on each other. This share of their curvature keeps rounding
/// from driving steps along such a dependence.
pub(crate) const FLAT_DAMPING: f64 = 1e-12;

/// q(θ) = g·(θ − a) + ½(θ − a)ᵀH(θ − a), around the anchor a.
pub(crate) struct Quadratic<'a> {
    /// H, symmetric and stored row by row.
    pub(crate) hessian: ArrayView2<'a, f64>,
    pub(crate) anchor: &'a [f64],
    pub(crate) gradient: &'a [f64],
    /// The size of the terms that were summed into g, which sets its rounding.
    pub(crate) gradient_scale: f64,
    /// The share of the first residual that an iterative method may leave.
    pub(crate) leeway: f64,
}

impl Quadratic<'_> {
    fn row(&self, index: usize) -> &[f64] {
        self.hessian.row(index).to_slice().expect("stored row by row")
    }
}

/// A point on a quadratic.
#[derive(Debug)]
pub(crate) struct Place {
    pub(crate) point: Vec<f64>,
    /// ∇q there.
    pub(crate) gradient: Vec<f64>,
    /// The rounding to expect in the slope of a feature of size 1.
    pub(crate) rounding: f64,
    /// The rounds that an iterative method took to come here.
    pub(crate) rounds: usize,
}

impl Place {
    fn update_gradient(&mut self, quadratic: &Quadratic, penalties: &Penalties) {
        self.gradient.copy_from_slice(quadratic.gradient);
        let mut scale = quadratic.gradient_scale;
        for (index, (value, anchor)) in self.point.iter().zip(quadratic.anchor).enumerate() {
            let (change, row) = (value - anchor, quadratic.row(index));
            if change != 0.0 {
                add_scaled(&mut self.gradient, change, row);
                scale += row[index] * change.abs() / penalties.size(index).max(f64::EPSILON);
            }
        }
        self.rounding = 8.0 * f64::EPSILON * scale;
    }
}

/// A method that resumes from where it last stopped, with a factor of the free parameters' Hessian.
pub(crate) trait Minimiser: Send + Sync {
    fn place(&self) -> &Place;

    /// Takes up another λ, and says whether it can go on.
    fn reprice(&mut self, penalties: &Penalties) -> bool;

    /// 1 for each parameter in the factor and 0 for the others, if a step in those alone will do on
    /// `active`, which is at `theta`.
    fn as_mask(&self, theta: &[f64], active: &ActiveSet, penalties: &Penalties)
    -> Option<Vec<f64>>;

    /// Multiplies those entries of `vector` by the inverse of their Hessian.
    fn solve(&self, vector: &mut [f64]);

    /// Moves the point to the minimiser of q + P.
    fn minimise(&mut self, quadratic: &Quadratic, penalties: &Penalties);

    /// Corrects the point by a `quadratic` that is anchored there, with a more accurate gradient.
    fn polish(&mut self, quadratic: &Quadratic, penalties: &Penalties);
}

/// The method that suits `penalties`, starting at `point`.
pub(crate) fn minimiser(
    hessian: ArrayView2<f64>,
    penalties: &Penalties,
    point: Vec<f64>,
) -> Result<Box<dyn Minimiser>, OptimError> {
    let place = Place { gradient: vec![0.0; point.len()], rounding: 0.0, rounds: 0, point };
    Ok(if penalties.has_blocks() {
        Box::new(BlockSet::new(place))
    } else {
        Box::new(ActiveSetMinimiser::new(hessian, penalties, place)?)
    })
}
