//! A quick look at the evidence for a term: each row goes to its nearest cell, and a few products are taken as orthogonal.

use std::sync::Arc;

use itertools::Itertools;

use super::backfit::Backfit;
use super::evidence::{Direction, Evidence, Hyperprior};
use super::margin::Margin;
use super::margins::Margins;
use super::residuals::Residuals;
use super::spectrum::{self, FLAT};
use super::table::Table;

/// The functions of each column that are looked at: for a term of one column, of two and of three.
const FUNCTIONS: [usize; 3] = [5, 5, 3];

/// Pairs are sought among this many columns, the strongest alone, and triples among the strongest in products.
pub(super) const PAIRED_COLUMNS: usize = 48;
const TRIPLED_COLUMNS: usize = 10;

/// The most cells that are looked at together.
const MOST_CELLS: usize = 5000;

/// The columns that products are sought among, the strongest first.
#[derive(Default)]
pub(super) struct Screen(Vec<Coarse>);

impl Screen {
    /// From the `residuals` of the bias alone.
    pub(super) fn of(margins: &Margins, residuals: &Residuals) -> Self {
        let mut ranked = Vec::new();
        for column in 0..residuals.sample.columns.len() {
            if let Some(coarse) = margins.coarse(column).map(Coarse::new) {
                ranked.push((gain(&[&coarse], residuals), coarse));
            }
        }
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        Self(ranked.into_iter().take(PAIRED_COLUMNS).map(|(_, coarse)| coarse).collect())
    }

    /// The products of so many columns that `model` lacks, each with about its evidence, the best first.
    pub(super) fn ranked(&self, order: usize, model: &Backfit) -> Vec<(f64, Vec<usize>)> {
        let columns_of =
            |table: &Table| Vec::from_iter(table.margins.iter().map(|margin| margin.column));
        let known: Vec<(f64, Vec<usize>)> =
            model.terms().map(|(block, table)| (block.gain, columns_of(table))).collect();
        let mut sought: Vec<&Coarse> = self.0.iter().collect();
        if order == 3 {
            let in_products = |own: &Coarse| -> f64 {
                let products = known.iter().filter(|(_, columns)| {
                    columns.len() > 1 && columns.contains(&own.margin.column)
                });
                products.map(|(gain, _)| gain.max(0.0)).sum()
            };
            sought.sort_by(|a, b| in_products(b).total_cmp(&in_products(a)));
            sought.truncate(TRIPLED_COLUMNS);
        }
        sought.sort_by_key(|own| own.margin.column);
        let mut ranked = Vec::new();
        for set in sought.into_iter().combinations(order) {
            let columns: Vec<usize> = set.iter().map(|own| own.margin.column).collect();
            let cells: usize = set.iter().map(|own| own.margin.points).product();
            if cells <= MOST_CELLS && known.iter().all(|(_, own)| *own != columns) {
                ranked.push((gain(&set, &model.residuals), columns));
            }
        }
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        ranked
    }
}

/// A margin with fewer than 256 points, and the one that each row is nearest to.
struct Coarse {
    margin: Arc<Margin>,
    nearest: Vec<u8>,
}

impl Coarse {
    fn new(mut margin: Margin) -> Self {
        let nearest = |(row, &below): (usize, &u32)| {
            let share = margin.shares.get(row).copied().unwrap_or(0.0);
            // A tie goes to the inner point, from either end.
            let is_up = share > 0.5 || (share == 0.5 && 2 * (below as usize + 1) < margin.points);
            below as u8 + u8::from(is_up)
        };
        let nearest = margin.below.iter().enumerate().map(nearest).collect();
        (margin.below, margin.shares) = Default::default();
        Self { margin: Arc::new(margin), nearest }
    }
}

