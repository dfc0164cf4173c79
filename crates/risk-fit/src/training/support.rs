//! The rows behind each feature of the columns, for a weight table.

use risk_data::Dataset;
use risk_grad::remote::Transport;
use risk_grad::statistics::Statistic;
use risk_grad::{GradError, Portion, View};
use serde::{Deserialize, Serialize};

use crate::model::Tally;

/// One for each feature of the columns, if `rows` have weights or exposures. A number has the rows in which it is known.
pub(super) async fn tally(
    dataset: &Dataset<'_>,
    rows: &View<'_>,
) -> Result<Option<Vec<Tally>>, GradError> {
    let (schema, shape) = (dataset.schema(), rows.shape());
    let has_exposure = schema.has_exposure();
    if !(has_exposure || dataset.has_weights()) || schema.columns.is_empty() {
        return Ok(None);
    }
    let mut tallies = rows
        .reduce(Tallies { numbers: shape.numbers, features: schema.features(), has_exposure })
        .await?;
    for (flag, &number) in (shape.numbers..).zip(&shape.incomplete) {
        tallies[number] =
            (tallies[number].0 - tallies[flag].0, (tallies[number].1 - tallies[flag].1).max(0.0));
    }
    Ok(Some(tallies))
}

/// Every row for each of the first `numbers`, and for the other `features` the rows in which they are 1.
#[derive(Serialize, Deserialize)]
pub(super) struct Tallies {
    numbers: usize,
    features: usize,
    has_exposure: bool,
}

impl Statistic for Tallies {
    type Partial = Vec<Tally>;
    const TRANSPORT: Option<Transport<Self>> = Some(Transport::SERDE);

    fn empty(&self) -> Vec<Tally> {
        vec![(0, 0.0); self.features]
    }

    fn add(&self, tallies: &mut Vec<Tally>, rows: &Portion) {
        rows.unmixed().for_each_tile(|tile| {
            for (row, weight) in tile.weights.iter().enumerate() {
                let amount = weight * if self.has_exposure { tile.offset(row).exp() } else { 1.0 };
                tile.for_each_value(row, |feature, value| {
                    if let Some((rows, total)) =
                        tallies.get_mut(feature).filter(|_| feature < self.numbers || value == 1.0)
                    {
                        *rows += 1;
                        *total += amount;
                    }
                });
            }
        });
    }

    fn merge(&self, tallies: &mut Vec<Tally>, later: Vec<Tally>) {
        for (own, more) in tallies.iter_mut().zip(later) {
            *own = (own.0 + more.0, own.1 + more.1);
        }
    }
}
