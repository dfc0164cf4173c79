//! Which curves and products a fit gets, and how strongly each is held back.
//!
//! A search on a sample of the fit's own rows takes each block of weights to be drawn with variances of its own, and finds
//! those that make the targets likeliest. Terms join in rounds, as far as the residuals give evidence for them. The search
//! only steers: its variances scale the features, which the certified solvers then fit under the usual penalty.

mod backfit;
mod bands;
mod block;
mod constraints;
mod evidence;
mod margin;
mod margins;
mod residuals;
mod ruler;
mod sample;
mod screen;
mod search;
mod spectrum;
mod strengths;
mod table;

use std::sync::Arc;

use risk_data::features::LearntColumn;
use risk_data::terms::WordColumn;
use risk_data::{Subset, TermRequest, Terms};
use risk_grad::Loadings;
use serde::{Deserialize, Serialize};

use crate::{Estimator, FitError};
use constraints::Constraint;
pub(crate) use constraints::directions;
use margins::{Margins, Scales};
use ruler::Ruler;
use sample::Sample;
use search::search;

/// A yearly curve needs rows that cover more days than this.
const YEAR: f64 = 366.0;

/// The narrow bands that the first fit has.
const FIRST_BANDS: usize = 32;

/// The most fits that bands are cut from.
const BAND_ROUNDS: usize = 4;

/// A robust loss takes dozens of Hessians, whose cost is cubic in the directions.
const MOST_ROBUST_DIRECTIONS: usize = 600;

/// The terms of one fit.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct ChosenTerms {
    pub(crate) terms: Terms,
    /// From a solver's weights to those of the terms' features. Their sizes set the strength of the penalty.
    pub(crate) loadings: Option<Arc<Loadings>>,
    /// About how many of the solver's features one row has.
    pub(crate) directions_in_a_row: usize,
    /// What the penalty of each column's own features is multiplied by, unless all are 1.
    pub(crate) factors: Vec<f64>,
    /// The λ at which each term has the strength that the search found, if there was a search.
    pub(crate) lambda: Option<f64>,
    /// For each column, whether it is a date that may have a yearly curve.
    seasonal: Vec<bool>,
}

impl ChosenTerms {
    /// Learns from `rows` alone, for a fit on `count` rows like them. Unless the rows of a sweep are shuffled, those to be predicted may be later than these.
    /// A fold takes two things from the terms of the `whole`: the λ at which its strengths are to hold, and which dates have seasons.
    pub(crate) fn learn(
        rows: &Subset,
        count: usize,
        estimator: &Estimator,
        whole: Option<&Self>,
        is_shuffled: bool,
    ) -> Result<Self, FitError> {
        let words = WordColumn::learn_all(rows)?;
        let request = rows.dataset().term_request();
        if request.is_empty() {
            return Ok(Self { terms: Terms { terms: Vec::new(), words }, ..Self::default() });
        }
        let sample = Sample::of(rows, estimator, words, is_shuffled)?;
        let is_sought = request.smooth.auto || request.interact.auto;
        let ruler = |column: usize| {
            let is_used = !sample.is_text(column) && (is_sought || request.names(column));
            is_used.then(|| Ruler::through(sample.numbers(column).collect())).flatten()
        };
        let rulers: Vec<Option<Ruler>> = (0..sample.columns.len()).map(ruler).collect();
        let is_seasonal = |(column, ruler): (&LearntColumn, &Option<Ruler>)| {
            column.clock().is_some() && ruler.as_ref().is_some_and(|ruler| ruler.range() > YEAR)
        };
        let seasonal = match whole {
            Some(whole) => whole.seasonal.clone(),
            None => sample.columns.iter().zip(&rulers).map(is_seasonal).collect(),
        };
        let scales = Scales { rulers, seasonal };
        let directions = directions(rows.dataset())?.into_iter();
        let mut constraints: Vec<Constraint> =
            directions.map(|direction| Constraint { direction, bands: None }).collect();
        if !request.bands.named.is_empty() {
            cut_bands(&sample, &request, &scales, &mut constraints)?;
        }
        let model =
            search(&sample, &request, &Margins::new(&sample, &request, &constraints, &scales))?;
        let is_ridge = estimator.has_plain_ridge() && estimator.descent.is_none();
        let most = if estimator.is_robust() { MOST_ROBUST_DIRECTIONS } else { usize::MAX };
        let lambda = whole.and_then(|whole| whole.lambda);
        let chosen =
            strengths::chosen(&model, &scales.rulers, count, lambda, is_sought && is_ridge, most);
        Ok(Self { seasonal: scales.seasonal, ..chosen })
    }

