//! The settings for standard errors and intervals.

use risk_core::Curvature;
use risk_data::text::find_names;
use risk_data::{ColumnRoles, Time};
use risk_optim::Errors;

use super::columns::ColumnSpec;
use super::error::SettingError;
use super::estimator::Estimator;
use super::options::Options;
use super::values::Range;

const LEVEL: Range = Range(|level| 0.0 < level && level < 1.0, "between 0 and 1, such as 0.95");

/// Asks for a standard error and an interval for each effect. A dataset's groups are taken as clusters.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Intervals {
    /// Their confidence. The default is 0.95.
    pub level: f64,
    /// Which standard errors. The default is robust ones.
    pub errors: Errors,
    /// Whether to go without them if they would be dear. The default is false.
    pub only_if_cheap: bool,
}

impl Default for Intervals {
    fn default() -> Self {
        Self { level: 0.95, errors: Errors::Robust, only_if_cheap: false }
    }
}

impl Intervals {
    /// Any of its settings asks for intervals. A cluster becomes the group: of `roles` or, if it is a feature too, of `columns`.
    pub(super) fn read(
        options: &mut Options,
        roles: &mut ColumnRoles,
        columns: &mut ColumnSpec,
    ) -> Result<Option<Self>, SettingError> {
        let is_asked = options.switch("intervals", false)?;
        let level = options.number("level", LEVEL)?;
        let errors =
            options.choice("errors", &[("robust", Errors::Robust), ("model", Errors::Model)])?;
        let cluster = options.text("cluster")?;
        if let Some(cluster) = &cluster {
            let conflicts = [
                (errors == Some(Errors::Model), "applies only to `errors=robust`"),
                (
                    roles.group.as_ref().is_some_and(|group| group != cluster),
                    "must be the same column as `group`",
                ),
                (
                    matches!(roles.time, Time::Column(_)),
                    "keeps its rows together, and so cannot be used with `time`",
                ),
                (
                    roles.fold.is_some(),
                    "keeps its rows together, and so cannot be used with `fold_column`",
                ),
            ];
            for (is_there, reason) in conflicts {
                SettingError::refuse_if(is_there, "cluster", reason)?;
            }
            if roles
                .features
                .as_ref()
                .is_some_and(|features| find_names(features, &[cluster]).is_ok())
            {
                roles.categorical.push(cluster.clone());
                roles.group = None;
                columns.group = Some(cluster.clone());
            } else {
                roles.group = Some(cluster.clone());
            }
        }
        let usual = Self::default();
        let is_asked = is_asked || level.is_some() || errors.is_some() || cluster.is_some();
        Ok(is_asked.then(|| Self {
            level: level.unwrap_or(usual.level),
            errors: errors.unwrap_or(usual.errors),
            ..usual
        }))
    }

    /// Refuses an `estimator` that they cannot be given for.
    pub(super) fn suit(self, estimator: &Estimator) -> Result<(), SettingError> {
        SettingError::refuse_if(!LEVEL.0(self.level), "level", &format!("must be {}", LEVEL.1))?;
        SettingError::refuse_if(
            estimator.descent.is_some(),
            "intervals",
            "applies only to `solver=auto`, since a descent may stop short of the optimum",
        )?;
        let loss = estimator.loss.build();
        let has_variance = !estimator.loss.description().has_dispersion
            || loss.variance_power().is_some()
            || loss.is_for_counts()
            || loss.curvature() == Curvature::Identity;
        SettingError::refuse_if(
            self.errors == Errors::Model && !has_variance,
            "errors",
            "must be robust for this loss, which has no variance of its own",
        )
    }
}
