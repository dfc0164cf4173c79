//! The commands in the manual run, and print what it shows.

use std::collections::BTreeSet;

use crate::sandbox::{Sandbox, in_workspace};

/// Whether `shown` is `printed`, where a line `...` stands for any lines, and a final `…` for any digits.
fn matches(shown: &[&str], printed: &[&str]) -> bool {
    match shown {
        [] => printed.is_empty(),
        ["...", rest @ ..] => (0..=printed.len()).any(|skipped| matches(rest, &printed[skipped..])),
        [line, rest @ ..] => {
            let is_same = |own: &&str| {
                own == line || line.strip_suffix('…').is_some_and(|start| own.starts_with(start))
            };
            printed.first().is_some_and(is_same) && matches(rest, &printed[1..])
        }
    }
}

/// Runs each `$ ` line of each `console` block, in order, and returns how many there were.
fn check(page: &str) -> usize {
    let (text, sandbox) = (std::fs::read_to_string(in_workspace(page)).unwrap(), Sandbox::new());
    let blocks = text.split("```console").skip(1).map(|rest| rest.split_once("```").unwrap().0);
    let examples: Vec<&str> = blocks.flat_map(|block| block.split("\n$ ").skip(1)).collect();
    for example in &examples {
        let lines: Vec<&str> = example.lines().collect();
        let printed =
            sandbox.output(&lines[0].replace("cargo run --release -p risk-cli --", "risk"));
        let is_shown =
            lines.len() == 1 || matches(&lines[1..], &printed.lines().collect::<Vec<_>>());
        assert!(is_shown, "{page}: {} now prints\n{printed}", lines[0]);
    }
    examples.len()
}

#[test]
fn the_manual_is_true() {
    let mut pages = vec!["README.md".to_owned(), "crates/risk-cli/README.md".to_owned()];
    for entry in in_workspace("docs").read_dir().unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        if name.ends_with(".md") {
            pages.push(format!("docs/{name}"));
        }
    }
    assert!(pages.iter().map(|page| check(page)).sum::<usize>() >= pages.len());
}

fn flags_in(text: &str) -> BTreeSet<String> {
    let words = text.split(|character: char| character != '-' && !character.is_alphanumeric());
    words
        .filter(|word| word.starts_with("--") && !word.starts_with("---") && word.len() > 2)
        .map(String::from)
        .collect()
}

#[test]
fn the_command_reference_names_every_flag_and_no_other() {
    let reference = std::fs::read_to_string(in_workspace("docs/commands.md")).unwrap();
    let help = Sandbox::new().output(
        "for command in sweep fit check predict explain eval show export generate split; do risk $command --help; done",
    );
    assert_eq!(flags_in(&reference), flags_in(&help));
}
