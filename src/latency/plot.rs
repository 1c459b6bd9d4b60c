//! `--plot`: the first output's latency over time by stage, and its distribution, as SVG.

use std::fs::File;
use std::io::{self, BufWriter, Write};

use plotters::coord::Shift;
use plotters::prelude::*;

use super::record::{Fate, Record, Run, Writer};
use super::report::Distribution;
use super::{STAGES, milliseconds};

pub const LATENCY_AXIS: &str = "latency, ms";
/// Past this many points, neighbours merge, so an endless run takes no more memory.
const MAX_POINTS: usize = 600;
const BARS: usize = 50;
/// Okabe and Ito's colours, which colour-blind readers can tell apart.
const COLOURS: [RGBColor; STAGES.len()] = [
    RGBColor(153, 153, 153),
    RGBColor(230, 159, 0),
    RGBColor(0, 158, 115),
    RGBColor(0, 114, 178),
    RGBColor(204, 121, 167),
];

/// Consecutive frames, in milliseconds.
#[derive(Clone, Copy, Default)]
struct Point {
    seconds: f64,
    frames: u64,
    sums: [f64; STAGES.len()],
    worst: f64,
}

impl Point {
    fn merged(self, later: Self) -> Self {
        let sums = std::array::from_fn(|stage| self.sums[stage] + later.sums[stage]);
        Self {
            frames: self.frames + later.frames,
            sums,
            worst: self.worst.max(later.worst),
            ..self
        }
    }
}

#[derive(Default)]
pub struct Plot {
    points: Vec<Point>,
    /// A point holds two to this power of frames.
    doublings: u32,
    totals: Distribution,
    lost: u64,
}

type Drawn = Result<(), Box<dyn std::error::Error>>;
type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;

impl Plot {
    fn over_time(&self, area: &Area, top: f64) -> Drawn {
        let end = self
            .points
            .last()
            .map_or(0.0, |last| last.seconds)
            .max(1e-3);
        let mut chart = ChartBuilder::on(area)
            .margin(12)
            .x_label_area_size(40)
            .y_label_area_size(56)
            .build_cartesian_2d(0.0..end, 0.0..top)?;
        chart
            .configure_mesh()
            .light_line_style(TRANSPARENT)
            .x_desc("time, s")
            .y_desc(LATENCY_AXIS)
            .label_style(("sans-serif", 14))
            .draw()?;
        for (stage, colour) in COLOURS
            .into_iter()
            .enumerate()
            .rev()
            .filter(|(stage, _)| self.points.iter().any(|point| point.sums[*stage] > 0.0))
        {
            let stacked = self.points.iter().map(|point| {
                (
                    point.seconds,
                    (point.sums[..=stage].iter().sum::<f64>() / point.frames as f64).min(top),
                )
            });
            let swatch =
                move |(x, y)| Rectangle::new([(x, y - 5), (x + 14, y + 5)], colour.filled());
            chart
                .draw_series(AreaSeries::new(stacked, 0.0, colour))?
                .label(STAGES[stage])
                .legend(swatch);
        }
        if self.doublings > 0 {
            let worst = LineSeries::new(
                self.points
                    .iter()
                    .map(|point| (point.seconds, point.worst.min(top))),
                BLACK.mix(0.5),
            );
            let line = |(x, y)| PathElement::new([(x, y), (x + 14, y)], BLACK);
            chart
                .draw_series(worst)?
                .label(format!("worst of {} frames", 1u64 << self.doublings))
                .legend(line);
        }
        let mut legend = chart.configure_series_labels();
        Ok(legend
            .position(SeriesLabelPosition::UpperRight)
            .background_style(WHITE.mix(0.85))
            .label_font(("sans-serif", 14))
            .draw()?)
    }

    fn distribution(&self, area: &Area, top: f64) -> Drawn {
        let mut counts = [0; BARS];
        self.totals.counts().for_each(|(ms, count)| {
            counts[((ms / top * BARS as f64) as usize).min(BARS - 1)] += count
        });
        let most = counts.iter().copied().max().unwrap_or(0).max(1);
        let mut chart = ChartBuilder::on(area)
            .margin(12)
            .x_label_area_size(40)
            .build_cartesian_2d(0..most, 0.0..top)?;
        chart
            .configure_mesh()
            .light_line_style(TRANSPARENT)
            .x_labels(4)
            .x_desc("frames")
            .label_style(("sans-serif", 14))
            .draw()?;
        let edge = |bar: usize| top * bar as f64 / BARS as f64;
        let bar = |(bar, &count): (usize, &u64)| {
            Rectangle::new(
                [(0, edge(bar)), (count, edge(bar + 1))],
                COLOURS[3].filled(),
            )
        };
        chart.draw_series(
            counts
                .iter()
                .enumerate()
                .filter(|(_, count)| **count > 0)
                .map(bar),
        )?;
        Ok(())
    }

    fn draw(&self, run: &Run, svg: &mut String) -> Drawn {
        let page = SVGBackend::with_string(svg, (1000, 480)).into_drawing_area();
        page.fill(&WHITE)?;
        let times = self.totals.percentiles();
        let figures = format!(
            "p50 {:.2} ms, p99 {:.2} ms, max {:.2} ms; {} frames lost",
            times.p50, times.p99, times.max, self.lost
        );
        // XML cannot hold control characters, even escaped.
        let title = format!("{} to {}", run.title, run.outputs[0]).replace(char::is_control, " ");
        let (left, right) = page
            .titled(&title, ("sans-serif", 20))?
            .titled(&figures, ("sans-serif", 16))?
            .split_horizontally(780);
        // One slow frame must not flatten all the others.
        let top = times.max.min(2.0 * times.p99).max(1e-3) * 1.1;
        self.over_time(&left, top)?;
        self.distribution(&right, top)?;
        Ok(page.present()?)
    }
}

impl Writer for Plot {
    fn add(&mut self, record: &Record, run: &Run, _: &mut BufWriter<File>) -> io::Result<()> {
        let Some(Fate::Delivered(delivery)) = record.fates().next() else {
            self.lost += 1;
            return Ok(());
        };
        self.totals.add(delivery.total());
        let seconds = run.milliseconds_to(record.captured_at) / 1e3;
        let point = Point {
            seconds,
            frames: 1,
            sums: delivery.stages().map(milliseconds),
            worst: milliseconds(delivery.total()),
        };
        match self.points.last_mut() {
            Some(last) if last.frames < 1 << self.doublings => *last = last.merged(point),
            _ => self.points.push(point),
        }
        if self.points.len() > MAX_POINTS {
            self.points = self
                .points
                .chunks(2)
                .filter_map(|pair| pair.iter().copied().reduce(Point::merged))
                .collect();
            self.doublings += 1;
        }
        Ok(())
    }

    fn finish(&mut self, run: &Run, file: &mut BufWriter<File>) -> io::Result<()> {
        let mut svg = String::new();
        self.draw(run, &mut svg)
            .map_err(|error| io::Error::other(error.to_string()))?;
        file.write_all(svg.as_bytes())
    }
}
