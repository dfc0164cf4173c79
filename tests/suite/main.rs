//! Tests that span the library crates, in one binary so that it links once.

mod accuracy;
mod bad_input;
mod columns;
mod dates;
mod defaults;
mod exact_values;
mod forms;
mod gradients;
mod habits;
mod libsvm;
mod limits;
mod losses;
mod metrics;
mod moments;
mod optimality;
mod own_penalty;
mod references;
mod saved_models;
mod sources;
mod splits;
mod step_sizes;
mod support;
mod sweeps;
mod tables;
mod terms;
