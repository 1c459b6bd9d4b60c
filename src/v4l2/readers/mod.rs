//! Whether any application is streaming from a v4l2loopback device.

mod open_files;

use std::io;
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use rustix::event::{EventfdFlags, PollFd, PollFlags, eventfd, poll};
use rustix::ioctl::opcode;
use v4l::v4l_sys::*;
use v4l::v4l2::vidioc::_IOC_TYPE;

use super::Node;
use super::ioctl::{Plain, ioctl};

const VIDIOC_DQEVENT: _IOC_TYPE = opcode::read::<v4l2_event>(b'V', 89) as _IOC_TYPE;
const VIDIOC_SUBSCRIBE_EVENT: _IOC_TYPE =
    opcode::write::<v4l2_event_subscription>(b'V', 90) as _IOC_TYPE;
/// The module's own event, from 0.13 on. It carries the number of readers that are streaming.
const CLIENT_USAGE: u32 = 0x10e0_0001;

/// The thread that watches. Dropping this ends it.
pub struct Watch {
    /// Becomes readable when the thread should end.
    stop: Arc<OwnedFd>,
    thread: Option<JoinHandle<()>>,
}

impl Drop for Watch {
    fn drop(&mut self) {
        let was_told = rustix::io::write(&self.stop, &1u64.to_ne_bytes()).is_ok();
        if was_told && let Some(thread) = self.thread.take() {
            // A panic on that thread has been reported already.
            let _ = thread.join();
        }
    }
}

/// Calls `tell` on another thread whenever the device gains its first reader or loses its last.
pub fn watch(node: Arc<Node>, tell: impl Fn(bool) + Send + 'static) -> io::Result<Watch> {
    let mut was_read = false;
    let tell_changes = move |is_read| {
        if is_read != was_read {
            was_read = is_read;
            tell(is_read);
        }
    };
    let subscription = v4l2_event_subscription {
        type_: CLIENT_USAGE,
        flags: V4L2_EVENT_SUB_FL_SEND_INITIAL,
        ..Plain::zeroed()
    };
    let stop = Arc::new(eventfd(0, EventfdFlags::CLOEXEC)?);
    let stop_seen_by_thread = stop.clone();
    let builder = thread::Builder::new().name("readers".into());
    // SAFETY: SUBSCRIBE_EVENT takes this struct, which has no pointer.
    let subscribed = unsafe { ioctl(&node.file, VIDIOC_SUBSCRIBE_EVENT, subscription) };
    let thread = if subscribed.is_ok() {
        builder.spawn(move || follow_events(&node, &stop_seen_by_thread, tell_changes))?
    } else {
        let watcher = open_files::Watcher::new(&node.path, stop_seen_by_thread)?;
        builder.spawn(move || watcher.run(tell_changes))?
    };
    Ok(Watch {
        stop,
        thread: Some(thread),
    })
}

fn follow_events(node: &Node, stop: &OwnedFd, mut tell: impl FnMut(bool)) {
    loop {
        let mut waiting = [
            PollFd::new(&node.file, PollFlags::PRI),
            PollFd::new(stop, PollFlags::IN),
        ];
        // After an interruption nothing is marked, and the loop waits again.
        let _ = poll(&mut waiting, None);
        let [device, stop] = waiting.map(|polled| polled.revents());
        if !stop.is_empty() {
            return;
        }
        if device.intersects(PollFlags::ERR | PollFlags::HUP) {
            // The device is gone, and its readers with it.
            tell(false);
            return;
        }
        while let Some(reader_count) = next_reader_count(node) {
            tell(reader_count > 0);
        }
    }
}

/// The number of readers in the oldest event that is waiting, if one is.
fn next_reader_count(node: &Node) -> Option<u32> {
    // SAFETY: DQEVENT takes this struct, which has no pointer.
    let event = unsafe { ioctl(&node.file, VIDIOC_DQEVENT, v4l2_event::zeroed()) }.ok()?;
    // SAFETY: every member of the union is plain bytes.
    let data = unsafe { event.u.data };
    data.first_chunk().copied().map(u32::from_ne_bytes)
}
