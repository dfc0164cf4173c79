//! The workloads that start from data in memory.

use ndarray::{Array2, Axis};
use risk_core::{HalfSquared, L2};
use risk_data::{Dataset, Generator, Part, Response, Splitting};
use risk_fit::{Estimator, LossKind, Sweep};
use risk_grad::{Affine, Objective, Samples};
use risk_optim::{Descent, Duration, Method};

use super::peers::{Peer, Peers};
use super::{Contest, Timed, timed};
use crate::Result;

/// The λ of every single fit.
const LAMBDA: f64 = 1e-4;

/// Twenty weights from `size` down to half of it, in the signs +, +, −, −, ….
pub fn true_weights(size: f64) -> Vec<f64> {
    (0..20)
        .map(|j| size * (1.0 - f64::from(j) / 38.0) * if j % 4 < 2 { 1.0 } else { -1.0 })
        .collect()
}

struct Data {
    x: Array2<f64>,
    y: Array2<f64>,
}

impl Data {
    /// Standardised once here, so that peers which do not standardise solve the same problem.
    fn new(peers: &Peers, (rows, features): (usize, usize), classes: usize) -> Result<Self> {
        let is_class = classes > 0;
        let generator = Generator {
            rows,
            features,
            outputs: if classes > 2 { classes } else { 1 },
            weights: Some(true_weights(if is_class { 0.5 } else { 1.0 })),
            noise: if is_class { 0.0 } else { 1.0 },
            correlation: 0.5,
            response: if is_class { Response::Class } else { Response::Linear },
            ..Generator::default()
        };
        let made = generator.generate()?;
        let (means, deviations) =
            (made.x.sum_axis(Axis(0)) / rows as f64, made.x.std_axis(Axis(0), 0.0));
        let x = (made.x - means) / deviations;
        peers.share("x", &x)?;
        peers.share("y", &made.y)?;
        Ok(Self { x, y: made.y })
    }

    fn dataset(&self) -> Result<Dataset<'_>> {
        Ok(Dataset::new(self.x.view(), self.y.view())?)
    }

    fn samples(&self) -> Result<Samples<'_>> {
        Ok(Samples::new(self.x.view(), self.y.view())?)
    }

    /// Five folds and the refit, with the validation curve as the answer.
    fn sweep(
        &self,
        peers: &Peers,
        estimator: Estimator,
        lambdas: Option<Vec<f64>>,
    ) -> Result<Timed> {
        let sweep = Sweep::new(estimator).test_share(0.0);
        let lambdas = match lambdas {
            Some(lambdas) => lambdas,
            None => sweep
                .run(&self.dataset()?)?
                .path
                .iter()
                .take(100)
                .map(|point| point.lambda)
                .collect(),
        };
        peers.share("lambdas", &lambdas)?;
        let dataset = self.dataset()?;
        share_folds(
            peers,
            &if estimator.loss.is_classification() { dataset.with_classes()? } else { dataset },
        )?;
        let sweep = sweep.lambdas(lambdas);
        timed(|| {
            Ok(sweep
                .run(&self.dataset()?)?
                .path
                .iter()
                .map(|point| point.validation_error.value)
                .collect())
        })
    }

    /// One fit, with the weights as the answer.
    fn fit(&self, peers: &Peers, loss: LossKind) -> Result<Timed> {
        peers.share("lambdas", &[LAMBDA])?;
        timed(|| {
            Ok(Estimator::new(loss)
                .fit(&self.dataset()?, LAMBDA)?
                .model
                .weights()
                .iter()
                .copied()
                .collect())
        })
    }
}

/// Gives the peers the folds that a sweep with no test rows makes.
pub fn share_folds(peers: &Peers, dataset: &Dataset) -> Result {
    let parts = dataset.split(Splitting::Folds { folds: 5, test: 0.0 }, 0)?.0.parts()?;
    let fold = |part: Part| if let Part::Fold(fold) = part { f64::from(fold) } else { f64::NAN };
    peers.share("folds", &parts.into_iter().map(fold).collect::<Vec<_>>())
}

const LASSO: f64 = 1.0;

pub fn ridge(peers: &Peers) -> Result<Contest> {
    Ok(Contest {
        description: "ridge: 200,000×200, 5 folds × 100 λ",
        ours: Data::new(peers, (200_000, 200), 0)?.sweep(peers, Estimator::default(), None)?,
        target: 1.0 / 1.5,
        rivals: &[Peer { name: "one NumPy X.T @ X", task: "gram" }],
        others: &[
            Peer { name: "cv.glmnet", task: "glmnet_ridge" },
            Peer { name: "RidgeCV", task: "ridge_cv" },
        ],
        tolerance: 1e-3,
    })
}

