//! A model's weights, and the descent that found them.

use std::collections::HashMap;

use risk_fit::Importance;
use risk_optim::DescentRun;

use super::Page;
use crate::listing::{Explanation, Listing};
use crate::numbers::{Style, counted, grouped, precise, significant};
use crate::words;

const LISTED_FEATURES: usize = 12;
const LISTED_COLUMNS: usize = 10;

/// The characters in the longest bar.
const BAR: f64 = 20.0;

/// A longer trace is thinned to about this many rows.
const TRACE_ROWS: usize = 200;

fn bar(share: f64) -> String {
    format!("{:1$}", "█".repeat((BAR * share).round() as usize), BAR as usize)
}

impl Page<'_> {
    /// What drives a model, and its weights: in one table if each column has just one weight.
    pub(crate) fn explanation(&mut self, explanation: Explanation, shows_all: bool) -> &mut Self {
        let Explanation { model, importances, .. } = explanation;
        let has_one_weight_each = model.weights().len() == model.encoding().columns.len()
            && model.term_features().is_empty();
        let Listing { header, mut rows, mut remarks, omitted } =
            explanation.listing((!shows_all).then_some(LISTED_FEATURES));
        if let Some(omitted) = omitted {
            remarks.push(omitted + &self.spell("; see `all_weights=true`") + ".");
        }
        if has_one_weight_each && importances.len() > 1 {
            let sizes: HashMap<&str, f64> =
                importances.iter().map(|own| (&*own.name, own.size())).collect();
            for row in &mut rows {
                row.extend(sizes.get(&*row[0]).map(|&size| bar(size / importances[0].size())));
            }
        } else if importances.len() > 1 || !model.term_features().is_empty() {
            self.importances(explanation, shows_all).blank();
        }
        self.table(&header, rows);
        if !remarks.is_empty() {
            self.paragraph(&remarks.join(" "));
        }
        let findings = words::findings(model, explanation.table);
        if findings.is_empty() { self } else { self.blank().paragraph(&findings.join(" ")) }
    }

    /// How far each column and pair moves the score.
    fn importances(
        &mut self,
        Explanation { model, importances, .. }: Explanation,
        shows_all: bool,
    ) -> &mut Self {
        let shown = &importances
            [..importances.len().min(if shows_all { usize::MAX } else { LISTED_COLUMNS })];
        let style = Style::of(shown.iter().map(Importance::size), 3);
        let outputs = model.outputs();
        let row = |importance: &Importance| {
            let size = importance.size();
            let mut cells =
                vec![importance.name.clone(), importance.form.name().to_owned(), style.write(size)];
            if outputs.len() > 1 {
                cells.push(outputs[importance.output()].clone());
            }
            cells.push(bar(size / shown[0].size()));
            cells
        };
        let header = ["column", "form", "spread", "most for"];
        self.table(&header[..3 + usize::from(outputs.len() > 1)], shown.iter().map(row));
        let more = (shown.len() < importances.len()).then(|| {
            format!(" Not shown: {}.", counted(importances.len() - shown.len(), "weaker one"))
        });
        self.paragraph(&format!(
            "A spread is how far the column moves the {}, as a standard deviation.{}",
            words::score_name(model),
            more.unwrap_or_default()
        ))
    }

    pub(crate) fn trace(&mut self, run: &DescentRun) -> &mut Self {
        let stride = run.trace.len().saturating_sub(1).div_ceil(TRACE_ROWS).max(1);
        let is_shown =
            |&(index, _): &(usize, _)| index % stride == 0 || index + 1 == run.trace.len();
        let rows = run.trace.iter().enumerate().filter(is_shown).map(|(_, point)| {
            let value = point.value;
            let numbers = [value.empirical_risk, value.penalty, value.total(), point.gradient_norm];
            std::iter::once(point.step.to_string())
                .chain(numbers.map(|n| significant(n, 10)))
                .collect()
        });
        self.table(&["step", "loss", "penalty", "objective", "gradient norm"], rows);
        if stride > 1 {
            self.paragraph(&format!(
                "One point in {} is shown; the JSON has them all.",
                grouped(stride)
            ));
        }
        self.paragraph(&words::rates(run))
    }

    /// The objective's constants, for a traced run.
    pub(crate) fn step_limit(&mut self, run: &DescentRun) -> &mut Self {
        let limit =
            run.check.max_step.map(|limit| format!(" The step limit is {}.", precise(limit.value)));
        let verdict = words::step_verdict(run.check.verdict());
        self.paragraph(&format!(
            "Verdict before the first step: {verdict}.{}",
            limit.unwrap_or_default()
        ))
    }
}
