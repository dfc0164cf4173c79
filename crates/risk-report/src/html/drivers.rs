//! The columns that move the prediction most, each with a comparison in plain words.

use maud::{Markup, html};
use risk_data::features::Coded;
use risk_fit::{Effect, EffectKind, Grid, Importance, Link, Model, Verdict};

use super::effects::label;
use super::name;
use crate::listing::Explanation;
use crate::numbers::{amount, significant};

const LISTED_COLUMNS: usize = 10;

/// A common value is outside neither of these tails of a number's rows, and has at least this share of a column with few values.
const TAIL: f64 = 0.05;
const LEAST_SHARE: f64 = 0.02;

/// With no two common values that differ, the comparison is among this many of the least rare.
const RARE_CELLS: usize = 5;

pub fn section(
    Explanation { model, importances, .. }: Explanation,
    effects: &[Effect],
    verdict: Option<Verdict>,
) -> Markup {
    let Some(largest) = importances.first().map(Importance::size) else { return html! {} };
    let described = |importance: &Importance| match importance.form {
        EffectKind::Interaction => {
            let how = if model.has_ratios() { "a factor of " } else { "±" };
            let size = if model.has_ratios() { importance.size().exp() } else { importance.size() };
            format!("Together they add typically {how}{} to their own effects.", amount(size, 3))
        }
        EffectKind::Words => "Its words with the largest weights are under Weights.".to_owned(),
        _ => {
            let own = effects.iter().find(|effect| effect.importance.name == importance.name);
            own.and_then(|effect| comparison(model, effect)).unwrap_or_default()
        }
    };
    html! {
        @if verdict.is_some_and(|verdict| verdict != Verdict::Better) {
            h2 { "What it fitted" }
            p { "The model did not clearly beat the baseline, so any of this may be noise." }
        } @else {
            h2 { "What drives it" }
        }
        p { "The longer the bar, the more the column moves the prediction from row to row. Each comparison is between two common values, unless it says otherwise, with everything else the same. It shows what goes together, not what causes what." }
        table.weights.drivers {
            tbody { @for importance in importances.iter().take(LISTED_COLUMNS) { tr {
                th { bdi { (name(&importance.name)) } }
                td.bar { i style=(format!("width:{:.1}%", 100.0 * importance.size() / largest)) {} }
                td.words { bdi { (described(importance)) } }
            } } }
        }
        (super::not_shown(importances.len(), LISTED_COLUMNS, "weaker column"))
    }
}

/// The common cell that raises a score most, against the one that lowers it most.
fn comparison(model: &Model, effect: &Effect) -> Option<String> {
    let output = effect.importance.output();
    let (grid, values) = (&effect.first, effect.values.slice(ndarray::s![output, .., 0]));
    let common = common_cells(grid);
    let mut cells = common.clone();
    if cells.iter().all(|&cell| values[cell] == values[cells[0]]) {
        cells = (0..values.len()).filter(|&cell| grid.shares[cell] > 0.0).collect();
        cells.sort_by(|&a, &b| grid.shares[b].total_cmp(&grid.shares[a]));
        let differing = cells.iter().position(|&cell| values[cell] != values[cells[0]])?;
        cells.truncate(RARE_CELLS.max(differing + 1));
    }
    let by_value = |a: &usize, b: &usize| values[*a].total_cmp(&values[*b]);
    let (high, low) =
        (cells.iter().copied().max_by(by_value)?, cells.iter().copied().min_by(by_value)?);
    let (change, target) = (values[high] - values[low], name(&model.outputs()[output]));
    let times = amount(change.exp(), if change < 0.1 { 4 } else { 3 });
    let finding = match model.link() {
        _ if change == 0.0 => return None,
        Link::Identity => format!("{target} is {} higher", amount(change, 3)),
        Link::Log if model.baselines().is_some() => format!("the hazard is {times} times as high"),
        Link::Log => format!("{target} is {times} times as high"),
        Link::Logit => format!(
            "the odds of {} = {target} are {times} times as high",
            name(&model.targets()[0])
        ),
        Link::Softmax => {
            format!("the odds of {target} over a typical class are {times} times as high")
        }
    };
    let at = if grid.cells[high].number().is_some() { ["At", "at"] } else { ["For", "for"] };
    let [high, low] = [high, low].map(|cell| {
        let rarity = format!(" (rare: {}% of the rows)", significant(100.0 * grid.shares[cell], 2));
        label(model, grid, grid.cells[cell]) + if common.contains(&cell) { "" } else { &rarity }
    });
    let than = if finding.ends_with("higher") { "than" } else { "as" };
    Some(format!("{} {high}, {finding} {than} {} {low}.", at[0], at[1]))
}

/// The positions in `grid` at which many rows are.
fn common_cells(grid: &Grid) -> Vec<usize> {
    let (total, mut below) = (grid.shares.iter().sum::<f64>(), 0.0);
    let mut common = Vec::new();
    for (position, (cell, &share)) in grid.cells.iter().zip(&grid.shares).enumerate() {
        let is_in_bulk = below + share >= TAIL * total && below <= (1.0 - TAIL) * total;
        let is_common = match cell {
            // A finer grid has fewer rows at each point.
            Coded::Number(_) => {
                is_in_bulk && share >= LEAST_SHARE.min(0.25 / grid.cells.len() as f64)
            }
            _ => share >= LEAST_SHARE,
        };
        if is_common {
            common.push(position);
        }
        below += share;
    }
    common
}
