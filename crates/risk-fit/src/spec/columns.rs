//! What is asked of particular columns and classes, before the table has shown what they are.

use risk_data::text::find_names;
use risk_data::{DataError, Dataset, Direction, Pick, TermRequest, WeightRules};
use serde_json::Value;

use super::error::{Fault, SettingError};
use super::options::{Options, Syntax};
use super::values::{self, NOT_NEGATIVE};

/// The most marks at which names are tried apart.
const MOST_MARKS: usize = 32;

/// The part of a [`Spec`](super::Spec) that goes by the names of columns and classes.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct ColumnSpec {
    smooth: Option<Pick<String>>,
    interact: Option<Pick<Names>>,
    /// The most columns in an interaction that `auto` finds, if that was given.
    order: Option<usize>,
    /// Whether either of those is `auto`, if it was not given and the table allows it.
    is_auto: bool,
    bands: Option<Pick<String>>,
    pub(super) rules: WeightRules,
    /// Each a column and its base level or value.
    bases: Vec<Names>,
    pub(super) positive: Option<String>,
    pub(super) has_independent_rows: bool,
    /// A feature that also gives the groups.
    pub(super) group: Option<String>,
}

/// Names with a mark between them, which any may also hold: each way in which they could be cut.
#[derive(Debug, Clone, Default, PartialEq)]
struct Names(Vec<Vec<String>>);

impl Names {
    /// From two up to `most` names.
    fn read(value: &Value, mark: char, most: usize, expected: &str) -> Result<Self, Fault> {
        let mut cuts = Vec::new();
        match value {
            Value::Array(names) if (2..=most).contains(&names.len()) => {
                cuts.push(names.iter().map(values::text).collect::<Result<_, _>>()?)
            }
            Value::String(text) => {
                let own =
                    |names: &[&str]| names.iter().map(|name| name.trim().to_owned()).collect();
                for (at, _) in text.match_indices(mark).take(MOST_MARKS) {
                    let (first, rest) = (&text[..at], &text[at + 1..]);
                    for (at, _) in
                        rest.match_indices(mark).take(if most > 2 { MOST_MARKS } else { 0 })
                    {
                        cuts.push(own(&[first, &rest[..at], &rest[at + 1..]]));
                    }
                    cuts.push(own(&[first, rest]));
                }
            }
            _ => {}
        }
        if cuts.is_empty() { Err(values::invalid(expected, value)) } else { Ok(Self(cuts)) }
    }

    /// The shortest cut whose first names, up to `count`, are among the `columns`, or else the first cut.
    fn among(&self, columns: &[String], count: usize) -> Vec<String> {
        let known =
            self.0.iter().filter(|cut| find_names(columns, &cut[..count.min(cut.len())]).is_ok());
        known.min_by_key(|cut| cut.len()).unwrap_or(&self.0[0]).clone()
    }
}

/// A list that may hold the word `auto`. In `{"named": [...]}` that word is a name like any other.
fn pick<T>(value: &Value, read: impl Fn(&Value) -> Result<T, Fault>) -> Result<Pick<T>, Fault> {
    let literal = value.get("named");
    let mut pick = Pick { named: Vec::new(), auto: false };
    for item in values::items(literal.unwrap_or(value))? {
        if literal.is_none() && values::is_word(&item, "auto") {
            pick.auto = true;
        } else {
            pick.named.push(read(&item)?);
        }
    }
    Ok(pick)
}

impl ColumnSpec {
    pub(super) fn read(options: &mut Options, is_auto: bool) -> Result<Self, SettingError> {
        let names = |value: &Value| {
            Names::read(value, ':', 3, "two or three columns such as A:B or A:B:C, or auto")
        };
        let order = |value: &Value| match values::number(value, NOT_NEGATIVE) {
            Ok(order @ (2.0 | 3.0)) => Ok(order as usize),
            _ => Err(values::invalid("2 or 3", value)),
        };
        Ok(Self {
            smooth: options.take("smooth", Syntax::List, |value| pick(value, values::text))?,
            interact: options.take("interact", Syntax::List, |value| pick(value, names))?,
            order: options.take("interact_order", Syntax::Single, order)?,
            is_auto,
            bands: options.take("bands", Syntax::List, |value| pick(value, values::text))?,
            rules: read_rules(options)?,
            positive: options.text("positive")?,
            ..Self::default()
        })
    }

