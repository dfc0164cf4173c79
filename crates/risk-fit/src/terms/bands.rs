//! Where a number is cut into bands.
//!
//! On a quadratic model of the loss, a band's best value is the mean of its rows' partial residuals, weighted
//! by their curvatures. Dynamic programming then finds the best cuts for each count of bands.

use risk_data::Direction;

use super::backfit::Backfit;

const MOST_BANDS: usize = 16;

/// Cuts are first tried between this many bins of about equal size.
const BINS: usize = 400;

/// The least share of the rows in a band, unless the column has so few values that each could be one.
const LEAST_SHARE: f64 = 0.01;

/// A log-likelihood that falls short by d has a standard error of √(2d), so this much is within one.
const ONE_STANDARD_ERROR: f64 = 2.0;

/// A place between two of a column's values, with sums over the rows below it.
#[derive(Clone)]
struct Edge {
    below: f64,
    above: f64,
    rows: usize,
    curvature: f64,
    /// Of the partial residuals times the curvatures, for each output.
    sums: Vec<f64>,
}

/// A column's edges, from before its least value to after its greatest. A cut is the position of one.
struct Edges {
    edges: Vec<Edge>,
    least_rows: f64,
    dispersion: f64,
}

/// Where each band of `column` starts. `model` is to have it in bands with these `starts`.
pub(super) fn find(
    model: &Backfit,
    column: usize,
    starts: &[f64],
    direction: Option<Direction>,
) -> Vec<f64> {
    let own = Edges::of(model, column);
    let rows = own.edges[own.edges.len() - 1].rows;
    if rows == 0 {
        return Vec::new();
    }
    // Schwarz's price, for a cut's place and for the new band's values.
    let price = 0.5 * (rows as f64).ln() * (1.0 + model.residuals.sample.degrees());
    let mut cuts = own.best_cuts(&own.grid(starts), price);
    if let Some(direction) = direction {
        own.pool_violators(&mut cuts, direction);
    }
    for inner in 1..cuts.len() - 1 {
        let (from, to) = (cuts[inner - 1], cuts[inner + 1]);
        let gain = |&cut: &usize| own.gain(from, cut) + own.gain(cut, to);
        cuts[inner] =
            (from + 1..to).max_by(|a, b| gain(a).total_cmp(&gain(b))).unwrap_or(cuts[inner]);
    }
    let inner = cuts[1..cuts.len() - 1]
        .iter()
        .map(|&cut| roundest(own.edges[cut].below, own.edges[cut].above));
    std::iter::once(own.edges[0].above).chain(inner).collect()
}

impl Edges {
    fn of(model: &Backfit, column: usize) -> Self {
        let residuals = &model.residuals;
        let (outputs, effects) = (residuals.sample.outputs, model.curve_of(column));
        let mut numbers: Vec<(f64, usize)> =
            residuals.sample.cells[column].iter().copied().zip(0..).collect();
        numbers.retain(|(number, _)| !number.is_nan());
        numbers.sort_by(|a, b| a.0.total_cmp(&b.0));
        let above = |rows: usize| numbers.get(rows).map_or(f64::INFINITY, |next| next.0);
        let mut edge = Edge {
            below: f64::NEG_INFINITY,
            above: above(0),
            rows: 0,
            curvature: 0.0,
            sums: vec![0.0; outputs],
        };
        let mut edges = vec![edge.clone()];
        for same in numbers.chunk_by(|a, b| a.0 == b.0) {
            for &(_, row) in same {
                edge.curvature += residuals.curvatures[row];
                for (output, sum) in edge.sums.iter_mut().enumerate() {
                    *sum += residuals.curvatures[row] * effects[row * outputs + output]
                        - residuals.slopes[row * outputs + output];
                }
            }
            edge.rows += same.len();
            (edge.below, edge.above) = (same[0].0, above(edge.rows));
            edges.push(edge.clone());
        }
        let least_share = if edges.len() > MOST_BANDS + 1 { LEAST_SHARE } else { 0.0 };
        // Uneven row weights, or overdispersion, make the slopes vary more than the loss expects.
        let seen = residuals.squares.iter().sum::<f64>() / residuals.curvatures.iter().sum::<f64>();
        Self {
            edges,
            least_rows: least_share * numbers.len() as f64,
            dispersion: residuals.noise.dispersion * seen.max(1.0) / residuals.noise.free_share,
        }
    }

