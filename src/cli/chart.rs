//! A sweep as SVG: prefill by the prompt's length, and decoding by depth.

use std::collections::BTreeMap;
use std::error::Error;

use plotters::coord::Shift;
use plotters::prelude::*;

use crate::bench::{Measurement, Phase};

const FONT: (&str, u32) = ("sans-serif", 16);

pub fn draw(results: &[Measurement], title: &str) -> Result<String, Box<dyn Error>> {
    let mut svg = String::new();
    {
        let page = SVGBackend::with_string(&mut svg, (900, 380)).into_drawing_area();
        page.fill(&WHITE)?;
        let (left, right) = page.titled(title, FONT)?.split_horizontally(450);
        let of = |phase| results.iter().filter(move |result| result.phase == phase);
        let prefill =
            of(Phase::Prefill).map(|at| (format!("{} thread(s), depth {}", at.threads, at.depth), at.tokens, at));
        panel(&left, "Prefill, by the prompt's tokens", prefill.collect())?;
        let decode = of(Phase::Decode).map(|at| (format!("{} thread(s)", at.threads), at.depth, at));
        panel(&right, "Decode, by the tokens before it", decode.collect())?;
        page.present()?;
    }
    Ok(svg)
}

/// A point is the name of its line, its setting and its result. The settings are spaced evenly.
fn panel(
    area: &DrawingArea<SVGBackend, Shift>,
    caption: &str,
    points: Vec<(String, usize, &Measurement)>,
) -> Result<(), Box<dyn Error>> {
    let mut settings: Vec<_> = points.iter().map(|(_, setting, _)| *setting).collect();
    settings.sort_unstable();
    settings.dedup();
    let top = points.iter().map(|(.., result)| result.tokens_per_s.median).fold(0.0, f64::max);
    let mut lines = BTreeMap::<_, Vec<_>>::new();
    for (name, setting, result) in points {
        let place = settings.partition_point(|other| *other < setting) as f64;
        lines.entry(name).or_default().push((place, result.tokens_per_s.median));
    }
    let mut builder = ChartBuilder::on(area);
    builder.caption(caption, FONT).margin(16).x_label_area_size(24).y_label_area_size(52);
    let mut chart = builder.build_cartesian_2d(-0.25..settings.len() as f64 - 0.75, 0.0..1.4 * top)?;
    let label = |place: &f64| match settings.get(*place as usize) {
        Some(setting) if place.fract() == 0.0 => setting.to_string(),
        _ => String::new(),
    };
    let mut mesh = chart.configure_mesh();
    mesh.max_light_lines(0).y_desc("Tokens a second").x_labels(settings.len() + 1).x_label_formatter(&label);
    mesh.y_label_formatter(&|rate| format!("{rate:.0}")).draw()?;
    for (index, (name, mut line)) in lines.into_iter().enumerate() {
        line.sort_by(|a, b| a.0.total_cmp(&b.0));
        let style = Palette99::pick(index).filled().stroke_width(2);
        let drawn = chart.draw_series(LineSeries::new(line, style).point_size(3))?;
        drawn.label(name).legend(move |(x, y)| PathElement::new([(x, y), (x + 16, y)], style));
    }
    Ok(chart.configure_series_labels().position(SeriesLabelPosition::UpperRight).background_style(WHITE).draw()?)
}
