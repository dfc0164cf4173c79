//! From an input to stored rows.

use std::sync::Arc;

use super::date_columns::expand_dates;
use super::gather::Gathered;
use super::lines::Lines;
use super::order::{found_time, named_time};
use super::pass::Pass;
use super::scan::Scan;
use crate::schema::{Labels, MissingCodes, TimeColumn};
use crate::store::{SpareId, Store};
use crate::table::infer::columns::Surveyed;
use crate::table::infer::roles::Assignment;
use crate::table::parse::plan::Kind;
use crate::{
    ColumnError, ColumnRoles, DataError, FileError, Format, Input, Offset, OffsetFaults,
    ReadOptions, Reading, Schema, Time,
};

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
        let (pass, gathered) = Pass::settled(scan, &assignment, roles, options)?;
        let Pass { lines, survey, lifted, .. } = &pass;
        let Lines { plan, usage, .. } = lines;
        let mut reading = pass.reading(&assignment, roles, &gathered);
        let Gathered { store, target_values, label_counts, indices, words, .. } = gathered;
        let mut store = store.finish()?;
        reading.rows_without_weight =
            survey.rows - store.rows - reading.rows_without_target - reading.rows_without_exposure;

        let surveyed =
            Surveyed { plan, assignment: &assignment, survey, level_case: options.level_case };
        let (columns, level_positions) = surveyed.features(&mut reading)?;
        let (classes, class_positions) = surveyed.classes(target_values.as_deref())?.unzip();
        let (sparse, feature_of) = indices.into_features();
        let mut missing_codes = MissingCodes::new();
        for nines in &reading.nines {
            missing_codes.entry(nines.column.clone()).or_default().push(nines.value);
        }
        let mut schema = Schema {
            vocabulary: words.map(|words| words.vocabulary).unwrap_or_default(),
            columns,
            sparse,
            lifted: lifted.iter().flatten().copied().map(&feature_of).collect(),
            targets: usage.targets.clone().map(|slot| plan.name_of(slot).to_owned()).collect(),
            classes,
            offset: roles.offset.as_ref().zip(usage.offset).map(|(offset, slot)| Offset {
                column: plan.name_of(slot).to_owned(),
                kind: offset.kind,
            }),
            missing: plan.missing.clone(),
            missing_codes,
            other_units: usage
                .targets
                .clone()
                .chain(usage.offset)
                .filter_map(|slot| pass.named_unit(slot))
                .collect(),
        };
        refuse_empty(store.rows, &schema, roles, &reading)?;

        let spare_ids = surveyed.spare_ids(&level_positions, &store)?;
        store.renumber_codes(&level_positions)?;
        if plan.format == Format::Libsvm {
            store.renumber_indices(feature_of)?;
        }
        if let Some(positions) = class_positions {
            store.map_cells(store.layout.numbers, |code| positions[code as usize] as f64)?;
        }
        let mut labels = Labels::None;
        let mut group = None;
        if let Some(slot) = plan.slot_of(Kind::Label) {
            let (numbers, sizes) = surveyed.labels(slot, &label_counts)?;
            store.map_cells(store.layout.width() - 1, |code| numbers[code as usize] as f64)?;
            group = roles.group.as_ref().map(|_| plan.name_of(slot).to_owned());
            labels = if group.is_some() { Labels::Groups(sizes) } else { Labels::Folds(sizes) };
        }
        let other_date = usage
            .time
            .filter(|&slot| plan.slots[slot].1.is_date())
            .map(|slot| (store.layout.width() - 1, plan.clock_of(slot)));
        reading.short_years = expand_dates(&mut schema, &mut store, other_date)?;
        if let Some((offset, slot)) = schema.offset.as_ref().zip(usage.offset) {
            settle_offsets(offset, &mut store, lines, slot)?;
        }
        let time_slot = assignment.time.filter(|&slot| pass.can_give_time(slot));
        let mut time = None;
        match (&roles.time, time_slot) {
            (Time::Column(_), Some(slot)) => time = Some(named_time(&schema, &store, lines, slot)?),
            (Time::Sorted, _) if matches!(labels, Labels::None) => {
                (time, reading.order) = found_time(&schema, &store, plan, time_slot)?
            }
            _ => {}
        }
        let target_values = target_values.filter(|_| schema.classes.is_none());
        Ok(Self {
            schema,
            store,
            lines: pass.lines,
            labels,
            group,
            spare_ids,
            time,
            target_values,
            reading,
        })
    }
}

/// Refuses a table that gave no `rows`, or none of the features that were wanted.
fn refuse_empty(
    rows: usize,
    schema: &Schema,
    roles: &ColumnRoles,
    reading: &Reading,
) -> Result<(), DataError> {
    if rows == 0 {
        return Err(if reading.rows_without_target > 0 {
            DataError::NoTargets
        } else {
            DataError::NoRows
        });
    }
    if !roles.wants_features() || schema.features() + schema.vocabulary.words.len() > 0 {
        return Ok(());
    }
    Err(match reading.format {
        Format::Libsvm => FileError::NoPairs.into(),
        _ if reading.left_out.is_empty() => ColumnError::NoFeatures.into(),
        _ => ColumnError::AllLeftOut(reading.left_out.clone()).into(),
    })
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
