//! Rows that are reached only through orders and answers give the models of rows in memory.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use approx::assert_abs_diff_eq;
use ndarray::{Array1, Array2, Axis};
use rand::Rng;
use risk_data::remote::{Census, Cluster, LooseRows, Packer};
use risk_data::schema::{Column, Origin};
use risk_data::survival::{FollowUp, Survival, SurvivalColumns, Timeline};
use risk_data::{ColumnRoles, DataError, Dataset, Offset, OffsetKind, SparseRows};
use risk_fit::{
    Direction, Estimator, FitError, Intervals, L1By, LossKind, Outcome, Pass, Pick, Sweep,
    TermRequest, Threshold, WeightRules, run_errand,
};

use crate::support::{random, read_with};

const SPELLINGS: [&str; 5] = ["north", " south", "south", "NA", "west"];
const LAMBDAS: [f64; 4] = [0.3, 0.03, 0.003, 0.0003];

struct Partitions {
    /// Each partition's.
    blocks: Vec<Vec<Vec<u64>>>,
    /// All the rows as one block, which every errand takes for its sample.
    sample: (Census, Arc<[u64]>),
    passes: AtomicUsize,
}

impl Cluster for Partitions {
    fn fulfil(&self, order: &[u8]) -> Result<Vec<u8>, String> {
        self.passes.fetch_add(1, Ordering::Relaxed);
        let answer = |blocks: &Vec<Vec<u64>>| {
            let sum = Pass::read(order).unwrap().sum(|add| {
                blocks.iter().for_each(|words| add(risk_data::remote::unpack(words, 0).unwrap()));
                Ok(())
            });
            sum.unwrap()
        };
        let answers: Vec<Vec<u8>> = self.blocks.iter().map(answer).collect();
        Ok(Pass::read(order).unwrap().merge(answers.iter().map(Vec::as_slice)).unwrap())
    }

    fn send(&self, errands: &[Vec<u8>], _: f64) -> Result<Vec<Vec<u8>>, String> {
        let (census, block) = &self.sample;
        Ok(errands
            .iter()
            .map(|errand| run_errand(errand, census, block.clone()).unwrap())
            .collect())
    }
}

struct Made {
    numbers: Array2<f64>,
    cells: Vec<i32>,
    targets: Vec<f64>,
    weights: Vec<f64>,
    follow_ups: Vec<FollowUp>,
    census: Census,
}

