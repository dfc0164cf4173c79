//! `riskfit._native`: conversions between Python's values and the risk crates. It works out no number itself.

mod census;
mod cluster;
mod decisions;
mod dialect;
mod errors;
mod explain;
mod jobs;
mod matrix;
mod model;
mod rows;
mod runner;
mod spec;
mod survival;
mod table;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::census::{are_copies, compared_rows, deal, event_among, fold_starts, survey_dates};
    #[pymodule_export]
    use crate::cluster::{Packer, answer_bytes, merge_answers, run_errand, sum_blocks};
    #[pymodule_export]
    use crate::decisions::{
        card, drift, effect_records, evaluate, to_sql, to_tables, transform, weight_records,
    };
    #[pymodule_export]
    use crate::dialect::Caller;
    #[pymodule_export]
    use crate::explain::{explain, explanation_header};
    #[pymodule_export]
    use crate::jobs::{Found, command, solve, sweep_table};

    #[pymodule_export]
    use crate::errors::NotFiniteError;
    #[pymodule_export]
    use crate::model::Model;
    #[pymodule_export]
    use crate::runner::Runner;
    #[pymodule_export]
    use crate::spec::{Spec, losses};
    #[pymodule_export]
    use crate::survival::{concordance, survival};

    #[pymodule_export]
    const SAMPLED_TIMES: usize = risk_data::split::SAMPLED_TIMES;
    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
