//! The terms that a request allows, and which of them the residuals speak for.

use rayon::prelude::*;
use risk_data::features::LearntColumn;
use risk_data::terms::{Axis, Basis, Term};
use risk_data::{DataError, TermRequest};

use super::constraints::Constraint;
use super::detail::Detail;
use super::pilot::{Candidate, FIRST_DEPTH, Pilot};
use super::sample::Sample;
use super::screen::{Binned, evidence_for};

/// The most that a product's depths add up to. It starts at the first depth, unless that misses much.
const PRODUCT_DEPTH: u32 = 4;

/// The depth of a number's functions for each of more than two levels.
const DEPTH_BY_LEVEL: u32 = 2;

/// What each further depth multiplies a function by: for a curve, and within a product. This is the
/// roughness penalty, since a function half as wide then costs four times as much, or 2.6 times.
const CURVE_DECAY: f64 = 0.5;
const PRODUCT_DECAY: f64 = 0.62;

/// The most features that terms are found up to, and the share of them that curves may take.
pub(super) const MOST_FEATURES: usize = 720;
const CURVES_SHARE: f64 = 0.7;

const PRODUCTS_IN_A_ROUND: usize = 8;

/// Products are sought among this many columns, the strongest alone, and this many levels of each.
const MOST_COLUMNS: usize = 48;
const MOST_LEVELS: usize = 12;

const CURVE_BINS: usize = 64;
const PRODUCT_BINS: usize = 16;

/// The log of the evidence that a curve needs, and a product. In a small sample a chance finding does
/// more harm, so it must also beat the best of its rivals by chance.
const CURVE_EVIDENCE: f64 = 1.0;
const PRODUCT_EVIDENCE: f64 = 2.0;
const FIRST_PRODUCT_EVIDENCE: f64 = 1.0;
const SMALL_SAMPLE: f64 = 200.0;

/// A detail takes much room, and so needs more.
const DETAIL_EVIDENCE: f64 = 5.0;

/// What each further depth must add to that, to earn its features.
const DEPTH_EVIDENCE: f64 = 0.5;

/// A column that varies.
struct VaryingColumn {
    column: usize,
    /// Its functions within a product that is found, and their bins.
    coarse: (Axis, Binned),
    /// The same beside a monotone column, if there is one.
    non_negative: Option<(Axis, Binned)>,
    /// Its curve, with finer bins, if it may have one.
    curve: Option<(Axis, Binned)>,
    detail: Option<Detail>,
    /// The evidence for its effect alone.
    strength: f64,
}

pub(super) struct Candidates<'s> {
    sample: &'s Sample,
    request: &'s TermRequest<usize>,
    /// One for each column.
    constraints: &'s [Constraint],
    /// One over each number's standard deviation.
    inverse_spreads: Vec<f64>,
    /// The strongest first.
    varying: Vec<VaryingColumn>,
}

impl<'s> Candidates<'s> {
    /// `pilot` is to have only its bias.
    pub(super) fn new(
        sample: &'s Sample,
        request: &'s TermRequest<usize>,
        constraints: &'s [Constraint],
        pilot: &Pilot,
    ) -> Self {
        let inverse_spreads =
            (0..sample.columns.len()).map(|column| sample.standardising(column).1).collect();
        let mut candidates =
            Self { sample, request, constraints, inverse_spreads, varying: Vec::new() };
        let is_sought = |column: &usize| {
            request.smooth.auto || request.interact.auto || candidates.is_named(*column)
        };
        let varying = (0..sample.columns.len())
            .into_par_iter()
            .filter(is_sought)
            .filter_map(|column| candidates.column(column, pilot));
        candidates.varying = varying.collect();
        candidates.varying.sort_by(|a, b| b.strength.total_cmp(&a.strength));
        candidates
    }

