//! A model in forms that need no risk to run: SQL, and look-up tables.

mod sql;
mod tables;

use risk_fit::{Model, RatingTables};
pub use sql::{Engine, sql};
pub use tables::{Points, tables};

/// Why a model cannot be exported as it was asked for.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ExportError {
    /// No query or table can split free text as a model does.
    #[error("column \"{0}\" is read as words, which cannot be exported; fit the model without it")]
    Words(String),
    /// Its features are no columns.
    #[error("a model of sparse features has no columns to look up, and cannot be exported")]
    Sparse,
    /// Straight lines between points would only come near its curves.
    #[error(
        "the curve of \"{0}\" is a spline from a file of format 2, which no table holds exactly; export it as SQL, or fit it again"
    )]
    Spline(String),
    /// The hours and days of a column depend on a zone that the engine cannot look up.
    #[error("column \"{column}\" is read on the clock of {zone}, and SQLite knows no time zones")]
    Zone {
        /// The column.
        column: String,
        /// The zone's name.
        zone: String,
    },
    /// They depend on the offset that each time was written with, which a database does not keep.
    #[error(
        "column \"{0}\" had several offsets from UTC and no zone, so a query cannot know its hours and days; fit the model with a time zone"
    )]
    Offsets(String),
    /// The engine has no way to write a name or a level.
    #[error("this dialect of SQL has no way to write {0:?}")]
    Unwritable(String),
    /// No engine goes by that name.
    #[error("the dialect must be duckdb, postgres, sqlite or spark")]
    UnknownDialect,
    /// A kept column has the name of one that the query makes.
    #[error("keeping \"{0}\" would give two columns of that name")]
    TwoColumns(String),
    /// Points are for the odds of one class.
    #[error("points need a logistic model, of two classes")]
    NoOdds,
    /// The scale of the points is not valid.
    #[error(
        "points take three numbers, such as 600,50,20: a score, its odds, and the points that double them. The last two must be above 0"
    )]
    InvalidPoints,
}

fn rating_tables(model: &Model) -> Result<RatingTables, ExportError> {
    model.rating_tables().ok_or_else(|| match model.encoding().terms.words.first() {
        Some(column) => ExportError::Words(column.name.clone()),
        None => ExportError::Sparse,
    })
}
