//! Scoring a model on labelled rows.

use risk_data::features::Coded;
use risk_data::split::Units;
use risk_data::survival::FollowUp;
use risk_data::text::{find_level, find_names};
use risk_data::{Batch, Dataset, Offset, Place, Subset};

use super::predict::Workspace;
use super::scorer::{ScoredRow, Scorer};
use super::{Baselines, Model};
use crate::{FitError, Scores};

/// The periods that rows which were held out going forwards are summed over.
pub(crate) const PERIODS: usize = 120;

/// How rows are to be scored.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Scoring {
    Plain,
    /// Also along the strongest columns.
    AlongColumns,
    /// As if each had a new level in the column at this position.
    AsIfNew(usize),
}

impl Model {
    /// Scores all rows of a `dataset` that has the model's columns, in the same order, and its
    /// targets, in any.
    ///
    /// # Errors
    /// If the columns, targets or classes differ from the model's, or a prediction is not finite.
    pub fn score(&self, dataset: &Dataset) -> Result<Scores, FitError> {
        self.score_dataset(dataset, Scoring::Plain)
    }

    /// The same, with what came true [along](Scores::along) its strongest columns.
    ///
    /// # Errors
    /// As [`score`](Self::score).
    pub fn score_along_columns(&self, dataset: &Dataset) -> Result<Scores, FitError> {
        self.score_dataset(dataset, Scoring::AlongColumns)
    }

    fn score_dataset(&self, dataset: &Dataset, scoring: Scoring) -> Result<Scores, FitError> {
        let dataset =
            if self.classes.is_some() { dataset.clone().with_classes()? } else { dataset.clone() };
        self.score_rows(&dataset.all(), scoring)
    }

    pub(crate) fn score_rows(&self, rows: &Subset, scoring: Scoring) -> Result<Scores, FitError> {
        let units = rows.units()?;
        let mut scorer = Scorer::new(self, (&units).into(), rows.stretches(PERIODS)?);
        if scoring == Scoring::AlongColumns {
            scorer = scorer.along_columns(self);
        }
        let unseen = if let Scoring::AsIfNew(column) = scoring { Some(column) } else { None };
        self.add_scores(&mut scorer, rows, &units, unseen)?;
        let mut scores = scorer.finish()?;
        if unseen.is_none() {
            find_places(&mut scores, rows.dataset());
        }
        Ok(scores)
    }

    /// Hands `scorer` each of `rows`, which are in these `units`.
    pub(crate) fn add_scores(
        &self,
        scorer: &mut Scorer,
        rows: &Subset,
        units: &Units,
        unseen: Option<usize>,
    ) -> Result<(), FitError> {
        let schema = rows.dataset().schema();
        let recoder = self
            .encoder
            .recoder(schema)
            .filter(|_| schema.targets.len() == self.targets.len())
            .ok_or(FitError::OtherColumns)?;
        let kind = |offset: &Option<Offset>| offset.as_ref().map(|offset| offset.kind);
        if kind(&schema.offset) != kind(&self.offset) {
            return Err(FitError::OtherOffset(self.offset.clone()));
        }
        let targets =
            find_names(&schema.targets, &self.targets).map_err(|_| FitError::OtherColumns)?;
        let classes = match (&self.classes, &schema.classes) {
            (None, None) => None,
            (Some(own), Some(given)) => {
                let found =
                    given.iter().map(|label| find_level(own, label, self.encoding().matching));
                Some(found.collect::<Option<Vec<usize>>>().ok_or(FitError::OtherColumns)?)
            }
            _ => return Err(FitError::OtherColumns),
        };
        let classes = classes.zip(rows.dataset().class_values());
        let survival = rows.dataset().survival();
        if survival.is_some() != self.baselines.is_some() {
            return Err(FitError::OtherColumns);
        }
        let mut strata = self.baselines().map(Baselines::strata);
        let mut workspace = Workspace::default();
        let mut actual = Vec::new();
        rows.for_each_row(|batch, row| {
            recoder.code_row(batch, row, &mut workspace.row);
            if let Some(column) = unseen {
                workspace.row.cells[column] = Coded::Unseen;
            }
            workspace.offset = batch.offset(row);
            self.predict_cells(&mut workspace, recoder.entries(batch, row), || {
                rows.dataset().place_of(batch.first_row + row)
            })?;
            actual.clear();
            actual.extend(targets.iter().map(|&target| batch.targets[[row, target]]));
            if let Some((classes, values)) = &classes {
                actual[0] = classes[values.partition_point(|&value| value < actual[0])] as f64;
            }
            let follow_up = survival.zip(strata.as_mut()).map(|(survival, strata)| {
                let own = survival.timeline.follow_up(actual[0]);
                FollowUp { stratum: strata.position(&survival.strata[own.stratum]), ..own }
            });
            let scored = ScoredRow {
                follow_up,
                unit: rows.unit_of(units, batch, row),
                time: rows.dataset().times(batch).map(|times| times[row]),
                ..workspace.scored(&actual, batch.weight(row), batch.first_row + row)
            };
            scorer.add(self, scored);
            Ok(())
        })
    }

    /// Visits about `count` of the `rows`, each with its cells and its scores.
    pub(crate) fn for_each_sampled_score(
        &self,
        rows: &Subset,
        count: usize,
        mut visit: impl FnMut(&Batch, usize, &[Coded], &[f64]),
    ) -> Result<(), FitError> {
        let recoder =
            self.encoder.recoder(rows.dataset().schema()).ok_or(FitError::OtherColumns)?;
        let mut workspace = Workspace::default();
        Ok(rows.for_each_sampled_row(count, |batch, row| {
            recoder.code_row(batch, row, &mut workspace.row);
            workspace.offset = batch.offset(row);
            if self
                .predict_cells(&mut workspace, recoder.entries(batch, row), || Place::Unknown)
                .is_ok()
            {
                visit(batch, row, &workspace.row.cells, &workspace.prediction.scores);
            }
        })?)
    }
}

impl Workspace<'_> {
    pub(super) fn scored<'r>(
        &'r self,
        actual: &'r [f64],
        weight: f64,
        row: usize,
    ) -> ScoredRow<'r> {
        let scores = &self.prediction.scores;
        ScoredRow {
            scores,
            offset: self.offset,
            cells: &self.row.cells,
            intervals: &self.prediction.intervals,
            actual,
            follow_up: None,
            weight,
            unit: row,
            time: None,
            row,
            place: Place::Row(row),
        }
    }
}

/// Gives each harmful row of `scores` its place in `dataset`.
pub(crate) fn find_places(scores: &mut Scores, dataset: &Dataset) {
    let harmful = &mut scores.comparison.harmful_rows;
    if !harmful.is_empty() {
        let rows: Vec<usize> = harmful.iter().map(|harmful| harmful.row).collect();
        for (harmful, place) in harmful.iter_mut().zip(dataset.places_of(&rows)) {
            harmful.place = place;
        }
    }
}
