//! How far new rows are from the training rows: the population stability index of each column.
//!
//! Over bins with the shares e in training and o now, it is Σ (o − e)·ln(o/e).

use ndarray::ArrayRef2;
use risk_data::features::{Coded, LearntColumn, Source};

use super::histogram::Histogram;
use super::predict::Workspace;
use super::sample::picked;
use super::{Model, Unseen};
use crate::Label;

/// A bin is closed once it has this share of the training rows, so that there are about ten.
const BIN_SHARE: f64 = 0.095;

/// A level with fewer training rows than this shares the bin of new levels, which are as likely as it is.
const RARE_ROWS: f64 = 4.5;

/// Fewer rows than this are never said to have drifted, nor is an index that chance could give.
const LEAST_ROWS: usize = 30;

/// By chance, the index is about (bins − 1)·(1/n + 1/m), and seldom over this many times that.
const CHANCE_MARGIN: f64 = 4.0;

/// The same for fewer rows than this, which leave bins empty.
const FEW_ROWS: usize = 100;
const MARGIN_FOR_FEW: f64 = 10.0;

/// A prediction counts this many rows, and then one in each stretch of so many.
const ALL_ROWS: usize = 1 << 13;
const STRETCH: usize = 32;

/// How far one column has moved.
#[derive(Debug, Clone, PartialEq)]
pub struct Drift {
    /// Its name.
    pub column: String,
    /// The population stability index. Under 0.1 is stable, by the usual reading.
    pub index: f64,
    /// Whether that is over [`LARGE`](Self::LARGE), on rows enough to rule out chance.
    pub is_large: bool,
    /// Those that either set of rows has.
    pub bins: Vec<DriftBin>,
}

impl Drift {
    /// The index above which a column has clearly changed.
    pub const LARGE: f64 = 0.25;
}

/// Some of a column's values.
#[derive(Debug, Clone, PartialEq)]
pub struct DriftBin {
    /// What they were in training. A bin of numbers reaches up to the next, and the outer ones have no end.
    pub label: Label,
    /// Their share of the training rows.
    pub expected: f64,
    /// Their share of the new rows.
    pub observed: f64,
}

/// What is counted into bins.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Subject {
    /// The column at this position.
    Column(usize),
    Offset,
    Score,
}

/// The bins of one column, of which the last two are for missing values and for new levels.
#[derive(Debug, Clone)]
pub(super) struct Ruler {
    subject: Subject,
    /// Where each bin of numbers but the first starts.
    starts: Vec<f64>,
    /// The bin of each level.
    of_levels: Vec<usize>,
    bins: Vec<(Label, f64)>,
    /// The training rows that those shares are from.
    rows: usize,
}

/// Neighbours among `shares`, joined into bins. One that is large enough stands alone.
fn joined(shares: &[f64]) -> Vec<std::ops::Range<usize>> {
    let (mut bins, mut first, mut total) = (Vec::new(), 0, 0.0);
    for (position, share) in shares.iter().enumerate() {
        total += share;
        if total >= BIN_SHARE || shares.get(position + 1).is_none_or(|&next| next >= BIN_SHARE) {
            bins.push(first..position + 1);
            (first, total) = (position + 1, 0.0);
        }
    }
    bins
}

impl Ruler {
    fn of_numbers(subject: Subject, histogram: &Histogram, missing: f64) -> Self {
        let (ends, shares): (Vec<[f64; 2]>, Vec<f64>) = histogram.bins().unzip();
        let (mut starts, mut bins) = (Vec::new(), Vec::new());
        for own in joined(&shares) {
            starts.extend((own.start > 0).then_some(ends[own.start][0]));
            let mut span = [ends[own.start][0], ends[own.end - 1][1]];
            if span[0] < span[1] && own.start == 0 {
                span[0] = f64::NEG_INFINITY;
            } else if span[0] < span[1] && own.end == ends.len() {
                span[1] = f64::INFINITY;
            }
            bins.push((Label::Numbers(span), (1.0 - missing) * shares[own].iter().sum::<f64>()));
        }
        bins.extend([(Label::Missing, missing), (Label::Unseen, 0.0)]);
        Self { subject, starts, of_levels: Vec::new(), bins, rows: histogram.rows() }
    }

