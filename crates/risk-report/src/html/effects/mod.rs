//! What each column does to the prediction, as a curve or as bars, and each interaction as lines or heat maps.

mod level_order;
mod levels;

use maud::{Markup, html};
use ndarray::{ArrayView2, s};
use plotters::style::RGBColor;
use risk_data::features::{Coded, LearntColumn};
use risk_fit::{Breakdown, Effect, Grid, Group, Interval, Label, Link, Model, WeightRow};

use super::axis::{self, Axis};
use super::chart::{COLOURS, Chart, GREY, Points, Shape};
use super::{ScoredRows, name};
use crate::numbers::{Style, amount, grouped, percent, significant};
use crate::words::{self, monitoring};

const DRAWN_COLUMNS: usize = 16;
const DRAWN_PAIRS: usize = 8;

/// Each of `effects`, with what came true `along` its column on some rows, if that is known.
pub fn section(
    model: &Model,
    table: &[WeightRow],
    effects: &[Effect],
    along: Option<(ScoredRows, &[Breakdown])>,
) -> Markup {
    if effects.is_empty() {
        return html! {};
    }
    let along =
        along.filter(|(_, breakdowns)| model.outputs().len() == 1 && !breakdowns.is_empty());
    let breakdowns = along.map_or(&[][..], |(_, breakdowns)| breakdowns);
    let (pairs, columns): (Vec<&Effect>, Vec<&Effect>) =
        effects.iter().partition(|effect| effect.second.is_some());
    let panels = |effects: &[&Effect], most: usize, what: &str| {
        html! {
            div.panels { @for &effect in effects.iter().take(most) { (Panel::new(model, effect, table, breakdowns).figures()) } }
            (super::not_shown(effects.len(), most, what))
        }
    };
    html! {
        h2 { "What each column does" }
        p {
            @if model.has_ratios() {
                "Each panel shows what one column multiplies the " (words::multiplied(model))
                " by, with the others held still: a number against its average, and a level against its column's base. "
            } @else {
                "Each panel shows how far one column moves the " (words::score_name(model)) " from its average, with the others held still. "
            }
            "The strongest come first."
            @if model.has_profile() { " Grey shows where the training rows are: trust an effect less where they are few." }
            @if let Some(uncertainty) = model.uncertainty().filter(|own| own.obstacle().is_none()) {
                " A band around a number's line, and a whisker on a level, is a " (words::level(uncertainty.settings.level))
                " interval."
                @if !model.has_ratios() { " Levels are set against their column's base." }
            }
        }
        @if let Some((rows, _)) = along {
            p {
                "Actual and predicted are " (name(&monitoring::measure(model))) " in each level or band of the " (rows.noun())
                "s. On a chart, they are set against the mean prediction. They should lie close to each other. "
                "They take in the other columns too, so they need not follow the effect."
            }
        }
        (panels(&columns, DRAWN_COLUMNS, "weaker column"))
        @if !pairs.is_empty() {
            h2 { "Interactions" }
            p { "What columns add together, beyond their own effects above. Three columns are drawn as two, at a few values of the third." }
            (panels(&pairs, DRAWN_PAIRS, "weaker interaction"))
        }
    }
}

struct Panel<'a> {
    model: &'a Model,
    effect: &'a Effect,
    table: &'a [WeightRow],
    /// Some scored rows, by the level or the band of its one column.
    groups: &'a [Group],
    /// The output that it moves most.
    output: usize,
    /// With three columns, the place of the third's cell at which the others are drawn.
    slice: usize,
}

impl<'a> Panel<'a> {
    fn new(
        model: &'a Model,
        effect: &'a Effect,
        table: &'a [WeightRow],
        along: &'a [Breakdown],
    ) -> Self {
        let own = along.iter().find(|own| own.column == effect.importance.name);
        let groups = own.map_or(&[][..], |own| &own.groups);
        let output = effect.importance.output();
        Self { model, effect, table, groups, output, slice: 0 }
    }

    /// Its one figure or, for three columns, a row of them.
    fn figures(&self) -> Markup {
        let Some(third) = &self.effect.third else { return self.figure() };
        html! { div.slices { @for slice in 0..third.cells.len() { (Self { slice, ..*self }.figure()) } } }
    }

