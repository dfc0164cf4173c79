//! Rows with features that some of them have decided: terms, and the parts of dates that they cover.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Subset;
use crate::schema::Origin;
use crate::store::{Shelf, SparseBuffer, SparseShelves};
use crate::terms::{Word, WordColumn};
use crate::{DataError, Dataset, Encoder, FeatureMap, Terms};

/// The size of the features that [`Subset::expanded`] made, over all of the dataset's rows.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Expansion {
    /// The number of features.
    pub features: usize,
    /// The number of their values.
    pub values: usize,
    /// The bytes that are held: none if they went to a temporary file.
    pub held_bytes: usize,
    /// The bytes of the largest batch.
    pub batch_bytes: usize,
}

impl<'a> Subset<'a> {
    /// The same rows, whose batches have the features of `terms` as their sparse part.
    /// Past about `room` bytes they go to a temporary file.
    ///
    /// # Errors
    /// If the terms do not suit the dataset, or a temporary file fails.
    pub fn expanded(&self, terms: &Terms, room: usize) -> Result<(Self, Expansion), DataError> {
        let schema = self.dataset().schema();
        let encoder = Encoder::new(FeatureMap::unlearnt(schema, terms)?)?;
        let recoder = encoder.recoder(schema).ok_or(DataError::InvalidSetting {
            name: "the terms",
            expected: "of the dataset's columns of free text",
        })?;
        let (mut shelves, mut is_spilled) = (SparseShelves::new(false), false);
        let mut record = SparseBuffer::default();
        self.for_all_batches(|batch| {
            recoder.expand(batch, &mut record);
            if !is_spilled && shelves.bytes().0 + 12 * record.values.len() > room {
                (shelves, is_spilled) = (shelves.moved(true)?, true);
            }
            shelves.push(record.rows())
        })?;
        let (bytes, batch_bytes) = shelves.bytes();
        let expansion = Expansion {
            features: terms.features(),
            values: shelves.values(),
            held_bytes: if is_spilled { 0 } else { bytes },
            batch_bytes,
        };
        let mut rows = self.clone();
        rows.overlay.sparse = Some(Arc::new(shelves));
        Ok((rows, expansion))
    }

    /// The same rows as they were before they were [`expanded`](Self::expanded).
    pub fn unexpanded(&self) -> Self {
        let mut rows = self.clone();
        rows.overlay.sparse = None;
        rows
    }

    /// The dataset without the parts of dates whose cycles these rows do not cover twice, if it has any such.
    ///
    /// # Errors
    /// If a temporary file fails.
    pub fn without_uncovered_parts(&self) -> Result<Option<Dataset<'a>>, DataError> {
        // A cluster has no test rows, so its parts are covered as they were found.
        if self.dataset().remote_rows().is_some() {
            return Ok(None);
        }
        let is_kept = self.covered_columns()?;
        if !is_kept.contains(&false) {
            return Ok(None);
        }
        self.dataset().with_text_columns(&is_kept).map(Some)
    }

    /// For each column, whether it is anything but an uncovered part.
    fn covered_columns(&self) -> Result<Vec<bool>, DataError> {
        let mut span = None;
        let is_covered = |(column, place): (&crate::schema::Column, crate::schema::Positions)| {
            match &column.origin {
                Origin::Date(clock) => {
                    let [mut first, mut last] = [f64::NAN; 2];
                    self.for_each_row(|batch, row| {
                        let days = batch.numbers[[row, place.own.start]];
                        [first, last] = [first.min(days), last.max(days)];
                        Ok::<(), DataError>(())
                    })?;
                    span = clock.at(first).zip(clock.at(last));
                }
                Origin::Part(part) => {
                    return Ok(span.is_some_and(|(first, last)| part.is_covered(first, last)));
                }
                _ => {}
            }
            Ok(true)
        };
        self.dataset().schema().places().map(is_covered).collect()
    }
}

impl Dataset<'_> {
    /// The same rows, with the columns for which `is_kept` is true. It must be for every number.
    pub(crate) fn with_text_columns(&self, is_kept: &[bool]) -> Result<Self, DataError> {
        // For each text column that stays, the levels that go before it.
        let (mut shifts, mut dropped) = (Vec::new(), 0);
        for (column, &is_kept) in self.schema.columns.iter().zip(is_kept) {
            if column.levels.is_some() {
                dropped += if is_kept { 0 } else { column.width() as u32 };
                shifts.push(is_kept.then_some(dropped));
            }
        }
        let (rows, mut shelf) = (self.all(), Shelf::new(self.is_streamed()));
        rows.for_all_batches(|batch| {
            let codes = batch.codes.iter().zip(shifts.iter().cycle());
            shelf.push(
                &codes.filter_map(|(code, shift)| Some(code - (*shift)?)).collect::<Vec<u32>>(),
            )
        })?;
        let mut dataset = self.clone();
        dataset.overlay.codes = Some(Arc::new(shelf));
        let mut is_kept = is_kept.iter();
        Arc::make_mut(&mut dataset.schema).columns.retain(|_| is_kept.next() == Some(&true));
        Ok(dataset)
    }
}

/// A word in fewer training rows than this has no feature.
const LEAST_ROWS: usize = 2;

impl WordColumn {
    /// Each column of free text in the dataset, as these `rows` show it.
    ///
    /// # Errors
    /// If the rows are in a temporary file that cannot be read.
    pub fn learn_all(rows: &Subset) -> Result<Vec<Self>, DataError> {
        let vocabulary = &rows.dataset().schema().vocabulary;
        let mut columns: Vec<Self> = vocabulary
            .columns
            .iter()
            .map(|name| Self { name: name.clone(), words: Vec::new() })
            .collect();
        let mut counts = vec![0; vocabulary.words.len()];
        if !counts.is_empty() {
            rows.for_each_row(|batch, row| {
                batch.sparse.row(row).for_each(|(word, _)| counts[word as usize] += 1);
                Ok::<(), DataError>(())
            })?;
        }
        let total = rows.rows() as f64;
        for ((column, text), count) in
            vocabulary.words.iter().zip(counts).filter(|&(_, count)| count >= LEAST_ROWS)
        {
            let rarity = 1.0 + ((1.0 + total) / (1.0 + count as f64)).ln();
            columns[*column].words.push(Word { text: text.clone(), rarity });
        }
        for column in columns.iter_mut() {
            column.words.sort_unstable_by(|a, b| a.text.cmp(&b.text));
        }
        Ok(columns)
    }
}
