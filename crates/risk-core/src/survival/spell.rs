/// The slots in which a row is at risk, and how it ends. It travels as one target.
///
/// A *slot* is one time in one stratum. Slots are numbered stratum by stratum, in order of time.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Spell {
    /// The first slot in which it is at risk.
    pub entry: usize,
    /// The last.
    pub exit: usize,
    /// Whether it ends in the event. If not, it is censored.
    pub is_event: bool,
}

const SLOT_BITS: u32 = 26;

impl Spell {
    /// The most slots that a target has room for.
    pub const MOST_SLOTS: usize = 1 << SLOT_BITS;

    /// As a whole number. Those sort by how spells end and then by when, which is how folds are to be stratified.
    pub fn to_target(self) -> f64 {
        let [entry, exit] = [self.entry, self.exit].map(|slot| slot as u64);
        (u64::from(self.is_event) << (2 * SLOT_BITS) | exit << SLOT_BITS | entry) as f64
    }

    /// The one that gave `target`.
    #[inline(always)]
    pub fn of(target: f64) -> Self {
        let bits = target as i64 as u64;
        let slot = |bits: u64| bits as usize % Self::MOST_SLOTS;
        Self {
            entry: slot(bits),
            exit: slot(bits >> SLOT_BITS),
            is_event: bits >> (2 * SLOT_BITS) > 0,
        }
    }

    /// Whether some spell gives `target`.
    pub fn is_valid(target: f64) -> bool {
        let spell = Self::of(target);
        spell.entry <= spell.exit && spell.to_target() == target
    }
}
