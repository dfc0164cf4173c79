//! All the folds of a sweep, side by side.

use std::collections::HashMap;

use risk_data::{DataError, FeatureMap, Split, Subset};
use risk_grad::{PartSet, both};

use super::fold::{Finish, Fold, FoldResult, Rank, SampleMisses, SumSquaredMisses, Task, Validate};
use super::kept::Kept;
use super::memory::MOST_FITS;
use super::remote::Study;
use super::{Learner, Training};
use crate::model::{Misses, PERIODS, Scorer, find_places};
use crate::scores::{MOST_RANKS, Ranking};
use crate::spec::SettingError;
use crate::terms::ChosenTerms;
use crate::{FitError, Scores, Threshold};

/// A fold whose terms have more values than this works them out again if it is resumed.
const KEPT_VALUES: usize = 1 << 22;

/// About the most misses that prediction intervals are learnt from.
const SAMPLED_MISSES: usize = 50_000;

/// The rows of one trial: a fold of a split is held out, and its other rows are fitted.
#[derive(Clone, Copy)]
pub(crate) struct TrialRows<'t, 'a> {
    pub(crate) split: &'t Split<'a>,
    pub(crate) fold: usize,
    /// Whether that split is the whole sweep's.
    pub(crate) is_shared: bool,
}

/// When the grid grows, each fold resumes where it stopped.
pub(crate) struct Folds<'t, 'a> {
    whole: &'t Training<'a>,
    states: Vec<FoldState<'t, 'a>>,
}

struct FoldState<'t, 'a> {
    rows: TrialRows<'t, 'a>,
    /// Its path so far, with its own rows if it has its own terms or split.
    paused: Option<(Learner<'a>, Option<Training<'a>>)>,
    /// Its terms, if it has let its rows go.
    terms: Option<ChosenTerms>,
    /// What a sample of its rows showed, if they are remote.
    study: Option<Study>,
    kept: Kept,
}

impl<'t, 'a> Folds<'t, 'a> {
    pub(crate) fn of(
        whole: &'t Training<'a>,
        trials: Vec<TrialRows<'t, 'a>>,
    ) -> Result<Self, FitError> {
        let sets = Vec::from_iter(trials.iter().map(|own| own.split.training(own.fold)));
        let mut studies = Study::of_each(&whole.setup, &sets, Some(&whole.terms))?.into_iter();
        let states = trials.into_iter().map(|rows| FoldState {
            rows,
            paused: None,
            terms: None,
            study: studies.next(),
            kept: Kept::default(),
        });
        Ok(Self { whole, states: states.collect() })
    }

    /// Tries the λ of `task` on every fold. Where passes are the whole cost, the path on the `whole` of the rows goes along, so that the refit takes none.
    pub(crate) fn validate(
        &mut self,
        whole: &mut Learner<'a>,
        task: &Validate,
    ) -> Result<Vec<FoldResult>, FitError> {
        let mut results = Vec::new();
        let ahead = self.whole.setup.plan.is_side_by_side.then_some((whole, task.lambdas));
        self.each(task, ahead, |result| {
            results.push(result);
            Ok(())
        })?;
        Ok(results)
    }

    /// The cut-off that `rule` picks from all the held-out rows' probabilities at `lambda`.
    pub(crate) fn pick_threshold(&mut self, rule: Threshold, lambda: f64) -> Result<f64, FitError> {
        let mut all = Ranking::new(MOST_RANKS);
        self.each(&Rank(lambda), None, |ranking| {
            all.merge(ranking);
            Ok(())
        })?;
        let lone = || {
            SettingError::conflict(
                "threshold",
                "cannot be picked on held-out rows of a single class",
            )
        };
        Ok(rule.pick(all).ok_or_else(lone)?)
    }

