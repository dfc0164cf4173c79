//! Quantiles of weighted values.

/// The value with this `share` of the weight below it, of (value, weight) `pairs`, which are left sorted. It is that of the values
/// repeated, if the weights are whole, and lies halfway between two where both would do. With no pairs it is zero.
pub(crate) fn quantile_of(pairs: &mut [(f64, f64)], share: f64) -> f64 {
    pairs.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let total: f64 = pairs.iter().map(|(_, weight)| weight).sum();
    let reached = |pairs: &mut dyn Iterator<Item = &(f64, f64)>, share: f64| {
        let mut passed = 0.0;
        for &(value, weight) in pairs {
            passed += weight;
            if passed >= share * total * (1.0 - 1e-12) {
                return value;
            }
        }
        0.0
    };
    reached(&mut pairs.iter(), share).midpoint(reached(&mut pairs.iter().rev(), 1.0 - share))
}
