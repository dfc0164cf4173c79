//! Predictions against the truth.

use maud::{Markup, html};
use risk_data::features::LearntColumn;
use risk_fit::{ClassMetrics, Metrics, Model, RegressionMetrics, Scores};

use super::axis::{self, Axis};
use super::chart::{COLOURS, Chart, GREY};
use super::{ScoredRows, calibration, name, survival};
use crate::numbers::{Style, grouped};
use crate::words;

const PLOTTED_TARGETS: usize = 3;
const LISTED_CLASSES: usize = 25;

/// The `scores` on these `rows`. Their times are days since 1970 began if `is_time_a_date`.
pub fn section(model: &Model, scores: &Scores, rows: ScoredRows, is_time_a_date: bool) -> Markup {
    html! {
        h2 { "How it does on the " (rows.noun()) "s" }
        @if scores.over_time.len() > 1 { (over_time(model, scores, is_time_a_date)) }
        @match &scores.metrics {
            Metrics::Regression(targets) => {
                @for (target, metrics) in model.targets().iter().zip(targets).take(PLOTTED_TARGETS) {
                    @if targets.len() > 1 { h3 { bdi { (name(target)) } } }
                    (regression(model, metrics, scores.rows))
                }
                (super::not_shown(targets.len(), PLOTTED_TARGETS, "target"))
            }
            Metrics::Classification(metrics) => (classification(model, metrics)),
            Metrics::Survival(metrics) => (survival::curves(model, metrics)),
        }
        p.aside { "In figures: " (words::scores(model, scores))
            @for (name, figure) in [("Gini", scores.gini()), ("KS", scores.ks())] {
                @if let Some(figure) = figure { (format!(" {name} {figure:.3}.")) }
            }
        }
    }
}

fn over_time(model: &Model, scores: &Scores, is_time_a_date: bool) -> Markup {
    let periods = &scores.over_time;
    let time = model.settings().time().unwrap_or_default();
    let own = model.encoding().columns.iter().find(|column| column.name() == time);
    let (title, clock) =
        (axis::title(time), own.and_then(LearntColumn::clock).cloned().unwrap_or_default());
    let across = if is_time_a_date { Axis::Dates(&title, &clock) } else { Axis::Linear(&title) };
    let height = axis::title(&match model.classes() {
        Some([_, positive]) => format!("share of {positive}"),
        _ => model.targets()[0].clone(),
    });
    let mut chart = Chart::new(across, Axis::Linear(&height)).wide();
    chart.line(periods.iter().map(|period| (period.start, period.actual)), COLOURS[0], "actual");
    chart.line(
        periods.iter().map(|period| (period.start, period.predicted)),
        COLOURS[1],
        "predicted",
    );
    let means = if periods.len() < scores.rows {
        "Each point is the mean of a period's rows. "
    } else {
        ""
    };
    let overshoot = words::overshoot(model, scores);
    let level = overshoot
        .unwrap_or("On the whole, the predictions run neither clearly high nor low.".to_owned());
    chart.figure("Actual and predicted over time", &format!("{means}{level}"))
}

fn regression(model: &Model, metrics: &RegressionMetrics, rows: usize) -> Markup {
    let sample = &metrics.sample;
    let extreme =
        |pick: fn(f64, f64) -> f64| sample.iter().map(|&(_, predicted)| predicted).reduce(pick);
    let ends = [extreme(f64::min), extreme(f64::max)].map(Option::unwrap_or_default);
    let plot = |title: &'static str, height: fn(f64, f64) -> f64| {
        let mut chart = Chart::new(Axis::Linear("predicted"), Axis::Linear(title));
        let dots = sample.iter().map(|&(actual, predicted)| (predicted, height(actual, predicted)));
        chart.line(ends.map(|end| (end, height(end, end))), GREY, "");
        chart.dots(dots, COLOURS[0], "");
        chart
    };
    let thinned = (sample.len() < rows).then(|| {
        format!(" {} rows are drawn: evenly spaced ones, and the worst.", grouped(sample.len()))
    });
    let amount = words::amount_name(model);
    let (unit, per) = if amount == Some("exposure") {
        ("mean per unit of exposure", ", for each unit of exposure")
    } else {
        ("mean", "")
    };
    // Mostly zeros or a few whole numbers show nothing row by row.
    let is_lumpy = words::has_deviance(model)
        && 4 * sample.iter().filter(|&&(actual, _)| actual == 0.0).count() > sample.len();
    if let Some(quantile) = model.quantile() {
        let explanation = format!(
            "{} of the dots should lie below the line, all along it.",
            words::level(quantile)
        );
        return plot("actual", |actual, _| actual)
            .wide()
            .figure("Predicted against actual", &(explanation + &thinned.unwrap_or_default()));
    }
    html! { div.panels {
        (calibration::lift(&metrics.calibration, unit))
        (calibration::table(&metrics.calibration, false, amount, &format!("The same groups{per}.")))
        @if !is_lumpy {
            (plot("actual", |actual, _| actual)
                .figure("Predicted against actual", &format!("A perfect model lies on the line.{}", thinned.unwrap_or_default())))
            (plot("actual − predicted", |actual, predicted| actual - predicted)
                .figure("Residuals", "A curve or a funnel is something the model misses."))
        }
    } }
}

