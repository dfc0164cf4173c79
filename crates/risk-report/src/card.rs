//! What a model says of itself, with no data at hand.

use std::io;

use risk_data::features::Coded;
use risk_fit::spec::Dialect;
use risk_fit::{Effect, Grid, Importance, Model, WeightRow};
use serde_json::{Value, json};

use crate::listing::Explanation;
use crate::{Page, html, json, notes, words};

/// A model, ready to be written in any form.
pub struct Card<'a> {
    model: &'a Model,
    dialect: &'a dyn Dialect,
    table: Vec<WeightRow>,
    importances: Vec<Importance>,
    shows_all_weights: bool,
}

impl<'a> Card<'a> {
    /// That of `model`.
    pub fn new(model: &'a Model, dialect: &'a dyn Dialect) -> Self {
        let (table, importances) = (model.weight_table(), model.training_importances());
        Self { model, dialect, table, importances, shows_all_weights: false }
    }

    /// Whether the text and the page list every weight, and not only the largest.
    pub fn all_weights(self, shows_all_weights: bool) -> Self {
        Self { shows_all_weights, ..self }
    }

    fn explanation(&self) -> Explanation<'_> {
        let Self { model, table, importances, .. } = self;
        Explanation { model, table, effects: &[], importances, kept_shares: None }
    }

    /// What a reader should know.
    pub fn notices(&self) -> Vec<String> {
        notes::spelt(notes::of_guesses(self.model).as_slice(), self.dialect)
    }

    /// For a terminal.
    pub fn text(&self) -> String {
        let mut page = Page::new(self.dialect);
        page.paragraph(&words::origin(self.model)).paragraph(&words::needs(self.model)).blank();
        page.explanation(self.explanation(), self.shows_all_weights).blank();
        page.paragraph(&words::certificate(self.model));
        page.finish()
    }

    /// The figures of a fit, with the columns that it needs and any sweep that chose it.
    pub fn json(&self) -> Value {
        let columns: Value = self.model.encoding().sources().map(|(name, _)| name).collect();
        let more = json!({"columns": columns, "sweep": self.model.settings().sweep, "notices": self.notices()});
        json::extended(json::fit(self.explanation(), None, false), more)
    }

    /// One self-contained page, which shows `command` as the way to make it again.
    pub fn html(&self, command: &str) -> String {
        html::card(self.explanation(), None, self.shows_all_weights, command)
    }

    /// The weight table as CSV.
    ///
    /// # Errors
    /// If it cannot be written as CSV.
    pub fn weight_table(&self) -> io::Result<String> {
        Ok(self.explanation().csv()?)
    }

    /// The same as JSON records.
    pub fn weight_records(&self) -> Value {
        self.explanation().records(|_| true).collect()
    }

    /// A record for each point of each effect and each output, the strongest effect first.
    pub fn effect_records(&self) -> Value {
        let effects = self.model.training_effects();
        let axes = |effect: &Effect| 1 + effect.second.iter().chain(&effect.third).count();
        let most = effects.iter().map(axes).max().unwrap_or(1);
        effects.iter().flat_map(|effect| self.points_of(effect, most)).collect()
    }

    /// With a value for each of so many `axes`.
    fn points_of(&self, effect: &Effect, axes: usize) -> Vec<Value> {
        let (model, Effect { first, second, third, importance, .. }) = (self.model, effect);
        let across = second.as_ref().map_or(1, |grid| grid.cells.len());
        let mut records = Vec::new();
        for ((output, point, rest), value) in effect.values.indexed_iter() {
            let mut record = json!({"name": importance.name, "kind": importance.form.name()});
            let places = [
                (Some(first), point),
                (second.as_ref(), rest % across),
                (third.as_ref(), rest / across),
            ];
            for (key, (grid, place)) in
                ["value", "value_2", "value_3"].into_iter().zip(places).take(axes)
            {
                record[key] = grid.map(|grid| self.cell(grid, place)).into();
            }
            if model.outputs().len() > 1 {
                record["output"] = json!(model.outputs()[output]);
            }
            record["effect"] = json!(value);
            if model.uncertainty().is_some() {
                let interval =
                    effect.band.get(point).and_then(Option::as_ref).map(|own| own[output]);
                record["low"] = interval.map(|own| own.low).into();
                record["high"] = interval.map(|own| own.high).into();
            }
            record["share"] =
                (second.is_none() && model.has_profile()).then(|| first.shares[point]).into();
            record["spread"] = json!(importance.spreads[output]);
            records.push(record);
        }
        records
    }

    fn cell(&self, grid: &Grid, place: usize) -> Value {
        let column = &self.model.encoding().columns[grid.column];
        match (grid.cells[place], column.clock()) {
            (Coded::Number(days), Some(clock)) => json!(clock.moment_at(days).to_string()),
            (Coded::Number(number), None) => json!(number),
            (Coded::Level(level), _) => json!(column.levels()[level].name),
            (Coded::Missing | Coded::Unseen, _) => json!("(missing)"),
        }
    }
}
