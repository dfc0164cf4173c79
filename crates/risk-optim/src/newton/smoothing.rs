//! A loss with a kink is minimised in stages, each on a smooth loss that is nearer to it than the last.
//!
//! The smooth loss's slopes are a dual point of the true one, so every gap here is the true loss's.

use std::sync::Arc;

use risk_core::ObjectiveValue;
use risk_grad::Affine;
use risk_grad::remote::Parcel;
use risk_grad::statistics::{ScoredRows, SlopeRule};
use serde::{Deserialize, Serialize};

use super::Newton;
use super::line_search::moved;
use super::stop_rule::StopRule;
use crate::OptimError;
use crate::certificate::{Certificate, DualSlopes, INSIDE};
use crate::fit::{GAP_TOLERANCE, KINKED_GAP_TOLERANCE};
use crate::penalties::Penalties;
use crate::problem::{Curved, Point, SharedLoss};
use crate::tolerances::{NullSizes, Tolerances};

/// From one stage to the next, the width is multiplied by something in this range.
const NARROWING: [f64; 2] = [0.125, 0.5];
const MOST_STAGES: usize = 60;

/// A stage is solved once a step would gain this share of the gap that its width leaves.
const STAGE_GAIN: f64 = 1e-2;

/// Once the promised gap is proven, a stage that seeks more digits gets only so many steps.
const POLISHING_STEPS: usize = 200;

/// Each of those may take a Hessian, so none is sought where one costs more multiplications than this.
const POLISHING_WORK: f64 = 3e8;

/// A certificate that fails is tried again after the gain has fallen to this share, or after so many steps.
const RETRY_GAIN: f64 = 0.03;
const RETRY_STEPS: usize = 8;

#[derive(Clone, Copy)]
pub(super) struct Smoothing {
    /// The true mean loss at the last point that was measured.
    risk: f64,
    /// About the share of the gap that the width leaves.
    gap: f64,
    /// The loss's mean curvature at this width.
    curvature: f64,
}

/// How a stage ended.
struct Stage {
    /// Unless its width ruled out one that passes.
    certificate: Option<Certificate>,
    /// Whether its steps ran out.
    is_stuck: bool,
    /// Its optimum, as well as that is known.
    optimum: Affine,
}

