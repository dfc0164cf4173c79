//! What a pass over a table reads, and how.

use super::dictionary::Sighting;
use super::layout::{ColumnType, Layout};
use super::nines::Code;
use super::records::Dialect;
use super::{Decimal, Format, Quotes, ReadOptions, Totals};
use crate::text::is_missing;
use crate::time::{Spelt, read_date};
use crate::{Cell, Clock, DateOrder, Moment, Place, Zone};

/// Small enough that a chunk and its cells stay in a core's own cache.
pub(super) const CHUNK_BYTES: usize = 256 << 10;

/// How a column is read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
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
    pub(super) fn is_coded(self) -> bool {
        matches!(self, Self::Text | Self::Code)
    }

    /// Whether its cells are numbered by a dictionary.
    pub(super) fn has_levels(self) -> bool {
        self.is_coded() || matches!(self, Self::Label | Self::Words)
    }

    pub(super) fn is_date(self) -> bool {
        matches!(self, Self::Date | Self::DateOrNumber | Self::UnixOrNumber)
    }

    /// Whether its values are amounts.
    pub(super) fn is_quantity(self) -> bool {
        self.is_number() || self == Self::Duration
    }

    pub(super) fn is_number(self) -> bool {
        matches!(self, Self::Number | Self::NumberOrCode)
    }
}

#[derive(Debug, Clone)]
pub(super) struct Plan {
    pub(super) format: Format,
    pub(super) dialect: Dialect,
    pub(super) encoding: &'static str,
    pub(super) refuses_stray_quotes: bool,
    pub(super) decimal: Option<Decimal>,
    pub(super) date_order: Option<DateOrder>,
    /// The zone that every time is moved into.
    pub(super) zone: Option<Zone>,
    /// The slots of the targets, which are never dates.
    pub(super) targets: std::ops::Range<usize>,
    /// A slot that is read only in case it gives the order of time, and so is never at fault.
    pub(super) optional: Option<usize>,
    pub(super) names: Vec<String>,
    pub(super) types: Vec<ColumnType>,
    /// The column and kind of each slot in a row of values.
    pub(super) slots: Vec<(usize, Kind)>,
    /// Columns to carry through as written.
    pub(super) kept: Vec<usize>,
    pub(super) missing: Vec<String>,
    /// Those of them that are dates.
    pub(super) missing_dates: Vec<Spelt>,
    /// The slots of a workbook in which a percentage is the share of 1 that it stores.
    pub(super) shares: Vec<usize>,
    /// Whether a plain number among durations is seconds.
    pub(super) takes_seconds: bool,
    /// The slots in which nines may stand for a missing cell, and those that are taken to.
    pub(super) may_have_nines: Vec<usize>,
    pub(super) nines: Vec<Code>,
    pub(super) na_may_be_level: bool,
    /// For each slot, whether `NA` is one of its levels.
    pub(super) has_na_level: Vec<bool>,
    pub(super) is_frame: bool,
    pub(super) lines_before: usize,
    /// The bytes of text to read at once: a few chunks for each thread, within a share of the memory.
    pub(super) batch_bytes: usize,
    /// The bytes that the names of levels may take.
    pub(super) level_bytes: usize,
    /// The offsets of rows of totals to leave out.
    pub(super) dropped_rows: Vec<u64>,
    pub(super) drops_subtotals: bool,
    /// Whether blocks keep their text, and each row's place in it.
    pub(super) keeps_places: bool,
}

impl Plan {
    pub(super) fn new(layout: &Layout, options: &ReadOptions, slots: Vec<(usize, Kind)>) -> Self {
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

    pub(super) fn slot_of(&self, wanted: Kind) -> Option<usize> {
        self.slots.iter().position(|&(_, kind)| kind == wanted)
    }

    pub(super) fn name_of(&self, slot: usize) -> &str {
        &self.names[self.slots[slot].0]
    }

    pub(super) fn place(&self, line: usize) -> Place {
        if self.is_frame { Place::Row(line.saturating_sub(1)) } else { Place::Line(line) }
    }

    pub(super) fn cell(&self, sighting: &Sighting) -> Cell {
        Cell::new(self.place(sighting.line), self.name_of(sighting.slot), &sighting.value)
    }

    /// The cells that a row needs: it may lack only unnamed last columns.
    pub(super) fn least_cells(&self) -> usize {
        self.names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1)
    }

    pub(super) fn type_of(&self, slot: usize) -> &ColumnType {
        &self.types[self.slots[slot].0]
    }

    /// What is known of the dates in `slot` before they are surveyed.
    pub(super) fn clock_of(&self, slot: usize) -> Clock {
        let declared =
            if let ColumnType::Date(zone) = self.type_of(slot) { zone.clone() } else { None };
        let zone = self.zone.clone().or(declared.filter(Zone::is_named));
        Clock { order: self.date_order, zone, heeds_summer: true, ..Clock::default() }
    }

    /// What a slot holds for `moment`, which may stand for a missing cell.
    #[inline]
    pub(super) fn dated(&self, moment: Moment) -> f64 {
        let is_same = |spelt: &Spelt| {
            spelt.in_order(self.date_order).is_some_and(|missing| missing.wall == moment.wall)
        };
        if moment.is_never() || self.missing_dates.iter().any(is_same) {
            return f64::NAN;
        }
        self.zone.as_ref().map_or(moment, |zone| zone.of(moment)).packed()
    }

    pub(super) fn is_missing(&self, slot: usize, text: &str) -> bool {
        is_missing(text, &self.missing) && !(self.has_na_level[slot] && text == "NA")
    }
}
