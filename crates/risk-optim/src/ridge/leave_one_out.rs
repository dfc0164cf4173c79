//! Each row's error under the ridge fit of all the others: eᵢ/(1 − hᵢᵢ), from one decomposition.

use ndarray::{Array1, Array2, ArrayView2, Axis, concatenate, s};
use risk_grad::{Affine, Models, Portion, View};

use super::Ridge;
use crate::OptimError;
use crate::linalg::decompose::Svd;
use crate::linalg::{multiply_into, product};
use crate::problem::Problem;

/// Free features whose singular value is below this share of the largest depend on the others.
const DEPENDENT: f64 = 1e-7;

/// A row whose 1 − h is below this is all that its fit rests on, and has no error to speak of.
const LEAST_FREEDOM: f64 = 1e-11;

/// Directions in the standardised weights along which both the loss and the penalty are diagonal.
struct Axes {
    /// One in each row.
    directions: Array2<f64>,
    /// The loss's curvature along each.
    curvatures: Array1<f64>,
    /// Minus its slope at zero, m×axes.
    projections: Array2<f64>,
    /// How many of the first have no penalty. The others have a curvature of λ.
    free: usize,
}

/// Ridge fits at several λ, with what leaving out a row would do to each. The scaling and the total
/// penalty Nλ are held as on all the rows. Made by [`Path::leave_one_out`](crate::Path::leave_one_out).
pub struct LeaveOneOut<'a> {
    rows: View<'a>,
    /// A row's place along each axis.
    places: Models<'static>,
    /// What the square of each place adds to a row's leverage, axes × λ, and what the bias does.
    leverages: Array2<f64>,
    bias_leverage: f64,
    /// What each place adds to its predictions, axes × (λ·m), and what the bias does.
    effects: Array2<f64>,
    biases: Vec<f64>,
}

impl<'a> LeaveOneOut<'a> {
    pub(crate) fn new(
        problem: &Problem<'a>,
        ridge: &Ridge,
        lambdas: &[f64],
    ) -> Result<Self, OptimError> {
        let is_even =
            (ridge.standardize && problem.features.factors.is_empty()) || lambdas == [0.0];
        let Axes { directions, curvatures, projections, free } =
            if is_even { Axes::principal(ridge) } else { Axes::uneven(problem, ridge)? };
        let outputs = problem.outputs();
        let inverse = |axis: usize, lambda: f64| {
            (curvatures[axis] + if axis < free && lambda.is_finite() { 0.0 } else { lambda })
                .recip()
        };
        let origins = problem.bias.then(|| Array1::zeros(curvatures.len()));
        let places = problem.scaling.to_view(&Affine::new(
            directions.view(),
            origins.as_ref().map(|origins| origins.view()),
        )?);
        let null = ridge.moments.model_with(problem.zeros().weights(), problem.bias)?;
        Ok(Self {
            rows: problem.view.clone(),
            places: Models::new([&places], problem.view.shape().dense()).into_owned(),
            leverages: Array2::from_shape_fn((curvatures.len(), lambdas.len()), |(axis, k)| {
                inverse(axis, lambdas[k]) / problem.weight
            }),
            bias_leverage: f64::from(problem.bias) / problem.weight,
            effects: Array2::from_shape_fn(
                (curvatures.len(), lambdas.len() * outputs),
                |(axis, k)| projections[[k % outputs, axis]] * inverse(axis, lambdas[k / outputs]),
            ),
            biases: (0..outputs).map(|output| null.bias_of(output)).collect(),
        })
    }

    /// The rows that [`for_each_row`](Self::for_each_row) must be given portions of.
    pub fn rows(&self) -> &View<'a> {
        &self.rows
    }

    /// Hands `visit` each row's weight, its squared error at each λ, and the same had it been left out.
    pub fn for_each_row(&self, rows: &Portion, mut visit: impl FnMut(f64, &[f64], &[f64])) {
        let (axes, lambdas) = self.leverages.dim();
        let (mut places, mut fitted, mut left_out) =
            (Vec::new(), vec![0.0; lambdas], vec![0.0; lambdas]);
        rows.for_each_tile(|tile| {
            tile.products(&self.places, &mut places);
            let places = ArrayView2::from_shape((tile.rows(), axes), &places).expect("whole rows");
            let mut predictions = Array2::zeros((tile.rows(), self.effects.ncols()));
            multiply_into(predictions.view_mut(), places, self.effects.view());
            let mut leverages = Array2::zeros((tile.rows(), lambdas));
            multiply_into(leverages.view_mut(), places.pow2().view(), self.leverages.view());
            for (row, &weight) in tile.weights.iter().enumerate() {
                for k in 0..lambdas {
                    let errors = tile.targets_of(row).iter().zip(&self.biases).enumerate().map(
                        |(output, (target, bias))| {
                            (target - tile.offset(row))
                                - bias
                                - predictions[[row, k * self.biases.len() + output]]
                        },
                    );
                    fitted[k] = errors.map(|error| error * error).sum();
                    let freedom = 1.0 - weight * (self.bias_leverage + leverages[[row, k]]);
                    left_out[k] = if freedom > LEAST_FREEDOM {
                        fitted[k] / (freedom * freedom)
                    } else {
                        f64::INFINITY
                    };
                }
                visit(weight, &fitted, &left_out);
            }
        });
    }
}

impl Axes {
    /// For a penalty that is the same in every direction.
    fn principal(Ridge { spectrum, .. }: &Ridge) -> Self {
        Self {
            directions: spectrum.basis.clone(),
            curvatures: spectrum.eigenvalues.clone(),
            projections: spectrum.projections.clone(),
            free: 0,
        }
    }

    /// For the loss ½‖Aθ − T‖²: the principal axes of the free features, then those of what they leave
    /// of the others, each scaled to a penalty of 1.
    fn uneven(problem: &Problem, ridge: &Ridge) -> Result<Self, OptimError> {
        let features = &problem.features;
        if ridge.spectrum.rank() == 0 {
            return Ok(Self::principal(ridge));
        }
        let root = &ridge.spectrum.basis * &ridge.spectrum.eigenvalues.sqrt().insert_axis(Axis(1));
        let softness =
            Array1::from_shape_fn(features.len(), |feature| match features.factor(feature) {
                0.0 => 0.0,
                factor => (factor.sqrt() * features.units[feature]).recip(),
            });
        let is_free = softness.mapv(|softness| f64::from(softness == 0.0));
        let free = Svd::of((&root * &is_free).view())?;
        let rank = free
            .values
            .iter()
            .take_while(|&&value| value > DEPENDENT * free.values[0].max(1e-3))
            .count();
        let span = free.left.slice(s![..rank, ..]);
        let free_directions =
            &free.right.slice(s![..rank, ..]) / &free.values.slice(s![..rank]).insert_axis(Axis(1));

        let scaled = &root * &softness;
        let explained = product(span, scaled.view());
        let rest = Svd::of((&scaled - &product(span.t(), explained.view())).view())?;
        let taken_up =
            product(product(rest.right.view(), explained.t()).view(), free_directions.view());
        let images =
            concatenate![Axis(0), span, &rest.left * &rest.values.view().insert_axis(Axis(1))];
        Ok(Self {
            directions: concatenate![Axis(0), free_directions, &rest.right * &softness - taken_up],
            curvatures: concatenate![Axis(0), Array1::ones(rank), rest.values.pow2()],
            projections: product(ridge.root_targets().t(), images.t()),
            free: rank,
        })
    }
}
