//! Decides when the service manager hears that a run is ready, alive or stopping.

use std::time::{Duration, Instant};

use crate::os::service;

/// An input that has sent nothing for this long is in no hurry, and the service is ready without it.
const READY_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone, Copy)]
pub enum Service {
    /// The run is not a service.
    Absent,
    Starting {
        since: Instant,
    },
    Ready,
    Stopping,
}

impl Service {
    pub fn new(is_daemon: bool) -> Self {
        if is_daemon {
            Self::Starting {
                since: Instant::now(),
            }
        } else {
            Self::Absent
        }
    }

    pub fn is_starting(self) -> bool {
        matches!(self, Self::Starting { .. })
    }

    /// The service is ready once its outputs are there to be read. From then on each tick pings the watchdog.
    pub fn tick(&mut self, are_outputs_open: bool) {
        match *self {
            Self::Starting { since } if are_outputs_open || since.elapsed() > READY_TIMEOUT => {
                *self = Self::Ready;
                service::report_ready();
            }
            Self::Ready => service::report_alive(),
            _ => {}
        }
    }

    pub fn stop(&mut self) {
        if matches!(self, Self::Starting { .. } | Self::Ready) {
            *self = Self::Stopping;
            service::report_stopping();
        }
    }
}
