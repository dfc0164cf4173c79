//! An additive model of a sample, fitted a block at a time. Each block sees what the others leave.

use std::sync::Arc;

use faer::Mat;
use risk_core::SparseBuffer;
use risk_grad::vector::add_scaled;

use super::block::{Block, Layout, Role};
use super::evidence::{PARTS, Posterior};
use super::margin::Margin;
use super::residuals::Residuals;
use super::sample::Sample;
use super::table::Table;
use crate::FitError;

/// The most times that every block is updated in turn, before the model is taken as it is.
const MOST_CYCLES: usize = 16;

/// They have settled once they gain less log-likelihood than this for each row.
const SETTLED_GAIN: f64 = 3e-5;

/// The steps that variances take in each update.
const STEPS: usize = 3;

/// A block stays where it is if it could gain no more log-likelihood than this.
const LEAST_GAIN: f64 = 0.01;

/// A term that was found is dropped if it lowers the log of the marginal likelihood by this.
const MOST_HARM: f64 = 3.0;

/// The most numbers and flags that are fitted, and the most words: the commonest.
pub(super) const MOST_NUMBERS: usize = 500;
const MOST_WORDS: usize = 1000;

pub(super) struct Backfit<'s> {
    pub(super) residuals: Residuals<'s>,
    pub(super) blocks: Vec<Block>,
}

impl<'s> Backfit<'s> {
    /// With no blocks yet.
    pub(super) fn start(sample: &'s Sample) -> Result<Self, FitError> {
        Ok(Self { residuals: Residuals::start(sample)?, blocks: Vec::new() })
    }

    /// Takes up the bias, the columns and the words. The `banded` columns get no line.
    pub(super) fn add_columns(&mut self, banded: &[usize]) {
        let sample = self.residuals.sample;
        let table = |margins: Vec<Arc<Margin>>| Layout::Table(Table::new(margins, sample.rows()));
        let mut layouts = vec![(Role::Bias, table(Vec::new()))];
        let numbers = numbers(sample, banded);
        if numbers.ncols() > 0 {
            layouts.push((Role::Numbers, Layout::Dense(numbers)));
        }
        for column in (0..sample.columns.len()).filter(|&column| sample.is_text(column)) {
            let margin =
                Margin::of_levels(sample, column, &sample.frequent_levels(column, usize::MAX));
            layouts.push((Role::Levels(column), table(vec![Arc::new(margin)])));
        }
        if !sample.words.values.is_empty() {
            layouts.push((Role::Words, Layout::Sparse(common_words(sample), MOST_WORDS)));
        }
        for (role, layout) in layouts {
            self.add(Block::new(role, layout, &self.residuals));
        }
    }

    /// Takes up a new `block`.
    pub(super) fn add(&mut self, mut block: Block) {
        update(&mut block, &mut self.residuals);
        self.blocks.push(block);
        self.measure_noise();
    }

    /// Updates every block in turn, until they have little left to gain.
    pub(super) fn settle(&mut self) {
        for _ in 0..MOST_CYCLES {
            let mut gain = 0.0;
            for block in &mut self.blocks {
                gain += update(block, &mut self.residuals);
            }
            self.measure_noise();
            if gain < SETTLED_GAIN * self.residuals.sample.rows() as f64 {
                break;
            }
        }
    }

    /// Gives every block new directions, and drops the terms that the rows no longer support.
    pub(super) fn turn(&mut self) {
        let (outputs, rows) = (self.residuals.sample.outputs, self.residuals.sample.rows());
        self.blocks.retain_mut(|block| {
            let is_kept = block.role != Role::FoundTerm || block.gain > -MOST_HARM;
            let old = block.effects(&block.weights, outputs);
            let mut changes = vec![0.0; old.len()];
            if is_kept {
                block.turn(&self.residuals);
                changes = block.effects(&block.weights, outputs);
            }
            add_scaled(&mut changes, -1.0, &old);
            self.residuals.add(1.0, &block.layout.scores(&changes, rows));
            if is_kept {
                update(block, &mut self.residuals);
            }
            is_kept
        });
        self.measure_noise();
    }

    fn measure_noise(&mut self) {
        self.residuals.measure_noise(self.blocks.iter().map(|block| block.freedom).sum());
    }

    /// The terms so far.
    pub(super) fn terms(&self) -> impl Iterator<Item = (&Block, &Table)> {
        self.blocks.iter().filter_map(|block| Some((block, block.term()?)))
    }