    fn column(&self, column: usize, pilot: &Pilot) -> Option<VaryingColumn> {
        let ruler = Basis::spline_through(self.sample.numbers(column).collect());
        let binned = |axis: Axis, bins: usize| {
            let binned = Binned::new(self.sample, column, &axis, ruler.as_ref(), bins);
            (axis, binned)
        };
        let coarse = binned(self.axis(column, MOST_LEVELS, false)?, PRODUCT_BINS);
        let mut non_negative = None;
        if self.constraints.iter().any(|constraint| constraint.direction.is_some()) {
            non_negative = Some(binned(self.axis(column, MOST_LEVELS, true)?, PRODUCT_BINS));
        }
        let spline = ruler.as_ref().filter(|spline| self.may_have_curve(column, spline));
        let curve = spline.and_then(Basis::knots).map(|knots| {
            let basis = self.constraints[column].curve(knots);
            binned(Axis { column: coarse.0.column.clone(), basis }, CURVE_BINS)
        });
        let Candidate { term, shapes, .. } = self.candidate(
            Term { first: coarse.0.clone(), second: None, depth: FIRST_DEPTH },
            [column; 2],
        );
        let (strength, _) = evidence_for(pilot, &term, &shapes, 0, &coarse.1, None);
        let may_have_detail = self.request.smooth.auto
            && curve.is_some()
            && self.constraints[column].is_free()
            && self.sample.has_independent_rows;
        let detail = may_have_detail.then(|| Detail::of(self.sample, column)).flatten();
        Some(VaryingColumn { column, coarse, non_negative, curve, detail, strength })
    }

    /// Whether `column`, through whose numbers this `spline` goes, may have a curve.
    fn may_have_curve(&self, column: usize, spline: &Basis) -> bool {
        // A curve through a trend says nothing of the time after it.
        let is_asked = self.request.smooth.named.contains(&column)
            || (self.request.smooth.auto && self.sample.columns[column].clock().is_none());
        self.constraints[column].bands.is_some() || (is_asked && spline.depth() > 0)
    }

    /// Whether `column` was named for a curve or for bands.
    fn is_named(&self, column: usize) -> bool {
        self.request.smooth.named.contains(&column) || self.constraints[column].bands.is_some()
    }

    fn is_monotone(&self, column: usize) -> bool {
        self.constraints[column].direction.is_some()
    }

    /// The functions of `column` in a product, with at most so many `levels`, unless it does not vary.
    fn axis(&self, column: usize, levels: usize, is_beside_monotone: bool) -> Option<Axis> {
        let learnt = &self.sample.columns[column];
        let basis = if let LearntColumn::Text { levels: all, .. } = learnt {
            let mut chosen: Vec<usize> = self
                .sample
                .frequent_levels(column)
                .into_iter()
                .take(levels)
                .map(|(level, _)| level)
                .collect();
            chosen.sort_unstable();
            Basis::Levels {
                levels: Some(chosen)
                    .filter(|chosen| chosen.len() > 1)?
                    .into_iter()
                    .map(|level| all[level].name.clone())
                    .collect(),
            }
        } else {
            let spline = Basis::spline_through(self.sample.numbers(column).collect())?;
            let constraint = &self.constraints[column];
            if constraint.bands.as_ref().is_some_and(|bands| bands.len() < 2) {
                return None;
            }
            match constraint.in_product(spline.knots()?, is_beside_monotone) {
                Some(basis) => basis,
                None if self.may_have_curve(column, &spline) => spline,
                None => Basis::Line { centre: self.sample.standardising(column).0 },
            }
        };
        Some(Axis { column: learnt.name().to_owned(), basis })
    }

    fn product(&self, [first, second]: [Axis; 2], columns: [usize; 2]) -> Candidate {
        let has_many_levels =
            |axis: &Axis| matches!(&axis.basis, Basis::Levels { levels } if levels.len() > 2);
        let depth = if has_many_levels(&first) || has_many_levels(&second) {
            DEPTH_BY_LEVEL
        } else {
            FIRST_DEPTH
        };
        self.candidate(Term { first, second: Some(second), depth }, columns)
    }

