//! From an input to stored rows.

use super::audit::{Retyping, guess_from_head};
use super::columns::Surveyed;
use super::gather::{Gathered, Usage};
use super::plan::{Kind, Plan};
use super::scan::Scan;
use super::{ColumnRoles, Format, Input, LeftOut, Lines, ReadOptions, Reading};
use crate::batch::batch_rows;
use crate::lifting::far_indices;
use crate::schema::Labels;
use crate::store::Store;
use crate::{DataError, Schema};

/// All that reading a table gives.
pub(crate) struct Table {
    pub(crate) schema: Schema,
    pub(crate) store: Store,
    pub(crate) lines: Lines,
    pub(crate) labels: Labels,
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
        let has_features = roles.features.as_ref().is_none_or(|features| !features.is_empty());
        let file_bytes = scan.keep()? as usize;
        let mut plan = Plan::new(&scan.layout, options, assignment.slots.clone());
        let usage = Usage {
            targets: assignment.features..assignment.features + assignment.targets,
            weight: plan.slot_of(Kind::Weight),
        };

        let retyping = if assignment.are_named { Retyping::KeepingIds } else { Retyping::Free };
        let (head, head_bytes) = guess_from_head(&mut plan, &scan.head, retyping);
        let slot_bytes: usize =
            plan.slots.iter().map(|&(_, kind)| if kind.is_coded() { 4 } else { 8 }).sum();
        let row_bytes = slot_bytes + 12 * head.indices.len() / head.rows.max(1);
        let used =
            (0..head.rows).filter(|&row| usage.is_used(head.slots_of(row, plan.slots.len())));
        let lifted = (has_features && plan.format == Format::Libsvm)
            .then(|| far_indices(used.map(|row| head.entries_of(row))));
        let room = options.budget().map_or(usize::MAX, |memory| memory / 2);
        // Rows that will not fit go straight to the file.
        let room = if (file_bytes as f64 / head_bytes.max(1) as f64)
            * (head.rows * row_bytes) as f64
            <= room as f64
        {
            room
        } else {
            0
        };
        let (survey, gathered, totals_line) =
            Scan::settle(&mut plan, options.totals, retyping, |plan| {
                let mut gathered =
                    Gathered::new(plan, &usage, lifted.clone(), batch_rows(row_bytes), room);
                let survey = scan.pass(plan, |survey, block| {
                    survey.absorb(plan, block);
                    gathered.add(plan, block)
                })?;
                Ok((survey, gathered))
            })?;
        let Gathered { store, rows_without_target, target_values, label_counts, indices, .. } =
            gathered;
        let mut store = store.finish()?;

        let mut reading = Reading {
            format: plan.format,
            delimiter: plan.dialect.delimiter,
            decimal: plan.decimal.or(survey.decimal(plan.dialect.delimiter)),
            skipped_lines: scan.layout.skipped_lines,
            rows_without_target,
            rows_without_weight: survey.rows - store.rows - rows_without_target,
            totals_line,
            left_out: Vec::new(),
            codes: Vec::new(),
            id_like: Vec::new(),
        };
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
        let schema = Schema {
            columns,
            sparse,
            lifted: lifted.into_iter().flatten().map(&feature_of).collect(),
            targets,
            classes,
            missing: plan.missing.clone(),
        };
        if store.rows == 0 {
            return Err(if rows_without_target > 0 {
                DataError::NoTargets
            } else {
                DataError::NoRows
            });
        }
        if has_features && schema.features() == 0 {
            return Err(if plan.format == Format::Libsvm {
                DataError::NoPairs
            } else {
                DataError::NoFeatures
            });
        }

        store.renumber_codes(&level_positions)?;
        if plan.format == Format::Libsvm {
            store.renumber_indices(feature_of)?;
        }
        if let Some(positions) = class_positions {
            store.renumber_cells(store.layout.numbers, &positions)?;
        }
        let mut labels = Labels::None;
        if let Some(slot) = plan.slot_of(Kind::Label) {
            let (numbers, sizes) = surveyed.labels(slot, &label_counts)?;
            store.renumber_cells(store.layout.width() - 1, &numbers)?;
            labels =
                if roles.group.is_some() { Labels::Groups(sizes) } else { Labels::Folds(sizes) };
        }
        let target_values = target_values.filter(|_| schema.classes.is_none());
        Ok(Self {
            schema,
            store,
            lines: Lines { scan, plan, usage, digest: survey.digest },
            labels,
            target_values,
            reading,
        })
    }
}
