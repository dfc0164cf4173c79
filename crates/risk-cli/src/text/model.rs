//! A model's weights, and the descent that found them.

use risk_fit::{Effect, Model};
use risk_optim::DescentRun;

use super::Page;
use crate::numbers::{counted, grouped, precise, significant};
use crate::words;

const LISTED_FEATURES: usize = 12;
const LISTED_OUTPUTS: usize = 5;

/// A longer trace is thinned to about this many rows.
const TRACE_ROWS: usize = 200;

impl Page {
    /// How far each column and pair moves the score. The weights of curves would say little.
    pub fn effects(&mut self, model: &Model, effects: &[Effect], shows_all: bool) -> &mut Self {
        let shown = if shows_all { effects.len() } else { effects.len().min(LISTED_FEATURES) };
        let row = |effect: &Effect| {
            vec![
                words::effect_name(model, effect),
                words::effect_kind(model, effect).to_owned(),
                significant(effect.size(), 3),
            ]
        };
        self.table(&["effect", "form", "spread"], effects[..shown].iter().map(row));
        let more = (shown < effects.len())
            .then(|| format!(" Not shown: {}.", counted(effects.len() - shown, "smaller effect")));
        self.paragraph(&format!(
            "A spread is a standard deviation of the {}; --report draws each effect.{}",
            words::score_name(model),
            more.unwrap_or_default()
        ))
    }

    pub fn weights(&mut self, model: &Model, shows_all: bool) -> &mut Self {
        let (names, outputs) = (model.features(), model.outputs());
        let mut features: Vec<usize> = (0..names.len()).collect();
        let mut omissions = Vec::new();
        let terms = model.term_features();
        if !shows_all && (names.len() > LISTED_FEATURES || !terms.is_empty()) {
            features = words::ranked_features(model);
            let (smaller, zero) = (
                features.len().saturating_sub(LISTED_FEATURES),
                names.len() - terms.len() - features.len(),
            );
            features.truncate(LISTED_FEATURES);
            omissions.extend(
                (smaller > 0)
                    .then(|| format!("{} with smaller weights", counted(smaller, "feature"))),
            );
            omissions.extend((!terms.is_empty()).then(|| {
                format!("{} of curves and interactions", counted(terms.len(), "feature"))
            }));
            omissions.extend((zero > 0).then(|| format!("{} at zero", counted(zero, "feature"))));
        }
        let shown = if shows_all { outputs.len() } else { outputs.len().min(LISTED_OUTPUTS) };
        omissions.extend((shown < outputs.len()).then(|| counted(outputs.len() - shown, "output")));

        let (weights, standardised) = (model.weights(), model.standardised_weights());
        let is_single = outputs.len() == 1;
        let mut header = vec!["feature"];
        if is_single {
            header.extend(["weight", "standardised"]);
        } else {
            header.extend(outputs[..shown].iter().map(String::as_str));
        }
        let row = |name: &str, values: ndarray::ArrayView1<f64>| -> Vec<String> {
            let values = values.into_iter().take(shown).map(|&value| significant(value, 6));
            std::iter::once(name.to_owned()).chain(values).collect()
        };
        let rows = features.into_iter().map(|feature| {
            let mut cells = row(&names[feature], weights.column(feature));
            cells.extend(is_single.then(|| significant(standardised[[0, feature]], 3)));
            cells
        });
        self.table(&header, rows.chain(model.settings().bias.then(|| row("(bias)", model.bias()))));
        if !omissions.is_empty() {
            self.paragraph(&format!("Not shown: {}; see --all-weights.", omissions.join(", ")));
        }
        self
    }

    pub fn trace(&mut self, run: &DescentRun) -> &mut Self {
        let stride = run.trace.len().saturating_sub(1).div_ceil(TRACE_ROWS).max(1);
        let is_shown =
            |&(index, _): &(usize, _)| index % stride == 0 || index + 1 == run.trace.len();
        let rows = run.trace.iter().enumerate().filter(is_shown).map(|(_, point)| {
            let value = point.value;
            let numbers = [value.empirical_risk, value.penalty, value.total(), point.gradient_norm];
            std::iter::once(point.step.to_string())
                .chain(numbers.map(|n| significant(n, 10)))
                .collect()
        });
        self.table(&["step", "loss", "penalty", "objective", "gradient norm"], rows);
        if stride > 1 {
            self.paragraph(&format!(
                "One point in {} is shown; --json has them all.",
                grouped(stride)
            ));
        }
        self.paragraph(&words::rates(run))
    }

    /// The objective's constants, for a traced run.
    pub fn step_limit(&mut self, run: &DescentRun) -> &mut Self {
        let limit =
            run.check.max_step.map(|limit| format!(" The step limit is {}.", precise(limit.value)));
        let verdict = crate::json::verdict(run.check.verdict());
        self.paragraph(&format!(
            "Verdict before the first step: {verdict}.{}",
            limit.unwrap_or_default()
        ))
    }
}
