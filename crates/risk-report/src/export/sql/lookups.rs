//! The value of one rating table, as an expression: a `CASE` for one column, and an array for several.

use ndarray::{ArrayView1, Dimension};
use risk_data::terms::YEAR;
use risk_fit::{RatingTable, Scale};

use super::cells::remainder;
use super::engine::number;
use super::{Query, Step};
use crate::export::ExportError;

/// A `CASE` over more stretches than this is nested, so that a row meets few tests.
const BRANCHES: usize = 12;

/// The numbers between two edges of a scale.
#[derive(Clone, Copy)]
enum Stretch {
    /// They have the value at this point.
    Level(usize),
    /// Their line or parabola starts at this point.
    From(usize),
}

/// A scale of numbers, cut into stretches.
struct Cuts<'s> {
    points: &'s [f64],
    /// The points that a stretch spans, after its first: 0 for bands, 1 for lines and 2 for parabolas.
    degree: usize,
    edges: Vec<f64>,
    /// One more than the edges.
    stretches: Vec<Stretch>,
}

impl<'s> Cuts<'s> {
    fn of(scale: &'s Scale) -> Self {
        let (points, last) = (scale.points(), scale.points().len() - 1);
        let (degree, runs_on) = match *scale {
            Scale::Lines { runs_on, .. } => (1, runs_on),
            Scale::Parabolas { runs_on, .. } => (2, runs_on),
            Scale::Year(_) => (1, true),
            Scale::Bands(_) | Scale::Levels(_) => {
                let stretches = (0..=last).map(Stretch::Level).collect();
                return Self { points, degree: 0, edges: points[1..].to_vec(), stretches };
            }
        };
        let mut edges: Vec<f64> = points.iter().copied().step_by(degree).collect();
        let mut stretches: Vec<Stretch> = (0..last).step_by(degree).map(Stretch::From).collect();
        if runs_on {
            edges = edges[1..edges.len() - 1].to_vec();
        } else {
            stretches.insert(0, Stretch::Level(0));
            stretches.push(Stretch::Level(last));
        }
        Self { points, degree, edges, stretches }
    }

    /// What `leaf` gives for the stretch that `cell` is in, or `missing` if that is null.
    fn choose(&self, cell: &str, missing: &str, leaf: impl Fn(Stretch) -> String) -> String {
        let leaves: Vec<String> = self.stretches.iter().copied().map(leaf).collect();
        format!(
            "CASE WHEN {cell} IS NULL THEN {missing} ELSE {} END",
            nested(cell, &self.edges, &leaves, 3)
        )
    }

    /// The curve through `values` at `cell`, within one `stretch`.
    fn curve(&self, stretch: Stretch, values: ArrayView1<f64>, cell: &str) -> String {
        let first = match stretch {
            Stretch::Level(point) => return number(values[point]),
            Stretch::From(first) => first,
        };
        let slope = |from: usize| {
            (values[from + 1] - values[from]) / (self.points[from + 1] - self.points[from])
        };
        let past = |point: usize| format!("({cell} - {})", number(self.points[point]));
        let line =
            format!("{} + {} * {}", number(values[first]), number(slope(first)), past(first));
        if self.degree == 1 {
            return line;
        }
        // Newton's form.
        let bend =
            (slope(first + 1) - slope(first)) / (self.points[first + 2] - self.points[first]);
        format!("{line} + {} * {} * {}", number(bend), past(first), past(first + 1))
    }
}

/// The one of `leaves` that lies between the `edges` around `cell`.
fn nested(cell: &str, edges: &[f64], leaves: &[String], depth: usize) -> String {
    if let [only] = leaves {
        return only.clone();
    }
    let (size, indent) = (leaves.len().div_ceil(BRANCHES), "  ".repeat(depth + 1));
    let mut text = "CASE".to_owned();
    for (group, own) in leaves.chunks(size).enumerate() {
        let (first, last) = (group * size, group * size + own.len() - 1);
        let inner = nested(cell, &edges[first..last], own, depth + 1);
        text += &match edges.get(last) {
            Some(&edge) => format!("\n{indent}WHEN {cell} < {} THEN {inner}", number(edge)),
            None => format!("\n{indent}ELSE {inner}"),
        };
    }
    text + " END"
}

