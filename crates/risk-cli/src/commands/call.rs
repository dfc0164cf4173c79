//! Who asked for a job that trains, and what it hands back.

use risk_data::{Input, Stop};
use risk_fit::Model;
use serde_json::Value;

use crate::failure::Failure;
use crate::terminal;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Audience {
    Text,
    Json,
    /// A caller in the same process, who gets every form and sees nothing printed.
    Caller,
}

pub struct Call {
    /// What runs the job again.
    pub command: String,
    pub audience: Audience,
    /// Rows to read in place of the file.
    pub table: Option<Input>,
    pub stop: Stop,
}

/// A job's results, in the forms that its audience wants.
#[derive(Default)]
pub struct Finished {
    pub text: Option<String>,
    pub json: Option<Value>,
    pub report: Option<String>,
    pub model: Option<Model>,
    pub notices: Vec<String>,
    /// Whether a file went to standard output, so that the text must go to standard error.
    pub is_stdout_taken: bool,
}

impl Finished {
    pub fn print(self) -> Result<(), Failure> {
        match (&self.json, &self.text) {
            (Some(json), _) => terminal::print_json(json)?,
            (None, Some(text)) if self.is_stdout_taken => terminal::print_aside(text),
            (None, text) => terminal::print(text.as_deref().unwrap_or_default())?,
        }
        terminal::notices(&self.notices);
        Ok(())
    }
}
