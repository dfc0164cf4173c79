//! The two ways of holding centred cross-products.

use faer::linalg::matmul::triangular::{BlockStructure, matmul};
use faer::{Accum, Par};
use faer_ext::IntoFaer;
use ndarray::{Array2, ArrayView2, ShapeBuilder};
use serde::{Deserialize, Serialize};

use crate::{GradError, Triangle};

/// How [`Moments`](crate::Moments) hold their cross-products.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Form {
    /// The p×p matrix itself. Fastest, but it squares the condition number.
    Gram,
    /// A factor A of it, with at most min(n − 1, p) rows. It keeps the data's condition number,
    /// and is never p×p on wide data.
    Factor,
}

/// A view of the centred cross-products S of p columns.
#[derive(Debug, Clone, Copy)]
pub enum Scatter<'a> {
    /// S, p×p. Only the lower triangle is filled.
    LowerGram(ArrayView2<'a, f64>),
    /// A, with p columns and AᵀA = S.
    Factor(ArrayView2<'a, f64>),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) enum Store {
    Gram(Array2<f64>),
    /// A factor of any shape, row by row. It is folded into a triangle once it outgrows one.
    Rows(Vec<f64>),
    Triangle(Triangle),
}

fn as_matrix(rows: &[f64], width: usize) -> ArrayView2<'_, f64> {
    ArrayView2::from_shape((rows.len() / width.max(1), width), rows).expect("whole rows")
}

impl Store {
    pub(super) fn empty(width: usize, form: Form) -> Self {
        match form {
            Form::Gram => Self::Gram(Array2::zeros((width, width).f())),
            Form::Factor => Self::Rows(Vec::new()),
        }
    }

    pub(super) fn view(&self, width: usize) -> Scatter<'_> {
        match self {
            Self::Gram(gram) => Scatter::LowerGram(gram.view()),
            Self::Rows(rows) => Scatter::Factor(as_matrix(rows, width)),
            Self::Triangle(triangle) => Scatter::Factor(triangle.view()),
        }
    }

    /// S += AᵀA, for the rows A.
    pub(super) fn add_rows(&mut self, rows: &[f64], width: usize) {
        match self {
            Self::Gram(gram) => {
                let (gram, rows) =
                    (gram.view_mut().into_faer(), as_matrix(rows, width).into_faer());
                let (lower, full) = (BlockStructure::TriangularLower, BlockStructure::Rectangular);
                matmul(gram, lower, Accum::Add, rows.transpose(), full, rows, full, 1.0, Par::Seq);
            }
            Self::Rows(held) if held.len() + rows.len() <= width * width => {
                held.extend_from_slice(rows)
            }
            Self::Rows(held) => {
                let mut triangle = Triangle::zeros(width);
                triangle.absorb(as_matrix(held, width));
                triangle.absorb(as_matrix(rows, width));
                *self = Self::Triangle(triangle);
            }
            Self::Triangle(triangle) => triangle.absorb(as_matrix(rows, width)),
        }
    }

    pub(super) fn merge(&mut self, other: &Self, width: usize) -> Result<(), GradError> {
        match (&mut *self, other.view(width)) {
            (Self::Gram(gram), Scatter::LowerGram(more)) => *gram += &more,
            (Self::Gram(_), _) | (_, Scatter::LowerGram(_)) => return Err(GradError::MixedForms),
            (_, Scatter::Factor(more)) => {
                self.add_rows(more.to_slice().expect("stored row by row"), width)
            }
        }
        Ok(())
    }

    /// Adds `factor` times column `source` of the data to `column`.
    pub(super) fn shear(&mut self, column: usize, source: usize, factor: f64, width: usize) {
        match self {
            Self::Gram(gram) => {
                let at = |i: usize, j: usize| [i.max(j), i.min(j)];
                let square = gram[at(column, column)]
                    + factor * (2.0 * gram[at(column, source)] + factor * gram[at(source, source)]);
                for other in 0..width {
                    gram[at(column, other)] += factor * gram[at(source, other)];
                }
                gram[at(column, column)] = square;
            }
            Self::Rows(rows) => {
                rows.chunks_exact_mut(width).for_each(|row| row[column] += factor * row[source])
            }
            Self::Triangle(triangle) => {
                *self = Self::Rows(triangle.view().iter().copied().collect());
                self.shear(column, source, factor, width);
            }
        }
    }
}