    /// The first edge and the last, those between bins, and those at the present `starts`.
    fn grid(&self, starts: &[f64]) -> Vec<usize> {
        let last = self.edges.len() - 1;
        let bin = |cut: usize| self.edges[cut].rows * BINS / self.edges[last].rows;
        let is_start = |Edge { below, above, .. }: &Edge| {
            starts.iter().any(|start| below < start && start <= above)
        };
        (0..=last)
            .filter(|&cut| {
                cut == 0 || last <= BINS || bin(cut) > bin(cut - 1) || is_start(&self.edges[cut])
            })
            .collect()
    }

    /// The log-likelihood that one band gains.
    fn gain(&self, from: usize, to: usize) -> f64 {
        let (from, to) = (&self.edges[from], &self.edges[to]);
        let curvature = to.curvature - from.curvature;
        if ((to.rows - from.rows) as f64) < self.least_rows || curvature <= 0.0 {
            return f64::NEG_INFINITY;
        }
        let squares: f64 =
            to.sums.iter().zip(&from.sums).map(|(to, from)| (to - from).powi(2)).sum();
        0.5 * squares / (curvature * self.dispersion)
    }

    /// The fewest cuts on the `grid` that do about as well as any at this `price` each, with its two ends.
    fn best_cuts(&self, grid: &[usize], price: f64) -> Vec<usize> {
        let last = grid.len() - 1;
        // For each count of cuts and each place: the most that bands gain below it, and where the last one starts.
        let mut best = vec![Vec::from_iter(grid.iter().map(|&to| (self.gain(0, to), 0)))];
        for fewer in 0..MOST_BANDS - 1 {
            let best_below = |to: usize| {
                let splits = (1..to)
                    .map(|from| (best[fewer][from].0 + self.gain(grid[from], grid[to]), from));
                splits.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or((f64::NEG_INFINITY, 0))
            };
            best.push((0..=last).map(best_below).collect());
        }
        let worth = |count: usize| best[count][last].0 - price * count as f64;
        let most = (0..MOST_BANDS).map(worth).fold(f64::NEG_INFINITY, f64::max);
        let count = (0..MOST_BANDS).find(|&count| worth(count) >= most - ONE_STANDARD_ERROR);

        let (mut cuts, mut place) = (vec![grid[last]], last);
        for own in best[..=count.unwrap_or(0)].iter().rev() {
            place = own[place].1;
            cuts.push(grid[place]);
        }
        cuts.reverse();
        cuts
    }

    /// Takes out each cut at which every output steps against the `direction`.
    fn pool_violators(&self, cuts: &mut Vec<usize>, direction: Direction) {
        let mean = |from: usize, to: usize, output: usize| {
            let (from, to) = (&self.edges[from], &self.edges[to]);
            (to.sums[output] - from.sums[output]) / (to.curvature - from.curvature)
        };
        let violates = |near: &[usize]| {
            (0..self.edges[0].sums.len()).all(|output| {
                let rises = mean(near[1], near[2], output) > mean(near[0], near[1], output);
                rises != (direction == Direction::Up)
            })
        };
        while let Some(first) = cuts.windows(3).position(violates) {
            cuts.remove(first + 1);
        }
    }
}

/// A number with the fewest digits that is above `below`, and no more than `above`.
fn roundest(below: f64, above: f64) -> f64 {
    if below < 0.0 && above >= 0.0 {
        return 0.0;
    }
    let round =
        |digits: usize| [below.midpoint(above), above].map(|near| format!("{near:.digits$e}"));
    let numbers = (0..15).flat_map(round).filter_map(|text| text.parse().ok());
    numbers.into_iter().find(|&number| below < number && number <= above).unwrap_or(above)
}
