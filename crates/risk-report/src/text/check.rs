//! The verdict on a step size, in plain words.

use risk_fit::{Dataset, Estimator};
use risk_optim::{Descent, Figure, Method, Reason, StepCheck};

use super::Page;
use crate::numbers::{grouped, precise, significant};
use crate::words::{figure_kind, method_name};

/// Past this, descent needs thousands of steps for each digit.
const BAD_CONDITION: f64 = 1e3;

impl Page<'_> {
    pub(crate) fn check(
        &mut self,
        descent: &Descent,
        check: &StepCheck,
        estimator: &Estimator,
        dataset: &Dataset,
    ) -> &mut Self {
        let is_standardised = estimator.standardize && dataset.schema().sparse.is_empty();
        let StepCheck { landscape, step_size, batch_size, .. } = check;
        let is_noisy = *batch_size < landscape.rows;
        self.paragraph(&self.spell(&verdict(descent, check, is_noisy)));
        if descent.step_size.is_some() {
            let safe_step = precise(check.safe_step);
            self.paragraph(
                &self.spell(&format!("With no `step_size`, risk would choose {safe_step}.")),
            );
        }

        let mut figures = vec![
            ("smoothness L", Some(landscape.smoothness)),
            ("strong convexity μ", landscape.strong_convexity),
            ("condition number L/μ", landscape.condition_number()),
            (if is_noisy { "largest proven step" } else { "largest step" }, check.max_step),
            ("best step", check.best_step),
            ("contraction per step", check.contraction),
            ("steps to shrink the error 1e6 times", check.steps_needed(1e-6).filter(|_| !is_noisy)),
            ("gradient variance, one row", landscape.gradient_variance),
        ];
        if is_noisy {
            let limit = landscape.sgd_gap_bound(*step_size, *batch_size, f64::INFINITY);
            figures.extend([
                ("gradient variance, one batch", landscape.batch_variance(*batch_size)),
                ("smoothness of the worst row", Some(landscape.row_smoothness)),
                ("noise floor", check.noise_floor),
                ("noise floor at worst", limit.filter(|_| descent.method == Method::Sgd)),
            ]);
        }
        let row = |(name, figure): (&str, Option<Figure>)| {
            figure.map(|Figure { value, kind }| {
                vec![name.to_owned(), precise(value), figure_kind(kind).to_owned()]
            })
        };
        self.blank().table(&["figure", "value", "kind"], figures.into_iter().filter_map(row));

        if let Some(rank) = landscape.rank.filter(|&rank| rank < landscape.parameters) {
            self.blank().paragraph(&format!(
                "The problem is singular: rank {rank} for {} parameters. Descent from zero finds the smallest optimum, and μ is the least curvature that it meets.",
                landscape.parameters
            ));
        }
        if let Some(condition) = landscape.condition_number().filter(|c| c.value > BAD_CONDITION) {
            let mut remedies = Vec::new();
            if !is_standardised {
                remedies.push("standardised features (leave out `standardize=false`)");
            }
            remedies.push("a larger `lambda`");
            if check.momentum.is_none() {
                remedies.push("`solver=nesterov`, which needs about the square root of the steps");
            }
            self.blank();
            self.paragraph(&self.spell(&format!(
"The problem is badly conditioned (L/μ = {}), so descent is slow. What would help: {}, or `solver=auto`, which does not mind.",
significant(condition.value, 2), remedies.join(", "))));
        }
        self
    }
}

fn verdict(descent: &Descent, check: &StepCheck, is_noisy: bool) -> String {
    let batches = is_noisy.then(|| format!(" on batches of {}", grouped(check.batch_size)));
    let momentum = check.momentum.map(|momentum| format!(" and momentum {}", precise(momentum)));
    let subject = format!(
        "{}{} with step size {}{}",
        method_name(descent.method),
        batches.unwrap_or_default(),
        precise(check.step_size),
        momentum.unwrap_or_default()
    );
    let limit = check.max_step.map(|limit| precise(limit.value)).unwrap_or_default();
    let finding = match check.reason {
        Reason::BelowLimit if is_noisy && !descent.decay => {
            format!(
                "converges, down to a noise floor: that is proven for steps up to {limit}. A smaller step, a larger batch or a decaying step lowers the floor."
            )
        }
        Reason::BelowLimit => format!("converges: that is proven for steps below {limit}."),
        Reason::PastLimit => {
            format!(
                "diverges: so does every step of {} or more.",
                check.diverging_step.map_or(limit, precise)
            )
        }
        Reason::PastGuarantee => {
            format!("is unproven: it may work, but the proof covers only steps up to {limit}.")
        }
        Reason::Reshuffled => {
            "is unproven: the proof covers batches drawn afresh, not reshuffled epochs.".to_owned()
        }
        Reason::Adaptive => {
            "is unproven: an adaptive method has no such proof at a constant step.".to_owned()
        }
        _ => "is unproven: this loss has no bound on its curvature, so the figures are estimates."
            .to_owned(),
    };
    format!("{subject} {finding}")
}
