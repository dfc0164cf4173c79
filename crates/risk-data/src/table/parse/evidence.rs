//! What one chunk of a table shows about its columns, apart from its values.

use std::collections::{BTreeMap, BTreeSet};

use twox_hash::XxHash3_64;

use super::dates::Orders;
use super::dictionary::CellSample;
use super::nines::Extremes;

/// A survey merges that of every chunk, and the guesses about the table are checked against it.
#[derive(Debug, Default)]
pub(crate) struct Evidence {
    pub(crate) strays: BTreeMap<usize, Strays>,
    pub(crate) units: BTreeMap<usize, Units>,
    pub(crate) orders: Orders,
    /// The line of the first note beyond an empty column.
    pub(crate) margin_line: Option<usize>,
    pub(crate) marks: Marks,
    /// The numeric slots in which a whole number has leading zeros.
    pub(crate) padded_slots: BTreeSet<usize>,
    /// The text slots in which `NA` was read as missing.
    pub(crate) slots_with_na: BTreeSet<usize>,
    /// The first row with no group or fold.
    pub(crate) missing_label: Option<CellSample>,
    /// A hash of the text.
    pub(crate) digest: u64,
    /// Each slot's sum, its sum of squares and its count of NaN.
    pub(crate) sums: Vec<f64>,
    pub(crate) squares: Vec<f64>,
    pub(crate) missing_counts: Vec<usize>,
    pub(crate) extremes: Extremes,
    pub(crate) edges: Option<[EdgeRow; 2]>,
    /// The line of the first row of subtotals.
    pub(crate) subtotal_line: Option<usize>,
}

impl Evidence {
    /// That of no rows, with `width` slots.
    pub(crate) fn new(width: usize) -> Self {
        Self {
            sums: vec![0.0; width],
            squares: vec![0.0; width],
            missing_counts: vec![0; width],
            extremes: Extremes::new(width),
            ..Self::default()
        }
    }

    /// Takes in that of the next chunk, which has so many lines `before` it.
    pub(crate) fn merge(&mut self, later: Self, before: usize) {
        for slot in 0..later.sums.len() {
            self.sums[slot] += later.sums[slot];
            self.squares[slot] += later.squares[slot];
            self.missing_counts[slot] += later.missing_counts[slot];
        }
        self.extremes.merge(&later.extremes);
        self.orders.merge(later.orders, before);
        self.digest = XxHash3_64::oneshot_with_seed(self.digest, &later.digest.to_le_bytes());
        self.padded_slots.extend(later.padded_slots);
        self.slots_with_na.extend(later.slots_with_na);
        self.marks.points += later.marks.points;
        self.marks.commas += later.marks.commas;

        let moved = |cell: Option<CellSample>| cell.map(|cell| cell.after(before));
        self.marks.ambiguous = self.marks.ambiguous.take().or(moved(later.marks.ambiguous));
        self.missing_label = self.missing_label.take().or(moved(later.missing_label));
        self.margin_line = self.margin_line.or(later.margin_line.map(|line| before + line));
        self.subtotal_line = self.subtotal_line.or(later.subtotal_line.map(|line| before + line));
        for (slot, mut strays) in later.strays {
            strays.first.line += before;
            self.strays.entry(slot).and_modify(|known| known.merge(&strays)).or_insert(strays);
        }
        for (slot, mut units) in later.units {
            units.first.line += before;
            units.other = moved(units.other);
            self.units.entry(slot).and_modify(|known| known.merge(units.clone())).or_insert(units);
        }
        if let Some(edges) = later.edges {
            let [first, last] = edges.map(|edge| EdgeRow { line: edge.line + before, ..edge });
            self.edges = Some([self.edges.take().map_or(first, |[known, _]| known), last]);
        }
    }
}

/// What the numbers show of a decimal mark that is not yet known.
#[derive(Debug, Clone, Default)]
pub(crate) struct Marks {
    pub(crate) points: usize,
    pub(crate) commas: usize,
    /// The first number that could be read either way.
    pub(crate) ambiguous: Option<CellSample>,
}

/// The cells of a slot for numbers or dates that are something else.
#[derive(Debug, Clone)]
pub(crate) struct Strays {
    pub(crate) first: CellSample,
    pub(crate) count: usize,
    /// How many are dates, and how many are bands or codes.
    pub(crate) dates: usize,
    pub(crate) labels: usize,
    /// How many could be durations, and whether any of those could not be a time of day.
    pub(crate) durations: usize,
    pub(crate) has_clear_duration: bool,
}

impl Strays {
    pub(crate) fn merge(&mut self, later: &Self) {
        self.count += later.count;
        self.dates += later.dates;
        self.labels += later.labels;
        self.durations += later.durations;
        self.has_clear_duration |= later.has_clear_duration;
    }
}

/// The first or last row of a block that holds a number, kept in case it is a row of totals.
#[derive(Debug, Clone)]
pub(crate) struct EdgeRow {
    pub(crate) line: usize,
    pub(crate) offset: u64,
    pub(crate) values: Vec<f64>,
    /// Whether a cell says "Total" or the like.
    pub(crate) is_labelled: bool,
}

/// The cells of one column that have a unit.
#[derive(Debug, Clone)]
pub(crate) struct Units {
    pub(crate) unit: String,
    pub(crate) first: CellSample,
    pub(crate) count: usize,
    /// The first with another unit.
    pub(crate) other: Option<CellSample>,
}

impl Units {
    pub(crate) fn merge(&mut self, later: Self) {
        self.count += later.count;
        let other = if later.unit == self.unit { later.other } else { Some(later.first) };
        self.other = self.other.take().or(other);
    }
}
