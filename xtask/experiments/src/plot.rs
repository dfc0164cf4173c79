//! Line plots as SVG files.

use std::ops::Range;
use std::path::Path;

use plotters::prelude::*;

use crate::Result;

const COLOURS: [RGBColor; 6] = [
    RGBColor(0x1f, 0x6f, 0xb2),
    RGBColor(0xc4, 0x51, 0x1b),
    RGBColor(0x00, 0x8f, 0x68),
    RGBColor(0xb5, 0x5d, 0x96),
    RGBColor(0xd9, 0x9a, 0x04),
    RGBColor(0x22, 0x22, 0x22),
];

/// A solid line, with a dashed one of the same colour to compare it with.
pub struct Pair {
    pub label: String,
    pub solid: Vec<(f64, f64)>,
    pub dashed: Vec<(f64, f64)>,
}

pub struct Plot<'a> {
    pub title: &'a str,
    pub x_title: &'a str,
    pub y_title: &'a str,
    pub x_range: Range<f64>,
    pub y_range: Range<f64>,
    pub x_label: &'a dyn Fn(&f64) -> String,
    pub y_label: &'a dyn Fn(&f64) -> String,
    pub pairs: Vec<Pair>,
}

impl Plot<'_> {
    pub fn save(&self, path: &Path) -> Result {
        let area = SVGBackend::new(path, (1040, 560)).into_drawing_area();
        area.fill(&WHITE)?;
        let (left, legend) = area.split_horizontally(800);
        let mut chart = ChartBuilder::on(&left)
            .caption(self.title, ("sans-serif", 20))
            .margin(16)
            .x_label_area_size(48)
            .y_label_area_size(76)
            .build_cartesian_2d(self.x_range.clone(), self.y_range.clone())?;
        chart
            .configure_mesh()
            .max_light_lines(0)
            .bold_line_style(BLACK.mix(0.08))
            .label_style(("sans-serif", 17))
            .x_desc(self.x_title)
            .y_desc(self.y_title)
            .x_label_formatter(self.x_label)
            .y_label_formatter(self.y_label)
            .draw()?;
        let visible = |points: &[(f64, f64)]| -> Vec<(f64, f64)> {
            points.iter().copied().filter(|(_, y)| self.y_range.contains(y)).collect()
        };
        for ((pair, colour), y) in
            self.pairs.iter().zip(COLOURS.iter().cycle()).zip((70..).step_by(26))
        {
            chart.draw_series(LineSeries::new(visible(&pair.solid), colour.stroke_width(2)))?;
            chart.draw_series(DashedLineSeries::new(
                visible(&pair.dashed),
                6,
                6,
                colour.stroke_width(2),
            ))?;
            legend.draw(&PathElement::new([(0, y + 7), (24, y + 7)], colour.stroke_width(3)))?;
            legend.draw(&Text::new(pair.label.as_str(), (32, y), ("sans-serif", 17)))?;
        }
        Ok(area.present()?)
    }
}
