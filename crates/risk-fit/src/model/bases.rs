//! What a weight table measures each column against, and the values at which it lists a curve.

use risk_data::dataset::{Amounts, Base};
use risk_data::features::{Coded, LearntColumn, Source};
use risk_data::{ColumnError, Dataset, Schema};

use super::Model;
use crate::FitError;

/// A curve with this few knots has one at each of its column's values, and is listed at just those.
const FEW_KNOTS: usize = 16;

/// A curve of whole numbers is listed at every one, if they span no more than this.
const WHOLE_SPAN: f64 = 100.0;

/// The most weeks at which a date is listed: the latest.
const LISTED_WEEKS: f64 = 520.0;

/// `value` to the decimal place of the first digit of `size`.
fn rounded(value: f64, size: f64) -> f64 {
    let place = size.log10().floor();
    format!("{}e{place}", (value / 10_f64.powf(place)).round() + 0.0).parse().unwrap_or(value)
}

/// The first of the largest of `amounts`.
fn largest(amounts: impl DoubleEndedIterator<Item = f64> + ExactSizeIterator) -> Option<usize> {
    amounts.enumerate().rev().max_by(|a, b| a.1.total_cmp(&b.1)).map(|(position, _)| position)
}

impl Model {
    /// Takes the bases that `dataset` names, and chooses the others from all its rows, so that no split
    /// moves them: the level with the most exposure or weight, and a round value near a curve's mean.
    pub(crate) fn choose_bases(&mut self, dataset: &Dataset) -> Result<(), FitError> {
        let (schema, encoding) = (dataset.schema(), self.encoder.encoding());
        let learnt = || schema.columns.iter().zip(&encoding.columns);
        let mut bases = risk_data::dataset::Bases::new();
        let numbers = schema.numbers().enumerate();
        let (positions, curves): (Vec<usize>, Vec<(&String, &[f64])>) = numbers
            .filter_map(|(number, column)| {
                Some((number, (&column.name, encoding.knots(&column.name)?)))
            })
            .unzip();
        let amounts = match dataset.remote_rows() {
            Some(_) => self.own_amounts(schema, &positions),
            None => dataset.amounts(&positions)?,
        };
        for ((name, knots), [mean, spread]) in curves.into_iter().zip(amounts.numbers) {
            let nearest =
                knots.iter().min_by(|a, b| (*a - mean).abs().total_cmp(&(*b - mean).abs()));
            let value = match nearest {
                _ if encoding.bands(name).is_some() => mean,
                Some(&knot) if knots.len() <= FEW_KNOTS => knot,
                _ => rounded(mean, spread / 2.0),
            };
            bases.insert(name.clone(), Base::Value(value));
        }
        let texts = learnt().filter_map(|(column, learnt)| Some((column.levels.as_ref()?, learnt)));
        for ((names, learnt), amounts) in texts.zip(amounts.levels) {
            let amount = |level: &risk_data::features::Level| {
                names.binary_search(&level.name).map_or(0.0, |at| amounts[at])
            };
            if let Some(level) = largest(learnt.levels().iter().map(amount)) {
                bases.insert(
                    learnt.name().to_owned(),
                    Base::Level(learnt.levels()[level].name.clone()),
                );
            }
        }
        for (column, learnt) in learnt() {
            let Some(named) = dataset.bases().get(&column.name) else { continue };
            if let Base::Level(name) = named
                && !learnt.levels().iter().any(|level| level.name == *name)
            {
                return Err(ColumnError::UnknownBase {
                    column: column.name.clone(),
                    base: name.clone(),
                }
                .into());
            }
            bases.insert(column.name.clone(), named.clone());
        }
        for (name, base) in &mut bases {
            if let (Some(starts), Base::Value(value)) = (encoding.bands(name), base) {
                *value = starts[starts[1..].partition_point(|start| start <= value)];
            }
        }
        self.bases = bases;
        Ok(())
    }

