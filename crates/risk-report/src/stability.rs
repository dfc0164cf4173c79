//! A saved model on new rows whose outcomes are not known yet.

use risk_fit::spec::Dialect;
use risk_fit::{Model, Unseen};
use serde_json::{Value, json};

use crate::words::monitoring;
use crate::{Page, html, json, notes, words};

/// The most columns that have shifted that a terminal shows.
const LISTED_COLUMNS: usize = 10;

/// The drift that predicting a table found, ready to be written in any form.
#[derive(Clone, Copy)]
pub struct Stability<'a> {
    /// The model that predicted.
    pub model: &'a Model,
    /// What was found.
    pub unseen: &'a Unseen,
    /// What to call the table.
    pub source: &'a str,
    /// How settings are written.
    pub dialect: &'a dyn Dialect,
}

impl Stability<'_> {
    /// What a reader should know.
    pub fn notices(&self) -> Vec<String> {
        notes::spelt(&notes::of_unseen(self.unseen), self.dialect)
    }

    /// For a terminal.
    pub fn text(&self) -> String {
        let mut page = Page::new(self.dialect);
        page.paragraph(&format!("{}, on {}.", words::description(self.model), self.source));
        page.drift(self.model, self.unseen);
        page.finish()
    }

    /// The same figures and the notices.
    pub fn json(&self) -> Value {
        json::extended(figures(self.unseen), json!({"notices": self.notices()}))
    }

    /// One self-contained page, which shows `command` as the way to make it again.
    pub fn html(&self, command: &str) -> String {
        html::stability(self, command)
    }
}

pub(crate) fn figures(unseen: &Unseen) -> Value {
    json!({
        "drift": unseen.drift.iter().map(|drift| (&drift.column, drift.index)).collect::<Value>(),
        "score_drift": unseen.score_drift.as_ref().map(|drift| drift.index),
    })
}

impl Page<'_> {
    /// The columns that have shifted, and what that means.
    pub(crate) fn drift(&mut self, model: &Model, unseen: &Unseen) {
        let (shifted, summary) =
            (monitoring::shifted(unseen), monitoring::drift_summary(model, unseen));
        if summary.is_empty() {
            return;
        }
        self.blank();
        if !shifted.is_empty() {
            let rows = shifted.into_iter().take(LISTED_COLUMNS).map(monitoring::drift_row);
            self.table(&["column", "PSI", ""], rows);
        }
        self.paragraph(&summary);
    }
}
