use super::{ElasticNet, Piece, SeparablePenalty};
use crate::CoreError;

/// The elastic net with its L1 part by block: λ((1 − r)/2 ‖W‖² + r Σ √v_g ‖W_g‖).
///
/// It keeps or drops all the weights of a block together.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct GroupLasso(ElasticNet);

impl GroupLasso {
    /// A penalty of strength `lambda`, of which the share `l1_ratio` is on the blocks' lengths.
    ///
    /// # Errors
    /// As [`ElasticNet::new`].
    pub fn new(lambda: f64, l1_ratio: f64) -> Result<Self, CoreError> {
        ElasticNet::new(lambda, l1_ratio).map(Self)
    }
}

impl SeparablePenalty for GroupLasso {
    fn term(&self, _: usize, weight: f64) -> f64 {
        0.5 * self.0.l2() * weight * weight
    }

    fn piece(&self, _: usize, _: f64, _: bool) -> Piece {
        Piece::parabola(self.0.l2())
    }

    fn block_strength(&self) -> f64 {
        self.0.l1()
    }

    fn ridge_strength(&self) -> Option<f64> {
        self.0.ridge_strength()
    }
}
