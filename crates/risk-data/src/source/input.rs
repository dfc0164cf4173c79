//! A file, a folder or a stream, opened as what it holds.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::compression::{Bytes, expand};
use super::decode::{Text, decode};
use super::rereadable::{Rereadable, Watcher};
use super::signature::Signature;
use crate::{DataError, FileError, Format, ReadOptions, Stop};

/// A file, a folder of parts, or a stream that holds a table.
pub struct Input {
    source: Source,
    watcher: Option<Watcher>,
    /// The format that its extension names.
    pub(crate) named_format: Option<Format>,
    pub(crate) stop: Stop,
}

enum Source {
    File(File),
    Folder(PathBuf),
    Stream(Bytes),
    #[cfg(feature = "parquet")]
    Batches(arrow_schema::SchemaRef, Vec<arrow_array::RecordBatch>),
}

pub(crate) enum Opened {
    /// The start of a pass, and the file for further passes if there is one. A workbook's sheet
    /// comes as comma-separated text, with its name if there are others.
    Text { text: Text, file: Option<Rereadable>, is_sheet: bool, sheet: Option<String> },
    #[cfg(feature = "parquet")]
    Typed(super::typed::Typed),
}

impl Input {
    /// The file at `path`, which may be a pipe, or the Parquet or Arrow parts in a folder.
    ///
    /// # Errors
    /// If it cannot be opened.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, DataError> {
        let path = path.as_ref();
        let source = if path.is_dir() {
            Source::Folder(path.to_owned())
        } else if path.is_file() {
            Source::File(File::open(path)?)
        } else {
            Source::Stream(Box::new(File::open(path)?))
        };
        Ok(Self {
            source,
            watcher: None,
            named_format: Format::of_name(path),
            stop: Stop::default(),
        })
    }

    /// Any stream, such as standard input. For a job of several passes it is first copied to an
    /// unnamed temporary file.
    pub fn from_reader(reader: impl Read + Send + 'static) -> Self {
        Self::of(Source::Stream(Box::new(reader)))
    }

    /// The key, in a field's metadata, which says that its dictionary only saves room, and makes it no category.
    pub const NO_CATEGORY: &str = super::NO_CATEGORY;

    /// Arrow `batches` in memory, such as a data frame's, which all have this `schema`.
    #[cfg(feature = "parquet")]
    pub fn from_batches(
        schema: arrow_schema::SchemaRef,
        batches: Vec<arrow_array::RecordBatch>,
    ) -> Self {
        Self::of(Source::Batches(schema, batches))
    }

    fn of(source: Source) -> Self {
        Self { source, watcher: None, named_format: None, stop: Stop::default() }
    }

    /// The same table, for a job that ends before this one starts. A stream is first copied to an unnamed temporary file.
    ///
    /// # Errors
    /// If that cannot be written.
    pub fn copy(&mut self) -> Result<Self, DataError> {
        if let Source::Stream(stream) = &mut self.source {
            let mut file = tempfile::tempfile()?;
            std::io::copy(stream, &mut file)?;
            self.source = Source::File(file);
        }
        let source = match &self.source {
            Source::File(file) => Source::File(file.try_clone()?),
            Source::Folder(path) => Source::Folder(path.clone()),
            Source::Stream(_) => return Err(DataError::Changed),
            #[cfg(feature = "parquet")]
            Source::Batches(schema, batches) => Source::Batches(schema.clone(), batches.clone()),
        };
        Ok(Self {
            source,
            watcher: self.watcher.clone(),
            named_format: self.named_format,
            stop: self.stop.clone(),
        })
    }

    /// Makes reading heed `stop`, and every job on the dataset that is read.
    pub fn with_stop(self, stop: Stop) -> Self {
        Self { stop, ..self }
    }

    /// Calls `progress` during every pass over a file, with how much is read and how much there is.
    pub fn on_progress(self, progress: impl Fn(u64, u64) + Send + Sync + 'static) -> Self {
        Self { watcher: Some(Arc::new(progress)), ..self }
    }

    /// Whether it is a data frame, which has rows where a file has lines.
    #[cfg(feature = "parquet")]
    pub(crate) fn is_frame(&self) -> bool {
        matches!(self.source, Source::Batches(..))
    }

    /// The `wanted` columns show which sheet of a workbook to read.
    #[cfg_attr(not(feature = "xlsx"), expect(unused_variables))]
    pub(crate) fn opened(
        self,
        options: &ReadOptions,
        wanted: &[&str],
    ) -> Result<Opened, DataError> {
        let (bytes, file): (Bytes, _) = match self.source {
            Source::Folder(path) => return open_folder(&path, options, self.watcher),
            #[cfg(feature = "parquet")]
            Source::Batches(schema, batches) => {
                options.check_for(Format::Arrow)?;
                return super::typed::Typed::of_batches(schema, batches, self.watcher)
                    .map(Opened::Typed);
            }
            Source::Stream(stream) => (stream, None),
            Source::File(file) => {
                let file = Rereadable::new(file, options, self.watcher.clone())?;
                (Box::new(file.at(0)), Some(file))
            }
        };
        let (signature, bytes) = expand(bytes, options.budget())?;
        let format = match (options.format, signature) {
            (Some(format), _) | (None, Signature::Binary(format)) => format,
            (None, Signature::Foreign(name)) => return Err(FileError::UnreadFormat(name).into()),
            (None, Signature::Unknown) => self.named_format.unwrap_or(Format::Delimited),
            (None, _) => Format::Delimited,
        };
        options.check_for(format)?;
        if format.is_text() {
            return Ok(Opened::Text {
                text: decode(bytes, options.encoding.as_deref())?,
                file,
                is_sheet: false,
                sheet: None,
            });
        }
        let file = file.map_or_else(|| copy_of(bytes), Ok)?;
        match format {
            #[cfg(feature = "xlsx")]
            Format::Xlsx => {
                let (file, sheet) = super::workbook::sheet_as_text(&file, options, wanted)?;
                Ok(Opened::Text { text: file.text()?, file: Some(file), is_sheet: true, sheet })
            }
            #[cfg(feature = "parquet")]
            Format::Parquet | Format::Arrow => Ok(Opened::Typed(super::typed::Typed::of_file(
                file,
                format,
                options.budget(),
                self.watcher,
            )?)),
            _ => {
                drop(file);
                Err(FileError::NotBuiltIn(format).into())
            }
        }
    }
}

