//! The validation curve in a few lines of characters.

use risk_fit::{Estimate, Outcome, PathPoint};

use super::Page;
use crate::numbers::{Style, significant};
use crate::words;

const ROWS: usize = 7;
const COLUMNS: usize = 64;

impl Page<'_> {
    /// Plots the error against log λ, with the smallest λ on the left.
    pub(super) fn curve(&mut self, outcome: &Outcome) -> &mut Self {
        let is_plottable =
            |point: &&PathPoint| point.lambda > 0.0 && point.validation_error.value.is_finite();
        let points: Vec<&PathPoint> = outcome.path.iter().rev().filter(is_plottable).collect();
        let [first, .., last] = points[..] else { return self };
        let shown = |error: Estimate| words::shown_error(outcome.model(), error);
        let errors = || points.iter().map(|point| shown(point.validation_error).value);
        let (low, high) =
            (errors().fold(f64::INFINITY, f64::min), errors().fold(f64::MIN, f64::max));
        // Overfitting can be far worse than no model at all, and would flatten the part that matters.
        let high =
            high.min(low + 2.0 * (shown(outcome.bias_only).value - low).abs().max(0.1 * low.abs()));
        let row_of =
            |error: f64| ((high - error) / (high - low) * (ROWS - 1) as f64).round() as usize;
        let place_of = |point: &PathPoint| {
            (point.lambda / first.lambda).ln() / (last.lambda / first.lambda).ln()
        };
        let column_of =
            |point: &PathPoint| (place_of(point) * (COLUMNS - 1) as f64).round() as usize;

        let mut grid = [[' '; COLUMNS]; ROWS];
        for point in &points {
            let Estimate { value: error, standard_error: spread } = shown(point.validation_error);
            let band = row_of(error + spread.unwrap_or(0.0))
                ..=row_of(error - spread.unwrap_or(0.0)).min(ROWS - 1);
            band.for_each(|row| grid[row][column_of(point)] = '·');
        }
        let chosen = [(&outcome.one_standard_error, 'S'), (&outcome.least, 'B')];
        let marks = points.iter().map(|&point| (point, '•')).chain(chosen);
        for (point, mark) in marks.filter(|(point, _)| is_plottable(point)) {
            grid[row_of(shown(point.validation_error).value).min(ROWS - 1)][column_of(point)] =
                mark;
        }

        let [top, bottom] = [high, low].map(|error| Style::of([high, low], 4).write(error));
        let margin = top.len().max(bottom.len());
        for (row, cells) in grid.iter().enumerate() {
            let label = if row == 0 {
                &top
            } else if row == ROWS - 1 {
                &bottom
            } else {
                ""
            };
            self.line(&format!("{label:>margin$} │{}", cells.iter().collect::<String>()));
        }
        let (left, right) = (significant(first.lambda, 2), significant(last.lambda, 2));
        let rule = COLUMNS - left.len() - right.len() - 2;
        self.line(&format!("{:margin$} └{left} {:─^rule$} {right}", "", " λ "))
    }
}
