//! The panel of a text column: a bar and a whisker for each level.

use maud::{Markup, html};
use ndarray::s;
use risk_data::features::Coded;
use risk_fit::{Effect, Group, Interval, Label, WeightRow};

use super::{Panel, level_order};
use crate::html::not_shown;
use crate::numbers::{Style, grouped};
use crate::words::{self, monitoring};

impl Panel<'_> {
    pub(super) fn bars(&self) -> Markup {
        let Effect { first, values, band, .. } = self.effect;
        let own: Vec<&WeightRow> =
            self.table.iter().filter(|row| row.column() == Some(first.column)).collect();
        let rows: Vec<&WeightRow> = first
            .cells
            .iter()
            .map(|&cell| own[if let Coded::Level(level) = cell { level } else { own.len() - 1 }])
            .collect();
        let mut values = values.slice(s![self.output, .., 0]).to_owned();
        let ratio = words::ratio_name(self.model);
        let whisker = |row: &&WeightRow| Some(row.intervals.as_ref()?.as_ref().ok()?[self.output]);
        // The weight table holds any other column of an interaction at its base, where a panel takes its mean.
        let whiskers: Vec<Option<Interval>> = if band.is_empty() {
            rows.iter().map(whisker).collect()
        } else {
            let of_level = |(own, row): (&Option<Vec<Interval>>, &&WeightRow)| {
                Some(own.as_ref().filter(|_| !row.is_base)?[self.output])
            };
            band.iter().zip(&rows).map(of_level).collect()
        };
        let has_base = ratio.is_some() || whiskers.iter().any(Option::is_some);
        if let Some(base) = rows.iter().position(|row| row.is_base).filter(|_| has_base) {
            values -= values[base];
        } else if has_base && band.is_empty() {
            values = rows.iter().map(|row| row.changes[self.output]).collect();
        }
        let style = Style::of(values.iter().map(|&value| self.shown(value)), 3);
        let amounts = Style::of_counts(rows.iter().filter_map(|row| row.amount));
        let largest = values.fold(f64::MIN_POSITIVE, |most, value| value.abs().max(most));
        // A whisker that is far longer than every bar runs off the edge.
        let largest = whiskers
            .iter()
            .flatten()
            .fold(largest, |most, own| most.max(own.low.abs()).max(own.high.abs()))
            .min(3.0 * largest);
        let place_of = |value: f64| 50.0 + 50.0 * (value / largest).clamp(-1.0, 1.0);
        let commonest = first.shares.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
        let drawn = first.cells.iter().filter(|&&cell| cell != Coded::Missing).count();
        let groups = self.groups;
        let write_rate = monitoring::rate_writer(self.model, groups);
        self.framed(html! {
            table.weights.levels {
                thead { tr {
                    th { "level" } th { (if groups.is_empty() { "rows" } else { "training rows" }) }
                    @if let Some(name) = words::amount_name(self.model) { th { (name) } }
                    th { (ratio.unwrap_or("effect")) } th {}
                    @if !groups.is_empty() { th { "actual" } th { "predicted" } }
                } }
                tbody { @for place in level_order::of(self.column(first), first, &values) {
                    @let (cell, share, value, row) = (first.cells[place], first.shares[place], values[place], rows[place]);
                    @let width = 50.0 * value.abs() / largest;
                    tr {
                        th { bdi { (self.label(first, cell)) } }
                        td style=(format!("background:linear-gradient(to left,#e3e7ec {0:.0}%,#fff {0:.0}%)", 100.0 * share / commonest)) { (row.rows.map(grouped).unwrap_or_default()) }
                        @if let Some(amount) = row.amount { td { (amounts.write(amount)) } }
                        td { @if row.is_base && has_base { "base" } @else { (style.write(self.shown(value))) } }
                        td.bar { div.track { i.negative[value < 0.0] style=(format!("width:{width:.1}%;margin-left:{:.1}%", if value < 0.0 { 50.0 - width } else { 50.0 })) {}
                            @if let Some(Interval { low, high, .. }) = whiskers[place] {
                                b.whisker title={ (style.write(self.shown(low))) " to " (style.write(self.shown(high))) }
                                    style=(format!("left:{:.1}%;width:{:.1}%", place_of(low), place_of(high) - place_of(low))) {}
                            }
                        } }
                        @if !groups.is_empty() {
                            @let rates = self.group_of(cell).map(monitoring::rates);
                            @for rate in 0..2 { td { @if let Some(rates) = rates { (write_rate(rates[rate])) } } }
                        }
                    }
                } }
            }
            (not_shown(self.column(first).levels().len(), drawn, "rarer level"))
        })
    }

    /// The scored rows that have the level in `cell`, if any do.
    fn group_of(&self, cell: Coded) -> Option<&Group> {
        let label = match cell {
            Coded::Level(level) => {
                Label::Level(self.column(&self.effect.first).levels()[level].name.clone())
            }
            _ => Label::Missing,
        };
        self.groups.iter().find(|group| group.label == label)
    }
}
