//! What each term gives along one of its columns, on average over the others.
//!
//! That part of an interaction counts as the column's own effect, so that the effects add up and each means the same
//! whichever functions its terms have.

use ndarray::{Array1, Array2};
use risk_data::features::{Coded, Source};
use risk_data::terms::Basis;

use super::Model;

pub(super) struct Marginals {
    /// The columns of each term.
    pub(super) terms: Vec<Vec<usize>>,
    /// For each axis of each term, the mean of each of its functions.
    pub(super) means: Vec<Vec<Vec<f64>>>,
    /// For each axis of each term, outputs × functions: its weights, once the other axes' functions take their means.
    pub(super) weights: Vec<Vec<Array2<f64>>>,
}

impl Marginals {
    /// Over these `cells`, which are given column by column.
    pub(super) fn over(model: &Model, cells: &[Vec<Coded>]) -> Self {
        let terms: Vec<Vec<usize>> = model.encoder.expander().columns().collect();
        let means: Vec<_> =
            (0..terms.len()).map(|term| function_means(model, term, &terms[term], cells)).collect();
        let weights = (0..terms.len()).map(|term| marginals(model, term, &means[term])).collect();
        Self { terms, means, weights }
    }

    /// What `term` would add to each score on average, if its columns were independent.
    pub(super) fn mean(&self, term: usize) -> Array1<f64> {
        self.weights[term][0].dot(&ndarray::aview1(&self.means[term][0]))
    }

    /// The axis that `column` is of each term that has it.
    pub(super) fn axes_of(&self, column: usize) -> Vec<(usize, usize)> {
        let axis_in = |(term, columns): (usize, &Vec<usize>)| {
            Some((term, columns.iter().position(|&own| own == column)?))
        };
        self.terms.iter().enumerate().filter_map(axis_in).collect()
    }
}

/// For each axis of `term`, the mean of each of its functions over the `cells` of its column.
fn function_means(
    model: &Model,
    term: usize,
    columns: &[usize],
    cells: &[Vec<Coded>],
) -> Vec<Vec<f64>> {
    let mut means = Vec::new();
    for (axis, (own, &column)) in model.encoding().terms.terms[term].axes().zip(columns).enumerate()
    {
        let mut sums = vec![0.0; own.basis.functions(Basis::MOST_DEPTH)];
        for &cell in &cells[column] {
            model.encoder.expander().write_axis(term, axis, cell, |function, value| {
                sums[function] += value / cells[column].len() as f64;
            });
        }
        means.push(sums);
    }
    means
}

/// For each axis of `term`, its weights once the functions of the others take their `means`.
fn marginals(model: &Model, term: usize, means: &[Vec<f64>]) -> Vec<Array2<f64>> {
    let own = &model.encoding().terms.terms[term];
    let mut marginals: Vec<Array2<f64>> =
        means.iter().map(|own| Array2::zeros((model.bias.len(), own.len()))).collect();
    for (feature, functions) in model.feature_map().of(Source::Term(term)).zip(own.functions()) {
        for (axis, marginal) in marginals.iter_mut().enumerate() {
            let others = (0..means.len()).filter(|&other| other != axis);
            let factor: f64 = others.map(|other| means[other][functions[other]]).product();
            marginal.column_mut(functions[axis]).scaled_add(factor, &model.weights.column(feature));
        }
    }
    marginals
}
