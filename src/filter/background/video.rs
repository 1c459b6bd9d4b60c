//! A video that takes the room's place. A thread of its own decodes it, a few frames ahead.
//!
//! A live run never waits for that thread: it shows the latest frame that has come. A job on a file waits, so that
//! its result repeats, and fails if the video does.

use std::path::PathBuf;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender, TryRecvError, bounded};
use log::warn;
use parking_lot::Mutex;

use super::backdrop::{Backdrop, cover_converter};
use crate::backend::cpu::Converter;
use crate::error::{Error, Result};
use crate::frame::{Frame, Layout, Memory, Pool};
use crate::plan::Supplier;
use crate::source::{Input, Source, Wanted, next_timed_frame};

/// A live run waits this long for the first frame, to tell the user of a file that cannot be played.
const OPEN_TIMEOUT: Duration = Duration::from_secs(2);
/// What stands in for a video that has not given a frame yet.
const STAND_IN_COLOUR: [f64; 3] = [48.0; 3];
const FRAMES_AHEAD: usize = 4;
/// In a live run, a video that falls further behind than this goes on from where it is, and does not catch up.
const MAX_LAG: Duration = Duration::from_millis(250);
/// Times are rounded, so a frame counts as due this much early.
const TIME_TOLERANCE: Duration = Duration::from_millis(1);

struct TimedFrame {
    /// From the start of the first pass.
    time: Duration,
    frame: Arc<Frame>,
}

fn spawn(work: impl FnOnce() + Send + 'static) -> Result<()> {
    let started = thread::Builder::new().name("backdrop".into()).spawn(work);
    started
        .map(drop)
        .map_err(|error| Error::io("start a thread for the video", error))
}

pub struct Video {
    path: PathBuf,
    is_live: bool,
    /// `None` if it did not come in time.
    first_frame: Option<Backdrop>,
    /// The latest result of `player`, which goes on playing through a change of plan.
    player: Mutex<Option<Arc<Player>>>,
}

impl Video {
    pub fn open(path: PathBuf, is_live: bool) -> Result<Self> {
        let first_frame = if is_live {
            let (report, outcome) = bounded(1);
            let path = path.clone();
            spawn(move || _ = report.send(Backdrop::read(path)))?;
            outcome.recv_timeout(OPEN_TIMEOUT).ok().transpose()?
        } else {
            Some(Backdrop::read(path.clone())?)
        };
        Ok(Self {
            path,
            is_live,
            first_frame,
            player: Mutex::new(None),
        })
    }

    /// Gives the video's middle, scaled to cover frames of `layout`. Nothing is decoded until a frame is asked for.
    pub fn player(&self, layout: Layout) -> Result<Arc<Player>> {
        let mut player = self.player.lock();
        if let Some(player) = player.as_ref().filter(|player| player.layout == layout) {
            return Ok(player.clone());
        }
        let frame = match &self.first_frame {
            Some(first_frame) => first_frame.covering(layout)?,
            None => Arc::new(Frame::filled(layout, STAND_IN_COLOUR)),
        };
        let playback = Playback {
            decoded: None,
            shown: TimedFrame {
                time: Duration::ZERO,
                frame,
            },
            next: None,
            position: Duration::ZERO,
            asked_at: None,
        };
        let new = Player {
            path: self.path.clone(),
            layout,
            is_live: self.is_live,
            playback: Mutex::new(playback),
        };
        Ok(player.insert(Arc::new(new)).clone())
    }
}

struct Playback {
    /// Dropping it ends the thread that decodes.
    decoded: Option<Receiver<Result<TimedFrame>>>,
    shown: TimedFrame,
    /// A frame that has come, and is not due yet.
    next: Option<TimedFrame>,
    /// How far the video has played.
    position: Duration,
    /// The stream's time for which `shown` was chosen.
    asked_at: Option<Duration>,
}

pub struct Player {
    path: PathBuf,
    layout: Layout,
    is_live: bool,
    playback: Mutex<Playback>,
}

impl Player {
    fn start_decoding(&self) -> Result<Receiver<Result<TimedFrame>>> {
        let (send, decoded) = bounded(FRAMES_AHEAD);
        let mut decoder = Decoder {
            input: Input::Path(self.path.clone()),
            layout: self.layout,
            converter: None,
            raw_pool: Pool::new(&Memory::default()),
            fitted_pool: Pool::new(&Memory::default()),
            send,
        };
        spawn(move || {
            if let Err(error) = decoder.play_again_and_again() {
                let _ = decoder.send.send(Err(error));
            }
        })?;
        Ok(decoded)
    }

