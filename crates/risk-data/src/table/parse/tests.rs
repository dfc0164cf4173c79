//! The parallel reader against a plain sequential `csv` read.

use rand::Rng;

use super::chunks::Chunks;
use super::plan::{Kind, Plan};
use crate::random::stream;
use crate::table::sniff::layout::Layout;
use crate::{DataError, ReadOptions};

fn plan(slots: Vec<(usize, Kind)>, kept: Vec<usize>) -> Plan {
    let names = ["a", "b", "c"].map(String::from).into();
    let layout = Layout::bare(crate::Format::Delimited, names);
    let options = ReadOptions { decimal: Some(crate::Decimal::Point), ..ReadOptions::default() };
    Plan {
        kept,
        refuses_stray_quotes: false,
        keeps_places: true,
        batch_bytes: 100,
        ..Plan::new(&layout, &options, slots)
    }
}

/// The values, the kept cells and each row's line.
fn read_in_chunks(
    text: &str,
    plan: &Plan,
    chunk_bytes: usize,
) -> (Vec<f64>, Vec<String>, Vec<usize>) {
    let (mut values, mut kept, mut lines) = (Vec::new(), Vec::new(), Vec::new());
    let chunks = Chunks::new(Box::new(std::io::Cursor::new(text.to_owned())), chunk_bytes);
    let visited = chunks.for_each_block(plan, |block| {
        lines.extend(block.places.iter().map(|(line, _)| block.lines_before + line));
        values.extend(block.values);
        kept.extend(block.kept);
        Ok::<(), DataError>(())
    });
    visited.unwrap();
    (values, kept, lines)
}

fn read_in_sequence(text: &str) -> Vec<String> {
    let mut reader = csv::ReaderBuilder::new().has_headers(false).from_reader(text.as_bytes());
    reader
        .records()
        .flat_map(|row| row.unwrap().iter().map(|cell| cell.trim().to_owned()).collect::<Vec<_>>())
        .collect()
}

#[test]
fn quotes_and_line_breaks_may_fall_on_any_chunk_boundary() {
    let cells = [
        "x",
        "é",
        "",
        "a\"b",
        "\"a,b\"",
        "\"a\nb\"",
        "\"a\r\n\r\nb\"",
        "\"\"\"\"",
        "\"q\"\",\n\"",
        "\"a\"b",
        "5\"",
    ];
    let plan = plan(vec![(0, Kind::Number)], vec![0, 1, 2]);
    for seed in 0..150 {
        let (mut random, mut text, mut lines) = (stream(seed, 0), String::new(), Vec::new());
        for row in 0..random.random_range(1..40) {
            lines.push(1 + text.replace("\r\n", "\n").matches(['\n', '\r']).count());
            let [b, c] = [0; 2].map(|_| cells[random.random_range(0..cells.len())]);
            text += &format!(
                "{row},{b},{c}{}",
                ["\n", "\r\n", "\r", "\n\n"][random.random_range(0..4)]
            );
        }
        let text = if seed % 2 == 0 { &text } else { text.trim_end() };
        for chunk_bytes in [1, 2, 3, 5, 17, 64, 1 << 16] {
            let (_, cells, found_lines) = read_in_chunks(text, &plan, chunk_bytes);
            assert_eq!(
                (cells, &found_lines),
                (read_in_sequence(text), &lines),
                "seed {seed}, chunks of {chunk_bytes}"
            );
        }
    }
}

#[test]
fn the_short_cut_reads_mixed_rows_as_csv_does() {
    let cells = [
        "x",
        " é ",
        "",
        "\"a,b\"",
        "\" q \"",
        "a\"b",
        " \"p\" ",
        "\"\"",
        "\"a\"\"b\"",
        "\"a\"b",
        "\"a\nb\"",
        "NA",
        "7",
        "\u{a0}w",
    ];
    let numbers = ["1.5", "", "NA", " 2 ", "\"3\"", "007", "4x", "-0.12345678901234567", "1e3"];
    let slots = || vec![(0, Kind::Text), (1, Kind::Number), (2, Kind::Text)];
    let mut random = stream(0, 0);
    let mut pick = |from: &[&'static str]| from[random.random_range(0..from.len())];
    let text: String = (0..5000)
        .map(|_| {
            format!("{},{},{}{}", pick(&cells), pick(&numbers), pick(&cells), pick(&["\n", "\r\n"]))
        })
        .collect();
    // Keeping a column rules the short cut out.
    let [quick, slow] = [Vec::new(), vec![0]].map(|kept| {
        let (values, _, lines) = read_in_chunks(&text, &plan(slots(), kept), 4096);
        (values.into_iter().map(f64::to_bits).collect::<Vec<_>>(), lines)
    });
    assert!(quick == slow);
}

#[test]
fn the_short_cut_for_numbers_rounds_as_the_standard_library_does() {
    let mut random = stream(0, 0);
    let mut cell = || {
        let value = random.random_range(-1.0..1.0) * 10_f64.powi(random.random_range(-6..19));
        match random.random_range(0..30) {
            24 => format!("{value}"),
            20 => format!("{value:e}"),
            21 => format!("{value:+}"),
            22 => format!("\"{value}\""),
            23 => format!("{value:.0}."),
            decimals => format!("{value:.decimals$}"),
        }
    };
    let text: String =
        (0..200_000).map(|_| format!("{},{},{}\n", cell(), cell(), cell())).collect();
    let expected: Vec<f64> =
        read_in_sequence(&text).iter().map(|cell| cell.parse().unwrap()).collect();
    let plan = plan((0..3).map(|column| (column, Kind::Number)).collect(), Vec::new());
    assert!(read_in_chunks(&text, &plan, 4096).0 == expected);
}
