//! Lends the frames of one output to clients of the control socket. With no client it costs a lock for each frame.

use std::sync::Arc;

use crossbeam_channel::Receiver;
use parking_lot::Mutex;

use super::channel::{self, Outlet, WhenFull};
use super::demand::Viewer;
use super::shared::Shared;
use crate::frame::Frame;

#[derive(Default)]
pub(super) struct Previews {
    clients: Mutex<Clients>,
}

#[derive(Default)]
struct Clients {
    outlets: Vec<(Viewer, Outlet<Arc<Frame>>)>,
    opened_count: u64,
}

impl Previews {
    /// `frame` is called only if there is a client. A slow client misses frames, and holds up nobody.
    pub fn offer(&self, frame: impl Fn() -> Option<Arc<Frame>>, halt: &Receiver<()>) {
        let clients = self.clients.lock();
        for (_, outlet) in &clients.outlets {
            if let Some(frame) = frame() {
                outlet.send(frame, halt);
            }
        }
    }
}

/// One client's frames. While this exists the client counts as a viewer, and keeps the camera on.
pub struct Preview {
    pub frames: Receiver<Arc<Frame>>,
    viewer: Viewer,
    shared: Arc<Shared>,
}

impl Preview {
    pub fn open(shared: &Arc<Shared>) -> Self {
        let (outlet, frames) = channel::new(1, WhenFull::DropOldest);
        let mut clients = shared.previews.clients.lock();
        let viewer = Viewer::Preview(clients.opened_count);
        clients.opened_count += 1;
        clients.outlets.push((viewer, outlet));
        drop(clients);
        shared.demand.set_watching(viewer, true);
        Self {
            frames,
            viewer,
            shared: shared.clone(),
        }
    }
}

impl Drop for Preview {
    fn drop(&mut self) {
        self.shared.demand.set_watching(self.viewer, false);
        let mut clients = self.shared.previews.clients.lock();
        clients.outlets.retain(|(viewer, _)| *viewer != self.viewer);
    }
}