impl Made {
    /// Three numbers, of which one has holes and one is far from zero, and a text column.
    fn new(rows: usize, loss: LossKind, has_offset: bool) -> Self {
        let mut random = random(rows as u64);
        let mut numbers =
            Array2::from_shape_simple_fn((rows, 3), || random.random_range(-1.0..1.0));
        let cells: Vec<i32> = (0..rows).map(|_| random.random_range(-1..5)).collect();
        let scores = numbers.sum_axis(Axis(1))
            + Array1::from_iter(
                cells.iter().map(|&cell| f64::from(cell % 2) + random.random_range(-2.0..2.0)),
            );
        let classes = match loss {
            LossKind::Logistic => 2_usize,
            LossKind::Softmax => 3,
            _ => 0,
        };
        let target = |&score: &f64| match loss {
            LossKind::Logistic | LossKind::Softmax => {
                score.round().clamp(0.0, classes as f64 - 1.0) + 0.0
            }
            LossKind::Poisson | LossKind::Tweedie => (score / 2.0).exp().floor(),
            LossKind::NegativeBinomial => score.exp().floor(),
            LossKind::Cox => (10.0 * (-score / 2.0).exp()).ceil(),
            _ => (score / 2.0).exp(),
        };
        let targets: Vec<f64> = scores.iter().map(target).collect();
        numbers.column_mut(1).iter_mut().step_by(7).for_each(|cell| *cell = f64::NAN);
        numbers.column_mut(2).iter_mut().for_each(|cell| *cell += 1e4);
        let column = |name: &str, levels, has_missing| Column {
            name: name.to_owned(),
            levels,
            has_missing,
            origin: Origin::Plain,
        };
        let follow_up = |(row, &time): (usize, &f64)| FollowUp {
            stratum: 0,
            start: None,
            time,
            is_event: row % 4 > 0,
        };
        let follow_ups = Vec::from_iter(targets.iter().enumerate().map(follow_up));
        let survival = Survival {
            columns: SurvivalColumns { event: "e".to_owned(), ..SurvivalColumns::default() },
            strata: vec![String::new()],
            timeline: Timeline::of(&follow_ups).unwrap().0,
        };
        let census = Census {
            survival: (loss == LossKind::Cox).then(|| survival.into()),
            columns: vec![
                column("a", None, false),
                column("b", None, true),
                column("c", None, false),
                column("side", Some(SPELLINGS.map(String::from).into()), true),
            ],
            target: "y".to_owned(),
            classes: (classes > 0).then(|| (0..classes).map(|class| class.to_string()).collect()),
            target_range: [f64::min, f64::max]
                .map(|pick| targets.iter().copied().reduce(pick).unwrap()),
            typical: vec![0.0, 0.0, 1e4, 1.0],
            has_weights: true,
            offset: has_offset.then(|| Offset { column: "o".to_owned(), kind: OffsetKind::Offset }),
            part_rows: vec![0, rows / 3, rows / 3, rows / 3],
            ..Census::default()
        };
        Self {
            numbers,
            cells,
            follow_ups,
            targets,
            weights: (0..rows).map(|_| random.random_range(0.5..2.0)).collect(),
            census,
        }
    }

    fn local(&self) -> Dataset<'static> {
        let line = |row: usize| {
            let side = usize::try_from(self.cells[row]).map_or("", |cell| SPELLINGS[cell]);
            let [a, b, c] = [0, 1, 2].map(|column| self.numbers[[row, column]]);
            format!(
                "{a},{b},{c},{side},{0},{1},{1},{2},{3}\n",
                self.targets[row],
                self.weights[row],
                row % 3,
                self.follow_ups[row].is_event
            )
        };
        let text = "a,b,c,side,y,w,o,fold,e\n".to_owned()
            + &(0..self.targets.len()).map(line).collect::<String>();
        let roles = ColumnRoles {
            features: Some(["a", "b", "c", "side"].map(String::from).into()),
            row_weights: Some("w".to_owned()),
            fold: Some("fold".to_owned()),
            offset: self.census.offset.clone(),
            survival: self.census.survival.as_ref().map(|own| own.columns.clone()),
            ..ColumnRoles::target("y")
        };
        read_with(text, &roles).unwrap()
    }

    fn pack(&self, rows: std::ops::Range<usize>) -> Result<Vec<u64>, DataError> {
        let weights = &self.weights[rows.clone()];
        Packer::new(&self.census)?.pack(&LooseRows {
            numbers: self.numbers.slice(ndarray::s![rows.clone(), ..]),
            texts: vec![(&self.cells[rows.clone()], &SPELLINGS.map(String::from))],
            sparse: SparseRows::default(),
            targets: &self.targets[rows.clone()],
            follow_ups: &self.follow_ups[rows.clone()],
            clusters: &[],
            weights,
            offsets: weights,
            parts: &rows.map(|row| 1 + (row % 3) as u16).collect::<Vec<_>>(),
        })
    }

    /// On an empty partition, one of a single row, and one of two blocks.
    fn remote(&self, memory: usize) -> (Dataset<'static>, Arc<Partitions>) {
        let [one, two, three] =
            [0..1, 1..100, 100..self.targets.len()].map(|rows| self.pack(rows).unwrap());
        let cluster = Arc::new(Partitions {
            blocks: vec![vec![], vec![one], vec![two, three]],
            sample: (self.census.clone(), self.pack(0..self.targets.len()).unwrap().into()),
            passes: AtomicUsize::new(0),
        });
        (Dataset::remote(self.census.clone(), cluster.clone(), memory).unwrap(), cluster)
    }
}

