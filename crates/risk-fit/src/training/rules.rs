//! Penalty factors, bounds and blocks: from the names of columns to a fit's features.

use risk_data::{Bounds, Origin, Schema, find_names};
use risk_optim::Solver;

use crate::terms::ChosenTerms;
use crate::{Dataset, FitError};

/// The places in a fit of the features that go by one name.
#[derive(Default)]
struct Named {
    /// The number, the levels or the words. Bounds hold these.
    own: Vec<usize>,
    /// A number's flag and curve.
    derived: Vec<usize>,
    /// The cycles of a date, which are columns of their own too.
    parts: Vec<usize>,
}

/// Every column of a fit, then every column of words.
struct Layout<'s> {
    schema: &'s Schema,
    names: Vec<&'s str>,
    columns: Vec<Named>,
    products: Vec<std::ops::Range<usize>>,
}

impl<'s> Layout<'s> {
    fn of(schema: &'s Schema, terms: &ChosenTerms) -> Self {
        let mut columns: Vec<Named> = Vec::new();
        let mut last_date = 0;
        for (column, place) in schema.places() {
            match column.origin {
                Origin::Date(_) => last_date = columns.len(),
                Origin::Part(_) => columns[last_date].parts.extend(place.features()),
                Origin::Plain | Origin::Id | Origin::Unit(_) => {}
            }
            columns.push(match column.levels {
                Some(_) => Named { own: place.features().collect(), ..Named::default() },
                None => Named {
                    own: place.own.collect(),
                    derived: Vec::from_iter(place.missing),
                    parts: Vec::new(),
                },
            });
        }
        let names = schema.columns.iter().map(|column| &*column.name);
        let names: Vec<&str> =
            names.chain(schema.vocabulary.columns.iter().map(String::as_str)).collect();
        columns.resize_with(names.len(), Named::default);

        let (mut next, mut products) = (schema.places_in_all(), Vec::new());
        let mut take = |count: usize| {
            next += count;
            next - count..next
        };
        let position = |name: &str| names.iter().position(|&known| known == name);
        for term in &terms.terms.terms {
            match position(&term.first.column).filter(|_| term.second.is_none()) {
                Some(column) => columns[column].derived.extend(take(term.width())),
                None => products.push(take(term.width())),
            }
        }
        for words in &terms.terms.words {
            let places = take(words.words.len());
            position(&words.name)
                .into_iter()
                .for_each(|column| columns[column].own.extend(places.clone()));
        }
        Self { schema, names, columns, products }
    }

    /// The places of a column, of one level such as `area=B`, or of a sparse index. Those that are not
    /// the column's own are left out unless it is wanted `whole`.
    fn places(&self, name: &str, whole: bool) -> Result<Vec<usize>, FitError> {
        let unknown = match find_names(&self.names, &[name]) {
            Ok(found) => {
                let Named { own, derived, parts } = &self.columns[found[0]];
                return Ok(own
                    .iter()
                    .chain(derived.iter().chain(parts).filter(|_| whole))
                    .copied()
                    .collect());
            }
            Err(unknown) => unknown,
        };
        let level = self.schema.places().find_map(|(column, place)| {
            let level = name.strip_prefix(&column.name)?.strip_prefix('=')?;
            Some(
                place.own.start
                    + column.levels.as_ref()?.iter().position(|known| known == level)?,
            )
        });
        let sparse = || {
            self.schema
                .sparse_places()
                .nth(self.schema.sparse.binary_search(&name.parse().ok()?).ok()?)
        };
        let place = level.or_else(sparse);
        Ok(vec![place.ok_or_else(|| FitError::NotAFeature(Box::new(unknown)))?])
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
    let is_bent = |column: &usize| {
        request.smooth.named.contains(column)
            || request.interact.named.as_flattened().contains(column)
            || request.interact.auto
            || (request.smooth.auto && columns[*column].levels.is_none())
    };
    let is_bounded = |name: &&String| {
        rules.non_negative || rules.bounds.keys().any(|key| find_names(&[name], &[key]).is_ok())
    };
    match (0..columns.len()).filter(is_bent).map(|column| &columns[column].name).find(is_bounded) {
        Some(name) => Err(FitError::BoundedTerm(name.clone())),
        None => Ok(()),
    }
}

/// A bound on a column of truth values is one on true against false, which a weight for false would get around.
fn hold_false_at_zero(bounds: &mut [[f64; 2]], dataset: &Dataset) {
    for (column, place) in dataset.schema().places() {
        if let Some([no, yes]) = column.levels.as_deref()
            && no.eq_ignore_ascii_case("false")
            && yes.eq_ignore_ascii_case("true")
            && bounds[place.own.start + 1].iter().any(|bound| bound.is_finite())
            && !dataset.weight_rules().bounds.contains_key(&format!("{}={no}", column.name))
        {
            bounds[place.own.start] = [0.0; 2];
        }
    }
}

/// Gives `solver` the factors, bounds and blocks of the features of `dataset` and `terms`.
pub(crate) fn apply(
    solver: &mut Solver,
    dataset: &Dataset,
    terms: &ChosenTerms,
) -> Result<(), FitError> {
    let (schema, rules, has_blocks) =
        (dataset.schema(), dataset.weight_rules(), solver.penalty.block_strength() > 0.0);
    if rules.is_empty() && !has_blocks {
        return Ok(());
    }
    let layout = Layout::of(schema, terms);
    let features = schema.places_in_all() + terms.scales.len();
    // A column sorts before its levels and cycles, which so have the last word.
    for (name, &factor) in &rules.penalty_factors {
        solver.factors.resize(features, 1.0);
        layout.places(name, true)?.into_iter().for_each(|place| solver.factors[place] = factor);
    }
    if rules.has_bounds() {
        solver.bounds = vec![rules.range(Bounds::default()); features];
    }
    for (name, &bounds) in &rules.bounds {
        for place in layout.places(name, false)? {
            let term = place.checked_sub(schema.places_in_all());
            solver.bounds[place] = rules
                .range(bounds)
                .map(|bound| bound / term.map_or(1.0, |term| terms.scales[term]));
        }
    }
    if rules.has_bounds() {
        hold_false_at_zero(&mut solver.bounds, dataset);
    }
    if has_blocks {
        solver.blocks = (0..features).collect();
        let columns =
            layout.columns.iter().map(|column| [&column.own[..], &column.derived].concat());
        for places in columns.chain(layout.products.into_iter().map(Vec::from_iter)) {
            places.iter().for_each(|&place| solver.blocks[place] = places[0]);
        }
    }
    Ok(())
}
