//! What each column adds to one row's score.
//!
//! Each effect is against its own mean over the training rows, so the mean score and the effects add up to the row's score.

use std::borrow::Cow;
use std::collections::HashMap;

use ndarray::{Array1, aview1};
use risk_data::features::{Coded, Source};
use risk_data::table::Kept;
use risk_data::text::find_level;
use risk_data::{DataError, Input, ReadOptions, Value};

use super::marginals::Marginals;
use super::predict::Workspace;
use super::{Features, Model, Prediction, Unseen};
use crate::FitError;
use crate::scores::{Largest, decide};
use crate::spec::SettingError;

/// Breaks a model's scores into effects: one for each column, interaction, column of words and sparse feature.
pub struct Explainer<'m> {
    model: &'m Model,
    names: Vec<String>,
    /// The columns behind each effect but the sparse features, which come last.
    columns: Vec<Vec<usize>>,
    /// The effect of each feature, and then of each column whose training means stand in.
    owners: Vec<usize>,
    /// Outputs × effects: the training mean of each but the sparse features, which are measured from zero.
    centres: Vec<Vec<f64>>,
    bases: Array1<f64>,
    marginals: Marginals,
    /// Each term of several columns, with its effect.
    products: Vec<(usize, usize)>,
    /// The class or target that was asked for.
    chosen: Option<usize>,
}

/// Why one row has its score.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Explained<'m> {
    /// What the model says of the row.
    pub prediction: Prediction<'m>,
    /// The place among the prediction's values of the class or target that is explained.
    pub subject: usize,
    /// Its score: the base, the offset and the effects, added up.
    pub score: f64,
    /// Its mean score over the training rows, without any offset.
    pub base: f64,
    /// The row's offset, or the logarithm of its exposure.
    pub offset: f64,
    /// One for each of the explainer's [names](Explainer::names).
    pub effects: Vec<f64>,
    cells: Vec<Coded>,
    /// The effect and the value of each sparse feature that the row has.
    entries: Vec<(usize, f64)>,
}

/// Which effects count as a row's reasons.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reasons {
    /// So many that move its score most, either way.
    Largest(usize),
    /// So many that raise it most.
    Raising(usize),
}

impl Reasons {
    /// The most that a row gets.
    pub fn count(self) -> usize {
        let (Self::Largest(count) | Self::Raising(count)) = self;
        count
    }
}

impl Model {
    /// What explains the score of the class or target that is named in `of`. By default that is the positive one of two
    /// classes, each row's predicted one of more, or the only target.
    ///
    /// # Errors
    /// If the model has no such class or target, or has several targets and none is named.
    pub fn explainer(&self, of: Option<&str>) -> Result<Explainer<'_>, FitError> {
        let subjects = self.classes().unwrap_or(self.targets());
        let chosen = of.and_then(|name| find_level(subjects, name, self.encoding().matching));
        SettingError::refuse_if(
            of.is_some() && chosen.is_none(),
            "of",
            "must name one of the model's classes or targets",
        )?;
        SettingError::refuse_if(
            of.is_none() && self.targets.len() > 1,
            "of",
            "must name the target to explain, since the model has several",
        )?;
        Ok(Explainer::new(self, chosen))
    }

    /// Whether it knows its mean training score. A model with terms from a file of format 2 can only guess it.
    pub fn knows_mean_score(&self) -> bool {
        self.encoding().terms.is_empty() || !self.term_means.is_empty()
    }
}

