//! Penalty factors, bounds and the L1 part by column, checked by code that shares nothing with the solvers.

use std::sync::Arc;

use ndarray::{Array1, Array2, Axis, aview1};
use rand::Rng;
use risk_core::{ElasticNet, GroupLasso, Logistic, SeparablePenalty};
use risk_data::{Arrays, ColumnRoles, Offset, OffsetKind, Pick, TermRequest};
use risk_fit::{Bounds, Dataset, Estimator, FitError, L1By, LossKind, Model, Sweep, WeightRules};
use risk_grad::Samples;
use risk_optim::{OptimError, Solver};

use crate::support::{
    LOSSES, largest, normals, plain_loss, plain_spec, problem, random, read_with, table, target_of,
};

/// Rows, numbers, and the levels of a second text column. Between them they reach every method.
const SHAPES: [(usize, usize, usize); 5] =
    [(150, 4, 5), (400, 12, 30), (90, 430, 3), (2300, 4, 700), (2100, 4, 2000)];

/// Numbers x0, x1, … of unlike scales, the text columns `few` and `many`, row weights and an offset.
fn made(
    seed: u64,
    (rows, numbers, levels): (usize, usize, usize),
    loss: LossKind,
) -> Dataset<'static> {
    let mut random = random(seed);
    let x = normals(&mut random, (rows, numbers)) + 0.7 * normals(&mut random, (rows, 1));
    let names: Vec<String> = (0..numbers).map(|number| format!("x{number}")).collect();
    let text = table(&format!("{},few,many,share,extra,y", names.join(",")), rows, |row| {
        let (few, many) = (row % 3, (levels as f64 * random.random::<f64>().powi(2)) as usize);
        let extra = random.random_range(-0.5..0.5);
        let score = 0.5 * x[[row, 0]] - 0.4 * x[[row, 1]]
            + 0.3 * x[[row, 2]]
            + 0.4 * few as f64
            + 0.5 * (many as f64).sin()
            + extra
            + random.random_range(-2.0..1.5);
        let cells: Vec<String> = (0..numbers)
            .map(|j| ((x[[row, j]] + 2.0) * [1.0, 10.0, 0.1][j % 3]).to_string())
            .collect();
        format!(
            "{},k{few},m{many},{},{extra},{}",
            cells.join(","),
            1 + row % 4,
            target_of(loss, score)
        )
    });
    let roles = ColumnRoles {
        features: Some([&names[..], &["few".to_owned(), "many".to_owned()]].concat()),
        categorical: vec!["many".to_owned()],
        row_weights: seed.is_multiple_of(2).then(|| "share".to_owned()),
        offset: (!seed.is_multiple_of(3) && loss != LossKind::Softmax)
            .then(|| Offset { column: "extra".to_owned(), kind: OffsetKind::Offset }),
        ..ColumnRoles::target("y")
    };
    read_with(text, &roles).unwrap()
}

fn rules(factors: &[(&str, f64)], bounds: &[(&str, Option<f64>, Option<f64>)]) -> WeightRules {
    WeightRules {
        penalty_factors: factors.iter().map(|&(name, factor)| (name.to_owned(), factor)).collect(),
        bounds: bounds
            .iter()
            .map(|&(name, lower, upper)| (name.to_owned(), Bounds { lower, upper }))
            .collect(),
        ..WeightRules::default()
    }
}

fn every_rule() -> [WeightRules; 6] {
    [
        WeightRules::default(),
        rules(&[("x0", 0.2), ("many", 3.0)], &[]),
        rules(&[("x1", 0.0), ("few", 0.0), ("x2", 5.0)], &[]),
        rules(
            &[],
            &[
                ("x0", None, Some(0.1)),
                ("x1", Some(0.0), None),
                ("x3", Some(0.05), Some(1.0)),
                ("few", Some(-0.1), Some(0.05)),
            ],
        ),
        WeightRules { non_negative: true, ..WeightRules::default() },
        rules(
            &[("x0", 0.0), ("x1", 0.0)],
            &[("x0", Some(0.0), None), ("x1", Some(0.0), None), ("many", Some(0.0), Some(0.2))],
        ),
    ]
}

