//! The model of the curvature that turns a gradient into a step, and when to pay for a better one.

use ndarray::Array2;
use risk_grad::Affine;
use risk_grad::vector::add_scaled;

use super::by_output::ByOutput;
use super::caution::Caution;
use super::damping::Damping;
use super::diagonal::Diagonal;
use super::history::History;
use super::kronecker::Kronecker;
use super::line_search::moved;
use crate::covariance::eliminated_step;
use crate::linalg::{largest_magnitude, second_moments};
use crate::pace::Pace;
use crate::penalties::{ActiveSet, Penalties};
use crate::problem::{Curved, Point, Problem};
use crate::quadratic::{Minimiser, Quadratic, minimiser};
use crate::tolerances::{NullSizes, Tolerances};
use crate::{OptimError, Start};

/// Without a penalty, so many slow steps suggest an optimum at infinity, which only exact ones show.
const SLOW_UNPENALISED_STEPS: usize = 3;

/// A diagonal costs a pass, and is taken afresh after this many slow steps.
const SLOW_STEPS_PER_DIAGONAL: usize = 12;

/// Or once the parameters have moved by this share of their size. The history covers less.
const DRIFT_PER_DIAGONAL: f64 = 0.5;

/// The share of the residual that a step need not remove: the Hessian is no more accurate.
const LEEWAY: f64 = 1e-2;

/// Even the outputs' own Hessians leave some steps slow, so they are kept for at least so many.
const LEAST_OUTPUT_PRICE: usize = 6;

enum Model {
    Diagonal(Option<Diagonal>),
    Gram(Array2<f64>, Option<Kronecker>),
    /// Each output's own Hessian at some earlier point, unless they are due.
    ByOutput(Option<ByOutput>),
    /// The Hessian at some earlier point.
    Hessian(Array2<f64>, Option<Box<dyn Minimiser>>),
    /// With no penalty and many levels: the exact step at the point, which takes no matrix of the levels.
    Eliminated(Option<Affine>),
    /// A Hessian is due.
    Wanted,
}

pub(super) struct Preconditioner {
    model: Model,
    history: History,
    pub(super) caution: Caution,
    damping: Damping,
    /// What a Hessian costs, in passes.
    hessian_price: usize,
    /// What the outputs' own Hessians cost, if they are worth having, and the passes spent on slow steps since the last.
    output_price: Option<usize>,
    stale_passes: usize,
    /// Passes spent on slow steps since the last Hessian.
    wasted_passes: usize,
    /// Whether every step is to have its own Hessian, and whether this one has.
    stays_exact: bool,
    is_fresh: bool,
    /// The λ that the model was factored for, and whether factoring costs more than a few passes.
    factored_lambda: f64,
    is_dear_to_factor: bool,
    /// Whether no step has been taken at this λ, so that weights may be about to enter.
    is_new_lambda: bool,
    /// Added to each output's Hessian: curvature along the directions in which no feature varies.
    flat_directions: Option<Array2<f64>>,
}

impl Preconditioner {
    pub(super) fn new(
        problem: &Problem,
        start: Start,
        may_form_hessian: bool,
    ) -> Result<Self, OptimError> {
        let size = problem.size();
        let model = match start {
            Start::Diagonal => Model::Diagonal(None),
            Start::Hessian if size.suits_hessians_by_output() => Model::ByOutput(None),
            Start::Hessian => Model::Wanted,
            Start::Sample => match &problem.sampled_gram {
                Some(gram) => Model::Gram(Array2::clone(gram), None),
                None => Model::Diagonal(None),
            },
            Start::Gram => {
                let moments = problem.stored.moments(problem.form)?;
                Model::Gram(second_moments(&moments, &problem.scaling, problem.bias).0, None)
            }
        };
        let hessian_price = match size.hessian_work() {
            _ if !may_form_hessian => usize::MAX,
            work if work < 2e5 => 0,
            // A step with a Hessian also multiplies by it, and solves with its factor.
            work if start == Start::Hessian => {
                2 + (work / (size.pass_work() + 4.0 * (size.parameters as f64).powi(2))) as usize
            }
            work => 2 + (work / size.pass_work()) as usize,
        };
        let output_work =
            size.outputs as f64 * (size.gram_work() + (size.features as f64).powi(3) / 8.0);
        let has_outputs = size.suits_hessians_by_output() && start != Start::Diagonal;
        Ok(Self {
            output_price: has_outputs
                .then(|| LEAST_OUTPUT_PRICE + (output_work / size.pass_work()) as usize),
            stale_passes: 0,
            model,
            history: History::new(size.history()),
            caution: Caution::default(),
            damping: Damping::new(),
            hessian_price,
            wasted_passes: 0,
            stays_exact: false,
            is_fresh: false,
            factored_lambda: 0.0,
            is_dear_to_factor: (size.features as f64).powi(3) / 8.0 > size.pass_work(),
            is_new_lambda: false,
            flat_directions: None,
        })
    }

