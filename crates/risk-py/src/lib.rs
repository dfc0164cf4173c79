//! `riskfit._native`: conversions between Python's values and the risk crates. It works out no number itself.

mod cluster;
mod jobs;
mod model;
mod rows;
mod runner;
mod settings;
mod table;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::cluster::{Packer, merge_answers, sum_blocks};
    #[pymodule_export]
    use crate::jobs::{check, command, fit, sweep, sweep_table};
    #[pymodule_export]
    use crate::model::Model;
    #[pymodule_export]
    use crate::runner::{NotFiniteError, Runner, TooLargeError};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