impl<'m> Explainer<'m> {
    fn new(model: &'m Model, chosen: Option<usize>) -> Self {
        let (map, encoding) = (model.feature_map(), model.encoding());
        let has_terms = !encoding.terms.terms.is_empty();
        let cells = if has_terms { model.likeness().cells } else { Vec::new() };
        let marginals = Marginals::over(model, &cells);
        let mut names = Vec::from_iter(encoding.columns.iter().map(|own| own.name().to_owned()));
        let mut columns = Vec::from_iter((0..names.len()).map(|column| vec![column]));
        let mut centres =
            Vec::from_iter(model.mean_effects.columns().into_iter().map(|own| own.to_owned()));
        let mut owners = vec![0; map.count()];
        owners.extend(0..names.len());
        for column in 0..names.len() {
            owners[map.of(Source::Column(column))].fill(column);
        }
        let saved_mean =
            |source: usize| model.term_means.get(source).map(|own| aview1(own).to_owned());

        let (mut products, mut known) = (Vec::new(), HashMap::new());
        for (term, own) in marginals.terms.iter().enumerate() {
            let mut effect = own[0];
            let apart = marginals.mean(term);
            if own.len() > 1 {
                effect = *known.entry(own).or_insert_with(|| {
                    names.push(model.name_of(own));
                    columns.push(own.clone());
                    centres.push(Array1::zeros(apart.len()));
                    names.len() - 1
                });
                products.push((term, effect));
                for &column in own {
                    centres[column] += &apart;
                    centres[effect] -= &apart;
                }
            }
            centres[effect] += &saved_mean(term).unwrap_or(apart);
            owners[map.of(Source::Term(term))].fill(effect);
        }
        for (position, column) in encoding.terms.words.iter().enumerate() {
            owners[map.of(Source::Words(position))].fill(names.len());
            names.push(column.name.clone());
            columns.push(Vec::new());
            let mean = saved_mean(marginals.terms.len() + position);
            centres.push(mean.unwrap_or(Array1::zeros(model.bias.len())));
        }
        for feature in map.of(Source::Sparse) {
            owners[feature] = names.len();
            names.push(model.features[feature].clone());
        }
        let bases = centres.iter().fold(model.bias.clone(), |sum, centre| sum + centre);
        let of_output = |output: usize| centres.iter().map(|centre| centre[output]).collect();
        let centres = (0..model.bias.len()).map(of_output).collect();
        Self { model, names, columns, owners, centres, bases, marginals, products, chosen }
    }

