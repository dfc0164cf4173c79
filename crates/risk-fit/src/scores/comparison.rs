//! A model against its baseline, on the same rows.

use risk_data::split::Units;

use super::Estimate;

/// `better` and `worse` need a difference of this many standard errors.
const STANDARD_ERRORS: f64 = 2.0;

/// A difference below this share of the baseline's error is too slight to count, however sure it is.
const SLIGHT: f64 = 5e-4;

const NAMED_ROWS: usize = 3;

/// Whether a model beats the one with no weights, on rows that it was not fitted on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    /// Its error is lower, by two standard errors or more.
    Better,
    /// The difference could be chance, or is slight.
    NoBetter,
    /// Its error is higher, by two standard errors or more.
    Worse,
}

impl Verdict {
    /// `better`, `no_better` or `worse`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Better => "better",
            Self::NoBetter => "no_better",
            Self::Worse => "worse",
        }
    }
}

/// What a standard error takes to be independent.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pairing {
    /// Each row.
    Rows,
    /// Each group.
    Groups,
    /// Each row together with its copies.
    Copies,
    /// Each of this many stretches of time.
    Stretches(usize),
    /// Each of this many folds.
    Folds(usize),
}

impl From<&Units> for Pairing {
    fn from(units: &Units) -> Self {
        match units {
            Units::Rows => Self::Rows,
            Units::Groups => Self::Groups,
            Units::Copies => Self::Copies,
            Units::Time(stretches) => Self::Stretches(stretches.starts.len()),
        }
    }
}

/// A model against its baseline.
#[derive(Debug, Clone, PartialEq)]
pub struct Comparison {
    /// The conclusion.
    pub verdict: Verdict,
    /// The model's error less the baseline's, with the standard error of that difference.
    pub difference: Estimate,
    /// The share of the baseline's error that the model removes.
    pub gain: f64,
    /// What the two were paired by.
    pub pairing: Pairing,
    /// The rows that did most harm, the worst first: if the model is worse, or if it is no better and
    /// these hold most of its error.
    pub harmful_rows: Vec<HarmfulRow>,
}

/// A row that the model predicts far worse than its baseline does.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct HarmfulRow {
    /// Its position among the dataset's rows, or among those that were scored of a table.
    pub row: usize,
    /// Where it is in its table.
    pub place: risk_data::Place,
    /// Its first target, and the prediction of that, if it is a number.
    pub miss: Option<(f64, f64)>,
    /// Its share of the model's error.
    pub share: f64,
}

impl Comparison {
    /// From the paired `difference`, where the baseline has this error.
    pub(crate) fn new(difference: Estimate, baseline: f64, pairing: Pairing) -> Self {
        let margin = STANDARD_ERRORS * difference.standard_error.unwrap_or(f64::INFINITY);
        let margin = margin.max(SLIGHT * baseline);
        let verdict = if difference.value < -margin {
            Verdict::Better
        } else if difference.value > margin {
            Verdict::Worse
        } else {
            Verdict::NoBetter
        };
        let gain = if baseline > 0.0 { -difference.value / baseline } else { 0.0 };
        Self { verdict, difference, gain, pairing, harmful_rows: Vec::new() }
    }

    /// Names the `worst` rows, if they are to blame. Their shares are still amounts of the model's `total` error.
    pub(crate) fn blaming(self, worst: Largest<HarmfulRow>, total: f64) -> Self {
        let mut rows: Vec<HarmfulRow> =
            worst.finish().map(|row| HarmfulRow { share: row.share / total, ..row }).collect();
        // Rows that did next to no harm beside the worst are no part of the cause.
        let least = rows.first().map_or(0.0, |worst| 0.05 * worst.share);
        rows.retain(|row| row.share >= least);
        let are_to_blame = match self.verdict {
            Verdict::Better => false,
            Verdict::NoBetter => {
                rows.iter().map(|row| row.share).sum::<f64>() > 0.5 && self.difference.value > 0.0
            }
            Verdict::Worse => true,
        };
        if are_to_blame { Self { harmful_rows: rows, ..self } } else { self }
    }
}

/// The few items with the largest sizes above zero.
#[derive(Debug, Clone)]
pub(crate) struct Largest<T> {
    count: usize,
    items: Vec<(f64, T)>,
}

impl Default for Largest<HarmfulRow> {
    fn default() -> Self {
        Self::new(NAMED_ROWS)
    }
}

impl<T> Largest<T> {
    pub(crate) fn new(count: usize) -> Self {
        Self { count, items: Vec::new() }
    }

    #[inline]
    pub(crate) fn add(&mut self, size: f64, item: T) {
        if size > self.items.get(self.count.wrapping_sub(1)).map_or(0.0, |&(least, _)| least) {
            self.items.insert(self.items.partition_point(|&(own, _)| own >= size), (size, item));
            self.items.truncate(self.count);
        }
    }

    /// The largest first.
    pub(crate) fn finish(self) -> impl Iterator<Item = T> {
        self.items.into_iter().map(|(_, item)| item)
    }
}
