//! Work that is no sum, and so is done on a sample of the rows, by one of their holders.

use std::sync::Arc;

use risk_core::LossSpec;
use risk_data::dataset::Asked;
use risk_data::remote::{Census, Remote};
use risk_data::split::Expansion;
use risk_data::{Dataset, Part, Subset};
use risk_grad::{GradError, Loadings, View};
use serde::{Deserialize, Serialize};

use crate::terms::ChosenTerms;
use crate::training::rows::{DatasetRows, Expanded, shape_of};
use crate::training::{Setup, learner, pilot, prepare};
use crate::{Estimator, FitError, Model};

#[derive(Serialize, Deserialize)]
struct Errand {
    asked: Asked,
    /// For each part's code, whether its rows are to be used.
    is_used: Vec<bool>,
    chore: Chore,
}

#[derive(Serialize, Deserialize)]
enum Chore {
    /// For a fit on so many `rows`, and any terms of the `whole`.
    Study { estimator: Estimator, rows: usize, whole: Option<Box<ChosenTerms>>, is_shuffled: bool },
    /// Of the model in this file.
    Profile(String),
}

/// What a fit takes from a sample of its rows before it starts.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(in crate::training) struct Study {
    pub(in crate::training) terms: ChosenTerms,
    /// The size of their features, over all of the dataset's rows.
    pub(in crate::training) expansion: Expansion,
    /// With any parameter that was to be estimated.
    pub(in crate::training) loss: LossSpec,
}

impl Study {
    /// One for each of these `sets` of a remote dataset's rows, to suit any terms of the `whole`. It is empty if the
    /// rows are here, or no sample is needed.
    pub(in crate::training) fn of_each(
        setup: &Setup,
        sets: &[Subset],
        whole: Option<&ChosenTerms>,
    ) -> Result<Vec<Self>, FitError> {
        let (estimator, is_shuffled) = (*setup.estimator, setup.is_shuffled);
        let is_needed = |rows: &Subset| {
            rows.dataset().remote_rows().is_some()
                && (rows.dataset().has_terms() || estimator.loss.unestimated().is_some())
        };
        if !sets.first().is_some_and(is_needed) {
            return Ok(Vec::new());
        }
        let chore = |rows: &Subset| {
            let whole = whole.map(|own| own.for_folds().into());
            Chore::Study { estimator, rows: rows.rows(), whole, is_shuffled }
        };
        send(sets, &estimator, chore)?.iter().map(|bytes| Self::read(bytes)).collect()
    }

    /// From `rows`, which are a sample of the `fitted_rows` that one fit uses. The cluster holds `all_rows`.
    fn of(
        rows: &Subset,
        fitted_rows: usize,
        all_rows: usize,
        estimator: &Estimator,
        whole: Option<&ChosenTerms>,
        is_shuffled: bool,
    ) -> Result<Self, FitError> {
        let dataset = rows.dataset();
        let terms = ChosenTerms::learn(rows, fitted_rows, estimator, whole, is_shuffled)?;
        let (rows, expanded) = if dataset.has_terms() {
            let (rows, expansion) = rows.expanded(&terms.terms, usize::MAX)?;
            (rows, Some(Expanded { terms: &terms, expansion }))
        } else {
            (rows.clone(), None)
        };
        let view = View::of(Arc::new(DatasetRows::new(rows, expanded, estimator, 0, 1)));
        let solver = prepare::solver(estimator, dataset, &terms)?;
        let loss = view.run(learner::settled(estimator.loss, &solver, &view))?;
        let Expansion { features, values, .. } =
            expanded.map(|own| own.expansion).unwrap_or_default();
        let values = (values as f64 * all_rows as f64 / dataset.rows() as f64) as usize;
        Ok(Self { terms, expansion: Expansion { features, values, ..Expansion::default() }, loss })
    }

    /// As JSON, which terms need, but for the loadings, which are large.
    fn write(mut self) -> Option<Vec<u8>> {
        let loadings = self.terms.loadings.take();
        postcard::to_stdvec(&(serde_json::to_string(&self).ok()?, loadings)).ok()
    }

