//! How thoroughly a solver works.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Pace {
    /// To a certificate. All the others scout.
    Certifying,
    /// In place of a certificate, where that would cost too much.
    Careful,
    Usual,
    /// Well past the best λ.
    Hasty,
}

impl Pace {
    pub(crate) fn is_scouting(self) -> bool {
        self != Self::Certifying
    }

    /// What a scout's tolerances are multiplied by.
    pub(crate) fn leeway(self) -> f64 {
        match self {
            Self::Careful => 0.1,
            Self::Certifying | Self::Usual => 1.0,
            Self::Hasty => 30.0,
        }
    }
}
