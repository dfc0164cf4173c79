//! The pilot model, and its terms so far.

use faer::Mat;
use risk_core::Curvature;
use risk_data::terms::{Basis, Term};
use risk_data::{Expander, Terms};
use risk_optim::OptimError;

use super::ChosenTerms;
use super::design::{Design, Fixed};
use super::evidence::{Posterior, WeightSet};
use super::sample::Sample;
use crate::FitError;

/// A named product with more features than this stays out of the pilot, and is held back as levels are.
pub(super) const MOST_NAMED_FEATURES: usize = 400;

/// A set of weights with less freedom than this is dropped, unless it was asked for.
const LEAST_FREEDOM: f64 = 0.15;

/// The most variance of a weight, in the pilot's unit. Without it, a few wild rows in rare cells
/// would free a whole product. The values of words are small, so their weights may be large.
const MOST_VARIANCE: f64 = 0.1;
const MOST_WORD_VARIANCE: f64 = 1e3;

/// Updates of the variances, and steps, for each Gram matrix.
const UPDATES: usize = 3;
const STEPS: usize = 2;

/// Gram matrices before the first screening, unless the loss is quadratic.
const FIRST_FITS: usize = 3;

/// A term, with one set of weights for a product or for a curve's first functions, and one for each further depth.
struct Member {
    term: Term,
    /// What each feature is multiplied by, so that finer ones are held back more.
    shapes: Vec<f64>,
    sets: Vec<WeightSet>,
    is_named: bool,
}

pub(super) struct Pilot<'s> {
    pub(super) sample: &'s Sample,
    fixed: Fixed,
    members: Vec<Member>,
    too_wide: Vec<Candidate>,
    /// The words, the columns' own features and the bias.
    rest: [WeightSet; 3],
    scores: Vec<f64>,
    /// Each row's weighted ∂ℓ/∂z, and a weighted curvature that its outputs share.
    pub(super) slopes: Vec<f64>,
    pub(super) curvatures: Vec<f64>,
    pub(super) dispersion: f64,
    /// The variance of a score that explains about as much as the bias leaves.
    pub(super) unit: f64,
}

impl<'s> Pilot<'s> {
    /// The bias alone. The `banded` columns are to have no line.
    pub(super) fn start(sample: &'s Sample, banded: &[usize]) -> Result<Self, FitError> {
        let (fixed, outputs) = (Fixed::of(sample, banded), sample.outputs);
        // One more row of even shares keeps a class that the sample lacks from an infinite score.
        let mut bias =
            vec![if sample.has_dispersion { 0.0 } else { 1.0 / outputs.max(2) as f64 }; outputs];
        for (targets, weight) in sample.targets.chunks_exact(outputs).zip(&sample.weights) {
            bias.iter_mut().zip(targets).for_each(|(sum, target)| *sum += weight * target);
        }
        let weight: f64 = sample.weights.iter().sum();
        bias.iter_mut().for_each(|sum| *sum /= weight + f64::from(!sample.has_dispersion));
        sample.loss.link(&mut bias);
        let mean_offset = risk_grad::vector::dot(&sample.offsets, &sample.weights) / weight;
        bias.iter_mut().for_each(|bias| *bias -= mean_offset);
        if !bias.iter().all(|bias| bias.is_finite()) {
            return Err(OptimError::ConstantTarget.into());
        }
        let mut rest = [(fixed.words, 1.0), (fixed.own_features, 1.0), (1, f64::INFINITY)]
            .map(|(features, variance)| WeightSet::new(features, outputs, variance, variance));
        rest[2].weights = Mat::from_fn(1, outputs, |_, output| bias[output]);
        let mut pilot = Self {
            sample,
            fixed,
            members: Vec::new(),
            too_wide: Vec::new(),
            rest,
            scores: sample.scores(bias.repeat(sample.rows())),
            slopes: Vec::new(),
            curvatures: Vec::new(),
            dispersion: 1.0,
            unit: 1.0,
        };
        pilot.differentiate();
        if sample.has_dispersion {
            pilot.dispersion = Some(pilot.working_squares() / sample.targets.len() as f64)
                .filter(|size| size.is_normal())
                .unwrap_or(1.0);
        }
        pilot.unit = pilot.dispersion * sample.rows() as f64 / pilot.curvatures.iter().sum::<f64>();
        for (set, most) in pilot.rest.iter_mut().zip([MOST_WORD_VARIANCE, MOST_VARIANCE]) {
            set.variance = most.min(1.0) * pilot.unit;
            set.most_variance = most * pilot.unit;
        }
        Ok(pilot)
    }

