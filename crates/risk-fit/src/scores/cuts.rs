//! What each cut-off on a class's probability would catch, and the choice of one.

use super::ranking::{Rank, Ranking};
use crate::Threshold;

/// A curve keeps a point whenever the shares that it plots have grown by this much between them.
const RESOLUTION: f64 = 0.005;

/// How well one class is ranked above the others.
#[derive(Debug, Clone, PartialEq)]
pub struct RocCurve {
    /// The class's position.
    pub class: usize,
    /// The chance that a row of the class outranks another row. Ties count half.
    pub area: f64,
    /// The most that the two rates differ by.
    pub widest_gap: f64,
    /// (false-positive rate, true-positive rate), thinned for plotting.
    pub points: Vec<(f64, f64)>,
}

/// How pure the rows are that are ranked highest for one class.
#[derive(Debug, Clone, PartialEq)]
pub struct PrecisionCurve {
    /// The class's position.
    pub class: usize,
    /// The mean, over the rows of the class, of the precision of a cut-off just below each.
    pub average_precision: f64,
    /// (recall, precision), thinned for plotting.
    pub points: Vec<(f64, f64)>,
    /// At the same points: the share of all rows that are flagged, and their precision over the class's share.
    pub lift: Vec<(f64, f64)>,
}

/// The weight of the rows down to one rank, apart by whether they are of the class.
#[derive(Debug, Clone, Copy, Default)]
struct Cut {
    right: f64,
    wrong: f64,
}

impl Cut {
    fn precision(self) -> f64 {
        self.right / (self.right + self.wrong)
    }
}

/// The cut below each of `ranks`, and the last of those, if the rows hold both the class and another.
fn cuts(ranks: &[Rank]) -> Option<(impl Iterator<Item = Cut>, Cut)> {
    let cuts = ranks.iter().scan(Cut::default(), |cut, rank| {
        cut.right += rank.outcome;
        cut.wrong += rank.weight - rank.outcome;
        Some(*cut)
    });
    let all = cuts.clone().last()?;
    (all.right > 0.0 && all.wrong > 0.0).then_some((cuts, all))
}

impl RocCurve {
    pub(super) fn of(class: usize, ranks: &[Rank]) -> Option<Self> {
        let (cuts, all) = cuts(ranks)?;
        let (mut area, mut above, mut points) = (0.0, Cut::default(), vec![(0.0, 0.0)]);
        let mut widest_gap = 0.0_f64;
        for cut in cuts {
            area += (cut.wrong - above.wrong) * cut.right.midpoint(above.right);
            above = cut;
            let (point, last) =
                ((cut.wrong / all.wrong, cut.right / all.right), points[points.len() - 1]);
            widest_gap = widest_gap.max((point.1 - point.0).abs());
            if point.0 + point.1 >= last.0 + last.1 + RESOLUTION {
                points.push(point);
            }
        }
        points.push((1.0, 1.0));
        Some(Self { class, area: area / (all.wrong * all.right), widest_gap, points })
    }
}

impl PrecisionCurve {
    pub(super) fn of(class: usize, ranks: &[Rank]) -> Option<Self> {
        let (cuts, all) = cuts(ranks)?;
        let mut curve =
            Self { class, average_precision: 0.0, points: Vec::new(), lift: Vec::new() };
        let (mut caught, mut drawn) = (0.0, 0.0);
        for cut in cuts {
            let (recall, flagged) =
                (cut.right / all.right, (cut.right + cut.wrong) / (all.right + all.wrong));
            curve.average_precision += (recall - caught) * cut.precision();
            caught = recall;
            if recall + flagged >= drawn + RESOLUTION || flagged == 1.0 {
                drawn = recall + flagged;
                curve.points.push((recall, cut.precision()));
                curve.lift.push((flagged, cut.precision() / all.precision()));
            }
        }
        Some(curve)
    }
}

impl Threshold {
    /// The best for `ranking`, half way between two of its probabilities. Of equals, the highest wins.
    pub(crate) fn pick(self, ranking: Ranking) -> Option<f64> {
        let ranks = ranking.finish();
        let (cuts, all) = cuts(&ranks)?;
        let merits = cuts.map(|cut| match self {
            Self::F1 => cut.right / (cut.right + cut.wrong + all.right),
            Self::Balanced | Self::At(_) => cut.right / all.right - cut.wrong / all.wrong,
        });
        let (best, _) =
            merits.enumerate().reduce(|best, next| if next.1 > best.1 { next } else { best })?;
        let below = ranks.get(best + 1).map_or(0.0, |rank| rank.predicted);
        Some(ranks[best].predicted.midpoint(below).min(ranks[best].predicted.next_down()).max(0.0))
    }
}

#[test]
fn a_ranking_that_is_full_stays_close_to_the_exact_area() {
    let area = |capacity: usize| {
        let mut ranking = Ranking::new(capacity);
        for row in 0..200_000 {
            let [probability, draw] =
                [0.618_033_988_75, 0.414_213_562_37].map(|step| (f64::from(row) * step).fract());
            ranking.add(probability, f64::from(draw <= probability), 1.0);
        }
        RocCurve::of(0, &ranking.finish()).unwrap().area
    };
    // With uniform probabilities that are calibrated, the area is 5/6.
    assert!((area(1 << 18) - 5.0 / 6.0).abs() < 1e-3);
    assert!((area(1 << 14) - area(1 << 18)).abs() < 1e-5);
}
