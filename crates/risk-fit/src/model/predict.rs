//! Predictions from arrays, from named values and from tables.
//!
//! Every route sums a row's terms in the order of the features, so a row gets the same prediction
//! alone as in a batch.

use std::cell::Cell;
use std::collections::BTreeMap;

use ndarray::{Array2, ArrayRef2, ArrayView1, ArrayView2};
use risk_data::{
    CellType, DataError, Encoding, Input, LearntColumn, ReadOptions, RowBlock, RowRequest, Value,
    find_names, read_rows,
};

use super::Model;
use crate::FitError;
use crate::scores::likeliest;

/// What a model says of one row.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Prediction<'m> {
    /// One value for each target or, for a classifier, one probability for each class.
    pub values: Vec<f64>,
    /// The likeliest class, for a classifier.
    pub label: Option<&'m str>,
    /// The columns that held a level, or a missing cell, that training never saw. Their features
    /// took their training means.
    pub unseen: Vec<&'m str>,
}

/// What the rows of a table held that training never saw.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Unseen {
    /// The number of rows with an unseen level or missing cell.
    pub rows: usize,
    /// That number for each column that had any.
    pub columns: BTreeMap<String, usize>,
}

impl Unseen {
    pub(super) fn count(&mut self, columns: &[&str]) {
        self.rows += usize::from(!columns.is_empty());
        for &name in columns {
            match self.columns.get_mut(name) {
                Some(rows) => *rows += 1,
                None => drop(self.columns.insert(name.to_owned(), 1)),
            }
        }
    }
}

impl Model {
    /// Predicts for the rows of `x`, N×d, which holds the model's [`features`](Self::features).
    ///
    /// The result has a column for each target or, for a classifier, each class's probability.
    ///
    /// # Errors
    /// If `x` has another number of columns, or a value or a prediction is not finite.
    pub fn predict(&self, x: &ArrayRef2<f64>) -> Result<Array2<f64>, FitError> {
        risk_grad::GradError::expect_size("features", self.features.len(), x.ncols())?;
        let width = self.classes.as_ref().unwrap_or(&self.targets).len();
        let (mut predicted, mut values) = (Array2::zeros((x.nrows(), width)), Vec::new());
        let mut scores = vec![0.0; self.bias.len()];
        for (row, features) in x.outer_iter().enumerate() {
            scores.iter_mut().zip(&self.bias).for_each(|(score, &bias)| *score = bias);
            for (column, &value) in features.indexed_iter() {
                if !value.is_finite() {
                    return Err(DataError::NotFinite { array: "x", row, column }.into());
                }
                self.add_feature(&mut scores, column, value);
            }
            if !self.respond(&scores, &mut values) {
                let column = self.wildest_column(features.iter().copied().enumerate());
                return Err(FitError::NotFinite { line: None, column });
            }
            predicted.row_mut(row).assign(&ndarray::aview1(&values));
        }
        Ok(predicted)
    }

