//! A table's directions: the products of its margins' functions, turned so that the rows see them as orthogonal.

use std::sync::Arc;

use faer::{Mat, Side};
use risk_grad::Loadings;

use super::evidence::{Direction, PARTS, Parts};
use super::margin::Margin;
use super::table::Table;

/// A direction with less than this share of the largest curvature is rounding.
const LEAST_CURVATURE: f64 = 1e-11;

/// Each part has the spectrum of a Matérn kernel: past a knee, it falls as this power of the squared frequency. The first
/// two are the exponential kernel and the 5/2, with a length of a quarter of the range. The third is nearly a line.
const MATERN: [(f64, i32); PARTS] = [(1.27, 1), (2.85, 3), (1.0, 4)];

/// A few wild rows are little evidence, so no direction's noise is taken to be less than what its own rows show, over this.
const WILD: f64 = 6.0;

/// The only part of an effect that has no frequencies.
pub(super) const FLAT: Parts = [1.0, 0.0, 0.0];

/// One function from each margin that has any.
#[derive(Debug, Clone, Copy)]
pub(super) struct Product {
    pub(super) functions: [usize; 3],
    /// The variance that each part gives its weight. The first, which is the roughest, gives most.
    pub(super) parts: Parts,
}

/// Every product of the first `most` functions of each of these `margins`, the smoothest first.
pub(super) fn products(margins: &[Arc<Margin>], most: usize) -> Vec<Product> {
    let mut products = vec![Product { functions: [0; 3], parts: [1.0; PARTS] }];
    for (axis, margin) in margins.iter().enumerate() {
        let Some(own) = &margin.functions else { continue };
        let mut finer = Vec::new();
        for (function, &frequency) in own.frequencies.iter().enumerate().take(most) {
            let parts = spectrum(frequency);
            for mut product in products.iter().copied() {
                product.functions[axis] = function;
                product.parts = std::array::from_fn(|part| product.parts[part] * parts[part]);
                finer.push(product);
            }
        }
        products = finer;
    }
    products.sort_by(|a, b| b.parts[0].total_cmp(&a.parts[0]));
    // Parts that are all alike are one.
    if products.iter().all(|product| product.parts[0] == 1.0) {
        for product in &mut products {
            product.parts = FLAT;
        }
    }
    products
}

/// The variance that each part gives a wave of this `frequency`, over that of the slowest.
fn spectrum(frequency: f64) -> Parts {
    MATERN.map(|(knee, power)| {
        ((knee * knee + 1.0) / (knee * knee + frequency * frequency)).powi(power)
    })
}

/// Directions, and how each cell loads on them.
#[derive(Default)]
pub(super) struct Spectrum {
    pub(super) loadings: Loadings,
    pub(super) directions: Vec<Direction>,
}

impl Spectrum {
    /// With a direction for each cell that has any of these `curvatures`. Each also has its sum of `squares`.
    pub(super) fn of_cells(curvatures: &[f64], squares: &[f64]) -> Self {
        let mut spectrum = Self::default();
        for (&curvature, squares) in curvatures.iter().zip(squares) {
            spectrum.loadings.push(spectrum.directions.len(), (curvature > 0.0).then_some(1.0));
            if curvature > 0.0 {
                spectrum.directions.push(Direction {
                    curvature,
                    noise: (squares / (WILD * curvature)).max(1.0),
                    parts: FLAT,
                });
            }
        }
        spectrum
    }

    /// With the principal axes of features that have this `gram` matrix.
    pub(super) fn of_gram(gram: &Mat<f64>) -> Self {
        let (curvatures, axes) = principal_axes(gram);
        let mut loadings = Loadings::default();
        for feature in axes.row_iter() {
            loadings.push(0, feature.iter().copied());
        }
        let direction = |curvature: f64| Direction { curvature, noise: 1.0, parts: FLAT };
        Self { loadings, directions: curvatures.into_iter().map(direction).collect() }
    }

