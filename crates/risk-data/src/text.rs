//! Comparing names and levels, and writing users' text safely.

use std::borrow::Cow;
use std::collections::HashMap;

use unicode_normalization::UnicodeNormalization;

use crate::DataError;

/// How many columns an error lists.
const LISTED_COLUMNS: usize = 12;

/// How many characters of a value an error quotes.
const QUOTED_CHARACTERS: usize = 60;

/// `text` trimmed and in Unicode normal form C, so that what looks the same is the same.
pub(crate) fn normalised(text: &str) -> Cow<'_, str> {
    let text = text.trim();
    if text.is_ascii() { text.into() } else { text.nfc().collect::<String>().into() }
}

/// What spellings that differ only in letter case have in common.
pub(crate) fn caseless(text: &str) -> String {
    normalised(text).to_uppercase().to_lowercase()
}

pub(crate) fn shortened(text: &str) -> String {
    match text.char_indices().nth(QUOTED_CHARACTERS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// Finds names exactly, or else loosely when only one fits.
#[derive(Debug, Clone, Default)]
pub(crate) struct NameIndex {
    /// `None` marks a key that fits more than one name.
    exact: HashMap<String, Option<usize>>,
    loose: HashMap<String, Option<usize>>,
}

impl NameIndex {
    pub(crate) fn new<'a>(names: impl IntoIterator<Item = &'a str>) -> Self {
        let mut index = Self::default();
        for (position, name) in names.into_iter().enumerate() {
            for (map, key) in [
                (&mut index.exact, normalised(name).into_owned()),
                (&mut index.loose, loose_key(name)),
            ] {
                map.entry(key).and_modify(|found| *found = None).or_insert(Some(position));
            }
        }
        index
    }

    /// `None` if nothing fits, and `Some(None)` if several do.
    pub(crate) fn find(&self, name: &str) -> Option<Option<usize>> {
        self.exact.get(&*normalised(name)).or_else(|| self.loose.get(&loose_key(name))).copied()
    }
}

/// Ignores letter case, and the spelling of a number: other tools rewrite 1 as 1.0.
pub(crate) fn loose_key(name: &str) -> String {
    name.trim()
        .parse::<f64>()
        .ok()
        .filter(|number| number.abs() < 1e15)
        .map_or_else(|| caseless(name), |number| number.to_string())
}

/// The position in `names` of each of `wanted`. Another letter case is accepted when only one name fits.
///
/// # Errors
/// [`DataError::UnknownColumns`], with any near miss, or [`DataError::AmbiguousColumn`].
pub fn find_names(
    names: &[impl AsRef<str>],
    wanted: &[impl AsRef<str>],
) -> Result<Vec<usize>, DataError> {
    if wanted.is_empty() {
        return Ok(Vec::new());
    }
    let names: Vec<&str> = names.iter().map(AsRef::as_ref).collect();
    let index = NameIndex::new(names.iter().copied());
    let (mut positions, mut unknown) = (Vec::new(), Vec::new());
    for name in wanted.iter().map(AsRef::as_ref) {
        match index.find(name) {
            Some(Some(position)) => positions.push(position),
            Some(None) => return Err(DataError::AmbiguousColumn(shortened(name))),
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
    Err(DataError::UnknownColumns {
        names: listed(&unknown),
        suggestion: nearest.map(|(_, name)| shortened(name)),
        available: listed(&names),
    })
}

fn listed(names: &[&str]) -> Vec<String> {
    let more = (names.len() > LISTED_COLUMNS)
        .then(|| format!("… ({} more)", names.len() - LISTED_COLUMNS));
    names.iter().take(LISTED_COLUMNS).map(|name| shortened(name)).chain(more).collect()
}

/// `text` for a CSV cell, with a leading apostrophe if a spreadsheet would run it as a formula.
///
/// Plain numbers such as -3.5 are left as they are.
pub fn spreadsheet_text(text: &str) -> Cow<'_, str> {
    let is_formula =
        text.trim_start().starts_with(['=', '+', '-', '@']) || text.starts_with(['\t', '\r']);
    let is_number = text.replace(',', ".").parse::<f64>().is_ok_and(f64::is_finite);
    if is_formula && !is_number { format!("'{text}").into() } else { text.into() }
}
