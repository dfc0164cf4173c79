//! A table's rows as they were written, from another pass over its file.

use super::gather::Usage;
use super::plan::Plan;
use super::scan::Scan;
use crate::DataError;

#[derive(Debug)]
pub(crate) struct Lines {
    pub(super) scan: Scan,
    pub(super) plan: Plan,
    pub(super) usage: Usage,
    /// The hash of the text as it was first read.
    pub(super) digest: u64,
}

impl Lines {
    /// The header and any lines above it.
    pub(crate) fn header(&self) -> &str {
        &self.scan.layout.header_text
    }

    /// Calls `visit` with each row's line, its text, and whether it is one of the dataset's rows.
    pub(crate) fn for_each<E: From<DataError> + Send>(
        &self,
        mut visit: impl FnMut(usize, &str, bool) -> Result<(), E> + Send,
    ) -> Result<(), E> {
        let plan = Plan { keeps_places: true, ..self.plan.clone() };
        let survey = self.scan.pass(&plan, |survey, block| {
            survey.note(block);
            block.places.iter().enumerate().try_for_each(|(row, (line, span))| {
                let is_used = self.usage.is_used(block.slots_of(row, plan.slots.len()));
                visit(block.lines_before + line, &block.text[span.clone()], is_used)
            })
        })?;
        if survey.digest == self.digest { Ok(()) } else { Err(DataError::Changed.into()) }
    }

    /// The line on which the dataset's `row` starts.
    pub(crate) fn line_of(&self, row: usize) -> Option<usize> {
        let mut rows = 0..;
        let mut found = None;
        let pass = self.for_each(|line, _, is_used| {
            if is_used && rows.next() == Some(row) {
                found = Some(line);
            }
            Ok::<(), DataError>(())
        });
        pass.ok().and(found)
    }
}
