//! What a job did unasked or noticed, each with the setting that changes it.

mod reading;
mod results;
mod splitting;

use risk_fit::spec::Dialect;

pub(crate) use reading::rows_left_out;
pub use reading::{of_job, of_reading};
pub(crate) use results::of_decisions;
pub use results::{of_dispersion, of_guesses, of_points, of_subjects, of_times, of_unseen};
pub(crate) use splitting::of_sweep;
pub use splitting::{of_notice, of_split};

/// Something that a reader should know.
#[derive(Debug, Clone)]
pub struct Note {
    /// What happened and why. It names no setting.
    pub fact: String,
    /// What whoever ran the job can do about it, as [templates](Dialect::spell).
    pub tips: &'static [&'static str],
}

impl Note {
    /// A note with no tip.
    pub fn new(fact: impl ToString) -> Self {
        Self::with_tips(fact, &[])
    }

    /// A note that says what to do.
    pub fn with_tips(fact: impl ToString, tips: &'static [&'static str]) -> Self {
        Self { fact: fact.to_string(), tips }
    }
}

/// Each of `notes`, with those of its tips that `dialect` has the settings for.
pub fn spelt(notes: &[Note], dialect: &dyn Dialect) -> Vec<String> {
    let mut sentences = Vec::new();
    for note in notes {
        let mut clauses = vec![note.fact.clone()];
        clauses.extend(note.tips.iter().filter_map(|tip| dialect.spell(tip)));
        sentences.push(clauses.join("; "));
    }
    sentences
}
