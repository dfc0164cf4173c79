//! Curves, products and words.

use approx::assert_abs_diff_eq;
use ndarray::{Array1, Array2};
use ndarray_rand::rand_distr::StandardNormal;
use rand::Rng;
use risk_data::features::Coded;
use risk_data::terms::Term;
use risk_data::{ColumnError, ColumnRoles, DataError, Dataset, ReadOptions};
use risk_fit::{Estimator, LossKind, Model, Pick, Sweep, TermRequest};

use crate::support::{LOSSES, input, on_threads, predictions, random, read, solve, table};

const AUTO: TermRequest = TermRequest {
    smooth: Pick::AUTO,
    interact: Pick::AUTO,
    seeks_triples: true,
    bands: Pick { named: Vec::new(), auto: false },
};

/// Columns a, b and c from −2 to 2, and a kind. `target` is given those, and standard normal noise.
fn made(seed: u64, rows: usize, target: impl Fn([f64; 3], usize, f64) -> f64) -> String {
    let mut random = random(seed);
    table("a,b,c,kind,y", rows, |_| {
        let ([a, b, c], kind) =
            ([0; 3].map(|_| random.random_range(-2.0..2.0)), random.random_range(0..3));
        format!(
            "{a},{b},{c},{},{}",
            ["p", "q", "r"][kind],
            target([a, b, c], kind, random.sample(StandardNormal))
        )
    })
}

fn curved([a, b, c]: [f64; 3], kind: usize, noise: f64) -> f64 {
    2.0 * (2.0 * a).sin() + b * [1.5, 0.0, -1.5][kind] + c + 0.5 * noise
}

fn with(text: &str, request: TermRequest) -> Dataset<'static> {
    read(text, "y").unwrap().0.with_terms(request).unwrap()
}

fn product(first: &str, second: &str) -> TermRequest {
    TermRequest {
        interact: Pick { named: vec![vec![first.into(), second.into()]], auto: false },
        ..TermRequest::default()
    }
}

fn terms(model: &Model) -> Vec<String> {
    let name = |term: &Term| term.axes().map(|axis| &*axis.column).collect::<Vec<_>>().join(":");
    model.encoding().terms.terms.iter().map(name).collect()
}

#[test]
fn auto_finds_the_terms_that_made_the_table_and_their_shapes() {
    let dataset = with(&made(0, 4000, curved), AUTO);
    let outcome = Sweep::ridge().run(&dataset).unwrap();
    let model = outcome.model();
    assert!(
        ["a", "b:kind"].iter().all(|term| terms(model).contains(&term.to_string())),
        "{:?}",
        terms(model)
    );
    // The noise has a variance of 0.25.
    assert_abs_diff_eq!(outcome.test.as_ref().unwrap().error.value, 0.25, epsilon = 0.03);
    let effects = model.effects(&dataset).unwrap();
    let of = |column: usize| {
        effects
            .iter()
            .find(|effect| effect.first.column == column && effect.second.is_none())
            .unwrap()
    };
    for (column, truth) in
        [(0, (|a| 2.0 * (2.0 * a).sin()) as fn(f64) -> f64), (1, |_| 0.0), (2, |c| c)]
    {
        for (cell, value) in of(column).first.cells.iter().zip(&of(column).values) {
            let Coded::Number(number) = *cell else { panic!("{cell:?}") };
            assert_abs_diff_eq!(*value, truth(number), epsilon = 0.25);
        }
    }
}

#[test]
fn a_product_at_zero_is_least_squares_on_the_product() {
    let text = made(1, 200, |[a, b, _], _, noise| a * b + noise);
    let dataset = read(&*text, "y").unwrap().0;
    let arrays = dataset.all().to_arrays().unwrap();
    // The levels stand in for the bias.
    let x = Array2::from_shape_fn((200, 7), |(row, column)| {
        if column < 6 { arrays.x[[row, column]] } else { arrays.x[[row, 0]] * arrays.x[[row, 1]] }
    });
    let weights = solve(x.t().dot(&x), x.t().dot(&arrays.y.column(0)));
    let model = Estimator::default().fit(&with(&text, product("b", "A")), 0.0).unwrap().model;
    assert_eq!(model.features().last().unwrap(), "a × b");
    assert_abs_diff_eq!(model.weights()[[0, 6]], weights[6], epsilon = 1e-9);
    assert_abs_diff_eq!(
        Array1::from(predictions(&model, &text).unwrap()),
        x.dot(&weights),
        epsilon = 1e-9
    );
}

