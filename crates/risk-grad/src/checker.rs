//! Checks a claimed gradient against finite differences.

use std::fmt;

use risk_core::CoreError;

use crate::GradError;

/// A finite-difference test of any function's gradient.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct GradientCheck {
    /// The difference step, relative to the larger of 1 and the coordinate.
    pub step: f64,
    /// The error allowed in an entry, relative to that entry, beyond the differences' own error.
    pub tolerance: f64,
}

impl Default for GradientCheck {
    fn default() -> Self {
        Self { step: 1e-5, tolerance: 1e-6 }
    }
}

/// What a [`GradientCheck`] found.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum GradientVerdict {
    /// Every entry matches.
    Agrees,
    /// The claimed gradient is the true one times this constant, as when 1/M is forgotten.
    OffByFactor(f64),
    /// The gradients differ in some other way.
    Differs {
        /// The entry that is furthest off, counted from 0.
        index: usize,
        /// Its claimed value.
        claimed: f64,
        /// Its value by finite differences.
        measured: f64,
    },
}

impl fmt::Display for GradientVerdict {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Agrees => write!(f, "the gradient agrees with finite differences"),
            Self::OffByFactor(factor) => write!(
                f,
                "the gradient is off by a constant factor of {}: look for a missing 1/M, ½ or sign",
                factor as f32
            ),
            Self::Differs { index, claimed, measured } => {
                write!(
                    f,
                    "entry {index} of the gradient is {claimed}, but finite differences give {measured}"
                )
            }
        }
    }
}

/// A measured partial derivative and how far off it may be.
struct Slope {
    value: f64,
    uncertainty: f64,
}

impl GradientCheck {
    /// Compares `claimed` with the gradient of `function` at the point `at`.
    ///
    /// # Errors
    /// If the lengths differ or are zero, a setting is not positive, or a value is not finite.
    pub fn run(
        &self,
        mut function: impl FnMut(&[f64]) -> f64,
        at: &[f64],
        claimed: &[f64],
    ) -> Result<GradientVerdict, GradError> {
        GradError::expect_size("gradient entries", at.len(), claimed.len())?;
        CoreError::require("the difference step", self.step, self.step > 0.0, "positive")?;
        CoreError::require("the tolerance", self.tolerance, self.tolerance > 0.0, "positive")?;
        let mut point = at.to_vec();
        let measured: Vec<Slope> =
            (0..at.len()).map(|index| self.slope(&mut function, &mut point, index)).collect();
        if !measured
            .iter()
            .map(|slope| &slope.uncertainty)
            .chain(claimed)
            .all(|value| value.is_finite())
        {
            return Err(GradError::Overflow("function or its gradient"));
        }

        // How many times its allowance an entry is off, if the claim were `factor` times the truth.
        let excess = |index: usize, factor: f64| {
            let Slope { value, uncertainty } = measured[index];
            let allowance = self.tolerance * value.abs() + uncertainty + f64::MIN_POSITIVE;
            (claimed[index] / factor - value).abs() / allowance
        };
        let largest = |key: &dyn Fn(usize) -> f64| {
            (0..at.len())
                .max_by(|&a, &b| key(a).total_cmp(&key(b)))
                .ok_or(GradError::Empty("parameters"))
        };
        let index = largest(&|index| excess(index, 1.0))?;
        if excess(index, 1.0) <= 1.0 {
            return Ok(GradientVerdict::Agrees);
        }
        let steepest = largest(&|index| measured[index].value.abs())?;
        let factor = claimed[steepest] / measured[steepest].value;
        let is_measurable = measured[steepest].value.abs() > 100.0 * measured[steepest].uncertainty;
        Ok(if is_measurable && (0..at.len()).all(|index| excess(index, factor) <= 2.0) {
            GradientVerdict::OffByFactor(factor)
        } else {
            GradientVerdict::Differs {
                index,
                claimed: claimed[index],
                measured: measured[index].value,
            }
        })
    }

    /// Central differences at steps h and 2h: their disagreement measures the truncation error.
    fn slope(
        &self,
        function: &mut impl FnMut(&[f64]) -> f64,
        point: &mut [f64],
        index: usize,
    ) -> Slope {
        let centre = point[index];
        let step = self.step * centre.abs().max(1.0);
        let [far_below, below, above, far_above] = [-2.0, -1.0, 1.0, 2.0].map(|steps| {
            point[index] = centre + steps * step;
            function(point)
        });
        point[index] = centre;
        let (near, far) = ((above - below) / (2.0 * step), (far_above - far_below) / (4.0 * step));
        let rounding = 8.0 * f64::EPSILON * (above.abs() + below.abs()) / step;
        Slope { value: (4.0 * near - far) / 3.0, uncertainty: (near - far).abs() + rounding }
    }
}
