//! The sentences about a descent.

use risk_optim::{DescentRun, Method, StopReason, Verdict};

use crate::numbers::{counted, grouped, precise, significant};

pub fn method_name(method: Method) -> &'static str {
    match method {
        Method::GradientDescent => "Gradient descent",
        Method::Momentum => "Heavy-ball momentum",
        Method::Nesterov => "Nesterov's method",
        Method::Sgd => "SGD",
        Method::Adam => "Adam",
        Method::AdamW => "AdamW",
    }
}

/// What a descent did.
pub fn descent(method: Method, run: &DescentRun) -> String {
    let (check, name) = (&run.check, method_name(method));
    let epochs = (run.steps as f64 * check.batch_size as f64) / check.landscape.rows as f64;
    let batches = method.is_stochastic().then(|| {
        format!(" on batches of {} ({} epochs)", grouped(check.batch_size), significant(epochs, 3))
    });
    let momentum = check.momentum.map(|momentum| format!(" and momentum {}", precise(momentum)));
    format!(
        "{name} {} {}{} with step size {}{}.",
        if run.stop == StopReason::Converged { "converged in" } else { "took" },
        counted(run.steps, "step"),
        batches.unwrap_or_default(),
        precise(check.step_size),
        momentum.unwrap_or_default(),
    )
}

/// The measured rate of a traced descent beside the predicted one.
pub fn rates(run: &DescentRun) -> String {
    let measured = run.measured_rate().map_or("not measurable".to_owned(), precise);
    let predicted = run.check.contraction.map_or("none".to_owned(), |figure| {
        format!("{} ({})", precise(figure.value), figure_kind(figure.kind))
    });
    format!("Convergence rate per step: measured {measured}, predicted {predicted}.")
}

pub fn figure_kind(kind: risk_optim::FigureKind) -> &'static str {
    match kind {
        risk_optim::FigureKind::Exact => "exact",
        risk_optim::FigureKind::UpperBound => "upper bound",
        risk_optim::FigureKind::LowerBound => "lower bound",
        risk_optim::FigureKind::Estimate => "estimate",
    }
}

pub fn step_verdict(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Converges => "converges",
        Verdict::Diverges => "diverges",
        Verdict::Unproven => "unproven",
    }
}