    /// Keeps steps out of the directions that `projector` picks out.
    pub(super) fn avoid(&mut self, projector: Array2<f64>) {
        if let Model::Gram(gram, _) = &mut self.model {
            *gram += &projector;
        }
        self.flat_directions = Some(projector);
    }

    /// Takes every step exactly, by elimination.
    pub(super) fn eliminate(&mut self) {
        self.model = Model::Eliminated(None);
    }

    /// Whether the last step was the exact Newton step.
    pub(super) fn is_exact(&self) -> bool {
        self.is_fresh && self.caution.is_off()
    }

    pub(super) fn insist_on_exact(&mut self) {
        self.stays_exact = true;
        self.is_fresh = self.is_exact();
        self.caution.waive();
    }

    pub(super) fn may_be_exact(&self) -> bool {
        self.hessian_price < usize::MAX
    }

    /// About the work of a step on `active`, apart from its pass. Blocks take a new factor for nearly every step.
    pub(super) fn step_work(&self, penalties: &Penalties, active: &ActiveSet) -> f64 {
        let Model::Hessian(..) = self.model else { return 0.0 };
        let free = (0..active.slopes.len()).filter(|&index| active.is_free(index)).count() as f64;
        free * free * if penalties.has_blocks() { 8.0 + free / 8.0 } else { 8.0 }
    }

    /// Lets go of all that it knows of a loss that has changed.
    pub(super) fn forget(&mut self) {
        self.history.clear();
        self.is_fresh = false;
        match &mut self.model {
            Model::Diagonal(diagonal) => *diagonal = None,
            Model::Gram(_, factored) => *factored = None,
            Model::ByOutput(outputs) => *outputs = None,
            Model::Eliminated(_) => {}
            Model::Hessian(..) | Model::Wanted => self.model = Model::Wanted,
        }
    }

    pub(super) fn wanted_curvature(&self, problem: &Problem) -> Curved {
        match self.model {
            Model::Gram(..) => Curved::Sample,
            Model::Hessian(..) if problem.is_bias_alone() => Curved::AllRows,
            _ => Curved::NoRows,
        }
    }

    pub(super) fn learn(&mut self, penalties: &Penalties, from: &Point, to: &Point) {
        self.history.learn(penalties, from, to);
        self.is_fresh = false;
    }

    /// Takes in the `share` of a step that was good. Finding it cost about a pass for each fifth.
    pub(super) fn note_length(&mut self, share: f64, is_slight: bool) {
        self.caution.learn(share);
        self.damping.learn(share, is_slight);
        let trials = (-share.log(5.0)).ceil() as usize;
        self.wasted_passes += trials;
        self.stale_passes += trials;
    }

    pub(super) fn note_step(&mut self, is_slow: bool, is_unpenalised: bool) {
        self.wasted_passes += usize::from(is_slow);
        self.stale_passes += usize::from(is_slow);
        let may_be_exact = is_unpenalised && self.may_be_exact();
        self.stays_exact |= may_be_exact && self.wasted_passes >= SLOW_UNPENALISED_STEPS;
    }

