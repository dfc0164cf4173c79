//! The largest weights, as bars.

use maud::{Markup, html};
use risk_fit::Model;

use super::name;
use crate::numbers::{counted, short, significant};

const LISTED_OUTPUTS: usize = 12;

/// The rows of all outputs' tables together.
const LISTED_WEIGHTS: usize = 45;

pub fn section(model: &Model) -> Markup {
    let (outputs, standardised) = (model.outputs(), model.standardised_weights());
    let terms = model.term_features();
    let own = standardised.indexed_iter().filter(|((_, feature), _)| !terms.contains(feature));
    let largest = own.fold(f64::MIN_POSITIVE, |largest, (_, weight)| weight.abs().max(largest));
    let listed = (LISTED_WEIGHTS / outputs.len()).clamp(8, 30);
    let table = |output: usize| {
        let (sizes, weights) =
            (standardised.row(output), model.weights().index_axis_move(ndarray::Axis(0), output));
        let mut features: Vec<usize> = (0..terms.start)
            .chain(terms.end..weights.len())
            .filter(|&feature| weights[feature] != 0.0)
            .collect();
        features.sort_by(|&a, &b| sizes[b].abs().total_cmp(&sizes[a].abs()));
        let (smaller, zero) =
            (features.len().saturating_sub(listed), weights.len() - terms.len() - features.len());
        html! { div {
            @if model.classes().is_some() || outputs.len() > 1 { h3 { bdi { (name(&outputs[output])) } } }
            div.scroll { table.weights {
                thead { tr { th { "Feature" } th { "Weight" } th { "Standardised" } } }
                tbody {
                    @for &feature in features.iter().take(listed) {
                        @let (size, width) = (sizes[feature], 50.0 * sizes[feature].abs() / largest);
                        tr {
                            th { bdi { (name(&model.features()[feature])) } }
                            td { (short(weights[feature])) }
                            td.bar { (significant(size, 3)) i.negative[size < 0.0] style=(format!(
                                "width:{width:.1}%;margin-left:{:.1}%",
                                if size < 0.0 { 50.0 - width } else { 50.0 }
                            )) {} }
                        }
                    }
                    @if model.settings().bias { tr { th { "(bias)" } td { (short(model.bias()[output])) } td {} } }
                }
            } }
            @if smaller > 0 { p.aside { "Not shown: " (counted(smaller, "smaller weight")) "." } }
            @if zero > 0 { p.aside { "Exactly zero: " (counted(zero, "weight")) "." } }
        } }
    };
    html! {
        h2 { "Weights" }
        p {
            "A weight is the change in the score for one unit of its feature. A standardised weight is the change for one "
            (if model.settings().bias { "standard deviation" } else { "root mean square" })
            ", so those can be compared with each other."
            @if !terms.is_empty() { " For a column with a curve or an interaction, its weight is only a part of its effect." }
        }
        div.panels[outputs.len() > 1] { @for output in 0..outputs.len().min(LISTED_OUTPUTS) { (table(output)) } }
        @if outputs.len() > LISTED_OUTPUTS { p.aside { "Not shown: " (counted(outputs.len() - LISTED_OUTPUTS, "output")) "." } }
    }
}
