//! The indices that a sparse file uses, and the features that they become.

/// A set of indices, one bit for each.
#[derive(Debug, Default)]
pub(crate) struct Indices {
    words: Vec<u64>,
}

impl Indices {
    /// Adds `indices`, which rise.
    #[inline]
    pub(crate) fn add(&mut self, indices: &[u32]) {
        let words = indices.last().map_or(0, |&last| last as usize / 64 + 1);
        self.words.resize(self.words.len().max(words), 0);
        indices.iter().for_each(|&index| self.words[index as usize / 64] |= 1 << (index % 64));
    }

    /// The index of each feature, and the way from an index to its feature.
    ///
    /// Every index from 1 to the largest is a feature, unless most are unused, as hashes are.
    pub(crate) fn into_features(mut self) -> (Vec<u32>, impl Fn(u32) -> u32) {
        let largest =
            self.words.last().map_or(0, |word| 64 * (self.words.len() as u32 - 1) + word.ilog2());
        let used: u32 = self.words.iter().map(|word| word.count_ones()).sum();
        if 2 * used >= largest {
            (1..=largest).for_each(|index| self.add(&[index]));
        }
        let words = self.words;
        let is_used = |&index: &u32| words[index as usize / 64] >> (index % 64) & 1 == 1;
        let features = (0..64 * words.len() as u32).filter(is_used).collect();
        let before: Vec<u32> = words
            .iter()
            .scan(0, |count, word| Some(std::mem::replace(count, *count + word.count_ones())))
            .collect();
        (features, move |index: u32| {
            let word = index as usize / 64;
            before[word] + (words[word] & ((1 << (index % 64)) - 1)).count_ones()
        })
    }
}
