//! What each database writes in its own way.

use std::fmt::Write;

use crate::export::ExportError;

/// The characters that SQLite's tables give each number.
const NUMBER_WIDTH: usize = 25;

/// A dialect of SQL.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Engine {
    /// DuckDB.
    #[default]
    DuckDb,
    /// PostgreSQL.
    Postgres,
    /// SQLite 3.38 or later, with its mathematical functions.
    Sqlite,
    /// Spark SQL 3.5 or later.
    Spark,
}

/// A floating-point literal. Without an exponent, some engines would take it for a decimal.
pub fn number(value: f64) -> String {
    if value == 0.0 || (1e-4..1e15).contains(&value.abs()) {
        format!("{}e0", value + 0.0)
    } else {
        format!("{value:e}")
    }
}

/// `text` within a comment. Nothing in it can end the line, or be a variable to Spark.
pub fn comment(text: &str) -> String {
    let text = crate::inert(text).replace("${", "$ {");
    format!("-- {text}{}", if text.ends_with('\\') { "." } else { "" })
}

impl std::str::FromStr for Engine {
    type Err = ExportError;

    fn from_str(name: &str) -> Result<Self, ExportError> {
        let found = Self::ALL.into_iter().find(|(own, _)| own.eq_ignore_ascii_case(name));
        found.map(|(_, engine)| engine).ok_or(ExportError::UnknownDialect)
    }
}

impl Engine {
    /// Each of them, with the name that it is asked for by.
    pub const ALL: [(&str, Self); 4] = [
        ("duckdb", Self::DuckDb),
        ("postgres", Self::Postgres),
        ("sqlite", Self::Sqlite),
        ("spark", Self::Spark),
    ];

