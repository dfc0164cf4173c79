//! One problem, held as a dense matrix, as sparse rows, as levels or on disk, has one answer.

use std::sync::Arc;

use ndarray::{Array1, Array2, Axis};
use rand::Rng;
use risk_core::{ElasticNet, Huber};
use risk_data::{Dataset, SparseRows};
use risk_fit::{Estimator, FitError, LossKind, Model, Sweep};
use risk_grad::{GradError, Samples};
use risk_optim::{OptimError, Solver};

use crate::support::{largest, on_threads, plain_loss, plain_spec, random, read, table};

/// Targets that suit `loss`, from noisy scores of `x`.
fn targets(seed: u64, x: &Array2<f64>, loss: LossKind) -> Array1<f64> {
    let mut random = random(seed);
    let weights = Array1::from_shape_fn(x.ncols(), |_| random.random_range(-1.0..1.0));
    let mut y = x.dot(&weights).mapv(|score| {
        let z: f64 = score + random.random_range(-1.0..1.0);
        match loss {
            LossKind::Logistic => f64::from(z > 0.0),
            LossKind::Softmax => f64::from(z > -0.4) + f64::from(z > 0.4),
            LossKind::Poisson | LossKind::Tweedie | LossKind::NegativeBinomial => {
                z.min(3.0).exp().floor()
            }
            LossKind::Gamma => z.clamp(-3.0, 3.0).exp(),
            _ => z,
        }
    });
    (usize::from(loss == LossKind::Gamma)..if loss == LossKind::Softmax { 3 } else { 2 })
        .for_each(|class| y[class] = class as f64);
    y
}

struct Csr {
    starts: Vec<usize>,
    indices: Vec<u32>,
    values: Vec<f64>,
}

impl Csr {
    fn of(x: &Array2<f64>) -> Self {
        let mut csr = Self { starts: vec![0], indices: Vec::new(), values: Vec::new() };
        for row in x.outer_iter() {
            for (feature, &value) in row.indexed_iter().filter(|(_, value)| **value != 0.0) {
                csr.indices.push(feature as u32);
                csr.values.push(value);
            }
            csr.starts.push(csr.values.len());
        }
        csr
    }

    fn rows(&self) -> SparseRows<'_> {
        SparseRows { starts: &self.starts, indices: &self.indices, values: &self.values }
    }

    fn libsvm(&self, y: &Array1<f64>) -> String {
        let pairs = |row| {
            self.rows()
                .row(row)
                .map(|(index, value)| format!(" {index}:{value}"))
                .collect::<String>()
        };
        y.iter().enumerate().map(|(row, label)| format!("{label}{}\n", pairs(row))).collect()
    }
}

/// About six entries a row. The first row has the first and the last feature.
fn scattered(seed: u64, (rows, features): (usize, usize)) -> Array2<f64> {
    let mut random = random(seed);
    let mut x = Array2::zeros((rows, features));
    for row in (0..6 * rows).map(|entry| entry % rows) {
        x[[row, random.random_range(0..features)]] = random.random_range(-0.5..1.0);
    }
    x[[0, 0]] = 1.0;
    x[[0, features - 1]] = 1.0;
    x
}

fn estimator(loss: LossKind, l1_ratio: f64, bias: bool) -> Estimator {
    Estimator { l1_ratio, bias, standardize: false, ..Estimator::new(plain_spec(loss)) }
}

/// The objective at `model` and its worst breach of the optimality conditions, written out plainly.
fn plain_check(model: &Model, x: &Array2<f64>, y: &Array1<f64>) -> (f64, f64) {
    let settings = model.settings();
    let (l1, l2) = (
        settings.lambda * settings.estimator.l1_ratio,
        settings.lambda * (1.0 - settings.estimator.l1_ratio),
    );
    let mut slopes = x.dot(&model.weights().t()) + model.bias();
    let mut value = l1 * model.weights().abs().sum() + 0.5 * l2 * model.weights().pow2().sum();
    for (mut row, &target) in slopes.outer_iter_mut().zip(y) {
        let (loss, slope) = plain_loss(settings.loss(), row.view(), target);
        value += loss / y.len() as f64;
        row.assign(&(slope / y.len() as f64));
    }
    let gradient = slopes.t().dot(x) + l2 * &model.weights();
    let breach = |(slope, &weight): (&f64, &f64)| {
        if weight == 0.0 { (slope.abs() - l1).max(0.0) } else { slope + l1 * weight.signum() }
    };
    let mut breaches: Vec<f64> = gradient.iter().zip(model.weights()).map(breach).collect();
    breaches.extend(slopes.sum_axis(Axis(0)).iter().filter(|_| settings.estimator.bias));
    (value, largest(&breaches))
}