#[test]
fn every_loss_is_certified_and_its_saved_model_has_the_risk_that_was_fitted() {
    for &loss in LOSSES {
        let text = made(2, 500, |numbers, kind, noise| {
            let score = 0.5 * curved(numbers, kind, noise);
            match loss {
                LossKind::Logistic => f64::from(score > 0.0),
                LossKind::Softmax => f64::from(score > -0.5) + f64::from(score > 0.5),
                LossKind::Poisson | LossKind::Tweedie | LossKind::NegativeBinomial => {
                    score.exp().floor()
                }
                LossKind::Gamma => score.exp(),
                _ => score,
            }
        });
        for l1_ratio in [0.0, 1.0] {
            let fitted = Estimator { l1_ratio, ..Estimator::new(loss) }
                .fit(&with(&text, AUTO), 1e-3)
                .unwrap();
            let model = Model::from_json(fitted.model.to_json()).unwrap();
            assert!(
                terms(&model).contains(&"a".to_owned())
                    && model.certificate().gap_bound.unwrap() < 1e-9,
                "{loss:?}"
            );
            let error = model
                .score_table(input(&*text), None, &ReadOptions::default())
                .unwrap()
                .scores
                .error
                .value;
            // A deviance also has a constant.
            if loss.description().link != risk_fit::Link::Log {
                assert_abs_diff_eq!(
                    error,
                    loss.description().error_scale * model.certificate().empirical_risk,
                    epsilon = 1e-9
                );
            }
        }
    }
}

#[test]
fn a_fold_has_no_say_in_its_own_terms() {
    // Fold 0 alone shows a × b, and so strongly that all rows together do. Every row shows the other two
    // products, which makes the search beat a plain model.
    let mut random = random(3);
    let text = table("a,b,c,fold,y", 600, |row| {
        let [a, b, c, noise]: [f64; 4] = [0; 4].map(|_| random.sample(StandardNormal));
        let own = if row % 2 == 0 { 6.0 * a * b } else { 0.0 };
        format!("{a},{b},{c},{},{}", row % 2, noise + own + (12.0 * a + 8.0 * b) * c)
    });
    let roles = ColumnRoles { fold: Some("fold".into()), ..ColumnRoles::target("y") };
    let sweep = |request: TermRequest| {
        let dataset = Dataset::read(input(&*text), &roles, &ReadOptions::default()).unwrap().0;
        Sweep::ridge().lambdas([1e-3]).run(&dataset.with_terms(request).unwrap()).unwrap()
    };
    let found = sweep(TermRequest { interact: Pick::AUTO, ..TermRequest::default() });
    assert_eq!(terms(found.model()), ["a:c", "b:c", "a:b"]);
    // Six weights where it was trained on, and five where it was held out.
    assert_eq!(found.best.nonzero_weights, 5.5);
}

#[test]
fn a_large_table_gets_its_true_pair_and_next_to_none_by_chance() {
    let mut random = random(5);
    let text = table("a,b,c,d,e,f,g,h,i,j,k,l,y", 60_000, |_| {
        let x: [f64; 12] = std::array::from_fn(|_| random.sample(StandardNormal));
        let y = x[0] * x[1] + random.sample::<f64, _>(StandardNormal);
        format!("{},{y}", x.map(|value| format!("{value:.3}")).join(","))
    });
    let request = TermRequest { interact: Pick::AUTO, ..TermRequest::default() };
    let found = terms(Sweep::ridge().run(&with(&text, request)).unwrap().model());
    assert!(found.contains(&"a:b".to_string()) && found.len() <= 2, "{found:?}");
}

#[test]
fn a_line_is_the_fallback() {
    let straight = made(4, 1000, |[a, b, c], _, noise| a - b + 0.5 * c + noise);
    let error =
        |request| Sweep::ridge().run(&with(&straight, request)).unwrap().test.unwrap().error.value;
    assert!(error(AUTO) < 1.01 * error(TermRequest::default()));
}

#[test]
fn beyond_its_range_a_curve_keeps_the_slope_of_its_edge() {
    // The slopes are 3 and 0 at the two edges, and the first would turn round if it took the mean slope.
    let kinked = |a: f64| (-3.0 * a).max(0.0).min(3.0 * (a + 2.0));
    let mut random = random(5);
    let text = table("a,y", 3000, |_| {
        let a = random.random_range(-2.0..2.0);
        format!("{a},{}", kinked(a) + 0.05 * random.sample::<f64, _>(StandardNormal))
    });
    let model = Estimator::default().fit(&with(&text, AUTO), 1e-5).unwrap().model;
    let far = predictions(&model, "a\n-4\n-3\n3\n4\n").unwrap();
    assert_abs_diff_eq!(far[..], [-6.0, -3.0, 0.0, 0.0], epsilon = 0.25);
}

#[test]
fn a_number_that_is_really_a_code_gets_a_value_for_each() {
    let effect = |code: usize| ((code * code) as f64).sin();
    let mut random = random(7);
    let text = table("k,y", 4000, |row| {
        format!(
            "{},{}",
            row % 100,
            effect(row % 100) + 0.1 * random.sample::<f64, _>(StandardNormal)
        )
    });
    let model = Sweep::ridge().run(&with(&text, AUTO)).unwrap().model().clone();
    let found = predictions(&model, &table("k", 100, |code| code.to_string())).unwrap();
    assert_abs_diff_eq!(found[..], Vec::from_iter((0..100).map(effect))[..], epsilon = 0.1);
}

