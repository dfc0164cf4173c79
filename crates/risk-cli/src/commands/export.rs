//! `risk show` and `risk export`, which need no data.

use std::io;

use risk_report::export::{self, ExportError};
use risk_report::{Card, csv_of, notes};
use serde_json::json;

use super::saved::{Extras, load, names};
use crate::args::{ExportArgs, Form, ShowArgs};
use crate::dialect::Flags;
use crate::failure::Failure;
use crate::outputs::Output;
use crate::terminal;

/// A report shows `command` as the way to make it again.
pub fn show(args: &ShowArgs, command: &str, as_json: bool) -> Result<(), Failure> {
    let files =
        [("report", args.report.as_deref()), ("weight table", args.weight_table.as_deref())];
    let extras = Extras::open(&[&args.model], &files, as_json)?;
    let model = load(&args.model, None, None)?;
    let card = Card::new(&model, &Flags).all_weights(args.all_weights);
    let mut texts = Vec::from_iter(args.report.iter().map(|_| card.html(command)));
    if args.weight_table.is_some() {
        texts.push(card.weight_table()?);
    }
    extras.finish(texts, card.text(), as_json.then(|| card.json()))?;
    terminal::notices(&card.notices());
    Ok(())
}

pub fn export(args: &ExportArgs, as_json: bool) -> Result<(), Failure> {
    for (flag, is_given, form) in [
        ("dialect", args.dialect.is_some(), Form::Sql),
        ("table", args.table.is_some(), Form::Sql),
        ("keep", !args.keep.is_empty(), Form::Sql),
        ("threshold", args.threshold.is_some(), Form::Sql),
        ("points", args.points.is_some(), Form::Tables),
    ] {
        let own = if form == Form::Sql { "sql" } else { "tables" };
        Failure::refuse_if(
            is_given && form != args.to,
            &format!("--{flag} applies only to --to {own}"),
        )?;
    }
    let keep = names("keep", &args.keep)?;
    let output = Output::open(&[&args.model], args.output.as_deref())?;
    let model = load(&args.model, args.threshold, None)?;
    let refused = |error: ExportError| match error {
        ExportError::TwoColumns(_) | ExportError::NoOdds => Failure::usage(error),
        _ => Failure::at(&args.model, error),
    };
    let text = if args.to == Form::Sql {
        let (table, keep) = (
            args.table.as_deref().unwrap_or("input"),
            Vec::from_iter(keep.iter().map(String::as_str)),
        );
        let sql =
            export::sql(&model, args.dialect.unwrap_or_default(), table, &keep).map_err(refused)?;
        if as_json { format!("{:#}\n", json!({"sql": sql})) } else { sql }
    } else {
        let records = export::tables(&model, args.points).map_err(refused)?;
        if as_json {
            format!("{:#}\n", json!(records))
        } else {
            csv_of(records).map_err(io::Error::from)?
        }
    };
    output.write_with(|output| Ok(output.write_all(text.as_bytes())?))?;
    let notes = Vec::from_iter(args.points.and_then(|_| notes::of_points(&model)));
    terminal::notices(&notes::spelt(&notes, &Flags));
    Ok(())
}
