//! The sentences and tables about drift, about groups of rows and about a rival model.

use risk_data::time::Clock;
use risk_fit::{Against, Breakdown, Drift, Group, Label, Link, Model, Unseen, Verdict};

use super::{doubt, error_name, listed, relation, shown_error};
use crate::numbers::{Style, counted, grouped, percent, significant};

/// The index from which a column is said to have shifted.
const SHIFTED: f64 = 0.1;

/// A group is marked if what came true is this many standard errors from what was predicted, on so many rows or more.
const CLEAR_ERRORS: f64 = 3.0;
const LEAST_ROWS: usize = 20;

/// That of the dates in `column`, which the model need not have.
pub fn clock_of(model: &Model, column: &str) -> Clock {
    let own = model.encoding().columns.iter().find(|own| own.name() == column);
    own.and_then(|own| own.clock()).cloned().unwrap_or_default()
}

/// The `labels` of one `column` in words, with digits enough to tell them apart.
pub fn labels<'l>(
    model: &Model,
    column: &str,
    labels: impl Iterator<Item = &'l Label> + Clone,
) -> Vec<String> {
    let clock = clock_of(model, column);
    let ends = labels
        .clone()
        .filter_map(|label| if let Label::Numbers(ends) = label { Some(*ends) } else { None });
    let mut ends: Vec<f64> = ends.flatten().filter(|end| end.is_finite()).collect();
    ends.dedup();
    let tells_apart = |&digits: &usize| {
        ends.windows(2).all(|pair| number(pair[0], digits) != number(pair[1], digits))
    };
    let digits = (3..17).find(tells_apart).unwrap_or(17);
    labels.map(|own| label(own, &clock, digits)).collect()
}

fn number(value: f64, digits: usize) -> String {
    if value.fract() == 0.0 && value.abs() < 1e15 {
        value.to_string()
    } else {
        significant(value, digits)
    }
}

fn label(label: &Label, clock: &Clock, digits: usize) -> String {
    let span = |[least, greatest]: [String; 2]| {
        if least == greatest { least } else { format!("{least} to {greatest}") }
    };
    match label {
        Label::Level(name) => name.clone(),
        Label::Levels { first, others } => format!("{first} and {} more", grouped(*others)),
        Label::Numbers([least, greatest]) if least == greatest => {
            significant(*least, if least.fract() == 0.0 { 15 } else { digits.max(6) })
        }
        Label::Numbers([f64::NEG_INFINITY, greatest]) => {
            format!("up to {}", number(*greatest, digits))
        }
        Label::Numbers([least, f64::INFINITY]) => format!("from {}", number(*least, digits)),
        Label::Numbers(ends) => span(ends.map(|end| number(end, digits))),
        Label::Dates(ends) => {
            // Over a week or more, the time of day says little.
            let length = if ends[1] - ends[0] >= 7.0 { "2000-01-01".len() } else { usize::MAX };
            span(ends.map(|end| clock.moment_at(end).to_string().chars().take(length).collect()))
        }
        Label::Missing => "(missing)".to_owned(),
        Label::Unseen => "(unseen)".to_owned(),
        Label::Rest => "(all others)".to_owned(),
    }
}

/// A column's name, its index and what that says.
pub fn drift_row(drift: &Drift) -> Vec<String> {
    let reading = match drift.index {
        _ if drift.is_large => "drifted",
        index if index > Drift::LARGE => "too few rows to tell",
        SHIFTED.. => "shifted a little",
        _ => "stable",
    };
    vec![drift.column.clone(), format!("{:.3}", drift.index), reading.to_owned()]
}

/// The columns of `unseen`, the one that has moved most first.
pub fn by_drift(unseen: &Unseen) -> Vec<&Drift> {
    let mut all = Vec::from_iter(&unseen.drift);
    all.sort_by(|a, b| b.index.total_cmp(&a.index));
    all
}

/// Those that have shifted, or more.
pub fn shifted(unseen: &Unseen) -> Vec<&Drift> {
    by_drift(unseen).into_iter().filter(|drift| drift.index >= SHIFTED).collect()
}

/// The columns that have clearly drifted, if any have. It has no full stop.
pub fn drifted(drift: &[Drift]) -> Option<String> {
    let mut large = Vec::from_iter(drift.iter().filter(|own| own.is_large));
    large.sort_by(|a, b| b.index.total_cmp(&a.index));
    let names = listed(large.iter().map(|own| format!("{} ({:.2})", own.column, own.index)));
    (!large.is_empty()).then(|| {
        format!("these rows are unlike the training rows in {names}, by a population stability index over 0.25; check their units and spellings, and trust the predictions less")
    })
}

/// How the columns and the score stand against training, in a sentence or two.
pub fn drift_summary(model: &Model, unseen: &Unseen) -> String {
    let mut sentences = Vec::new();
    match by_drift(unseen).first() {
        Some(most) if most.index < SHIFTED => sentences.push(format!(
            "Every column is stable: the largest population stability index (PSI) is {:.3}, for {}.",
            most.index, most.column
        )),
        Some(_) => sentences.push(
            "A population stability index (PSI) sets these rows against the training rows: under 0.1 is stable, and over 0.25 has drifted.".to_owned(),
        ),
        None => {}
    }
    sentences.extend(
        unseen.score_drift.as_ref().map(|own| format!("That of the score is {:.3}.", own.index)),
    );
    if !model.has_profile()
        && model.encoding().columns.iter().any(|column| column.levels().is_empty())
    {
        sentences.push("This model does not know how its numbers were spread in training, so their drift is not measured.".to_owned());
    }
    sentences.join(" ")
}

