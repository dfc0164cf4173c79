//! The settings that say how to read a table, and what its columns are for.

use risk_data::survival::SurvivalColumns;
use risk_data::{
    ColumnRoles, DateOrder, Decimal, Format, LevelCase, Offset, OffsetKind, Quotes, ReadOptions,
    Time, Totals,
};
use serde_json::Value;

use super::error::{Fault, SettingError};
use super::options::Options;
use super::values;

const FORMATS: &[(&str, Format)] = &[
    ("csv", Format::Delimited),
    ("tsv", Format::Delimited),
    ("text", Format::Delimited),
    ("libsvm", Format::Libsvm),
    ("svm", Format::Libsvm),
    ("parquet", Format::Parquet),
    ("arrow", Format::Arrow),
    ("feather", Format::Arrow),
    ("ipc", Format::Arrow),
    ("xlsx", Format::Xlsx),
];
const DECIMAL_MARKS: &[(&str, Decimal)] = &[
    ("point", Decimal::Point),
    (".", Decimal::Point),
    ("dot", Decimal::Point),
    ("comma", Decimal::Comma),
    (",", Decimal::Comma),
];
const DATE_ORDERS: &[(&str, DateOrder)] =
    &[("dmy", DateOrder::DayFirst), ("mdy", DateOrder::MonthFirst), ("ymd", DateOrder::YearFirst)];

impl Options {
    /// Reads the settings for a table that a saved model is given. The model brings its own spellings of a missing value.
    ///
    /// # Errors
    /// If one is invalid.
    pub fn table_for_model(&mut self) -> Result<ReadOptions, SettingError> {
        let missing = self.names("missing")?.unwrap_or_default();
        Ok(ReadOptions {
            format: self.choice("format", FORMATS)?,
            sheet: self.text("sheet")?,
            delimiter: self.single("delimiter", delimiter)?,
            decimal: self.choice("decimal", DECIMAL_MARKS)?,
            date_order: self.choice("date_order", DATE_ORDERS)?,
            time_zone: self.single("time_zone", |value| {
                values::text(value)?
                    .parse()
                    .map_err(|_| values::invalid("a time zone such as Europe/Berlin", value))
            })?,
            encoding: self.text("encoding")?,
            skip_rows: self.size("skip_rows", 0)?,
            header: self.switch("header", true)?,
            nines_may_be_missing: self.switch("default_missing", true)?,
            na_may_be_level: !missing.iter().any(|spelling| spelling.eq_ignore_ascii_case("NA")),
            missing,
            quotes: self.choice("quotes", &[("cells", Quotes::Cells), ("text", Quotes::Text)])?,
            level_case: self
                .choice("level_case", &[("merge", LevelCase::Merge), ("keep", LevelCase::Keep)])?,
            totals: self.choice("totals", &[("drop", Totals::Drop), ("keep", Totals::Keep)])?,
            memory: None,
        })
    }

    /// Reads the settings for a table that is to be fitted or split.
    ///
    /// # Errors
    /// If one is invalid.
    pub fn table(&mut self) -> Result<ReadOptions, SettingError> {
        let mut table = self.table_for_model()?;
        if table.nines_may_be_missing {
            table.missing.splice(..0, ReadOptions::default().missing);
        }
        table.memory = self.single("memory", values::bytes)?;
        Ok(table)
    }

    /// What the columns are for, in a job that splits nothing.
    pub(super) fn roles(&mut self) -> Result<ColumnRoles, SettingError> {
        let offset = match (self.text("offset")?, self.text("exposure")?) {
            (Some(_), Some(_)) => {
                return Err(SettingError::conflict("exposure", "cannot be used with `offset`"));
            }
            (Some(column), None) => Some(Offset { column, kind: OffsetKind::Offset }),
            (None, Some(column)) => Some(Offset { column, kind: OffsetKind::Exposure }),
            (None, None) => None,
        };
        let (start, strata) = (self.text("start")?, self.text("strata")?);
        let event = self.text("event")?;
        for (name, is_given) in [("start", start.is_some()), ("strata", strata.is_some())] {
            SettingError::refuse_if(
                is_given && event.is_none(),
                name,
                "applies only with `event`",
            )?;
        }
        Ok(ColumnRoles {
            survival: event.map(|event| SurvivalColumns {
                event,
                start,
                strata,
                ..SurvivalColumns::default()
            }),
            targets: self.names("target")?.unwrap_or_default(),
            features: self.names("features")?,
            ignore: self.names("ignore")?.unwrap_or_default(),
            categorical: self.names("categorical")?.unwrap_or_default(),
            numeric: self.names("numeric")?.unwrap_or_default(),
            words: self.names("words")?.unwrap_or_default(),
            row_weights: self.text("row_weights")?,
            offset,
            time: Time::None,
            ..ColumnRoles::default()
        })
    }
}

fn delimiter(value: &Value) -> Result<u8, Fault> {
    let text = values::text(value)?;
    match (text.to_lowercase().as_str(), text.as_bytes()) {
        ("tab" | "\\t", _) => Ok(b'\t'),
        ("comma", _) => Ok(b','),
        ("semicolon", _) => Ok(b';'),
        ("space", _) => Ok(b' '),
        (_, &[byte]) => Ok(byte),
        _ => Err(values::invalid("one character, or tab, comma, semicolon or space", value)),
    }
}
