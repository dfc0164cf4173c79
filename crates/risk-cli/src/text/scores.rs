//! A model's results on labelled rows.

use risk_fit::{ClassMetrics, LossKind, Metrics, Model, Scores};

use super::Page;
use crate::numbers::{percent, significant};
use crate::words;

/// A larger confusion matrix does not fit on a screen.
const LISTED_CLASSES: usize = 12;

impl Page {
    pub fn scores(&mut self, model: &Model, scores: &Scores) -> &mut Self {
        let figure =
            |value: Option<f64>| value.map_or("none".to_owned(), |value| significant(value, 6));
        let row = |name: &str, own: Option<f64>, baseline: Option<f64>| {
            vec![name.to_owned(), figure(own), figure(baseline)]
        };
        let mut rows = Vec::new();
        if model.settings().loss != LossKind::Squared {
            rows.push(row(
                words::error_name(model),
                Some(scores.error.value),
                Some(scores.baseline_error.value),
            ));
        }
        if let Some(share) = words::deviance_explained(model, scores) {
            rows.push(vec!["deviance explained".to_owned(), percent(share), percent(0.0)]);
        }
        match &scores.metrics {
            Metrics::Regression(targets) => {
                for (name, target) in model.targets().iter().zip(targets) {
                    let of = if targets.len() == 1 { String::new() } else { format!(" of {name}") };
                    rows.extend([
                        row(&format!("MSE{of}"), Some(target.mse), Some(target.baseline_mse)),
                        row(
                            &format!("RMSE{of}"),
                            Some(target.mse.sqrt()),
                            Some(target.baseline_mse.sqrt()),
                        ),
                        row(&format!("MAE{of}"), Some(target.mae), Some(target.baseline_mae)),
                        row(&format!("R²{of}"), target.r_squared(), target.baseline_r_squared()),
                    ]);
                }
            }
            Metrics::Classification(metrics) => rows.extend([
                vec![
                    "accuracy".to_owned(),
                    percent(metrics.accuracy),
                    percent(metrics.baseline_accuracy),
                ],
                // Equal scores for all rows rank no better than chance.
                row("AUC", metrics.auc(), metrics.auc().and(Some(0.5))),
            ]),
        }
        self.table(&["", "model", "bias only"], rows);
        if let (Metrics::Classification(metrics), Some(classes)) =
            (&scores.metrics, model.classes())
        {
            self.blank().confusion(classes, metrics);
        }
        self
    }

    pub(super) fn confusion(&mut self, classes: &[String], metrics: &ClassMetrics) -> &mut Self {
        if classes.len() > LISTED_CLASSES {
            return self.paragraph("The confusion matrix is too large to show; --json has it.");
        }
        let header: Vec<&str> = std::iter::once("actual \\ predicted")
            .chain(classes.iter().map(String::as_str))
            .collect();
        let rows = classes.iter().zip(metrics.confusion.outer_iter()).map(|(class, counts)| {
            std::iter::once(class.clone())
                .chain(counts.iter().map(|&count| significant(count, 9)))
                .collect()
        });
        self.table(&header, rows)
    }
}
