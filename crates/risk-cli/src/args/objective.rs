//! Flags that say what to minimise.

use std::collections::BTreeSet;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum};
use risk_data::{DataError, Dataset, OffsetKind, WeightRules};
use risk_fit::{Bounds, Estimator, L1By, Link, LossKind, Reduction, suitable_loss};
use risk_optim::Descent;

use super::parse::{self, Named};
use crate::failure::Failure;

fn loss_names() -> impl TypedValueParser<Value = LossKind> {
    let names = LossKind::ALL.iter().map(|loss| loss.description().name);
    PossibleValuesParser::new(names)
        .try_map(|name| LossKind::named(&name).ok_or("no loss has that name"))
}

#[derive(Debug, Clone, Copy, PartialEq, ValueEnum)]
enum Reduce {
    Mean,
    Sum,
}

#[derive(Debug, Clone, Copy, PartialEq, ValueEnum)]
enum By {
    /// Each weight by itself
    Feature,
    /// All of a column's weights together: the group lasso
    Column,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Objective")]
pub struct ObjectiveArgs {
    /// The loss [default: logistic or softmax for a text, 0/1 or ±1 target, otherwise squared]
    #[arg(long, ignore_case = true, value_parser = loss_names())]
    loss: Option<LossKind>,
    /// Where the Huber loss turns linear [default: 1.345 robust standard deviations]
    #[arg(long, value_name = "DELTA", value_parser = parse::positive, allow_hyphen_values = true)]
    huber_delta: Option<f64>,
    /// The variance grows as the mean to this power, between 1 and 2 [default: 1.5]
    #[arg(long, value_name = "P", value_parser = parse::tweedie_power, allow_hyphen_values = true)]
    tweedie_power: Option<f64>,
    /// Of two classes, the one whose odds are modelled [default: the last in order]
    #[arg(long, value_name = "CLASS", allow_hyphen_values = true)]
    positive: Option<String>,
    /// The share of the penalty that is L1: 0 for ridge, 1 for the lasso
    #[arg(long, value_name = "R", default_value = "0", value_parser = parse::fraction)]
    #[arg(allow_hyphen_values = true)]
    l1_ratio: f64,
    /// What the L1 part keeps or drops [default: feature]
    #[arg(long, value_name = "UNIT", ignore_case = true)]
    l1_by: Option<By>,
    /// Multiply the penalty of these columns. 0 leaves one free, so that it is always kept
    #[arg(long, value_name = "A=0,B=0.5", value_parser = parse::factors)]
    penalty_factor: Vec<Named<f64>>,
    /// Limit the weights of these columns, in the file's units
    #[arg(long, value_name = "A=0:,B=-1:1", value_parser = parse::bounds)]
    bounds: Vec<Named<Bounds>>,
    /// Allow no weight below zero
    #[arg(long)]
    non_negative: bool,
    /// How row losses are combined. λ and step sizes do not carry over
    #[arg(long, default_value = "mean")]
    reduction: Reduce,
    /// Fit no bias. Features are then scaled but not centred
    #[arg(long)]
    no_bias: bool,
    /// Penalise the weights of the columns as they are
    #[arg(long)]
    no_standardize: bool,
}

impl ObjectiveArgs {
    pub fn validate(
        &self,
        descent: Option<&Descent>,
        offset: Option<OffsetKind>,
    ) -> Result<(), Failure> {
        let (factors, bounds) = (self.penalty_factor.concat(), self.bounds.concat());
        let is_log = self.loss.is_some_and(|loss| loss.description().link == Link::Log);
        let is_negative =
            |(_, bounds): &(String, Bounds)| bounds.upper.is_some_and(|upper| upper < 0.0);
        let faults = [
            (
                self.huber_delta.is_some() && self.loss != Some(LossKind::Huber),
                "--huber-delta applies only to --loss huber",
            ),
            (
                self.tweedie_power.is_some() && self.loss != Some(LossKind::Tweedie),
                "--tweedie-power applies only to --loss tweedie",
            ),
            (
                self.positive.is_some() && self.loss.is_some_and(|loss| loss != LossKind::Logistic),
                "--positive applies only to --loss logistic",
            ),
            (
                offset == Some(OffsetKind::Exposure) && !is_log,
                "--exposure applies only to --loss poisson, gamma or tweedie; --offset adds a column to any score",
            ),
            (
                self.l1_ratio > 0.0 && descent.is_some(),
                "--l1-ratio applies only to --solver auto: an L1 term has no gradient at zero for descent to follow",
            ),
            (
                self.l1_by.is_some() && self.l1_ratio == 0.0,
                "--l1-by needs an L1 part: add --l1-ratio 1, or any ratio above 0",
            ),
            (
                descent.is_some() && !self.rules().is_empty(),
                "--penalty-factor, --bounds and --non-negative apply only to --solver auto",
            ),
            (repeats_a_name(&factors), "--penalty-factor names a column twice"),
            (repeats_a_name(&bounds), "--bounds names a column twice"),
            (
                self.non_negative && bounds.iter().any(is_negative),
                "--bounds and --non-negative cross: an upper bound is below zero",
            ),
        ];
        faults.into_iter().try_for_each(|(is_wrong, message)| Failure::refuse_if(is_wrong, message))
    }

    fn rules(&self) -> WeightRules {
        WeightRules {
            penalty_factors: self.penalty_factor.concat().into_iter().collect(),
            bounds: self.bounds.concat().into_iter().collect(),
            non_negative: self.non_negative,
        }
    }

    pub fn has_loss(&self) -> bool {
        self.loss.is_some()
    }

    /// `dataset` with what these flags ask of its columns and classes.
    pub fn applied_to<'a>(&self, dataset: Dataset<'a>) -> Result<Dataset<'a>, DataError> {
        let dataset = dataset.with_weight_rules(self.rules());
        match &self.positive {
            Some(class) => dataset.with_positive(class),
            None => Ok(dataset),
        }
    }

    pub fn estimator(&self, dataset: &Dataset, descent: Option<Descent>) -> Estimator {
        let mut loss =
            risk_fit::LossSpec::from(self.loss.unwrap_or_else(|| suitable_loss(dataset)));
        for (parameter, value) in [
            (risk_fit::Huber::DELTA, self.huber_delta),
            (risk_fit::Tweedie::POWER, self.tweedie_power),
        ] {
            if let Some(value) = value {
                loss = loss.with(&parameter, value).unwrap_or(loss);
            }
        }
        Estimator {
            loss,
            l1_ratio: self.l1_ratio,
            l1_by: if self.l1_by == Some(By::Column) { L1By::Column } else { L1By::Feature },

            threshold: None,
            bias: !self.no_bias,
            standardize: !self.no_standardize,
            reduction: if self.reduction == Reduce::Sum { Reduction::Sum } else { Reduction::Mean },
            descent,
        }
    }
}

fn repeats_a_name<T>(settings: &Named<T>) -> bool {
    settings.iter().map(|(name, _)| name).collect::<BTreeSet<_>>().len() < settings.len()
}
