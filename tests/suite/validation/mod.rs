mod copies;
mod crossings;
mod ids;
mod leaks;
mod metrics;
pub mod order;
mod splits;
mod sweeps;
mod verdicts;
