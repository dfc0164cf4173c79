//! Flags that say how to read a table, and what its columns are for.

use clap::{Args, ValueEnum};
use risk_data::{
    ColumnRoles, DateOrder, Decimal, Format, LevelCase, Offset, OffsetKind, Quotes, ReadOptions,
    Totals, Zone,
};

use super::parse::{self, Names};

#[derive(Debug, Args)]
#[command(next_help_heading = "Columns")]
pub struct ColumnArgs {
    /// What to predict. A libsvm file has its label, and needs none
    #[arg(long, value_name = "A[,B]", value_parser = parse::names)]
    target: Vec<Names>,
    /// What to predict from [default: all other columns]
    #[arg(long, value_name = "A,B", value_parser = parse::names)]
    features: Option<Vec<Names>>,
    /// Columns to leave out
    #[arg(long, value_name = "A,B", value_parser = parse::names)]
    ignore: Vec<Names>,
    /// Columns to treat as text, whatever they hold
    #[arg(long, value_name = "A,B", value_parser = parse::names)]
    categorical: Vec<Names>,
    /// Columns to treat as quantities: not as codes, dates or nines that mean missing
    #[arg(long, value_name = "A,B", value_parser = parse::names)]
    numeric: Vec<Names>,
    /// A column of row weights. A whole weight equals repeating the row
    #[arg(long, value_name = "COL")]
    row_weights: Option<String>,
    /// A column that is added to the score, with no weight of its own
    #[arg(long, value_name = "COL")]
    offset: Option<String>,
    /// A column that the prediction is proportional to, such as years of cover. For poisson, gamma and tweedie
    #[arg(long, value_name = "COL", conflicts_with = "offset")]
    exposure: Option<String>,
}

impl ColumnArgs {
    pub fn offset(&self) -> Option<Offset> {
        let given = [(&self.offset, OffsetKind::Offset), (&self.exposure, OffsetKind::Exposure)];
        given.into_iter().find_map(|(column, kind)| Some(Offset { column: column.clone()?, kind }))
    }

