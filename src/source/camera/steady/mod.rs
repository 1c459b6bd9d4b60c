//! A camera that outlives its faults: it is let go when it fails or stalls, and taken up when it is back.

#[cfg(test)]
mod tests;

use std::time::{Duration, Instant};

use log::{info, warn};

use super::FRAME_TIMEOUT;
use super::decode_check::DecodeCheck;
use super::described::{Cause, Failure, Mode};
use super::hardware::{Found, Hardware};
use super::health::{Health, Symptom, Verdict};
use super::modes::{self, FailedModes};
use super::session::Session;
use crate::error::{Error, Result};
use crate::frame::{Layout, Memory, PixelFormat, Pool, Size};
use crate::source::{Next, Source, Stream, Wanted};

const RETRY_PERIOD: Duration = Duration::from_millis(500);
/// The usual wait for a first frame is about this long, so adding it to twice the extra wait doubles the whole.
const USUAL_FIRST_WAIT: Duration = Duration::from_secs(5);
/// A camera that is still silent after this much more is not slow but stuck, and may need to be opened again.
const MAX_EXTRA_WAIT: Duration = Duration::from_secs(155);
/// Enough for a second attempt, with a longer wait or in another format.
const TRIAL_TIME: Duration = Duration::from_secs(16);

/// How a trial of a camera ended, if not in a fault.
#[derive(Debug)]
pub enum Trial {
    Works(Stream),
    /// Another program has it. The error says which.
    InUse(Error),
}

/// The camera while it is switched on.
struct Running {
    session: Box<dyn Session>,
    mode: Mode,
    /// Whether the camera has another format to offer, should this one never give a good frame.
    has_other_format: bool,
    decode_check: DecodeCheck,
    health: Health,
}

pub struct Steady<H> {
    hardware: H,
    wanted: Wanted,
    running: Option<Running>,
    stream: Stream,
    /// Of the latest frame, or a guess.
    layout: Layout,
    /// Whether `stream` and `layout` come from a real camera yet.
    was_found: bool,
    tried_at: Option<Instant>,
    failed_modes: FailedModes,
    /// How much longer than usual this camera's first frame may take.
    extra_wait: Duration,
    /// The fault that was last reported, until a frame comes.
    reported_fault: Option<Error>,
}

impl<H: Hardware> Steady<H> {
    fn new(hardware: H, wanted: &Wanted) -> Self {
        let layout = Layout::untagged(wanted.size.unwrap_or(Size::DEFAULT), PixelFormat::Yuyv422);
        Self {
            hardware,
            wanted: wanted.clone(),
            running: None,
            stream: Stream::new(format!("no camera yet: {}", layout.size), None, wanted.rate),
            layout,
            was_found: false,
            tried_at: None,
            failed_modes: FailedModes::default(),
            extra_wait: Duration::ZERO,
            reported_fault: None,
        }
    }

    pub fn open(hardware: H, wanted: &Wanted) -> Result<Self> {
        let mut steady = Self::new(hardware, wanted);
        let opened = if wanted.on_demand {
            steady.find_camera().map(drop)
        } else {
            steady.start()
        };
        match opened {
            Err(failure) if wanted.patient => steady.report(failure.error),
            opened => opened?,
        }
        Ok(steady)
    }

    /// Reads until one frame is good, with the same remedies as a run.
    pub fn try_out(hardware: H, wanted: &Wanted) -> Result<Trial> {
        let mut steady = Self::new(hardware, wanted);
        match steady.start() {
            Err(Failure {
                cause: Cause::Busy,
                error,
            }) => return Ok(Trial::InUse(error)),
            started => started?,
        }
        let pool = Pool::new(&Memory::default());
        let deadline = steady.hardware.now() + TRIAL_TIME;
        while steady.hardware.now() < deadline {
            if let Next::Frame(_) = steady.next(&pool)? {
                return Ok(Trial::Works(steady.stream));
            }
        }
        Err(steady
            .reported_fault
            .unwrap_or(explain(Symptom::SlowStart))
            .about(steady.stream.description))
    }

    /// Finds the camera, and the mode that it should be read in. This does not switch it on.
    fn find_camera(&mut self) -> Result<(Found, Mode), Failure> {
        let camera = match self.hardware.find() {
            Ok(camera) => camera,
            Err(failure) => {
                // A camera that has gone may come back mended, or in a better socket.
                self.failed_modes = FailedModes::default();
                return Err(failure);
            }
        };
        let preferred = self.preferred_mode(&camera)?;
        if !self.was_found {
            let Mode {
                size,
                encoding,
                rate,
            } = preferred;
            let description = format!("{}, when it is wanted: {size} {encoding}", camera.name);
            self.stream = Stream::new(description, None, Some(rate));
            self.layout = Layout::untagged(size, encoding.likely_format());
            self.was_found = true;
        }
        if let Some(mode) = self.failed_modes.best(&camera.modes, &self.wanted) {
            return Ok((camera, mode));
        }
        // Every mode has failed, so each gets another chance.
        self.failed_modes = FailedModes::default();
        Ok((camera, preferred))
    }

    /// The mode to use if nothing has gone wrong.
    fn preferred_mode(&self, camera: &Found) -> Result<Mode> {
        modes::best(camera.modes.iter().copied(), &self.wanted).ok_or_else(|| {
            let lacking = match self.wanted.encoding {
                Some(encoding) => encoding.to_string(),
                None => "any format that softlens reads".into(),
            };
            Error::new(format!(
                "{} does not offer {lacking}",
                camera.path.display()
            ))
            .remedy("see its modes with: softlens devices")
        })
    }