    pub(super) fn read_bases(&mut self, options: &mut Options) -> Result<(), SettingError> {
        let bases = options.take("base", Syntax::List, |value| {
            let items = match value {
                Value::Object(map) => map.iter().map(|pair| serde_json::json!(pair)).collect(),
                list => values::items(list)?,
            };
            items
                .iter()
                .map(|item| Names::read(item, '=', 2, "a list such as area=B,age=40"))
                .collect()
        })?;
        self.bases = bases.unwrap_or_default();
        Ok(())
    }

    /// `dataset`, with all this asked of it.
    pub(crate) fn apply<'a>(&self, mut dataset: Dataset<'a>) -> Result<Dataset<'a>, DataError> {
        let columns: Vec<String> =
            dataset.schema().columns.iter().map(|column| column.name.clone()).collect();
        let auto = self.is_auto && dataset.schema().sparse.is_empty();
        let smooth = self.smooth.clone().unwrap_or(Pick { named: Vec::new(), auto });
        let mut interact = Pick { named: Vec::new(), auto };
        if let Some(given) = &self.interact {
            interact = Pick {
                named: given.named.iter().map(|names| names.among(&columns, 3)).collect(),
                auto: given.auto,
            };
        }
        let bands = self.bands.clone().unwrap_or_default();
        let seeks_triples = self.order.map_or(self.is_auto, |order| order == 3);
        dataset = dataset.with_terms(TermRequest { smooth, interact, seeks_triples, bands })?;
        dataset = dataset.with_weight_rules(self.rules.clone());
        if let Some(class) = &self.positive {
            dataset = dataset.with_positive(class)?;
        }
        for pair in &self.bases {
            let names = pair.among(&columns, 1);
            dataset = dataset.with_base(&names[0], &names[1])?;
        }
        if let Some(column) = &self.group {
            dataset = dataset.grouped_by_feature(column)?;
        }
        if self.has_independent_rows {
            dataset = dataset.with_independent_rows();
        }
        Ok(dataset)
    }
}

fn read_rules(options: &mut Options) -> Result<WeightRules, SettingError> {
    let mut rules = WeightRules::default();
    options.take("penalty_factor", Syntax::List, |value| {
        for (name, factor) in values::entries(value, "age=0,area=0.5")? {
            rules.penalty_factors.insert(name, values::number(&factor, NOT_NEGATIVE)?);
        }
        Ok(())
    })?;
    options.take("bounds", Syntax::List, |value| {
        for (name, ends) in values::entries(value, "age=0:,power=-1:1")? {
            rules.bounds.insert(name, values::bounds(&ends)?);
        }
        Ok(())
    })?;
    options.take("monotone", Syntax::List, |value| {
        for (name, word) in values::entries(value, "age=up,price=down")? {
            let direction = match word {
                _ if values::is_word(&word, "up") => Direction::Up,
                _ if values::is_word(&word, "down") => Direction::Down,
                _ => return Err(values::invalid("up or down for each column", &word)),
            };
            rules.monotone.insert(name, direction);
        }
        Ok(())
    })?;
    rules.non_negative = options.switch("non_negative", false)?;
    let has_negative_upper =
        rules.bounds.values().any(|bounds| bounds.upper.is_some_and(|upper| upper < 0.0));
    SettingError::refuse_if(
        rules.non_negative && has_negative_upper,
        "bounds",
        "and `non_negative` cross: an upper bound is below zero",
    )?;
    Ok(rules)
}
