//! The loss of one row, as a function of its scores.

mod description;
mod recipe;
mod spec;
mod traits;

use std::sync::Arc;

pub use description::{Description, Link, Parameter, TargetKind};
pub use recipe::LossRecipe;
pub use spec::LossSpec;
pub use traits::{Curvature, ListedLoss, Loss, NewtonLoss};
use traits::{vectorised, write_diagonal};

/// Declares each loss's module, exports its type, and gives it a variant of `LossKind`.
macro_rules! losses {
    ($($kind:ident: $module:ident::$loss:ident,)*) => {
        $(mod $module; pub use $module::$loss;)*

        /// A loss, chosen at run time. A [`LossSpec`] adds its parameters.
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub enum LossKind {
            $(#[doc = concat!("[`", stringify!($loss), "`].")] $kind,)*
        }

        impl LossKind {
            /// Every loss.
            pub const ALL: &[Self] = &[$(Self::$kind),*];

            /// How the loss is named and shown.
            pub fn description(self) -> Description {
                match self {
                    $(Self::$kind => $loss::DESCRIPTION,)*
                }
            }
        }

        impl LossSpec {
            /// The loss itself. A parameter that was not given takes its default.
            pub fn build(&self) -> Arc<dyn NewtonLoss> {
                match self.kind() {
                    $(LossKind::$kind => Arc::new($loss::from_spec(self)),)*
                }
            }
        }
    };
}

losses! {
    Squared: half_squared::HalfSquared,
    Logistic: logistic::Logistic,
    Softmax: softmax::Softmax,
    Huber: huber::Huber,
    Poisson: poisson::Poisson,
    Gamma: gamma::Gamma,
    Tweedie: tweedie::Tweedie,
    Quantile: quantile::Quantile,
    NegativeBinomial: negative_binomial::NegativeBinomial,
    Cox: cox::Cox,
}

impl LossKind {
    /// The loss called `name`, in any letter case.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|kind| kind.description().name.eq_ignore_ascii_case(name))
    }

    /// Whether the target is a class.
    pub fn is_classification(self) -> bool {
        matches!(self.description().target, TargetKind::TwoClasses | TargetKind::Classes)
    }

    /// The parameters of every loss, each with the loss that takes it.
    pub fn all_parameters() -> impl Iterator<Item = (Self, &'static Parameter)> {
        let of_kind =
            |&kind: &Self| kind.description().parameters.iter().map(move |own| (kind, own));
        Self::ALL.iter().flat_map(of_kind)
    }
}
