//! From an input to a [`Dataset`].

use std::collections::HashMap;
use std::sync::Arc;

use super::audit::{Retyping, check_cells, guess_from_head, revise};
use super::block::Block;
use super::layout;
use super::plan::{Kind, Plan};
use super::store::Store;
use super::survey::Survey;
use super::{ColumnRoles, Input, LeftOut, ReadOptions, Reading, RowFormat, Source, Table, Totals};
use crate::dataset::{Labels, Storage, note_distinct};
use crate::{DataError, Dataset, Matching, Part};

/// The most rows that are dropped from the ends of a table as totals, such as a sum and a mean.
pub(super) const MOST_TOTALS_ROWS: usize = 4;

/// What a pass keeps of the rows in use.
struct Gathered {
    blocks: Option<Store>,
    /// The bytes that may still be held.
    room: usize,
    rows: usize,
    rows_without_target: usize,
    target_values: Option<Vec<f64>>,
    label_counts: Vec<usize>,
}

impl Dataset<'static> {
    /// Reads a table, and says how it was read.
    ///
    /// # Errors
    /// Whatever cannot be read in exactly one way, with its line, column and value.
    pub fn read(
        input: Input,
        roles: &ColumnRoles,
        options: &ReadOptions,
    ) -> Result<(Self, Reading), DataError> {
        let file = input.into_rereadable(options.encoding.as_deref())?;
        let (layout, head) = layout::detect(&mut file.text()?, options, &roles.wanted())?;
        let assignment = roles.assign(&layout.names)?;
        let mut plan = Plan::new(&layout, options, assignment.slots.clone());
        let slot_of = |wanted: Kind| plan.slots.iter().position(|&(_, kind)| kind == wanted);
        let (weight, label) = (slot_of(Kind::Weight), slot_of(Kind::Label));

        let retyping = if assignment.are_named { Retyping::KeepingIds } else { Retyping::Free };
        let bytes_per_byte = guess_from_head(&mut plan, &layout, &head, retyping);
        let room = options.memory.map_or(usize::MAX, |memory| memory / 2);
        let room = if bytes_per_byte * file.bytes as f64 <= room as f64 { room } else { 0 };
        let targets = assignment.features..assignment.features + assignment.targets;
        let mut source = Source { file, layout, plan, targets, weight, digest: None };
        let (survey, gathered, totals_line) =
            source.settle(options.totals, retyping, room, label)?;
        source.digest = Some(survey.digest);

        let mut reading = Reading {
            delimiter: source.plan.dialect.delimiter,
            decimal: source.plan.decimal.or(survey.decimal(source.plan.dialect.delimiter)),
            skipped_lines: source.layout.skipped_lines,
            rows_without_target: gathered.rows_without_target,
            rows_without_weight: survey.rows - gathered.rows - gathered.rows_without_target,
            totals_line,
            left_out: Vec::new(),
            codes: Vec::new(),
            id_like: Vec::new(),
            is_streamed: gathered.blocks.is_none(),
        };
        if source.plan.names[0].is_empty() && roles.features.is_none() {
            reading.left_out.push((String::new(), LeftOut::Unnamed));
        }
        let (mut row_format, mut schema) =
            RowFormat::new(&source.plan, &assignment, &survey, options.level_case, &mut reading)?;
        if gathered.rows == 0 {
            return Err(if gathered.rows_without_target > 0 {
                DataError::NoTargets
            } else {
                DataError::NoRows
            });
        }
        if schema.columns.is_empty()
            && roles.features.as_ref().is_none_or(|features| !features.is_empty())
        {
            return Err(DataError::NoFeatures);
        }
        row_format.weight = weight;
        row_format.drop_unused_classes(&mut schema, gathered.target_values.as_deref());
        let mut labels = Labels::None;
        if let Some(slot) = label {
            let (numbers, sizes) = number_labels(&survey, slot, &gathered.label_counts);
            row_format.label = Some((slot, numbers));
            labels =
                if roles.group.is_some() { Labels::Groups(sizes) } else { Labels::Folds(sizes) };
        }
        let target_values = gathered.target_values.filter(|_| schema.classes.is_none());
        let storage = Storage::Table(Arc::new(Table { source, held: gathered.blocks, row_format }));
        Ok((
            Self {
                schema,
                storage,
                rows: gathered.rows,
                labels,
                target_values,
                memory_limit: options.memory,
            },
            reading,
        ))
    }
}

