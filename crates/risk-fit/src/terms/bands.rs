//! Where a number is cut into bands.
//!
//! On a quadratic model of the loss, a band's best value is the mean of its rows' partial residuals, weighted
//! by their curvatures. Dynamic programming then finds the best cuts for each count of bands, exactly.

use super::pilot::Pilot;

const MOST_BANDS: usize = 16;

/// Cuts are tried between this many bins of about equal size.
const BINS: usize = 400;

/// The least share of the rows in a band.
const LEAST_SHARE: f64 = 0.01;

/// A log-likelihood that falls short by d has a standard error of √(2d), so this much is within one.
const ONE_STANDARD_ERROR: f64 = 2.0;

/// Sums over the rows below one place where a cut may go.
#[derive(Clone)]
struct Edge {
    cut: f64,
    rows: usize,
    curvature: f64,
    /// Of the partial residuals times the curvatures, for each output.
    sums: Vec<f64>,
}

/// Where each band of `column` starts. `pilot` is to have a fine curve of it.
pub(super) fn find(pilot: &Pilot, column: usize) -> Vec<f64> {
    let edges = edges(pilot, column);
    let last = edges.len() - 1;
    let rows = edges[last].rows as f64;
    let gain = |from: usize, to: usize| {
        let (from, to) = (&edges[from], &edges[to]);
        if ((to.rows - from.rows) as f64) < LEAST_SHARE * rows {
            return f64::NEG_INFINITY;
        }
        let squares: f64 =
            to.sums.iter().zip(&from.sums).map(|(to, from)| (to - from).powi(2)).sum();
        0.5 * squares / ((to.curvature - from.curvature) * pilot.dispersion)
    };
    // For each count of bands and each edge: the most that they gain below it, and where the last one starts.
    let mut best = vec![Vec::from_iter((0..=last).map(|to| (gain(0, to), 0)))];
    for fewer in 0..MOST_BANDS - 1 {
        let best_below = |to: usize| {
            let splits = (1..to).map(|from| (best[fewer][from].0 + gain(from, to), from));
            splits.fold(
                (f64::NEG_INFINITY, 0),
                |most, split| if split.0 > most.0 { split } else { most },
            )
        };
        best.push((0..=last).map(best_below).collect());
    }
    // Schwarz's price, for a cut's place and for the new band's values.
    let price = 0.5 * rows.ln() * (1.0 + pilot.sample.degrees());
    let worth = |cuts: usize| best[cuts][last].0 - price * cuts as f64;
    let most = (0..MOST_BANDS).map(worth).fold(f64::NEG_INFINITY, f64::max);
    let cuts = (0..MOST_BANDS).find(|&cuts| worth(cuts) >= most - ONE_STANDARD_ERROR).unwrap_or(0);

    let (mut starts, mut edge) = (Vec::new(), last);
    for own in best[..=cuts].iter().rev() {
        edge = own[edge].1;
        starts.push(edges[edge].cut);
    }
    starts.reverse();
    starts
}

/// From the least value of `column`, with no rows below it, to infinity.
fn edges(pilot: &Pilot, column: usize) -> Vec<Edge> {
    let (sample, outputs) = (pilot.sample, pilot.sample.outputs);
    let numbers =
        sample.column(column).zip(0..).filter_map(|(cell, row)| Some((cell.number()?, row)));
    let mut numbers: Vec<(f64, usize)> = numbers.collect();
    numbers.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
    let cut = numbers.first().map_or(0.0, |first| first.0);
    let mut edge = Edge { cut, rows: 0, curvature: 0.0, sums: vec![0.0; outputs] };
    let mut edges = vec![edge.clone()];
    for same in numbers.chunk_by(|a, b| a.0 == b.0) {
        let effects = pilot.curve_at(column, same[0].0);
        for &(_, row) in same {
            edge.curvature += pilot.curvatures[row];
            for (output, sum) in edge.sums.iter_mut().enumerate() {
                *sum +=
                    pilot.curvatures[row] * effects[output] - pilot.slopes[row * outputs + output];
            }
        }
        edge.rows += same.len();
        match numbers.get(edge.rows) {
            None => edges.push(Edge { cut: f64::INFINITY, ..edge.clone() }),
            Some(next) if (edge.rows - edges[edges.len() - 1].rows) * BINS >= numbers.len() => {
                edges.push(Edge { cut: roundest(same[0].0, next.0), ..edge.clone() });
            }
            Some(_) => {}
        }
    }
    edges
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
