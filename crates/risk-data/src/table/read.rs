//! From an input to stored rows.

use std::sync::Arc;

use super::audit::{Retyping, guess_from_head};
use super::columns::Surveyed;
use super::gather::{Gathered, Usage};
use super::order::{found_time, named_time};
use super::plan::{Kind, Plan};
use super::roles::Assignment;
use super::scan::Scan;
use super::{ColumnRoles, Format, LeftOut, Lines, Nines, ReadOptions, Reading, Time};
use crate::batch::batch_rows;
use crate::lifting::far_indices;
use crate::schema::{Labels, TimeColumn};
use crate::split::SpareId;
use crate::store::Store;
use crate::time::expand_dates;
use crate::{ColumnError, DataError, FileError, Input, MissingCodes, Offset, OffsetFaults, Schema};

/// All that reading a table gives.
pub(crate) struct Table {
    pub(crate) schema: Schema,
    pub(crate) store: Store,
    pub(crate) lines: Lines,
    pub(crate) labels: Labels,
    pub(crate) group: Option<String>,
    pub(crate) spare_ids: Vec<SpareId>,
    pub(crate) time: Option<TimeColumn>,
    pub(crate) target_values: Option<Vec<f64>>,
    pub(crate) reading: Reading,
}

impl Table {
    pub(crate) fn read(
        input: Input,
        roles: &ColumnRoles,
        options: &ReadOptions,
    ) -> Result<Self, DataError> {
        let mut scan = Scan::open(input, options, &roles.wanted(), false)?;
        let assignment = roles.assign(&scan.layout)?;
        scan.keep()?;
        Self::of(Arc::new(scan), assignment, roles, options)
    }

    /// With every other column as a feature if they can all be read, and else with none.
    pub(crate) fn read_to_split(
        input: Input,
        roles: &ColumnRoles,
        options: &ReadOptions,
    ) -> Result<Self, DataError> {
        let bare = ColumnRoles { features: Some(Vec::new()), ..roles.clone() };
        let mut scan = Scan::open(input, options, &bare.wanted(), false)?;
        let assignment = bare.assign(&scan.layout)?;
        scan.keep()?;
        let (scan, whole) = (Arc::new(scan), ColumnRoles { features: None, ..roles.clone() });
        let read_whole = |assignment| Self::of(Arc::clone(&scan), assignment, &whole, options);
        let fault = match whole.assign_with_any_targets(&scan.layout).and_then(read_whole) {
            Ok(table) => return Ok(table),
            Err(
                DataError::Column(ColumnError::NoFeatures)
                | DataError::Column(ColumnError::AllLeftOut(_)),
            ) => None,
            Err(error) => Some(error.to_string()),
        };
        let mut table = Self::of(scan, assignment, &bare, options)?;
        table.reading.unread_features = fault;
        Ok(table)
    }