impl Newton<'_> {
    /// The true mean loss at the point that was last certified.
    pub(crate) fn risk(&self) -> f64 {
        self.smoothing.map_or(self.point.risk, |smoothing| smoothing.risk)
    }

    /// Takes up the first width, since the point may have come from another.
    pub(super) async fn begin_smoothing(&mut self) -> Result<(), OptimError> {
        if let (Some(width), None) = (self.problem.loss.width(), self.smoothing) {
            self.point = self.problem.evaluate(self.point.theta.clone(), Curved::AllRows).await?;
            let (risk, curvature) = (self.point.risk, self.sizes.curvature);
            self.smoothing = Some(Smoothing { risk, gap: 0.1 * width.min(risk), curvature });
        }
        Ok(())
    }

    /// As [`minimise`](Self::minimise). Where Hessians are cheap it goes on past the promised gap, so that the weights settle too.
    pub(super) async fn minimise_in_stages(
        &mut self,
        penalties: &Penalties,
    ) -> Result<(Certificate, bool), OptimError> {
        self.begin_smoothing().await?;
        let mut proven: Option<(Certificate, Point, Option<Smoothing>, f64)> = None;
        let mut earlier: Option<(f64, Affine)> = None;
        for stages in 1.. {
            let [promised, sought] = self.gaps_to_reach(penalties);
            let (aim, steps) = match proven {
                Some(_) => (sought, POLISHING_STEPS),
                None => (promised, self.problem.max_steps),
            };
            let Stage { certificate, is_stuck, optimum } =
                self.stage(penalties, aim, steps).await?;
            let width = self.problem.loss.width().unwrap_or_default();
            let is_last = is_stuck || stages == MOST_STAGES;
            if let Some(certificate) = certificate {
                let bar = proven.as_ref().map_or(promised, |(best, ..)| best.gap);
                if certificate.gap <= sought || (is_last && proven.is_none()) {
                    if let Some(strength) = penalties.curvature {
                        self.warm_start.record(strength, optimum);
                    }
                    let passes = certificate.gap <= promised;
                    return Ok((certificate, passes));
                } else if certificate.gap <= bar {
                    proven = Some((certificate, self.point.clone(), self.smoothing, width));
                }
            }
            if is_last {
                break;
            }
            let aim = if proven.is_some() { sought } else { promised };
            self.narrow(penalties, aim, &optimum, earlier.as_ref()).await?;
            earlier = Some((width, optimum));
        }
        let Some((certificate, point, smoothing, width)) = proven else {
            return Ok((
                self.problem.certify(penalties, &self.point, None, &self.sizes).await?,
                false,
            ));
        };
        (self.point, self.smoothing) = (point, smoothing);
        self.problem.smooth(width);
        self.preconditioner.forget();
        Ok((certificate, true))
    }

    /// As [`scout`](Self::scout): about the optimum at a width that leaves little of the promised gap.
    pub(super) async fn scout_in_stages(
        &mut self,
        penalties: &Penalties,
    ) -> Result<Option<(Affine, ObjectiveValue)>, OptimError> {
        for _ in 0..MOST_STAGES {
            let Some((optimum, value)) = self.scout(penalties).await? else { break };
            let [aim, _] = self.gaps_to_reach(penalties);
            if self.measure().await? <= 0.5 * aim * self.problem.pace.leeway().max(1.0) {
                return Ok(Some((
                    optimum,
                    ObjectiveValue { empirical_risk: self.risk(), ..value },
                )));
            }
            self.narrow(penalties, aim, &optimum, None).await?;
        }
        Ok(None)
    }

    /// The gap that passes, and the one that is worth seeking.
    fn gaps_to_reach(&self, penalties: &Penalties) -> [f64; 2] {
        let theta = &self.point.theta;
        // Keeping the dual point inside its box costs a share of the loss, which one wild target can make large.
        let margin = (1.0 - INSIDE) * self.risk();
        let rounding = 4.0 * (self.sizes.tolerances(theta, &self.problem.features).value + margin);
        let objective = (self.risk() + penalties.value(theta.parameters())).min(self.sizes.excess);
        let is_polished = self.preconditioner.may_be_exact()
            && self.problem.slack == 0.0
            && self.problem.size().hessian_work() <= POLISHING_WORK;
        let least = if is_polished { GAP_TOLERANCE } else { KINKED_GAP_TOLERANCE };
        [KINKED_GAP_TOLERANCE, least]
            .map(|share| (share * self.sizes.excess).max(self.problem.slack * objective) + rounding)
    }

    /// Takes at most so many `steps` at the present width: until the gap is within `aim`, or the width is seen to forbid that.
    async fn stage(
        &mut self,
        penalties: &Penalties,
        aim: f64,
        steps: usize,
    ) -> Result<Stage, OptimError> {
        let is_unpenalised = penalties.lambda == 0.0 && penalties.ridge.is_some();
        let mut rule = StopRule::new();
        let (mut bar, mut failures, mut waited) = (f64::INFINITY, 0, 0);
        loop {
            let Smoothing { gap, curvature, .. } = self.smoothing.unwrap_or(Smoothing::UNKNOWN);
            // Rounding in a score moves its slope more, the narrower the width.
            let sizes = NullSizes { curvature: curvature.max(self.sizes.curvature), ..self.sizes };
            let theta = &self.point.theta;
            let tolerances = Tolerances {
                slope: sizes.tolerances(theta, &self.problem.features).slope,
                gap: aim,
                ..self.sizes.tolerances(theta, &self.problem.features)
            };
            let gradient = self.point.gradient.parameters();
            let active = penalties.active_set(
                theta.parameters(),
                gradient,
                tolerances.slope,
                sizes.curvature,
            );
            // The step itself heeds every slope, since it corrects the certificate even where it is too short to take.
            let finest = self.sizes.tolerances(theta, &self.problem.features);
            let line =
                self.next_line(penalties, &active, finest, rule.wants_new_preconditioner()).await?;
            let is_slow = rule.record(line.descent.abs());
            let is_stuck = rule.is_exhausted(steps, tolerances);
            let is_due = line.descent.abs() <= bar.min(STAGE_GAIN * gap.max(aim))
                || (failures > 0 && waited >= RETRY_STEPS * failures);
            if is_due || is_stuck {
                let is_too_wide = self.measure().await? > 0.5 * aim;
                let optimum = moved(&self.point.theta, &line.step, 1.0);
                let is_narrowing = is_too_wide && !is_stuck;
                if is_narrowing {
                    return Ok(Stage { certificate: None, is_stuck, optimum });
                }
                let is_last_resort =
                    (is_stuck || failures >= 2) && self.preconditioner.may_be_exact();
                if (is_unpenalised || is_last_resort) && !self.preconditioner.is_exact() {
                    self.preconditioner.insist_on_exact();
                    continue;
                }
                let certificate = self.certify_by(penalties, &line, aim).await?;
                if certificate.gap <= aim || is_stuck {
                    return Ok(Stage { certificate: Some(certificate), is_stuck, optimum });
                }
                if self.problem.slack == 0.0 {
                    self.preconditioner.caution.waive();
                }
                (bar, failures, waited) = (RETRY_GAIN * line.descent.abs(), failures + 1, 0);
            }
            self.step(&line, penalties, &active, tolerances).await?;
            self.preconditioner.note_step(is_slow, false);
            rule.count_step();
            waited += 1;
        }
    }

    /// Takes the true loss at the point, and returns the share of the gap that the width leaves there.
    async fn measure(&mut self) -> Result<f64, OptimError> {
        let rule = Roughness(Arc::clone(&self.problem.loss));
        let means = self.problem.pull_back(&self.point.theta, None, rule).await?.means;
        self.smoothing = Some(Smoothing { risk: means[0], gap: means[1], curvature: means[2] });
        Ok(means[1])
    }

    /// Moves on to a narrower width, from the `optimum` at this one and any at the one before.
    async fn narrow(
        &mut self,
        penalties: &Penalties,
        aim: f64,
        optimum: &Affine,
        earlier: Option<&(f64, Affine)>,
    ) -> Result<(), OptimError> {
        let (Some(width), Some(smoothing)) = (self.problem.loss.width(), &mut self.smoothing)
        else {
            return Ok(());
        };
        // The gap falls as the width squared while many rows are within it, and then as the width.
        let factor = (0.25 * aim / smoothing.gap.max(f64::MIN_POSITIVE))
            .sqrt()
            .clamp(NARROWING[0], NARROWING[1]);
        smoothing.gap *= factor * factor.sqrt();
        smoothing.curvature /= factor;
        self.problem.smooth(factor * width);
        self.preconditioner.forget();
        self.point = self.problem.evaluate(self.point.theta.clone(), Curved::AllRows).await?;
        if let Some((wider, before)) = earlier {
            // In the end the optimum moves in a straight line with the width.
            let onward = width * (1.0 - factor) / (wider - width);
            let mut guess = moved(optimum, &moved(optimum, before, -1.0), onward);
            let settled = self.point.theta.parameters();
            for (weight, _) in
                guess.parameters_mut().iter_mut().zip(settled).filter(|(_, own)| **own == 0.0)
            {
                *weight = 0.0;
            }
            self.try_start(guess, penalties).await?;
            self.preconditioner.forget();
        }
        Ok(())
    }
}

