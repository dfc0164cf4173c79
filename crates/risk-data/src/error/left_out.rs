//! Why a column is no feature.

/// Why a column was not used.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LeftOut {
    /// It is the first column and has no name, as a row index does.
    Unnamed,
    /// It holds distinct whole numbers, under a name that says that they are IDs.
    RowId,
    /// It looks like dates, but in no spelling that gives a day.
    Dates,
    /// It is text with over 20 levels that is distinct in over half the rows.
    MostlyDistinct,
    /// Its type is not read: lists, structures, intervals, periods or integers of 128 bits.
    Nested,
    /// It is an index that pandas wrote without a name.
    Index,
    /// Only some parts of a folder have it.
    Partial,
}

impl LeftOut {
    /// The reason in a word or two.
    pub fn name(self) -> &'static str {
        match self {
            Self::Unnamed => "unnamed",
            Self::RowId => "row ID",
            Self::Dates => "dates",
            Self::MostlyDistinct => "mostly distinct",
            Self::Nested => "nested",
            Self::Index => "index",
            Self::Partial => "in some parts only",
        }
    }
}
