//! Predicted beside measured convergence, on the five-feature data.

use std::ops::Range;
use std::path::{Path, PathBuf};

use risk_core::{HalfSquared, L2};
use risk_data::Generator;
use risk_grad::{Affine, Objective, Samples};
use risk_optim::steppers::{Batches, GradientDescent, Sampling, Stepper};
use risk_optim::{Descent, Landscape, Method, Solver, StepCheck, Verdict, measured_rate};

use crate::plot::{Pair, Plot};
use crate::{Result, output_folder, shown};

const GD_STEPS: usize = 600;
const SGD_STEPS: usize = 6000;
const PLOTTED_GD_STEPS: usize = 80;
const PLOTTED_SGD_STEPS: usize = 1000;

/// A run whose gap passes this has diverged.
const BLOWN_UP: f64 = 1e100;

#[derive(clap::Args)]
pub struct Args {
    /// Seed the data
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// The number of SGD runs to average
    #[arg(long, default_value_t = 40, value_parser = clap::value_parser!(u64).range(1..))]
    seeds: u64,
    /// The strength of the penalty
    #[arg(long, default_value_t = 0.01)]
    lambda: f64,
    /// The folder for the plots [default: target/convergence]
    #[arg(long)]
    output: Option<PathBuf>,
}

struct Problem<'a> {
    objective: Objective<'a, HalfSquared>,
    landscape: Landscape,
    optimum: Affine,
    least: f64,
}

pub fn run(args: &Args) -> Result {
    let made = Generator { seed: args.seed, ..Generator::default() }.generate()?;
    let samples = Samples::new(made.x.view(), made.y.view())?;
    let objective = Objective::new(samples, HalfSquared, L2::new(args.lambda)?);
    let best = Solver { standardize: false, ..Solver::default() }.fit(
        &HalfSquared,
        &samples,
        args.lambda,
    )?;
    let landscape = Landscape::of(&objective, true)?;
    let (smoothness, convexity) =
        (landscape.smoothness.value, landscape.strong_convexity.ok_or("μ is unknown")?.value);
    say!(
        "{} rows, 5 features, λ = {}: L = {smoothness:.6}, μ = {convexity:.6}.",
        samples.rows(),
        args.lambda
    );
    let problem = Problem { objective, landscape, least: best.value.total(), optimum: best.model };

    let folder = output_folder(args.output.as_deref(), "convergence")?;
    let paths = ["gd.svg", "sgd.svg"].map(|name| folder.join(name));
    problem.gradient_descent(smoothness, convexity, &paths[0])?;
    problem.sgd(args.seeds, &paths[1])?;
    say!("\nWrote {} and {}.", shown(&paths[0]), shown(&paths[1]));
    Ok(())
}

fn verdict(check: &StepCheck) -> &'static str {
    match check.verdict() {
        Verdict::Converges => "converges",
        Verdict::Diverges => "diverges",
        Verdict::Unproven => "unproven",
    }
}

fn save(
    path: &Path,
    titles: [&str; 2],
    steps: usize,
    y_range: Range<f64>,
    pairs: Vec<Pair>,
) -> Result {
    let plot = Plot {
        title: titles[0],
        x_title: "step",
        y_title: titles[1],
        x_range: 0.0..steps as f64,
        y_range,
        x_label: &|step| format!("{step:.0}"),
        y_label: &|power| format!("1e{power:.0}"),
        pairs,
    };
    plot.save(path)
}

fn logarithms(values: impl Iterator<Item = f64>) -> Vec<(f64, f64)> {
    values.enumerate().map(|(step, value)| (step as f64, value.log10())).collect()
}