impl Query<'_> {
    /// What `table` adds to each output's score.
    pub(super) fn look_up(&mut self, table: &RatingTable) -> Result<Vec<String>, ExportError> {
        let [(column, scale)] = &table.axes[..] else { return self.look_up_grid(table) };
        let (cell, mut sums) = (self.cell_on(*column, scale)?, Vec::new());
        for (output, values) in table.values.outer_iter().enumerate() {
            let missing = number(table.missing[output]);
            sums.push(if let Scale::Levels(levels) = scale {
                let branches = self.branches(*column, levels, |level| number(values[level]))?;
                let rest = format!(
                    "CASE WHEN {cell} IS NULL THEN {missing} ELSE {} END",
                    number(table.other[output])
                );
                if levels.is_empty() {
                    rest
                } else {
                    format!("CASE {cell}{branches}\n        ELSE {rest} END")
                }
            } else {
                let cuts = Cuts::of(scale);
                cuts.choose(&cell, &missing, |stretch| cuts.curve(stretch, values, &cell))
            });
        }
        Ok(sums)
    }

    fn cell_on(&mut self, column: usize, scale: &Scale) -> Result<String, ExportError> {
        let cell = self.cell(column)?;
        Ok(if let Scale::Year(_) = scale {
            self.define(Step::Seasons, remainder(&cell, YEAR))
        } else {
            cell
        })
    }

    /// `WHEN … THEN …` for each of these `levels` of `column`, with the `leaf` of its position among them.
    fn branches(
        &self,
        column: usize,
        levels: &[usize],
        leaf: impl Fn(usize) -> String,
    ) -> Result<String, ExportError> {
        let mut text = String::new();
        for (position, spellings) in self.spellings(column, levels)?.into_iter().enumerate() {
            for spelling in spellings {
                text += &format!("\n        WHEN {spelling} THEN {}", leaf(position));
            }
        }
        Ok(text)
    }

    /// The name of the first place on one axis that a row draws on, which is null if there is none, and the factor of each from there on.
    fn places(
        &mut self,
        column: usize,
        scale: &Scale,
        stand_in: Option<f64>,
    ) -> Result<(String, Vec<String>), ExportError> {
        let mut cell = self.cell_on(column, scale)?;
        if let Some(stand_in) = stand_in {
            cell = format!("COALESCE({cell}, {})", number(stand_in));
        }
        if let Scale::Levels(levels) = scale {
            let branches = self.branches(column, levels, |position| position.to_string())?;
            return Ok((
                self.define(Step::Places, format!("CASE {cell}{branches} END")),
                vec![String::new()],
            ));
        }
        let cuts = Cuts::of(scale);
        let (degree, points) = (cuts.degree, cuts.points);
        let first = cuts.choose(&cell, "NULL", |stretch| {
            let (Stretch::Level(point) | Stretch::From(point)) = stretch;
            point.min(points.len() - 1 - degree).to_string()
        });
        let first = self.define(Step::Places, first);
        if degree == 0 {
            return Ok((first, vec![String::new()]));
        }
        let share = cuts.choose(&cell, "NULL", |stretch| match stretch {
            Stretch::Level(point) => number(f64::from(point > 0)),
            Stretch::From(point) => {
                format!(
                    "({cell} - {}) / {}",
                    number(points[point]),
                    number(points[point + degree] - points[point])
                )
            }
        });
        let s = self.define(Step::Places, share);
        let factors = match degree {
            1 => vec![format!("(1 - {s}) * "), format!("{s} * ")],
            _ => vec![
                format!("(1 - {s}) * (1 - 2 * {s}) * "),
                format!("4 * {s} * (1 - {s}) * "),
                format!("{s} * (2 * {s} - 1) * "),
            ],
        };
        Ok((first, factors))
    }

    fn look_up_grid(&mut self, table: &RatingTable) -> Result<Vec<String>, ExportError> {
        if table.values.is_empty() {
            return Ok(table.other.iter().copied().map(number).collect());
        }
        let sizes: Vec<usize> = table.axes.iter().map(|(_, scale)| scale.cells().len()).collect();
        let strides: Vec<usize> =
            (0..sizes.len()).map(|axis| sizes[axis + 1..].iter().product()).collect();
        let (mut start, mut factors) = (Vec::new(), Vec::new());
        for (((column, scale), stride), &stand_in) in
            table.axes.iter().zip(&strides).zip(&table.stand_ins)
        {
            let (first, own) = self.places(*column, scale, stand_in)?;
            start.push(if *stride == 1 { first } else { format!("{stride} * {first}") });
            factors.push(own);
        }
        let (start, mut sums) = (start.join(" + "), Vec::new());
        for (values, other) in table.values.outer_iter().zip(&table.other) {
            let array = self.engine.array(values.iter().copied(), sizes[sizes.len() - 1]);
            let (array, mut corners) = (self.define(Step::Grids, array), Vec::new());
            for corner in ndarray::indices(Vec::from_iter(factors.iter().map(Vec::len))) {
                let factor: String =
                    factors.iter().zip(corner.slice()).map(|(own, &step)| &*own[step]).collect();
                let shift: usize =
                    strides.iter().zip(corner.slice()).map(|(stride, step)| stride * step).sum();
                corners.push(factor + &self.engine.entry(&array, &format!("{start} + {shift}")));
            }
            sums.push(format!("COALESCE({}, {})", corners.join("\n        + "), number(*other)));
        }
        Ok(sums)
    }
}
