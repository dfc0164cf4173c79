//! A model's results on labelled rows.

use risk_fit::{ClassMetrics, LossKind, Metrics, Model, Scores};

use super::Page;
use crate::numbers::{Style, percent};
use crate::words;

/// A larger confusion matrix does not fit on a screen.
const LISTED_CLASSES: usize = 12;

impl Page<'_> {
    pub(crate) fn scores(&mut self, model: &Model, scores: &Scores) -> &mut Self {
        let row = |name: &str, figures: [Option<f64>; 2]| {
            let style = Style::of(figures.into_iter().flatten(), 5);
            let cells =
                figures.map(|figure| figure.map_or("none".to_owned(), |value| style.write(value)));
            [&[name.to_owned()], &cells[..]].concat()
        };
        let shares = |name: &str, figures: [Option<f64>; 2]| {
            [&[name.to_owned()], &figures.map(|share| share.map_or("none".to_owned(), percent))[..]]
                .concat()
        };
        let error = row(
            words::error_name(model),
            [scores.error, scores.baseline_error].map(|error| Some(error.value)),
        );
        let mut rows = Vec::new();
        match &scores.metrics {
            Metrics::Survival(metrics) => {
                rows.extend([row("concordance", [metrics.concordance, Some(0.5)]), error]);
                rows.push(vec![
                    "events".to_owned(),
                    Style::of_counts([metrics.events]).write(metrics.events),
                ]);
            }
            Metrics::Regression(targets) if let Some(quantile) = model.quantile() => {
                rows.push(error);
                rows.push(vec![
                    format!("rows below (aim: {})", words::level(quantile)),
                    percent(targets[0].share_below),
                ]);
                if targets[0].share_equal > 0.0 {
                    rows.push(vec!["rows equal".to_owned(), percent(targets[0].share_equal)]);
                }
            }
            Metrics::Regression(targets) => {
                if model.settings().loss() != LossKind::Squared {
                    rows.push(error);
                }
                rows.extend(
                    words::deviance_explained(model, scores)
                        .map(|share| shares("deviance explained", [Some(share), Some(0.0)])),
                );
                for (name, target) in model.targets().iter().zip(targets) {
                    let of = if targets.len() == 1 { String::new() } else { format!(" of {name}") };
                    let squares = [target.mse, target.baseline_mse];
                    rows.extend([
                        row(&format!("RMSE{of}"), squares.map(|square| Some(square.sqrt()))),
                        row(&format!("MAE{of}"), [target.mae, target.baseline_mae].map(Some)),
                        row(&format!("MSE{of}"), squares.map(Some)),
                        row(&format!("R²{of}"), [target.r_squared(), target.baseline_r_squared()]),
                    ]);
                }
            }
            Metrics::Classification(metrics) => {
                // Equal scores for all rows rank no better than chance.
                rows.push(row("AUC", [metrics.auc(), metrics.auc().and(Some(0.5))]));
                let positive = (model.outputs().len() == 1).then_some(1);
                if let Some(class) = metrics.rare_class().or(positive) {
                    let name = &model.classes().unwrap_or_default()[class];
                    let average =
                        metrics.precision_curve(class).map(|curve| curve.average_precision);
                    rows.push(row(
                        &format!("average precision for {name}"),
                        [average, average.and(Some(metrics.share(class)))],
                    ));
                    for (figure, share) in
                        [("recall", metrics.recall(class)), ("precision", metrics.precision(class))]
                    {
                        rows.push(
                            shares(&format!("{figure} for {name}"), [share, None])[..2].to_vec(),
                        );
                    }
                }
                rows.extend([
                    error,
                    shares("accuracy", [metrics.accuracy, metrics.baseline_accuracy].map(Some)),
                ]);
            }
        }
        for (name, figure) in [("Gini", scores.gini()), ("KS", scores.ks())] {
            rows.extend(figure.map(|figure| vec![name.to_owned(), format!("{figure:.3}")]));
        }
        if let Some(ratio) = scores.predicted_over_actual() {
            rows.push(vec!["predicted over actual".to_owned(), percent(ratio)]);
        }
        self.table(&["", "model", words::baseline_name(model)], rows).blank();
        self.paragraph(&words::assessment(model, scores, &scores.comparison, "these rows"));
        for sentence in words::coverage(model, &scores.coverage, "these rows") {
            self.paragraph(&sentence);
        }
        if let Some(threshold) = model.threshold() {
            self.paragraph(&format!(
                "{} is predicted above a probability of {}.",
                model.outputs()[0],
                crate::numbers::short(threshold)
            ));
        }
        if let (Metrics::Classification(metrics), Some(classes)) =
            (&scores.metrics, model.classes())
        {
            self.blank().confusion(classes, metrics);
        }
        self
    }

    pub(super) fn confusion(&mut self, classes: &[String], metrics: &ClassMetrics) -> &mut Self {
        if classes.len() > LISTED_CLASSES {
            return self.paragraph("The confusion matrix is too large to show; the JSON has it.");
        }
        let header: Vec<&str> = std::iter::once("actual \\ predicted")
            .chain(classes.iter().map(String::as_str))
            .collect();
        let style = Style::of_counts(metrics.confusion.iter().copied());
        let rows = classes.iter().zip(metrics.confusion.outer_iter()).map(|(class, counts)| {
            std::iter::once(class.clone())
                .chain(counts.iter().map(|&count| style.write(count)))
                .collect()
        });
        self.table(&header, rows)
    }
}
