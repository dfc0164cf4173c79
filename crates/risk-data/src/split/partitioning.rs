//! How a splitting becomes a partition: by which rule, with rare classes kept in training and copies together.

use super::copies::Look;
use super::dealing::Rule;
use super::forward::Cuts;
use super::groups::{deal_groups, group_classes};
use super::hashing::Copies;
use super::partition::Partition;
use super::runs::{Run, for_each_run, map_runs};
use super::{Part, Splitting};
use crate::error::shortened;
use crate::schema::Labels;
use crate::{DataError, Dataset, SplitUnit, limits};

/// Where the rows of a class went.
#[derive(Clone, Copy, Default)]
pub(super) struct Spread {
    /// The first part outside the test that has some.
    first: Option<u16>,
    is_always_seen: bool,
    is_in_training: bool,
    is_held_out: bool,
}

impl Spread {
    /// Whether some fit would never see the class, or else no fold would hold it out.
    pub(super) fn is_rare(self, is_forward: bool) -> bool {
        if is_forward { !self.is_in_training } else { !(self.is_always_seen && self.is_held_out) }
    }

    pub(super) fn note(&mut self, code: u16) {
        let is_training = code == Part::Train.code();
        self.is_held_out |= !is_training;
        self.is_in_training |= is_training;
        if code != Part::Test.code() {
            self.is_always_seen |= is_training || *self.first.get_or_insert(code) != code;
        }
    }
}

impl<'a> Partition<'a> {
    /// Each row in the part that it is given.
    pub(super) fn given(dataset: &'a Dataset<'a>, parts: &[Part]) -> Result<Self, DataError> {
        DataError::expect_size("parts", dataset.rows(), parts.len())?;
        let mut partition = Self::whole(dataset);
        for parts in parts.chunks(partition.batches.batch_rows()) {
            partition.codes.push(&parts.iter().map(|part| part.code()).collect::<Vec<_>>())?;
        }
        let mut sizes = vec![0; 1 << u16::BITS];
        parts.iter().for_each(|part| sizes[usize::from(part.code())] += 1);
        partition.count(sizes);
        let is_whole = (0..partition.folds()).all(|fold| partition.rows_in(Part::fold(fold)) > 0);
        DataError::require("the folds", is_whole, "numbered from 0, with none empty")?;
        Ok(partition)
    }

    /// Takes in the number of rows that have each code.
    fn count(&mut self, sizes: Vec<usize>) {
        let filled = (0..=u16::MAX).zip(sizes).filter(|&(_, rows)| rows > 0);
        self.sizes = filled.map(|(code, rows)| (Part::from_code(code), rows)).collect();
    }

    pub(super) fn new(
        dataset: &'a Dataset<'a>,
        splitting: Splitting,
        seed: u64,
    ) -> Result<Self, DataError> {
        if let Some(remote) = dataset.remote_rows() {
            DataError::require(
                "the split of remote rows",
                splitting == Splitting::Given,
                "their own",
            )?;
            let mut partition = Self {
                is_forward: dataset.time.is_some(),
                rare_classes: remote.census.rare_classes.clone(),
                ..Self::whole(dataset)
            };
            partition.count(remote.census.part_rows.clone());
            return Ok(partition);
        }
        let Some(time) = &dataset.time else { return Self::of(dataset, splitting, seed, false) };
        let mut forward = Self::of(dataset, splitting, seed, true);
        if let Err(DataError::TooFewToSplit { unit: SplitUnit::Times, found, .. }) = forward
            && let Some(fewer) = splitting.for_times(found).filter(|_| !time.is_named)
        {
            forward = Self::of(dataset, fewer, seed, true);
        }
        match forward {
            Err(DataError::TooFewToSplit { .. }) if !time.is_named => {
                Self::of(dataset, splitting, seed, false)
            }
            forward => forward,
        }
    }