    /// The terms so far.
    pub(super) fn terms(&self) -> impl Iterator<Item = &Term> {
        self.members
            .iter()
            .map(|member| &member.term)
            .chain(self.too_wide.iter().map(|candidate| &candidate.term))
    }

    /// Their features, apart from those too many for the pilot.
    pub(super) fn features(&self) -> usize {
        self.members.iter().map(|member| member.shapes.len()).sum()
    }

    /// What the curve of `column` adds to each score at `value`.
    pub(super) fn curve_at(&self, column: usize, value: f64) -> Vec<f64> {
        let name = self.sample.columns[column].name();
        let mut scores = vec![0.0; self.sample.outputs];
        for Member { term, shapes, sets, .. } in &self.members {
            if term.second.is_none() && term.first.column == name {
                term.first.basis.at(value, |function, height| {
                    let weights = sets.iter().flat_map(|set| set.weights.row_iter()).nth(function);
                    for (score, weight) in
                        scores.iter_mut().zip(weights.into_iter().flat_map(|row| row.iter()))
                    {
                        *score += shapes[function] * height * weight;
                    }
                });
            }
        }
        scores
    }

    pub(super) fn add_named(&mut self, candidate: Candidate) {
        if candidate.shapes.len() > MOST_NAMED_FEATURES {
            return self.too_wide.push(candidate);
        }
        // Pairs of levels could stand in for the columns' own effects, so they must earn their variance.
        let is_of_levels =
            candidate.term.axes().all(|axis| matches!(axis.basis, Basis::Levels { .. }));
        let share = if is_of_levels { 1e-3 } else { 1.0 };
        self.add(Candidate { variance: share * MOST_VARIANCE * self.unit, ..candidate });
        if let Some(member) = self.members.last_mut() {
            member.is_named = true;
        }
    }

    /// Takes up a new term, or a deeper form of a curve that it has.
    pub(super) fn add(&mut self, Candidate { term, shapes, variance }: Candidate) {
        let is_same = |member: &Member| member.term.axes().eq(term.axes());
        let position = self.members.iter().position(is_same).unwrap_or_else(|| {
            self.members.push(Member {
                term: term.clone(),
                shapes: Vec::new(),
                sets: Vec::new(),
                is_named: false,
            });
            self.members.len() - 1
        });
        let member = &mut self.members[position];
        let mut features = member.shapes.len();
        while features < shapes.len() {
            let end = if term.second.is_some() || term.first.basis.depth() == 0 {
                shapes.len()
            } else {
                shapes.len().min((2 * features).max(1 << FIRST_DEPTH))
            };
            member.sets.push(WeightSet::new(
                end - features,
                self.sample.outputs,
                variance,
                MOST_VARIANCE * self.unit,
            ));
            features = end;
        }
        member.term = term;
        member.shapes = shapes;
    }

    /// Fits what there is, from the bias alone.
    pub(super) fn settle(&mut self) -> Result<(), FitError> {
        let fits = if self.is_quadratic() { 2 } else { FIRST_FITS };
        (0..fits).try_for_each(|_| self.refit())
    }