    /// Takes up the penalty at another λ. A ridge factor that is dear serves while λ is within a
    /// factor of two, since the history corrects it.
    pub(super) fn retune(&mut self, penalties: &Penalties, theta: &Affine) {
        self.history.retune(penalties, theta);
        self.stays_exact &= penalties.lambda == 0.0;
        self.is_new_lambda = penalties.ridge.is_none();
        let ratio = penalties.lambda / self.factored_lambda;
        let may_stay = self.is_dear_to_factor && (0.5..2.0).contains(&ratio);
        match &mut self.model {
            Model::Gram(_, factored) => drop(factored.take_if(|_| !may_stay)),
            Model::Hessian(_, method) if penalties.ridge.is_some() => {
                drop(method.take_if(|_| !may_stay))
            }
            Model::Hessian(_, method) if penalties.lambda == 0.0 || self.factored_lambda == 0.0 => {
                *method = None
            }
            Model::Hessian(_, method) => drop(method.take_if(|kept| !kept.reprice(penalties))),
            // The whole Hessian costs so much more that it must pay within one λ.
            Model::ByOutput(_) => self.wasted_passes = 0,
            Model::Diagonal(_) | Model::Eliminated(_) | Model::Wanted => {}
        }
    }

    /// Brings the model up to `point`. A Hessian is formed once slow steps have cost as much, or
    /// if the steps are `stuck`.
    pub(super) async fn update(
        &mut self,
        problem: &Problem<'_>,
        penalties: &Penalties,
        point: &Point,
        active: &ActiveSet,
        sizes: &NullSizes,
        stuck: bool,
    ) -> Result<(), OptimError> {
        if let Model::Eliminated(step) = &mut self.model {
            (*step, self.is_fresh) = (Some(eliminated_step(problem, &point.theta).await?), true);
            return Ok(());
        }
        let has_hessian = matches!(self.model, Model::Hessian(..));
        // A hasty scout ends too soon to repay a dear one.
        let is_repaid = self.wasted_passes >= self.hessian_price
            && (has_hessian || problem.pace != Pace::Hasty);
        let is_due = self.stays_exact || is_repaid || (stuck && has_hessian);
        if matches!(self.model, Model::Wanted) || (is_due && !self.is_fresh) {
            self.model = Model::Wanted;
            let problem = &self.caution.applied(problem);
            self.model =
                Model::Hessian(self.hessian(problem, penalties, point, active, sizes).await?, None);
            self.history.clear();
            self.wasted_passes = 0;
            self.is_fresh = true;
        }
        let is_stale = self.output_price.is_some_and(|price| self.stale_passes >= price);
        if is_stale
            && penalties.lambda > 0.0
            && matches!(self.model, Model::Gram(..) | Model::ByOutput(_))
        {
            (self.model, self.stale_passes) = (Model::ByOutput(None), 0);
        }
        match &mut self.model {
            Model::ByOutput(outputs) => {
                let outputs = match outputs {
                    Some(outputs) => outputs,
                    None => {
                        let damping = self.damping.at(problem, penalties, point, active, sizes);
                        outputs.insert(ByOutput::at(problem, &point.theta, damping).await?)
                    }
                };
                outputs.factor(&point.theta, active)?;
            }
            Model::Diagonal(diagonal) => {
                let is_old =
                    !problem.size().is_mixed && self.stale_passes >= SLOW_STEPS_PER_DIAGONAL;
                let has_moved = |old: &Diagonal| {
                    !problem.is_quadratic()
                        && (is_old
                            || moved(&point.theta, &old.theta, -1.0).norm()
                                > DRIFT_PER_DIAGONAL * point.theta.norm())
                };
                if diagonal.as_ref().is_none_or(has_moved) {
                    (*diagonal, self.stale_passes) = (None, 0);
                    let problem = &self.caution.applied(problem);
                    *diagonal = Some(Diagonal::at(problem, &point.theta, sizes.curvature).await?);
                }
            }
            Model::Gram(gram, factored) => {
                let is_known = point.curved > Curved::NoRows;
                if factored
                    .as_ref()
                    .is_none_or(|old| is_known && !old.is_close_to(&point.mean_hessian))
                {
                    let usual = || Array2::eye(problem.outputs()) * sizes.curvature;
                    let mean_hessian = if is_known { point.mean_hessian.clone() } else { usual() };
                    *factored = Some(Kronecker::new(&mean_hessian, gram, active)?);
                    self.factored_lambda = penalties.lambda;
                }
            }
            Model::Hessian(hessian, method @ None) => {
                *method =
                    Some(minimiser(hessian.view(), penalties, point.theta.parameters().to_vec())?);
                self.factored_lambda = penalties.lambda;
            }
            Model::Hessian(..) | Model::Eliminated(_) | Model::Wanted => {}
        }
        Ok(())
    }

