//! What the intervals say, and why some effects have none.

use std::collections::BTreeSet;

use risk_fit::{Coverage, Errors, LossKind, Model, NoInterval, WeightRow};
use risk_optim::{LASSO_ROWS, LEAST_CLUSTERS};

use super::listed;
use crate::numbers::{amount, counted, significant};

/// Counts whose dispersion is above this are said to vary more than Poisson's.
const OVERDISPERSED: f64 = 1.5;

/// Prediction intervals that fall short of their level by more than this are warned of.
const MOST_SHORTFALL: f64 = 0.15;

/// Such as 95% or 99.5%.
pub fn level(share: f64) -> String {
    format!("{}%", (1e8 * share).round() / 1e6)
}

/// Its name in JSON, and what stands in place of an interval.
pub fn no_interval(why: NoInterval) -> (&'static str, &'static str) {
    match why {
        NoInterval::WideLasso => ("wide_lasso", "too few rows"),
        NoInterval::SoftmaxLasso => ("softmax_lasso", "none"),
        NoInterval::FewClusters => ("few_clusters", "too few clusters"),
        NoInterval::FewRows => ("few_rows", "too few rows"),
        NoInterval::AtBound => ("at_bound", "at its bound"),
        NoInterval::LeftOut => ("left_out", "left out"),
        NoInterval::Collinear => ("collinear", "not determined"),
        NoInterval::TooLarge => ("too_large", "none"),
        NoInterval::NoMemory => ("no_memory", "none"),
    }
}

fn reason(why: NoInterval, was_asked: bool) -> String {
    match why {
        NoInterval::WideLasso => {
            format!("a lasso has no honest ones with fewer than {LASSO_ROWS} rows for each feature")
        }
        NoInterval::SoftmaxLasso => {
            "they are not worked out for a lasso of several classes".to_owned()
        }
        NoInterval::FewClusters => {
            format!("clustered errors need at least {LEAST_CLUSTERS} clusters")
        }
        NoInterval::FewRows => {
            "the rows, counted by their weights, are no more than the parameters".to_owned()
        }
        NoInterval::TooLarge if !was_asked => {
            "with so many features they are worked out only on request".to_owned()
        }
        NoInterval::TooLarge => "the model has too many features for them".to_owned(),
        NoInterval::NoMemory => "they would take more memory than is allowed".to_owned(),
        NoInterval::AtBound | NoInterval::LeftOut | NoInterval::Collinear => {
            no_interval(why).1.to_owned()
        }
    }
}

/// Which effects are clearly not zero, what the intervals rest on, and the dispersion. A model with no intervals has none of these.
pub fn findings(model: &Model, table: &[WeightRow]) -> Vec<String> {
    let Some(uncertainty) = model.uncertainty() else { return Vec::new() };
    let (settings, fitted) = (uncertainty.settings, model.settings());
    if let Some(why) = uncertainty.obstacle() {
        return vec![format!("There are no intervals: {}.", reason(why, !settings.only_if_cheap))];
    }
    let mut sentences = Vec::new();
    let findings = model.findings(table);
    for (is_wanted, opening) in [(true, "Clearly not zero"), (false, "Could be zero")] {
        let own = findings.iter().filter(|&&(_, is_clear)| is_clear == is_wanted);
        let names: Vec<&str> =
            own.map(|&(column, _)| model.encoding().columns[column].name()).collect();
        if !names.is_empty() {
            sentences.push(format!("{opening}: {}.", listed(names)));
        }
    }
    let lacks_any = |rows: &&[WeightRow]| {
        rows.iter().any(|row| matches!(row.intervals, Some(Err(_))))
            && findings.iter().all(|&(column, _)| Some(column) != rows[0].column())
    };
    let undecided = table.chunk_by(|a, b| a.column() == b.column()).filter(lacks_any);
    let names: Vec<&str> = undecided
        .filter_map(|rows| Some(model.encoding().columns[rows[0].column()?].name()))
        .collect();
    if !names.is_empty() {
        sentences.push(format!("No interval to judge by: {}.", listed(names)));
    }
    let errors = match (uncertainty.clusters(), settings.errors) {
        (Some(clusters), _) => format!("errors that allow for {}", counted(clusters, "cluster")),
        (None, Errors::Robust) => "robust errors, which take the rows to be independent".to_owned(),
        (None, Errors::Model) => "textbook errors, which trust the loss's variance".to_owned(),
    };
    sentences.push(format!("The {} intervals are from {errors}.", level(settings.level)));
    if model.outputs().len() > 1 {
        sentences.push("The saved weight table has them for each output, and one that is clear makes its column so.".to_owned());
    }
    if settings.errors == Errors::Model && fitted.lambda > 0.0 {
        sentences
            .push("They also take the effects to be as small as the penalty expects.".to_owned());
    }
    if fitted.row_weights && uncertainty.clusters().is_none() {
        sentences.push("They count a row of weight 2 as two rows.".to_owned());
    }
    if fitted.time().is_some() {
        sentences.push("Rows that follow each other in time seldom are independent, so they may be too narrow.".to_owned());
    }
    if fitted.lambda > 0.0 && fitted.estimator.has_l1() {
        sentences.push("Each lies around its effect with the lasso's shrinkage undone, so it need not hold the weight.".to_owned());
    }
    let withheld: BTreeSet<NoInterval> =
        table.iter().filter_map(|row| row.intervals.as_ref()?.as_ref().err().copied()).collect();
    if withheld.contains(&NoInterval::Collinear) {
        sentences
            .push("An effect that the rows cannot tell from others is not determined.".to_owned());
    }
    if let Some(dispersions) = model.dispersion() {
        let is_over = fitted.loss() == LossKind::Poisson
            && dispersions.iter().any(|&own| own > OVERDISPERSED);
        let aside =
            if is_over { ", so the target varies more than Poisson counts would" } else { "" };
        sentences.push(format!(
            "The dispersion is {}{aside}.",
            listed(dispersions.iter().map(|&own| significant(own, 3)))
        ));
    }
    sentences
}

/// How each target's prediction intervals did on these `rows`.
pub fn coverage(model: &Model, coverage: &[Coverage], rows: &str) -> Vec<String> {
    let sentence = |(own, target): (&Coverage, &String)| {
        let of = if coverage.len() > 1 { format!(" of {target}") } else { String::new() };
        let caution = if own.share < own.level - MOST_SHORTFALL {
            " That is far too few, so do not rely on them."
        } else {
            ""
        };
        format!(
            "{} prediction intervals{of} hold {:.1}% of {rows}, with a mean width of {}.{caution}",
            level(own.level),
            100.0 * own.share,
            amount(own.mean_width, 3)
        )
    };
    coverage.iter().zip(model.targets()).map(sentence).collect()
}
