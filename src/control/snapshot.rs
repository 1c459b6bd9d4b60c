//! Takes one filtered frame out of a run, as a picture.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use crate::error::{Error, Result};
use crate::pipeline::{Planner, Shared, Viewer};
use crate::sink::png;

/// Long enough for a camera to be switched on.
const FRAME_TIMEOUT: Duration = Duration::from_secs(10);

pub struct Snapshots {
    input_name: String,
    planner: Arc<Planner>,
    shared: Arc<Shared>,
    /// A plan has room for one snapshot, so they take turns.
    turn: Mutex<()>,
}

impl Snapshots {
    pub fn new(input_name: String, planner: Arc<Planner>, shared: Arc<Shared>) -> Self {
        Self {
            input_name,
            planner,
            shared,
            turn: Mutex::new(()),
        }
    }

    /// The next filtered frame, as a PNG file. A camera that is off is switched on for it.
    pub fn take(&self) -> Result<Vec<u8>> {
        if self.shared.is_paused() {
            return Err(Error::new("there is no picture during a pause")
                .remedy("go on with: softlens ctl resume"));
        }
        let _turn = self.turn.lock();
        let (sender, frames) = crossbeam_channel::bounded(1);
        self.planner
            .change(|request| request.snapshot = Some(sender))?;
        self.shared.demand.set_watching(Viewer::Snapshot, true);
        let frame = frames.recv_timeout(FRAME_TIMEOUT);
        self.shared.demand.set_watching(Viewer::Snapshot, false);
        self.planner.change(|request| request.snapshot = None)?;

        let frame =
            frame.map_err(|_| Error::new(format!("{} sends no frames", self.input_name)))?;
        png::encode(&frame).map_err(|error| Error::io("encode the picture", error))
    }
}
