//! Choosing a loss at run time, and checking that the targets suit it.

use risk_core::{Curvature, HalfSquared, Huber, Logistic, Loss, NewtonLoss, Poisson, Softmax};
use risk_data::Dataset;
use serde::{Deserialize, Serialize};

use crate::FitError;

/// The loss of a fit.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LossKind {
    /// Half the squared error: ridge, lasso and elastic-net regression.
    #[default]
    Squared,
    /// Two classes, of which the last is positive.
    Logistic,
    /// Any number of classes.
    Softmax,
    /// Squared near zero and linear beyond, for targets with outliers.
    Huber,
    /// Counts, with a log link.
    Poisson,
}

impl LossKind {
    /// Classification for a target of labels, 0/1 or ±1, and squared loss for any other number.
    pub fn suiting(dataset: &Dataset) -> Self {
        let is_within = |pair: [f64; 2]| {
            dataset.target_values().is_some_and(|values| values.iter().all(|v| pair.contains(v)))
        };
        match &dataset.schema().classes {
            Some(classes) if classes.len() > 2 => Self::Softmax,
            Some(_) => Self::Logistic,
            None if is_within([0.0, 1.0]) || is_within([-1.0, 1.0]) => Self::Logistic,
            None => Self::Squared,
        }
    }

    /// Whether the target is a class.
    pub fn is_classification(self) -> bool {
        matches!(self, Self::Logistic | Self::Softmax)
    }

    /// `dataset` with its target as this loss takes it.
    pub(crate) fn prepare<'a>(self, dataset: &Dataset<'a>) -> Result<Dataset<'a>, FitError> {
        let mut dataset = dataset.clone();
        if self.is_classification() {
            dataset = dataset.with_classes()?;
        }
        let target = dataset.schema().targets.first().cloned().unwrap_or_default();
        match (self, dataset.schema().classes.as_deref()) {
            (_, Some(_)) if !self.is_classification() => Err(FitError::TextTarget(target)),
            (_, Some([class])) => Err(FitError::SingleClass { target, class: class.clone() }),
            (Self::Logistic, Some(classes)) if classes.len() > 2 => {
                Err(FitError::NotBinary { target, classes: classes.len() })
            }
            (Self::Poisson, _) => check_counts(&dataset).map(|()| dataset),
            _ => Ok(dataset),
        }
    }
}

fn check_counts(dataset: &Dataset) -> Result<(), FitError> {
    let (features, targets) = (dataset.schema().features(), &dataset.schema().targets);
    let (mut position, mut has_events) = (0, vec![false; targets.len()]);
    let counts_of = |piece: &risk_data::Piece| {
        let mut counts: Vec<f64> = Vec::new();
        piece.for_each_tile(|tile| {
            let rows = tile.values.chunks_exact(features + targets.len());
            counts.extend(rows.flat_map(|row| &row[features..]));
            Ok::<(), FitError>(())
        })?;
        Ok(counts)
    };
    dataset.all().scan(64, counts_of, |_, counts| {
        for value in counts {
            let (row, output) = (position / targets.len(), position % targets.len());
            if value < 0.0 {
                let (line, target) = (dataset.line_of(row), targets[output].clone());
                return Err(FitError::NegativeCount { row, line, target, value });
            }
            has_events[output] |= value > 0.0;
            position += 1;
        }
        Ok(())
    })?;
    let empty = targets.iter().zip(has_events).find(|(_, has_events)| !has_events);
    empty.map_or(Ok(()), |(target, _)| Err(FitError::AllZeroCounts(target.clone())))
}

/// A [`LossKind`] with its settings.
#[derive(Debug, Clone, Copy)]
pub(crate) enum ChosenLoss {
    Squared,
    Logistic,
    Softmax,
    Huber(Huber),
    Poisson,
}

impl ChosenLoss {
    /// `huber_delta` is needed only for [`LossKind::Huber`].
    pub(crate) fn new(kind: LossKind, huber_delta: Option<f64>) -> Result<Self, FitError> {
        Ok(match kind {
            LossKind::Squared => Self::Squared,
            LossKind::Logistic => Self::Logistic,
            LossKind::Softmax => Self::Softmax,
            LossKind::Huber => Self::Huber(Huber::new(huber_delta.unwrap_or(f64::NAN))?),
            LossKind::Poisson => Self::Poisson,
        })
    }

