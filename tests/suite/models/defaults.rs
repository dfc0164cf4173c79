//! The defaults, on the inputs that are hardest on them.

use approx::{assert_abs_diff_eq, assert_relative_eq};
use ndarray::{Array1, Array2, Axis, array, s};
use rand::Rng;
use risk_data::{ColumnRoles, Part, ReadOptions, Splitting};
use risk_fit::{Dataset, Estimator, FitError, LossKind, Sweep};
use risk_optim::{Descent, Duration, Method, OptimError};

use crate::support::{LOSSES, input, largest, normals, problem, random, read, table};

/// In a balanced table each code's effect is its mean less the grand mean. The least norm shares
/// that equally between the code and its name. The Hessian's least non-zero eigenvalue is 2/levels.
#[test]
fn a_code_beside_its_name_gets_the_least_norm() {
    for levels in [64, 70, 71, 90, 128, 150] {
        let y = |row: usize| (row * row % 17) as f64;
        let text = table("code,name,year,y", 3 * levels, |row| {
            format!("c{0:03},n{0:03},t{1},{2}", row % levels, row / levels, y(row))
        });
        let dataset = read(text, "y").unwrap().0;
        let model = Estimator::default().fit(&dataset, 0.0).unwrap().model;
        let means = Array2::from_shape_fn((3, levels), |(year, code)| y(year * levels + code))
            .mean_axis(Axis(0))
            .unwrap();
        let halves = (&means - means.mean().unwrap()) / 2.0;
        assert_abs_diff_eq!(model.weights().slice(s![0, ..levels]), halves, epsilon = 1e-9);
        assert_abs_diff_eq!(
            model.weights().slice(s![0, levels..2 * levels]),
            halves,
            epsilon = 1e-9
        );
        let landscape = Estimator::default().check(&dataset, 0.0).unwrap().landscape;
        assert_eq!(landscape.rank, Some(levels + 2));
        assert_relative_eq!(
            landscape.strong_convexity.unwrap().value,
            2.0 / levels as f64,
            max_relative = 1e-9
        );
    }
}

#[test]
fn a_level_with_n_rows_is_shrunk_by_n_over_n_plus_lambda_rows() {
    let text = table("kind,y", 100, |row| format!("{},5", if row == 0 { "rare" } else { "usual" }));
    let estimator = Estimator { bias: false, ..Estimator::default() };
    for descent in [None, Some(Descent::new(Method::Nesterov))] {
        let model = Estimator { descent, ..estimator }
            .fit(&read(&*text, "y").unwrap().0, 0.1)
            .unwrap()
            .model;
        assert_abs_diff_eq!(
            model.weights(),
            array![[5.0 / 11.0, 5.0 * 99.0 / 109.0]],
            epsilon = 1e-4
        );
    }
}

#[test]
fn a_useless_text_column_costs_little() {
    let mut random = random(0);
    let mut rows = |count| {
        table("x,kind,y", count, |_| {
            let [x, noise] = normals(&mut random, (1, 2)).row(0).to_vec()[..] else {
                unreachable!()
            };
            format!("{x},k{},{}", random.random_range(0..150), 3.0 * x + noise)
        })
    };
    let outcome = Sweep::ridge().test_share(0.0).run(&read(rows(400), "y").unwrap().0).unwrap();
    let scored = outcome.model().score_table(input(rows(5000)), None, &ReadOptions::default());
    assert!(scored.unwrap().scores.error.value < 1.2, "the noise alone gives 1");
}

#[test]
fn wild_targets_do_not_move_hubers_delta() {
    for (wild_rows, size, noise) in
        [(1, 1e6, 1.0), (50, 1e4, 1.0), (50, -1e9, 0.01), (50, 30.0, 1.0), (1, 1e15, 1.0)]
    {
        let x = normals(&mut random(1), (500, 1));
        let mut y = 2.0 * &x + noise * normals(&mut random(2), (500, 1));
        y.slice_mut(s![..wild_rows, ..]).fill(size);
        let model =
            Estimator::new(LossKind::Huber).fit(&Dataset::new(x, y).unwrap(), 0.0).unwrap().model;
        assert_relative_eq!(
            model.settings().estimator.loss.get(&risk_fit::Huber::DELTA).unwrap(),
            1.345 * noise,
            max_relative = 0.2
        );
        assert_abs_diff_eq!(model.weights()[[0, 0]], 2.0, epsilon = 0.2 * noise);
    }
}

