//! The curves and interactions that a plain model lacks, from its residuals on a sample of its rows.
//!
//! Rows are put in bins, by one column or by two. With slopes g and curvatures h, a free value in each
//! bin would lower the loss by ½Σ(Σg)²/Σh. Under chance alone, Σ(Σg)²/Σu² is χ² on the count of bins,
//! whatever the rows' variances. Each u is the sum of g, in a bin, over one independent unit of rows: a
//! group, a stretch of time, or a row with its copies.

use rayon::prelude::*;
use risk_data::Split;
use risk_data::features::Coded;

use crate::target::{class_values, push_targets};
use crate::{FitError, Model, stand_in};

const MOST_ROWS: usize = 3000;
const MOST_CELLS: usize = 1 << 18;
const LEAST_ROWS: usize = 100;
const MOST_OUTPUTS: usize = 8;
/// The strongest columns are screened alone, and fewer of them in pairs.
const CURVE_COLUMNS: usize = 48;
const PAIR_COLUMNS: usize = 16;
/// Few bins find a smooth bend, and many find steps or numbered codes.
const CURVE_BINS: [u16; 3] = [PAIR_BINS, 16, 256];
const PAIR_BINS: u16 = 4;
/// The chance that any of a table's screens passes on noise.
const FALSE_ALARMS: f64 = 1e-3;
/// The least share of the model's error that is worth a word.
const LEAST_SHARE: f64 = 0.02;

/// A curve or an interaction that would clearly lower a model's error.
#[derive(Debug, Clone, PartialEq)]
pub struct Missed {
    /// The column, or two joined by ×.
    pub name: String,
    /// About what share of the model's error it would remove.
    pub share: f64,
}

/// One output's slope and curvature in each row, times the row's weight.
#[derive(Clone, Default)]
struct Residuals {
    slopes: Vec<f64>,
    curvatures: Vec<f64>,
}

/// Each row's bin.
struct Bins(Vec<u16>);

struct Screen {
    outputs: Vec<Residuals>,
    /// The sample's loss, above the least that it could be.
    excess: f64,
    /// Each row's unit and its position, in the order of the units.
    units: Vec<(usize, usize)>,
    /// The negative logarithm of the chance at which one screen passes.
    surprise: f64,
}

pub(super) fn find(model: &Model, split: &Split) -> Result<Vec<Missed>, FitError> {
    let rows = split.development();
    let (dataset, columns) = (rows.dataset(), &model.encoding().columns);
    let count = rows.rows().min(MOST_ROWS).min(MOST_CELLS / columns.len().max(1));
    let could_have_terms = !columns.is_empty()
        && dataset.remote_rows().is_none()
        && !dataset.weight_rules().has_bounds();
    if count < LEAST_ROWS || !could_have_terms || !dataset.term_request().is_empty() {
        return Ok(Vec::new());
    }
    let spreads: Vec<f64> = model.plain_spreads().iter().map(|own| own.sum()).collect();
    // A trend gets no curve, since that would say nothing of the time after it.
    let mut chosen: Vec<usize> =
        (0..columns.len()).filter(|&own| columns[own].limits().is_none()).collect();
    chosen.sort_by(|&a, &b| spreads[b].total_cmp(&spreads[a]));
    chosen.truncate(CURVE_COLUMNS);
    let (mut screen, cells) = Screen::of(model, split, count, &chosen)?;

    let mut missed = Vec::new();
    let binned: Vec<[Bins; 3]> = cells.par_iter().map(|own| Bins::of(own, CURVE_BINS)).collect();
    for ((&column, cells), bins) in chosen.iter().zip(&cells).zip(&binned) {
        if !columns[column].levels().is_empty() {
            continue;
        }
        // The penalty leaves some of the line in the residuals, and a curve would not take that up.
        screen.outputs.iter_mut().for_each(|output| output.remove_line(cells));
        let shares =
            bins.iter().filter_map(|bins| Some((screen.share(&screen.outputs, bins)?, bins)));
        if let Some((share, bins)) = shares.max_by(|a, b| a.0.total_cmp(&b.0)) {
            missed.push(Missed { name: columns[column].name().to_owned(), share });
            // A column that goes with this one is not to be blamed for the same bend.
            screen.outputs.iter_mut().for_each(|output| output.remove_means(bins));
        }
    }
    let paired = chosen.len().min(PAIR_COLUMNS);
    let pairs: Vec<[usize; 2]> =
        (0..paired).flat_map(|second| (0..second).map(move |first| [first, second])).collect();
    let of_pair = |&[first, second]: &[usize; 2]| {
        let share = screen.share_of_pair(&binned[first][0], &binned[second][0])?;
        let mut own = [chosen[first], chosen[second]];
        own.sort_unstable();
        Some(Missed { name: own.map(|column| columns[column].name()).join(" × "), share })
    };
    missed.par_extend(pairs.par_iter().filter_map(of_pair));
    missed.sort_by(|a, b| b.share.total_cmp(&a.share));
    Ok(missed)
}

