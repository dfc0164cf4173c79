//! Which rows are for training, which for each fold, and which for the one test.

mod copies;
mod dealing;
mod derived;
mod forward;
mod groups;
mod hashing;
mod heaps;
mod ids;
mod partition;
mod partitioning;
mod runs;
mod splitting;
mod subset;
mod units;

use std::sync::Arc;

use crate::table::Lines;
use crate::{DataError, Dataset};
pub use copies::{are_copies, compared_rows};
pub use derived::Expansion;
pub use forward::{SAMPLED_TIMES, fold_starts};
pub use heaps::{Dealing, Heap};
pub use ids::SettlingId;
use partition::Partition;
pub use splitting::{Part, Splitting};
use subset::Selection;
pub use subset::{Arrays, Subset};
pub use units::{Stretches, Units};

/// A line of a table as it was written, with its line end if it had one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Line<'a> {
    /// The header and any lines above it. It is empty if the rows start at once.
    Header(&'a str),
    /// A row and its part, or `None` if it lacks a target or weighs nothing.
    Row(&'a str, Option<Part>),
}

/// The rows that may be learnt from: everything but the test rows.
#[derive(Debug, Clone)]
pub struct Split<'a> {
    dataset: &'a Dataset<'a>,
    partition: Arc<Partition<'a>>,
}

/// The rows set aside for the final score. Looking at them uses them up:
///
/// ```compile_fail,E0382
/// fn peek(test: risk_data::TestRows) {
///     test.score(|rows| rows.rows());
///     test.score(|rows| rows.rows()); // A second look does not compile.
/// }
/// ```
#[derive(Debug)]
pub struct TestRows<'a>(Subset<'a>);

impl TestRows<'_> {
    /// Lends the rows to `score`, once.
    pub fn score<T>(self, score: impl FnOnce(&Subset) -> T) -> T {
        score(&self.0)
    }
}

impl<'a> Dataset<'a> {
    /// All the rows.
    pub fn all(&'a self) -> Subset<'a> {
        Subset::new(
            self,
            Arc::new(Partition::whole(self)),
            Selection::Development { without: None },
        )
    }

    /// Puts each row in the one of `parts` at its position. Test rows are simply left out.
    ///
    /// # Errors
    /// Unless there is a part for each row, and the folds are numbered from 0 with none empty.
    pub fn split_as(&'a self, parts: &[Part]) -> Result<Split<'a>, DataError> {
        Ok(Split { dataset: self, partition: Arc::new(Partition::given(self, parts)?) })
    }

    /// Splits the rows, stratified by class or by quantile of the first target, or keeping each
    /// group whole if the dataset has groups, or forwards if it has [times](crate::Time). Copies of a row stay
    /// together, where chance cannot explain them. The test rows come back apart, if there are any.
    ///
    /// # Errors
    /// If a share or the number of folds is out of range, or a part would be empty.
    pub fn split(
        &'a self,
        splitting: Splitting,
        seed: u64,
    ) -> Result<(Split<'a>, Option<TestRows<'a>>), DataError> {
        let split =
            Split { dataset: self, partition: Arc::new(Partition::new(self, splitting, seed)?) };
        let test = split.select(Selection::Only(Part::Test));
        Ok((split, (test.rows() > 0).then_some(TestRows(test))))
    }
}

impl<'a> Split<'a> {
    /// The number of folds: 1 for a single validation set.
    pub fn folds(&self) -> usize {
        self.partition.folds()
    }

    /// The column of times by which it goes forwards, if it does.
    pub fn time(&self) -> Option<&str> {
        self.dataset.time.as_ref().filter(|_| self.partition.is_forward).map(|time| &*time.name)
    }

    /// The rows that repeat an earlier one and were kept with it. Past 65,536 rows in all, it is an estimate.
    pub fn copies(&self) -> usize {
        self.partition.copies.as_ref().map_or(0, |copies| copies.rows)
    }

    /// The rows of all the folds.
    pub fn held_out(&self) -> Subset<'a> {
        self.select(Selection::Folds)
    }

    /// The number of rows in `part`.
    pub fn rows_in(&self, part: Part) -> usize {
        self.partition.rows_in(part)
    }

    /// The classes that were too rare to split, and stay in training.
    pub fn rare_classes(&self) -> &[String] {
        &self.partition.rare_classes
    }

    /// All rows but the test rows.
    pub fn development(&self) -> Subset<'a> {
        self.select(Selection::Development { without: None })
    }

    /// The rows to train on when `fold` is held out.
    pub fn training(&self, fold: usize) -> Subset<'a> {
        let fold = Part::fold(fold);
        self.select(if self.partition.is_forward {
            Selection::Before(fold)
        } else {
            Selection::Development { without: Some(fold) }
        })
    }

    /// The rows of `fold`.
    pub fn validation(&self, fold: usize) -> Subset<'a> {
        self.select(Selection::Only(Part::fold(fold)))
    }

    /// Every row's part, in order.
    ///
    /// # Errors
    /// If they are in a temporary file that cannot be read.
    pub fn parts(&self) -> Result<Vec<Part>, DataError> {
        self.partition.each_row().collect()
    }

    /// Hands over a table's header, then each row with its part, as they were written.
    ///
    /// # Errors
    /// If the dataset is not from a table, the table cannot be read again, or `visit` fails.
    pub fn for_each_line<E: From<DataError> + Send>(
        &self,
        mut visit: impl FnMut(Line) -> Result<(), E> + Send,
    ) -> Result<(), E> {
        let lines = self.lines()?;
        let mut parts = self.partition.each_row();
        visit(Line::Header(lines.header()))?;
        lines.for_each(|_, text, is_used| {
            visit(Line::Row(text, is_used.then(|| parts.next()).flatten().transpose()?))
        })
    }

    /// Writes the rows of a Parquet or Arrow table as Parquet, each to the one of `outputs` that
    /// `choose` picks for its part. The inner result is that of writing.
    ///
    /// # Errors
    /// If the dataset is not from such a table, or it cannot be read again.
    #[cfg(feature = "parquet")]
    pub fn write_parquet<W: std::io::Write + Send>(
        &self,
        outputs: Vec<W>,
        mut choose: impl FnMut(Option<Part>) -> usize + Send,
    ) -> Result<std::io::Result<()>, DataError> {
        let mut parts = self.partition.each_row();
        self.lines()?.copy_typed(outputs, |is_used| {
            Ok(choose(is_used.then(|| parts.next()).flatten().transpose()?))
        })
    }

    fn lines(&self) -> Result<&Lines, DataError> {
        self.dataset
            .lines()
            .ok_or(DataError::InvalidSetting { name: "the dataset", expected: "read from a table" })
    }

    fn select(&self, selection: Selection) -> Subset<'a> {
        Subset::new(self.dataset, Arc::clone(&self.partition), selection)
    }
}
