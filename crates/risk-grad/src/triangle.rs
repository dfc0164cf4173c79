//! The R of a QR decomposition, built up a few rows at a time.

use ndarray::{Array2, ArrayView2, ArrayViewMut2};
use pulp::{Simd, WithSimd};
use serde::{Deserialize, Serialize};

use crate::simd::{add_rows, dispatch, dots};

/// Rows reflected into the triangle at once. One column of them fits in the vector registers.
const PANEL: usize = 32;

/// A column whose squares sum to less than this is zero: its reflector would overflow.
const NEGLIGIBLE: f64 = 1e-290;

/// An upper-triangular R with RᵀR = AᵀA, for all rows A absorbed so far.
///
/// Unlike AᵀA, it does not square the condition number. No column is ever dropped as dependent,
/// so rank can be decided later, after scaling.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Triangle(Array2<f64>);

impl Triangle {
    /// The triangle of no rows, `columns` wide.
    pub fn zeros(columns: usize) -> Self {
        Self(Array2::zeros((columns, columns)))
    }

    /// R, with zeros below the diagonal.
    pub fn view(&self) -> ArrayView2<'_, f64> {
        self.0.view()
    }

    /// Takes in more rows by Householder reflections. Columns that `rows` lacks are zero.
    pub fn absorb(&mut self, rows: ArrayView2<f64>) {
        let mut panel = vec![[0.0; PANEL]; self.0.ncols()];
        for block in rows.axis_chunks_iter(ndarray::Axis(0), PANEL) {
            panel.fill([0.0; PANEL]);
            for (position, row) in block.rows().into_iter().enumerate() {
                panel.iter_mut().zip(row).for_each(|(column, &value)| column[position] = value);
            }
            dispatch(Reflect { triangle: self.0.view_mut(), panel: &mut panel });
        }
    }
}

/// Zeroes `panel` column by column, each time against one row of the triangle.
struct Reflect<'a> {
    triangle: ArrayViewMut2<'a, f64>,
    panel: &'a mut [[f64; PANEL]],
}

impl WithSimd for Reflect<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        for (j, row) in self.triangle.rows_mut().into_iter().enumerate() {
            let (row, tail) = (row.into_slice().expect("stored row by row"), self.panel[j]);
            let [squares] = dots(simd, [&tail], &tail);
            if squares < NEGLIGIBLE {
                continue;
            }
            // The reflector u = (head, tail) maps (row[j], tail) to (diagonal, 0); uᵀu = −2·diagonal·head.
            let diagonal = -(row[j] * row[j] + squares).sqrt().copysign(row[j]);
            let head = row[j] - diagonal;
            let scale = 1.0 / (diagonal * head);
            row[j] = diagonal;
            for (top, column) in row[j + 1..].iter_mut().zip(&mut self.panel[j + 1..]) {
                let multiple = scale * (head * *top + dots(simd, [&tail], column)[0]);
                *top += multiple * head;
                add_rows(simd, [&tail], [multiple], column);
            }
        }
    }
}
