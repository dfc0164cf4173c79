//! The errors of many models on held-out rows, from one pass over them.

use ndarray::{Array2, ArrayView1, ArrayView2, Axis, s};
use risk_core::Loss;
use risk_data::{Piece, Subset};
use risk_grad::Affine;

use super::holes::{Observed, fill};
use crate::loss::ChosenLoss;
use crate::scores::Means;
use crate::{Estimate, FitError};

/// Each model's mean error on `rows`, and the total weight of the rows.
pub(super) fn errors(
    rows: &Subset,
    models: &[Affine],
    holes: &[Observed],
    loss: ChosenLoss,
) -> Result<(Vec<Estimate>, f64), FitError> {
    let schema = rows.dataset().schema();
    let (features, outputs) = (schema.features(), models.first().map_or(1, Affine::outputs));
    let width = features + schema.targets.len();
    // Sparse models on wide data use few of the features between them.
    let mut is_used = vec![false; features];
    for weights in models.iter().flat_map(|model| model.split().0.chunks_exact(features)) {
        is_used.iter_mut().zip(weights).for_each(|(is_used, &weight)| *is_used |= weight != 0.0);
    }
    let used: Vec<usize> = (0..features).filter(|&feature| is_used[feature]).collect();
    let stacked = Array2::from_shape_fn((models.len() * outputs, used.len()), |(row, column)| {
        models[row / outputs].split().0[row % outputs * features + used[column]]
    });

    let score = |piece: &Piece| {
        let (mut units, mut errors) = (Vec::new(), Vec::new());
        let [mut scores, mut targets, mut slopes] = [0; 3].map(|_| vec![0.0; outputs]);
        piece.for_each_tile(|tile| {
            fill(tile.values, width, holes);
            let all = ArrayView2::from_shape((tile.labels.len(), width), &*tile.values)
                .expect("whole rows");
            let products = if used.len() == features {
                all.slice(s![.., ..features]).dot(&stacked.t())
            } else {
                all.select(Axis(1), &used).dot(&stacked.t())
            };
            for (row, products) in products.axis_iter(Axis(0)).enumerate() {
                loss.write_targets(&tile.values[row * width..][features..width], &mut targets);
                let least_loss = loss.least_loss(&targets);
                units.push((tile.weights.map_or(1.0, |weights| weights[row]), tile.labels[row]));
                for (index, model) in models.iter().enumerate() {
                    for (output, score) in scores.iter_mut().enumerate() {
                        *score = products[index * outputs + output] + model.bias_of(output);
                    }
                    let value = loss.value_and_gradient(&scores, &targets, &mut slopes);
                    errors.push(loss.error(value, least_loss));
                }
            }
            Ok::<(), FitError>(())
        })?;
        Ok::<_, FitError>((units, errors))
    };
    let mut means = Means::new(models.len(), rows.dataset().groups().is_some());
    rows.scan(2 * rayon::current_num_threads(), score, |_, (units, errors)| {
        for ((weight, group), errors) in units.into_iter().zip(errors.chunks_exact(models.len())) {
            means.add(weight, group, errors);
        }
        Ok(())
    })?;
    let weight = means.weight();
    Ok((means.finish(), weight))
}

/// Refuses the first of `rows` in which one cell alone, by its distance from the training `means`,
/// takes a score of `model` past what eᶻ can hold.
pub(super) fn refuse_wild_cell(
    rows: &Subset,
    model: &Affine,
    means: ArrayView1<f64>,
) -> Result<(), FitError> {
    let (dataset, weights) = (rows.dataset(), model.weights());
    let width = model.features() + dataset.schema().targets.len();
    let search = |piece: &Piece| {
        piece.for_each_tile(|tile| {
            for (cells, &position) in tile.values.chunks_exact(width).zip(tile.positions) {
                let is_wild = |((_, feature), weight): &((usize, usize), &f64)| {
                    (cells[*feature] - means[*feature]) * *weight > 0.9 * f64::MAX.ln()
                };
                if let Some(((_, feature), _)) = weights.indexed_iter().find(is_wild) {
                    let column = dataset.schema().name_at(feature).map(String::from);
                    return Err(FitError::NotFinite { line: dataset.line_of(position), column });
                }
            }
            Ok(())
        })
    };
    rows.scan(1, search, |_, ()| Ok(()))
}
