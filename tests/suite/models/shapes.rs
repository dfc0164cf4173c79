//! Effects of a given shape: monotone, or level within bands.

use approx::assert_abs_diff_eq;
use ndarray_rand::rand_distr::StandardNormal;
use rand::Rng;
use risk_data::ReadOptions;
use risk_fit::spec::Options;
use risk_fit::{FitError, Job, Model, Spec};
use serde_json::{Value, json};

use crate::support::{input, predictions, random, table};

fn fit(text: &str, settings: Value) -> Result<Model, FitError> {
    let mut options: Options = serde_json::from_value(settings).unwrap();
    options.set("target", "y");
    let job = Job::read(input(text), Spec::fit(&mut options)?)?;
    Ok(job.run(|_| {})?.model().unwrap().clone())
}

fn scores(model: &Model, text: &str) -> Vec<f64> {
    let mut scores = Vec::new();
    let done = model.predict_table(input(text), &[], &ReadOptions::default(), |prediction, _| {
        scores.push(prediction.scores[0]);
        Ok::<(), FitError>(())
    });
    done.unwrap();
    scores
}

/// Waves in a, b and c, which go both ways and depend on each other and on the kind.
fn wavy(seed: u64, link: impl Fn(f64) -> f64) -> String {
    let mut random = random(seed);
    table("a,b,c,kind,y", 1500, |row| {
        let [a, b, c] = [0; 3].map(|_| random.random_range(-2.0..2.0_f64));
        let kind = row % 3;
        let score = (3.0 * a).sin() + a * (kind as f64 - 0.5) + a * b + b * c - b + a * c.cos();
        let noise: f64 = random.sample(StandardNormal);
        let c = if row % 20 == 0 { String::new() } else { c.to_string() };
        format!("{a},{b},{c},k{kind},{}", link(0.5 * (score + noise)))
    })
}

#[test]
fn the_score_keeps_its_direction_through_interactions_and_beyond_the_range() {
    let steps: Vec<f64> = (-40..=40).map(|step| f64::from(step).powi(3) / 8000.0).collect();
    let links: [(_, fn(_) -> _); 3] =
        [("squared", |z| z), ("logistic", |z| f64::from(z > 0.0)), ("gamma", f64::exp)];
    let requests = [
        json!({"auto": true}),
        json!({"smooth": "a,b,c", "interact": "a:b,a:c,b:c,a:kind,b:kind", "l1_ratio": 0.5}),
        json!({"interact": "a:b,a:c,b:kind"}),
        json!({"smooth": "a,b,c", "interact": "a:b:c,a:c:kind"}),
        json!({"bands": "auto", "interact": "a:b,a:c,b:c,a:kind"}),
    ];
    for (seed, (loss, link)) in (0..).zip(links) {
        for mut settings in requests.clone() {
            settings["loss"] = loss.into();
            settings["lambda"] = 1e-3.into();
            settings["monotone"] = "a=up,b=down".into();
            let model = fit(&wavy(seed, link), settings.clone()).unwrap();
            assert!(model.encoding().terms.terms.iter().any(|term| term.second.is_some()));
            let model = Model::from_json(model.to_json()).unwrap();
            for other in ["-9", "-1.3", "0.1", "1.7", "9", ""] {
                for rest in ["-9,k0", "-0.7,k1", "1.1,k2", "9,new", ",", ",k0"] {
                    let along_a =
                        table("a,b,c,kind", 81, |row| format!("{},{other},{rest}", steps[row]));
                    let along_b =
                        table("a,b,c,kind", 81, |row| format!("{other},{},{rest}", -steps[row]));
                    for rows in [along_a, along_b] {
                        let found = scores(&model, &rows);
                        let rises = found.is_sorted_by(|a, b| b - a >= -1e-12 * a.abs().max(1.0));
                        assert!(rises, "{settings} {other},{rest}");
                    }
                }
            }
        }
    }
}

#[test]
fn with_little_penalty_a_curve_is_the_isotonic_regression() {
    // Pooling adjacent violators turns 1, 3, 2, 4, 7, 5, 3, 8 into these.
    let (means, pooled) = ([1, 3, 2, 4, 7, 5, 3, 8], [1.0, 2.5, 2.5, 4.0, 5.0, 5.0, 5.0, 8.0]);
    for (word, sign) in [("up", 1), ("down", -1)] {
        let text = table("x,y", 160, |row| {
            format!("{},{}", row % 8, f64::from(sign * means[row % 8]) + (row / 8 % 2) as f64 - 0.5)
        });
        let settings = json!({"smooth": "x", "monotone": {"x": word}, "lambda": 1e-9});
        let model = fit(&text, settings).unwrap();
        let found = predictions(&model, &table("x", 8, |row| row.to_string())).unwrap();
        assert_abs_diff_eq!(found[..], pooled.map(|value| value * f64::from(sign)), epsilon = 1e-4);
    }
}

