//! The kinds of file that hold tables.

use std::path::Path;

/// How a file holds its rows.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Format {
    /// Cells between separators, as in CSV.
    #[default]
    Delimited,
    /// A label and then `index:value` pairs.
    Libsvm,
    /// Parquet. It needs the `parquet` feature.
    Parquet,
    /// An Arrow IPC file or stream, also called Feather. It needs the `parquet` feature.
    Arrow,
    /// A workbook. It needs the `xlsx` feature.
    Xlsx,
}

impl Format {
    /// The format that the extension of `path` names, under any `.gz` or `.zst`.
    pub fn of_name(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_string_lossy().to_lowercase();
        let name = name.trim_end_matches(".gz").trim_end_matches(".zst");
        Some(match name.rsplit_once('.')?.1 {
            "svm" | "libsvm" => Self::Libsvm,
            "parquet" | "pq" => Self::Parquet,
            "arrow" | "arrows" | "feather" | "ipc" => Self::Arrow,
            "xlsx" | "xlsm" => Self::Xlsx,
            _ => return None,
        })
    }

    /// What people call it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Delimited => "text",
            Self::Libsvm => "libsvm",
            Self::Parquet => "Parquet",
            Self::Arrow => "Arrow",
            Self::Xlsx => "xlsx",
        }
    }

    /// Whether its columns have types of their own.
    pub fn is_typed(self) -> bool {
        matches!(self, Self::Parquet | Self::Arrow)
    }

    pub(crate) fn is_text(self) -> bool {
        matches!(self, Self::Delimited | Self::Libsvm)
    }
}
