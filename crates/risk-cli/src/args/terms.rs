//! Flags that ask for curves and products.

use clap::Args;
use risk_data::{Pick, Schema, TermRequest, find_names};

use super::parse::{self, Names};
use crate::failure::Failure;

const AUTO: &str = "auto";

#[derive(Debug, Args)]
#[command(next_help_heading = "Terms")]
pub struct TermArgs {
    /// Fit a curve to each of these numbers. auto takes every number that shows one
    #[arg(long, value_name = "A,B|auto", value_parser = parse::names)]
    smooth: Vec<Names>,
    /// Let the effects of these pairs of columns depend on each other. auto finds the pairs
    #[arg(long, value_name = "A:B,C:D|auto", value_parser = parse::names)]
    interact: Vec<Names>,
    /// Columns of free text, whose words become features
    #[arg(long, value_name = "A,B", value_parser = parse::names)]
    pub words: Vec<Names>,
}

impl TermArgs {
    pub fn validate(&self) -> Result<(), Failure> {
        let lone = pick(&self.interact).named.into_iter().find(|pair| !pair.contains(':'));
        lone.map_or(Ok(()), |name| {
            Err(Failure::Usage(format!(
                "--interact takes pairs such as A:B, or auto, not \"{name}\""
            )))
        })
    }

    pub fn request(&self, schema: &Schema) -> TermRequest {
        let names: Vec<&str> = schema.columns.iter().map(|column| &*column.name).collect();
        // A name may hold a colon of its own.
        let split = |pair: &String| {
            let mut splits = pair
                .match_indices(':')
                .map(|(at, _)| [&pair[..at], &pair[at + 1..]].map(|name| name.trim().to_owned()));
            splits.clone().find(|split| find_names(&names, split).is_ok()).or(splits.next())
        };
        let Pick { named, auto } = pick(&self.interact);
        TermRequest {
            smooth: pick(&self.smooth),
            interact: Pick { named: named.iter().filter_map(split).collect(), auto },
        }
    }
}

fn pick(lists: &[Names]) -> Pick<String> {
    let (auto, named): (Vec<String>, _) =
        lists.concat().into_iter().partition(|name| name.eq_ignore_ascii_case(AUTO));
    Pick { named, auto: !auto.is_empty() }
}
