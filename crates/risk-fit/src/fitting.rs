//! One fit at one λ, and the check of a step size before it.

use risk_data::Dataset;
use risk_optim::{Descent, Method, StepCheck};

use crate::training::{Fitted, Training, prepare};
use crate::{Estimator, FitError, Threshold};

impl Estimator {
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
        self.fit_at(dataset, Some(lambda), progress)
    }

    /// With no `lambda`, it takes the one that the search for its terms finds.
    pub(crate) fn fit_at(
        &self,
        dataset: &Dataset,
        lambda: Option<f64>,
        progress: impl Fn(f64) + Send + Sync,
    ) -> Result<Fitted, FitError> {
        Threshold::suit_one_fit(self.threshold)?;
        let dataset = prepare(self, dataset, lambda.as_slice())?;
        let fit = || {
            let training = Training::for_one_fit(self, &dataset, lambda.unwrap_or(1.0))?;
            let mut whole = training.start_whole()?.observed(progress);
            let lambda = lambda
                .or(training.searched_lambda(&whole).map(to_three_digits))
                .unwrap_or_default();
            training.finish(&mut whole, lambda)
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
        let dataset = prepare(&estimator, dataset, &[lambda])?;
        let check = || {
            let training = Training::for_one_fit(&estimator, &dataset, lambda)?;
            Ok(descent.check(training.landscape(lambda)?)?)
        };
        check().map_err(|error: FitError| error.named(dataset.schema()))
    }
}

fn to_three_digits(number: f64) -> f64 {
    format!("{number:.2e}").parse().unwrap_or(number)
}
