//! Columns that alone give the answer away.
//!
//! On a sample of the rows, a quick screen asks whether rows that are neighbours in a column have like targets.
//! Each column that passes then gets a small sweep of its own.

use ndarray::{Array2, Axis};
use rayon::prelude::*;
use risk_data::features::{Coded, CodedRow};
use risk_data::survival::FollowUp;
use risk_data::{Dataset, OffsetKind, Pick, SparseRows, Subset, TermRequest};

use super::Sweep;
use crate::{Estimator, FitError, Link, Model};

/// A column is suspect if it alone removes this share of the baseline's error.
const ALL: f64 = 0.99;

/// So is one that removes nearly all of what the model does, if that is most.
const MOST: f64 = 0.9;
const NEARLY_ALL: f64 = 0.97;

/// That is usual for a column with more levels than this, such as shops or postcodes.
const FEW_LEVELS: usize = 20;

const SAMPLED_ROWS: usize = 2000;
const LEAST_ROWS: usize = 20;

/// The columns that are screened, the strongest in the model first, and how many of those may be swept.
const SCREENED_COLUMNS: usize = 128;
const SWEPT_COLUMNS: usize = 5;

/// Neighbours in a column that passes the screen differ by at most this share of what any two rows do.
const SCREEN: f64 = 0.2;

/// A column that predicts the target almost perfectly by itself. It may be known only once the target is.
#[derive(Debug, Clone, PartialEq)]
pub struct Suspect {
    /// Its name.
    pub column: String,
    /// The share of the baseline's error that it removes alone, on held-out rows of a sample.
    pub share: f64,
}

#[derive(Clone, Copy)]
enum Source {
    Column(usize),
    /// Whether the date in this column is missing.
    Missing(usize),
    /// Its index.
    Sparse(u32),
}

/// One column's cells in the sampled rows: numbers or the positions of levels, with NaN for a missing value.
struct Candidate {
    name: String,
    source: Source,
    has_levels: bool,
    cells: Vec<f64>,
}

/// All else of the sampled rows.
#[derive(Clone, Default)]
struct Sample {
    /// Row by row.
    targets: Vec<f64>,
    weights: Vec<f64>,
    offsets: Vec<f64>,
    groups: Vec<usize>,
    /// Empty if the rows have no time.
    times: Vec<f64>,
}

/// The suspects among the columns of `model`, which removes this `share` of the baseline's error and was
/// fitted on `rows`. The strongest comes first.
pub(super) fn suspects(model: &Model, share: f64, rows: &Subset) -> Result<Vec<Suspect>, FitError> {
    if rows.rows() < LEAST_ROWS || rows.dataset().remote_rows().is_some() {
        return Ok(Vec::new());
    }
    let mut candidates = candidates(model);
    let sample = Sample::of(model, rows, &mut candidates)?;
    candidates.retain(|candidate| !sample.is_panel_key(candidate));
    let Some(survival) = rows.dataset().survival() else {
        return Ok(among(&candidates, &sample, model, share, rows));
    };
    // A column may give away when a row left, or how.
    let mut suspects: Vec<Suspect> = Vec::new();
    for outcome in [|row: FollowUp| row.time, |row: FollowUp| f64::from(row.is_event)] {
        let targets = sample
            .targets
            .iter()
            .map(|&target| outcome(survival.timeline.follow_up(target)))
            .collect();
        let mut found = among(&candidates, &Sample { targets, ..sample.clone() }, model, 0.0, rows);
        found.retain(|own| suspects.iter().all(|known| known.column != own.column));
        suspects.extend(found);
    }
    suspects.sort_by(|a, b| b.share.total_cmp(&a.share));
    Ok(suspects)
}

/// Those of the `candidates` that give away the targets of `sample`.
fn among(
    candidates: &[Candidate],
    sample: &Sample,
    model: &Model,
    share: f64,
    rows: &Subset,
) -> Vec<Suspect> {
    let outcomes = sample.outcomes(rows.dataset());
    let mut passed: Vec<(f64, &Candidate)> = candidates
        .par_iter()
        .map(|candidate| (outcomes.roughness(&candidate.cells), candidate))
        .collect();
    passed.retain(|&(roughness, _)| roughness <= SCREEN);
    passed.sort_by(|a, b| a.0.total_cmp(&b.0));
    passed.truncate(SWEPT_COLUMNS);

    // A model's only column does all that it does.
    let encoding = model.encoding();
    let has_others = encoding.sources().count() + encoding.sparse.len() > 1;
    let suspect = |(_, candidate): (f64, &Candidate)| {
        // A sample that cannot be swept, such as one of a single class, shows nothing.
        let alone = sample.share_removed(model, rows.dataset(), candidate).ok()?;
        let is_place = matches!(candidate.source, Source::Column(column) if encoding.columns[column].levels().len() > FEW_LEVELS);
        (alone >= ALL || (has_others && !is_place && share >= MOST && alone >= NEARLY_ALL * share))
            .then_some(Suspect { column: candidate.name.clone(), share: alone })
    };
    let mut suspects: Vec<Suspect> = passed.into_par_iter().filter_map(suspect).collect();
    suspects.sort_by(|a, b| b.share.total_cmp(&a.share));
    suspects
}

