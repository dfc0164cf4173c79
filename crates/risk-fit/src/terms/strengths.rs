//! From the variances that a search found to what a solver takes: loadings, and a factor for each column's penalty.

use std::sync::Arc;

use risk_data::Terms;
use risk_data::terms::{Basis, Term};
use risk_grad::Loadings;

use super::ChosenTerms;
use super::backfit::Backfit;
use super::block::{Block, Role};
use super::evidence::Direction;
use super::ruler::Ruler;
use super::table::Table;

/// A curve with no more directions than this is smooth, and needs only so many knots.
const FEW_DIRECTIONS: usize = 12;
const FEW_KNOTS: usize = 32;

/// A direction with less signal than this, over its noise, is left out. It would spare about the square of that, in rows'
/// worth of error, so with many rows the bar rises: by 1 for so many, up to the second figure.
const LEAST_SIGNAL: [f64; 2] = [0.05, 2.0];
const ROWS_PER_SIGNAL: f64 = 40_000.0;

/// A named term keeps all its directions if each slice has no more than this.
const FEW_FUNCTIONS: usize = 8;

/// A block sees only what the others leave, and so finds too small a variance. A term's is multiplied by this.
const SHORTFALL: f64 = 1.6;

/// The variance of the columns' own weights leans towards this, in the unit of the noise, as if so many weights had shown it.
const USUAL_VARIANCE: (f64, f64) = (0.1, 0.01);

/// A few levels say little of their variance, so it leans towards that of all the columns, as if so many had shown that.
const POOLED_WEIGHTS: f64 = 1.0;

/// The rows cannot tell a variance with less signal than this from zero.
const FAINT_SIGNAL: f64 = 0.1;

/// A mean loss with ½λw² is a prior of variance φ/(Nλ), for a dispersion φ and N rows.
struct Strengths<'s> {
    model: &'s Backfit<'s>,
    rulers: &'s [Option<Ruler>],
    /// That variance, at the λ at which the strengths are to hold.
    unit: f64,
    /// N over the rows of the sample.
    growth: f64,
    /// A direction with less signal than this is left out.
    least_signal: f64,
    /// So is one of a found term with less than this.
    least_found_signal: f64,
}

/// The terms of `model`, for a fit on so many `rows` at `lambda`, or else at the λ that suits the columns' own weights.
/// If `sets_factors`, each text column gets a strength of its own, and so do the numbers. Found terms keep no more than the `most_directions`.
pub(super) fn chosen(
    model: &Backfit,
    rulers: &[Option<Ruler>],
    rows: usize,
    lambda: Option<f64>,
    sets_factors: bool,
    most_directions: usize,
) -> ChosenTerms {
    let sample = model.residuals.sample;
    let own: Vec<&Block> = model
        .blocks
        .iter()
        .filter(|block| matches!(block.role, Role::Numbers | Role::Levels(_)))
        .collect();
    let freedom: f64 = own.iter().map(|block| block.freedom).sum();
    let (usual, weight) = USUAL_VARIANCE;
    let mut usual = usual * model.residuals.unit();
    if own.is_empty() {
        // With every column in bands, λ is to be the strength of the freest of those.
        usual =
            model.terms().map(|(block, _)| SHORTFALL * block.variances[0]).fold(usual, f64::max);
    }
    let pooled = (own.iter().map(|block| block.variances[0] * block.freedom).sum::<f64>()
        + weight * usual)
        / (freedom + weight);
    let product = model.residuals.noise.dispersion / rows as f64;
    let lambda = lambda.unwrap_or(product / pooled);
    let mut strengths = Strengths {
        model,
        rulers,
        unit: product / lambda,
        growth: rows as f64 / sample.rows() as f64,
        least_signal: (rows as f64 / ROWS_PER_SIGNAL).clamp(LEAST_SIGNAL[0], LEAST_SIGNAL[1]),
        least_found_signal: 0.0,
    };
    let found = model.terms().filter(|(block, _)| block.role == Role::FoundTerm);
    let mut signals = Vec::from_iter(found.flat_map(|(block, _)| strengths.signals(block)));
    if signals.len() > most_directions {
        let (_, cut, _) =
            signals.select_nth_unstable_by(most_directions - 1, |a, b| b.total_cmp(a));
        strengths.least_found_signal = *cut;
    }

    let mut chosen = ChosenTerms { lambda: Some(lambda), ..ChosenTerms::default() };
    let mut loadings = Loadings::default();
    for (block, table) in model.terms() {
        let first = loadings.columns();
        chosen.terms.terms.extend(strengths.add_term(block, table, &mut loadings));
        let longest = (first..loadings.columns()).map(|feature| loadings.of(feature).0.len()).max();
        chosen.directions_in_a_row += longest.unwrap_or(0);
    }
    chosen.terms = Terms { words: sample.word_columns.clone(), ..chosen.terms };
    let words = model.blocks.iter().find(|block| block.role == Role::Words);
    let scale = words.map_or(1.0, |block| (block.variances[0] / strengths.unit).sqrt());
    for _ in loadings.columns()..chosen.terms.features() {
        loadings.push(loadings.directions(), [scale]);
    }
    chosen.loadings = (loadings.directions() > 0).then(|| Arc::new(loadings));
    if sets_factors {
        let factor = |column: usize| {
            let role = if sample.is_text(column) { Role::Levels(column) } else { Role::Numbers };
            let block = own.iter().find(|block| block.role == role);
            strengths.unit
                / block.map_or(pooled, |block| {
                    leaning(block, pooled, model.residuals.noise.dispersion)
                })
        };
        chosen.factors = (0..sample.columns.len()).map(factor).collect();
    }
    chosen
}

