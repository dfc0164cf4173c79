//! How a statistic travels to rows that another process holds.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Statistic;
use crate::GradError;

/// A statistic or a rule as bytes, under the name by which a [`Catalogue`](crate::remote::Catalogue) knows its type.
#[derive(Debug, Serialize, Deserialize)]
pub struct Parcel {
    pub(crate) name: String,
    pub(crate) bytes: Vec<u8>,
}

impl Parcel {
    /// `value`, unless it holds a loss that is not listed.
    pub fn of<T: Serialize>(value: &T) -> Option<Self> {
        Some(Self { name: std::any::type_name::<T>().to_owned(), bytes: write(value).ok()? })
    }
}

/// How a statistic and its partial sums become bytes.
#[derive(Debug)]
pub struct Transport<S: Statistic> {
    pub(crate) parcel: fn(&S) -> Option<Parcel>,
    pub(crate) write: fn(&S::Partial) -> Result<Vec<u8>, GradError>,
    pub(crate) read: fn(&[u8]) -> Result<S::Partial, GradError>,
}

impl<S: Statistic<Partial: Serialize + DeserializeOwned> + Serialize> Transport<S> {
    /// As serde has them.
    pub const SERDE: Self = Self { parcel: Parcel::of, write, read };
}

pub(crate) fn write<T: Serialize>(value: &T) -> Result<Vec<u8>, GradError> {
    postcard::to_stdvec(value).map_err(|_| GradError::NotPortable)
}

pub(crate) fn read<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, GradError> {
    postcard::from_bytes(bytes).map_err(|_| GradError::Garbled)
}

/// For `#[serde(with)]`: a shared loss travels as its [recipe](risk_core::LossRecipe).
pub mod loss {
    use std::sync::Arc;

    use risk_core::{LossRecipe, NewtonLoss};
    use serde::{Deserialize, Deserializer, Serialize, Serializer, ser};

    /// # Errors
    /// If it has none.
    pub fn serialize<S: Serializer>(
        loss: &Arc<dyn NewtonLoss + '_>,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        loss.recipe().ok_or_else(|| ser::Error::custom("not a listed loss"))?.serialize(serializer)
    }

    /// # Errors
    /// If no loss has that name and those parameters.
    pub fn deserialize<'de, 'a, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Arc<dyn NewtonLoss + 'a>, D::Error> {
        Ok(LossRecipe::deserialize(deserializer)?.build())
    }
}