#[test]
fn what_could_get_around_it_is_refused() {
    let text = table("x,day,kind,y", 30, |row| {
        format!("{row},2021-01-{:02},k{},{}", row + 1, row % 2, row % 3)
    });
    for (settings, words) in [
        (json!({"monotone": "kind=up"}), "not text or dates"),
        (json!({"monotone": "day=up"}), "not text or dates"),
        (json!({"monotone": "x=sideways"}), "up or down"),
        (json!({"monotone": "x=up,X=down"}), "twice"),
        (json!({"monotone": "z=up"}), "\"z\""),
        (json!({"monotone": "x=up", "bounds": "x=-2:-1"}), "already limits"),
        (json!({"monotone": "x=up", "loss": "softmax"}), "no order"),
        (json!({"bands": "x", "smooth": "x"}), "without a curve"),
        (json!({"bands": "x", "no_bias": true}), "intercept"),
        (json!({"bands": "day"}), "not a date"),
        (json!({"bands": "kind"}), "kind"),
        (json!({"bands": "x", "solver": "gd"}), "solver"),
        (json!({"bands": "x", "bounds": "x=1:"}), "has bounds"),
        (json!({"monotone": "x=up", "solver": "gd"}), "solver"),
    ] {
        let mut settings = settings;
        settings["lambda"] = 1.into();
        let error = fit(&text, settings).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
}

/// From a score and noise.
type Target = fn(f64, f64) -> String;

/// Ages from 18 to 79, whose effect steps at 25, 40 and 70. z goes with age and has a line, and u is noise.
fn tiers(rows: usize, target: Target) -> String {
    let mut random = random(1);
    table("age,z,u,y", rows, |_| {
        let age = random.random_range(18..80);
        let [z, u, noise]: [f64; 3] = [0; 3].map(|_| random.sample(StandardNormal));
        let z = z + f64::from(age) / 20.0;
        let effect =
            [(25, 2.0), (40, 0.5), (70, -1.0), (80, 1.0)].into_iter().find(|band| age < band.0);
        format!("{age},{z},{u},{}", target(effect.unwrap().1 + 0.5 * z - 1.0, noise))
    })
}

#[test]
fn bands_are_cut_where_the_effect_steps_and_noise_gets_none() {
    let targets: [(_, Target); 5] = [
        ("squared", |z, noise| (z + noise).to_string()),
        ("squared", |z, noise| (1e9 * (z + noise)).to_string()),
        ("gamma", |z, noise| (z + 0.5 * noise).exp().to_string()),
        ("logistic", |z, noise| (z + noise > 0.0).to_string()),
        ("softmax", |z, noise| format!("c{}", (z + noise).round().clamp(-1.0, 1.0) + 1.0)),
    ];
    for (loss, target) in targets {
        let settings = json!({"bands": "age,u", "loss": loss, "lambda": 1e-4});
        let model = fit(&tiers(4000, target), settings).unwrap();
        assert_eq!(model.encoding().bands("age").unwrap(), [18.0, 25.0, 40.0, 70.0], "{loss}");
        let rows = "age,z,u\n0,0,0\n24.9,0,9\n25,0,0\n39,0,-9\n70,0,0\n200,0,0\n";
        let found = scores(&model, rows);
        assert!(found.chunks(2).all(|pair| pair[0] == pair[1]) && found[1] != found[2], "{loss}");
    }
}

#[test]
fn with_little_penalty_a_band_predicts_its_mean() {
    let text = table("x,y", 400, |row| {
        format!("{},{}", row / 4, [3.0, -1.0][usize::from(row >= 120)] + [0.5, -0.5][row % 2])
    });
    let model = fit(&text, json!({"bands": "x", "lambda": 1e-10, "base": "x=77"})).unwrap();
    let found = predictions(&model, "x\n29\n30\n").unwrap();
    assert_abs_diff_eq!(found[..], [3.0, -1.0], epsilon = 1e-6);
    let changes: Vec<f64> = model.weight_table().iter().map(|row| row.changes[0]).collect();
    assert_abs_diff_eq!(changes[..], [-1.0, 4.0, 0.0], epsilon = 1e-6);
}

/// The bands of x, which runs from 0 to 100, in rows with a weight and a kind.
fn starts(seed: u64, target: impl Fn(f64, usize, f64) -> f64, mut settings: Value) -> Vec<f64> {
    let mut random = random(seed);
    let text = table("x,kind,w,y", 4000, |row| {
        let [spread, noise]: [f64; 2] = [0; 2].map(|_| random.sample(StandardNormal));
        let x = random.random_range(0.0..100.0);
        format!("{x},k{},{},{}", row % 2, (1.5 * spread).exp(), target(x, row % 2, noise))
    });
    settings["bands"] = "x".into();
    settings["lambda"] = 1e-4.into();
    fit(&text, settings).unwrap().encoding().bands("x").unwrap_or_default().to_vec()
}

#[test]
fn no_cut_is_needless_and_none_that_was_named_is_lost() {
    for seed in 0..4 {
        assert_eq!(starts(seed, |_, _, noise| noise, json!({"row_weights": "w"})), [0.0; 0]);
        assert_eq!(starts(seed, |x, _, _| f64::from(x > 37.0), json!({})).len(), 2);
        let valley =
            |x: f64, _, noise| 2.0 * f64::from(x < 30.0) + 9.0 * f64::from(x > 60.0) + noise;
        assert_eq!(starts(seed, valley, json!({"monotone": "x=up"})).len(), 2);
        let crossed = |x: f64, kind, noise| f64::from((x > 50.0) == (kind == 0)) + noise;
        assert!(starts(seed, crossed, json!({"interact": "x:kind"})).len() > 1);
    }
}

#[test]
fn a_rare_flag_is_a_band_and_a_large_penalty_shrinks_it() {
    let text = table("x,y", 4000, |row| {
        format!("{},{}", u8::from(row < 8), 50.0 * f64::from(row < 8) + (row % 2) as f64)
    });
    let step = |lambda: f64| {
        let model = fit(&text, json!({"bands": "auto", "lambda": lambda})).unwrap();
        let found = predictions(&model, "x\n0\n1\n").unwrap();
        found[1] - found[0]
    };
    assert_abs_diff_eq!(step(1e-10), 50.0, epsilon = 1e-3);
    assert!(step(1e3) < 0.5);
}
