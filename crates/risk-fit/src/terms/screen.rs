//! The evidence for a term in the pilot's residuals, from sums over bins of its columns.

use faer::Mat;
use risk_data::features::Coded;
use risk_data::terms::{Axis, Basis, Term};

use super::evidence::gain;
use super::pilot::Pilot;
use super::sample::Sample;

/// A column cut into bins, with the mean of each of its functions in each.
pub(super) struct Binned {
    /// Each row's bin. The last is for cells at which every function is zero.
    bins: Vec<u8>,
    /// Bins × functions.
    means: Mat<f64>,
}

impl Binned {
    /// A number goes into one of `count` bins by its position on `ruler`, and a level into its own.
    pub(super) fn new(
        sample: &Sample,
        column: usize,
        axis: &Axis,
        ruler: Option<&Basis>,
        count: usize,
    ) -> Self {
        let functions = axis.basis.functions(Basis::MOST_DEPTH);
        let (count, places) = match &axis.basis {
            Basis::Levels { levels } => {
                let all = sample.columns[column].levels();
                (
                    levels.len(),
                    levels
                        .iter()
                        .map(|name| all.partition_point(|level| level.name < *name))
                        .collect(),
                )
            }
            _ => (count, Vec::new()),
        };
        let mut means = Mat::<f64>::zeros(count + 1, functions);
        let mut rows = vec![0.0_f64; count + 1];
        let bin_of = |cell: Coded| {
            let bin = match cell {
                Coded::Number(number) => {
                    ruler.and_then(|ruler| ruler.position(number)).map(|position| {
                        let bin = ((position * count as f64) as usize).min(count - 1);
                        axis.basis.at(number, |function, value| means[(bin, function)] += value);
                        bin
                    })
                }
                Coded::Level(level) => places
                    .iter()
                    .position(|&place| place == level)
                    .inspect(|&bin| means[(bin, bin)] += 1.0),
                Coded::Missing | Coded::Unseen => None,
            };
            rows[bin.unwrap_or(count)] += 1.0;
            bin.unwrap_or(count) as u8
        };
        let bins = sample.column(column).map(bin_of).collect();
        Self {
            bins,
            means: Mat::from_fn(count + 1, functions, |bin, function| {
                means[(bin, function)] / rows[bin].max(1.0)
            }),
        }
    }
}

/// The [`gain`] from the features of `term` past the first `known`, each times its one of `shapes`.
pub(super) fn evidence_for(
    pilot: &Pilot,
    term: &Term,
    shapes: &[f64],
    known: usize,
    first: &Binned,
    second: Option<&Binned>,
) -> (f64, f64) {
    let outputs = pilot.sample.outputs;
    let across = second.map_or(1, |second| second.means.nrows());
    let mut curvatures = vec![0.0; first.means.nrows() * across];
    let mut slopes = vec![0.0; curvatures.len() * outputs];
    for (row, (own, curvature)) in
        pilot.slopes.chunks_exact(outputs).zip(&pilot.curvatures).enumerate()
    {
        let cell = usize::from(first.bins[row]) * across
            + second.map_or(0, |second| second.bins[row].into());
        curvatures[cell] += curvature;
        slopes[cell * outputs..].iter_mut().zip(own).for_each(|(sum, slope)| *sum += slope);
    }
    let cells: Vec<usize> = (0..curvatures.len()).filter(|&cell| curvatures[cell] > 0.0).collect();
    let functions: Vec<[usize; 2]> = term.functions().skip(known).collect();
    let value = |cell: usize, feature: usize| {
        let [one, other] = functions[feature];
        shapes[known + feature]
            * first.means[(cell / across, one)]
            * second.map_or(1.0, |second| second.means[(cell % across, other)])
    };
    let total: f64 = curvatures.iter().sum();
    let mean = |feature: usize| {
        cells.iter().map(|&cell| curvatures[cell] * value(cell, feature)).sum::<f64>() / total
    };
    let means: Vec<f64> = (0..functions.len()).map(mean).collect();
    let root = |cell: usize| (curvatures[cell] / pilot.dispersion).sqrt();
    let features = Mat::from_fn(cells.len(), functions.len(), |place, feature| {
        root(cells[place]) * (value(cells[place], feature) - means[feature])
    });
    let residuals = Mat::from_fn(cells.len(), outputs, |place, output| {
        slopes[cells[place] * outputs + output] / (pilot.dispersion * root(cells[place]))
    });
    gain(
        (features.transpose() * &features).as_ref(),
        (features.transpose() * residuals).as_ref(),
        pilot.sample.degrees(),
        pilot.unit,
    )
}
