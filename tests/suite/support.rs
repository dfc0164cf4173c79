//! Seeded problems, and the mathematics written out plainly to check the crates against.

use std::path::PathBuf;

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis};
use ndarray_rand::rand_distr::StandardNormal;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use risk_data::{ColumnRoles, DataError, Dataset, Input, ReadOptions, Reading};
use risk_fit::spec::Options;
use risk_fit::{
    Estimator, FitError, Huber, Job, LossKind, LossSpec, Model, NegativeBinomial, Spec,
};

/// Those that are smooth sums over rows. The quantile loss and Cox's have tests of their own.
pub const LOSSES: &[LossKind] = &[
    LossKind::Squared,
    LossKind::Logistic,
    LossKind::Softmax,
    LossKind::Huber,
    LossKind::Poisson,
    LossKind::Gamma,
    LossKind::Tweedie,
    LossKind::NegativeBinomial,
];
pub const THETA: f64 = 2.0;
pub const HUBER_DELTA: f64 = 0.7;

pub fn random(seed: u64) -> ChaCha8Rng {
    ChaCha8Rng::seed_from_u64(seed)
}

pub fn normals(random: &mut ChaCha8Rng, shape: (usize, usize)) -> Array2<f64> {
    Array2::from_shape_simple_fn(shape, || random.sample(StandardNormal))
}

pub fn in_workspace(path: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "..", path].iter().collect()
}

pub fn input(text: impl Into<Vec<u8>>) -> Input {
    Input::from_reader(std::io::Cursor::new(text.into()))
}

pub fn read(
    text: impl Into<Vec<u8>>,
    target: &str,
) -> Result<(Dataset<'static>, Reading), DataError> {
    Dataset::read(input(text), &ColumnRoles::target(target), &ReadOptions::default())
}

pub fn on_threads<T: Send>(threads: usize, work: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(work)
}

pub fn largest<'a>(values: impl IntoIterator<Item = &'a f64>) -> f64 {
    values.into_iter().fold(0.0, |largest, value| {
        if value.is_nan() { f64::INFINITY } else { value.abs().max(largest) }
    })
}

/// Correlated features with scales up to `spread` decades either way, and a target that suits `loss`.
pub fn problem(
    seed: u64,
    shape: (usize, usize),
    loss: LossKind,
    spread: f64,
) -> (Array2<f64>, Array1<f64>) {
    let mut random = random(seed);
    let mut x = normals(&mut random, shape) + normals(&mut random, (shape.0, 1));
    let scores = 0.6 * &x.column(0) - 0.5 * &x.column(shape.1 - 1)
        + 0.7 * &normals(&mut random, (shape.0, 1)).column(0);
    let mut y = scores.mapv(|score| target_of(loss, score));
    let classes = if loss == LossKind::Softmax { 3 } else { 2 };
    if loss != LossKind::Gamma {
        (0..classes).for_each(|class| y[class] = class as f64);
    }
    for mut column in x.columns_mut() {
        let (scale, offset) =
            (10_f64.powf(spread * random.random_range(-1.0..1.0)), random.random_range(-3.0..3.0));
        column.mapv_inplace(|value| (value + offset * spread) * scale);
    }
    (x, y)
}

/// One row's loss and its slopes.
pub fn plain_loss(loss: LossKind, z: ArrayView1<f64>, y: f64) -> (f64, Array1<f64>) {
    let error = z[0] - y;
    let (value, slope) = match loss {
        LossKind::Squared => (0.5 * error * error, error),
        LossKind::Huber if error.abs() <= HUBER_DELTA => (0.5 * error * error, error),
        LossKind::Huber => {
            (HUBER_DELTA * (error.abs() - HUBER_DELTA / 2.0), HUBER_DELTA * error.signum())
        }
        LossKind::Logistic => (z[0].exp().ln_1p() - y * z[0], 1.0 / (1.0 + (-z[0]).exp()) - y),
        LossKind::Poisson => (z[0].exp() - y * z[0], z[0].exp() - y),
        LossKind::Gamma => (z[0] + y / z[0].exp(), 1.0 - y / z[0].exp()),
        LossKind::Tweedie => {
            let root = (z[0] / 2.0).exp();
            (2.0 * root + 2.0 * y / root, root - y / root)
        }
        LossKind::NegativeBinomial => {
            let mean = z[0].exp();
            ((y + THETA) * (THETA + mean).ln() - y * z[0], (y + THETA) * mean / (THETA + mean) - y)
        }
        LossKind::Quantile => (0.5 * error.abs(), 0.5 * error.signum()),
        LossKind::Cox => panic!("one row has no loss of its own"),
        LossKind::Softmax => {
            let total = z.exp().sum();
            let mut slopes = z.exp() / total;
            slopes[y as usize] -= 1.0;
            return (total.ln() - z[y as usize], slopes);
        }
    };
    (value, Array1::from_elem(1, slope))
}

