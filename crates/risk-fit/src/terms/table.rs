//! A term as a table over the points of its columns. A row's score is read off it, and a gradient is a histogram.

use std::sync::Arc;

use super::margin::Margin;

/// The cells of up to three margins, the last running fastest. Each margin has a spare point, for rows that are at none.
#[derive(Clone)]
pub(super) struct Table {
    pub(super) margins: Vec<Arc<Margin>>,
    pub(super) strides: Vec<usize>,
    pub(super) cells: usize,
    /// The first of the cells that each row lies between.
    corners: Vec<u32>,
}

impl Table {
    pub(super) fn new(margins: Vec<Arc<Margin>>, rows: usize) -> Self {
        let (mut strides, mut cells) = (vec![0; margins.len()], 1);
        let mut corners = vec![0; rows];
        for (margin, stride) in margins.iter().zip(&mut strides).rev() {
            *stride = cells;
            for (corner, below) in corners.iter_mut().zip(&margin.below) {
                *corner += below * cells as u32;
            }
            cells *= margin.points + 1;
        }
        // A row at a spare point gives nothing to the cell past it, which must still exist.
        cells += strides.iter().sum::<usize>();
        Self { margins, strides, cells, corners }
    }

    /// Whether any of its margins has functions. If not, each cell has an effect of its own.
    pub(super) fn has_functions(&self) -> bool {
        self.margins.iter().any(|margin| margin.functions.is_some())
    }

    /// Adds to each cell its share of each row's value. Those are every `step`-th of `values`.
    pub(super) fn add_histogram(&self, values: &[f64], step: usize, sums: &mut [f64]) {
        self.for_each_row(
            #[inline(always)]
            |row, cells| {
                let value = values[row * step];
                for &(cell, share) in cells {
                    sums[cell] += share * value;
                }
            },
        );
    }

    /// Writes what the cells' `effects` give each row into every `step`-th of `scores`.
    pub(super) fn look_up(&self, effects: &[f64], step: usize, scores: &mut [f64]) {
        self.for_each_row(
            #[inline(always)]
            |row, cells| {
                scores[row * step] = cells.iter().map(|&(cell, share)| share * effects[cell]).sum();
            },
        );
    }

    #[inline(always)]
    fn for_each_row(&self, visit: impl FnMut(usize, &[(usize, f64)])) {
        let between =
            self.margins.iter().zip(&self.strides).filter(|(margin, _)| !margin.shares.is_empty());
        let between: Vec<(&[f32], usize)> =
            between.map(|(margin, &stride)| (&margin.shares[..], stride)).collect();
        match between[..] {
            [a] => self.interpolate([a], visit),
            [a, b] => self.interpolate([a, b], visit),
            [a, b, c] => self.interpolate([a, b, c], visit),
            _ => self.interpolate([], visit),
        }
    }

    /// Hands `visit` each row with its cells and its share of each, if it lies `between` the points of so many margins.
    #[inline(always)]
    fn interpolate<const N: usize>(
        &self,
        between: [(&[f32], usize); N],
        mut visit: impl FnMut(usize, &[(usize, f64)]),
    ) {
        for (row, &corner) in self.corners.iter().enumerate() {
            let mut cells = [(corner as usize, 1.0); 8];
            for (axis, (shares, stride)) in between.into_iter().enumerate() {
                let share = f64::from(shares[row]);
                for near in 0..1 << axis {
                    let (cell, whole) = cells[near];
                    cells[near + (1 << axis)] = (cell + stride, whole * share);
                    cells[near].1 = whole - whole * share;
                }
            }
            visit(row, &cells[..1 << N]);
        }
    }

    /// The cells at which the margins that are `wanted` run through their points, and the others are at their first.
    /// Each comes with those points.
    pub(super) fn cells_of(&self, wanted: impl Fn(&Margin) -> bool) -> Vec<(usize, [usize; 3])> {
        let mut cells = vec![(0, [0; 3])];
        for (axis, margin) in self.margins.iter().enumerate().filter(|(_, margin)| wanted(margin)) {
            let mut finer = Vec::new();
            for (cell, mut points) in cells {
                for point in 0..margin.points {
                    points[axis] = point;
                    finer.push((cell + point * self.strides[axis], points));
                }
            }
            cells = finer;
        }
        cells
    }
}
