//! The variances of a block's weights that make the targets likeliest, on a quadratic model of the loss.

/// A block's effect is a sum of so many parts, from rough to smooth, each with a variance of its own.
pub(super) const PARTS: usize = 3;
pub(super) type Parts = [f64; PARTS];

/// No part falls below this signal, so that each can still grow.
const LEAST_SIGNAL: f64 = 1e-3;

/// The steps that take variances from nothing to near their best.
const FIRST_STEPS: usize = 6;

/// An effect with only fast waves shows no gain at small variances, so those steps also start from this much signal.
const STRONG_SIGNAL: f64 = 100.0;

/// Many rows can show an effect far below the usual, so no variance leans towards more signal than this.
const MOST_USUAL_SIGNAL: f64 = 10.0;

/// The most of the noise that one block is taken to explain.
const MOST_EXPLAINED: f64 = 0.9;

/// A mixture of a block's features that is orthogonal to the others.
#[derive(Debug, Clone, Copy)]
pub(super) struct Direction {
    /// Σ h·x² over the rows.
    pub(super) curvature: f64,
    /// How many times noisier its rows are than the loss expects.
    pub(super) noise: f64,
    /// The variance that each part gives its weight, over the part's own.
    pub(super) parts: Parts,
}

impl Direction {
    pub(super) fn variance(&self, variances: &Parts) -> f64 {
        self.parts.iter().zip(variances).map(|(part, variance)| part * variance).sum()
    }

    /// The variance of what it adds to the scores, over that with which the rows measure it.
    pub(super) fn signal(&self, variances: &Parts, dispersion: f64) -> f64 {
        self.variance(variances) * self.curvature / dispersion
    }
}

/// How noisy the rows are, and how the outputs differ.
#[derive(Debug, Clone)]
pub(super) struct Noise {
    pub(super) dispersion: f64,
    /// The number of values that the dispersion was measured on, unless the loss fixes it.
    pub(super) measured_on: Option<f64>,
    /// Each output's curvature, over their mean.
    pub(super) outputs: Vec<f64>,
    /// The share of the outputs that are free: softmax has one too many.
    pub(super) free_share: f64,
}

/// What is believed of a block's variances before any row is seen.
#[derive(Debug, Clone, Copy)]
pub(super) struct Hyperprior {
    /// They lean towards these, as if so many weights had shown them.
    pub(super) usual: Parts,
    pub(super) weights: f64,
    pub(super) most: f64,
}

impl Hyperprior {
    pub(super) const NONE: Self = Self { usual: [0.0; PARTS], weights: 0.0, most: f64::INFINITY };
}

/// What the rows say of a block.
pub(super) struct Evidence<'e> {
    pub(super) directions: &'e [Direction],
    /// For each output and each direction, how steeply the loss would fall without the block.
    pub(super) slopes: &'e [f64],
    pub(super) noise: &'e Noise,
    pub(super) hyperprior: Hyperprior,
}

impl Evidence<'_> {
    /// Calls `visit` with each direction of each output, its slope, its curvature and the variance of its noise.
    #[inline(always)]
    fn for_each(&self, mut visit: impl FnMut(&Direction, f64, f64, f64)) {
        let outputs =
            self.slopes.chunks_exact(self.directions.len().max(1)).zip(&self.noise.outputs);
        for (slopes, factor) in outputs {
            for (direction, &slope) in self.directions.iter().zip(slopes) {
                visit(
                    direction,
                    slope,
                    factor * direction.curvature,
                    direction.noise * self.noise.dispersion,
                );
            }
        }
    }

    /// For each part, the variance at which its strongest direction has as much signal as noise.
    fn units(&self) -> Parts {
        let mut most = [0.0_f64; PARTS];
        for direction in self.directions {
            for (most, part) in most.iter_mut().zip(direction.parts) {
                *most = most.max(part * direction.curvature / direction.noise);
            }
        }
        most.map(|most| if most > 0.0 { self.noise.dispersion / most } else { 0.0 })
    }

    /// Likely variances for an effect that has slow waves.
    pub(super) fn quick_variances(&self) -> Parts {
        self.improve(self.units(), FIRST_STEPS)
    }

    /// The likeliest variances, from nothing.
    pub(super) fn first_variances(&self) -> Parts {
        let weak = self.quick_variances();
        let strong = self.improve(self.units().map(|unit| STRONG_SIGNAL * unit), FIRST_STEPS);
        if self.gain(&strong) > self.gain(&weak) { strong } else { weak }
    }

    /// `variances` after so many `steps` of MacKay's update.
    pub(super) fn improve(&self, mut variances: Parts, steps: usize) -> Parts {
        let (units, Hyperprior { usual, weights, most }) = (self.units(), self.hyperprior);
        for _ in 0..steps {
            let (mut seen, mut expected) = ([0.0; PARTS], [0.0; PARTS]);
            self.for_each(|direction, slope, curvature, noise| {
                let inverse = (noise + direction.variance(&variances) * curvature).recip();
                for (part, share) in direction.parts.into_iter().enumerate() {
                    seen[part] += share * (slope * inverse).powi(2);
                    expected[part] += share * curvature * inverse;
                }
            });
            for part in 0..PARTS {
                // The squares of the part's weights, over how many of those the rows determine.
                let own = variances[part];
                let usual = usual[part].min(MOST_USUAL_SIGNAL * units[part]);
                let lean = if usual > 0.0 { weights } else { 0.0 };
                let variance =
                    (own * own * seen[part] + lean * usual) / (own * expected[part] + lean);
                let variance = if variance.is_finite() { variance.min(most) } else { 0.0 };
                variances[part] = variance.max(LEAST_SIGNAL * units[part]);
            }
        }
        variances
    }

    /// How far the block raises the log of the marginal likelihood.
    pub(super) fn gain(&self, variances: &Parts) -> f64 {
        let (mut explained, mut price) = (0.0, 0.0);
        self.for_each(|direction, slope, curvature, noise| {
            let ratio = direction.variance(variances) / noise;
            explained += slope * slope * ratio / (noise * (1.0 + ratio * curvature));
            price += (ratio * curvature).ln_1p();
        });
        // A block that explains much of the noise lowers the dispersion too: −n·ln(1 − explained/n).
        if let Some(values) = self.noise.measured_on {
            let share = (explained / values).min(MOST_EXPLAINED);
            explained -= values * ((-share).ln_1p() + share);
        }
        let gain = 0.5 * (explained - price) * self.noise.free_share;
        if gain.is_finite() { gain } else { 0.0 }
    }

    /// The posterior of the weights.
    pub(super) fn posterior(&self, variances: &Parts) -> Posterior {
        let mut posterior = Posterior::default();
        self.for_each(|direction, slope, curvature, noise| {
            let penalty = (noise / direction.variance(variances)).min(f64::MAX);
            posterior.weights.push(slope / (curvature + penalty));
            posterior.penalties.push(penalty);
            posterior.freedom += self.noise.free_share * curvature / (curvature + penalty);
        });
        posterior
    }
}

#[derive(Default)]
pub(super) struct Posterior {
    /// Their means, for each output and each direction.
    pub(super) weights: Vec<f64>,
    /// The curvature that the prior adds to each.
    pub(super) penalties: Vec<f64>,
    /// How many of them the rows determine.
    pub(super) freedom: f64,
}
