//! What came true against what was predicted, for each level or band of one column.

use std::collections::{BTreeMap, HashMap};

use risk_data::text::Matching;

/// A number or a date with no more values than this gets a group for each. Any other is cut into so many bands.
const FEW_VALUES: usize = 24;
const BANDS: usize = 10;

/// Past this many distinct numbers, those that share their leading bits are counted together.
const MOST_BUCKETS: usize = 1 << 10;

/// Levels past this many are counted together.
const MOST_LEVELS: usize = 10_000;

/// Some of a column's values.
#[derive(Debug, Clone, PartialEq)]
pub enum Label {
    /// One level.
    Level(String),
    /// Several.
    Levels {
        /// The one that names them.
        first: String,
        /// How many more there are.
        others: usize,
    },
    /// The numbers from the one to the other.
    Numbers([f64; 2]),
    /// The same for dates, as days since 1970 began.
    Dates([f64; 2]),
    /// Missing values.
    Missing,
    /// Levels that training never saw.
    Unseen,
    /// All the levels after the first 10,000.
    Rest,
}

/// The rows that have some of a column's values. Each mean is weighted by row.
#[derive(Debug, Clone, PartialEq)]
pub struct Group {
    /// Those values.
    pub label: Label,
    /// Their mean, if they are numbers or dates.
    pub mean: f64,
    /// How many rows.
    pub rows: usize,
    /// Their total weight.
    pub weight: f64,
    /// Their mean exposure, or 1 if they have none.
    pub exposure: f64,
    /// The mean of the first target, or the share of the positive class. Of more classes, the share that was predicted rightly.
    pub actual: f64,
    /// The mean prediction of that.
    pub predicted: f64,
    /// The same from another model, if there is one.
    pub rival: f64,
    /// The standard error of `actual` less `predicted`.
    pub standard_error: f64,
}

/// The groups of one column: its numbers in rising order, its levels by name, and then its missing values.
#[derive(Debug, Clone, PartialEq)]
pub struct Breakdown {
    /// The column's name.
    pub column: String,
    /// Its groups.
    pub groups: Vec<Group>,
}

/// A row's cell.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Key<'a> {
    Level(&'a str),
    Number(f64),
    Date(f64),
    Missing,
    Unseen,
}

/// Weighted sums over some rows.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Totals {
    pub(crate) rows: usize,
    pub(crate) weight: f64,
    pub(crate) exposure: f64,
    /// Of the column's own number.
    pub(crate) cell: f64,
    pub(crate) actual: f64,
    pub(crate) predicted: f64,
    pub(crate) rival: f64,
    /// Σ w²·(actual − predicted)².
    pub(crate) squares: f64,
}

impl Totals {
    pub(crate) fn of_row(weight: f64, exposure: f64, actual: f64, predicted: f64) -> Self {
        Self {
            rows: 1,
            weight,
            exposure: weight * exposure,
            actual: weight * actual,
            predicted: weight * predicted,
            squares: (weight * (actual - predicted)).powi(2),
            ..Self::default()
        }
    }

    fn add(&mut self, more: &Self) {
        self.rows += more.rows;
        self.weight += more.weight;
        self.exposure += more.exposure;
        self.cell += more.cell;
        self.actual += more.actual;
        self.predicted += more.predicted;
        self.rival += more.rival;
        self.squares += more.squares;
    }

    fn group(self, label: Label) -> Group {
        let Self { rows, weight, .. } = self;
        let [exposure, actual, predicted, rival, standard_error] =
            [self.exposure, self.actual, self.predicted, self.rival, self.squares.sqrt()]
                .map(|total| total / weight);
        Group {
            label,
            mean: self.cell / weight,
            rows,
            weight,
            exposure,
            actual,
            predicted,
            rival,
            standard_error,
        }
    }
}

/// The least and the greatest of some numbers, and the totals of their rows.
#[derive(Debug, Clone, Copy)]
struct Bucket([f64; 2], Totals);

impl Bucket {
    fn add(&mut self, Self([least, greatest], totals): &Self) {
        self.0 = [self.0[0].min(*least), self.0[1].max(*greatest)];
        self.1.add(totals);
    }
}

/// Numbers in bounded memory. No two buckets overlap, so the ends of every band are exact.
#[derive(Debug, Clone, Default)]
struct Buckets {
    /// By a number's bits, in an order that is that of the numbers, without so many at their end.
    by_bits: HashMap<i64, Bucket>,
    dropped_bits: u32,
}

