//! The dealing of rows to parts.

use std::collections::BTreeMap;

use rand::RngCore;
use rayon::prelude::*;

use crate::dataset::{Labels, Run};
use crate::groups::{deal_groups, group_classes};
use crate::random::{shuffle, stream};
use crate::text::shortened;
use crate::{DataError, Dataset, Part, Splitting, limits};

#[derive(Debug)]
pub(crate) struct Partition {
    rule: Rule,
    pub(crate) sizes: BTreeMap<Part, usize>,
    pub(crate) rare_classes: Vec<String>,
}

#[derive(Debug)]
enum Rule {
    Whole,
    /// Worked out afresh for each run of rows, so that it takes no memory.
    Quantile {
        splitting: Splitting,
        seed: u64,
        stratum: usize,
    },
    Label(Vec<Part>),
    Row(Vec<Part>),
}

impl Partition {
    /// Every row in the training part.
    pub(crate) fn whole(rows: usize) -> Self {
        Self {
            rule: Rule::Whole,
            sizes: BTreeMap::from([(Part::Train, rows)]),
            rare_classes: Vec::new(),
        }
    }

    pub(crate) fn new(
        dataset: &Dataset,
        splitting: Splitting,
        seed: u64,
    ) -> Result<Self, DataError> {
        let shares = splitting.shares()?;
        let mut needed: Vec<Part> = shares.iter().map(|&(part, _)| part).collect();
        let (mut partition, unit, found) = match (&dataset.labels, splitting) {
            (Labels::Folds(sizes), Splitting::Given) => {
                DataError::require(
                    "the number of distinct fold labels",
                    sizes.len() <= limits::FOLDS,
                    "at most 10,000",
                )?;
                needed = (0..sizes.len().max(2)).map(Part::fold).collect();
                (Self::by_label(needed.clone(), sizes), "fold labels", sizes.len())
            }
            (_, Splitting::Given) => {
                return Err(DataError::InvalidSetting {
                    name: "fold labels",
                    expected: "given, to split by them",
                });
            }
            (Labels::Groups(sizes), _) => {
                let parts = deal_groups(&group_classes(dataset, sizes)?, sizes, &shares, seed);
                (Self::by_label(parts, sizes), "groups", sizes.len())
            }
            _ => {
                let rule = Rule::Quantile {
                    splitting,
                    seed,
                    stratum: (2 * shares.len()).max(10).next_multiple_of(5),
                };
                let sizes = dealt_sizes(splitting, dataset.rows());
                (Self { rule, sizes, rare_classes: Vec::new() }, "rows", dataset.rows())
            }
        };
        if let Some(classes) = &dataset.schema().classes {
            partition = partition.by_class(dataset, classes, needed.len())?;
        }
        let part = match needed.into_iter().find(|&part| partition.rows_in(part) == 0) {
            None => return Ok(partition),
            Some(Part::Train) => "the training set".to_owned(),
            Some(Part::Test) => "the test set".to_owned(),
            Some(_) if matches!(splitting, Splitting::Holdout { .. }) => {
                "the validation set".to_owned()
            }
            Some(Part::Fold(fold)) => format!("fold {}", fold + 1),
        };
        let rare_class = partition.rare_classes.first().map(|class| shortened(class));
        Err(DataError::TooFewToSplit { unit, found, part, rare_class })
    }

    fn by_label(parts: Vec<Part>, sizes: &[usize]) -> Self {
        Self {
            sizes: count(parts.iter().copied().zip(sizes.iter().copied())),
            rule: Rule::Label(parts),
            rare_classes: Vec::new(),
        }
    }

