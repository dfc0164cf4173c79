//! L1 paths on many features: solve on the few that may matter, then prove that the rest stay zero.
//!
//! A subproblem's certificate holds for the whole problem if no feature outside it has a gradient
//! past its L1 factor. One matrix product checks that for several λ at once.

use ndarray::{Array1, Array2, ArrayView2, Axis, s};
use rayon::prelude::*;
use risk_core::{Curvature, ElasticNet, NewtonLoss};
use risk_grad::{Affine, Form, Moments, Samples};

use crate::lasso::Lasso;
use crate::linalg::product;
use crate::newton::{Design, suits_hessian};
use crate::{Fit, OptimError, Solver};

/// How many λ share one working set and one check.
const BATCH: usize = 6;

/// How many zero features a working set holds, at the least.
const SPARE_FEATURES: usize = 100;

/// The most that λ falls between two solves. Longer jumps bring in features that do not stay.
const LEAST_RATIO: f64 = 0.8;

pub(crate) fn solve_path(
    solver: &Solver,
    loss: &impl NewtonLoss,
    samples: &Samples,
    path: &[ElasticNet],
) -> Result<Vec<Fit>, OptimError> {
    let design = Design::new(*samples, solver.bias, &solver.indicators)?;
    let null = design.null_model(loss, solver.bias)?;
    // Takes a standardised gradient to the L1 factor at which its feature would enter.
    let inverse_units = design.scaling.penalty_units(solver.standardize).recip();
    let mut urgency = largest_in_columns(null.gradient.view()) * &inverse_units;
    let stops = with_stepping_stones(
        path,
        urgency.fold(0.0, |largest, &value| value.max(largest)),
        solver.l1_ratio,
    )?;

    let (mut current, mut fits, mut done) = (null.model, Vec::new(), 0);
    let mut columns: Vec<usize> = Vec::new();
    while done < stops.len() {
        columns = choose_columns(columns, &urgency);
        let batch: Vec<ElasticNet> =
            stops[done..].iter().take(BATCH).map(|&(penalty, _)| penalty).collect();
        let (attempts, slopes) = solve_on(solver, loss, samples, &columns, &batch, &current)?;
        let mut entry_levels = entry_levels(&design, slopes) * &inverse_units;
        let last_levels = entry_levels.slice(s![entry_levels.nrows() - samples.outputs().., ..]);
        urgency = largest_in_columns(last_levels);
        columns.iter().for_each(|&column| entry_levels.column_mut(column).fill(0.0));

        let last_attempt = attempts.last().map(|fit| fit.model.clone());
        let levels = entry_levels.axis_chunks_iter(Axis(0), samples.outputs());
        let before = done;
        for ((fit, levels), penalty) in attempts.into_iter().zip(levels).zip(&batch) {
            if levels.iter().any(|&level| level > penalty.l1()) {
                // Features that spoilt this λ come first.
                urgency.zip_mut_with(&largest_in_columns(levels), |urgency, &level| {
                    *urgency = if level > penalty.l1() { urgency.max(level) } else { *urgency };
                });
                break;
            }
            current = widen(&fit.model, &columns, samples.features());
            if stops[done].1 {
                fits.push(Fit { model: current.clone(), ..fit });
            }
            done += 1;
        }
        // The set shrinks only after progress, so the search must end.
        if let Some(last) = last_attempt.filter(|_| done > before) {
            let is_used = |model: &Affine, column: usize| {
                model.weights().column(column).iter().any(|&weight| weight != 0.0)
            };
            let kept = columns.iter().enumerate().filter(|&(position, &column)| {
                is_used(&last, position) || is_used(&current, column)
            });
            columns = kept.map(|(_, &column)| column).collect();
        }
    }
    Ok(fits)
}

/// The path, marked `true`, with more λ between any two that are far apart, from `first_l1` down.
fn with_stepping_stones(
    path: &[ElasticNet],
    first_l1: f64,
    l1_ratio: f64,
) -> Result<Vec<(ElasticNet, bool)>, OptimError> {
    let (mut stops, mut l1) = (Vec::new(), first_l1);
    for &penalty in path {
        // Far down the path the set of features hardly changes any more.
        while l1 * LEAST_RATIO > penalty.l1() && l1 > 1e-4 * first_l1 {
            l1 *= LEAST_RATIO;
            stops.push((ElasticNet::new(l1 / l1_ratio, l1_ratio)?, false));
        }
        l1 = l1.min(penalty.l1());
        stops.push((penalty, true));
    }
    Ok(stops)
}

