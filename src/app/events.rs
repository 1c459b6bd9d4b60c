//! What the supervisor is told, and how signals get there.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use crossbeam_channel::Sender;

use crate::error::{Error, Result};
use crate::os::signals::{self, INTERRUPTED_STATUS, Signal};
use crate::pipeline::Ended;
use crate::sink::Request;

pub enum Event {
    Reload,
    Stop {
        /// The exit status, should this cut a job on a file short.
        status: u8,
    },
    DisplayLost,
    Ended(Ended),
}

impl Event {
    /// A key at the window and `ctl quit` count as Ctrl-C.
    pub const QUIT: Self = Self::Stop {
        status: INTERRUPTED_STATUS,
    };
}

impl From<Request> for Event {
    fn from(request: Request) -> Self {
        match request {
            Request::Quit => Self::QUIT,
            Request::DisplayLost => Self::DisplayLost,
        }
    }
}

/// Turns signals into events.
pub struct SignalForwarder {
    is_supervised: Arc<AtomicBool>,
}

impl SignalForwarder {
    /// At first a signal to stop ends the process at once: nothing has been written yet, and loading may take long.
    pub fn start(events: Sender<Event>) -> Result<Self> {
        let is_supervised = Arc::new(AtomicBool::new(false));
        let forwarder = Self {
            is_supervised: is_supervised.clone(),
        };
        let forward = move |signal| {
            let event = match signal {
                Signal::Reload => Event::Reload,
                Signal::Stop { status } if is_supervised.load(SeqCst) => Event::Stop { status },
                Signal::Stop { status } => signals::exit_at_once(status),
            };
            let _ = events.send(event);
        };
        signals::listen(forward).map_err(|error| Error::io("handle signals", error))?;
        Ok(forwarder)
    }

    /// From now on a signal to stop is an event too, so that the outputs can be closed.
    pub fn leave_stopping_to_supervisor(&self) {
        self.is_supervised.store(true, SeqCst);
    }
}
