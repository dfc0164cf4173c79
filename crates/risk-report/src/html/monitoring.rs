//! Drift, what came true by any column, and the double lift against another model.

use maud::{Markup, html};
use risk_fit::{Against, Breakdown, Drift, Group, Label, Link, Model, Unseen};

use super::axis::{self, Axis};
use super::chart::{COLOURS, Chart};
use super::{name, not_shown, table};
use crate::numbers::percent;
use crate::words;
use crate::words::monitoring::{self, rates};

const LISTED_COLUMNS: usize = 20;
const DRAWN_COLUMNS: usize = 6;
const LISTED_GROUPS: usize = 40;

pub fn drift(model: &Model, unseen: &Unseen) -> Markup {
    let (all, summary) = (monitoring::by_drift(unseen), monitoring::drift_summary(model, unseen));
    let rows = Vec::from_iter(all.iter().copied().take(LISTED_COLUMNS).map(monitoring::drift_row));
    let drawn =
        monitoring::shifted(unseen).into_iter().take(DRAWN_COLUMNS).chain(&unseen.score_drift);
    html! { @if !summary.is_empty() {
        h2 { "Drift" }
        p { (summary) }
        div.panels {
            @if !rows.is_empty() {
                figure {
                    figcaption { b { "Each column" } span { "Dates are left out, since they always move on." } }
                    (table(&["column", "PSI", ""], &rows))
                    (not_shown(all.len(), LISTED_COLUMNS, "steadier column"))
                }
            }
            @for drift in drawn { (shares(model, drift)) }
        }
    } }
}

/// The share of the training rows and of the new ones in each bin.
fn shares(model: &Model, drift: &Drift) -> Markup {
    let labels = monitoring::labels(model, &drift.column, drift.bins.iter().map(|bin| &bin.label));
    let most = drift
        .bins
        .iter()
        .fold(f64::MIN_POSITIVE, |most, bin| bin.expected.max(bin.observed).max(most));
    let width = |share: f64| format!("width:{:.1}%", 100.0 * share / most);
    html! { figure {
        figcaption { b { bdi { (name(&drift.column)) } } span { "The share of the rows in each bin: grey in training, and blue now."
            @if drift.column == "score" { " These are bins of the " (words::score_name(model)) "." } } }
        div.scroll { table.weights.levels {
            thead { tr { th { "bin" } th { "training" } th { "now" } th {} } }
            tbody { @for (label, bin) in labels.iter().zip(&drift.bins) { tr {
                th { bdi { (name(label)) } }
                td { (percent(bin.expected)) }
                td { (percent(bin.observed)) }
                td.bar { i.before style=(width(bin.expected)) {} i style=(width(bin.observed)) {} }
            } } }
        } }
    } }
}

pub fn breakdown(model: &Model, breakdown: &Breakdown, has_rival: bool) -> Markup {
    let Breakdown { column, groups } = breakdown;
    let listed = monitoring::group_table(model, breakdown, has_rival, LISTED_GROUPS);
    let (title, clock) = (axis::title(column), monitoring::clock_of(model, column));
    let has_dates = groups.iter().any(|group| matches!(group.label, Label::Dates(_)));
    let is_drawn = |group: &&Group| match group.label {
        Label::Dates(_) => true,
        Label::Numbers(_) => !has_dates,
        _ => false,
    };
    let bands = Vec::from_iter(groups.iter().filter(is_drawn).map(|group| (group.mean, group)));
    let across = if has_dates { Axis::Dates(&title, &clock) } else { Axis::Linear(&title) };
    html! {
        h2 { "Actual and predicted by " bdi { (name(column)) } }
        p { (listed.remark) }
        div.panels {
            (table(&listed.header, &listed.rows))
            @if bands.len() > 2 {
                (chart(model, &bands, across, has_rival).figure("The same figures", "The dots should lie near the line."))
            }
        }
    }
}

pub fn against(model: &Model, against: &Against, sentences: &str) -> Markup {
    let order = if model.link() == Link::Identity { "less" } else { "over" };
    let groups = Vec::from_iter((1..).map(f64::from).zip(&against.double_lift));
    let explanation = format!(
        "The rows are sorted by this model's prediction {order} the other's, so the two differ most at the ends. \
         The better model's line follows the dots there."
    );
    let by_gap = Breakdown {
        column: format!("this {order} the other"),
        groups: against.double_lift.clone(),
    };
    let listed = monitoring::group_table(model, &by_gap, true, LISTED_GROUPS);
    html! {
        h2 { "Against the other model" }
        p { (sentences) }
        @if groups.len() > 1 {
            div.panels {
                (chart(model, &groups, Axis::Linear("group, from where this model is lowest"), true).figure("Double lift", &explanation))
                figure { figcaption { b { "The same groups" } span { (listed.remark) } } (table(&listed.header, &listed.rows)) }
            }
        }
    }
}

/// Each of `groups` has its place `across` the chart.
fn chart<'a>(
    model: &Model,
    groups: &[(f64, &Group)],
    across: Axis<'a>,
    has_rival: bool,
) -> Chart<'a> {
    let height = match model.classes() {
        Some(_) => "share",
        None if model.quantile().is_some() => "share below",
        None if model.offset().is_some_and(|offset| offset.is_exposure()) => {
            "mean per unit of exposure"
        }
        None => "mean",
    };
    let line = |rate: usize| groups.iter().map(move |&(place, group)| (place, rates(group)[rate]));
    let mut chart = Chart::new(across, Axis::Linear(height));
    chart.line(line(1), COLOURS[1], if has_rival { "this model" } else { "predicted" });
    if has_rival {
        chart.line(line(2), COLOURS[2], "the other");
    }
    chart.dots(line(0), COLOURS[0], "actual");
    chart
}
