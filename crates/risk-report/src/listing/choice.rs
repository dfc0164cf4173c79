//! Which rows of a weight table are listed, when there is no room for all.

use std::collections::BTreeSet;

use risk_fit::{Entry, WeightRow};

use super::Explanation;
use crate::numbers::counted;

/// The values at which a curve is listed, besides its base.
const CURVE_VALUES: usize = 4;

/// Rows that are listed together or not at all, and how far they move the scores.
struct Candidate {
    rows: Vec<usize>,
    size: f64,
}

fn is_value(row: &WeightRow) -> bool {
    matches!(row.entry(), Some(Entry::Value(_)))
}

impl Explanation<'_> {
    /// The positions of about the `most` rows of `table` that matter most, with their bases, the strongest
    /// column's first. Then what that leaves out.
    pub(super) fn strongest(self, table: &[WeightRow], most: usize) -> (Vec<usize>, Vec<String>) {
        let mut candidates = self.candidates(table);
        candidates.sort_by(|a, b| b.size.total_cmp(&a.size));
        let mut chosen = BTreeSet::new();
        for candidate in candidates.iter().filter(|candidate| candidate.size > 0.0) {
            if chosen.len() < most {
                chosen.extend(&candidate.rows);
            }
        }
        let columns: BTreeSet<usize> =
            chosen.iter().filter_map(|&row: &usize| table[row].column()).collect();
        let is_listed =
            |row: &WeightRow| row.column().is_some_and(|column| columns.contains(&column));
        chosen.extend((0..table.len()).filter(|&row| table[row].is_base && is_listed(&table[row])));

        let left_out =
            || candidates.iter().filter(|candidate| !chosen.contains(&candidate.rows[0]));
        let mut omissions = Vec::new();
        for (count, which) in [
            (left_out().filter(|candidate| candidate.size > 0.0).count(), "with smaller weights"),
            (left_out().filter(|candidate| candidate.size == 0.0).count(), "at zero"),
        ] {
            if count > 0 {
                omissions.push(format!("{} {which}", counted(count, "feature")));
            }
        }
        if table.iter().any(|row| is_value(row) && is_listed(row) && !self.is_band(row)) {
            omissions.push("the curves' other values".to_owned());
        }
        if table.iter().any(|row| row.together().is_some()) {
            omissions.push("the interactions".to_owned());
        }

        let ranked = candidates.iter().flat_map(|candidate| &candidate.rows);
        let mut rows: Vec<usize> = ranked.copied().filter(|row| chosen.contains(row)).collect();
        rows.sort_by_cached_key(|&row| {
            let own = &table[row];
            (
                self.rank(own.column()).unwrap_or(usize::MAX),
                own.column(),
                !own.is_base || is_value(own),
            )
        });
        (rows, omissions)
    }

    fn is_band(self, row: &WeightRow) -> bool {
        let encoding = self.model.encoding();
        row.column().is_some_and(|column| encoding.bands(encoding.columns[column].name()).is_some())
    }

    /// The place of `column` among the importances.
    fn rank(self, column: Option<usize>) -> Option<usize> {
        let name = self.model.encoding().columns[column?].name();
        self.importances.iter().position(|importance| importance.name == name)
    }

    /// A few values of each curve, and each row that has a feature of its own.
    fn candidates(self, table: &[WeightRow]) -> Vec<Candidate> {
        let sizes =
            self.model
                .standardised_weights()
                .fold_axis(ndarray::Axis(0), 0.0, |size, w| w.abs().max(*size));
        let is_same_curve = |a: &usize, b: &usize| {
            is_value(&table[*a]) && is_value(&table[*b]) && table[*a].column() == table[*b].column()
        };
        let mut candidates = Vec::new();
        for rows in Vec::from_iter(0..table.len()).chunk_by(is_same_curve) {
            let first = &table[rows[0]];
            if let Some(feature) = first.feature {
                candidates.push(Candidate { rows: rows.to_vec(), size: sizes[feature] });
            } else if is_value(first) {
                // The middles of equal stretches, since the ends have few rows.
                let middle =
                    |stretch: usize| rows[(2 * stretch + 1) * rows.len() / (2 * CURVE_VALUES)];
                let mut listed: BTreeSet<usize> = (0..CURVE_VALUES).map(middle).collect();
                listed
                    .extend(rows.iter().filter(|&&row| table[row].is_base || self.is_band(first)));
                let size =
                    self.rank(first.column()).map_or(0.0, |rank| self.importances[rank].size());
                candidates.push(Candidate { rows: Vec::from_iter(listed), size });
            }
        }
        candidates
    }
}
