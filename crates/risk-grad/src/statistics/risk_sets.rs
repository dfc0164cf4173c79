//! The sums by time that Cox's loss is made from.

use std::ops::Range;

use risk_core::exp;
use risk_core::survival::{SlotSums, Spell};
use serde::{Deserialize, Serialize};

use super::transport::Transport;
use super::{CopyFeatures, Statistic};
use crate::simd::vectorised;
use crate::{Affine, Models, Portion, Scaling, Shape};

/// For each slot, the sums of 1 and of the row weights w.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct EventCounts;

impl Statistic for EventCounts {
    type Partial = SlotSums;
    const TRANSPORT: Option<Transport<Self>> = Some(Transport::SERDE);

    fn empty(&self) -> SlotSums {
        SlotSums::new(2, 0..Spell::MOST_SLOTS)
    }

    fn add(&self, sums: &mut SlotSums, rows: &Portion) {
        rows.for_each_tile(|tile| {
            for (&target, &weight) in tile.targets.iter().zip(tile.weights) {
                sums.add(Spell::of(target), &[1.0, weight]);
            }
        });
    }

    fn merge(&self, sums: &mut SlotSums, later: SlotSums) {
        sums.merge(later);
    }

    fn size(&self) -> usize {
        // The slots are not known yet, and each lane may reach them all.
        1 << 16
    }
}

/// For each slot, the sum of w·eᶻ under each of some models. Beside those is each model's sum of w·z over all the events.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Risks {
    models: Vec<Affine>,
    slots: usize,
    has_change: bool,
}

impl Risks {
    /// Of `models` on rows of this `shape`, which have so many `slots`.
    pub fn new(models: impl IntoIterator<Item = Affine>, shape: &Shape, slots: usize) -> Self {
        Self {
            models: models.into_iter().map(|model| shape.unmix(model)).collect(),
            slots,
            has_change: false,
        }
    }

    /// What a dual point of `model` needs: the sums of w·eᶻ, of w·eᶻ·Δz for the scores Δz of `change`, and of w·e⁻ᶻ.
    pub fn with_change(model: Affine, change: Affine, shape: &Shape, slots: usize) -> Self {
        Self { has_change: true, ..Self::new([model, change], shape, slots) }
    }

    fn width(&self) -> usize {
        self.models.len() + usize::from(self.has_change)
    }
}

impl Statistic for Risks {
    type Partial = (SlotSums, Vec<f64>);
    const TRANSPORT: Option<Transport<Self>> = Some(Transport::SERDE);

    fn empty(&self) -> Self::Partial {
        (SlotSums::new(self.width(), 0..self.slots), vec![0.0; self.models.len()])
    }

    fn add(&self, (sums, of_events): &mut Self::Partial, rows: &Portion) {
        let models = Models::new(&self.models, rows.dense()).suiting(rows.shape, rows.dense());
        let (mut scores, mut risks, mut values) = (Vec::new(), Vec::new(), vec![0.0; self.width()]);
        rows.unmixed().for_each_tile(|tile| {
            let count = tile.rows();
            tile.products(&models, &mut scores);
            let scored = if self.has_change { count } else { scores.len() };
            tile.add_offsets(&mut scores[..scored]);
            risks.resize(scored, 0.0);
            vectorised(
                #[inline(always)]
                || {
                    for (risk, &score) in risks.iter_mut().zip(&scores) {
                        *risk = exp(score);
                    }
                },
            );
            for (row, (&target, &weight)) in tile.targets.iter().zip(tile.weights).enumerate() {
                let (spell, risk) = (Spell::of(target), weight * risks[row]);
                let event = weight * f64::from(spell.is_event);
                if self.has_change {
                    sums.add(
                        spell,
                        &[risk, risk * scores[count + row], event / risks[row].max(1e-300)],
                    );
                } else if let [total] = &mut of_events[..] {
                    *total += event * scores[row];
                    sums.add(spell, &[risk]);
                } else {
                    for (model, (value, total)) in
                        values.iter_mut().zip(&mut *of_events).enumerate()
                    {
                        *value = weight * risks[model * count + row];
                        *total += event * scores[model * count + row];
                    }
                    sums.add(spell, &values);
                }
            }
        });
    }

    fn merge(&self, (sums, of_events): &mut Self::Partial, (later, more): Self::Partial) {
        sums.merge(later);
        crate::vector::add_scaled(of_events, 1.0, &more);
    }

    fn size(&self) -> usize {
        3 * self.width() * self.slots
    }
}

/// For each of some slots, the sum of w·eᶻ·\[x 1\] in some of the features, with the dense ones standardised.
#[derive(Serialize, Deserialize)]
pub struct RiskMoments {
    model: Affine,
    narrowing: CopyFeatures,
    width: usize,
    slots: Range<usize>,
}

impl RiskMoments {
    /// At `model`, which is on the rows as stored, in these `features` in rising order. It comes with the scaling that takes
    /// them to the scale of `scaling`.
    pub fn new(
        model: Affine,
        (shape, scaling): (&Shape, &Scaling),
        features: &[usize],
        slots: Range<usize>,
    ) -> (Self, Scaling) {
        let narrowing = CopyFeatures::new(shape, scaling, features);
        let remaining = narrowing.remaining_scaling();
        (Self { model, narrowing, width: features.len() + 1, slots }, remaining)
    }
}

impl Statistic for RiskMoments {
    type Partial = SlotSums;
    const TRANSPORT: Option<Transport<Self>> = Some(Transport::SERDE);

    fn empty(&self) -> SlotSums {
        SlotSums::new(self.width, self.slots.clone())
    }

    fn add(&self, sums: &mut SlotSums, rows: &Portion) {
        let mut values = vec![0.0; self.width];
        self.narrowing.for_each_scored_tile(rows, &self.model, |_, tile, scores| {
            for (row, (&target, weight)) in tile.targets.iter().zip(tile.weights).enumerate() {
                tile.write_features(row, &mut values);
                values[self.width - 1] = 1.0;
                let risk = weight * exp(scores[row]);
                vectorised(
                    #[inline(always)]
                    || {
                        values.iter_mut().for_each(|value| *value *= risk);
                        sums.add(Spell::of(target), &values);
                    },
                );
            }
        });
    }

    fn merge(&self, sums: &mut SlotSums, later: SlotSums) {
        sums.merge(later);
    }

    fn size(&self) -> usize {
        3 * self.width * self.slots.len()
    }
}
