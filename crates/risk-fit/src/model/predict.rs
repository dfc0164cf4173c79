//! Predictions from arrays, from named values and from tables.
//!
//! Each sums a row's terms in the order of the features, so a row gets the same prediction
//! alone as in a batch.

use ndarray::{Array2, ArrayRef2, ArrayView2};
use risk_data::features::{Coded, CodedRow, LearntColumn, Source};
use risk_data::table::{Kept, RowBlock, RowRequest};
use risk_data::text::find_names;
use risk_data::{
    CellError, CellType, DataError, Encoding, Input, Place, ReadOptions, SparseRows, Value,
    read_rows,
};
use risk_grad::GradError;

use super::drift::DriftTally;
use super::{Model, Unseen};
use crate::FitError;
use crate::scores::decide;

/// What a model says of one row.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Prediction<'m> {
    /// One value for each target or, for a classifier, one probability for each class.
    pub values: Vec<f64>,
    /// For each target, the ends of its prediction interval, if the model [gives those](Model::with_interval).
    pub intervals: Vec<[f64; 2]>,
    /// The m scores behind those, with any offset.
    pub scores: Vec<f64>,
    /// For a classifier: the likeliest class, or the one that the model's threshold gives.
    pub label: Option<&'m str>,
    /// The columns that held a level, or a missing value, that training never saw. Their features
    /// took their training means.
    pub unseen: Vec<&'m str>,
    /// The columns whose number was beyond the training range by over half of that range.
    pub outside: Vec<&'m str>,
    /// The sparse entries whose indices the model lacks, and so ignored.
    pub unknown_entries: usize,
}

impl Prediction<'_> {
    /// Becomes `other`, in the room that it has already.
    pub(super) fn copy_from(&mut self, other: &Self) {
        self.values.clone_from(&other.values);
        self.intervals.clone_from(&other.intervals);
        self.scores.clone_from(&other.scores);
        self.unseen.clone_from(&other.unseen);
        self.outside.clone_from(&other.outside);
        (self.label, self.unknown_entries) = (other.label, other.unknown_entries);
    }
}

/// Rows that hold a model's [`features`](Model::features) themselves.
#[derive(Debug, Clone, Copy)]
pub enum Features<'a> {
    /// N×d.
    Dense(ArrayView2<'a, f64>),
    /// With each index a position among the features.
    Sparse(SparseRows<'a>),
}

/// One row on its way to a prediction.
#[derive(Debug, Default)]
pub(super) struct Workspace<'m> {
    pub(super) row: CodedRow,
    pub(super) offset: f64,
    /// Each feature and its value. Past the features, a column whose training means stand in.
    pub(super) terms: Vec<(usize, f64)>,
    pub(super) prediction: Prediction<'m>,
}

impl Model {
    /// Predicts for the rows of `x`, N×d, which holds the model's [`features`](Self::features).
    ///
    /// The result has a column for each target or, for a classifier, each class's probability.
    ///
    /// # Errors
    /// If `x` has another number of columns, a value or a prediction is not finite, or the model needs offsets.
    pub fn predict(&self, x: &ArrayRef2<f64>) -> Result<Array2<f64>, FitError> {
        self.predicted(Features::Dense(x.view()))
    }

    /// The same for compressed sparse rows, whose indices are positions among the model's features.
    ///
    /// # Errors
    /// As [`predict`](Self::predict), or if `x` is malformed.
    pub fn predict_sparse(&self, x: SparseRows) -> Result<Array2<f64>, FitError> {
        self.predicted(Features::Sparse(x))
    }

    fn predicted(&self, x: Features) -> Result<Array2<f64>, FitError> {
        let (width, mut values) =
            (self.classes.as_ref().unwrap_or(&self.targets).len(), Vec::new());
        self.predict_each(x, None, |prediction| values.extend(&prediction.values))?;
        Ok(Array2::from_shape_vec((values.len() / width, width), values).expect("whole rows"))
    }

    /// Hands `visit` the prediction for each row of `x`, which has one of `offsets` if the model takes an
    /// [`offset`](Self::offset) or an exposure.
    ///
    /// # Errors
    /// As [`predict`](Self::predict), or unless there is a valid offset for each row just if the model takes them.
    pub fn predict_each(
        &self,
        x: Features,
        offsets: Option<&[f64]>,
        mut visit: impl FnMut(&Prediction),
    ) -> Result<(), FitError> {
        self.walk_features(x, offsets, |workspace| visit(&workspace.prediction))
    }

