//! The functions of one column that terms are made of.

use serde::{Deserialize, Serialize};

use crate::Direction;

/// The mean number of days in a year.
pub const YEAR: f64 = 365.2425;

/// A column, with its functions.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Axis {
    /// The column's name.
    pub column: String,
    /// Its functions. All are zero at a missing value, unless that has a [stand-in](crate::Expander::stand_ins).
    pub basis: Basis,
}

/// The functions of an [`Axis`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase", deny_unknown_fields)]
pub enum Basis {
    /// One function: the number less its `centre`.
    Line {
        /// The training mean.
        centre: f64,
    },
    /// A hierarchical quadratic spline in the position p, which runs from 0 to 1 in equal steps from
    /// knot to knot, and stays there beyond them.
    ///
    /// Function 0 is 2p − 1. Depth d ≥ 1 cuts the range into 2ᵈ⁻¹ pieces, each with an arch 1 − u² for u
    /// from −1 to 1 across it. So a value has one function at each depth that is not zero.
    /// Only models of format 2 have these.
    Spline {
        /// In rising order.
        knots: Vec<f64>,
    },
    /// For each interval between knots, a function that moves by 1 across it and is level elsewhere. With
    /// weights of zero or more, their sum moves only one way.
    Ramps {
        /// In rising order.
        knots: Vec<f64>,
        /// The position of the knot at which all are zero.
        origin: usize,
        /// Whether they rise or fall.
        direction: Direction,
        /// Whether a value counts as the knot at or below it, so that each ramp is a step.
        is_banded: bool,
    },
    /// For each knot, a function that is 1 there and falls to 0 at its neighbours. None is ever negative, so
    /// a product with a ramp moves as the ramp does. Their weights are a table of values at the knots.
    Hats {
        /// In rising order.
        knots: Vec<f64>,
        /// Whether a value counts as the knot at or below it, so that each hat is a band's indicator.
        is_banded: bool,
        /// Whether each runs on beyond the knots, at its mean slope near that end: from the outer knot to the
        /// furthest within a fifth of their range, or else to the next. If not, it stays level there.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        runs_on: bool,
    },
    /// For a date: hats at equal steps round a year of 365.2425 days, the first at the start of 1970.
    Yearly {
        /// How many.
        hats: usize,
    },
    /// An indicator of each level.
    Levels {
        /// Their names.
        levels: Vec<String>,
    },
}

impl Axis {
    /// The name of one of its functions, if its column is called `column`.
    pub(crate) fn name_of(&self, function: usize, column: &str) -> String {
        match &self.basis {
            Basis::Line { .. } => column.to_owned(),
            Basis::Spline { .. } | Basis::Hats { runs_on: true, .. } => {
                format!("{column}:curve{function}")
            }
            Basis::Ramps { is_banded: true, .. } => format!("{column}:step{function}"),
            Basis::Hats { is_banded: true, .. } => format!("{column}:band{function}"),
            Basis::Ramps { .. } => format!("{column}:ramp{function}"),
            Basis::Hats { .. } => format!("{column}:hat{function}"),
            Basis::Yearly { .. } => format!("{column}:season{function}"),
            Basis::Levels { levels } => format!("{column}={}", levels[function]),
        }
    }
}

impl Basis {
    /// The depth at which a spline has 32 functions.
    pub const MOST_DEPTH: u32 = 5;

    /// Its knots, if it has any.
    pub fn knots(&self) -> Option<&[f64]> {
        match self {
            Self::Spline { knots, .. } | Self::Ramps { knots, .. } | Self::Hats { knots, .. } => {
                Some(knots)
            }
            Self::Line { .. } | Self::Yearly { .. } | Self::Levels { .. } => None,
        }
    }

    /// Whether its functions are level from each knot up to the next.
    pub fn is_banded(&self) -> bool {
        matches!(self, Self::Ramps { is_banded: true, .. } | Self::Hats { is_banded: true, .. })
    }

    /// The depth past which its knots show no more detail.
    pub fn depth(&self) -> u32 {
        match self {
            Self::Spline { knots, .. } => {
                knots.len().saturating_sub(1).next_power_of_two().ilog2().min(Self::MOST_DEPTH)
            }
            _ => 0,
        }
    }

    /// The number of functions down to `depth`.
    pub fn functions(&self, depth: u32) -> usize {
        match self {
            Self::Levels { levels } => levels.len(),
            Self::Ramps { knots, .. } => knots.len().saturating_sub(1),
            Self::Hats { knots, .. } => knots.len(),
            Self::Yearly { hats } => *hats,
            Self::Line { .. } | Self::Spline { .. } => 1 << depth.min(self.depth()),
        }
    }

