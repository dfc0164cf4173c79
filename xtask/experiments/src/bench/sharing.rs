//! Gives the peers a workload's rows, folds and λ, as files of raw little-endian `f64`.

use std::path::Path;

use ndarray::{Array2, Axis};
use risk_data::{
    ColumnRoles, DataError, Dataset, Input, Offset, OffsetKind, Part, ReadOptions, Splitting,
};

use super::tables::Table;
use super::workloads::{Task, Workload};
use crate::Result;

pub fn read(file: &Path) -> Result<Dataset<'static>> {
    let is_libsvm = file.extension().is_some_and(|extension| extension == "svm");
    let mut roles = if is_libsvm { ColumnRoles::default() } else { ColumnRoles::target("y") };
    let is_claims =
        file.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"claims"));
    roles.offset =
        is_claims.then(|| Offset { column: "years".to_owned(), kind: OffsetKind::Exposure });
    Ok(Dataset::read(Input::open(file)?, &roles, &ReadOptions::default())?.0)
}

/// Standardised before any clock starts, so that peers which do not standardise solve the same problem.
pub fn standardised(x: Array2<f64>) -> Array2<f64> {
    let (means, deviations) = (x.sum_axis(Axis(0)) / x.nrows() as f64, x.std_axis(Axis(0), 0.0));
    (x - means) / deviations
}

pub fn share(workload: &Workload, file: &Path, lambdas: &[f64], folder: &Path) -> Result {
    let write = |name: &str, values: &[f64]| -> Result {
        let path = folder.join(format!("{name}.f64"));
        std::fs::write(
            &path,
            values.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<u8>>(),
        )?;
        // Writing it back later would disturb a timing.
        Ok(std::fs::File::open(path)?.sync_all()?)
    };
    let mut dataset = read(file)?;
    if matches!(workload.table, Table::Dense { classes: 1.., .. } | Table::Real("classes")) {
        dataset = dataset.with_classes()?;
    }
    let parts = dataset.split(Splitting::Folds { folds: 5, test: 0.0 }, 0)?.0.parts()?;
    let fold = |part: Part| if let Part::Fold(fold) = part { f64::from(fold) } else { f64::NAN };
    write("folds", &parts.into_iter().map(fold).collect::<Vec<_>>())?;
    write("lambdas", lambdas)?;
    if matches!(workload.task, Task::Process) {
        return Ok(());
    }
    let [mut numbers, mut codes, mut indices, mut values, mut targets, mut offsets] =
        [const { Vec::new() }; 6];
    dataset.all().for_each_row(|batch, row| {
        numbers.extend(batch.numbers.row(row));
        codes.extend(batch.codes_of(row).iter().copied().map(f64::from));
        indices.extend(batch.sparse.row(row).map(|(index, _)| f64::from(index)));
        values.extend(batch.sparse.row(row).map(|(_, value)| value));
        targets.push(batch.targets[[row, 0]]);
        offsets.push(batch.offset(row));
        Ok::<(), DataError>(())
    })?;
    let x = standardised(Array2::from_shape_vec(
        (targets.len(), numbers.len() / targets.len()),
        numbers,
    )?);
    write("x", &x.into_iter().collect::<Vec<_>>())?;
    [
        ("codes", codes),
        ("indices", indices),
        ("values", values),
        ("y", targets),
        ("offsets", offsets),
    ]
    .iter()
    .try_for_each(|(name, values)| write(name, values))
}