impl Screen {
    /// Also gives the cells of the `chosen` columns, in about `count` rows: a number, a level's
    /// position, or NaN.
    fn of(
        model: &Model,
        split: &Split,
        count: usize,
        chosen: &[usize],
    ) -> Result<(Self, Vec<Vec<f64>>), FitError> {
        let rows = split.development();
        let classes = class_values(model.settings().loss(), rows.dataset());
        let width = model.outputs().len();
        let mut outputs = vec![Residuals::default(); width.min(MOST_OUTPUTS)];
        let mut cells = vec![Vec::new(); chosen.len()];
        let (kind_of_unit, mut units) = (rows.units()?, Vec::new());
        let [mut scores, mut targets, mut weights] = [const { Vec::new() }; 3];
        model.for_each_sampled_score(
            &rows,
            count.min(MOST_CELLS / width.pow(2)),
            |batch, row, coded, own| {
                scores.extend_from_slice(own);
                push_targets(&mut targets, batch.targets.row(row), classes.as_deref(), width);
                weights.push(
                    batch.weight(row) * (model.settings().exposure_power * batch.offset(row)).exp(),
                );
                for (own, &column) in cells.iter_mut().zip(chosen) {
                    own.push(match coded[column] {
                        Coded::Number(number) => number,
                        Coded::Level(level) => level as f64,
                        Coded::Missing | Coded::Unseen => f64::NAN,
                    });
                }
                units.push((rows.unit_of(&kind_of_unit, batch, row), units.len()));
            },
        )?;
        let stand_in =
            stand_in::loss_at(model.settings().estimator.loss, &scores, &targets, &weights);
        let loss = stand_in.as_deref().unwrap_or(model.loss());
        let (mut excess, mut slopes, mut hessian) =
            (0.0, vec![0.0; width], vec![0.0; width * width]);
        for ((scores, targets), weight) in
            scores.chunks(width).zip(targets.chunks(width)).zip(weights)
        {
            slopes.fill(0.0);
            let least = -loss.conjugate(&slopes, targets);
            excess += weight * (loss.value_and_gradient(scores, targets, &mut slopes) - least);
            loss.hessian(scores, targets, &mut hessian);
            for (output, own) in outputs.iter_mut().enumerate() {
                own.slopes.push(weight * slopes[output]);
                own.curvatures.push(weight * hessian[output * (width + 1)]);
            }
        }
        for Residuals { curvatures, .. } in &mut outputs {
            // Rows with no curvature would promise a gain without end, and whether one lies near a kink is chance.
            let share = if loss.width().is_some() { 1.0 } else { 0.1 };
            let floor = share * curvatures.iter().sum::<f64>() / curvatures.len() as f64;
            curvatures.iter_mut().for_each(|curvature| *curvature = curvature.max(floor));
        }
        units.sort_unstable();
        let screens = outputs.len() * (CURVE_BINS.len() * chosen.len() + PAIR_COLUMNS.pow(2) / 2);
        let surprise = (screens as f64 / FALSE_ALARMS).ln();
        Ok((Self { outputs, excess, units, surprise }, cells))
    }

    /// Σu² in each of `count` bins.
    fn squares(&self, output: &Residuals, bins: &Bins, count: usize) -> Vec<f64> {
        let (mut squares, mut sums) = (vec![0.0; count], vec![0.0; count]);
        for unit in self.units.chunk_by(|a, b| a.0 == b.0) {
            for &(_, row) in unit {
                sums[usize::from(bins.0[row])] += output.slopes[row];
            }
            for &(_, row) in unit {
                let bin = usize::from(bins.0[row]);
                squares[bin] += std::mem::take(&mut sums[bin]).powi(2);
            }
        }
        squares
    }