    /// The depth of a `function`. Only a spline's is ever above 0.
    pub fn depth_of(&self, function: usize) -> u32 {
        if matches!(self, Self::Spline { .. }) { usize::BITS - function.leading_zeros() } else { 0 }
    }

    /// The interval between knots that holds `value`, or is nearest, and the share of it that lies below.
    #[inline(always)]
    pub fn locate(&self, value: f64) -> Option<(usize, f64)> {
        if let Self::Yearly { hats } = *self {
            let place = (value / YEAR).rem_euclid(1.0) * hats as f64;
            let below = (place as usize).min(hats.checked_sub(1)?);
            return Some((below, place - below as f64));
        }
        let knots = self.knots()?;
        let below =
            knots.get(1..knots.len().checked_sub(1)?)?.partition_point(|&knot| knot <= value);
        if self.is_banded() {
            return Some((below, f64::from(value >= knots[below + 1])));
        }
        Some((below, ((value - knots[below]) / (knots[below + 1] - knots[below])).clamp(0.0, 1.0)))
    }

    /// Calls `emit` with each function that may not be zero at `value`, in order, and what it is there.
    #[inline(always)]
    pub fn at(&self, value: f64, mut emit: impl FnMut(usize, f64)) {
        match self {
            Self::Line { centre } => emit(0, value - centre),
            Self::Spline { .. } => self.spline_at(value, emit),
            Self::Ramps { origin, direction, .. } => {
                let Some((below, share)) = self.locate(value) else { return };
                let sign = if *direction == Direction::Up { 1.0 } else { -1.0 };
                for ramp in below.min(*origin)..(below + 1).max(*origin) {
                    let climbed = if ramp == below { share } else { f64::from(ramp < below) };
                    emit(ramp, sign * (climbed - f64::from(ramp < *origin)));
                }
            }
            Self::Hats { knots, runs_on: true, .. }
                if !(knots[0]..=knots[knots.len() - 1]).contains(&value) =>
            {
                hats_beyond(knots, value, emit);
            }
            Self::Hats { .. } | Self::Yearly { .. } => {
                let Some((below, share)) = self.locate(value) else { return };
                if below + 1 == self.functions(0) {
                    // The year comes round.
                    emit(0, share);
                    emit(below, 1.0 - share);
                } else {
                    emit(below, 1.0 - share);
                    emit(below + 1, share);
                }
            }
            Self::Levels { .. } => {}
        }
    }

    #[inline]
    fn spline_at(&self, value: f64, mut emit: impl FnMut(usize, f64)) {
        let Some(((below, share), knots)) = self.locate(value).zip(self.knots()) else { return };
        let position = (below as f64 + share) / (knots.len() - 1) as f64;
        emit(0, 2.0 * position - 1.0);
        for pieces in (0..self.depth()).map(|above| 1_u32 << above) {
            let place = position * f64::from(pieces);
            let piece = (place as u32).min(pieces - 1);
            let across = 2.0 * (place - f64::from(piece)) - 1.0;
            // The one arch that every value has is centred, so that a product with it is no main effect.
            let centre = if pieces == 1 { 2.0 / 3.0 } else { 0.0 };
            emit((pieces + piece) as usize, 1.0 - across * across - centre);
        }
    }

    pub(super) fn is_valid(&self) -> bool {
        let Some(knots) = self.knots() else {
            return !matches!(self, Self::Yearly { hats: 0 | 1 });
        };
        let has_origin = !matches!(self, Self::Ramps { origin, .. } if *origin >= knots.len());
        has_origin && knots.len() > 1 && knots.is_sorted_by(|a, b| a < b)
    }
}

#[cold]
fn hats_beyond(knots: &[f64], value: f64, mut emit: impl FnMut(usize, f64)) {
    let last = knots.len() - 1;
    let fifth = knots[last] / 5.0 - knots[0] / 5.0;
    let [lower, upper] = if value < knots[0] {
        [0, knots.partition_point(|&knot| knot <= knots[0] + fifth).max(2) - 1]
    } else {
        [knots.partition_point(|&knot| knot < knots[last] - fifth).min(last - 1), last]
    };
    let share = (value - knots[lower]) / (knots[upper] - knots[lower]);
    emit(lower, 1.0 - share);
    emit(upper, share);
}
