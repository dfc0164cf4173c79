//! What a model keeps of its training rows, so that it can be shown, explained and monitored without them.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use risk_data::features::{Coded, LearntColumn};
use risk_data::{Place, Subset};
use serde::{Deserialize, Serialize};

use super::Model;
use super::histogram::Histogram;
use super::predict::Workspace;
use super::sample::Sample;
use crate::FitError;

/// A model with more columns than this keeps no profile.
const MOST_COLUMNS: usize = 2000;

/// A fit only copies its sample. The rest is worked out from that when it is first needed.
#[derive(Debug, Clone, Default)]
pub(super) struct Profile {
    /// It is never saved.
    sample: Option<Arc<Sample>>,
    histograms: OnceLock<Option<Histograms>>,
    /// For a model with terms that was loaded: the spreads of each importance, by its name.
    pub(super) spreads: BTreeMap<String, Vec<f64>>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Histograms {
    /// By the names of the columns.
    pub(super) numbers: BTreeMap<String, Histogram>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) offset: Option<Histogram>,
    /// Of the one score, without any offset.
    pub(super) score: Option<Histogram>,
}

/// A [`Profile`], as a file holds it.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct SavedProfile {
    histograms: Histograms,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    spreads: BTreeMap<String, Vec<f64>>,
}

impl SavedProfile {
    /// The profile, if it suits a model with so many `outputs`.
    pub(super) fn opened(self, outputs: usize) -> Option<Profile> {
        let Self { histograms, spreads } = self;
        let mut all =
            histograms.numbers.values().chain(&histograms.offset).chain(&histograms.score);
        let is_valid =
            all.all(Histogram::is_valid) && spreads.values().all(|own| own.len() == outputs);
        is_valid.then(|| Profile { sample: None, histograms: Some(histograms).into(), spreads })
    }
}

impl Model {
    /// Keeps a sample of its training `rows`, unless they are on a cluster.
    pub(crate) fn take_sample(&mut self, rows: &Subset) -> Result<(), FitError> {
        let encoding = self.encoding();
        let has_columns = (1..=MOST_COLUMNS).contains(&encoding.columns.len());
        if (has_columns || !encoding.terms.is_empty()) && rows.dataset().remote_rows().is_none() {
            self.profile.sample = Some(Arc::new(Sample::of(self, rows)?));
        }
        Ok(())
    }

    /// Whether it knows how its training rows were spread. A model does not if it is from a file of format 1 or 2,
    /// was fitted on sparse rows or with no terms on a cluster, or has over 2,000 columns.
    pub fn has_profile(&self) -> bool {
        self.profile.sample.is_some() || self.histograms().is_some()
    }

    pub(super) fn histograms(&self) -> Option<&Histograms> {
        let of_sample = || Some(self.histograms_of(self.profile.sample.as_ref()?));
        self.profile.histograms.get_or_init(of_sample).as_ref()
    }

    fn histograms_of(&self, sample: &Sample) -> Histograms {
        let mut numbers = BTreeMap::new();
        for (column, cells) in self.encoding().columns.iter().zip(&sample.cells) {
            let values = cells.iter().filter_map(|cell| cell.number()).collect();
            numbers.extend(Histogram::of(values).map(|own| (column.name().to_owned(), own)));
        }
        let has_one_score = self.bias.len() == 1 && self.encoding().terms.words.is_empty();
        let (mut scores, mut workspace) = (Vec::new(), Workspace::default());
        for row in (0..sample.rows()).filter(|_| has_one_score) {
            workspace.row.cells.splice(.., sample.cells.iter().map(|cells| cells[row]));
            if self.predict_cells(&mut workspace, [], || Place::Unknown).is_ok() {
                scores.push(workspace.prediction.scores[0]);
            }
        }
        let offsets = sample.offsets.iter().map(|&offset| self.offset_as_given(offset));
        Histograms {
            numbers,
            offset: Histogram::of(offsets.collect()),
            score: Histogram::of(scores),
        }
    }

    /// The cell behind what an offset `added` to a score, less the digits that its logarithm spoilt.
    pub(super) fn offset_as_given(&self, added: f64) -> f64 {
        match self.offset() {
            Some(offset) if offset.is_exposure() => f64::from((added.exp() as f32).min(f32::MAX)),
            _ => added,
        }
    }

    /// Takes the profile that was `saved` of the same model elsewhere.
    pub(crate) fn adopt_profile(&mut self, saved: Option<SavedProfile>) {
        self.profile = saved.and_then(|own| own.opened(self.bias.len())).unwrap_or_default();
    }

    pub(crate) fn saved_profile(&self) -> Option<SavedProfile> {
        let histograms = self.histograms()?.clone();
        let mut spreads = BTreeMap::new();
        if !self.encoding().terms.is_empty() {
            let importances = self.training_importances().into_iter();
            spreads.extend(importances.map(|own| (own.name, own.spreads.to_vec())));
        }
        Some(SavedProfile { histograms, spreads })
    }

    /// Some of its training rows or, once those are gone, their likeness.
    pub(super) fn training_sample(&self) -> Cow<'_, Sample> {
        match &self.profile.sample {
            Some(sample) => Cow::Borrowed(sample),
            None => Cow::Owned(self.likeness()),
        }
    }

    /// Columns that are each spread as in training, and are unrelated. It depends only on what the file holds.
    pub(super) fn likeness(&self) -> Sample {
        let rows = Sample::size(self).next_power_of_two() / 2;
        let of_column = |(position, column): (usize, &LearntColumn)| {
            let sorted = self.likeness_of(column, rows);
            // An odd stride visits each of a power of two rows once.
            let stride = (position + 1).wrapping_mul(0x9e37_79b9) >> 7 | 1;
            (0..rows).map(|row| sorted[row.wrapping_mul(stride) % rows]).collect()
        };
        let cells = self.encoding().columns.iter().enumerate().map(of_column).collect();
        Sample { cells, words: Vec::new(), offsets: Vec::new(), has_rows: false }
    }

    /// The cells of `column` at so many equal steps through its training rows, with the missing ones last.
    fn likeness_of(&self, column: &LearntColumn, rows: usize) -> Vec<Coded> {
        let mut cells = Vec::with_capacity(rows);
        let mut passed = 0.0;
        let mut fill = |share: f64, cell: &dyn Fn(f64) -> Coded| {
            while cells.len() < rows && (cells.len() as f64 + 0.5) / (rows as f64) < passed + share
            {
                cells.push(cell(((cells.len() as f64 + 0.5) / rows as f64 - passed) / share));
            }
            passed += share;
        };
        for (position, level) in column.levels().iter().enumerate() {
            fill(level.share, &|_| Coded::Level(position));
        }
        if let LearntColumn::Number { name, mean, missing_share, range, .. } = column {
            let ends = range.unwrap_or([*mean; 2]);
            let guess = Histogram::even(self.encoding().knots(name).unwrap_or(&ends));
            let known = self.histograms().and_then(|own| own.numbers.get(name));
            let is_whole = known.is_some_and(Histogram::is_whole);
            for ([least, greatest], share) in known.unwrap_or(&guess).bins() {
                fill(share * (1.0 - missing_share), &|along| {
                    let value = least + along * (greatest - least);
                    Coded::Number(if is_whole { value.round() } else { value })
                });
            }
        }
        cells.resize(rows, Coded::Missing);
        cells
    }
}
