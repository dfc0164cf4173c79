//! ROC curves, in bounded memory.

/// A curve keeps a point whenever its two rates have grown by this much between them.
const RESOLUTION: f64 = 0.005;

/// How well one class is ranked above the others.
#[derive(Debug, Clone, PartialEq)]
pub struct RocCurve {
    /// The class's position.
    pub class: usize,
    /// The chance that a row of the class outranks another row. Ties count half.
    pub area: f64,
    /// (false-positive rate, true-positive rate), thinned for plotting.
    pub points: Vec<(f64, f64)>,
}

/// The weight of the rows that were given one probability, apart by whether they are of the class.
#[derive(Debug, Clone, Copy)]
struct Rank {
    probability: f64,
    wrong: f64,
    right: f64,
}

impl Rank {
    fn weight(self) -> f64 {
        self.wrong + self.right
    }
}

/// Exact up to `capacity` distinct probabilities. Past that, neighbours count as ties.
pub(super) struct Ranking {
    class: usize,
    capacity: usize,
    ranks: Vec<Rank>,
}

impl Ranking {
    pub(super) fn new(class: usize, capacity: usize) -> Self {
        Self { class, capacity, ranks: Vec::new() }
    }

    pub(super) fn add(&mut self, probabilities: &[f64], actual: usize, weight: f64) {
        if self.ranks.len() == self.capacity {
            self.merge_neighbours(0.0);
            if 2 * self.ranks.len() > self.capacity {
                // Any two neighbours that are left weigh more than this, so half the room is freed.
                self.merge_neighbours(
                    4.0 * self.ranks.iter().map(|rank| rank.weight()).sum::<f64>()
                        / self.capacity as f64,
                );
            }
        }
        let right = if actual == self.class { weight } else { 0.0 };
        self.ranks.push(Rank {
            probability: probabilities[self.class],
            wrong: weight - right,
            right,
        });
    }

    /// The curve, if the rows hold both the class and another.
    pub(super) fn finish(mut self) -> Option<RocCurve> {
        self.merge_neighbours(0.0);
        let negatives: f64 = self.ranks.iter().map(|rank| rank.wrong).sum();
        let positives: f64 = self.ranks.iter().map(|rank| rank.right).sum();
        if negatives == 0.0 || positives == 0.0 {
            return None;
        }
        let [mut area, mut wrong, mut right] = [0.0; 3];
        let mut points = vec![(0.0, 0.0)];
        for rank in self.ranks {
            area += rank.wrong * (right + 0.5 * rank.right);
            wrong += rank.wrong;
            right += rank.right;
            let (point, last) = ((wrong / negatives, right / positives), points[points.len() - 1]);
            if point.0 + point.1 >= last.0 + last.1 + RESOLUTION {
                points.push(point);
            }
        }
        points.push((1.0, 1.0));
        Some(RocCurve { class: self.class, area: area / (negatives * positives), points })
    }

    /// Sorts the ranks, and joins those that are tied or together weigh at most `weight`.
    fn merge_neighbours(&mut self, weight: f64) {
        self.ranks.sort_unstable_by(|a, b| b.probability.total_cmp(&a.probability));
        self.ranks.dedup_by(|next, kept| {
            let joins =
                next.probability == kept.probability || kept.weight() + next.weight() <= weight;
            if joins {
                kept.probability += (next.probability - kept.probability) * next.weight()
                    / (kept.weight() + next.weight());
                kept.wrong += next.wrong;
                kept.right += next.right;
            }
            joins
        });
    }
}

#[test]
fn a_ranking_that_is_full_stays_close_to_the_exact_area() {
    let area = |capacity: usize| {
        let mut ranking = Ranking::new(0, capacity);
        for row in 0..200_000 {
            let [probability, draw] =
                [0.618_033_988_75, 0.414_213_562_37].map(|step| (f64::from(row) * step).fract());
            ranking.add(&[probability], usize::from(draw > probability), 1.0);
        }
        ranking.finish().unwrap().area
    };
    // With uniform probabilities that are calibrated, the area is 5/6.
    assert!((area(1 << 18) - 5.0 / 6.0).abs() < 1e-3);
    assert!((area(1 << 14) - area(1 << 18)).abs() < 1e-5);
}
