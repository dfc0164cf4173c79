//! The first guess at how to read a column: from what the caller said, its declared type, and its name.

use crate::error::shortened;
use crate::source::ColumnType;
use crate::table::parse::plan::Kind;
use crate::table::sniff::layout::Layout;
use crate::table::sniff::names::{is_code_name, is_date_name, is_time_name};
use crate::text::find_names;
use crate::{ColumnError, ColumnRoles, DataError, Time};

pub(super) struct Kinds<'a> {
    layout: &'a Layout,
    words: &'a [usize],
    /// Both are sorted.
    categorical: Vec<usize>,
    numeric: Vec<usize>,
    pub(super) named_time: Option<usize>,
}

impl<'a> Kinds<'a> {
    pub(super) fn new(
        roles: &ColumnRoles,
        layout: &'a Layout,
        words: &'a [usize],
    ) -> Result<Self, DataError> {
        let names = &layout.names;
        let mut categorical = find_names(names, &roles.categorical)?;
        categorical.sort_unstable();
        let mut numeric = find_names(names, &roles.numeric)?;
        numeric.sort_unstable();
        if let Some(&column) =
            categorical.iter().find(|column| numeric.binary_search(column).is_ok())
        {
            let column = shortened(&names[column]);
            return Err(ColumnError::ConflictingRoles {
                column,
                first: "categorical",
                second: "numeric",
            }
            .into());
        }
        let named_time = match &roles.time {
            Time::Column(name) => find_names(names, &[name])?.pop(),
            Time::Sorted | Time::None => None,
        };
        Ok(Self { layout, words, categorical, numeric, named_time })
    }

    pub(super) fn is_numeric(&self, column: usize) -> bool {
        self.numeric.binary_search(&column).is_ok()
    }

    pub(super) fn of_feature(&self, column: usize) -> Kind {
        let name = &self.layout.names[column];
        let is_time = self.named_time == Some(column);
        let kind = match self.layout.types[column] {
            _ if self.words.contains(&column) => return Kind::Words,
            ColumnType::Duration => Kind::Duration,
            _ if self.is_numeric(column) => Kind::Number,
            ColumnType::Date(_) => Kind::Date,
            ColumnType::Category if !is_time => Kind::Text,
            // Only a clock gives such numbers under such a name.
            ColumnType::Float if is_date_name(name) || is_time_name(name) => Kind::UnixOrNumber,
            ColumnType::Float => Kind::Number,
            _ if is_date_name(name) => Kind::DateOrNumber,
            ColumnType::Text if !is_time => Kind::Code,
            _ if is_time_name(name) && !is_code_name(name) => Kind::UnixOrNumber,
            _ if is_time => return Kind::Number,
            _ if is_code_name(name) => Kind::Code,
            _ => Kind::NumberOrCode,
        };
        self.unless_categorical(column, kind)
    }

    pub(super) fn of_target(&self, column: usize) -> Kind {
        let kind = match self.layout.types[column] {
            ColumnType::Duration => Kind::Duration,
            _ if self.is_numeric(column) => Kind::Number,
            ColumnType::Text => Kind::Code,
            ColumnType::Category => Kind::Text,
            _ => Kind::Number,
        };
        self.unless_categorical(column, kind)
    }

    fn unless_categorical(&self, column: usize, kind: Kind) -> Kind {
        if self.categorical.binary_search(&column).is_ok() { Kind::Text } else { kind }
    }
}
