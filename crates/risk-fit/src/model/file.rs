//! The saved model: readable, versioned JSON.

use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;

use ndarray::Array2;
use risk_core::TargetKind;
use risk_data::dataset::Bases;
use risk_data::features::Source;
use risk_data::text::Matching;
use risk_data::{Encoder, Encoding, FeatureMap, Offset, OutputFile, limits};
use serde::{Deserialize, Serialize};

use super::profile::{Profile, SavedProfile};
use super::{Baselines, Certificate, Misses, Model, Settings, SharedLoss, Support};
use crate::target::output_names;

const FORMAT: &str = "risk-model";

/// Why a model could not be saved or loaded.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ModelFileError {
    /// The file could not be read or written.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// The model takes more than [`Model::FILE_LIMIT`] bytes.
    #[error("the model is larger than the limit of {} GiB", Model::FILE_LIMIT >> 30)]
    TooLarge,
    /// The file is something else.
    #[error("this is not a risk model file")]
    NotAModel,
    /// A later release wrote the file.
    #[error(
        "the model has format version {0}, but this release reads only up to version {latest}; upgrade risk",
        latest = Model::FORMAT_VERSION
    )]
    NewerVersion(u64),
    /// The file is cut short, or its parts do not agree.
    #[error("the model file is damaged: {0}")]
    Damaged(String),
}

/// What every version of the format starts with.
#[derive(Deserialize)]
struct Stamp {
    format: Option<String>,
    version: Option<u64>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Document {
    format: String,
    version: u64,
    targets: Vec<String>,
    classes: Option<Vec<String>>,
    settings: Settings,
    rows: usize,
    certificate: Certificate,
    encoding: Encoding,
    features: Vec<String>,
    weights: Vec<Vec<f64>>,
    bias: Vec<f64>,
    scales: Vec<f64>,
    baseline: Vec<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    offset: Option<Offset>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    threshold: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    support: Option<Support>,
    #[serde(default, skip_serializing_if = "Bases::is_empty")]
    bases: Bases,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    misses: Vec<Misses>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    term_means: Vec<Vec<f64>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    profile: Option<SavedProfile>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    survival: Option<Baselines>,
}

impl Model {
    /// The version of the file format that this release writes.
    pub const FORMAT_VERSION: u64 = 3;
    /// The most bytes in a model file.
    pub const FILE_LIMIT: usize = 2 << 30;

    /// The model as JSON, from which every number comes back exactly.
    pub fn to_json(&self) -> String {
        let document = Document {
            format: FORMAT.to_owned(),
            version: Self::FORMAT_VERSION,
            targets: self.targets.clone(),
            classes: self.classes.clone(),
            settings: self.settings.clone(),
            rows: self.rows,
            certificate: self.certificate,
            encoding: self.encoding().clone(),
            features: self.features.clone(),
            weights: self.weights.outer_iter().map(|weights| weights.to_vec()).collect(),
            bias: self.bias.to_vec(),
            scales: self.scales.to_vec(),
            baseline: self.baseline.clone(),
            offset: self.offset.clone(),
            threshold: self.threshold,
            support: self.support.clone(),
            bases: self.bases.clone(),
            misses: self.misses.clone(),
            term_means: self.term_means.clone(),
            profile: self.saved_profile(),
            survival: self.baselines().cloned(),
        };
        serde_json::to_string_pretty(&document).expect("plain data with text for keys") + "\n"
    }

    /// Reads a model from the bytes of its file.
    ///
    /// # Errors
    /// If they are not a whole model in a version that this release knows.
    pub fn from_json(json: impl AsRef<[u8]>) -> Result<Self, ModelFileError> {
        let json = json.as_ref();
        let json = json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json);
        let damaged = |error: serde_json::Error| ModelFileError::Damaged(error.to_string());
        if !json.trim_ascii_start().starts_with(b"{") {
            return Err(ModelFileError::NotAModel);
        }
        let Stamp { format, version } = serde_json::from_slice(json).map_err(damaged)?;
        match version {
            _ if format.as_deref() != Some(FORMAT) => Err(ModelFileError::NotAModel),
            Some(newer) if newer > Self::FORMAT_VERSION => Err(ModelFileError::NewerVersion(newer)),
            Some(1) => from_version_1(json).map_err(damaged)?.into_model(),
            _ => serde_json::from_slice::<Document>(json).map_err(damaged)?.into_model(),
        }
    }

    /// Saves the model. Whatever goes wrong, an earlier file at `path` stays whole.
    ///
    /// # Errors
    /// If the file cannot be written, or would be too large to load.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), ModelFileError> {
        let json = self.file_contents()?;
        let mut file = OutputFile::create(path)?;
        file.write_all(json.as_bytes())?;
        Ok(file.commit()?)
    }

    /// What [`save`](Self::save) writes.
    ///
    /// # Errors
    /// If it would be too large to load.
    pub fn file_contents(&self) -> Result<String, ModelFileError> {
        Some(self.to_json())
            .filter(|json| json.len() <= Self::FILE_LIMIT)
            .ok_or(ModelFileError::TooLarge)
    }

    /// Loads a saved model.
    ///
    /// # Errors
    /// As [`from_json`](Self::from_json), or if the file cannot be read or is too large.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, ModelFileError> {
        let (file, limit, mut json) = (File::open(path)?, Self::FILE_LIMIT as u64, Vec::new());
        if file.metadata()?.len() > limit
            || file.take(limit + 1).read_to_end(&mut json)? as u64 > limit
        {
            return Err(ModelFileError::TooLarge);
        }
        Self::from_json(json)
    }
}