    /// Updates the variances and the weights, then drops what the rows do not support.
    pub(super) fn refit(&mut self) -> Result<(), FitError> {
        let sample = self.sample;
        let terms = Terms {
            terms: self.members.iter().map(|member| member.term.clone()).collect(),
            words: sample.word_columns.clone(),
        };
        let shapes = self.members.iter().flat_map(|member| &member.shapes).copied().collect();
        let design = Design {
            sample,
            fixed: &self.fixed,
            expander: Expander::new(&terms, &sample.columns)?,
            shapes,
        };
        let squares = self.working_squares();
        let steps = if self.is_quadratic() { 1 } else { STEPS };
        let mut sets: Vec<&mut WeightSet> = self
            .members
            .iter_mut()
            .flat_map(|member| &mut member.sets)
            .chain(&mut self.rest)
            .collect();
        let rows: Vec<_> = sets.iter().flat_map(|set| set.weights.row_iter()).collect();
        let mut weights =
            Mat::from_fn(rows.len(), sample.outputs, |feature, output| rows[feature][output]);

        let gram = design.gram(&self.curvatures);
        let mut gradient = design.pulled_back(&self.slopes);
        let least_dispersion = 1e-6 * self.dispersion;
        for _ in 0..UPDATES {
            let posterior = Posterior::new(&gram, &sets, self.dispersion)?;
            let step = posterior.step(weights.as_ref(), gradient.as_ref());
            let noise = self.dispersion / self.curvatures.iter().sum::<f64>();
            posterior.update(
                &mut sets,
                (&weights + &step).as_ref(),
                sample.degrees(),
                1e-2 * noise,
            );
            if sample.has_dispersion {
                let curved = &gram * &step + gram.transpose() * &step - gram.diagonal() * &step;
                let change = (step.transpose() * (2.0 * &gradient + curved))
                    .diagonal()
                    .column_vector()
                    .sum();
                let spare = (sample.rows() as f64
                    - sets.iter().map(|set| set.freedom).sum::<f64>())
                .max(1.0);
                self.dispersion =
                    ((squares + change) / (sample.degrees() * spare)).max(least_dispersion);
            }
        }
        let posterior = Posterior::new(&gram, &sets, self.dispersion)?;
        for remaining in (0..steps).rev() {
            let step = posterior.step(weights.as_ref(), gradient.as_ref());
            let changes = design.scores(step.as_ref());
            let scores_at = |length: f64| {
                self.scores
                    .iter()
                    .zip(&changes)
                    .map(|(score, change)| score + length * change)
                    .collect::<Vec<f64>>()
            };
            let value_at = |length: f64| {
                loss_and_slopes(sample, &scores_at(length)).0
                    + posterior.penalty((&weights + length * &step).as_ref())
            };
            let start = value_at(0.0);
            let length = (0..20)
                .map(|halvings| 0.5_f64.powi(halvings))
                .find(|&length| value_at(length) < start)
                .unwrap_or(0.0);
            if length > 0.0 {
                self.scores = scores_at(length);
                weights += length * &step;
            }
            if remaining > 0 {
                gradient = design.pulled_back(&loss_and_slopes(sample, &self.scores).1);
            }
        }
        let mut first = 0;
        for set in sets {
            set.weights = weights.subrows(first, set.len()).to_owned();
            first += set.len();
        }
        let features = self.features();
        drop_unsupported(&mut self.members, &mut weights);
        if self.features() < features {
            self.scores = sample.scores(design.scores(weights.as_ref()));
        }
        self.members.retain(|member| !member.sets.is_empty());
        self.differentiate();
        Ok(())
    }

