//! How far a model's predictions miss, as its held-out rows showed. Prediction intervals come from that.
//!
//! Each residual is divided by a spread that depends on the prediction. The model keeps quantiles of those ratios.

use serde::{Deserialize, Serialize};

/// The spread is measured on stretches of at least this many rows, and the quantiles on longer ones, as far as there are several.
const SPREAD_ROWS: usize = 80;
const QUANTILE_ROWS: usize = 600;
const MOST_STRETCHES: usize = 12;

/// The quantiles are kept at this many equal steps.
const STEPS: usize = 200;

/// The shares of the misses that may be left below an interval. The narrowest is taken.
const LOWER_SHARES: [f64; 5] = [0.5, 0.3, 0.7, 0.1, 0.9];

/// The least or the greatest target is a limit if this share of the rows is at it, as at the top of a scale.
const LIMIT_SHARE: f64 = 0.01;

/// A held-out row.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Miss {
    pub(crate) predicted: f64,
    pub(crate) actual: f64,
    pub(crate) weight: f64,
}

/// Those of one target.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Misses {
    /// The number of held-out rows in each stretch.
    rows: usize,
    /// What no target can pass.
    least: Option<f64>,
    greatest: Option<f64>,
    /// The spread is the prediction to this power, times a factor.
    power: f64,
    /// Predictions in rising order, each with that factor. It runs straight between them, and is level beyond.
    factors: Vec<[f64; 2]>,
    /// In rising order.
    stretches: Vec<Stretch>,
}

/// The rows whose predictions run from one value to the next stretch's.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Stretch {
    from: f64,
    /// The share whose target is the least that it can be.
    at_least: f64,
    /// Of the residual over the spread, from the least to the greatest.
    quantiles: Vec<f64>,
}

/// The ends of intervals at one level: for each stretch, in spreads from the prediction.
#[derive(Debug, Clone)]
pub(super) struct Reach(Vec<[f64; 2]>);

impl Misses {
    /// From held-out `rows`, unless there are none. A variance that grows as a `power` of the mean makes that of the spread half as large.
    pub(crate) fn learn(mut rows: Vec<Miss>, power: Option<f64>) -> Option<Self> {
        rows.retain(|row| {
            (row.predicted - row.actual).is_finite()
                && row.weight > 0.0
                && (power.is_none() || row.predicted > 0.0)
        });
        rows.sort_by(|a, b| a.predicted.total_cmp(&b.predicted));
        let (least, greatest) = limits(&rows)?;
        let power = power.unwrap_or(0.0) / 2.0;
        let mut misses =
            Self { rows: 0, least, greatest, power, factors: Vec::new(), stretches: Vec::new() };
        let factor = |row: &Miss| (row.actual - row.predicted).abs() / misses.growth(row.predicted);
        // A stretch that is predicted exactly must not make the next miss there look endless.
        let floor = (1e-3 * mean(&rows, factor)).max(1e-300);
        let mut factors: Vec<[f64; 2]> = stretches(&rows, SPREAD_ROWS)
            .map(|own| [own[own.len() / 2].predicted, mean(own, factor).max(floor)])
            .collect();
        factors.dedup_by(|later, earlier| later[0] == earlier[0]);
        misses.factors = factors;
        let stretch = |own: &[Miss]| Stretch {
            from: own[0].predicted,
            at_least: mean(own, |row| f64::from(Some(row.actual) == least)),
            quantiles: quantiles(
                own.iter()
                    .map(|row| {
                        ((row.actual - row.predicted) / misses.spread(row.predicted), row.weight)
                    })
                    .collect(),
            ),
        };
        let own: Vec<Stretch> = stretches(&rows, QUANTILE_ROWS).map(stretch).collect();
        Some(Self { rows: rows.len() / own.len(), stretches: own, ..misses })
    }

    fn growth(&self, predicted: f64) -> f64 {
        if self.power == 0.0 { 1.0 } else { predicted.powf(self.power) }
    }

    fn spread(&self, predicted: f64) -> f64 {
        let above = self.factors.partition_point(|[own, _]| *own <= predicted);
        let [[left, lower], [right, upper]] =
            [above.saturating_sub(1), above.min(self.factors.len() - 1)]
                .map(|place| self.factors[place]);
        let share = if left < right { (predicted - left) / (right - left) } else { 0.0 };
        self.growth(predicted) * (lower + share * (upper - lower))
    }

    /// The highest level that its rows can show: one of them must be left at each end.
    pub(super) fn highest_level(&self) -> f64 {
        1.0 - 2.0 / (self.rows + 1).min(2 * STEPS) as f64
    }

