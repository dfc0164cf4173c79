//! The weights, as a table.

use maud::{Markup, html};

use crate::listing::{Explanation, Listing};

const LISTED_FEATURES: usize = 30;

pub fn section(explanation: Explanation, shows_all: bool) -> Markup {
    let model = explanation.model;
    let Listing { header, rows, mut remarks, omitted } =
        explanation.listing((!shows_all).then_some(LISTED_FEATURES));
    remarks.extend(omitted.map(|omitted| omitted + "."));
    let findings = crate::words::findings(model, explanation.table);
    html! {
        h2 { "Weights" }
        p {
            "A weight is the change in the " (crate::words::score_name(model)) " for one unit of a number, or against its column's base."
            @if header.iter().any(|title| title == "standardised") {
                " A standardised weight is the change for one "
                (if model.settings().estimator.bias { "standard deviation" } else { "root mean square" })
                ", so those can be compared with each other."
            }
            @if model.encoding().terms.terms.iter().any(|term| term.second.is_some()) { " For a column in an interaction, it holds with the other column at its base, or at zero." }
        }
        (super::table(&header, &rows))
        @if !remarks.is_empty() { p.aside { (remarks.join(" ")) } }
        @if !findings.is_empty() { p { bdi { (findings.join(" ")) } } }
    }
}
