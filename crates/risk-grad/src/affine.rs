//! The model and its vector–Jacobian product.

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, ArrayViewMut1, ArrayViewMut2, Axis};
use serde::{Deserialize, Serialize};

use crate::GradError;

/// The affine map Z = XWᵀ + b, with W m×d and an optional b of length m.
///
/// A gradient with respect to (W, b) has the same shape, so it is an `Affine` too.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Affine {
    /// W row by row, then b: steppers see one flat vector.
    parameters: Vec<f64>,
    outputs: usize,
    features: usize,
}

/// What [`Affine::vjp`] returns for an upstream gradient G.
#[derive(Debug, Clone, PartialEq)]
pub struct Vjp {
    /// ∂W = GᵀX, m×d.
    pub weights: Array2<f64>,
    /// ∂b = the column sums of G, if the model has a bias.
    pub bias: Option<Array1<f64>>,
    /// ∂X = GW, M×d.
    pub inputs: Array2<f64>,
}

impl Affine {
    /// The model that predicts zero.
    pub fn zeros(outputs: usize, features: usize, bias: bool) -> Self {
        Self { parameters: vec![0.0; outputs * (features + usize::from(bias))], outputs, features }
    }

    /// A model with a copy of `weights` (m×d) and `bias` (length m).
    ///
    /// # Errors
    /// [`GradError::Shape`] if the bias has another length.
    pub fn new(weights: ArrayView2<f64>, bias: Option<ArrayView1<f64>>) -> Result<Self, GradError> {
        let (outputs, features) = weights.dim();
        GradError::expect_size("bias entries", outputs, bias.map_or(outputs, |bias| bias.len()))?;
        let parameters = weights.iter().chain(bias.iter().flatten()).copied().collect();
        Ok(Self { parameters, outputs, features })
    }

    /// The number of outputs, m.
    pub fn outputs(&self) -> usize {
        self.outputs
    }

    /// The number of features, d.
    pub fn features(&self) -> usize {
        self.features
    }

    /// Whether the model has a bias.
    pub fn has_bias(&self) -> bool {
        self.parameters.len() > self.outputs * self.features
    }

    /// W, m×d.
    pub fn weights(&self) -> ArrayView2<'_, f64> {
        ArrayView2::from_shape((self.outputs, self.features), self.split().0).expect("m·d weights")
    }

    /// W, m×d, to change.
    pub fn weights_mut(&mut self) -> ArrayViewMut2<'_, f64> {
        let shape = (self.outputs, self.features);
        ArrayViewMut2::from_shape(shape, self.split_mut().0).expect("m·d weights")
    }

    /// b, of length m, if the model has one.
    pub fn bias(&self) -> Option<ArrayView1<'_, f64>> {
        self.has_bias().then(|| self.split().1.into())
    }

    /// b, of length m, to change.
    pub fn bias_mut(&mut self) -> Option<ArrayViewMut1<'_, f64>> {
        self.has_bias().then(|| self.split_mut().1.into())
    }

    /// The bias of one output: zero if the model has none.
    #[inline]
    pub fn bias_of(&self, output: usize) -> f64 {
        self.split().1.get(output).copied().unwrap_or(0.0)
    }

    /// All parameters: W row by row, then b.
    pub fn parameters(&self) -> &[f64] {
        &self.parameters
    }

    /// All parameters, to change.
    pub fn parameters_mut(&mut self) -> &mut [f64] {
        &mut self.parameters
    }

    /// W row by row, and b, which is empty without a bias.
    #[inline]
    pub fn split(&self) -> (&[f64], &[f64]) {
        self.parameters.split_at(self.outputs * self.features)
    }

    /// As [`split`](Self::split), to change.
    #[inline]
    pub fn split_mut(&mut self) -> (&mut [f64], &mut [f64]) {
        self.parameters.split_at_mut(self.outputs * self.features)
    }

    /// Lends `change` each output's weights and bias. Without a bias it gets a zero, which is not kept.
    #[inline]
    pub fn for_each_output(&mut self, mut change: impl FnMut(&mut [f64], &mut f64)) {
        let (outputs, features) = (self.outputs, self.features);
        let (weights, biases) = self.split_mut();
        for output in 0..outputs {
            change(
                &mut weights[output * features..][..features],
                biases.get_mut(output).unwrap_or(&mut 0.0),
            );
        }
    }

    /// The weights of one output.
    #[inline]
    pub fn weights_of(&self, output: usize) -> &[f64] {
        &self.parameters[output * self.features..][..self.features]
    }

    /// A model of the same shape, all zero.
    pub fn zeros_like(&self) -> Self {
        Self::zeros(self.outputs, self.features, self.has_bias())
    }

    /// The Euclidean norm of all parameters.
    pub fn norm(&self) -> f64 {
        crate::vector::dot(&self.parameters, &self.parameters).sqrt()
    }

    /// The scores Z = XWᵀ + b, M×m, of the rows of `x`, M×d.
    ///
    /// # Errors
    /// [`GradError::Shape`] if `x` has another number of columns.
    pub fn forward(&self, x: ArrayView2<f64>) -> Result<Array2<f64>, GradError> {
        GradError::expect_size("features", self.features, x.ncols())?;
        let mut scores = x.dot(&self.weights().t());
        if let Some(bias) = self.bias() {
            scores += &bias;
        }
        Ok(scores)
    }

    /// Pulls `upstream` = ∂L/∂Z (M×m) back through the model at the inputs `x` (M×d).
    ///
    /// # Errors
    /// [`GradError::Shape`] if the shapes disagree.
    pub fn vjp(&self, x: ArrayView2<f64>, upstream: ArrayView2<f64>) -> Result<Vjp, GradError> {
        self.expect_shape(x.ncols(), upstream.ncols())?;
        GradError::expect_size("upstream rows", x.nrows(), upstream.nrows())?;
        Ok(Vjp {
            weights: upstream.t().dot(&x),
            bias: self.has_bias().then(|| upstream.sum_axis(Axis(0))),
            inputs: upstream.dot(&self.weights()),
        })
    }

    /// Checks that the model maps `features` inputs to `outputs` scores.
    #[inline]
    pub(crate) fn expect_shape(&self, features: usize, outputs: usize) -> Result<(), GradError> {
        GradError::expect_size("features", self.features, features)?;
        GradError::expect_size("outputs", self.outputs, outputs)
    }
}
