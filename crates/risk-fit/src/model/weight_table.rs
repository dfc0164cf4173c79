//! The model as a tariff: a base, and what each level, value or unit adds to it.

use ndarray::Array1;
use risk_core::Link;
use risk_data::features::{Coded, LearntColumn, Source};
use risk_data::terms::{Axis, Basis};
use risk_optim::NoInterval;

use super::contrast::Sum;
use super::{Interval, Model};

/// A curve's values within an interaction are thinned to about this many: for two columns, and for three.
const PAIR_VALUES: usize = 36;
const TRIPLE_VALUES: usize = 10;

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
    /// What three columns add together, beyond their own rows and those of their pairs.
    Triple([(usize, Entry); 3]),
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
    /// The interval of each change, or why there is none, if the fit was asked for those. A base has none to ask for.
    pub intervals: Option<Result<Vec<Interval>, NoInterval>>,
}

impl WeightRow {
    /// Its columns and their entries, if it is for an interaction.
    pub fn together(&self) -> Option<&[(usize, Entry)]> {
        match &self.subject {
            Subject::Pair(entries) => Some(entries),
            Subject::Triple(entries) => Some(entries),
            _ => None,
        }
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
    /// The columns of each term.
    terms: Vec<Vec<usize>>,
}

impl Model {
    /// The base, each column's rows, each interaction's, and then the sparse features and the words.
    ///
    /// A row of data has the scores of the base plus the changes of all the rows that apply to it. That is
    /// exact at the values of a curve that are listed, and within a trend's limits. With a log or logit link, e to
    /// the power of a change is a relativity or an odds ratio: see [`has_ratios`](Self::has_ratios).
    pub fn weight_table(&self) -> Vec<WeightRow> {
        let columns = 0..self.encoding().columns.len();
        let tariff = Tariff {
            model: self,
            bases: columns.clone().map(|column| self.base_of(column)).collect(),
            terms: self.encoder.expander().columns().collect(),
        };
        let mut table = vec![tariff.base()];
        for column in columns {
            table.extend(tariff.column_rows(column));
        }
        for columns in tariff.interactions() {
            table.extend(tariff.interaction_rows(&columns));
        }
        let map = self.feature_map();
        for feature in map.of(Source::Sparse).chain(map.of_terms().end..map.count()) {
            let mut sum = Sum::new(self, 0.0);
            sum.add(feature, 1.0);
            table.push(WeightRow {
                feature: Some(feature),
                ..tariff.row(Subject::Feature, sum, None)
            });
        }
        table
    }

    /// Whether its effects multiply the prediction or the odds.
    pub fn has_ratios(&self) -> bool {
        matches!(self.link(), Link::Log | Link::Logit)
    }
}

impl<'m> Tariff<'m> {
    fn column(&self, column: usize) -> &LearntColumn {
        &self.model.encoding().columns[column]
    }

    /// The row whose changes are this `sum`, with the `rows` that it rests on if it is a level's.
    fn row(&self, subject: Subject, sum: Sum, rows: Option<usize>) -> WeightRow {
        let (model, contrast) = (self.model, sum.finish());
        let is_base =
            matches!(subject, Subject::Column(column, entry) if self.is_base(column, entry));
        let is_empty = contrast.weights.is_empty()
            && !(subject == Subject::Base && model.settings.estimator.bias);
        let uncertainty = model.uncertainty().filter(|_| !is_empty);
        let intervals = uncertainty.map(|own| own.of(model, &contrast, rows));
        WeightRow {
            subject,
            feature: None,
            is_base,
            changes: model.value_of(&contrast),
            rows,
            amount: None,
            intervals,
        }
    }

    fn base(&self) -> WeightRow {
        let mut sum = Sum::new(self.model, 1.0);
        for (column, &cell) in self.bases.iter().enumerate() {
            sum.add_column(1.0, column, cell);
        }
        for term in 0..self.terms.len() {
            self.add_term(&mut sum, 1.0, term, &[]);
        }
        self.row(Subject::Base, sum, None)
    }

