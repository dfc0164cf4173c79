//! What a pass over a table reads, and how.

use super::dictionary::CellSample;
use super::nines::Code;
use crate::source::ColumnType;
use crate::table::sniff::layout::Layout;
use crate::table::sniff::records::Dialect;
use crate::text::is_missing;
use crate::time::{Clock, Moment, Spelt, read_date};
use crate::{Cell, DateOrder, Decimal, Format, Place, Quotes, ReadOptions, Totals, Zone};

/// Small enough that a chunk and its cells stay in a core's own cache.
pub(crate) const CHUNK_BYTES: usize = 256 << 10;

/// How a column is read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Number,
    /// A number, unless some cell has leading zeros.
    NumberOrCode,
    /// A date, or a number that stands for one.
    Date,
    /// The same, unless some cell is neither.
    DateOrNumber,
    /// Unix time, unless some cell is not.
    UnixOrNumber,
    /// A length of time, in seconds.
    Duration,
    Text,
    /// Free text.
    Words,
    /// Text, as long as every cell is a whole number.
    Code,
    /// A number that must be there, and not negative.
    Weight,
    /// A group or fold, which must be there.
    Label,
}

impl Kind {
    /// Whether a feature of this kind has levels.
    pub(crate) fn is_coded(self) -> bool {
        matches!(self, Self::Text | Self::Code)
    }

    /// Whether its cells are numbered by a dictionary.
    pub(crate) fn has_levels(self) -> bool {
        self.is_coded() || matches!(self, Self::Label | Self::Words)
    }

    pub(crate) fn is_date(self) -> bool {
        matches!(self, Self::Date | Self::DateOrNumber | Self::UnixOrNumber)
    }

    /// Whether its values are amounts.
    pub(crate) fn is_quantity(self) -> bool {
        self.is_number() || self == Self::Duration
    }

    pub(crate) fn is_number(self) -> bool {
        matches!(self, Self::Number | Self::NumberOrCode)
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Plan {
    pub(crate) format: Format,
    pub(crate) dialect: Dialect,
    pub(crate) encoding: &'static str,
    pub(crate) refuses_stray_quotes: bool,
    pub(crate) decimal: Option<Decimal>,
    pub(crate) date_order: Option<DateOrder>,
    /// The zone that every time is moved into.
    pub(crate) zone: Option<Zone>,
    /// The slots of the targets, which are never dates.
    pub(crate) targets: std::ops::Range<usize>,
    /// A slot that is read only in case it gives the order of time, and so is never at fault.
    pub(crate) optional: Option<usize>,
    pub(crate) names: Vec<String>,
    pub(crate) types: Vec<ColumnType>,
    /// The column and kind of each slot in a row of values.
    pub(crate) slots: Vec<(usize, Kind)>,
    /// Columns to carry through as written.
    pub(crate) kept: Vec<usize>,
    pub(crate) missing: Vec<String>,
    /// Those of them that are dates.
    pub(crate) missing_dates: Vec<Spelt>,
    /// The slots of a workbook in which a percentage is the share of 1 that it stores.
    pub(crate) shares: Vec<usize>,
    /// Whether a plain number among durations is seconds.
    pub(crate) takes_seconds: bool,
    /// The slots in which nines may stand for a missing value, and those that are taken to.
    pub(crate) may_have_nines: Vec<usize>,
    pub(crate) nines: Vec<Code>,
    pub(crate) na_may_be_level: bool,
    /// For each slot, whether `NA` is one of its levels.
    pub(crate) has_na_level: Vec<bool>,
    pub(crate) is_frame: bool,
    pub(crate) lines_before: usize,
    /// The bytes of text to read at once: a few chunks for each thread, within a share of the memory.
    pub(crate) batch_bytes: usize,
    /// The bytes that the names of levels may take.
    pub(crate) level_bytes: usize,
    /// The offsets of rows of totals to leave out.
    pub(crate) dropped_rows: Vec<u64>,
    pub(crate) drops_subtotals: bool,
    /// Whether blocks keep their text, and each row's place in it.
    pub(crate) keeps_places: bool,
}

impl Plan {
    pub(crate) fn new(layout: &Layout, options: &ReadOptions, slots: Vec<(usize, Kind)>) -> Self {
        let memory = options.budget().unwrap_or(usize::MAX);
        Self {
            format: layout.format,
            dialect: layout.dialect,
            encoding: layout.encoding,
            refuses_stray_quotes: options.quotes != Some(Quotes::Cells),
            na_may_be_level: options.na_may_be_level,
            has_na_level: vec![false; slots.len()],
            date_order: options.date_order,
            targets: 0..0,
            optional: None,
            decimal: if layout.format == Format::Libsvm {
                Some(Decimal::Point)
            } else {
                options.decimal
            },
            zone: options.time_zone.clone(),
            types: layout.types.clone(),
            missing_dates: options
                .missing
                .iter()
                .filter_map(|spelling| read_date(spelling.trim()))
                .collect(),
            shares: Vec::new(),
            takes_seconds: false,
            names: layout.names.clone(),
            slots,
            kept: Vec::new(),
            may_have_nines: Vec::new(),
            nines: Vec::new(),
            missing: options.missing.iter().map(|spelling| spelling.trim().to_owned()).collect(),
            is_frame: layout.is_frame,
            lines_before: layout.lines_before,
            batch_bytes: (CHUNK_BYTES * 8 * rayon::current_num_threads())
                .min(memory / 256)
                .max(CHUNK_BYTES),
            level_bytes: memory / 3,
            dropped_rows: Vec::new(),
            drops_subtotals: options.totals == Some(Totals::Drop),
            keeps_places: false,
        }
    }

    pub(crate) fn slot_of(&self, wanted: Kind) -> Option<usize> {
        self.slots.iter().position(|&(_, kind)| kind == wanted)
    }

    pub(crate) fn name_of(&self, slot: usize) -> &str {
        &self.names[self.slots[slot].0]
    }

    pub(crate) fn place(&self, line: usize) -> Place {
        if self.is_frame { Place::Row(line.saturating_sub(1)) } else { Place::Line(line) }
    }

    pub(crate) fn cell(&self, sample: &CellSample) -> Cell {
        Cell::new(self.place(sample.line), self.name_of(sample.slot), &sample.value)
    }

    /// The cells that a row needs: it may lack only unnamed last columns.
    pub(crate) fn least_cells(&self) -> usize {
        self.names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1)
    }

    pub(crate) fn type_of(&self, slot: usize) -> &ColumnType {
        &self.types[self.slots[slot].0]
    }

    /// What is known of the dates in `slot` before they are surveyed.
    pub(crate) fn clock_of(&self, slot: usize) -> Clock {
        let declared =
            if let ColumnType::Date(zone) = self.type_of(slot) { zone.clone() } else { None };
        let zone = self.zone.clone().or(declared.filter(Zone::is_named));
        Clock { order: self.date_order, zone, heeds_summer: true, ..Clock::default() }
    }

    /// What a slot holds for `moment`, which may stand for a missing value.
    #[inline]
    pub(crate) fn dated(&self, moment: Moment) -> f64 {
        let is_same = |spelt: &Spelt| {
            spelt.in_order(self.date_order).is_some_and(|missing| missing.wall == moment.wall)
        };
        if moment.is_never() || self.missing_dates.iter().any(is_same) {
            return f64::NAN;
        }
        self.zone.as_ref().map_or(moment, |zone| zone.of(moment)).packed()
    }

    pub(crate) fn is_missing(&self, slot: usize, text: &str) -> bool {
        is_missing(text, &self.missing) && !(self.has_na_level[slot] && text == "NA")
    }
}