    /// `shares` has one for each level. The rarer ones are joined, the commonest first.
    fn of_levels(
        column: usize,
        learnt: &LearntColumn,
        shares: &[f64],
        missing: f64,
        rows: usize,
    ) -> Self {
        let mut order: Vec<usize> = (0..shares.len()).collect();
        order.sort_by(|&a, &b| shares[b].total_cmp(&shares[a]));
        let common = order.partition_point(|&level| shares[level] * rows as f64 > RARE_ROWS);
        let rare = order.split_off(common);
        let sorted: Vec<f64> = order.iter().map(|&level| shares[level]).collect();
        let (mut of_levels, mut bins) = (vec![0; shares.len()], Vec::new());
        for own in joined(&sorted) {
            for &level in &order[own.clone()] {
                of_levels[level] = bins.len();
            }
            let first = learnt.levels()[order[own.start]].name.clone();
            let label = match own.len() {
                1 => Label::Level(first),
                levels => Label::Levels { first, others: levels - 1 },
            };
            bins.push((label, sorted[own].iter().sum()));
        }
        for &level in &rare {
            of_levels[level] = bins.len() + 1;
        }
        let rest = if rare.is_empty() { Label::Unseen } else { Label::Rest };
        let rare_share = rare.iter().map(|&level| shares[level]).sum();
        bins.extend([(Label::Missing, missing), (rest, rare_share)]);
        Self { subject: Subject::Column(column), starts: Vec::new(), of_levels, bins, rows }
    }

    #[inline]
    fn bin_of(&self, cell: Coded) -> usize {
        match cell {
            Coded::Number(number) => self.starts.iter().filter(|&&start| start <= number).count(),
            Coded::Level(level) => self.of_levels[level],
            Coded::Missing => self.bins.len() - 2,
            Coded::Unseen => self.bins.len() - 1,
        }
    }

    /// From the `counts` of its bins, of which `rows` were really looked at.
    fn drift(&self, column: &str, counts: &[usize], rows: usize) -> Drift {
        let total = counts.iter().sum::<usize>() as f64;
        let (mut bins, mut index) = (Vec::new(), 0.0);
        for ((label, expected), &count) in self.bins.iter().zip(counts) {
            let (expected, observed) = (*expected, count as f64 / total);
            if expected > 0.0 || observed > 0.0 {
                // An empty bin counts as half a row, or as the other side's share if that is less.
                let floor = |share: f64, other: f64, rows: usize| {
                    if share > 0.0 { share } else { other.min(0.5 / rows as f64) }
                };
                let [before, now] =
                    [floor(expected, observed, self.rows), floor(observed, expected, rows)];
                index += (now - before) * (now / before).ln();
                bins.push(DriftBin { label: label.clone(), expected, observed });
            }
        }
        let chance = (bins.len() as f64 - 1.0) * (1.0 / rows as f64 + 1.0 / self.rows as f64);
        let margin = if rows < FEW_ROWS { MARGIN_FOR_FEW } else { CHANCE_MARGIN };
        let is_large = rows >= LEAST_ROWS && index > Drift::LARGE.max(margin * chance);
        Drift { column: column.to_owned(), index, is_large, bins }
    }
}

impl Model {
    /// One for each column whose spread is known, and for the score. Time always moves on, so dates have none.
    fn rulers(&self) -> &[Ruler] {
        self.rulers.get_or_init(|| {
            let mut rulers = Vec::new();
            for (column, learnt) in self.encoding().columns.iter().enumerate() {
                if learnt.clock().is_some() || learnt.part().is_some() || learnt.limits().is_some()
                {
                    continue;
                }
                // Rows are compared with rows, whatever their weights.
                let features = self.feature_map().of(Source::Column(column));
                let share = |(feature, share): (usize, f64)| {
                    self.rows_of(feature, share) as f64 / self.rows.max(1) as f64
                };
                let mut shares: Vec<f64> = features.zip(learnt.means()).map(share).collect();
                let missing = learnt.missing_share().and_then(|_| shares.pop()).unwrap_or(0.0);
                if let LearntColumn::Text { .. } = learnt {
                    rulers.push(Ruler::of_levels(column, learnt, &shares, missing, self.rows));
                } else if let Some(own) =
                    self.histograms().and_then(|all| all.numbers.get(learnt.name()))
                {
                    rulers.push(Ruler::of_numbers(Subject::Column(column), own, missing));
                }
            }
            if let Some(all) = self.histograms() {
                for (subject, own) in [(Subject::Offset, &all.offset), (Subject::Score, &all.score)]
                {
                    rulers.extend(own.iter().map(|own| Ruler::of_numbers(subject, own, 0.0)));
                }
            }
            rulers
        })
    }

