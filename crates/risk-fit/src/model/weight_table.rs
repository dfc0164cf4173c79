//! The model as a tariff: a base, and what each level, value or unit adds to it.

use ndarray::Array1;
use risk_core::Link;
use risk_data::features::{Coded, LearntColumn, Source};
use risk_data::terms::{Axis, Basis};

use super::Model;

/// A curve's values within an interaction are thinned to about this many.
const PAIR_VALUES: usize = 36;

/// What a row of the table says of one column.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Entry {
    /// One unit of a number: the row counts as many times as the number is large.
    Unit,
    /// This value of a number with a curve.
    Value(f64),
    /// The level at this position.
    Level(usize),
    /// Any level that has no row of its own in an interaction.
    OtherLevels,
    /// A missing value.
    Missing,
}

/// What a row of the table is for. A column is given by its position in the [`encoding`](Model::encoding).
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Subject {
    /// A row with every column at its base or else at zero, and no offset.
    Base,
    /// One column, with all the others at their bases.
    Column(usize, Entry),
    /// What two columns add together, beyond their own rows.
    Pair([(usize, Entry); 2]),
    /// One unit of a word or of a sparse feature.
    Feature,
}

/// One row of a [`weight_table`](Model::weight_table).
#[derive(Debug, Clone, PartialEq)]
pub struct WeightRow {
    /// What it is for.
    pub subject: Subject,
    /// The position of the feature that stands for the same, if one does.
    pub feature: Option<usize>,
    /// Whether it is the level or value that its column's others are measured against.
    pub is_base: bool,
    /// What it adds to each score.
    pub changes: Array1<f64>,
    /// The training rows behind it, if they were counted.
    pub rows: Option<usize>,
    /// Their total exposure or, with none, their total weight, if they have either.
    pub amount: Option<f64>,
}

impl WeightRow {
    fn new(subject: Subject, changes: Array1<f64>) -> Self {
        Self { subject, feature: None, is_base: false, changes, rows: None, amount: None }
    }

    /// The one column that it is for, if there is one.
    pub fn column(&self) -> Option<usize> {
        if let Subject::Column(column, _) = self.subject { Some(column) } else { None }
    }

    /// Its entry there.
    pub fn entry(&self) -> Option<Entry> {
        if let Subject::Column(_, entry) = self.subject { Some(entry) } else { None }
    }
}

/// A model, with each column's cell in the base row.
struct Tariff<'m> {
    model: &'m Model,
    bases: Vec<Coded>,
    /// The one or two columns of each term. A curve has its one twice.
    terms: Vec<[usize; 2]>,
}

impl Model {
    /// The base, each column's rows, each interaction's, and then the sparse features and the words.
    ///
    /// A row of data has the scores of the base plus the changes of all the rows that apply to it. That is
    /// exact at the values of a curve that are listed, and within a trend's limits. With a log or logit link, e to
    /// the power of a change is a relativity or an odds ratio: see [`has_ratios`](Self::has_ratios).
    pub fn weight_table(&self) -> Vec<WeightRow> {
        let columns = 0..self.encoding().columns.len();
        let terms = self.encoder.expander().columns();
        let tariff = Tariff {
            model: self,
            bases: columns.clone().map(|column| self.base_of(column)).collect(),
            terms: terms.map(|(first, second)| [first, second.unwrap_or(first)]).collect(),
        };
        let mut table = vec![tariff.base()];
        for column in columns {
            table.extend(tariff.column_rows(column));
        }
        for term in 0..tariff.terms.len() {
            table.extend(tariff.pair_rows(term));
        }
        let map = self.feature_map();
        for feature in map.of(Source::Sparse).chain(map.of_terms().end..map.count()) {
            let row = WeightRow::new(Subject::Feature, self.weights.column(feature).to_owned());
            table.push(WeightRow { feature: Some(feature), ..row });
        }
        table
    }

    /// Whether its effects multiply the prediction or the odds.
    pub fn has_ratios(&self) -> bool {
        matches!(self.link(), Link::Log | Link::Logit)
    }

    /// What the features of `column` itself add to the scores at `cell`.
    pub(super) fn column_scores(&self, column: usize, cell: Coded) -> Array1<f64> {
        let mut scores = Array1::zeros(self.bias.len());
        let add =
            |feature: usize, value: f64| scores.scaled_add(value, &self.weights.column(feature));
        if !self.encoder.encode(column, cell, add) {
            scores += &self.mean_effects.column(column);
        }
        scores
    }

    /// What `term` adds to the scores at the `cells` of its one or two columns.
    pub(super) fn term_scores(&self, term: usize, cells: [Coded; 2]) -> Array1<f64> {
        let mut scores = Array1::zeros(self.bias.len());
        self.encoder.expander().write_term(term, cells, |feature, value| {
            scores.scaled_add(
                value,
                &self.weights.column(self.encoder.map().of_terms().start + feature),
            )
        });
        scores
    }
}

