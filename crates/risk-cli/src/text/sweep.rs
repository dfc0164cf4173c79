//! A sweep's curve, choice and baselines.

use risk_fit::{Metrics, Notice, Outcome, PathPoint};

use super::Page;
use crate::numbers::{counted, short, significant, with_error};
use crate::words;

/// A path this short is listed, not plotted.
const LISTED_POINTS: usize = 12;

impl Page {
    pub fn sweep(&mut self, outcome: &Outcome) -> &mut Self {
        let (model, error) = (outcome.model(), words::error_name(outcome.model()));
        self.paragraph(&format!("{}: {}.", words::description(model), words::protocol(outcome)))
            .blank();

        let is_listed = outcome.path.len() <= LISTED_POINTS;
        if !is_listed {
            self.line(&format!("Validation {error} (•) and its standard error (·)"))
                .curve(outcome)
                .blank();
        }
        let is_sparse = model.settings().l1_ratio > 0.0;
        let validation = format!("validation {error}");
        let mut header = vec!["", "λ", &validation, "training"];
        header.extend(is_sparse.then_some("weights"));
        let row = |label: &str, point: &PathPoint| {
            let errors = [with_error(point.validation_error), short(point.train_error)];
            let mut cells = [vec![label.to_owned(), short(point.lambda)], errors.to_vec()].concat();
            cells.extend(is_sparse.then(|| significant(point.nonzero_weights.round(), 7)));
            cells
        };
        let wins = |notice: Notice| if outcome.notices.contains(&notice) { " (wins)" } else { "" };
        let mut rows: Vec<_> =
            outcome.path.iter().filter(|_| is_listed).map(|point| row("", point)).collect();
        let marks = if is_listed { ["", ""] } else { [" (B)", " (S)"] };
        rows.push(row(&format!("best{}", marks[0]), &outcome.least));
        rows.push(row(&format!("one standard error{}", marks[1]), &outcome.one_standard_error));
        let unregularised = format!("unregularised{}", wins(Notice::UnregularisedWins));
        rows.extend(outcome.unregularised.iter().map(|point| row(&unregularised, point)));
        let bias_only = format!("bias only{}", wins(Notice::BiasOnlyWins));
        rows.push(vec![bias_only, "∞".to_owned(), with_error(outcome.bias_only)]);
        self.table(&header, rows).blank();

        let is_refit = model.settings().sweep.as_ref().is_some_and(|sweep| sweep.refit_on_all);
        let fitted_rows = counted(outcome.rows.train + outcome.rows.validation, "row");
        let choice =
            format!("Chose λ = {} and refitted on {fitted_rows}.", short(outcome.best.lambda));
        self.paragraph(&choice);
        if let Some(test) = &outcome.test {
            self.paragraph(&format!("Test {}", words::scores(model, test)));
            if let (Metrics::Classification(metrics), Some(classes)) =
                (&test.metrics, model.classes())
            {
                self.blank().confusion(classes, metrics);
            }
        }
        if model.settings().time().is_some() && outcome.test.is_some() && !is_refit {
            self.paragraph("The test rows are the latest. To forecast, add --refit-all; if their order does not matter, --time none.");
        }
        if is_refit {
            self.paragraph(&format!(
                "The weights are from one more fit, on all {}.",
                counted(model.rows(), "row")
            ));
        }
        self
    }
}