    fn figure(&self) -> Markup {
        let Effect { first, second, values, .. } = self.effect;
        let Some(second) = second else {
            return if self.is_text(first) { self.bars() } else { self.curve() };
        };
        let count = second.cells.len();
        let values =
            values.slice(s![self.output, .., self.slice * count..(self.slice + 1) * count]);
        let is_few = |grid: &Grid| self.is_text(grid) || grid.cells.len() <= COLOURS.len();
        match (self.is_text(first), self.is_text(second)) {
            (true, true) => self.table(first, second, values),
            (false, _) if is_few(second) => self.lines(first, second, values),
            (_, false) if is_few(first) => self.lines(second, first, values.t()),
            _ => self.heat_map(first, second, values),
        }
    }

    fn curve(&self) -> Markup {
        let Effect { first, values, band, .. } = self.effect;
        let title = self.axis_title(first);
        let mut chart = Chart::new(self.axis(first, &title), self.height("effect"));
        self.add_density(&mut chart, first);
        self.add_outcomes(&mut chart);
        let shaped = |points: Points| match self.model.encoding().bands(self.column(first).name()) {
            Some(starts) => staircase(&points, starts),
            None => points,
        };
        for (output, colour) in (0..self.model.outputs().len()).zip(COLOURS) {
            let edge = |end: fn(&Interval) -> f64| -> Option<Points> {
                let point = |(number, own): (f64, &Option<Vec<Interval>>)| {
                    Some((number, self.shown(end(&own.as_ref()?[output]))))
                };
                numbers(first).zip(band).map(point).collect::<Option<Points>>().map(shaped)
            };
            if let Some((upper, lower)) =
                edge(|own| own.high).zip(edge(|own| own.low)).filter(|_| !band.is_empty())
            {
                chart.add(
                    Shape::Band(upper.into_iter().chain(lower.into_iter().rev()).collect()),
                    colour,
                    "",
                );
            }
        }
        for ((own, output), colour) in values.outer_iter().zip(self.model.outputs()).zip(COLOURS) {
            let points: Vec<(f64, f64)> =
                numbers(first).zip(own.iter().map(|&value| self.shown(value))).collect();
            if points.len() <= 12 {
                chart.dots(points.clone(), colour, "");
            }
            let label = match self.model.outputs() {
                [_] if self.groups.is_empty() => String::new(),
                [_] => "effect".to_owned(),
                _ => name(output),
            };
            chart.line(shaped(points), colour, &label);
        }
        chart.figure(&self.title(), &self.remark(false))
    }

    fn add_density(&self, chart: &mut Chart, grid: &Grid) {
        if self.model.has_profile() {
            chart.add(
                Shape::Density(numbers(grid).zip(grid.shares.iter().copied()).collect()),
                GREY,
                "",
            );
        }
    }

    /// What came true in each band and what was predicted there, as changes in the score from the mean prediction.
    fn add_outcomes(&self, chart: &mut Chart) {
        let score = |rate: f64| match self.model.link() {
            Link::Identity => rate,
            Link::Log => rate.ln(),
            Link::Logit | Link::Softmax => (rate / (1.0 - rate)).ln(),
        };
        let total = |part: fn(&Group) -> f64| {
            self.groups.iter().map(|own| own.weight * part(own)).sum::<f64>()
        };
        let centre = score(total(|own| own.predicted) / total(|own| own.exposure));
        let bands = self
            .groups
            .iter()
            .filter(|own| matches!(own.label, Label::Numbers(_) | Label::Dates(_)));
        let points = |rate: usize| {
            bands.clone().map(move |own| {
                (own.mean, self.shown(score(monitoring::rates(own)[rate]) - centre))
            })
        };
        if !self.groups.is_empty() {
            chart.add(Shape::Dashes(points(1).collect()), COLOURS[1], "predicted");
            chart.dots(points(0), COLOURS[6], "actual");
        }
    }

