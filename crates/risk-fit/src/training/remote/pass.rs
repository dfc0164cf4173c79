//! One pass, where the rows are.

use risk_core::SparseBuffer;
use risk_data::{Batch, Encoder, FeatureMap, Schema, Terms};
use risk_grad::GradError;
use risk_grad::remote::Order;

use crate::FitError;
use crate::training::dispersion::PearsonSums;
use crate::training::held_out::{Probabilities, RowErrors, SampledMisses, SquaredMisses, WildCell};
use crate::training::support::Tallies;
use crate::training::theta::ThetaSlopes;

/// What a holder works out the features of `terms` from. They are never stored, since each fold has its own.
pub(in crate::training) fn recipe(schema: &Schema, terms: &Terms) -> Vec<u8> {
    serde_json::to_vec(&(schema, terms)).unwrap_or_default()
}

/// One pass of a fit or a sweep over a [remote](risk_data::Dataset::remote) dataset, where the rows are.
pub struct Pass(Order);

impl Pass {
    /// The pass that a [`Cluster`](risk_data::remote::Cluster) was given this `order` for.
    ///
    /// # Errors
    /// If another build wrote it.
    pub fn read(order: &[u8]) -> Result<Self, FitError> {
        let catalogue = risk_optim::catalogue()
            .with_statistic::<PearsonSums>()
            .with_statistic::<Probabilities>()
            .with_statistic::<RowErrors>()
            .with_statistic::<SampledMisses>()
            .with_statistic::<SquaredMisses>()
            .with_statistic::<Tallies>()
            .with_statistic::<ThetaSlopes>()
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
        let encoders: Vec<_> = self.0.recipes().map(open).collect::<Result<_, _>>()?;
        let mut recoders = Vec::new();
        for own in &encoders {
            let recoder = own.as_ref().map(|(schema, encoder)| encoder.recoder(schema));
            recoders.push(recoder.map(|found| found.ok_or(FitError::OtherColumns)).transpose()?);
        }
        let mut features = SparseBuffer::default();
        self.0.sum(|add| {
            batches(&mut |batch| {
                for (section, recoder) in recoders.iter().enumerate() {
                    let Some(recoder) = recoder else {
                        add(section, &batch);
                        continue;
                    };
                    recoder.expand(&batch, &mut features);
                    add(section, &Batch { sparse: features.rows(), ..batch });
                }
            })
        })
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

    /// About the most bytes in an answer.
    pub fn answer_bytes(&self) -> usize {
        self.0.answer_bytes()
    }
}

fn open(recipe: &[u8]) -> Result<Option<(Schema, Encoder)>, FitError> {
    if recipe.is_empty() {
        return Ok(None);
    }
    let (schema, terms) = serde_json::from_slice(recipe).map_err(|_| GradError::Garbled)?;
    let encoder = Encoder::new(FeatureMap::unlearnt(&schema, &terms)?)?;
    Ok(Some((schema, encoder)))
}