impl Dataset<'_> {
    /// Hands over a table's header, then each row, as they were written, with the row's entry in `parts`.
    ///
    /// # Errors
    /// If the dataset is not from a table, the table cannot be read again, or `visit` fails.
    pub fn for_each_line<E: From<DataError> + Send>(
        &self,
        parts: &[Part],
        mut visit: impl FnMut(Line) -> Result<(), E> + Send,
    ) -> Result<(), E> {
        let Storage::Table(table) = &self.storage else {
            return Err(DataError::InvalidSetting {
                name: "the dataset",
                expected: "read from a table",
            }
            .into());
        };
        let (source, mut parts) = (&table.source, parts.iter().copied());
        visit(Line::Header(&source.layout.header_text))?;
        let pass =
            source.pass(&Plan { keeps_places: true, ..source.plan.clone() }, |block: Block| {
                block.values.chunks_exact(table.width()).zip(block.places).try_for_each(
                    |(row, (_, span))| {
                        visit(Line::Row(
                            &block.text[span],
                            source.is_used(row).then(|| parts.next()).flatten(),
                        ))
                    },
                )
            });
        pass.map(drop)
    }

    /// The line of the table on which `row` starts, for an error to point at. It costs a pass.
    pub fn line_of(&self, row: usize) -> Option<usize> {
        let Storage::Table(table) = &self.storage else { return None };
        let (source, mut rows, mut found) = (&table.source, 0.., None);
        let pass = source.pass(&Plan { keeps_places: true, ..source.plan.clone() }, |block| {
            for (values, (line, _)) in block.values.chunks_exact(table.width()).zip(block.places) {
                if source.is_used(values) && rows.next() == Some(row) {
                    found = Some(block.lines_before + line);
                }
            }
            Ok::<(), DataError>(())
        });
        pass.ok().and(found)
    }
}

/// A line of a table as it was written, with its line end if it had one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Line<'a> {
    /// The header and any lines above it. It is empty if the rows start at once.
    Header(&'a str),
    /// A row and its part, or `None` if it lacks a target or weighs nothing.
    Row(&'a str, Option<Part>),
}

impl Source {
    /// Passes over the file until no guess needs correcting. Also returns the line of any totals dropped.
    fn settle(
        &mut self,
        totals: Option<Totals>,
        retyping: Retyping,
        room: usize,
        label: Option<usize>,
    ) -> Result<(Survey, Gathered, Option<usize>), DataError> {
        let mut totals_line = None;
        loop {
            let target_values = (self.targets.len() == 1).then(Vec::new);
            let mut gathered = Gathered {
                blocks: (room > 0).then(Store::default),
                room,
                rows: 0,
                rows_without_target: 0,
                target_values,
                label_counts: Vec::new(),
            };
            let survey = self.pass(&self.plan, |block| self.gather(block, label, &mut gathered))?;
            if revise(&mut self.plan, &survey, retyping) {
                continue;
            }
            let found = survey
                .totals_row(&self.plan)
                .filter(|_| self.plan.dropped_rows.len() < MOST_TOTALS_ROWS);
            let line = survey.subtotal_line.or(found.map(|row| row.line));
            match (totals, line) {
                (None, Some(line)) => return Err(DataError::TotalsRow { line }),
                (Some(Totals::Drop), Some(line)) => totals_line = Some(line),
                _ => {}
            }
            match found.filter(|_| totals == Some(Totals::Drop)) {
                Some(row) => self.plan.dropped_rows.push(row.offset),
                None => {
                    return check_cells(&self.plan, &survey)
                        .map(|()| (survey, gathered, totals_line));
                }
            }
        }
    }

    fn gather(
        &self,
        block: Block,
        label: Option<usize>,
        gathered: &mut Gathered,
    ) -> Result<(), DataError> {
        let width = self.plan.slots.len();
        if block.holes[self.targets.clone()].iter().any(|&holes| holes > 0) {
            gathered.rows_without_target +=
                block.values.chunks_exact(width).filter(|row| self.lacks_target(row)).count();
        }
        let values = self.used_rows(block);
        gathered.rows += values.len() / width;
        if gathered.target_values.is_some() {
            values.chunks_exact(width).for_each(|row| {
                note_distinct(&mut gathered.target_values, row[self.targets.start])
            });
        }
        for code in label
            .into_iter()
            .flat_map(|slot| values.chunks_exact(width).map(move |row| row[slot] as usize))
        {
            gathered.label_counts.resize(gathered.label_counts.len().max(code + 1), 0);
            gathered.label_counts[code] += 1;
        }
        match (gathered.room.checked_sub(size_of_val(&values[..])), &mut gathered.blocks) {
            (Some(room), Some(blocks)) => {
                gathered.room = room;
                blocks.push(&values)?;
            }
            _ => gathered.blocks = None,
        }
        Ok(())
    }
}

/// Numbers the labels of the rows in use from 0, and counts the rows of each. Spellings of one
/// number, such as 1 and 1.0, are one label.
fn number_labels(survey: &Survey, slot: usize, counts: &[usize]) -> (Vec<usize>, Vec<usize>) {
    let (mut numbers, mut sizes) = (HashMap::new(), Vec::new());
    let levels = survey.levels.get(&slot).into_iter().flat_map(|levels| &levels.seen);
    let labels = levels.zip(counts).map(|(level, &count)| {
        if count == 0 {
            return 0;
        }
        let number =
            *numbers.entry(Matching::AsWritten.key(&level.first.value)).or_insert(sizes.len());
        sizes.resize(numbers.len(), 0);
        sizes[number] += count;
        number
    });
    (labels.collect(), sizes)
}
