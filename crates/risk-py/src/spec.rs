//! A job's settings, checked before any row is read.

use numpy::PyReadonlyArray1;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use risk_fit::spec::{Dialect, Options, Scheme, SettingError, Task};
use risk_fit::{Link, LossKind, Trial};

use crate::dialect::{Caller, options_of};
use crate::errors::raised;

type Positions<'py> = PyReadonlyArray1<'py, usize>;

#[pyclass(frozen, module = "riskfit._native")]
pub struct Spec {
    pub spec: risk_fit::Spec,
    pub caller: Caller,
}

impl Spec {
    fn read(
        caller: Caller,
        parameters: &str,
        read: fn(&mut Options) -> Result<risk_fit::Spec, SettingError>,
    ) -> PyResult<Self> {
        let mut options =
            options_of(parameters).map_err(|error| PyValueError::new_err(error.to_string()))?;
        let spec = read(&mut options).and_then(|spec| options.finish().map(|()| spec));
        Ok(Self { spec: spec.map_err(|error| raised(error, caller))?, caller })
    }
}

/// Each takes its `parameters` as a JSON object.
#[pymethods]
impl Spec {
    #[staticmethod]
    fn fit(parameters: &str) -> PyResult<Self> {
        Self::read(Caller::Estimator, parameters, risk_fit::Spec::fit)
    }

    #[staticmethod]
    fn check(parameters: &str) -> PyResult<Self> {
        Self::read(Caller::Estimator, parameters, risk_fit::Spec::check)
    }

    /// An estimator's sweep has no test rows and no audit. Any `trials` take the place of its folds.
    #[staticmethod]
    #[pyo3(signature = (parameters, caller, trials = None))]
    fn sweep(
        parameters: &str,
        caller: Caller,
        trials: Option<Vec<(Positions, Positions)>>,
    ) -> PyResult<Self> {
        let mut own = Self::read(caller, parameters, risk_fit::Spec::sweep)?;
        if caller != Caller::Sweep
            && let Task::Sweep(validation) = &mut own.spec.task
        {
            validation.test_share = 0.0;
            validation.audit = false;
            // On a cluster they cost a pass, and come only with the other intervals.
            validation.prediction_intervals |= caller == Caller::Estimator;
            // An estimator's class says whether its target is a number.
            own.spec.picks_loss = false;
            if let Some(trials) = trials {
                let trial = |(training, validation): &(Positions, Positions)| Trial {
                    training: training.as_array().to_vec(),
                    validation: validation.as_array().to_vec(),
                };
                validation.scheme = Scheme::Trials(trials.iter().map(trial).collect());
            }
        }
        Ok(own)
    }

    /// The name of every setting of a sweep, as `caller` writes it, unless it lacks that one.
    #[staticmethod]
    fn settings(caller: Caller) -> PyResult<Vec<String>> {
        let mut options = Options::default();
        risk_fit::Spec::sweep(&mut options).map_err(|error| raised(error, caller))?;
        Ok(options
            .settings()
            .iter()
            .filter_map(|setting| caller.setting(setting.name, None))
            .collect())
    }
}

/// Each loss's name, whether it predicts classes, and whether it has a log link.
#[pyfunction]
pub fn losses() -> Vec<(&'static str, bool, bool)> {
    let described = |kind: &LossKind| {
        let description = kind.description();
        (description.name, kind.is_classification(), description.link == Link::Log)
    };
    LossKind::ALL.iter().map(described).collect()
}