    pub(super) fn walk_features<'m>(
        &'m self,
        x: Features,
        offsets: Option<&[f64]>,
        mut visit: impl FnMut(&Workspace<'m>),
    ) -> Result<(), FitError> {
        let rows = match x {
            Features::Dense(x) => {
                GradError::expect_size("features", self.features.len(), x.ncols())?;
                if let Some((row, column)) = risk_core::first_not_finite(x) {
                    return Err(DataError::NotFinite { array: "x", row, column }.into());
                }
                x.nrows()
            }
            Features::Sparse(x) => x.check(self.features.len()).map_err(DataError::from)?,
        };
        if offsets.is_some() != self.offset.is_some() {
            return Err(FitError::OtherOffset(self.offset.clone()));
        }
        GradError::expect_size("offsets", rows, offsets.map_or(rows, <[f64]>::len))?;
        let mut workspace = Workspace::default();
        for row in 0..rows {
            workspace.terms.clear();
            match x {
                Features::Dense(x) => match x.row(row).as_slice() {
                    Some(values) => workspace.terms.extend(values.iter().copied().enumerate()),
                    None => workspace.terms.extend(x.row(row).iter().copied().enumerate()),
                },
                Features::Sparse(x) => workspace
                    .terms
                    .extend(x.row(row).map(|(feature, value)| (feature as usize, value))),
            }
            let offset = offsets.map_or(Value::Missing, |offsets| Value::Number(offsets[row]));
            workspace.offset = self.added(offset, || Place::Row(row))?;
            self.predict_terms(&mut workspace, || Place::Row(row))?;
            visit(&workspace);
        }
        Ok(())
    }