#[test]
fn a_column_that_varies_only_by_rounding_is_constant() {
    for (loss, l1_ratio) in LOSSES.iter().copied().flat_map(|loss| [(loss, 0.0), (loss, 1.0)]) {
        let (mut x, y) = problem(1, (80, 3), loss, 0.0);
        x.column_mut(1).assign(&y.mapv(|y| 1e9 * (1.0 + f64::EPSILON * y.min(4.0).round())));
        let estimator = Estimator { l1_ratio, ..Estimator::new(loss) };
        let model = estimator.fit(&Dataset::new(x, y).unwrap(), 0.01).unwrap().model;
        assert_eq!(largest(model.weights().column(1)), 0.0, "{loss:?}");
    }
}

#[test]
fn poisson_errors_are_deviances() {
    // The rates are 2 and 8, and the baseline's is 5.
    let dataset = read("x,y\n0,0\n0,4\n1,8\n1,8\n", "y").unwrap().0;
    let scores = Estimator::new(LossKind::Poisson)
        .fit(&dataset, 0.0)
        .unwrap()
        .model
        .score(&dataset)
        .unwrap();
    let (own, baseline) = (2.0 * 2_f64.ln(), 2.0 * 0.8_f64.ln() + 8.0 * 1.6_f64.ln());
    assert_abs_diff_eq!(scores.error.value, own, epsilon = 1e-9);
    assert_abs_diff_eq!(scores.error_explained().unwrap(), 1.0 - own / baseline, epsilon = 1e-9);

    let twice = Dataset::new(
        array![[0.0], [0.0], [1.0], [1.0]].select(Axis(0), &[0, 1, 2, 3, 0, 1, 2, 3]),
        array![0.0, 4.0, 8.0, 8.0, 0.0, 4.0, 8.0, 8.0],
    );
    let twice = twice.unwrap().with_folds(&[0, 0, 0, 0, 1, 1, 1, 1]).unwrap();
    let outcome = Sweep::new(Estimator::new(LossKind::Poisson)).lambdas([0.0]).run(&twice).unwrap();
    assert_abs_diff_eq!(outcome.best.validation_error.value, own, epsilon = 1e-9);
    assert_abs_diff_eq!(outcome.best.train_error, own, epsilon = 1e-9);
    assert_abs_diff_eq!(outcome.bias_only.value, baseline, epsilon = 1e-9);
}

#[test]
fn no_grid_ends_while_its_curve_is_falling() {
    for seed in 0..10 {
        let x = normals(&mut random(seed), (60, 70));
        let y = (2.5 * &x.column(0) + 1.5 * &x.column(1) + 3.0).exp().round();
        let estimator = Estimator { l1_ratio: 1.0, ..Estimator::new(LossKind::Poisson) };
        let path = Sweep::new(estimator)
            .folds(3)
            .test_share(0.0)
            .run(&Dataset::new(x, y).unwrap())
            .unwrap()
            .path;
        let errors: Vec<f64> = path.iter().map(|point| point.validation_error.value).collect();
        assert!(errors[errors.len() - 1] > 0.999 * errors[errors.len() - 2], "seed {seed}");
    }
}

#[test]
fn groups_are_dealt_so_that_each_part_has_every_class() {
    for (ill_groups, seed) in
        [3, 6, 9].into_iter().flat_map(|ill| (0..20).map(move |seed| (ill, seed)))
    {
        let groups: Vec<usize> = (0..400).map(|row| row / 10).collect();
        let y: Array1<f64> = groups.iter().map(|&group| f64::from(group < ill_groups)).collect();
        let dataset = Dataset::new(Array2::zeros((400, 1)), y).unwrap();
        let dataset = dataset.with_groups(&groups).unwrap().with_classes().unwrap();
        let parts = dataset
            .split(Splitting::Folds { folds: 5, test: 0.2 }, seed)
            .unwrap()
            .0
            .parts()
            .unwrap();
        let (ill, well) = parts.split_at(10 * ill_groups);
        let spread = |parts: &[Part]| parts.iter().collect::<std::collections::BTreeSet<_>>().len();
        assert_eq!((spread(ill), spread(well)), (ill_groups.min(6), 6));
        assert!(ill.contains(&Part::Test));
    }
}