    /// A small copy to send to a cluster: a fold that [learns](Self::learn) its own terms reads only these fields.
    pub(crate) fn for_folds(&self) -> Self {
        Self { lambda: self.lambda, seasonal: self.seasonal.clone(), ..Self::default() }
    }

    /// The most of `rows` that [`learn`](Self::learn) looks at.
    pub(crate) fn sample_size(rows: &Subset) -> usize {
        Sample::rows_of(rows)
    }

    /// The number of features that a solver has for them.
    pub(crate) fn directions(&self) -> usize {
        self.loadings.as_ref().map_or(self.terms.features(), |loadings| loadings.directions())
    }

    /// About the most bytes that [`learn`](Self::learn) holds for `rows`.
    pub(crate) fn search_bytes(rows: &Subset) -> usize {
        let (schema, request) = (rows.dataset().schema(), rows.dataset().term_request());
        if request.is_empty() {
            return 0;
        }
        let columns = schema.columns.len();
        let outputs = schema.classes.as_ref().map_or(schema.targets.len(), Vec::len);
        let sampled = Sample::rows_of(rows);
        let curves =
            if request.smooth.auto { schema.numbers().count() } else { request.smooth.named.len() };
        let paired = if request.interact.auto { columns.min(screen::PAIRED_COLUMNS) } else { 0 };
        let products = search::MOST_FOUND.min(paired * paired / 2) + request.interact.named.len();
        let lines = columns.min(backfit::MOST_NUMBERS);
        // A row has 8 bytes in each margin, of which a curve has up to two, and 4 in each table.
        let in_terms = 24 * (curves + request.bands.named.len()) + 17 * paired + 4 * products;
        let in_sample = 8 * columns + 16 * lines + 48 * (outputs + 1);
        let cells = curves * ruler::MOST_KNOTS.min(sampled) + products * margins::PAIR_KNOTS.pow(2);
        // Most terms have the fewest directions, and a few have many more.
        let loadings = 8 * cells * block::FEWEST_PRODUCTS * 3 / 2;
        let in_one_turn = 8 * 4 * (lines * lines + sampled.min(1000) * block::MOST_PRODUCTS);
        sampled * (in_terms + in_sample) + loadings + in_one_turn
    }
}

/// Finds the bands of each column that the `request` names for them, from fits with no products.
fn cut_bands(
    sample: &Sample,
    request: &TermRequest<usize>,
    scales: &Scales,
    constraints: &mut [Constraint],
) -> Result<(), FitError> {
    let knots = |column: usize| {
        scales.rulers[column]
            .as_ref()
            .map(|ruler| ruler.thinned(FIRST_BANDS).knots)
            .unwrap_or_default()
    };
    for &column in &request.bands.named {
        constraints[column].bands = Some(knots(column));
    }
    let curves = TermRequest { interact: Default::default(), ..request.clone() };
    // A narrow band that straddles a step leaves false cuts beside it, which the next fit clears.
    for _ in 0..BAND_ROUNDS {
        let before = constraints.to_vec();
        let model = search(sample, &curves, &Margins::new(sample, &curves, &before, scales))?;
        for &column in &request.bands.named {
            let Constraint { direction, bands } = &mut constraints[column];
            *bands = bands.as_ref().map(|starts| bands::find(&model, column, starts, *direction));
        }
        if *constraints == before {
            break;
        }
    }
    // A product that was named needs bands, even if the column shows no step by itself.
    for &column in request.interact.named.iter().flatten() {
        if let Some(starts) = constraints[column].bands.as_mut().filter(|starts| starts.len() == 1)
        {
            let knots = knots(column);
            *starts = (0..4)
                .map(|quarter| knots.get(quarter * knots.len() / 4).copied().unwrap_or(starts[0]))
                .collect();
            starts.dedup();
        }
    }
    Ok(())
}
