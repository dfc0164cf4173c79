//! The errors of many models on held-out rows.

use std::sync::Arc;

use ndarray::Array1;
use risk_core::{Curvature, Logistic, NewtonLoss};
use risk_data::Dataset;
use risk_grad::remote::Transport;
use risk_grad::statistics::Statistic;
use risk_grad::vector::add_scaled;
use risk_grad::{Affine, ColumnSummary, Form, Models, Portion, Projection, View, both};
use risk_optim::cox_losses;
use serde::{Deserialize, Serialize};

use super::Learner;
use crate::model::Miss;
use crate::scores::{LARGEST_EXPONENT, Means, Ranking};
use crate::{Estimate, FitError};

/// The most probabilities of one fold that are kept apart, when a threshold is picked.
pub(super) const HELD_OUT_RANKS: usize = 1 << 15;

/// A cell within so many standard deviations of its mean is ordinary. If it takes a score too far, the weight is at fault.
const ORDINARY_DEVIATIONS: f64 = 10.0;

pub(super) struct HeldOut<'h, 'a> {
    pub(super) rows: &'h View<'a>,
    pub(super) learner: &'h Learner<'a>,
    pub(super) error_scale: f64,
    /// The form in which the rows' moments are at hand, if they will do.
    pub(super) moments: Option<Form>,
    pub(super) is_grouped: bool,
}

impl HeldOut<'_, '_> {
    /// Each model's mean error, and the total weight of the rows.
    pub(super) async fn errors(
        &self,
        models: Vec<Affine>,
    ) -> Result<(Vec<Estimate>, f64), FitError> {
        let models: Vec<Affine> =
            models.into_iter().map(|model| self.for_stored_rows(model)).collect();
        let loss = Arc::clone(&self.learner.loss);
        if models.is_empty() {
            return Ok((Vec::new(), 0.0));
        }
        if loss.has_risk_sets() {
            return self.partial_errors(&models).await;
        }
        if let Some(form) = self.moments.filter(|_| loss.curvature() == Curvature::Identity) {
            let moments = self.rows.stored_moments(form)?;
            let errors = moments.squared_errors(&models)?;
            if !errors.iter().any(|error| error.is_cancelled) {
                let errors = errors
                    .into_iter()
                    .map(|error| Estimate { value: error.mean, standard_error: None });
                return Ok((errors.collect(), moments.total_weight()));
            }
        }
        let shape = self.rows.shape();
        let models: Vec<Affine> = models.into_iter().map(|model| shape.unmix(model)).collect();
        let errors = RowErrors {
            start: Means::new(models.len(), self.is_grouped),
            models: Models::new(&models, shape.dense()).suiting(shape, shape.dense()).into_owned(),
            loss,
            error_scale: self.error_scale,
        };
        drop(models);
        let means = self.rows.reduce(errors).await?;
        let weight = means.weight();
        Ok((means.finish(), weight))
    }

    /// For Cox's loss: what these rows add to the total of the training rows. Alone, they would make risk sets that are too small.
    async fn partial_errors(&self, models: &[Affine]) -> Result<(Vec<Estimate>, f64), FitError> {
        let training = &self.learner.rows;
        let together = training.joined(self.rows);
        let (all, own) = both(cox_losses(&together, models), cox_losses(training, models)).await;
        let weight = self.rows.projected(Projection::nothing()).summary().await?.weight;
        // A risk set whose every eᶻ has vanished gives −∞, which must not pass for the least error.
        let error = |(all, own): (f64, f64)| Estimate {
            value: if (all - own).is_finite() { (all - own) / weight } else { f64::INFINITY },
            standard_error: None,
        };
        Ok((all?.into_iter().zip(own?).map(error).collect(), weight))
    }

    /// The rows, by the probability that `model` gives the positive one of two classes.
    pub(super) async fn ranking(&self, model: Affine) -> Result<Ranking, FitError> {
        Ok(self.rows.reduce(Probabilities(self.for_stored_rows(model))).await?)
    }

