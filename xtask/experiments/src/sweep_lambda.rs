//! A λ sweep on five synthetic features, with 100 checked steps of gradient descent for each.

use std::path::{Path, PathBuf};

use ndarray::Array2;
use risk_core::{HalfSquared, L2};
use risk_data::{Arrays, Dataset, Generator, Splitting};
use risk_grad::{Affine, Objective, Samples};
use risk_optim::{Descent, DescentRun, Duration, Method, Verdict};

use crate::plot::{Pair, Plot};
use crate::{Result, output_folder, shown};

const STEPS: usize = 100;

#[derive(clap::Args)]
pub struct Args {
    /// Seed the data and the split
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// The standard deviation of the noise
    #[arg(long, default_value_t = 0.5)]
    noise: f64,
    /// The number of rows
    #[arg(long, default_value_t = 300)]
    rows: usize,
    /// The λ to try. The baseline λ = 0 is always tried
    #[arg(
        long,
        value_delimiter = ',',
        default_value = "0,0.001,0.01,0.1,1",
        allow_hyphen_values = true
    )]
    lambdas: Vec<f64>,
    /// η [default: 1/L for each λ]
    #[arg(long)]
    step_size: Option<f64>,
    /// Also count how often each λ wins over this many seeds
    #[arg(long, value_name = "N")]
    repeats: Option<u64>,
    /// The folder for the results [default: target/sweep-lambda]
    #[arg(long)]
    output: Option<PathBuf>,
}

struct Trial {
    lambda: f64,
    run: DescentRun,
    train_mse: f64,
    /// Each validation row's squared error.
    validation: Array2<f64>,
}

struct Experiment {
    /// In order of λ, from the baseline up.
    trials: Vec<Trial>,
    chosen: usize,
    training_rows: usize,
    /// Each test row's squared error under the chosen model.
    test: Array2<f64>,
}

fn squared_errors(model: &Affine, rows: &Arrays) -> Result<Array2<f64>> {
    Ok((model.forward(rows.x.view())? - &rows.y).pow2())
}

fn mean(values: &Array2<f64>) -> f64 {
    values.mean().unwrap_or(f64::NAN)
}

fn standard_error(values: &Array2<f64>) -> f64 {
    values.std(1.0) / (values.len() as f64).sqrt()
}

fn experiment(args: &Args, seed: u64) -> Result<Experiment> {
    let made = Generator { rows: args.rows, noise: args.noise, seed, ..Generator::default() }
        .generate()?;
    let dataset = Dataset::new(made.x, made.y)?;
    let (split, test_rows) = dataset.split(Splitting::SIXTY_TWENTY_TWENTY, seed)?;
    let (training, held_out) = (split.training(0).to_arrays()?, split.validation(0).to_arrays()?);
    let samples = Samples::new(training.x.view(), training.y.view())?;
    let descent = Descent {
        step_size: args.step_size,
        duration: Duration::Steps(STEPS),
        ..Descent::new(Method::GradientDescent)
    };
    let mut lambdas = [&[0.0], &args.lambdas[..]].concat();
    lambdas.sort_by(f64::total_cmp);
    lambdas.dedup();
    let try_lambda = |lambda: f64| -> Result<Trial> {
        let run = descent.run(&Objective::new(samples, HalfSquared, L2::new(lambda)?), true);
        let run = run.map_err(|error| format!("at λ = {lambda}, {error}"))?;
        let validation = squared_errors(&run.fit.model, &held_out)?;
        Ok(Trial { lambda, train_mse: 2.0 * run.fit.value.empirical_risk, run, validation })
    };
    let trials = lambdas.into_iter().map(try_lambda).collect::<Result<Vec<_>>>()?;
    let error = |index: &usize| mean(&trials[*index].validation);
    let chosen = (0..trials.len()).min_by(|a, b| error(a).total_cmp(&error(b))).unwrap_or(0);
    let test_rows = test_rows.ok_or("there are no test rows")?;
    let test = test_rows
        .score(|rows| squared_errors(&trials[chosen].run.fit.model, &rows.to_arrays()?))?;
    Ok(Experiment { trials, chosen, training_rows: samples.rows(), test })
}