pub fn gradient(peers: &Peers) -> Result<Contest> {
    let data = Data::new(peers, (200_000, 200), 0)?;
    let objective = Objective::new(data.samples()?, HalfSquared, L2::new(LAMBDA)?);
    let mut model = Affine::zeros(1, 200, true);
    model.parameters_mut().fill(0.1);
    peers.share("lambdas", &[LAMBDA])?;
    peers.share("parameters", model.parameters())?;
    Ok(Contest {
        description: "gradient: half-MSE value and gradient, 200,000×200",
        ours: timed(|| {
            let (value, gradient) = objective.value_and_gradient(&model)?;
            Ok([&[value.total()], gradient.parameters()].concat())
        })?,
        target: 1.5,
        rivals: &[Peer { name: "NumPy", task: "gradient" }],
        others: &[],
        tolerance: 1e-12,
    })
}

pub fn sgd(peers: &Peers) -> Result<Contest> {
    let data = Data::new(peers, (200_000, 100), 0)?;
    let step_size = 1e-4;
    let descent = Descent {
        step_size: Some(step_size),
        batch_size: 1,
        duration: Duration::Epochs(5),
        ..Descent::new(Method::Sgd)
    };
    peers.share("lambdas", &[LAMBDA])?;
    peers.share("parameters", &[step_size])?;
    Ok(Contest {
        description: "sgd: 5 epochs, batch of one, 200,000×100, with the step check and the certificate",
        ours: timed(|| {
            let objective = Objective::new(data.samples()?, HalfSquared, L2::new(LAMBDA)?);
            Ok(vec![descent.run(&objective)?.fit.value.total()])
        })?,
        target: 2.0,
        rivals: &[Peer { name: "SGDRegressor", task: "sgd" }],
        others: &[],
        tolerance: 1e-2,
    })
}

pub fn lasso(peers: &Peers) -> Result<Contest> {
    let estimator = Estimator { l1_ratio: LASSO, ..Estimator::default() };
    Ok(Contest {
        description: "lasso: 200,000×200, 5 folds × 100 λ",
        ours: Data::new(peers, (200_000, 200), 0)?.sweep(peers, estimator, None)?,
        target: 10.0,
        rivals: &[
            Peer { name: "LassoCV", task: "lasso_cv" },
            Peer { name: "cv.glmnet", task: "glmnet_lasso" },
        ],
        others: &[],
        tolerance: 1e-3,
    })
}

pub fn wide(peers: &Peers) -> Result<Contest> {
    let estimator = Estimator { l1_ratio: LASSO, ..Estimator::default() };
    Ok(Contest {
        description: "wide: lasso, 500×20,000, 5 folds × 100 λ down to λ_max/100",
        ours: Data::new(peers, (500, 20_000), 0)?.sweep(peers, estimator, None)?,
        target: 1.5,
        rivals: &[
            Peer { name: "adelie", task: "adelie" },
            Peer { name: "cv.glmnet", task: "glmnet_lasso" },
        ],
        others: &[],
        tolerance: 1e-2,
    })
}

pub fn logistic(peers: &Peers) -> Result<Contest> {
    Ok(Contest {
        description: "logistic: 200,000×100, λ = 1e-4",
        ours: Data::new(peers, (200_000, 100), 2)?.fit(peers, LossKind::Logistic)?,
        target: 4.0,
        rivals: &[
            Peer { name: "scikit-learn lbfgs", task: "lbfgs" },
            Peer { name: "glmnet", task: "glmnet_logistic" },
        ],
        others: &[],
        tolerance: 1e-3,
    })
}

pub fn logistic_sweep(peers: &Peers) -> Result<Contest> {
    let lambdas = (0..20).map(|step| 1e-5_f64.powf(f64::from(step) / 19.0)).collect();
    let estimator = Estimator::new(LossKind::Logistic);
    Ok(Contest {
        description: "logistic sweep: 200,000×100, 5 folds × 20 λ from 1 to 1e-5",
        ours: Data::new(peers, (200_000, 100), 2)?.sweep(peers, estimator, Some(lambdas))?,
        target: 8.0,
        rivals: &[
            Peer { name: "cv.glmnet", task: "glmnet_logistic_cv" },
            Peer { name: "LogisticRegressionCV", task: "logistic_cv" },
        ],
        others: &[],
        tolerance: 1e-3,
    })
}

pub fn softmax(peers: &Peers) -> Result<Contest> {
    Ok(Contest {
        description: "softmax: 50,000×100, 10 classes, λ = 1e-4",
        ours: Data::new(peers, (50_000, 100), 10)?.fit(peers, LossKind::Softmax)?,
        target: 4.0,
        rivals: &[Peer { name: "scikit-learn newton-cg", task: "newton_cg" }],
        others: &[],
        tolerance: 1e-3,
    })
}
