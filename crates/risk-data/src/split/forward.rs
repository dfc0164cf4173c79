//! Splits that go forwards in time: the last rows are the test, and each fold follows all that it trains on.

use super::runs::for_each_run;
use super::{Part, Splitting};
use crate::{DataError, Dataset, SplitUnit};

/// The most times that the cuts are placed among.
pub const SAMPLED_TIMES: usize = 1 << 18;

/// The share of the rows outside the test that comes before the first of several folds.
const FIRST_SHARE: f64 = 0.5;

/// The time at which each part but the training part starts.
pub(super) struct Cuts(Vec<(f64, Part)>);

/// The time at which each of so many forward `folds` starts, from a sample of the rows' `times`.
///
/// # Errors
/// If too few are distinct.
pub fn fold_starts(times: Vec<f64>, folds: usize) -> Result<Vec<f64>, DataError> {
    let Cuts(cuts) = Cuts::among(times, Splitting::Folds { folds, test: 0.0 })?;
    Ok(cuts.into_iter().map(|(start, _)| start).collect())
}

impl Cuts {
    /// As near to the shares of `splitting` as keeping equal times together allows.
    pub(super) fn new(dataset: &Dataset, splitting: Splitting) -> Result<Self, DataError> {
        // An odd step does not keep time with the usual cycles.
        let step = dataset.rows().div_ceil(SAMPLED_TIMES) | 1;
        let mut times = Vec::new();
        for_each_run(dataset, None, |run| {
            times.extend(run.times.iter().step_by(step).filter(|time| !time.is_nan()));
        })?;
        Self::among(times, splitting)
    }

    fn among(mut times: Vec<f64>, splitting: Splitting) -> Result<Self, DataError> {
        let mut shares = splitting.shares()?;
        if let Splitting::Folds { test, .. } = splitting {
            shares
                .iter_mut()
                .filter(|(part, _)| *part != Part::Test)
                .for_each(|(_, share)| *share *= 1.0 - FIRST_SHARE);
            shares.insert(0, (Part::Train, FIRST_SHARE * (1.0 - test)));
        }
        times.sort_unstable_by(f64::total_cmp);
        let starts: Vec<usize> =
            (0..times.len()).filter(|&row| row == 0 || times[row - 1] != times[row]).collect();
        if starts.len() < shares.len() {
            let part = "a later fold".to_owned();
            return Err(DataError::TooFewToSplit {
                unit: SplitUnit::Times,
                found: starts.len(),
                part,
                rare_class: None,
            });
        }
        let (mut cuts, mut passed, mut start) = (Vec::new(), 0.0, 0);
        for (index, pair) in shares.windows(2).enumerate() {
            passed += pair[0].1 * times.len() as f64;
            let distance = |start: &usize| (starts[*start] as f64 - passed).abs();
            // Each part keeps at least one time.
            let allowed = start + 1..=starts.len() - (shares.len() - 1 - index);
            let after = starts.partition_point(|&row| (row as f64) < passed);
            let near = [after.saturating_sub(1), after]
                .map(|start| start.clamp(*allowed.start(), *allowed.end()));
            start = if distance(&near[0]) < distance(&near[1]) { near[0] } else { near[1] };
            cuts.push((times[starts[start]], pair[1].0));
        }
        Ok(Self(cuts))
    }

    /// The code of the part at each of `times`. Only sorted rows lack one, and they go with their neighbours.
    pub(super) fn deal(&self, times: &[f64]) -> Vec<u16> {
        let mut last = times.iter().copied().find(|time| !time.is_nan()).unwrap_or(f64::NAN);
        let code = |&time: &f64| {
            last = if time.is_nan() { last } else { time };
            self.0[..self.0.partition_point(|&(start, _)| start <= last)]
                .last()
                .map_or(Part::Train, |&(_, part)| part)
                .code()
        };
        times.iter().map(code).collect()
    }
}