    /// How far each column of `x` has moved since training, for a model whose features are just its columns of numbers.
    /// Rows that are too few to show that give nothing.
    pub fn drift_of(&self, x: &ArrayRef2<f64>) -> Vec<Drift> {
        if x.nrows() < LEAST_ROWS
            || [self.features.len(), self.encoding().columns.len()] != [x.ncols(); 2]
        {
            return Vec::new();
        }
        let (mut tally, step) = (DriftTally::new(self), x.nrows().div_ceil(ALL_ROWS));
        for stretch in 0..x.nrows() / step {
            let row = x.row(picked(stretch, step));
            tally.count(1, |subject| match subject {
                Subject::Column(column) => Some(Coded::Number(row[column])),
                Subject::Offset | Subject::Score => None,
            });
        }
        tally.finish(Unseen::default()).drift
    }
}

/// Counts new rows into a model's bins.
pub(super) struct DriftTally<'m> {
    model: &'m Model,
    counts: Vec<Vec<usize>>,
    /// The rows that were offered, and those that were counted.
    offered: usize,
    rows: usize,
}

impl<'m> DriftTally<'m> {
    pub(super) fn new(model: &'m Model) -> Self {
        let counts = model.rulers().iter().map(|ruler| vec![0; ruler.bins.len()]).collect();
        Self { model, counts, offered: 0, rows: 0 }
    }

    fn count(&mut self, times: usize, cell: impl Fn(Subject) -> Option<Coded>) {
        self.rows += 1;
        for (ruler, counts) in self.model.rulers().iter().zip(&mut self.counts) {
            if let Some(cell) = cell(ruler.subject) {
                counts[ruler.bin_of(cell)] += times;
            }
        }
    }

    /// Counts the row in `workspace` so many `times`, and its offset if it `is_labelled`. Rows that are only predicted
    /// are often given an exposure of 1, which is no drift.
    pub(super) fn add(&mut self, workspace: &Workspace, times: usize, is_labelled: bool) {
        // A row with no exposure has no score.
        let score =
            Some(workspace.prediction.scores[0] - workspace.offset).filter(|own| own.is_finite());
        let offset = is_labelled.then(|| self.model.offset_as_given(workspace.offset));
        self.count(times, |subject| match subject {
            Subject::Column(column) => Some(workspace.row.cells[column]),
            Subject::Offset => offset.map(Coded::Number),
            Subject::Score => score.map(Coded::Number),
        });
    }

    /// The same for the first rows and a sample of the rest, which costs a prediction next to nothing.
    #[inline]
    pub(super) fn add_some(&mut self, workspace: &Workspace) {
        if self.offered < ALL_ROWS {
            self.add(workspace, 1, false);
        } else if picked(self.offered / STRETCH, STRETCH) == self.offered {
            self.add(workspace, STRETCH, false);
        }
        self.offered += 1;
    }

    /// `unseen`, with the drift of these rows.
    pub(super) fn finish(self, mut unseen: Unseen) -> Unseen {
        let columns = &self.model.encoding().columns;
        for (ruler, counts) in self.model.rulers().iter().zip(self.counts) {
            let drift = |name: &str| ruler.drift(name, &counts, self.rows);
            match ruler.subject {
                _ if counts.iter().all(|&count| count == 0) => {}
                Subject::Column(column) => unseen.drift.push(drift(columns[column].name())),
                Subject::Offset => {
                    let names = self.model.offset().map(|offset| &*offset.column);
                    let is_new = |name: &&str| unseen.drift.iter().all(|own| own.column != *name);
                    unseen.drift.extend(names.filter(is_new).map(drift));
                }
                Subject::Score => unseen.score_drift = Some(drift("score")),
            }
        }
        unseen
    }
}
