//! What is timed, and against what.

use super::limit::Least;
use super::peers::Peer;
use super::tables::Table;

/// The work, and what is compared as its answer.
#[derive(Debug, Clone, Copy)]
pub enum Task {
    /// One fit at this λ. The answer is the standardised weights.
    Weights(f64),
    /// One fit at this λ. The answer is the objective.
    Objective(f64),
    /// Five folds and the refit, at this many λ from the first to the last. The answer is the curve.
    Sweep(usize, f64, f64),
    /// The same, at the first 100 λ of the default grid.
    DefaultSweep,
    /// The default sweep, with the time of the whole process.
    Process,
    /// One value and gradient, through the library.
    Gradient,
}

pub struct Workload {
    pub name: &'static str,
    pub description: &'static str,
    pub table: Table,
    pub task: Task,
    pub flags: &'static str,
    /// The speed to reach, as a multiple of the fastest of `rivals`.
    pub target: f64,
    /// Five folds hold each row four times.
    pub least: Least,
    pub rivals: &'static [Peer],
    /// Peers that are run for their answers, or for scale.
    pub others: &'static [Peer],
    /// How far answers may differ, as a share of the largest number in ours.
    pub tolerance: f64,
}

const fn peer(name: &'static str, task: &'static str) -> Peer {
    Peer { name, task }
}

pub const fn dense(rows: usize, features: usize, classes: usize) -> Table {
    Table::Dense { rows, features, classes }
}

pub const LEVELS: Table = Table::Levels { rows: 600_000, stretch: 1 };

/// The workloads that are timed from Python too.
pub const PYTHON_CALLS: &[Peer] = &[
    peer("ridge", "riskfit_ridge"),
    peer("logistic", "riskfit_logistic"),
    peer("levels", "riskfit_levels"),
    peer("words", "riskfit_words"),
];

