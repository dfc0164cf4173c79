//! What each column adds to a row.

use approx::assert_abs_diff_eq;
use rand::Rng;
use risk_data::{ReadOptions, Value};
use risk_fit::{FitError, Model, Reasons};

use crate::support::{fit_of, input, random, table};

fn rows() -> String {
    let mut random = random(4);
    table("a,b,kind,note,y", 900, |_| {
        let (a, b, kind) =
            (random.random::<f64>(), random.random::<f64>(), random.random_range(0..3));
        let note = ["red fox", "old red hen", "old owl"][random.random_range(0..3)];
        let y = (6.0 * a).sin() + a * b * f64::from(kind) + f64::from(note.len() as u8) / 9.0;
        let b = if random.random_bool(0.1) { String::new() } else { b.to_string() };
        format!("{a},{b},k{kind},{note},{y}")
    })
}

fn fitted(text: &str, settings: &[(&'static str, &str)]) -> Model {
    fit_of(text, &[&[("lambda", "1e-4")], settings].concat())
}

type Explained = (f64, f64, Vec<f64>);

#[test]
fn the_base_is_the_mean_score_and_the_effects_make_up_the_rest() {
    let text = rows();
    let fresh =
        fitted(&text, &[("smooth", "a"), ("interact", "a:b:kind,a:kind"), ("words", "note")]);
    let loaded = Model::from_json(fresh.to_json()).unwrap();
    assert_eq!(loaded.to_json(), fresh.to_json());
    assert_eq!(loaded.training_importances(), fresh.training_importances());
    let [own, again] = [&fresh, &loaded].map(|model| {
        let (explainer, mut all) = (model.explainer(None).unwrap(), Vec::new());
        let each = |explained: &risk_fit::Explained, _: risk_data::table::Kept| {
            all.push((explained.score, explained.base, explained.effects.clone()));
            Ok::<(), FitError>(())
        };
        explainer.explain_table(input(&*text), &[], &ReadOptions::default(), each).unwrap();
        all
    });
    assert_eq!(own, again);
    let mean = |part: &dyn Fn(&Explained) -> f64| own.iter().map(part).sum::<f64>() / 900.0;
    assert_abs_diff_eq!(mean(&|row| row.0), own[0].1, epsilon = 1e-12);
    for (score, base, effects) in &own {
        assert_abs_diff_eq!(base + effects.iter().sum::<f64>(), score, epsilon = 1e-12);
    }
    for effect in 0..own[0].2.len() {
        assert_abs_diff_eq!(mean(&|row| row.2[effect]), 0.0, epsilon = 0.01);
    }
}

#[test]
fn a_product_of_centred_numbers_is_all_the_interaction_s() {
    let grid = |row: usize| [(row % 5) as f64 - 2.0, (row / 5 % 5) as f64 - 2.0];
    let text = table("a,b,y", 100, |row| {
        let [a, b] = grid(row);
        format!("{a},{b},{}", 7.0 - 3.0 * a + a * b)
    });
    let model = fitted(&text, &[("interact", "a:b"), ("lambda", "0")]);
    let explainer = model.explainer(None).unwrap();
    assert_eq!(explainer.names(), ["a", "b", "a × b"]);
    let row = explainer.explain_named(&[("b", 1.0.into()), ("a", 2.0.into())]).unwrap();
    assert_abs_diff_eq!(row.base, 7.0, epsilon = 1e-9);
    assert_abs_diff_eq!(row.effects[..], [-6.0, 0.0, 2.0], epsilon = 0.01);
    assert_eq!(explainer.reasons(&row, Reasons::Largest(2)), [0, 2]);
    assert_eq!(explainer.reasons(&row, Reasons::Raising(1)), [2]);
    assert_eq!(explainer.value(&row, 2), "2 × 1");
}

#[test]
fn a_missing_number_that_training_never_had_takes_the_band_of_the_mean() {
    let text = table("x,y", 600, |row| {
        format!("{},{}", row % 100, 9 * usize::from(row % 100 >= 90) + row % 7 / 6)
    });
    for settings in [&[("bands", "x")][..], &[("bands", "x"), ("monotone", "x=up")]] {
        let model = fitted(&text, settings);
        let at = |x: Value| model.predict_named(&[("x", x)]).unwrap().values[0];
        assert_eq!(at(Value::Missing), at(49.5.into()));
        assert!(at(95.0.into()) > at(Value::Missing) + 8.0);
    }
}