/// Solves `matrix` · v = `side` by Gaussian elimination, for a positive definite matrix.
pub fn solve(mut matrix: Array2<f64>, mut side: Array1<f64>) -> Array1<f64> {
    for pivot in 0..side.len() {
        for row in (0..side.len()).filter(|&row| row != pivot) {
            let (factor, above) =
                (matrix[[row, pivot]] / matrix[[pivot, pivot]], matrix.row(pivot).to_owned());
            matrix.row_mut(row).scaled_add(-factor, &above);
            side[row] -= factor * side[pivot];
        }
    }
    side / matrix.diag()
}

/// Standardised ridge by the normal equations: the weights in the units given, and the bias.
pub fn plain_ridge(x: ArrayView2<f64>, y: ArrayView1<f64>, lambda: f64) -> (Array1<f64>, f64) {
    let (means, rows) = (x.mean_axis(Axis(0)).unwrap(), x.nrows() as f64);
    let scales =
        x.std_axis(Axis(0), 0.0).mapv(|scale| if scale > 1e-12 { scale } else { f64::INFINITY });
    let scaled = (&x - &means) / &scales;
    let matrix = scaled.t().dot(&scaled) / rows + Array2::<f64>::eye(x.ncols()) * lambda;
    let weights = solve(matrix, scaled.t().dot(&(&y - y.mean().unwrap())) / rows) / scales;
    let bias = y.mean().unwrap() - weights.dot(&means);
    (weights, bias)
}

/// A CSV with this `header`, and a line from each row's number.
pub fn table(header: &str, rows: usize, mut line: impl FnMut(usize) -> String) -> String {
    format!("{header}\n") + &(0..rows).map(|row| line(row) + "\n").collect::<String>()
}

/// A target that suits `loss`, from a noisy `score`.
pub fn target_of(loss: LossKind, score: f64) -> f64 {
    match loss {
        LossKind::Squared | LossKind::Huber | LossKind::Quantile => score + 3.0,
        LossKind::Logistic => f64::from(score > 0.2),
        LossKind::Softmax => f64::from(score > -0.4) + f64::from(score > 0.4),
        LossKind::Poisson | LossKind::NegativeBinomial => score.exp().floor(),
        LossKind::Gamma | LossKind::Cox => score.exp(),
        LossKind::Tweedie => (score.exp() - 0.5).max(0.0),
    }
}

pub fn read_with(
    text: impl Into<Vec<u8>>,
    roles: &ColumnRoles,
) -> Result<Dataset<'static>, DataError> {
    Ok(Dataset::read(input(text), roles, &ReadOptions::default())?.0)
}

/// The fit of `y` at λ = 0.1.
pub fn model(text: &str) -> Model {
    let dataset = read(text, "y").unwrap().0;
    Estimator::new(risk_fit::suitable_loss(&dataset)).fit(&dataset, 0.1).unwrap().model
}

/// One fit of the column y of `text`. The `settings` are named as the command's flags are.
pub fn fit_of(text: &str, settings: &[(&'static str, &str)]) -> Model {
    let mut options = Options::default();
    options.set("target", "y");
    for &(name, value) in settings {
        options.set(name, value);
    }
    let job = Job::read(input(text), Spec::fit(&mut options).unwrap()).unwrap();
    job.run(|_| {}).unwrap().model().unwrap().clone()
}

pub fn predictions(model: &Model, text: &str) -> Result<Vec<f64>, FitError> {
    let mut values = Vec::new();
    model.predict_table(input(text), &[], &ReadOptions::default(), |prediction, _| {
        values.push(prediction.values[0]);
        Ok::<(), FitError>(())
    })?;
    Ok(values)
}

/// `loss` with the parameters that [`plain_loss`] has.
pub fn plain_spec(loss: LossKind) -> LossSpec {
    match loss {
        LossKind::Huber => huber(HUBER_DELTA),
        LossKind::NegativeBinomial => {
            LossSpec::from(loss).with(&NegativeBinomial::THETA, THETA).unwrap()
        }
        _ => loss.into(),
    }
}

pub fn huber(delta: f64) -> LossSpec {
    LossSpec::from(LossKind::Huber).with(&Huber::DELTA, delta).unwrap()
}
