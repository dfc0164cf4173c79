//! The settings of a sweep: which rows are held out, and which λ are tried.

use risk_data::{ColumnRoles, Time, limits};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::error::{Fault, SettingError};
use super::options::{Options, Syntax};
use super::values::{self, NOT_NEGATIVE};

/// How λ is chosen, and the choice tested. [`Sweep`](crate::Sweep) has a method that explains each field.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Validation {
    /// The λ to try, unless they are to come from the data.
    pub lambdas: Option<Vec<f64>>,
    /// How the rows that are not test rows are held out.
    pub scheme: Scheme,
    /// The share of all rows that are test rows.
    pub test_share: f64,
    /// Which λ to take.
    pub selection: Selection,
    /// Seeds the split.
    pub seed: u64,
    /// Whether the final model is fitted on all rows.
    pub refit_on_all: bool,
    /// Whether the weights at every λ are kept.
    pub weight_paths: bool,
    /// Whether the held-out rows are always scored, if there are no test rows.
    pub held_out_scores: bool,
    /// Whether it checks what its score is worth.
    pub audit: bool,
    /// Whether a Poisson fit is tried beside a squared one, if no target is negative.
    pub picks_link: bool,
    /// Whether the model learns from the held-out rows what prediction intervals need.
    pub prediction_intervals: bool,
}

/// How rows are held out.
#[derive(Debug, Clone, PartialEq)]
pub enum Scheme {
    /// In this many folds.
    Folds(usize),
    /// In one validation set, of this share of all rows.
    Share(f64),
    /// Each in turn.
    LeaveOneOut,
    /// As these trials say.
    Trials(Vec<Trial>),
}

/// The rows that one model is fitted on, and those that score it, by their positions.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Trial {
    /// The rows to fit.
    pub training: Vec<usize>,
    /// The rows to score.
    pub validation: Vec<usize>,
}

/// Which λ to take from the validation curve.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Selection {
    /// The one with the least error.
    #[default]
    #[serde(rename = "min")]
    LeastError,
    /// The largest whose error is within one standard error of the least.
    #[serde(rename = "1se")]
    OneStandardError,
}

impl Default for Validation {
    fn default() -> Self {
        Self {
            lambdas: None,
            scheme: Scheme::Folds(5),
            test_share: 0.2,
            selection: Selection::LeastError,
            seed: 0,
            refit_on_all: false,
            weight_paths: false,
            held_out_scores: false,
            audit: true,
            picks_link: false,
            prediction_intervals: false,
        }
    }
}

/// Pairs of settings that cannot both be given.
const EXCLUSIVE: &[[&str; 2]] = &[
    ["split", "folds"],
    ["split", "test"],
    ["fold_column", "folds"],
    ["fold_column", "split"],
    ["fold_column", "group"],
];

impl Validation {
    /// Also gives `roles` the columns that tie rows together, and says whether there are to be no such ties.
    pub(super) fn read(
        options: &mut Options,
        roles: &mut ColumnRoles,
    ) -> Result<(Self, bool), SettingError> {
        for &[one, other] in EXCLUSIVE {
            SettingError::refuse_if(
                options.has(one) && options.has(other),
                one,
                &format!("cannot be used with `{other}`"),
            )?;
        }
        let usual = Self::default();
        let selections = [("min", Selection::LeastError), ("1se", Selection::OneStandardError)];
        let test_share = options.single("test", values::percentage)?;
        let mut validation = Self {
            lambdas: options.take("lambdas", Syntax::List, lambdas)?,
            scheme: options.single("folds", folds)?.unwrap_or(usual.scheme),
            test_share: test_share.unwrap_or(usual.test_share),
            selection: options.choice("select", &selections)?.unwrap_or(usual.selection),
            seed: options.count("seed", 0)?.unwrap_or(usual.seed),
            refit_on_all: options.switch("refit_all", false)?,
            ..usual
        };
        if let Some([validation_share, test_share]) = options.split_shares()? {
            validation.scheme = Scheme::Share(validation_share);
            validation.test_share = test_share;
        }
        roles.fold = options.text("fold_column")?;
        SettingError::refuse_if(
            roles.fold.is_some() && test_share.is_some_and(|share| share > 0.0),
            "test",
            "cannot apply: with `fold_column` there are no test rows",
        )?;
        let has_independent_rows = options.ties(roles)?;
        if validation.scheme == Scheme::LeaveOneOut {
            SettingError::refuse_if(
                roles.group.is_some() || matches!(roles.time, Time::Column(_)),
                "folds",
                "cannot be loo together with `group` or `time`: leave-one-out takes the rows to be independent",
            )?;
            roles.time = Time::None;
        }
        Ok((validation, has_independent_rows))
    }
}

impl Options {
    /// Reads `split`, as the validation and the test rows' shares.
    ///
    /// # Errors
    /// If it is invalid.
    pub fn split_shares(&mut self) -> Result<Option<[f64; 2]>, SettingError> {
        self.single("split", values::shares)
    }

    /// Reads `group` and `time` into `roles`. Returns whether the group is `none`, so that every row stands alone.
    ///
    /// # Errors
    /// If they conflict.
    pub fn ties(&mut self, roles: &mut ColumnRoles) -> Result<bool, SettingError> {
        let is_none = |name: &String| name.eq_ignore_ascii_case("none");
        roles.group = self.text("group")?;
        let is_independent = roles.group.take_if(|name| is_none(name)).is_some();
        roles.time = match self.text("time")? {
            Some(name) if is_none(&name) => Time::None,
            Some(_) if roles.group.is_some() => {
                return Err(SettingError::conflict("time", "cannot be used with `group`"));
            }
            Some(_) if roles.fold.is_some() => {
                return Err(SettingError::conflict("time", "cannot be used with `fold_column`"));
            }
            Some(name) => Time::Column(name),
            None => Time::Sorted,
        };
        Ok(is_independent)
    }
}

fn lambdas(value: &Value) -> Result<Vec<f64>, Fault> {
    let items = values::items(value)?;
    if items.is_empty() {
        return Err(values::invalid("a list of one or more", value));
    }
    items.iter().map(|item| values::number(item, NOT_NEGATIVE)).collect()
}

fn folds(value: &Value) -> Result<Scheme, Fault> {
    match values::count(value, 2) {
        Ok(count) if count <= limits::FOLDS as u64 => Ok(Scheme::Folds(count as usize)),
        _ if values::is_word(value, "loo") => Ok(Scheme::LeaveOneOut),
        _ => Err(values::invalid(&format!("from 2 to {}, or loo", limits::FOLDS), value)),
    }
}
