//! The sentences about how well a model does.

use risk_fit::{ClassMetrics, Estimate, Link, LossKind, Metrics, Model, RegressionMetrics, Scores};

use crate::numbers::{Style, amount, counted, percent, significant};

/// What validation and test errors are shown in.
pub fn error_name(model: &Model) -> &'static str {
    match model.settings().loss() {
        LossKind::Squared => "RMSE",
        loss => loss.description().error_name,
    }
}

/// `error` in those terms: the root of an MSE is in the target's own units.
pub fn shown_error(model: &Model, error: Estimate) -> Estimate {
    if model.settings().loss() != LossKind::Squared || error.value == 0.0 {
        return error;
    }
    let value = error.value.sqrt();
    Estimate { value, standard_error: error.standard_error.map(|error| 0.5 * error / value) }
}

/// A point's error on the training rows, as it is shown.
pub fn training_error(model: &Model, point: &risk_fit::PathPoint) -> f64 {
    shown_error(model, Estimate { value: point.train_error, standard_error: None }).value
}

pub fn has_deviance(model: &Model) -> bool {
    model.link() == Link::Log && model.baselines().is_none()
}

/// For a loss whose error is a deviance, the share of it that the model explains.
pub fn deviance_explained(model: &Model, scores: &Scores) -> Option<f64> {
    scores.error_explained().filter(|_| has_deviance(model))
}

/// The error beside its baseline, with the figures that suit the target. With a rare class, those lead.
pub fn scores(model: &Model, scores: &Scores) -> String {
    let level = scores
        .predicted_over_actual()
        .map(|ratio| format!(" Predicted over actual: {}.", percent(ratio)));
    figures(model, scores) + &level.unwrap_or_default()
}

fn figures(model: &Model, scores: &Scores) -> String {
    let [own, baseline] =
        [scores.error, scores.baseline_error].map(|error| shown_error(model, error));
    let style = Style::of_estimates([own, Estimate { standard_error: None, ..baseline }]);
    let error = format!(
        "{} {} ({}: {})",
        error_name(model),
        style.with_error(own),
        super::baseline_name(model),
        style.write(baseline.value)
    );
    let metrics = match &scores.metrics {
        Metrics::Classification(metrics) => metrics,
        Metrics::Survival(metrics) => {
            let concordance =
                metrics.concordance.map(|share| format!("concordance {share:.3} (chance: 0.5), "));
            return format!(
                "{}{error}, on {}.",
                concordance.unwrap_or_default(),
                counted(metrics.events.round() as usize, "event")
            );
        }
        Metrics::Regression(targets) if let Some(quantile) = model.quantile() => {
            return format!("{error}. {}", share_below(&targets[0], quantile));
        }
        Metrics::Regression(targets) => {
            let [only] = &targets[..] else {
                return format!("{error}, over all the targets together.");
            };
            let fit =
                only.r_squared().map(|r| format!(", R² {}", significant(r, 3))).unwrap_or_default();
            let explained = deviance_explained(model, scores)
                .map(|share| format!(", {} explained", percent(share)));
            let sizes = Style::of([only.mse.sqrt(), only.mae], 4);
            return match model.settings().loss() {
                LossKind::Squared => format!("{error}, MAE {}{fit}.", style.write(only.mae)),
                _ => format!(
                    "{error}{}. RMSE {}, MAE {}{fit}.",
                    explained.unwrap_or_default(),
                    sizes.write(only.mse.sqrt()),
                    sizes.write(only.mae)
                ),
            };
        }
    };
    let accuracy = format!(
        "{} (intercept only: {})",
        percent(metrics.accuracy),
        percent(metrics.baseline_accuracy)
    );
    let ranking =
        |class: usize| metrics.precision_curve(class).map(|curve| curve.average_precision);
    match (metrics.rare_class(), metrics.auc()) {
        (Some(rare), Some(auc)) => format!(
            "AUC {auc:.3} (chance: 0.5). {} Its average precision is {:.3} (chance: {}). Overall: {error}, accuracy {accuracy}.",
            catch(model, metrics, rare),
            ranking(rare).unwrap_or_default(),
            amount(metrics.share(rare), 2),
        ),
        (_, auc) => {
            let auc = auc.map(|auc| format!(", AUC {auc:.3}")).unwrap_or_default();
            let share = |share: Option<f64>| share.map_or("none".to_owned(), percent);
            let positive = ranking(1).filter(|_| model.outputs().len() == 1).map(|average| {
                format!(
                    " For {}{}: precision {}, recall {}, average precision {average:.3}.",
                    model.outputs()[0],
                    at_threshold(model),
                    share(metrics.precision(1)),
                    share(metrics.recall(1)),
                )
            });
            format!("{error}. Accuracy {accuracy}{auc}.{}", positive.unwrap_or_default())
        }
    }
}

/// How the share of the rows that are below their predictions stands to the `quantile`.
pub fn share_below(metrics: &RegressionMetrics, quantile: f64) -> String {
    let (below, aim) = (percent(metrics.share_below), super::level(quantile));
    if metrics.share_equal < 0.01 {
        return format!("{below} of the rows are below their predictions, where {aim} should be.");
    }
    let with_ties = percent(metrics.share_below + metrics.share_equal);
    format!(
        "{below} of the rows are below their predictions, and {with_ties} are at or below them. {aim} should lie between those."
    )
}

fn at_threshold(model: &Model) -> String {
    let threshold = (model.outputs().len() == 1).then(|| model.threshold().unwrap_or(0.5));
    threshold
        .map(|threshold| format!(" at a threshold of {}", significant(threshold, 3)))
        .unwrap_or_default()
}

/// How much of a `rare` class is caught, and at what cost.
pub fn catch(model: &Model, metrics: &ClassMetrics, rare: usize) -> String {
    let class = &model.classes().unwrap_or_default()[rare];
    let caught = match metrics.precision(rare).zip(metrics.recall(rare)) {
        None => "no row is predicted to be of it, so none is caught".to_owned(),
        Some((precision, recall)) => format!(
            "the model catches {} of those rows (recall), and {} of the rows that it picks out are of that class (precision)",
            percent(recall),
            percent(precision)
        ),
    };
    format!(
        "Only {} of the rows are \"{class}\";{} {caught}.",
        percent(metrics.share(rare)),
        at_threshold(model)
    )
}
