use super::{SlotSums, Spell};
use crate::elementary::ln;

/// What no score changes: the events in each slot.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Events {
    counts: Vec<u32>,
    weights: Vec<f64>,
    /// Whether no row is at risk both in the slot and in the next.
    is_end: Vec<bool>,
}

/// Efron's sums for one slot. Its d events have the mean weight m, and the l-th of them, with f = l/d, meets the risk
/// S = R − fE. R is the sum of weight × eᶻ over the risk set, and E the same over the events.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Ties {
    /// Σ m·ln S.
    pub logs: f64,
    /// Σ m/S, which is the hazard, and Σ m·f/S, which an event is spared of it.
    pub firsts: [f64; 2],
    /// Σ m·fᵏ/S², for k from 0 to 2.
    pub seconds: [f64; 3],
}

impl Ties {
    /// How the two [`firsts`](Self::firsts) fall as R and E rise by these amounts.
    #[inline]
    pub fn fall(&self, at_risk: f64, of_events: f64) -> [f64; 2] {
        let [none, once, twice] = self.seconds;
        [none * at_risk - once * of_events, once * at_risk - twice * of_events]
    }
}

impl Events {
    /// From the `sums` of 1 and of the row's weight, over every slot.
    pub fn of_sums(sums: &SlotSums) -> Self {
        let (mut events, mut at_risk) = (Self::default(), 0.0);
        for own in sums.each() {
            let &[leaving, _, count, weight, entering, _] = own else { break };
            at_risk += entering - leaving;
            events.counts.push(count as u32);
            events.weights.push(weight);
            events.is_end.push(at_risk == 0.0);
        }
        events
    }

    /// Of rows with these `targets`, each a [`Spell`], and these `weights`.
    pub fn of_rows(targets: &[f64], weights: &[f64]) -> Self {
        let mut sums = SlotSums::new(2, 0..Spell::MOST_SLOTS);
        for (&target, &weight) in targets.iter().zip(weights) {
            sums.add(Spell::of(target), &[1.0, weight]);
        }
        Self::of_sums(&sums)
    }

    /// The number of slots, up to the last that has a row.
    pub fn slots(&self) -> usize {
        self.counts.len()
    }

    /// The number of events in `slot`.
    #[inline]
    pub fn count(&self, slot: usize) -> usize {
        self.counts.get(slot).map_or(0, |&count| count as usize)
    }

    /// Their weight.
    #[inline]
    pub fn weight(&self, slot: usize) -> f64 {
        self.weights.get(slot).copied().unwrap_or(0.0)
    }

    /// The weight of all the events.
    pub fn total_weight(&self) -> f64 {
        self.weights.iter().sum()
    }

    #[inline]
    pub(super) fn is_end(&self, slot: usize) -> bool {
        self.is_end.get(slot).is_none_or(|&is_end| is_end)
    }

    /// Those of `slot`, with R and E as given.
    pub fn ties(&self, slot: usize, at_risk: f64, of_events: f64) -> Ties {
        let (count, mut ties) = (self.count(slot), Ties::default());
        let (step, mean) = ((count as f64).recip(), self.weight(slot) / count as f64);
        // Rounding may have left R short of E.
        let at_risk = at_risk.max(of_events);
        let unit = at_risk.recip();
        // Each factor is at least 1/d, so a few share one logarithm.
        let mut product = 1.0;
        for tie in 0..count {
            let share = tie as f64 * step;
            let left = 1.0 - share * of_events * unit;
            let inverse = unit / left;
            ties.firsts[0] += inverse;
            ties.firsts[1] += share * inverse;
            ties.seconds[0] += inverse * inverse;
            ties.seconds[1] += share * inverse * inverse;
            ties.seconds[2] += (share * inverse).powi(2);
            product *= left;
            if product < 1e-200 {
                ties.logs += ln(std::mem::replace(&mut product, 1.0));
            }
        }
        let rest = if count > 1 { ties.logs + product.ln() } else { 0.0 };
        Ties {
            logs: mean * (rest + count as f64 * at_risk.ln()),
            firsts: ties.firsts.map(|sum| mean * sum),
            seconds: ties.seconds.map(|sum| mean * sum),
        }
    }

    /// The least that the total loss can be: where each risk set is just its events, all with one score.
    pub fn least_loss(&self) -> f64 {
        let with_events = (0..self.slots()).filter(|&slot| self.count(slot) > 0);
        with_events.map(|slot| self.ties(slot, self.weight(slot), self.weight(slot)).logs).sum()
    }
}
