//! A table's rows as they were written, from another pass over its file.

use std::sync::Arc;

use super::gather::Usage;
use super::scan::Scan;
use crate::table::parse::plan::Plan;
use crate::{DataError, Place};

#[derive(Debug)]
pub(crate) struct Lines {
    pub(crate) scan: Arc<Scan>,
    pub(crate) plan: Plan,
    pub(crate) usage: Usage,
    /// The hash of the text as it was first read.
    pub(crate) digest: u64,
}

impl Lines {
    /// The header and any lines above it.
    pub(crate) fn header(&self) -> &str {
        &self.scan.layout.header_text
    }

    /// Where the dataset's `row` is, for an error to point at. It costs a pass.
    pub(crate) fn place_of(&self, row: usize) -> Place {
        self.places_of(&[row])[0]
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
        if survey.evidence.digest == self.digest { Ok(()) } else { Err(DataError::Changed.into()) }
    }

    /// Writes each row of a Parquet or Arrow table to the output that `choose` picks, given
    /// whether it is one of the dataset's rows.
    #[cfg(feature = "parquet")]
    pub(crate) fn copy_typed<W: std::io::Write + Send>(
        &self,
        outputs: Vec<W>,
        mut choose: impl FnMut(bool) -> Result<usize, DataError> + Send,
    ) -> Result<std::io::Result<()>, DataError> {
        let super::scan::Body::Typed(table) = &self.scan.body else {
            return Err(DataError::InvalidSetting {
                name: "the dataset",
                expected: "read from Parquet or Arrow",
            });
        };
        let mut writers: Vec<_> = outputs
            .into_iter()
            .map(|output| crate::ParquetWriter::of_schema(output, table.schema()))
            .collect();
        // Rows of totals go nowhere.
        let mut choices: Vec<Option<u8>> = Vec::new();
        self.for_each(|line, _, is_used| {
            choices.resize(line - 1, None);
            choose(is_used).map(|output| choices.push(Some(output as u8)))
        })?;
        let mut choices = choices.into_iter().chain(std::iter::repeat(None));
        let mut pass = table.pass(
            (0..table.names.len()).collect(),
            table.names.len(),
            (1 << 18) / table.names.len() + 1,
        );
        while let Some(arrays) = pass.next_rows()? {
            let own: Vec<Option<u8>> = choices.by_ref().take(arrays[0].len()).collect();
            for (output, writer) in (0..).zip(&mut writers) {
                if let Err(error) = writer.write_arrays(
                    &arrays,
                    own.iter().map(|&choice| choice == Some(output)).collect(),
                ) {
                    return Ok(Err(error));
                }
            }
        }
        Ok(writers.into_iter().try_for_each(crate::ParquetWriter::finish))
    }

    /// Where each of the dataset's `rows` is. If the table cannot be read again, that is their position.
    pub(crate) fn places_of(&self, rows: &[usize]) -> Vec<Place> {
        let mut places = vec![Place::Unknown; rows.len()];
        let mut next = 0;
        let pass = self.for_each(|line, _, is_used| {
            if is_used {
                for (&row, place) in rows.iter().zip(&mut places) {
                    if row == next {
                        *place = self.plan.place(line);
                    }
                }
                next += 1;
            }
            Ok::<(), DataError>(())
        });
        if pass.is_ok() { places } else { rows.iter().copied().map(Place::Row).collect() }
    }
}
