//! A saved model on new labelled rows.

use risk_fit::spec::Dialect;
use risk_fit::{Breakdown, Evaluation, Group, Label, Model};
use serde_json::{Value, json};

use crate::numbers::counted;
use crate::words::monitoring;
use crate::{Page, html, json, notes, stability, words};

/// The most groups of a breakdown that a terminal shows.
const LISTED_GROUPS: usize = 30;

/// An [`Evaluation`], ready to be written in any form.
#[derive(Clone, Copy)]
pub struct Assessment<'a> {
    /// The model that was scored.
    pub model: &'a Model,
    /// What was found.
    pub evaluation: &'a Evaluation,
    /// What to call the table.
    pub source: &'a str,
    /// What to call the model that it was compared with, if there was one.
    pub rival: &'a str,
    /// How settings are written.
    pub dialect: &'a dyn Dialect,
}

impl Assessment<'_> {
    pub(crate) fn notes(&self) -> Vec<notes::Note> {
        let Self { model, evaluation, .. } = self;
        let mut all = Vec::from_iter(notes::rows_left_out(
            evaluation.rows_without_target,
            evaluation.rows_without_exposure,
        ));
        if model.settings().row_weights && !evaluation.is_weighted {
            all.push(notes::Note::with_tips(
                "the model was fitted on weighted rows, but these scores count every row alike",
                &["to weight them, give `row_weights`"],
            ));
        }
        all.extend(notes::of_unseen(&evaluation.unseen));
        all.extend(notes::of_decisions(model, &evaluation.scores));
        all
    }

    /// What a reader should know.
    pub fn notices(&self) -> Vec<String> {
        notes::spelt(&self.notes(), self.dialect)
    }

    /// The comparison with the other model, in a few sentences.
    pub(crate) fn comparison(&self) -> Option<String> {
        let Evaluation { scores, against, .. } = self.evaluation;
        Some(monitoring::against(self.model, scores.error, against.as_ref()?, self.rival))
    }

    /// For a terminal.
    pub fn text(&self) -> String {
        let Self { model, evaluation, source, .. } = *self;
        let rows = counted(evaluation.scores.rows, "row");
        let mut page = Page::new(self.dialect);
        page.paragraph(&format!("{}, on {rows} from {source}.", words::description(model))).blank();
        page.scores(model, &evaluation.scores);
        if let Some(comparison) = self.comparison() {
            page.blank().paragraph(&comparison);
        }
        for breakdown in &evaluation.by {
            let table = monitoring::group_table(
                model,
                breakdown,
                evaluation.against.is_some(),
                LISTED_GROUPS,
            );
            page.blank().table(&table.header, table.rows).paragraph(&table.remark);
        }
        page.drift(model, &evaluation.unseen);
        page.finish()
    }

    /// The same figures and the notices.
    pub fn json(&self) -> Value {
        let Self { model, evaluation: Evaluation { scores, unseen, by, against, .. }, .. } = self;
        let mut figures = json::extended(json::scores(model, scores), stability::figures(unseen));
        if !by.is_empty() {
            figures["by"] = by.iter().map(|own| (&own.column, self.breakdown(own))).collect();
        }
        if let Some(against) = against {
            figures["against"] = json!({
                "error": against.error.value,
                "difference": against.comparison.difference.value,
                "standard_error": against.comparison.difference.standard_error,
                "verdict": against.comparison.verdict.name(),
                "double_lift": against.double_lift.iter().map(|group| self.group(group)).collect::<Value>(),
            });
        }
        figures["notices"] = self.notices().into();
        figures
    }

    fn breakdown(&self, Breakdown { column, groups }: &Breakdown) -> Value {
        let names = monitoring::labels(self.model, column, groups.iter().map(|group| &group.label));
        names.into_iter().zip(groups.iter().map(|group| self.group(group))).collect()
    }

    fn group(&self, group: &Group) -> Value {
        let mut figures = json!({
            "rows": group.rows,
            "actual": group.actual,
            "predicted": group.predicted,
            "standard_error": group.standard_error,
        });
        if self.evaluation.against.is_some() {
            figures["other_predicted"] = group.rival.into();
        }
        if self.model.offset().is_some_and(|offset| offset.is_exposure()) {
            figures["exposure"] = (group.weight * group.exposure).into();
        }
        if let Label::Numbers([least, greatest]) = group.label {
            figures = json::extended(figures, json!({"least": least, "greatest": greatest}));
        }
        figures
    }

    /// One self-contained page, which shows `command` as the way to make it again. It is fullest if the evaluation was
    /// made [`along_columns`](risk_fit::Checks::along_columns).
    pub fn html(&self, command: &str) -> String {
        html::assessment(self, command)
    }
}
