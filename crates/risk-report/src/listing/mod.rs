//! The table of a model's weights, as the terminal and the report both show it.

mod choice;
mod intervals;
mod lambdas;
mod ratios;
mod records;

pub use lambdas::choices;
use risk_fit::{Effect, Entry, Importance, Model, WeightRow};

use crate::numbers::{Style, grouped};
use crate::words;
pub use records::csv_of;
use records::row_name;

/// Past this many outputs, a feature gets the classes that it matters most in, and not a weight for each.
const LISTED_OUTPUTS: usize = 5;

/// A class is named if the feature's weight there is at least this share of its largest, up to so many.
const TELLING_SHARE: f64 = 0.4;
const NAMED_CLASSES: usize = 2;

/// What explains a model, beside the model itself.
#[derive(Clone, Copy)]
pub struct Explanation<'a> {
    pub model: &'a Model,
    /// Its weight table.
    pub table: &'a [WeightRow],
    /// Its effects, if they are needed.
    pub effects: &'a [Effect],
    pub importances: &'a [Importance],
    /// For each feature, the share of a sweep's folds that kept it.
    pub kept_shares: Option<&'a [f64]>,
}

pub struct Listing {
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
    /// What its columns mean, where that needs saying.
    pub remarks: Vec<String>,
    /// What is left out, if anything is.
    pub omitted: Option<String>,
}

/// A title, and the cells under it.
type Column = (String, Vec<String>);