fn estimator(loss: LossKind, l1_ratio: f64, l1_by: L1By) -> Estimator {
    Estimator { l1_ratio, l1_by, ..Estimator::new(plain_spec(loss)) }
}

const PENALTIES: [(f64, L1By); 5] = [
    (0.0, L1By::Feature),
    (0.5, L1By::Feature),
    (1.0, L1By::Feature),
    (0.5, L1By::Column),
    (1.0, L1By::Column),
];

/// The objective, and the largest violation of the optimality conditions on the standardised scale.
fn examine(model: &Model, dataset: &Dataset) -> (f64, f64) {
    let settings = model.settings();
    let Arrays { x, y, weights, offsets } = dataset.all().to_arrays().unwrap();
    let mut shares: Array1<f64> = weights.unwrap_or(vec![1.0; y.len()]).into();
    shares /= shares.sum();
    let centred = if settings.estimator.bias { &x - &shares.dot(&x) } else { x.clone() };
    let spreads = shares.dot(&centred.pow2()).sqrt();
    let columns: Vec<&str> =
        model.features().iter().map(|name| name.split('=').next().unwrap()).collect();
    let is_number = |j: usize| columns[j].starts_with('x');
    let unit =
        |j: usize| if is_number(j) && settings.estimator.standardize { spreads[j] } else { 1.0 };

    let mut slopes = x.dot(&model.weights().t()) + model.bias();
    let mut value = 0.0;
    for (row, mut scores) in slopes.outer_iter_mut().enumerate() {
        scores += offsets.as_ref().map_or(0.0, |offsets| offsets[row]);
        let (loss, slope) = plain_loss(settings.loss(), scores.view(), y[[row, 0]]);
        value += shares[row] * loss;
        scores.assign(&(shares[row] * slope));
    }
    let mut violation =
        if settings.estimator.bias { largest(&slopes.sum_axis(Axis(0))) } else { 0.0 };
    let gradient = slopes.t().dot(&centred);

    let all: Vec<(usize, usize)> =
        ndarray::indices((x.ncols(), slopes.ncols())).into_iter().collect();
    let by_column = settings.estimator.l1_by == L1By::Column;
    for group in all.chunk_by(|a, b| by_column && columns[a.0] == columns[b.0]) {
        let name = columns[group[0].0];
        let strength = settings.lambda * settings.rules.penalty_factors.get(name).unwrap_or(&1.0);
        let variance: f64 = group
            .iter()
            .filter(|&&(_, k)| k == 0)
            .map(|&(j, _)| (spreads[j] / unit(j)).powi(2))
            .sum();
        let l1 =
            strength * settings.estimator.l1_ratio * if by_column { variance.sqrt() } else { 1.0 };
        let l2 = strength * (1.0 - settings.estimator.l1_ratio);
        let Bounds { lower, upper } = settings.rules.bounds.get(name).copied().unwrap_or_default();
        let lower = if settings.rules.non_negative { Some(0.0) } else { lower };
        let length = group
            .iter()
            .map(|&(j, k)| (model.weights()[[k, j]] * unit(j)).powi(2))
            .sum::<f64>()
            .sqrt();
        value += l1 * length + 0.5 * l2 * length * length;
        let residuals = group.iter().map(|&(j, k)| {
            let weight = model.weights()[[k, j]];
            assert!(
                lower.is_none_or(|lower| weight >= lower)
                    && upper.is_none_or(|upper| weight <= upper)
            );
            let slope = gradient[[k, j]] / unit(j)
                + weight * unit(j) * (l2 + if length > 0.0 { l1 / length } else { 0.0 });
            let is_held =
                (Some(weight) == lower && slope > 0.0) || (Some(weight) == upper && slope < 0.0);
            if is_held { 0.0 } else { slope * slope }
        });
        let residual = residuals.sum::<f64>().sqrt() - if length > 0.0 { 0.0 } else { l1 };
        violation = violation.max(residual);
    }
    (value, violation)
}

