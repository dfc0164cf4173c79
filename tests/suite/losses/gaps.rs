//! The certificates of the quantile loss and of Cox's, against objectives that are written out plainly.

use std::sync::Arc;

use ndarray::{Array1, Array2, Axis};
use rand::Rng;
use risk_core::{Cox, ElasticNet, GroupLasso, LossKind, NewtonLoss, Quantile};
use risk_data::survival::{FollowUp, Timeline};
use risk_grad::Samples;
use risk_optim::{Fit, OptimError, Solver};

use crate::support::{problem, random};

/// Efron's loss, event by event.
fn plain_cox(rows: &[FollowUp], scores: &Array1<f64>) -> f64 {
    let mut total = 0.0;
    for (position, event) in rows.iter().enumerate().filter(|(_, row)| row.is_event) {
        let is_tied =
            |row: &FollowUp| row.is_event && (row.stratum, row.time) == (event.stratum, event.time);
        let share = rows[..position].iter().filter(|row| is_tied(row)).count() as f64
            / rows.iter().filter(|row| is_tied(row)).count() as f64;
        let mut risk = 0.0;
        for (row, score) in rows.iter().zip(scores) {
            if row.stratum == event.stratum
                && row.start < Some(event.time)
                && event.time <= row.time
            {
                risk +=
                    (score - scores[position]).exp() * if is_tied(row) { 1.0 - share } else { 1.0 };
            }
        }
        total += risk.ln();
    }
    total / rows.len() as f64
}

/// Every kind of penalty, each with its share of L1 and its λ.
fn solvers(features: usize, is_tall: bool) -> Vec<(Solver, f64, f64)> {
    let net = |ratio: f64| Solver {
        penalty: Arc::new(ElasticNet::new(1.0, ratio).unwrap()),
        ..Solver::default()
    };
    let mut factors = vec![1.0; features];
    factors[0] = 0.0;
    let mut all = vec![
        (net(0.0), 0.0, 0.05),
        (net(0.5), 0.5, 0.05),
        (net(1.0), 1.0, 0.05),
        (Solver { factors, ..net(1.0) }, 1.0, 0.05),
        (Solver { bounds: vec![[0.0, 0.1]; features], ..net(0.0) }, 0.0, 0.05),
        // With one feature in each block, this is the elastic net again.
        (Solver { penalty: Arc::new(GroupLasso::new(1.0, 0.8).unwrap()), ..net(0.0) }, 0.8, 0.05),
    ];
    all.extend(is_tall.then(|| (net(0.0), 0.0, 0.0)));
    all
}

/// However few steps a run takes, its objective is the true one, and less its gap that is below every other run's.
fn check(
    loss: &impl NewtonLoss,
    x: &Array2<f64>,
    y: Array1<f64>,
    share: f64,
    risk: impl Fn(&Array1<f64>) -> f64,
) {
    let y = y.insert_axis(Axis(1));
    let samples = Samples::new(x.view(), y.view()).unwrap();
    let mut unfinished = 0;
    for (solver, ratio, lambda) in solvers(x.ncols(), x.nrows() > 3 * x.ncols()) {
        let objective = |fit: &Fit| {
            let weights = &fit.model.weights().row(0) * &x.std_axis(Axis(0), 0.0);
            let terms = weights.iter().enumerate().map(|(feature, weight)| {
                solver.factors.get(feature).unwrap_or(&1.0)
                    * (ratio * weight.abs() + 0.5 * (1.0 - ratio) * weight * weight)
            });
            risk(&(x.dot(&fit.model.weights().row(0)) + fit.model.bias_of(0)))
                + lambda * terms.sum::<f64>()
        };
        let best = solver.fit(loss, &samples, lambda).unwrap();
        assert!(best.gap_bound.unwrap() <= share * objective(&best), "{solver:?}: {best:?}");
        for max_steps in [0, 1, 2, 4, 8, solver.max_steps] {
            let fit = match (Solver { max_steps, ..solver.clone() }).fit(loss, &samples, lambda) {
                Err(OptimError::NotCertified { best }) => {
                    unfinished += 1;
                    *best
                }
                fit => fit.unwrap(),
            };
            // A working set that stops on the way to this λ claims no gap.
            let Some(gap) = fit.gap_bound else { continue };
            approx::assert_abs_diff_eq!(fit.value.total(), objective(&fit), epsilon = 1e-10);
            assert!(objective(&fit) - gap <= objective(&best) + 1e-13, "{solver:?}: {fit:?}");
        }
    }
    assert!(unfinished >= 6);
}

#[test]
fn a_quantile_s_gap_holds_on_unfinished_runs() {
    for (seed, shape) in (0..).zip([(60, 4), (200, 12), (25, 40), (30, 450), (9000, 5)]) {
        let (x, y) = problem(seed, shape, LossKind::Quantile, 1.0);
        for (quantile, y) in [(0.5, y.clone()), (0.9, y.round())] {
            let pinball = |scores: &Array1<f64>| {
                (&y - scores)
                    .mapv(|miss| (quantile * miss).max((quantile - 1.0) * miss))
                    .mean()
                    .unwrap()
            };
            check(&Quantile::new(quantile).unwrap(), &x, y.clone(), 1e-6, pinball);
        }
    }
}

#[test]
fn so_does_cox_s() {
    for (seed, shape) in (0..).zip([(60, 4), (200, 12), (25, 40), (30, 450)]) {
        let ((x, rates), mut random) = (problem(seed, shape, LossKind::Cox, 1.0), random(seed));
        for is_late in [false, true] {
            let follow_up = |rate: &f64| {
                let time = (5.0 / (rate + 0.05)).ceil();
                let start = is_late.then(|| (time * random.random::<f64>().powi(3)).floor());
                let stratum = random.random_range(0..=usize::from(is_late));
                FollowUp { stratum, start, time, is_event: random.random_bool(0.7) }
            };
            let rows = Vec::from_iter(rates.iter().map(follow_up));
            check(&Cox, &x, Timeline::of(&rows).unwrap().1.into(), 1e-9, |scores| {
                plain_cox(&rows, scores)
            });
        }
    }
}

#[test]
fn one_wild_target_moves_no_quantile() {
    let (x, mut y) = problem(0, (101, 3), LossKind::Quantile, 1.0);
    let [near, far] = [1e3, 1e9].map(|wild| {
        y[7] = wild;
        let samples = Samples::new(x.view(), y.view().insert_axis(Axis(1))).unwrap();
        Solver::default().fit(&Quantile::new(0.5).unwrap(), &samples, 0.0).unwrap().model
    });
    approx::assert_relative_eq!(near.parameters(), far.parameters(), max_relative = 1e-3);
}
