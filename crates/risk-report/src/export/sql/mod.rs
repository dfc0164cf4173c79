//! One query that gives a model's predictions from the raw columns of a table.
//!
//! It is a chain of steps, each of which adds columns to the last. None joins or sorts, so each row stays one row.

mod cells;
mod engine;
mod lookups;

use std::collections::{BTreeMap, HashMap};

pub use engine::Engine;
use engine::{comment, number};
use risk_fit::{Link, Model};

use super::ExportError;
use crate::{columns, words};

/// A longer sum is bracketed, since the engines limit how deep an expression is.
const SUM_LENGTH: usize = 32;

/// In the order that they are worked out.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Step {
    Cells,
    Levels,
    Dates,
    Seasons,
    Places,
    Grids,
    Scores,
    Highest,
    Odds,
    Total,
}

impl Step {
    /// What one of its columns is.
    fn noun(self) -> &'static str {
        match self {
            Self::Cells => "cell",
            Self::Levels => "level",
            Self::Dates => "time",
            Self::Seasons => "season",
            Self::Places => "place",
            Self::Grids => "grid",
            Self::Scores => "score",
            Self::Highest => "highest",
            Self::Odds => "power",
            Self::Total => "total",
        }
    }
}

struct Query<'m> {
    model: &'m Model,
    engine: Engine,
    /// The columns that each step adds, as `… AS name`.
    steps: BTreeMap<Step, Vec<String>>,
    /// The name of each expression that has one.
    names: HashMap<(Step, String), String>,
    /// What the table must be like, for the query to match `predict`.
    requirements: Vec<String>,
}

/// A `SELECT` over `table` that gives the columns to `keep`, and then those of the model's predictions. A full stop
/// in the table's name parts it from its schema.
///
/// # Errors
/// If the model does what the `engine` cannot, or a name cannot be written.
pub fn sql(
    model: &Model,
    engine: Engine,
    table: &str,
    keep: &[&str],
) -> Result<String, ExportError> {
    let mut query = Query {
        model,
        engine,
        steps: BTreeMap::new(),
        names: HashMap::new(),
        requirements: Vec::new(),
    };
    let header = columns::of_predictions(model, false);
    let mut results = Vec::new();
    for (position, &name) in keep.iter().enumerate() {
        if header.iter().any(|own| own == name) || keep[..position].contains(&name) {
            return Err(ExportError::TwoColumns(name.to_owned()));
        }
        results.push(query.define(Step::Cells, query.raw(name)?));
    }
    let scores = query.scores()?;
    results.extend(query.predictions(&scores)?);
    let names = keep.iter().copied().chain(header.iter().map(String::as_str));
    let named =
        results.iter().zip(names).map(|(own, name)| Ok(format!("{own} AS {}", engine.name(name)?)));
    query.finish(table, &named.collect::<Result<Vec<String>, ExportError>>()?)
}

