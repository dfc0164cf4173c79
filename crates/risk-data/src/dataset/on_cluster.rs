//! A dataset whose rows a cluster holds, and a sample of it where they are.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Dataset;
use super::storage::Storage;
use crate::remote::{Census, Cluster, Remote, unpack};
use crate::schema::{Labels, Origin, TimeColumn};
use crate::{DataError, Part, TermRequest, WeightRules};

/// What has been asked of a dataset, which a sample of it must follow too.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Asked {
    terms: TermRequest,
    rules: WeightRules,
    is_first_positive: bool,
}

impl Dataset<'static> {
    /// The table of `census`, whose rows `cluster` holds. A job on it may take this much `memory` here.
    ///
    /// # Errors
    /// Unless it has features, and rows in each of two or more folds.
    pub fn remote(
        census: Census,
        cluster: Arc<dyn Cluster>,
        memory: usize,
    ) -> Result<Self, DataError> {
        let (rows, labels) =
            (census.part_rows.iter().sum(), census.part_rows.get(1..).map(<[_]>::to_vec));
        let remote = Arc::new(Remote { census, cluster });
        let dataset = Self::counted(&remote.census, Storage::Remote(Arc::clone(&remote)), rows)?;
        Ok(Self {
            labels: Labels::Folds(labels.unwrap_or_default()),
            memory_limit: Some(memory),
            ..dataset
        })
    }

    /// Some rows of that table, which are one [packed](crate::remote::Packer) `block`, and the part of each.
    ///
    /// # Errors
    /// As [`remote`](Self::remote), or if that is no block.
    pub fn of_block(
        census: &Census,
        block: Arc<[u64]>,
        asked: Asked,
    ) -> Result<(Self, Vec<Part>), DataError> {
        let batch = unpack(&block, 0).ok_or(DataError::Changed)?;
        let parts = Vec::from_iter(batch.parts.iter().copied().map(Part::from_code));
        let Asked { terms, rules, is_first_positive } = asked;
        let dataset = Self::counted(census, Storage::Packed(Arc::clone(&block)), parts.len())?;
        Ok((Self { terms, rules, is_first_positive, ..dataset }, parts))
    }

    fn counted(census: &Census, storage: Storage<'static>, rows: usize) -> Result<Self, DataError> {
        let schema = census.schema()?;
        let time = census.time.clone().map(|name| {
            let feature = schema.numbers().enumerate().find(|(_, column)| column.name == name);
            let is_date =
                feature.is_some_and(|(_, column)| matches!(column.origin, Origin::Date(_)));
            TimeColumn { number: feature.map(|(number, _)| number), name, is_date, is_named: true }
        });
        Ok(Self {
            time,
            group: census.group.clone(),
            counted_groups: census.group.as_ref().map(|_| census.clusters.max(1)),
            survival: census.survival.clone(),
            ..Self::plain(schema, storage, rows)
        })
    }
}

impl Dataset<'_> {
    /// What has been asked of it.
    pub fn asked(&self) -> Asked {
        Asked {
            terms: self.terms.clone(),
            rules: self.rules.clone(),
            is_first_positive: self.is_first_positive,
        }
    }
}
