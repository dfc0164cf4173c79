//! A model as look-up tables: a base, and one table for each column and each interaction, whose values add up to the scores.

use ndarray::{Array1, Array2, Dimension};
use risk_data::features::{Coded, LearntColumn, Source};
use risk_data::terms::{Basis, YEAR};

use super::Model;
use super::contrast::Sum;

/// A column of whole numbers has a point at each, if they span no more than this.
const WHOLE_SPAN: f64 = 100.0;

/// How a column's cell leads to a table's values.
#[derive(Debug, Clone, PartialEq)]
pub enum Scale {
    /// A value for each of the levels at these positions.
    Levels(Vec<usize>),
    /// A value from each of these starts up to the next. The first also holds all below it.
    Bands(Vec<f64>),
    /// A value at each of these points, with straight lines between.
    Lines {
        /// In rising order.
        points: Vec<f64>,
        /// Whether the outer lines go on beyond the points. If not, the outer values do.
        runs_on: bool,
    },
    /// The same with a parabola through each three points, of which the last is the first of the next three.
    /// Only a model of format 2 has these.
    Parabolas {
        /// In rising order.
        points: Vec<f64>,
        /// Whether the outer ones go on.
        runs_on: bool,
    },
    /// For a date: straight lines between these days of a year of 365.2425, which starts with 1970. The last ends the year.
    Year(Vec<f64>),
}

impl Scale {
    /// The cells that a table has values for.
    pub fn cells(&self) -> Vec<Coded> {
        match self {
            Self::Levels(levels) => levels.iter().copied().map(Coded::Level).collect(),
            _ => self.points().iter().copied().map(Coded::Number).collect(),
        }
    }

    /// Those cells, unless they are levels.
    pub fn points(&self) -> &[f64] {
        match self {
            Self::Levels(_) => &[],
            Self::Bands(points)
            | Self::Year(points)
            | Self::Lines { points, .. }
            | Self::Parabolas { points, .. } => points,
        }
    }
}

/// What one column, or several together, add to the scores.
#[derive(Debug, Clone, PartialEq)]
pub struct RatingTable {
    /// Each column's position in the [`encoding`](Model::encoding), and its scale.
    pub axes: Vec<(usize, Scale)>,
    /// Outputs × cells, with the last axis running fastest.
    pub values: Array2<f64>,
    /// For each axis of an interaction, the number that a missing one counts as, if it counts as any.
    pub stand_ins: Vec<Option<f64>>,
    /// For each output, the value if the cell of its one column is missing.
    pub missing: Array1<f64>,
    /// The value for a level that is not listed. An interaction also has it for a missing cell with no stand-in.
    pub other: Array1<f64>,
}

/// A model's scores are the base, the value from each table, and any offset, added up.
#[derive(Debug, Clone, PartialEq)]
pub struct RatingTables {
    /// The scores of a row with every column at its base, where every table has zero.
    pub base: Array1<f64>,
    /// Those of the columns, and then those of the interactions. None is zero throughout.
    pub tables: Vec<RatingTable>,
}

/// What goes into one table.
#[derive(Default)]
struct Pieces {
    /// A column's own features.
    column: Option<usize>,
    terms: Vec<usize>,
}

impl Model {
    /// The tables that give its scores exactly, unless it has words or sparse features.
    pub fn rating_tables(&self) -> Option<RatingTables> {
        let encoding = self.encoding();
        if !(encoding.sparse.is_empty() && encoding.terms.words.is_empty()) {
            return None;
        }
        let terms: Vec<Vec<usize>> = self.encoder.expander().columns().collect();
        let mut all = RatingTables { base: self.bias.clone(), tables: Vec::new() };
        for column in 0..encoding.columns.len() {
            let own = (0..terms.len()).filter(|&term| terms[term] == [column]);
            for (pieces, scale) in self.tables_of(column, own.collect()) {
                self.add_table(&mut all, &pieces, vec![(column, scale)]);
            }
        }
        for (term, columns) in terms.iter().enumerate().filter(|(_, columns)| columns.len() > 1) {
            let axes = columns.iter().zip(encoding.terms.terms[term].axes());
            let axes = axes
                .map(|(&column, axis)| (column, scale(&encoding.columns[column], &[&axis.basis])));
            self.add_table(&mut all, &Pieces { column: None, terms: vec![term] }, axes.collect());
        }
        Some(all)
    }

    /// One table holds `column` and its curves, which are among these `terms`. Bands and seasons have tables of their own.
    fn tables_of(&self, column: usize, terms: Vec<usize>) -> Vec<(Pieces, Scale)> {
        let learnt = &self.encoding().columns[column];
        let own = Pieces { column: Some(column), terms: Vec::new() };
        if let LearntColumn::Text { levels, .. } = learnt {
            return vec![(Pieces { terms, ..own }, Scale::Levels((0..levels.len()).collect()))];
        }
        let basis_of = |term: usize| &self.encoding().terms.terms[term].first.basis;
        let (apart, curves): (Vec<usize>, Vec<usize>) = terms.into_iter().partition(|&term| {
            basis_of(term).is_banded() || matches!(basis_of(term), Basis::Yearly { .. })
        });
        let mut tables = Vec::from_iter(apart.into_iter().map(|term| {
            (Pieces { column: None, terms: vec![term] }, scale(learnt, &[basis_of(term)]))
        }));
        let slopes = self.weights.column(self.feature_map().of(Source::Column(column)).start);
        let has_slope = slopes.iter().any(|&slope| slope != 0.0);
        if let Some((first, _)) = tables.first_mut().filter(|_| !has_slope && curves.is_empty()) {
            first.column = Some(column);
            return tables;
        }
        let line = Basis::Line { centre: 0.0 };
        let mut bases = Vec::from_iter(curves.iter().map(|&term| basis_of(term)));
        bases.extend((has_slope || curves.is_empty()).then_some(&line));
        let mut scale = scale(learnt, &bases);
        if let (Scale::Lines { points, .. }, Some(range)) = (&mut scale, learnt.range()) {
            let histogram = self.histograms().and_then(|all| all.numbers.get(learnt.name()));
            if histogram.is_some_and(|own| own.is_whole()) && range[1] - range[0] <= WHOLE_SPAN {
                points.extend(
                    (0..=(range[1] - range[0]) as u32).map(|step| range[0] + f64::from(step)),
                );
            }
            points.extend(self.rating_base(column).number().filter(|_| !curves.is_empty()));
            sort(points);
        }
        tables.insert(0, (Pieces { terms: curves, ..own }, scale));
        tables
    }

