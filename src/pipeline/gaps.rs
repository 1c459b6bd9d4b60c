//! Keeps the length of a live recording true, by repeating a frame where others were lost.

use std::time::Duration;

use super::message::Tag;
use crate::frame::Rate;

/// This much of a frame's period keeps a camera's jitter from passing for a gap.
const LEEWAY_PERIODS: f64 = 0.25;

/// Where a frame goes in a recording.
#[derive(Debug, PartialEq)]
pub struct Placement {
    /// The times at which the frame before it is repeated.
    pub repeats: Vec<Duration>,
    pub time: Duration,
}

/// For a recording whose frames are evenly spaced.
pub struct EvenFrames {
    rate: Rate,
    /// Whether a number of frames was asked for.
    is_counted: bool,
    written: u64,
    /// The time of the recording's first frame.
    start: Option<Duration>,
}

/// For a recording that keeps the times of a file's frames, which its sound depends on.
#[derive(Default)]
pub struct TimedFrames {
    /// The sequence number and the time of the frame written last.
    last: Option<(u64, Duration)>,
}

pub enum GapFiller {
    Even(EvenFrames),
    Timed(TimedFrames),
}

impl GapFiller {
    pub fn even(rate: Rate, is_counted: bool) -> Self {
        Self::Even(EvenFrames {
            rate,
            is_counted,
            written: 0,
            start: None,
        })
    }

    pub fn place(&mut self, tag: &Tag) -> Placement {
        match self {
            Self::Even(frames) => frames.place(tag),
            Self::Timed(frames) => frames.place(tag),
        }
    }
}

impl EvenFrames {
    fn place(&mut self, tag: &Tag) -> Placement {
        let counted_sequence = tag.sequence.filter(|_| self.is_counted);
        // Frames lost before the first count only where their number was asked for.
        let lost_before = self.rate.time_of(counted_sequence.unwrap_or(0));
        let start = *self
            .start
            .get_or_insert(tag.time.saturating_sub(lost_before));

        let periods = tag.time.saturating_sub(start).as_secs_f64() * self.rate.per_second();
        let index_by_time = (periods + LEEWAY_PERIODS) as u64;
        // A counted recording may not run ahead of its frames' numbers, and no recording goes back.
        let highest_index = counted_sequence.unwrap_or(u64::MAX);
        let index = index_by_time.min(highest_index).max(self.written);
        let time_of = |index| start + self.rate.time_of(index);
        let placement = Placement {
            repeats: (self.written..index).map(time_of).collect(),
            time: time_of(index),
        };
        self.written = index + 1;
        placement
    }
}

impl TimedFrames {
    fn place(&mut self, tag: &Tag) -> Placement {
        let Some(sequence) = tag.sequence else {
            return Placement {
                repeats: Vec::new(),
                time: tag.time,
            };
        };
        let previous = self.last.replace((sequence, tag.time));
        let repeats = match previous {
            // The lost frames are spread evenly over the gap.
            Some((last_sequence, last_time)) => {
                let steps = (sequence - last_sequence) as u32;
                let step = tag.time.saturating_sub(last_time) / steps;
                (1..steps).map(|count| last_time + count * step).collect()
            }
            // Frames lost before the first are counted back from it, one period each.
            None => (1..=sequence)
                .rev()
                .map(|before| tag.time.saturating_sub(tag.rate.time_of(before)))
                .collect(),
        };
        Placement {
            repeats,
            time: tag.time,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::frame::Times;

    /// The milliseconds at which frames are written, for frames with these numbers and milliseconds at 10 fps.
    fn written(mut filler: GapFiller, frames: &[(u64, u64)]) -> Vec<u128> {
        let mut times = Vec::new();
        for &(sequence, milliseconds) in frames {
            let time = Duration::from_millis(milliseconds);
            let tag = Tag {
                sequence: Some(sequence),
                time,
                rate: ten_fps(),
                times: Times::read_now(None),
            };
            let placement = filler.place(&tag);
            times.extend(placement.repeats);
            times.push(placement.time);
        }
        times.iter().map(Duration::as_millis).collect()
    }

    fn ten_fps() -> Rate {
        Rate::new(10, 1).unwrap()
    }

    #[test]
    fn an_even_recording_gets_a_frame_for_every_period() {
        let times = written(
            GapFiller::even(ten_fps(), false),
            &[(0, 0), (1, 90), (2, 410)],
        );
        assert_eq!(times, [0, 100, 200, 300, 400]);
    }

    #[test]
    fn a_counted_recording_that_starts_late_stays_late() {
        let times = written(GapFiller::even(ten_fps(), true), &[(1, 1100), (3, 1300)]);
        assert_eq!(times, [1000, 1100, 1200, 1300]);
    }

    #[test]
    fn a_timed_recording_keeps_uneven_times_and_its_number_of_frames() {
        let times = written(
            GapFiller::Timed(TimedFrames::default()),
            &[(1, 500), (2, 520), (4, 920)],
        );
        assert_eq!(times, [400, 500, 520, 720, 920]);
    }
}
