//! What to fit, apart from λ.

use std::sync::Arc;

use risk_core::{ElasticNet, GroupLasso, Link, LossSpec, Reduction, SeparablePenalty};
use risk_data::Dataset;
use risk_optim::{Descent, DescentRun, Method, Solver, StepCheck};
use serde::{Deserialize, Serialize};

use crate::terms::ChosenTerms;
use crate::training::Training;
use crate::{FitError, L1By, LossKind, Model, Threshold, tailoring, target};

/// A loss, a kind of penalty and a solver.
///
/// Levels, stand-ins for missing cells and scaling are learnt from the training rows of each fit. What
/// concerns particular columns, such as their terms, penalty factors and bounds, is asked of the [`Dataset`].
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Estimator {
    /// The loss, with any parameters. The default is squared.
    #[serde(flatten)]
    pub loss: LossSpec,
    /// The share of the penalty that is L1: 0 (the default) for ridge, 1 for the lasso.
    pub l1_ratio: f64,
    /// Whether the L1 part takes each weight by itself (the default), or a column's together.
    #[serde(default)]
    pub l1_by: L1By,
    /// The probability above which the positive one of two classes is predicted. `None` predicts the likelier.
    #[serde(skip)]
    pub threshold: Option<Threshold>,
    /// Whether the model has a bias. The default is true.
    pub bias: bool,
    /// Whether the penalty is on the weights of standardised numbers. The default is true.
    /// Indicators are never scaled, nor are sparse features unless a cluster's census asks for it.
    pub standardize: bool,
    /// Whether row losses are averaged (the default) or summed.
    #[serde(rename = "sum_reduction", with = "is_sum")]
    pub reduction: Reduction,
    /// A first-order method to use in place of the exact solver.
    #[serde(skip)]
    pub descent: Option<Descent>,
}

impl Default for Estimator {
    fn default() -> Self {
        Self::new(LossKind::Squared)
    }
}

/// The result of [`Estimator::fit`].
#[derive(Debug, Clone)]
pub struct Fitted {
    /// The model, with its certificate.
    pub model: Model,
    /// How the run went, if a descent solver made it.
    pub descent: Option<DescentRun>,
}

impl Estimator {
    /// `loss` with a ridge penalty, a bias, standardised features and the exact solver.
    pub fn new(loss: impl Into<LossSpec>) -> Self {
        Self {
            loss: loss.into(),
            l1_ratio: 0.0,
            l1_by: L1By::Feature,
            threshold: None,
            bias: true,
            standardize: true,
            reduction: Reduction::Mean,
            descent: None,
        }
    }

    /// Fits all rows of `dataset` at one `lambda`.
    ///
    /// # Errors
    /// If a setting or the target is unsuitable, no finite optimum exists, the solver cannot
    /// certify one, a descent diverges, or the job needs more memory than the dataset allows.
    pub fn fit(&self, dataset: &Dataset, lambda: f64) -> Result<Fitted, FitError> {
        self.fit_with_progress(dataset, lambda, |_| {})
    }

    /// As [`fit`](Self::fit), calling `progress` with about the share of the work that is done.
    ///
    /// # Errors
    /// As [`fit`](Self::fit).
    pub fn fit_with_progress(
        &self,
        dataset: &Dataset,
        lambda: f64,
        progress: impl Fn(f64) + Send + Sync,
    ) -> Result<Fitted, FitError> {
        if self.threshold.is_some_and(|threshold| threshold.given().is_none()) {
            return Err(FitError::inapplicable(
                "a threshold that is picked on held-out rows",
                "one fit",
            ));
        }
        let dataset = self.prepare(dataset, &[lambda])?;
        let fit = || {
            let training = Training::for_one_fit(self, &dataset, lambda)?;
            training.finish(&mut training.start_whole()?.observed(progress), lambda)
        };
        fit().map_err(|error| error.named(dataset.schema()))
    }

