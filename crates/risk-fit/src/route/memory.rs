//! What a job will hold at once, worked out before it holds it.

use risk_data::Subset;
use risk_grad::Form;

use crate::{Estimator, FitError};

/// Work is spread over threads only as far as its copies fit in this.
const PARALLEL_BYTES: usize = 384 << 20;

/// The program itself, its threads and its small buffers.
const BASE_BYTES: usize = 12 << 20;

/// Streaming cannot do with much less, so it may take this whatever the limit.
const STREAMING_BYTES: usize = 32_000_000;

/// How much work may be in memory at once. It never changes a result.
#[derive(Debug, Clone, Copy)]
pub(super) struct AtOnce {
    pub(super) summaries: usize,
    pub(super) solves: usize,
}

pub(super) fn for_moments(rows: &Subset, folds: usize, form: Form) -> Result<AtOnce, FitError> {
    let schema = rows.dataset().schema();
    let width = schema.features() + schema.targets.len();
    let summary =
        |rows: usize| 8 * width * if form == Form::Gram { width } else { width.min(rows) };
    let parts = (folds + 1) * summary(rows.rows().div_ceil(folds.max(1)));

    let path = if folds == 0 { 0 } else { 4 * 100 * 8 * width * schema.targets.len() };
    // A decomposition holds a few matrices of the summary's size, and fewer if it is wide.
    let solve = summary(rows.rows()) * if width > 4 * rows.rows() { 3 } else { 9 } + path;
    let spare = spare(rows, parts, solve, STREAMING_BYTES)?.min(PARALLEL_BYTES);
    let in_flight = 8 * rayon::current_num_threads();
    Ok(AtOnce {
        summaries: (spare / summary(rows.rows()).max(1 << 20)).clamp(1, in_flight),
        solves: (spare / solve).max(1),
    })
}

/// How many of `folds` fits may hold their rows at once.
pub(crate) fn for_rows(
    estimator: &Estimator,
    rows: &Subset,
    folds: usize,
) -> Result<usize, FitError> {
    let schema = rows.dataset().schema();
    let (features, outputs) = (schema.features(), estimator.outputs(schema).len());
    let parameters = (outputs * (features + 1)).min(6000);
    let matrices = 3 * parameters.min(rows.rows() * outputs).pow(2);
    // Smooth fits may copy the features once more, to standardise or rotate them.
    let copies = if estimator.l1_ratio > 0.0 && features > rows.rows() { 1 } else { 2 };
    let path = if folds == 0 { 0 } else { 100 * outputs * features };
    let fit = 8 * (rows.rows() * (copies * features + 8 * outputs) + matrices + path);
    // With a second fit at hand, no core waits while the first copies its rows.
    Ok((spare(rows, 0, fit, 0)?.min(PARALLEL_BYTES.max(2 * fit)) / fit).max(1))
}

/// The bytes for work in parallel beside `fixed` ones, which must be at least one `unit`.
fn spare(
    rows: &Subset,
    fixed: usize,
    unit: usize,
    always_allowed: usize,
) -> Result<usize, FitError> {
    let Some((limit, held)) = rows.dataset().memory() else { return Ok(usize::MAX) };
    let taken = BASE_BYTES + held + rows.dataset().streaming_bytes() + fixed;
    if taken + unit > limit.max(always_allowed) {
        return Err(FitError::NeedsMemory { needed: taken + unit, limit });
    }
    Ok(limit.saturating_sub(taken))
}