fn assert_optimal(models: &[Model], x: &Array2<f64>, y: &Array1<f64>, case: &str) {
    let checks: Vec<_> = models.iter().map(|model| plain_check(model, x, y)).collect();
    let least = checks.iter().map(|&(value, _)| value).fold(f64::INFINITY, f64::min);
    for (form, (model, (value, breach))) in models.iter().zip(checks).enumerate() {
        let certificate = model.certificate();
        let gap = certificate.gap_bound.unwrap();
        assert!(breach < 1e-6, "{case}, form {form}: breach {breach}");
        assert!((certificate.objective() - value).abs() < 1e-12, "{case}, form {form}");
        assert!(value - least <= gap + 1e-13 && gap < 1e-9, "{case}, form {form}: gap {gap}");
        // Only an L2 term makes the optimum unique.
        if model.settings().estimator.l1_ratio < 1.0 {
            let difference = largest(&(&model.weights() - &models[0].weights()));
            assert!(
                difference <= 2e-5 * largest(models[0].weights()),
                "{case}, form {form}: {difference}"
            );
        }
    }
}

#[test]
fn dense_sparse_and_streamed_rows_give_one_certified_answer() {
    // Between them, the shapes reach every method.
    for (seed, shape) in (0..).zip([(300, 12), (150, 450), (2100, 650)]) {
        let x = scattered(seed, shape);
        let csr = Csr::of(&x);
        for (&loss, l1_ratio) in crate::support::LOSSES
            .iter()
            .flat_map(|loss| [0.0, 0.5, 1.0].map(|ratio| (loss, ratio)))
        {
            let y = targets(seed, &x, loss);
            let streamed = read(csr.libsvm(&y), "label").unwrap().0;
            streamed.set_streamed(true).unwrap();
            let forms = [
                Dataset::new(x.view(), y.view()).unwrap(),
                Dataset::sparse(csr.rows(), shape.1, y.view()).unwrap(),
                streamed,
            ];
            let estimator = estimator(loss, l1_ratio, l1_ratio != 0.5);
            let models =
                forms.map(|dataset| estimator.fit(&dataset, 0.6 / shape.0 as f64).unwrap().model);
            assert_optimal(&models, &x, &y, &format!("{shape:?}, {loss:?}, L1 ratio {l1_ratio}"));
            assert_eq!(
                models[1].predict(&x).unwrap(),
                models[1].predict_sparse(csr.rows()).unwrap()
            );
        }
    }
}

/// A table of one number and two text columns, with its features spelt out.
fn with_levels(
    seed: u64,
    rows: usize,
    levels: usize,
    loss: LossKind,
) -> (Dataset<'static>, Array2<f64>, Array1<f64>) {
    let mut random = random(seed);
    let cells: Vec<(f64, usize, usize)> = (0..rows)
        .map(|row| {
            (
                random.random(),
                row % 4,
                if row < levels { row } else { random.random_range(0..levels) },
            )
        })
        .collect();
    let x = Array2::from_shape_fn((rows, 5 + levels), |(row, feature)| {
        let (number, few, many) = cells[row];
        if feature == 0 { number } else { f64::from(feature == 1 + few || feature == 5 + many) }
    });
    let y = targets(seed, &x, loss);
    let text = table("number,few,many,y", rows, |row| {
        format!("{},f{},m{:05},{}", cells[row].0, cells[row].1, cells[row].2, y[row])
    });
    (read(text, "y").unwrap().0, x, y)
}

#[test]
fn levels_give_the_answer_of_their_indicators() {
    for (seed, (rows, levels)) in (0..).zip([(200, 9), (900, 420), (2100, 700)]) {
        for (&loss, l1_ratio) in crate::support::LOSSES
            .iter()
            .flat_map(|loss| [0.0, 0.5, 1.0].map(|ratio| (loss, ratio)))
        {
            let (coded, x, y) = with_levels(seed, rows, levels, loss);
            let forms = [Dataset::new(x.view(), y.view()).unwrap(), coded];
            let models = forms.map(|dataset| {
                estimator(loss, l1_ratio, true).fit(&dataset, 0.5 / rows as f64).unwrap().model
            });
            assert_optimal(
                &models,
                &x,
                &y,
                &format!("{levels} levels, {loss:?}, L1 ratio {l1_ratio}"),
            );
        }
    }
}

