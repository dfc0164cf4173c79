//! `risk sweep`, `risk fit` and `risk check`.

use risk_data::ColumnRoles;
use risk_fit::Fitted;
use risk_optim::{Descent, Method};

use super::job::Job;
use super::{Audience, Call, Finished};
use crate::args::{CheckArgs, FitArgs, Group, SweepArgs};
use crate::failure::Failure;
use crate::listing::Explanation;
use crate::numbers::counted;
use crate::text::Page;
use crate::{json, notes, words};

pub fn sweep(args: &SweepArgs, call: Call) -> Result<Finished, Failure> {
    let SweepArgs { training, run, protocol, results } = args;
    protocol.validate()?;
    let descent = run.applied_to(training.solver.descent(None)?, None)?;
    let seed = |descent: &Descent| {
        if descent.method.is_stochastic() { protocol.seed } else { descent.seed }
    };
    let descent = descent.map(|descent| Descent { seed: seed(&descent), ..descent });
    let (group, fold) = (Group::column(protocol.group.as_ref()), protocol.fold_column.clone());
    let roles = ColumnRoles { group, fold, time: protocol.time(), ..training.roles() };

    let mut job = Job::start(training, &roles, descent, Some(results), call)?;

    if protocol.group == Some(Group::None) {
        job.dataset = job.dataset.with_independent_rows();
    }
    let sweep = protocol
        .sweep(job.estimator)
        .weight_paths(job.wants_report)
        .held_out_scores(job.wants_report);
    let outcome = job.solve(|dataset, progress| {
        sweep.run_with_progress(dataset, |done, planned| {
            progress.show("fitting", done as u64, planned as u64)
        })
    })?;
    job.notices.extend(notes::of_sweep(&outcome, &job.reading));
    let model = outcome.model();
    job.notices.extend(outcome.test.iter().flat_map(|test| notes::of_decisions(model, test)));
    let importances = job.checked(outcome.importances(&job.dataset))?;
    let explanation = Explanation {
        model,
        importances: &importances,
        kept_shares: outcome.kept_shares.as_deref(),
    };
    job.save(results, explanation, outcome.descent.as_ref(), Some(&outcome))?;
    let text = |job: &Job| {
        let mut page = Page::default();
        if let Some(leak) = words::leak(&outcome) {
            page.paragraph(&format!("{leak}.")).blank();
        }
        page.paragraph(&job.summary(Some(model)));
        page.sweep(&outcome, results.threshold.is_some_and(|rule| rule.given().is_none())).blank();
        job.describe_fit(&mut page, results, explanation, outcome.descent.as_ref(), run.trace);
        if results.model.is_some() && model.rows() < job.dataset.rows() {
            page.paragraph(&format!(
                "That model never saw the {}; --refit-all saves one of all the rows.",
                counted(outcome.rows.test, "test row")
            ));
        }
        page
    };
    let kept = (job.audience == Audience::Caller).then(|| model.clone());
    Ok(Finished {
        model: kept,
        ..job.finish(|| json::sweep(&outcome, explanation, run.trace), text)
    })
}

pub fn fit(args: &FitArgs, call: Call) -> Result<Finished, Failure> {
    let FitArgs { training, lambda, run, seed, results } = args;
    let descent = run.applied_to(training.solver.descent(None)?, *seed)?;
    Failure::refuse_if(
        results.threshold.is_some_and(|rule| rule.given().is_none()),
        "--threshold f1 and balanced are picked on held-out rows: use `risk sweep`, or give a probability",
    )?;
    let mut job = Job::start(training, &training.roles(), descent, Some(results), call)?;
    let estimator = job.estimator;
    let Fitted { model, descent } = job.solve(|dataset, progress| {
        estimator.fit_with_progress(dataset, lambda.lambda, |share| {
            progress.show("fitting", (1000.0 * share) as u64, 1000)
        })
    })?;
    let importances = job.checked(model.importances(&job.dataset))?;
    let explanation = Explanation { model: &model, importances: &importances, kept_shares: None };
    job.save(results, explanation, descent.as_ref(), None)?;
    let text = |job: &Job| {
        let mut page = Page::default();
        page.paragraph(&job.summary(Some(&model)));
        page.paragraph(&format!("{} at λ = {}.", words::description(&model), lambda.lambda))
            .blank();
        job.describe_fit(&mut page, results, explanation, descent.as_ref(), run.trace);
        page
    };
    Ok(job.finish(|| json::fit(explanation, descent.as_ref(), run.trace), text))
}

pub fn check(CheckArgs { training, lambda }: &CheckArgs, call: Call) -> Result<Finished, Failure> {
    let no_step =
        || Failure::Usage("--solver auto takes no steps to judge; name a descent solver".into());
    let descent = training.solver.descent(Some(Method::GradientDescent))?.ok_or_else(no_step)?;
    let mut job = Job::start(training, &training.roles(), Some(descent), None, call)?;
    let estimator = job.estimator;
    let check = job.solve(|dataset, _| estimator.check(dataset, lambda.lambda))?;
    let text = |job: &Job| {
        let mut page = Page::default();
        page.paragraph(&job.summary(None)).blank().check(
            &descent,
            &check,
            &estimator,
            &job.dataset,
        );
        page
    };
    Ok(job.finish(|| json::check(descent.method, &check), text))
}
