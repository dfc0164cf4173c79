//! A target that is the time until an event.
//!
//! Each row's time, event, start and stratum become one number, its [spell](risk_core::survival::Spell), which then travels as
//! any target does.

mod labels;
mod timeline;

use std::collections::HashMap;
use std::sync::Arc;

pub use labels::event_labels;
use serde::{Deserialize, Serialize};
pub use timeline::{FollowUp, Timeline};

use crate::text::{Matching, find_names};
use crate::{Cell, CellError, ColumnError, ColumnRoles, DataError, Dataset};

/// The columns that make a target of times one of survival.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SurvivalColumns {
    /// Says whether each row ended in the event.
    pub event: String,
    /// What it holds then. By default that is 1 beside 0, 2 beside 1, or a word such as yes, true or dead.
    pub positive: Option<String>,
    /// What it holds otherwise, once a table has shown that.
    pub negative: Option<String>,
    /// Has the time after which each row was at risk.
    pub start: Option<String>,
    /// Has each row's stratum.
    pub strata: Option<String>,
}

/// How rows that are given as arrays ended.
#[derive(Debug, Clone, Copy)]
pub struct Events<'a> {
    /// What a table would call the column.
    pub name: &'a str,
    /// Whether each row ended in the event, and was not censored.
    pub happened: &'a [bool],
    /// The time after which each was at risk, unless all were from the first.
    pub starts: Option<&'a [f64]>,
    /// The stratum of each, if there are any.
    pub strata: Option<&'a [String]>,
}

impl<'a> Events<'a> {
    /// With no starts and no strata.
    pub fn new(happened: &'a [bool]) -> Self {
        Self { name: "event", happened, starts: None, strata: None }
    }

    /// The follow-up of rows with these `times`, and the names of their strata.
    ///
    /// # Errors
    /// Unless there is one of each for each time.
    pub fn follow_ups(&self, times: &[f64]) -> Result<(Vec<FollowUp>, Vec<String>), DataError> {
        let Self { happened, starts, strata, .. } = *self;
        let counts = [
            ("events", Some(happened.len())),
            ("starts", starts.map(<[_]>::len)),
            ("strata", strata.map(<[_]>::len)),
        ];
        for (what, count) in counts {
            DataError::expect_size(what, times.len(), count.unwrap_or(times.len()))?;
        }
        let mut names = strata.map_or(vec![String::new()], <[_]>::to_vec);
        names.sort_unstable();
        names.dedup();
        let follow_up = |row: usize| FollowUp {
            stratum: strata.map_or(0, |strata| names.partition_point(|name| *name < strata[row])),
            start: starts.map(|starts| starts[row]),
            time: times[row],
            is_event: happened[row],
        };
        Ok(((0..times.len()).map(follow_up).collect(), names))
    }
}

/// What a dataset knows of such a target.
#[derive(Debug, Clone, PartialEq)]
pub struct Survival {
    /// Its columns, as the table spells them.
    pub columns: SurvivalColumns,
    /// The names of the strata. With no such column there is one, and its name is empty.
    pub strata: Vec<String>,
    /// What its spells stand for.
    pub timeline: Timeline,
}

/// Why a target cannot be one of survival.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SurvivalError {
    /// The event's column has over two values.
    #[error("column \"{column}\" must have two values, for the event and for a censored row, but has {}", values.join(", "))]
    ManyValues {
        /// Its name.
        column: String,
        /// The first few.
        values: Vec<String>,
    },
    /// Nothing says which of its values is the event.
    #[error("column \"{column}\" has {}, and it is not clear which is the event", values.join(" and "))]
    UnknownEvent {
        /// Its name.
        column: String,
        /// Those.
        values: Vec<String>,
    },
    /// Every row is censored.
    #[error("column \"{0}\" marks no row as an event")]
    NoEvents(String),
    /// The time is not one column of numbers.
    #[error("the target must be one column of times, as numbers or durations")]
    NoTimes,
    /// There are more slots than a spell can name.
    #[error("there are over 67 million distinct times; round them")]
    TooManyTimes,
}

impl SurvivalColumns {
    /// `roles`, so that a table reads these columns too: the start as a second target, and the others as text features.
    pub(crate) fn to_read(&self, roles: &ColumnRoles) -> Result<ColumnRoles, DataError> {
        if roles.targets.len() != 1 {
            return Err(SurvivalError::NoTimes.into());
        }
        let mut read = roles.clone();
        read.targets.extend(self.start.clone());
        let own = [(Some(&self.event), "the event"), (self.strata.as_ref(), "the strata")];
        for (name, second) in own.into_iter().filter_map(|(name, job)| Some((name?, job))) {
            let others = [
                (&read.targets, "a target"),
                (&read.ignore, "ignored"),
                (&read.numeric, "numeric"),
            ];
            let features = read.features.iter().map(|names| (names, "a feature"));
            if let Some((_, first)) =
                features.chain(others).find(|(names, _)| find_names(names, &[name]).is_ok())
            {
                return Err(
                    ColumnError::ConflictingRoles { column: name.clone(), first, second }.into()
                );
            }
            read.categorical.push(name.clone());
            if let Some(features) = &mut read.features {
                features.push(name.clone());
            }
        }
        Ok(read)
    }
}