fn assert_optimal(model: &Model, dataset: &Dataset, case: &str) {
    let ((value, violation), certificate) = (examine(model, dataset), model.certificate());
    assert!(violation < 2e-5, "{case}: violated by {violation}");
    assert!(
        (value - certificate.objective()).abs() < 1e-10,
        "{case}: {value} against {certificate:?}"
    );
    assert!(certificate.gap_bound.unwrap() < 1e-9, "{case}");
}

#[test]
fn the_optimality_conditions_hold() {
    let mut seeds = 0..;
    for &loss in LOSSES {
        for (rules, (l1_ratio, l1_by)) in every_rule()
            .into_iter()
            .flat_map(|rules| PENALTIES.map(|penalty| (rules.clone(), penalty)))
        {
            let seed: u64 = seeds.next().unwrap();
            let mut random = random(seed);
            let shape = SHAPES[random.random_range(0..SHAPES.len())];
            let dataset = made(seed, shape, loss).with_weight_rules(rules.clone());
            dataset.set_streamed(seed % 4 == 1).unwrap();
            let estimator = Estimator {
                bias: seed % 7 != 1,
                standardize: seed % 11 != 2,
                ..estimator(loss, l1_ratio, l1_by)
            };
            let lambda = 10_f64.powf(random.random_range(-3.3..-0.8));
            let case = format!(
                "{loss:?}, {l1_ratio} by {l1_by:?}, {shape:?}, seed {seed}, λ {lambda}, {rules:?}"
            );
            let model = estimator.fit(&dataset, lambda).expect(&case).model;
            assert_optimal(&model, &dataset, &case);
        }
    }
}

#[test]
fn bounds_hold_with_no_penalty() {
    for (seed, &loss) in (0..).zip(LOSSES) {
        for rules in every_rule().into_iter().skip(3) {
            let dataset = made(seed, (600, 5, 4), loss).with_weight_rules(rules);
            let case = format!("{loss:?}, {:?}", dataset.weight_rules());
            let model = estimator(loss, 0.0, L1By::Feature).fit(&dataset, 0.0).expect(&case).model;
            assert_optimal(&model, &dataset, &case);
        }
    }
}

#[test]
fn whole_paths_are_certified_and_start_where_the_first_penalised_weight_enters() {
    for (seed, (l1_ratio, l1_by)) in (0..30).zip(PENALTIES.into_iter().cycle()) {
        let (loss, rules) =
            (LOSSES[seed as usize % LOSSES.len()], every_rule()[seed as usize / 5].clone());
        let case = format!("{loss:?}, {l1_ratio} by {l1_by:?}, seed {seed}");
        let dataset = made(seed, SHAPES[[0, 1, 0, 2][seed as usize % 4]], loss)
            .with_weight_rules(rules.clone());
        let estimator = estimator(loss, l1_ratio, l1_by);
        let outcome = Sweep::new(estimator).folds(2).test_share(0.0).run(&dataset).expect(&case);
        assert!(
            !outcome
                .notices
                .iter()
                .any(|notice| matches!(notice, risk_fit::Notice::GridCutShort(_))),
            "{case}"
        );
        assert_optimal(outcome.model(), &dataset, &case);
        let moved = |lambda: f64| {
            let model = estimator.fit(&dataset, lambda).expect(&case).model;
            let is_penalised = |name: &str| {
                rules.penalty_factors.get(name.split('=').next().unwrap()) != Some(&0.0)
            };
            let home = |name: &str| {
                rules.bounds.get(name).and_then(|bounds| bounds.lower).unwrap_or(0.0).max(0.0)
            };
            let weights = model.weights();
            let mut features = model.features().iter().zip(weights.columns());
            features.any(|(name, weights)| {
                is_penalised(name) && weights.iter().any(|&weight| weight != home(name))
            })
        };
        let first = outcome.path[0].lambda;
        assert!(l1_ratio == 0.0 || (!moved(first) && moved(0.999 * first)), "{case}");
    }
}

