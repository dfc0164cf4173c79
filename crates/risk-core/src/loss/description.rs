//! What each listed loss says of itself: its names, its link and its parameters.

use crate::CoreError;

/// What a loss predicts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TargetKind {
    /// One number for each output.
    Numbers,
    /// Just one number.
    Number,
    /// The time until an event, which may be censored.
    Time,
    /// One of two classes, from the score of the second.
    TwoClasses,
    /// One of any number of classes, from a score for each.
    Classes,
}

/// What a loss's scores are, in terms of what it predicts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Link {
    /// The prediction itself.
    Identity,
    /// Its logarithm, so that eʷ multiplies the prediction.
    Log,
    /// The logarithm of the odds, so that eʷ multiplies the odds.
    Logit,
    /// The logarithm of each class's probability, up to a constant.
    Softmax,
}

/// How a loss is named, and how its errors are shown.
#[derive(Debug, Clone, Copy)]
pub struct Description {
    /// Its name in a command and in a saved model.
    pub name: &'static str,
    /// The word before "regression" in a model's title, if any.
    pub title: Option<&'static str>,
    /// What it predicts.
    pub target: TargetKind,
    /// What its scores are.
    pub link: Link,
    /// What its error is called.
    pub error_name: &'static str,
    /// A row's error is this times its loss less the least that it can lose: 2 for a deviance.
    pub error_scale: f64,
    /// Whether the targets' spread around their mean is measured from the rows. A class's follows from its probability.
    pub has_dispersion: bool,
    /// The numbers that shape it.
    pub parameters: &'static [Parameter],
}

/// A number that shapes a loss. Front ends make a flag or a keyword of it, and a saved model keeps it.
#[derive(Debug, Clone, Copy)]
pub struct Parameter {
    /// Its name as a setting, such as `tweedie_power`.
    pub name: &'static str,
    /// What stands before its value in a model's title.
    pub label: &'static str,
    /// What it does, and its default, in a line of help.
    pub help: &'static str,
    /// The values that it may take, in words.
    pub expected: &'static str,
    /// Whether it may take this finite value.
    pub is_valid: fn(f64) -> bool,
    /// Its value when none is given. If it is estimated, plans are made with this.
    pub default: f64,
    /// Whether each fit estimates it from its own rows, when none is given.
    pub is_estimated: bool,
}

impl Parameter {
    /// Passes a valid `value` through.
    ///
    /// # Errors
    /// [`CoreError::InvalidSetting`] for any other.
    pub fn check(&self, value: f64) -> Result<f64, CoreError> {
        CoreError::require(self.name, value, (self.is_valid)(value), self.expected)
    }
}
