//! What to fit, apart from λ.

use std::sync::Arc;

use risk_core::{
    CoreError, ElasticNet, GroupLasso, Link, LossKind, LossSpec, Reduction, SeparablePenalty,
};
use risk_data::{Dataset, Offset, WeightRules};
use risk_optim::Descent;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::error::{Fault, SettingError};
use super::intervals::Intervals;
use super::options::Options;
use super::values::{self, BELOW_ONE, FRACTION, Range};

/// A loss, a kind of penalty and a solver.
///
/// Levels, the means that fill missing values and scaling are learnt from the training rows of each
/// fit. What concerns particular columns, such as their terms, penalty factors and bounds, is asked of the [`Dataset`].
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Estimator {
    /// The loss, with any parameters. The default is squared.
    #[serde(flatten)]
    pub loss: LossSpec,
    /// The share of the penalty that is L1: 0 (the default) for ridge, 1 for the lasso.
    pub l1_ratio: f64,
    /// Whether the L1 part takes each weight by itself (the default), or a column's together.
    #[serde(default)]
    pub l1_by: L1By,
    /// The probability above which the positive one of two classes is predicted. `None` predicts the likelier.
    #[serde(skip)]
    pub threshold: Option<Threshold>,
    /// Whether the model has an intercept, which is called its bias. The default is true.
    pub bias: bool,
    /// Whether the penalty is on the weights of standardised numbers. The default is true.
    /// Indicators are never scaled, nor are sparse features unless a cluster's census asks for it.
    pub standardize: bool,
    /// Whether row losses are averaged (the default) or summed.
    #[serde(rename = "sum_reduction", with = "is_sum")]
    pub reduction: Reduction,
    /// A first-order method to use in place of the exact solver.
    #[serde(skip)]
    pub descent: Option<Descent>,
    /// Whether each effect gets a standard error and an interval, and which. By default none does.
    #[serde(skip)]
    pub intervals: Option<Intervals>,
}

/// What the L1 part of the penalty keeps or drops.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum L1By {
    /// Each weight by itself.
    #[default]
    Feature,
    /// All of a column's weights together, for all outputs: the group lasso. A curve goes with its
    /// column, and a product by itself.
    Column,
}

/// The probability above which the positive class is predicted.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Threshold {
    /// This one.
    At(f64),
    /// The one with the best F1 of the positive class, on a sweep's held-out rows.
    F1,
    /// The one with the best mean of the two classes' recalls, on the same rows.
    Balanced,
}

impl Default for Estimator {
    fn default() -> Self {
        Self::new(LossKind::Squared)
    }
}

impl Estimator {
    /// `loss` with a ridge penalty, an intercept, standardised features and the exact solver.
    pub fn new(loss: impl Into<LossSpec>) -> Self {
        Self {
            loss: loss.into(),
            l1_ratio: 0.0,
            l1_by: L1By::Feature,
            threshold: None,
            bias: true,
            standardize: true,
            reduction: Reduction::Mean,
            descent: None,
            intervals: None,
        }
    }

    /// Least squares with the lasso's penalty.
    pub fn lasso() -> Self {
        Self { l1_ratio: 1.0, ..Self::default() }
    }

    /// Whether any of the penalty is L1, so that weights can be exactly zero.
    pub fn has_l1(&self) -> bool {
        self.l1_ratio > 0.0
    }

    /// Whether its loss has curvature in only some rows, which makes every fit slow.
    pub(crate) fn is_robust(&self) -> bool {
        self.loss.build().is_robust()
    }

    /// Whether the penalty is a ridge on standardised weights, as the search for terms takes it to be.
    pub(crate) fn has_plain_ridge(&self) -> bool {
        !self.has_l1() && self.standardize
    }

    /// All but the loss, the threshold and the descent.
    pub(super) fn read(options: &mut Options, loss: LossSpec) -> Result<Self, SettingError> {
        let usual = Self::new(loss);
        let units = [("feature", L1By::Feature), ("column", L1By::Column)];
        let reductions = [("mean", Reduction::Mean), ("sum", Reduction::Sum)];
        Ok(Self {
            l1_ratio: options.number("l1_ratio", FRACTION)?.unwrap_or(usual.l1_ratio),
            l1_by: options.choice("l1_by", &units)?.unwrap_or(usual.l1_by),
            bias: options.switch("bias", usual.bias)?,
            standardize: options.switch("standardize", usual.standardize)?,
            reduction: options.choice("reduction", &reductions)?.unwrap_or(usual.reduction),
            ..usual
        })
    }

