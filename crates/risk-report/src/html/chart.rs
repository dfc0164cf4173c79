//! One chart: an SVG that scales to any width, with its title and legend as HTML so that they wrap.

use std::ops::Range;

use maud::{Markup, PreEscaped, html};
use plotters::prelude::*;

use super::axis::{Axis, Scale};

const SIZE: (u32, u32) = (900, 600);
const WIDE_SIZE: (u32, u32) = (1860, 640);
const FONT: (&str, u32) = ("sans-serif", 36);

/// The height of a density, as a share of that of the rest.
const FOOT: f64 = 0.2;

/// Told apart under the common kinds of colour blindness.
pub const COLOURS: [RGBColor; 7] = [
    RGBColor(0x1f, 0x6f, 0xb2),
    RGBColor(0xc4, 0x51, 0x1b),
    RGBColor(0x00, 0x8f, 0x68),
    RGBColor(0xb5, 0x5d, 0x96),
    RGBColor(0xd9, 0x9a, 0x04),
    RGBColor(0x56, 0xb4, 0xe9),
    RGBColor(0x22, 0x22, 0x22),
];
pub const GREY: RGBColor = RGBColor(0xa4, 0xad, 0xb8);

pub type Points = Vec<(f64, f64)>;

pub enum Shape {
    Line(Points),
    /// A thinner line, in dashes.
    Dashes(Points),
    Dots(Points),
    /// The area inside an outline.
    Band(Points),
    /// Shares of the rows, as bars along the foot of the chart.
    Density(Points),
    /// Small dots that do not widen the chart.
    Specks(Points),
    /// A rectangle between two corners.
    Patch([(f64, f64); 2]),
    /// A dashed line at one x.
    Upright(f64),
}

pub struct Chart<'a> {
    x: Axis<'a>,
    y: Axis<'a>,
    layers: Vec<(Shape, RGBColor)>,
    legend: Vec<(String, RGBColor)>,
    size: (u32, u32),
}

impl<'a> Chart<'a> {
    pub fn new(x: Axis<'a>, y: Axis<'a>) -> Self {
        Self { x, y, layers: Vec::new(), legend: Vec::new(), size: SIZE }
    }

    /// The same, as wide as two.
    pub fn wide(self) -> Self {
        Self { size: WIDE_SIZE, ..self }
    }

    /// Adds `shape`, with a line in the legend unless `label` is empty. Points with no place are dropped.
    pub fn add(&mut self, mut shape: Shape, colour: RGBColor, label: &str) -> &mut Self {
        match &mut shape {
            Shape::Line(points)
            | Shape::Dashes(points)
            | Shape::Dots(points)
            | Shape::Band(points) => {
                for (x, y) in points.iter_mut() {
                    (*x, *y) = (self.x.place(*x), self.y.place(*y));
                }
                points.retain(|(x, y)| x.abs() < 1e300 && y.abs() < 1e300);
            }
            Shape::Density(_) | Shape::Specks(_) | Shape::Patch(_) => {}
            Shape::Upright(x) if self.x.place(*x).is_finite() => *x = self.x.place(*x),
            Shape::Upright(_) => return self,
        }
        self.layers.push((shape, colour));
        if !label.is_empty() {
            self.explain(colour, label.to_owned());
        }
        self
    }

    pub fn line(
        &mut self,
        points: impl IntoIterator<Item = (f64, f64)>,
        colour: RGBColor,
        label: &str,
    ) -> &mut Self {
        self.add(Shape::Line(Vec::from_iter(points)), colour, label)
    }

    pub fn dots(
        &mut self,
        points: impl IntoIterator<Item = (f64, f64)>,
        colour: RGBColor,
        label: &str,
    ) -> &mut Self {
        self.add(Shape::Dots(Vec::from_iter(points)), colour, label)
    }

    /// Adds a line to the legend alone.
    pub fn explain(&mut self, colour: RGBColor, label: String) {
        self.legend.push((label, colour));
    }

    pub fn figure(&self, title: &str, explanation: &str) -> Markup {
        html! {
            figure {
                figcaption { b { (title) } span { (explanation) } }
                div role="img" aria-label=(title) { (PreEscaped(self.svg().unwrap_or_default())) }
                ul.legend {
                    @for (label, RGBColor(red, green, blue)) in &self.legend {
                        li { i style={"background:rgb(" (red) "," (green) "," (blue) ")"} {} bdi { (label) } }
                    }
                }
            }
        }
    }

