//! Rows encoded once, as words that a cluster can cache and a pass reads in place.

use bytemuck::Pod;
use ndarray::{ArrayView2, aview_mut1, aview1};

use super::Census;
use crate::text::{is_missing, level_name};
use crate::{Batch, DataError, Schema, SparseRows};

/// Some rows of a [`Census`]'s table, column by column.
#[derive(Debug, Clone)]
pub struct LooseRows<'a> {
    /// The columns of numbers, in any layout, with NaN for a missing value.
    pub numbers: ArrayView2<'a, f64>,
    /// For each text column: each row's position among its spellings, or −1, and those.
    pub texts: Vec<(&'a [i32], &'a [String])>,
    /// The sparse features, if there are any.
    pub sparse: SparseRows<'a>,
    /// One for each row.
    pub targets: &'a [f64],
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
}

impl Packer {
    /// For the table of this `census`.
    ///
    /// # Errors
    /// As [`Dataset::remote`](crate::Dataset::remote).
    pub fn new(census: &Census) -> Result<Self, DataError> {
        Ok(Self { schema: census.schema()?, parts: census.part_rows.len() })
    }

    /// `rows` as sections of words, each after its length in bytes.
    ///
    /// # Errors
    /// [`DataError::Changed`] if they have a level, a missing value or a part that the census lacks. Others if they are malformed.
    pub fn pack(&self, rows: &LooseRows) -> Result<Vec<u64>, DataError> {
        let LooseRows { numbers, sparse, targets, weights, offsets, parts, .. } = *rows;
        let count = targets.len();
        DataError::expect_size("numbers", count * self.schema.numbers().count(), numbers.len())?;
        DataError::expect_size("parts", count, parts.len())?;
        if !self.schema.sparse.is_empty() {
            DataError::expect_size("sparse rows", count, sparse.check(self.schema.sparse.len())?)?;
        }
        let is_whole = |(cells, column): (ndarray::ArrayView1<f64>, &crate::schema::Column)| {
            column.has_missing || !cells.sum().is_nan()
        };
        if !numbers.columns().into_iter().zip(self.schema.numbers()).all(is_whole)
            || parts.iter().any(|&part| usize::from(part) >= self.parts)
        {
            return Err(DataError::Changed);
        }
        let added = self
            .schema
            .offset
            .iter()
            .flat_map(|offset| offsets.iter().map(|&value| offset.kind.added(value)));

        let mut words = Vec::with_capacity(
            numbers.len() + 2 * sparse.values.len() + (5 + rows.texts.len()) * (count + 4),
        );
        let cells = aview_mut1(section(&mut words, numbers.len()));
        cells.into_shape_with_order(numbers.dim()).expect("one for each cell").assign(&numbers);
        self.write_codes(&rows.texts, section(&mut words, count * rows.texts.len()))?;
        add(&mut words, sparse.starts);
        add(&mut words, sparse.indices);
        for values in [sparse.values, targets, weights, &added.collect::<Vec<_>>()] {
            add(&mut words, values);
        }
        add(&mut words, parts);
        Ok(words)
    }

    fn write_codes(
        &self,
        texts: &[(&[i32], &[String])],
        codes: &mut [u32],
    ) -> Result<(), DataError> {
        DataError::expect_size("text columns", self.schema.texts().count(), texts.len())?;
        let mut first = 0;
        for (position, (column, &(cells, spellings))) in self.schema.texts().zip(texts).enumerate()
        {
            DataError::expect_size("text cells", codes.len(), cells.len() * texts.len())?;
            let levels = column.levels.as_deref().unwrap_or_default();
            let missing_code = column.has_missing.then_some(levels.len());
            let level_of = |spelling: &String| {
                let name = level_name(spelling);
                let found = levels.binary_search_by(|level| level.as_str().cmp(&name)).ok();
                found.or(missing_code.filter(|_| is_missing(&name, &self.schema.missing)))
            };
            let found: Vec<Option<usize>> = spellings.iter().map(level_of).collect();
            for (row, &cell) in codes.chunks_exact_mut(texts.len()).zip(cells) {
                let level = usize::try_from(cell).map_or(missing_code, |cell| *found.get(cell)?);
                row[position] = (first + level.ok_or(DataError::Changed)?) as u32;
            }
            first += column.width();
        }
        Ok(())
    }
}

/// The rows that a [`Packer`] made these `words` of, unless they are no such thing.
pub fn unpack(mut words: &[u64], first_row: usize) -> Option<Batch<'_>> {
    let words = &mut words;
    let (numbers, codes): (&[f64], _) = (take(words)?, take(words)?);
    let sparse = SparseRows { starts: take(words)?, indices: take(words)?, values: take(words)? };
    let [targets, weights, offsets]: [&[f64]; 3] = [take(words)?, take(words)?, take(words)?];
    let rows = targets.len();
    let [weights, offsets] =
        [weights, offsets].map(|values| (values.len() == rows).then(|| aview1(values)));
    Some(Batch {
        first_row,
        numbers: ArrayView2::from_shape((rows, numbers.len() / rows.max(1)), numbers).ok()?,
        codes,
        sparse,
        targets: ArrayView2::from_shape((rows, 1), targets).ok()?,
        weights,
        offsets,
        labels: None,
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
