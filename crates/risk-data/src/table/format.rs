//! Decides what each surveyed column is, and turns rows of slots into rows of features.

use super::levels::{Levels, Verdict};
use super::looks::is_id_name;
use super::plan::{Kind, Plan};
use super::roles::Assignment;
use super::survey::Survey;
use super::{LevelCase, Reading};
use crate::text::shortened;
use crate::{Column, DataError, Schema, limits};

/// Where each feature, target, weight and label is in a row of slots.
#[derive(Debug, Default)]
pub(crate) struct RowFormat {
    columns: Vec<ColumnFormat>,
    /// The features are the first slots, as they are.
    is_plain: bool,
    targets: std::ops::Range<usize>,
    /// Each level's class, for a text target.
    classes: Option<Vec<usize>>,
    pub(crate) weight: Option<usize>,
    /// The slot of a group or fold, and each code's label.
    pub(super) label: Option<(usize, Vec<usize>)>,
}

#[derive(Debug)]
struct ColumnFormat {
    slot: usize,
    width: usize,
    has_missing: bool,
    /// Each level's feature, for a text column.
    positions: Option<Vec<usize>>,
}

impl RowFormat {
    /// Builds the format and the schema, and records in `reading` what was left out.
    pub(super) fn new(
        plan: &Plan,
        assignment: &Assignment,
        survey: &Survey,
        level_case: Option<LevelCase>,
        reading: &mut Reading,
    ) -> Result<(Self, Schema), DataError> {
        let (mut format, mut columns) = (Self::default(), Vec::new());
        let judge = |slot: usize, levels: &Levels| {
            if assignment.is_categorical[slot] {
                Ok(Verdict::Categories)
            } else if plan.slots[slot].1 == Kind::Code {
                Ok(levels.judge_codes(is_id_name(plan.name_of(slot))))
            } else {
                levels.judge(plan)
            }
        };
        for slot in 0..assignment.features {
            let (name, has_missing) = (plan.name_of(slot).to_owned(), survey.holes[slot] > 0);
            let (levels, positions) = match survey.levels.get(&slot) {
                None => (None, None),
                Some(levels) => match judge(slot, levels)? {
                    Verdict::Categories if levels.has_overflowed() => {
                        return Err(DataError::TooManyLevels(shortened(&name)));
                    }
                    Verdict::Categories => Some(levels.sorted(&name, level_case, false)?).unzip(),
                    Verdict::LeftOut(reason) => {
                        reading.left_out.push((name, reason));
                        continue;
                    }
                },
            };
            if levels.is_some() && plan.slots[slot].1 == Kind::Code {
                reading.codes.push(name.clone());
            }
            if levels.is_none() && !assignment.are_named && survey.counts_rows(slot) {
                reading.id_like.push(name.clone());
            }
            let column = Column { name, levels, has_missing };
            format.columns.push(ColumnFormat {
                slot,
                width: column.width(),
                has_missing,
                positions,
            });
            columns.push(column);
        }
        format.is_plain = format.columns.iter().enumerate().all(|(index, column)| {
            column.slot == index && !column.has_missing && column.positions.is_none()
        });
        format.targets = assignment.features..assignment.features + assignment.targets;

        let mut classes = None;
        for (slot, levels) in survey.levels.range(format.targets.clone()) {
            judge(*slot, levels)?;
            let name = plan.name_of(*slot);
            if assignment.targets > 1 {
                return Err(DataError::SeveralClassTargets(shortened(name)));
            }
            if levels.seen.len() > limits::CLASSES || levels.is_mostly_distinct() {
                return Err(DataError::TooManyClasses(shortened(name)));
            }
            (classes, format.classes) = Some(levels.sorted(name, level_case, true)?).unzip();
        }
        let targets = format.targets.clone().map(|slot| plan.name_of(slot).to_owned()).collect();
        Ok((format, Schema { columns, targets, classes, missing: plan.missing.clone() }))
    }

    /// Keeps only the classes whose level codes are among those `used`: the others' rows weigh nothing.
    pub(super) fn drop_unused_classes(&mut self, schema: &mut Schema, used: Option<&[f64]>) {
        let (Some(positions), Some(classes), Some(used)) =
            (&mut self.classes, &mut schema.classes, used)
        else {
            return;
        };
        let mut kept: Vec<usize> = used.iter().map(|&code| position(positions, code)).collect();
        kept.sort_unstable();
        kept.dedup();
        *classes = kept.iter().map(|&class| classes[class].clone()).collect();
        positions.iter_mut().for_each(|class| *class = kept.binary_search(class).unwrap_or(0));
    }

    #[inline]
    pub(crate) fn write_features(&self, slots: &[f64], mut features: &mut [f64]) {
        if self.is_plain {
            return features.copy_from_slice(&slots[..features.len()]);
        }
        features.fill(0.0);
        for column in &self.columns {
            let (value, own);
            (value, (own, features)) = (slots[column.slot], features.split_at_mut(column.width));
            match &column.positions {
                None => own[0] = value,
                Some(positions) if !value.is_nan() => own[position(positions, value)] = 1.0,
                Some(_) => {}
            }
            if column.has_missing {
                own[column.width - 1] = f64::from(value.is_nan());
            }
        }
    }

    /// A target, or zero if there is none, as when a file is only being split.
    #[inline]
    pub(crate) fn target(&self, slots: &[f64], output: usize) -> f64 {
        let value = slots[self.targets.clone()].get(output).copied().unwrap_or(0.0);
        self.classes.as_ref().map_or(value, |classes| position(classes, value) as f64)
    }

    pub(crate) fn label(&self, slots: &[f64]) -> usize {
        self.label.as_ref().map_or(0, |(slot, labels)| position(labels, slots[*slot]))
    }
}

/// A code can be out of range only if the file changed between passes.
fn position(positions: &[usize], code: f64) -> usize {
    positions.get(code as usize).copied().unwrap_or(0)
}
