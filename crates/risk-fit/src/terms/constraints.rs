//! The functions of a number that is monotone, or has bands, or stands beside a monotone one.
//!
//! A monotone column's terms are ramps with weights of zero or more. In a product the other column's
//! functions are never negative, so every feature moves the right way, and so does their sum.

use risk_data::schema::Origin;
use risk_data::terms::Basis;
use risk_data::{Dataset, Direction};

use super::ruler::Ruler;
use crate::FitError;
use crate::spec::SettingError;

/// The most knots of a monotone curve, and of a number within a product: as ramps, and as hats.
const CURVE_KNOTS: usize = 32;
const RAMP_KNOTS: usize = 10;
const HAT_KNOTS: usize = 6;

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
    /// Whether the effect may have any shape.
    pub(super) fn is_free(&self) -> bool {
        self.direction.is_none() && self.bands.is_none()
    }

    /// The column's own curve, unless it is all one band.
    pub(super) fn curve(&self, ruler: &Ruler) -> Option<Basis> {
        self.ramps_or_hats(ruler, CURVE_KNOTS, false)
    }

    /// Its functions in a product, unless it is all one band.
    pub(super) fn in_product(&self, ruler: &Ruler, is_beside_monotone: bool) -> Option<Basis> {
        let most = if self.direction.is_some() { RAMP_KNOTS } else { HAT_KNOTS };
        self.ramps_or_hats(ruler, most, is_beside_monotone)
    }

    fn ramps_or_hats(&self, ruler: &Ruler, most: usize, is_never_negative: bool) -> Option<Basis> {
        let is_banded = self.bands.is_some();
        let knots = self.bands.clone().unwrap_or_else(|| ruler.thinned(most).knots);
        if knots.len() < 2 {
            return None;
        }
        let Some(direction) = self.direction else {
            return Some(Basis::Hats { knots, is_banded, runs_on: false });
        };
        let origin = match direction {
            Direction::Up if is_never_negative => 0,
            Direction::Down if is_never_negative => knots.len() - 1,
            // Every ramp is zero at a missing value, so that then counts as a value in the middle of the rows.
            _ if is_banded => {
                let middle = ruler.knots[ruler.knots.len() / 2];
                knots[1..].partition_point(|&start| start <= middle)
            }
            _ => knots.len() / 2,
        };
        Some(Basis::Ramps { knots, origin, direction, is_banded })
    }
}