    /// Deals each class on its own, unless labels decide, and keeps in training any class that
    /// some fit would otherwise never see.
    fn by_class(
        self,
        dataset: &Dataset,
        classes: &[String],
        least_rows: usize,
    ) -> Result<Self, DataError> {
        let rows = dataset.map_rows(|run| {
            (0..run.len()).map(|row| (run.first_target(row) as usize, run.label(row))).collect()
        })?;
        let mut members = vec![Vec::new(); classes.len()];
        rows.iter().enumerate().for_each(|(row, &(class, _))| members[class].push(row));
        let mut parts = vec![Part::Train; rows.len()];
        match &self.rule {
            Rule::Label(by_label) => {
                parts.iter_mut().zip(&rows).for_each(|(part, &(_, label))| *part = by_label[label])
            }
            Rule::Quantile { splitting, seed, .. } => {
                let (mut random, mut position) = (stream(*seed, 0), 0..);
                // With more folds than a class has rows, as in leave-one-out, a few rows are enough.
                for members in
                    members.iter_mut().filter(|members| members.len() >= least_rows.min(6))
                {
                    shuffle(members, &mut random);
                    members
                        .iter()
                        .zip(&mut position)
                        .for_each(|(&row, position)| parts[row] = splitting.deal(position));
                }
            }
            Rule::Whole | Rule::Row(_) => return Ok(self),
        }

        let mut rare_classes = Vec::new();
        let mut kept_groups =
            vec![false; if let Labels::Groups(sizes) = &dataset.labels { sizes.len() } else { 0 }];
        for (class, members) in classes.iter().zip(&members) {
            let spread = count(members.iter().map(|&row| (parts[row], 1)));
            let is_always_seen = spread.contains_key(&Part::Train)
                || spread.keys().filter(|&&part| part != Part::Test).count() > 1;
            if is_always_seen && spread.keys().any(|&part| part != Part::Train) {
                continue;
            }
            rare_classes.push(class.clone());
            for &row in members {
                parts[row] = Part::Train;
                kept_groups.get_mut(rows[row].1).into_iter().for_each(|kept| *kept = true);
            }
        }
        let in_kept_group = parts
            .iter_mut()
            .zip(&rows)
            .filter(|(_, (_, label))| kept_groups.get(*label) == Some(&true));
        in_kept_group.for_each(|(part, _)| *part = Part::Train);
        Ok(Self {
            sizes: count(parts.iter().map(|&part| (part, 1))),
            rule: Rule::Row(parts),
            rare_classes,
        })
    }

    pub(crate) fn rows_in(&self, part: Part) -> usize {
        self.sizes.get(&part).copied().unwrap_or(0)
    }

    pub(crate) fn folds(&self) -> usize {
        self.sizes.keys().filter(|part| matches!(part, Part::Fold(_))).count()
    }

    /// The part of each row of `run`.
    pub(crate) fn assign(&self, run: &Run) -> Vec<Part> {
        let pick = |parts: &[Part], index: usize| parts.get(index).copied().unwrap_or(Part::Train);
        match &self.rule {
            Rule::Whole => vec![Part::Train; run.len()],
            Rule::Label(parts) => (0..run.len()).map(|row| pick(parts, run.label(row))).collect(),
            Rule::Row(parts) => {
                (0..run.len()).map(|row| pick(parts, run.first_row + row)).collect()
            }
            Rule::Quantile { splitting, seed, stratum } => {
                // Rows are ranked by target, with ties in random order. Each stratum of
                // neighbours then shuffles its even share of the parts.
                let mut random = stream(*seed, run.first_row as u64);
                let key = |row: usize| {
                    (u128::from(sort_key(run.first_target(row))) << 64)
                        | u128::from(random.next_u32()) << 32
                        | row as u128
                };
                let mut ranked: Vec<u128> = (0..run.len()).map(key).collect();
                ranked.sort_unstable();
                let mut dealt: Vec<Part> =
                    (0..run.len()).map(|rank| splitting.deal(run.first_row + rank)).collect();
                dealt.chunks_mut(*stratum).for_each(|stratum| shuffle(stratum, &mut random));
                let mut parts = vec![Part::Train; run.len()];
                ranked
                    .into_iter()
                    .zip(dealt)
                    .for_each(|(key, part)| parts[key as u32 as usize] = part);
                parts
            }
        }
    }
}

/// How many of the first `rows` positions go to each part.
fn dealt_sizes(splitting: Splitting, rows: usize) -> BTreeMap<Part, usize> {
    let deal =
        |positions: Vec<usize>| count(positions.into_iter().map(|at| (splitting.deal(at), 1)));
    let batches: Vec<_> = (0..rows).into_par_iter().chunks(1 << 16).map(deal).collect();
    count(batches.into_iter().flatten())
}

/// An integer that sorts as `value` does.
pub(crate) fn sort_key(value: f64) -> u64 {
    let bits = (value + 0.0).to_bits();
    if bits >> 63 == 0 { bits | 1 << 63 } else { !bits }
}

fn count(parts: impl Iterator<Item = (Part, usize)>) -> BTreeMap<Part, usize> {
    parts.fold(BTreeMap::new(), |mut sizes, (part, rows)| {
        *sizes.entry(part).or_default() += rows;
        sizes
    })
}