    /// Predicts for one row of (column name, value) pairs, in any order. Others are ignored.
    ///
    /// # Errors
    /// If one of the model's columns is absent, or a column of numbers is given text.
    pub fn predict_named(&self, row: &[(&str, Value)]) -> Result<Prediction<'_>, FitError> {
        let given: Vec<&str> = row.iter().map(|&(name, _)| name).collect();
        let wanted: Vec<&str> = self.encoding().columns.iter().map(LearntColumn::name).collect();
        let positions = find_names(&given, &wanted)?;
        let mut prediction = Prediction::default();
        self.predict_row(
            |column| row[positions[column]].1,
            None,
            &mut Vec::new(),
            &mut prediction,
        )?;
        Ok(prediction)
    }

    /// Predicts for every row of a table, in order and in constant memory. `visit` gets each
    /// prediction with the row's cells in the columns to `keep`.
    ///
    /// A blank row between others is a row of missing values.
    ///
    /// # Errors
    /// If a column is absent, a cell cannot be read, or `visit` fails.
    pub fn predict_table<E: From<FitError> + From<DataError> + Send>(
        &self,
        input: Input,
        keep: &[&str],
        options: &ReadOptions,
        mut visit: impl FnMut(&Prediction, &mut dyn Iterator<Item = &str>) -> Result<(), E> + Send,
    ) -> Result<Unseen, E> {
        let request =
            RowRequest { columns: self.columns(), kept: keep.to_vec(), is_labelled: false };
        let (mut unseen, mut scores, mut prediction) = Default::default();
        read_rows(input, &request, &self.reading(options), |block: &RowBlock| {
            (0..block.rows()).try_for_each(|row| {
                let value_of = |column| block.value(row, column);
                self.predict_row(value_of, block.line(row), &mut scores, &mut prediction)?;
                Unseen::count(&mut unseen, &prediction.unseen);
                visit(&prediction, &mut block.kept(row))
            })
        })?;
        Ok(unseen)
    }

    /// Each column's name and type.
    pub(super) fn columns(&self) -> Vec<(&str, CellType)> {
        let columns = self.encoding().columns.iter();
        columns.map(|column| (column.name(), column.cell_type())).collect()
    }

    /// `options`, with the spellings of a missing cell that the model was trained with.
    pub(super) fn reading(&self, options: &ReadOptions) -> ReadOptions {
        let missing = [&self.encoding().missing[..], &options.missing].concat();
        ReadOptions { missing, ..options.clone() }
    }

    /// Writes one row's m scores and its `prediction`.
    pub(super) fn predict_row<'m, 'v>(
        &'m self,
        value_of: impl Fn(usize) -> Value<'v>,
        line: Option<usize>,
        all_scores: &mut Vec<f64>,
        prediction: &mut Prediction<'m>,
    ) -> Result<(), FitError> {
        all_scores.clear();
        all_scores.extend(&self.bias);
        prediction.unseen.clear();
        let scores = Cell::from_mut(&mut all_scores[..]).as_slice_of_cells();
        let add = |effects: ArrayView1<f64>, value: f64| {
            scores
                .iter()
                .zip(effects)
                .for_each(|(score, effect)| score.set(score.get() + effect * value));
        };
        self.encoder.encode(
            &value_of,
            |feature, value| add(self.weights.column(feature), value),
            |column| {
                add(self.mean_effects.column(column), 1.0);
                prediction.unseen.push(self.encoding().columns[column].name());
            },
        )?;
        if !self.respond(all_scores, &mut prediction.values) {
            let mut features = Vec::new();
            self.encoder.encode(
                value_of,
                |feature, value| features.push((feature, value)),
                |_| {},
            )?;
            return Err(FitError::NotFinite { line, column: self.wildest_column(features) });
        }
        prediction.label = self.classes().map(|classes| &*classes[likeliest(&prediction.values)]);
        Ok(())
    }

    #[inline]
    fn add_feature(&self, scores: &mut [f64], feature: usize, value: f64) {
        for (output, score) in scores.iter_mut().enumerate() {
            *score += self.weights[[output, feature]] * value;
        }
    }

    /// Writes the `values` that `scores` predict, and says whether all are finite.
    fn respond(&self, scores: &[f64], values: &mut Vec<f64>) -> bool {
        self.loss.respond(scores, values);
        scores.iter().chain(&*values).all(|value| value.is_finite())
    }

    /// The column that moves a score furthest, given a row's (feature, value) pairs.
    fn wildest_column(&self, features: impl IntoIterator<Item = (usize, f64)>) -> Option<String> {
        let owners: Vec<_> = feature_means(self.encoding()).collect();
        let pull = |&(feature, value): &(usize, f64)| {
            let change = value - owners[feature].1;
            self.weights.column(feature).fold(0.0, |most, weight| (weight * change).abs().max(most))
        };
        let (feature, _) = features.into_iter().max_by(|a, b| pull(a).total_cmp(&pull(b)))?;
        Some(self.encoding().columns[owners[feature].0].name().to_owned())
    }
}

/// Each feature's column and training mean.
fn feature_means(encoding: &Encoding) -> impl Iterator<Item = (usize, f64)> {
    let columns = encoding.columns.iter().enumerate();
    columns.flat_map(|(index, column)| column.means().map(move |mean| (index, mean)))
}

pub(super) fn mean_effects(encoding: &Encoding, weights: ArrayView2<f64>) -> Array2<f64> {
    let mut effects = Array2::zeros((weights.nrows(), encoding.columns.len()));
    for ((column, mean), weights) in feature_means(encoding).zip(weights.columns()) {
        effects.column_mut(column).scaled_add(mean, &weights);
    }
    effects
}