/// The lift chart and the precision–recall curve: of a rare or the positive class, or else of each.
fn ranking(model: &Model, metrics: &ClassMetrics) -> Markup {
    let classes = model.classes().unwrap_or_default();
    let only = (classes.len() == 2).then(|| metrics.rare_class().unwrap_or(1));
    let mut lift =
        Chart::new(Axis::Linear("% of rows, likeliest first"), Axis::Linear("times the average"));
    let mut purity =
        Chart::new(Axis::Linear("% caught (recall)"), Axis::Linear("% right (precision)"));
    lift.line([(0.0, 1.0), (100.0, 1.0)], GREY, "chance");
    let curves =
        metrics.precision_curves.iter().filter(|curve| only.is_none_or(|only| only == curve.class));
    for (curve, colour) in curves.zip(COLOURS) {
        let (class, percents) = (curve.class, |(x, y): (f64, f64)| (100.0 * x, 100.0 * y));
        lift.line(
            curve.lift.iter().map(|&(share, lift)| (100.0 * share, lift)),
            colour,
            &name(&classes[class]),
        );
        let label =
            format!("{}: average precision {:.3}", name(&classes[class]), curve.average_precision);
        purity.line(curve.points.iter().copied().map(percents), colour, &label);
        if only.is_some() {
            purity.line(
                [0.0, 1.0].map(|recall| percents((recall, metrics.share(class)))),
                GREY,
                "chance",
            );
            if let Some(point) = metrics.recall(class).zip(metrics.precision(class)) {
                purity.dots([percents(point)], COLOURS[1], "at the threshold");
            }
        }
    }
    html! {
        (lift.figure("Lift", "How many times as common the class is among the rows that the model ranks highest."))
        (purity.figure("Precision and recall", "To catch more of the class, a lower threshold must pick out more of the other rows too."))
    }
}

fn classification(model: &Model, metrics: &ClassMetrics) -> Markup {
    let classes = model.classes().unwrap_or_default();
    let mut roc =
        Chart::new(Axis::Linear("false-positive rate"), Axis::Linear("true-positive rate"));
    roc.line([(0.0, 0.0), (1.0, 1.0)], GREY, "");
    for (curve, colour) in metrics.roc.iter().zip(COLOURS) {
        let label = format!("{}: AUC {:.3}", name(&classes[curve.class]), curve.area);
        roc.line(curve.points.clone(), colour, &label);
    }
    let first_few = (metrics.roc.len() > COLOURS.len())
        .then(|| format!(" The first {} are drawn.", COLOURS.len()));
    let claimed =
        if classes.len() == 2 { name(&classes[1]) } else { "the likeliest class".to_owned() };
    let style = Style::of_counts(metrics.confusion.iter().copied());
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
                        td style=(format!("background:rgba(31,111,178,{:.2})", 0.4 * count / most)) { (style.write(*count)) }
                    }
                }
            } }
        } } }
        div.panels {
            @if !metrics.roc.is_empty() {
                (ranking(model, metrics))
                (roc.figure("ROC", &format!("A class against the rest. Chance lies on the line.{}", first_few.unwrap_or_default())))
            }
            (calibration::chart(&metrics.calibration))
            (calibration::table(&metrics.calibration, true, words::amount_name(model), &format!("The same tenths, by the probability of {claimed}.")))
        }
    }
}
