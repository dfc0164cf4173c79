//! From a table's raw columns to the cells that a model looks up: numbers, days and levels, with null for what is missing.

use risk_data::features::{Coded, LearntColumn};
use risk_data::time::{Clock, DatePart};

use super::engine::{Engine, number};
use super::{Query, Step};
use crate::export::ExportError;

/// The seconds since 1970 began of the year 1, and of the year 9999, which stands for no date.
const KNOWN_TIMES: &str = "-62135596800e0 AND 253370678399e0";

/// `value` less whole multiples of `period`. The engines' own remainders differ below zero.
pub(super) fn remainder(value: &str, period: f64) -> String {
    format!("{value} - {0} * FLOOR({value} / {0})", number(period))
}

impl Query<'_> {
    /// The column of the table that is called `name`. With no prefix, SQLite would take an unknown name for text.
    pub(super) fn raw(&self, name: &str) -> Result<String, ExportError> {
        Ok(format!("t.{}", self.engine.name(name)?))
    }

    /// The name of the cell of the model's `column` at this position.
    pub(super) fn cell(&mut self, column: usize) -> Result<String, ExportError> {
        let encoding = self.model.encoding();
        let learnt = &encoding.columns[column];
        if let Some(part) = learnt.part() {
            return self.part(column, part);
        }
        if let Some(clock) = learnt.clock() {
            let seconds = self.seconds(learnt, clock)?;
            return Ok(self.define(Step::Dates, format!("{seconds} / 86400e0")));
        }
        let raw = self.raw(learnt.name())?;
        let LearntColumn::Number { name, unit, .. } = learnt else {
            return self.level(column, &raw);
        };
        let spelt = encoding.missing.iter().filter_map(|own| own.parse::<f64>().ok());
        let codes = encoding.missing_codes.get(name).into_iter().flatten().copied().chain(spelt);
        let mut cell = self.engine.to_number(&raw);
        for code in codes.filter(|code| code.is_finite()) {
            cell = format!("NULLIF({cell}, {})", number(code));
            let single = f64::from(code as f32);
            if single != code && single.is_finite() {
                cell = format!("NULLIF({cell}, {})", number(single));
            }
        }
        if let Some(unit) = unit {
            self.require(format!("Column {name} must hold bare numbers, in the unit {unit}."));
        }
        if self.engine == Engine::Sqlite {
            self.require(
                "In a column of numbers, text that is no plain number counts as missing."
                    .to_owned(),
            );
        }
        Ok(self.define(Step::Cells, cell))
    }

    /// Whether no two levels of `column` differ only in letter case.
    fn ignores_case(&self, column: usize) -> bool {
        let levels = self.model.encoding().columns[column].levels();
        let is_found = |level: usize| {
            let name = &levels[level].name;
            [name.to_lowercase(), name.to_uppercase()]
                .iter()
                .all(|spelling| self.model.level_of(column, spelling) == Coded::Level(level))
        };
        (0..levels.len()).all(is_found)
    }

    fn level(&mut self, column: usize, raw: &str) -> Result<String, ExportError> {
        let (engine, encoding) = (self.engine, self.model.encoding());
        let trimmed = format!("TRIM({})", engine.to_text(raw));
        let lowered = self.define(Step::Cells, format!("LOWER({trimmed})"));
        let has_na = encoding.columns[column].levels().iter().any(|level| level.name == "NA");
        let known = if has_na || !self.ignores_case(column) {
            self.define(Step::Cells, trimmed)
        } else {
            lowered.clone()
        };
        // DuckDB would make a join of a list after IN, and so lose the order of the rows.
        let mut cell = format!("CASE {lowered} WHEN '' THEN NULL");
        for spelling in &encoding.missing {
            let result = if has_na && spelling.eq_ignore_ascii_case("NA") {
                format!(
                    "CASE {known} WHEN 'NA' THEN {} END",
                    if self.ignores_case(column) { &lowered } else { &known }
                )
            } else {
                "NULL".to_owned()
            };
            cell +=
                &format!(" WHEN {} THEN {result}", engine.text(&spelling.to_ascii_lowercase())?);
        }
        let known = if self.ignores_case(column) { lowered } else { known };
        self.require(
            "A level must be spelt as in training, apart from spaces around it and, where that is not ambiguous, the case of the \
             letters A to Z. Any other spelling is a new level, where risk predict would also try other widths, accents' encodings, \
             a final full stop and other forms of a number."
                .to_owned(),
        );
        Ok(self.define(Step::Levels, format!("{cell} ELSE {known} END")))
    }

    /// The literals that the cell of `column` may be, for each of these `levels`.
    pub(super) fn spellings(
        &self,
        column: usize,
        levels: &[usize],
    ) -> Result<Vec<Vec<String>>, ExportError> {
        let learnt = &self.model.encoding().columns[column];
        let ignores_case = self.ignores_case(column);
        let of_level = |&level: &usize| {
            let name = &learnt.levels()[level].name;
            if let Some(part) = learnt.part() {
                return Ok(Vec::from_iter(
                    part.levels().iter().position(|own| own == name).map(|own| own.to_string()),
                ));
            }
            // A database writes a whole number or a truth value in its own way.
            let mut others = vec![format!("{name}.0")];
            others.extend(
                name.strip_suffix(".0")
                    .into_iter()
                    .chain(["0", "1", "false", "true"])
                    .map(String::from),
            );
            others.retain(|other| {
                !other.eq_ignore_ascii_case(name)
                    && self.model.level_of(column, other) == Coded::Level(level)
            });
            let literal = |spelling: &String| match (ignores_case, spelling.is_ascii()) {
                (false, _) => self.engine.text(spelling),
                (true, true) => self.engine.text(&spelling.to_ascii_lowercase()),
                // The engines differ on the case of other letters.
                (true, false) => Ok(format!("LOWER({})", self.engine.text(spelling)?)),
            };
            std::iter::once(name).chain(&others).map(literal).collect()
        };
        levels.iter().map(of_level).collect()
    }

    /// The name of the seconds since 1970 began of a column of dates: in UTC, if its times had a zone.
    fn seconds(&mut self, learnt: &LearntColumn, clock: &Clock) -> Result<String, ExportError> {
        let (engine, name) = (self.engine, learnt.name());
        let (mut cell, has_zone) = (self.raw(name)?, !clock.offsets.is_empty());
        let mut kind = match has_zone {
            true => "timestamps with their time zone",
            false => "dates, or timestamps with no time zone",
        };
        if !has_zone && learnt.range().is_some_and(|[first, last]| 0.0 <= first && last < 1.0) {
            (cell, kind) = (format!("'1970-01-01 ' || {}", engine.to_text(&cell)), "times of day");
        }
        let text = if engine == Engine::Sqlite {
            "as ISO 8601 text. Any other text counts as missing"
        } else {
            "typed or as ISO 8601 text"
        };
        self.require(format!("Column {name} must hold {kind}, {text}."));
        let seconds = engine.seconds(&cell, has_zone);
        Ok(self.define(
            Step::Cells,
            format!("CASE WHEN {seconds} BETWEEN {KNOWN_TIMES} THEN {seconds} END"),
        ))
    }

    /// The name of the position, among the levels of `part`, of the last date before `column`.
    fn part(&mut self, column: usize, part: DatePart) -> Result<String, ExportError> {
        let mut before = self.model.encoding().columns[..column].iter().rev();
        let Some((date, clock)) = before.find_map(|own| Some((own, own.clock()?))) else {
            return Ok(self.define(Step::Cells, "CAST(NULL AS INTEGER)".to_owned()));
        };
        let seconds = self.seconds(date, clock)?;
        let zone =
            clock.zone.as_ref().filter(|zone| zone.is_named() && !zone.name().ends_with("UTC"));
        let wall = match (zone, &clock.offsets[..]) {
            (Some(zone), _) => {
                let unknown = || ExportError::Zone {
                    column: date.name().to_owned(),
                    zone: zone.name().to_owned(),
                };
                self.engine
                    .seconds_in(&seconds, &self.engine.text(zone.name())?)
                    .ok_or_else(unknown)?
            }
            (None, [] | [0]) => seconds,
            (None, [offset]) => {
                let hours = f64::from(*offset) / 3600.0;
                self.require(format!(
                    "The hours and days of {} are those of UTC{hours:+}, with no summer time.",
                    date.name()
                ));
                format!("({seconds} + {offset})")
            }
            (None, _) => return Err(ExportError::Offsets(date.name().to_owned())),
        };
        let days = format!("FLOOR({wall} / 86400e0)");
        let position = match part {
            DatePart::Hour => remainder(&format!("FLOOR({wall} / 3600e0)"), 24.0),
            // 1970 began on a Thursday.
            DatePart::Weekday => remainder(&format!("({days} + 3)"), 7.0),
            DatePart::Month => format!("{} - 1", self.engine.month(&days)),
        };
        Ok(self.define(Step::Dates, position))
    }
}
