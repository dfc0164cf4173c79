//! Results as text for a terminal.

mod check;
mod curve;
mod model;
mod scores;
mod sweep;

use anstyle::Style;
use unicode_width::UnicodeWidthStr;

use crate::terminal::inert;

const WIDTH: usize = 80;

/// The most columns that a name takes in a table.
const NAME_WIDTH: usize = 40;

/// Text under construction. Whatever is put on it stays text, whoever wrote it.
#[derive(Default)]
pub struct Page(String);

impl Page {
    pub fn paragraph(&mut self, text: &str) -> &mut Self {
        // A number stays on one line with its standard error, and a path or a flag stays whole.
        let text = inert(text).replace(" ± ", "\u{a0}±\u{a0}");
        let options = textwrap::Options::new(WIDTH)
            .word_splitter(textwrap::WordSplitter::NoHyphenation)
            .break_words(false);
        self.0 += &(textwrap::fill(&text, options).replace('\u{a0}', " ") + "\n");
        self
    }

    /// One line, as it is.
    pub fn line(&mut self, text: &str) -> &mut Self {
        self.0 += &(inert(text.trim_end()) + "\n");
        self
    }

    pub fn blank(&mut self) -> &mut Self {
        self.line("")
    }

    /// A table under a bold header. The first column is aligned left, and the others right.
    pub fn table(
        &mut self,
        header: &[&str],
        rows: impl IntoIterator<Item = Vec<String>>,
    ) -> &mut Self {
        let header = header.iter().map(|&title| title.to_owned()).collect();
        let rows: Vec<Vec<String>> = std::iter::once(header)
            .chain(rows)
            .map(|row: Vec<String>| row.iter().map(|cell| shortened(inert(cell))).collect())
            .collect();
        let width_of = |column: usize| {
            rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.width()).max()
        };
        let widths: Vec<usize> = (0..).map_while(width_of).collect();
        for (index, row) in rows.iter().enumerate() {
            let cells = row.iter().zip(&widths).enumerate().map(|(column, (cell, width))| {
                let padding = " ".repeat(width - cell.width());
                if column == 0 { format!("{cell}{padding}") } else { format!("  {padding}{cell}") }
            });
            let style = if index == 0 { Style::new().bold() } else { Style::new() };
            self.0 += &format!("{style}{}{style:#}\n", cells.collect::<String>().trim_end());
        }
        self
    }

    pub fn text(&self) -> &str {
        &self.0
    }
}

/// `name` with its middle cut out if it is long. The end of `NAME=level` matters as much as the start.
fn shortened(name: String) -> String {
    let characters: Vec<char> = name.chars().collect();
    if characters.len() <= NAME_WIDTH {
        return name;
    }
    let (start, end) =
        (&characters[..NAME_WIDTH / 2 - 1], &characters[characters.len() - NAME_WIDTH / 2..]);
    start.iter().chain(&['…']).chain(end).collect()
}