    fn range(&self, coordinate: fn(&(f64, f64)) -> f64) -> Range<f64> {
        let points = self.layers.iter().flat_map(|(shape, _)| match shape {
            Shape::Line(points)
            | Shape::Dashes(points)
            | Shape::Dots(points)
            | Shape::Band(points) => &points[..],
            Shape::Patch(corners) => corners,
            Shape::Upright(_) | Shape::Density(_) | Shape::Specks(_) => &[],
        });
        let extremes =
            points.map(coordinate).map(|v| (v, v)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        let (low, high) = extremes.unwrap_or((0.0, 1.0));
        let margin = if high - low > 1e-6 * high.abs().max(1e-200) {
            0.04 * (high - low)
        } else if high.is_normal() {
            1e-3 * high.abs()
        } else {
            1.0
        };
        low - margin..high + margin
    }

    fn svg(&self) -> Option<String> {
        let (x_range, mut y_range, mut svg) =
            (self.range(|p| p.0), self.range(|p| p.1), String::new());
        let foot = if self.layers.iter().any(|(shape, _)| matches!(shape, Shape::Density(_))) {
            FOOT * (y_range.end - y_range.start)
        } else {
            0.0
        };
        y_range.start -= foot;
        let (Axis::Linear(x_title) | Axis::Log(x_title) | Axis::Dates(x_title, _)) = self.x;
        let (Axis::Linear(y_title) | Axis::Log(y_title) | Axis::Dates(y_title, _)) = self.y;
        let scale = |axis: Axis, range: &Range<f64>| Scale {
            range: range.clone(),
            is_log: matches!(axis, Axis::Log(_)),
        };
        let longest = |axis: Axis, range: &Range<f64>| {
            let ticks = scale(axis, range).key_points(6);
            ticks.into_iter().map(|tick| axis.label(tick, range).len() as u32).max().unwrap_or(1)
        };
        let (x_length, y_length) = (longest(self.x, &x_range), longest(self.y, &y_range));
        let area = SVGBackend::with_string(&mut svg, self.size).into_drawing_area();
        let mut chart = ChartBuilder::on(&area)
            .margin_top(24)
            .margin_left(12)
            .margin_bottom(12)
            .margin_right(10 * x_length)
            .x_label_area_size(96)
            .y_label_area_size(64 + 19 * y_length)
            .build_cartesian_2d(scale(self.x, &x_range), scale(self.y, &y_range))
            .ok()?;
        chart
            .configure_mesh()
            .x_labels(if x_length > 5 { 4 } else { 6 })
            .y_labels(6)
            .max_light_lines(0)
            .bold_line_style(RGBColor(0xe6, 0xe9, 0xed))
            .axis_style(GREY)
            .label_style(FONT)
            .x_label_formatter(&|&place| self.x.label(place, &x_range))
            .y_label_formatter(&|&place| self.y.label(place, &y_range))
            .x_desc(x_title)
            .y_desc(y_title)
            .draw()
            .ok()?;
        for (shape, colour) in &self.layers {
            let drawn = match shape {
                Shape::Line(points) => {
                    chart.draw_series(LineSeries::new(points.clone(), colour.stroke_width(4)))
                }
                Shape::Dashes(points) => chart.draw_series(DashedLineSeries::new(
                    points.clone(),
                    12,
                    8,
                    colour.stroke_width(3),
                )),
                Shape::Band(points) => {
                    chart.draw_series([Polygon::new(points.clone(), colour.mix(0.2))])
                }
                Shape::Dots(points) => {
                    let (radius, opacity) = if points.len() > 30 { (5, 0.45) } else { (8, 1.0) };
                    chart.draw_series(
                        points
                            .iter()
                            .map(|&point| Circle::new(point, radius, colour.mix(opacity).filled())),
                    )
                }
                Shape::Density(shares) => {
                    let most =
                        shares.iter().fold(f64::MIN_POSITIVE, |most, &(_, share)| share.max(most));
                    let gaps = shares.windows(2).map(|pair| pair[1].0 - pair[0].0);
                    let half = gaps.fold(0.06 * (x_range.end - x_range.start), f64::min) / 2.0;
                    let bar = |&(x, share): &(f64, f64)| {
                        Rectangle::new(
                            [
                                (x - half, y_range.start),
                                (x + half, y_range.start + foot * share / most),
                            ],
                            colour.mix(0.6).filled(),
                        )
                    };
                    chart.draw_series(shares.iter().filter(|(_, share)| *share > 0.0).map(bar))
                }
                Shape::Specks(points) => {
                    let inside =
                        points.iter().filter(|(x, y)| x_range.contains(x) && y_range.contains(y));
                    chart.draw_series(
                        inside.map(|&point| Circle::new(point, 3, colour.mix(0.35).filled())),
                    )
                }
                &Shape::Patch(corners) => {
                    chart.draw_series([Rectangle::new(corners, colour.filled())])
                }
                &Shape::Upright(x) => {
                    let ends = [(x, y_range.start), (x, y_range.end)];
                    chart.draw_series(DashedLineSeries::new(ends, 12, 8, colour.stroke_width(3)))
                }
            };
            drawn.ok()?;
        }
        area.present().ok()?;
        drop((chart, area));
        Some(svg)
    }
}
