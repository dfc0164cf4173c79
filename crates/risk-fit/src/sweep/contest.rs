//! The choice among whole models: with or without the terms that a search finds, and with either link.
//!
//! Each is swept on the same folds, and only its error on those decides.

use risk_data::{DataError, Dataset};

use super::run::{Candidate, Progress};
use super::{Notice, Outcome, Sweep};
use crate::spec::{Scheme, SettingError};
use crate::{FitError, LossKind};

/// A log link changes how a model reads, so it must lower the squared error to this share.
const CLEAR_GAIN: f64 = 0.99;

impl Sweep {
    pub(super) fn best_of_models(
        &self,
        dataset: &Dataset,
        progress: Progress,
    ) -> Result<Outcome, FitError> {
        SettingError::refuse_if(
            self.validation.picks_link && dataset.remote_rows().is_some(),
            "loss",
            "cannot be auto for rows on a cluster",
        )?;
        let plain = dataset.without_auto_terms();
        let mut best = self.run_prepared(dataset, progress)?;
        let mut notice = None;
        let mut plain_error = best.error;
        if let Some(plain) = &plain
            && let Some(rival) = self.rival(plain, progress)?
        {
            plain_error = rival.error;
            if plain_error < best.error {
                (best, notice) = (rival, Some(Notice::PlainWins));
            }
        }
        let mut counts = self.clone();
        counts.estimator.loss = LossKind::Poisson.into();
        if self.may_take_log_link(dataset)?
            && let Some(mut logged) = counts.rival(plain.as_ref().unwrap_or(dataset), progress)?
        {
            // A search is dear, and a link that hurts the plain model seldom helps one with terms.
            if plain.is_some()
                && logged.error < plain_error
                && let Some(searched) = counts.rival(dataset, progress)?
                && searched.error < logged.error
            {
                logged = searched;
            }
            if logged.error < CLEAR_GAIN * best.error {
                notice = Some(Notice::LogLinkWins(1.0 - logged.error / best.error));
                best = logged;
            }
        }
        let mut outcome = best.outcome?;
        outcome.notices.extend(notice);
        if plain.is_some() {
            outcome.missed.clear();
        }
        Ok(outcome)
    }

    /// The sweep of a model that was not asked for, and so drops out if it cannot be fitted.
    fn rival(&self, dataset: &Dataset, progress: Progress) -> Result<Option<Candidate>, FitError> {
        match self.run_prepared(dataset, progress) {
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
        if is_open {
            dataset.all().for_all_batches(|batch| {
                has_negative |= batch.targets.iter().any(|&target| target < 0.0);
                Ok::<(), DataError>(())
            })?;
        }
        Ok(is_open && !has_negative)
    }
}