/// The variance of a `block` of the columns' own weights, drawn towards the `pooled` one as far as it has few of them.
fn leaning(block: &Block, pooled: f64, dispersion: f64) -> f64 {
    let directions = &block.spectrum.directions;
    let count = directions.len() as f64;
    let least = FAINT_SIGNAL * dispersion * count
        / directions.iter().map(|direction| direction.curvature).sum::<f64>();
    let share = count / (count + POOLED_WEIGHTS);
    block.variances[0].max(least.min(pooled)).powf(share) * pooled.powf(1.0 - share)
}

impl Strengths<'_> {
    /// Adds the features of a term to `loadings`, and returns the term unless it has no directions.
    fn add_term(&self, block: &Block, table: &Table, loadings: &mut Loadings) -> Option<Term> {
        let mut term = Term::of(table.margins.iter().map(|margin| margin.axis.clone()))?;
        let first = loadings.directions();
        if term.is_monotone() {
            // Its bounds are on the weights of the ramps themselves.
            for feature in 0..term.width() {
                loadings
                    .push(first + feature, [(SHORTFALL * block.variances[0] / self.unit).sqrt()]);
            }
            return Some(term);
        }
        let scales = self.scales(block);
        // How many directions are kept before each one.
        let mut places = vec![0];
        for scale in &scales {
            places.push(places[places.len() - 1] + usize::from(*scale > 0.0));
        }
        let kept = Some(places[scales.len()]).filter(|&kept| kept > 0)?;
        let sample = self.model.residuals.sample;
        let mut readings: Vec<_> =
            table.margins.iter().map(|margin| margin.readings(sample)).collect();
        if let Basis::Hats { knots, runs_on: true, .. } = &mut term.first.basis
            && let Some(ruler) = &self.rulers[table.margins[0].column]
            && kept <= FEW_DIRECTIONS
        {
            *knots = ruler.thinned(FEW_KNOTS).knots;
            readings[0] = ruler.nearest(FEW_KNOTS).into_iter().map(|point| (point, 1.0)).collect();
        }
        for functions in term.functions() {
            let (mut cell, mut factor) = (0, 1.0);
            for ((readings, stride), function) in readings.iter().zip(&table.strides).zip(functions)
            {
                cell += stride * readings[function].0;
                factor *= readings[function].1;
            }
            let (run, values) = block.spectrum.loadings.of(cell);
            let own = values.iter().zip(&scales[run.clone()]).filter(|&(_, &scale)| scale > 0.0);
            loadings
                .push(first + places[run.start], own.map(|(value, scale)| factor * value * scale));
        }
        Some(term)
    }

    /// The signal of each direction of `block`, over its noise.
    fn signals(&self, block: &Block) -> Vec<f64> {
        let variances = block.variances.map(|variance| SHORTFALL * variance);
        let dispersion = self.model.residuals.noise.dispersion;
        let directions = block.spectrum.directions.iter();
        directions.map(|direction| self.growth * direction.signal(&variances, dispersion)).collect()
    }

    /// What each direction of `block` is multiplied by: zero for one that would hardly show above the noise.
    fn scales(&self, block: &Block) -> Vec<f64> {
        let directions = &block.spectrum.directions;
        let variances = block.variances.map(|variance| SHORTFALL * variance);
        let cut = if block.role == Role::FoundTerm { self.least_found_signal } else { 0.0 };
        let least = self.least_signal.max(cut);
        let mut is_kept =
            Vec::from_iter(self.signals(block).into_iter().map(|signal| signal >= least));
        if block.role == Role::NamedTerm {
            // It is always fitted, so that λ = 0 frees each level's line, and each of a few values.
            let loadings = &block.spectrum.loadings;
            for (run, _) in (0..loadings.columns()).map(|cell| loadings.of(cell)) {
                let kept = if run.len() <= FEW_FUNCTIONS { run.len() } else { 1 };
                is_kept[run][..kept].fill(true);
            }
        }
        let scale = |(direction, is_kept): (&Direction, bool)| {
            if is_kept { (direction.variance(&variances) / self.unit).sqrt() } else { 0.0 }
        };
        directions.iter().zip(is_kept).map(scale).collect()
    }
}