#[test]
fn a_pair_of_levels_that_training_lacked_gets_their_own_effects() {
    let mut random = random(8);
    let text = table("a,b,y", 800, |row| {
        let [a, b] = [row % 8 / 3, row % 8 % 3];
        format!("a{a},b{b},{}", (a + b * b) as f64 + 0.1 * random.sample::<f64, _>(StandardNormal))
    });
    let outcome = Sweep::ridge().run(&with(&text, product("a", "b"))).unwrap();
    assert_abs_diff_eq!(
        predictions(outcome.model(), "a,b\na2,b2\n").unwrap()[0],
        6.0,
        epsilon = 0.1
    );
}

#[test]
fn threads_and_streaming_change_no_term() {
    let dataset = with(&made(6, 9000, curved), AUTO);
    let swept = |threads: usize| {
        on_threads(threads, || Sweep::ridge().run(&dataset).unwrap().model().to_json())
    };
    let expected = swept(1);
    assert!(swept(3) == expected);
    dataset.set_streamed(true).unwrap();
    assert!(swept(2) == expected);
}

#[test]
fn words_are_folded_weighted_by_rarity_and_of_unit_length() {
    let text = "note,y\n\"Good, GOOD ﬁsh\",4\ngood dog,3\nfish don’t,1\nDon't good,2\n,0\n";
    let roles = ColumnRoles { words: vec!["note".into()], ..ColumnRoles::target("y") };
    let (dataset, _) = Dataset::read(input(text), &roles, &ReadOptions::default()).unwrap();
    let model =
        Model::from_json(Estimator::default().fit(&dataset, 0.1).unwrap().model.to_json()).unwrap();
    assert_eq!(model.features(), ["note~don't", "note~fish", "note~good"]);

    let [rare, common] = [2.0, 3.0].map(|rows: f64| 1.0 + (6.0 / (1.0 + rows)).ln());
    let mut x = ndarray::array![
        [0.0, rare, (1.0 + 2_f64.ln()) * common],
        [0.0, 0.0, common],
        [rare, rare, 0.0],
        [rare, 0.0, common],
        [0.0, 0.0, 0.0]
    ];
    x.rows_mut().into_iter().take(4).for_each(|mut row| row /= row.dot(&row).sqrt());
    let (centred, y) =
        (&x - &x.mean_axis(ndarray::Axis(0)).unwrap(), ndarray::array![2.0, 1.0, -1.0, 0.0, -2.0]);
    let weights =
        solve(centred.t().dot(&centred) + 0.5 * Array2::<f64>::eye(3), centred.t().dot(&y));
    assert_abs_diff_eq!(model.weights().row(0), weights, epsilon = 1e-10);
    let found = predictions(&model, "note\nfish good. Good!\nnothing known\n").unwrap();
    assert_abs_diff_eq!(
        found[..],
        [centred.row(0).dot(&weights) + 2.0, centred.row(4).dot(&weights) + 2.0],
        epsilon = 1e-10
    );
}

#[test]
fn a_request_must_suit_the_columns() {
    let refusal =
        |request| read(made(7, 50, curved), "y").unwrap().0.with_terms(request).unwrap_err();
    let smooth = |name: &str| TermRequest {
        smooth: Pick { named: vec![name.into()], auto: false },
        ..TermRequest::default()
    };
    assert!(matches!(refusal(smooth("kind")), DataError::Column(ColumnError::NotSmoothable(_))));
    assert!(matches!(refusal(smooth("y")), DataError::Column(ColumnError::NotAFeature { .. })));
    assert!(matches!(refusal(product("a", "a")), DataError::InvalidSetting { .. }));
    let wide = table("u,v,y", 3000, |row| format!("u{},v{},{row}", row % 601, row % 599));
    assert!(
        Estimator::default()
            .fit(&with(&wide, product("u", "v")), 1.0)
            .unwrap_err()
            .to_string()
            .contains("250000")
    );
}

#[test]
fn at_zero_each_level_of_a_named_product_has_its_own_least_squares_line() {
    let mut random = random(9);
    let rows: Vec<(usize, f64, f64)> = (0..600)
        .map(|row| {
            let x = random.random_range(0.0..1.0);
            (
                [0, 1, 2][usize::from(row < 60) + usize::from(row < 20)],
                x,
                x + random.sample::<f64, _>(StandardNormal),
            )
        })
        .collect();
    let text =
        table("kind,x,y", 600, |row| format!("k{},{},{}", rows[row].0, rows[row].1, rows[row].2));
    let model = Estimator::default().fit(&with(&text, product("x", "kind")), 0.0).unwrap().model;
    for kind in 0..3 {
        let (x, y): (Vec<f64>, Vec<f64>) =
            rows.iter().filter(|row| row.0 == kind).map(|row| (row.1, row.2)).unzip();
        let centred = Array1::from(x.clone()) - Array1::from(x).mean().unwrap();
        let slope = centred.dot(&Array1::from(y)) / centred.dot(&centred);
        let found = predictions(&model, &format!("kind,x\nk{kind},0\nk{kind},1\n")).unwrap();
        assert_abs_diff_eq!(found[1] - found[0], slope, epsilon = 1e-8);
    }
}