    /// The terms, scaled so that a fit on so many `rows` at `lambda` gives each set its variance.
    pub(super) fn finish(self, rows: usize, lambda: Option<f64>) -> ChosenTerms {
        let [words, own, _] = &self.rest;
        // A mean loss with ½λw² is a prior of variance φ/(Nλ).
        let product = self.dispersion / rows as f64;
        // If every column is in bands, the rows say nothing of the variance of the columns' own weights.
        let variance = if own.freedom > 1e-6 { own.variance } else { own.most_variance };
        let lambda = lambda.unwrap_or(product / variance);
        let scale_of = |set: &WeightSet| (set.variance * lambda / product).sqrt();
        let (mut terms, mut scales) = (Vec::new(), Vec::new());
        for Member { term, shapes, sets, .. } in self.members {
            let factors = sets.iter().flat_map(|set| std::iter::repeat_n(scale_of(set), set.len()));
            scales.extend(shapes.iter().zip(factors).map(|(shape, factor)| shape * factor));
            terms.push(term);
        }
        for Candidate { term, shapes, .. } in self.too_wide {
            scales.extend(shapes);
            terms.push(term);
        }
        let terms = Terms { terms, words: self.sample.word_columns.clone() };
        scales.resize(terms.features(), scale_of(words));
        ChosenTerms { terms, scales, lambda: Some(lambda) }
    }

    fn is_quadratic(&self) -> bool {
        self.sample.loss.curvature() == Curvature::Identity
    }

    /// Σ g²/h: the weighted squares of the residuals that a Newton step fits.
    fn working_squares(&self) -> f64 {
        let rows = self.slopes.chunks_exact(self.sample.outputs).zip(&self.curvatures);
        rows.map(|(slopes, curvature)| {
            slopes.iter().map(|slope| slope * slope).sum::<f64>() / curvature
        })
        .sum()
    }

    fn differentiate(&mut self) {
        let Sample { loss, targets, weights, outputs, .. } = self.sample;
        self.slopes = loss_and_slopes(self.sample, &self.scores).1;
        let mut hessian = vec![0.0; outputs * outputs];
        let curvature = |(scores, targets): (&[f64], &[f64])| {
            loss.hessian(scores, targets, &mut hessian);
            let largest = hessian.iter().step_by(outputs + 1).copied().fold(0.0, f64::max);
            // Outputs that compete curve more steeply together than alone.
            largest * if loss.is_shift_invariant() { 1.5 } else { 1.0 }
        };
        self.curvatures = self
            .scores
            .chunks_exact(*outputs)
            .zip(targets.chunks_exact(*outputs))
            .map(curvature)
            .collect();
        let floor = (1e-3 * self.curvatures.iter().sum::<f64>() / weights.len() as f64)
            .max(f64::MIN_POSITIVE);
        for (curvature, weight) in self.curvatures.iter_mut().zip(weights) {
            *curvature = weight * curvature.max(floor);
        }
    }
}

/// The weighted sum of the loss at `scores`, and each row's weighted slopes.
fn loss_and_slopes(sample: &Sample, scores: &[f64]) -> (f64, Vec<f64>) {
    let (mut slopes, mut values) = (vec![0.0; scores.len()], vec![0.0; sample.rows()]);
    sample.loss.values_and_gradients(scores, &sample.targets, &mut slopes, &mut values);
    for (slopes, weight) in slopes.chunks_exact_mut(sample.outputs).zip(&sample.weights) {
        slopes.iter_mut().for_each(|slope| *slope *= weight);
    }
    (risk_grad::vector::dot(&values, &sample.weights), slopes)
}

/// The depth of a curve's first set of weights.
pub(super) const FIRST_DEPTH: u32 = 3;

/// A term for the pilot to take up.
pub(super) struct Candidate {
    pub(super) term: Term,
    /// What each feature is multiplied by.
    pub(super) shapes: Vec<f64>,
    pub(super) variance: f64,
}

/// Takes out the sets that the rows do not support, and their weights.
fn drop_unsupported(members: &mut [Member], weights: &mut Mat<f64>) {
    let is_unsupported = |set: &WeightSet| set.freedom < LEAST_FREEDOM;
    let mut first = 0;
    for member in members {
        let features = member.shapes.len();
        while member.sets.len() > usize::from(member.is_named)
            && let Some(set) = member.sets.pop_if(|set| is_unsupported(set))
        {
            member.shapes.truncate(member.shapes.len() - set.len());
            member.term.depth = member.term.depth.saturating_sub(1);
        }
        weights.subrows_mut(first + member.shapes.len(), features - member.shapes.len()).fill(0.0);
        first += features;
    }
}
