use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::{Events, SlotSums, Spell, Ties};
use crate::elementary::{entropy_term, exp};
use crate::{Loss, LossRecipe, NewtonLoss};

/// Totals over any spell of a few values that each slot adds, less what it spares its own events.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Cumulative {
    width: usize,
    /// Slot by slot: the total before it, and the total through it for a row that is censored there and for an event.
    totals: Vec<f64>,
}

impl Cumulative {
    /// All zero, for the slots of `events`.
    pub fn new(events: &Events, width: usize) -> Self {
        Self { width, totals: vec![0.0; 3 * width * events.slots()] }
    }

    /// Sets what `slot` adds to the value at `place`, and what of that it spares its events.
    ///
    /// # Panics
    /// If there is no such slot or place.
    #[inline]
    pub fn set(&mut self, slot: usize, place: usize, [added, spared]: [f64; 2]) {
        self.totals[(3 * slot + 1) * self.width + place] = added;
        self.totals[(3 * slot + 2) * self.width + place] = added - spared;
    }

    /// Turns what was set into totals.
    pub fn accumulated(mut self, events: &Events) -> Self {
        let mut running = vec![0.0; self.width];
        for (slot, own) in self.totals.chunks_exact_mut(3 * self.width.max(1)).enumerate() {
            for (place, total) in running.iter_mut().enumerate() {
                own[place] = *total;
                own[self.width + place] += *total;
                own[2 * self.width + place] += *total;
                *total = if events.is_end(slot) { 0.0 } else { own[self.width + place] };
            }
        }
        self
    }

    /// The total of the value at `place`, over the spell of one of the rows that it was made from.
    #[inline(always)]
    pub fn over(&self, spell: Spell, place: usize) -> f64 {
        let total = |index: usize| self.totals.get(index * self.width + place).unwrap_or(&0.0);
        total(3 * spell.exit + 1 + usize::from(spell.is_event)) - total(3 * spell.entry)
    }
}

/// Cox's loss at some scores, as a loss of one row: ℓ = A·eᶻ − δ(z − k). A is the hazard over the row's spell, δ marks an event,
/// and k is a constant of its slot.
///
/// At those scores the total and the slopes are Cox's own. The curvature is never less than Cox's.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Hazards {
    hazards: Cumulative,
    constants: Vec<f64>,
    /// No sum over rows needs them.
    #[serde(skip)]
    ties: Vec<Ties>,
}

impl Hazards {
    /// From `sums` over every slot, of which the first is that of weight × eᶻ.
    pub fn new(events: &Events, sums: &SlotSums) -> Self {
        let mut hazards = Cumulative::new(events, 1);
        let (mut constants, mut ties) =
            (vec![0.0; events.slots()], vec![Ties::default(); events.slots()]);
        sums.for_each_risk_set(events, &mut vec![0.0; sums.width()], |slot, at_risk, of_events| {
            ties[slot] = events.ties(slot, at_risk[0], of_events[0]);
            hazards.set(slot, 0, ties[slot].firsts);
            // Weighted, the terms A·eᶻ add up to the weight of the events.
            constants[slot] = ties[slot].logs / events.weight(slot) - 1.0;
        });
        Self { hazards: hazards.accumulated(events), constants, ties }
    }

    /// Of rows with these `scores`, `targets` and `weights`.
    pub fn of_rows(scores: &[f64], targets: &[f64], weights: &[f64]) -> Self {
        let mut sums = SlotSums::new(1, 0..Spell::MOST_SLOTS);
        for ((&score, &target), weight) in scores.iter().zip(targets).zip(weights) {
            sums.add(Spell::of(target), &[weight * exp(score)]);
        }
        Self::new(&Events::of_rows(targets, weights), &sums)
    }

    /// Efron's sums for each slot.
    pub fn ties(&self) -> &[Ties] {
        &self.ties
    }

    /// A, for a row with this `spell`.
    #[inline(always)]
    pub fn over(&self, spell: Spell) -> f64 {
        self.hazards.over(spell, 0)
    }

    /// A·eᶻ. A row that never meets an event has none, whatever its score.
    #[inline(always)]
    fn expected(&self, score: f64, spell: Spell) -> f64 {
        let hazard = self.over(spell);
        if hazard == 0.0 { 0.0 } else { hazard * exp(score) }
    }
}

impl Loss for Hazards {
    #[inline(always)]
    fn value_and_gradient(&self, scores: &[f64], targets: &[f64], gradient: &mut [f64]) -> f64 {
        let mut total = 0.0;
        for ((&z, &target), slope) in scores.iter().zip(targets).zip(gradient) {
            let spell = Spell::of(target);
            let (expected, event) = (self.expected(z, spell), f64::from(spell.is_event));
            *slope = expected - event;
            total += expected - event * (z - self.constants.get(spell.exit).unwrap_or(&0.0));
        }
        total
    }
}

impl NewtonLoss for Hazards {
    fn recipe(&self) -> Option<LossRecipe<'_>> {
        Some(LossRecipe::Hazards(Cow::Borrowed(self)))
    }

    #[inline(always)]
    fn hessian(&self, scores: &[f64], targets: &[f64], hessian: &mut [f64]) {
        for ((&z, &target), curvature) in scores.iter().zip(targets).zip(hessian) {
            *curvature = self.expected(z, Spell::of(target));
        }
    }

    /// That of this loss of one row. It says nothing of Cox's least loss, so no certificate rests on it.
    fn conjugate(&self, dual: &[f64], targets: &[f64]) -> f64 {
        let mut total = 0.0;
        for (u, &target) in dual.iter().zip(targets) {
            let spell = Spell::of(target);
            let (event, constant) =
                (f64::from(spell.is_event), self.constants.get(spell.exit).unwrap_or(&0.0));
            let expected = u + event;
            let rise = if expected == 0.0 { 0.0 } else { expected * (self.over(spell).ln() + 1.0) };
            total += entropy_term(expected) - rise - event * constant;
        }
        total
    }
}