fn estimator(loss: LossKind) -> Estimator {
    Estimator::new(crate::support::plain_spec(loss))
}

#[test]
fn every_loss_and_penalty_matches_one_machine() {
    let free = WeightRules {
        penalty_factors: [("a".to_owned(), 0.0)].into(),
        non_negative: true,
        ..WeightRules::default()
    };
    let penalties = [
        (0.0, L1By::Feature, WeightRules::default()),
        (1.0, L1By::Feature, WeightRules::default()),
        (0.5, L1By::Column, WeightRules::default()),
        (0.5, L1By::Feature, free),
    ];
    for &loss in crate::support::LOSSES {
        for (l1_ratio, l1_by, rules) in penalties.clone() {
            let made = Made::new(900, loss, l1_ratio == 1.0 && loss != LossKind::Softmax);
            let threshold = (loss == LossKind::Logistic).then_some(Threshold::F1);
            let sweep = Sweep::new(Estimator { l1_ratio, l1_by, threshold, ..estimator(loss) })
                .lambdas(LAMBDAS);
            let [here, there] = [made.local(), made.remote(1 << 30).0]
                .map(|dataset| sweep.run(&dataset.with_weight_rules(rules.clone())).unwrap());
            assert_eq!(here.model().features(), there.model().features());
            // A lasso's levels can share a constant with the bias in more than one way.
            let unique =
                ndarray::s![.., ..if l1_ratio == 1.0 { 4 } else { here.model().features().len() }];
            assert_abs_diff_eq!(
                here.model().weights().slice(unique),
                there.model().weights().slice(unique),
                epsilon = 1e-5
            );
            for (here, there) in here.path.iter().zip(&there.path) {
                assert_abs_diff_eq!(
                    here.validation_error.value,
                    there.validation_error.value,
                    epsilon = 1e-6
                );
            }
            assert_abs_diff_eq!(
                here.model().threshold().unwrap_or(0.0),
                there.model().threshold().unwrap_or(0.0),
                epsilon = 1e-5
            );
            let rows = |model: &risk_fit::Model| {
                model.weight_table().iter().map(|row| row.rows).collect::<Vec<_>>()
            };
            assert_eq!(rows(here.model()), rows(there.model()));
            assert!(there.model().certificate().gap_bound.unwrap() < 1e-7);
        }
    }
}

/// The same sweep of `made` here and on a cluster, with the passes that it took there.
fn swept(made: &Made, sweep: &Sweep, ask: impl Fn(Dataset) -> Dataset) -> (Outcome, usize) {
    let (remote, cluster) = made.remote(1 << 31);
    let [here, there] = [made.local(), remote].map(|dataset| sweep.run(&ask(dataset)).unwrap());
    assert_eq!(here.model().features(), there.model().features());
    assert_abs_diff_eq!(here.model().weights(), there.model().weights(), epsilon = 1e-5);
    // Wherever the rows are, a fold's fit stops early if it is of a quantile, or has terms.
    let slack = match here.model().settings().loss() {
        LossKind::Quantile => 1e-3,
        _ if ask(made.local()).has_terms() => 1e-4,
        _ => 1e-5,
    };
    assert_eq!(here.path.len(), there.path.len());
    for (here, there) in here.path.iter().zip(&there.path) {
        assert_abs_diff_eq!(
            here.validation_error.value,
            there.validation_error.value,
            epsilon = slack
        );
    }
    let errors = |outcome: &Outcome| {
        let rows = outcome.model().weight_table().into_iter();
        Array1::from_iter(rows.filter_map(|row| Some(row.intervals?.ok()?[0].standard_error)))
    };
    assert_abs_diff_eq!(errors(&here), errors(&there), epsilon = 1e-5);
    assert_eq!(errors(&there).is_empty(), there.model().uncertainty().is_none());
    (there, cluster.passes.load(Ordering::Relaxed))
}

