//! What was asked for. Every setting is named, given its default and checked here, whichever front end it came from.

mod columns;
mod descent;
mod dialect;
mod error;
mod estimator;
mod intervals;
mod options;
mod table;
mod validation;
mod values;

use risk_core::LossKind;
use risk_data::{ColumnRoles, ReadOptions};
use risk_optim::Trace;

pub use columns::ColumnSpec;
pub use dialect::{Dialect, PlainNames};
pub use error::{Fault, SettingError};
pub use estimator::{Estimator, L1By, Threshold};
pub use intervals::Intervals;
pub use options::{Options, Setting, Syntax};
pub use validation::{Scheme, Selection, Trial, Validation};

/// A whole job, with its settings checked as far as they can be without the data.
///
/// ```
/// use risk_fit::spec::{Options, Spec};
///
/// let mut options = Options::default();
/// options.set("target", "price").set("l1_ratio", 1).set("folds", 10);
/// let spec = Spec::sweep(&mut options)?;
/// options.finish()?;
/// assert_eq!(spec.estimator.l1_ratio, 1.0);
/// # Ok::<(), risk_fit::spec::SettingError>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Spec {
    /// What to do.
    pub task: Task,
    /// How to read the table.
    pub table: ReadOptions,
    /// What its columns are for.
    pub roles: ColumnRoles,
    /// The terms, penalty factors, bounds and base levels.
    pub columns: ColumnSpec,
    /// The loss, the kind of penalty and the solver.
    pub estimator: Estimator,
    /// Whether no loss was named, so that the target decides it.
    pub picks_loss: bool,
    /// Whether one fit was given no λ, so that a search for terms may choose it.
    pub picks_lambda: bool,
}

/// What a job does with its rows.
#[derive(Debug, Clone, PartialEq)]
pub enum Task {
    /// Fit them all at this λ.
    Fit(f64),
    /// Judge a step size at this λ.
    Check(f64),
    /// Choose λ on held-out rows.
    Sweep(Validation),
}

impl Spec {
    /// Takes the settings of one fit out of `options`.
    ///
    /// # Errors
    /// If one is invalid, or does not suit the others.
    pub fn fit(options: &mut Options) -> Result<Self, SettingError> {
        let picks_lambda = !options.has("lambda");
        let task = Task::Fit(read_lambda(options)?);
        let roles = options.roles()?;
        let mut spec = Self { picks_lambda, ..Self::read(options, task, roles)? };
        spec.seed_batches(options.count("seed", 0)?.unwrap_or_default());
        Threshold::suit_one_fit(spec.estimator.threshold)?;
        Ok(spec)
    }

    /// The same for the check of a step size.
    ///
    /// # Errors
    /// As [`fit`](Self::fit).
    pub fn check(options: &mut Options) -> Result<Self, SettingError> {
        let task = Task::Check(read_lambda(options)?);
        let roles = options.roles()?;
        Self::read(options, task, roles)
    }

    /// The same for a sweep.
    ///
    /// # Errors
    /// As [`fit`](Self::fit).
    pub fn sweep(options: &mut Options) -> Result<Self, SettingError> {
        let mut roles = options.roles()?;
        let (validation, has_independent_rows) = Validation::read(options, &mut roles)?;
        let seed = validation.seed;
        let mut spec = Self::read(options, Task::Sweep(validation), roles)?;
        spec.columns.has_independent_rows = has_independent_rows;
        spec.seed_batches(seed);
        Ok(spec)
    }

    /// Also asks for what a report draws: a descent's trace, the weights along the path, held-out scores, and intervals.
    pub fn for_report(mut self) -> Self {
        if let Some(descent) = &mut self.estimator.descent
            && descent.trace == Trace::Off
        {
            descent.trace = Trace::Thinned;
        }
        if let Task::Sweep(validation) = &mut self.task {
            validation.weight_paths = true;
            validation.held_out_scores = true;
        }
        self.for_weight_table().for_predictions()
    }

    /// Also asks for the effects' intervals, if they are cheap.
    pub fn for_weight_table(mut self) -> Self {
        if self.estimator.descent.is_none() {
            self.estimator
                .intervals
                .get_or_insert(Intervals { only_if_cheap: true, ..Intervals::default() });
        }
        self
    }

    /// Also asks a sweep to learn what prediction intervals need.
    pub fn for_predictions(mut self) -> Self {
        if let Task::Sweep(validation) = &mut self.task {
            validation.prediction_intervals = true;
        }
        self
    }

    fn read(
        options: &mut Options,
        mut task: Task,
        mut roles: ColumnRoles,
    ) -> Result<Self, SettingError> {
        let makes_model = !matches!(task, Task::Check(_));
        let is_auto = options.switch("auto", false)?;
        if is_auto && !options.has("loss") {
            options.set("loss", "auto");
        }
        let (mut loss, is_loss_auto) = estimator::read_loss(options, roles.offset.as_ref())?;
        if roles.survival.is_some() {
            let own = loss.get_or_insert(LossKind::Cox.into());
            SettingError::refuse_if(
                own.kind() != LossKind::Cox,
                "event",
                "applies only to `loss=cox`",
            )?;
        }
        if let Task::Sweep(validation) = &mut task {
            validation.picks_link = is_loss_auto && loss.is_none();
        }
        let mut estimator = Estimator::read(options, loss.unwrap_or(LossKind::Squared.into()))?;
        estimator.descent = descent::read(options, makes_model)?;
        let mut columns = ColumnSpec::read(options, is_auto)?;
        if makes_model {
            estimator.threshold = options.single("threshold", Threshold::read)?;
            columns.read_bases(options)?;
            estimator.intervals = Intervals::read(options, &mut roles, &mut columns)?;
        }
        if let Task::Sweep(validation) = &mut task {
            validation.prediction_intervals = estimator.intervals.is_some();
        }
        if let Some(survival) = &mut roles.survival {
            survival.positive = columns.positive.take();
        }
        let lacks_positive = loss.is_some_and(|loss| loss.kind() != LossKind::Logistic);
        SettingError::refuse_if(
            columns.positive.is_some() && lacks_positive,
            "positive",
            "applies only to `loss=logistic`",
        )?;
        estimator.refuse_conflicts(&columns.rules, roles.offset.as_ref())?;
        Ok(Self {
            task,
            table: options.table()?,
            roles,
            columns,
            estimator,
            picks_loss: loss.is_none(),
            picks_lambda: false,
        })
    }

    fn seed_batches(&mut self, seed: u64) {
        if let Some(descent) = &mut self.estimator.descent
            && descent.method.is_stochastic()
        {
            descent.seed = seed;
        }
    }
}

fn read_lambda(options: &mut Options) -> Result<f64, SettingError> {
    Ok(options.number("lambda", values::NOT_NEGATIVE)?.unwrap_or_default())
}