/// `kept`, plus the most urgent other features, in order.
fn choose_columns(mut kept: Vec<usize>, urgency: &Array1<f64>) -> Vec<usize> {
    let mut others: Vec<usize> =
        (0..urgency.len()).filter(|column| kept.binary_search(column).is_err()).collect();
    let spare = SPARE_FEATURES + kept.len() / 2;
    if spare < others.len() {
        others.select_nth_unstable_by(spare, |&a, &b| {
            urgency[b].total_cmp(&urgency[a]).then(a.cmp(&b))
        });
        others.truncate(spare);
    }
    kept.append(&mut others);
    kept.sort_unstable();
    kept
}

/// The fits on `columns` alone, and their row slopes: one row of N for each λ and output.
fn solve_on(
    solver: &Solver,
    loss: &impl NewtonLoss,
    samples: &Samples,
    columns: &[usize],
    batch: &[ElasticNet],
    start: &Affine,
) -> Result<(Vec<Fit>, Array2<f64>), OptimError> {
    let mut x = Array2::zeros((samples.rows(), columns.len()));
    let rows: Vec<_> = x.rows_mut().into_iter().zip(samples.x().into_outer_iter()).collect();
    rows.into_par_iter().with_min_len(256).for_each(|(mut narrow, wide)| {
        narrow.iter_mut().zip(columns).for_each(|(value, &column)| *value = wide[column]);
    });
    let narrow = samples.with_features(x.view())?;
    let is_indicator =
        |&position: &usize| solver.indicators.iter().any(|span| span.contains(&columns[position]));
    let indicators = (0..columns.len()).filter(is_indicator).map(|position| position..position + 1);
    let solver =
        &Solver { indicators: indicators.collect(), one_hot: Vec::new(), ..solver.clone() };
    let start = Affine::new(start.weights().select(Axis(1), columns).view(), start.bias())?;

    let (mut fits, mut slopes) = (Vec::new(), Array2::zeros((0, samples.rows())));
    let mut keep = |fit: Fit, dual: ArrayView2<f64>| {
        slopes.append(Axis(0), dual.t()).expect("one slope for each row");
        fits.push(fit);
    };
    let result = if loss.curvature() == Curvature::Identity && suits_hessian(columns.len(), samples)
    {
        let moments = Moments::of(&narrow, Form::Gram)?;
        let mut lasso = Lasso::new(solver, &moments)?;
        lasso.start_from(start.weights());
        batch.iter().try_for_each(|&penalty| {
            let fit = lasso.solve(penalty)?;
            let residuals = fit.model.forward(x.view())? - samples.y();
            keep(fit, residuals.view());
            Ok(())
        })
    } else {
        Design::new(narrow, solver.bias, &solver.indicators)?.solve_path(
            solver,
            loss,
            batch,
            Some(&start),
            &mut |fit, dual| {
                keep(
                    fit,
                    ArrayView2::from_shape(samples.y().dim(), &dual)
                        .expect("one slope for each target"),
                );
            },
        )
    };
    match result {
        // A bound for a few columns says nothing of the whole problem.
        Err(OptimError::NotCertified { best }) => {
            let best = Fit {
                model: widen(&best.model, columns, samples.features()),
                gap_bound: None,
                ..*best
            };
            Err(OptimError::NotCertified { best: Box::new(best) })
        }
        result => result.map(|()| (fits, slopes)),
    }
}

/// The size of every standardised feature's gradient under each row of `slopes`, rounded up.
fn entry_levels(design: &Design, mut slopes: Array2<f64>) -> Array2<f64> {
    let Design { samples, scaling, .. } = design;
    for (row, mut slopes) in slopes.columns_mut().into_iter().enumerate() {
        slopes *= samples.weight_of(row) / samples.total_weight();
    }
    let mut levels = product(slopes.view(), samples.x());
    for (mut levels, slopes) in levels.rows_mut().into_iter().zip(slopes.rows()) {
        let (total, rounding) = (slopes.sum(), 16.0 * f64::EPSILON * slopes.abs().sum());
        ndarray::azip!((level in &mut levels, centre in &scaling.centres, inverse in &scaling.inverse_scales) {
            *level = ((*level - centre * total).abs() + rounding * centre.abs()) * inverse;
        });
    }
    levels
}

fn largest_in_columns(values: ArrayView2<f64>) -> Array1<f64> {
    values.fold_axis(Axis(0), 0.0, |largest, value| value.abs().max(*largest))
}

/// The model on all `features` that has `narrow`'s weights in `columns` and zeros elsewhere.
fn widen(narrow: &Affine, columns: &[usize], features: usize) -> Affine {
    let mut wide = Affine::zeros(narrow.outputs(), features, narrow.has_bias());
    wide.split_mut().1.copy_from_slice(narrow.split().1);
    let mut weights = wide.weights_mut();
    narrow
        .weights()
        .indexed_iter()
        .for_each(|((output, position), &weight)| weights[[output, columns[position]]] = weight);
    wide
}
