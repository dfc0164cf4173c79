//! One column within a term: where each row lies among its points, and the functions on those points.

use std::f64::consts::{PI, SQRT_2, TAU};

use faer::Mat;
use risk_data::terms::{Axis, Basis};

use super::ruler::Ruler;
use super::sample::Sample;

/// The most waves along a number.
const MOST_WAVES: usize = 128;

/// A yearly curve has a hat for each day.
const DAYS: usize = 366;

/// A column's knots or levels, which are its *points*.
pub(super) struct Margin {
    pub(super) column: usize,
    /// As the model is to have it.
    pub(super) axis: Axis,
    pub(super) points: usize,
    /// The point at or below each row, or one past the last for a row that is at none.
    pub(super) below: Vec<u32>,
    /// How far each row is on its way to the next point. It is empty if none is between two.
    pub(super) shares: Vec<f32>,
    /// With none, each point has an effect of its own.
    pub(super) functions: Option<Functions>,
}

/// What a margin's effects are sums of.
pub(super) struct Functions {
    /// Points × functions.
    pub(super) values: Mat<f64>,
    /// For each, its half waves across the range. Those of a higher frequency are taken to be smaller.
    pub(super) frequencies: Vec<f64>,
}

impl Margin {
    /// With the points of `basis`, each by itself.
    pub(super) fn of(sample: &Sample, column: usize, basis: Basis) -> Self {
        let points = match &basis {
            Basis::Yearly { hats } => hats + 1,
            _ => basis.knots().map_or(0, <[f64]>::len),
        };
        let (mut below, mut shares) = (Vec::new(), Vec::new());
        for &cell in &sample.cells[column] {
            let (point, share) = match basis.locate(cell) {
                Some((point, 1.0)) if !cell.is_nan() => (point + 1, 0.0),
                Some(place) if !cell.is_nan() => place,
                _ => (points, 0.0),
            };
            below.push(point as u32);
            shares.push(share as f32);
        }
        if shares.iter().all(|&share| share == 0.0) {
            shares = Vec::new();
        }
        let axis = Axis { column: sample.columns[column].name().to_owned(), basis };
        Self { column, axis, points, below, shares, functions: None }
    }

    /// With these `levels` of a text column, each by itself.
    pub(super) fn of_levels(sample: &Sample, column: usize, levels: &[usize]) -> Self {
        let learnt = &sample.columns[column];
        let nowhere = levels.len() as u32;
        let mut points = vec![nowhere; learnt.levels().len()];
        for (point, &level) in (0..).zip(levels) {
            points[level] = point;
        }
        let point_of = |&cell: &f64| if cell.is_nan() { nowhere } else { points[cell as usize] };
        let names = levels.iter().map(|&level| learnt.levels()[level].name.clone()).collect();
        Self {
            column,
            axis: Axis { column: learnt.name().to_owned(), basis: Basis::Levels { levels: names } },
            points: levels.len(),
            below: sample.cells[column].iter().map(point_of).collect(),
            shares: Vec::new(),
            functions: None,
        }
    }

    /// With the one contrast of its two points, which is ±1 if they are equally common, as large as a wave.
    pub(super) fn contrasted(self) -> Self {
        self.with_functions(vec![1.0], |point, _| 2.0 * point as f64).centred()
    }

    /// With the number itself, and cosines of its position on `ruler`.
    pub(super) fn of_waves(sample: &Sample, column: usize, ruler: &Ruler, runs_on: bool) -> Self {
        let Ruler { knots, positions, is_complete } = ruler;
        let margin = Self::of(
            sample,
            column,
            Basis::Hats { knots: knots.clone(), is_banded: false, runs_on },
        );
        if knots.len() == 2 {
            return margin.contrasted();
        }
        // Between knots a wave is a straight line, so it needs several to show its shape.
        let waves =
            MOST_WAVES.min(if *is_complete { knots.len() - 1 } else { knots.len() * 11 / 20 });
        let (centre, inverse) = sample.standardising(column);
        let frequencies = (0..=waves).map(|wave| wave.max(1) as f64).collect();
        let value = |point: usize, wave: usize| match wave {
            0 => (knots[point] - centre) * inverse,
            _ => SQRT_2 * (PI * wave as f64 * positions[point]).cos(),
        };
        margin.with_functions(frequencies, value).centred()
    }

    /// With the number alone.
    pub(super) fn of_line(sample: &Sample, column: usize, ruler: &Ruler) -> Self {
        let (centre, inverse) = sample.standardising(column);
        let hats = Basis::Hats { knots: ruler.knots.clone(), is_banded: false, runs_on: false };
        let mut margin = Self::of(sample, column, hats)
            .with_functions(vec![1.0], |point, _| (ruler.knots[point] - centre) * inverse);
        margin.axis.basis = Basis::Line { centre };
        margin
    }

    /// With the sines and cosines of a date's place in the year.
    pub(super) fn of_seasons(sample: &Sample, column: usize) -> Self {
        let cycles = |wave: usize| (wave / 2 + 1) as f64;
        let value = |point: usize, wave: usize| {
            let (sine, cosine) = (TAU * cycles(wave) * point as f64 / DAYS as f64).sin_cos();
            SQRT_2 * [sine, cosine][wave % 2]
        };
        Self::of(sample, column, Basis::Yearly { hats: DAYS })
            .with_functions((0..MOST_WAVES).map(cycles).collect(), value)
            .centred()
    }

    /// With the functions of `basis` if those are ramps, or else with each of its points by itself.
    pub(super) fn of_constrained(sample: &Sample, column: usize, basis: Basis) -> Self {
        let mut margin = Self::of(sample, column, basis);
        if let basis @ Basis::Ramps { knots, .. } = &margin.axis.basis {
            let mut values = Mat::zeros(knots.len(), knots.len() - 1);
            for (point, &knot) in knots.iter().enumerate() {
                basis.at(knot, |ramp, value| values[(point, ramp)] = value);
            }
            margin.functions = Some(Functions { frequencies: vec![1.0; values.ncols()], values });
        }
        margin
    }

    fn with_functions(self, frequencies: Vec<f64>, value: impl Fn(usize, usize) -> f64) -> Self {
        let values = Mat::from_fn(self.points, frequencies.len(), value);
        Self { functions: Some(Functions { values, frequencies }), ..self }
    }

    /// The same with each function's mean taken off, so that a product holds nothing of the columns' own effects.
    pub(super) fn centred(mut self) -> Self {
        let Some(Functions { values, .. }) = &mut self.functions else { return self };
        let mut rows = vec![0.0; self.points + 2];
        for (row, &point) in self.below.iter().enumerate() {
            let share = f64::from(self.shares.get(row).copied().unwrap_or(0.0));
            rows[point as usize] += 1.0 - share;
            rows[point as usize + 1] += share;
        }
        let total: f64 = rows[..self.points].iter().sum();
        for function in values.col_iter_mut() {
            let mean =
                function.as_ref().iter().zip(&rows).map(|(value, rows)| value * rows).sum::<f64>()
                    / total;
            for value in function.iter_mut() {
                *value -= mean;
            }
        }
        self
    }

    /// For each of the functions that the model has, a point and a factor: its weight is that times the effect there.
    pub(super) fn readings(&self, sample: &Sample) -> Vec<(usize, f64)> {
        match (&self.axis.basis, &self.functions) {
            (Basis::Line { .. }, Some(Functions { values, .. })) => {
                let last = self.points - 1;
                vec![(last, sample.standardising(self.column).1 / values[(last, 0)])]
            }
            (basis, _) => (0..basis.functions(0)).map(|point| (point, 1.0)).collect(),
        }
    }
}
