#![doc = include_str!("../README.md")]

pub mod advice;
pub mod evaluation;
mod html;
pub mod json;
mod listing;
pub mod notes;
pub mod numbers;
mod summary;
mod text;
mod words;

pub use summary::Summary;
pub use text::{Page, inert};
