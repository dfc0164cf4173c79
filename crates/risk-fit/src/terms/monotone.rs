//! The functions that keep a score moving one way with a column.
//!
//! The column's terms are ramps with weights of zero or more. In a product the other column's functions
//! are never negative, so every feature moves the right way, and so does their sum.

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

/// A monotone column's own curve. It is zero at the middle knot, which a missing value so stands for.
pub(super) fn curve(knots: Vec<f64>, direction: Direction) -> Basis {
    Basis::Ramps { origin: knots.len() / 2, knots, direction }
}

/// Its functions in a product with a column that is free.
pub(super) fn coarse_curve(knots: &[f64], direction: Direction) -> Basis {
    curve(thinned(knots, RAMPS), direction)
}

/// A number's functions in a product with a monotone column. They keep to its own `direction`, if it has one.
pub(super) fn non_negative(knots: &[f64], direction: Option<Direction>) -> Basis {
    let Some(direction) = direction else { return Basis::Hats { knots: thinned(knots, HATS) } };
    let knots = thinned(knots, RAMPS);
    let origin = if direction == Direction::Up { 0 } else { knots.len() - 1 };
    Basis::Ramps { knots, origin, direction }
}

/// The ends of `knots`, and evenly many between, for at most so many `intervals`.
fn thinned(knots: &[f64], intervals: usize) -> Vec<f64> {
    let last = knots.len() - 1;
    let intervals = intervals.min(last);
    (0..=intervals).map(|step| knots[step * last / intervals]).collect()
}
