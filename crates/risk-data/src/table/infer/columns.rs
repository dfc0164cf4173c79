//! Decides what each surveyed column is, and how its codes are to be numbered.

use std::collections::HashMap;
use std::sync::Arc;

use super::judge::Verdict;
use super::levels::Levels;
use super::roles::Assignment;
use super::survey::Survey;
use crate::error::shortened;
use crate::schema::{Column, Origin};
use crate::source::ColumnType;
use crate::store::{SpareId, Store};
use crate::table::parse::plan::{Kind, Plan};
use crate::table::sniff::looks::has_leading_zeros;
use crate::table::sniff::names::{is_code_name, is_id_name};
use crate::table::sniff::number::is_number;
use crate::text::Matching;
use crate::{CodeSign, ColumnError, DataError, LevelCase, Reading, limits};

/// What is known of the columns once the whole file has been read.
pub(crate) struct Surveyed<'a> {
    pub(crate) plan: &'a Plan,
    pub(crate) assignment: &'a Assignment,
    pub(crate) survey: &'a Survey,
    pub(crate) level_case: Option<LevelCase>,
}

/// For each text column that is kept, each code's position among all levels, and last that of a missing value.
type Positions = Vec<Option<Vec<u32>>>;

/// Names in order, and each code's position among them.
type Numbering = (Vec<String>, Vec<usize>);