    /// The share of the error that a value for each bin would remove, if that is large and beyond chance.
    fn share(&self, outputs: &[Residuals], bins: &Bins) -> Option<f64> {
        let mut total = 0.0;
        for output in outputs {
            let (mut gain, mut statistic, mut freedom) = (0.0, 0.0, 0.0);
            let sums = output.sums(bins);
            let squares = self.squares(output, bins, sums.len());
            for ([sum, curvature], squares) in
                sums.into_iter().zip(squares).filter(|own| own.1 > 0.0)
            {
                gain += 0.5 * (sum * sum - squares) / curvature;
                statistic += sum * sum / squares;
                freedom += 1.0;
            }
            // Laurent and Massart's bound on the tail of χ².
            let limit = freedom + 2.0 * (freedom * self.surprise).sqrt() + 2.0 * self.surprise;
            if statistic > limit {
                total += gain;
            }
        }
        Some((total / self.excess).min(1.0))
            .filter(|&share| self.excess > 0.0 && share >= LEAST_SHARE)
    }

    /// The same for two columns together, beyond what each does alone.
    fn share_of_pair(&self, first: &Bins, second: &Bins) -> Option<f64> {
        let mut outputs = self.outputs.clone();
        for output in &mut outputs {
            for bins in [first, second, first] {
                output.remove_means(bins);
            }
        }
        let cells = first.0.iter().zip(&second.0).map(|(one, other)| one * (PAIR_BINS + 1) + other);
        self.share(&outputs, &Bins(cells.collect()))
    }
}

impl Residuals {
    /// Σg and Σh in each bin.
    fn sums(&self, bins: &Bins) -> Vec<[f64; 2]> {
        let mut sums = vec![[0.0; 2]; bins.0.iter().max().map_or(0, |&last| usize::from(last) + 1)];
        for ((&bin, slope), curvature) in bins.0.iter().zip(&self.slopes).zip(&self.curvatures) {
            let own = &mut sums[usize::from(bin)];
            own[0] += slope;
            own[1] += curvature;
        }
        sums
    }

    /// Takes a Newton step in a value for each bin.
    fn remove_means(&mut self, bins: &Bins) {
        let sums = self.sums(bins);
        for ((&bin, slope), curvature) in bins.0.iter().zip(&mut self.slopes).zip(&self.curvatures)
        {
            let [sum, total] = sums[usize::from(bin)];
            *slope -= curvature * sum / total;
        }
    }

    /// Takes a Newton step in a line through a column's numbers.
    fn remove_line(&mut self, cells: &[f64]) {
        let known = || cells.iter().copied().enumerate().filter(|(_, cell)| !cell.is_nan());
        let total: f64 = known().map(|(row, _)| self.curvatures[row]).sum();
        let mean = known().map(|(row, number)| self.curvatures[row] * number).sum::<f64>() / total;
        let spread: f64 =
            known().map(|(row, number)| self.curvatures[row] * (number - mean).powi(2)).sum();
        let step =
            known().map(|(row, number)| self.slopes[row] * (number - mean)).sum::<f64>() / spread;
        for (row, number) in known().filter(|_| step.is_finite()) {
            self.slopes[row] -= self.curvatures[row] * step * (number - mean);
        }
    }
}

impl Bins {
    /// For each of the `counts`, that many bins of about equal size, and one more for missing values. Equal
    /// cells share a bin.
    fn of(cells: &[f64], counts: [u16; 3]) -> [Self; 3] {
        let mut rows: Vec<(f64, usize)> =
            cells.iter().copied().zip(0..).filter(|(cell, _)| !cell.is_nan()).collect();
        rows.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let values: Vec<&[(f64, usize)]> = rows.chunk_by(|a, b| a.0 == b.0).collect();
        counts.map(|count| {
            let mut bins = vec![count; cells.len()];
            let count = usize::from(count);
            let mut passed = 0;
            for (rank, same) in values.iter().enumerate() {
                let bin = if values.len() <= count {
                    rank
                } else {
                    (passed + same.len() / 2) * count / rows.len()
                };
                for &(_, row) in *same {
                    bins[row] = bin as u16;
                }
                passed += same.len();
            }
            Self(bins)
        })
    }
}
