//! Weights that are fitted together, and share their variances: a term, a text column, the numbers or the words.

use faer::{ColRef, Mat};
use risk_core::SparseBuffer;

use super::evidence::{Direction, Evidence, Hyperprior, Parts};
use super::residuals::Residuals;
use super::spectrum::{self, Product, Spectrum};
use super::table::Table;

/// A curve's variances lean towards these, in the unit of the noise, as if so many weights had shown them. So do a
/// product's. Weak terms then all get a little room, which predicts better than giving it to those that chance favours.
const USUAL_CURVE: (Parts, f64) = ([1e-4, 2e-3, 0.0], 1.0);
const USUAL_PRODUCT: (Parts, f64) = ([1e-5, 2e-4, 1e-3], 0.3);

/// Classes can be separated, and then no variance is large enough. It stops at this, in the same unit. The values of words
/// are small, so their weights may be large.
const MOST_VARIANCE: f64 = 10.0;
const MOST_WORD_VARIANCE: f64 = 1e3;

/// The fewest and the most products of functions that a term is made from.
pub(super) const FEWEST_PRODUCTS: usize = 28;
pub(super) const MOST_PRODUCTS: usize = 200;

/// Between those, it takes the ones that could have this much signal over their noise, and a quarter more.
const FAINT: f64 = 0.1;

/// How a block's cells give the rows their scores.
pub(super) enum Layout {
    Table(Table),
    /// Rows × cells.
    Dense(Mat<f64>),
    /// With so many cells.
    Sparse(SparseBuffer, usize),
}

/// What a block is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Bias,
    /// The lines of all the numbers, and the flags of missing values.
    Numbers,
    /// The levels of the text column at this position.
    Levels(usize),
    Words,
    NamedTerm,
    FoundTerm,
}

pub(super) struct Block {
    pub(super) role: Role,
    pub(super) layout: Layout,
    pub(super) spectrum: Spectrum,
    pub(super) variances: Parts,
    /// For each output and each direction.
    pub(super) weights: Vec<f64>,
    /// How many of those the rows determine.
    pub(super) freedom: f64,
    /// How far it raises the log of the marginal likelihood.
    pub(super) gain: f64,
}

impl Layout {
    fn cells(&self) -> usize {
        match self {
            Self::Table(table) => table.cells,
            Self::Dense(features) => features.ncols(),
            Self::Sparse(_, cells) => *cells,
        }
    }

    /// Xᵀr, where r is every `step`-th of `values`.
    fn sums(&self, values: &[f64], step: usize) -> Vec<f64> {
        let mut sums = vec![0.0; self.cells()];
        match self {
            Self::Table(table) => table.add_histogram(values, step, &mut sums),
            Self::Dense(features) => {
                let own: Vec<f64> = values.iter().step_by(step).copied().collect();
                sums = (features.transpose() * ColRef::from_slice(&own)).iter().copied().collect();
            }
            Self::Sparse(features, _) => {
                for (row, value) in values.iter().step_by(step).enumerate() {
                    for (cell, entry) in features.rows().row(row) {
                        sums[cell as usize] += value * entry;
                    }
                }
            }
        }
        sums
    }

    /// Xw row by row, for the `effects` of the cells on one output after another.
    pub(super) fn scores(&self, effects: &[f64], rows: usize) -> Vec<f64> {
        let outputs = effects.len() / self.cells();
        let mut scores = vec![0.0; rows * outputs];
        for (output, effects) in effects.chunks_exact(self.cells()).enumerate() {
            let own = scores[output..].iter_mut().step_by(outputs);
            match self {
                Self::Table(table) => table.look_up(effects, outputs, &mut scores[output..]),
                Self::Dense(features) => {
                    for (score, value) in own.zip((features * ColRef::from_slice(effects)).iter()) {
                        *score = *value;
                    }
                }
                Self::Sparse(features, _) => {
                    for (row, score) in own.enumerate() {
                        *score = features
                            .rows()
                            .row(row)
                            .map(|(cell, entry)| effects[cell as usize] * entry)
                            .sum();
                    }
                }
            }
        }
        scores
    }
}

impl Block {
    /// With no weights yet, and the variances and the gain that `residuals` show for it.
    pub(super) fn new(role: Role, layout: Layout, residuals: &Residuals) -> Self {
        let mut block = Self {
            role,
            layout,
            spectrum: Spectrum::default(),
            variances: Parts::default(),
            weights: Vec::new(),
            freedom: 0.0,
            gain: 0.0,
        };
        block.turn(residuals);
        block.judge(residuals);
        block
    }

    /// Finds its variances and its gain afresh.
    pub(super) fn judge(&mut self, residuals: &Residuals) {
        let slopes = self.slopes(residuals);
        let evidence = self.evidence(&slopes, residuals);
        let variances = evidence.first_variances();
        self.gain = evidence.gain(&variances);
        self.variances = variances;
    }

    /// Its table, if it is a term.
    pub(super) fn term(&self) -> Option<&Table> {
        match (&self.layout, self.role) {
            (Layout::Table(table), Role::NamedTerm | Role::FoundTerm) => Some(table),
            _ => None,
        }
    }

