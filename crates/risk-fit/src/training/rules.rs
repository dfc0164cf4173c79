//! Penalty factors, bounds and blocks: from the names of columns to a fit's features.

use std::ops::Range;

use risk_data::features::{LearntColumn, Source};
use risk_data::text::find_names;
use risk_data::{Bounds, Direction, FeatureMap, WeightRules};
use risk_optim::Solver;

use crate::spec::SettingError;
use crate::terms::{ChosenTerms, directions};
use crate::{Dataset, FitError};

/// The features that go by one name.
#[derive(Default)]
struct Named {
    /// The number, the levels or the words. Bounds hold these.
    own: Vec<usize>,
    /// A number's missing indicator and its curve.
    derived: Vec<usize>,
    /// The cycles of a date, which are columns of their own too.
    cycles: Vec<usize>,
}

/// The features of every column, then of every column of words.
struct Columns<'m> {
    map: &'m FeatureMap,
    names: Vec<&'m str>,
    features: Vec<Named>,
}

impl<'m> Columns<'m> {
    fn of(map: &'m FeatureMap) -> Self {
        let encoding = map.encoding();
        let mut names = Vec::new();
        let mut features: Vec<Named> = Vec::new();
        let mut last_date = 0;
        for (position, column) in encoding.columns.iter().enumerate() {
            let mut own = Vec::from_iter(map.of(Source::Column(position)));
            if column.clock().is_some() {
                last_date = position;
            } else if column.part().is_some() {
                features[last_date].cycles.extend(&own);
            }
            let derived = if let LearntColumn::Number { .. } = column {
                own.split_off(1)
            } else {
                Vec::new()
            };
            names.push(column.name());
            features.push(Named { own, derived, cycles: Vec::new() });
        }
        for (position, term) in encoding.terms.terms.iter().enumerate() {
            if term.second.is_none()
                && let Some(column) = names.iter().position(|&name| name == term.first.column)
            {
                features[column].derived.extend(map.of(Source::Term(position)));
            }
        }
        for (position, column) in encoding.terms.words.iter().enumerate() {
            names.push(&column.name);
            features
                .push(Named { own: map.of(Source::Words(position)).collect(), ..Named::default() });
        }
        Self { map, names, features }
    }

    /// The features of a column, of one level such as `area=B`, or of a sparse index. Those that are not
    /// the column's own are left out unless it is wanted `whole`.
    fn find(&self, name: &str, whole: bool) -> Result<Vec<usize>, FitError> {
        let unknown = match find_names(&self.names, &[name]) {
            Ok(found) => {
                let Named { own, derived, cycles } = &self.features[found[0]];
                return Ok(if whole { [&own[..], derived, cycles].concat() } else { own.clone() });
            }
            Err(unknown) => unknown,
        };
        let level = self.names.iter().enumerate().find_map(|(position, column)| {
            self.map.of_level(position, name.strip_prefix(column)?.strip_prefix('=')?)
        });
        let feature = level.or_else(|| self.map.of_index(name.parse().ok()?));
        Ok(vec![feature.ok_or_else(|| FitError::NotAFeature(Box::new(unknown)))?])
    }

    /// The features that a group lasso keeps or drops together: each column's, and each interaction's.
    fn blocks(&self) -> Vec<Vec<usize>> {
        let mut blocks: Vec<_> =
            self.features.iter().map(|named| [&named.own[..], &named.derived].concat()).collect();
        for (position, term) in self.map.encoding().terms.terms.iter().enumerate() {
            if term.second.is_some() {
                blocks.push(self.map.of(Source::Term(position)).collect());
            }
        }
        blocks
    }
}

/// Refuses bounds that no weight could meet, or that a curve or a product would get around.
pub(crate) fn check_bounds(dataset: &Dataset) -> Result<(), FitError> {
    let rules = dataset.weight_rules();
    for (name, &bounds) in &rules.bounds {
        let [lower, upper] = rules.range(bounds);
        if !(lower <= upper
            && [bounds.lower, bounds.upper].into_iter().flatten().all(f64::is_finite))
        {
            return Err(FitError::CrossedBounds(name.clone()));
        }
    }
    let (request, columns) = (dataset.term_request(), &dataset.schema().columns);
    let is_bounded = |name: &String| {
        rules.non_negative || rules.bounds.keys().any(|key| find_names(&[name], &[key]).is_ok())
    };
    for (column, direction) in columns.iter().zip(directions(dataset)?) {
        SettingError::refuse_if(
            direction.is_some() && is_bounded(&column.name),
            "monotone",
            "cannot take a column that `bounds` or `non_negative` already limits",
        )?;
    }
    let is_bent = |column: &usize| {
        request.names(*column)
            || request.interact.auto
            || (request.smooth.auto && columns[*column].levels.is_none())
    };
    match (0..columns.len())
        .filter(is_bent)
        .map(|column| &columns[column].name)
        .find(|name| is_bounded(name))
    {
        Some(name) => Err(FitError::BoundedTerm(name.clone())),
        None => Ok(()),
    }
}