    pub fn roles(&self) -> ColumnRoles {
        ColumnRoles {
            targets: self.target.concat(),
            features: self.features.as_ref().map(|names| names.concat()),
            ignore: self.ignore.concat(),
            categorical: self.categorical.concat(),
            numeric: self.numeric.concat(),
            row_weights: self.row_weights.clone(),
            offset: self.offset(),
            ..ColumnRoles::default()
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, ValueEnum)]
enum FileFormat {
    /// Cells between commas or any other separator
    #[value(aliases = ["tsv", "text"])]
    Csv,
    /// A label, then index:value pairs
    #[value(alias = "svm")]
    Libsvm,
    /// A Parquet file
    Parquet,
    /// An Arrow IPC file or stream
    #[value(aliases = ["feather", "ipc"])]
    Arrow,
    /// An Excel workbook
    Xlsx,
}

#[derive(Debug, Clone, Copy, PartialEq, ValueEnum)]
enum Order {
    Dmy,
    Mdy,
    Ymd,
}

#[derive(Debug, Clone, Copy, PartialEq, ValueEnum)]
enum Mark {
    #[value(aliases = [".", "dot"])]
    Point,
    #[value(alias = ",")]
    Comma,
}

#[derive(Debug, Clone, Copy, PartialEq, ValueEnum)]
enum Case {
    Merge,
    Keep,
}

#[derive(Debug, Clone, Copy, PartialEq, ValueEnum)]
enum TotalsRow {
    Drop,
    Keep,
}

#[derive(Debug, Clone, Copy, PartialEq, ValueEnum)]
enum QuoteMark {
    /// It opens a quoted cell, even one whose lines look like rows
    Cells,
    /// It is a character like any other
    Text,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Reading the table")]
pub struct TableArgs {
    /// The kind of file [default: by its first bytes, or its extension]
    #[arg(long, ignore_case = true)]
    format: Option<FileFormat>,
    /// A workbook's sheet, by name or number [default: the first visible one that has the columns]
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
    /// The character between cells, or tab [default: worked out]
    #[arg(long, value_name = "CHAR", value_parser = parse::delimiter)]
    delimiter: Option<u8>,
    /// The decimal mark [default: worked out]
    #[arg(long, value_name = "MARK")]
    decimal: Option<Mark>,
    /// The order of day, month and year in 01/02/2021 [default: worked out]
    #[arg(long, value_name = "ORDER", ignore_case = true)]
    date_order: Option<Order>,
    /// The zone that times are in, or are moved into, such as Europe/Berlin [default: the file's or the model's]
    #[arg(long, value_name = "ZONE", allow_hyphen_values = true)]
    time_zone: Option<Zone>,
    /// The text encoding, such as windows-1252 [default: UTF-8, or by byte-order mark]
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,
    /// The lines above the header [default: worked out]
    #[arg(long, value_name = "N")]
    skip_rows: Option<usize>,
    /// The table has no header: its columns are column1, column2, …
    #[arg(long)]
    no_header: bool,
    /// More spellings of a missing cell, besides NA, N/A, #N/A, NaN, null and ?
    #[arg(long, value_name = "A,B", value_parser = parse::names, allow_hyphen_values = true)]
    missing: Vec<Names>,
    /// Only empty cells and --missing are missing: not NA, nor nines such as -999
    #[arg(long)]
    no_default_missing: bool,
    /// What a quote mark at the start of a cell means
    #[arg(long, value_name = "RULE")]
    quotes: Option<QuoteMark>,
    /// What to do with levels that differ only in letter case or a final full stop
    #[arg(long, value_name = "RULE")]
    level_case: Option<Case>,
    /// What to do with rows that look like totals
    #[arg(long, value_name = "RULE")]
    totals: Option<TotalsRow>,
}

impl TableArgs {
    pub fn options(&self) -> ReadOptions {
        let mut options = self.options_for_a_model();
        if !self.no_default_missing {
            options.missing.splice(..0, ReadOptions::default().missing);
        }
        options
    }

    /// Without the usual spellings of a missing cell: a model brings its own.
    pub fn options_for_a_model(&self) -> ReadOptions {
        ReadOptions {
            format: self.format.map(|format| match format {
                FileFormat::Csv => Format::Delimited,
                FileFormat::Libsvm => Format::Libsvm,
                FileFormat::Parquet => Format::Parquet,
                FileFormat::Arrow => Format::Arrow,
                FileFormat::Xlsx => Format::Xlsx,
            }),
            sheet: self.sheet.clone(),
            date_order: self.date_order.map(|order| match order {
                Order::Dmy => DateOrder::DayFirst,
                Order::Mdy => DateOrder::MonthFirst,
                Order::Ymd => DateOrder::YearFirst,
            }),
            time_zone: self.time_zone.clone(),
            delimiter: self.delimiter,
            decimal: self
                .decimal
                .map(|mark| if mark == Mark::Point { Decimal::Point } else { Decimal::Comma }),
            encoding: self.encoding.clone(),
            skip_rows: self.skip_rows,
            header: !self.no_header,
            missing: self.missing.concat(),
            na_may_be_level: !self
                .missing
                .concat()
                .iter()
                .any(|spelling| spelling.eq_ignore_ascii_case("NA")),
            nines_may_be_missing: !self.no_default_missing,
            quotes: self
                .quotes
                .map(|rule| if rule == QuoteMark::Cells { Quotes::Cells } else { Quotes::Text }),
            level_case: self
                .level_case
                .map(|case| if case == Case::Merge { LevelCase::Merge } else { LevelCase::Keep }),
            totals: self
                .totals
                .map(|rule| if rule == TotalsRow::Drop { Totals::Drop } else { Totals::Keep }),
            memory: None,
        }
    }
}
