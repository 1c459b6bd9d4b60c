//! Screen to camera: the window turns black or white, and the input is watched for the change.

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, bounded, select, unbounded};
use log::info;

use super::grid::cell_levels;
use super::{Options, Reading};
use crate::error::{Error, Result};
use crate::ffmpeg::Origin;
use crate::frame::{Frame, Layout, PixelFormat, Rate, Size};
use crate::pipeline::Task;
use crate::sink::{self, Flow, Opening, Request, Setup, Sink};
use crate::source::camera::Selector;
use crate::source::{self, Input, Wanted};

const WINDOW: Size = Size {
    width: 960,
    height: 540,
};
const GRID_COLUMNS: usize = 32;
const GRID_ROWS: usize = 18;
/// The longest delay that can be measured.
const MAX_LATENCY: Duration = Duration::from_millis(1500);
const FIRST_FRAME_TIMEOUT: Duration = Duration::from_secs(30);
/// A cell that sees the window changes by at least this many levels.
const MIN_CONTRAST: f64 = 20.0;
const DEFAULT_FLASHES: u32 = 30;
/// Fewer than three changes a second keep the flicker safe to watch.
const MIN_PAUSE_SECONDS: f64 = 0.35;
/// Pauses differ by up to this, so that the flashes fall all over the camera's frame period.
const PAUSE_SPREAD_SECONDS: f64 = 0.1;
/// Multiples of this fill the range from 0 to 1 evenly, however many are taken.
const GOLDEN_FRACTION: f64 = 0.618_034;

#[derive(Clone, Copy, PartialEq)]
enum Shade {
    Black,
    White,
}

/// One frame of the input.
struct Observation {
    read_at: Instant,
    /// The brightness of each cell of the grid.
    levels: Vec<f64>,
}

/// How the input sees the window in each shade.
struct Calibration {
    white: Vec<f64>,
    black: Vec<f64>,
    /// The cells that see the window.
    cells: Vec<usize>,
}

impl Calibration {
    fn new(white: Vec<f64>, black: Vec<f64>) -> Result<Self> {
        let cells: Vec<usize> = (0..white.len())
            .filter(|&cell| white[cell] - black[cell] > MIN_CONTRAST)
            .collect();
        if cells.is_empty() {
            return Err(Error::new("the input does not see the window flash")
                .remedy("point the camera at the window, and dim the room"));
        }
        Ok(Self {
            white,
            black,
            cells,
        })
    }

    /// The shade that these levels are nearer to.
    fn shade_of(&self, levels: &[f64]) -> Shade {
        let mut above_middle = 0.0;
        for &cell in &self.cells {
            above_middle += 2.0 * levels[cell] - self.white[cell] - self.black[cell];
        }
        if above_middle > 0.0 {
            Shade::White
        } else {
            Shade::Black
        }
    }
}

/// Changes the window's shade, and times how long the input takes to see that.
struct FlashTimer {
    window: Box<dyn Sink>,
    black_frame: Arc<Frame>,
    white_frame: Arc<Frame>,
    observations: Receiver<Result<Observation>>,
    quit: Receiver<()>,
}

fn window_closed() -> Error {
    Error::new("the window was closed before the measurement was done")
}

fn pause_after(flash: u32) -> Duration {
    let share = (f64::from(flash) * GOLDEN_FRACTION).fract();
    Duration::from_secs_f64(MIN_PAUSE_SECONDS + PAUSE_SPREAD_SECONDS * share)
}

impl FlashTimer {
    /// Returns the moment at which the picture was handed to the display.
    fn show(&mut self, shade: Shade) -> Result<Instant> {
        let frame = match shade {
            Shade::Black => &self.black_frame,
            Shade::White => &self.white_frame,
        };
        let shown_at = Instant::now();
        let flow = self.window.write(frame, Duration::ZERO)?;
        if flow != Flow::Open {
            return Err(window_closed());
        }
        Ok(shown_at)
    }

    /// The next frame, if one is waiting or comes before `deadline`.
    fn next_observation(&self, deadline: Instant) -> Result<Option<Observation>> {
        let input_ended = |_| Error::new("the input ended before the measurement was done");
        select! {
            recv(self.quit) -> _ => Err(window_closed()),
            recv(self.observations) -> received => received.map_err(input_ended)?.map(Some),
            default(deadline.saturating_duration_since(Instant::now())) => Ok(None),
        }
    }