    /// As [`Dataset::amounts`], but from what the model learnt, with no pass over the rows. A number's mean and spread
    /// ignore any exposure.
    fn own_amounts(&self, schema: &Schema, numbers: &[usize]) -> Amounts {
        let (mut levels, mut moments) = (Vec::new(), Vec::new());
        for (position, (column, learnt)) in
            schema.columns.iter().zip(&self.encoding().columns).enumerate()
        {
            let first = self.feature_map().of(Source::Column(position)).start;
            if let LearntColumn::Number { mean, missing_share, .. } = *learnt {
                moments.push([mean, self.scales[first] / (1.0 - missing_share).sqrt()]);
                continue;
            }
            let names = column.levels.as_deref().unwrap_or_default();
            let mut amounts = vec![0.0; names.len()];
            for (feature, level) in (first..).zip(learnt.levels()) {
                if let Ok(at) = names.binary_search(&level.name) {
                    // Rounding is not to break a tie.
                    amounts[at] = f64::from(self.amount_of(feature).unwrap_or(level.share) as f32);
                }
            }
            levels.push(amounts);
        }
        Amounts { levels, numbers: numbers.iter().map(|&number| moments[number]).collect() }
    }

    /// The cell of `column` in the base row. A number that is listed by the unit is at zero.
    pub(super) fn base_of(&self, column: usize) -> Coded {
        let learnt = &self.encoding().columns[column];
        match (learnt, self.bases.get(learnt.name())) {
            (LearntColumn::Number { .. }, Some(&Base::Value(value))) => Coded::Number(value),
            (LearntColumn::Number { name, mean, .. }, _) if self.encoding().is_curved(name) => {
                Coded::Number(*mean)
            }
            (LearntColumn::Number { .. }, _) => Coded::Number(0.0),
            (LearntColumn::Text { levels, .. }, base) => {
                let is_named = |level: &risk_data::features::Level| matches!(base, Some(Base::Level(name)) if *name == level.name);
                let first = self.feature_map().of(Source::Column(column)).start;
                let amount =
                    |level: usize| self.amount_of(first + level).unwrap_or(levels[level].share);
                let level = levels
                    .iter()
                    .position(is_named)
                    .or_else(|| largest((0..levels.len()).map(amount)));
                level.map_or(Coded::Missing, Coded::Level)
            }
        }
    }

    /// Whether the weight table gives the `column` at this position by the unit: a number with no curve and no base.
    pub fn is_by_unit(&self, column: usize) -> bool {
        let learnt = &self.encoding().columns[column];
        matches!(learnt, LearntColumn::Number { .. })
            && !self.encoding().is_curved(learnt.name())
            && !self.bases.contains_key(learnt.name())
    }

    /// The values at which `column` is listed, its base among them, if it has a curve or its base was named.
    pub(super) fn listed_values(&self, column: usize) -> Option<Vec<f64>> {
        let learnt = &self.encoding().columns[column];
        let (base, [least, greatest]) = (self.base_of(column).number()?, learnt.range()?);
        let mut values = match self.encoding().knots(learnt.name()) {
            _ if self.is_by_unit(column) => return None,
            None if self.encoding().is_curved(learnt.name()) => {
                // A date with only a yearly curve is listed by the week.
                let weeks = ((greatest - least) / 7.0).min(LISTED_WEEKS) as u32;
                (0..=weeks).map(|week| greatest - 7.0 * f64::from(week)).collect()
            }
            None => vec![least, greatest],
            Some(knots) if knots.len() <= FEW_KNOTS => knots.to_vec(),
            Some(knots)
                if greatest - least <= WHOLE_SPAN
                    && knots.iter().all(|knot| knot.fract() == 0.0) =>
            {
                (0..=(greatest - least) as u32).map(|step| least + f64::from(step)).collect()
            }
            Some(knots) => {
                let inner = knots
                    .windows(3)
                    .map(|near| rounded(near[1], (near[1] - near[0]).min(near[2] - near[1])));
                [least, greatest].into_iter().chain(inner).collect()
            }
        };
        values.push(base);
        values.sort_by(f64::total_cmp);
        values.dedup();
        Some(values)
    }
}