/// A bound on a column of truth values is one on true against false, which a weight for false would get around.
fn hold_false_at_zero(bounds: &mut [[f64; 2]], map: &FeatureMap, rules: &WeightRules) {
    for (position, column) in map.encoding().columns.iter().enumerate() {
        let first = map.of(Source::Column(position)).start;
        if let [no, yes] = column.levels()
            && no.name.eq_ignore_ascii_case("false")
            && yes.name.eq_ignore_ascii_case("true")
            && bounds[map.place(first + 1)].iter().any(|bound| bound.is_finite())
            && !rules.bounds.contains_key(&format!("{}={}", column.name(), no.name))
        {
            bounds[map.place(first)] = [0.0; 2];
        }
    }
}

/// Gives each monotone column's own weight its sign, and keeps those of ramps at zero or more.
fn hold_monotone(bounds: &mut [[f64; 2]], places: Places, directions: &[Option<Direction>]) {
    let map = places.map;
    const POSITIVE: [f64; 2] = [0.0, f64::INFINITY];
    for (column, direction) in directions.iter().enumerate() {
        bounds[map.place(map.of(Source::Column(column)).start)] = match direction {
            Some(Direction::Up) => POSITIVE,
            Some(Direction::Down) => [f64::NEG_INFINITY, 0.0],
            None => continue,
        };
    }
    for (position, term) in map.encoding().terms.terms.iter().enumerate() {
        if term.is_monotone() {
            for feature in map.of(Source::Term(position)) {
                bounds[places.of(feature)].fill(POSITIVE);
            }
        }
    }
}

/// Gives `solver` the factors, bounds and blocks of the features of `dataset` and `terms`.
pub(super) fn apply(
    solver: &mut Solver,
    dataset: &Dataset,
    terms: &ChosenTerms,
) -> Result<(), FitError> {
    let rules = dataset.weight_rules();
    let has_blocks = solver.penalty.block_strength() > 0.0;
    let banded = dataset.term_request().bands.named;
    if rules.is_empty() && !has_blocks && banded.is_empty() && terms.factors.is_empty() {
        return Ok(());
    }
    let map = FeatureMap::unlearnt(dataset.schema(), &terms.terms)?;
    let (columns, places) = (Columns::of(&map), Places { map: &map, terms });
    let count = dataset.schema().places_in_all() + terms.directions();
    if !(rules.penalty_factors.is_empty() && terms.factors.is_empty()) {
        solver.factors = vec![1.0; count];
    }
    // A column sorts before its levels and cycles, which so have the last word.
    for (name, &factor) in &rules.penalty_factors {
        for feature in columns.find(name, true)? {
            solver.factors[places.of(feature)].fill(factor);
        }
    }
    for (column, factor) in terms.factors.iter().enumerate() {
        for feature in map.of(Source::Column(column)) {
            solver.factors[map.place(feature)] *= factor;
        }
    }
    if rules.has_bounds() || !banded.is_empty() {
        solver.bounds = vec![rules.range(Bounds::default()); count];
        for (name, &bounds) in &rules.bounds {
            for feature in columns.find(name, false)? {
                let range = rules.range(bounds).map(|bound| bound / places.scale(feature));
                solver.bounds[places.of(feature)].fill(range);
            }
        }
        hold_false_at_zero(&mut solver.bounds, &map, rules);
        hold_monotone(&mut solver.bounds, places, &directions(dataset)?);
        // A line would make the bands slope.
        for column in banded {
            solver.bounds[map.place(map.of(Source::Column(column)).start)] = [0.0; 2];
        }
    }
    if has_blocks {
        solver.blocks = (0..count).collect();
        for block in columns.blocks() {
            let runs =
                block.iter().map(|&feature| places.of(feature)).filter(|run| !run.is_empty());
            let mut number = None;
            for run in runs {
                let own = *number.get_or_insert(run.start);
                solver.blocks[run].fill(own);
            }
        }
    }
    Ok(())
}

/// Where a solver has a model's features.
#[derive(Clone, Copy)]
struct Places<'p> {
    map: &'p FeatureMap,
    terms: &'p ChosenTerms,
}

impl<'p> Places<'p> {
    /// The places of the weights that make up that of `feature`, and how much of each it takes.
    fn mixture(self, feature: usize) -> (Range<usize>, &'p [f64]) {
        let place = self.map.place(feature);
        match self.terms.loadings.as_ref().zip(feature.checked_sub(self.map.of_terms().start)) {
            Some((loadings, column)) => {
                let ((run, shares), first) = (loadings.of(column), place - column);
                (first + run.start..first + run.end, shares)
            }
            None => (place..place + 1, &[1.0]),
        }
    }

    fn of(self, feature: usize) -> Range<usize> {
        self.mixture(feature).0
    }

    /// What a solver's weight is multiplied by, for a `feature` that has just one.
    fn scale(self, feature: usize) -> f64 {
        self.mixture(feature).1[0]
    }
}
