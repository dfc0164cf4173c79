//! The order in which a column's levels are drawn.

use ndarray::Array1;
use risk_data::features::{Coded, LearntColumn};
use risk_fit::Grid;

/// The largest effect first, unless the levels have an order of their own: a date's, or that of a number in each.
pub fn of(column: &LearntColumn, grid: &Grid, values: &Array1<f64>) -> Vec<usize> {
    let number_in = |&cell: &Coded| {
        let Coded::Level(level) = cell else { return Some(f64::INFINITY) };
        first_number(&column.levels()[level].name)
    };
    let mut order: Vec<usize> = (0..values.len()).collect();
    match grid.cells.iter().map(number_in).collect::<Option<Vec<f64>>>() {
        _ if column.part().is_some() => {}
        Some(numbers) => order.sort_by(|&a, &b| numbers[a].total_cmp(&numbers[b])),
        None => order.sort_by(|&a, &b| values[b].total_cmp(&values[a])),
    }
    order
}

/// The first number in the `name` of a level, or just below it for such as "<25", which goes before "25-29".
fn first_number(name: &str) -> Option<f64> {
    let (before, rest) = name.split_at(name.find(|next: char| next.is_ascii_digit())?);
    let mut parts =
        rest.split(|next: char| !next.is_ascii_digit() && !".,".contains(next)).next()?.split(',');
    // In an interval such as (100,200], the comma marks no thousands.
    let is_thousands =
        |part: &&str| !before.contains(['(', '[']) && part.find('.').unwrap_or(part.len()) == 3;
    let digits: String = parts.next().into_iter().chain(parts.take_while(is_thousands)).collect();
    let size: f64 = digits.trim_end_matches('.').parse().ok()?;
    // The dash in "zone-5" is no sign.
    let is_negative =
        before.strip_suffix(['-', '−']).is_some_and(|start| !start.ends_with(char::is_alphabetic));
    let number = if is_negative { -size } else { size };
    let before = before.to_lowercase();
    let is_below =
        ["<", "≤", "under", "below", "less", "up to"].iter().any(|word| before.contains(word));
    Some(if is_below { number.next_down() } else { number })
}

#[cfg(test)]
mod tests {
    use super::first_number;

    #[test]
    fn labels_with_numbers_are_in_their_order() {
        let lists: [&[&str]; 5] = [
            &["-10 °C", "-5 °C", "0 °C", "5 °C"],
            &["$500", "$1,000", "$10,000"],
            &["Under 25", "25-34", "Over 55"],
            &["zone-2", "zone-10"],
            &["(-1,0]", "(0,2.5]", "(2.5,200]", "(200,300]", "(300,1000]"],
        ];
        for labels in lists {
            let numbers: Vec<f64> =
                labels.iter().map(|label| first_number(label).unwrap()).collect();
            assert!(numbers.is_sorted_by(|a, b| a < b), "{numbers:?}");
        }
    }
}