#[test]
fn the_gap_bound_holds_on_runs_cut_short() {
    let mut stopped = 0;
    for seed in 0..60 {
        let (x, y) = problem(seed, (60, 6), LossKind::Logistic, 0.0);
        let samples = Samples::new(x.view(), y.view().insert_axis(Axis(1))).unwrap();
        let ratio = [0.0, 0.5, 1.0][seed as usize % 3];
        let penalty: Arc<dyn SeparablePenalty> = if seed % 2 == 0 {
            Arc::new(GroupLasso::new(1.0, ratio).unwrap())
        } else {
            Arc::new(ElasticNet::new(1.0, ratio).unwrap())
        };
        let open = [f64::NEG_INFINITY, f64::INFINITY];
        let solver = Solver {
            penalty,
            factors: vec![f64::from(seed % 5 < 2), 1.0, 1.0, 0.5, 2.0, 1.0],
            bounds: if seed % 4 < 2 {
                vec![[0.0, f64::INFINITY], open, [0.1, 0.3], open, open, [-0.2, 0.2]]
            } else {
                Vec::new()
            },
            blocks: vec![0, 1, 1, 1, 2, 2],
            ..Solver::default()
        };
        let least = solver.fit(&Logistic, &samples, 0.02).unwrap().value.total();
        for max_steps in 0..5 {
            let fit = match (Solver { max_steps, ..solver.clone() }).fit(&Logistic, &samples, 0.02)
            {
                Err(OptimError::NotCertified { best }) => *best,
                fit => fit.unwrap(),
            };
            let gap = fit.value.total() - least;
            stopped += usize::from(gap > 1e-6);
            assert!(fit.gap_bound.unwrap() >= gap - 1e-14, "seed {seed}, {max_steps} steps");
        }
    }
    assert!(stopped > 50, "the runs must really be short of the optimum");
}

#[test]
fn sparse_rows_give_the_dense_answer() {
    for (seed, (l1_ratio, l1_by)) in (0..).zip(PENALTIES) {
        let loss = LOSSES[seed as usize];
        let (x, y) = problem(seed, (200, 8), loss, 0.0);
        let x = x.mapv(|value| if value > 0.5 { value } else { 0.0 });
        let entries = || x.indexed_iter().filter(|(_, value)| **value != 0.0);
        let starts: Vec<usize> =
            (0..=200).map(|end| entries().filter(|((row, _), _)| *row < end).count()).collect();
        let (indices, values): (Vec<u32>, Vec<f64>) =
            entries().map(|((_, j), &value)| (j as u32, value)).unzip();
        let sparse = Dataset::sparse(
            risk_fit::SparseRows { starts: &starts, indices: &indices, values: &values },
            8,
            y.view(),
        );
        let estimator = Estimator { standardize: false, ..estimator(loss, l1_ratio, l1_by) };
        let fit = |dataset: Dataset, [free, bounded]: [&str; 2]| {
            let dataset =
                dataset.with_weight_rules(rules(&[(free, 0.0)], &[(bounded, Some(-0.1), None)]));
            estimator.fit(&dataset, 0.02).unwrap().model.weights().to_owned()
        };
        let dense = fit(Dataset::new(x.view(), y.view()).unwrap(), ["x2", "x8"]);
        assert!(
            largest(&(&dense - &fit(sparse.unwrap(), ["1", "7"]))) < 1e-5 * largest(&dense),
            "{loss:?}"
        );
    }
}

#[test]
fn several_targets_keep_or_drop_a_column_together() {
    let x = normals(&mut random(0), (300, 6));
    let truth =
        Array2::from_shape_fn((6, 3), |(j, k)| if j < 2 { 1.0 / (1 + k * k) as f64 } else { 0.0 });
    let y = x.dot(&truth) + 0.1 * normals(&mut random(1), (300, 3));
    let model = estimator(LossKind::Squared, 1.0, L1By::Column)
        .fit(&Dataset::new(x, y).unwrap(), 0.4)
        .unwrap()
        .model;
    assert_eq!(
        model.weights().mapv(|weight| weight != 0.0),
        truth.t().mapv(|weight| weight != 0.0)
    );
}

