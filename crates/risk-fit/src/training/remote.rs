//! What a holder of some of a remote dataset's rows does.

use risk_data::Batch;
use risk_grad::remote::Order;

use super::held_out::{Probabilities, RowErrors, WildCell};
use super::support::Tallies;
use crate::FitError;

/// One pass of a fit or a sweep over a [remote](risk_data::Dataset::remote) dataset, where the rows are.
pub struct Pass(Order);

impl Pass {
    /// The pass that a [`Cluster`](risk_data::remote::Cluster) was given this `order` for.
    ///
    /// # Errors
    /// If another build wrote it.
    pub fn read(order: &[u8]) -> Result<Self, FitError> {
        let catalogue = risk_optim::catalogue()
            .with_statistic::<Probabilities>()
            .with_statistic::<RowErrors>()
            .with_statistic::<Tallies>()
            .with_statistic::<WildCell>();
        Ok(Self(Order::read(order, &catalogue)?))
    }

    /// The answer for some [packed](risk_data::remote::Packer) rows. `batches` is called once, and hands each to its argument.
    ///
    /// # Errors
    /// The error of `batches`.
    pub fn sum(
        &self,
        mut batches: impl FnMut(&mut dyn FnMut(Batch)) -> Result<(), FitError>,
    ) -> Result<Vec<u8>, FitError> {
        self.0.sum(|add| batches(&mut |batch| add(&batch)))
    }

    /// The answer for all the rows of these `answers`, which are merged in order.
    ///
    /// # Errors
    /// If there are none, or one is of another pass.
    pub fn merge<'b>(
        &self,
        answers: impl IntoIterator<Item = &'b [u8]>,
    ) -> Result<Vec<u8>, FitError> {
        Ok(self.0.merge(answers)?)
    }
}
