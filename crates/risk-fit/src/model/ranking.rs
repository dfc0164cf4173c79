//! Columns, ranked by how far each moves the scores.

use std::borrow::Cow;

use ndarray::{Array1, Array2, Axis};
use risk_data::Dataset;
use risk_data::features::Source;

use super::effects::Survey;
use super::sample::Sample;
use super::{EffectKind, Importance, Model};
use crate::FitError;

impl Model {
    /// Each column and pair that moves the scores, the strongest first. A sparse feature's standardised
    /// weight speaks for it. Only curves, products and words need the rows of `dataset`.
    ///
    /// # Errors
    /// If the dataset has other columns than the model.
    pub fn importances(&self, dataset: &Dataset) -> Result<Vec<Importance>, FitError> {
        if self.encoding().terms.is_empty() {
            return Ok(self.training_importances());
        }
        Ok(ranked(self.importances_in(Cow::Owned(Sample::of(self, &dataset.all())?))))
    }

    /// The same over its training rows.
    pub fn training_importances(&self) -> Vec<Importance> {
        if self.encoding().terms.is_empty() {
            let own = |(column, spreads): (usize, Array1<f64>)| self.importance(&[column], spreads);
            return ranked(self.plain_spreads().into_iter().enumerate().map(own).collect());
        }
        let mut all = self.importances_in(self.training_sample());
        for importance in &mut all {
            if let Some(spreads) = self.profile.spreads.get(&importance.name) {
                importance.spreads = spreads.clone().into();
            }
        }
        ranked(all)
    }

    fn importances_in(&self, sample: Cow<Sample>) -> Vec<Importance> {
        let survey = Survey::of(self, sample);
        survey.importances().chain(self.words(&survey.sample)).collect()
    }

    /// The importance of each column of words, over the rows of `sample`.
    fn words(&self, sample: &Sample) -> Vec<Importance> {
        let columns = self.encoding().terms.words.iter().enumerate().map(|(position, column)| {
            let own = self.feature_map().of(Source::Words(position));
            let mut scores = Array2::zeros((sample.words.len().max(1), self.bias.len()));
            for (words, mut scores) in sample.words.iter().zip(scores.outer_iter_mut()) {
                for &(feature, value) in words.iter().filter(|(feature, _)| own.contains(feature)) {
                    scores.scaled_add(value, &self.weights.column(feature));
                }
            }
            Importance {
                name: column.name.clone(),
                form: EffectKind::Words,
                spreads: scores.std_axis(Axis(0), 0.0),
            }
        });
        columns.collect()
    }
}

fn ranked(mut all: Vec<Importance>) -> Vec<Importance> {
    all.retain(|importance| importance.size() > 0.0);
    all.sort_by(|a, b| b.size().total_cmp(&a.size()));
    all
}
