//! The validation curve and the weight paths.

use maud::{Markup, html};
use ndarray::s;
use risk_fit::{Estimate, Outcome, PathPoint, WeightPaths};

use super::axis::Axis;
use super::chart::{COLOURS, Chart, GREY, Shape};
use super::name;
use crate::numbers::counted;
use crate::{listing, words};

const DRAWN_PATHS: usize = 40;

/// The most λ that are drawn.
const DRAWN_POINTS: usize = 400;

pub fn section(outcome: &Outcome) -> Markup {
    let error = words::error_name(outcome.model());
    let (header, rows) = listing::choices(outcome, [""; 2], false);
    html! {
        h2 { "Choosing λ" }
        p { (words::protocol(outcome)) ". A larger λ pulls the weights harder towards zero." }
        div.panels {
            (curve(outcome, error))
            @if let Some(paths) = &outcome.weight_paths { (weight_paths(outcome, paths)) }
        }
        (super::table(&header, &rows))
    }
}

/// The path's points that are drawn, with their positions.
fn drawn(outcome: &Outcome) -> Vec<(usize, &PathPoint)> {
    outcome.path.iter().enumerate().step_by(outcome.path.len().div_ceil(DRAWN_POINTS)).collect()
}

fn curve(outcome: &Outcome, error: &str) -> Markup {
    let line = |height: &dyn Fn(&PathPoint) -> f64| -> Vec<(f64, f64)> {
        drawn(outcome).into_iter().map(|(_, point)| (point.lambda, height(point))).collect()
    };
    let shown = |error: Estimate| words::shown_error(outcome.model(), error);
    let offset = |errors: f64| {
        line(&|point| {
            let Estimate { value, standard_error } = shown(point.validation_error);
            value + errors * standard_error.unwrap_or(0.0)
        })
    };
    let mut chart = Chart::new(Axis::Log("λ"), Axis::Linear(error));
    chart
        .add(
            Shape::Band(offset(1.0).into_iter().chain(offset(-1.0).into_iter().rev()).collect()),
            COLOURS[0],
            "",
        )
        .line(line(&|point| words::training_error(outcome.model(), point)), GREY, "training")
        .line(offset(0.0), COLOURS[0], "validation")
        .add(Shape::Upright(outcome.least.lambda), COLOURS[1], "least error")
        .add(Shape::Upright(outcome.one_standard_error.lambda), COLOURS[2], "one standard error");
    if outcome.path.len() <= 30 {
        chart.dots(offset(0.0), COLOURS[0], "");
    }
    chart.figure("Validation curve", "The band is one standard error either way.")
}

fn weight_paths(
    outcome: &Outcome,
    WeightPaths { features, weights: paths }: &WeightPaths,
) -> Markup {
    let model = outcome.model();
    // Weights that matter in the chosen model come first, then those that matter anywhere.
    let (chosen, peaks) = (
        model.standardised_weights().select(ndarray::Axis(1), features).abs(),
        paths.abs().sum_axis(ndarray::Axis(0)),
    );
    let mut ranked: Vec<(usize, usize)> =
        peaks.indexed_iter().filter(|(_, peak)| **peak > 0.0).map(|(at, _)| at).collect();
    // One function of a curve means nothing by itself.
    ranked.retain(|&(_, feature)| !model.term_features().contains(&features[feature]));
    ranked.sort_by(|&a, &b| chosen[b].total_cmp(&chosen[a]).then(peaks[b].total_cmp(&peaks[a])));
    ranked.truncate(DRAWN_PATHS);

    let line = |&(output, feature): &(usize, usize)| {
        let weights = paths.slice(s![.., output, feature]);
        Shape::Line(
            drawn(outcome)
                .into_iter()
                .map(|(index, point)| (point.lambda, weights[index]))
                .collect(),
        )
    };
    let mut chart = Chart::new(Axis::Log("λ"), Axis::Linear("standardised weight"));
    for weight in ranked.iter().skip(COLOURS.len()) {
        chart.add(line(weight), GREY, "");
    }
    for (weight @ &(output, feature), colour) in ranked.iter().zip(COLOURS) {
        let of_output =
            (model.outputs().len() > 1).then(|| format!(" ({})", name(&model.outputs()[output])));
        chart.add(
            line(weight),
            colour,
            &(name(&model.features()[features[feature]]) + &of_output.unwrap_or_default()),
        );
    }
    chart.add(Shape::Upright(outcome.best.lambda), GREY, "");
    let shown = if ranked.len() < peaks.len() {
        format!("The largest {}. ", counted(ranked.len(), "weight"))
    } else {
        String::new()
    };
    chart.figure("Weight paths", &format!("{shown}The dashed line is the chosen λ."))
}