/// The strongest columns and sparse features. A time is always known beforehand, so only its missing values count.
fn candidates(model: &Model) -> Vec<Candidate> {
    let encoding = model.encoding();
    let largest =
        |sizes: ndarray::ArrayView1<f64>| sizes.fold(0.0, |most, size| size.abs().max(most));
    let mut sources = Vec::new();
    for (position, (column, spreads)) in
        encoding.columns.iter().zip(model.plain_spreads()).enumerate()
    {
        let is_time = column.clock().is_some() || column.limits().is_some();
        if is_time && column.missing_share().is_some() {
            sources.push((largest(spreads.view()), Source::Missing(position)));
        } else if !is_time && column.part().is_none() {
            sources.push((largest(spreads.view()), Source::Column(position)));
        }
    }
    let first = model.feature_map().of(risk_data::features::Source::Sparse).start;
    for (feature, &index) in (first..).zip(&encoding.sparse) {
        sources.push((
            largest(model.weights().column(feature)) * model.scales()[feature],
            Source::Sparse(index),
        ));
    }
    sources.sort_by(|a, b| b.0.total_cmp(&a.0));
    let candidate = |(_, source): (f64, Source)| {
        let (name, has_levels) = match source {
            Source::Column(column) => (
                encoding.columns[column].name().to_owned(),
                !encoding.columns[column].levels().is_empty(),
            ),
            Source::Missing(column) => (encoding.columns[column].name().to_owned(), true),
            Source::Sparse(index) => (index.to_string(), false),
        };
        Candidate { name, source, has_levels, cells: Vec::new() }
    };
    sources.into_iter().take(SCREENED_COLUMNS).map(candidate).collect()
}

/// Each sampled row's class, or the rank of its first target.
struct Outcomes {
    values: Vec<f64>,
    are_classes: bool,
    /// The mean distance between any two.
    spread: f64,
}

impl Outcomes {
    /// The mean distance between those of neighbours in `cells`, over that between any two.
    fn roughness(&self, cells: &[f64]) -> f64 {
        let mut rows: Vec<(f64, usize)> = cells.iter().copied().zip(0..).collect();
        // Ties go in a scrambled order, since the rows may be sorted by their target.
        rows.sort_unstable_by(|a, b| {
            a.0.total_cmp(&b.0).then_with(|| scrambled(a.1).cmp(&scrambled(b.1)))
        });
        let distance = |pair: &[(f64, usize)]| {
            let gap = self.values[pair[0].1] - self.values[pair[1].1];
            if self.are_classes { f64::from(gap != 0.0) } else { gap * gap }
        };
        rows.windows(2).map(distance).sum::<f64>() / ((rows.len() - 1) as f64 * self.spread)
    }
}

fn scrambled(row: usize) -> u32 {
    (row as u32).wrapping_mul(0x9e37_79b9)
}

impl Sample {
    /// Also fills in the cells of `candidates`.
    fn of(model: &Model, rows: &Subset, candidates: &mut [Candidate]) -> Result<Self, FitError> {
        let recoder =
            model.encoder().recoder(rows.dataset().schema()).ok_or(FitError::OtherColumns)?;
        let (mut sample, mut coded) = (Self::default(), CodedRow::default());
        rows.for_each_sampled_row(SAMPLED_ROWS, |batch, row| {
            recoder.code_row(batch, row, &mut coded);
            let entries: Vec<(u32, f64)> = recoder.entries(batch, row).collect();
            for Candidate { source, cells, .. } in &mut *candidates {
                cells.push(match *source {
                    Source::Column(column) => match coded.cells[column] {
                        Coded::Number(number) => number,
                        Coded::Level(level) => level as f64,
                        Coded::Missing | Coded::Unseen => f64::NAN,
                    },
                    Source::Missing(column) => f64::from(coded.cells[column] == Coded::Missing),
                    Source::Sparse(index) => entries
                        .binary_search_by_key(&index, |entry| entry.0)
                        .map_or(0.0, |at| entries[at].1),
                });
            }
            sample.targets.extend(batch.targets.row(row));
            sample.weights.push(batch.weight(row));
            sample.offsets.push(batch.offset(row));
            sample.groups.push(batch.label(row));
            sample.times.extend(rows.dataset().times(batch).map(|times| times[row]));
        })?;
        Ok(sample)
    }

