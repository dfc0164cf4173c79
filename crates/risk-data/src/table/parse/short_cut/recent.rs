//! The values of short cells that a chunk has already shown, found by their bytes alone.

use std::ops::Range;

const PLACES: usize = 2048;

/// A cell's bytes, its length and its slot. No key is all zeros.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Key([u64; 3]);

impl Key {
    /// `None` if the `cell` is long, or too near the end of `text`.
    #[inline(always)]
    pub(super) fn of(slot: usize, text: &[u8], cell: &Range<usize>) -> Option<Self> {
        const HEADS: [[u8; 16]; 2] = [[0xff; 16], [0; 16]];
        let length = cell.end - cell.start;
        let mask = *HEADS.as_flattened().get(16_usize.checked_sub(length)?..)?.first_chunk()?;
        let bytes = *text.get(cell.start..)?.first_chunk()?;
        let own = u128::from_le_bytes(bytes) & u128::from_le_bytes(mask);
        Some(Self([own as u64, (own >> 64) as u64, (slot << 5 | (length + 1)) as u64]))
    }

    #[inline(always)]
    fn place(self) -> usize {
        const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
        let Self([low, high, tag]) = self;
        let mixed = low ^ (high ^ tag << 40).wrapping_mul(ODD).rotate_left(29);
        (mixed.wrapping_mul(ODD) >> (64 - PLACES.ilog2())) as usize
    }
}

/// Each place holds the last cell that fell on it.
#[derive(Debug, Default)]
pub(super) struct Recent(Vec<(Key, f64)>);

impl Recent {
    #[inline(always)]
    pub(super) fn get(&self, key: Key) -> Option<f64> {
        let &(known, value) = self.0.get(key.place())?;
        let differences = (0..3).fold(0, |bits, word| bits | known.0[word] ^ key.0[word]);
        (differences == 0).then_some(value)
    }

    pub(super) fn insert(&mut self, key: Key, value: f64) {
        self.0.resize(PLACES, (Key::default(), 0.0));
        self.0[key.place()] = (key, value);
    }
}
