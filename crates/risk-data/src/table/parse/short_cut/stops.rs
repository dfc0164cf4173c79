//! Where cells may end, found for a whole chunk at once, so that no cell waits for the one before it.

/// One bit for each byte of a text: set at a delimiter, a quote or a line end, and past the last byte.
pub(super) struct Stops(Vec<u8>);

impl Stops {
    #[inline(always)]
    pub(super) fn of(text: &[u8], delimiter: u8) -> Self {
        let stops = [delimiter, b'"', b'\n', b'\r'];
        let (runs, rest) = text.as_chunks::<64>();
        let mut last = [b'\n'; 64];
        last[..rest.len()].copy_from_slice(rest);
        let mut bits = vec![0xff; 8 * (runs.len() + 2)];
        let words = bits.as_chunks_mut::<8>().0;
        for (word, run) in words.iter_mut().zip(runs) {
            *word = bits_of(run, stops).to_le_bytes();
        }
        words[runs.len()] = bits_of(&last, stops).to_le_bytes();
        Self(bits)
    }

    /// How far the first stop at or after `place` is, if that is less than 56. Otherwise 56 or more.
    #[inline(always)]
    pub(super) fn distance(&self, place: usize) -> usize {
        let word = self.0.get(place / 8..place / 8 + 8).and_then(<[u8]>::first_chunk);
        word.map_or(0, |&word| (u64::from_le_bytes(word) >> (place % 8)).trailing_zeros() as usize)
    }

    /// The first stop at or after `place`.
    #[inline(always)]
    pub(super) fn next(&self, mut place: usize) -> usize {
        while self.distance(place) >= 56 {
            place += 56;
        }
        place + self.distance(place)
    }
}

#[inline(always)]
fn bits_of(run: &[u8; 64], stops: [u8; 4]) -> u64 {
    #[cfg(target_arch = "x86_64")]
    if let Some(pulp::x86::V3 { avx2, .. }) = pulp::x86::V3::try_new() {
        let mut bits = 0;
        for &half in run.as_chunks::<32>().0.iter().rev() {
            let mut found = bytemuck::cast([0_u8; 32]);
            for stop in stops {
                let same = avx2._mm256_cmpeq_epi8(bytemuck::cast(half), bytemuck::cast([stop; 32]));
                found = avx2._mm256_or_si256(found, same);
            }
            bits = bits << 32 | u64::from(avx2._mm256_movemask_epi8(found) as u32);
        }
        return bits;
    }
    run.iter().rev().fold(0, |bits, byte| bits << 1 | u64::from(stops.contains(byte)))
}
