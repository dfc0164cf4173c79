//! Which λ are validated, and what their curve says.

use risk_data::Split;
use risk_optim::OptimError;

use super::curve::Curve;
use super::grid::{FEW_POINTS, Grid, POINTS};
use super::{Notice, Sweep};
use crate::FitError;
use crate::training::{Depth, FoldResult, Learner, Training};

/// With no more λ than this, every fit is certified, unless the grid is our own and the loss robust.
const FEW_LAMBDAS: usize = 10;

impl Sweep {
    /// Ridge with curves or products looks around the λ that their search found.
    pub(super) fn first_grid<'a>(
        &self,
        training: &Training<'a>,
        whole: &mut Learner<'a>,
        is_forward: bool,
    ) -> Result<Grid, FitError> {
        if let Some(lambda) = training.searched_lambda(whole) {
            return Ok(Grid::around(lambda, whole.path.summary().rows, is_forward));
        }
        let points = if training.setup.is_rough { FEW_POINTS } else { POINTS };
        Ok(Grid::new(training.run(whole.path.lambda_scale())?, points))
    }

    /// Validates the given λ, or a `grid` that grows until the curve turns or flattens. Its fits may only scout.
    /// Those that could change the choice of λ are then done again in full.
    pub(super) fn trace_curve(
        &self,
        mut grid: Option<Grid>,
        tries_zero: bool,
        split: &Split,
        mut validate: impl FnMut(&[f64], Depth) -> Result<Vec<FoldResult>, FitError>,
    ) -> Result<(Curve, Vec<Notice>), FitError> {
        let first = grid.as_ref().map(|grid| &grid.lambdas).or(self.validation.lambdas.as_ref());
        let mut lambdas: Vec<f64> =
            first.into_iter().flatten().map(|lambda| lambda + 0.0).collect();
        let wants_zero = lambdas.contains(&0.0);
        if tries_zero {
            lambdas.push(0.0);
        }
        lambdas.sort_by(|a, b| b.total_cmp(a));
        lambdas.dedup();

        let may_scout = lambdas.iter().filter(|&&lambda| lambda > 0.0).count() > FEW_LAMBDAS
            || (grid.is_some() && self.estimator.is_robust());
        let depth = if may_scout { Depth::Scouting } else { Depth::Full };
        let is_wide = split.development().dataset().schema().features() >= split.training(0).rows();
        // With more rows than features, a crowded model can still lie short of a second valley.
        // With rows in time order, only the first fold may be wide: each later one has more rows.
        let is_always_wide = is_wide && split.time().is_none();
        let may_pause = may_scout && grid.is_some() && self.estimator.has_l1() && is_always_wide;
        let first_depth = if may_pause { Depth::Pausing } else { depth };
        // Gives the curve of the λ that every fold tried, and the others.
        let mut validate = |lambdas: &[f64], depth| {
            let folds = validate(lambdas, depth)?;
            let tried = folds.iter().map(|fold| fold.attempts.len()).min().unwrap_or(0);
            Ok::<_, FitError>((Curve::new(&lambdas[..tried], &folds), lambdas[tried..].to_vec()))
        };
        let (mut curve, mut untried) = validate(&lambdas, first_depth)?;
        while !untried.is_empty() && curve.failure.is_none() && !curve.is_far_past_best() {
            let more;
            (more, untried) = validate(&untried, first_depth)?;
            curve.extend(more);
        }
        while curve.failure.is_none()
            && untried.is_empty()
            && let Some(more) = grid.as_mut().and_then(|grid| {
                grid.extension(&curve.path, curve.bias_only.value, self.estimator.loss.kind())
            })
        {
            curve.extend(validate(&more, depth)?.0);
        }
        while let Some(lambdas) = curve.in_doubt() {
            curve.correct(validate(&lambdas, Depth::Full)?.0);
        }
        if wants_zero && curve.has_scouted(0.0) {
            curve.unregularised = validate(&[0.0], Depth::Full)?.0.unregularised;
        }
        let mut notices = Vec::new();
        // A grid of our own choosing may end where accuracy does. A caller's may not.
        match curve.failure.take() {
            Some((lambda, error))
                if is_beyond_reach(&error)
                    && grid
                        .as_ref()
                        .is_some_and(|grid| curve.path.len() >= grid.lambdas.len() / 2) =>
            {
                notices.push(Notice::GridCutShort(lambda));
            }
            Some((_, error)) => return Err(error.into()),
            None => {}
        }
        match &curve.unregularised {
            Some(Ok(point)) if wants_zero => curve.path.push(*point),
            Some(Err(error)) if curve.path.is_empty() => return Err(error.clone().into()),
            _ => {}
        }
        let is_cut_short = !notices.is_empty()
            || !untried.is_empty()
            || curve.scored() < curve.path.len()
            || grid.is_none_or(|grid| grid.is_exhausted());
        notices.splice(..0, read_curve(&curve, is_cut_short, is_wide));
        // Terms rest on their penalty, so λ = 0 is no baseline for them.
        let is_excuse = |notice: &Notice| {
            matches!(notice, Notice::TooWideForUnregularised | Notice::UnregularisedTooDear)
        };
        notices.retain(|notice| !(is_excuse(notice) && split.development().dataset().has_terms()));
        Ok((curve, notices))
    }
}

/// Whether a fit failed only for want of accuracy, which a larger λ may restore.
pub(super) fn is_beyond_reach(error: &OptimError) -> bool {
    matches!(
        error,
        OptimError::NotCertified { .. } | OptimError::StepCap { .. } | OptimError::Decomposition
    )
}

/// What the curve says beyond its best λ. It `is_cut_short` if it may still be falling at an end.
fn read_curve(curve: &Curve, is_cut_short: bool, is_wide: bool) -> Vec<Notice> {
    let (position, mut notices) = (curve.least(), Vec::new());
    let (lambda, error) =
        (curve.path[position].lambda, curve.path[position].validation_error.value);
    let mut is_beaten = curve.bias_only.value <= error;
    if is_beaten {
        notices.push(Notice::BiasOnlyWins);
    }
    match &curve.unregularised {
        Some(Ok(point)) if point.validation_error.value <= error && !is_beaten => {
            is_beaten = lambda == 0.0;
            notices.push(Notice::UnregularisedWins);
        }
        Some(Ok(_)) => {}
        Some(Err(error)) => notices.push(Notice::NoUnregularisedFit(error.clone())),
        None if is_wide => notices.push(Notice::TooWideForUnregularised),
        None => notices.push(Notice::UnregularisedTooDear),
    }
    if is_cut_short && curve.path.len() > 1 {
        let is_smallest = position + 1 == curve.scored() && !is_beaten;
        if position == 0 {
            notices.push(Notice::BestIsLargest);
        }
        if is_smallest {
            notices.push(Notice::BestIsSmallest);
        }
    }
    notices
}
