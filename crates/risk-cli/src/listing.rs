//! The table of a model's weights, as the terminal and the report both show it.

use std::collections::BTreeSet;

use risk_fit::{Importance, Model, WeightRow};

use crate::numbers::{Style, amount, counted, grouped};
use crate::words;

/// Past this many outputs, a feature gets the classes that it matters most in, and not a weight for each.
const LISTED_OUTPUTS: usize = 5;

/// A class is named if the feature's weight there is at least this share of its largest, up to so many.
const TELLING_SHARE: f64 = 0.4;
const NAMED_CLASSES: usize = 2;

/// What explains a model, beside the model itself.
#[derive(Clone, Copy)]
pub struct Explanation<'a> {
    pub model: &'a Model,
    pub importances: &'a [Importance],
    /// For each feature, the share of a sweep's folds that kept it.
    pub kept_shares: Option<&'a [f64]>,
}

pub struct Listing {
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
    /// What its columns mean, where that needs saying, and what is left out.
    pub remarks: Vec<String>,
}

impl Explanation<'_> {
    /// The `most` largest weights, column by column, or with no limit every weight in order.
    pub fn listing(self, most: Option<usize>) -> Listing {
        let model = self.model;
        let table = model.weight_table();
        let most =
            most.filter(|&most| model.features().len() > most || !model.term_features().is_empty());
        let (features, omissions) = match most {
            Some(most) => self.strongest(&table[1..], most),
            None => ((0..model.features().len()).collect(), Vec::new()),
        };
        let rows: Vec<&WeightRow> = features.iter().map(|feature| &table[1 + feature]).collect();
        let mut names: Vec<String> =
            features.iter().map(|&feature| model.features()[feature].clone()).collect();
        names.extend(model.settings().bias.then(|| "(bias)".to_owned()));
        let mut columns = vec![("feature".to_owned(), names)];
        let mut remarks = Vec::new();

        let standardised = model.standardised_weights();
        let weights_of = |output: usize| {
            let weights = features.iter().map(|&feature| model.weights()[[output, feature]]);
            weights.chain(model.settings().bias.then(|| model.bias()[output])).collect::<Vec<f64>>()
        };
        match model.outputs() {
            [_] => {
                columns.push(("weight".to_owned(), written(&weights_of(0), 5)));
                if let Some(ratio) = words::ratio_name(model) {
                    columns.push((ratio.to_owned(), self.ratios(&rows)));
                    remarks.push(self.ratio_remark(ratio, &rows));
                } else {
                    let sizes: Vec<f64> =
                        features.iter().map(|&feature| standardised[[0, feature]]).collect();
                    columns.push(("standardised".to_owned(), written(&sizes, 3)));
                }
            }
            outputs
                if outputs.len() > LISTED_OUTPUTS
                    && model.classes().is_some()
                    && most.is_some() =>
            {
                for (title, sign) in [("points to", 1.0), ("points away from", -1.0)] {
                    let named = |&feature: &usize| {
                        telling_classes(outputs, (sign * &standardised.column(feature)).to_vec())
                    };
                    columns.push((title.to_owned(), features.iter().map(named).collect()));
                }
                remarks.push(
                    "A class is named where a larger value of the feature matters most.".to_owned(),
                );
            }
            outputs => {
                let weights: Vec<Vec<f64>> = (0..outputs.len()).map(weights_of).collect();
                let style = Style::of(weights.concat(), 5);
                let cells = weights
                    .into_iter()
                    .map(|weights| weights.into_iter().map(|weight| style.write(weight)).collect());
                columns.extend(outputs.iter().cloned().zip(cells));
            }
        }
        if model.has_ratios() && rows.iter().any(|row| row.level.is_some()) {
            columns.push((
                "rows".to_owned(),
                rows.iter().map(|row| row.rows.map(grouped).unwrap_or_default()).collect(),
            ));
            if let Some(name) = words::amount_name(model) {
                let style = Style::of_counts(rows.iter().filter_map(|row| row.amount));
                columns.push((
                    name.to_owned(),
                    rows.iter()
                        .map(|row| row.amount.map(|amount| style.write(amount)).unwrap_or_default())
                        .collect(),
                ));
            }
        }
        if let Some(shares) = self.kept_shares {
            columns.push((
                "kept".to_owned(),
                features
                    .iter()
                    .map(|&feature| format!("{:.0}%", 100.0 * shares[feature]))
                    .collect(),
            ));
            remarks
                .push("\"Kept\" is the share of the folds whose fit kept the feature.".to_owned());
        }
        remarks.extend(
            (!omissions.is_empty())
                .then(|| format!("Not shown: {}; see --all-weights.", omissions.join(", "))),
        );
        let row = |row: usize| {
            columns.iter().map(|(_, cells)| cells.get(row).cloned().unwrap_or_default()).collect()
        };
        let rows = (0..columns[0].1.len()).map(row).collect();
        Listing { header: columns.into_iter().map(|(title, _)| title).collect(), rows, remarks }
    }

    /// The `most` features with the largest standardised weights, with the levels that they are measured
    /// against, the strongest column's first. Then what that leaves out.
    fn strongest(self, table: &[WeightRow], most: usize) -> (Vec<usize>, Vec<String>) {
        let (model, terms) = (self.model, self.model.term_features());
        let sizes = model
            .standardised_weights()
            .fold_axis(ndarray::Axis(0), 0.0, |size, w| w.abs().max(*size));
        let is_used =
            |&feature: &usize| model.weights().column(feature).iter().any(|&weight| weight != 0.0);
        let mut features: Vec<usize> =
            (0..terms.start).chain(terms.end..sizes.len()).filter(is_used).collect();
        let used = features.len();
        features.sort_by(|&a, &b| sizes[b].total_cmp(&sizes[a]));
        features.truncate(most);
        let columns: BTreeSet<usize> =
            features.iter().filter_map(|&feature| table[feature].column).collect();
        let is_wanted = |&feature: &usize| {
            let row = &table[feature];
            model.has_ratios()
                && row.is_reference
                && row.column.is_some_and(|column| columns.contains(&column))
                && !features.contains(&feature)
        };
        let references: Vec<usize> = (0..terms.start).filter(is_wanted).collect();
        features.splice(..0, references);
        features.sort_by_cached_key(|&feature| {
            let name = table[feature].column.map(|column| model.encoding().columns[column].name());
            let rank = name.and_then(|name| {
                self.importances.iter().position(|importance| importance.name == name)
            });
            (rank.unwrap_or(usize::MAX), !(model.has_ratios() && table[feature].is_reference))
        });

        let smaller = used - features.iter().filter(|feature| is_used(feature)).count();
        let zero = sizes.len() - terms.len() - smaller - features.len();
        let omitted = [
            (smaller, "with smaller weights"),
            (terms.len(), "of curves and interactions"),
            (zero, "at zero"),
        ];
        let omitted = omitted.into_iter().filter(|&(count, _)| count > 0);
        (
            features,
            omitted
                .map(|(count, which)| format!("{} {which}", counted(count, "feature")))
                .collect(),
        )
    }

    /// e to the power of each row's change. A number's is for a round step that suits its spread.
    fn ratios(self, rows: &[&WeightRow]) -> Vec<String> {
        let standardised = self.model.standardised_weights();
        let step = |row: &WeightRow| {
            let is_number = row.column.is_some() && row.level.is_none() && !row.is_missing;
            let spread = row
                .feature
                .filter(|_| is_number)
                .map(|feature| standardised[[0, feature]] / row.changes[0]);
            spread
                .filter(|spread| spread.is_normal() && !(0.3..30.0).contains(spread))
                .map_or(1.0, |spread| 10_f64.powf(spread.log10().floor()))
        };
        let ratios = rows.iter().map(|row| (row.changes[0] * step(row)).exp());
        let style = Style::of(ratios.clone(), 4);
        let cells = rows.iter().zip(ratios).map(|(row, ratio)| match step(row) {
            _ if row.is_reference => "base".to_owned(),
            1.0 => style.write(ratio),
            step => format!(
                "per {}: {}",
                amount(step, 1).trim_end_matches(if step < 1.0 { "0" } else { " " }),
                style.write(ratio)
            ),
        });
        cells.collect()
    }

    fn ratio_remark(self, ratio: &str, rows: &[&WeightRow]) -> String {
        let model = self.model;
        let what = if model.classes().is_some() {
            format!("the odds of {}", model.outputs()[0])
        } else {
            "the prediction".to_owned()
        };
        let levels = if rows.iter().any(|row| row.level.is_some()) {
            ", or against its column's most common level (base)"
        } else {
            ""
        };
        let terms = if model.term_features().is_empty() {
            ""
        } else {
            " Curves and interactions come on top."
        };
        format!("Each {ratio} multiplies {what}, for one more unit of a number{levels}.{terms}")
    }
}

fn written(values: &[f64], digits: usize) -> Vec<String> {
    let style = Style::of(values.iter().copied(), digits);
    values.iter().map(|&value| style.write(value)).collect()
}

/// The `classes` whose `weights` are positive and among the largest.
fn telling_classes(classes: &[String], weights: Vec<f64>) -> String {
    let largest = weights.iter().fold(0.0, |largest, weight| weight.abs().max(largest));
    let mut telling: Vec<usize> =
        (0..weights.len()).filter(|&class| weights[class] > TELLING_SHARE * largest).collect();
    telling.sort_by(|&a, &b| weights[b].total_cmp(&weights[a]));
    let named: Vec<&str> =
        telling.iter().take(NAMED_CLASSES).map(|&class| &*classes[class]).collect();
    let more =
        (telling.len() > named.len()).then(|| format!(" and {} more", telling.len() - named.len()));
    named.join(", ") + &more.unwrap_or_default()
}
