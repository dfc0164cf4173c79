//! Rows that a squared-loss solver sees only through summaries, so they need not fit in memory.

use std::borrow::Cow;

use risk_grad::{Affine, Form, Moments, ResidualSums, Residuals, Samples};

use crate::OptimError;

/// Below this many multiplications (N·d²), the accurate route costs too little to avoid.
const SMALL_PROBLEM: f64 = 2e7;

/// Rows that can be summarised, more than once if need be.
pub trait SummarisedRows {
    /// What reading the rows, or solving, can fail with.
    type Error: From<OptimError>;

    /// The moments, in whichever form is at hand or cheapest.
    ///
    /// # Errors
    /// If the rows cannot be read.
    fn moments(&self) -> Result<Cow<'_, Moments>, Self::Error>;

    /// The moments in [`Form::Factor`]. Asked for only when the others were not accurate enough.
    ///
    /// # Errors
    /// If the rows cannot be read.
    fn factor_moments(&self) -> Result<Moments, Self::Error>;

    /// The residuals of `model`, from the rows themselves. `moments` are those of the same rows.
    ///
    /// # Errors
    /// If the rows cannot be read.
    fn residuals(&self, model: &Affine, moments: &Moments) -> Result<Residuals, Self::Error>;
}

/// The form to try first: the factor for small or wide data, and the Gram matrix otherwise.
pub fn preferred_form(rows: usize, features: usize) -> Form {
    let is_small = rows as f64 * (features as f64).powi(2) <= SMALL_PROBLEM;
    if is_small || rows <= features { Form::Factor } else { Form::Gram }
}

impl SummarisedRows for Samples<'_> {
    type Error = OptimError;

    fn moments(&self) -> Result<Cow<'_, Moments>, OptimError> {
        Ok(Cow::Owned(Moments::of(self, preferred_form(self.rows(), self.features()))?))
    }

    fn factor_moments(&self) -> Result<Moments, OptimError> {
        Ok(Moments::of(self, Form::Factor)?)
    }

    fn residuals(&self, model: &Affine, moments: &Moments) -> Result<Residuals, OptimError> {
        Ok(ResidualSums::of(self, model)?.finish(moments)?)
    }
}