/// What `actual` and `predicted` are means of.
pub fn measure(model: &Model) -> String {
    match (model.classes(), model.offset()) {
        _ if model.quantile().is_some() => {
            "the share of the rows that are below their predictions".to_owned()
        }
        _ if model.baselines().is_some() => {
            "the events for each row, over its own follow-up".to_owned()
        }
        (Some([_, positive]), _) => format!("the share of {positive}"),
        (Some(_), _) => "the share of rows whose likeliest class is right".to_owned(),
        (None, Some(offset)) if offset.is_exposure() => {
            format!("{} for each unit of {}", model.targets()[0], offset.column)
        }
        (None, _) => format!("the mean of {}", model.targets()[0]),
    }
}

/// What came true in `group`, what was predicted, and what a rival predicted: each for one unit of any exposure.
pub fn rates(group: &Group) -> [f64; 3] {
    [group.actual, group.predicted, group.rival].map(|mean| mean / group.exposure)
}

/// What writes the [`rates`] of these `groups`.
pub fn rate_writer(model: &Model, groups: &[Group]) -> impl Fn(f64) -> String + use<> {
    let style = Style::of(groups.iter().flat_map(|group| [rates(group)[0], rates(group)[1]]), 3);
    let are_shares = model.classes().is_some() || model.quantile().is_some();
    move |rate| if are_shares { percent(rate) } else { style.write(rate) }
}

/// Whether the predictions for `group` are clearly high or low.
fn bias(model: &Model, group: &Group) -> &'static str {
    // Where an event is rare, its absence shows no spread, and so the model's own must stand in.
    let expected = match model.classes() {
        Some(_) => (group.predicted * (1.0 - group.predicted) / group.rows as f64).sqrt(),
        None if let Some(share) = model.quantile() => {
            (share * (1.0 - share) / group.rows as f64).sqrt()
        }
        None if model.baselines().is_some() => (group.predicted / group.rows as f64).sqrt(),
        None if group.actual == 0.0 && model.link() == Link::Log => f64::INFINITY,
        None => 0.0,
    };
    // A quantile runs high where too many rows are below it.
    let excess =
        (group.predicted - group.actual) * if model.quantile().is_some() { -1.0 } else { 1.0 };
    let margin = (CLEAR_ERRORS * group.standard_error.max(expected)).max(1e-9 * group.actual.abs());
    match excess {
        _ if group.rows < LEAST_ROWS || excess.abs() <= margin => "",
        0.0.. => "high",
        _ => "low",
    }
}

/// A breakdown as a table.
pub struct GroupTable {
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
    /// What it shows, and what it leaves out.
    pub remark: String,
}

/// The `most` groups of `breakdown` that have the most rows, in its order.
pub fn group_table(
    model: &Model,
    Breakdown { column, groups }: &Breakdown,
    has_rival: bool,
    most: usize,
) -> GroupTable {
    let mut shown: Vec<usize> = (0..groups.len()).collect();
    shown.sort_by_key(|&group| std::cmp::Reverse(groups[group].rows));
    shown.truncate(most);
    shown.sort_unstable();
    let names = labels(model, column, groups.iter().map(|group| &group.label));
    let write = rate_writer(model, groups);
    let has_exposure = model.offset().is_some_and(|offset| offset.is_exposure());
    let amounts = Style::of_counts(groups.iter().map(|group| group.weight * group.exposure));
    let mut header = vec![column.as_str(), "rows"];
    header.extend(has_exposure.then_some("exposure"));
    header.extend(&["actual", "predicted", "other model"][..2 + usize::from(has_rival)]);
    let mut remark = format!("Each figure is {}.", measure(model));
    if shown.iter().any(|&group| !bias(model, &groups[group]).is_empty()) {
        header.push("runs");
        remark += " Predictions run high or low where they are off by over three standard errors.";
    }
    if shown.len() < groups.len() {
        remark += &format!(
            " Not shown: {}, which the JSON has.",
            counted(groups.len() - most, "rarer level")
        );
    }
    let row = |&position: &usize| {
        let group = &groups[position];
        let mut cells = vec![names[position].clone(), grouped(group.rows)];
        cells.extend(has_exposure.then(|| amounts.write(group.weight * group.exposure)));
        cells.extend(rates(group)[..2 + usize::from(has_rival)].iter().map(|&rate| write(rate)));
        cells.push(bias(model, group).to_owned());
        cells.truncate(header.len());
        cells
    };
    let rows = shown.iter().map(row).collect();
    GroupTable { header: header.into_iter().map(String::from).collect(), rows, remark }
}

/// How `model`, which has this `error`, stands against the one called `rival`.
pub fn against(model: &Model, error: risk_fit::Estimate, against: &Against, rival: &str) -> String {
    let comparison = &against.comparison;
    let [own, other] = [error, against.error].map(|error| shown_error(model, error).value);
    let (style, difference) = (Style::of([own, other], 4), comparison.difference);
    if difference.value.abs() + difference.standard_error.unwrap_or(0.0) <= 1e-12 * error.value {
        return format!("The model has the same error as {rival}, on every row.");
    }
    let margin = match doubt(comparison) {
        Some(doubt) => format!(": {doubt}"),
        None => ", by over two standard errors".to_owned(),
    };
    let relation = match comparison.verdict {
        Verdict::NoBetter if comparison.gain < 0.0 => "not clearly worse than",
        _ => relation(comparison),
    };
    format!(
        "The model is {relation} {rival}{margin}. Its {} is {}, against {}. Row by row, the difference in {} is {}.",
        error_name(model),
        style.write(own),
        style.write(other),
        model.settings().loss().description().error_name,
        Style::of_estimates([difference]).with_error(difference)
    )
}