#[test]
fn targets_are_scored_by_name() {
    let dataset = |targets: [&str; 2]| {
        let roles = ColumnRoles {
            targets: targets.map(String::from).into(),
            features: Some(vec!["x".into()]),
            ..ColumnRoles::default()
        };
        Dataset::read(
            input("x,a,b,c\n1,2,30,0\n2,4,20,0\n4,8,0,1\n"),
            &roles,
            &ReadOptions::default(),
        )
        .unwrap()
        .0
    };
    let model = Estimator::default().fit(&dataset(["a", "b"]), 0.0).unwrap().model;
    assert!(model.score(&dataset(["b", "a"])).unwrap().error.value < 1e-20);
    assert!(matches!(model.score(&dataset(["a", "c"])), Err(FitError::OtherColumns)));
}

#[test]
fn a_lasso_may_fill_its_rows() {
    for seed in 0..20 {
        let x = normals(&mut random(seed), (100, 300));
        let x = (&x - x.mean_axis(Axis(0)).unwrap()) / x.std_axis(Axis(0), 0.0);
        let y =
            2.0 * &x.column(0) - x.column(1) + normals(&mut random(seed + 99), (100, 1)).column(0);
        for lambda in [1e-3, 1e-6] {
            let lasso = Estimator { l1_ratio: 1.0, ..Estimator::default() };
            let model =
                lasso.fit(&Dataset::new(x.view(), y.view()).unwrap(), lambda).unwrap().model;
            let pulls = (&y - &model.predict(&x).unwrap().column(0)).dot(&x) / (100.0 * lambda);
            for (pull, weight) in pulls.iter().zip(model.weights()) {
                assert!(if *weight == 0.0 {
                    pull.abs() <= 1.0 + 1e-6
                } else {
                    (pull - weight.signum()).abs() < 1e-6
                });
            }
        }
    }
}

#[test]
fn counted_steps_need_no_optimum() {
    let separable = read("x,y\n-1,0\n1,1\n", "y").unwrap().0;
    let descent = Descent {
        step_size: Some(1.0),
        duration: Duration::Steps(1),
        ..Descent::new(Method::GradientDescent)
    };
    let estimator = Estimator { descent: Some(descent), ..Estimator::new(LossKind::Logistic) };
    let certificate = estimator.fit(&separable, 0.0).unwrap().model.certificate();
    // The step gives w = ½, and the objective can come as near 0 as one likes.
    assert_abs_diff_eq!(certificate.objective(), (-0.5_f64).exp().ln_1p(), epsilon = 1e-15);
    assert!(certificate.gap_bound.unwrap() >= certificate.objective());
    assert!(estimator.check(&separable, 0.0).is_ok());
    let endless = Estimator { descent: Some(Descent::new(Method::GradientDescent)), ..estimator };
    assert!(matches!(endless.fit(&separable, 0.0), Err(FitError::Optim(OptimError::Separable))));
}

#[test]
fn a_wild_cell_is_named() {
    let text = table("z,x,y", 100, |row| {
        format!("{},{},{}", row % 3, if row == 40 { 99_999 } else { row % 4 }, 1 << (row % 4))
    });
    for (l1_ratio, seed) in
        [0.0, 1.0].into_iter().flat_map(|ratio| (0..8).map(move |seed| (ratio, seed)))
    {
        let sweep =
            Sweep::new(Estimator { l1_ratio, ..Estimator::new(LossKind::Poisson) }).seed(seed);
        let error = sweep.run(&read(&*text, "y").unwrap().0).unwrap_err();
        assert!(error.to_string().starts_with("line 42, column \"x\""), "{error}");
    }
}

#[test]
fn the_stated_limits_are_the_real_ones() {
    let model = Estimator::default()
        .fit(&read("x,y\n9e119,1\n-9e119,3\n", "y").unwrap().0, 0.0)
        .unwrap()
        .model;
    assert_relative_eq!(model.weights()[[0, 0]], -1.0 / 9e119, max_relative = 1e-14);
    let wide = Dataset::new(
        normals(&mut random(0), (10, 6000)),
        Array1::from_shape_fn(10, |row| 1.0 + row as f64),
    );
    let refusal = Estimator::new(LossKind::Poisson).fit(&wide.unwrap(), 0.0);
    assert!(matches!(
        refusal,
        Err(FitError::Optim(OptimError::TooManyParameters { parameters: 6001, .. }))
    ));
}
