//! What a job did unasked or noticed, each with the flag that changes it.

mod reading;
mod results;
mod splitting;

use std::fmt;

pub use reading::{few_values, of_reading, rows_left_out, shuffled, totals};
pub use results::{of_decisions, of_unseen};
pub use splitting::{copies, forwards, of_notice, of_sweep};

#[derive(Debug, Clone)]
pub struct Note {
    /// What happened and why, for any reader. It names no flag.
    pub fact: String,
    /// What whoever ran the job can do about it.
    pub tip: Option<String>,
}

impl Note {
    pub fn new(fact: impl ToString) -> Self {
        Self { fact: fact.to_string(), tip: None }
    }

    pub fn with_tip(fact: impl ToString, tip: impl ToString) -> Self {
        Self { fact: fact.to_string(), tip: Some(tip.to_string()) }
    }
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.tip {
            Some(tip) => write!(f, "{}; {tip}", self.fact),
            None => f.write_str(&self.fact),
        }
    }
}

/// Each of `notes` in full.
pub fn spelt(notes: &[Note]) -> Vec<String> {
    notes.iter().map(Note::to_string).collect()
}