    fn candidate(&self, term: Term, columns: [usize; 2]) -> Candidate {
        let decay = if term.second.is_some() { PRODUCT_DECAY } else { CURVE_DECAY };
        let unit = |(axis, column): (&Axis, usize)| {
            if matches!(axis.basis, Basis::Line { .. }) {
                self.inverse_spreads[column]
            } else {
                1.0
            }
        };
        let units: f64 = term.axes().zip(columns).map(unit).product();
        let shape = |functions: [usize; 2]| {
            let depths = term
                .axes()
                .zip(functions)
                .map(|(axis, function)| axis.basis.depth_of(function).saturating_sub(1));
            units * decay.powi(depths.sum::<u32>() as i32)
        };
        // One that is too wide is refused before it is used.
        let shapes =
            if term.check().is_ok() { term.functions().map(shape).collect() } else { Vec::new() };
        Candidate { term, shapes, variance: 0.0 }
    }

    /// The terms that were asked for by name, but for those of a column that does not vary.
    pub(super) fn named(&self) -> Result<Vec<Candidate>, DataError> {
        let is_named = |column: &&VaryingColumn| self.is_named(column.column);
        let curves = self
            .varying
            .iter()
            .filter(is_named)
            .filter_map(|column| Some(self.curve(column, FIRST_DEPTH)?.0));
        let product = |&[first, second]: &[usize; 2]| {
            let axis =
                |own: usize, other: usize| self.axis(own, usize::MAX, self.is_monotone(other));
            Some(self.product([axis(first, second)?, axis(second, first)?], [first, second]))
        };
        let offers = curves.chain(self.request.interact.named.iter().filter_map(product));
        offers.map(|candidate| candidate.term.check().map(|()| candidate)).collect()
    }