    /// Switches the camera on, in the best mode that has not failed and that the bus has room for.
    fn start(&mut self) -> Result<(), Failure> {
        self.tried_at = Some(self.hardware.now());
        let (camera, mut mode) = self.find_camera()?;
        let session = loop {
            match self.hardware.start(&camera, mode) {
                Err(failure) if failure.cause == Cause::NoBandwidth => {
                    self.failed_modes.too_heavy.push(mode);
                    mode = self
                        .failed_modes
                        .best(&camera.modes, &self.wanted)
                        .ok_or(failure)?;
                }
                started => break started?,
            }
        };
        if let Some(first) = self.failed_modes.too_heavy.first() {
            warn!(
                "there is not enough USB bandwidth for {first}, so {} is read in {mode}",
                camera.name
            );
        }
        self.stream = session.stream().clone();
        self.layout = self.stream.layout.unwrap_or(self.layout);
        let health = Health::new(self.hardware.now(), self.stream.rate, self.extra_wait);
        let is_other_format = |other: &Mode| other.encoding != mode.encoding;
        let has_other_format =
            self.wanted.encoding.is_none() && camera.modes.iter().any(is_other_format);
        let decode_check = DecodeCheck::default();
        self.running = Some(Running {
            session,
            mode,
            has_other_format,
            decode_check,
            health,
        });
        Ok(())
    }

    /// Switches the camera off. What was learnt about it says nothing of the next.
    fn forget_camera(&mut self) {
        self.rest();
        self.failed_modes = FailedModes::default();
        self.extra_wait = Duration::ZERO;
    }

    fn report(&mut self, error: Error) {
        if self.reported_fault.as_ref() != Some(&error) {
            warn!("waiting for the camera: {error}");
            self.reported_fault = Some(error);
        }
    }

    fn start_if_due(&mut self) {
        let is_due = self
            .tried_at
            .is_none_or(|tried_at| self.hardware.now() - tried_at >= RETRY_PERIOD);
        if is_due && let Err(failure) = self.start() {
            self.report(failure.error);
        }
    }

    /// Switches the camera off, and sees to it that the next attempt is a better one.
    fn give_up(&mut self, symptom: Symptom) {
        let Some(Running { mode, .. }) = self.running.take() else {
            return;
        };
        match symptom {
            Symptom::SlowStart => {
                self.extra_wait = (2 * self.extra_wait + USUAL_FIRST_WAIT).min(MAX_EXTRA_WAIT)
            }
            Symptom::NeverGood => self.failed_modes.undecodable.push(mode.encoding),
            Symptom::Stalled | Symptom::Damaged => {}
        }
    }
}

fn explain(symptom: Symptom) -> Error {
    match symptom {
        Symptom::SlowStart => Error::new("it has sent no frame yet")
            .remedy("if this lasts, check its privacy switch, or plug it in again"),
        Symptom::Stalled => Error::new("it has stalled"),
        Symptom::NeverGood | Symptom::Damaged => Error::new("its frames are damaged")
            .remedy("if this lasts, try another cable or socket, or another --input-format"),
    }
}

impl<H: Hardware> Source for Steady<H> {
    fn stream(&self) -> &Stream {
        &self.stream
    }

    fn next(&mut self, pool: &Pool) -> Result<Next> {
        if self.hardware.has_another_camera() {
            self.forget_camera();
        }
        if self.running.is_none() {
            self.start_if_due();
        }
        let Some(running) = &mut self.running else {
            self.hardware.sleep(FRAME_TIMEOUT);
            return Ok(Next::Absent(self.layout));
        };
        let next = match running.session.next(pool) {
            Ok(next) => running.decode_check.apply(next, pool),
            Err(failure) => {
                // nokhwa starts the stream only when the first frame is asked for.
                if failure.cause == Cause::NoBandwidth {
                    self.failed_modes.too_heavy.push(running.mode);
                }
                self.running = None;
                self.report(failure.error);
                return Ok(Next::Waiting);
            }
        };

        let now = self.hardware.now();
        if let Next::Frame(shot) = &next {
            running.health.note_good_frame(now);
            self.layout = shot.payload.layout();
            // The bus may have room again by the next start.
            self.failed_modes.too_heavy.clear();
            if self.reported_fault.is_some() {
                self.reported_fault = None;
                info!(
                    "the camera is back: {} at {} fps",
                    self.stream.description, self.stream.rate
                );
            }
            return Ok(next);
        }
        if let Next::Damaged(_) = next {
            running.health.note_damaged_frame();
        }
        match running.health.verdict(now) {
            Verdict::Healthy if self.reported_fault.is_some() => {}
            // Damaged frames count towards `--frames`, which would end the run before the other format's turn.
            Verdict::Healthy if running.has_other_format && !running.health.was_ever_good() => {
                return Ok(Next::Waiting);
            }
            Verdict::Healthy => return Ok(next),
            Verdict::Faulty(symptom) => self.report(explain(symptom)),
            Verdict::GiveUp(symptom) => {
                self.report(explain(symptom));
                self.give_up(symptom);
            }
        }
        Ok(Next::Absent(self.layout))
    }

    fn rest(&mut self) -> Option<Layout> {
        self.running = None;
        self.tried_at = None;
        self.reported_fault = None;
        Some(self.layout)
    }
}
