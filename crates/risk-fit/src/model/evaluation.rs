//! A model on new labelled rows: its scores, where it is off, what has drifted, and how another model compares.

use risk_data::split::Stretches;
use risk_data::text::find_names;
use risk_data::{Input, ReadOptions, Value};

use super::drift::DriftTally;
use super::rival::{Against, Rival, RivalTally};
use super::scorer::Scorer;
use super::{Model, Unseen};
use crate::scores::{BreakdownTally, Key};
use crate::{Breakdown, FitError, Pairing, Scores};

/// What an evaluation is to look at, besides the scores and the drift.
#[derive(Debug, Clone, Copy, Default)]
pub struct Checks<'a> {
    /// A column of row weights.
    pub row_weights: Option<&'a str>,
    /// Any columns of the table, or parts of the model's dates, to break the rows down by.
    pub by: &'a [&'a str],
    /// Another model's predictions for the same table.
    pub against: Option<&'a Rival>,
    /// Whether the scores are to have what a report draws [along](Scores::along) each effect.
    pub along_columns: bool,
}

/// The result of [`Model::evaluate`].
#[derive(Debug, Clone, PartialEq)]
pub struct Evaluation {
    /// The model's results.
    pub scores: Scores,
    /// Rows left out because a target is missing.
    pub rows_without_target: usize,
    /// Rows left out because their exposure and their target are zero.
    pub rows_without_exposure: usize,
    /// What the rows held that training never saw, and how far each column has drifted.
    pub unseen: Unseen,
    /// Whether a column weighted the rows.
    pub is_weighted: bool,
    /// One for each column that was asked for.
    pub by: Vec<Breakdown>,
    /// The comparison, if one was asked for.
    pub against: Option<Against>,
}

/// A column that the rows are broken down by.
struct By {
    /// Its position among the model's columns, and among those that are kept of the table.
    own: Option<usize>,
    kept: usize,
    tally: BreakdownTally,
}

impl Model {
    /// Scores the labelled rows of a table, in one pass. Its columns are matched by name.
    /// `row_weights` may name a column of weights.
    ///
    /// # Errors
    /// If a column is absent, a cell cannot be read, a target does not suit the model, or no
    /// row has a target.
    pub fn score_table(
        &self,
        input: Input,
        row_weights: Option<&str>,
        options: &ReadOptions,
    ) -> Result<Evaluation, FitError> {
        self.evaluate(input, Checks { row_weights, ..Checks::default() }, options)
    }

    /// The same, with more `checks`.
    ///
    /// # Errors
    /// As [`score_table`](Self::score_table), or if a rival was given other rows.
    pub fn evaluate(
        &self,
        input: Input,
        checks: Checks,
        options: &ReadOptions,
    ) -> Result<Evaluation, FitError> {
        let columns = &self.encoding().columns;
        let names: Vec<&str> = columns.iter().map(|column| column.name()).collect();
        let (mut by, mut keep) = (Vec::new(), Vec::new());
        for &name in checks.by {
            let own = find_names(&names, &[name]).ok().map(|found| found[0]);
            let tally =
                if own.is_some() { BreakdownTally::exact() } else { BreakdownTally::default() };
            by.push(By { own, kept: keep.len(), tally });
            if own.is_none_or(|own| columns[own].part().is_none()) {
                keep.push(name);
            }
        }
        let mut scorer = Scorer::new(self, Pairing::Rows, Stretches::default());
        if checks.along_columns {
            scorer = scorer.along_columns(self);
        }
        let (mut drift, mut rival) = (DriftTally::new(self), checks.against.map(RivalTally::new));
        let walk = self.walk_labelled(
            input,
            checks.row_weights,
            &keep,
            options,
            |workspace, scored, block, row| {
                drift.add(workspace, 1, true);
                let (error, mut totals) = scorer.add(self, scored);
                if let Some(rival) = &mut rival {
                    rival.add(self, &mut scorer, &scored, error, &mut totals)?;
                }
                for By { own, kept, tally } in &mut by {
                    let key =
                        match own.map(|own| (&columns[own], self.key_of(own, scored.cells[own]))) {
                            // A new level still has its own name.
                            Some((column, Key::Unseen)) if column.part().is_none() => {
                                Key::Level(block.kept(row).nth(*kept).unwrap_or_default().trim())
                            }
                            Some((_, key)) => key,
                            None => match block.guessed(row, *kept) {
                                Value::Missing => Key::Missing,
                                Value::Number(number) => Key::Number(number),
                                Value::Text(text) => Key::Level(text),
                                Value::Moment(moment) => Key::Date(moment.days()),
                            },
                        };
                    tally.add(key, &totals);
                }
                Ok(())
            },
        )?;
        let finished = |(By { own, tally, .. }, &name): (By, &&str)| {
            tally.finish(own.map_or(name, |own| names[own]))
        };
        let against = rival.map(|rival| rival.finish(&scorer)).transpose()?;
        Ok(Evaluation {
            scores: scorer.finish()?,
            rows_without_target: walk.rows_without_target,
            rows_without_exposure: walk.rows_without_exposure,
            unseen: drift.finish(walk.unseen),
            is_weighted: checks.row_weights.is_some(),
            by: by.into_iter().zip(checks.by).map(finished).collect(),
            against,
        })
    }
}