impl Explanation<'_> {
    /// The `most` largest rows of the weight table, column by column, or with no limit every row in order.
    pub fn listing(self, most: Option<usize>) -> Listing {
        let Self { model, table, .. } = self;
        let most = most.filter(|&most| table.len() > most + 1);
        let (chosen, omissions) = match most {
            Some(most) => self.strongest(table, most),
            None => (Vec::from_iter(1..table.len()), Vec::new()),
        };
        let rows: Vec<&WeightRow> = chosen.iter().map(|&row| &table[row]).collect();
        let has_bases = table.iter().any(|row| row.is_base);
        let mut names: Vec<String> = rows.iter().map(|row| row_name(model, row)).collect();
        let mut with_base = rows.clone();
        // A Cox model's constant only makes the hazard of the average row 1.
        if (has_bases || model.settings().estimator.bias) && model.baselines().is_none() {
            names.push(if has_bases { "(base)" } else { "(intercept)" }.to_owned());
            with_base.push(&table[0]);
        }
        let mut columns = vec![("feature".to_owned(), names)];
        let mut remarks = Vec::new();

        let ratio = words::ratio_name(model);
        if model.outputs().len() > LISTED_OUTPUTS && model.classes().is_some() && most.is_some() {
            columns.extend(self.telling_classes(&rows));
            remarks.push(
                "A class is named where a larger value of the feature matters most.".to_owned(),
            );
        } else {
            columns.extend(self.weights(&with_base));
        }
        if let ([_], Some(ratio)) = (model.outputs(), ratio) {
            let mut cells = ratios::cells(model, &rows);
            cells.extend(ratios::of_base(&table[0]));
            columns.push((ratio.to_owned(), cells));
            columns.extend(intervals::columns(model, &with_base));
            remarks.push(ratios::remark(model, ratio, &rows));
        } else if let [_] = model.outputs() {
            columns.extend(intervals::columns(model, &with_base));
            columns.push(self.standardised(&rows));
        }
        if has_bases && ratio.is_none() {
            remarks.push("A level's or a value's weight is against its column's base.".to_owned());
        }
        if ratio.is_some() && rows.iter().any(|row| matches!(row.entry(), Some(Entry::Level(_)))) {
            columns.extend(self.support(&rows));
        }
        if let Some(shares) = self.kept_shares {
            let kept = |row: &&WeightRow| {
                row.feature.map(|feature| format!("{:.0}%", 100.0 * shares[feature]))
            };
            columns.push((
                "kept".to_owned(),
                rows.iter().map(|row| kept(row).unwrap_or_default()).collect(),
            ));
            remarks
                .push("\"Kept\" is the share of the folds whose fit kept the feature.".to_owned());
        }
        let row = |row: usize| {
            columns.iter().map(|(_, cells)| cells.get(row).cloned().unwrap_or_default()).collect()
        };
        Listing {
            rows: (0..with_base.len()).map(row).collect(),
            header: columns.into_iter().map(|(title, _)| title).collect(),
            remarks,
            omitted: (!omissions.is_empty())
                .then(|| format!("Not shown: {}", omissions.join(", "))),
        }
    }

    /// A column for each output.
    fn weights(self, rows: &[&WeightRow]) -> Vec<Column> {
        let style = Style::of(rows.iter().flat_map(|row| row.changes.iter().copied()), 5);
        let outputs = self.model.outputs();
        let column = |output: usize| {
            let title = if outputs.len() == 1 { "weight" } else { &outputs[output] };
            let cell = |row: &&WeightRow| match row.is_base && !self.model.has_ratios() {
                true => "base".to_owned(),
                false => style.write(row.changes[output]),
            };
            (title.to_owned(), rows.iter().map(cell).collect())
        };
        (0..outputs.len()).map(column).collect()
    }

    /// Each weight times its feature's spread. A missing number's is that of its indicator alone.
    fn standardised(self, rows: &[&WeightRow]) -> Column {
        let model = self.model;
        let size = |row: &&WeightRow| {
            let feature = row.feature.filter(|_| !row.is_base)?;
            let is_flag = row.entry() == Some(Entry::Missing)
                && row.column().is_some_and(|column| model.is_by_unit(column));
            Some(
                model.scales()[feature]
                    * if is_flag { model.weights()[[0, feature]] } else { row.changes[0] },
            )
        };
        let style = Style::of(rows.iter().filter_map(size), 3);
        let cells =
            rows.iter().map(|row| size(row).map(|size| style.write(size)).unwrap_or_default());
        ("standardised".to_owned(), cells.collect())
    }

    /// The rows behind each, and their exposure or weight.
    fn support(self, rows: &[&WeightRow]) -> Vec<Column> {
        let counts = rows.iter().map(|row| row.rows.map(grouped).unwrap_or_default());
        let mut columns = vec![("rows".to_owned(), counts.collect())];
        if let Some(name) = words::amount_name(self.model) {
            let style = Style::of_counts(rows.iter().filter_map(|row| row.amount));
            let amounts = rows
                .iter()
                .map(|row| row.amount.map(|amount| style.write(amount)).unwrap_or_default());
            columns.push((name.to_owned(), amounts.collect()));
        }
        columns
    }

    /// The classes in which each row's weight is among its largest, either way.
    fn telling_classes(self, rows: &[&WeightRow]) -> [Column; 2] {
        let named = |row: &WeightRow, sign: f64| {
            let weights = sign
                * &row.feature.map_or(row.changes.view(), |feature| {
                    self.model.weights().index_axis_move(ndarray::Axis(1), feature)
                });
            let largest = weights.fold(0.0, |largest, weight| weight.abs().max(largest));
            let mut telling: Vec<usize> = (0..weights.len())
                .filter(|&class| weights[class] > TELLING_SHARE * largest)
                .collect();
            telling.sort_by(|&a, &b| weights[b].total_cmp(&weights[a]));
            let names: Vec<&str> = telling
                .iter()
                .take(NAMED_CLASSES)
                .map(|&class| &*self.model.outputs()[class])
                .collect();
            let more = (telling.len() > names.len())
                .then(|| format!(" and {} more", telling.len() - names.len()));
            names.join(", ") + &more.unwrap_or_default()
        };
        [("points to", 1.0), ("points away from", -1.0)].map(|(title, sign)| {
            (title.to_owned(), rows.iter().map(|row| named(row, sign)).collect())
        })
    }
}