pub const WORKLOADS: &[Workload] = &[
    Workload {
        name: "export",
        description: "1,000,000 rows of long numbers, holes and text to a ridge model",
        table: Table::Export,
        task: Task::Process,
        flags: "",
        target: 1.2,
        least: Least::gram(1e6, 38.0),
        rivals: &[peer("polars.read_csv alone", "polars")],
        others: &[peer("polars, then NumPy", "polars_ridge")],
        tolerance: 1e-9,
    },
    Workload {
        name: "parquet",
        description: "the same rows from Parquet",
        table: Table::Parquet,
        task: Task::Process,
        flags: "",
        target: 0.5,
        least: Least::gram(1e6, 38.0),
        rivals: &[peer("polars.read_parquet alone", "polars")],
        others: &[peer("polars, then NumPy", "polars_ridge")],
        tolerance: 1e-9,
    },
    Workload {
        name: "file",
        description: "a 1,000,000×50 CSV to a ridge model",
        table: dense(1_000_000, 50, 0),
        task: Task::Process,
        flags: "",
        target: 1.3,
        least: Least::gram(1e6, 50.0),
        rivals: &[peer("polars.read_csv alone", "polars")],
        others: &[peer("polars, then NumPy", "polars_ridge")],
        tolerance: 1e-9,
    },
    Workload {
        name: "levels",
        description: "Poisson, 600,000 rows, 2,591 levels, λ = 1e-4",
        table: LEVELS,
        task: Task::Objective(1e-4),
        flags: "--loss poisson",
        target: 4.0,
        least: Least::gradients(6e5 * 13.0, 5.5, 1.0),
        rivals: &[peer("scikit-learn lbfgs", "poisson"), peer("glum", "glum")],
        others: &[],
        tolerance: 1e-5,
    },
    Workload {
        name: "claims",
        description: "the same with exposure, 5 folds × 20 λ from 0.1 to 1e-5",
        table: Table::Claims { as_amounts: false },
        task: Task::Sweep(20, 0.1, 1e-5),
        flags: "--loss poisson --exposure years",
        target: 10.0,
        least: Least::gradients(6e5 * 13.0, 5.5, 4.0 * 20.0),
        rivals: &[peer("glum", "glum_poisson_cv"), peer("cv.glmnet", "glmnet_poisson_cv")],
        others: &[],
        tolerance: 1e-3,
    },
    Workload {
        name: "tweedie",
        description: "the same for the claims' total cost, with power 1.5",
        table: Table::Claims { as_amounts: true },
        task: Task::Sweep(20, 0.1, 1e-5),
        flags: "--loss tweedie --exposure years",
        target: 5.0,
        least: Least::gradients(6e5 * 13.0, 5.5, 4.0 * 20.0),
        rivals: &[peer("glum", "glum_tweedie_cv"), peer("cv.glmnet", "glmnet_tweedie_cv")],
        others: &[],
        tolerance: 1e-3,
    },
    Workload {
        name: "group-lasso",
        description: "20,000 rows, 100 text columns of 10 levels, 5 folds × 100 λ",
        table: Table::Groups,
        task: Task::DefaultSweep,
        flags: "--l1-ratio 1 --l1-by column",
        target: 3.0,
        least: Least::gradients(2e4 * 100.0, 4.0, 4.0 * 100.0),
        rivals: &[peer("adelie", "adelie_groups")],
        others: &[],
        tolerance: 1e-3,
    },
    Workload {
        name: "words",
        description: "logistic, 200,000×100,000 sparse, λ = 1e-6",
        table: Table::Words,
        task: Task::Objective(1e-6),
        flags: "",
        target: 3.0,
        least: Least::gradients(2e5 * 66.0, 12.0, 1.0),
        rivals: &[
            peer("liblinear's dual", "words_dual"),
            peer("scikit-learn newton-cg", "words_newton"),
        ],
        others: &[],
        tolerance: 1e-5,
    },
    Workload {
        name: "words-lasso",
        description: "the same with L1, λ = 3e-6",
        table: Table::Words,
        task: Task::Objective(3e-6),
        flags: "--l1-ratio 1",
        target: 2.0,
        least: Least::gradients(2e5 * 66.0, 12.0, 1.0),
        rivals: &[peer("liblinear", "words_lasso")],
        others: &[],
        tolerance: 1e-5,
    },
    Workload {
        name: "logistic-sweep",
        description: "200,000×100, 5 folds × 20 λ from 1 to 1e-5",
        table: dense(200_000, 100, 2),
        task: Task::Sweep(20, 1.0, 1e-5),
        flags: "",
        target: 20.0,
        least: Least::gradients(2e7, 8.0, 4.0 * 20.0),
        rivals: &[
            peer("cv.glmnet", "glmnet_logistic_cv"),
            peer("LogisticRegressionCV", "logistic_cv"),
        ],
        others: &[],
        tolerance: 1e-3,
    },
    Workload {
        name: "logistic",
        description: "200,000×100, λ = 1e-4",
        table: dense(200_000, 100, 2),
        task: Task::Weights(1e-4),
        flags: "",
        target: 4.0,
        least: Least::gradients(2e7, 8.0, 1.0),
        rivals: &[
            peer("scikit-learn lbfgs", "lbfgs"),
            peer("intelex lbfgs", "intelex_lbfgs"),
            peer("glmnet", "glmnet_logistic"),
        ],
        others: &[],
        tolerance: 1e-3,
    },
    Workload {
        name: "softmax",
        description: "50,000×100, 10 classes, λ = 1e-4",
        table: dense(50_000, 100, 10),
        task: Task::Weights(1e-4),
        flags: "--loss softmax",
        target: 4.0,
        least: Least::gradients(5e6, 8.0, 10.0),
        rivals: &[
            peer("scikit-learn newton-cg", "newton_cg"),
            peer("intelex newton-cg", "intelex_newton_cg"),
        ],
        others: &[],
        tolerance: 1e-3,
    },
    Workload {
        name: "softmax-lasso",
        description: "3,000×100, 10 classes, 5 folds × 100 λ from 0.1 to 1e-4",
        table: dense(3000, 100, 10),
        task: Task::Sweep(100, 0.1, 1e-4),
        flags: "--loss softmax --l1-ratio 1",
        target: 3.0,
        least: Least::gradients(3e5, 8.0, 4.0 * 100.0 * 10.0),
        rivals: &[peer("cv.glmnet", "glmnet_softmax_cv")],
        others: &[],
        tolerance: 1e-2,
    },
    Workload {
        name: "sgd",
        description: "5 epochs, batch of one, 200,000×100, with the step check and the certificate",
        table: dense(200_000, 100, 0),
        task: Task::Objective(1e-4),
        flags: "--solver sgd --batch-size 1 --epochs 5 --step-size 1e-4",
        target: 2.0,
        least: Least::gradients(5.0 * 2e7, 8.0, 1.0),
        rivals: &[peer("SGDRegressor", "sgd")],
        others: &[],
        tolerance: 1e-2,
    },
    Workload {
        name: "ridge",
        description: "200,000×200, 5 folds × 100 λ",
        table: dense(200_000, 200, 0),
        task: Task::DefaultSweep,
        flags: "",
        target: 0.67,
        least: Least::gram(2e5, 200.0),
        rivals: &[peer("one NumPy X.T @ X", "gram")],
        others: &[peer("cv.glmnet", "glmnet_ridge")],
        tolerance: 1e-3,
    },
    Workload {
        name: "lasso",
        description: "200,000×200, 5 folds × 100 λ",
        table: dense(200_000, 200, 0),
        task: Task::DefaultSweep,
        flags: "--l1-ratio 1",
        target: 15.0,
        least: Least::gram(2e5, 200.0),
        rivals: &[peer("LassoCV", "lasso_cv"), peer("cv.glmnet", "glmnet_lasso")],
        others: &[],
        tolerance: 1e-3,
    },
    Workload {
        name: "wide",
        description: "lasso, 500×20,000, 5 folds × 100 λ down to λ_max/100",
        table: dense(500, 20_000, 0),
        task: Task::DefaultSweep,
        flags: "--l1-ratio 1",
        target: 5.0,
        // Few weights are not zero, so the scores cost nothing.
        least: Least::gradients(1e7, 8.0, 4.0 * 100.0 / 2.0),
        rivals: &[peer("adelie", "adelie"), peer("cv.glmnet", "glmnet_lasso")],
        others: &[],
        tolerance: 1e-2,
    },
    Workload {
        name: "classes",
        description: "a default sweep of 1,907 leaves of 32 species",
        table: Table::Real("classes"),
        task: Task::Process,
        flags: "",
        target: 2.0,
        least: Least::gradients(1907.0 * 50.0, 8.0, 4.0 * 100.0 * 32.0),
        rivals: &[peer("LogisticRegressionCV, 10 λ", "default_logistic_cv")],
        others: &[],
        tolerance: 0.0,
    },
    Workload {
        name: "flights",
        description: "a default ridge sweep of 327,000 flights, with 4,200 levels",
        table: Table::Real("flights"),
        task: Task::DefaultSweep,
        flags: "",
        target: 15.0,
        least: Least::gradients(327e3 * 7.0, 5.7, 4.0),
        rivals: &[peer("GridSearchCV of Ridge, 20 λ", "sparse_ridge_cv")],
        others: &[],
        tolerance: 1e-3,
    },
    Workload {
        name: "quantile",
        description: "τ = 0.9, λ = 0, 200,000×50",
        table: dense(200_000, 50, 0),
        task: Task::Objective(0.0),
        flags: "--loss quantile --quantile 0.9",
        target: 2.0,
        least: Least::gradients(1e7, 8.0, 1.0),
        rivals: &[peer("quantreg fn", "losses_fn"), peer("quantreg pfn", "losses_pfn")],
        others: &[],
        tolerance: 1e-6,
    },
    Workload {
        name: "cox",
        description: "lasso, 50,000×100 with ties, 5 folds × 50 λ from 0.1 to 1e-4",
        table: Table::Survival,
        task: Task::Sweep(50, 0.1, 1e-4),
        flags: "--event event --fold-column fold --l1-ratio 1",
        target: 4.0,
        least: Least::gradients(5e6, 8.0, 4.0 * 50.0),
        rivals: &[peer("cv.glmnet 5.0", "losses_cox")],
        others: &[],
        tolerance: 1e-4,
    },
    Workload {
        name: "gradient",
        description: "half-MSE value and gradient, 200,000×200",
        table: dense(200_000, 200, 0),
        task: Task::Gradient,
        flags: "",
        target: 1.5,
        least: Least::gradients(4e7, 8.0, 1.0),
        rivals: &[peer("NumPy", "gradient")],
        others: &[],
        tolerance: 1e-12,
    },
];
