//! Any bytes are either read as a table, consistently, or refused.
#![no_main]

use std::io::Cursor;

use risk_data::split::Line;
use risk_data::table::RowRequest;
use risk_data::{
    CellType, ColumnRoles, DataError, Dataset, Input, LevelCase, ReadOptions, Splitting, Totals,
    read_rows,
};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((&choices, text)) = bytes.split_first() else { return };
    let has = |bit: u8| choices >> bit & 1 == 1;
    let input = || Input::from_reader(Cursor::new(text.to_vec()));
    let options = ReadOptions {
        skip_rows: has(0).then_some(1),
        level_case: has(1).then_some(LevelCase::Merge),
        totals: has(2).then_some(Totals::Drop),
        ..ReadOptions::default()
    };
    let (row_weights, group) = (has(4).then(|| "w".into()), has(5).then(|| "g".into()));
    if let Ok((dataset, _)) = Dataset::read(
        input(),
        &ColumnRoles { row_weights, group, ..ColumnRoles::target("y") },
        &options,
    ) {
        dataset.set_streamed(has(3)).unwrap();
        let arrays = dataset.all().to_arrays().unwrap();
        assert_eq!(arrays.x.dim(), (dataset.rows(), dataset.schema().features()));
        assert!(
            arrays.y.iter().all(|y| y.is_finite()) && !arrays.x.iter().any(|x| x.is_infinite())
        );
        let mut rows = 0;
        let count = |line: Line| {
            rows += usize::from(matches!(line, Line::Row(_, Some(_))));
            Ok::<(), DataError>(())
        };
        if let Ok((split, _)) = dataset.split(Splitting::SIXTY_TWENTY_TWENTY, 0) {
            split.for_each_line(count).unwrap();
            assert_eq!(rows, dataset.rows());
        }
    }
    let request = RowRequest {
        has_index_zero: has(5).then_some(has(4)),
        percentages: vec![(0, [0.0, 100.0])],
        columns: vec![("y", if has(6) { CellType::Text } else { CellType::Number(None) })],
        features: usize::from(has(3)),
        kept: if has(5) { vec!["g"] } else { vec![] },
        is_sparse: has(4),
        is_labelled: has(7),
    };
    let _ = read_rows(input(), &request, &options, |block| {
        (0..block.rows()).for_each(|row| {
            drop(std::hint::black_box((
                block.value(row, 0),
                block.place(row),
                block.kept(row).collect::<String>(),
            )))
        });
        Ok::<(), DataError>(())
    });
});
