//! Moments merge to what one pass gives.

use approx::assert_abs_diff_eq;
use ndarray::{Array1, Axis, concatenate, s};
use rand::Rng;
use risk_grad::{Form, Moments, Samples};

use crate::support::{normals, random};

#[test]
fn merged_moments_match_the_two_pass_formula() {
    for (seed, form) in (0..60).zip([Form::Gram, Form::Factor].into_iter().cycle()) {
        let mut random = random(seed);
        let (rows, features) = (random.random_range(2..700), random.random_range(1..12));
        // Values on a coarse grid, so that adding the offset rounds nothing.
        let centred = (normals(&mut random, (rows, features + 1)) * 1024.0).round() / 1024.0;
        let (x, y) = (&centred.slice(s![.., ..features]) + 1e9, centred.slice(s![.., features..]));
        let weights: Vec<f64> = (0..rows).map(|_| random.random_range(0.5..2.0)).collect();

        let (mut merged, mut start) = (Moments::empty(features, 1, form), 0);
        while start < rows {
            let end = random.random_range(start + 1..=rows);
            let part =
                Samples::new(x.slice(s![start..end, ..]), y.slice(s![start..end, ..])).unwrap();
            merged
                .merge(&Moments::of(&part.weighted(&weights[start..end]).unwrap(), form).unwrap())
                .unwrap();
            start = end;
        }

        let shares = Array1::from(weights.clone()) / weights.iter().sum::<f64>();
        let means = shares.dot(&centred);
        let deviations = &centred - &means;
        let covariance = (&deviations.t() * &shares).dot(&deviations);
        let offsets = concatenate![Axis(0), Array1::from_elem(features, 1e9), [0.0]];
        assert_eq!(merged.rows(), rows);
        assert_abs_diff_eq!(merged.covariance(), covariance, epsilon = 1e-13);
        assert_abs_diff_eq!(merged.summary().means, means + offsets, epsilon = 2e-7);
    }
}
