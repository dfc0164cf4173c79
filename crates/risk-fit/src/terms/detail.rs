//! What a smooth curve leaves: steps, spikes, and numbers that are really codes.
//!
//! A column's detail is a free value at each of many knots, all with one variance.

use risk_data::terms::{Axis, Basis, Term};

use super::constraints::thinned;
use super::evidence::gain_apart;
use super::pilot::{Candidate, Pilot};
use super::sample::Sample;

pub(super) const MOST_KNOTS: usize = 256;

/// A number with no more values than this needs no detail: its curve can already fit each one.
const FEW_VALUES: usize = 8;

/// A column's knots, and the one that each row is nearest to.
pub(super) struct Detail {
    axis: Axis,
    nearest: Vec<Option<u8>>,
}

impl Detail {
    /// With a knot at each value of `column`, or else at evenly many of them, unless it has only a few.
    pub(super) fn of(sample: &Sample, column: usize) -> Option<Self> {
        let mut values: Vec<f64> = sample.numbers(column).collect();
        values.sort_unstable_by(f64::total_cmp);
        values.dedup();
        if values.len() <= FEW_VALUES {
            return None;
        }
        let knots = thinned(&values, MOST_KNOTS - 1);
        let middles: Vec<f64> = knots.windows(2).map(|pair| pair[0].midpoint(pair[1])).collect();
        let nearest = |number: f64| middles.partition_point(|&middle| middle < number) as u8;
        Some(Self {
            nearest: sample.column(column).map(|cell| cell.number().map(nearest)).collect(),
            axis: Axis {
                column: sample.columns[column].name().to_owned(),
                basis: Basis::Hats { knots, is_banded: false },
            },
        })
    }

    /// Its term, with the log of the evidence for it.
    pub(super) fn offer(&self, pilot: &Pilot) -> (f64, Candidate) {
        let term = Term { first: self.axis.clone(), second: None, depth: 0 };
        let (knots, outputs, degrees) =
            (term.width(), pilot.sample.outputs, pilot.sample.degrees());
        let (mut curvatures, mut squares) = (vec![0.0; knots], vec![0.0; knots]);
        let mut sums = vec![0.0; knots * outputs];
        for (row, slopes) in pilot.slopes.chunks_exact(outputs).enumerate() {
            let Some(knot) = self.nearest[row].map(usize::from) else { continue };
            curvatures[knot] += pilot.curvatures[row];
            for (sum, slope) in sums[knot * outputs..].iter_mut().zip(slopes) {
                *sum += slope;
                squares[knot] += slope * slope;
            }
        }
        let direction = |knot: usize| {
            let curvature = curvatures[knot] / pilot.dispersion;
            let signal: f64 = sums[knot * outputs..][..outputs].iter().map(|sum| sum * sum).sum();
            // A few wild rows are no evidence, so a sum is judged by the noise that its own rows show.
            let noise = (pilot.dispersion * curvatures[knot]).max(squares[knot] / degrees);
            (curvature, if noise > 0.0 { curvature * signal / noise } else { 0.0 })
        };
        let (gain, variance) =
            gain_apart(&Vec::from_iter((0..knots).map(direction)), degrees, pilot.unit);
        (gain, Candidate { term, shapes: vec![1.0; knots], variance })
    }
}
