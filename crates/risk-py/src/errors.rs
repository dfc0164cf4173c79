//! Errors, as Python raises them.

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use risk_data::DataError;
use risk_fit::FitError;
use risk_fit::spec::{Fault, SettingError};
use risk_report::advice;

use crate::dialect::Caller;

pyo3::create_exception!(
    riskfit._native,
    NotFiniteError,
    PyValueError,
    "A matrix of features holds NaN or an infinity."
);

/// The same as [`raised`], for an estimator.
pub fn failed(error: impl Into<FitError>) -> PyErr {
    raised(error, Caller::Estimator)
}

/// `error` and what to do about it, in the words of `caller`.
pub fn raised(error: impl Into<FitError>, caller: Caller) -> PyErr {
    let error = error.into();
    let mut message = advice::message(&error, &caller);
    if let Some(remedy) = advice::remedy(&error, &caller) {
        message = format!("{message}. {remedy}");
    }
    match error {
        FitError::Setting(SettingError {
            fault: Fault::Unknown(_) | Fault::Invalid { is_wrong_type: true, .. },
            ..
        }) => PyTypeError::new_err(message),
        FitError::Data(DataError::NotFinite { array: "x", .. }) => NotFiniteError::new_err(message),
        _ => PyValueError::new_err(message),
    }
}