impl Tariff<'_> {
    fn column(&self, column: usize) -> &LearntColumn {
        &self.model.encoding().columns[column]
    }

    fn base(&self) -> WeightRow {
        let mut scores = self.model.bias.clone();
        for (column, &cell) in self.bases.iter().enumerate() {
            scores += &self.model.column_scores(column, cell);
        }
        for (term, columns) in self.terms.iter().enumerate() {
            scores += &self.model.term_scores(term, columns.map(|column| self.bases[column]));
        }
        WeightRow::new(Subject::Base, scores)
    }

    /// A cell that shows what `entry` does, and how many times over. One unit of a large number would be lost to rounding.
    fn probe(&self, column: usize, entry: Entry) -> (Coded, f64) {
        match entry {
            Entry::Unit => {
                let [least, greatest] = self.column(column).range().unwrap_or([0.0, 1.0]);
                let size = least.abs().max(greatest.abs()).max(1e-120).log2().ceil().exp2();
                (Coded::Number(size), size)
            }
            Entry::Value(value) => (Coded::Number(value), 1.0),
            Entry::Level(level) => (Coded::Level(level), 1.0),
            Entry::OtherLevels => (Coded::Unseen, 1.0),
            Entry::Missing => (Coded::Missing, 1.0),
        }
    }

    fn is_base(&self, column: usize, entry: Entry) -> bool {
        self.probe(column, entry).0 == self.bases[column]
    }

    fn entries(&self, column: usize) -> Vec<Entry> {
        let learnt = self.column(column);
        let mut entries = match (learnt, self.model.listed_values(column)) {
            (LearntColumn::Text { levels, .. }, _) => (0..levels.len()).map(Entry::Level).collect(),
            (_, Some(values)) => values.into_iter().map(Entry::Value).collect(),
            (_, None) => vec![Entry::Unit],
        };
        if learnt.missing_share().is_some() {
            entries.push(Entry::Missing);
        }
        entries
    }

    /// All that depends on `column`, at this `cell` and with the other columns at their bases.
    fn scores_with(&self, column: usize, cell: Coded) -> Array1<f64> {
        let mut scores = self.model.column_scores(column, cell);
        for (term, columns) in self.terms.iter().enumerate() {
            if columns.contains(&column) {
                let cells = columns.map(|own| if own == column { cell } else { self.bases[own] });
                scores += &self.model.term_scores(term, cells);
            }
        }
        scores
    }

    fn column_rows(&self, column: usize) -> impl Iterator<Item = WeightRow> {
        let learnt = self.column(column);
        let features = self.model.feature_map().of(Source::Column(column));
        let first = features.start;
        let origin = self.scores_with(column, self.bases[column]);
        let missing_share = learnt.missing_share().unwrap_or(0.0);

        self.entries(column).into_iter().map(move |entry| {
            let (cell, times) = self.probe(column, entry);
            let counted = match entry {
                Entry::Unit => Some((first, 1.0 - missing_share)),
                Entry::Level(level) => Some((first + level, learnt.levels()[level].share)),
                Entry::Missing => Some((features.end - 1, missing_share)),
                Entry::Value(_) | Entry::OtherLevels => None,
            };
            WeightRow {
                subject: Subject::Column(column, entry),
                feature: counted.map(|(feature, _)| feature),
                is_base: self.is_base(column, entry),
                changes: (self.scores_with(column, cell) - &origin) / times,
                rows: counted.map(|(feature, share)| self.model.rows_of(feature, share)),
                amount: counted.and_then(|(feature, _)| self.model.amount_of(feature)),
            }
        })
    }

    /// The entries of `column` within a product that has this `axis` of it, but for its base, at which that adds nothing.
    fn pair_entries(&self, column: usize, axis: &Axis) -> Vec<Entry> {
        let mut entries = self.entries(column);
        if let Basis::Levels { levels: named } = &axis.basis {
            let levels = self.column(column).levels();
            let is_named = |level: usize| named.binary_search(&levels[level].name).is_ok();
            let count = entries.len();
            entries.retain(|&entry| !matches!(entry, Entry::Level(level) if !is_named(level)));
            if entries.len() < count
                && matches!(self.bases[column], Coded::Level(base) if is_named(base))
            {
                entries.push(Entry::OtherLevels);
            }
        } else {
            let (step, mut positions) = (entries.len().div_ceil(PAIR_VALUES), 0..);
            entries.retain(|&entry| {
                positions.next().is_some_and(|at| at % step == 0) || entry == Entry::Missing
            });
        }
        entries.retain(|&entry| !self.is_base(column, entry));
        entries
    }

    fn pair_rows(&self, term: usize) -> Vec<WeightRow> {
        let (axes, [first, second]) = (&self.model.encoding().terms.terms[term], self.terms[term]);
        let Some(second_axis) = &axes.second else { return Vec::new() };
        let at = |one: Coded, other: Coded| self.model.term_scores(term, [one, other]);
        let [first_base, second_base] = [self.bases[first], self.bases[second]];
        let others = self.pair_entries(second, second_axis);
        let mut rows = Vec::new();
        for entry in self.pair_entries(first, &axes.first) {
            for &other in &others {
                let ((one, one_times), (two, two_times)) =
                    (self.probe(first, entry), self.probe(second, other));
                let both = (at(one, two) - at(first_base, two))
                    - (at(one, second_base) - at(first_base, second_base));
                let subject = Subject::Pair([(first, entry), (second, other)]);
                rows.push(WeightRow::new(subject, both / (one_times * two_times)));
            }
        }
        rows
    }
}
