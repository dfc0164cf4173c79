//! What a job will hold at once, worked out before it holds it.

use risk_data::Dataset;
use risk_data::dataset::Memory;
use risk_grad::Shape;
use risk_optim::Cost;

use super::held_out::HELD_OUT_RANKS;
use super::pilot;
use super::rows::Expanded;
use crate::scores::{MOST_RANKS, Ranking, SurvivalTally};
use crate::{Estimator, FitError, scores};

/// The program itself, and what its allocator keeps from reading the table.
const BASE_BYTES: usize = 14 << 20;

/// What a sweep's checks and its report take, whatever the table.
const SWEEP_BYTES: usize = 4 << 20;

/// A thread's stack and scratch.
const THREAD_BYTES: usize = 1 << 20;

/// The most rows of which a thread holds copies, in its tiles.
const COPIED_ROWS: usize = 3 * 64;

/// More than two fits are under way only as far as they fit in this.
const PARALLEL_BYTES: usize = 2 << 30;

/// The most fits that are under way at once, or that are kept until the grid grows.
pub(super) const MOST_FITS: usize = 16;

/// For each feature, and again for each weight, while the model is built, scored and written out.
const MODEL_BYTES: usize = 200;

/// Fits with terms of their own are under way together only if each can have this.
const TERMS_SHARE_BYTES: usize = 512 << 20;

/// The same for remote rows, whose features are not held.
const REMOTE_TERMS_SHARE_BYTES: usize = 160 << 20;

/// How a job is to use memory.
#[derive(Debug, Clone, Copy)]
pub(super) struct Allotment {
    pub(super) is_streamed: bool,
    /// The folds that are under way at once.
    pub(super) fits: usize,
    /// The threads that take part in a pass.
    pub(super) workers: usize,
    /// Whether every fold can keep its solver's state until the end.
    pub(super) keeps_all: bool,
}

/// All that a job holds besides its solver.
pub(super) struct Budget {
    limit: usize,
    /// Held from start to end.
    fixed: usize,
    /// Held once the solver is done.
    results: usize,
    /// For each fit that is under way, and for each that is not.
    per_fit: usize,
    per_idle_fit: usize,
    rows: usize,
    batch: usize,
    tiles: usize,
    /// Minibatches are drawn from anywhere, so their rows cannot be streamed.
    needs_rows: bool,
    was_streamed: bool,
    terms_share: usize,
    /// How many jobs have as much, of which this is one, and what they have between them.
    sharers: usize,
    whole_limit: usize,
}

impl Budget {
    /// For a job that will score `test_rows`. With none it may score all its rows.
    pub(super) fn new(
        estimator: &Estimator,
        dataset: &Dataset,
        shape: &Shape,
        test_rows: usize,
        is_sweep: bool,
    ) -> Self {
        let Memory { limit, names, beside, rows, batch } = dataset.memory().unwrap_or(Memory {
            limit: usize::MAX,
            names: 0,
            beside: 0,
            rows: 0,
            batch: 0,
        });
        let needs_rows = estimator.descent.is_some_and(|descent| descent.method.is_stochastic());
        let has_pilot = estimator.loss.unestimated().is_some() && !shape.is_remote;
        let classes = shape.classes.as_ref().map_or(0, Vec::len);
        let weights = shape.features() * shape.outputs;
        let local_rows = if shape.is_remote { 0 } else { dataset.rows() };
        let scored_rows = if test_rows > 0 { test_rows.min(local_rows) } else { local_rows };
        let mut scoring = scores::bytes(classes, scored_rows);
        let mut by_slot = 0;
        if let Some(survival) = dataset.survival() {
            scoring += SurvivalTally::ROW_BYTES * scored_rows;
            by_slot = risk_optim::cox_bytes(survival.timeline.slots().len(), shape.features());
        }
        // A sweep deals and scores rows between its solves, and the allocator keeps what each step frees.
        let mut beside_solvers =
            if is_sweep { SWEEP_BYTES + scoring + dataset.dealing_bytes() } else { 0 };
        let mut ranking = 0;
        if estimator.threshold.is_some_and(|rule| rule.given().is_none()) {
            beside_solvers += Ranking::bytes(shape.rows.min(MOST_RANKS));
            ranking = Ranking::bytes(shape.rows.min(HELD_OUT_RANKS));
        }
        let picks = if needs_rows { 24 * shape.rows + (16 << 20) } else { 0 };
        Self {
            limit,
            fixed: BASE_BYTES
                + beside
                + beside_solvers
                + 2 * names
                + 200 * dataset.groups().unwrap_or(0),
            results: 3 * names
                + MODEL_BYTES * shape.unmixed().features() * (1 + shape.outputs)
                + if is_sweep { 0 } else { scoring },
            per_fit: by_slot
                + picks
                + 2 * ranking
                + if has_pilot { pilot::bytes(shape) } else { 0 },
            per_idle_fit: 8 * (7 * shape.features() + 3 * weights),
            // Rows are held in pages that they do not quite fill.
            rows: if shape.is_remote { 0 } else { rows + rows / 16 + 2 * dataset.rows() },
            batch,
            // Mixtures are spelt out for a matrix product's rows: as they are made, in full, and weighted.
            tiles: (8 * COPIED_ROWS * shape.dense()).min(3 * batch)
                + shape
                    .loadings
                    .as_ref()
                    .map_or(0, |_| 28 * 256 * shape.sparse_values / shape.rows),
            needs_rows,
            was_streamed: dataset.is_streamed(),
            terms_share: if shape.is_remote { REMOTE_TERMS_SHARE_BYTES } else { TERMS_SHARE_BYTES },
            sharers: 1,
            whole_limit: limit,
        }
    }

