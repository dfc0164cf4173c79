//! The inverse of the penalised curvature H, with the levels of one text column eliminated first.
//!
//! With those levels' diagonal D and their border B, the rest of H becomes the Schur complement A − BᵀD⁻¹B. Only that is inverted.

use faer::linalg::matmul::triangular::{BlockStructure, matmul};
use faer::linalg::triangular_inverse::invert_lower_triangular;
use faer::{Accum, ColRef, Mat, MatRef, Par, Side};
use faer_ext::{IntoFaer, IntoNdarray};
use risk_grad::statistics::{Bordered, FullHessian};

use super::Layout;
use crate::OptimError;
use crate::linalg::decompose::symmetric_eigen;

/// With every diagonal entry of H at 1, a direction with less curvature than this has none.
const LEAST_CURVATURE: f64 = 1e-11;

/// A penalty of at least this, on the same scale, leaves no such direction.
const FIRM_PENALTY: f64 = 1e-8;

/// A value for each joint parameter, and for each level that is eliminated.
#[derive(Debug, Clone)]
pub(super) struct Split {
    pub(super) joint: Vec<f64>,
    pub(super) levels: Vec<f64>,
}

#[derive(Debug)]
pub(super) struct Elimination {
    /// 1/D, or zero for a level with no curvature.
    pub(super) inverse_diagonal: Vec<f64>,
    /// Joint parameters × levels: BᵀD⁻¹, which is about each level's mean of the features.
    pub(super) means: Mat<f64>,
    /// R, with RRᵀ the inverse of the complement or, if it has none, a generalised one.
    pub(super) root: Mat<f64>,
    /// One over the root of each joint parameter's own curvature.
    pub(super) scales: Vec<f64>,
    /// As columns, on that scale: the directions in which the complement has no curvature.
    pub(super) flat: Mat<f64>,
}

impl Layout {
    /// The joint part of `sums` in full, and its border as joint parameters × levels.
    pub(super) fn matrices(&self, sums: &Bordered) -> (Mat<f64>, Mat<f64>) {
        let width = self.width();
        let used = width - usize::from(!self.has_bias);
        let mut joint = Mat::zeros(self.coupled * width, self.coupled * width);
        for ((k, l), block) in FullHessian::pairs(self.coupled).zip(&sums.blocks) {
            for i in 0..used {
                for j in 0..used {
                    let entry = block[i.max(j) * width + i.min(j)];
                    joint[(k * width + j, l * width + i)] = entry;
                    joint[(l * width + j, k * width + i)] = entry;
                }
            }
        }
        let entry = |place: usize, level: usize| {
            if place < used { sums.border[level * width + place] } else { 0.0 }
        };
        (joint, Mat::from_fn(self.coupled * width, self.levels().len(), entry))
    }

    /// The levels' entries on the diagonal of `sums`.
    pub(super) fn diagonal(&self, sums: &Bordered) -> Vec<f64> {
        sums.border.chunks_exact(self.width()).map(|own| own[own.len() - 1]).collect()
    }
}

impl Elimination {
    /// Of the `curvature` with these `penalties` on its diagonal.
    pub(super) fn new(
        layout: &Layout,
        curvature: &Bordered,
        penalties: &Split,
    ) -> Result<Self, OptimError> {
        let (joint, border) = layout.matrices(curvature);
        Self::of(layout, joint, border.as_ref(), &layout.diagonal(curvature), penalties)
    }