#[test]
fn estimated_losses_quantiles_and_cox_match_with_their_intervals() {
    use LossKind::{Cox, Huber, Logistic, NegativeBinomial, Quantile, Squared};
    for loss in [Squared, Logistic, Huber, NegativeBinomial, Quantile, Cox] {
        for l1_ratio in [0.0, 0.5] {
            let intervals = Some(Intervals::default());
            let sweep = Sweep::new(Estimator { l1_ratio, intervals, ..Estimator::new(loss) });
            let sweep = sweep.lambdas([0.03, 0.003]).prediction_intervals(true);
            let (there, _) = swept(&Made::new(900, loss, false), &sweep, |dataset| dataset);
            assert_eq!(
                there.model().clone().with_interval(0.9).is_ok(),
                !matches!(loss, Logistic | Cox)
            );
        }
    }
}

#[test]
fn each_fold_has_the_terms_of_one_machine_and_all_share_their_passes() {
    fn pick<T>(named: Vec<T>) -> Pick<T> {
        Pick { named, auto: false }
    }
    let named = TermRequest {
        smooth: pick(vec!["a".to_owned()]),
        interact: pick(vec![vec!["b".to_owned(), "side".to_owned()]]),
        bands: pick(vec!["c".to_owned()]),
        ..TermRequest::default()
    };
    let auto = TermRequest { smooth: Pick::AUTO, interact: Pick::AUTO, ..TermRequest::default() };
    let rising = WeightRules {
        monotone: [("a".to_owned(), Direction::Up)].into(),
        ..WeightRules::default()
    };
    for loss in [LossKind::Squared, LossKind::Logistic, LossKind::Cox, LossKind::Huber] {
        for (terms, rules) in
            [(&named, Default::default()), (&named, rising.clone()), (&auto, Default::default())]
        {
            let sweep = Sweep::new(Estimator::new(loss))
                .picks_link(terms.smooth.auto && loss == LossKind::Squared);
            let (there, passes) = swept(&Made::new(900, loss, false), &sweep, |dataset| {
                dataset.with_terms(terms.clone()).unwrap().with_weight_rules(rules.clone())
            });
            // Apart, the three folds and the refit would each take so many.
            assert!(loss != LossKind::Logistic || passes < 80, "{passes}");
            assert!(there.model().has_profile() || there.model().encoding().terms.is_empty());
        }
    }
}

#[test]
fn the_passes_grow_with_neither_the_rows_nor_the_lambdas() {
    for (loss, most) in [(LossKind::Squared, 5), (LossKind::Logistic, 20)] {
        for (rows, lambdas) in [(900, 4), (9000, 4), (900, 40)] {
            let (dataset, cluster) = Made::new(rows, loss, false).remote(1 << 30);
            let lambdas: Vec<f64> = (0..lambdas)
                .map(|step| 1e-4_f64.powf(f64::from(step) / f64::from(lambdas)))
                .collect();
            Sweep::new(estimator(loss)).lambdas(lambdas).run(&dataset).unwrap();
            let passes = cluster.passes.load(Ordering::Relaxed);
            assert!(passes <= most, "{loss:?}: {passes}");
        }
    }
}

#[test]
fn what_cannot_be_done_is_refused_before_any_pass() {
    let mut made = Made::new(900, LossKind::Squared, false);
    let (dataset, cluster) = made.remote(1 << 20);
    assert!(matches!(Sweep::ridge().run(&dataset), Err(FitError::NeedsMemory { .. })));
    assert!(matches!(dataset.all().to_arrays(), Err(DataError::Remote)));
    assert_eq!(cluster.passes.load(Ordering::Relaxed), 0);

    made.census.columns[3].levels.as_mut().unwrap().pop();
    assert!(matches!(made.pack(0..900), Err(DataError::Changed)));
}
