//! Counts, means and ranges, and the centring of a block of rows.

use pulp::{Simd, WithSimd};
use serde::{Deserialize, Serialize};

use crate::GradError;
use crate::double_double::DoubleDouble;
use crate::rows::LEAST_RANGE;
use crate::simd::dispatch;

/// Magnitudes whose squares, summed over any real number of rows, stay well inside `f64`.
const LARGEST_VALUE: f64 = 1e120;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Columns {
    pub(super) rows: usize,
    pub(super) weight: f64,
    /// With extra digits, so that the difference of two means near 1e9 is still accurate.
    pub(super) means: Vec<DoubleDouble>,
    pub(super) least: Vec<f64>,
    pub(super) greatest: Vec<f64>,
}

impl Columns {
    pub(super) fn empty(width: usize) -> Self {
        let (least, greatest) = (vec![f64::INFINITY; width], vec![f64::NEG_INFINITY; width]);
        Self { rows: 0, weight: 0.0, means: vec![DoubleDouble::default(); width], least, greatest }
    }

    /// Takes in `rows`, and rewrites them as rows whose cross-products are the growth in scatter.
    pub(super) fn absorb<'r>(&mut self, rows: &'r mut [f64], weights: Option<&[f64]>) -> &'r [f64] {
        let width = self.means.len();
        let block = dispatch(Centre { rows, width, weights });
        match self.merge(&block) {
            Some(between_means) => {
                rows[..width].copy_from_slice(&between_means);
                rows
            }
            None => &rows[width..],
        }
    }

    /// Pools the two. If both had rows, returns the row δ·√(ab/(a + b)), for weights a and b and
    /// difference in means δ: its outer product is the scatter between them.
    pub(super) fn merge(&mut self, other: &Self) -> Option<Vec<f64>> {
        if other.rows == 0 {
            return None;
        }
        if self.rows == 0 {
            self.clone_from(other);
            return None;
        }
        let share = other.weight / (self.weight + other.weight);
        let spread = (self.weight * share).sqrt();
        self.rows += other.rows;
        self.weight += other.weight;
        for (least, &value) in self.least.iter_mut().zip(&other.least) {
            *least = least.min(value);
        }
        for (greatest, &value) in self.greatest.iter_mut().zip(&other.greatest) {
            *greatest = greatest.max(value);
        }
        let differences = self.means.iter_mut().zip(&other.means).map(|(mean, &other)| {
            let difference = (other - *mean).rounded();
            *mean = (*mean + (difference * share).into()).normalised();
            difference * spread
        });
        Some(differences.collect())
    }

    /// Moves the cells of `column` that `flag` marks from `placeholder` to the mean of the others, and
    /// returns how far. `squares` is the column's centred sum of squares.
    pub(super) fn fill_holes(
        &mut self,
        column: usize,
        flag: usize,
        placeholder: f64,
        squares: &mut f64,
    ) -> f64 {
        if self.least[flag] == self.greatest[flag] {
            return 0.0;
        }
        let share = self.means[flag].rounded();
        let change = (self.means[column] - placeholder.into()).rounded() / (1.0 - share);
        self.means[column] = DoubleDouble::sum(placeholder, change);
        let left = *squares - self.weight * share * (1.0 - share) * change * change;
        if left <= 1e-13 * *squares {
            self.least[column] = self.means[column].rounded();
            self.greatest[column] = self.least[column];
        }
        *squares = left;
        change
    }

    /// Puts more columns before the last `outputs`. Each is a mean, a least and a greatest value.
    pub(super) fn insert(&mut self, outputs: usize, columns: impl Iterator<Item = [f64; 3]>) {
        let first_target = self.means.len() - outputs;
        let targets = (
            self.means.split_off(first_target),
            self.least.split_off(first_target),
            self.greatest.split_off(first_target),
        );
        for [mean, least, greatest] in columns {
            self.means.push(mean.into());
            self.least.push(least);
            self.greatest.push(greatest);
        }
        self.means.extend(targets.0);
        self.least.extend(targets.1);
        self.greatest.extend(targets.2);
    }

    pub(super) fn check_range(&self) -> Result<(), GradError> {
        if self.rows == 0 {
            return Err(GradError::Empty("rows"));
        }
        let stray = (0..self.means.len()).find(|&column| !self.is_in_range(column));
        stray.map_or(Ok(()), |column| Err(GradError::ColumnOutOfRange { column }))
    }

    fn is_in_range(&self, column: usize) -> bool {
        let (least, greatest) = (self.least[column], self.greatest[column]);
        self.means[column].rounded().is_finite()
            && least.abs().max(greatest.abs()) <= LARGEST_VALUE
            && (self.is_constant(column) || greatest - least >= LEAST_RANGE)
    }

    /// Whether the column varies by no more than its own rounding, as shares that sum to 1 do.
    pub(super) fn is_constant(&self, column: usize) -> bool {
        let (least, greatest) = (self.least[column], self.greatest[column]);
        greatest - least <= 16.0 * f64::EPSILON * least.abs().max(greatest.abs())
    }
}

/// Centres n rows with the reflection that moves their mean into the first row.
///
/// The other n − 1 rows then have exactly the block's scatter, with no rank to spare:
/// uᵢ = √sᵢ (vᵢ − v̄·√S/(√S + √s₁)), where vᵢ = xᵢ − x₁ and S = Σsᵢ. Subtracting a real row first is
/// exact for columns far from zero, and leaves constant columns exactly zero.
struct Centre<'a> {
    rows: &'a mut [f64],
    width: usize,
    weights: Option<&'a [f64]>,
}

impl WithSimd for Centre<'_> {
    type Output = Columns;

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) -> Columns {
        let Self { rows, width, weights } = self;
        let count = rows.len() / width;
        let mut weights = weights.map_or_else(|| vec![1.0; count], <[f64]>::to_vec);
        // A light first row could be an outlier that swamps the others, so the heaviest leads.
        let heaviest =
            (1..count).fold(0, |best, row| if weights[row] > weights[best] { row } else { best });
        weights.swap(0, heaviest);
        (0..width).for_each(|column| rows.swap(column, heaviest * width + column));

        let (first, rest) = rows.split_at_mut(width);
        let (mut least, mut greatest, mut sums) =
            (first.to_vec(), first.to_vec(), vec![0.0; width]);
        for (row, &weight) in rest.chunks_exact(width).zip(&weights[1..]) {
            let (first, least, greatest, sums) =
                (&first[..width], &mut least[..width], &mut greatest[..width], &mut sums[..width]);
            for (j, &value) in row.iter().enumerate() {
                sums[j] += weight * (value - first[j]);
                least[j] = if value < least[j] { value } else { least[j] };
                greatest[j] = if value > greatest[j] { value } else { greatest[j] };
            }
        }

        let total: f64 = weights.iter().sum();
        let means = first
            .iter()
            .zip(&sums)
            .map(|(&first, sum)| DoubleDouble::sum(first, sum / total))
            .collect();
        sums.iter_mut().for_each(|sum| *sum /= total + total.sqrt() * weights[0].sqrt());
        for (row, weight) in rest.chunks_exact_mut(width).zip(&weights[1..]) {
            let root = weight.sqrt();
            for ((value, first), shift) in row.iter_mut().zip(&*first).zip(&sums) {
                *value = root * ((*value - first) - shift);
            }
        }
        Columns { rows: count, weight: total, means, least, greatest }
    }
}