    /// How far the folds' models at `lambda` miss each target, on a sample of their rows. `held_out` counts those rows.
    pub(crate) fn misses(&mut self, held_out: usize, lambda: f64) -> Result<Vec<Misses>, FitError> {
        let outputs = self.whole.view.shape().outputs;
        let mut all = vec![Vec::new(); outputs];
        let stride = (held_out * outputs).div_ceil(SAMPLED_MISSES).max(1);
        self.each(&SampleMisses { lambda, stride }, None, |own| {
            for (all, own) in all.iter_mut().zip(own) {
                all.extend(own);
            }
            Ok(())
        })?;
        let loss = self.whole.setup.estimator.loss.build();
        let power = loss.variance_power().or(loss.is_for_counts().then_some(1.0));
        Ok(all
            .into_iter()
            .map(|own| Misses::learn(own, power))
            .collect::<Option<_>>()
            .unwrap_or_default())
    }

    /// The mean squared miss of all the held-out rows, each by its own fold's model at `lambda`.
    pub(crate) fn squared_error(&mut self, lambda: f64) -> Result<f64, FitError> {
        let [mut weight, mut total] = [0.0; 2];
        self.each(&SumSquaredMisses(lambda), None, |[own_weight, own_total]| {
            weight += own_weight;
            total += own_total;
            Ok(())
        })?;
        Ok(total / weight)
    }

    /// The scores of all the `held_out` rows, each by its own fold's model at `lambda` and any `threshold`.
    pub(crate) fn scores(
        &mut self,
        held_out: &Subset,
        lambda: f64,
        threshold: Option<f64>,
    ) -> Result<Scores, FitError> {
        let units = held_out.units()?;
        let periods = held_out.stretches(PERIODS)?;
        let trials: Vec<TrialRows> = self.states.iter().map(|state| state.rows).collect();
        let mut scorer = None;
        let mut scored = 0;
        self.each(&Finish(lambda), None, |model| {
            let model = model.with_any_threshold(threshold)?;
            let TrialRows { split, fold, .. } = trials[scored];
            scored += 1;
            let scorer =
                scorer.get_or_insert_with(|| Scorer::new(&model, (&units).into(), periods.clone()));
            model.add_scores(scorer, &split.validation(fold), &units, None)
        })?;
        let mut scores = scorer.ok_or(DataError::NoRows)?.finish()?;
        find_places(&mut scores, held_out.dataset());
        Ok(scores)
    }

    /// How many folds gave each feature a weight at `lambda`.
    pub(crate) fn kept_at(self, lambda: f64) -> KeptCounts {
        let mut by_place = vec![0; self.whole.rows.dataset().schema().places_in_all()];
        let mut by_name = HashMap::new();
        for FoldState { kept, .. } in &self.states {
            for place in kept.at(lambda) {
                match place.checked_sub(by_place.len()) {
                    None => by_place[place] += 1,
                    Some(term) => *by_name.entry(kept.term_names[term].clone()).or_default() += 1,
                }
            }
        }
        KeptCounts { by_place, by_name, folds: self.states.len() }
    }