impl Smoothing {
    const UNKNOWN: Self = Self { risk: f64::INFINITY, gap: 0.0, curvature: 0.0 };
}

/// Sums the true loss, its share of the gap at the smooth loss's slopes, and the smooth loss's curvature.
#[derive(Serialize, Deserialize)]
pub(crate) struct Roughness<'a>(#[serde(with = "risk_grad::remote::loss")] SharedLoss<'a>);

impl SlopeRule for Roughness<'_> {
    fn parcel(&self) -> Option<Parcel> {
        Parcel::of(self)
    }

    fn sums(&self) -> usize {
        3
    }

    fn apply(
        &self,
        rows: &ScoredRows,
        slopes: &mut [f64],
        sums: &mut [f64],
        scratch: &mut Vec<f64>,
    ) {
        if let Some(kinked) = self.0.smoothed(0.0) {
            sums[0] = rows.loss_and_slopes(&*kinked, slopes, scratch);
        }
        let own =
            DualSlopes { loss: Arc::clone(&self.0), bias_step: Vec::new(), scale: Some(INSIDE) };
        own.apply(rows, slopes, &mut sums[1..2], scratch);
        scratch.resize(rows.weights.len(), 0.0);
        self.0.hessians(rows.scores, rows.targets, scratch);
        sums[2] = rows.total(scratch);
    }
}