    pub(super) fn reach(&self, level: f64) -> Reach {
        let (missed, least_tail) = (1.0 - level, (1.0 - self.highest_level()) / 2.0);
        let ends = |stretch: &Stretch| {
            let at = |share: f64| {
                let place = share * STEPS as f64;
                let below = (place as usize).min(STEPS - 1);
                let [lower, upper] = [stretch.quantiles[below], stretch.quantiles[below + 1]];
                lower + (place - below as f64) * (upper - lower)
            };
            // Where many targets are at their least, as counts of zero are, an interval starts there.
            if stretch.at_least > missed / 2.0 {
                return [f64::NEG_INFINITY, at(level)];
            }
            let shares = LOWER_SHARES.into_iter().filter(|&share| {
                share == 0.5 || share.min(1.0 - share) * missed >= 4.0 * least_tail
            });
            let choices = shares.map(|share| [at(share * missed), at(share * missed + level)]);
            choices.min_by(|a, b| (a[1] - a[0]).total_cmp(&(b[1] - b[0]))).unwrap_or_default()
        };
        Reach(self.stretches.iter().map(ends).collect())
    }

    /// The ends of the interval for a row with this prediction.
    pub(super) fn around(&self, predicted: f64, Reach(ends): &Reach) -> [f64; 2] {
        let stretch = self.stretches[1..].partition_point(|stretch| stretch.from <= predicted);
        let spread = self.spread(predicted);
        let [least, greatest] =
            [self.least.unwrap_or(f64::NEG_INFINITY), self.greatest.unwrap_or(f64::INFINITY)];
        ends[stretch].map(|end| (predicted + end * spread).max(least).min(greatest))
    }

    /// Whether it is as [`learn`](Self::learn) leaves one.
    pub(super) fn is_valid(&self) -> bool {
        let is_whole = |stretch: &Stretch| {
            stretch.quantiles.len() == STEPS + 1
                && stretch.quantiles.is_sorted()
                && (stretch.at_least == 0.0 || self.least.is_some())
        };
        !self.factors.is_empty()
            && !self.stretches.is_empty()
            && self.stretches.iter().all(is_whole)
    }
}

/// The least and the greatest that a target can be, as far as `rows` show that. There are to be some.
fn limits(rows: &[Miss]) -> Option<(Option<f64>, Option<f64>)> {
    let targets = || rows.iter().map(|row| row.actual);
    let [least, greatest] = [targets().reduce(f64::min)?, targets().reduce(f64::max)?];
    let is_common = |limit: f64| {
        targets().filter(|&target| target == limit).count() as f64
            >= (LIMIT_SHARE * rows.len() as f64).max(5.0)
    };
    let lower = if is_common(least) { Some(least) } else { (least >= 0.0).then_some(0.0) };
    Some((lower, is_common(greatest).then_some(greatest)))
}

/// `rows` in equal stretches of at least so many.
fn stretches(rows: &[Miss], least: usize) -> impl Iterator<Item = &[Miss]> {
    let count = (rows.len() / least).clamp(1, MOST_STRETCHES);
    (0..count)
        .map(move |stretch| &rows[stretch * rows.len() / count..(stretch + 1) * rows.len() / count])
}

fn mean(rows: &[Miss], value: impl Fn(&Miss) -> f64) -> f64 {
    rows.iter().map(|row| row.weight * value(row)).sum::<f64>()
        / rows.iter().map(|row| row.weight).sum::<f64>()
}

/// Of values with their weights. The k-th of n equal ones stands at k/(n + 1), which is the chance that a new one is below it.
fn quantiles(mut values: Vec<(f64, f64)>) -> Vec<f64> {
    values.sort_by(|a, b| a.0.total_cmp(&b.0));
    let total: f64 = values.iter().map(|(_, weight)| weight).sum();
    let usual = total / values.len() as f64;
    let (mut shares, mut passed) = (Vec::new(), usual / 2.0);
    for (_, weight) in &values {
        shares.push((passed + weight / 2.0) / (total + usual));
        passed += weight;
    }
    let quantile = |step: usize| {
        let wanted = step as f64 / STEPS as f64;
        let above = shares.partition_point(|&share| share <= wanted);
        let [lower, upper] = [above.saturating_sub(1), above.min(values.len() - 1)];
        let along = if shares[lower] < shares[upper] {
            (wanted - shares[lower]) / (shares[upper] - shares[lower])
        } else {
            0.0
        };
        (values[lower].0 + along * (values[upper].0 - values[lower].0)).min(values[upper].0)
    };
    (0..=STEPS).map(quantile).collect()
}