fn copy_of(mut bytes: Bytes) -> Result<Rereadable, DataError> {
    Rereadable::spilled(|write| {
        let mut piece = Vec::new();
        while bytes.by_ref().take(1 << 20).read_to_end(&mut piece)? > 0 {
            write(&piece)?;
            piece.clear();
        }
        Ok(())
    })
}

#[cfg(feature = "parquet")]
fn open_folder(
    path: &Path,
    options: &ReadOptions,
    watcher: Option<Watcher>,
) -> Result<Opened, DataError> {
    let typed = super::typed::Typed::of_folder(path, options.budget(), watcher)?;
    options.check_for(typed.format).map(|()| Opened::Typed(typed))
}

#[cfg(not(feature = "parquet"))]
fn open_folder(_: &Path, _: &ReadOptions, _: Option<Watcher>) -> Result<Opened, DataError> {
    Err(FileError::NotBuiltIn(Format::Parquet).into())
}

impl ReadOptions {
    /// Refuses a setting that `format` has no use for.
    pub(crate) fn check_for(&self, format: Format) -> Result<(), DataError> {
        let is_delimited = format == Format::Delimited;
        let settings = [
            ("a sheet", self.sheet.is_some(), format == Format::Xlsx),
            ("a delimiter", self.delimiter.is_some(), is_delimited),
            ("a decimal mark", self.decimal.is_some(), format != Format::Libsvm),
            ("a rule for quotes", self.quotes.is_some(), is_delimited),
            ("a rule for totals", self.totals.is_some(), format != Format::Libsvm),
            ("an order for dates", self.date_order.is_some(), format != Format::Libsvm),
            ("a time zone", self.time_zone.is_some(), format != Format::Libsvm),
            ("a text encoding", self.encoding.is_some(), format.is_text()),
            (
                "a place for the header",
                self.skip_rows.is_some() || !self.header,
                !format.is_typed(),
            ),
        ];
        let misplaced = settings.into_iter().find(|&(_, is_given, applies)| is_given && !applies);
        misplaced
            .map_or(Ok(()), |(setting, ..)| Err(FileError::NotForFormat { setting, format }.into()))
    }
}
