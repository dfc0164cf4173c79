//! A chart's axis: where values lie on it, and where and how it is labelled.

use std::ops::Range;

use plotters::coord::ranged1d::{DefaultFormatting, KeyPointHint, Ranged};
use plotters::coord::types::RangedCoordf64;
use risk_data::time::Clock;

use crate::numbers::significant;

/// The most characters of a name on an axis.
const TITLE_LENGTH: usize = 36;

/// A user's `name`, fit to stand on an axis.
pub fn title(name: &str) -> String {
    name.chars().filter(|character| !character.is_control()).take(TITLE_LENGTH).collect()
}

#[derive(Clone, Copy)]
pub enum Axis<'a> {
    Linear(&'a str),
    Log(&'a str),
    /// Days since 1970 began, shown as dates.
    Dates(&'a str, &'a Clock),
}

impl Axis<'_> {
    pub fn place(self, value: f64) -> f64 {
        if matches!(self, Self::Log(_)) { value.log10() } else { value }
    }

    pub fn label(self, place: f64, range: &Range<f64>) -> String {
        if matches!(self, Self::Log(_)) {
            return compact(10_f64.powf(place), 10);
        }
        if let Self::Dates(_, clock) = self {
            let spelt = clock.moment_at(place).to_string().replace('T', " ");
            let shown = match range.end - range.start {
                500.0.. => 0..7,
                3.0.. => 0..10,
                _ => 11..16,
            };
            return spelt.get(shown).unwrap_or("00:00").to_owned();
        }
        // Enough digits to tell neighbours apart, and none that are only rounding.
        let span = range.end - range.start;
        let digits = (place.abs() / span).log10().ceil().max(0.0) as usize + 2;
        let place = if place.abs() < 1e-9 * span { 0.0 } else { place };
        // Large numbers share one unit along the axis.
        let (unit, mark) = match range.start.abs().max(range.end.abs()) {
            _ if place == 0.0 => (1.0, ""),
            3e4..3e6 => (1e3, "k"),
            3e6..3e9 => (1e6, "M"),
            _ => (1.0, ""),
        };
        compact(place / unit, digits.min(15)) + mark
    }
}

fn compact(value: f64, digits: usize) -> String {
    let plain = significant(value, digits);
    let scientific = format!("{:e}", plain.parse().unwrap_or(value));
    if plain.len() > 5 && scientific.len() < plain.len() { scientific } else { plain }
}

/// An axis over a range of places.
#[derive(Clone)]
pub struct Scale {
    pub range: Range<f64>,
    pub is_log: bool,
}

impl Ranged for Scale {
    type FormatOption = DefaultFormatting;
    type ValueType = f64;

    fn map(&self, place: &f64, pixels: (i32, i32)) -> i32 {
        RangedCoordf64::from(self.range()).map(place, pixels)
    }

    fn range(&self) -> Range<f64> {
        self.range.clone()
    }

    /// On a log scale too, the ticks are at round values.
    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        let (most, Range { start, end }) = (hint.max_num_points(), self.range());
        let round = |range: Range<f64>| RangedCoordf64::from(range).key_points(most);
        if !self.is_log || most == 0 {
            return round(start..end);
        }
        if end - start < 0.7 {
            return round(10_f64.powf(start)..10_f64.powf(end))
                .into_iter()
                .map(f64::log10)
                .collect();
        }
        let leads: &[f64] = if end - start < 2.0 { &[1.0, 2.0, 5.0] } else { &[1.0] };
        let powers = start.floor() as i32..=end.ceil() as i32;
        let mut ticks: Vec<f64> = powers
            .flat_map(|power| leads.iter().map(move |lead| f64::from(power) + lead.log10()))
            .collect();
        ticks.retain(|tick| (start..=end).contains(tick));
        ticks.iter().step_by(ticks.len().div_ceil(most).max(1)).copied().collect()
    }
}

#[test]
fn a_log_axis_is_labelled_at_round_values() {
    let labels = |low: f64, high: f64| {
        let range = low.log10()..high.log10();
        let ticks = Scale { range: range.clone(), is_log: true }.key_points(6);
        ticks
            .into_iter()
            .map(|tick| Axis::Log("").label(tick, &range))
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(labels(0.75, 1.35), "0.8 0.9 1 1.1 1.2 1.3");
    assert_eq!(labels(0.4, 6.0), "0.5 1 2 5");
    assert_eq!(labels(0.005, 20.0), "0.01 0.1 1 10");
}
