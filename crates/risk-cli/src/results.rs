//! The files that a fit or a sweep is asked to write.

use std::path::{Path, PathBuf};

use risk_fit::Spec;
use risk_report::{Page, Summary};

use crate::failure::Failure;
use crate::outputs::{self, Output};

/// Where the results go, and how much of them.
#[derive(Debug, Default, clap::Args)]
#[command(next_help_heading = "Output", about = None)]
pub struct ResultArgs {
    /// Save the model, for predict, explain, eval and export. - is standard output
    #[arg(long, value_name = "FILE")]
    pub model: Option<PathBuf>,
    /// Write a self-contained HTML report. - is standard output
    #[arg(long, value_name = "FILE.html")]
    pub report: Option<PathBuf>,
    /// Write what each level, value and unit adds to the score, as CSV. - is standard output
    #[arg(long, value_name = "FILE.csv")]
    pub weight_table: Option<PathBuf>,
    /// List every weight, not only the largest
    #[arg(long)]
    pub all_weights: bool,
}

/// Those files, known to be writable.
pub struct ResultFiles<'a> {
    args: &'a ResultArgs,
    outputs: Vec<Output>,
}

impl ResultArgs {
    /// Opens the files before any work is done.
    ///
    /// # Errors
    /// If one cannot be written, or would replace another or the `input`.
    pub fn open(&self, input: Option<&Path>) -> Result<ResultFiles<'_>, Failure> {
        let paths: Vec<&Path> = self.files().map(|(_, path)| path).collect();
        Ok(ResultFiles { args: self, outputs: Output::open_all(input.as_slice(), &paths)? })
    }

    /// `spec`, asking for what the files are to hold.
    pub fn needs_of(&self, mut spec: Spec) -> Spec {
        if self.model.is_some() {
            spec = spec.for_predictions();
        }
        if self.weight_table.is_some() {
            spec = spec.for_weight_table();
        }
        if self.report.is_some() { spec.for_report() } else { spec }
    }

    /// In the order that they are written.
    fn files(&self) -> impl Iterator<Item = (&'static str, &Path)> {
        let all = [
            ("model", &self.model),
            ("report", &self.report),
            ("weight table", &self.weight_table),
        ];
        all.into_iter().filter_map(|(what, path)| Some((what, path.as_deref()?)))
    }
}

impl ResultFiles<'_> {
    pub(crate) fn takes_standard_output(&self) -> bool {
        self.outputs.iter().any(Output::is_standard)
    }

    /// Writes them all or none, with `html` as the report, and says so on `page`.
    ///
    /// # Errors
    /// If one cannot be written.
    pub fn save(
        self,
        summary: &Summary,
        html: Option<&str>,
        page: &mut Page,
    ) -> Result<(), Failure> {
        let mut texts = Vec::new();
        if let (Some(path), Some(model)) = (&self.args.model, summary.model()) {
            texts.push(model.file_contents().map_err(|error| Failure::at(path, error))?);
        }
        if self.args.report.is_some() {
            texts.push(html.unwrap_or_default().to_owned());
        }
        if let Some(path) = &self.args.weight_table {
            texts.extend(summary.weight_table().map_err(|error| Failure::at(path, error))?);
        }
        outputs::write_all(self.outputs.into_iter().zip(texts).collect())?;

        for (what, path) in self.args.files() {
            if !crate::files::is_standard_stream(path) {
                page.line(&format!("Saved the {what} to {}.", path.display()));
            }
        }
        if self.args.model.is_some()
            && let Some(caution) = summary.caution_on_saving()
        {
            page.paragraph(&caution);
        }
        Ok(())
    }
}