impl Dataset<'_> {
    /// Makes its one target the time until these `events`.
    ///
    /// # Errors
    /// Unless there is one of each for each row, some row is an event, no time is negative, and each start is before its time.
    pub fn with_events(self, events: Events) -> Result<Self, DataError> {
        if self.schema.targets.len() != 1
            || self.schema.classes.is_some()
            || self.survival.is_some()
        {
            return Err(SurvivalError::NoTimes.into());
        }
        let mut times = Vec::with_capacity(self.rows());
        self.all().for_all_batches(|batch| {
            times.extend(batch.targets);
            Ok::<(), DataError>(())
        })?;
        let (rows, names) = events.follow_ups(&times)?;
        let columns = SurvivalColumns {
            event: events.name.to_owned(),
            positive: Some("1".to_owned()),
            negative: Some("0".to_owned()),
            start: events.starts.map(|_| "start".to_owned()),
            strata: events.strata.map(|_| "strata".to_owned()),
        };
        self.with_follow_ups(&rows, columns, names)
    }

    /// Takes these `columns` out of a table that was read as they [asked](SurvivalColumns::to_read).
    pub(crate) fn with_survival_columns(
        self,
        columns: &SurvivalColumns,
    ) -> Result<Self, DataError> {
        if self.schema.classes.is_some() {
            return Err(SurvivalError::NoTimes.into());
        }
        let event = self.schema.find_column(&columns.event)?;
        let strata =
            columns.strata.as_ref().map(|name| self.schema.find_column(name)).transpose()?;
        let (labels, events) = self.spellings_of(event, "an event")?;
        let (names, of_rows) = match strata {
            Some(strata) => self.spellings_of(strata, "a stratum")?,
            None => (vec![String::new()], Vec::new()),
        };
        let name_of = |column: usize| self.schema.columns[column].name.clone();
        let (positive, negative) =
            labels::event_labels(&name_of(event), &labels, columns.positive.as_deref())?;
        let mut rows = Vec::with_capacity(self.rows());
        self.all().for_each_row(|batch, row| {
            let (own, targets) = (batch.first_row + row, batch.targets.row(row));
            rows.push(FollowUp {
                stratum: of_rows.get(own).map_or(0, |&stratum| stratum as usize),
                start: targets.get(1).copied(),
                time: targets[0],
                is_event: labels[events[own] as usize] == positive,
            });
            Ok::<(), DataError>(())
        })?;
        let columns = SurvivalColumns {
            event: name_of(event),
            positive: Some(positive),
            negative,
            start: self.schema.targets.get(1).cloned(),
            strata: strata.map(name_of),
        };
        let is_kept = Vec::from_iter(
            (0..self.schema.columns.len()).map(|own| own != event && Some(own) != strata),
        );
        let mut dataset = self.with_text_columns(&is_kept)?;
        if dataset.schema.features() + dataset.schema.vocabulary.words.len() == 0 {
            return Err(ColumnError::NoFeatures.into());
        }
        Arc::make_mut(&mut dataset.schema).targets.truncate(1);
        dataset.with_follow_ups(&rows, columns, names)
    }

    /// The values that the rows have in a text `column`, and each row's position among them. Spellings of one number are one value.
    fn spellings_of(
        &self,
        column: usize,
        role: &'static str,
    ) -> Result<(Vec<String>, Vec<u32>), DataError> {
        let (own, before) = (&self.schema.columns[column], &self.schema.columns[..column]);
        let texts = || before.iter().filter(|other| other.levels.is_some());
        let (place, first) = (texts().count(), texts().map(|other| other.width()).sum::<usize>());
        let levels = own.levels.as_deref().unwrap_or_default();
        let mut codes = Vec::with_capacity(self.rows());
        self.all().for_each_row(|batch, row| {
            let code = batch.codes_of(row)[place] - first as u32;
            if code as usize >= levels.len() {
                let cell = Cell::new(self.place_of(batch.first_row + row), &own.name, "");
                return Err(DataError::from(CellError::InvalidCell { cell, role }));
            }
            codes.push(code);
            Ok(())
        })?;
        let mut is_used = vec![false; levels.len()];
        codes.iter().for_each(|&code| is_used[code as usize] = true);
        let (mut names, mut known, mut positions) =
            (Vec::new(), HashMap::new(), vec![0; levels.len()]);
        for level in (0..levels.len()).filter(|&level| is_used[level]) {
            let name = &levels[level];
            let key = if name.parse::<f64>().is_ok() {
                Matching::AsWritten.key(name)
            } else {
                name.clone()
            };
            positions[level] = *known.entry(key).or_insert_with(|| {
                names.push(name.clone());
                names.len() as u32 - 1
            });
        }
        Ok((names, codes.into_iter().map(|code| positions[code as usize]).collect()))
    }

    fn with_follow_ups(
        mut self,
        rows: &[FollowUp],
        columns: SurvivalColumns,
        strata: Vec<String>,
    ) -> Result<Self, DataError> {
        let names = [&*self.schema.targets[0], columns.start.as_deref().unwrap_or_default()];
        for (position, row) in rows.iter().enumerate() {
            row.check(names, || self.place_of(position))?;
        }
        if !rows.iter().any(|row| row.is_event) {
            return Err(SurvivalError::NoEvents(columns.event).into());
        }
        let (timeline, targets) = Timeline::of(rows)?;
        self.overlay.targets = Some(targets.into());
        self.target_values = None;
        self.survival = Some(Arc::new(Survival { columns, strata, timeline }));
        Ok(self)
    }

    /// What it knows of its target, if that is the time until an event. The targets of its batches are then spells.
    pub fn survival(&self) -> Option<&Survival> {
        self.survival.as_deref()
    }
}