impl Problem<'_> {
    fn check(&self, method: Method, step_size: f64, batch_size: usize) -> Result<StepCheck> {
        let usual = Descent::new(method);
        let batch_size = if method.is_stochastic() { batch_size } else { usual.batch_size };
        let descent = Descent { step_size: Some(step_size), batch_size, ..usual };
        Ok(descent.check(self.landscape.clone())?)
    }

    /// The stepper is used directly, since a checked run would refuse the last step size.
    fn gradient_descent(&self, smoothness: f64, convexity: f64, path: &Path) -> Result {
        say!("\nGradient descent: the factor by which a step shrinks the distance to the optimum");
        say!("  {:<12} {:>9} {:>10} {:>10}  verdict", "η", "", "predicted", "measured");
        let mut pairs = Vec::new();
        for (name, step_size) in [
            ("0.1/L", 0.1 / smoothness),
            ("0.5/L", 0.5 / smoothness),
            ("1/L", 1.0 / smoothness),
            ("2/(L + μ)", 2.0 / (smoothness + convexity)),
            ("0.99 × 2/L", 1.98 / smoothness),
            ("1.05 × 2/L", 2.1 / smoothness),
        ] {
            let check = self.check(Method::GradientDescent, step_size, 1)?;
            let (mut model, mut stepper) =
                (self.optimum.zeros_like(), GradientDescent::new(step_size)?);
            let mut distances = Vec::new();
            for _ in 0..=GD_STEPS {
                let offsets =
                    model.parameters().iter().zip(self.optimum.parameters()).map(|(a, b)| a - b);
                distances.push(offsets.fold(0.0, f64::hypot));
                let gradient = self.objective.value_and_gradient(&model)?.1;
                stepper.step(model.parameters_mut(), gradient.parameters())?;
            }
            let predicted = check.contraction.map_or(f64::NAN, |figure| figure.value);
            let measured = measured_rate(&distances).unwrap_or(f64::NAN);
            say!(
                "  {name:<12} {step_size:>9.6} {predicted:>10.6} {measured:>10.6}  {}",
                verdict(&check)
            );
            pairs.push(Pair {
                label: format!("η = {name}"),
                solid: logarithms(distances.iter().copied().take(PLOTTED_GD_STEPS + 1)),
                dashed: logarithms(
                    (0..=PLOTTED_GD_STEPS).map(|step| distances[0] * predicted.powi(step as i32)),
                ),
            });
        }
        say!("  The prediction is a bound at every step, and the limit of the measured rate.");
        let titles =
            ["Gradient descent: measured (solid) and bound (dashed)", "distance to the optimum"];
        save(path, titles, PLOTTED_GD_STEPS, -14.0..4.0, pairs)
    }

    fn sgd(&self, seeds: u64, path: &Path) -> Result {
        say!("\nSGD: the gap F − F* that a constant step settles at, averaged over {seeds} seeds");
        say!(
            "  {:>5}  {:<8} {:>9} {:>10} {:>10} {:>10}  verdict",
            "batch",
            "η",
            "",
            "estimate",
            "bound",
            "measured"
        );
        let safe = |batch_size: usize| self.landscape.safe_sgd_step(batch_size);
        let mut pairs = Vec::new();
        for (batch_size, name, step_size) in [
            (1, "safe", safe(1)),
            (1, "safe/5", safe(1) / 5.0),
            (32, "safe", safe(32)),
            (32, "safe/5", safe(32) / 5.0),
            (32, "safe/25", safe(32) / 25.0),
            (1, "1/L", self.landscape.smoothness.value.recip()),
        ] {
            let check = self.check(Method::Sgd, step_size, batch_size)?;
            let gaps = self.mean_gaps(step_size, batch_size, seeds)?;
            let settled =
                gaps[SGD_STEPS / 2..].iter().sum::<f64>() / (gaps.len() - SGD_STEPS / 2) as f64;
            let bound = self.landscape.sgd_gap_bound(step_size, batch_size, f64::INFINITY);
            let floor = check.noise_floor.filter(|_| bound.is_some());
            let [estimate, bound] =
                [floor, bound].map(|f| f.map_or("none".to_owned(), |f| format!("{:.3e}", f.value)));
            let measured =
                if settled.is_finite() { format!("{settled:.3e}") } else { "blew up".to_owned() };
            say!(
                "  {batch_size:>5}  {name:<8} {step_size:>9.6} {estimate:>10} {bound:>10} {measured:>10}  {}",
                verdict(&check)
            );
            let ends = floor
                .map(|floor| [0, PLOTTED_SGD_STEPS].map(|step| (step as f64, floor.value.log10())));
            pairs.push(Pair {
                label: format!("batch {batch_size}, η = {name}"),
                solid: logarithms(gaps.into_iter().take(PLOTTED_SGD_STEPS + 1)),
                dashed: ends.into_iter().flatten().collect(),
            });
        }
        say!("  The safe step is 1/(2L(M)) for batches of M. 1/L is safe only for full batches.");
        let titles = ["SGD: mean gap (solid) and estimated noise floor (dashed)", "F − F*"];
        save(path, titles, PLOTTED_SGD_STEPS, -5.0..4.0, pairs)
    }

    /// F − F* at each step, averaged over runs. It is infinite once any has blown up.
    fn mean_gaps(&self, step_size: f64, batch_size: usize, seeds: u64) -> Result<Vec<f64>> {
        let (mut gaps, mut estimator) = (vec![0.0; SGD_STEPS + 1], self.objective.batches());
        for seed in 0..seeds {
            let mut batches = Batches::new(self.landscape.rows, batch_size, Sampling::Fresh, seed)?;
            let (mut model, mut stepper) =
                (self.optimum.zeros_like(), GradientDescent::new(step_size)?);
            let (mut gradient, mut batch) = (model.clone(), Vec::new());
            for step in 0..=SGD_STEPS {
                let gap = self.objective.value_and_gradient(&model)?.0.total() - self.least;
                if gap > BLOWN_UP {
                    gaps[step..].fill(f64::INFINITY);
                    break;
                }
                gaps[step] += gap / seeds as f64;
                batches.draw(&mut batch);
                estimator.evaluate(&model, &batch, &mut gradient)?;
                stepper.step(model.parameters_mut(), gradient.parameters())?;
            }
        }
        Ok(gaps)
    }
}