impl Query<'_> {
    /// The name of a column of `step` that holds `expression`.
    fn define(&mut self, step: Step, expression: String) -> String {
        let columns = self.steps.entry(step).or_default();
        let name = self.names.entry((step, expression)).or_insert_with_key(|(_, expression)| {
            let name = format!("{}_{}", step.noun(), columns.len() + 1);
            columns.push(format!("{expression} AS {name}"));
            name
        });
        name.clone()
    }

    fn require(&mut self, sentence: String) {
        if !self.requirements.contains(&sentence) {
            self.requirements.push(sentence);
        }
    }

    /// The name of the model's offset or exposure.
    fn offset(&mut self) -> Result<Option<String>, ExportError> {
        let Some(offset) = self.model.offset() else { return Ok(None) };
        let name = &offset.column;
        self.require(format!(
            "A row with no valid {name} gets null, where risk predict would stop."
        ));
        if let Some(unit) = self.model.encoding().other_units.get(name) {
            self.require(format!("Column {name} must hold bare numbers, in the unit {unit}."));
        }
        Ok(Some(self.define(Step::Cells, self.number(name)?)))
    }

    fn has_exposure(&self) -> bool {
        self.model.offset().is_some_and(|offset| offset.is_exposure())
    }

    /// The name of each score, which lacks any exposure.
    fn scores(&mut self) -> Result<Vec<String>, ExportError> {
        let all = super::rating_tables(self.model)?;
        let mut sums: Vec<Vec<String>> =
            all.base.iter().map(|&base| vec![self.engine.to_double(&number(base))]).collect();
        for table in &all.tables {
            let title =
                comment(&self.model.name_of(&Vec::from_iter(table.axes.iter().map(|axis| axis.0))));
            for (sum, value) in sums.iter_mut().zip(self.look_up(table)?) {
                sum.push(format!("{title}\n      {value}"));
            }
        }
        let offset = self.offset()?.filter(|_| !self.has_exposure());
        let mut names = Vec::new();
        for mut sum in sums {
            sum.extend(offset.clone());
            names.push(self.define(Step::Scores, self.engine.to_double(&added(&sum))));
        }
        Ok(names)
    }

    /// What `predict` gives, from these `scores`.
    fn predictions(&mut self, scores: &[String]) -> Result<Vec<String>, ExportError> {
        let classes = self.model.classes().unwrap_or_default().iter();
        let classes: Vec<String> =
            classes.map(|class| self.engine.text(class)).collect::<Result<_, _>>()?;
        // PostgreSQL stops at a result that is too small or too large to hold.
        let exp = |power: &str| format!("EXP(CASE WHEN {power} < -700 THEN -700 ELSE {power} END)");
        Ok(match self.model.link() {
            Link::Identity => scores.to_vec(),
            Link::Log => match self.offset()?.filter(|_| self.has_exposure()) {
                Some(exposure) => {
                    let scaled = |score: &String| {
                        format!("CASE WHEN {exposure} >= 0 THEN {exposure} * {} END", exp(score))
                    };
                    scores.iter().map(scaled).collect()
                }
                None => scores.iter().map(|score| exp(score)).collect(),
            },
            Link::Logit => {
                let z = &scores[0];
                let odds = format!(
                    "EXP(CASE WHEN {z} < -700 THEN -700 WHEN {z} > 700 THEN 700 ELSE {z} END)"
                );
                let odds = self.define(Step::Odds, odds);
                let positive = format!("{odds} / (1 + {odds})");
                let threshold = number(self.model.threshold().unwrap_or(0.5));
                let class = format!(
                    "CASE WHEN {positive} > {threshold} THEN {} WHEN {odds} IS NOT NULL THEN {} END",
                    classes[1], classes[0]
                );
                vec![class, format!("1 / (1 + {odds})"), positive]
            }
            Link::Softmax => {
                let highest = self.define(Step::Highest, self.engine.greatest(scores));
                let mut class = "CASE".to_owned();
                let mut odds = Vec::new();
                for (score, name) in scores.iter().zip(classes) {
                    class += &format!("\n      WHEN {score} = {highest} THEN {name}");
                    odds.push(self.define(Step::Odds, exp(&format!("{score} - {highest}"))));
                }
                let total = self.define(Step::Total, added(&odds));
                std::iter::once(class + " END")
                    .chain(odds.iter().map(|own| format!("{own} / {total}")))
                    .collect()
            }
        })
    }

    fn finish(mut self, table: &str, results: &[String]) -> Result<String, ExportError> {
        let (model, engine) = (self.model, self.engine);
        let title = format!(
            "{}, exported by risk {} for {}.",
            words::description(model),
            env!("CARGO_PKG_VERSION"),
            engine.title()
        );
        let mut text = String::new();
        for sentence in std::iter::once(&title).chain(&self.requirements) {
            for line in textwrap::wrap(&crate::inert(sentence), 100) {
                text += &(comment(&line) + "\n");
            }
        }
        // A model that looks nothing up still gives a row for each row.
        self.steps.entry(Step::Cells).or_insert_with(|| vec!["1 AS cell_1".to_owned()]);
        // A fence would also keep a filter from the table's indexes, so a plain sum has none.
        let is_plain = self
            .steps
            .keys()
            .all(|step| matches!(step, Step::Cells | Step::Levels | Step::Scores | Step::Odds))
            && model.encoding().terms.is_empty();
        let parts = table.split('.').map(|part| engine.name(part));
        let mut source = parts.collect::<Result<Vec<String>, ExportError>>()?.join(".") + " AS t";
        for (&step, columns) in &self.steps {
            let (opening, earlier) = if step == Step::Cells { ("WITH", "") } else { (",", " *,") };
            let fence = if is_plain || step == Step::Grids { "" } else { engine.fence() };
            let name = format!("risk_{}s", step.noun());
            text += &format!(
                "{opening} {name} AS (\n  SELECT{earlier}\n    {}\n  FROM {source}{fence}\n)",
                columns.join(",\n    ")
            );
            source = name;
        }
        Ok(text + &format!("\nSELECT\n  {}\nFROM {source}\n", results.join(",\n  ")))
    }
}

fn added(terms: &[String]) -> String {
    if terms.len() <= SUM_LENGTH {
        return terms.join("\n      + ");
    }
    added(&Vec::from_iter(terms.chunks(SUM_LENGTH).map(|own| format!("({})", added(own)))))
}
