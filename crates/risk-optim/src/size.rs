//! How large a problem is, and the work in each kind of step.

use risk_grad::Shape;

/// The most rows and columns of a matrix that is decomposed or factored: it takes 290 MB.
pub(crate) const MATRIX_LIMIT: usize = 6000;

/// The stored columns of mixtures are too many for the cache, so each entry costs as much as this many others.
const MIXED_ENTRY_COST: usize = 4;

/// About the passes of a path, and the work that is never worth avoiding.
const PATH_PASSES: f64 = 400.0;
const SLIGHT_WORK: f64 = 3e8;

const SAMPLED_ROWS_PER_FEATURE: usize = 100;
const MANY_OUTPUTS: usize = 4;
const MANY_LEVELS: usize = 300;

/// The sizes that costs are counted in.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Size {
    pub(crate) rows: usize,
    pub(crate) features: usize,
    pub(crate) outputs: usize,
    pub(crate) parameters: usize,
    pub(crate) dense: usize,
    /// The levels of the largest text column.
    pub(crate) most_levels: usize,
    /// The levels and sparse values in an average row.
    pub(crate) entries: f64,
    /// Those that a pass reads, with its share of any loadings.
    read_entries: f64,
    pub(crate) is_sparse: bool,
    /// Whether the sparse features are mixtures, so that only scores and gradients are cheap.
    pub(crate) is_mixed: bool,
    pub(crate) is_remote: bool,
    /// The slots of Cox's loss whose sums travel: none unless the rows are remote.
    pub(crate) sent_slots: usize,
}

impl Size {
    pub(crate) fn of(shape: &Shape, bias: bool) -> Self {
        let (features, dense) = (shape.features(), shape.dense());
        let entries =
            shape.levels.len() as f64 + shape.sparse_values as f64 / shape.rows.max(1) as f64;
        let mut read_entries = entries;
        if let Some(loadings) = &shape.loadings {
            let read = MIXED_ENTRY_COST * (shape.stored_values + loadings.values() / 4);
            read_entries = shape.levels.len() as f64 + read as f64 / shape.rows.max(1) as f64;
        }
        Self {
            read_entries,
            is_mixed: shape.loadings.is_some(),
            rows: shape.rows,
            features,
            outputs: shape.outputs,
            parameters: (shape.outputs * (features + usize::from(bias))).max(1),
            dense,
            most_levels: shape.one_hot_blocks().map(|block| block.len()).max().unwrap_or(0),
            entries,
            is_remote: shape.is_remote,
            sent_slots: if shape.is_remote { shape.slots } else { 0 },
            is_sparse: features as f64 > 4.0 * (dense as f64 + entries),
        }
    }

    /// Whether λ = 0 can be certified: that takes a decomposition, and the Hessian unless it is the moments.
    pub(crate) fn allows_zero(self, is_quadratic: bool) -> bool {
        if is_quadratic {
            self.rows.min(self.features) <= MATRIX_LIMIT
        } else {
            self.parameters <= MATRIX_LIMIT
        }
    }

    /// Whether a Hessian is best solved with the largest text column eliminated, as its block is diagonal.
    pub(crate) fn suits_elimination(self) -> bool {
        let rest = self.features - self.most_levels;
        self.most_levels >= MANY_LEVELS.max(rest)
            && rest <= crate::COVARIANCE_LIMIT
            && rest * self.most_levels <= MATRIX_LIMIT.pow(2)
            && self.outputs == 1
            && !(self.is_remote || self.is_mixed)
    }

    /// Whether one such elimination costs less than the twenty or so passes of a λ.
    pub(crate) fn has_cheap_elimination(self) -> bool {
        let rest = (self.features - self.most_levels) as f64;
        self.suits_elimination()
            && rest * rest * (self.most_levels as f64 / 4.0 + rest) <= 20.0 * self.pass_work()
    }

    /// Whether a penalty with kinks is best minimised with the whole Hessian.
    pub(crate) fn suits_hessian(self) -> bool {
        self.parameters <= (2 * self.rows * self.outputs).clamp(1500, MATRIX_LIMIT)
    }

    /// The work in one pass, in dense multiplications. A sparse one costs about four.
    pub(crate) fn pass_work(self) -> f64 {
        (self.rows * self.outputs) as f64
            * (2.0 * self.dense as f64 + 8.0 * self.read_entries + 40.0)
    }

    /// The work in one Gram matrix. A matrix product does about two multiplications for a pass's one.
    pub(crate) fn gram_work(self) -> f64 {
        let dense = self.dense as f64;
        let spelt_out = self.features as f64 * (self.features as f64 / 4.0 + 4.0);
        self.rows as f64
            * spelt_out
                .min(dense * (dense / 4.0 + 4.0) + self.entries * (dense + 4.0 * self.entries))
    }

    /// One row in so many gives a Gram matrix that is right to about a fifth in every direction.
    pub(crate) fn gram_stride(self) -> usize {
        (self.rows / (SAMPLED_ROWS_PER_FEATURE * self.features.max(1))).max(1)
    }

    /// The work in forming the Hessian and factoring it.
    pub(crate) fn hessian_work(self) -> f64 {
        (self.outputs * (self.outputs + 1) / 2) as f64 * self.gram_work()
            + (self.parameters as f64).powi(3) / 8.0
    }

    /// Whether the outputs' own Hessians cost far less than the whole one, where that is not slight.
    pub(crate) fn suits_hessians_by_output(self) -> bool {
        self.outputs >= MANY_OUTPUTS
            && self.features > 0
            && self.hessian_work() > 1e7
            && !self.is_remote
    }

    /// Whether a decomposition and so many `hessians` cost no more than a path does, or next to nothing. With none, the
    /// path is on the moments, and takes no passes.
    pub(crate) fn has_cheap_zero(self, hessians: f64) -> bool {
        let path = if hessians == 0.0 { self.gram_work() } else { PATH_PASSES * self.pass_work() };
        self.spectrum_work().max(hessians * self.hessian_work()) <= path.max(SLIGHT_WORK)
    }

    /// The work in a spectral decomposition of the features.
    pub(crate) fn spectrum_work(self) -> f64 {
        let (short, long) = (self.rows.min(self.features) as f64, self.features as f64);
        short * short * (2.0 * short + long)
    }

    /// How many past steps correct the curvature: as many as cost less than a pass.
    pub(crate) fn history(self) -> usize {
        let most = if self.parameters > 1 << 16 { 8 } else { 30 };
        ((self.pass_work() / (16 * self.parameters) as f64) as usize).clamp(6, most)
    }
}
