//! A setting that is refused, as data that any front end can put in its own words.

use std::fmt;

use super::dialect::{Dialect, PlainNames};

/// Which setting is refused, and why.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SettingError {
    /// Its name, as [`Options`](super::Options) has it.
    pub setting: String,
    /// What is wrong with it.
    pub fault: Fault,
}

/// What is wrong with a setting.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fault {
    /// No setting has that name, though one with a name like it may exist.
    Unknown(Option<&'static str>),
    /// The value is not one that it takes.
    Invalid {
        /// What it takes.
        expected: String,
        /// The value.
        found: String,
        /// Whether the value is of another type altogether, such as a word for a number.
        is_wrong_type: bool,
    },
    /// It does not suit the other settings, or the data. This is the rest of a sentence about it, as a
    /// [template](Dialect::spell).
    Conflict(String),
}

impl SettingError {
    /// `setting`, and the rest of a sentence that says why it cannot apply.
    pub fn conflict(setting: &str, reason: &str) -> Self {
        Self { setting: setting.to_owned(), fault: Fault::Conflict(reason.to_owned()) }
    }

    /// That [`conflict`](Self::conflict), if it `arises`.
    ///
    /// # Errors
    /// If it does.
    pub fn refuse_if(arises: bool, setting: &str, reason: &str) -> Result<(), Self> {
        if arises { Err(Self::conflict(setting, reason)) } else { Ok(()) }
    }

    /// A sentence, without its full stop.
    pub fn describe(&self, dialect: &dyn Dialect) -> String {
        let spelt = |name: &str| dialect.setting(name, None).unwrap_or_else(|| name.to_owned());
        let setting = spelt(&self.setting);
        match &self.fault {
            Fault::Unknown(None) => format!("there is no setting '{}'", self.setting),
            Fault::Unknown(Some(near)) => {
                format!("there is no setting '{}'. Did you mean '{}'?", self.setting, spelt(near))
            }
            Fault::Invalid { expected, found, .. } => {
                format!("{setting} must be {expected}, not {found}")
            }
            Fault::Conflict(reason) => {
                let reason = dialect.spell(reason).or_else(|| PlainNames.spell(reason));
                format!("{setting} {}", reason.unwrap_or_default())
            }
        }
    }
}

impl fmt::Display for SettingError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.describe(&PlainNames))
    }
}

impl std::error::Error for SettingError {}