    /// The model.
    pub fn model(&self) -> &'m Model {
        self.model
    }

    /// Each effect's: a column, `A × B`, or a sparse index.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// Explains one row of (column name, value) pairs.
    ///
    /// # Errors
    /// As [`Model::predict_named`].
    pub fn explain_named(&self, row: &[(&str, Value)]) -> Result<Explained<'m>, FitError> {
        let mut explained = Explained::default();
        self.explain(&self.model.work_out_named(row)?, &mut explained);
        Ok(explained)
    }

    /// Explains every row of a table, in order and in constant memory.
    ///
    /// # Errors
    /// As [`Model::predict_table`].
    pub fn explain_table<E: From<FitError> + From<DataError> + Send>(
        &self,
        input: Input,
        keep: &[&str],
        options: &ReadOptions,
        mut visit: impl FnMut(&Explained<'m>, Kept) -> Result<(), E> + Send,
    ) -> Result<Unseen, E> {
        let mut explained = Explained::default();
        self.model.walk_table(input, keep, options, |workspace, kept| {
            self.explain(workspace, &mut explained);
            visit(&explained, kept)
        })
    }

    /// Explains each row of `x`, for a model whose features are sparse, or are just its columns of numbers.
    ///
    /// # Errors
    /// As [`Model::predict_each`], or if the model has other features.
    pub fn explain_each(
        &self,
        x: Features,
        offsets: Option<&[f64]>,
        mut visit: impl FnMut(&Explained<'m>),
    ) -> Result<(), FitError> {
        let encoding = self.model.encoding();
        if encoding.columns.len() + encoding.sparse.len() != self.model.features.len() {
            return Err(FitError::OtherColumns);
        }
        let mut explained = Explained::default();
        self.model.walk_features(x, offsets, |workspace| {
            self.explain(workspace, &mut explained);
            explained.cells.resize(self.columns.len(), Coded::Number(0.0));
            for &(column, value) in workspace.terms.iter().filter(|_| !self.columns.is_empty()) {
                explained.cells[column] = Coded::Number(value);
            }
            visit(&explained);
        })
    }

    /// Overwrites what `explained` held of the last row.
    fn explain(&self, workspace: &Workspace<'m>, explained: &mut Explained<'m>) {
        let (model, prediction) = (self.model, &workspace.prediction);
        let has_one_logit = prediction.values.len() > prediction.scores.len();
        let usual = if has_one_logit { 1 } else { decide(&prediction.values, None) };
        let subject = self.chosen.unwrap_or(usual);
        let output = if has_one_logit { 0 } else { subject };

        let Explained { effects, entries, .. } = explained;
        effects.resize(self.names.len(), 0.0);
        for (effect, _) in entries.drain(..) {
            effects[effect] = 0.0;
        }
        for (effect, centre) in effects.iter_mut().zip(&self.centres[output]) {
            *effect = 0.0 - centre;
        }
        let weight = model.weight_of(output);
        for &(term, value) in &workspace.terms {
            let effect = self.owners[term];
            effects[effect] += weight(term) * value;
            if effect >= self.columns.len() {
                entries.push((effect, value));
            }
        }
        for &(term, effect) in &self.products {
            for (axis, marginal) in self.marginals.weights[term].iter().enumerate() {
                let functions = model.encoder.expander().functions_in(&workspace.row, term, axis);
                let own: f64 =
                    functions.iter().map(|&(at, value)| value * marginal[[output, at]]).sum();
                effects[self.marginals.terms[term][axis]] += own;
                effects[effect] -= own;
            }
        }
        // The log-odds of the other class are the negative.
        let sign = if has_one_logit && subject == 0 { -1.0 } else { 1.0 };
        if sign < 0.0 {
            for effect in (0..self.columns.len()).chain(entries.iter().map(|entry| entry.0)) {
                effects[effect] = 0.0 - effects[effect];
            }
        }
        explained.subject = subject;
        [explained.score, explained.base, explained.offset] =
            [prediction.scores[output], self.bases[output], workspace.offset]
                .map(|own| sign * own + 0.0);
        explained.cells.clone_from(&workspace.row.cells);
        explained.prediction.copy_from(prediction);
    }

    /// The positions of the effects that are the `reasons` for a row's score, the strongest first. An effect of zero is none.
    pub fn reasons(&self, explained: &Explained, reasons: Reasons) -> Vec<usize> {
        let size = |effect: usize| match reasons {
            Reasons::Largest(_) => explained.effects[effect].abs(),
            Reasons::Raising(_) => explained.effects[effect],
        };
        let mut strongest = Largest::new(reasons.count());
        for effect in self.present(explained) {
            strongest.add(size(effect), effect);
        }
        strongest.finish().collect()
    }

    /// The sum of a row's effects, apart from those at these positions.
    pub fn total_without(&self, explained: &Explained, effects: &[usize]) -> f64 {
        let others = self.present(explained).filter(|effect| !effects.contains(effect));
        others.fold(0.0, |total, effect| total + explained.effects[effect])
    }

    /// The effects that may not be zero in a row.
    fn present(&self, explained: &Explained) -> impl Iterator<Item = usize> {
        (0..self.columns.len()).chain(explained.entries.iter().map(|entry| entry.0))
    }

    /// What a row has in the columns behind one `effect`, as text. Words give none.
    pub fn value(&self, explained: &Explained, effect: usize) -> Cow<'m, str> {
        let Some(columns) = self.columns.get(effect) else {
            let entry = explained.entries.iter().find(|entry| entry.0 == effect);
            return entry.map_or(0.0, |entry| entry.1).to_string().into();
        };
        let spelt = |&column: &usize| -> Cow<'m, str> {
            let learnt = &self.model.encoding().columns[column];
            match (explained.cells[column], learnt.clock()) {
                (Coded::Number(days), Some(clock)) => clock.moment_at(days).to_string().into(),
                (Coded::Number(number), None) => number.to_string().into(),
                (Coded::Level(level), _) => learnt.levels()[level].name.as_str().into(),
                (Coded::Missing, _) => "(missing)".into(),
                (Coded::Unseen, _) => "(unseen)".into(),
            }
        };
        match &columns[..] {
            [only] => spelt(only),
            _ => Vec::from_iter(columns.iter().map(spelt)).join(" × ").into(),
        }
    }
}