    /// A line along the numbers of one column, for each of the commonest cells of the `other`.
    fn lines(&self, along: &Grid, other: &Grid, values: ArrayView2<f64>) -> Markup {
        let title = self.axis_title(along);
        let mut chart = Chart::new(self.axis(along, &title), self.height("added effect"));
        self.add_density(&mut chart, along);
        let mut drawn: Vec<usize> = (0..other.cells.len()).collect();
        drawn.sort_by(|&a, &b| other.shares[b].total_cmp(&other.shares[a]));
        drawn.truncate(COLOURS.len());
        drawn.sort_unstable();
        for (cell, colour) in drawn.into_iter().zip(COLOURS) {
            let label = format!(
                "{} = {}",
                name(self.column(other).name()),
                self.label(other, other.cells[cell])
            );
            chart.line(
                numbers(along).zip(values.column(cell).iter().map(|&value| self.shown(value))),
                colour,
                &label,
            );
        }
        chart.figure(&self.title(), &self.remark(true))
    }

    fn heat_map(&self, first: &Grid, second: &Grid, values: ArrayView2<f64>) -> Markup {
        let titles = [first, second].map(|grid| self.axis_title(grid));
        let mut chart = Chart::new(self.axis(first, &titles[0]), self.axis(second, &titles[1]));
        let ([across, up], reach) = ([first, second].map(edges), self.reach());
        for ((one, other), &value) in values.indexed_iter() {
            chart.add(
                Shape::Patch([(across[one], up[other]), (across[one + 1], up[other + 1])]),
                shade(value / reach),
                "",
            );
        }
        chart.add(Shape::Specks(self.effect.rows.clone()), COLOURS[6], "");
        let moves = if self.model.has_ratios() {
            ["multiplies by", "divides by"]
        } else {
            ["adds", "takes off"]
        };
        for (strength, verb) in [1.0, -1.0].into_iter().zip(moves) {
            chart.explain(
                shade(strength),
                format!("{verb} {} or more", amount(self.shown(reach), 3)),
            );
        }
        chart.figure(&self.title(), &(self.remark(true) + " Dots are some of the rows."))
    }

    fn table(&self, first: &Grid, second: &Grid, values: ArrayView2<f64>) -> Markup {
        if second.cells.len() > first.cells.len() {
            return self.table(second, first, values.t());
        }
        let (reach, style) = (self.reach(), Style::of([self.shown(self.reach())], 3));
        self.framed(html! { table.levels {
            thead { tr { th {} @for &cell in &second.cells { th { bdi { (self.label(second, cell)) } } } } }
            tbody { @for (&cell, values) in first.cells.iter().zip(values.outer_iter()) { tr {
                th { bdi { (self.label(first, cell)) } }
                @for &value in values {
                    @let RGBColor(red, green, blue) = shade(0.6 * (value / reach).clamp(-1.0, 1.0));
                    td style={"background:rgb(" (red) "," (green) "," (blue) ")"} { (style.write(self.shown(value))) }
                }
            } } }
        } })
    }

    fn framed(&self, content: Markup) -> Markup {
        html! { figure { figcaption { b { (self.title()) } span { (self.remark(true)) } } div.scroll { (content) } } }
    }

    /// The size of effect that gets the full colour. Corners with no rows must not set it, and all slices share it.
    fn reach(&self) -> f64 {
        self.effect
            .values
            .slice(s![self.output, .., ..])
            .fold(f64::MIN_POSITIVE, |most, value| value.abs().max(most))
            .min(3.0 * self.effect.importance.size())
    }

    /// A change in the score as people read it: as a factor, if it is one.
    fn shown(&self, change: f64) -> f64 {
        if self.model.has_ratios() { change.exp() } else { change }
    }

