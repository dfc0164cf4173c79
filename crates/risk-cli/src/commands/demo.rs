//! Bare `risk`: gradient descent on one number, small enough to check by hand.

use ndarray::array;
use risk_core::{HalfSquared, L2};
use risk_grad::{Affine, Objective, Samples};
use risk_optim::steppers::{GradientDescent, Stepper};
use risk_optim::{Descent, Landscape, Method, OptimError, Solver, StepCheck, measured_rate};
use risk_report::Page;
use risk_report::numbers::{precise, significant};
use serde_json::json;

use crate::dialect::Flags;
use crate::failure::Failure;
use crate::terminal;

const X: f64 = 3.0;
const Y: f64 = 9.0;
const LAMBDA: f64 = 0.2;
const STEP_SIZE: f64 = 0.05;
const STEPS: usize = 5;

struct Example {
    check: StepCheck,
    /// w, F and F′ at each step.
    trace: Vec<[f64; 3]>,
    /// w* and F*.
    optimum: (f64, f64),
}

fn work_out() -> Result<Example, OptimError> {
    let (x, y) = (array![[X]], array![[Y]]);
    let objective =
        Objective::new(Samples::new(x.view(), y.view())?, HalfSquared, L2::new(LAMBDA)?);
    let descent = Descent { step_size: Some(STEP_SIZE), ..Descent::new(Method::GradientDescent) };
    let check = descent.check(Landscape::of(&objective, false)?)?;
    let (mut model, mut stepper) = (Affine::zeros(1, 1, false), GradientDescent::new(STEP_SIZE)?);
    let mut trace = Vec::new();
    for _ in 0..=STEPS {
        let (value, gradient) = objective.value_and_gradient(&model)?;
        trace.push([model.parameters()[0], value.total(), gradient.parameters()[0]]);
        stepper.step(model.parameters_mut(), gradient.parameters())?;
    }
    let solver = Solver { bias: false, standardize: false, ..Solver::default() };
    let best = solver.fit(&HalfSquared, &objective.samples, LAMBDA)?;
    Ok(Example { check, trace, optimum: (best.model.parameters()[0], best.value.total()) })
}

pub fn run(as_json: bool) -> Result<(), Failure> {
    let Example { check, trace, optimum } =
        work_out().map_err(|error| Failure::Failed { message: error.to_string(), advice: None })?;
    let rate =
        measured_rate(&trace.iter().map(|[w, ..]| (w - optimum.0).abs()).collect::<Vec<_>>());
    if as_json {
        let trace = trace.iter().enumerate().map(|(step, [weight, objective, gradient])| {
            json!({"step": step, "weight": weight, "objective": objective, "gradient": gradient})
        });
        return Ok(terminal::print_json(&json!({
            "trace": trace.collect::<Vec<_>>(),
            "optimum": {"weight": optimum.0, "objective": optimum.1},
            "measured_rate": rate,
            "check": risk_report::json::check(Method::GradientDescent, &check),
        }))?);
    }
    let shown = |value: Option<f64>| value.map(precise).unwrap_or_default();
    let rows = trace.iter().enumerate().map(|(step, numbers)| {
        std::iter::once(step.to_string())
            .chain(numbers.map(|number| significant(number, 11)))
            .collect()
    });
    let mut page = Page::new(&Flags);
    page.line(&format!("A worked example: one row with x = {X} and y = {Y}, no intercept, and λ = {LAMBDA}."))
        .blank()
        .line("    F(w) = ½(wx − y)² + ½λw²        w ← w − ηF′(w)")
        .blank()
        .paragraph(&format!(
            "Before any step: the curvature is L = {}, so descent converges for η below 2/L = {}. At η = {STEP_SIZE}, each step should multiply the distance to the optimum by |1 − ηL| = {}.",
            precise(check.landscape.smoothness.value),
            shown(check.max_step.map(|figure| figure.value)),
            shown(check.contraction.map(|figure| figure.value)),
        ))
        .blank()
        .table(&["step", "w", "F", "F′"], rows)
        .blank()
        .paragraph(&format!(
            "The optimum is w* = {} with F* = {}. The measured rate is {}.",
            precise(optimum.0),
            precise(optimum.1),
            shown(rate)
        ))
        .blank()
        .line("Try next:")
        .line("    risk generate --output made.csv               write a table with known weights")
        .line("    risk sweep made.csv --target y                choose λ and test the model")
        .line("    risk check made.csv --target y --step-size 2  judge a step size")
        .line("    risk --help                                   list every command");
    Ok(terminal::print(&page.finish())?)
}
