//! The pass that stores a table's rows, repeated until every guess about them holds.

use std::sync::Arc;

use super::gather::{Gathered, Usage};
use super::lines::Lines;
use super::scan::{Scan, guess_from_head};
use crate::store::batch_rows;
use crate::store::lifting::far_indices;
use crate::table::infer::audit::Retyping;
use crate::table::infer::roles::Assignment;
use crate::table::infer::survey::Survey;
use crate::table::parse::plan::{Kind, Plan};
use crate::{
    ColumnRoles, DataError, Format, LeftOut, Nines, Offset, Place, ReadOptions, Reading, Time,
};

/// What that pass showed.
pub(super) struct Pass {
    /// With the plan that held.
    pub(super) lines: Lines,
    pub(super) survey: Survey,
    /// The sparse indices that are stored as numbers, if the file is sparse.
    pub(super) lifted: Option<Vec<u32>>,
    totals_row: Option<Place>,
}

impl Pass {
    /// Also gives the rows.
    pub(super) fn settled(
        scan: Arc<Scan>,
        assignment: &Assignment,
        roles: &ColumnRoles,
        options: &ReadOptions,
    ) -> Result<(Self, Gathered), DataError> {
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
        let row_bytes = slot_bytes + 12 * head.sparse.indices.len() / head.rows.max(1);
        let used =
            (0..head.rows).filter(|&row| usage.is_used(head.slots_of(row, plan.slots.len())));
        let lifted = (roles.wants_features() && plan.format == Format::Libsvm)
            .then(|| far_indices(used.map(|row| head.sparse.rows().slices(row))));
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
        let lines = Lines { scan, plan, usage, digest: survey.evidence.digest };
        Ok((Self { lines, survey, lifted, totals_row }, gathered))
    }

    /// How the table was read, as far as that is known before its columns are judged.
    pub(super) fn reading(
        &self,
        assignment: &Assignment,
        roles: &ColumnRoles,
        gathered: &Gathered,
    ) -> Reading {
        let Self { lines: Lines { scan, plan, .. }, survey, .. } = self;
        let mut left_out: Vec<_> = assignment
            .unfit
            .iter()
            .map(|&(column, reason)| (plan.names[column].clone(), reason))
            .collect();
        if plan.names[0].is_empty() && roles.features.is_none() {
            left_out.push((String::new(), LeftOut::Unnamed));
        }
        let mut nines = Vec::new();
        for (code, cells) in survey.evidence.extremes.codes() {
            nines.push(Nines {
                column: plan.name_of(code.slot).to_owned(),
                value: code.value,
                cells,
            });
        }
        Reading {
            format: plan.format,
            delimiter: plan.dialect.delimiter,
            decimal: plan.decimal.or(survey.decimal(plan.dialect.delimiter)),
            skipped_lines: scan.layout.skipped_lines,
            units_line: scan.layout.units_line,
            margin_line: survey.evidence.margin_line,
            sheet: scan.layout.sheet.clone(),
            units: (0..plan.slots.len()).filter_map(|slot| self.named_unit(slot)).collect(),
            mixed_dates: survey
                .evidence
                .orders
                .mixed()
                .map(|slot| plan.name_of(slot).to_owned())
                .collect(),
            rows_without_target: gathered.rows_without_target,
            rows_without_exposure: gathered.rows_without_exposure,

            totals_row: self.totals_row,
            left_out,
            nines,
            ..Reading::default()
        }
    }

    /// The name of the column in `slot` and its unit, if it has one.
    pub(super) fn named_unit(&self, slot: usize) -> Option<(String, String)> {
        let plan = &self.lines.plan;
        Some((plan.name_of(slot).to_owned(), self.survey.unit_of(plan, slot)?))
    }

    /// False for a column that was read only in case it gives the order of time, and cannot be read as dates.
    pub(super) fn can_give_time(&self, slot: usize) -> bool {
        let is_unreadable = self.survey.evidence.strays.contains_key(&slot)
            || self.survey.evidence.orders.ambiguous().is_some();
        !(self.lines.plan.optional == Some(slot) && is_unreadable)
    }
}