    fn of(
        dataset: &'a Dataset<'a>,
        splitting: Splitting,
        seed: u64,
        is_forward: bool,
    ) -> Result<Self, DataError> {
        let shares = splitting.shares()?;
        let mut needed: Vec<Part> = shares.iter().map(|&(part, _)| part).collect();
        let mut look = None;
        let (rule, mut unit, mut found) = match (&dataset.labels, splitting) {
            (Labels::Folds(sizes), Splitting::Given) => {
                DataError::require(
                    "the number of distinct fold labels",
                    sizes.len() <= limits::FOLDS,
                    "at most 10,000",
                )?;
                needed = (0..sizes.len().max(2)).map(Part::fold).collect();
                (Rule::Label(needed.clone()), SplitUnit::FoldLabels, sizes.len())
            }
            (_, Splitting::Given) => {
                return Err(DataError::InvalidSetting {
                    name: "fold labels",
                    expected: "given, to split by them",
                });
            }
            _ if is_forward => {
                (Rule::Forward(Cuts::new(dataset, splitting)?), SplitUnit::Rows, dataset.rows())
            }
            (Labels::Groups(sizes), _) => {
                let parts = deal_groups(&group_classes(dataset, sizes)?, sizes, &shares, seed);
                (Rule::Label(parts), SplitUnit::Groups, sizes.len())
            }
            _ => {
                look = dataset.may_have_copies().then(|| Look::first(dataset));
                (
                    Rule::stratified(dataset, splitting, seed, shares.len())?,
                    SplitUnit::Rows,
                    dataset.rows(),
                )
            }
        };
        let mut partition =
            Self { is_forward, ..Self::keeping_rare_classes(dataset, &rule, look.as_mut())? };
        // Fewer distinct rows are cases that repeat, and could not fill the parts.
        if let Some(look) = look
            && let Some(copies) = Copies::find(dataset, look)?
            && dataset.rows() - copies.rows >= 2 * shares.len()
        {
            (unit, found) = (SplitUnit::DistinctRows, dataset.rows() - copies.rows);
            let rule = Rule::Copies(copies.dealer(splitting, seed, shares.len()), Box::new(rule));
            partition =
                Self { copies: Some(copies), ..Self::keeping_rare_classes(dataset, &rule, None)? };
        }
        let classes = dataset.schema().classes.as_ref().map_or(usize::MAX, Vec::len);
        let part = match needed.into_iter().find(|&part| partition.rows_in(part) == 0) {
            None if is_forward && classes - partition.rare_classes.len() < 2 => {
                "a class in the earliest rows".to_owned()
            }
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

    /// Follows `rule`, but keeps in training any class that some fit would otherwise never see,
    /// with the groups that hold it. A `look` is shown every row.
    fn keeping_rare_classes(
        dataset: &'a Dataset<'a>,
        rule: &Rule,
        look: Option<&mut Look>,
    ) -> Result<Self, DataError> {
        let (partition, spreads) = Self::dealt(dataset, rule, look, |run| rule.deal(run))?;
        let is_forward = matches!(rule, Rule::Forward(_));
        let is_rare = Vec::from_iter(spreads.iter().map(|spread| spread.is_rare(is_forward)));
        if !is_rare.contains(&true) {
            return Ok(partition);
        }
        let mut is_kept = vec![false; dataset.groups().unwrap_or(0)];
        for_each_run(dataset, None, |run| {
            for (&class, &group) in run.targets.iter().zip(&run.labels) {
                if let Some(is_kept) = is_kept.get_mut(group) {
                    *is_kept |= is_rare[class as usize];
                }
            }
        })?;
        let (partition, _) = Self::dealt(dataset, rule, None, |run| {
            let rows = rule.deal(run).into_iter().zip(&run.targets).zip(&run.labels);
            let stays = |class: f64, group: usize| {
                is_rare[class as usize] || is_kept.get(group) == Some(&true)
            };
            rows.map(
                |((code, &class), &group)| {
                    if stays(class, group) { Part::Train.code() } else { code }
                },
            )
            .collect()
        })?;
        let classes = dataset.schema().classes.iter().flatten().zip(is_rare);
        let rare_classes = classes.filter(|&(_, is_rare)| is_rare).map(|(class, _)| class.clone());
        Ok(Self { rare_classes: rare_classes.collect(), ..partition })
    }

    fn dealt(
        dataset: &'a Dataset<'a>,
        rule: &Rule,
        mut look: Option<&mut Look>,
        deal: impl Fn(&Run) -> Vec<u16> + Sync,
    ) -> Result<(Self, Vec<Spread>), DataError> {
        let mut partition = Self::whole(dataset);
        let mut spreads =
            vec![Spread::default(); dataset.schema().classes.as_ref().map_or(0, Vec::len)];
        let mut sizes = vec![0; 1 << u16::BITS];
        let cells = rule.hashed_cells().or(look.as_ref().map(|look| look.cells));
        map_runs(dataset, cells, deal, |run, codes| {
            if let Some(look) = &mut look {
                look.add(run);
            }
            for (&code, &class) in codes.iter().zip(&run.targets) {
                sizes[usize::from(code)] += 1;
                if let Some(spread) = spreads.get_mut(class as usize) {
                    spread.note(code);
                }
            }
            codes
                .chunks(partition.batches.batch_rows())
                .try_for_each(|codes| partition.codes.push(codes))
        })?;
        partition.count(sizes);
        Ok((partition, spreads))
    }
}
