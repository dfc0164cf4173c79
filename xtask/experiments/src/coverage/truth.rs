//! Tables whose true effects are known.

use std::fmt::Write;

use ndarray_rand::rand_distr::{Gamma, Poisson, StandardNormal};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use risk_fit::LossKind;
use statrs::distribution::{ContinuousCDF, Normal};

use crate::Result;

const ROWS: usize = 2000;
const CLUSTER_ROWS: usize = 20;

/// Of the numbers x0, x1 and so on.
pub const SLOPES: [f64; 8] = [0.4, -0.3, 0.2, 0.1, 0.05, 0.0, 0.0, 0.0];

/// What makes intervals hard.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Setting {
    Ridge,
    Lasso,
    Curves,
    RareLevels,
    UnevenVariance,
    Clusters,
}

pub struct Truth {
    pub csv: String,
    /// Of the levels l0, l1 and so on.
    pub level_effects: Vec<f64>,
    /// The mean of [`wave`] over the rows.
    pub mean_wave: f64,
}

/// The true curve of the column `w`, which runs from −2 to 2.
pub fn wave(w: f64) -> f64 {
    0.6 * (2.0 * w).sin()
}

impl Truth {
    pub fn draw(setting: Setting, loss: LossKind, seed: u64) -> Result<Self> {
        let random = &mut ChaCha8Rng::seed_from_u64(seed);
        let levels = if setting == Setting::RareLevels { 100 } else { 5 };
        let level_effects: Vec<f64> = (0..levels).map(|_| 0.3 * normal(random)).collect();
        // The share of the variance, of features and of noise, that a cluster's rows have in common.
        let tie: f64 = if setting == Setting::Clusters { 0.5 } else { 0.0 };
        let mut csv = String::from("x0,x1,x2,x3,x4,x5,x6,x7,w,kind,site,y\n");
        let (mut shared, mut mean_wave) = ([0.0; SLOPES.len() + 2], 0.0);
        for row in 0..ROWS {
            if row % CLUSTER_ROWS == 0 {
                shared = shared.map(|_| normal(random));
            }
            let [noise, common, own @ ..] =
                shared.map(|shared| tie.sqrt() * shared + (1.0 - tie).sqrt() * normal(random));
            let x = own.map(|own| 0.6 * common + 0.8 * own);
            // A level's share falls about as one over its number.
            let level = (f64::from(levels + 1).powf(random.random()) as usize) - 1;
            let w = random.random_range(-2.0..2.0);
            let mut score = level_effects[level];
            for (x, slope) in x.iter().zip(SLOPES) {
                score += slope * x;
                write!(csv, "{x:.6},")?;
            }
            if setting == Setting::Curves {
                score += wave(w);
                mean_wave += wave(w) / ROWS as f64;
            }
            let spread = match setting {
                Setting::UnevenVariance => Some(0.3 + 0.4 * x[0].abs()),
                Setting::Clusters => Some(0.6),
                _ => None,
            };
            let y = target(random, loss, score, noise, spread)?;
            writeln!(csv, "{w:.6},l{level},s{},{y}", row / CLUSTER_ROWS)?;
        }
        Ok(Self { csv, level_effects, mean_wave })
    }
}

fn normal(random: &mut ChaCha8Rng) -> f64 {
    random.sample(StandardNormal)
}

/// A target with the mean that `score` gives. `noise` is standard normal, and any `spread` scales its part in a number.
fn target(
    random: &mut ChaCha8Rng,
    loss: LossKind,
    score: f64,
    noise: f64,
    spread: Option<f64>,
) -> Result<f64> {
    let mean = spread.map_or(score, |spread| score + spread * (noise - spread / 2.0)).exp();
    Ok(match loss {
        LossKind::Logistic => {
            f64::from(Normal::standard().cdf(noise) < 1.0 / (1.0 + (-score).exp()))
        }
        LossKind::Poisson => random.sample(Poisson::new(mean)?),
        // A Poisson count of exponential amounts has power 1.5.
        LossKind::Tweedie => {
            let count: f64 = random.sample(Poisson::new(mean.sqrt())?);
            if count == 0.0 { 0.0 } else { random.sample(Gamma::new(count, mean.sqrt())?) }
        }
        _ => score + 2.0 * spread.unwrap_or(0.5) * noise,
    })
}
