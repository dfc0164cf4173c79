//! A way to end a job early, from another thread.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::DataError;

/// A signal that its clones share. Once it is given, reading a table or passing over a dataset
/// that heeds it fails with [`DataError::Stopped`].
#[derive(Debug, Clone, Default)]
pub struct Stop(Arc<AtomicBool>);

impl Stop {
    /// Gives the signal.
    pub fn request(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// Lets work go on.
    ///
    /// # Errors
    /// [`DataError::Stopped`], if the signal has been given.
    pub fn check(&self) -> Result<(), DataError> {
        if self.0.load(Ordering::Relaxed) { Err(DataError::Stopped) } else { Ok(()) }
    }
}