    /// Judges the descent solver's step size at `lambda`, or that of gradient descent if the
    /// solver is the exact one. No step is taken.
    ///
    /// # Errors
    /// As [`fit`](Self::fit), bar those of the run itself.
    pub fn check(&self, dataset: &Dataset, lambda: f64) -> Result<StepCheck, FitError> {
        let descent = self.descent.unwrap_or(Descent::new(Method::GradientDescent));
        let estimator = Self { descent: Some(descent), ..*self };
        let dataset = estimator.prepare(dataset, &[lambda])?;
        let check = || {
            let training = Training::for_one_fit(&estimator, &dataset, lambda)?;
            Ok(descent.check(training.landscape(lambda)?)?)
        };
        check().map_err(|error: FitError| error.named(dataset.schema()))
    }

    /// Checks the settings, and returns `dataset` with its target as the loss takes it.
    pub(crate) fn prepare<'a>(
        &self,
        dataset: &Dataset<'a>,
        lambdas: &[f64],
    ) -> Result<Dataset<'a>, FitError> {
        for &lambda in lambdas.iter().chain(&[0.0]) {
            ElasticNet::new(lambda, self.l1_ratio)?;
        }
        if self.descent.is_some() && self.l1_ratio > 0.0 {
            return Err(FitError::DescentWithL1);
        }
        if let Some(probability) = self.threshold.and_then(Threshold::given) {
            Threshold::check(probability)?;
        }
        let (link, offset) = (self.loss.description().link, dataset.schema().offset.as_ref());
        let has_exposure = dataset.schema().has_exposure();
        let is_tailored = !dataset.weight_rules().is_empty();
        let is_remote = dataset.remote_rows().is_some();
        let misplaced = [
            (
                self.l1_by == L1By::Column && self.l1_ratio == 0.0,
                "L1 by column",
                "a penalty with no L1 part",
            ),
            (is_tailored && self.descent.is_some(), "a penalty factor or a bound", "descent"),
            (
                is_remote && (self.descent.is_some() || dataset.has_terms()),
                "descent, a curve or an interaction",
                "rows on a cluster",
            ),
            (
                is_remote && self.loss.unestimated().is_some(),
                "the default Huber delta",
                "rows on a cluster",
            ),
            (has_exposure && link != Link::Log, "an exposure", "a loss without a log link"),
            (
                offset.is_some() && link == Link::Softmax,
                "an offset",
                "softmax, which ignores a shift of every score",
            ),
        ];
        if let Some((_, setting, method)) =
            misplaced.into_iter().find(|&(is_misplaced, ..)| is_misplaced)
        {
            return Err(FitError::inapplicable(setting, method));
        }
        tailoring::check_bounds(dataset)?;
        target::prepared(self, dataset)
    }

    /// With an exposure e, a row's loss is that of its rate y/e, weighted by e. For a variance power p,
    /// that is the offset ln e with the loss multiplied by e to this power, p − 1.
    pub(crate) fn exposure_power(&self, dataset: &Dataset) -> f64 {
        match self.loss.build().variance_power() {
            Some(power) if dataset.schema().has_exposure() => power - 1.0,
            _ => 0.0,
        }
    }

    pub(crate) fn solver(
        &self,
        dataset: &Dataset,
        terms: &ChosenTerms,
    ) -> Result<Solver, FitError> {
        let schema = dataset.schema();
        let Self { bias, reduction, .. } = *self;
        // Sparse features that are stored as numbers are still not scaled, and a descent takes all as they are.
        let is_raw =
            !schema.lifted.is_empty() || (self.descent.is_some() && !schema.sparse.is_empty());
        let standardize = self.standardize && !is_raw;
        let penalty: Arc<dyn SeparablePenalty> = match self.l1_by {
            L1By::Feature => Arc::new(ElasticNet::new(1.0, self.l1_ratio)?),
            L1By::Column => Arc::new(GroupLasso::new(1.0, self.l1_ratio)?),
        };
        let mut solver = Solver { penalty, bias, standardize, reduction, ..Solver::default() };
        tailoring::tailor(&mut solver, dataset, terms)?;
        Ok(solver)
    }
}

/// A model's file has its reduction as a truth value.
mod is_sum {
    use risk_core::Reduction;
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(
        reduction: &Reduction,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        serializer.serialize_bool(*reduction == Reduction::Sum)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Reduction, D::Error> {
        Ok(if bool::deserialize(deserializer)? { Reduction::Sum } else { Reduction::Mean })
    }
}