impl Surveyed<'_> {
    /// The feature columns. Those that are left out are recorded in `reading`.
    pub(crate) fn features(
        &self,
        reading: &mut Reading,
    ) -> Result<(Vec<Column>, Positions), DataError> {
        let (mut columns, mut all_positions) = (Vec::new(), Vec::new());
        let mut first_level = 0;
        let no_levels = Levels::default();
        for slot in
            (0..self.assignment.features).filter(|&slot| self.plan.slots[slot].1 != Kind::Words)
        {
            let name = self.plan.name_of(slot).to_owned();
            let has_missing = self.survey.evidence.missing_counts[slot] > 0;
            if !self.plan.slots[slot].1.is_coded() {
                let is_float_code =
                    *self.plan.type_of(slot) == ColumnType::Float && is_code_name(&name);
                reading.id_like.extend(
                    (!self.assignment.are_named
                        && (is_float_code || self.survey.counts_rows(slot)))
                    .then(|| name.clone()),
                );
                let origin = match self.survey.unit_of(self.plan, slot) {
                    _ if self.plan.slots[slot].1.is_date()
                        && self.survey.evidence.missing_counts[slot] < self.survey.rows =>
                    {
                        Origin::Date(self.plan.clock_of(slot))
                    }
                    unit => unit.map_or(Origin::Plain, Origin::Unit),
                };
                columns.push(Column { name, levels: None, has_missing, origin });
                continue;
            }
            let levels = self.survey.levels.get(&slot).unwrap_or(&no_levels);
            if let Verdict::LeftOut(reason) = self.judge(slot, levels)? {
                reading.left_out.push((name, reason));
                all_positions.push(None);
                continue;
            }
            self.require_all(slot, levels)?;
            if self.plan.slots[slot].1 == Kind::Code {
                reading.codes.push((name.clone(), code_sign(&name, levels)));
            }
            let (levels, positions) = levels.sorted(&name, self.level_case, false)?;
            let positions = positions.into_iter().chain([levels.len()]);
            all_positions
                .push(Some(positions.map(|position| (first_level + position) as u32).collect()));
            first_level += levels.len() + usize::from(has_missing);
            let origin = if is_id_name(&name) { Origin::Id } else { Origin::Plain };
            columns.push(Column { name, levels: Some(levels), has_missing, origin });
        }
        Ok((columns, all_positions))
    }

    /// The columns of IDs that have no `positions` since they seldom repeat, but do at times.
    pub(crate) fn spare_ids(
        &self,
        positions: &Positions,
        store: &Store,
    ) -> Result<Vec<SpareId>, DataError> {
        let coded =
            (0..self.assignment.features).filter(|&slot| self.plan.slots[slot].1.is_coded());
        let mut spare = Vec::new();
        for (position, slot) in coded.enumerate() {
            let name = self.plan.name_of(slot);
            if let Some(levels) = self.survey.levels.get(&slot)
                && positions[position].is_none()
                && is_id_name(name)
                && !(levels.has_overflowed() || levels.is_all_distinct())
            {
                let codes = Arc::new(store.codes_of(position, positions.len())?);
                spare.push(SpareId { name: name.to_owned(), count: levels.seen().len(), codes });
            }
        }
        Ok(spare)
    }

    /// The classes of a text target. Only those whose codes are `used` are kept: the others' rows weigh nothing.
    pub(crate) fn classes(&self, used: Option<&[f64]>) -> Result<Option<Numbering>, DataError> {
        let targets = self.assignment.features..self.assignment.features + self.assignment.targets;
        let Some((&slot, levels)) = self.survey.levels.range(targets).next() else {
            return Ok(None);
        };
        self.judge(slot, levels)?;
        let name = self.plan.name_of(slot);
        if self.assignment.targets > 1 {
            return Err(ColumnError::SeveralClassTargets(shortened(name)).into());
        }
        if levels.has_overflowed()
            || levels.seen().len() > limits::CLASSES
            || levels.is_mostly_distinct()
        {
            return Err(ColumnError::TooManyClasses(shortened(name)).into());
        }
        let (classes, mut positions) = levels.sorted(name, self.level_case, true)?;
        let mut kept: Vec<usize> =
            used.unwrap_or_default().iter().map(|&code| positions[code as usize]).collect();
        kept.sort_unstable();
        kept.dedup();
        positions.iter_mut().for_each(|class| *class = kept.binary_search(class).unwrap_or(0));
        Ok(Some((kept.iter().map(|&class| classes[class].clone()).collect(), positions)))
    }

    /// Numbers the groups or folds in `slot` from 0, given the `counts` of their codes among the rows
    /// in use, and counts the rows of each. Spellings of one number, such as 1 and 1.0, are one label, unless the file says that they are text.
    pub(crate) fn labels(
        &self,
        slot: usize,
        counts: &[usize],
    ) -> Result<(Vec<usize>, Vec<usize>), DataError> {
        let (mut numbers, mut sizes) = (HashMap::new(), Vec::new());
        let levels = self.survey.levels.get(&slot).ok_or(DataError::NoRows)?;
        self.require_all(slot, levels)?;
        let labels = levels.seen().iter().zip(counts).map(|(level, &count)| {
            if count == 0 {
                return 0;
            }
            let name = &level.first.value;
            let is_declared = *self.plan.type_of(slot) == ColumnType::Text && is_number(name);
            let key = if is_declared { name.clone() } else { Matching::AsWritten.key(name) };
            let number = *numbers.entry(key).or_insert(sizes.len());
            sizes.resize(numbers.len(), 0);
            sizes[number] += count;
            number
        });
        Ok((labels.collect(), sizes))
    }

    fn judge(&self, slot: usize, levels: &Levels) -> Result<Verdict, DataError> {
        if self.assignment.is_categorical[slot] {
            Ok(Verdict::Categories)
        } else if self.plan.slots[slot].1 == Kind::Code {
            Ok(levels.judge_codes(is_code_name(self.plan.name_of(slot))))
        } else {
            levels.judge(self.plan)
        }
    }

    fn require_all(&self, slot: usize, levels: &Levels) -> Result<(), DataError> {
        let name = shortened(self.plan.name_of(slot));
        match (levels.has_overflowed(), levels.is_past_limit) {
            (false, _) => Ok(()),
            (true, true) => Err(ColumnError::TooManyLevels(name).into()),
            (true, false) => Err(ColumnError::LevelsNeedMemory(name).into()),
        }
    }
}

fn code_sign(name: &str, levels: &Levels) -> CodeSign {
    if is_code_name(name) {
        CodeSign::Name
    } else if levels.seen().iter().any(|level| has_leading_zeros(&level.first.value)) {
        CodeSign::LeadingZeros
    } else {
        CodeSign::TypedText
    }
}
