//! Columns, ranked by how far each moves the scores.

use ndarray::{Array1, Array2, Axis};
use risk_data::Dataset;
use risk_data::features::Source;

use super::effects::Survey;
use super::{EffectKind, Importance, Model};
use crate::FitError;

impl Model {
    /// Each column and pair that moves the scores, the strongest first. A sparse feature's standardised
    /// weight speaks for it. Only curves, products and words need the rows of `dataset`.
    ///
    /// # Errors
    /// If the dataset has other columns than the model.
    pub fn importances(&self, dataset: &Dataset) -> Result<Vec<Importance>, FitError> {
        self.importances_before(dataset, None)
    }

    /// The same over the rows before the time `end`, if there is one.
    pub(crate) fn importances_before(
        &self,
        dataset: &Dataset,
        end: Option<f64>,
    ) -> Result<Vec<Importance>, FitError> {
        let mut all: Vec<Importance> = if self.encoding().terms.is_empty() {
            let own = |(column, spreads): (usize, Array1<f64>)| self.importance(&[column], spreads);
            self.plain_spreads().into_iter().enumerate().map(own).collect()
        } else {
            let survey = Survey::of(self, dataset, end)?;
            survey
                .effects()
                .into_iter()
                .map(|effect| effect.importance)
                .chain(self.words(&survey))
                .collect()
        };
        all.retain(|importance| importance.size() > 0.0);
        all.sort_by(|a, b| b.size().total_cmp(&a.size()));
        Ok(all)
    }

    /// The importance of each column of words, over the rows of `survey`.
    fn words(&self, survey: &Survey) -> Vec<Importance> {
        let columns = self.encoding().terms.words.iter().enumerate().map(|(position, column)| {
            let own = self.feature_map().of(Source::Words(position));
            let mut scores = Array2::zeros((survey.words.len(), self.bias.len()));
            for (words, mut scores) in survey.words.iter().zip(scores.outer_iter_mut()) {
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
