//! Whether any application is streaming from a v4l2loopback device.

use std::io;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::thread;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use rustix::ioctl::opcode;
use v4l::v4l_sys::*;

use super::node::{Node, Plain, ioctl};

/// The module's own event, from 0.13 on. It carries the number of readers that are streaming.
const CLIENT_USAGE: u32 = 0x10e0_0001;
/// Applications that list cameras open each one for less than this.
const LONGEST_PROBE: Duration = Duration::from_millis(500);

pub fn watch(node: &Node, tell: impl Fn(bool) + Send + 'static) -> io::Result<()> {
    let node = Node {
        path: node.path.clone(),
        identity: node.identity.clone(),
        file: node.file.try_clone()?,
        ..*node
    };
    let mut told = false;
    let tell = move |is_read| {
        if std::mem::replace(&mut told, is_read) != is_read {
            tell(is_read);
        }
    };
    let subscription = v4l2_event_subscription {
        type_: CLIENT_USAGE,
        flags: V4L2_EVENT_SUB_FL_SEND_INITIAL,
        ..Plain::zeroed()
    };
    let thread = thread::Builder::new().name("readers".into());
    if ioctl(&node.file, opcode::write::<v4l2_event_subscription>(b'V', 90).into(), subscription).is_ok() {
        return thread.spawn(move || follow_events(&node, tell)).map(drop);
    }
    let events = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)?;
    let flags = WatchFlags::OPEN | WatchFlags::CLOSE_WRITE | WatchFlags::CLOSE_NOWRITE;
    // The kernel merges equal events in a row. The folder's own event comes between any two of the node's.
    inotify::add_watch(&events, node.path.with_file_name(""), flags)?;
    let watch = inotify::add_watch(&events, &node.path, flags)?;
    thread.spawn(move || count_descriptors(&node, &events, watch, tell)).map(drop)
}

fn follow_events(node: &Node, mut tell: impl FnMut(bool)) {
    loop {
        let mut waiting = [PollFd::new(&node.file, PollFlags::PRI)];
        if poll(&mut waiting, None).is_ok()
            && waiting[0].revents().intersects(PollFlags::ERR | PollFlags::HUP)
        {
            return;
        }
        while let Ok(event) =
            ioctl(&node.file, opcode::read::<v4l2_event>(b'V', 89).into(), v4l2_event::zeroed())
        {
            // SAFETY: every member of the union is plain bytes.
            tell(unsafe { event.u.data }[..4] != [0; 4]);
        }
    }
}

/// For 0.12, which has no event: a descriptor that stays open counts as a reader.
fn count_descriptors(node: &Node, events: &OwnedFd, watch: i32, mut tell: impl FnMut(bool)) {
    let mut buffer = [MaybeUninit::uninit(); 4096];
    let (mut open, mut held_since) = (node.holders().len(), None);
    loop {
        held_since = (open > 0).then(|| held_since.unwrap_or_else(Instant::now));
        let left = held_since.map(|since: Instant| LONGEST_PROBE.saturating_sub(since.elapsed()));
        tell(left == Some(Duration::ZERO));
        let timeout = left.filter(|left| !left.is_zero()).and_then(|left| Timespec::try_from(left).ok());
        let _ = poll(&mut [PollFd::new(events, PollFlags::IN)], timeout.as_ref());

        let mut reader = inotify::Reader::new(events, &mut buffer);
        while let Ok(event) = reader.next() {
            if event.events().contains(ReadFlags::QUEUE_OVERFLOW) {
                open = node.holders().len();
            } else if event.wd() == watch && event.events().contains(ReadFlags::OPEN) {
                open += 1;
            } else if event.wd() == watch {
                open = open.saturating_sub(1);
                held_since = held_since.filter(|_| open > 0);
            }
        }
    }
}
