//! Seeded draws that do not change with the version of `rand`.

use rand::{RngCore, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// One of many independent generators for a seed, so that blocks of work can be drawn in any order.
pub(crate) fn stream(seed: u64, index: u64) -> ChaCha8Rng {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    random.set_stream(index);
    random
}

/// Fisher–Yates.
pub(crate) fn shuffle<T>(items: &mut [T], random: &mut ChaCha8Rng) {
    for last in (1..items.len()).rev() {
        let pick = (u128::from(random.next_u64()) * (last as u128 + 1)) >> 64;
        items.swap(last, pick as usize);
    }
}
