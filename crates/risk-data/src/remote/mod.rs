//! A table whose rows stay on a cluster. Only what is known of its columns is here.

mod dates;
mod packing;

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::options::usual_missing;
use crate::schema::{Column, Origin};
use crate::survival::Survival;
use crate::table::is_two_capitals;
use crate::text::{is_missing, level_name};
use crate::time::DAY_SECONDS;
use crate::{ColumnError, DataError, Offset, Schema, limits};
pub use dates::Dates;
pub use packing::{LooseRows, Packer, unpack};

/// Whatever holds the rows.
pub trait Cluster: Send + Sync {
    /// Takes a solver's `order` to every holder of rows, and returns their answers, merged.
    ///
    /// # Errors
    /// Why it could not.
    fn fulfil(&self, order: &[u8]) -> Result<Vec<u8>, String>;

    /// Runs each of `errands` on some holder of rows, and returns their results in order. Each is handed the same
    /// sample, of about this `share` of all the rows, as one block.
    ///
    /// # Errors
    /// Why it could not.
    fn send(&self, errands: &[Vec<u8>], share: f64) -> Result<Vec<Vec<u8>>, String>;
}

/// What a first look over all the rows found.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Census {
    /// The feature columns. A text column's levels may be any spellings, in any order.
    pub columns: Vec<Column>,
    /// The columns of numbers that hold dates, by their positions among all.
    pub dates: BTreeMap<usize, Dates>,
    /// The number of sparse features, in place of columns, and of their values.
    pub sparse: (usize, usize),
    /// Whether they are numbers that happen to be stored so, and are standardised as numbers are.
    pub scales_sparse: bool,
    /// The name of the target.
    pub target: String,
    /// The classes in order, if it has any. A row's target is then a position among them.
    pub classes: Option<Vec<String>>,
    /// The least and the greatest target.
    pub target_range: [f64; 2],
    /// A value from the bulk of each column of numbers, and then of the target.
    pub typical: Vec<f64>,
    /// Whether the rows have weights, which are all positive.
    pub has_weights: bool,
    /// What adds to each row's scores, if anything does.
    pub offset: Option<Offset>,
    /// The rows that have each [part's code](crate::Part::code): those that are never held out, then each fold's.
    pub part_rows: Vec<usize>,
    /// The classes that were too rare to split.
    pub rare_classes: Vec<String>,
    /// The column whose groups were kept whole, if there is one.
    pub group: Option<String>,
    /// The number of those groups, if each row is labelled with its own, as clustered errors need.
    pub clusters: usize,
    /// The column by which the folds follow each other, if they do.
    pub time: Option<String>,
    /// What is known of the target, if it is the time until an event.
    pub survival: Option<Arc<Survival>>,
}

/// The rows of a [`Dataset::remote`](crate::Dataset::remote).
pub struct Remote {
    /// What is known of them.
    pub census: Census,
    /// What holds them.
    pub cluster: Arc<dyn Cluster>,
}

impl std::fmt::Debug for Remote {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.census.fmt(f)
    }
}

impl Census {
    /// Its [`typical`](Self::typical) values as a batch has them, with days for the seconds of a date.
    pub fn stored_typical(&self) -> Vec<f64> {
        let numbers = (0..self.columns.len()).filter(|&own| self.columns[own].levels.is_none());
        let mut typical = self.typical.clone();
        for (value, position) in typical.iter_mut().zip(numbers) {
            if self.dates.contains_key(&position) {
                *value /= DAY_SECONDS as f64;
            }
        }
        typical
    }

    /// The columns as a table with the same cells would have them.
    pub(crate) fn schema(&self) -> Result<Schema, DataError> {
        let (missing, (features, _)) = (usual_missing(), self.sparse);
        let numbers = self.columns.iter().filter(|column| column.levels.is_none()).count();
        DataError::expect_size("typical values", numbers + 1, self.typical.len())?;
        DataError::require(
            "the number of sparse features",
            features <= limits::SPARSE_INDEX + 1,
            "at most 16,777,217",
        )?;
        DataError::require(
            "sparse features",
            features == 0 || self.columns.is_empty(),
            "the only features",
        )?;
        let has_folds = (3..=limits::FOLDS + 1).contains(&self.part_rows.len())
            && !self.part_rows[1..].contains(&0);
        DataError::require("the folds", has_folds, "from 2 to 10,000, with rows in each")?;
        let mut columns = Vec::new();
        for (position, column) in self.columns.iter().enumerate() {
            match self.dates.get(&position).filter(|_| column.levels.is_none()) {
                Some(dates) => columns.extend(dates.columns(column)),
                None => columns.push(settled(column, &missing)),
            }
        }
        let schema = Schema {
            columns,
            sparse: (0..features as u32).collect(),
            targets: vec![self.target.clone()],
            classes: self.classes.clone(),
            offset: self.offset.clone(),
            missing,
            ..Schema::default()
        };
        if schema.features() == 0 { Err(ColumnError::NoFeatures.into()) } else { Ok(schema) }
    }
}

/// `column` with its levels named and sorted, and without the spellings of a `missing` cell.
fn settled(column: &Column, missing: &[String]) -> Column {
    let Some(spellings) = &column.levels else { return column.clone() };
    let names = spellings.iter().map(|spelling| level_name(spelling).into_owned());
    let (mut blanks, mut levels): (Vec<_>, Vec<_>) =
        names.partition(|name| is_missing(name, missing));
    if !levels.is_empty() && levels.iter().all(|level| is_two_capitals(level)) {
        levels.extend(blanks.extract_if(.., |name| name == "NA"));
    }
    levels.sort_unstable();
    levels.dedup();
    Column {
        name: column.name.clone(),
        levels: Some(levels),
        has_missing: column.has_missing || !blanks.is_empty(),
        origin: Origin::Plain,
    }
}
