//! What a least-squares certificate needs to know of the residuals r = y − Wx − b.

use ndarray::{Array1, Array2};
use pulp::{Simd, WithSimd};
use serde::{Deserialize, Serialize};

use crate::double_double::DoubleDouble;
use crate::simd::dispatch;
use crate::statistics::Statistic;
use crate::statistics::transport::Transport;
use crate::{Affine, Portion, Scaling, Tile};

/// Weighted means over the rows of a model's residuals.
#[derive(Debug, Clone, PartialEq)]
pub struct Residuals {
    /// mean ‖r‖², the MSE summed over outputs.
    pub mean_square: f64,
    /// mean r, of length m.
    pub mean: Array1<f64>,
    /// mean r(x − c)ᵀ, m×d, where c is the mean of x if the model has a bias and zero if not.
    pub correlation: Array2<f64>,
    /// The rounding error to expect in a column of `correlation`, for each unit of its feature's scale.
    pub rounding: f64,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct ExactResiduals {
    pub(crate) model: Affine,
    pub(crate) filling: Scaling,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Sums {
    pub(crate) squares: DoubleDouble,
    pub(crate) sums: Vec<DoubleDouble>,
    pub(crate) products: Vec<DoubleDouble>,
}

impl Statistic for ExactResiduals {
    type Partial = Sums;
    const TRANSPORT: Option<Transport<Self>> = Some(Transport::SERDE);

    fn empty(&self) -> Sums {
        let zeros = |count: usize| vec![DoubleDouble::default(); count];
        Sums {
            squares: DoubleDouble::default(),
            sums: zeros(self.model.outputs()),
            products: zeros(self.model.weights().len()),
        }
    }

    fn add(&self, sums: &mut Sums, rows: &Portion) {
        rows.for_each_tile(|tile| dispatch(AddRows { statistic: self, sums, tile }));
    }

    fn merge(&self, sums: &mut Sums, later: Sums) {
        sums.squares += later.squares;
        let pairs = sums
            .sums
            .iter_mut()
            .zip(later.sums)
            .chain(sums.products.iter_mut().zip(later.products));
        pairs.for_each(|(sum, term)| *sum += term);
    }
}

struct AddRows<'a> {
    statistic: &'a ExactResiduals,
    sums: &'a mut Sums,
    tile: &'a Tile<'a>,
}

impl WithSimd for AddRows<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let Self { statistic: ExactResiduals { model, filling }, sums, tile } = self;
        let mut dense = Vec::new();
        for row in 0..tile.rows() {
            tile.dense[row].clone_into(&mut dense);
            filling.fill(&mut dense, tile.dense[row]);
            for (output, &target) in tile.targets_of(row).iter().enumerate() {
                let weights = model.weights_of(output);
                let mut residual = DoubleDouble::sum(target, -model.bias_of(output));
                residual += (-tile.offset(row)).into();
                for (&value, &weight) in dense.iter().zip(weights) {
                    residual += DoubleDouble::product(-value, weight);
                }
                tile.for_each_entry(row, |feature, value| {
                    residual += DoubleDouble::product(-value, weights[feature])
                });
                let weighted = residual.normalised() * tile.weights[row];
                sums.squares += weighted * residual.rounded();
                sums.sums[output] += weighted;
                let products = &mut sums.products[output * weights.len()..];
                for (sum, &value) in products.iter_mut().zip(&dense) {
                    *sum += weighted * value;
                }
                tile.for_each_entry(row, |feature, value| products[feature] += weighted * value);
            }
        }
    }
}
