//! The share of the rows with no event over time, in groups by their hazards.

use maud::Markup;
use risk_fit::{Model, SurvivalMetrics};

use super::axis::{self, Axis};
use super::chart::{COLOURS, Chart, Shape};
use crate::numbers::counted;

pub fn curves(model: &Model, metrics: &SurvivalMetrics) -> Markup {
    let title = axis::title(&model.targets()[0]);
    let mut chart = Chart::new(Axis::Linear(&title), Axis::Linear("% with no event yet")).wide();
    let percent = |&(time, share): &(f64, f64)| (time, 100.0 * share);
    let last = metrics.groups.len().saturating_sub(1);
    for ((position, group), colour) in metrics.groups.iter().enumerate().zip(COLOURS) {
        let rank = match position {
            _ if last == 0 => "all",
            0 => "lowest hazards",
            _ if position == last => "highest hazards",
            1 if last == 2 => "middle",
            1 => "lower",
            _ => "higher",
        };
        let corners = |pair: &[(f64, f64)]| [pair[0], (pair[1].0, pair[0].1), pair[1]];
        let steps = group.observed.windows(2).flat_map(corners).map(|point| percent(&point));
        chart.line(steps, colour, &format!("{rank}: {}", counted(group.rows, "row")));
        chart.add(Shape::Dashes(group.predicted.iter().map(percent).collect()), colour, "");
    }
    chart.figure(
        "Survival by risk group",
        "The steps are what happened, by Kaplan and Meier's estimate, and the dashes are what the model predicts. \
         Curves that lie far apart tell the groups apart, and dashes near their steps are predicted well.",
    )
}