    /// Adds `factor` times `term`, with some columns at these `cells` and the others at their bases.
    fn add_term(&self, sum: &mut Sum, factor: f64, term: usize, cells: &[(usize, Coded)]) {
        let cell_of = |&column: &usize| {
            cells.iter().find(|own| own.0 == column).map_or(self.bases[column], |own| own.1)
        };
        sum.add_term(factor, term, &Vec::from_iter(self.terms[term].iter().map(cell_of)));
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

    fn column_rows(&self, column: usize) -> impl Iterator<Item = WeightRow> {
        let learnt = self.column(column);
        let features = self.model.feature_map().of(Source::Column(column));
        let first = features.start;
        let terms = self.terms_with(&[column]);
        let missing_share = learnt.missing_share().unwrap_or(0.0);

        self.entries(column).into_iter().map(move |entry| {
            let (cell, times) = self.probe(column, entry);
            let mut sum = self.contrast(&terms, &[(column, entry)]);
            sum.add_column(1.0 / times, column, cell);
            sum.add_column(-1.0 / times, column, self.bases[column]);
            let counted = match entry {
                Entry::Unit => Some((first, 1.0 - missing_share)),
                Entry::Level(level) => Some((first + level, learnt.levels()[level].share)),
                Entry::Missing => Some((features.end - 1, missing_share)),
                Entry::Value(_) | Entry::OtherLevels => None,
            };
            let rows = counted.map(|(feature, share)| self.model.rows_of(feature, share));
            WeightRow {
                feature: counted.map(|(feature, _)| feature),
                amount: counted.and_then(|(feature, _)| self.model.amount_of(feature)),
                rows,
                ..self.row(
                    Subject::Column(column, entry),
                    sum,
                    rows.filter(|_| entry != Entry::Unit),
                )
            }
        })
    }

    /// The sets of columns that act together: those of each product, and each pair of any three.
    fn interactions(&self) -> Vec<Vec<usize>> {
        let mut sets = Vec::new();
        for columns in self.terms.iter().filter(|columns| columns.len() > 1) {
            let mut own = vec![columns.clone()];
            if let [a, b, c] = columns[..] {
                own.splice(..0, [vec![a, b], vec![a, c], vec![b, c]]);
            }
            own.retain(|set| !sets.contains(set));
            sets.extend(own);
        }
        sets
    }

    /// The entries of `column` within these `terms`, at `most` about so many values. Its base adds nothing, and is left out.
    fn shared_entries(&self, column: usize, terms: &[usize], most: usize) -> Vec<Entry> {
        let mut entries = self.entries(column);
        let learnt = self.column(column);
        if let LearntColumn::Text { levels, .. } = learnt {
            let axes =
                || terms.iter().flat_map(|&term| self.model.encoding().terms.terms[term].axes());
            let names = |axis: &Axis, level: usize| {
                axis.column == learnt.name()
                    && matches!(&axis.basis, Basis::Levels { levels: named } if named.binary_search(&levels[level].name).is_ok())
            };
            let is_named = |level: usize| axes().any(|axis| names(axis, level));
            let count = entries.len();
            entries.retain(|&entry| !matches!(entry, Entry::Level(level) if !is_named(level)));
            if entries.len() < count
                && matches!(self.bases[column], Coded::Level(base) if is_named(base))
            {
                entries.push(Entry::OtherLevels);
            }
        } else {
            let (step, mut positions) = (entries.len().div_ceil(most), 0..);
            entries.retain(|&entry| {
                positions.next().is_some_and(|at| at % step == 0) || entry == Entry::Missing
            });
        }
        entries.retain(|&entry| !self.is_base(column, entry));
        entries
    }

    /// The terms that have all these `columns`.
    fn terms_with(&self, columns: &[usize]) -> Vec<usize> {
        let has_all =
            |term: &usize| columns.iter().all(|column| self.terms[*term].contains(column));
        (0..self.terms.len()).filter(has_all).collect()
    }

    fn interaction_rows(&self, columns: &[usize]) -> Vec<WeightRow> {
        let terms = self.terms_with(columns);
        let most = if columns.len() == 2 { PAIR_VALUES } else { TRIPLE_VALUES };
        let entries: Vec<Vec<Entry>> =
            columns.iter().map(|&column| self.shared_entries(column, &terms, most)).collect();
        let mut rows = Vec::new();
        for places in ndarray::indices(Vec::from_iter(entries.iter().map(Vec::len))) {
            let own = |axis: usize| (columns[axis], entries[axis][places[axis]]);
            let subject = if columns.len() == 2 {
                Subject::Pair([0, 1].map(own))
            } else {
                Subject::Triple([0, 1, 2].map(own))
            };
            let sum = self.contrast(&terms, &Vec::from_iter((0..columns.len()).map(own)));
            rows.push(self.row(subject, sum, None));
        }
        rows
    }

    /// What `terms` add at all these `entries` together, beyond what they add at any fewer: by inclusion and exclusion.
    fn contrast(&self, terms: &[usize], entries: &[(usize, Entry)]) -> Sum<'m> {
        let mut sum = Sum::new(self.model, 0.0);
        for subset in 0..1_usize << entries.len() {
            let (mut cells, mut factor) = (Vec::new(), 1.0);
            for (axis, &(column, entry)) in entries.iter().enumerate() {
                let (cell, times) = self.probe(column, entry);
                if subset >> axis & 1 == 1 {
                    cells.push((column, cell));
                    factor /= times;
                } else {
                    factor /= -times;
                }
            }
            for &term in terms {
                self.add_term(&mut sum, factor, term, &cells);
            }
        }
        sum
    }
}
