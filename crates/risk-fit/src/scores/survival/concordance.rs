//! Harrell's concordance, with strata and late entry.

use risk_core::survival::Spell;

/// Sums of weights by rank, as Fenwick's tree.
struct RankSums(Vec<f64>);

impl RankSums {
    fn add(&mut self, rank: usize, weight: f64) {
        let mut node = rank + 1;
        while node <= self.0.len() {
            self.0[node - 1] += weight;
            node += node & node.wrapping_neg();
        }
    }

    fn below(&self, rank: usize) -> f64 {
        let (mut node, mut sum) = (rank, 0.0);
        while node > 0 {
            sum += self.0[node - 1];
            node &= node - 1;
        }
        sum
    }
}

/// Among the pairs of an event and a row that was at risk then and outlasted it, the share in which the event had the higher score.
/// Equal scores count a half. A row that was censored at an event's time outlasted it.
pub(super) fn of_spells(scores: &[f64], targets: &[f64], weights: &[f64]) -> Option<f64> {
    let mut distinct = scores.to_vec();
    distinct.sort_unstable_by(f64::total_cmp);
    distinct.dedup();
    // From the last slot back: censored rows join, events are compared and then join, and rows that entered there leave.
    let mut steps = Vec::with_capacity(3 * scores.len());
    for (row, &target) in targets.iter().enumerate() {
        let Spell { entry, exit, is_event } = Spell::of(target);
        steps.extend([
            (exit, if is_event { Step::JoinLate } else { Step::Join }, row),
            (entry, Step::Leave, row),
        ]);
        steps.extend(is_event.then_some((exit, Step::Compare, row)));
    }
    steps.sort_unstable_by_key(|&(slot, step, row)| (std::cmp::Reverse(slot), step, row));
    let ranks =
        Vec::from_iter(scores.iter().map(|score| distinct.partition_point(|own| own < score)));
    let mut at_risk = RankSums(vec![0.0; distinct.len()]);
    let (mut concordant, mut pairs, mut count) = (0.0, 0.0, 0_usize);
    for (_, step, row) in steps {
        let (rank, weight) = (ranks[row], weights[row]);
        match step {
            Step::Join | Step::JoinLate => {
                at_risk.add(rank, weight);
                count += 1;
            }
            Step::Leave => {
                at_risk.add(rank, -weight);
                count -= 1;
            }
            Step::Compare if count > 0 => {
                concordant += weight * at_risk.below(rank).midpoint(at_risk.below(rank + 1));
                pairs += weight * at_risk.below(distinct.len());
            }
            Step::Compare => {}
        }
    }
    (pairs > 0.0).then(|| concordant / pairs)
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Step {
    Join,
    Compare,
    JoinLate,
    Leave,
}