    fn curve<'p>(&self, column: &'p VaryingColumn, depth: u32) -> Option<(Candidate, &'p Binned)> {
        let (axis, binned) = column.curve.as_ref()?;
        let term = Term { first: axis.clone(), second: None, depth: depth.min(axis.basis.depth()) };
        Some((self.candidate(term, [column.column; 2]), binned))
    }

    /// New curves, and deeper forms of those that `pilot` has.
    pub(super) fn curves(&self, pilot: &Pilot) -> Vec<Candidate> {
        let best_form = |column: &VaryingColumn| {
            let (axis, _) = column.curve.as_ref()?;
            let is_own = |term: &&Term| term.second.is_none() && term.first == *axis;
            let known = pilot.terms().find(is_own).map_or(0, Term::width);
            let forms = (FIRST_DEPTH..=Basis::MOST_DEPTH).filter_map(|depth| {
                let (candidate, binned) = self
                    .curve(column, depth)
                    .filter(|(candidate, _)| candidate.shapes.len() > known)?;
                let (gain, variance) =
                    evidence_for(pilot, &candidate.term, &candidate.shapes, known, binned, None);
                Some((
                    gain - DEPTH_EVIDENCE * f64::from(depth - FIRST_DEPTH),
                    candidate.shapes.len() - known,
                    Candidate { variance, ..candidate },
                ))
            });
            forms.max_by(|a, b| a.0.total_cmp(&b.0))
        };
        let room = (CURVES_SHARE * self.most_features() as f64) as usize;
        self.best(
            self.varying.par_iter().filter_map(best_form).collect(),
            CURVE_EVIDENCE,
            room.saturating_sub(pilot.features()),
        )
    }

    /// The details that `pilot` clearly lacks.
    pub(super) fn details(&self, pilot: &Pilot) -> Vec<Candidate> {
        let offer = |column: &VaryingColumn| {
            let (gain, candidate) = column.detail.as_ref()?.offer(pilot);
            Some((gain, candidate.shapes.len(), candidate))
        };
        let room = self.most_features().saturating_sub(pilot.features());
        self.best(self.varying.par_iter().filter_map(offer).collect(), DETAIL_EVIDENCE, room)
    }

    /// The products with the most evidence that `pilot` lacks.
    pub(super) fn products(&self, pilot: &Pilot) -> Vec<Candidate> {
        let strongest = &self.varying
            [..if self.request.interact.auto { self.varying.len().min(MOST_COLUMNS) } else { 0 }];
        let pairs: Vec<[&VaryingColumn; 2]> = strongest
            .iter()
            .flat_map(|first| {
                strongest
                    .iter()
                    .filter(|second| first.column < second.column)
                    .map(move |second| [first, second])
            })
            .collect();
        let screened = |pair: [&VaryingColumn; 2]| {
            let is_same = |term: &Term| {
                term.axes().map(|axis| &axis.column).eq(pair.map(|column| &column.coarse.0.column))
            };
            if pilot.terms().any(is_same) {
                return None;
            }
            let forms = [self.form(pair[0], pair[1]), self.form(pair[1], pair[0])];
            let candidate =
                self.product(forms.map(|form| form.0.clone()), pair.map(|column| column.column));
            let judged = |candidate: Candidate| {
                let (gain, variance) = evidence_for(
                    pilot,
                    &candidate.term,
                    &candidate.shapes,
                    0,
                    &forms[0].1,
                    Some(&forms[1].1),
                );
                (gain, candidate.shapes.len(), Candidate { variance, ..candidate })
            };
            let first = judged(candidate);
            let may_deepen = first.0 > 0.0 && first.2.term.depth == FIRST_DEPTH;
            let deeper = may_deepen.then(|| {
                judged(self.candidate(
                    Term { depth: PRODUCT_DEPTH, ..first.2.term.clone() },
                    pair.map(|column| column.column),
                ))
            });
            Some(deeper.filter(|deeper| deeper.0 > first.0 + DEPTH_EVIDENCE).unwrap_or(first))
        };
        let room = self.most_features().saturating_sub(pilot.features());
        let offers: Vec<_> = pairs.into_par_iter().filter_map(screened).collect();
        // Many tables have no products at all, so the first must beat the best of its rivals by chance.
        let by_chance = (offers.len() as f64).ln();
        let has_any = pilot.terms().any(|term| term.second.is_some())
            || offers.iter().any(|(gain, ..)| *gain > by_chance + FIRST_PRODUCT_EVIDENCE);
        let mut offers = self.best(offers, PRODUCT_EVIDENCE, if has_any { room } else { 0 });
        offers.truncate(PRODUCTS_IN_A_ROUND);
        offers
    }

    /// The functions of `own` in a product with the `other`.
    fn form<'v>(&self, own: &'v VaryingColumn, other: &VaryingColumn) -> &'v (Axis, Binned) {
        let is_needed = self.is_monotone(other.column);
        own.non_negative.as_ref().filter(|_| is_needed).unwrap_or(&own.coarse)
    }

    /// Of offers with their evidence and their new features, those that have `enough`, as far as there is `room`.
    fn best(
        &self,
        mut offers: Vec<(f64, usize, Candidate)>,
        enough: f64,
        mut room: usize,
    ) -> Vec<Candidate> {
        let enough = enough
            + (offers.len().max(1) as f64).ln()
                * (SMALL_SAMPLE / self.sample.rows() as f64).min(1.0);
        offers.sort_by(|a, b| b.0.total_cmp(&a.0));
        offers.retain(|(gain, features, _)| {
            *gain > enough && room.checked_sub(*features).map(|left| room = left).is_some()
        });
        offers.into_iter().map(|(.., candidate)| candidate).collect()
    }

    /// Each output has weights of its own, so there is room for fewer features.
    fn most_features(&self) -> usize {
        MOST_FEATURES / (self.sample.outputs / 2).max(1)
    }
}