    pub(super) fn title(self) -> &'static str {
        match self {
            Self::DuckDb => "DuckDB",
            Self::Postgres => "PostgreSQL",
            Self::Sqlite => "SQLite 3.38 or later, with its mathematical functions",
            Self::Spark => "Spark SQL",
        }
    }

    pub(super) fn name(self, name: &str) -> Result<String, ExportError> {
        // Spark puts a variable in place of ${…} anywhere in a query, and only a string can escape that.
        if name.is_empty() || name.contains('\0') || (self == Self::Spark && name.contains("${")) {
            return Err(ExportError::Unwritable(name.to_owned()));
        }
        let quote = if self == Self::Spark { "`" } else { "\"" };
        Ok(format!("{quote}{}{quote}", name.replace(quote, &quote.repeat(2))))
    }

    pub(super) fn text(self, text: &str) -> Result<String, ExportError> {
        if text.contains('\0') {
            return Err(ExportError::Unwritable(text.to_owned()));
        }
        let escaped = text.replace('\\', r"\\");
        Ok(match self {
            Self::Spark => format!("'{}'", escaped.replace('\'', r"\'").replace("${", r"\u0024{")),
            // This form reads the same under every setting.
            Self::Postgres if text.contains('\\') => format!("E'{}'", escaped.replace('\'', "''")),
            _ => format!("'{}'", text.replace('\'', "''")),
        })
    }

    pub(super) fn to_double(self, value: &str) -> String {
        let name = match self {
            Self::Postgres => "DOUBLE PRECISION",
            Self::Sqlite => "REAL",
            Self::DuckDb | Self::Spark => "DOUBLE",
        };
        format!("CAST({value} AS {name})")
    }

    pub(super) fn to_text(self, value: &str) -> String {
        format!("CAST({value} AS {})", if self == Self::Spark { "STRING" } else { "TEXT" })
    }

    /// The number in `cell`, or null if it has none.
    pub(super) fn to_number(self, cell: &str) -> String {
        let number = self.to_double(cell);
        match self {
            // Its cast would turn an empty cell, or NA, into 0.
            Self::Sqlite => format!("CASE WHEN CAST({cell} AS NUMERIC) = {cell} THEN {number} END"),
            _ => format!("NULLIF({number}, {})", self.to_double("'NaN'")),
        }
    }

    /// The whole seconds since 1970 began: in UTC if `cell` `has_zone`, and otherwise on its own clock.
    pub(super) fn seconds(self, cell: &str, has_zone: bool) -> String {
        self.to_double(&match (self, has_zone) {
            (Self::Sqlite, _) => format!("strftime('%s', {cell})"),
            (Self::Spark, true) => format!("unix_seconds(CAST({cell} AS TIMESTAMP))"),
            (Self::Spark, false) => {
                let time = format!("CAST({cell} AS TIMESTAMP_NTZ)");
                format!("86400e0 * unix_date(CAST({time} AS DATE)) + 3600 * hour({time}) + 60 * minute({time}) + second({time})")
            }
            (_, true) => format!("FLOOR(EXTRACT(EPOCH FROM CAST({cell} AS TIMESTAMPTZ)))"),
            (_, false) => format!("FLOOR(EXTRACT(EPOCH FROM CAST({cell} AS TIMESTAMP)))"),
        })
    }

    /// From `seconds` in UTC to those on the clock of `zone`, a literal, if the engine knows of zones.
    pub(super) fn seconds_in(self, seconds: &str, zone: &str) -> Option<String> {
        Some(self.to_double(&match self {
            Self::Sqlite => return None,
            Self::Spark => {
                format!("unix_seconds(from_utc_timestamp(timestamp_seconds({seconds}), {zone}))")
            }
            _ => format!("EXTRACT(EPOCH FROM timezone({zone}, to_timestamp({seconds})))"),
        }))
    }

    /// The month, from 1, of the day that is so many whole `days` after 1970 began.
    pub(super) fn month(self, days: &str) -> String {
        match self {
            Self::Sqlite => format!("CAST(strftime('%m', 86400 * {days}, 'unixepoch') AS INTEGER)"),
            _ => format!("EXTRACT(MONTH FROM DATE '1970-01-01' + CAST({days} AS INTEGER))"),
        }
    }

    pub(super) fn greatest(self, values: &[String]) -> String {
        if let [only] = values {
            return only.clone();
        }
        // Two at a time, since SQLite limits a function's arguments.
        let (first, rest) = values.split_at(values.len() / 2);
        let name = if self == Self::Sqlite { "max" } else { "GREATEST" };
        format!("{name}({}, {})", self.greatest(first), self.greatest(rest))
    }

    /// `values` as one constant, in lines of so many. SQLite has no arrays, and so gets numbers of one width, side by side.
    pub(super) fn array(self, values: impl Iterator<Item = f64>, line: usize) -> String {
        let mut listed = String::new();
        for (position, value) in values.enumerate() {
            let _ = match self {
                Self::Sqlite => write!(listed, "{value:>NUMBER_WIDTH$e}"),
                _ if position == 0 => write!(listed, "\n      {}", number(value)),
                _ if position % line == 0 => write!(listed, ",\n      {}", number(value)),
                _ => write!(listed, ", {}", number(value)),
            };
        }
        match self {
            Self::DuckDb => format!("[{listed}]"),
            Self::Postgres => format!("CAST(ARRAY[{listed}] AS DOUBLE PRECISION[])"),
            Self::Sqlite => format!("CAST('{listed}' AS BLOB)"),
            Self::Spark => format!("array({listed})"),
        }
    }

    /// The entry of such an `array` at `index`, counted from 0. It is null if that is.
    pub(super) fn entry(self, array: &str, index: &str) -> String {
        match self {
            Self::Sqlite => {
                // A database in UTF-16 has two bytes for each character.
                let width = format!("{NUMBER_WIDTH} * length(CAST(0 AS BLOB))");
                format!("CAST(substr({array}, 1 + ({index}) * {width}, {width}) AS REAL)")
            }
            Self::Spark => format!("get({array}, {index})"),
            _ => format!("{array}[1 + {index}]"),
        }
    }

    /// What ends a step, so that its columns are worked out once and not wherever they are used.
    pub(super) fn fence(self) -> &'static str {
        match self {
            Self::Postgres => " OFFSET 0",
            Self::Sqlite => " LIMIT -1 OFFSET 0",
            Self::DuckDb | Self::Spark => "",
        }
    }
}
