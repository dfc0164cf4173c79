//! Matching a loss to a dataset's target.

use ndarray::{ArrayView1, aview1};
use risk_core::{Curvature, LossKind, LossSpec, NewtonLoss, TargetKind};
use risk_data::{Dataset, Place};

use crate::FitError;
use crate::spec::SettingError;

/// Classification for a target of labels, 0/1 or ±1, and squared loss for any other number.
pub fn suitable_loss(dataset: &Dataset) -> LossKind {
    let is_within = |pair: [f64; 2]| {
        dataset
            .target_values()
            .is_some_and(|values| values.iter().all(|value| pair.contains(value)))
    };
    match &dataset.schema().classes {
        _ if dataset.survival().is_some() => LossKind::Cox,
        Some(classes) if classes.len() > 2 => LossKind::Softmax,
        Some(_) => LossKind::Logistic,
        None if is_within([0.0, 1.0]) || is_within([-1.0, 1.0]) => LossKind::Logistic,
        None => LossKind::Squared,
    }
}

/// `dataset` with its target as the loss takes it.
pub(crate) fn prepared<'a>(loss: LossSpec, dataset: &Dataset<'a>) -> Result<Dataset<'a>, FitError> {
    let kind = loss.kind();
    let mut dataset = dataset.clone();
    match (kind == LossKind::Cox, dataset.survival().is_some()) {
        (true, false) => {
            return Err(SettingError::conflict(
                "event",
                "is needed for `loss=cox`: it says which rows were not censored",
            )
            .into());
        }
        (false, true) => {
            return Err(SettingError::conflict("event", "applies only to `loss=cox`").into());
        }
        _ => {}
    }
    if kind.is_classification() {
        dataset = dataset.with_classes()?;
    }
    let target = dataset.schema().targets.first().cloned().unwrap_or_default();
    match (kind.description().target, dataset.schema().classes.as_deref()) {
        (TargetKind::Number, _) if dataset.schema().targets.len() > 1 => {
            let reason = format!("must be one column for `loss={}`", kind.description().name);
            Err(SettingError::conflict("target", &reason).into())
        }
        (TargetKind::Numbers | TargetKind::Number, Some(_)) => Err(FitError::TextTarget(target)),
        (_, Some([class])) => Err(FitError::SingleClass { target, class: class.clone() }),
        (TargetKind::TwoClasses, Some(classes)) if classes.len() > 2 => {
            Err(FitError::NotBinary { target, classes: classes.len() })
        }
        (TargetKind::Numbers | TargetKind::Number, None) => {
            check_numbers(&*loss.build(), &dataset).map(|()| dataset)
        }
        _ => Ok(dataset),
    }
}

/// The value that stands for each class of `dataset`, in the order of a model with this `loss`.
pub(crate) fn class_values(loss: LossKind, dataset: &Dataset) -> Option<Vec<f64>> {
    dataset.class_values().map(|values| in_model_order(loss, dataset, values))
}

/// Adds a row's `given` targets to `targets`, as a loss with so many `outputs` takes them. With the
/// [`class_values`], that is 1 for the row's own class and 0 for the others.
pub(crate) fn push_targets(
    targets: &mut Vec<f64>,
    given: ArrayView1<f64>,
    classes: Option<&[f64]>,
    outputs: usize,
) {
    match classes {
        None => targets.extend(given),
        Some(classes) => {
            let modelled = &classes[classes.len() - outputs..];
            targets.extend(modelled.iter().map(|&class| f64::from(class == given[0])));
        }
    }
}

/// Something for `each` class, with the positive one last if this `loss` has one.
pub(crate) fn in_model_order<T>(loss: LossKind, dataset: &Dataset, each: Vec<T>) -> Vec<T> {
    if loss == LossKind::Logistic { dataset.positive_last(each) } else { each }
}

/// The name of each of a model's m scores.
pub(crate) fn output_names<'a>(
    kind: LossKind,
    targets: &'a [String],
    classes: Option<&'a [String]>,
) -> &'a [String] {
    match (kind.description().target, classes) {
        (TargetKind::TwoClasses, Some([_, positive @ ..])) => positive,
        (_, classes) => classes.unwrap_or(targets),
    }
}

/// Checks one `value` of `target`, in the row at `place`.
pub(crate) fn check_number(
    loss: &dyn NewtonLoss,
    target: &str,
    value: f64,
    place: impl Fn() -> Place,
) -> Result<(), FitError> {
    loss.check_targets(&[value]).map_err(|expected| FitError::UnsuitableTarget {
        place: place(),
        target: target.to_owned(),
        value,
        expected,
    })
}

/// Checks every row, the test rows too.
fn check_numbers(loss: &dyn NewtonLoss, dataset: &Dataset) -> Result<(), FitError> {
    // A spell was checked as it was made.
    if loss.curvature() == Curvature::Identity || dataset.survival().is_some() {
        return Ok(());
    }
    let targets = &dataset.schema().targets;
    let mut largest = vec![f64::MIN; targets.len()];
    let mut check = |values: ArrayView1<f64>, place: &dyn Fn() -> Place| {
        for ((&value, target), largest) in values.iter().zip(targets).zip(&mut largest) {
            check_number(loss, target, value, place)?;
            *largest = largest.max(value);
        }
        Ok::<(), FitError>(())
    };
    if let Some(remote) = dataset.remote_rows() {
        let ends = remote.census.target_range;
        ends.into_iter().try_for_each(|end| check(aview1(&[end]), &|| Place::Unknown))?;
    } else {
        let rows = dataset.all();
        rows.for_all_batches(|batch| {
            let mut rows = (batch.first_row..).zip(batch.targets.rows());
            rows.try_for_each(|(row, values)| check(values, &|| dataset.place_of(row)))
        })?;
    }
    loss.link(&mut largest);
    let empty = targets.iter().zip(largest).find(|&(_, score)| score == f64::NEG_INFINITY);
    empty.map_or(Ok(()), |(target, _)| Err(FitError::AllZeroCounts(target.clone())))
}