    /// For each target, what `model` predicts for about one of the rows in `stride`, beside what came true.
    pub(super) async fn misses(
        &self,
        model: Affine,
        stride: usize,
    ) -> Result<Vec<Vec<Miss>>, FitError> {
        let model = self.rows.shape().unmix(self.for_stored_rows(model));
        Ok(self
            .rows
            .reduce(SampledMisses { model, loss: Arc::clone(&self.learner.loss), stride })
            .await?)
    }

    /// The weighted sums of 1, and of the squared misses of what `model` predicts.
    pub(super) async fn squared_misses(&self, model: Affine) -> Result<[f64; 2], FitError> {
        let model = self.rows.shape().unmix(self.for_stored_rows(model));
        Ok(self.rows.reduce(SquaredMisses { model, loss: Arc::clone(&self.learner.loss) }).await?)
    }

    /// `model`, with the training means standing in for missing values and for unseen levels.
    fn for_stored_rows(&self, mut model: Affine) -> Affine {
        let shares = &self.learner.path.summary().means;
        for levels in self.rows.shape().one_hot_blocks() {
            for mut weights in model.weights_mut().rows_mut() {
                let average = levels.clone().map(|level| shares[level] * weights[level]).sum();
                levels
                    .clone()
                    .filter(|&level| shares[level] == 0.0)
                    .for_each(|level| weights[level] = average);
            }
        }
        self.learner.path.scaling().to_stored(model)
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct RowErrors {
    start: Means,
    models: Models<'static>,
    #[serde(with = "risk_grad::remote::loss")]
    loss: Arc<dyn NewtonLoss>,
    error_scale: f64,
}

impl Statistic for RowErrors {
    type Partial = Means;
    const TRANSPORT: Option<Transport<Self>> = Some(Transport::SERDE);

    fn empty(&self) -> Means {
        self.start.clone()
    }

    fn add(&self, means: &mut Means, rows: &Portion) {
        let [mut scores, mut losses, mut errors] = [const { Vec::new() }; 3];
        rows.unmixed().for_each_tile(|tile| {
            let mut slopes = vec![0.0; tile.targets.len()];
            let mut conjugates = vec![0.0; tile.rows()];
            self.loss.conjugates(&slopes, tile.targets, &mut conjugates);
            tile.scores(&self.models, &mut scores);
            losses.resize(scores.len() / tile.outputs(), 0.0);
            for (scores, losses) in scores.chunks(slopes.len()).zip(losses.chunks_mut(tile.rows()))
            {
                self.loss.values_and_gradients(scores, tile.targets, &mut slopes, losses);
            }
            for (row, conjugate) in conjugates.into_iter().enumerate() {
                let own = losses[row..].iter().step_by(tile.rows());
                let scale = self.error_scale * (tile.loss_weights[row] / tile.weights[row]);
                errors.clear();
                errors.extend(own.map(|loss| scale * (loss + conjugate).clamp(0.0, f64::INFINITY)));
                means.add(tile.weights[row], tile.group(row), &errors);
            }
        });
    }

    fn merge(&self, means: &mut Means, later: Means) {
        means.merge(later);
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Probabilities(Affine);

impl Statistic for Probabilities {
    type Partial = Ranking;
    const TRANSPORT: Option<Transport<Self>> = Some(Transport::SERDE);

    fn empty(&self) -> Ranking {
        Ranking::new(HELD_OUT_RANKS)
    }

    fn add(&self, ranking: &mut Ranking, rows: &Portion) {
        let (models, mut scores) = (Models::new([&self.0], rows.dense()), Vec::new());
        rows.for_each_tile(|tile| {
            tile.scores(&models, &mut scores);
            for ((&score, &target), &weight) in scores.iter().zip(tile.targets).zip(tile.weights) {
                ranking.add(Logistic::probability(score), target, weight);
            }
        });
    }

    fn merge(&self, ranking: &mut Ranking, later: Ranking) {
        ranking.merge(later);
    }

    fn size(&self) -> usize {
        HELD_OUT_RANKS
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct SampledMisses {
    model: Affine,
    #[serde(with = "risk_grad::remote::loss")]
    loss: Arc<dyn NewtonLoss>,
    stride: usize,
}

impl Statistic for SampledMisses {
    type Partial = Vec<Vec<Miss>>;
    const TRANSPORT: Option<Transport<Self>> = Some(Transport::SERDE);

    fn empty(&self) -> Vec<Vec<Miss>> {
        vec![Vec::new(); self.model.outputs()]
    }

    fn add(&self, misses: &mut Vec<Vec<Miss>>, rows: &Portion) {
        let (models, mut predicted) = (Models::new([&self.model], rows.dense()), Vec::new());
        rows.unmixed().for_each_tile(|tile| {
            tile.scores(&models, &mut predicted);
            self.loss.inverse_link(&mut predicted);
            for row in (0..tile.rows()).filter(|&row| tile.is_sampled(row, self.stride)) {
                for (output, own) in misses.iter_mut().enumerate() {
                    let place = row * tile.outputs() + output;
                    own.push(Miss {
                        predicted: predicted[place],
                        actual: tile.targets[place],
                        weight: tile.weights[row],
                    });
                }
            }
        });
    }

    fn merge(&self, misses: &mut Vec<Vec<Miss>>, later: Vec<Vec<Miss>>) {
        for (own, more) in misses.iter_mut().zip(later) {
            own.extend(more);
        }
    }
}

/// The rows' weight, and their total squared miss.
#[derive(Serialize, Deserialize)]
pub(super) struct SquaredMisses {
    model: Affine,
    #[serde(with = "risk_grad::remote::loss")]
    loss: Arc<dyn NewtonLoss>,
}

impl Statistic for SquaredMisses {
    type Partial = [f64; 2];
    const TRANSPORT: Option<Transport<Self>> = Some(Transport::SERDE);

    fn empty(&self) -> [f64; 2] {
        [0.0; 2]
    }

    fn add(&self, sums: &mut [f64; 2], rows: &Portion) {
        let (models, mut predicted) = (Models::new([&self.model], rows.dense()), Vec::new());
        rows.unmixed().for_each_tile(|tile| {
            tile.scores(&models, &mut predicted);
            self.loss.inverse_link(&mut predicted);
            for (row, own) in predicted.chunks_exact(tile.outputs()).enumerate() {
                let misses = own.iter().zip(tile.targets_of(row)).map(|(a, b)| (a - b).powi(2));
                add_scaled(sums, tile.weights[row], &[1.0, misses.sum()]);
            }
        });
    }

    fn merge(&self, sums: &mut [f64; 2], later: [f64; 2]) {
        add_scaled(sums, 1.0, &later);
    }
}

/// Refuses the first of `rows` in which one unusual cell alone, by its distance from its training mean,
/// takes a score of `model` past what eᶻ can hold.
pub(super) async fn refuse_wild_cell(
    dataset: &Dataset<'_>,
    rows: &View<'_>,
    model: &Affine,
    training: &ColumnSummary,
) -> Result<(), FitError> {
    let (means, deviations) = (training.means.clone(), training.deviations.clone());
    match rows.reduce(WildCell { model: model.clone(), means, deviations }).await? {
        Some((row, feature)) => Err(FitError::NotFinite {
            place: Some(dataset.place_of(row)),
            column: dataset.schema().name_at(feature),
        }),
        None => Ok(()),
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct WildCell {
    model: Affine,
    means: Array1<f64>,
    deviations: Array1<f64>,
}

impl Statistic for WildCell {
    /// Its row and its feature.
    type Partial = Option<(usize, usize)>;
    const TRANSPORT: Option<Transport<Self>> = Some(Transport::SERDE);

    fn empty(&self) -> Self::Partial {
        None
    }

    fn add(&self, found: &mut Self::Partial, rows: &Portion) {
        let weights = self.model.weights();
        rows.for_each_tile(|tile| {
            for row in 0..tile.rows() {
                tile.for_each_value(row, |feature, value| {
                    let distance = value - self.means[feature];
                    let overflows = |weight: &f64| distance * weight > LARGEST_EXPONENT;
                    if distance.abs() > ORDINARY_DEVIATIONS * self.deviations[feature]
                        && weights.column(feature).iter().any(overflows)
                    {
                        found.get_or_insert((tile.position(row), feature));
                    }
                });
            }
        });
    }

    fn merge(&self, found: &mut Self::Partial, later: Self::Partial) {
        *found = found.or(later);
    }
}
