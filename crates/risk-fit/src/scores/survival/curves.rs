//! Rows in groups by their scores, each with Kaplan and Meier's curve and the model's.

use risk_data::survival::FollowUp;

use super::RiskGroup;
use crate::Baselines;

/// There are this many groups, as far as each has so many events.
const MOST_GROUPS: usize = 4;
const LEAST_EVENTS: usize = 10;

/// The most steps in a curve, and the most rows whose predictions are averaged.
const MOST_STEPS: usize = 120;
const AVERAGED_ROWS: usize = 1000;

/// A curve ends once fewer rows than this are left to tell of it.
const LEAST_AT_RISK: usize = 5;

/// The lowest scores come first. Equal scores share a group.
pub(super) fn risk_groups(
    baselines: &Baselines,
    rows: &[FollowUp],
    scores: &[f64],
    weights: &[f64],
) -> Vec<RiskGroup> {
    let mut order = Vec::from_iter(0..rows.len());
    order.sort_by(|&a, &b| scores[a].total_cmp(&scores[b]));
    let count =
        (rows.iter().filter(|row| row.is_event).count() / LEAST_EVENTS).clamp(1, MOST_GROUPS);
    let (mut groups, mut first) = (Vec::new(), 0);
    for group in 1..=count {
        let highest = scores[order[(group * order.len()).div_ceil(count) - 1]];
        let end = order.partition_point(|&row| scores[row] <= highest);
        let members = &order[first..end];
        if !members.is_empty() {
            let observed = kaplan_meier(members.iter().map(|&row| (rows[row], weights[row])));
            let mean_at = |time: f64| {
                let (mut total, mut weight) = (0.0, 0.0);
                for &row in members.iter().step_by(members.len().div_ceil(AVERAGED_ROWS)) {
                    if let Some(chance) = baselines.survival(rows[row].stratum, scores[row], time) {
                        total += weights[row] * chance;
                        weight += weights[row];
                    }
                }
                (weight > 0.0).then(|| (time, total / weight))
            };
            let last = observed.last().map_or(0.0, |&(time, _)| time);
            let predicted =
                (0..=MOST_STEPS).filter_map(|step| mean_at(last * step as f64 / MOST_STEPS as f64));
            groups.push(RiskGroup {
                rows: members.len(),
                predicted: predicted.collect(),
                observed,
            });
        }
        first = end;
    }
    groups
}

/// The share that is left after each time of an event, from (0, 1) to the last time at which enough of the weighted `rows` are.
fn kaplan_meier(rows: impl Iterator<Item = (FollowUp, f64)>) -> Vec<(f64, f64)> {
    // Each has its time, whether it is an entry, and the weight of the row and of its event.
    let mut changes = Vec::new();
    for (row, weight) in rows {
        changes.push((row.start.unwrap_or(-1.0), true, weight, 0.0));
        changes.push((row.time, false, weight, weight * f64::from(row.is_event)));
    }
    changes.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (mut curve, mut left, mut at_risk) = (vec![(0.0, 1.0)], 1.0, 0.0);
    let (mut staying, mut last) = (changes.len() / 2, 0.0);
    for same in changes.chunk_by(|a, b| a.0 == b.0) {
        if staying < LEAST_AT_RISK && curve.len() > 1 {
            break;
        }
        last = same[0].0;
        let events: f64 = same.iter().map(|change| change.3).sum();
        if events > 0.0 {
            left *= (1.0 - events / at_risk).max(0.0);
            curve.push((last, left));
        }
        for &(_, is_entry, weight, _) in same {
            at_risk += if is_entry { weight } else { -weight };
            staying -= usize::from(!is_entry);
        }
    }
    let stride = curve.len().div_ceil(MOST_STEPS);
    curve.into_iter().step_by(stride).chain([(last, left)]).collect()
}
