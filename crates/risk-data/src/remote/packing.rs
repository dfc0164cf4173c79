//! Rows encoded once, as words that a cluster can cache and a pass reads in place.

use std::sync::Arc;

use bytemuck::Pod;
use ndarray::{ArrayView1, ArrayView2, aview_mut1, aview1};

use super::{Census, Dates};
use crate::schema::{Column, Origin};
use crate::survival::{FollowUp, Survival};
use crate::text::{is_missing, level_name};
use crate::time::Moment;
use crate::{Batch, DataError, Place, Schema, SparseRows};

/// Some rows of a [`Census`]'s table, column by column.
#[derive(Debug, Clone)]
pub struct LooseRows<'a> {
    /// The columns of numbers, in any layout, with NaN for a missing value. Dates are seconds.
    pub numbers: ArrayView2<'a, f64>,
    /// For each text column: each row's position among its spellings, or −1, and those.
    pub texts: Vec<(&'a [i32], &'a [String])>,
    /// The sparse features, if there are any.
    pub sparse: SparseRows<'a>,
    /// One for each row.
    pub targets: &'a [f64],
    /// For the time until an event, one for each row. They take the place of its targets.
    pub follow_ups: &'a [FollowUp],
    /// The position of each row's group among the census's clusters, if it has any.
    pub clusters: &'a [f64],
    /// One for each row, or none at all.
    pub weights: &'a [f64],
    /// The offsets or exposures: one for each row, or none at all.
    pub offsets: &'a [f64],
    /// The code of each row's part.
    pub parts: &'a [u16],
}

/// Encodes the rows of one table.
#[derive(Debug)]
pub struct Packer {
    schema: Schema,
    parts: usize,
    clusters: usize,
    /// Those of each column of dates, in order.
    dates: Vec<Dates>,
    survival: Option<Arc<Survival>>,
}

impl Packer {
    /// For the table of this `census`.
    ///
    /// # Errors
    /// As [`Dataset::remote`](crate::Dataset::remote).
    pub fn new(census: &Census) -> Result<Self, DataError> {
        Ok(Self {
            schema: census.schema()?,
            parts: census.part_rows.len(),
            clusters: census.clusters,
            dates: census.dates.values().cloned().collect(),
            survival: census.survival.clone(),
        })
    }

    /// `rows` as sections of words, each after its length in bytes.
    ///
    /// # Errors
    /// [`DataError::Changed`] if they have a level, a missing value or a part that the census lacks. Others if they are malformed.
    pub fn pack(&self, rows: &LooseRows) -> Result<Vec<u64>, DataError> {
        let LooseRows { numbers, sparse, weights, offsets, clusters, parts, .. } = *rows;
        let count = rows.targets.len();
        DataError::expect_size("rows of numbers", count, numbers.nrows())?;
        DataError::expect_size("numbers", self.schema.numbers().count(), numbers.ncols())?;
        DataError::expect_size("parts", count, parts.len())?;
        DataError::expect_size("clusters", count * self.clusters.min(1), clusters.len())?;
        if !self.schema.sparse.is_empty() {
            DataError::expect_size("sparse rows", count, sparse.check(self.schema.sparse.len())?)?;
        }
        let is_whole = |(cells, column): (ArrayView1<f64>, &Column)| {
            column.has_missing || !cells.sum().is_nan()
        };
        if !numbers.columns().into_iter().zip(self.schema.numbers()).all(is_whole)
            || parts.iter().any(|&part| usize::from(part) >= self.parts)
            || clusters.iter().any(|own| !(0.0..self.clusters as f64).contains(own))
        {
            return Err(DataError::Changed);
        }
        let added = self
            .schema
            .offset
            .iter()
            .flat_map(|offset| offsets.iter().map(|&value| offset.kind.added(value)));

        let mut codes = vec![0; count * self.schema.texts().count()];
        let mut words = Vec::with_capacity(
            numbers.len() + codes.len() + 2 * sparse.values.len() + 6 * (count + 4),
        );
        let cells = section(&mut words, numbers.len());
        aview_mut1(cells)
            .into_shape_with_order(numbers.dim())
            .expect("one for each cell")
            .assign(&numbers);
        self.encode(rows, cells, &mut codes)?;
        add(&mut words, &codes);
        add(&mut words, sparse.starts);
        add(&mut words, sparse.indices);
        for values in
            [sparse.values, &self.targets(rows)?, weights, &Vec::from_iter(added), clusters]
        {
            add(&mut words, values);
        }
        add(&mut words, parts);
        Ok(words)
    }

