//! Settings by name, as a front end gathers them.

use serde::Deserialize;
use serde_json::{Map, Value};

use super::error::{Fault, SettingError};
use super::values::{self, Range};

/// Settings that are not checked yet: a name for each, such as `l1_ratio`, and any JSON value.
///
/// Reading a setting takes it out, so what is [left](Self::finish) was not understood. A null is no value.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(from = "Map<String, Value>")]
pub struct Options {
    values: Map<String, Value>,
    read: Vec<Setting>,
}

/// A setting that something has asked [`Options`] for.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Setting {
    /// Its name.
    pub name: &'static str,
    /// The kind of value that it takes.
    pub syntax: Syntax,
}

/// The kind of value that a setting takes.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Syntax {
    /// True or false.
    Switch {
        /// Which it is when it is not given.
        default: bool,
    },
    /// One value.
    Single,
    /// Any number of values.
    List,
    /// One of these words. Each comes with any others that mean the same.
    Choice(Vec<Vec<&'static str>>),
}

impl From<Map<String, Value>> for Options {
    fn from(values: Map<String, Value>) -> Self {
        let mut options = Self::default();
        for (name, value) in values {
            options.set(&name, value);
        }
        options
    }
}

impl Options {
    /// Gives a setting its `value`. A switch can also be turned off under its name with `no_` before it.
    pub fn set(&mut self, name: &str, value: impl Into<Value>) -> &mut Self {
        match (name.strip_prefix("no_"), value.into()) {
            (_, Value::Null) => None,
            (Some(switch), Value::Bool(is_off)) => {
                self.values.insert(switch.to_owned(), (!is_off).into())
            }
            (_, value) => self.values.insert(name.to_owned(), value),
        };
        self
    }

    /// The settings that have been asked for so far, whether or not they were given.
    pub fn settings(&self) -> &[Setting] {
        &self.read
    }

    /// Ends the reading.
    ///
    /// # Errors
    /// If a setting was given that nothing asked for.
    pub fn finish(self) -> Result<(), SettingError> {
        let Some(name) = self.values.keys().next() else { return Ok(()) };
        let distance = |known: &&str| strsim::osa_distance(name, known);
        let nearest = self.read.iter().map(|setting| setting.name).min_by_key(distance);
        let near = nearest.filter(|known| 3 * distance(known) <= name.len());
        Err(SettingError { setting: name.clone(), fault: Fault::Unknown(near) })
    }

    /// Reads a truth value.
    ///
    /// # Errors
    /// If it is anything else.
    pub fn switch(&mut self, name: &'static str, default: bool) -> Result<bool, SettingError> {
        let truth = |value: &Value| {
            value.as_bool().ok_or_else(|| values::wrong_type("true or false", value))
        };
        Ok(self.take(name, Syntax::Switch { default }, truth)?.unwrap_or(default))
    }

    /// Reads one name, word or path.
    ///
    /// # Errors
    /// If it is anything else.
    pub fn text(&mut self, name: &'static str) -> Result<Option<String>, SettingError> {
        self.single(name, values::text)
    }

    /// Reads a list of names.
    ///
    /// # Errors
    /// If it is anything else.
    pub fn names(&mut self, name: &'static str) -> Result<Option<Vec<String>>, SettingError> {
        self.take(name, Syntax::List, |list| {
            values::items(list)?.iter().map(values::text).collect()
        })
    }

    /// Reads a whole number.
    ///
    /// # Errors
    /// Unless it is one, and `least` or more.
    pub fn count(&mut self, name: &'static str, least: u64) -> Result<Option<u64>, SettingError> {
        self.single(name, |value| values::count(value, least))
    }

    pub(super) fn size(
        &mut self,
        name: &'static str,
        least: u64,
    ) -> Result<Option<usize>, SettingError> {
        Ok(self.count(name, least)?.map(|count| count.try_into().unwrap_or(usize::MAX)))
    }

    pub(super) fn number(
        &mut self,
        name: &'static str,
        range: Range,
    ) -> Result<Option<f64>, SettingError> {
        self.single(name, |value| values::number(value, range))
    }

    /// Reads one of some words, in any letter case. Those with the same meaning stand together, the usual one first.
    pub(super) fn choice<T: Copy + PartialEq>(
        &mut self,
        name: &'static str,
        choices: &[(&'static str, T)],
    ) -> Result<Option<T>, SettingError> {
        let mut words: Vec<Vec<&str>> = Vec::new();
        for synonyms in choices.chunk_by(|one, next| one.1 == next.1) {
            words.push(synonyms.iter().map(|&(word, _)| word).collect());
        }
        let usual: Vec<&str> = words.iter().map(|synonyms| synonyms[0]).collect();
        self.take(name, Syntax::Choice(words), |value| {
            match choices.iter().find(|(word, _)| values::is_word(value, word)) {
                Some(&(_, meaning)) => Ok(meaning),
                None => Err(values::invalid(&format!("one of {}", usual.join(", ")), value)),
            }
        })
    }

    pub(super) fn single<T>(
        &mut self,
        name: &'static str,
        parse: impl FnOnce(&Value) -> Result<T, Fault>,
    ) -> Result<Option<T>, SettingError> {
        self.take(name, Syntax::Single, parse)
    }

    pub(super) fn take<T>(
        &mut self,
        name: &'static str,
        syntax: Syntax,
        parse: impl FnOnce(&Value) -> Result<T, Fault>,
    ) -> Result<Option<T>, SettingError> {
        self.read.push(Setting { name, syntax });
        let Some(value) = self.values.shift_remove(name) else { return Ok(None) };
        parse(&value).map(Some).map_err(|fault| SettingError { setting: name.to_owned(), fault })
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.values.get(name).is_some_and(|value| *value != Value::Bool(false))
    }
}
