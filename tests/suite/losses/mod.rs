//! Quantiles, overdispersed counts and survival.

mod counts;
mod gaps;
mod references;
mod survival;

use risk_fit::spec::Options;
use risk_fit::{FitError, Job, Solution, Spec};
use serde_json::Value;

use crate::support::input;

/// The job that these `settings` ask for: a sweep if they have a count of `folds`.
fn run(text: &str, settings: Value) -> Result<Solution, FitError> {
    let mut options = Options::default();
    for (name, value) in settings.as_object().unwrap() {
        options.set(name, value.clone());
    }
    let read = if settings["folds"].is_null() { Spec::fit } else { Spec::sweep };
    let spec = read(&mut options)?;
    options.finish()?;
    Job::read(input(text), spec)?.run(|_| {})
}

fn fitted(text: &str, settings: Value) -> risk_fit::Model {
    run(text, settings).unwrap().model().unwrap().clone()
}
