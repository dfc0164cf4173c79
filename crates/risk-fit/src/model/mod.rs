//! A fitted model: its encoding, weights, certificate and settings.

mod bases;
mod contrast;
mod drift;
mod effects;
mod evaluation;
mod explain;
mod file;
mod grid;
mod histogram;
mod importance;
mod labelled;
mod marginals;
mod misses;
mod predict;
mod profile;
mod ranking;
mod rating;
mod rival;
mod sample;
mod score;
mod scorer;
mod settings;
mod support;
mod survival;
mod uncertainty;
mod unseen;
mod weight_table;

use std::sync::{Arc, OnceLock};

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis};
use risk_core::{LossSpec, NewtonLoss};
use risk_data::dataset::Bases;
use risk_data::features::{Coded, LearntColumn, Source};
use risk_data::{Encoder, Encoding, FeatureMap, Offset, Subset, Terms};
use risk_grad::{Affine, ColumnSummary, GradError};
use risk_optim::{DescentRun, Fit};

use crate::spec::SettingError;
use crate::target::{in_model_order, output_names};
use crate::{Estimator, FitError, Threshold};
use drift::Ruler;
pub use drift::{Drift, DriftBin};
pub use effects::Effect;
pub use evaluation::{Checks, Evaluation};
pub use explain::{Explained, Explainer, Reasons};
pub use file::ModelFileError;
pub use grid::Grid;
pub use importance::{EffectKind, Importance};
use misses::Reach;
pub(crate) use misses::{Miss, Misses};
pub use predict::{Features, Prediction};
use profile::Profile;
pub use rating::{RatingTable, RatingTables, Scale};
pub use rival::{Against, Rival};
pub(crate) use score::{PERIODS, Scoring, find_places};
pub(crate) use scorer::Scorer;
pub use settings::{Certificate, DescentSettings, Settings, SweepSettings};
use support::Support;
pub(crate) use support::Tally;
pub use survival::{Baselines, Strata};
pub use uncertainty::{Interval, Uncertainty};
pub use unseen::Unseen;
pub use weight_table::{Entry, Subject, WeightRow};

/// A fitted linear model that takes rows as they are in the file.
#[derive(Debug, Clone)]
pub struct Model {
    encoder: Encoder,
    features: Vec<String>,
    targets: Vec<String>,
    classes: Option<Vec<String>>,
    weights: Array2<f64>,
    bias: Array1<f64>,
    scales: Array1<f64>,
    baseline: Vec<f64>,
    offset: Option<Offset>,
    threshold: Option<f64>,
    bases: Bases,
    support: Option<Support>,
    pub(crate) uncertainty: Option<Arc<Uncertainty>>,
    /// One for each target, or none.
    pub(crate) misses: Vec<Misses>,
    /// The level of the prediction intervals that it gives, if it gives any, and their reach for each target.
    interval: Option<(f64, Vec<Reach>)>,
    /// What each column adds to the scores when its features take their training means, m×columns.
    mean_effects: Array2<f64>,
    /// The mean over the training rows of what each term, and then each column of words, adds to each score.
    /// A file of format 1 or 2 has none.
    term_means: Vec<Vec<f64>>,
    profile: Profile,
    baselines: Option<Arc<Baselines>>,
    /// Pearson's dispersion of a Poisson fit, if it is clearly too large. It is not saved.
    pub(crate) overdispersion: Option<f64>,
    rulers: OnceLock<Vec<Ruler>>,
    loss: SharedLoss,
    rows: usize,
    certificate: Certificate,
    pub(crate) settings: Settings,
}

#[derive(Clone)]
struct SharedLoss(Arc<dyn NewtonLoss>);

impl std::fmt::Debug for SharedLoss {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("..")
    }
}

// A loss holds no state that a panic could leave half changed.
impl std::panic::UnwindSafe for SharedLoss {}
impl std::panic::RefUnwindSafe for SharedLoss {}

/// What a fit learnt, on all the features of the schema and the terms.
pub(crate) struct Learnt<'a> {
    pub(crate) fit: Fit,
    pub(crate) lambda: f64,
    pub(crate) columns: ColumnSummary,
    pub(crate) bias_only: &'a Affine,
    pub(crate) loss: LossSpec,
    pub(crate) descent: Option<&'a DescentRun>,
    pub(crate) terms: &'a Terms,
    pub(crate) tallies: Option<Vec<Tally>>,
    /// For Cox's loss, in each slot.
    pub(crate) hazards: Option<Vec<f64>>,
}