    /// Shows a shade for `time`, and returns the levels of the last frame that was read meanwhile.
    fn hold(&mut self, shade: Shade, time: Duration) -> Result<Option<Vec<f64>>> {
        let deadline = self.show(shade)? + time;
        let mut last = None;
        while let Some(seen) = self.next_observation(deadline)?
            && seen.read_at < deadline
        {
            last = Some(seen.levels);
        }
        Ok(last)
    }

    fn calibrate(&mut self) -> Result<Calibration> {
        let no_frames = || Error::new("the input sends no frames");
        let deadline = self.show(Shade::Black)? + FIRST_FRAME_TIMEOUT;
        self.next_observation(deadline)?.ok_or_else(no_frames)?;
        let white = self
            .hold(Shade::White, MAX_LATENCY)?
            .ok_or_else(no_frames)?;
        let black = self
            .hold(Shade::Black, MAX_LATENCY)?
            .ok_or_else(no_frames)?;
        Calibration::new(white, black)
    }

    /// Returns `None` if the input does not see the change in time.
    fn time_change(&mut self, shade: Shade, calibration: &Calibration) -> Result<Option<Duration>> {
        let shown_at = self.show(shade)?;
        let deadline = shown_at + MAX_LATENCY;
        while let Some(seen) = self.next_observation(deadline)?
            && seen.read_at < deadline
        {
            if seen.read_at > shown_at && calibration.shade_of(&seen.levels) == shade {
                return Ok(Some(seen.read_at - shown_at));
            }
        }
        Ok(None)
    }

    fn measure(&mut self, flashes: u32) -> Result<Reading> {
        let calibration = self.calibrate()?;
        let mut latencies = Vec::new();
        for flash in 0..flashes {
            let shade = if flash % 2 == 0 {
                Shade::White
            } else {
                Shade::Black
            };
            if let Some(latency) = self.time_change(shade, &calibration)? {
                latencies.push(latency);
            }
            self.hold(shade, pause_after(flash))?;
        }
        let seen = latencies.len() as u64;
        Ok(Reading::new(flashes.into(), seen, 0, latencies.into_iter()))
    }
}

/// Reads the input until it ends or nobody listens.
fn watch(input: &Input, wanted: &Wanted, observations: &Sender<Result<Observation>>) -> Result<()> {
    for frame in source::frames(input.open(wanted)?) {
        let frame = frame?;
        let read_at = Instant::now();
        let levels = cell_levels(&frame, GRID_COLUMNS, GRID_ROWS);
        if observations
            .send(Ok(Observation { read_at, levels }))
            .is_err()
        {
            break;
        }
    }
    Ok(())
}

pub fn measure(options: &Options, main_thread: &Sender<Task>) -> Result<Reading> {
    let (to_quit, quit) = unbounded();
    let requests = Arc::new(move |request| {
        if request == Request::Quit {
            let _ = to_quit.send(());
        }
    });
    let output = sink::window_output(&Setup::new(requests))?;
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
    let (to_timer, observations) = unbounded();
    thread::spawn(move || {
        if let Err(error) = watch(&input, &wanted, &to_timer) {
            let _ = to_timer.send(Err(error));
        }
    });

    info!("the window will flash; point the camera at it");
    let flashes = options.frames.unwrap_or(DEFAULT_FLASHES);
    let run = move || {
        let layout = Layout::untagged(WINDOW, PixelFormat::Bgra);
        let black_frame = Arc::new(Frame::filled(layout, [0.0; 3]));
        let white_frame = Arc::new(Frame::filled(layout, [255.0; 3]));
        let opening = Opening {
            layout,
            rate: Rate::DEFAULT,
            origin: Origin::default(),
            report_readers: Box::new(|_| {}),
        };
        let mut timer = FlashTimer {
            window: (output.open)(opening)?,
            black_frame,
            white_frame,
            observations,
            quit,
        };
        timer.measure(flashes)
    };
    // A window has to live on the main thread.
    let (done, result) = bounded(1);
    let _ = main_thread.send(Box::new(move || {
        let _ = done.send(run());
    }));
    result.recv().unwrap_or_else(|_| Err(window_closed()))
}
