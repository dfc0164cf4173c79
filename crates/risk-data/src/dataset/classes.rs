//! A dataset's target, taken as classes.

use std::sync::Arc;

use super::Dataset;
use crate::schema::is_mostly_distinct;
use crate::{ColumnError, DataError};

impl Dataset<'_> {
    /// Treats the values of the one numeric target as class labels, sorted by value.
    ///
    /// # Errors
    /// If there are several targets, or too many distinct values.
    pub fn with_classes(mut self) -> Result<Self, DataError> {
        let name = self.schema.targets.first().cloned().unwrap_or_default();
        match &self.target_values {
            _ if self.schema.classes.is_some() => {}
            _ if self.schema.targets.len() != 1 => {
                return Err(ColumnError::SeveralClassTargets(name).into());
            }
            Some(values) if !is_mostly_distinct(values.len(), self.rows) => {
                Arc::make_mut(&mut self.schema).classes =
                    Some(values.iter().map(f64::to_string).collect())
            }
            _ => return Err(ColumnError::TooManyClasses(name).into()),
        }
        Ok(self)
    }

    /// Treats the values of the one numeric target as classes with these `labels`, in the order of the values.
    ///
    /// # Errors
    /// Unless there is one target, and one distinct label for each of its values.
    pub fn with_class_labels(mut self, labels: Vec<String>) -> Result<Self, DataError> {
        let name = self.schema.targets.first().cloned().unwrap_or_default();
        if self.schema.targets.len() != 1 {
            return Err(ColumnError::SeveralClassTargets(name).into());
        }
        let values = self.target_values.as_ref().ok_or(ColumnError::TooManyClasses(name))?;
        let distinct = labels.iter().collect::<std::collections::HashSet<_>>().len();
        [labels.len(), distinct].into_iter().try_for_each(|found| {
            DataError::expect_size("distinct class labels", values.len(), found)
        })?;
        Arc::make_mut(&mut self.schema).classes = Some(labels);
        Ok(self)
    }

    /// Of the target's two classes, makes `class` the one whose odds are modelled. By default it is the last.
    ///
    /// # Errors
    /// As [`with_classes`](Self::with_classes), or unless there are two, and this is one of them.
    pub fn with_positive(self, class: &str) -> Result<Self, DataError> {
        let dataset = self.with_classes()?;
        let classes = dataset.schema.classes.as_deref().unwrap_or_default();
        match crate::text::find_level(classes, class, crate::text::Matching::AsWritten)
            .filter(|_| classes.len() == 2)
        {
            Some(position) => Ok(Self { is_first_positive: position == 0, ..dataset }),
            None => Err(ColumnError::UnknownPositive {
                class: class.to_owned(),
                classes: classes.to_vec(),
            }
            .into()),
        }
    }

    /// Something for `each` class, reordered so that the positive one of two is last.
    pub fn positive_last<T>(&self, mut each: Vec<T>) -> Vec<T> {
        if self.is_first_positive {
            each.reverse();
        }
        each
    }

    /// The distinct values of a single numeric target, sorted, unless there are over
    /// [`CLASSES`](crate::limits::CLASSES).
    pub fn target_values(&self) -> Option<&[f64]> {
        self.target_values.as_deref()
    }

    /// The value that stands for each class among the targets of a [`Batch`](crate::Batch), if they are classes.
    pub fn class_values(&self) -> Option<Vec<f64>> {
        let positions = (0..self.schema.classes.as_ref()?.len()).map(|class| class as f64);
        Some(self.target_values.clone().unwrap_or_else(|| positions.collect()))
    }
}
