//! Which terms join the model: those that were named, and then, in rounds, those that the residuals speak for.

use std::sync::Arc;

use risk_data::TermRequest;
use risk_data::terms::Term;

use super::backfit::Backfit;
use super::block::{Block, Layout, Role};
use super::margin::Margin;
use super::margins::Margins;
use super::sample::Sample;
use super::screen::Screen;
use super::table::Table;
use crate::FitError;

const ROUNDS: usize = 3;

/// The most pairs, and triples, that pass from the screen to a closer look in one round.
const TRIED: [usize; 2] = [20, 8];

/// The most products that are found in all.
pub(super) const MOST_FOUND: usize = ROUNDS * TRIED[0] + TRIED[1];

/// The most levels of a text column in a pair that is found, and in a triple.
const LEVELS: [usize; 2] = [64, 32];

/// The log of the evidence that each kind of term needs. A weak curve is held back hard and does no harm.
const CURVE_EVIDENCE: f64 = -3.0;
const DETAIL_EVIDENCE: f64 = 3.0;
const PRODUCT_EVIDENCE: [f64; 2] = [0.0, 4.0];

/// Many tables need no terms at all, so the first must beat the best of its rivals by chance, and by this much more.
const FIRST_EVIDENCE: f64 = 3.5;

/// So must the first pair, and the first triple, but for this much.
const FIRST_PRODUCT_LEEWAY: f64 = 2.0;

/// With fewer rows than this a chance finding does more harm, so every term must beat its rivals.
const FEW_ROWS: f64 = 200.0;

/// On a large table, a product that is found by chance costs seconds. So on n rows, one of R rivals must gain
/// (1 − `MANY_ROWS`/n)·ln R, where ln R is about what the best of them gains by chance.
const MANY_ROWS: f64 = 20_000.0;

/// Where next to no noise is left, anything has evidence. So a term must also remove this share of what the bias alone leaves.
const LEAST_SHARE: f64 = 1e-6;

struct Search<'m, 's> {
    model: Backfit<'s>,
    margins: &'m Margins<'m>,
    screen: Screen,
    /// Whether any term has shown that the plain model lacks something.
    has_found: bool,
}

/// A model of `sample` with the terms that the `request` names, and those that it then finds.
pub(super) fn search<'s>(
    sample: &'s Sample,
    request: &TermRequest<usize>,
    margins: &Margins,
) -> Result<Backfit<'s>, FitError> {
    let model = Backfit::start(sample)?;
    let screen = if request.interact.auto {
        Screen::of(margins, &model.residuals)
    } else {
        Screen::default()
    };
    let mut search = Search { model, margins, screen, has_found: false };
    search.model.add_columns(&request.bands.named);
    search.model.settle();
    search.model.turn();
    let (mut curves, mut details) = (Vec::new(), Vec::new());
    for column in 0..sample.columns.len() {
        for margin in [margins.seasons(column), margins.curve(column)].into_iter().flatten() {
            if margins.is_named(column) {
                search.add_named(vec![Arc::new(margin)])?;
            } else {
                curves.push(Arc::new(margin));
            }
        }
        details.extend(margins.detail(column).map(Arc::new));
    }
    search.admit_best(&curves, CURVE_EVIDENCE);
    search.model.settle();
    search.model.turn();
    for columns in &request.interact.named {
        if let Some(own) = margins.product(columns, usize::MAX) {
            search.add_named(own)?;
        }
    }
    for round in 0..ROUNDS {
        search.model.settle();
        let known = search.model.blocks.len();
        if round > 0 {
            search.admit_best(&curves, CURVE_EVIDENCE);
        }
        search.admit_best(&details, DETAIL_EVIDENCE);
        search.admit_products(2);
        // Triples come last, or they would stand in for pairs.
        if request.seeks_triples && (round + 1 == ROUNDS || search.model.blocks.len() == known) {
            search.admit_products(3);
        }
        let is_done = search.model.blocks.len() == known;
        search.model.settle();
        search.model.turn();
        if is_done {
            break;
        }
    }
    search.model.settle();
    Ok(search.model)
}

impl Search<'_, '_> {
    fn block(&self, role: Role, margins: Vec<Arc<Margin>>) -> Block {
        let residuals = &self.model.residuals;
        Block::new(role, Layout::Table(Table::new(margins, residuals.sample.rows())), residuals)
    }

    fn add_named(&mut self, margins: Vec<Arc<Margin>>) -> Result<(), FitError> {
        if let Some(term) = Term::of(margins.iter().map(|margin| margin.axis.clone())) {
            term.check()?;
        }
        self.model.add(self.block(Role::NamedTerm, margins));
        Ok(())
    }

    /// What one of so many `rivals` must gain, if its kind needs this much `evidence`.
    fn bar(&self, evidence: f64, rivals: usize) -> f64 {
        let by_chance = (rivals.max(1) as f64).ln();
        let rows = self.model.residuals.sample.rows();
        let evidence = evidence + LEAST_SHARE * self.model.residuals.whole_gain();
        if self.has_found {
            evidence + by_chance * (FEW_ROWS / rows as f64).min(1.0)
        } else {
            evidence.max(FIRST_EVIDENCE) + by_chance
        }
    }

    fn admit(&mut self, block: Block) {
        self.model.add(block);
        self.has_found = true;
    }

    /// Takes up the terms of one of these `margins` that have enough `evidence`, the best first.
    fn admit_best(&mut self, margins: &[Arc<Margin>], evidence: f64) {
        let is_known = |own: &Arc<Margin>| {
            self.model.terms().any(|(_, table)| Arc::ptr_eq(&table.margins[0], own))
        };
        let mut offers: Vec<Block> = margins
            .iter()
            .filter(|margin| !is_known(margin))
            .map(|margin| self.block(Role::FoundTerm, vec![Arc::clone(margin)]))
            .filter(|block| block.gain > evidence)
            .collect();
        offers.sort_by(|a, b| b.gain.total_cmp(&a.gain));
        for mut block in offers {
            // Those before it may have taken what it saw.
            block.judge(&self.model.residuals);
            if block.gain > self.bar(evidence, margins.len()) {
                self.admit(block);
            }
        }
    }

    /// Takes up the best products of so many columns.
    fn admit_products(&mut self, order: usize) {
        let offers = self.screen.ranked(order, &self.model);
        let (evidence, rivals) = (PRODUCT_EVIDENCE[order - 2], offers.len());
        let by_chance = (rivals as f64).ln();
        let least_bar = (1.0 - MANY_ROWS / self.model.residuals.sample.rows() as f64) * by_chance;
        for (gain, columns) in offers.into_iter().take(TRIED[order - 2]) {
            let mut bar = self.bar(evidence, rivals).max(least_bar);
            if !self.model.terms().any(|(_, table)| table.margins.len() == order) {
                bar = bar.max(by_chance - FIRST_PRODUCT_LEEWAY);
            }
            // The screen misses what is fine, so a third of the bar earns a closer look.
            if gain <= bar / 3.0 {
                break;
            }
            let Some(margins) = self.margins.product(&columns, LEVELS[order - 2]) else { continue };
            let block = self.block(Role::FoundTerm, margins);
            if block.gain > bar {
                self.admit(block);
            }
        }
    }
}