    /// Refuses settings that do not suit each other, or these `rules` and this `offset`.
    pub(crate) fn refuse_conflicts(
        &self,
        rules: &WeightRules,
        offset: Option<&Offset>,
    ) -> Result<(), SettingError> {
        if let Some(intervals) = self.intervals {
            intervals.suit(self)?;
        }
        let link = self.loss.description().link;
        let descends = self.descent.is_some();
        let exact_only = "applies only to `solver=auto`";
        SettingError::refuse_if(
            descends && self.loss.build().width().is_some(),
            "loss",
            "quantile has a kink, so it is L-smooth for no L and no step size is safe; fit it with `solver=auto`",
        )?;
        if self.loss.kind() == LossKind::Cox {
            let is_exposed = offset.is_some_and(Offset::is_exposure);
            for (is_there, setting, reason) in [
                (
                    descends,
                    "loss",
                    "cox is no sum over rows, so no step size is checked for it and no batch gives its gradient; fit it with `solver=auto`",
                ),
                (!self.bias, "bias", "does not apply to `loss=cox`, which fits none"),
                (
                    is_exposed,
                    "exposure",
                    "does not apply to `loss=cox`, whose target is the time at risk",
                ),
            ] {
                SettingError::refuse_if(is_there, setting, reason)?;
            }
        }
        SettingError::refuse_if(
            descends && self.has_l1(),
            "l1_ratio",
            "applies only to `solver=auto`: an L1 term has no gradient at zero for descent to follow",
        )?;
        SettingError::refuse_if(
            descends && !rules.penalty_factors.is_empty(),
            "penalty_factor",
            exact_only,
        )?;
        SettingError::refuse_if(descends && !rules.bounds.is_empty(), "bounds", exact_only)?;
        SettingError::refuse_if(descends && !rules.monotone.is_empty(), "monotone", exact_only)?;
        SettingError::refuse_if(
            link == Link::Softmax && !rules.monotone.is_empty(),
            "monotone",
            "does not apply to softmax, whose classes have no order",
        )?;
        SettingError::refuse_if(descends && rules.non_negative, "non_negative", exact_only)?;
        SettingError::refuse_if(
            self.l1_by == L1By::Column && !self.has_l1(),
            "l1_by",
            "needs an L1 part: add `l1_ratio=1`, or any ratio above 0",
        )?;
        SettingError::refuse_if(
            offset.is_some_and(Offset::is_exposure) && link != Link::Log,
            "exposure",
            "applies only to a loss with a log link, such as `loss=poisson`; to add a column to any score, name it in `offset`",
        )?;
        SettingError::refuse_if(
            offset.is_some() && link == Link::Softmax,
            "offset",
            "does not apply to softmax, which ignores a shift of every score",
        )
    }

    /// The penalty at λ = 1.
    pub(crate) fn penalty(&self) -> Result<Arc<dyn SeparablePenalty>, CoreError> {
        Ok(match self.l1_by {
            L1By::Feature => Arc::new(ElasticNet::new(1.0, self.l1_ratio)?),
            L1By::Column => Arc::new(GroupLasso::new(1.0, self.l1_ratio)?),
        })
    }

    /// With an exposure e, a row's loss is that of its rate y/e, weighted by e. For a variance power p,
    /// that is the offset ln e with the loss multiplied by e to this power, p − 1.
    pub(crate) fn exposure_power(&self, dataset: &Dataset) -> f64 {
        match self.loss.build().variance_power() {
            Some(power) if dataset.schema().has_exposure() => power - 1.0,
            _ => 0.0,
        }
    }
}

/// The loss with its parameters, unless the target is to decide, and whether it was given as `auto`.
pub(super) fn read_loss(
    options: &mut Options,
    offset: Option<&Offset>,
) -> Result<(Option<LossSpec>, bool), SettingError> {
    let mut names = vec![("auto", None)];
    names.extend(LossKind::ALL.iter().map(|&kind| (kind.description().name, Some(kind))));
    let given = options.choice("loss", &names)?;
    let is_auto = given == Some(None);
    let mut loss = given.flatten().map(LossSpec::from);
    if is_auto && offset.is_some_and(Offset::is_exposure) {
        loss = Some(LossKind::Poisson.into());
    }
    for (owner, parameter) in LossKind::all_parameters() {
        let Some(value) =
            options.number(parameter.name, Range(parameter.is_valid, parameter.expected))?
        else {
            continue;
        };
        loss = loss.and_then(|loss| loss.with(parameter, value).ok());
        let reason = format!("applies only to `loss={}`", owner.description().name);
        SettingError::refuse_if(loss.is_none(), parameter.name, &reason)?;
    }
    Ok((loss, is_auto))
}

impl Threshold {
    /// The probability, unless it is still to be picked.
    pub fn given(self) -> Option<f64> {
        if let Self::At(probability) = self { Some(probability) } else { None }
    }

    pub(crate) fn check(probability: f64) -> Result<f64, CoreError> {
        CoreError::require(
            "the threshold",
            probability,
            (0.0..1.0).contains(&probability),
            "at least 0 and below 1",
        )
    }

    /// Refuses a `loss` that has no positive class.
    pub(crate) fn suit(loss: LossKind) -> Result<(), SettingError> {
        SettingError::refuse_if(
            loss != LossKind::Logistic,
            "threshold",
            "applies only to a target of two classes, with `loss=logistic`",
        )
    }

    /// Refuses a rule, for a job with no held-out rows.
    pub(crate) fn suit_one_fit(threshold: Option<Self>) -> Result<(), SettingError> {
        SettingError::refuse_if(
            threshold.is_some_and(|threshold| threshold.given().is_none()),
            "threshold",
            "can be f1 or balanced only in a sweep, which picks it on held-out rows; give a probability",
        )
    }

    pub(super) fn read(value: &Value) -> Result<Self, Fault> {
        if values::is_word(value, "f1") {
            Ok(Self::F1)
        } else if values::is_word(value, "balanced") {
            Ok(Self::Balanced)
        } else {
            let probability = values::number(value, BELOW_ONE);
            probability.map(Self::At).map_err(|_| {
                values::invalid("a probability between 0 and 1, f1 or balanced", value)
            })
        }
    }
}

/// A model's file has its reduction as a truth value.
mod is_sum {
    use risk_core::Reduction;
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(
        reduction: &Reduction,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        serializer.serialize_bool(*reduction == Reduction::Sum)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Reduction, D::Error> {
        Ok(if bool::deserialize(deserializer)? { Reduction::Sum } else { Reduction::Mean })
    }
}
