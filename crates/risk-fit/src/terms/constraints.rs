//! The functions of a number that is monotone, or has bands, or stands beside a monotone one.
//!
//! A monotone column's terms are ramps with weights of zero or more. In a product the other column's
//! functions are never negative, so every feature moves the right way, and so does their sum.

use risk_data::schema::Origin;
use risk_data::terms::Basis;
use risk_data::{Dataset, Direction};

use crate::FitError;
use crate::spec::SettingError;

/// The most intervals of a number within a product: as ramps, and as hats.
const RAMPS: usize = 8;
const HATS: usize = 4;

/// The direction of each of the feature columns of `dataset`, if it has one.
pub(crate) fn directions(dataset: &Dataset) -> Result<Vec<Option<Direction>>, FitError> {
    let schema = dataset.schema();
    let mut directions = vec![None; schema.columns.len()];
    for (name, &direction) in &dataset.weight_rules().monotone {
        let position = schema.find_column(name)?;
        let column = &schema.columns[position];
        // A date's weekdays and months would get around it.
        SettingError::refuse_if(
            column.levels.is_some() || matches!(column.origin, Origin::Date(_)),
            "monotone",
            "takes only columns of numbers, not text or dates",
        )?;
        let is_repeated = directions[position].replace(direction).is_some();
        SettingError::refuse_if(is_repeated, "monotone", "names a column twice")?;
    }
    Ok(directions)
}

/// What is asked of the shape of one column's effect.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Constraint {
    pub(super) direction: Option<Direction>,
    /// Where each of its bands starts, if it has bands.
    pub(super) bands: Option<Vec<f64>>,
}

impl Constraint {
    /// The column's own curve, from the `knots` of its spline.
    pub(super) fn curve(&self, knots: &[f64]) -> Basis {
        let knots = self.bands.as_deref().unwrap_or(knots).to_vec();
        if self.is_free() {
            Basis::Spline { knots, runs_on: true }
        } else {
            self.ramps_or_hats(knots, false)
        }
    }

    /// Whether the effect may have any shape.
    pub(super) fn is_free(&self) -> bool {
        self.direction.is_none() && self.bands.is_none()
    }

    /// Its functions in a product, from the `knots` of its spline, unless it may have the usual ones.
    pub(super) fn in_product(&self, knots: &[f64], is_beside_monotone: bool) -> Option<Basis> {
        let knots = match (&self.bands, self.direction) {
            (Some(bands), _) => bands.clone(),
            (None, Some(_)) => thinned(knots, RAMPS),
            (None, None) if is_beside_monotone => thinned(knots, HATS),
            (None, None) => return None,
        };
        Some(self.ramps_or_hats(knots, is_beside_monotone))
    }

    fn ramps_or_hats(&self, knots: Vec<f64>, is_never_negative: bool) -> Basis {
        let is_banded = self.bands.is_some();
        let Some(direction) = self.direction else { return Basis::Hats { knots, is_banded } };
        let origin = match direction {
            Direction::Up if is_never_negative => 0,
            Direction::Down if is_never_negative => knots.len() - 1,
            // Every ramp is zero at a missing value, so that then counts as the middle knot.
            _ => knots.len() / 2,
        };
        Basis::Ramps { knots, origin, direction, is_banded }
    }
}

/// The two ends of `knots`, and evenly spaced ones between, so that there are at most this many `intervals`.
pub(super) fn thinned(knots: &[f64], intervals: usize) -> Vec<f64> {
    let last = knots.len() - 1;
    let intervals = intervals.min(last);
    (0..=intervals).map(|step| knots[step * last / intervals]).collect()
}
