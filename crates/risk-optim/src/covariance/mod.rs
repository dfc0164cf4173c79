//! How far a fit's weights would move on another sample: the sandwich, or the textbook errors.

mod elimination;
mod middle;
mod ridge;
mod step;
mod sums;
mod system;

use std::ops::Range;
use std::sync::Arc;

use ndarray::Array1;
use risk_core::NewtonLoss;
use risk_grad::Affine;
use risk_grad::statistics::Spread;

use crate::problem::Problem;
use crate::{OptimError, Path};
use elimination::{Elimination, Split};
pub(crate) use ridge::LevelRidge;
pub(crate) use step::eliminated_step;
use system::System;

/// The most parameters that are solved for together, besides the levels of the largest text column.
pub const COVARIANCE_LIMIT: usize = 4000;

/// Clustered errors need this many clusters.
pub const LEAST_CLUSTERS: usize = 10;

/// A fit with an L1 part needs this many rows for each parameter.
pub const LASSO_ROWS: usize = 5;

/// Which standard errors to give.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Errors {
    /// The sandwich, which takes the spread from the rows themselves.
    #[default]
    Robust,
    /// The textbook ones, which trust the loss's variance.
    Model,
}

/// What is asked of a [`Covariance`].
#[derive(Debug, Clone, Copy)]
pub struct CovarianceRequest {
    /// Which errors.
    pub errors: Errors,
    /// The number of the rows' groups, if robust errors are to take those as clusters.
    pub groups: Option<usize>,
    /// Whether the loss's variance has a factor that is measured, as Pearson's dispersion.
    pub has_dispersion: bool,
    /// The most parameters to solve for together.
    pub most_parameters: usize,
    /// The most bytes to hold.
    pub memory: usize,
}

/// Why there is no honest interval.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum NoInterval {
    /// The penalty has an L1 part, and the rows are not [many more](LASSO_ROWS) than the parameters.
    WideLasso,
    /// The penalty has an L1 part, and the loss leaves each class's weights open to a shift.
    SoftmaxLasso,
    /// There are [too few](LEAST_CLUSTERS) clusters, or a level lies in only one.
    FewClusters,
    /// The rows, or their weights, add up to no more than the parameters.
    FewRows,
    /// A weight rests at its bound.
    AtBound,
    /// The model leaves the effect out, and so holds it at zero.
    LeftOut,
    /// The rows cannot tell the effect from others.
    Collinear,
    /// There are too many parameters.
    TooLarge,
    /// There is too little memory.
    NoMemory,
}

/// A sum of a model's weights and its bias, each times a factor.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Contrast {
    /// Features, each once, and their factors.
    pub weights: Vec<(usize, f64)>,
    /// That of the bias.
    pub bias: f64,
}

/// How sure the value of a [`Contrast`] is.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Precision {
    /// From the fit's own value to the centre of its interval. Only an L1 part moves it.
    pub shift: f64,
    /// As was asked for.
    pub standard_error: f64,
    /// What it would be if all rows were as noisy as the usual one.
    pub pooled_error: f64,
}

/// Where a feature is among the parameters.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Place {
    /// Among those that are solved for together.
    Joint(usize),
    /// Among the levels that are eliminated first.
    Level(usize),
    /// Its weight could only ever have one value.
    Fixed,
}

/// The covariance of a fit's weights.
#[derive(Debug)]
pub struct Covariance {
    layout: Layout,
    /// One for each output or, if the outputs compete, one for all.
    systems: Vec<System>,
    /// For each output and each feature.
    is_at_bound: Vec<bool>,
}

/// The parameters: the standardised dense features and the others as they are, and a bias, for each output of a system.
#[derive(Debug)]
struct Layout {
    places: Vec<Place>,
    joint: Vec<usize>,
    /// The position of the text column that is eliminated, and its features.
    apart: Option<(usize, Range<usize>)>,
    /// The outputs in a system.
    coupled: usize,
    has_bias: bool,
    /// Of the dense features.
    centres: Vec<f64>,
    inverse_scales: Vec<f64>,
}

