//! Predictions against the truth.

use maud::{Markup, html};
use risk_fit::{ClassMetrics, Metrics, Model, RegressionMetrics, Scores};

use super::chart::{Axis, COLOURS, Chart, GREY, Shape};
use super::name;
use crate::numbers::{counted, grouped, significant};
use crate::words;

const PLOTTED_TARGETS: usize = 3;
const LISTED_CLASSES: usize = 25;

pub fn section(model: &Model, scores: &Scores, rows: &str) -> Markup {
    html! {
        h2 { "Predictions on the " (rows) "s" }
        p {  (words::scores(model, scores)) }
        @match &scores.metrics {
            Metrics::Regression(targets) => {
                @for (target, metrics) in model.targets().iter().zip(targets).take(PLOTTED_TARGETS) {
                    @if targets.len() > 1 { h3 { bdi { (name(target)) } } }
                    (regression(metrics, scores.rows))
                }
                @if targets.len() > PLOTTED_TARGETS {
                    p.aside { "Not shown: " (counted(targets.len() - PLOTTED_TARGETS, "target")) "." }
                }
            }
            Metrics::Classification(metrics) => (classification(model.classes().unwrap_or_default(), metrics)),
        }
    }
}

fn regression(metrics: &RegressionMetrics, rows: usize) -> Markup {
    let sample = &metrics.sample;
    let extreme =
        |pick: fn(f64, f64) -> f64| sample.iter().map(|&(_, predicted)| predicted).reduce(pick);
    let ends = [extreme(f64::min), extreme(f64::max)].map(Option::unwrap_or_default);
    let plot = |title: &'static str, height: fn(f64, f64) -> f64| {
        let mut chart = Chart::new(Axis::Linear("predicted"), Axis::Linear(title));
        let dots = sample.iter().map(|&(actual, predicted)| (predicted, height(actual, predicted)));
        chart.add(Shape::Line(ends.map(|end| (end, height(end, end))).to_vec()), GREY, "");
        chart.add(Shape::Dots(dots.collect()), COLOURS[0], "");
        chart
    };
    let thinned = (sample.len() < rows)
        .then(|| format!(" {} evenly spaced rows are drawn.", grouped(sample.len())));
    html! { div.panels {
        (plot("actual", |actual, _| actual)
            .figure("Predicted against actual", &format!("A perfect model lies on the line.{}", thinned.unwrap_or_default())))
        (plot("actual − predicted", |actual, predicted| actual - predicted)
            .figure("Residuals", "A curve or a funnel is something the model misses."))
    } }
}

fn classification(classes: &[String], metrics: &ClassMetrics) -> Markup {
    let diagonal = || Shape::Line(vec![(0.0, 0.0), (1.0, 1.0)]);
    let mut roc =
        Chart::new(Axis::Linear("false-positive rate"), Axis::Linear("true-positive rate"));
    roc.add(diagonal(), GREY, "");
    for (curve, colour) in metrics.roc.iter().zip(COLOURS) {
        let label = format!("{}: AUC {:.3}", name(&classes[curve.class]), curve.area);
        roc.add(Shape::Line(curve.points.clone()), colour, &label);
    }
    let first_few = (metrics.roc.len() > COLOURS.len())
        .then(|| format!(" The first {} are drawn.", COLOURS.len()));
    let bins: Vec<(f64, f64)> =
        metrics.calibration.iter().map(|bin| (bin.predicted, bin.observed)).collect();
    let mut calibration =
        Chart::new(Axis::Linear("predicted probability"), Axis::Linear("share that came true"));
    calibration.add(diagonal(), GREY, "").add(Shape::Dots(bins), COLOURS[0], "");
    let most = metrics.confusion.fold(0.0, |most, &count| count.max(most));
    html! {
        h3 { "Confusion matrix" }
        @if classes.len() > LISTED_CLASSES { p.aside { "With so many classes it is left to the JSON output." } }
        @else { div.scroll { table {
            thead { tr { th { "Actual ↓ Predicted →" } @for class in classes { th { bdi { (name(class)) } } } } }
            tbody { @for (class, counts) in classes.iter().zip(metrics.confusion.outer_iter()) {
                tr {
                    th { bdi { (name(class)) } }
                    @for count in counts {
                        td style=(format!("background:rgba(31,111,178,{:.2})", 0.4 * count / most)) { (significant(*count, 9)) }
                    }
                }
            } }
        } } }
        div.panels {
            @if !metrics.roc.is_empty() {
                (roc.figure("ROC", &format!("A class against the rest. Chance lies on the line.{}", first_few.unwrap_or_default())))
            }
            (calibration.figure("Calibration", "Honest probabilities lie on the line."))
        }
    }
}