pub fn run(args: &Args) -> Result {
    let result = experiment(args, args.seed)?;
    let (trials, chosen) = (&result.trials, &result.trials[result.chosen]);
    say!("Protocol");
    say!("  Data   {} rows of y = 2x₁ − x₂ + 0.3x₃ + ε, five standard normal features,", args.rows);
    say!("         ε ~ N(0, {}²), seed {}", args.noise, args.seed);
    let sizes = (result.training_rows, chosen.validation.len(), result.test.len());
    say!(
        "  Split  {} training, {} validation and {} test rows, by target quantile",
        sizes.0,
        sizes.1,
        sizes.2
    );
    say!("  Fit    {STEPS} full-batch steps from zero, with a bias, on the unscaled features");
    say!("\nStep sizes, checked before the first step");
    say!("  {:>8} {:>10} {:>10} {:>10} {:>12}  verdict", "λ", "L", "2/L", "η", "contraction");
    for Trial { lambda, run: DescentRun { check, .. }, .. } in trials {
        let (smoothness, step) = (check.landscape.smoothness.value, check.step_size);
        let [limit, contraction] =
            [check.max_step, check.contraction].map(|f| f.map_or(f64::NAN, |f| f.value));
        let verdict = if check.verdict() == Verdict::Converges { "converges" } else { "unproven" };
        say!(
            "  {lambda:>8} {smoothness:>10.6} {limit:>10.6} {step:>10.6} {contraction:>12.6}  {verdict}"
        );
    }
    say!("\nResults");
    say!(
        "  {:>8} {:>10} {:>15} {:>8} {:>10}",
        "λ",
        "train MSE",
        "validation MSE",
        "‖w‖",
        "gap left"
    );
    let mut csv = String::from("lambda,train_mse,validation_mse,weight_norm,step_size,gap_bound\n");
    for Trial { lambda, run, train_mse, validation } in trials {
        let (error, gap) = (mean(validation), run.fit.gap_bound.unwrap_or(f64::NAN));
        let (norm, step) = (run.fit.model.weights().pow2().sum().sqrt(), run.check.step_size);
        let mark = if *lambda == chosen.lambda { "  ← chosen" } else { "" };
        say!("  {lambda:>8} {train_mse:>10.6} {error:>15.6} {norm:>8.4} {gap:>10.1e}{mark}");
        csv += &format!("{lambda},{train_mse},{error},{norm},{step},{gap:e}\n");
    }
    let (test, spread) = (mean(&result.test), standard_error(&result.test));
    say!(
        "\nChose λ = {} by validation MSE. Test MSE, scored once: {test:.4} ± {spread:.4}.",
        chosen.lambda
    );
    say!("\nReading\n{}", reading(&result, args.noise));

    let folder = output_folder(args.output.as_deref(), "sweep-lambda")?;
    let (table, picture) = (folder.join("results.csv"), folder.join("results.svg"));
    std::fs::write(&table, csv)?;
    plot(trials, &picture)?;
    if let Some(repeats) = args.repeats.filter(|&repeats| repeats > 0) {
        count_wins(args, trials, repeats)?;
    }
    say!("\nWrote {} and {}.", shown(&table), shown(&picture));
    Ok(())
}

fn reading(Experiment { trials, chosen, .. }: &Experiment, noise: f64) -> String {
    let (baseline, best, largest) = (&trials[0], &trials[*chosen], &trials[trials.len() - 1]);
    let gains = &baseline.validation - &best.validation;
    let (gain, spread) = (mean(&gains), standard_error(&gains));
    let against = format!("λ = {} beat λ = 0 by {gain:.2e} ± {spread:.2e}", best.lambda);
    let mut lines = vec![match chosen {
        0 => "Regularisation did not help: no λ did better than the baseline λ = 0.".to_owned(),
        _ if gain > 2.0 * spread => format!("Regularisation helped: {against}."),
        _ => format!(
            "Regularisation did not clearly help: {against},\n  which is within the noise of the validation rows."
        ),
    }];
    let ratio = mean(&largest.validation) / mean(&best.validation);
    if ratio > 1.5 {
        lines.push(format!(
            "λ = {} underfits: its validation MSE is {ratio:.1} times the best.",
            largest.lambda
        ));
    }
    if trials
        .iter()
        .any(|trial| trial.run.fit.gap_bound.is_none_or(|gap| gap > 1e-3 * trial.train_mse))
    {
        lines.push(format!(
            "{STEPS} steps left some fits short of their optimum, which also shrinks the weights."
        ));
    }
    lines.push(format!("No model can expect an MSE below the noise variance, {}.", noise * noise));
    lines.push(
        "The data is synthetic and has five dimensions: this says nothing of other data."
            .to_owned(),
    );
    lines.iter().map(|line| format!("  {line}")).collect::<Vec<_>>().join("\n")
}

fn count_wins(args: &Args, trials: &[Trial], repeats: u64) -> Result {
    let mut wins = vec![0; trials.len()];
    for repeat in 0..repeats {
        wins[experiment(args, args.seed.wrapping_add(repeat))?.chosen] += 1;
    }
    say!("\nWins over {repeats} seeds");
    for (trial, wins) in trials.iter().zip(wins) {
        say!("  {:>8} {wins:>6} {:>6.1}%", trial.lambda, 100.0 * f64::from(wins) / repeats as f64);
    }
    Ok(())
}

/// The λ stand at equal distances, so that zero has a place.
fn plot(trials: &[Trial], path: &Path) -> Result {
    let pair = |label: &str, error: fn(&Trial) -> f64| Pair {
        label: label.to_owned(),
        solid: trials
            .iter()
            .enumerate()
            .map(|(place, trial)| (place as f64, error(trial)))
            .collect(),
        dashed: Vec::new(),
    };
    let pairs = vec![
        pair("validation", |trial| mean(&trial.validation)),
        pair("training", |trial| trial.train_mse),
    ];
    let highest = pairs
        .iter()
        .flat_map(|pair| &pair.solid)
        .fold(1e-12, |highest, point| point.1.max(highest));
    let name = |place: &f64| {
        let trial =
            trials.get(place.round() as usize).filter(|_| (place - place.round()).abs() < 1e-6);
        trial.map(|trial| trial.lambda.to_string()).unwrap_or_default()
    };
    let plot = Plot {
        title: "Error after 100 steps of gradient descent",
        x_title: "λ",
        y_title: "MSE",
        x_range: -0.2..trials.len() as f64 - 0.8,
        y_range: 0.0..1.1 * highest,
        x_label: &name,
        y_label: &|&error| (error as f32).to_string(),
        pairs,
    };
    plot.save(path)
}
