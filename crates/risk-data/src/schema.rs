//! What the columns of a dataset are, and which features they become.

use std::ops::Range;

/// A feature column.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Column {
    /// Its name.
    pub name: String,
    /// The levels of a text column, in order of code point. `None` for a column of numbers.
    pub levels: Option<Vec<String>>,
    /// Whether any cell is missing. If so, the column's last feature marks those rows.
    pub has_missing: bool,
}

impl Column {
    pub(crate) fn number(name: String) -> Self {
        Self { name, levels: None, has_missing: false }
    }

    /// How many features the column becomes.
    pub fn width(&self) -> usize {
        self.levels.as_ref().map_or(1, Vec::len) + usize::from(self.has_missing)
    }
}

/// The columns of a dataset.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Schema {
    /// The feature columns, in order.
    pub columns: Vec<Column>,
    /// The names of the targets.
    pub targets: Vec<String>,
    /// If the one target is a class: the labels, in order. The target then holds positions in this list.
    pub classes: Option<Vec<String>>,
    /// The spellings of a missing cell that the table was read with, besides an empty one.
    pub missing: Vec<String>,
}

impl Schema {
    /// The number of features, d.
    pub fn features(&self) -> usize {
        self.columns.iter().map(Column::width).sum()
    }

    /// Each column, with the features that it becomes.
    pub fn spans(&self) -> impl Iterator<Item = (&Column, Range<usize>)> {
        self.columns.iter().scan(0, |next, column| {
            let start = std::mem::replace(next, *next + column.width());
            Some((column, start..*next))
        })
    }

    /// The features that hold NaN for missing numbers. The feature after each marks those rows.
    pub fn holed_features(&self) -> Vec<usize> {
        let holed =
            self.spans().filter(|(column, _)| column.levels.is_none() && column.has_missing);
        holed.map(|(_, span)| span.start).collect()
    }

    /// The features of each text column. Within one, they sum to 1 in every row.
    pub fn one_hot_blocks(&self) -> Vec<Range<usize>> {
        self.spans().filter(|(column, _)| column.levels.is_some()).map(|(_, span)| span).collect()
    }

    /// The features that are 0 or 1: levels, and the marks of missing cells.
    pub fn indicators(&self) -> Vec<Range<usize>> {
        let own = |(column, span): (&Column, Range<usize>)| {
            span.start + usize::from(column.levels.is_none())..span.end
        };
        self.spans().map(own).filter(|span| !span.is_empty()).collect()
    }

    /// The name of the column behind a feature, or past those, a target.
    pub fn name_at(&self, position: usize) -> Option<&str> {
        let column =
            self.spans().find(|(_, span)| span.contains(&position)).map(|(column, _)| &column.name);
        column.or_else(|| self.targets.get(position - self.features())).map(String::as_str)
    }
}
