//! Results as text for a terminal.

mod check;
mod curve;
mod model;
mod scores;
mod sweep;

use anstyle::Style;
use risk_fit::spec::Dialect;
use unicode_width::UnicodeWidthStr;

const WIDTH: usize = 80;

/// The most columns that a name takes in a table.
const NAME_WIDTH: usize = 40;

/// Text under construction. Whatever is put on it stays text, whoever wrote it.
pub struct Page<'d> {
    text: String,
    dialect: &'d dyn Dialect,
}

impl<'d> Page<'d> {
    /// An empty page, on which settings have the names of this `dialect`.
    pub fn new(dialect: &'d dyn Dialect) -> Self {
        Self { text: String::new(), dialect }
    }

    /// `text`, wrapped to the width of a terminal.
    pub fn paragraph(&mut self, text: &str) -> &mut Self {
        // A number stays on one line with its standard error, and a path or a flag stays whole.
        let text = inert(text).replace(" ± ", "\u{a0}±\u{a0}");
        let options = textwrap::Options::new(WIDTH)
            .word_splitter(textwrap::WordSplitter::NoHyphenation)
            .break_words(false);
        self.text += &(textwrap::fill(&text, options).replace('\u{a0}', " ") + "\n");
        self
    }

    /// One line, as it is.
    pub fn line(&mut self, text: &str) -> &mut Self {
        self.text += &(inert(text.trim_end()) + "\n");
        self
    }

    /// An empty line.
    pub fn blank(&mut self) -> &mut Self {
        self.line("")
    }

    /// A table under a bold header. The first column is aligned left, and the others right.
    pub fn table(
        &mut self,
        header: &[impl AsRef<str>],
        rows: impl IntoIterator<Item = Vec<String>>,
    ) -> &mut Self {
        let header = header.iter().map(|title| title.as_ref().to_owned()).collect();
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
            let style = if index == 0 && self.dialect.has_styles() {
                Style::new().bold()
            } else {
                Style::new()
            };
            self.text += &format!("{style}{}{style:#}\n", cells.collect::<String>().trim_end());
        }
        self
    }

    /// All that was put on it.
    pub fn finish(self) -> String {
        self.text
    }

    /// A [template](Dialect::spell) in this page's dialect, or nothing if that lacks its settings.
    fn spell(&self, template: &str) -> String {
        self.dialect.spell(template).unwrap_or_default()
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

/// `text` with every character that a terminal would act on spelt out.
pub fn inert(text: &str) -> String {
    let spelt = text.chars().map(|character| match character {
        '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => character.escape_unicode().to_string(),
        _ if character.is_control() => character.escape_default().to_string(),
        _ => character.to_string(),
    });
    spelt.collect()
}