/// Version 1 had one rule for matching levels, and so did not name it.
fn from_version_1(json: &[u8]) -> serde_json::Result<Document> {
    let mut document: serde_json::Value = serde_json::from_slice(json)?;
    if let Some(encoding) =
        document.get_mut("encoding").and_then(|encoding| encoding.as_object_mut())
    {
        encoding.insert("matching".to_owned(), serde_json::to_value(Matching::ByValue)?);
    }
    serde_json::from_value(document)
}

impl Document {
    fn into_model(self) -> Result<Model, ModelFileError> {
        let damaged = |problem: &str| ModelFileError::Damaged(problem.to_owned());
        let require =
            |holds: bool, problem: &str| holds.then_some(()).ok_or_else(|| damaged(problem));
        let Self { targets, classes, settings, encoding, features, weights, .. } = self;
        require(self.version > 0, "its version is not valid")?;
        let suits_loss = matches!(
            (settings.loss().description().target, classes.as_ref().map(Vec::len), targets.len()),
            (TargetKind::TwoClasses, Some(2), 1)
                | (TargetKind::Classes, Some(2..=limits::CLASSES), 1)
                | (TargetKind::Numbers, None, 1..)
                | (TargetKind::Number | TargetKind::Time, None, 1)
        );
        require(suits_loss, "its targets and classes do not suit its loss")?;
        encoding
            .terms
            .terms
            .iter()
            .try_for_each(risk_data::terms::Term::check)
            .map_err(|error| damaged(&error.to_string()))?;
        let is_consistent = !features.is_empty()
            && encoding.sparse.is_sorted_by(|a, b| a < b)
            && encoding.terms.words.iter().all(|column| {
                column.words.is_sorted_by(|a, b| a.text < b.text)
                    && column.words.iter().all(|word| word.rarity > 0.0)
            });
        let map = FeatureMap::from(encoding);
        let is_consistent = is_consistent && map.names().eq(features.iter().cloned());
        require(is_consistent, "its features do not match its encoding")?;
        let outputs = output_names(settings.loss(), &targets, classes.as_deref()).len();
        let has_shape = [weights.len(), self.bias.len(), self.baseline.len()] == [outputs; 3]
            && weights.iter().chain([&self.scales]).all(|row| row.len() == features.len());
        require(has_shape, "its weights do not match its features and outputs")?;
        let suits_classes = |threshold| {
            settings.loss().description().target == TargetKind::TwoClasses
                && crate::Threshold::check(threshold).is_ok()
        };
        require(
            self.threshold.is_none_or(suits_classes),
            "its threshold is no probability of one of two classes",
        )?;
        let counted = map.of(Source::Sparse).start;
        require(
            self.support.as_ref().is_none_or(|support| support.covers(counted)),
            "its support does not match its columns",
        )?;
        let has_all =
            self.misses.is_empty() || (classes.is_none() && self.misses.len() == targets.len());
        require(
            has_all && self.misses.iter().all(Misses::is_valid),
            "its misses do not suit its targets",
        )?;
        let terms = &map.encoding().terms;
        let has_means = [0, terms.terms.len() + terms.words.len()].contains(&self.term_means.len())
            && self.term_means.iter().all(|means| means.len() == outputs);
        require(has_means, "its term means do not match its terms")?;
        let profile = self.profile.map_or(Some(Profile::default()), |saved| saved.opened(outputs));
        let profile = profile.ok_or_else(|| damaged("its profile is not valid"))?;
        let loss = settings.estimator.loss;
        let is_of_times = loss.description().target == TargetKind::Time;
        require(
            self.survival.as_ref().map_or(!is_of_times, |own| is_of_times && own.is_valid()),
            "its baseline hazards do not suit its loss",
        )?;
        require(loss.unestimated().is_none(), "its loss lacks a parameter")?;
        let weights = Array2::from_shape_fn((outputs, features.len()), |(i, j)| weights[i][j]);
        Ok(Model {
            mean_effects: super::predict::mean_effects(map.encoding(), weights.view()),
            weights,
            encoder: Encoder::new(map).map_err(|error| damaged(&error.to_string()))?,
            features,
            targets,
            classes,
            bias: self.bias.into(),
            scales: self.scales.into(),
            baseline: self.baseline,
            offset: self.offset,
            threshold: self.threshold,
            support: self.support,
            bases: self.bases,
            misses: self.misses,
            term_means: self.term_means,
            profile,
            baselines: self.survival.map(Into::into),
            overdispersion: None,
            rulers: Default::default(),
            uncertainty: None,
            interval: None,
            loss: SharedLoss(loss.build()),
            rows: self.rows,
            certificate: self.certificate,
            settings,
        })
    }
}