    /// The error that people are shown for a row's `loss`: the plain squared error, the deviance
    /// of a count, or else the loss itself. A mean loss gives the mean error.
    pub(crate) fn error(self, loss: f64, least_loss: f64) -> f64 {
        if matches!(self, Self::Squared | Self::Poisson) {
            2.0 * (loss - least_loss).clamp(0.0, f64::INFINITY)
        } else {
            loss
        }
    }

    /// The least that a row with these `targets` can lose.
    pub(crate) fn least_loss(self, targets: &[f64]) -> f64 {
        let least = |&target: &f64| -Poisson.conjugate(&[0.0], &[target]);
        if matches!(self, Self::Poisson) { targets.iter().map(least).sum() } else { 0.0 }
    }

    /// Writes the loss's m `targets` for a dataset's row, in which a class is a position.
    pub(crate) fn write_targets(self, given: &[f64], targets: &mut [f64]) {
        if matches!(self, Self::Softmax) {
            let is_given = |class: usize| f64::from(given[0] == class as f64);
            targets.iter_mut().enumerate().for_each(|(class, target)| *target = is_given(class));
        } else {
            targets.copy_from_slice(given);
        }
    }

    /// Replaces `response` by what `scores` predict: values, rates, or a probability for each class.
    pub(crate) fn respond(self, scores: &[f64], response: &mut Vec<f64>) {
        response.clear();
        response.extend(scores);
        match self {
            Self::Squared | Self::Huber(_) => {}
            Self::Poisson => response.iter_mut().for_each(|score| *score = score.exp()),
            Self::Softmax => drop(Softmax::probabilities(scores, response)),
            Self::Logistic => {
                response.splice(.., [-scores[0], scores[0]].map(Logistic::probability));
            }
        }
    }

    fn inner(&self) -> &dyn NewtonLoss {
        match self {
            Self::Squared => &HalfSquared,
            Self::Logistic => &Logistic,
            Self::Softmax => &Softmax,
            Self::Huber(huber) => huber,
            Self::Poisson => &Poisson,
        }
    }
}

impl Loss for ChosenLoss {
    /// Spelt out, so that each loss is inlined into the SIMD kernel.
    #[inline(always)]
    fn value_and_gradient(&self, scores: &[f64], targets: &[f64], gradient: &mut [f64]) -> f64 {
        match self {
            Self::Squared => HalfSquared.value_and_gradient(scores, targets, gradient),
            Self::Logistic => Logistic.value_and_gradient(scores, targets, gradient),
            Self::Softmax => Softmax.value_and_gradient(scores, targets, gradient),
            Self::Huber(huber) => huber.value_and_gradient(scores, targets, gradient),
            Self::Poisson => Poisson.value_and_gradient(scores, targets, gradient),
        }
    }

    #[inline(always)]
    fn values_and_gradients(
        &self,
        scores: &[f64],
        targets: &[f64],
        gradients: &mut [f64],
        values: &mut [f64],
    ) {
        match self {
            Self::Softmax => Softmax.values_and_gradients(scores, targets, gradients, values),
            _ => self.inner().values_and_gradients(scores, targets, gradients, values),
        }
    }

    fn curvature(&self) -> Curvature {
        self.inner().curvature()
    }
}

impl NewtonLoss for ChosenLoss {
    fn hessian(&self, scores: &[f64], targets: &[f64], hessian: &mut [f64]) {
        self.inner().hessian(scores, targets, hessian);
    }

    fn conjugate(&self, dual: &[f64], targets: &[f64]) -> f64 {
        self.inner().conjugate(dual, targets)
    }

    fn check_targets(&self, targets: &[f64]) -> Result<(), &'static str> {
        self.inner().check_targets(targets)
    }

    fn link(&self, mean_targets: &mut [f64]) {
        self.inner().link(mean_targets);
    }

    fn is_shift_invariant(&self) -> bool {
        self.inner().is_shift_invariant()
    }
}