    /// Whether its levels name the series of a panel, and so are known beforehand: many rows share a time, but
    /// none of those a level.
    fn is_panel_key(&self, candidate: &Candidate) -> bool {
        if !candidate.has_levels {
            return false;
        }
        let mut pairs: Vec<_> = self
            .times
            .iter()
            .zip(&candidate.cells)
            .map(|(time, cell)| (time.to_bits(), cell.to_bits()))
            .collect();
        pairs.sort_unstable();
        let sharing = pairs.windows(2).filter(|pair| pair[0].0 == pair[1].0);
        4 * sharing.count() > pairs.len() && pairs.windows(2).all(|pair| pair[0] != pair[1])
    }

    fn outcomes(&self, dataset: &Dataset) -> Outcomes {
        let (schema, rows) = (dataset.schema(), self.weights.len() as f64);
        let mut values: Vec<f64> =
            self.targets.iter().step_by(schema.targets.len()).copied().collect();
        if schema.has_exposure() {
            values.iter_mut().zip(&self.offsets).for_each(|(value, offset)| *value /= offset.exp());
        }
        let mut sorted = values.clone();
        sorted.sort_unstable_by(f64::total_cmp);
        if schema.classes.is_some() {
            let agreement: f64 =
                sorted.chunk_by(f64::eq).map(|same| (same.len() as f64 / rows).powi(2)).sum();
            return Outcomes { values, are_classes: true, spread: 1.0 - agreement };
        }
        for value in &mut values {
            let ends = sorted.partition_point(|other| other < value)
                + sorted.partition_point(|other| other <= value);
            *value = ends as f64 / 2.0;
        }
        let spread = 2.0 * ndarray::aview1(&values).var(0.0);
        Outcomes { values, are_classes: false, spread }
    }

    /// The share of the baseline's error that `candidate` removes alone: as levels, or as a curve.
    fn share_removed(
        &self,
        model: &Model,
        whole: &Dataset,
        candidate: &Candidate,
    ) -> Result<f64, FitError> {
        let rows = self.weights.len();
        let targets = Array2::from_shape_fn((rows, model.targets().len()), |(row, target)| {
            self.targets[row * model.targets().len() + target]
        });
        let mut levels = candidate.cells.clone();
        levels.sort_unstable_by(f64::total_cmp);
        levels.dedup_by(|a, b| a.to_bits() == b.to_bits());
        let level_of =
            |cell: &f64| levels.partition_point(|level| level.total_cmp(cell).is_lt()) as u32;
        let indices: Vec<u32> = candidate.cells.iter().map(level_of).collect();
        let (starts, ones) = (Vec::from_iter(0..=rows), vec![1.0; rows]);
        let mut alone = if candidate.has_levels {
            Dataset::sparse(
                SparseRows { starts: &starts, indices: &indices, values: &ones },
                levels.len(),
                targets,
            )?
        } else {
            // Under a log link, a multiple of the target is a straight line in its logarithm.
            let is_logged = model.link() == Link::Log
                && model.baselines().is_none()
                && levels.iter().all(|level| level.is_nan() || *level >= 0.0);
            let number = |cell: f64| if is_logged { cell.ln() } else { cell };
            // A missing value, or a zero with no logarithm, takes a value from the bulk and has an indicator.
            let known: Vec<f64> = levels
                .iter()
                .map(|&level| number(level))
                .filter(|number| number.is_finite())
                .collect();
            let middle = known.get(known.len() / 2).copied().unwrap_or_default();
            let mut x = Array2::zeros((rows, 3));
            for (mut features, &cell) in x.axis_iter_mut(Axis(0)).zip(&candidate.cells) {
                let number = number(cell);
                features[0] = if number.is_finite() { number } else { middle };
                features[1] = f64::from(number.is_nan());
                features[2] = f64::from(number.is_infinite());
            }
            let smooth = Pick { named: vec!["x1".to_owned()], auto: false };
            Dataset::new(x, targets)?
                .with_terms(TermRequest { smooth, ..TermRequest::default() })?
        };
        alone = alone.with_weights(self.weights.clone())?.with_independent_rows();
        let is_of_survival = model.baselines().is_some();
        if let Some(offset) = model.offset().filter(|_| !is_of_survival) {
            let given = |&added: &f64| {
                if offset.kind == OffsetKind::Exposure { added.exp() } else { added }
            };
            alone = alone
                .with_offsets(offset.kind, &self.offsets.iter().map(given).collect::<Vec<_>>())?;
        }
        if whole.groups().is_some() {
            alone = alone.with_groups(&self.groups)?;
        }
        let estimator = if is_of_survival {
            Estimator::default()
        } else {
            Estimator::new(model.settings().estimator.loss)
        };
        let outcome = Sweep::new(estimator).folds(3).test_share(0.0).audit(false).run(&alone)?;
        Ok(outcome.validation_explained())
    }
}