/// About how far a term of these one, two or three `columns` would raise the log of the marginal likelihood.
fn gain(columns: &[&Coarse], residuals: &Residuals) -> f64 {
    let functions = FUNCTIONS[columns.len() - 1];
    let outputs = residuals.noise.outputs.len();
    let mut sums = histogram(columns, residuals);
    // The sums of each cell become those of each product, an axis at a time.
    let mut sizes: Vec<usize> = columns.iter().map(|column| column.margin.points + 1).collect();
    for (axis, Coarse { margin, .. }) in columns.iter().enumerate() {
        let inner = sizes[axis + 1..].iter().product::<usize>() * (1 + outputs);
        (sums, sizes[axis]) = transformed(&sums, margin, functions, inner, 1 + outputs);
    }
    let margins: Vec<Arc<Margin>> =
        columns.iter().map(|column| Arc::clone(&column.margin)).collect();
    let mut parts = vec![FLAT; functions.pow(3)];
    let place_of = |own: [usize; 3]| (own[0] * functions + own[1]) * functions + own[2];
    for product in spectrum::products(&margins, functions) {
        parts[place_of(product.functions)] = product.parts;
    }
    let (mut directions, mut cells) = (Vec::new(), Vec::new());
    for (mut cell, own) in
        sums.chunks_exact(1 + outputs).enumerate().filter(|(_, own)| own[0] > 1e-12)
    {
        let mut functions = [0; 3];
        for (axis, margin) in margins.iter().enumerate().rev() {
            functions[axis] = if margin.functions.is_some() { cell % sizes[axis] } else { 0 };
            cell /= sizes[axis];
        }
        directions.push(Direction {
            curvature: own[0],
            noise: 1.0,
            parts: parts[place_of(functions)],
        });
        cells.push(own);
    }
    let slopes: Vec<f64> =
        (1..=outputs).flat_map(|output| cells.iter().map(move |own| own[output])).collect();
    let evidence = Evidence {
        directions: &directions,
        slopes: &slopes,
        noise: &residuals.noise,
        hyperprior: Hyperprior::NONE,
    };
    evidence.gain(&evidence.quick_variances())
}

/// For each cell, the last column's points running fastest: the sum of the curvatures, then that of each output's slopes.
fn histogram(columns: &[&Coarse], residuals: &Residuals) -> Vec<f64> {
    let outputs = residuals.noise.outputs.len();
    let mut cells = vec![0_u32; residuals.curvatures.len()];
    let mut count = 1;
    for Coarse { margin, nearest } in columns {
        for (cell, &point) in cells.iter_mut().zip(nearest) {
            *cell = *cell * (margin.points as u32 + 1) + u32::from(point);
        }
        count *= margin.points + 1;
    }
    let mut sums = vec![0.0; count * (1 + outputs)];
    let rows = cells.iter().zip(&residuals.curvatures);
    if outputs == 1 {
        let sums = sums.as_chunks_mut::<2>().0;
        for ((&cell, curvature), slope) in rows.zip(&residuals.slopes) {
            let own = &mut sums[cell as usize];
            *own = [own[0] + curvature, own[1] + slope];
        }
    } else {
        for ((&cell, curvature), slopes) in rows.zip(residuals.slopes.chunks_exact(outputs)) {
            let own = &mut sums[cell as usize * (1 + outputs)..][..=outputs];
            own[0] += curvature;
            for (sum, slope) in own[1..].iter_mut().zip(slopes) {
                *sum += slope;
            }
        }
    }
    sums
}

/// `sums`, in which each point of `margin` has a run of `inner` values, with a run for each of its first `functions` instead,
/// and the count of those. Every `width`-th value is a curvature, and so takes the square of a function.
fn transformed(
    sums: &[f64],
    margin: &Margin,
    functions: usize,
    inner: usize,
    width: usize,
) -> (Vec<f64>, usize) {
    let blocks =
        sums.chunks_exact((margin.points + 1) * inner).map(|block| &block[..margin.points * inner]);
    let Some(own) = &margin.functions else {
        return (Vec::from_iter(blocks).concat(), margin.points);
    };
    let count = functions.min(own.values.ncols());
    let mut changed = Vec::new();
    for block in blocks {
        for function in 0..count {
            let start = changed.len();
            changed.resize(start + inner, 0.0);
            for (run, &value) in block.chunks_exact(inner).zip(own.values.col_as_slice(function)) {
                for (totals, cell) in
                    changed[start..].chunks_exact_mut(width).zip(run.chunks_exact(width))
                {
                    totals[0] += value * value * cell[0];
                    for (total, slope) in totals[1..].iter_mut().zip(&cell[1..]) {
                        *total += value * slope;
                    }
                }
            }
        }
    }
    (changed, count)
}
