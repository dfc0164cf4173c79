//! The flags that are settings of a [`Spec`](risk_fit::Spec). It gives their names and reads their values; only their help is here.

use clap::builder::{PossibleValue, PossibleValuesParser};
use clap::{Arg, ArgAction, ArgMatches};
use risk_fit::LossKind;
use risk_fit::spec::{Options, Setting, SettingError, Syntax};

/// A setting's name, what stands for its value, and its help.
type Help = (&'static str, &'static str, &'static str);

#[rustfmt::skip]
const SECTIONS: &[(&str, &[Help])] = &[
    ("Columns", &[
        ("target", "A[,B]", "What to predict. A libsvm file has its label, and needs none"),
        ("features", "A,B", "What to predict from [default: all other columns]"),
        ("ignore", "A,B", "Columns to leave out"),
        ("categorical", "A,B", "Columns to treat as categories, whatever they hold"),
        ("numeric", "A,B", "Columns to treat as quantities: not as codes, dates or nines that mean missing"),
        ("row_weights", "COL", "A column of row weights. In the loss, a weight of 2 is the same as the row twice. The search for terms goes only by their relative sizes"),
        ("offset", "COL", "A column that is added to the score, with no weight of its own"),
        ("exposure", "COL", "A column that the prediction is proportional to, such as years of cover. For a loss of counts or amounts"),
        ("event", "COL", "Makes the target the time until an event, for Cox regression. This column says which rows had the event, and which were censored"),
        ("start", "COL", "With --event: the time after which each row was at risk, for late entry or for rows that change over time"),
        ("strata", "COL", "With --event: give each value of this column a baseline hazard of its own"),
    ]),
    ("Terms", &[
        ("auto", "", "Find the curves, the interactions and the link: --smooth auto --interact auto --interact-order 3 --loss auto, but for any of those that you give"),
        ("smooth", "A,B|auto", "Fit a curve to each of these numbers. auto takes every number that shows one"),
        ("bands", "A,B|auto", "Cut each of these numbers into a few bands, with one effect for each. auto takes every number"),
        ("interact", "A:B,C:D:E|auto", "Let the effects of these two or three columns depend on each other. auto finds them"),
        ("interact_order", "2|3", "The most columns in an interaction that auto finds [default: 2, or 3 with --auto]"),
        ("words", "A,B", "Columns of free text, whose words become features"),
    ]),
    ("Objective", &[
        ("loss", "LOSS", "The loss. With auto, a sweep tries poisson beside squared, and keeps the one that validates better [default: logistic or softmax for a text, 0/1 or ±1 target, otherwise squared]"),
        ("positive", "CLASS", "Of two classes, the one whose odds are modelled [default: the last in order]. With --event, the value that marks an event"),
        ("threshold", "P|f1|balanced", "Predict the positive class above this probability. A sweep can pick it on held-out rows [default: 0.5]"),
        ("lambda", "LAMBDA", "The strength of the penalty [default: 0, or with auto terms the one that their search finds]"),
        ("l1_ratio", "R", "The share of the penalty that is L1: 0 for ridge, 1 for the lasso [default: 0]"),
        ("l1_by", "UNIT", "What the L1 part keeps or drops: each weight by itself, or all of a column's together, as the group lasso does [default: feature]"),
        ("penalty_factor", "A=0,B=0.5", "Multiply the penalty of these columns. 0 leaves one free, so that it is always kept"),
        ("monotone", "A=up,B=down", "Let the score only rise, or only fall, with these numbers: through their curves and interactions too"),
        ("bounds", "A=0:,B=-1:1", "Limit the weights of these columns, in the file's units"),
        ("non_negative", "", "Allow no weight below zero"),
        ("reduction", "HOW", "How row losses are combined. λ and step sizes do not carry over [default: mean]"),
        ("bias", "", "Fit no intercept. Features are then scaled but not centred"),
        ("standardize", "", "Penalise the weights of the columns as they are"),
    ]),
    ("Validation", &[
        ("lambdas", "A,B,…", "The λ to try [default: 100 taken from the data]"),
        ("folds", "K|loo", "The number of folds, or loo for exact leave-one-out in ridge regression [default: 5]"),
        ("test", "PERCENT", "The share of rows set aside for the one test [default: 20]"),
        ("split", "60/20/20", "Use one validation set: percentages for training, validation and test"),
        ("fold_column", "COL", "Take each row's fold from this column. There are then no test rows"),
        ("group", "COL|none", "Keep rows with the same value in this column together [default: copies of a row, or an ID that settles the target]"),
        ("time", "COL|none", "Hold out the latest rows by this column of dates or numbers [default: a date that the rows are in order of]"),
        ("select", "RULE", "Take the λ with the least validation error, or the largest within one standard error of that [default: min]"),
        ("refit_all", "", "After the test, fit again on all rows, and report and save that model"),
        ("seed", "N", "Seed any split of the rows, and the batches of sgd, adam and adamw [default: 0]"),
    ]),
    ("Uncertainty", &[
        ("intervals", "", "Give each effect a standard error and an interval, and each curve a band. --report and --weight-table do so where it is cheap"),
        ("level", "0.95", "The confidence of those intervals [default: 0.95]"),
        ("errors", "KIND", "Take the errors from the rows' own spread, or trust the loss's variance as textbooks do [default: robust]"),
        ("cluster", "COL", "Allow for rows with the same value in this column not being independent. A sweep keeps them together [default: any group]"),
    ]),
    ("Solver", &[
        ("solver", "SOLVER", "auto finds the optimum and proves it; the others descend from zero [default: auto; gd for check]"),
        ("step_size", "ETA", "The learning rate η [default: a safe one]"),
        ("momentum", "BETA", "β, for momentum and nesterov [default: from the curvature]"),
        ("batch_size", "M", "Rows in a batch [default: 32]"),
        ("sampling", "HOW", "Draw each batch afresh, or go through reshuffled epochs [default: fresh]"),
        ("decay", "", "Let the step size fall as 1/t, to get below the noise floor"),
        ("weight_decay", "DECAY", "AdamW's decay, which is apart from λ [default: 0.01]"),
        ("steps", "N", "Take exactly this many updates [default: to full accuracy; 20 epochs or 5,000 updates for batches]"),
        ("epochs", "N", "Take as many updates as cover the rows this many times"),
        ("average", "", "Report the mean of the second half of SGD's iterates"),
        ("trace", "", "Show the objective at each step, with the measured and the predicted rate"),
    ]),
    ("Reading the table", &[
        ("format", "FORMAT", "The kind of file [default: by its first bytes, or its extension]"),
        ("sheet", "NAME", "A workbook's sheet, by name or number [default: the first visible one that has the columns]"),
        ("delimiter", "CHAR", "The character between cells, or tab [default: worked out]"),
        ("decimal", "MARK", "The decimal mark [default: worked out]"),
        ("date_order", "ORDER", "The order of day, month and year in 01/02/2021 [default: worked out]"),
        ("time_zone", "ZONE", "The zone that times are in, or are moved into, such as Europe/Berlin [default: the file's or the model's]"),
        ("encoding", "NAME", "The text encoding, such as windows-1252 [default: UTF-8, or by byte-order mark]"),
        ("skip_rows", "N", "The lines above the header [default: worked out]"),
        ("header", "", "The table has no header: its columns are column1, column2, …"),
        ("missing", "A,B", "More spellings of a missing value, besides NA, N/A, #N/A, NaN, null and ?"),
        ("default_missing", "", "Only empty cells and --missing are missing: not NA, nor nines such as -999"),
        ("quotes", "RULE", "Whether a quote mark always opens a quoted cell, or is text like any other character"),
        ("level_case", "RULE", "What to do with levels that differ only in letter case or a final full stop"),
        ("totals", "RULE", "What to do with rows that look like totals"),
    ]),
    ("Output", &[
        ("base", "COL=LEVEL", "Measure a column's weights against this level or value [default: the level with the most exposure or weight]"),
    ]),
    ("Resources", &[
        ("memory", "SIZE", "The most memory to use, such as 256M [default: what is available]"),
    ]),
];

/// The settings whose values may start with a hyphen and yet be no number.
const HYPHENATED: &[&str] = &["lambdas", "missing", "positive", "time_zone"];

/// Marks the arguments that are settings.
const PREFIX: &str = "setting:";

/// A flag for each setting that `read` asks for.
pub fn flags_of<T>(read: impl FnOnce(&mut Options) -> Result<T, SettingError>) -> Vec<Arg> {
    let mut options = Options::default();
    // With nothing given, nothing is refused.
    let _ = read(&mut options);
    let mut flags = Vec::new();
    for (heading, (name, value_name, help)) in all_help() {
        if let Some(setting) = options.settings().iter().find(|setting| setting.name == name) {
            flags.push(flag(setting, value_name).help(help).help_heading(heading));
        }
    }
    flags
}

/// The settings among the `matches` of a command.
pub fn options_of(matches: &ArgMatches) -> Options {
    let mut options = Options::default();
    for id in matches.ids().map(clap::Id::as_str) {
        let Some(name) = id.strip_prefix(PREFIX) else { continue };
        if let Ok(Some(&is_on)) = matches.try_get_one::<bool>(id) {
            options.set(name, is_on);
        } else if let Some(values) = matches.get_many::<String>(id) {
            options.set(name, values.map(String::as_str).collect::<Vec<_>>().join(","));
        }
    }
    options
}

/// Every setting's heading and help. The losses bring that of their parameters.
fn all_help() -> Vec<(&'static str, Help)> {
    let mut all = Vec::new();
    for &(heading, section) in SECTIONS {
        for &help in section {
            all.push((heading, help));
            if help.0 == "loss" {
                all.extend(
                    LossKind::all_parameters()
                        .map(|(_, own)| (heading, (own.name, "NUMBER", own.help))),
                );
            }
        }
    }
    all
}

fn flag(setting: &Setting, value_name: &'static str) -> Arg {
    let long = setting.name.replace('_', "-");
    let flag = Arg::new(format!("{PREFIX}{}", setting.name)).long(&long);
    let with_value = flag
        .clone()
        .value_name(value_name)
        .allow_negative_numbers(true)
        .allow_hyphen_values(HYPHENATED.contains(&setting.name));
    match &setting.syntax {
        Syntax::Switch { default: true } => {
            flag.long(format!("no-{long}")).action(ArgAction::SetFalse)
        }
        Syntax::Switch { default: false } => flag.action(ArgAction::SetTrue),
        Syntax::Single => with_value,
        Syntax::List => with_value.action(ArgAction::Append),
        Syntax::Choice(words) => {
            let possible = |synonyms: &Vec<&'static str>| {
                PossibleValue::new(synonyms[0]).aliases(&synonyms[1..])
            };
            with_value
                .ignore_case(true)
                .value_parser(PossibleValuesParser::new(words.iter().map(possible)))
        }
    }
}

#[test]
fn every_setting_has_a_flag_and_every_flag_a_setting() {
    use std::collections::BTreeSet;

    use risk_fit::Spec;

    let mut options = Options::default();
    for read in [Spec::fit, Spec::check, Spec::sweep] {
        read(&mut options).unwrap();
    }
    let settings: BTreeSet<&str> = options.settings().iter().map(|setting| setting.name).collect();
    assert_eq!(settings, all_help().iter().map(|(_, help)| help.0).collect());
}