#[test]
fn sweeps_of_levels_and_sparse_rows_do_not_depend_on_the_threads() {
    let x = scattered(1, (9000, 700));
    let csr = Csr::of(&x);
    for (loss, l1_ratio) in
        [(LossKind::Poisson, 0.0), (LossKind::Logistic, 1.0), (LossKind::Squared, 0.5)]
    {
        let sparse = Dataset::sparse(csr.rows(), 700, targets(1, &x, loss)).unwrap();
        let coded = with_levels(2, 9000, 700, loss).0;
        coded.set_streamed(true).unwrap();
        for dataset in [sparse, coded] {
            let sweep = Sweep::new(estimator(loss, l1_ratio, true)).lambdas([1e-3, 3e-4]);
            let [one, three] =
                [1, 3].map(|threads| on_threads(threads, || sweep.run(&dataset).unwrap()));
            assert_eq!((one.model().to_json(), &one.path), (three.model().to_json(), &three.path));
        }
    }
}

#[test]
fn malformed_sparse_rows_are_refused() {
    let y = Array1::from(vec![0.0, 1.0]);
    let rows = |starts: &'static [usize], indices: &'static [u32], values: &'static [f64]| {
        SparseRows { starts, indices, values }
    };
    let good = rows(&[0, 1, 2], &[0, 2], &[1.0, 1.0]);
    let model =
        Estimator::default().fit(&Dataset::sparse(good, 3, y.view()).unwrap(), 0.1).unwrap().model;
    for bad in [
        rows(&[0, 1, 3], &[0, 2], &[1.0, 1.0]),
        rows(&[0, 2, 1], &[0, 2], &[1.0, 1.0]),
        rows(&[0, 1, 2], &[0, 3], &[1.0, 1.0]),
        rows(&[0, 2, 2], &[1, 1], &[1.0, 1.0]),
        rows(&[0, 1, 2], &[0, 2], &[1.0, f64::NAN]),
        rows(&[0, 1, 2], &[0, 2], &[1.0]),
        rows(&[], &[], &[]),
    ] {
        assert!(Dataset::sparse(bad, 3, y.view()).is_err(), "{bad:?}");
        assert!(matches!(model.predict_sparse(bad), Err(FitError::Data(_))), "{bad:?}");
    }
}

#[test]
fn a_sparse_feature_far_from_zero_keeps_its_digits() {
    let mut x = scattered(5, (400, 12));
    let mut random = random(5);
    x.column_mut(3).mapv_inplace(|_| random.random_range(-2.0..2.0));
    for (&loss, l1_ratio) in
        crate::support::LOSSES.iter().flat_map(|loss| [0.0, 1.0].map(|ratio| (loss, ratio)))
    {
        let y = targets(5, &x, loss);
        let mut far = x.clone();
        far.column_mut(3).mapv_inplace(|value| 1.7e9 + value);
        let (csr, near) =
            (Csr::of(&far), far.mapv(|value| if value > 1e9 { value - 1.7e9 } else { value }));
        let estimator = estimator(loss, l1_ratio, true);
        let expected = estimator.fit(&Dataset::new(near, y.view()).unwrap(), 0.003).unwrap().model;
        for dataset in [
            Dataset::sparse(csr.rows(), 12, y.view()).unwrap(),
            read(csr.libsvm(&y), "label").unwrap().0,
        ] {
            assert_eq!(dataset.all().to_arrays().unwrap().x, far);
            let model =
                Estimator { standardize: true, ..estimator }.fit(&dataset, 0.003).unwrap().model;
            assert!(
                largest(&(&model.weights() - &expected.weights())) < 1e-5,
                "{loss:?}, L1 ratio {l1_ratio}"
            );
            let error =
                |model: &Model, dataset: &Dataset| model.score(dataset).unwrap().error.value;
            assert!(
                (error(&model, &dataset)
                    - error(&expected, &Dataset::new(x.view(), y.view()).unwrap()))
                .abs()
                    < 1e-5
            );
        }
        // A solver that is handed such rows as they are refuses them.
        let Csr { starts, indices, values } = &csr;
        let column = y.view().insert_axis(Axis(1));
        let samples = Samples::sparse(SparseRows { starts, indices, values }, 12, column).unwrap();
        let solver = Solver {
            penalty: Arc::new(ElasticNet::new(1.0, l1_ratio).unwrap()),
            ..Solver::default()
        };
        let refusal = solver.fit(&Huber::new(1.0).unwrap(), &samples, 0.003);
        assert!(matches!(refusal, Err(OptimError::Grad(GradError::FarFromZero { column: 3 }))));
    }
}