    fn read(bytes: &[u8]) -> Result<Self, FitError> {
        let (text, loadings): (&str, Option<Arc<Loadings>>) =
            postcard::from_bytes(bytes).map_err(|_| GradError::Garbled)?;
        let mut study: Self = serde_json::from_str(text).map_err(|_| GradError::Garbled)?;
        study.terms.loadings = loadings;
        Ok(study)
    }
}

/// Gives a `model` of these remote `rows` its profile.
pub(in crate::training) fn fetch_profile(
    model: &mut Model,
    rows: &Subset,
    estimator: &Estimator,
) -> Result<(), FitError> {
    let found = send(std::slice::from_ref(rows), estimator, |_| Chore::Profile(model.to_json()))?;
    model.adopt_profile(serde_json::from_slice(&found[0]).map_err(|_| GradError::Garbled)?);
    Ok(())
}

/// The result of the `chore` of each of these `sets` of rows.
fn send(
    sets: &[Subset],
    estimator: &Estimator,
    chore: impl Fn(&Subset) -> Chore,
) -> Result<Vec<Vec<u8>>, FitError> {
    let dataset = sets[0].dataset();
    let Remote { census, cluster } = dataset.remote_rows().ok_or(GradError::NotHeld)?;
    let errand = |rows: &Subset| {
        let folds = (1..census.part_rows.len()).map(|code| Part::fold(code - 1));
        let is_used =
            [Part::Train].into_iter().chain(folds).map(|part| rows.includes(part)).collect();
        serde_json::to_vec(&Errand { asked: dataset.asked(), is_used, chore: chore(rows) })
    };
    let errands: Vec<_> =
        sets.iter().map(errand).collect::<Result<_, _>>().map_err(|_| GradError::NotPortable)?;
    let results =
        cluster.send(&errands, share(dataset, census, estimator)).map_err(GradError::Unreadable)?;
    GradError::expect_size("results", errands.len(), results.len())?;
    Ok(results)
}

/// The share of the rows that gives every fold its full sample. It is the same for each errand, so one sample serves all.
fn share(dataset: &Dataset, census: &Census, estimator: &Estimator) -> f64 {
    let rows = dataset.rows();
    let wanted = if dataset.has_terms() {
        ChosenTerms::sample_size(&dataset.all())
    } else {
        rows.div_ceil(pilot::stride(&shape_of(dataset, None, estimator, rows)))
    };
    let least = match census.time {
        Some(_) => census.part_rows[0],
        None => rows - census.part_rows.iter().max().unwrap_or(&0),
    };
    (wanted as f64 / least.max(rows / 3).max(1) as f64).min(1.0)
}

/// The result of an `errand` that a [`Cluster`](risk_data::remote::Cluster) was sent, on the `block` of its sample.
///
/// # Errors
/// If another build wrote it, or its work fails.
pub fn run_errand(errand: &[u8], census: &Census, block: Arc<[u64]>) -> Result<Vec<u8>, FitError> {
    let Errand { asked, is_used, chore } =
        serde_json::from_slice(errand).map_err(|_| GradError::Garbled)?;
    let (dataset, mut parts) = Dataset::of_block(census, block, asked)?;
    for part in &mut parts {
        *part = if is_used.get(usize::from(part.code())) == Some(&true) {
            Part::Train
        } else {
            Part::Test
        };
    }
    let rows = dataset.split_as(&parts)?.development();
    let result = match chore {
        Chore::Study { estimator, rows: fitted_rows, whole, is_shuffled } => {
            let all_rows = census.part_rows.iter().sum();
            Study::of(&rows, fitted_rows, all_rows, &estimator, whole.as_deref(), is_shuffled)?
                .write()
        }
        Chore::Profile(file) => {
            let mut model = Model::from_json(&file).map_err(|_| GradError::Garbled)?;
            model.take_sample(&rows)?;
            serde_json::to_vec(&model.saved_profile()).ok()
        }
    };
    Ok(result.ok_or(GradError::NotPortable)?)
}
