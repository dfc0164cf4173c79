//! The distinct cells of a text column, numbered in order of appearance.

use std::hash::BuildHasher;

use hashbrown::HashTable;

/// A cell worth pointing at. In a block, its line is counted from the block's start.
#[derive(Debug, Clone)]
pub(crate) struct CellSample {
    pub(crate) line: usize,
    pub(crate) slot: usize,
    pub(crate) value: String,
}

impl CellSample {
    /// The same cell, with its line counted from before so many more `lines`.
    pub(crate) fn after(self, lines: usize) -> Self {
        Self { line: self.line + lines, ..self }
    }
}

/// How often something was seen, and where first.
#[derive(Debug, Clone)]
pub(crate) struct Tally {
    pub(crate) count: usize,
    pub(crate) first: CellSample,
}

#[derive(Debug, Default)]
pub(crate) struct Dictionary {
    codes: HashTable<u32>,
    hasher: foldhash::fast::RandomState,
    pub(crate) levels: Vec<Tally>,
}

impl Dictionary {
    #[inline]
    pub(crate) fn code_of(&self, name: &str) -> Option<usize> {
        let is_same = |&code: &u32| self.levels[code as usize].first.value == name;
        Some(*self.codes.find(self.hasher.hash_one(name), is_same)? as usize)
    }

    /// Adds a `level` that is not known, and returns its code.
    pub(crate) fn insert(&mut self, level: Tally) -> usize {
        let code = self.levels.len();
        self.levels.push(level);
        let hash =
            |&code: &u32| self.hasher.hash_one(self.levels[code as usize].first.value.as_str());
        self.codes.insert_unique(hash(&(code as u32)), code as u32, hash);
        code
    }
}
