//! Parsed rows, held in memory.

use std::io;

use memmap2::MmapMut;

const SLAB_BYTES: usize = 32 << 20;

/// Blocks of rows, packed into large slabs. Huge pages spare a large table most of its page faults.
#[derive(Debug, Default)]
pub(super) struct Store {
    /// Each slab, and the bytes of it in use.
    slabs: Vec<(MmapMut, usize)>,
}

impl Store {
    /// Adds whole rows.
    pub(super) fn push(&mut self, values: &[f64]) -> io::Result<()> {
        let bytes: &[u8] = bytemuck::cast_slice(values);
        match self.slabs.last_mut().filter(|(slab, used)| used + bytes.len() <= slab.len()) {
            Some((slab, used)) => {
                slab[*used..][..bytes.len()].copy_from_slice(bytes);
                *used += bytes.len();
                Ok(())
            }
            None => {
                let slab = MmapMut::map_anon(SLAB_BYTES.max(bytes.len()))?;
                // Only advice: a kernel without huge pages refuses it, and nothing is lost.
                #[cfg(target_os = "linux")]
                let _ = slab.advise(memmap2::Advice::HugePage);
                self.slabs.push((slab, 0));
                self.push(values)
            }
        }
    }

    /// The rows in order, many at a time.
    pub(super) fn blocks(&self) -> impl Iterator<Item = &[f64]> {
        self.slabs.iter().map(|(slab, used)| bytemuck::cast_slice(&slab[..*used]))
    }
}
