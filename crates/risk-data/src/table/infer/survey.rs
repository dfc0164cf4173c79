//! What a whole pass over a table shows.

use std::collections::BTreeMap;

use super::levels::Levels;
use crate::table::parse::block::Block;
use crate::table::parse::evidence::{EdgeRow, Evidence, Marks};
use crate::table::parse::plan::{Kind, Plan};
use crate::table::sniff::looks::is_total_label;
use crate::time::SECONDS;
use crate::{Decimal, limits};

/// The fewest rows in which one that equals the sum of the others is taken for totals without a label.
const LEAST_ROWS_FOR_SUMS: usize = 6;

#[derive(Debug, Default)]
pub(crate) struct Survey {
    pub(crate) rows: usize,
    pub(crate) levels: BTreeMap<usize, Levels>,
    /// That of every block so far, with lines counted from the start of the file.
    pub(crate) evidence: Evidence,
    pub(crate) has_index_zero: bool,
}

impl Survey {
    pub(crate) fn new(plan: &Plan) -> Self {
        Self { evidence: Evidence::new(plan.slots.len()), ..Self::default() }
    }

    /// Takes in the next block's evidence, leaving its levels and values alone.
    pub(crate) fn note(&mut self, block: &mut Block) {
        self.rows += block.rows;
        self.has_index_zero = self.has_index_zero || block.sparse.indices.contains(&0);
        self.evidence.merge(std::mem::take(&mut block.evidence), block.lines_before);
    }

    /// As [`note`](Self::note), and renumbers the block's levels to be the same throughout the file.
    pub(crate) fn absorb(&mut self, plan: &Plan, block: &mut Block) {
        self.note(block);
        let is_levels = |&slot: &usize, _: &mut _| plan.slots[slot].1 != Kind::Words;
        for (slot, own) in block.levels.extract_if(.., is_levels) {
            let levels = self.levels.entry(slot).or_default();
            let codes: Vec<f64> = own
                .levels
                .into_iter()
                .map(|level| levels.add(level, block.lines_before) as f64)
                .collect();
            if levels.seen().len() > limits::LEVELS && plan.slots[slot].1 != Kind::Label {
                levels.is_past_limit = true;
                levels.overflow();
            }
            let cells = block.values[slot..].iter_mut().step_by(plan.slots.len());
            cells
                .filter(|code| !code.is_nan())
                .for_each(|code| *code = codes[*code as u32 as usize]);
        }
        // The largest column is the likeliest to be names, which are left out anyway.
        while self.levels.values().map(|levels| levels.bytes).sum::<usize>() > plan.level_bytes {
            if let Some(largest) = self.levels.values_mut().max_by_key(|levels| levels.bytes) {
                largest.overflow();
            }
        }
    }

    /// The decimal mark that the numbers show, if they show one.
    pub(crate) fn decimal(&self, delimiter: u8) -> Option<Decimal> {
        match &self.evidence.marks {
            Marks { points, commas, .. } if commas > points => Some(Decimal::Comma),
            Marks { points: 1.., .. } => Some(Decimal::Point),
            // Between commas, 1.234 has only one likely meaning.
            Marks { ambiguous: Some(cell), .. }
                if delimiter == b',' && cell.value.contains('.') =>
            {
                Some(Decimal::Point)
            }
            _ => None,
        }
    }

    /// Whether the values were read wrongly for want of the decimal mark.
    pub(crate) fn needs_decimal(&self) -> bool {
        self.evidence.marks.ambiguous.is_some()
            || (self.evidence.marks.points > 0 && self.evidence.marks.commas > 0)
    }

    /// The mean of the numbers in `slot`.
    pub(crate) fn mean(&self, slot: usize) -> f64 {
        self.evidence.sums[slot] / (self.rows - self.evidence.missing_counts[slot]) as f64
    }

    /// The unit that the numbers in `slot` have.
    pub(crate) fn unit_of(&self, plan: &Plan, slot: usize) -> Option<String> {
        if plan.slots[slot].1 == Kind::Duration {
            return Some(SECONDS.to_owned());
        }
        self.evidence.units.get(&slot).map(|units| units.unit.clone())
    }

    /// Whether a numeric slot holds more text than numbers.
    pub(crate) fn is_mostly_text(&self, slot: usize) -> bool {
        self.evidence
            .strays
            .get(&slot)
            .is_some_and(|strays| strays.count > self.rows - self.evidence.missing_counts[slot])
    }

    /// Whether a numeric slot has a unit in some cells, but not the same one in all.
    pub(crate) fn has_uneven_units(&self, slot: usize) -> bool {
        self.evidence.units.get(&slot).is_some_and(|units| {
            units.other.is_some()
                || units.count < self.rows - self.evidence.missing_counts[slot]
                || self.evidence.strays.contains_key(&slot)
        })
    }

    /// The last or first row, if it is labelled as totals or adds up the others.
    pub(crate) fn totals_row(&self, plan: &Plan) -> Option<&EdgeRow> {
        let is_ordinary_label = self.levels.values().any(|levels| levels.repeats(is_total_label));
        self.evidence.edges.iter().flatten().rev().find(|edge| {
            let is_number =
                |&slot: &usize| plan.slots[slot].1.is_number() && !edge.values[slot].is_nan();
            let is_informative =
                |&slot: &usize| edge.values[slot] != 0.0 || self.evidence.sums[slot] != 0.0;
            let numbers: Vec<usize> =
                (0..plan.slots.len()).filter(is_number).filter(is_informative).collect();
            // How far a number is from the sum of the others in its column.
            let error = |slot: usize| (self.evidence.sums[slot] / edge.values[slot] - 2.0).abs();
            // Small whole numbers match a sum by chance, unless they also outweigh all the others.
            let is_telling = |slot: usize| {
                let value = edge.values[slot];
                value.fract() != 0.0
                    || value.abs() > 100.0
                    || 2.0 * value * value > self.evidence.squares[slot] * (1.0 + 1e-9)
            };
            let is_exact = numbers.iter().all(|&slot| error(slot) <= 1e-5)
                && numbers.iter().any(|&slot| is_telling(slot) && edge.values[slot].abs() != 2.0);
            // Totals of unrounded values, or with a mean among them.
            let is_close = |&&slot: &&usize| {
                error(slot) <= 2e-3 && edge.values[slot].abs() > 2.0 && is_telling(slot)
            };
            let close = numbers.iter().filter(is_close).count();
            let adds_up = (self.rows >= LEAST_ROWS_FOR_SUMS
                && is_exact
                && (numbers.len() > 1 || edge.values.iter().any(|value| value.is_nan())))
                || (self.rows >= 3 * LEAST_ROWS_FOR_SUMS
                    && close >= 2
                    && 2 * close >= numbers.len());
            self.rows > 2 && (adds_up || (edge.is_labelled && (!is_ordinary_label || is_exact)))
        })
    }

    /// Whether `slot` counts up by one from row to row.
    pub(crate) fn counts_rows(&self, slot: usize) -> bool {
        let rows = self.rows as f64;
        self.evidence.edges.as_ref().is_some_and(|[first, last]| {
            let (first, last) = (first.values[slot], last.values[slot]);
            self.rows > 25
                && last - first == rows - 1.0
                && self.evidence.sums[slot] == 0.5 * rows * (first + last)
        })
    }
}
