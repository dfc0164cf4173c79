//! Work that runs without the GIL, on threads of its own, and comes back as a result or an exception.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use risk_data::Stop;

/// Each pool with its process, since a fork's child has none of its parent's threads. It is locked only
/// while the GIL is held, and so never across a fork.
static POOLS: Mutex<Vec<(u32, Arc<ThreadPool>)>> = Mutex::new(Vec::new());

/// The threads of one job, and the signal that ends it early.
#[pyclass(frozen, module = "riskfit._native")]
pub struct Runner {
    pool: Arc<ThreadPool>,
    pub stop: Stop,
    /// The bits of the share that is done.
    done: AtomicU64,
}

#[pymethods]
impl Runner {
    #[new]
    fn new(threads: usize) -> PyResult<Self> {
        let (mut pools, process) =
            (POOLS.lock().unwrap_or_else(PoisonError::into_inner), std::process::id());
        let known = pools
            .iter()
            .find(|(owner, pool)| *owner == process && pool.current_num_threads() == threads);
        let pool = match known {
            Some((_, pool)) => Arc::clone(pool),
            None => {
                let built = ThreadPoolBuilder::new().num_threads(threads).build();
                let pool = Arc::new(built.map_err(|error| {
                    PyRuntimeError::new_err(format!("cannot start the threads: {error}"))
                })?);
                pools.push((process, Arc::clone(&pool)));
                pool
            }
        };
        Ok(Self { pool, stop: Stop::default(), done: AtomicU64::new(0) })
    }

    /// About the share of the job that is done.
    #[getter]
    fn progress(&self) -> f64 {
        f64::from_bits(self.done.load(Ordering::Relaxed))
    }

    /// Ends the job at its next pass over the rows.
    fn stop(&self) {
        self.stop.request();
    }
}

impl Runner {
    pub fn note_progress(&self, share: f64) {
        self.done.store(share.to_bits(), Ordering::Relaxed);
    }

    /// Runs `work`. A panic in it becomes a `RuntimeError`.
    pub fn run<T: Send>(
        &self,
        py: Python,
        work: impl FnOnce() -> PyResult<T> + Send,
    ) -> PyResult<T> {
        match py.detach(|| catch_unwind(AssertUnwindSafe(|| self.pool.install(work)))) {
            Ok(result) => result,
            Err(panic) => {
                let message = panic
                    .downcast_ref::<String>()
                    .map(String::as_str)
                    .or(panic.downcast_ref::<&str>().copied());
                Err(PyRuntimeError::new_err(format!(
                    "riskfit has a bug: {}",
                    message.unwrap_or("a panic")
                )))
            }
        }
    }
}
