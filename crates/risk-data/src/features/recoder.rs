//! From a dataset's stored rows to the cells of an encoding.

use risk_core::SparseBuffer;

use crate::features::{Coded, CodedRow, LearntColumn};
use crate::schema::Origin;
use crate::{Batch, Encoder, Schema, Value};

/// So many rows are expanded together.
const RUN_ROWS: usize = 64;

/// What one dataset's codes are in an [`Encoding`](crate::Encoding).
#[derive(Debug)]
pub struct Recoder<'s> {
    encoder: &'s Encoder,
    schema: &'s Schema,
    /// One for each column of the encoding.
    sources: Vec<Source>,
    /// For each of the dataset's codes, and for each of its words.
    levels: Vec<Coded>,
    words: Vec<Option<u32>>,
}

#[derive(Debug, Clone, Copy)]
enum Source {
    Number(usize),
    Code(usize),
    /// A part of a date that the dataset is too short to have, from the date at these positions
    /// among the encoding's columns and the dataset's numbers.
    Trend {
        column: usize,
        number: usize,
    },
}

impl Encoder {
    /// Translates the batches of a dataset, if its `schema` has the same columns in the same order.
    pub fn recoder<'s>(&'s self, schema: &'s Schema) -> Option<Recoder<'s>> {
        let encoding = self.encoding();
        let has_same_text = schema.vocabulary.columns.iter().eq(encoding
            .terms
            .words
            .iter()
            .map(|column| &column.name));
        if !has_same_text || schema.sparse.is_empty() != encoding.sparse.is_empty() {
            return None;
        }
        let mut sources = vec![None; encoding.columns.len()];
        let mut levels = Vec::new();
        let [mut numbers, mut texts, mut next] = [0; 3];
        for column in &schema.columns {
            let is_same = |learnt: &LearntColumn| {
                learnt.name() == column.name
                    && matches!(learnt, LearntColumn::Text { .. }) == column.levels.is_some()
                    && learnt.clock().is_some() == matches!(column.origin, Origin::Date(_))
            };
            let parts = encoding.columns[next..]
                .iter()
                .take_while(|learnt| learnt.part().is_some())
                .count();
            let own = if matches!(column.origin, Origin::Part(_)) {
                (next..next + parts).find(|&own| is_same(&encoding.columns[own]))
            } else if column.levels.is_some()
                && !encoding.columns.get(next + parts).is_some_and(is_same)
            {
                // A sweep may have taken it for the group.
                None
            } else {
                next += parts + 1;
                Some(
                    encoding
                        .columns
                        .get(next - 1)
                        .filter(|learnt| is_same(learnt))
                        .map(|_| next - 1)?,
                )
            };
            let Some(names) = &column.levels else {
                sources[next - 1] = Some(Source::Number(schema.lifted.len() + numbers));
                let parts = encoding.columns[next..]
                    .iter()
                    .take_while(|learnt| learnt.part().is_some())
                    .count();
                sources[next..next + parts]
                    .fill(Some(Source::Trend { column: next - 1, number: numbers }));
                numbers += 1;
                continue;
            };
            let level = |name: &String| {
                own.and_then(|own| self.code(own, Value::Text(name)).ok()).unwrap_or(Coded::Unseen)
            };
            levels.extend(
                names.iter().map(level).chain(column.has_missing.then_some(Coded::Missing)),
            );
            if let Some(own) = own {
                sources[own] = Some(Source::Code(texts));
            }
            texts += 1;
        }
        let word = |(column, text): &(usize, String)| {
            let before: usize =
                encoding.terms.words[..*column].iter().map(|column| column.words.len()).sum();
            Some((before + encoding.terms.words[*column].position_of(text)?) as u32)
        };
        let words = schema.vocabulary.words.iter().map(word).collect();
        Some(Recoder {
            encoder: self,
            schema,
            sources: sources.into_iter().collect::<Option<_>>()?,
            levels,
            words,
        })
    }
}

impl Recoder<'_> {
    /// Fills `coded` from a `row` of `batch`.
    pub fn code_row(&self, batch: &Batch, row: usize, coded: &mut CodedRow) {
        let codes = batch.codes_of(row);
        let number =
            |number: usize| Some(batch.numbers[[row, number]]).filter(|number| !number.is_nan());
        coded.cells.clear();
        coded.cells.extend(self.sources.iter().enumerate().map(|(own, &source)| match source {
            Source::Number(position) => self.encoder.number(own, batch.numbers[[row, position]]),
            Source::Code(position) => self.levels[codes[position] as usize],
            Source::Trend { column, number: position } => {
                let clock = self.encoder.encoding().columns[column].clock();
                self.encoder
                    .part(own, clock.zip(number(position)).and_then(|(clock, days)| clock.at(days)))
            }
        }));
        coded.words.clear();
        if !self.words.is_empty() {
            coded.words.extend(
                batch
                    .sparse
                    .row(row)
                    .filter_map(|(word, count)| Some((self.words[word as usize]?, count))),
            );
            coded.words.sort_unstable_by_key(|&(word, _)| word);
        }
    }

    /// Fills `features` with those that the encoding's terms give the rows of `batch`.
    pub fn expand(&self, batch: &Batch, features: &mut SparseBuffer) {
        let (mut coded, mut room) = (vec![CodedRow::default(); RUN_ROWS], Vec::new());
        features.clear();
        for first in (0..batch.rows()).step_by(RUN_ROWS) {
            let run = &mut coded[..RUN_ROWS.min(batch.rows() - first)];
            for (row, own) in (first..).zip(&mut *run) {
                self.code_row(batch, row, own);
            }
            self.encoder.expander().write_all(run, &mut room, features);
        }
    }

    /// The sparse features of a row, with their indices as the file has them.
    pub fn entries(&self, batch: &Batch, row: usize) -> impl Iterator<Item = (u32, f64)> {
        let lifted =
            self.schema.lifted.iter().copied().zip(batch.numbers.row(row).into_iter().copied());
        let sparse = batch.sparse.row(row).filter(|_| !self.schema.sparse.is_empty());
        let mut entries: Vec<(u32, f64)> = lifted.chain(sparse).collect();
        entries.sort_by_key(|&(position, _)| position);
        entries.into_iter().map(|(position, value)| (self.schema.sparse[position as usize], value))
    }
}
