//! `risk eval`.

use risk_data::ReadOptions;
use risk_fit::{Checks, FitError};
use risk_report::{Assessment, Stability};

use super::saved::{Extras, load, names};
use crate::args::EvalArgs;
use crate::dialect::Flags;
use crate::failure::Failure;
use crate::files;
use crate::terminal::{self, Progress};

/// A report shows `command` as the way to make it again.
pub fn run(
    args: &EvalArgs,
    options: &ReadOptions,
    command: &str,
    as_json: bool,
) -> Result<(), Failure> {
    let by = names("by", &args.by)?;
    let inputs =
        Vec::from_iter([&*args.file, &args.model].into_iter().chain(args.against.as_deref()));
    let extras = Extras::open(&inputs, &[("report", args.report.as_deref())], as_json)?;
    let model = load(&args.model, args.threshold, args.interval)?;
    let other = args.against.as_deref().map(|path| load(path, None, None)).transpose()?;

    let (progress, row_weights) = (Progress::start(), args.row_weights.as_deref());
    let in_table = |error: FitError| Failure::in_table(&args.file, error);
    let mut input =
        files::open(&args.file, &progress).map_err(|error| Failure::at(&args.file, error))?;
    let source = &files::name(&args.file);
    if args.drift_only {
        let unseen = &model.predict_table(input, &[], options, |_, _| Ok(())).map_err(in_table)?;
        progress.clear();
        let stability = Stability { model: &model, unseen, source, dialect: &Flags };
        let texts = args.report.iter().map(|_| stability.html(command)).collect();
        extras.finish(texts, stability.text(), as_json.then(|| stability.json()))?;
        terminal::notices(&stability.notices());
        return Ok(());
    }
    let mut rival = None;
    if let Some(other) = other {
        let copy = input.copy().map_err(|error| Failure::at(&args.file, error))?;
        rival = Some(model.rival(&other, copy, row_weights, options).map_err(in_table)?);
    }
    let by: Vec<&str> = by.iter().map(String::as_str).collect();
    let checks = Checks {
        row_weights,
        by: &by,
        against: rival.as_ref(),
        along_columns: args.report.is_some(),
    };
    let evaluation = &model.evaluate(input, checks, options).map_err(in_table)?;
    progress.clear();

    let rival = &args.against.as_deref().map(files::name).unwrap_or_default();
    let assessment = Assessment { model: &model, evaluation, source, rival, dialect: &Flags };
    let texts = args.report.iter().map(|_| assessment.html(command)).collect();
    extras.finish(texts, assessment.text(), as_json.then(|| assessment.json()))?;
    terminal::notices(&assessment.notices());
    Ok(())
}
