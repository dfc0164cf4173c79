//! Sums of a model's weights, each times a factor. Every effect is one, and so has both a value and an error.

use ndarray::Array1;
use risk_data::features::{Coded, Source};
use risk_optim::Contrast;

use super::Model;

/// A [`Contrast`] of a model's features that is being built.
#[derive(Clone)]
pub(super) struct Sum<'m> {
    model: &'m Model,
    contrast: Contrast,
}

impl<'m> Sum<'m> {
    /// The model's bias, times the factor `bias`.
    pub(super) fn new(model: &'m Model, bias: f64) -> Self {
        Self { model, contrast: Contrast { weights: Vec::new(), bias } }
    }

    pub(super) fn add(&mut self, feature: usize, factor: f64) {
        self.contrast.weights.push((feature, factor));
    }

    /// Adds `factor` times the features of `column` itself at `cell`.
    pub(super) fn add_column(&mut self, factor: f64, column: usize, cell: Coded) {
        if !self.model.encoder.encode(column, cell, |feature, value| {
            self.contrast.weights.push((feature, factor * value))
        }) {
            self.add_mean(factor, column);
        }
    }

    /// The same at their training means.
    pub(super) fn add_mean(&mut self, factor: f64, column: usize) {
        let features = self.model.feature_map().of(Source::Column(column));
        for (feature, mean) in features.zip(self.model.encoding().columns[column].means()) {
            self.add(feature, factor * mean);
        }
    }

    /// Adds `factor` times the features of `term` at the `cells` of its columns.
    pub(super) fn add_term(&mut self, factor: f64, term: usize, cells: &[Coded]) {
        let first = self.model.feature_map().of_terms().start;
        self.model.encoder.expander().write_term(term, cells, |feature, value| {
            self.contrast.weights.push((first + feature, factor * value));
        });
    }

    /// With each feature once, and none that cancels.
    pub(super) fn finish(self) -> Contrast {
        let Contrast { weights, bias } = self.contrast;
        Contrast { weights: merged(weights), bias }
    }
}

/// `entries` in order, with the factors of each place added up. Zeros are left out.
pub(super) fn merged(mut entries: Vec<(usize, f64)>) -> Vec<(usize, f64)> {
    entries.sort_by_key(|&(place, _)| place);
    let total =
        |same: &[(usize, f64)]| (same[0].0, same.iter().map(|(_, factor)| factor).sum::<f64>());
    entries.chunk_by(|a, b| a.0 == b.0).map(total).filter(|&(_, factor)| factor != 0.0).collect()
}

impl Model {
    /// What `contrast` comes to, for each output.
    pub(super) fn value_of(&self, contrast: &Contrast) -> Array1<f64> {
        // Adding zero turns −0 into 0.
        let mut scores = &self.bias * contrast.bias + 0.0;
        for &(feature, factor) in &contrast.weights {
            scores.scaled_add(factor, &self.weights.column(feature));
        }
        scores
    }
}