    /// What its `slopes` say of it.
    pub(super) fn evidence<'e>(
        &'e self,
        slopes: &'e [f64],
        residuals: &'e Residuals,
    ) -> Evidence<'e> {
        let mut hyperprior = Hyperprior::NONE;
        if let Some(table) = self.term().filter(|table| table.has_functions()) {
            let (usual, weights) =
                if table.margins.len() == 1 { USUAL_CURVE } else { USUAL_PRODUCT };
            hyperprior.usual = usual.map(|variance| variance * residuals.unit());
            hyperprior.weights = weights;
        }
        if !residuals.sample.has_dispersion {
            let most = if self.role == Role::Words { MOST_WORD_VARIANCE } else { MOST_VARIANCE };
            hyperprior.most = most * residuals.unit();
        }
        Evidence {
            directions: &self.spectrum.directions,
            slopes,
            noise: &residuals.noise,
            hyperprior,
        }
    }

    /// For each output and each direction, how steeply the loss would fall if the block had no weights.
    pub(super) fn slopes(&self, residuals: &Residuals) -> Vec<f64> {
        let Spectrum { loadings, directions } = &self.spectrum;
        let (factors, count) = (&residuals.noise.outputs, directions.len());
        let mut slopes = vec![0.0; self.weights.len()];
        for (output, slopes) in slopes.chunks_exact_mut(count.max(1)).enumerate() {
            loadings.add_pulled_back(
                &self.layout.sums(&residuals.slopes[output..], factors.len()),
                slopes,
            );
            for ((slope, direction), weight) in
                slopes.iter_mut().zip(directions).zip(&self.weights[output * count..])
            {
                *slope = factors[output] * direction.curvature * weight - *slope;
            }
        }
        slopes
    }

    /// What `weights` give each cell, for one of so many `outputs` after another.
    pub(super) fn effects(&self, weights: &[f64], outputs: usize) -> Vec<f64> {
        let mut effects = vec![0.0; outputs * self.layout.cells()];
        let each = weights.chunks_exact(self.spectrum.directions.len().max(1));
        for (weights, effects) in each.zip(effects.chunks_exact_mut(self.layout.cells())) {
            self.spectrum.loadings.multiply(weights, effects);
        }
        effects
    }

    /// Takes up the directions that suit its variances and the rows' present curvatures, with weights that do about
    /// what its old ones did.
    pub(super) fn turn(&mut self, residuals: &Residuals) {
        let outputs = residuals.noise.outputs.len();
        let mut effects = self.effects(&self.weights, outputs);
        let is_new = self.weights.is_empty();
        self.spectrum = self.spectrum_for(residuals);
        let Spectrum { loadings, directions } = &self.spectrum;
        self.weights = vec![0.0; outputs * directions.len()];
        if is_new {
            return;
        }
        // Mixtures of functions are orthogonal under the curvatures. Other directions are orthonormal as they are.
        let is_weighted = self.term().is_some_and(Table::has_functions);
        if is_weighted {
            for (effect, curvature) in
                effects.iter_mut().zip(self.layout.sums(&residuals.curvatures, 1).iter().cycle())
            {
                *effect *= curvature;
            }
        }
        let each = self.weights.chunks_exact_mut(directions.len().max(1));
        for (weights, effects) in each.zip(effects.chunks_exact(self.layout.cells())) {
            loadings.add_pulled_back(effects, weights);
            for (weight, direction) in weights.iter_mut().zip(directions).filter(|_| is_weighted) {
                // A little of the prior keeps a faint direction from a wild weight.
                *weight /= direction.curvature
                    + 0.02 * residuals.noise.dispersion / direction.variance(&self.variances);
            }
        }
    }

    fn spectrum_for(&self, residuals: &Residuals) -> Spectrum {
        let cells = self.layout.cells();
        match &self.layout {
            Layout::Table(table) if table.has_functions() => {
                let curvatures = self.layout.sums(&residuals.curvatures, 1);
                let squares = self.layout.sums(&residuals.squares, 1);
                Spectrum::of_table(table, &self.products(table, residuals), &curvatures, &squares)
            }
            Layout::Table(table) => {
                let sums = self.layout.sums(&residuals.curvatures, 1);
                let mut curvatures = vec![0.0; cells];
                for (cell, _) in table.cells_of(|_| true) {
                    curvatures[cell] = sums[cell];
                }
                // Levels that differ widely are to be expected, so only a term that is found must allow for wild rows.
                let squares = if self.role == Role::FoundTerm {
                    self.layout.sums(&residuals.squares, 1)
                } else {
                    sums
                };
                Spectrum::of_cells(&curvatures, &squares)
            }
            Layout::Dense(features) => {
                let weighted = ColRef::from_slice(&residuals.curvatures).as_diagonal() * features;
                Spectrum::of_gram(&(features.transpose() * weighted))
            }
            Layout::Sparse(features, _) => {
                let mut curvatures = vec![0.0; cells];
                for (row, curvature) in residuals.curvatures.iter().enumerate() {
                    for (cell, entry) in features.rows().row(row) {
                        curvatures[cell as usize] += curvature * entry * entry;
                    }
                }
                Spectrum::of_cells(&curvatures, &curvatures)
            }
        }
    }

    /// As many of the `table`'s as could show above the noise, and some more, so that its variances can grow.
    fn products(&self, table: &Table, residuals: &Residuals) -> Vec<Product> {
        let mut products = spectrum::products(&table.margins, usize::MAX);
        let slices = table
            .margins
            .iter()
            .filter(|margin| margin.functions.is_none())
            .map(|margin| margin.points);
        let curvature = residuals.curvatures.iter().sum::<f64>() / slices.product::<usize>() as f64;
        let shows = |product: &Product| {
            let direction = Direction { curvature, noise: 1.0, parts: product.parts };
            direction.signal(&self.variances, residuals.noise.dispersion) > FAINT
        };
        let shown = products.iter().rposition(shows).unwrap_or(0);
        let last =
            (shown + shown / 4).clamp(FEWEST_PRODUCTS, MOST_PRODUCTS).min(products.len() - 1);
        // Products of equal variance go in or out together.
        let edge = products[last].parts[0];
        products.retain(|product| product.parts[0] >= edge * (1.0 - 1e-9));
        products
    }
}