    fn of(
        scan: Arc<Scan>,
        assignment: Assignment,
        roles: &ColumnRoles,
        options: &ReadOptions,
    ) -> Result<Self, DataError> {
        let has_features = roles.features.as_ref().is_none_or(|features| !features.is_empty());
        let mut plan = Plan::new(&scan.layout, options, assignment.slots.clone());
        let usage = Usage {
            targets: assignment.features..assignment.features + assignment.targets,
            weight: plan.slot_of(Kind::Weight),
            offset: assignment.offset,
            is_exposure: roles.offset.as_ref().is_some_and(Offset::is_exposure),
            time: assignment.time.filter(|&slot| slot >= assignment.features),
        };
        plan.targets = usage.targets.clone();
        if plan.format == Format::Xlsx {
            plan.shares.extend(usage.weight.into_iter().chain(usage.offset));
        }
        if options.nines_may_be_missing {
            plan.may_have_nines.clone_from(&assignment.guessed);
        }
        plan.optional = usage.time.filter(|_| roles.time == Time::Sorted);

        let retyping = if assignment.are_named { Retyping::KeepingIds } else { Retyping::Free };
        let (head, rows) = guess_from_head(&mut plan, &scan, retyping);
        let slot_bytes: usize =
            plan.slots.iter().map(|&(_, kind)| if kind.is_coded() { 4 } else { 8 }).sum();
        let row_bytes = slot_bytes + 12 * head.indices.len() / head.rows.max(1);
        let used =
            (0..head.rows).filter(|&row| usage.is_used(head.slots_of(row, plan.slots.len())));
        let lifted = (has_features && plan.format == Format::Libsvm)
            .then(|| far_indices(used.map(|row| head.entries_of(row))));
        let room = options.budget().map_or(usize::MAX, |memory| memory / 2);
        // Rows that will not fit go straight to the file.
        let room = if rows.saturating_mul(row_bytes) <= room { room } else { 0 };
        let (survey, gathered, totals_row) =
            Scan::settle(&mut plan, options.totals, retyping, |plan| {
                let mut gathered =
                    Gathered::new(plan, &usage, lifted.clone(), batch_rows(row_bytes), room);
                let survey = scan.pass(plan, |survey, block| {
                    survey.absorb(plan, block);
                    gathered.add(plan, block)
                })?;
                Ok((survey, gathered))
            })?;
        let Gathered {
            store,
            rows_without_target,
            rows_without_exposure,
            target_values,
            label_counts,
            indices,
            words,
            ..
        } = gathered;
        let mut store = store.finish()?;

        let named_unit =
            |slot: usize| Some((plan.name_of(slot).to_owned(), survey.unit_of(&plan, slot)?));
        let mut reading = Reading {
            format: plan.format,
            delimiter: plan.dialect.delimiter,
            decimal: plan.decimal.or(survey.decimal(plan.dialect.delimiter)),
            skipped_lines: scan.layout.skipped_lines,
            units_line: scan.layout.units_line,
            margin_line: survey.margin_line,
            sheet: scan.layout.sheet.clone(),
            units: (0..plan.slots.len()).filter_map(named_unit).collect(),
            mixed_dates: survey.orders.mixed().map(|slot| plan.name_of(slot).to_owned()).collect(),
            rows_without_target,
            rows_without_weight: survey.rows
                - store.rows
                - rows_without_target
                - rows_without_exposure,
            rows_without_exposure,
            totals_row,
            left_out: assignment
                .unfit
                .iter()
                .map(|&(column, reason)| (plan.names[column].clone(), reason))
                .collect(),
            codes: Vec::new(),
            short_years: Vec::new(),
            nines: Vec::new(),
            order: None,
            unread_features: None,
            id_like: Vec::new(),
        };
        let mut missing_codes = MissingCodes::new();
        for (code, cells) in survey.extremes.codes() {
            let column = plan.name_of(code.slot).to_owned();
            missing_codes.entry(column.clone()).or_default().push(code.value);
            reading.nines.push(Nines { column, value: code.value, cells });
        }
        if plan.names[0].is_empty() && roles.features.is_none() {
            reading.left_out.push((String::new(), LeftOut::Unnamed));
        }
        let surveyed = Surveyed {
            plan: &plan,
            assignment: &assignment,
            survey: &survey,
            level_case: options.level_case,
        };
        let (columns, level_positions) = surveyed.features(&mut reading)?;
        let (classes, class_positions) = surveyed.classes(target_values.as_deref())?.unzip();
        let (sparse, feature_of) = indices.into_features();
        let targets = usage.targets.clone().map(|slot| plan.name_of(slot).to_owned()).collect();
        let mut schema = Schema {
            vocabulary: words.map(|words| words.vocabulary).unwrap_or_default(),
            columns,
            sparse,
            lifted: lifted.into_iter().flatten().map(&feature_of).collect(),
            targets,
            classes,
            offset: roles.offset.as_ref().zip(usage.offset).map(|(offset, slot)| Offset {
                column: plan.name_of(slot).to_owned(),
                kind: offset.kind,
            }),
            missing: plan.missing.clone(),
            missing_codes,
            other_units: usage.targets.clone().chain(usage.offset).filter_map(named_unit).collect(),
        };
        if store.rows == 0 {
            return Err(if rows_without_target > 0 {
                DataError::NoTargets
            } else {
                DataError::NoRows
            });
        }
        if has_features && schema.features() + schema.vocabulary.words.len() == 0 {
            return Err(match plan.format {
                Format::Libsvm => FileError::NoPairs.into(),
                _ if reading.left_out.is_empty() => ColumnError::NoFeatures.into(),
                _ => ColumnError::AllLeftOut(reading.left_out).into(),
            });
        }

        let spare_ids = surveyed.spare_ids(&level_positions, &store)?;
        store.renumber_codes(&level_positions)?;
        if plan.format == Format::Libsvm {
            store.renumber_indices(feature_of)?;
        }
        if let Some(positions) = class_positions {
            store.map_cells(store.layout.numbers, |code| positions[code as usize] as f64)?;
        }
        let mut labels = Labels::None;
        if let Some(slot) = plan.slot_of(Kind::Label) {
            let (numbers, sizes) = surveyed.labels(slot, &label_counts)?;
            store.map_cells(store.layout.width() - 1, |code| numbers[code as usize] as f64)?;
            labels =
                if roles.group.is_some() { Labels::Groups(sizes) } else { Labels::Folds(sizes) };
        }
        let group = plan.slot_of(Kind::Label).filter(|_| roles.group.is_some());
        let group = group.map(|slot| plan.name_of(slot).to_owned());
        let other_date = usage
            .time
            .filter(|&slot| plan.slots[slot].1.is_date())
            .map(|slot| (store.layout.width() - 1, plan.clock_of(slot)));
        reading.short_years = expand_dates(&mut schema, &mut store, other_date)?;
        let is_unreadable =
            |slot: &usize| survey.strays.contains_key(slot) || survey.orders.ambiguous().is_some();
        let named =
            assignment.time.filter(|slot| !(plan.optional == Some(*slot) && is_unreadable(slot)));
        let lines = Lines { scan, plan, usage, digest: survey.digest };
        if let Some((offset, slot)) = schema.offset.as_ref().zip(lines.usage.offset) {
            settle_offsets(offset, &mut store, &lines, slot)?;
        }
        let time = match &roles.time {
            Time::Column(_) => {
                named.map(|slot| named_time(&schema, &store, &lines, slot)).transpose()?
            }
            Time::Sorted if matches!(labels, Labels::None) => {
                let (time, order) = found_time(&schema, &store, &lines.plan, named)?;
                reading.order = order;
                time
            }
            _ => None,
        };
        let target_values = target_values.filter(|_| schema.classes.is_none());
        Ok(Self { schema, store, lines, labels, group, spare_ids, time, target_values, reading })
    }
}

/// Checks the cells of `offset`, which were read into `slot`, and leaves what each adds to a score.
fn settle_offsets(
    offset: &Offset,
    store: &mut Store,
    lines: &Lines,
    slot: usize,
) -> Result<(), DataError> {
    if !lines.plan.slots[slot].1.is_number() {
        return Err(ColumnError::TextOffset(offset.clone()).into());
    }
    let (column, mut faults) = (store.layout.offset(), OffsetFaults::default());
    store.for_each_cell(column, |row, cell| {
        faults.admit(offset, cell, || lines.place_of(row));
    })?;
    faults.finish()?;
    store.map_cells(column, |cell| offset.kind.added(cell))
}