impl Layout {
    fn of(problem: &Problem) -> Self {
        let shape = problem.stored.shape();
        let coupled = if problem.loss.is_shift_invariant() { shape.outputs } else { 1 };
        let is_free = |feature: usize| {
            let [lower, upper] = problem.features.bounds_of(feature);
            lower < upper || problem.scaling.scales[feature] == 0.0
        };
        // Risk sets tie the levels together, and take the place of a bias.
        let is_by_row = problem.events.is_none();
        let blocks = shape
            .one_hot_blocks()
            .enumerate()
            .filter(|(_, block)| coupled == 1 && is_by_row && block.clone().all(is_free));
        let apart = blocks.max_by_key(|(_, block)| block.len());
        let (mut places, mut joint) = (Vec::new(), Vec::new());
        for feature in 0..shape.features() {
            places.push(match &apart {
                Some((_, levels)) if levels.contains(&feature) => {
                    Place::Level(feature - levels.start)
                }
                _ if is_free(feature) => {
                    joint.push(feature);
                    Place::Joint(joint.len() - 1)
                }
                _ => Place::Fixed,
            });
        }
        let dense = |values: &Array1<f64>| values.iter().take(shape.dense()).copied().collect();
        let (centres, inverse_scales) =
            (dense(&problem.scaling.centres), dense(&problem.scaling.inverse_scales));
        Self {
            places,
            joint,
            apart,
            coupled,
            has_bias: problem.bias && is_by_row,
            centres,
            inverse_scales,
        }
    }

    /// The joint parameters of one output. Without a bias, its place is kept but empty.
    fn width(&self) -> usize {
        self.joint.len() + 1
    }

    fn levels(&self) -> Range<usize> {
        self.apart.as_ref().map_or(0..0, |(_, levels)| levels.clone())
    }

    /// A value for each parameter, from one for each feature. The bias gets zero.
    fn gather(&self, value: impl Fn(usize) -> f64) -> Split {
        let one_output = self.joint.iter().map(|&feature| value(feature)).chain([0.0]);
        Split {
            joint: Vec::from_iter(one_output).repeat(self.coupled),
            levels: self.levels().map(value).collect(),
        }
    }

    /// `model`, which is in the features as given, with these `outputs` moved by `step` in the parameters.
    fn moved(&self, model: &Affine, outputs: Range<usize>, step: &Split) -> Affine {
        let (mut moved, mut output) = (model.clone(), 0);
        moved.for_each_output(|weights, bias| {
            output += 1;
            if !outputs.contains(&(output - 1)) {
                return;
            }
            *bias += step.joint[self.joint.len()];
            for (feature, place) in self.places.iter().enumerate() {
                let change = match *place {
                    Place::Joint(place) => {
                        step.joint[place] * self.inverse_scales.get(feature).unwrap_or(&1.0)
                    }
                    Place::Level(level) => step.levels[level],
                    Place::Fixed => 0.0,
                };
                weights[feature] += change;
                *bias -= change * self.centres.get(feature).unwrap_or(&0.0);
            }
        });
        moved
    }

    fn bytes(&self, groups: usize, slots: usize) -> usize {
        let parameters = self.coupled * self.width();
        8 * parameters * (9 * parameters + 6 * self.levels().len() + 3 * groups + 5 * slots)
    }
}

impl Path<'_> {
    /// The covariance of `model`, which is this path's optimum at `lambda`, unless none would be honest.
    ///
    /// `loss` gives the slopes and the expected curvature. It is the path's own, unless that has a kink and so needs a kernel.
    ///
    /// With an L1 part, it is that of one Newton step from there towards the fit with no penalty.
    ///
    /// # Errors
    /// If the rows cannot be read, or a decomposition fails.
    pub async fn covariance(
        &self,
        loss: Arc<dyn NewtonLoss>,
        model: &Affine,
        lambda: f64,
        request: CovarianceRequest,
    ) -> Result<Result<Covariance, NoInterval>, OptimError> {
        let problem = &Problem { loss, ..self.problem.clone() };
        let layout = Layout::of(problem);
        let groups = request.groups.filter(|_| request.errors == Errors::Robust);
        let has_kinks = lambda > 0.0 && problem.penalty.ridge_strength().is_none();
        let count = layout.width() + layout.levels().len();
        let slots = problem.events.as_ref().map_or(0, |events| events.slots());
        let obstacles = [
            (has_kinks && layout.coupled > 1, NoInterval::SoftmaxLasso),
            (has_kinks && self.summary.rows < LASSO_ROWS * count, NoInterval::WideLasso),
            (
                layout.coupled * layout.width() > request.most_parameters.min(COVARIANCE_LIMIT),
                NoInterval::TooLarge,
            ),
            (layout.bytes(groups.unwrap_or(0), slots) > request.memory, NoInterval::NoMemory),
        ];
        if let Some((_, obstacle)) = obstacles.into_iter().find(|&(is_there, _)| is_there) {
            return Ok(Err(obstacle));
        }
        let strength =
            if has_kinks { 0.0 } else { problem.penalty.ridge_strength().unwrap_or(0.0) };
        let total = strength * lambda / self.risk_scale * problem.weight;
        let on =
            |feature: usize, value: f64| total * problem.features.factor(feature) * value * value;
        let penalties = layout.gather(|feature| on(feature, problem.features.units[feature]));
        let spread = match (request.errors, groups) {
            (Errors::Model, _) => Spread::Nothing,
            (Errors::Robust, None) => Spread::ByRow,
            (Errors::Robust, Some(groups)) => Spread::ByGroup(groups),
        };
        let mut systems = Vec::new();
        for first in (0..model.outputs()).step_by(layout.coupled) {
            let outputs = first..first + layout.coupled;
            let (mut centre, mut step) = (model.clone(), None);
            if has_kinks {
                let sums = self
                    .information(problem, &layout, model, outputs.clone(), Spread::Nothing)
                    .await?;
                let newton = Elimination::new(&layout, &sums.curvature, &penalties)?
                    .downhill(&sums.gradient);
                centre = layout.moved(model, outputs.clone(), &newton);
                step = Some(newton);
            }
            let paid = layout.gather(|feature| {
                let weight = |output: usize| model.split().0[output * model.features() + feature];
                outputs.clone().map(|output| on(feature, weight(output))).sum::<f64>()
                    / layout.coupled as f64
            });
            let sums = self.information(problem, &layout, &centre, outputs, spread).await?;
            match System::new(problem, &layout, sums, [&penalties, &paid], step, request)? {
                Ok(system) => systems.push(system),
                Err(obstacle) => return Ok(Err(obstacle)),
            }
        }
        let is_at_bound = |(place, &weight): (usize, &f64)| {
            let feature = place % model.features();
            layout.places[feature] != Place::Fixed
                && self.bounds.get(feature).is_some_and(|bounds| bounds.contains(&weight))
        };
        let is_at_bound = model.split().0.iter().enumerate().map(is_at_bound).collect();
        Ok(Ok(Covariance { layout, systems, is_at_bound }))
    }
}