    async fn hessian(
        &self,
        problem: &Problem<'_>,
        penalties: &Penalties,
        point: &Point,
        active: &ActiveSet,
        sizes: &NullSizes,
    ) -> Result<Array2<f64>, OptimError> {
        let mut hessian = if problem.is_bias_alone() && point.curved == Curved::AllRows {
            point.mean_hessian.clone()
        } else {
            problem.hessian(&point.theta, penalties.ridge.is_some()).await?
        };
        let features = point.theta.features();
        if let Some(projector) = &self.flat_directions {
            let scale = largest_magnitude(hessian.diag());
            for first in (0..problem.outputs()).map(|output| output * features) {
                hessian
                    .slice_mut(ndarray::s![first..first + features, first..first + features])
                    .scaled_add(scale, projector);
            }
        }
        let damping = self.damping.at(problem, penalties, point, active, sizes);
        hessian.diag_mut().indexed_iter_mut().for_each(|(index, entry)| *entry += damping(index));
        Ok(hessian)
    }

    /// The step to the minimum of the quadratic model plus the penalty, and whether it moves only
    /// along `active`. If so it may overrun a kink, where it is to be cut short.
    pub(super) fn step(
        &mut self,
        penalties: &Penalties,
        point: &Point,
        active: &ActiveSet,
        tolerances: Tolerances,
    ) -> Result<(Affine, bool), OptimError> {
        let theta = point.theta.parameters();
        let mut step = point.theta.zeros_like();
        add_scaled(step.parameters_mut(), -1.0, &active.slopes);
        let free: Option<Vec<f64>> = penalties
            .ridge
            .is_none()
            .then(|| (0..theta.len()).map(|index| f64::from(active.is_free(index))).collect());
        let free = free.as_deref();
        let mut is_on_active_set = true;
        match &mut self.model {
            Model::Diagonal(Some(diagonal)) => {
                self.history.solve(&mut step, free, true, diagonal.solver(active));
                active.straighten(penalties, step.parameters_mut());
            }
            Model::Eliminated(Some(exact)) => step.clone_from(exact),
            Model::ByOutput(Some(outputs)) => {
                self.history.solve(&mut step, free, false, |vector| outputs.solve(vector));
                active.straighten(penalties, step.parameters_mut());
            }
            Model::Gram(_, Some(kronecker)) => {
                self.history.solve(&mut step, free, false, |vector| kronecker.solve(vector))
            }
            Model::Hessian(hessian, Some(method)) => {
                let may_enter = std::mem::take(&mut self.is_new_lambda);
                let members = method.as_mask(theta, active, penalties).filter(|_| !may_enter);
                is_on_active_set = members.is_some();
                if let Some(members) = members {
                    for (change, mask) in step.parameters_mut().iter_mut().zip(&members) {
                        *change *= mask;
                    }
                    self.history.solve(&mut step, free.and(Some(&members)), false, |vector| {
                        method.solve(vector.parameters_mut())
                    });
                    is_on_active_set = active.reach(theta, step.parameters()) >= 1.0;
                }
                if !is_on_active_set && penalties.ridge.is_none() {
                    let gradient_scale = tolerances.slope / (32.0 * f64::EPSILON);
                    let quadratic = Quadratic {
                        hessian: hessian.view(),
                        anchor: theta,
                        gradient: point.gradient.parameters(),
                        gradient_scale,
                        leeway: LEEWAY,
                    };
                    method.minimise(&quadratic, penalties);
                    step.parameters_mut().copy_from_slice(&method.place().point);
                    add_scaled(step.parameters_mut(), -1.0, theta);
                    if step.norm() == 0.0 && method.as_mask(theta, active, penalties).is_some() {
                        // What is too slight for the method still counts in a certificate.
                        add_scaled(step.parameters_mut(), -1.0, &active.slopes);
                        method.solve(step.parameters_mut());
                        is_on_active_set = true;
                    }
                }
            }
            _ => {}
        }
        if step.norm().is_finite() {
            Ok((step, is_on_active_set))
        } else if !self.history.is_empty() {
            // Where every row is far from its border, a secant can show next to no curvature.
            self.history.clear();
            self.step(penalties, point, active, tolerances)
        } else {
            Err(OptimError::Decomposition)
        }
    }
}