    /// The next decoded frame. `None` if there is none now, or will be no more.
    fn receive(&self, decoded: &Receiver<Result<TimedFrame>>) -> Result<Option<TimedFrame>> {
        if !self.is_live {
            return decoded.recv().ok().transpose();
        }
        match decoded.try_recv() {
            Ok(Ok(frame)) => Ok(Some(frame)),
            Ok(Err(error)) => {
                warn!("{}", error.about("the background video has stopped"));
                Ok(None)
            }
            Err(TryRecvError::Empty | TryRecvError::Disconnected) => Ok(None),
        }
    }
}

impl Supplier for Player {
    fn frame_at(&self, time: Duration) -> Result<Arc<Frame>> {
        let mut playback = self.playback.lock();
        let asked_before = playback.asked_at.replace(time);
        if asked_before == Some(time) {
            return Ok(playback.shown.frame.clone());
        }
        playback.position += time.saturating_sub(asked_before.unwrap_or(time));
        let decoded = match playback.decoded.clone() {
            Some(decoded) => decoded,
            None => playback.decoded.insert(self.start_decoding()?).clone(),
        };

        loop {
            if playback.next.is_none() {
                playback.next = self.receive(&decoded)?;
            }
            let due = playback.position + TIME_TOLERANCE;
            match playback.next.take_if(|next| next.time <= due) {
                Some(next) => playback.shown = next,
                None => break,
            }
        }
        if playback.next.is_none() {
            playback.position = playback.position.min(playback.shown.time + MAX_LAG);
        }
        Ok(playback.shown.frame.clone())
    }
}

/// The length of one pass through a GIF.
fn stated_length(source: &dyn Source) -> Option<Duration> {
    let recording = source.stream().origin.recording.as_ref()?;
    // Other containers may state a length that they have only guessed, or that counts from before the first frame.
    if recording.video.codec_name != "gif" {
        return None;
    }
    Duration::try_from_secs_f64(recording.video.duration?).ok()
}

/// What the decoding thread works with.
struct Decoder {
    input: Input,
    layout: Layout,
    converter: Option<Converter>,
    raw_pool: Pool,
    fitted_pool: Pool,
    send: Sender<Result<TimedFrame>>,
}

impl Decoder {
    /// Returns when the player is gone, or if the file turns out to be a still picture.
    fn play_again_and_again(&mut self) -> Result<()> {
        let mut source = self.input.open(&Wanted::default())?;
        let mut start = Duration::ZERO;
        while let Some(length) = self.play_once(&mut *source, start)? {
            start += length;
            if !source.rewind()? {
                source = self.input.open(&Wanted::default())?;
            }
        }
        Ok(())
    }

    /// Gives the length of the pass, or `None` if there is to be no other.
    fn play_once(&mut self, source: &mut dyn Source, start: Duration) -> Result<Option<Duration>> {
        let rate = source.stream().rate;
        let mut count = 0;
        let mut first_time = None;
        let mut latest = Duration::ZERO;
        while let Some((raw, own_time)) = next_timed_frame(source, &self.raw_pool)? {
            // A source that has been rewound may go on counting.
            let time = own_time.unwrap_or(rate.time_of(count));
            latest = time.saturating_sub(*first_time.get_or_insert(time));
            count += 1;
            let frame = Arc::new(self.fit(&raw)?);
            if self
                .send
                .send(Ok(TimedFrame {
                    time: start + latest,
                    frame,
                }))
                .is_err()
            {
                return Ok(None);
            }
        }
        if count < 2 || latest.is_zero() {
            return Ok(None);
        }
        // A GIF often rests on its last frame, which only the file's own length tells. Otherwise that frame
        // lasts as long as the others do on average.
        let stated = stated_length(source).filter(|&length| length > latest + TIME_TOLERANCE);
        let estimated = latest.mul_f64(count as f64 / (count - 1) as f64);
        Ok(Some(stated.unwrap_or(estimated)))
    }

    fn fit(&mut self, raw: &Frame) -> Result<Frame> {
        let converter = match self
            .converter
            .take()
            .filter(|converter| converter.input() == raw.layout())
        {
            Some(converter) => converter,
            None => cover_converter(raw.layout(), self.layout)?,
        };
        let mut frame = self.fitted_pool.try_take(self.layout)?;
        let planes: Vec<_> = raw.plane_refs().collect();
        self.converter.insert(converter).run(&planes, &mut frame)?;
        Ok(frame)
    }
}
