//! Validation in which every row is a fold of its own, from one pass.

use risk_grad::Portion;
use risk_grad::statistics::Statistic;
use risk_optim::{LeaveOneOut, OptimError};

use super::{Attempt, FoldResult, Learner, Training};
use crate::scores::Means;
use crate::{Estimate, FitError};

impl<'a> Training<'a> {
    /// Tries `lambdas`, largest first, as if all the rows were one fold. Standard errors are across the rows.
    pub(crate) fn leave_one_out(
        &self,
        whole: &mut Learner<'a>,
        lambdas: &[f64],
    ) -> Result<FoldResult, FitError> {
        let nonzero_weights = whole.path.scaling().varying() * self.view.shape().outputs;
        let mut attempts = Vec::new();
        let mut weight = 0.0;
        let with_bias_only = [&[f64::INFINITY], lambdas].concat();
        for run in with_bias_only.chunk_by(|&a, &b| a > 0.0 && b > 0.0) {
            let fits = whole.path.leave_one_out(run)?;
            let rows = fits.rows().clone();
            let [fitted, left_out, _] =
                self.run(rows.reduce(Errors { fits, lambdas: run.len() }))?;
            weight = fitted.weight();
            attempts.extend(fitted.finish().into_iter().zip(left_out.finish()).map(
                |(fitted, validation_error)| Attempt {
                    is_scout: false,
                    is_laboured: false,
                    train_error: fitted.value,
                    validation_error,
                    nonzero_weights,
                },
            ));
        }
        let bias_only = attempts.remove(0).validation_error;
        let undefined = OptimError::NoLeaveOneOut("a row that alone decides a weight");
        let defined = |attempt: Attempt| {
            Some(attempt)
                .filter(|attempt| attempt.validation_error.value.is_finite())
                .ok_or(undefined.clone())
        };
        Ok(FoldResult { weight, attempts: attempts.into_iter().map(defined).collect(), bias_only })
    }

    /// The mean over the rows of each one's error at `lambda` less that with no weights, both with it left out.
    pub(crate) fn left_out_difference(
        &self,
        whole: &mut Learner<'a>,
        lambda: f64,
    ) -> Result<Estimate, FitError> {
        let fits = whole.path.leave_one_out(&[f64::INFINITY, lambda])?;
        let rows = fits.rows().clone();
        let [.., difference] = self.run(rows.reduce(Errors { fits, lambdas: 2 }))?;
        Ok(difference.finish()[0])
    }
}

/// The mean squared error at each λ: as fitted, and with each row left out. Then the last of those less the first.
struct Errors<'a> {
    fits: LeaveOneOut<'a>,
    lambdas: usize,
}

impl Statistic for Errors<'_> {
    type Partial = [Means; 3];

    fn empty(&self) -> Self::Partial {
        [self.lambdas, self.lambdas, 1].map(|count| Means::new(count, false))
    }

    fn add(&self, means: &mut Self::Partial, rows: &Portion) {
        self.fits.for_each_row(rows, |weight, fitted, left_out| {
            means[0].add(weight, 0, fitted);
            means[1].add(weight, 0, left_out);
            means[2].add(weight, 0, &[left_out[self.lambdas - 1] - left_out[0]]);
        });
    }

    fn merge(&self, means: &mut Self::Partial, later: Self::Partial) {
        means.iter_mut().zip(later).for_each(|(means, later)| means.merge(later));
    }
}
