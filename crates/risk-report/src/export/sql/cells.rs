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
        let LearntColumn::Number { name, unit, .. } = learnt else {
            return self.level(column, &self.raw(learnt.name())?);
        };
        let spelt = encoding.missing.iter().filter_map(|own| own.parse::<f64>().ok());
        let codes = encoding.missing_codes.get(name).into_iter().flatten().copied().chain(spelt);
        let mut cell = self.number(name)?;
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
        Ok(self.define(Step::Cells, cell))
    }

    /// The number in the column called `name`, or null if it has none.
    pub(super) fn number(&self, name: &str) -> Result<String, ExportError> {
        self.parsed(name, "no plain number", |cell| self.engine.to_number(cell))
    }

    /// What `parse` makes of the column called `name`. Engines that load a file without being told its types may hold it as
    /// text: there a spelling of a missing value is null, and any other text that holds `nothing` to parse stops the query.
    fn parsed(
        &self,
        name: &str,
        nothing: &str,
        parse: impl Fn(&str) -> String,
    ) -> Result<String, ExportError> {
        let (engine, cell) = (self.engine, self.raw(name)?);
        let missing = self.model.encoding().missing.iter().map(|own| own.to_ascii_lowercase());
        let missing = missing.chain([String::new()]).map(|own| engine.text(&own));
        let missing = missing.collect::<Result<Vec<String>, ExportError>>()?.join(", ");
        let lowered = format!("LOWER(TRIM({}))", engine.to_text(&cell));
        Ok(match engine {
            Engine::DuckDb => format!(
                "CASE WHEN typeof({cell}) <> 'VARCHAR' OR NOT list_contains([{missing}], {lowered}) THEN {} END",
                parse(&cell)
            ),
            // SQLite can raise no error of a query's own, but it quotes a bad path.
            Engine::Sqlite => format!(
                "COALESCE({}, CASE WHEN {lowered} NOT IN ({missing}) THEN json_extract('0', {} || {cell}) END)",
                parse(&cell),
                engine.text(&format!("column {name} holds {nothing}: "))?
            ),
            Engine::Postgres | Engine::Spark => parse(&cell),
        })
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
            // DuckDB loads a column of yes and no as truth values.
            for (truth, words) in [("true", ["yes", "y", "t"]), ("false", ["no", "n", "f"])] {
                let is_free = self.model.level_of(column, truth) == Coded::Unseen;
                if is_free && words.iter().any(|word| word.eq_ignore_ascii_case(name)) {
                    others.push(truth.to_owned());
                }
            }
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
        let has_zone = !clock.offsets.is_empty();
        let is_time =
            !has_zone && learnt.range().is_some_and(|[first, last]| 0.0 <= first && last < 1.0);
        let kind = match (has_zone, is_time) {
            (true, _) => "timestamps with their time zone",
            (_, true) => "times of day",
            _ => "dates, or timestamps with no time zone",
        };
        let typed = if engine == Engine::Sqlite { "" } else { "typed or " };
        self.require(format!("Column {name} must hold {kind}, {typed}as ISO 8601 text."));
        let seconds = self.parsed(name, "no ISO date", |cell| match is_time {
            true => engine.seconds(&format!("'1970-01-01 ' || {}", engine.to_text(cell)), false),
            false => engine.seconds(cell, has_zone),
        })?;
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
