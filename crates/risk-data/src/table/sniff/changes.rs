//! Whether some values are in order.

/// Rows are in order if this share of the changes from one to the next go one way.
const ORDERED_SHARE: f64 = 0.9;

/// How often a value rises and falls from one row to the next.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Changes {
    pub(crate) rises: usize,
    pub(crate) falls: usize,
}

impl Changes {
    pub(crate) fn note(&mut self, last: f64, next: f64) {
        self.rises += usize::from(next > last);
        self.falls += usize::from(next < last);
    }

    pub(crate) fn count(self) -> usize {
        self.rises + self.falls
    }

    pub(crate) fn has_share(self, changes: usize) -> bool {
        self.count() > 0 && changes as f64 >= ORDERED_SHARE * self.count() as f64
    }

    pub(crate) fn is_in_order(self) -> bool {
        self.has_share(self.rises.max(self.falls))
    }

    /// Whether they lean one way as much as those of a panel of three periods do.
    pub(crate) fn may_be_in_order(self) -> bool {
        self.rises.max(self.falls) >= 2 * self.rises.min(self.falls)
    }
}