    /// How many folds with terms of their own can be kept beside the fit on all rows: all or none.
    pub(super) fn folds_kept(&self, folds: usize) -> usize {
        if folds <= MOST_FITS && self.free() / (folds + 1) >= self.terms_share { folds } else { 0 }
    }

    /// The part of this that each of so many `sharers` has. The rows stay where they are.
    pub(super) fn shared(self, sharers: usize) -> Self {
        let fixed = self.fixed + if self.was_streamed { 0 } else { self.rows };
        Self {
            limit: self.limit.min(fixed + self.free() / sharers),
            fixed,
            rows: 0,
            sharers,
            ..self
        }
    }

    /// What is left once these terms and their features are held.
    pub(super) fn holding(self, Expanded { terms, expansion }: Expanded) -> Self {
        // The allocator keeps the room that the loadings grew through, and the batch that was being written.
        let loadings =
            terms.loadings.as_ref().map_or(0, |own| 8 * own.values() + 16 * own.columns());
        let streamed = if expansion.held_bytes == 0 { expansion.batch_bytes } else { 0 };
        Self {
            fixed: self.fixed
                + 2 * loadings
                + expansion.batch_bytes
                + expansion.held_bytes
                + expansion.held_bytes / 16,
            tiles: self.tiles + streamed,
            ..self
        }
    }

    /// The bytes beyond what is held from start to end.
    pub(super) fn free(&self) -> usize {
        self.limit.saturating_sub(self.besides_solver(self.was_streamed, 0))
    }

    /// The bytes beyond that, the results and two threads' scratch, if the rows are streamed or held.
    pub(super) fn spare(&self, is_streamed: bool) -> usize {
        self.limit.saturating_sub(
            self.besides_solver(is_streamed, 0) + self.results + 2 * self.per_worker(is_streamed),
        )
    }

    /// Refuses a job that needs more `bytes` than are [`free`](Self::free).
    pub(super) fn require(&self, bytes: usize) -> Result<(), FitError> {
        if bytes > self.free() { Err(self.refusal(bytes - self.free())) } else { Ok(()) }
    }

    fn refusal(&self, lacking: usize) -> FitError {
        FitError::NeedsMemory {
            needed: self.whole_limit.saturating_add(self.sharers.saturating_mul(lacking)),
            limit: self.whole_limit,
        }
    }

    /// The most that a solver could have, with the rows streamed if they can be.
    pub(super) fn for_solver(&self, fits: usize) -> usize {
        self.limit.saturating_sub(
            self.besides_solver(!self.needs_rows, fits)
                + self.per_fit
                + self.per_worker(!self.needs_rows),
        ) / 6
            * 5
    }

    /// Shares the memory out, for this many `fits` in all at this `cost`.
    pub(super) fn allot(&self, cost: Cost, fits: usize) -> Result<Allotment, FitError> {
        let bytes = |is_streamed: bool, at_once: usize, workers: usize| {
            // An allocator keeps some of what a solver frees.
            let solving = (cost.bytes(at_once, workers) / 5)
                .saturating_mul(6)
                .saturating_add(at_once * self.per_fit + workers * self.per_worker(is_streamed));
            solving
                .max(self.results + self.per_worker(is_streamed))
                .saturating_add(self.besides_solver(is_streamed, fits))
        };
        // The number of threads has no say in anything that could change a digit.
        let is_streamed = !self.needs_rows
            && (self.was_streamed || bytes(false, 1, 2) > self.limit.max(bytes(true, 1, 2)));
        let needed = bytes(is_streamed, 1, 1);
        if needed > self.limit {
            return Err(self.refusal(needed - self.limit));
        }
        let fit_together = |at_once: &usize| {
            bytes(is_streamed, *at_once, 2) <= self.limit
                && (*at_once <= 2 || cost.bytes(*at_once, 2) <= PARALLEL_BYTES)
        };
        let at_once = (2..=fits.min(MOST_FITS)).take_while(fit_together).last().unwrap_or(1);
        let workers = (2..=rayon::current_num_threads())
            .take_while(|&workers| bytes(is_streamed, at_once, workers) <= self.limit);
        Ok(Allotment {
            is_streamed,
            fits: at_once,
            workers: workers.last().unwrap_or(1),
            keeps_all: at_once >= fits,
        })
    }

    fn besides_solver(&self, is_streamed: bool, fits: usize) -> usize {
        self.fixed
            + fits.min(MOST_FITS + 1) * self.per_idle_fit
            + if is_streamed { 0 } else { self.rows }
    }

    fn per_worker(&self, is_streamed: bool) -> usize {
        THREAD_BYTES + self.tiles + if is_streamed { self.batch } else { 0 }
    }
}