    /// What the curve of `column` adds to each score of each row.
    pub(super) fn curve_of(&self, column: usize) -> Vec<f64> {
        let sample = self.residuals.sample;
        let own = self
            .terms()
            .find(|(_, table)| matches!(&table.margins[..], [only] if only.column == column));
        match own {
            Some((block, _)) => {
                block.layout.scores(&block.effects(&block.weights, sample.outputs), sample.rows())
            }
            None => vec![0.0; sample.targets.len()],
        }
    }
}

/// Gives `block` the variances that the `residuals` speak for, and moves it towards its posterior mean.
/// Returns about how much log-likelihood that gains.
fn update(block: &mut Block, residuals: &mut Residuals) -> f64 {
    let slopes = block.slopes(residuals);
    let evidence = block.evidence(&slopes, residuals);
    let variances = match block.role {
        Role::Bias => [1e6 * residuals.unit(); PARTS],
        _ => evidence.improve(block.variances, STEPS),
    };
    let Posterior { weights: mut step, penalties, freedom } = evidence.posterior(&variances);
    add_scaled(&mut step, -1.0, &block.weights);
    // Along the step, the penalty is `pull`·t + ½`bend`·t², and the quadratic model falls by `fall` at t = 1.
    let [mut pull, mut bend, mut fall] = [0.0; 3];
    for (place, (change, penalty)) in step.iter().zip(&penalties).enumerate() {
        let count = block.spectrum.directions.len();
        let curvature = residuals.noise.outputs[place / count]
            * block.spectrum.directions[place % count].curvature;
        pull += penalty * block.weights[place] * change;
        bend += penalty * change * change;
        fall += 0.5 * (curvature + penalty) * change * change;
    }
    block.gain = evidence.gain(&variances);
    block.variances = variances;
    block.freedom = freedom;
    let gain = fall / residuals.noise.dispersion;
    if !(gain > LEAST_GAIN && gain.is_finite()) {
        return 0.0;
    }
    let sample = residuals.sample;
    let changes = block.layout.scores(&block.effects(&step, sample.outputs), sample.rows());
    // Far from the optimum, or with classes that compete, the quadratic model can overshoot.
    let share =
        residuals.descend(&changes, |share| share * (pull + 0.5 * bend * share + 0.4 * fall));
    add_scaled(&mut block.weights, share, &step);
    share * gain
}

/// Rows × the standardised numbers, but for the `banded` ones, and the centred flags of missing values.
fn numbers(sample: &Sample, banded: &[usize]) -> Mat<f64> {
    let mut features: Vec<Vec<f64>> = Vec::new();
    for (column, cells) in sample.cells.iter().enumerate() {
        if features.len() >= MOST_NUMBERS {
            break;
        }
        if !sample.is_text(column) && !banded.contains(&column) {
            let (centre, inverse) = sample.standardising(column);
            features.push(
                cells
                    .iter()
                    .map(|cell| if cell.is_nan() { 0.0 } else { (cell - centre) * inverse })
                    .collect(),
            );
        }
        let missing = 1.0 - sample.numbers(column).count() as f64 / sample.rows() as f64;
        if missing > 0.0 {
            features.push(cells.iter().map(|cell| f64::from(cell.is_nan()) - missing).collect());
        }
    }
    Mat::from_fn(sample.rows(), features.len(), |row, feature| features[feature][row])
}

/// The features of the commonest words, numbered from the commonest.
fn common_words(sample: &Sample) -> SparseBuffer {
    let rarities: Vec<f64> = sample
        .word_columns
        .iter()
        .flat_map(|column| &column.words)
        .map(|word| word.rarity)
        .collect();
    let mut commonest: Vec<usize> = (0..rarities.len()).collect();
    commonest.sort_by(|&a, &b| rarities[a].total_cmp(&rarities[b]));
    let mut places = vec![None; rarities.len()];
    for (place, &word) in (0..).zip(&commonest).take(MOST_WORDS.min(sample.rows().div_ceil(4))) {
        places[word] = Some(place);
    }
    let mut words = SparseBuffer::default();
    for row in 0..sample.rows() {
        for (word, value) in sample.words.rows().row(row) {
            if let Some(place) = places[word as usize] {
                words.push(place, value);
            }
        }
        words.end_row();
    }
    words
}
