use crate::{Format, limits};

/// Why a file or a folder holds no table that can be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum FileError {
    /// The file is in a format that is not read, named with its article.
    #[error("this is {0}, which risk does not read")]
    UnreadFormat(&'static str),
    /// The format needs a feature of this crate that is off.
    #[error("reading {} needs the crate's `{}` feature", .0.name(), if *.0 == Format::Xlsx { "xlsx" } else { "parquet" })]
    NotBuiltIn(Format),
    /// A compressed or binary file cannot be decoded.
    #[error("the {format} file is damaged or cut short ({detail})")]
    Damaged {
        /// The kind of file.
        format: String,
        /// What its decoder said.
        detail: String,
    },
    /// Something that must be held whole is too large once it is decompressed.
    #[error("{0} needs more memory than is allowed")]
    ExpandsPastMemory(&'static str),
    /// A workbook has no such sheet.
    #[error("no sheet is named \"{name}\"; the sheets are: {}", available.join(", "))]
    UnknownSheet {
        /// The name asked for.
        name: String,
        /// The names that there are.
        available: Vec<String>,
    },
    /// A folder is empty.
    #[error("this folder holds no Parquet or Arrow parts")]
    NoParts,
    /// A folder holds another kind of file.
    #[error("a folder is read as the Parquet or Arrow parts of one table, but \"{0}\" is neither")]
    NotAPart(String),
    /// The parts in a folder are not of one table.
    #[error("part \"{part}\" differs from those before it in column \"{column}\"")]
    PartsDiffer {
        /// Its path within the folder.
        part: String,
        /// A column that it lacks or adds, or that has another type.
        column: String,
    },
    /// A folder is a table whose log says which of its files count.
    #[error(
        "this is {format} ({log}), whose folder also holds files that were deleted or never finished"
    )]
    LoggedTable {
        /// Its format, with an article.
        format: &'static str,
        /// The folder of its log.
        log: &'static str,
    },
    /// No encoding goes by this label.
    #[error("there is no text encoding called \"{0}\"")]
    UnknownEncoding(String),
    /// A setting was given that the file's format has no use for.
    #[error("{setting} does not apply to {} files", format.name())]
    NotForFormat {
        /// The setting.
        setting: &'static str,
        /// The file's format.
        format: Format,
    },
    /// There are more columns than [`limits::COLUMNS`].
    #[error("the table has {0} columns; the limit is {limit}", limit = limits::COLUMNS)]
    TooManyColumns(usize),
    /// A libsvm file holds only labels.
    #[error("no line has an index:value pair")]
    NoPairs,
    /// A model of sparse features was given another format than libsvm.
    #[error("the model has sparse features, so its rows must be in libsvm format")]
    NotLibsvm,
    /// Either the model or the file has the sparse index 0, so they may count from different numbers.
    #[error("{}, so every feature may be one place off", if *is_in_model {
        "the model counts its features from index 0, but the file has no index 0"
    } else {
        "the file has index 0, but the model counts its features from index 1"
    })]
    IndexZero {
        /// Whether it is the model that has it.
        is_in_model: bool,
    },
}
