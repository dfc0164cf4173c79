//! Sparse features that lie far from zero, as years and timestamps do.
//!
//! Centring inside the weights would lose their digits, and they have no zeros to save room on. So
//! they are stored as numbers, and their place among the sparse features stays empty.

use std::collections::BTreeMap;

use risk_core::SparseBuffer;

/// How many standard deviations from zero is far.
const FAR: f64 = 30.0;

/// The most that are lifted, since the rows that they are judged by may be unlike the rest.
const MOST_LIFTED: usize = 256;

/// The indices to lift, in rising order, judged by these first `rows`.
pub(crate) fn far_indices<'r>(rows: impl Iterator<Item = (&'r [u32], &'r [f64])>) -> Vec<u32> {
    // For each index of the first row: its first value, and the others' Σd and Σd² about that.
    let mut sums: BTreeMap<u32, [f64; 3]> = BTreeMap::new();
    let mut count = 0.0;
    for (indices, values) in rows {
        if count == 0.0 {
            sums.extend(
                indices.iter().zip(values).map(|(&index, &first)| (index, [first, 0.0, 0.0])),
            );
        }
        count += 1.0;
        for (index, [first, sum, squares]) in &mut sums {
            let difference =
                indices.binary_search(index).map_or(0.0, |entry| values[entry]) - *first;
            *sum += difference;
            *squares += difference * difference;
        }
    }
    let distance = |(index, [first, sum, squares]): (u32, [f64; 3])| {
        let spread = (squares / count - (sum / count).powi(2)).sqrt();
        // One that has not varied yet is judged by its size.
        (index, first.abs() / if spread > 0.0 { spread } else { 1.0 })
    };
    let mut far: Vec<(u32, f64)> =
        sums.into_iter().map(distance).filter(|&(_, distance)| distance > FAR).collect();
    far.sort_by(|a, b| b.1.total_cmp(&a.1));
    let mut indices: Vec<u32> = far.into_iter().take(MOST_LIFTED).map(|(index, _)| index).collect();
    indices.sort_unstable();
    indices
}

/// Adds a row's values at the `lifted` indices to `numbers`, and its other entries to `rest`.
pub(crate) fn lift(
    lifted: &[u32],
    (indices, values): (&[u32], &[f64]),
    numbers: &mut Vec<f64>,
    rest: &mut SparseBuffer,
) {
    let mut start = 0;
    for index in lifted {
        let end = start + indices[start..].partition_point(|other| other < index);
        rest.extend(&indices[start..end], &values[start..end]);
        let is_present = indices.get(end) == Some(index);
        numbers.push(if is_present { values[end] } else { 0.0 });
        start = end + usize::from(is_present);
    }
    rest.extend(&indices[start..], &values[start..]);
    rest.end_row();
}