    /// Predicts for one row of (column name, value) pairs, in any order. Others are ignored.
    /// A sparse feature is named by its index, and is zero if it is not given.
    ///
    /// # Errors
    /// If one of the model's columns or its offset is absent, or a column of numbers is given text.
    pub fn predict_named(&self, row: &[(&str, Value)]) -> Result<Prediction<'_>, FitError> {
        Ok(self.work_out_named(row)?.prediction)
    }

    pub(super) fn work_out_named(&self, row: &[(&str, Value)]) -> Result<Workspace<'_>, FitError> {
        let given: Vec<&str> = row.iter().map(|&(name, _)| name).collect();
        let wanted: Vec<&str> = self.encoding().sources().map(|(name, _)| name).collect();
        let positions = find_names(&given, &wanted)?;
        let mut workspace = Workspace::default();
        self.encoder
            .code_row(positions.into_iter().map(|position| row[position].1), &mut workspace.row)?;
        if let Some(offset) = &self.offset {
            let value = row[find_names(&given, &[&offset.column])?[0]].1;
            workspace.offset = self.added(value, || Place::Unknown)?;
        }
        let mut entries = Vec::new();
        for (name, value) in row.iter().filter(|_| !self.encoding().sparse.is_empty()) {
            match (name.parse::<u32>(), *value) {
                (Ok(index), Value::Number(number)) if number.is_finite() => {
                    entries.push((index, number))
                }
                (Err(_), _) => {}
                _ => {
                    return Err(CellError::NotANumber {
                        column: (*name).to_owned(),
                        value: format!("{value:?}"),
                    }
                    .into());
                }
            }
        }
        entries.sort_by_key(|&(index, _)| index);
        self.predict_cells(&mut workspace, entries, || Place::Unknown)?;
        Ok(workspace)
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
        mut visit: impl FnMut(&Prediction, Kept) -> Result<(), E> + Send,
    ) -> Result<Unseen, E> {
        self.walk_table(input, keep, options, |workspace, kept| visit(&workspace.prediction, kept))
    }

    /// Hands `visit` the features of each row of a table that may not be zero, with their values, in order. The
    /// weights times those, plus the bias and any offset, are its scores.
    ///
    /// # Errors
    /// As [`predict_table`](Self::predict_table).
    pub fn transform_table(
        &self,
        input: Input,
        options: &ReadOptions,
        mut visit: impl FnMut(&[(usize, f64)]) + Send,
    ) -> Result<Unseen, FitError> {
        let mut entries = Vec::new();
        self.walk_table(input, &[], options, |workspace, _| {
            entries.clear();
            for &(term, value) in &workspace.terms {
                match term.checked_sub(self.features.len()) {
                    None => entries.push((term, value)),
                    Some(column) => {
                        let features = self.feature_map().of(Source::Column(column));
                        entries.extend(features.zip(self.encoding().columns[column].means()));
                    }
                }
            }
            visit(&entries);
            Ok(())
        })
    }

    pub(super) fn walk_table<'m, E: From<FitError> + From<DataError> + Send>(
        &'m self,
        input: Input,
        keep: &[&str],
        options: &ReadOptions,
        mut visit: impl FnMut(&Workspace<'m>, Kept) -> Result<(), E> + Send,
    ) -> Result<Unseen, E> {
        let request = RowRequest { kept: keep.to_vec(), ..self.request() };
        self.walk_request(input, &request, options, |workspace, block, row| {
            visit(workspace, block.kept(row))
        })
    }

    /// The same for a `request` that may have more columns after the model's own.
    pub(super) fn walk_request<'m, E: From<FitError> + From<DataError> + Send>(
        &'m self,
        input: Input,
        request: &RowRequest,
        options: &ReadOptions,
        mut visit: impl FnMut(&Workspace<'m>, &RowBlock, usize) -> Result<(), E> + Send,
    ) -> Result<Unseen, E> {
        let (mut unseen, mut drift) = (Unseen::default(), DriftTally::new(self));
        let mut workspace = Workspace::default();
        read_rows(input, request, &self.reading(options), |block: &RowBlock| {
            unseen.sheet = block.sheet().map(String::from);
            (0..block.rows()).try_for_each(|row| {
                self.predict_row(&mut workspace, block, row)?;
                unseen.count(&workspace.prediction);
                drift.add_some(&workspace);
                visit(&workspace, block, row)
            })
        })?;
        Ok(drift.finish(unseen))
    }

    /// What `value`, in the model's offset column, adds to the scores of the row at `place`. An exposure
    /// of zero adds −∞, and so predicts zero.
    fn added(&self, value: Value, place: impl FnOnce() -> Place) -> Result<f64, DataError> {
        let number = match value {
            Value::Number(number) => number,
            Value::Text(text) => text.trim().parse().unwrap_or(f64::NAN),
            Value::Missing | Value::Moment(_) => f64::NAN,
        };
        match &self.offset {
            Some(offset) if offset.is_exposure() && number == 0.0 => Ok(f64::NEG_INFINITY),
            Some(offset) => offset.of(number, place),
            None => Ok(0.0),
        }
    }

    /// What must be read of a table: the features, then any offset.
    pub(super) fn request(&self) -> RowRequest<'_> {
        let mut columns: Vec<_> = self.encoding().sources().collect();
        let features = columns.len();
        columns.extend(
            self.offset.iter().map(|offset| (&*offset.column, self.number_type(&offset.column))),
        );
        let encoding = self.encoding();
        let percentage = |(position, column): (usize, &LearntColumn)| {
            Some((position, column.range().filter(|_| encoding.is_wary && column.is_percentage())?))
        };
        let sources = encoding.columns.iter().filter(|column| column.part().is_none());
        // Indices with gaps are hashed, and count from nowhere.
        let is_counted = match encoding.sparse[..] {
            [first @ (0 | 1), .., last] => (last - first) as usize + 1 == encoding.sparse.len(),
            _ => false,
        };
        RowRequest {
            percentages: sources.enumerate().filter_map(percentage).collect(),
            has_index_zero: (encoding.is_wary && is_counted).then(|| encoding.sparse[0] == 0),
            features,
            columns,
            is_sparse: !self.encoding().sparse.is_empty(),
            ..RowRequest::default()
        }
    }

    /// How to read a target or an offset of numbers.
    pub(super) fn number_type(&self, column: &str) -> CellType<'_> {
        CellType::Number(self.encoding().other_units.get(column).map(String::as_str))
    }

    /// `options`, with the spellings of a missing value that the model was trained with.
    pub(super) fn reading(&self, options: &ReadOptions) -> ReadOptions {
        let missing = [&self.encoding().missing[..], &options.missing].concat();
        ReadOptions { missing, ..options.clone() }
    }

    pub(super) fn predict_row<'m>(
        &'m self,
        workspace: &mut Workspace<'m>,
        block: &RowBlock,
        row: usize,
    ) -> Result<(), FitError> {
        self.encoder.code_row((0..).map(|column| block.value(row, column)), &mut workspace.row)?;
        if self.offset.is_some() {
            workspace.offset =
                self.added(block.value(row, block.features()), || block.place(row))?;
        }
        self.predict_cells(workspace, block.entries(row), || block.place(row))
    }

    /// Predicts from the cells in `workspace`, and sparse `entries`.
    pub(super) fn predict_cells<'m>(
        &'m self,
        workspace: &mut Workspace<'m>,
        entries: impl IntoIterator<Item = (u32, f64)>,
        place: impl Fn() -> Place,
    ) -> Result<(), FitError> {
        let Workspace { row, terms, prediction, .. } = workspace;
        terms.clear();
        prediction.unseen.clear();
        prediction.outside.clear();
        for (column, &cell) in row.cells.iter().enumerate() {
            let learnt = &self.encoding().columns[column];
            if matches!(cell, Coded::Number(number) if learnt.is_far_outside(number)) {
                prediction.outside.push(learnt.name());
            }
            if !self.encoder.encode(column, cell, |feature, value| terms.push((feature, value))) {
                terms.push((self.features.len() + column, 1.0));
                prediction.unseen.push(learnt.name());
            }
        }
        prediction.unknown_entries = 0;
        for (index, value) in entries {
            match self.feature_map().of_index(index) {
                Some(feature) => terms.push((feature, value)),
                None => prediction.unknown_entries += usize::from(value != 0.0),
            }
        }
        let first = self.encoder.map().of_terms().start;
        self.encoder.expander().write(row, |feature, value| terms.push((first + feature, value)));
        self.predict_terms(workspace, place)
    }

    fn predict_terms<'m>(
        &'m self,
        workspace: &mut Workspace<'m>,
        place: impl Fn() -> Place,
    ) -> Result<(), FitError> {
        let Workspace { terms, offset, prediction, .. } = workspace;
        let Prediction { scores, values, intervals, label, .. } = prediction;
        scores.clear();
        for (output, &bias) in self.bias.iter().enumerate() {
            let weight = self.weight_of(output);
            let score =
                terms.iter().fold(bias, |score, &(term, value)| score + weight(term) * value);
            scores.push(score + *offset);
        }
        values.clone_from(scores);
        self.loss.0.inverse_link(values);
        let are_finite = |numbers: &[f64]| numbers.iter().all(|number| number.is_finite());
        if !are_finite(values) || (offset.is_finite() && !are_finite(scores)) {
            return Err(FitError::NotFinite {
                place: Some(place()),
                column: self.wildest_column(terms),
            });
        }
        intervals.clear();
        if let Some((_, reaches)) = &self.interval {
            let each = self.misses.iter().zip(reaches).zip(&*values);
            intervals.extend(each.map(|((misses, reach), &value)| misses.around(value, reach)));
        }
        *label = self.classes().map(|classes| &*classes[decide(values, self.threshold)]);
        Ok(())
    }

    /// What gives the weight of each of a workspace's terms in one `output`.
    #[inline]
    pub(super) fn weight_of(&self, output: usize) -> impl Fn(usize) -> f64 {
        let width = self.features.len();
        let weights =
            &self.weights.as_slice().expect("stored row by row")[output * width..][..width];
        move |term| {
            weights.get(term).copied().unwrap_or_else(|| self.mean_effects[[output, term - width]])
        }
    }

    /// The column or sparse feature that moves a score furthest.
    fn wildest_column(&self, terms: &[(usize, f64)]) -> Option<String> {
        let owners: Vec<_> = feature_means(self.encoding()).collect();
        let pull = |&(feature, value): &(usize, f64)| {
            let change = value - owners.get(feature).map_or(0.0, |&(_, mean)| mean);
            self.weights.column(feature).fold(0.0, |most, weight| (weight * change).abs().max(most))
        };
        let features = terms.iter().filter(|&&(term, _)| term < self.features.len());
        let &(feature, _) = features.max_by(|a, b| pull(a).total_cmp(&pull(b)))?;
        let column = owners.get(feature).map(|&(column, _)| self.encoding().columns[column].name());
        Some(column.unwrap_or(&self.features[feature]).to_owned())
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
