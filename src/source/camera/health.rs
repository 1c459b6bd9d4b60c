//! When a camera that is switched on counts as stalled or damaged, and when it is given up.

use std::time::{Duration, Instant};

use crate::frame::Rate;

/// A camera that gives no good frame for this long, or for `STALL_FRAMES` of its frames, is in trouble.
const STALL: Duration = Duration::from_secs(1);
const STALL_FRAMES: u64 = 5;
/// Cameras take this much longer over their first good frame.
const WARM_UP: Duration = Duration::from_secs(3);
/// Some cameras in trouble go on by themselves, so it lasts this long before they are opened again.
const GRACE: Duration = Duration::from_secs(1);
/// Fewer damaged frames than this say nothing of the format: many cameras start with one or two.
const MIN_DAMAGED_FRAMES: u32 = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Symptom {
    /// No frame has come yet.
    SlowStart,
    /// Frames come, but none has been good yet.
    NeverGood,
    /// The frames have stopped.
    Stalled,
    /// The frames were good, and no longer are.
    Damaged,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Healthy,
    /// Show the placeholder, and keep the camera on.
    Faulty(Symptom),
    /// Switch it off, and start again.
    GiveUp(Symptom),
}

/// The record of one session.
pub struct Health {
    started_at: Instant,
    stall: Duration,
    /// How much longer than usual the first frame may take.
    extra_wait: Duration,
    last_good_at: Option<Instant>,
    /// Since the last good one.
    damaged_frames: u32,
}

impl Health {
    pub fn new(now: Instant, rate: Rate, extra_wait: Duration) -> Self {
        let stall = rate.time_of(STALL_FRAMES).max(STALL);
        Self {
            started_at: now,
            stall,
            extra_wait,
            last_good_at: None,
            damaged_frames: 0,
        }
    }

    pub fn note_good_frame(&mut self, now: Instant) {
        self.last_good_at = Some(now);
        self.damaged_frames = 0;
    }

    pub fn note_damaged_frame(&mut self) {
        self.damaged_frames = self.damaged_frames.saturating_add(1);
    }

    pub fn was_ever_good(&self) -> bool {
        self.last_good_at.is_some()
    }

    pub fn verdict(&self, now: Instant) -> Verdict {
        let sends_damage = self.damaged_frames >= MIN_DAMAGED_FRAMES;
        let symptom = match self.last_good_at {
            None if sends_damage => Symptom::NeverGood,
            None => Symptom::SlowStart,
            Some(_) if sends_damage => Symptom::Damaged,
            Some(_) => Symptom::Stalled,
        };
        let faulty_from = self.last_good_at.unwrap_or(self.started_at + WARM_UP) + self.stall;
        let grace = if symptom == Symptom::SlowStart {
            GRACE + self.extra_wait
        } else {
            GRACE
        };
        if now <= faulty_from {
            Verdict::Healthy
        } else if now <= faulty_from + grace {
            Verdict::Faulty(symptom)
        } else {
            Verdict::GiveUp(symptom)
        }
    }
}