    /// The same, from the curvature's `joint` part, its `border` and its `diagonal`.
    pub(super) fn of(
        layout: &Layout,
        mut joint: Mat<f64>,
        border: MatRef<f64>,
        diagonal: &[f64],
        penalties: &Split,
    ) -> Result<Self, OptimError> {
        let inverse = |total: f64| if total > 0.0 { total.recip() } else { 0.0 };
        let diagonal = diagonal.iter().zip(&penalties.levels);
        let inverse_diagonal: Vec<f64> =
            diagonal.map(|(own, penalty)| inverse(own + penalty)).collect();
        let mut means = border.to_owned();
        for (level, inverse) in inverse_diagonal.iter().enumerate() {
            means.col_as_slice_mut(level).iter_mut().for_each(|mean| *mean *= inverse);
        }
        let mut scales = Vec::new();
        for (place, penalty) in penalties.joint.iter().enumerate() {
            joint[(place, place)] += penalty;
            scales.push(if joint[(place, place)] > 0.0 {
                joint[(place, place)].sqrt().recip()
            } else {
                1.0
            });
        }
        // Only the lower triangle is read.
        let (lower, full) = (BlockStructure::TriangularLower, BlockStructure::Rectangular);
        matmul(
            joint.as_mut(),
            lower,
            Accum::Add,
            means.as_ref(),
            full,
            border.transpose(),
            full,
            -1.0,
            Par::Seq,
        );
        let scaling = ColRef::from_slice(&scales).as_diagonal();
        let scaled = scaling * joint * scaling;

        // The bias has no penalty, and needs none unless it competes, or is not there.
        let shares = penalties
            .joint
            .iter()
            .zip(&scales)
            .map(|(penalty, scale)| penalty * scale * scale)
            .take(layout.joint.len());
        let of_levels = penalties
            .levels
            .iter()
            .zip(&inverse_diagonal)
            .map(|(penalty, inverse)| penalty * inverse);
        let is_firm = layout.coupled == 1
            && layout.has_bias
            && shares.chain(of_levels).all(|share| share > FIRM_PENALTY);
        let (root, flat) = match is_firm.then(|| scaled.llt(Side::Lower)) {
            Some(Ok(factor)) => {
                let mut inverse = Mat::zeros(scales.len(), scales.len());
                invert_lower_triangular(inverse.as_mut(), factor.L(), Par::Seq);
                (inverse.transpose().to_owned(), Mat::zeros(scales.len(), 0))
            }
            _ => generalised_root(scaled.as_ref())?,
        };
        Ok(Self { inverse_diagonal, means, root: scaling * root, scales, flat })
    }

    /// Those in which H has no curvature, with the levels following the joint parameters.
    pub(super) fn flat_directions(&self) -> impl Iterator<Item = Split> {
        self.flat.col_iter().map(|direction| {
            let joint = ColRef::from_slice(&self.scales).as_diagonal() * direction;
            let levels = -(self.means.transpose() * &joint);
            Split {
                joint: joint.iter().copied().collect(),
                levels: levels.iter().copied().collect(),
            }
        })
    }

    /// Newton's step −H⁻¹g, for a `gradient` g whose levels come last.
    pub(super) fn downhill(&self, gradient: &[f64]) -> Split {
        let (joint, levels) = gradient.split_at(self.scales.len());
        let reduced = ColRef::from_slice(joint) - &self.means * ColRef::from_slice(levels);
        let step = -(&self.root * (self.root.transpose() * reduced));
        let follows = self.means.transpose() * &step;
        let level = |level: usize| -levels[level] * self.inverse_diagonal[level] - follows[level];
        Split {
            joint: step.iter().copied().collect(),
            levels: (0..levels.len()).map(level).collect(),
        }
    }
}

/// The root of the pseudo-inverse of `matrix`, and the directions that it leaves out.
fn generalised_root(matrix: MatRef<f64>) -> Result<(Mat<f64>, Mat<f64>), OptimError> {
    let (values, vectors) = symmetric_eigen(matrix.into_ndarray())?;
    let rank = values.iter().take_while(|&&value| value > LEAST_CURVATURE).count();
    let vectors = vectors.t().into_faer();
    let root = Mat::from_fn(values.len(), rank, |place, direction| {
        vectors[(place, direction)] / values[direction].sqrt()
    });
    Ok((root, vectors.subcols(rank, values.len() - rank).to_owned()))
}
