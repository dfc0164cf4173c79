//! Counts that vary more than Poisson's, and sweeps of quantiles.

use ndarray_rand::rand_distr::{Gamma, Poisson, StandardNormal};
use rand::Rng;
use risk_fit::{LossKind, Metrics, NegativeBinomial, Verdict};
use serde_json::json;

use super::{fitted, run};
use crate::support::{random, table};

/// With the log mean 1 + x.
fn counts(theta: Option<f64>) -> String {
    let mut random = random(2);
    table("x,y", 3000, |_| {
        let x = random.random::<f64>();
        let luck =
            theta.map_or(1.0, |theta| random.sample(Gamma::new(theta, theta.recip()).unwrap()));
        format!("{x},{}", random.sample(Poisson::new(luck * (1.0 + x).exp()).unwrap()))
    })
}

#[test]
fn a_sweep_ends_with_the_theta_of_a_fit_at_its_lambda() {
    let text = counts(Some(1.5));
    let swept =
        fitted(&text, json!({"target": "y", "loss": "negative-binomial", "folds": 5, "test": 0}));
    let alone = fitted(
        &text,
        json!({"target": "y", "loss": "negative-binomial", "lambda": swept.settings().lambda}),
    );
    let [own, other] = [swept, alone]
        .map(|model| model.settings().estimator.loss.get(&NegativeBinomial::THETA).unwrap());
    approx::assert_relative_eq!(own, other, max_relative = 1e-5);
    assert!((own - 1.5).abs() < 0.15, "{own}");
}

#[test]
fn only_overdispersed_counts_are_said_to_be() {
    let poisson = |text: &str| fitted(text, json!({"target": "y", "loss": "poisson"}));
    assert!(
        poisson(&counts(Some(1.5))).overdispersion().is_some_and(|own| (3.0..5.0).contains(&own))
    );
    assert_eq!(poisson(&counts(None)).overdispersion(), None);
    let even = table("x,y", 200, |row| format!("{},{}", row % 2, 3 + row % 4));
    let model = fitted(&even, json!({"target": "y", "loss": "negative-binomial"}));
    assert_eq!(model.settings().loss(), LossKind::Poisson);
    approx::assert_abs_diff_eq!(model.weights()[[0, 0]], 1.25_f64.ln(), epsilon = 1e-8);
}

#[test]
fn a_search_finds_a_curve_that_only_an_upper_quantile_has() {
    let mut random = random(0);
    let text = table("x,noise,y", 4000, |_| {
        let (x, noise, luck) = (
            random.random_range(-2.0..2.0),
            random.random::<f64>(),
            random.sample::<f64, _>(StandardNormal),
        );
        format!("{x},{noise},{}", (0.2 + x * x) * luck)
    });
    let solution = run(
        &text,
        json!({"target": "y", "loss": "quantile", "quantile": 0.9, "auto": true, "folds": 5}),
    )
    .unwrap();
    let test = solution.outcome().unwrap().test.as_ref().unwrap();
    let Metrics::Regression(targets) = &test.metrics else { panic!() };
    assert_eq!(test.comparison.verdict, Verdict::Better);
    assert!((targets[0].share_below - 0.9).abs() < 0.035 && test.overshoot.is_none());
    // The true curve loses φ(1.28) times the mean spread, which is 0.269.
    assert!(test.error.value < 0.29, "{:?}", test.error);
}

#[test]
fn no_step_size_is_vouched_for_at_a_kink() {
    let error =
        run(&counts(None), json!({"target": "y", "loss": "quantile", "solver": "gd"})).unwrap_err();
    assert!(error.to_string().contains("kink"), "{error}");
}

#[test]
fn a_quantile_of_mostly_zeros_rests_on_them() {
    let text = crate::support::table("x,y", 500, |row| {
        format!("{},{}", row % 7, if row % 5 == 0 { 1 + row % 3 } else { 0 })
    });
    let dataset = crate::support::read(&*text, "y").unwrap().0;
    for quantile in [0.1, 0.7] {
        let loss = risk_fit::LossSpec::from(risk_fit::LossKind::Quantile);
        let loss = loss.with(&risk_core::Quantile::QUANTILE, quantile).unwrap();
        let model = risk_fit::Estimator::new(loss).fit(&dataset, 0.0).unwrap().model;
        assert_eq!(model.weights()[[0, 0]], 0.0);
        let scored = model.score_table(crate::support::input(&*text), None, &Default::default());
        let risk_fit::Metrics::Regression(targets) = scored.unwrap().scores.metrics else {
            panic!()
        };
        assert_eq!((targets[0].share_below, targets[0].share_equal), (0.0, 0.8));
    }
}