impl Model {
    pub(crate) fn new(
        estimator: &Estimator,
        rows: &Subset,
        learnt: Learnt,
    ) -> Result<Self, FitError> {
        let Learnt { fit, lambda, columns, bias_only, loss, descent, terms, tallies, hazards } =
            learnt;
        let schema = rows.dataset().schema();
        // The means of the targets follow those of the features.
        let means = columns.means.slice(ndarray::s![..schema.places_in_all() + terms.features()]);
        let map = FeatureMap::learn(schema, terms, means, &columns.ranges, rows.dataset().time())?;
        let kept: Vec<usize> = (0..map.count()).map(|feature| map.place(feature)).collect();
        let spreads = columns.scales(estimator.bias).select(Axis(0), &kept);
        let Fit { model, value, gap_bound } = &fit;
        if !model.parameters().iter().chain([&value.total()]).all(|number| number.is_finite()) {
            return Err(GradError::Overflow("model").into());
        }
        // Adding zero turns −0 into 0.
        let biases = |model: &Affine| -> Vec<f64> {
            (0..model.outputs()).map(|output| model.bias_of(output) + 0.0).collect()
        };
        let all = model.weights();
        let weights = Array2::from_shape_fn((all.nrows(), kept.len()), |(output, feature)| {
            all[[output, kept[feature]]] + 0.0
        });
        let built = loss.build();
        let sources = (0..terms.terms.len()).map(Source::Term);
        let term_means = sources.chain((0..terms.words.len()).map(Source::Words)).map(|source| {
            let features = map.of(source);
            let means = means.select(Axis(0), &kept[features.clone()]);
            weights.slice(ndarray::s![.., features]).dot(&means).to_vec()
        });
        Ok(Self {
            mean_effects: predict::mean_effects(map.encoding(), weights.view()),
            term_means: term_means.collect(),
            profile: Profile::default(),
            baselines: rows
                .dataset()
                .survival()
                .zip(hazards)
                .map(|(survival, hazards)| Arc::new(Baselines::of(survival, &hazards))),
            overdispersion: None,
            rulers: OnceLock::new(),
            features: map.names().collect(),
            encoder: Encoder::new(map)?,
            targets: schema.targets.clone(),
            classes: schema
                .classes
                .clone()
                .map(|classes| in_model_order(loss.kind(), rows.dataset(), classes)),
            weights,
            bias: biases(model).into(),
            scales: spreads,
            baseline: biases(bias_only),
            offset: schema.offset.clone(),
            threshold: estimator.threshold.and_then(Threshold::given),
            bases: Bases::new(),
            uncertainty: None,
            misses: Vec::new(),
            interval: None,
            support: tallies.map(|tallies| Support::of(&tallies, &kept)),
            loss: SharedLoss(Arc::clone(&built)),
            rows: rows.rows(),
            certificate: Certificate {
                empirical_risk: value.empirical_risk,
                penalty: value.penalty,
                gap_bound: gap_bound.filter(|gap| gap.is_finite()),
            },
            settings: Settings {
                estimator: Estimator {
                    loss: built.spec().unwrap_or(loss),
                    threshold: None,
                    descent: None,
                    intervals: None,
                    ..*estimator
                },
                lambda: lambda + 0.0,
                rules: rows.dataset().weight_rules().clone(),
                row_weights: rows.dataset().has_weights(),
                exposure_power: estimator.exposure_power(rows.dataset()),
                descent: estimator
                    .descent
                    .zip(descent)
                    .map(|(d, run)| DescentSettings::new(&d, run)),
                sweep: None,
            },
        })
    }

    /// The names of the d features: `NAME`, `NAME=level`, `NAME:missing`, a sparse index, or
    /// for terms `NAME:curve3`, `A × B` and `NAME~word`.
    pub fn features(&self) -> &[String] {
        &self.features
    }

    /// The names of the target columns.
    pub fn targets(&self) -> &[String] {
        &self.targets
    }

    /// The class labels in order, if this is a classifier. Of two, the last is the positive one.
    pub fn classes(&self) -> Option<&[String]> {
        self.classes.as_deref()
    }

    /// The names of the m scores: the targets, the classes, or the positive class of two.
    pub fn outputs(&self) -> &[String] {
        output_names(self.settings.loss(), &self.targets, self.classes())
    }

