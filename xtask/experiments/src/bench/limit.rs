//! The least time that a workload could take here, from the rates of this machine.

use std::fs::File;
use std::hint::black_box;
use std::path::Path;
use std::time::Instant;

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, Par};
use positioned_io::ReadAt;

use crate::Result;

/// What no method avoids: each value is read once, and each certified fit needs one gradient, unless
/// one Gram matrix serves them all.
#[derive(Debug, Clone, Copy)]
pub struct Least {
    pub bytes: f64,
    pub multiplications: f64,
}

impl Least {
    /// `count` gradients of one output each, over `values` values of `bytes_each`.
    pub const fn gradients(values: f64, bytes_each: f64, count: f64) -> Self {
        Self { bytes: values * bytes_each, multiplications: 2.0 * values * count }
    }

    pub const fn gram(rows: f64, features: f64) -> Self {
        Self { bytes: 8.0 * rows * features, multiplications: rows * features * features / 2.0 }
    }
}

/// What all cores together do in a second.
pub struct Rates {
    pub bytes: f64,
    pub multiplications: f64,
}

impl Rates {
    pub fn measure() -> Self {
        const VALUES: usize = 1 << 26;
        const SIDE: usize = 768;
        let values = vec![1.0; VALUES];
        let reading = least_seconds(|share| {
            let own = &values[share(VALUES)];
            let (first, second) = own.split_at(own.len() / 2);
            black_box(risk_grad::vector::dot(first, second));
        });
        let matrix = Mat::<f64>::ones(SIDE, SIDE);
        let multiplying = least_seconds(|share| {
            let mut product = Mat::zeros(SIDE, SIDE);
            for _ in share(16) {
                matmul(&mut product, Accum::Add, &matrix, &matrix, 1.0, Par::Seq);
            }
            black_box(product);
        });
        Self {
            bytes: (8 * VALUES) as f64 / reading,
            multiplications: (16 * SIDE.pow(3)) as f64 / multiplying,
        }
    }

    /// Memory and arithmetic can overlap, but copying a `file` from the system's cache takes the cores.
    pub fn limit(&self, least: Least, file: Option<&Path>) -> Result<f64> {
        let work = (least.bytes / self.bytes).max(least.multiplications / self.multiplications);
        let Some(file) = file.map(File::open).transpose()? else { return Ok(work) };
        let pieces = (0..file.metadata()?.len()).step_by(1 << 18).collect::<Vec<u64>>();
        let copying = least_seconds(|share| {
            let mut buffer = vec![0; 1 << 18];
            for &offset in &pieces[share(pieces.len())] {
                black_box(file.read_at(offset, &mut buffer).is_ok());
            }
        });
        Ok(work + copying)
    }
}

/// The best of five runs of `work` on every core. It is told its share of any count.
fn least_seconds(work: impl Fn(&dyn Fn(usize) -> std::ops::Range<usize>) + Sync) -> f64 {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let run = |_| {
        let start = Instant::now();
        std::thread::scope(|scope| {
            for core in 0..cores {
                let work = &work;
                scope
                    .spawn(move || work(&|count| count * core / cores..count * (core + 1) / cores));
            }
        });
        start.elapsed().as_secs_f64()
    };
    (0..5).map(run).fold(f64::INFINITY, f64::min)
}