    /// Runs `task` on every fold, and hands `take` the results in order.
    fn each<T: Task>(
        &mut self,
        task: &T,
        mut ahead: Option<(&mut Learner<'a>, &[f64])>,
        mut take: impl FnMut(T::Output) -> Result<(), FitError>,
    ) -> Result<(), FitError> {
        let whole = self.whole;
        let (at_once, is_resumed) = match whole.setup.folds_kept {
            kept if whole.rows.dataset().has_terms() => (kept.max(1), kept > 0),
            _ => (whole.setup.allotment.fits, self.states.len() <= MOST_FITS),
        };
        for states in self.states.chunks_mut(at_once.min(T::AT_ONCE)) {
            let tasks =
                states.iter_mut().map(|state| state.run(whole, task, ahead.take(), is_resumed));
            // One at a time they stay on this thread, whose allocator has what the last one freed.
            let results = match at_once {
                1 => tasks.map(|task| whole.view.run(task)).collect(),
                _ => whole.view.run_together(tasks),
            };
            // Of several errors, the first fold's wins.
            for result in results {
                take(result?)?;
            }
        }
        Ok(())
    }
}

impl<'a> FoldState<'_, 'a> {
    /// Runs `task`, with any path that is to go `ahead` in the same passes.
    async fn run<T: Task>(
        &mut self,
        whole: &Training<'a>,
        task: &T,
        ahead: Option<(&mut Learner<'a>, &[f64])>,
        is_resumed: bool,
    ) -> Result<T::Output, FitError> {
        let (learner, own) = match self.paused.take() {
            Some((learner, own)) => (Some(learner), own),
            None => (None, self.own_rows(whole)?),
        };
        let training = own.as_ref().unwrap_or(whole);
        let part = self.rows.fold as u16 + 1;
        let end =
            if self.rows.split.time().is_some() { part + 1 } else { training.view.shape().parts };
        let rows = training.view.select(PartSet(vec![0..part, part + 1..end]));
        let studied = self.study.as_ref().map(|study| study.loss);
        let mut learner = match learner {
            Some(learner) => learner,
            None if whole.setup.is_rough || whole.terms.lambda.is_some() => {
                Learner::start(&training.setup, &rows, studied).await?.only_for_scoring()
            }
            None => Learner::start(&training.setup, &rows, studied).await?,
        };
        let held_out = training.view.select(PartSet::of(part..part + 1));
        let own_work =
            task.run(Fold { training, held_out, learner: &mut learner, kept: &mut self.kept });
        let beside = async {
            if let Some((refit, lambdas)) = ahead {
                refit.solve_ahead(lambdas).await;
            }
        };
        let (result, ()) = both(own_work, beside).await;
        if !whole.setup.allotment.keeps_all {
            learner.path.release();
        }
        let is_light = |own: &Training| {
            own.view.shape().is_remote || own.view.shape().stored_values <= KEPT_VALUES
        };
        if is_resumed && own.as_ref().is_none_or(is_light) {
            self.paused = Some((learner, own));
        } else if is_resumed {
            self.terms = own.map(|own| own.terms);
        }
        result
    }

    /// Its rows, if it cannot share those of the `whole`: it learns its own terms, or has its own split.
    fn own_rows(&mut self, whole: &Training<'a>) -> Result<Option<Training<'a>>, FitError> {
        let TrialRows { split, fold, is_shared } = self.rows;
        let dataset = whole.rows.dataset();
        if !dataset.has_terms() {
            return Ok((!is_shared).then(|| whole.setup.apart(split.development())));
        }
        let (setup, rows, folds) = (&whole.setup, split.development(), split.folds());
        let own = match (self.study.clone(), self.terms.take()) {
            (Some(study), _) => {
                let mut own = setup.as_studied(study, rows, folds)?;
                own.view = own.view.sharing_passes_with(&whole.view);
                own
            }
            (None, Some(terms)) => setup.with_terms(terms, &rows, folds)?,
            (None, None) => {
                let terms = setup.learn_terms(&split.training(fold), folds, Some(&whole.terms))?;
                setup.with_terms(terms, &rows, folds)?
            }
        };
        if whole.setup.estimator.has_l1() {
            let map = FeatureMap::unlearnt(dataset.schema(), &own.terms.terms)?;
            self.kept.term_names = map.names().skip(map.of_terms().start).collect();
        }
        Ok(Some(own))
    }
}

/// The folds that kept each feature: by its place or, since each fold has terms of its own, by its name.
pub(crate) struct KeptCounts {
    by_place: Vec<usize>,
    by_name: HashMap<String, usize>,
    folds: usize,
}

impl KeptCounts {
    /// For each feature of `map`, the share of the folds that kept it.
    pub(crate) fn shares(&self, map: &FeatureMap) -> Vec<f64> {
        let share = |(feature, name): (usize, String)| {
            let count = self.by_place.get(map.place(feature)).or(self.by_name.get(&name));
            count.map_or(0.0, |&count| count as f64 / self.folds as f64)
        };
        map.names().enumerate().map(share).collect()
    }
}
