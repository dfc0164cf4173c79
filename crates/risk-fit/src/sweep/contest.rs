//! The choice among whole models: with or without the terms that a search finds, and with either link.
//!
//! Each is swept on the same folds, and only its error on those decides.

use risk_data::{DataError, Dataset};

use super::run::{Candidate, Goal, Progress};
use super::search::is_beyond_reach;
use super::{Notice, Outcome, Sweep};
use crate::spec::Scheme;
use crate::{FitError, LossKind};

/// A log link changes how a model reads, so it must lower the squared error to this share.
const CLEAR_GAIN: f64 = 0.99;

/// With more values than this in the table, a plain rival is first swept roughly. Its best λ then matters so little that
/// the full sweep is needed only if it comes within this factor.
const MANY_VALUES: usize = 1 << 18;
const NEAR: f64 = 1.002;

fn is_large(dataset: &Dataset) -> bool {
    dataset.rows() * dataset.schema().columns.len() > MANY_VALUES
}

impl Sweep {
    pub(super) fn best_of_models(
        &self,
        dataset: &Dataset,
        progress: Progress,
    ) -> Result<Outcome, FitError> {
        let plain = dataset.without_auto_terms();
        let mut best = match self.run_prepared(dataset, Goal::Outcome, progress) {
            // Found terms that cannot be fitted give way to the plain model.
            Err(FitError::Optim(fault))
            | Ok(Candidate { outcome: Some(Err(FitError::Optim(fault))), .. })
                if plain.is_some() && is_beyond_reach(&fault) =>
            {
                Candidate { error: f64::INFINITY, outcome: Some(Err(fault.into())) }
            }
            candidate => candidate?,
        };
        let mut notice = None;
        let mut plain_error = best.error;
        if let Some(plain) = &plain
            && let Some(rival) = self.plain_rival(plain, best.error, progress)?
        {
            plain_error = rival.error;
            if plain_error < best.error {
                let is_unfitted = best.error.is_infinite();
                notice = Some(if is_unfitted { Notice::TermsUnfitted } else { Notice::PlainWins });
                best = rival;
            }
        }
        let mut counts = self.clone();
        counts.estimator.loss = LossKind::Poisson.into();
        let bar = CLEAR_GAIN * best.error;
        if self.may_take_log_link(dataset)?
            && let Some(mut logged) =
                counts.plain_rival(plain.as_ref().unwrap_or(dataset), bar, progress)?
        {
            // A search of a large table is dear, and a link that hurts the plain model seldom helps one with terms.
            if plain.is_some()
                && (logged.error < plain_error || !is_large(dataset))
                && let Some(searched) =
                    counts.rival(dataset, Goal::Beat(bar.min(logged.error)), progress)?
                && searched.error < logged.error
            {
                logged = searched;
            }
            if logged.error < bar {
                notice = Some(Notice::LogLinkWins(1.0 - logged.error / best.error));
                best = logged;
            }
        }
        let mut outcome = best.outcome.ok_or(DataError::NoRows)??;
        outcome.notices.extend(notice);
        if plain.is_some() {
            outcome.missed.clear();
        }
        Ok(outcome)
    }

    /// The sweep of a model with no search, which goes to its end only if its error is below the `bar`.
    fn plain_rival(
        &self,
        dataset: &Dataset,
        bar: f64,
        progress: Progress,
    ) -> Result<Option<Candidate>, FitError> {
        if is_large(dataset)
            && let Some(rough) = self.rival(dataset, Goal::Estimate, progress)?
            && rough.error > NEAR * bar
        {
            return Ok(Some(rough));
        }
        self.rival(dataset, Goal::Beat(bar), progress)
    }

    /// The sweep of a model that was not asked for, and so drops out if it cannot be fitted.
    fn rival(
        &self,
        dataset: &Dataset,
        goal: Goal,
        progress: Progress,
    ) -> Result<Option<Candidate>, FitError> {
        match self.run_prepared(dataset, goal, progress) {
            Err(FitError::Optim(_) | FitError::NotFinite { .. } | FitError::NeedsMemory { .. }) => {
                dataset.stop().check()?;
                Ok(None)
            }
            candidate => candidate.map(Some),
        }
    }

    fn may_take_log_link(&self, dataset: &Dataset) -> Result<bool, DataError> {
        // An offset, and a bound that is more than a sign, are on the scale of one link.
        let bounds = dataset.weight_rules().bounds.values();
        let mut ends = bounds.flat_map(|bounds| [bounds.lower, bounds.upper]).flatten();
        let is_open = self.validation.picks_link
            && self.validation.scheme != Scheme::LeaveOneOut
            && self.estimator.loss.kind() == LossKind::Squared
            && self.estimator.descent.is_none()
            && dataset.schema().offset.is_none()
            && ends.all(|end| end == 0.0 || end.is_infinite());
        // The test rows count too, since no Poisson deviance could be given for a negative one.
        let mut has_negative = false;
        if let Some(remote) = dataset.remote_rows() {
            has_negative = remote.census.target_range[0] < 0.0;
        } else if is_open {
            dataset.all().for_all_batches(|batch| {
                has_negative |= batch.targets.iter().any(|&target| target < 0.0);
                Ok::<(), DataError>(())
            })?;
        }
        Ok(is_open && !has_negative)
    }
}