    /// With mixtures of these `products`, from each cell's sum of `curvatures` and of `squares`. Margins with no functions
    /// cut the table into *slices*, which share no rows, so each has a small Gram matrix of its own.
    pub(super) fn of_table(
        table: &Table,
        products: &[Product],
        curvatures: &[f64],
        squares: &[f64],
    ) -> Self {
        let within = table.cells_of(|margin| margin.functions.is_some());
        let features = features(table, &within, products);
        let mut spectrum = Self::default();
        // Each slice's first direction and their values, and the slice and the place in it of each cell that is not spare.
        let (mut slices, mut places) = (Vec::new(), vec![None; table.cells]);
        for (first, _) in table.cells_of(|margin| margin.functions.is_none()) {
            let own = |sums: &[f64]| {
                Vec::from_iter(within.iter().map(|(offset, _)| sums[first + offset]))
            };
            let (directions, values) = turn(&features, products, &own(curvatures), &own(squares));
            for (place, (offset, _)) in within.iter().enumerate() {
                places[first + offset] = Some((slices.len(), place));
            }
            slices.push((spectrum.directions.len(), values));
            spectrum.directions.extend(directions);
        }
        for place in places {
            match place {
                Some((slice, place)) => {
                    let (first, values) = &slices[slice];
                    spectrum.loadings.push(*first, values.col_as_slice(place).iter().copied());
                }
                None => spectrum.loadings.push(0, []),
            }
        }
        spectrum
    }
}

/// Each product at each of the cells `within` a slice, scaled so that the rough part gives all the same variance.
fn features(table: &Table, within: &[(usize, [usize; 3])], products: &[Product]) -> Mat<f64> {
    let mut features = Mat::zeros(within.len(), products.len());
    for (feature, product) in products.iter().enumerate() {
        let values = features.col_as_slice_mut(feature);
        values.fill(product.parts[0].sqrt());
        for (axis, margin) in table.margins.iter().enumerate() {
            let Some(functions) = &margin.functions else { continue };
            let own = functions.values.col_as_slice(product.functions[axis]);
            for (value, (_, points)) in values.iter_mut().zip(within) {
                *value *= own[points[axis]];
            }
        }
    }
    features
}

/// The directions of one slice, the strongest first, and their values as directions × cells.
fn turn(
    features: &Mat<f64>,
    products: &[Product],
    curvatures: &[f64],
    squares: &[f64],
) -> (Vec<Direction>, Mat<f64>) {
    let occupied: Vec<(usize, f64)> = curvatures
        .iter()
        .enumerate()
        .filter(|&(_, &own)| own > 0.0)
        .map(|(cell, own)| (cell, own.sqrt()))
        .collect();
    let weighted = Mat::from_fn(occupied.len(), products.len(), |row, feature| {
        let (cell, root) = occupied[row];
        root * features[(cell, feature)]
    });
    let (curvatures, axes) = principal_axes(&(weighted.transpose() * &weighted));
    let values = axes.transpose() * features.transpose();
    let mut noises = vec![0.0; curvatures.len()];
    for &(cell, _) in &occupied {
        for (sum, value) in noises.iter_mut().zip(values.col_as_slice(cell)) {
            *sum += squares[cell] * value * value;
        }
    }
    let ratios: Vec<Parts> =
        products.iter().map(|product| product.parts.map(|part| part / product.parts[0])).collect();
    let direction = |(place, curvature): (usize, f64)| {
        let mut parts = [0.0; PARTS];
        for (loading, ratios) in axes.col_as_slice(place).iter().zip(&ratios) {
            for (part, ratio) in parts.iter_mut().zip(ratios) {
                *part += loading * loading * ratio;
            }
        }
        // Part of any excess is the effect itself, so the noise is taken to be halfway to it.
        let excess = (noises[place] / curvature).max(1.0);
        Direction { curvature, noise: excess.sqrt().max(excess / WILD), parts }
    };
    (curvatures.into_iter().enumerate().map(direction).collect(), values)
}

/// The eigenvalues of `gram` that are more than rounding, the largest first, and their vectors.
fn principal_axes(gram: &Mat<f64>) -> (Vec<f64>, Mat<f64>) {
    let Ok(eigen) = gram.self_adjoint_eigen(Side::Lower) else {
        return (Vec::new(), Mat::zeros(gram.nrows(), 0));
    };
    let mut values: Vec<f64> = eigen.S().column_vector().iter().rev().copied().collect();
    let least = LEAST_CURVATURE * values.first().copied().unwrap_or(0.0);
    values.retain(|&value| value > least.max(1e-100));
    let axes = eigen.U().reverse_cols().subcols(0, values.len()).to_owned();
    (values, axes)
}