impl Covariance {
    /// How sure `contrast` of one `output` is. Of classes that compete, it is taken against the mean over all of them.
    ///
    /// # Errors
    /// If it has no honest interval.
    ///
    /// # Panics
    /// If the fit has no such output or feature.
    pub fn of(&self, contrast: &Contrast, output: usize) -> Result<Precision, NoInterval> {
        let layout = &self.layout;
        let (mut joint, mut levels) = (Vec::new(), Vec::new());
        for &(feature, factor) in contrast.weights.iter().filter(|(_, factor)| *factor != 0.0) {
            let inverse = layout.inverse_scales.get(feature).copied().unwrap_or(1.0);
            match layout.places[feature] {
                // The base row may take a weight at its bound as it is.
                _ if self.is_at_bound[output * layout.places.len() + feature]
                    && contrast.bias == 0.0 =>
                {
                    return Err(NoInterval::AtBound);
                }
                _ if inverse == 0.0 && contrast.bias == 0.0 => return Err(NoInterval::Collinear),
                Place::Joint(place) => joint.push((place, factor * inverse)),
                Place::Level(level) => levels.push((level, factor)),
                Place::Fixed => {}
            }
        }
        if contrast.bias != 0.0 && layout.has_bias {
            joint.push((layout.joint.len(), contrast.bias));
            for (feature, (centre, inverse)) in
                layout.centres.iter().zip(&layout.inverse_scales).enumerate()
            {
                if let Place::Joint(place) = layout.places[feature] {
                    joint.push((place, -contrast.bias * centre * inverse));
                }
            }
        }
        if joint.is_empty() && levels.is_empty() {
            return Err(NoInterval::LeftOut);
        }
        if layout.coupled > 1 {
            let share = |other: usize| f64::from(other == output) - 1.0 / layout.coupled as f64;
            let spread = |other: usize| {
                joint.iter().map(move |&(place, factor)| {
                    (other * layout.width() + place, factor * share(other))
                })
            };
            joint = (0..layout.coupled).flat_map(spread).collect();
        }
        self.systems[output / layout.coupled].precision(&joint, &levels)
    }

    /// The degrees of freedom of Student's t for an interval of `output`. They are infinite if nothing of the variance was measured.
    pub fn degrees_of_freedom(&self, output: usize) -> f64 {
        self.systems[output / self.layout.coupled].degrees
    }

    /// Pearson's dispersion of `output`: 1 if the rows vary as much as the loss expects.
    pub fn dispersion(&self, output: usize) -> f64 {
        self.systems[output / self.layout.coupled].pearson
    }

    /// The number of clusters, if the errors are clustered.
    pub fn clusters(&self) -> Option<usize> {
        self.systems.first()?.clusters
    }
}
