//! The dealing of whole groups to parts.

use std::collections::{BTreeMap, BTreeSet};

use super::dealing::sort_key;
use super::runs::for_each_run;
use crate::random::{shuffle, stream};
use crate::{DataError, Dataset, Part};

/// For each class, the groups that hold it, with their rows of it.
type Holders = Vec<Vec<(usize, usize)>>;

/// The groups of each class. A target of numbers counts as one class.
pub(super) fn group_classes(dataset: &Dataset, sizes: &[usize]) -> Result<Holders, DataError> {
    let Some(classes) = &dataset.schema().classes else {
        return Ok(vec![sizes.iter().copied().enumerate().collect()]);
    };
    let mut holders = vec![BTreeMap::new(); classes.len()];
    for_each_run(dataset, None, |run| {
        for (&class, &group) in run.targets.iter().zip(&run.labels) {
            *holders[class as usize].entry(group).or_default() += 1;
        }
    })?;
    Ok(holders.into_iter().map(Vec::from_iter).collect())
}

/// Takes the classes from the one in fewest groups up. Each group of a class, in random order, goes
/// to the part that is furthest below its share of that class, and then of all rows.
pub(super) fn deal_groups(
    holders: &Holders,
    sizes: &[usize],
    shares: &[(Part, f64)],
    seed: u64,
) -> Vec<Part> {
    let mut classes: Vec<_> = holders.iter().collect();
    classes.sort_by_key(|groups| groups.len());
    let mut random = stream(seed, 0);
    let mut homes: Vec<Option<usize>> = vec![None; sizes.len()];
    let mut totals = vec![0; shares.len()];
    // Groups beyond the one that each empty part still needs.
    let mut spare_groups = sizes.len() as isize - shares.len() as isize;
    let test = shares.iter().position(|&(part, _)| part == Part::Test);

    for groups in classes {
        let mut held = vec![0; shares.len()];
        let mut waiting = Vec::new();
        for &(group, rows) in groups {
            match homes[group] {
                Some(home) => held[home] += rows,
                None => waiting.push((group, rows)),
            }
        }
        shuffle(&mut waiting, &mut random);
        let rank = |home: usize, held: &[usize], totals: &[usize]| {
            let [class, all] =
                [held, totals].map(|rows| sort_key(rows[home] as f64 / shares[home].1));
            (class, all, home)
        };
        let mut queue: BTreeSet<_> =
            (0..shares.len()).map(|home| rank(home, &held, &totals)).collect();
        // A class in two of the parts outside the test is seen by every fit. The test comes next.
        let mut learning_parts =
            (0..shares.len()).filter(|&home| held[home] > 0 && Some(home) != test).count();
        let has_few_groups = groups.len() < shares.len();
        for (group, rows) in waiting {
            let mut ranked = queue.iter().map(|&(_, _, home)| home);
            let home = match test.filter(|&test| has_few_groups && held[test] == 0) {
                Some(test) if learning_parts >= 2 && (totals[test] == 0 || spare_groups > 0) => {
                    Some(test)
                }
                Some(test) => ranked.find(|&home| home != test),
                None => ranked.next(),
            };
            let home = home.unwrap_or(0);
            queue.remove(&rank(home, &held, &totals));
            learning_parts += usize::from(held[home] == 0 && Some(home) != test);
            spare_groups -= isize::from(totals[home] > 0);
            held[home] += rows;
            totals[home] += sizes[group];
            homes[group] = Some(home);
            queue.insert(rank(home, &held, &totals));
        }
    }
    homes.into_iter().map(|home| home.map_or(Part::Train, |home| shares[home].0)).collect()
}
