//! The pilot's features: those of its terms, its commonest words, the columns' own, and the bias.
//! They are worked out afresh in each pass.

use faer::linalg::matmul::triangular::{BlockStructure, matmul};
use faer::{Accum, Mat, MatRef, Par};
use risk_data::Expander;
use risk_data::features::{Coded, CodedRow, LearntColumn};

use super::sample::Sample;

/// The most features of the columns themselves. Rare levels are the first to go without.
pub(super) const MOST_OWN_FEATURES: usize = 500;
pub(super) const MOST_WORDS: usize = 200;

const TILE_ROWS: usize = 256;

enum Own {
    Number {
        centre: f64,
        inverse: f64,
        place: usize,
        flag: Option<usize>,
    },
    /// The place of each level that has one.
    Text(Vec<Option<usize>>),
    Absent,
}

/// The features that do not change from round to round.
pub(super) struct Fixed {
    columns: Vec<Own>,
    pub(super) own_features: usize,
    word_places: Vec<Option<usize>>,
    pub(super) words: usize,
}

impl Fixed {
    pub(super) fn of(sample: &Sample, banded: &[usize]) -> Self {
        let mut places = 0..MOST_OWN_FEATURES;
        let mut levels = Vec::new();
        let mut columns: Vec<Own> = (sample.columns.iter().enumerate())
            .map(|(column, learnt)| {
                if let LearntColumn::Text { levels: all, .. } = learnt {
                    levels.extend(
                        sample
                            .frequent_levels(column)
                            .into_iter()
                            .map(|(level, count)| (count, column, level)),
                    );
                    return Own::Text(vec![None; all.len()]);
                }
                let (centre, inverse) = sample.standardising(column);
                let inverse = if banded.contains(&column) { 0.0 } else { inverse };
                let Some(place) = places.next() else { return Own::Absent };
                let has_holes = sample.column(column).any(|cell| cell == Coded::Missing);
                Own::Number {
                    centre,
                    inverse,
                    place,
                    flag: has_holes.then(|| places.next()).flatten(),
                }
            })
            .collect();
        levels.sort_by_key(|&(count, ..)| std::cmp::Reverse(count));
        for ((_, column, level), place) in levels.into_iter().zip(&mut places) {
            if let Own::Text(own) = &mut columns[column] {
                own[level] = Some(place);
            }
        }
        let rarities: Vec<f64> = sample
            .word_columns
            .iter()
            .flat_map(|column| &column.words)
            .map(|word| word.rarity)
            .collect();
        let mut commonest: Vec<usize> = (0..rarities.len()).collect();
        commonest.sort_by(|&a, &b| rarities[a].total_cmp(&rarities[b]));
        commonest.truncate(MOST_WORDS);
        let mut word_places = vec![None; rarities.len()];
        commonest.iter().enumerate().for_each(|(place, &word)| word_places[word] = Some(place));
        Self { columns, own_features: places.start, word_places, words: commonest.len() }
    }
}

pub(super) struct Design<'a> {
    pub(super) sample: &'a Sample,
    pub(super) fixed: &'a Fixed,
    pub(super) expander: Expander,
    /// What each feature of the terms is multiplied by.
    pub(super) shapes: Vec<f64>,
}

impl Design<'_> {
    pub(super) fn features(&self) -> usize {
        self.shapes.len() + self.fixed.words + self.fixed.own_features + 1
    }

    #[inline]
    fn write(&self, row: usize, coded: &mut CodedRow, mut emit: impl FnMut(usize, f64)) {
        self.sample.load(row, coded);
        let first_word = self.shapes.len();
        self.expander.write(coded, |feature, value| match self.shapes.get(feature) {
            Some(shape) => emit(feature, shape * value),
            None => self.fixed.word_places[feature - first_word]
                .into_iter()
                .for_each(|place| emit(first_word + place, value)),
        });
        let first = first_word + self.fixed.words;
        for (own, &cell) in self.fixed.columns.iter().zip(&coded.cells) {
            match (own, cell) {
                (Own::Number { centre, inverse, place, .. }, Coded::Number(number)) => {
                    emit(first + place, (number - centre) * inverse)
                }
                (Own::Number { flag: Some(flag), .. }, _) => emit(first + flag, 1.0),
                (Own::Text(places), Coded::Level(level)) => {
                    places[level].into_iter().for_each(|place| emit(first + place, 1.0))
                }
                _ => {}
            }
        }
        emit(first + self.fixed.own_features, 1.0);
    }

    /// Xw, row by row, for `weights` that are features × outputs.
    pub(super) fn scores(&self, weights: MatRef<f64>) -> Vec<f64> {
        let mut scores = Vec::new();
        let (mut coded, mut entries) = (CodedRow::default(), Vec::new());
        for row in 0..self.sample.rows() {
            entries.clear();
            self.write(row, &mut coded, |feature, value| entries.push((feature, value)));
            scores.extend(weights.col_iter().map(|own| {
                entries.iter().map(|&(feature, value)| own[feature] * value).sum::<f64>()
            }));
        }
        scores
    }

    /// Xᵀr, for `slopes` that are row by row.
    pub(super) fn pulled_back(&self, slopes: &[f64]) -> Mat<f64> {
        let outputs = self.sample.outputs;
        let mut sums = vec![0.0; self.features() * outputs];
        let mut coded = CodedRow::default();
        for (row, slopes) in slopes.chunks_exact(outputs).enumerate() {
            self.write(row, &mut coded, |feature, value| {
                for (sum, slope) in sums[feature * outputs..].iter_mut().zip(slopes) {
                    *sum += slope * value;
                }
            });
        }
        MatRef::from_row_major_slice(&sums, self.features(), outputs).to_owned()
    }

    /// The lower triangle of XᵀDX, for the diagonal of `curvatures`.
    pub(super) fn gram(&self, curvatures: &[f64]) -> Mat<f64> {
        let features = self.features();
        let gram_of = |rows: std::ops::Range<usize>| {
            let mut gram = Mat::zeros(features, features);
            let (mut coded, mut tile) = (CodedRow::default(), Vec::new());
            for first in rows.clone().step_by(TILE_ROWS) {
                let count = TILE_ROWS.min(rows.end - first);
                tile.clear();
                tile.resize(count * features, 0.0);
                for (row, values) in (first..).zip(tile.chunks_exact_mut(features)) {
                    let root = curvatures[row].sqrt();
                    self.write(row, &mut coded, |feature, value| values[feature] = root * value);
                }
                let (tile, full) = (
                    MatRef::from_row_major_slice(&tile, count, features),
                    BlockStructure::Rectangular,
                );
                matmul(
                    &mut gram,
                    BlockStructure::TriangularLower,
                    Accum::Add,
                    tile.transpose(),
                    full,
                    tile,
                    full,
                    1.0,
                    Par::Seq,
                );
            }
            gram
        };
        let middle = curvatures.len() / 2;
        let (first, second) =
            rayon::join(|| gram_of(0..middle), || gram_of(middle..curvatures.len()));
        first + second
    }
}