    /// Writes the `codes` of `rows`, and turns the dates among their `cells` into trends.
    fn encode(
        &self,
        rows: &LooseRows,
        cells: &mut [f64],
        codes: &mut [u32],
    ) -> Result<(), DataError> {
        let (numbers, texts) = (rows.numbers.ncols(), self.schema.texts().count());
        let (mut given, mut dates) = (rows.texts.iter(), self.dates.iter());
        let [mut number, mut text, mut first] = [0; 3];
        let mut moments = Vec::new();
        for column in &self.schema.columns {
            let levels = match (&column.origin, &column.levels) {
                (Origin::Date(clock), _) => {
                    let dates = dates.next().ok_or(DataError::Changed)?;
                    moments =
                        rows.numbers.column(number).iter().map(|&own| dates.moment(own)).collect();
                    for (row, moment) in cells.chunks_exact_mut(numbers).zip(&moments) {
                        row[number] = moment.map_or(f64::NAN, |moment| clock.trend(moment));
                    }
                    None
                }
                (Origin::Part(part), _) => {
                    let ranks = part.ranks();
                    let level = |moment: &Option<Moment>| match moment.and_then(Moment::civil) {
                        Some(time) => Some(ranks[part.of(time)]),
                        None => column.has_missing.then_some(part.levels().len()),
                    };
                    Some(moments.iter().map(level).collect())
                }
                (_, Some(_)) => {
                    Some(self.levels_of(column, *given.next().ok_or(DataError::Changed)?))
                }
                (_, None) => None,
            };
            let Some(levels) = levels else {
                number += 1;
                continue;
            };
            DataError::expect_size("text cells", rows.targets.len(), levels.len())?;
            for (row, level) in codes.chunks_exact_mut(texts).zip(levels) {
                row[text] = (first + level.ok_or(DataError::Changed)?) as u32;
            }
            text += 1;
            first += column.width();
        }
        Ok(())
    }

    /// Each cell's position among the features of a text `column`, if it has one.
    fn levels_of(
        &self,
        column: &Column,
        (cells, spellings): (&[i32], &[String]),
    ) -> Vec<Option<usize>> {
        let levels = column.levels.as_deref().unwrap_or_default();
        let missing_code = column.has_missing.then_some(levels.len());
        let level_of = |spelling: &String| {
            let name = level_name(spelling);
            let found = levels.binary_search_by(|level| level.as_str().cmp(&name)).ok();
            found.or(missing_code.filter(|_| is_missing(&name, &self.schema.missing)))
        };
        let found: Vec<Option<usize>> = spellings.iter().map(level_of).collect();
        let level =
            |&cell: &i32| usize::try_from(cell).map_or(missing_code, |cell| *found.get(cell)?);
        cells.iter().map(level).collect()
    }

    fn targets(&self, rows: &LooseRows) -> Result<Vec<f64>, DataError> {
        let Some(Survival { columns, timeline, .. }) = self.survival.as_deref() else {
            return Ok(rows.targets.to_vec());
        };
        DataError::expect_size("follow-ups", rows.targets.len(), rows.follow_ups.len())?;
        let names = [&*self.schema.targets[0], columns.start.as_deref().unwrap_or_default()];
        let spell = |row: &FollowUp| {
            row.check(names, || Place::Unknown)?;
            let spell = timeline.spell(row);
            let is_known = timeline.slots().get(spell.exit) == Some(&(row.stratum, row.time));
            is_known.then(|| spell.to_target()).ok_or(DataError::Changed)
        };
        rows.follow_ups.iter().map(spell).collect()
    }
}

/// The rows that a [`Packer`] made these `words` of, unless they are no such thing.
pub fn unpack(mut words: &[u64], first_row: usize) -> Option<Batch<'_>> {
    let words = &mut words;
    let (numbers, codes): (&[f64], _) = (take(words)?, take(words)?);
    let sparse = SparseRows { starts: take(words)?, indices: take(words)?, values: take(words)? };
    let [targets, weights, offsets, labels]: [&[f64]; 4] =
        [take(words)?, take(words)?, take(words)?, take(words)?];
    let rows = targets.len();
    let [weights, offsets, labels] =
        [weights, offsets, labels].map(|values| (values.len() == rows).then(|| aview1(values)));
    Some(Batch {
        first_row,
        numbers: ArrayView2::from_shape((rows, numbers.len() / rows.max(1)), numbers).ok()?,
        codes,
        sparse,
        targets: ArrayView2::from_shape((rows, 1), targets).ok()?,
        weights,
        offsets,
        labels,
        parts: take(words)?,
    })
}

/// Adds a section of `count` zeros, and lends them.
fn section<T: Pod>(words: &mut Vec<u64>, count: usize) -> &mut [T] {
    let (start, bytes) = (words.len() + 1, count * size_of::<T>());
    words.push(bytes as u64);
    words.resize(start + bytes.div_ceil(8), 0);
    &mut bytemuck::cast_slice_mut(&mut words[start..])[..count]
}

fn add<T: Pod>(words: &mut Vec<u64>, values: &[T]) {
    section(words, values.len()).copy_from_slice(values);
}

fn take<'a, T: Pod>(words: &mut &'a [u64]) -> Option<&'a [T]> {
    let bytes = usize::try_from(*words.split_off_first()?).ok()?;
    bytemuck::cast_slice(words.split_off(..bytes.div_ceil(8))?).get(..bytes / size_of::<T>())
}
