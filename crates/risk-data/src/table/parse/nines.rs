//! Numbers such as 99999999 and −999, which stand for a missing value if they repeat far from the rest.

use std::collections::BTreeMap;

/// The range of each slot's numbers apart from its nines, and how often each of those stands.
#[derive(Debug, Clone, Default)]
pub(crate) struct Extremes {
    pub(crate) least: Vec<f64>,
    pub(crate) greatest: Vec<f64>,
    /// By slot, and the bits of the number.
    nines: BTreeMap<(usize, u64), usize>,
}

/// A number that stands for a missing value in one slot.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Code {
    pub(crate) slot: usize,
    pub(crate) value: f64,
}

/// Whether `value` is written as three or more nines. 9.99 and 99.99 are likelier to be prices.
pub(crate) fn is_nines(value: f64) -> bool {
    let size = value.abs();
    if !(value >= 999.0 || value <= -9.99) || size >= 1e15 {
        return false;
    }
    let power = 10_u64.pow((size as u64).ilog10() + 1) as f64;
    let is_short_of_power =
        |scale: f64| power * scale >= 1e3 && size == (power * scale - 1.0) / scale;
    [1.0, 1e1, 1e2, 1e3].into_iter().any(is_short_of_power)
}

impl Extremes {
    pub(crate) fn new(slots: usize) -> Self {
        Self {
            least: vec![f64::INFINITY; slots],
            greatest: vec![f64::NEG_INFINITY; slots],
            nines: BTreeMap::new(),
        }
    }

    /// Makes each cell of `values` that has this `code` missing.
    pub(crate) fn blank(&mut self, Code { slot, value }: Code, values: &mut [f64]) {
        let mut count = 0;
        for cell in values.iter_mut().skip(slot).step_by(self.least.len()) {
            if *cell == value {
                *cell = f64::NAN;
                count += 1;
            }
        }
        self.nines.insert((slot, value.to_bits()), count);
    }

    /// Takes the nines out of the range of `slot`, if they are at an end of it. Others are among the rest anyway.
    pub(crate) fn set_nines_apart(&mut self, slot: usize, values: &[f64]) {
        if !is_nines(self.least[slot]) && !is_nines(self.greatest[slot]) {
            return;
        }
        let mut others = [f64::INFINITY, f64::NEG_INFINITY];
        for &cell in values.iter().skip(slot).step_by(self.least.len()) {
            if is_nines(cell) {
                *self.nines.entry((slot, cell.to_bits())).or_default() += 1;
            } else {
                others = [others[0].min(cell), others[1].max(cell)];
            }
        }
        [self.least[slot], self.greatest[slot]] = others;
    }

    pub(crate) fn merge(&mut self, later: &Self) {
        self.least.iter_mut().zip(&later.least).for_each(|(own, more)| *own = own.min(*more));
        self.greatest.iter_mut().zip(&later.greatest).for_each(|(own, more)| *own = own.max(*more));
        for (&key, count) in &later.nines {
            *self.nines.entry(key).or_default() += count;
        }
    }

    /// The nines that repeat, and are further from the other values than those are wide, or are the only
    /// ones below zero. Each comes with its count.
    pub(crate) fn codes(&self) -> impl Iterator<Item = (Code, usize)> {
        self.nines.iter().filter_map(|(&(slot, bits), &count)| {
            let (value, least, greatest) =
                (f64::from_bits(bits), self.least[slot], self.greatest[slot]);
            let distance = (least - value).max(value - greatest);
            let is_far = distance > greatest - least || (value < 0.0 && least >= 0.0);
            // 999 among 199 and 499 is one more price.
            let ends_in_nine = |number: f64| number.to_string().ends_with('9');
            let is_price = (0.0..10.0 * greatest).contains(&value)
                && [least, greatest].into_iter().all(ends_in_nine);
            (count > 1 && least < greatest && is_far && !is_price)
                .then_some((Code { slot, value }, count))
        })
    }
}