    /// W, m×d, in the units of the columns as given.
    pub fn weights(&self) -> ArrayView2<'_, f64> {
        self.weights.view()
    }

    /// W, m×d, for a change of one training standard deviation in each feature (or one root mean
    /// square, without a bias). These can be compared with each other.
    pub fn standardised_weights(&self) -> Array2<f64> {
        &self.weights * &self.scales
    }

    /// Each feature's standard deviation over the training rows, or its root mean square without a bias.
    pub fn scales(&self) -> ArrayView1<'_, f64> {
        self.scales.view()
    }

    /// b, of length m. It is zero if the model has no bias.
    pub fn bias(&self) -> ArrayView1<'_, f64> {
        self.bias.view()
    }

    pub(crate) fn encoder(&self) -> &Encoder {
        &self.encoder
    }

    /// The column that adds to the scores, if there is one. Every row that is predicted needs it.
    pub fn offset(&self) -> Option<&Offset> {
        self.offset.as_ref()
    }

    /// The probability above which the positive class is predicted, unless the likelier class is.
    pub fn threshold(&self) -> Option<f64> {
        self.threshold
    }

    /// The same model with another `threshold`.
    ///
    /// # Errors
    /// Unless it is a logistic model, and the threshold is at least 0 and below 1.
    pub fn with_threshold(self, threshold: f64) -> Result<Self, FitError> {
        Threshold::suit(self.settings.loss())?;
        Ok(Self { threshold: Some(Threshold::check(threshold)?), ..self })
    }

    /// The same model with `threshold`, if there is one.
    pub(crate) fn with_any_threshold(self, threshold: Option<f64>) -> Result<Self, FitError> {
        match threshold {
            Some(threshold) => self.with_threshold(threshold),
            None => Ok(self),
        }
    }

    /// The same model, whose predictions come with [intervals](Prediction::intervals) that should hold this share of new targets.
    /// Its scores then have their [coverage](crate::Scores::coverage).
    ///
    /// # Errors
    /// Unless it predicts numbers, a sweep [taught it its misses](crate::Sweep::prediction_intervals), and that had rows enough for this `level`.
    pub fn with_interval(self, level: f64) -> Result<Self, FitError> {
        SettingError::refuse_if(
            self.classes.is_some(),
            "interval",
            "applies only to a model of numbers; a class has its probability",
        )?;
        SettingError::refuse_if(
            self.baselines.is_some(),
            "interval",
            "does not apply to a Cox model; `survival_at` gives the chance of lasting until any time",
        )?;
        SettingError::refuse_if(
            self.misses.is_empty(),
            "interval",
            "needs a model from a sweep, which learns how far its predictions miss on held-out rows",
        )?;
        let highest = self.misses.iter().map(Misses::highest_level).fold(1.0, f64::min);
        let reason = format!(
            "must be above 0 and at most {} for this model, which is as far as its held-out rows show",
            (1e3 * highest).floor() / 1e3
        );
        SettingError::refuse_if(!(0.0 < level && level <= highest + 1e-12), "interval", &reason)?;
        let reaches = self.misses.iter().map(|misses| misses.reach(level)).collect();
        Ok(Self { interval: Some((level, reaches)), ..self })
    }

    /// For a Poisson model that was just fitted to whole counts: Pearson's dispersion, if they clearly vary more than it expects.
    pub fn overdispersion(&self) -> Option<f64> {
        self.overdispersion
    }

    /// τ, if it predicts a quantile.
    pub fn quantile(&self) -> Option<f64> {
        self.settings.estimator.loss.get(&risk_core::Quantile::QUANTILE)
    }

    /// What the scores are, in terms of what is predicted.
    pub fn link(&self) -> risk_core::Link {
        self.settings.loss().description().link
    }

    pub(crate) fn loss(&self) -> &dyn NewtonLoss {
        &*self.loss.0
    }

    /// The biases of the model with no weights.
    pub fn baseline(&self) -> &[f64] {
        &self.baseline
    }

    /// The columns, with their levels and placeholders for missing values.
    pub fn encoding(&self) -> &Encoding {
        self.encoder.encoding()
    }

    /// What `text` is taken for in the text `column` at this position. In any other, it is no level.
    pub fn level_of(&self, column: usize, text: &str) -> Coded {
        let is_text =
            matches!(self.encoding().columns.get(column), Some(LearntColumn::Text { .. }));
        is_text
            .then(|| self.encoder.code(column, text.into()).ok())
            .flatten()
            .unwrap_or(Coded::Unseen)
    }

    /// Which feature is which.
    pub fn feature_map(&self) -> &FeatureMap {
        self.encoder.map()
    }

    /// The number of training rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The objective, and how close to the optimum it is proven to be.
    pub fn certificate(&self) -> Certificate {
        self.certificate
    }

    /// How the model was made.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The positions of the features of its curves and products. Their weights mean little one by
    /// one: see [`effects`](Self::effects).
    pub fn term_features(&self) -> std::ops::Range<usize> {
        self.feature_map().of_terms()
    }
}
