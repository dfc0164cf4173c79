//! A saved model's scores on labelled rows.

use risk_fit::spec::Dialect;
use risk_fit::{Evaluation, Model};
use serde_json::Value;

use crate::numbers::counted;
use crate::{Page, json, notes, words};

/// What a reader should know of the `evaluation`.
pub fn notices(model: &Model, evaluation: &Evaluation, dialect: &dyn Dialect) -> Vec<String> {
    let mut all = Vec::from_iter(notes::rows_left_out(
        evaluation.rows_without_target,
        evaluation.rows_without_exposure,
    ));
    if model.settings().row_weights && !evaluation.is_weighted {
        all.push(notes::Note::with_tips(
            "the model was fitted on weighted rows, but these scores count every row alike",
            &["to weight them, name the column in `row_weights`"],
        ));
    }
    all.extend(notes::of_unseen(&evaluation.unseen));
    all.extend(notes::of_decisions(model, &evaluation.scores));
    notes::spelt(&all, dialect)
}

/// The scores on the table called `source`, beside the baseline's.
pub fn text(model: &Model, evaluation: &Evaluation, source: &str, dialect: &dyn Dialect) -> String {
    let rows = counted(evaluation.scores.rows, "row");
    let mut page = Page::new(dialect);
    page.paragraph(&format!("{}, on {rows} from {source}.", words::description(model))).blank();
    page.scores(model, &evaluation.scores);
    page.finish()
}

/// The same figures and the notices, as JSON.
pub fn json(model: &Model, evaluation: &Evaluation, dialect: &dyn Dialect) -> Value {
    let mut figures = json::scores(model, &evaluation.scores);
    figures["notices"] = notices(model, evaluation, dialect).into();
    figures
}
