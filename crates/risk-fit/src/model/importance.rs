//! How a column acts on the scores, and how far it moves them.

use ndarray::{Array1, Axis, s};
use risk_data::features::{LearntColumn, Source};

use super::Model;

/// How a column acts on the scores.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum EffectKind {
    /// In proportion to a number.
    Line,
    /// Along a curve.
    Curve,
    /// By a weight for each of this many bands of a number.
    Bands(usize),
    /// By a weight for each level.
    Levels,
    /// Together with one or two other columns.
    Interaction,
    /// By a weight for each word.
    Words,
}

impl EffectKind {
    /// Its name, in lower case.
    pub fn name(self) -> &'static str {
        match self {
            Self::Line => "line",
            Self::Curve => "curve",
            Self::Bands(_) => "bands",
            Self::Levels => "levels",
            Self::Interaction => "interaction",
            Self::Words => "words",
        }
    }
}

/// How far one column, or one interaction, moves the scores.
#[derive(Debug, Clone, PartialEq)]
pub struct Importance {
    /// The column, or `A × B`.
    pub name: String,
    /// How it acts.
    pub form: EffectKind,
    /// For each output, the standard deviation over the rows of what it adds.
    pub spreads: Array1<f64>,
}

impl Importance {
    /// The largest of its spreads.
    pub fn size(&self) -> f64 {
        self.spreads.fold(0.0, |most, &spread| spread.max(most))
    }

    /// The output whose score it moves most.
    pub fn output(&self) -> usize {
        self.spreads.iter().position(|&spread| spread == self.size()).unwrap_or(0)
    }
}

impl Model {
    /// That of one column, or of several together.
    pub(super) fn importance(&self, columns: &[usize], spreads: Array1<f64>) -> Importance {
        let encoding = self.encoding();
        let name = self.name_of(columns);
        let form = match encoding.columns[columns[0]] {
            _ if columns.len() > 1 => EffectKind::Interaction,
            LearntColumn::Text { .. } => EffectKind::Levels,
            _ if let Some(starts) = encoding.bands(&name) => EffectKind::Bands(starts.len()),
            _ if encoding.is_curved(&name) => EffectKind::Curve,
            _ => EffectKind::Line,
        };
        Importance { name, form, spreads }
    }

    /// That of one of its columns, or of several that act together.
    pub fn name_of(&self, columns: &[usize]) -> String {
        let names = columns.iter().filter_map(|&column| self.encoding().columns.get(column));
        Vec::from_iter(names.map(LearntColumn::name)).join(" × ")
    }

    /// The spread over the training rows of what each column's own features add to each score.
    pub(crate) fn plain_spreads(&self) -> Vec<Array1<f64>> {
        let mut spreads = Vec::new();
        for (position, column) in self.encoding().columns.iter().enumerate() {
            let features = self.feature_map().of(Source::Column(position));
            let means: Array1<f64> = column.means().collect();
            let weights = self.weights.slice(s![.., features.clone()]);
            if let LearntColumn::Text { .. } = column {
                let centred = &weights - &self.mean_effects.column(position).insert_axis(Axis(1));
                spreads.push(centred.pow2().dot(&means).sqrt());
                continue;
            }
            // A number and its missing indicator are uncorrelated, since the mean fills the gaps.
            let mut variances = &means * (1.0 - &means);
            let squared_mean = if self.settings.estimator.bias { 0.0 } else { means[0].powi(2) };
            variances[0] = (self.scales[features.start].powi(2) - squared_mean).max(0.0);
            spreads.push(weights.pow2().dot(&variances).sqrt());
        }
        spreads
    }
}
