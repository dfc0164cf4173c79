#![doc = include_str!("../README.md")]

pub mod advice;
mod card;
pub mod columns;
mod evaluation;
pub mod export;
mod html;
pub mod json;
mod listing;
pub mod notes;
pub mod numbers;
mod stability;
mod summary;
mod text;
mod words;

pub use card::Card;
pub use evaluation::Assessment;
pub use listing::csv_of;
pub use stability::Stability;
pub use summary::Summary;
pub use text::{Page, inert};
