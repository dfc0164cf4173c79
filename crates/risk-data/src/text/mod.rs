//! Comparing names and levels, and writing users' text safely.

pub(crate) mod words;

use std::borrow::Cow;
use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use crate::error::shortened;
use crate::{ColumnError, DataError};

/// How many columns an error lists.
const LISTED_COLUMNS: usize = 12;

/// `text` trimmed and in Unicode normal form C, so that what looks the same is the same.
pub fn normalised(text: &str) -> Cow<'_, str> {
    let text = text.trim();
    if text.is_ascii() { text.into() } else { text.nfc().collect::<String>().into() }
}

/// What spellings that differ only in letter case have in common.
pub(crate) fn caseless(text: &str) -> String {
    normalised(text).to_uppercase().to_lowercase()
}

/// A level's name: `text` trimmed and in normal form KC, which also evens out width.
pub(crate) fn level_name(text: &str) -> Cow<'_, str> {
    let text = text.trim();
    if text.is_ascii() {
        text.into()
    } else {
        text.nfkc().collect::<String>().trim().to_owned().into()
    }
}

/// What levels that differ only in letter case or a final full stop have in common.
pub(crate) fn level_stem(text: &str) -> String {
    let name = level_name(text);
    caseless(name.strip_suffix('.').filter(|stem| !stem.is_empty()).unwrap_or(&name))
}

/// Which other spellings of a level are taken for it, when only one level fits.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Matching {
    /// Another letter case or width, a final full stop, 1.0 for 1, or 1 and 0 for true and false. A code
    /// with leading zeros is matched as written.
    #[default]
    AsWritten,
    /// Another letter case, or any spelling of the same number.
    ByValue,
}

impl Matching {
    /// What all the spellings of `name` have in common.
    pub fn key(self, name: &str) -> String {
        let name = if self == Self::AsWritten { level_name(name) } else { name.trim().into() };
        let is_padded = matches!(name.as_bytes(), [b'0', b'0'..=b'9', ..]);
        // Other tools rewrite 1 as 1.0.
        match (self, name.parse::<f64>().ok().filter(|number| number.abs() < 1e15)) {
            (Self::AsWritten, Some(number)) if !is_padded => number.to_string(),
            (Self::AsWritten, _) => match level_stem(&name) {
                stem if stem == "true" => "1".to_owned(),
                stem if stem == "false" => "0".to_owned(),
                stem => stem,
            },
            (Self::ByValue, Some(number)) => number.to_string(),
            (Self::ByValue, None) => caseless(&name),
        }
    }
}

/// Finds names exactly, or else loosely when only one fits.
#[derive(Debug, Clone, Default)]
pub(crate) struct NameIndex {
    /// `None` marks a key that fits more than one name.
    exact: HashMap<String, Option<usize>>,
    loose: HashMap<String, Option<usize>>,
    matching: Matching,
}

impl NameIndex {
    pub(crate) fn new<'a>(names: impl IntoIterator<Item = &'a str>, matching: Matching) -> Self {
        let mut index = Self { matching, ..Self::default() };
        for (position, name) in names.into_iter().enumerate() {
            for (map, key) in [
                (&mut index.exact, normalised(name).into_owned()),
                (&mut index.loose, matching.key(name)),
            ] {
                map.entry(key).and_modify(|found| *found = None).or_insert(Some(position));
            }
        }
        index
    }

    /// `None` if nothing fits, and `Some(None)` if several do.
    pub(crate) fn find(&self, name: &str) -> Option<Option<usize>> {
        self.exact
            .get(&*normalised(name))
            .or_else(|| self.loose.get(&self.matching.key(name)))
            .copied()
    }
}

/// The position in `names` of each of `wanted`. Another letter case is accepted when only one name fits.
///
/// # Errors
/// [`ColumnError::UnknownColumns`], with any near miss, or [`ColumnError::AmbiguousColumn`].
pub fn find_names(
    names: &[impl AsRef<str>],
    wanted: &[impl AsRef<str>],
) -> Result<Vec<usize>, DataError> {
    if wanted.is_empty() {
        return Ok(Vec::new());
    }
    let names: Vec<&str> = names.iter().map(AsRef::as_ref).collect();
    let index = NameIndex::new(names.iter().copied(), Matching::ByValue);
    let (mut positions, mut unknown) = (Vec::new(), Vec::new());
    for name in wanted.iter().map(AsRef::as_ref) {
        match index.find(name) {
            Some(Some(position)) => positions.push(position),
            Some(None) => return Err(ColumnError::AmbiguousColumn(shortened(name)).into()),
            None => unknown.push(name),
        }
    }
    let Some(first) = unknown.first().map(|name| caseless(&shortened(name))) else {
        return Ok(positions);
    };
    // A column that is already spoken for is no candidate.
    positions.sort_unstable();
    let spare =
        names.iter().enumerate().filter(|(position, _)| positions.binary_search(position).is_err());
    let distances =
        spare.map(|(_, name)| (strsim::osa_distance(&first, &caseless(&shortened(name))), name));
    let nearest = distances
        .min_by_key(|&(distance, _)| distance)
        .filter(|&(distance, _)| 3 * distance <= first.chars().count());
    Err(ColumnError::UnknownColumns {
        names: listed(&unknown),
        suggestion: nearest.map(|(_, name)| shortened(name)),
        available: listed(&names),
    }
    .into())
}

/// The position of `label` among `levels`, if exactly one fits.
pub fn find_level(levels: &[String], label: &str, matching: Matching) -> Option<usize> {
    NameIndex::new(levels.iter().map(String::as_str), matching).find(label).flatten()
}

fn listed(names: &[&str]) -> Vec<String> {
    let more = (names.len() > LISTED_COLUMNS)
        .then(|| format!("… ({} more)", names.len() - LISTED_COLUMNS));
    names.iter().take(LISTED_COLUMNS).map(|name| shortened(name)).chain(more).collect()
}

/// `text` for a CSV cell, with an apostrophe wherever a spreadsheet would start a formula.
///
/// One that splits at semicolons or tabs ignores the quotes around a cell in the middle of a line,
/// so a formula can also start after those, or after a line end. Plain numbers such as -3.5 are
/// left as they are.
pub fn spreadsheet_text(text: &str) -> Cow<'_, str> {
    const BREAKS: [char; 4] = [';', '\t', '\n', '\r'];
    let needs_guard = |piece: &str| {
        let start = piece.trim_start_matches(|first: char| first == '"' || first.is_whitespace());
        let number = start.trim_end_matches(BREAKS).replace(',', ".");
        start.starts_with(['=', '+', '-', '@']) && !number.parse().is_ok_and(f64::is_finite)
    };
    if !text.contains(['=', '+', '-', '@']) {
        return text.into();
    }
    let guarded = |piece| [if needs_guard(piece) { "'" } else { "" }, piece];
    text.split_inclusive(BREAKS).flat_map(guarded).collect()
}

/// Whether trimmed `text` is empty or one of the `missing` spellings.
pub(crate) fn is_missing(text: &str, missing: &[String]) -> bool {
    text.is_empty() || missing.iter().any(|spelling| spelling.eq_ignore_ascii_case(text))
}

/// The `missing` spellings that are numbers, such as -999.
pub(crate) fn missing_numbers(missing: &[String]) -> impl Iterator<Item = f64> {
    missing
        .iter()
        .filter_map(|spelling| spelling.parse::<f64>().ok())
        .filter(|number| number.is_finite())
}
