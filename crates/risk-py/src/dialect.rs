//! Settings, as Python writes them.

use pyo3::prelude::*;
use risk_fit::spec::{Dialect, Options};
use serde_json::{Map, Value};

/// A setting, and what scikit-learn calls it.
const RENAMED: &[(&str, &str)] = &[
    ("lambda", "alpha"),
    ("lambdas", "alphas"),
    ("bias", "fit_intercept"),
    ("seed", "random_state"),
    ("folds", "cv"),
    ("row_weights", "sample_weight"),
    ("group", "groups"),
];

/// What Spark calls a parameter, where that is not just its name in camel case.
const ON_SPARK: &[(&str, &str)] = &[
    ("cv", "numFolds"),
    ("random_state", "seed"),
    ("sample_weight", "weightCol"),
    ("offset", "offsetCol"),
    ("exposure", "exposureCol"),
    ("categorical", "categoricalCols"),
    ("memory", "driverMemory"),
    ("groups", "groupCol"),
    ("time", "timeCol"),
    ("event", "eventCol"),
    ("start", "startCol"),
    ("strata", "strataCol"),
];

/// The settings of a sweep that no estimator has, besides those for reading a file.
const ONLY_IN_SWEEP: &[&str] = &[
    "target",
    "features",
    "ignore",
    "test",
    "split",
    "fold_column",
    "refit_all",
    "all_weights",
    "base",
    "cluster",
    "event",
    "start",
    "strata",
];

const NOT_ON_SPARK: &[&str] = &["solver", "words", "numeric"];

/// Who is calling.
#[pyclass(frozen, from_py_object, module = "riskfit._native")]
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Caller {
    /// `riskfit.sweep`, which has all the command's settings.
    Sweep,
    /// An estimator, or `riskfit.check`.
    Estimator,
    /// A stage of `riskfit.spark`.
    Spark,
}

#[pymethods]
impl Caller {
    /// What it calls the parameter that an estimator has under this `name`.
    fn parameter(&self, name: &str) -> String {
        if *self != Self::Spark {
            return name.to_owned();
        }
        if let Some((_, own)) = ON_SPARK.iter().find(|(local, _)| *local == name) {
            return (*own).to_owned();
        }
        let mut words = name.split('_');
        let mut camel_case = words.next().unwrap_or_default().to_owned();
        for word in words {
            let mut letters = word.chars();
            camel_case.extend(letters.next().map(|first| first.to_ascii_uppercase()));
            camel_case.extend(letters);
        }
        camel_case
    }
}

impl Caller {
    fn lacks(self, name: &str, value: Option<&str>) -> bool {
        let is_on_spark = ["memory", "event", "start", "strata"].contains(&name);
        if self == Self::Sweep || (self == Self::Spark && is_on_spark) {
            return false;
        }
        if self == Self::Spark && NOT_ON_SPARK.contains(&name) {
            return true;
        }
        let mut table = Options::default();
        let is_for_files =
            table.table().is_ok() && table.settings().iter().any(|setting| setting.name == name);
        // An estimator groups and orders its rows only when it is told to.
        is_for_files || ONLY_IN_SWEEP.contains(&name) || value == Some("none")
    }
}

impl Dialect for Caller {
    fn setting(&self, name: &str, value: Option<&str>) -> Option<String> {
        if self.lacks(name, value) {
            return None;
        }
        let renamed = RENAMED.iter().find(|(setting, _)| *setting == name);
        // The methods that predict have their own words for these.
        let name = match name {
            "interval" => "level",
            "survival_at" => "times",
            name => name,
        };
        let name = self.parameter(renamed.map_or(name, |(_, parameter)| parameter));
        Some(match value {
            None => name,
            Some("true") => format!("{name}=True"),
            Some("false") => format!("{name}=False"),
            Some(number) if number.parse::<f64>().is_ok() => format!("{name}={number}"),
            Some(word) => format!("{name}='{word}'"),
        })
    }

    fn lambda(&self) -> &'static str {
        "alpha"
    }
}

/// The settings in a JSON object of `parameters`, which may go by scikit-learn's names.
pub fn options_of(parameters: &str) -> serde_json::Result<Options> {
    let mut options = Options::default();
    for (name, value) in serde_json::from_str::<Map<String, Value>>(parameters)? {
        let renamed = RENAMED.iter().find(|(_, parameter)| *parameter == name);
        options.set(renamed.map_or(name.as_str(), |(setting, _)| setting), value);
    }
    Ok(options)
}
