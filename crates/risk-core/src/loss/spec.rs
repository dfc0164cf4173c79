//! A listed loss with its parameters, as a plain value.

use std::fmt;

use serde::de::{self, MapAccess, Visitor};
use serde::ser::SerializeMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::LossKind;
use super::description::{Description, Parameter};
use crate::CoreError;

const MOST_PARAMETERS: usize = 2;

/// A loss with valid values for any of its parameters.
///
/// ```
/// use risk_core::{LossKind, LossSpec, Tweedie};
///
/// let loss = LossSpec::from(LossKind::Tweedie).with(&Tweedie::POWER, 1.3)?;
/// assert_eq!(loss.build().variance_power(), Some(1.3));
/// assert!(LossSpec::from(LossKind::Gamma).with(&Tweedie::POWER, 1.3).is_err());
/// # Ok::<(), risk_core::CoreError>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct LossSpec {
    kind: LossKind,
    /// In the order of the description's parameters.
    values: [Option<f64>; MOST_PARAMETERS],
}

impl From<LossKind> for LossSpec {
    fn from(kind: LossKind) -> Self {
        Self { kind, values: [None; MOST_PARAMETERS] }
    }
}

impl LossSpec {
    /// Which loss it is.
    pub fn kind(&self) -> LossKind {
        self.kind
    }

    /// How it is named and shown.
    pub fn description(&self) -> Description {
        self.kind.description()
    }

    /// The same loss, with this `value` for one of its parameters.
    ///
    /// # Errors
    /// If the `parameter` is another loss's, or the value is out of its range.
    pub fn with(mut self, parameter: &Parameter, value: f64) -> Result<Self, CoreError> {
        let foreign =
            CoreError::ForeignParameter { name: parameter.name, loss: self.description().name };
        let position = self.position_of(parameter).ok_or(foreign)?;
        self.values[position] = Some(parameter.check(value)?);
        Ok(self)
    }

    /// The value of `parameter`: the one that was given, or else its default. There is none if the
    /// parameter is another loss's, or has yet to be estimated.
    pub fn get(&self, parameter: &Parameter) -> Option<f64> {
        let default = (!parameter.is_estimated).then_some(parameter.default);
        self.values[self.position_of(parameter)?].or(default)
    }

    /// The first parameter that a fit must estimate from its rows, if there is one.
    pub fn unestimated(&self) -> Option<&'static Parameter> {
        self.description().parameters.iter().find(|parameter| self.get(parameter).is_none())
    }

    fn position_of(&self, parameter: &Parameter) -> Option<usize> {
        self.description().parameters.iter().position(|own| own.name == parameter.name)
    }
}

/// A map of the `loss`'s name and every loss's parameters, with null for those that do not apply.
impl Serialize for LossSpec {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(Some(1 + LossKind::all_parameters().count()))?;
        map.serialize_entry("loss", self.description().name)?;
        for (_, parameter) in LossKind::all_parameters() {
            map.serialize_entry(parameter.name, &self.get(parameter))?;
        }
        map.end()
    }
}

impl<'de> Deserialize<'de> for LossSpec {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(SpecVisitor)
    }
}

struct SpecVisitor;

impl<'de> Visitor<'de> for SpecVisitor {
    type Value = LossSpec;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a loss and its parameters")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<LossSpec, A::Error> {
        let mut kind = None;
        let mut values = Vec::new();
        while let Some(key) = map.next_key::<String>()? {
            if key == "loss" {
                kind = LossKind::named(&map.next_value::<String>()?);
            } else if let Some((_, parameter)) =
                LossKind::all_parameters().find(|(_, own)| own.name == key)
            {
                if let Some(value) = map.next_value::<Option<f64>>()? {
                    values.push((parameter, value));
                }
            } else {
                return Err(de::Error::custom(format!("unknown field `{key}`")));
            }
        }
        let kind =
            kind.ok_or_else(|| de::Error::custom("its loss is not one that this release has"))?;
        let mut spec = LossSpec::from(kind);
        for (parameter, value) in values {
            spec = spec.with(parameter, value).map_err(de::Error::custom)?;
        }
        Ok(spec)
    }
}