#[test]
fn a_curve_goes_with_its_column() {
    let x = normals(&mut random(0), (500, 2));
    let y = x.column(0).pow2() + 0.3 * &normals(&mut random(1), (500, 1)).column(0);
    let smooth = Pick { named: vec!["x1".to_owned(), "x2".to_owned()], auto: false };
    let dataset = Dataset::new(x, y)
        .unwrap()
        .with_terms(TermRequest { smooth, ..TermRequest::default() })
        .unwrap();
    let model = estimator(LossKind::Squared, 1.0, L1By::Column).fit(&dataset, 0.1).unwrap().model;
    for (name, &weight) in model.features().iter().zip(model.weights()) {
        assert_eq!(weight != 0.0, name.starts_with("x1"), "{name}");
    }
    let bounded = dataset.with_weight_rules(rules(&[], &[("x2", Some(0.0), None)]));
    assert!(matches!(Estimator::default().fit(&bounded, 0.1), Err(FitError::BoundedTerm(_))));
}

#[test]
fn free_levels_sum_to_zero_and_one_level_can_be_named() {
    let dataset = made(3, SHAPES[0], LossKind::Poisson);
    let fit = |rules| {
        estimator(LossKind::Poisson, 1.0, L1By::Feature)
            .fit(&dataset.clone().with_weight_rules(rules), 10.0)
            .unwrap()
            .model
    };
    let levels = |model: Model| model.weights().row(0).slice(ndarray::s![4..7]).to_vec();
    let free = levels(fit(rules(&[("few", 0.0)], &[])));
    assert!(aview1(&free).sum().abs() < 1e-12 && largest(&free) > 0.1);
    assert!(matches!(levels(fit(rules(&[("few=k2", 0.0)], &[])))[..], [0.0, 0.0, (0.1..)]));
}

#[test]
fn free_features_that_separate_are_refused() {
    let text = table("x,z,kind,y", 60, |row| {
        format!("{row},{},k{},{}", (row as f64).sin(), row / 10, u8::from(row > 24))
    });
    let fit = |rules: WeightRules, lambda: f64| {
        let dataset =
            read_with(text.clone(), &ColumnRoles::target("y")).unwrap().with_weight_rules(rules);
        Estimator::new(LossKind::Logistic).fit(&dataset, lambda)
    };
    for name in ["x", "kind"] {
        assert!(
            matches!(
                fit(rules(&[(name, 0.0)], &[]), 0.1),
                Err(FitError::Optim(OptimError::FreeFeaturesSeparate))
            ),
            "{name}"
        );
    }
    let held =
        |upper| rules(&[("x", 0.0)], &[("x", Some(0.0), upper), ("kind", Some(-1.0), Some(1.0))]);
    assert!(matches!(fit(held(None), 0.0), Err(FitError::Optim(OptimError::FreeFeaturesSeparate))));
    let rising = WeightRules { non_negative: true, ..WeightRules::default() };
    assert!(matches!(fit(rising, 0.0), Err(FitError::Optim(OptimError::Separable))));
    assert_eq!(fit(held(Some(0.5)), 0.1).unwrap().model.weights()[[0, 0]], 0.5);
}

#[test]
fn bad_rules_are_refused() {
    let dataset = made(0, SHAPES[0], LossKind::Squared);
    let error = |rules| {
        Estimator::default()
            .fit(&dataset.clone().with_weight_rules(rules), 0.1)
            .unwrap_err()
            .to_string()
    };
    assert!(error(rules(&[("x9", 0.0)], &[])).contains("x9"));
    assert!(error(rules(&[("x0", -1.0)], &[])).contains("penalty factor"));
    assert!(error(rules(&[], &[("x0", Some(1.0), Some(0.0))])).contains("\"x0\" cross"));
    assert!(error(rules(&[], &[("x0", Some(f64::NAN), None)])).contains("x0"));
}
