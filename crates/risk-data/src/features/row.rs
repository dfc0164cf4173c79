//! One row, in the terms of an encoding.

/// A cell in the terms of an [`Encoding`](crate::Encoding).
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Coded {
    /// Nothing is known.
    Missing,
    /// A finite number.
    Number(f64),
    /// The position of a level.
    Level(usize),
    /// A level that training never saw.
    Unseen,
}

impl Coded {
    /// Its value, if it is a number.
    pub fn number(self) -> Option<f64> {
        if let Self::Number(number) = self { Some(number) } else { None }
    }
}

/// A row in the terms of an [`Encoding`](crate::Encoding).
#[derive(Debug, Clone, Default)]
pub struct CodedRow {
    /// One for each column.
    pub cells: Vec<Coded>,
    /// The position of each known word among all of them, in order, with its count.
    pub words: Vec<(u32, f64)>,
    /// Room for an expander.
    pub(crate) functions: Vec<Values>,
}

/// The functions of an axis that may not be zero at one cell, in order.
pub(crate) type Values = Vec<(usize, f64)>;