    /// The weight table's base of `column`, but within its range.
    pub(super) fn rating_base(&self, column: usize) -> Coded {
        match (self.base_of(column), self.encoding().columns[column].range()) {
            (Coded::Number(base), Some([least, greatest])) => {
                Coded::Number(base.max(least).min(greatest))
            }
            (base, _) => base,
        }
    }

    fn add_table(&self, all: &mut RatingTables, pieces: &Pieces, axes: Vec<(usize, Scale)>) {
        let at = |cells: &[Coded]| {
            let mut sum = Sum::new(self, 0.0);
            if let Some(column) = pieces.column {
                sum.add_column(1.0, column, cells[0]);
            }
            for &term in &pieces.terms {
                sum.add_term(1.0, term, cells);
            }
            self.value_of(&sum.finish())
        };
        let base = at(&Vec::from_iter(axes.iter().map(|&(column, _)| self.rating_base(column))));
        all.base += &base;
        let cells: Vec<Vec<Coded>> = axes.iter().map(|(_, scale)| scale.cells()).collect();
        let shape: Vec<usize> = cells.iter().map(Vec::len).collect();
        let mut values = Array2::zeros((base.len(), shape.iter().product()));
        for (places, mut values) in ndarray::indices(shape).into_iter().zip(values.columns_mut()) {
            let own = cells.iter().zip(places.slice()).map(|(cells, &place)| cells[place]);
            values.assign(&(at(&Vec::from_iter(own)) - &base));
        }
        let [missing, other] =
            [Coded::Missing, Coded::Unseen].map(|cell| at(&vec![cell; axes.len()]) - &base);
        if values.iter().chain(&missing).chain(&other).any(|&value| value != 0.0) {
            let stand_ins = match axes.len() {
                1 => vec![None],
                _ => self.encoder.expander().stand_ins(pieces.terms[0]),
            };
            all.tables.push(RatingTable { stand_ins, axes, values, missing, other });
        }
    }
}

fn sort(points: &mut Vec<f64>) {
    points.sort_by(f64::total_cmp);
    points.dedup();
}

/// The scale on which any sum of the functions of these `bases` of `column` is exact.
fn scale(column: &LearntColumn, bases: &[&Basis]) -> Scale {
    match bases {
        [Basis::Levels { levels }] => {
            let named: std::collections::HashSet<&String> = levels.iter().collect();
            let all = column.levels();
            return Scale::Levels(
                (0..all.len()).filter(|&level| named.contains(&all[level].name)).collect(),
            );
        }
        [Basis::Yearly { hats }] => {
            return Scale::Year((0..=*hats).map(|hat| YEAR * hat as f64 / *hats as f64).collect());
        }
        [only] if only.is_banded() => {
            return Scale::Bands(only.knots().unwrap_or_default().to_vec());
        }
        _ => {}
    }
    let mut points: Vec<f64> = bases.iter().flat_map(|basis| bends(basis)).collect();
    sort(&mut points);
    let mut runs_on = bases
        .iter()
        .any(|own| matches!(own, Basis::Line { .. } | Basis::Hats { runs_on: true, .. }));
    match (column.limits(), &points[..]) {
        (Some([least, greatest]), _) if runs_on && least < greatest => {
            points.retain(|point| (least..=greatest).contains(point));
            points.extend([least, greatest]);
            runs_on = false;
        }
        // A point far out on each side shows the slope that a curve runs on at.
        (_, &[first, .., last]) if runs_on => {
            points.extend([first - (last - first), last + (last - first)])
        }
        (_, []) => {
            let [least, greatest] = column.range().unwrap_or([0.0, 1.0]);
            points =
                vec![least, if least < greatest { greatest } else { least + least.abs().max(1.0) }];
        }
        _ => {}
    }
    sort(&mut points);
    if bases.iter().all(|basis| basis.depth() == 0) {
        return Scale::Lines { points, runs_on };
    }
    let middles = Vec::from_iter(points.windows(2).map(|pair| pair[0].midpoint(pair[1])));
    points.extend(middles);
    points.sort_by(f64::total_cmp);
    Scale::Parabolas { points, runs_on }
}

/// Where the functions of `basis` change their form: at its knots, and at the ends of a spline's arches.
fn bends(basis: &Basis) -> Vec<f64> {
    let knots = basis.knots().unwrap_or_default();
    let (mut points, arches) = (knots.to_vec(), (1_usize << basis.depth()) / 2);
    for arch in 1..arches {
        let place = arch * (knots.len() - 1);
        let (below, share) = (place / arches, (place % arches) as f64 / arches as f64);
        points.push(knots[below] + share * (knots[below + 1] - knots[below]));
    }
    points
}
