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
const PAGE_PIXELS: (u32, u32) = (1000, 480);
/// The width of the chart over time. The histogram has the rest of the page.
const TIME_CHART_WIDTH_PIXELS: u32 = 780;
const LABEL_FONT: (&str, i32) = ("sans-serif", 14);
/// An axis is at least this long in its own unit, so that an empty run can be drawn.
const MIN_AXIS_LENGTH: f64 = 1e-3;
/// The latency axis ends at this multiple of the 99th percentile, so that one slow frame does not flatten the rest.
const MAX_TIMES_P99: f64 = 2.0;
/// Leaves a little room above the highest point.
const HEADROOM: f64 = 1.1;
/// Okabe and Ito's colours, which colour-blind readers can tell apart.
const COLOURS: [RGBColor; STAGES.len()] = [
    RGBColor(153, 153, 153),
    RGBColor(230, 159, 0),
    RGBColor(0, 158, 115),
    RGBColor(0, 114, 178),
    RGBColor(204, 121, 167),
];

/// One or more consecutive frames.
#[derive(Clone, Copy, Default)]
struct Point {
    /// When the first of them was captured.
    seconds: f64,
    frames: u64,
    /// For each stage, the sum over the frames.
    stage_sums_ms: [f64; STAGES.len()],
    worst_ms: f64,
}

impl Point {
    /// The mean time from capture to the end of `stage`.
    fn mean_ms_through(&self, stage: usize) -> f64 {
        self.stage_sums_ms[..=stage].iter().sum::<f64>() / self.frames as f64
    }

    fn merged(self, later: Self) -> Self {
        let stage_sums_ms =
            std::array::from_fn(|stage| self.stage_sums_ms[stage] + later.stage_sums_ms[stage]);
        Self {
            frames: self.frames + later.frames,
            stage_sums_ms,
            worst_ms: self.worst_ms.max(later.worst_ms),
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

type DrawResult = Result<(), Box<dyn std::error::Error>>;
type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;

impl Plot {
    fn draw_over_time(&self, area: &Area, top_ms: f64) -> DrawResult {
        let end = self
            .points
            .last()
            .map_or(0.0, |last| last.seconds)
            .max(MIN_AXIS_LENGTH);
        let mut chart = ChartBuilder::on(area)
            .margin(12)
            .x_label_area_size(40)
            .y_label_area_size(56)
            .build_cartesian_2d(0.0..end, 0.0..top_ms)?;
        chart
            .configure_mesh()
            .light_line_style(TRANSPARENT)
            .x_desc("time, s")
            .y_desc(LATENCY_AXIS)
            .label_style(LABEL_FONT)
            .draw()?;
        // Later stages reach higher, so they are drawn first and earlier ones over them.
        for (stage, colour) in COLOURS.into_iter().enumerate().rev() {
            let took_time = self
                .points
                .iter()
                .any(|point| point.stage_sums_ms[stage] > 0.0);
            if !took_time {
                continue;
            }
            let stacked = self
                .points
                .iter()
                .map(|point| (point.seconds, point.mean_ms_through(stage).min(top_ms)));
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
                    .map(|point| (point.seconds, point.worst_ms.min(top_ms))),
                BLACK.mix(0.5),
            );
            let line = |(x, y)| PathElement::new([(x, y), (x + 14, y)], BLACK);
            chart
                .draw_series(worst)?
                .label(format!("worst of {} frames", 1u64 << self.doublings))
                .legend(line);
        }
        chart
            .configure_series_labels()
            .position(SeriesLabelPosition::UpperRight)
            .background_style(WHITE.mix(0.85))
            .label_font(LABEL_FONT)
            .draw()?;
        Ok(())
    }

    fn draw_histogram(&self, area: &Area, top_ms: f64) -> DrawResult {
        let mut counts = [0; BARS];
        for (ms, count) in self.totals.counts() {
            let bar = (ms / top_ms * BARS as f64) as usize;
            counts[bar.min(BARS - 1)] += count;
        }
        let most = counts.iter().copied().max().unwrap_or(0).max(1);
        let mut chart = ChartBuilder::on(area)
            .margin(12)
            .x_label_area_size(40)
            .build_cartesian_2d(0..most, 0.0..top_ms)?;
        chart
            .configure_mesh()
            .light_line_style(TRANSPARENT)
            .x_labels(4)
            .x_desc("frames")
            .label_style(LABEL_FONT)
            .draw()?;
        let edge = |bar: usize| top_ms * bar as f64 / BARS as f64;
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

    fn draw(&self, run: &Run, svg: &mut String) -> DrawResult {
        let page = SVGBackend::with_string(svg, PAGE_PIXELS).into_drawing_area();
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
            .split_horizontally(TIME_CHART_WIDTH_PIXELS);
        let top_ms = times
            .max
            .min(MAX_TIMES_P99 * times.p99)
            .max(MIN_AXIS_LENGTH)
            * HEADROOM;
        self.draw_over_time(&left, top_ms)?;
        self.draw_histogram(&right, top_ms)?;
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
            stage_sums_ms: delivery.stages().map(milliseconds),
            worst_ms: milliseconds(delivery.total()),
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
