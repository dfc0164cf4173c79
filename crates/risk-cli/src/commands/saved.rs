//! What the commands that use a saved model share.

use std::path::Path;

use risk_fit::Model;
use risk_fit::spec::Options;

use crate::failure::Failure;
use crate::outputs::{self, Output};
use crate::terminal;

pub fn load(path: &Path, threshold: Option<f64>, interval: Option<f64>) -> Result<Model, Failure> {
    let mut model = Model::load(path).map_err(|error| Failure::at(path, error))?;
    let unsuitable = |error| Failure::in_table(path, error);
    if let Some(threshold) = threshold {
        model = model.with_threshold(threshold).map_err(unsuitable)?;
    }
    if let Some(level) = interval {
        model = model.with_interval(level).map_err(unsuitable)?;
    }
    Ok(model)
}

/// The columns that the flag called `setting` was `given`, in one list or several.
pub fn names(setting: &'static str, given: &[String]) -> Result<Vec<String>, Failure> {
    let mut options = Options::default();
    if !given.is_empty() {
        options.set(setting, given.join(","));
    }
    Ok(options.names(setting)?.unwrap_or_default())
}

/// Files that are written beside a summary: each with what it is, and known to be writable.
pub struct Extras(Vec<(&'static str, Output)>);

impl Extras {
    /// Opens those of `files` that have a path. With `as_json`, standard output is taken.
    pub fn open(
        inputs: &[&Path],
        files: &[(&'static str, Option<&Path>)],
        as_json: bool,
    ) -> Result<Self, Failure> {
        let (kinds, paths): (Vec<_>, Vec<_>) =
            files.iter().filter_map(|&(kind, path)| Some((kind, path?))).unzip();
        let outputs = Output::open_all(inputs, &paths)?;
        Failure::refuse_if(
            as_json && outputs.iter().any(Output::is_standard),
            "standard output is named for two outputs: --json writes there too",
        )?;
        Ok(Self(kinds.into_iter().zip(outputs).collect()))
    }

    /// Writes the `texts` in their order, all or none, and then shows the `summary` unless there is `json`.
    pub fn finish(
        self,
        texts: Vec<String>,
        mut summary: String,
        json: Option<serde_json::Value>,
    ) -> Result<(), Failure> {
        let is_stdout_taken = self.0.iter().any(|(_, output)| output.is_standard());
        for (kind, output) in self.0.iter().filter(|(_, output)| !output.is_standard()) {
            summary += &format!(
                "Saved the {kind} to {}.\n",
                risk_report::inert(&output.name().display().to_string())
            );
        }
        outputs::write_all(self.0.into_iter().map(|(_, output)| output).zip(texts).collect())?;
        match json {
            Some(json) => terminal::print_json(&json)?,
            None if is_stdout_taken => terminal::print_aside(&summary),
            None => terminal::print(&summary)?,
        }
        Ok(())
    }
}
