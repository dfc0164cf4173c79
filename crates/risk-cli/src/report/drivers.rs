//! The columns that move the prediction most, each with a comparison in plain words.

use maud::{Markup, html};
use risk_data::Coded;
use risk_fit::{Effect, Form, Importance, Link, Model};

use super::effects::label;
use super::name;
use crate::listing::Explanation;
use crate::numbers::{amount, counted};

const LISTED_COLUMNS: usize = 10;

/// A comparison leaves out this share of a number's rows at each end, and any level with fewer than this.
const TAIL: f64 = 0.05;
const LEAST_SHARE: f64 = 0.02;

pub fn section(Explanation { model, importances, .. }: Explanation, effects: &[Effect]) -> Markup {
    let largest = importances[0].size();
    let described = |importance: &Importance| match importance.form {
        Form::Interaction => "The effect of each depends on the other.".to_owned(),
        Form::Words => "Its words with the largest weights are under Weights.".to_owned(),
        _ => {
            let own =
                effects.iter().find(|effect| model.importance_of(effect).name == importance.name);
            own.and_then(|effect| comparison(model, effect)).unwrap_or_default()
        }
    };
    html! {
        h2 { "What drives it" }
        p { "The longer the bar, the more the column moves the prediction from row to row. Each comparison is between two common values, with everything else the same. It shows what goes together, not what causes what." }
        table.weights.drivers {
            tbody { @for importance in importances.iter().take(LISTED_COLUMNS) { tr {
                th { bdi { (name(&importance.name)) } }
                td.bar { i style=(format!("width:{:.1}%", 100.0 * importance.size() / largest)) {} }
                td.words { bdi { (described(importance)) } }
            } } }
        }
        @if importances.len() > LISTED_COLUMNS { p.aside { "Not shown: " (counted(importances.len() - LISTED_COLUMNS, "weaker column")) "." } }
    }
}

/// The common cell that raises a score most, against the one that lowers it most.
fn comparison(model: &Model, effect: &Effect) -> Option<String> {
    let output = effect.spreads.iter().position(|&spread| spread == effect.size())?;
    let (grid, values) = (&effect.first, effect.values.slice(ndarray::s![output, .., 0]));
    let (total, mut below) = (grid.shares.iter().sum::<f64>(), 0.0);
    let is_common = |&cell: &usize| {
        let before = below;
        below += grid.shares[cell];
        match grid.cells[cell] {
            Coded::Number(_) => below >= TAIL * total && before <= (1.0 - TAIL) * total,
            _ => grid.shares[cell] >= LEAST_SHARE,
        }
    };
    let mut cells: Vec<usize> = (0..values.len()).filter(is_common).collect();
    if cells.iter().all(|&cell| values[cell] == values[cells[0]]) {
        cells = (0..values.len()).collect();
    }
    let by_value = |a: &usize, b: &usize| values[*a].total_cmp(&values[*b]);
    let (high, low) =
        (cells.iter().copied().max_by(by_value)?, cells.iter().copied().min_by(by_value)?);
    let (change, target) = (values[high] - values[low], name(&model.outputs()[output]));
    let times = amount(change.exp(), if change < 0.1 { 4 } else { 3 });
    let finding = match model.settings().loss.description().link {
        _ if change == 0.0 => return None,
        Link::Identity => format!("{target} is {} higher", amount(change, 3)),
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
    let [high, low] = [high, low].map(|cell| label(model, grid, grid.cells[cell]));
    Some(format!(
        "{} {high}, {finding} {} {} {low}.",
        at[0],
        if finding.ends_with("higher") { "than" } else { "as" },
        at[1]
    ))
}
