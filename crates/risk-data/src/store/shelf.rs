//! Numbered records of plain values, in memory or in an unnamed temporary file.

use std::marker::PhantomData;
use std::ops::Range;

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use memmap2::MmapMut;
use positioned_io::{ReadAt, WriteAt};

use crate::DataError;
use crate::positioned::{Positioned, positioned};

/// A new slab is as large as all before it, within these bounds.
const SLAB_BYTES: Range<usize> = 1 << 18..32 << 20;

const HUGE_PAGE: usize = 2 << 20;

#[derive(Debug)]
pub(crate) struct Shelf<T> {
    is_spilled: bool,
    /// Memory in large pieces: huge pages spare a large table most of its page faults.
    slabs: Vec<MmapMut>,
    file: Option<Positioned>,
    /// Each record's slab, and its bytes there or in the file.
    records: Vec<(usize, Range<usize>)>,
    bytes: usize,
    values: PhantomData<T>,
}

impl<T: Pod> Shelf<T> {
    pub(crate) fn new(is_spilled: bool) -> Self {
        Self {
            is_spilled,
            slabs: Vec::new(),
            file: None,
            records: Vec::new(),
            bytes: 0,
            values: PhantomData,
        }
    }

    /// The bytes in all records, and in the largest.
    pub(crate) fn bytes(&self) -> (usize, usize) {
        (self.bytes, self.records.iter().map(|(_, span)| span.len()).max().unwrap_or(0))
    }

    pub(crate) fn held_bytes(&self) -> usize {
        if self.is_spilled { 0 } else { self.bytes }
    }

    pub(super) fn total_bytes(&self) -> usize {
        self.bytes
    }

    pub(crate) fn push(&mut self, record: &[T]) -> Result<(), DataError> {
        let bytes: &[u8] = cast_slice(record);
        let mut start = self.records.last().map_or(0, |(_, span)| span.end);
        if self.is_spilled && !bytes.is_empty() {
            let file = self
                .file
                .take()
                .map_or_else(|| positioned(tempfile::tempfile()?), Ok)
                .map_err(DataError::Spill)?;
            self.file.insert(file).write_all_at(start as u64, bytes).map_err(DataError::Spill)?;
        } else if !bytes.is_empty() {
            if self.slabs.last().is_none_or(|slab| start + bytes.len() > slab.len()) {
                let records =
                    (self.bytes.clamp(SLAB_BYTES.start, SLAB_BYTES.end) / bytes.len()).max(1);
                let size = records * bytes.len();
                // Only a whole number of huge pages is sure to start at one.
                let slab = MmapMut::map_anon(if size > 4 * HUGE_PAGE {
                    size.next_multiple_of(HUGE_PAGE)
                } else {
                    size
                })?;
                // Only advice: a kernel without huge pages refuses it, and nothing is lost.
                #[cfg(target_os = "linux")]
                let _ = slab.advise(memmap2::Advice::HugePage);
                self.slabs.push(slab);
                start = 0;
            }
            let last = self.slabs.len() - 1;
            self.slabs[last][start..][..bytes.len()].copy_from_slice(bytes);
        }
        self.records.push((self.slabs.len().saturating_sub(1), start..start + bytes.len()));
        self.bytes += bytes.len();
        Ok(())
    }

    /// The record at `index`, unless it is in the file. One that was never added is empty.
    pub(crate) fn held(&self, index: usize) -> Option<&[T]> {
        match self.records.get(index).filter(|(_, span)| !span.is_empty()) {
            None => Some(&[]),
            Some((slab, span)) => Some(cast_slice(&self.slabs.get(*slab)?[span.clone()])),
        }
    }

    /// The record at `index`, through `buffer` if it is in the file.
    pub(crate) fn read<'r>(
        &'r self,
        index: usize,
        buffer: &'r mut Vec<T>,
    ) -> Result<&'r [T], DataError> {
        let (Some(file), Some((_, span))) = (&self.file, self.records.get(index)) else {
            return Ok(self.held(index).unwrap_or_default());
        };
        buffer.resize(span.len() / size_of::<T>(), T::zeroed());
        file.read_exact_at(span.start as u64, cast_slice_mut(buffer)).map_err(DataError::Spill)?;
        Ok(buffer)
    }

    /// Lets `change` rewrite each record in place. It returns how many values to keep.
    pub(super) fn rewrite(&mut self, change: impl Fn(&mut [T]) -> usize) -> Result<(), DataError> {
        let mut buffer = Vec::new();
        for index in 0..self.records.len() {
            self.read(index, &mut buffer)?;
            let (slab, span) = &mut self.records[index];
            let kept = match &mut self.file {
                _ if Range::is_empty(span) => 0,
                None => change(cast_slice_mut(&mut self.slabs[*slab][span.clone()])),
                Some(file) => {
                    let kept = change(&mut buffer);
                    file.write_all_at(span.start as u64, cast_slice(&buffer[..kept]))
                        .map_err(DataError::Spill)?;
                    kept
                }
            };
            span.end = span.start + kept * size_of::<T>();
        }
        Ok(())
    }

    /// A copy, in the file if `is_spilled` and else in memory.
    pub(super) fn moved(&self, is_spilled: bool) -> Result<Self, DataError> {
        let (mut moved, mut buffer) = (Self::new(is_spilled), Vec::new());
        for index in 0..self.records.len() {
            moved.push(self.read(index, &mut buffer)?)?;
        }
        Ok(moved)
    }
}
