//! Screen to camera: the window turns black or white, and the input is watched for the change.

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, bounded, select, unbounded};
use log::info;

use super::{Options, Reading, cells};
use crate::error::{Error, Result};
use crate::ffmpeg::Origin;
use crate::frame::{Frame, Layout, PixelFormat, Rate, Size};
use crate::pipeline::Task;
use crate::sink::{Destination, Flow, Opening, Request, Setup, Sink};
use crate::source::camera::Selector;
use crate::source::{self, Input, Wanted};

const WINDOW: Size = Size {
    width: 960,
    height: 540,
};
const GRID: (usize, usize) = (32, 18);
/// The longest delay that can be measured.
const LONGEST: Duration = Duration::from_millis(1500);
/// A cell that sees the window changes by at least this many levels.
const MIN_CONTRAST: f64 = 20.0;
const DEFAULT_FLASHES: u32 = 30;

/// When a frame had been read, and the brightness of its cells.
type Sight = (Instant, Vec<f64>);

struct Rig {
    window: Box<dyn Sink>,
    /// Black and white.
    shades: [Arc<Frame>; 2],
    sights: Receiver<Result<Sight>>,
    quit: Receiver<()>,
}

fn stopped() -> Error {
    Error::new("the window was closed before the measurement was done")
}

impl Rig {
    /// Gives the moment at which the picture was handed to the display.
    fn show(&mut self, white: bool) -> Result<Instant> {
        let now = Instant::now();
        let flow = self
            .window
            .write(&self.shades[usize::from(white)], Duration::ZERO)?;
        if flow == Flow::Open {
            Ok(now)
        } else {
            Err(stopped())
        }
    }

    /// The next frame, if one comes before `deadline`.
    fn look(&self, deadline: Instant) -> Result<Option<Sight>> {
        select! {
            recv(self.quit) -> _ => Err(stopped()),
            recv(self.sights) -> sight => sight.map_err(|_| Error::new("the input ended before the measurement was done"))?.map(Some),
            default(deadline.saturating_duration_since(Instant::now())) => Ok(None),
        }
    }

    /// Shows a shade for `time`, and gives the last that was seen.
    fn hold(&mut self, white: bool, time: Duration) -> Result<Option<Vec<f64>>> {
        let (deadline, mut last) = (self.show(white)? + time, None);
        while let Some((_, levels)) = self.look(deadline)?.filter(|sight| sight.0 < deadline) {
            last = Some(levels);
        }
        Ok(last)
    }

    fn measure(&mut self, flashes: u32) -> Result<Reading> {
        let silent = || Error::new("the input sends no frames");
        let deadline = self.show(false)? + 20 * LONGEST;
        self.look(deadline)?.ok_or_else(silent)?;
        let white = self.hold(true, LONGEST)?.ok_or_else(silent)?;
        let black = self.hold(false, LONGEST)?.ok_or_else(silent)?;
        let watching: Vec<usize> = (0..white.len())
            .filter(|&cell| white[cell] - black[cell] > MIN_CONTRAST)
            .collect();
        if watching.is_empty() {
            return Err(Error::new("the input does not see the window flash")
                .remedy("point the camera at the window, and dim the room"));
        }
        let looks_white = |levels: &[f64]| {
            watching
                .iter()
                .map(|&cell| 2.0 * levels[cell] - white[cell] - black[cell])
                .sum::<f64>()
                > 0.0
        };
        let mut latencies = Vec::new();
        for flash in 0..flashes {
            let is_white = flash % 2 == 0;
            let shown_at = self.show(is_white)?;
            while let Some((seen_at, levels)) = self
                .look(shown_at + LONGEST)?
                .filter(|sight| sight.0 < shown_at + LONGEST)
            {
                if seen_at > shown_at && looks_white(&levels) == is_white {
                    latencies.push(seen_at - shown_at);
                    break;
                }
            }
            // Steps of the golden ratio spread the flashes over the camera's frame period. Under three
            // changes a second also keeps the flicker safe to watch.
            self.hold(
                is_white,
                Duration::from_secs_f64(0.35 + 0.1 * (f64::from(flash) * 0.618_034).fract()),
            )?;
        }
        Ok(Reading::new(
            flashes.into(),
            latencies.len() as u64,
            0,
            latencies.into_iter(),
        ))
    }
}

fn watch(input: &Input, wanted: &Wanted, sights: &Sender<Result<Sight>>) -> Result<()> {
    for frame in source::frames(input.open(wanted)?) {
        let frame = frame?;
        if sights
            .send(Ok((Instant::now(), cells(&frame, GRID.0, GRID.1))))
            .is_err()
        {
            break;
        }
    }
    Ok(())
}

pub fn measure(options: &Options, main_thread: &Sender<Task>) -> Result<Reading> {
    let (to_quit, quit) = unbounded();
    let requests =
        Arc::new(move |request| _ = (request == Request::Quit).then(|| to_quit.send(())));
    let output = Destination::Window.prepare(&mut Setup::new(requests))?;
    let input = options
        .input
        .as_deref()
        .map_or(Input::Camera(Selector::First), Input::parse);
    let wanted = Wanted {
        size: options.size,
        rate: options.fps,
        encoding: options.input_format,
        ..Wanted::default()
    };
    let (seen, sights) = unbounded();
    thread::spawn(move || watch(&input, &wanted, &seen).map_err(|error| seen.send(Err(error))));

    info!("the window will flash; point the camera at it");
    let (flashes, (done, result)) = (options.frames.unwrap_or(DEFAULT_FLASHES), bounded(1));
    let run = move || {
        let layout = Layout::untagged(WINDOW, PixelFormat::Bgra);
        let shades = [0.0, 255.0].map(|level| Arc::new(Frame::filled(layout, [level; 3])));
        let opening = Opening {
            layout,
            rate: Rate::DEFAULT,
            origin: Origin::default(),
            report_readers: Box::new(|_| {}),
        };
        Rig {
            window: (output.open)(opening)?,
            shades,
            sights,
            quit,
        }
        .measure(flashes)
    };
    let _ = main_thread.send(Box::new(move || drop(done.send(run()))));
    result.recv().unwrap_or_else(|_| Err(stopped()))
}
