//! The losses that can be chosen by name.

use super::{LossKind, NewtonLoss};
use crate::CoreError;

/// What a loss predicts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TargetKind {
    /// One number for each output.
    Numbers,
    /// One of two classes, from the score of the second.
    TwoClasses,
    /// One of any number of classes, from a score for each.
    Classes,
}

/// What a loss's scores are, in terms of what it predicts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Link {
    /// The prediction itself.
    Identity,
    /// Its logarithm, so that eʷ multiplies the prediction.
    Log,
    /// The logarithm of the odds, so that eʷ multiplies the odds.
    Logit,
    /// The logarithm of each class's probability, up to a constant.
    Softmax,
}

/// How a loss is named, and how its errors are shown.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Description {
    /// Its name in a command and in a saved model.
    pub name: &'static str,
    /// The word before "regression" in a model's title, if any.
    pub title: Option<&'static str>,
    /// What it predicts.
    pub target: TargetKind,
    /// What its scores are.
    pub link: Link,
    /// What its error is called.
    pub error_name: &'static str,
    /// A row's error is this times its loss less the least that it can lose: 2 for a deviance.
    pub error_scale: f64,
}

/// A loss with a place in [`LossKind`].
pub trait ListedLoss: NewtonLoss + Sized {
    /// How it is named and shown.
    const DESCRIPTION: Description;

    /// The loss with its one `setting`, if it takes one.
    ///
    /// # Errors
    /// If that setting is absent or out of range.
    fn build(setting: Option<f64>) -> Result<Self, CoreError>;
}

impl LossKind {
    /// The loss called `name`, in any letter case.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|kind| kind.description().name.eq_ignore_ascii_case(name))
    }

    /// Whether the target is a class.
    pub fn is_classification(self) -> bool {
        self.description().target != TargetKind::Numbers
    }
}

/// Declares each loss's module, exports its type, and gives it a variant of `LossKind`.
macro_rules! losses {
    ($($kind:ident: $module:ident::$loss:ident,)*) => {
        $(mod $module; pub use $module::$loss;)*

        /// A loss, chosen at run time.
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

            /// The loss with its one `setting`, if it takes one.
            ///
            /// # Errors
            /// If that setting is absent or out of range.
            pub fn build(self, setting: Option<f64>) -> Result<std::sync::Arc<dyn NewtonLoss>, crate::CoreError> {
                Ok(match self {
                    $(Self::$kind => std::sync::Arc::new($loss::build(setting)?),)*
                })
            }
        }
    };
}
pub(super) use losses;
