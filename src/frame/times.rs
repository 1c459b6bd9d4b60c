//! The moments in a frame's life, all on the monotonic clock.

use std::time::Instant;

/// When a frame passed each point on its way to the outputs.
#[derive(Clone, Copy, Debug)]
pub struct Times {
    /// The driver's timestamp, or when a paced frame was due, or else `read_at`.
    pub captured_at: Instant,
    /// The capture thread had the whole frame.
    pub read_at: Instant,
    /// The filter thread took it from the channel.
    pub taken_at: Instant,
    pub decoded_at: Instant,
    /// Its results were in host memory.
    pub filtered_at: Instant,
}

impl Times {
    /// The times of a frame that has just been read.
    pub fn read_now(captured_at: Option<Instant>) -> Self {
        let now = Instant::now();
        let captured_at = captured_at.map_or(now, |time| time.min(now));
        Self {
            captured_at,
            read_at: now,
            taken_at: now,
            decoded_at: now,
            filtered_at: now,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeviceWork {
    Upload,
    Kernel,
    Download,
}

impl DeviceWork {
    pub fn name(self) -> &'static str {
        match self {
            Self::Upload => "upload",
            Self::Kernel => "kernel",
            Self::Download => "download",
        }
    }
}

/// When an OpenCL device worked on one command, by its own events.
#[derive(Clone, Copy, Debug)]
pub struct DeviceSpan {
    pub work: DeviceWork,
    pub queue: usize,
    pub start: Instant,
    pub end: Instant,
}
