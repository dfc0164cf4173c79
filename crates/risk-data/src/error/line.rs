use crate::limits;

/// Why a line of text is no row of its table.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LineError {
    /// The bytes are not text in the expected encoding.
    #[error("line {line} is not {encoding} text")]
    NotText {
        /// The line, counted from 1.
        line: usize,
        /// The encoding that the file was read in.
        encoding: &'static str,
    },
    /// A row is longer than [`limits::LINE_BYTES`].
    #[error("line {line} is longer than the limit of {} MiB, or opens a quote that never closes", limits::LINE_BYTES >> 20)]
    LineTooLong {
        /// The line on which the row starts.
        line: usize,
    },
    /// The file ends inside a quoted cell.
    #[error("line {line} opens a quote that never closes")]
    UnclosedQuote {
        /// The line on which the row starts.
        line: usize,
    },
    /// A quoted cell holds lines that look like rows of the table.
    #[error("line {line} opens a quote that takes in the rows below it, as far as line {}", line + swallowed)]
    StrayQuote {
        /// The line on which the row starts.
        line: usize,
        /// The further lines inside the quote.
        swallowed: usize,
    },
    /// The header stands again among the rows, as when files are joined.
    #[error("line {line} repeats the header; remove it")]
    RepeatedHeader {
        /// The line, counted from 1.
        line: usize,
    },
    /// The first row looks like data, not names.
    #[error("line {line} holds numbers where the column names should be")]
    NoHeader {
        /// The line, counted from 1.
        line: usize,
    },
    /// A row has more or fewer cells than the header.
    #[error("line {line} has {found} {}, but the header has {expected}", if *found == 1 { "cell" } else { "cells" })]
    WrongLength {
        /// The line, counted from 1.
        line: usize,
        /// Cells in the header.
        expected: usize,
        /// Cells in the row.
        found: usize,
    },
    /// A column after the first has values but no name.
    #[error("line {line}: column {position} has no name but holds \"{value}\"")]
    UnnamedColumn {
        /// The line, counted from 1.
        line: usize,
        /// The column, counted from 1.
        position: usize,
        /// The first value in it.
        value: String,
    },
    /// A line of a libsvm file holds something else than a label and index:value pairs.
    #[error("line {line}: \"{text}\" {fault}")]
    MalformedPair {
        /// The line, counted from 1.
        line: usize,
        /// What stands there.
        text: String,
        /// What is wrong with it.
        fault: &'static str,
    },
    /// A workbook holds no value for a formula in a column that is used.
    #[error("line {line}, column \"{column}\": the workbook has a formula here, but not its value")]
    Formula {
        /// The row of the sheet.
        line: usize,
        /// The column.
        column: String,
    },
}

impl LineError {
    pub(super) fn line_mut(&mut self) -> &mut usize {
        let (Self::NotText { line, .. }
        | Self::LineTooLong { line, .. }
        | Self::UnclosedQuote { line, .. }
        | Self::StrayQuote { line, .. }
        | Self::RepeatedHeader { line, .. }
        | Self::NoHeader { line, .. }
        | Self::WrongLength { line, .. }
        | Self::UnnamedColumn { line, .. }
        | Self::MalformedPair { line, .. }
        | Self::Formula { line, .. }) = self;
        line
    }
}