impl Buckets {
    fn add(&mut self, number: f64, totals: &Totals) {
        let (number, bits) = (number + 0.0, (number + 0.0).to_bits() as i64);
        let ordered = if bits < 0 { bits ^ i64::MAX } else { bits };
        self.insert(
            ordered >> self.dropped_bits,
            Bucket([number; 2], Totals { cell: totals.weight * number, ..*totals }),
        );
        while self.by_bits.len() > MOST_BUCKETS {
            self.dropped_bits += 1;
            for (key, bucket) in BTreeMap::from_iter(self.by_bits.drain()) {
                self.insert(key >> 1, bucket);
            }
        }
    }

    fn insert(&mut self, key: i64, bucket: Bucket) {
        self.by_bits.entry(key).and_modify(|own| own.add(&bucket)).or_insert(bucket);
    }

    /// Bands of about equal exposure, or else each of a `few` values.
    fn bands(self, few: usize) -> Vec<Bucket> {
        let buckets: Vec<Bucket> = BTreeMap::from_iter(self.by_bits).into_values().collect();
        if buckets.len() <= few {
            return buckets;
        }
        let total: f64 = buckets.iter().map(|bucket| bucket.1.exposure).sum();
        let (mut bands, mut passed, mut last) = (Vec::<Bucket>::new(), 0.0, 0);
        for bucket in buckets {
            let band = ((passed + bucket.1.exposure / 2.0) / total * BANDS as f64) as usize;
            match bands.last_mut() {
                Some(own) if band.min(BANDS - 1) == last => own.add(&bucket),
                _ => bands.push(bucket),
            }
            (passed, last) = (passed + bucket.1.exposure, band.min(BANDS - 1));
        }
        bands
    }
}

/// Builds a [`Breakdown`] a row at a time.
#[derive(Debug, Clone, Default)]
pub(crate) struct BreakdownTally {
    numbers: Buckets,
    dates: Buckets,
    levels: Vec<(String, Totals)>,
    /// The position among those of each spelling, and of what its other spellings have in common.
    spellings: HashMap<String, usize>,
    stems: HashMap<String, usize>,
    /// Whether levels are told apart by their spelling alone, as a model's own are.
    is_exact: bool,
    rest: Totals,
    unseen: Totals,
    missing: Totals,
}

impl BreakdownTally {
    pub(crate) fn exact() -> Self {
        Self { is_exact: true, ..Self::default() }
    }

    pub(crate) fn add(&mut self, key: Key, totals: &Totals) {
        match key {
            Key::Number(number) => self.numbers.add(number, totals),
            Key::Date(days) => self.dates.add(days, totals),
            Key::Missing => self.missing.add(totals),
            Key::Unseen => self.unseen.add(totals),
            Key::Level(name) => match self.position_of(name) {
                Some(level) => self.levels[level].1.add(totals),
                None => self.rest.add(totals),
            },
        }
    }

    fn position_of(&mut self, name: &str) -> Option<usize> {
        if let Some(&level) = self.spellings.get(name) {
            return Some(level);
        }
        if self.spellings.len() == MOST_LEVELS {
            return None;
        }
        let stem = if self.is_exact { name.to_owned() } else { Matching::AsWritten.key(name) };
        let level = *self.stems.entry(stem).or_insert(self.levels.len());
        if level == self.levels.len() {
            self.levels.push((name.to_owned(), Totals::default()));
        }
        self.spellings.insert(name.to_owned(), level);
        Some(level)
    }

    pub(crate) fn finish(mut self, column: &str) -> Breakdown {
        let numbers = self.numbers.bands(FEW_VALUES).into_iter();
        let dates = self.dates.bands(FEW_VALUES).into_iter();
        let mut groups =
            Vec::from_iter(numbers.map(|Bucket(ends, own)| own.group(Label::Numbers(ends))));
        groups.extend(dates.map(|Bucket(ends, own)| own.group(Label::Dates(ends))));
        self.levels.sort_by(|a, b| a.0.cmp(&b.0));
        groups.extend(self.levels.into_iter().map(|(name, own)| own.group(Label::Level(name))));
        for (own, label) in
            [(self.rest, Label::Rest), (self.unseen, Label::Unseen), (self.missing, Label::Missing)]
        {
            if own.rows > 0 {
                groups.push(own.group(label));
            }
        }
        Breakdown { column: column.to_owned(), groups }
    }
}
