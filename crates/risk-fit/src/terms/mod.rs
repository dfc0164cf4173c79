//! Which curves and products a fit gets, and how strongly each is held back.
//!
//! A pilot model on a sample of the fit's own rows takes each set of weights to be drawn with a
//! variance of its own, and finds the variances that make the targets likeliest. Terms join it in
//! rounds, as far as its residuals give evidence for them. The pilot only steers: its variances become
//! the scales of the features, which the certified solvers then fit under the usual penalty.

mod bands;
mod candidates;
mod constraints;
mod design;
mod detail;
mod evidence;
mod pilot;
mod sample;
mod screen;

use risk_data::terms::{Basis, WordColumn};
use risk_data::{DataError, FeatureMap, Schema, Subset, TermRequest, Terms};

use crate::{Estimator, FitError};
use candidates::Candidates;
use constraints::Constraint;
pub(crate) use constraints::directions;
use pilot::Pilot;
use sample::Sample;

/// The rounds in which curves may join, and the later ones in which products may.
const CURVE_ROUNDS: std::ops::Range<usize> = 0..3;
const PRODUCT_ROUNDS: std::ops::Range<usize> = 1..5;

/// The most fits that bands are cut from.
const BAND_ROUNDS: usize = 4;

/// The terms of one fit.
#[derive(Debug, Clone, Default)]
pub(crate) struct ChosenTerms {
    pub(crate) terms: Terms,
    /// What each feature is multiplied by, which sets the strength of its penalty.
    pub(crate) scales: Vec<f64>,
    /// The λ at which each term has the strength that the pilot found, if there was a pilot.
    pub(crate) lambda: Option<f64>,
}

impl ChosenTerms {
    /// Learns from `rows` alone. The strengths are to hold at `lambda`, or else at the λ that the
    /// pilot finds for the columns themselves.
    pub(crate) fn learn(
        rows: &Subset,
        estimator: &Estimator,
        lambda: Option<f64>,
    ) -> Result<Self, FitError> {
        let words = WordColumn::learn_all(rows)?;
        let request = rows.dataset().term_request();
        if request.is_empty() {
            let terms = Terms { terms: Vec::new(), words };
            return Ok(Self { scales: vec![1.0; terms.features()], terms, lambda: None });
        }
        let sample = Sample::of(rows, estimator, words)?;
        let directions = directions(rows.dataset())?.into_iter();
        let mut constraints: Vec<Constraint> =
            directions.map(|direction| Constraint { direction, bands: None }).collect();
        if !request.bands.named.is_empty() {
            cut_bands(&sample, &request, &mut constraints)?;
        }
        let pilot = search(&sample, &request, &constraints)?;
        Ok(pilot.finish(rows.rows(), lambda))
    }

    /// Every feature that a fit of `schema` with these terms may have.
    pub(crate) fn feature_map(&self, schema: &Schema) -> Result<FeatureMap, DataError> {
        FeatureMap::unlearnt(schema, &self.terms, &self.scales)
    }

    /// About the most bytes that [`learn`](Self::learn) holds for `rows`.
    pub(crate) fn pilot_bytes(rows: &Subset) -> usize {
        let (schema, request) = (rows.dataset().schema(), rows.dataset().term_request());
        if request.is_empty() {
            return 0;
        }
        let columns = schema.columns.len();
        let details = if request.smooth.auto { columns } else { 0 };
        let details = details * Sample::rows_of(rows).min(detail::MOST_KNOTS);
        let named = 33 * (request.smooth.named.len() + request.bands.named.len())
            + pilot::MOST_NAMED_FEATURES * request.interact.named.len();
        let is_sought = request.smooth.auto || request.interact.auto;
        let found = candidates::MOST_FEATURES
            .min(details + if is_sought { 32 * columns * columns } else { 0 });
        let features = (schema.features() + schema.vocabulary.words.len())
            .min(design::MOST_OWN_FEATURES + design::MOST_WORDS)
            + named
            + found;
        let outputs = schema.classes.as_ref().map_or(schema.targets.len(), Vec::len);
        Sample::rows_of(rows) * (24 * columns + 48 * outputs + 100) + 8 * 5 * features * features
    }
}

/// Finds the bands of each column that the `request` names for them, from fits with no products.
fn cut_bands(
    sample: &Sample,
    request: &TermRequest<usize>,
    constraints: &mut [Constraint],
) -> Result<(), FitError> {
    let knots = |column: usize| {
        let spline = Basis::spline_through(sample.numbers(column).collect());
        spline.as_ref().and_then(Basis::knots).unwrap_or_default().to_vec()
    };
    for &column in &request.bands.named {
        constraints[column].bands = Some(knots(column));
    }
    let curves = TermRequest { interact: Default::default(), ..request.clone() };
    // A narrow band that straddles a step leaves false cuts beside it, which the next fit clears.
    for _ in 0..BAND_ROUNDS {
        let before = constraints.to_vec();
        let pilot = search(sample, &curves, constraints)?;
        for &column in &request.bands.named {
            let Constraint { direction, bands } = &mut constraints[column];
            *bands = bands.as_ref().map(|starts| bands::find(&pilot, column, starts, *direction));
        }
        if *constraints == before {
            break;
        }
    }
    // A product that was named needs bands, even if the column shows no step by itself.
    for &column in request.interact.named.as_flattened() {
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

/// A pilot with the terms that were named, and those that it then finds.
fn search<'s>(
    sample: &'s Sample,
    request: &TermRequest<usize>,
    constraints: &[Constraint],
) -> Result<Pilot<'s>, FitError> {
    let mut pilot = Pilot::start(sample, &request.bands.named)?;
    let candidates = Candidates::new(sample, request, constraints, &pilot);
    for term in candidates.named()? {
        pilot.add_named(term);
    }
    pilot.settle()?;
    for round in 0..PRODUCT_ROUNDS.end {
        let mut found = Vec::new();
        if CURVE_ROUNDS.contains(&round) {
            found = candidates.curves(&pilot);
        }
        // Curves come first, or a product would stand in for one.
        if PRODUCT_ROUNDS.contains(&round) || found.is_empty() {
            found.extend(candidates.products(&pilot));
        }
        if found.is_empty() {
            break;
        }
        found.into_iter().for_each(|candidate| pilot.add(candidate));
        pilot.refit()?;
    }
    // Details come last, and take only the room that is left.
    let details = candidates.details(&pilot);
    if !details.is_empty() {
        details.into_iter().for_each(|candidate| pilot.add(candidate));
        pilot.settle()?;
    }
    Ok(pilot)
}