    fn height(&self, title: &'a str) -> Axis<'a> {
        if self.model.has_ratios() { Axis::Log("factor") } else { Axis::Linear(title) }
    }

    fn title(&self) -> String {
        let title = name(&self.effect.importance.name);
        let Some(third) = &self.effect.third else { return title };
        format!(
            "{title}, at {} = {}",
            name(self.column(third).name()),
            self.label(third, third.cells[self.slice])
        )
    }

    /// Its size and, if it `is_for_one` of several outputs, which.
    fn remark(&self, is_for_one: bool) -> String {
        let outputs = self.model.outputs();
        let of = (is_for_one && outputs.len() > 1)
            .then(|| format!(" for {}", name(&outputs[self.output])));
        let how = if self.model.has_ratios() { "a factor of " } else { "±" };
        let size = amount(self.shown(self.effect.importance.size()), 3);
        if self.slice > 0 {
            return String::new();
        }
        let grids = std::iter::once(&self.effect.first).chain(&self.effect.second);
        let tails: String = grids.filter_map(|grid| self.tails(grid)).collect();
        format!("Typically {how}{size}{}.{tails}", of.unwrap_or_default())
    }

    /// What `grid` is cut short of, if anything.
    fn tails(&self, grid: &Grid) -> Option<String> {
        let column = self.column(grid);
        let ends = column.range().filter(|_| grid.beyond > 0.0)?;
        let [least, greatest] = ends.map(|end| self.label(grid, Coded::Number(end)));
        let share = percent(grid.beyond.max(1e-3));
        Some(format!(
            " Not drawn: the outer {share} of the rows; {} runs from {least} to {greatest}.",
            name(column.name())
        ))
    }

    fn column(&self, grid: &Grid) -> &'a LearntColumn {
        &self.model.encoding().columns[grid.column]
    }

    fn is_text(&self, grid: &Grid) -> bool {
        matches!(self.column(grid), LearntColumn::Text { .. })
    }

    fn label(&self, grid: &Grid, cell: Coded) -> String {
        label(self.model, grid, cell)
    }

    fn axis_title(&self, grid: &Grid) -> String {
        axis::title(self.column(grid).name())
    }

    fn axis(&self, grid: &Grid, title: &'a str) -> Axis<'a> {
        self.column(grid).clock().map_or(Axis::Linear(title), |clock| Axis::Dates(title, clock))
    }
}

/// One `cell` of `grid`, in words.
pub fn label(model: &Model, grid: &Grid, cell: Coded) -> String {
    let column = &model.encoding().columns[grid.column];
    match (cell, column.clock()) {
        (Coded::Level(level), _) => name(&column.levels()[level].name),
        (Coded::Number(days), Some(clock)) => {
            let is_long = numbers(grid)
                .last()
                .zip(numbers(grid).next())
                .is_some_and(|(last, first)| last - first > 30.0);
            clock.moment_at(days).to_string().chars().take(if is_long { 10 } else { 16 }).collect()
        }
        (Coded::Number(number), None) => {
            // Enough digits to tell it from its neighbours.
            let step = numbers(grid)
                .zip(numbers(grid).skip(1))
                .map(|(a, b)| b - a)
                .fold(f64::INFINITY, f64::min);
            let digits = (number.abs() / step).log10().ceil().clamp(3.0, 12.0);
            let rounded = significant(number, digits as usize);
            // A year has no comma.
            rounded
                .parse()
                .ok()
                .filter(|&whole| whole >= 1_000 && !(1_800..2_200).contains(&whole))
                .map_or(rounded, grouped)
        }
        (Coded::Missing | Coded::Unseen, _) => "(missing)".to_owned(),
    }
}

fn numbers(grid: &Grid) -> impl Iterator<Item = f64> {
    grid.cells.iter().filter_map(|cell| cell.number())
}

/// The bounds between a grid's numbers, and its two ends.
fn edges(grid: &Grid) -> Vec<f64> {
    let numbers: Vec<f64> = numbers(grid).collect();
    let between = numbers.windows(2).map(|pair| pair[0].midpoint(pair[1]));
    numbers.first().copied().into_iter().chain(between).chain(numbers.last().copied()).collect()
}

/// From orange at −1 through white to blue at 1.
fn shade(strength: f64) -> RGBColor {
    let RGBColor(red, green, blue) = COLOURS[usize::from(strength < 0.0)];
    let mixed = |full: u8| (255.0 - strength.abs().min(1.0) * f64::from(255 - full)) as u8;
    RGBColor(mixed(red), mixed(green), mixed(blue))
}

/// `points`, with a sheer step where each band starts.
fn staircase(points: &[(f64, f64)], starts: &[f64]) -> Vec<(f64, f64)> {
    let mut stairs = Vec::from_iter(points.first().copied());
    for (&(left, before), &(right, after)) in points.iter().zip(points.iter().skip(1)) {
        if let Some(&start) = starts.iter().find(|&&start| left < start && start <= right) {
            stairs.extend([(start, before), (start, after)]);
        }
        stairs.push((right, after));
    }
    stairs
}
