//! The columns that predictions and explanations are written in, by the command, Python and SQL alike.

use risk_data::Value;
use risk_fit::spec::SettingError;
use risk_fit::{Explained, Explainer, Model, Reasons};
use serde_json::json;

/// A sparse model with more features than this gives only reasons.
const MOST_SPARSE_EFFECTS: usize = 5000;

/// The names of the columns of a model's predictions, and of their ends if it `has_intervals`. A class comes first.
pub fn of_predictions(model: &Model, has_intervals: bool) -> Vec<String> {
    let mut names: Vec<String> = match (model.classes(), model.targets()) {
        (Some(classes), _) => std::iter::once("prediction".to_owned())
            .chain(classes.iter().map(|class| format!("probability_{class}")))
            .collect(),
        (None, [_]) => vec!["prediction".to_owned()],
        (None, targets) => targets.iter().map(|target| format!("prediction_{target}")).collect(),
    };
    for target in model.targets().iter().filter(|_| has_intervals) {
        let of = if model.targets().len() > 1 { format!("_{target}") } else { String::new() };
        names.extend([format!("lower{of}"), format!("upper{of}")]);
    }
    names
}

/// The columns of a table of explanations: every effect, or only each row's reasons.
pub struct ExplanationColumns<'e, 'm> {
    explainer: &'e Explainer<'m>,
    reasons: Option<Reasons>,
    /// Each one's name, and whether it holds text.
    header: Vec<(String, bool)>,
    /// How many come before the effects.
    leading: usize,
}

impl<'e, 'm> ExplanationColumns<'e, 'm> {
    /// Those for what `explainer` gives.
    ///
    /// # Errors
    /// If every effect is asked for, and there are too many.
    pub fn new(
        explainer: &'e Explainer<'m>,
        reasons: Option<Reasons>,
    ) -> Result<Self, SettingError> {
        let (model, effects) = (explainer.model(), explainer.names().len());
        SettingError::refuse_if(
            reasons.is_none() && model.encoding().sparse.len() > MOST_SPARSE_EFFECTS,
            "top",
            "is needed for a model of over 5,000 sparse features",
        )?;
        let reasons = reasons.map(|reasons| match reasons {
            Reasons::Largest(count) => Reasons::Largest(count.min(effects)),
            Reasons::Raising(count) => Reasons::Raising(count.min(effects)),
        });
        let mut leading = vec![("prediction", model.classes().is_some())];
        if model.classes().is_some() {
            leading.extend([("class", true), ("probability", false)]);
        }
        leading.extend([("score", false), ("base", false)]);
        leading.extend(model.offset().map(|_| ("offset", false)));
        let mut header =
            Vec::from_iter(leading.iter().map(|&(name, is_text)| (name.to_owned(), is_text)));
        match reasons {
            None => header
                .extend(explainer.names().iter().map(|name| (format!("effects.{name}"), false))),
            Some(reasons) => {
                for rank in 1..=reasons.count() {
                    let own = [("reason", true), ("value", true), ("effect", false)];
                    header.extend(own.map(|(name, is_text)| (format!("{name}_{rank}"), is_text)));
                }
                header.push(("other_effects".to_owned(), false));
            }
        }
        Ok(Self { explainer, reasons, header, leading: leading.len() })
    }

    /// Each one's name, and whether it holds text.
    pub fn header(&self) -> &[(String, bool)] {
        &self.header
    }

    /// Hands `visit` each cell of one row. Those of a reason that it lacks are missing.
    #[inline]
    pub fn for_each_cell(&self, explained: &Explained, mut visit: impl FnMut(Value)) {
        let Explained { prediction, subject, score, base, offset, effects, .. } = explained;
        let (explainer, model) = (self.explainer, self.explainer.model());
        if let Some((label, classes)) = prediction.label.zip(model.classes()) {
            visit(Value::Text(label));
            visit(Value::Text(&classes[*subject]));
        }
        for number in [prediction.values[*subject], *score, *base] {
            visit(Value::Number(number));
        }
        if model.offset().is_some() {
            visit(Value::Number(*offset));
        }
        let Some(reasons) = self.reasons else {
            return effects.iter().for_each(|&effect| visit(Value::Number(effect)));
        };
        let found = explainer.reasons(explained, reasons);
        for &effect in &found {
            visit(Value::Text(&explainer.names()[effect]));
            visit(Value::Text(&explainer.value(explained, effect)));
            visit(Value::Number(effects[effect]));
        }
        for _ in 3 * found.len()..3 * reasons.count() {
            visit(Value::Missing);
        }
        visit(Value::Number(explainer.total_without(explained, &found)));
    }

    /// The same as an object, with the effects by name inside `effects`, and any reasons in a list.
    pub fn object(&self, explained: &Explained) -> serde_json::Value {
        let mut cells = Vec::new();
        self.for_each_cell(explained, |cell| cells.push(json_of(&cell)));
        let mut rest = cells.split_off(self.leading);
        let mut object: serde_json::Value =
            self.header.iter().map(|(name, _)| name).zip(cells).collect();
        if self.reasons.is_none() {
            object["effects"] = self.explainer.names().iter().zip(rest).collect();
            return object;
        }
        let (others, mut effects, mut reasons) = (rest.pop(), serde_json::Map::new(), Vec::new());
        for reason in rest.chunks_exact(3) {
            if let [serde_json::Value::String(name), value, effect] = reason {
                effects.insert(name.clone(), effect.clone());
                reasons.push(json!({"name": name, "value": value, "effect": effect}));
            }
        }
        crate::json::extended(
            object,
            json!({"effects": effects, "other_effects": others, "reasons": reasons}),
        )
    }
}

/// One `cell` as JSON.
pub fn json_of(cell: &Value) -> serde_json::Value {
    match *cell {
        Value::Missing => serde_json::Value::Null,
        Value::Number(number) => number.into(),
        Value::Text(text) => text.into(),
        Value::Moment(moment) => moment.to_string().into(),
    }
}
