//! What came true in each tenth of the rows, beside what was predicted.

use maud::{Markup, html};
use risk_fit::CalibrationBin;

use super::axis::Axis;
use super::chart::{COLOURS, Chart, GREY};
use crate::numbers::{Style, grouped, percent};

/// The `bins` with their counts. They hold probabilities if they `are_shares`. Their weights are shown if
/// they have an `amount_name`.
pub fn table(
    bins: &[CalibrationBin],
    are_shares: bool,
    amount_name: Option<&str>,
    explanation: &str,
) -> Markup {
    let style = Style::of(bins.iter().flat_map(|bin| [bin.predicted, bin.observed]), 3);
    let shown = |value: f64| if are_shares { percent(value) } else { style.write(value) };
    let amounts = Style::of_counts(bins.iter().map(|bin| bin.weight));
    let mut header = vec!["group", "rows", "predicted", "actual"];
    header.splice(2..2, amount_name);
    let mut rows = Vec::new();
    for (position, bin) in (1..).zip(bins) {
        let mut row = vec![grouped(position), grouped(bin.rows)];
        row.extend(amount_name.map(|_| amounts.write(bin.weight)));
        row.extend([bin.predicted, bin.observed].map(shown));
        rows.push(row);
    }
    html! {
        figure {
            figcaption { b { "Calibration, with counts" } span { (explanation) } }
            (super::table(&header, &rows))
        }
    }
}

/// Probabilities against the shares that came true.
pub fn chart(bins: &[CalibrationBin]) -> Markup {
    let most = bins.iter().fold(0.0, |most, bin| bin.predicted.max(bin.observed).max(most));
    let mut chart =
        Chart::new(Axis::Linear("predicted probability"), Axis::Linear("share that came true"));
    chart.line([(0.0, 0.0), (most, most)], GREY, "");
    chart.dots(bins.iter().map(|bin| (bin.predicted, bin.observed)), COLOURS[0], "");
    chart.figure(
        "Calibration",
        "Each dot is a tenth of the rows. Honest probabilities lie on the line.",
    )
}

/// The mean outcome from the lowest predictions to the highest, in this `unit`.
pub fn lift(bins: &[CalibrationBin], unit: &str) -> Markup {
    let line = |height: fn(&CalibrationBin) -> f64| {
        (1..).map(f64::from).zip(bins.iter().map(height)).collect::<Vec<_>>()
    };
    let mut chart =
        Chart::new(Axis::Linear("group, from the lowest predictions"), Axis::Linear(unit));
    chart.line(line(|bin| bin.predicted), COLOURS[1], "predicted");
    chart.dots(line(|bin| bin.observed), COLOURS[0], "actual");
    chart.figure("Lift", "Each group is a tenth of the rows, or of any exposure. A steep rise tells them apart, and dots near the line are predicted well.")
}
