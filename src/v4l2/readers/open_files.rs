//! Readers of v4l2loopback 0.12, which has no event for them: a program that keeps the device open is one.
//!
//! No single source can tell who does. /proc hides other users' processes. inotify misses what was opened
//! before we started, and may merge two events into one. The module's use count covers all its devices.
//! So the answer is worked out afresh from all three each time, and no mistake outlasts its cause.

use std::collections::HashSet;
use std::mem::MaybeUninit;
use std::ops::ControlFlow;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{fs, io};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};

use crate::v4l2::{holders, sysfs};

/// Applications that list cameras open each one for less than this.
const LONGEST_PROBE: Duration = Duration::from_millis(500);
/// While there is a reader we look again this often, in case its leaving makes no event.
const RECHECK_PERIOD: Duration = Duration::from_secs(3);
/// Each open file of each of the module's devices adds one, whoever holds it and however it is shared.
const MODULE_USE_COUNT: &str = "/sys/module/v4l2loopback/refcnt";

const EVENT_BUFFER_BYTES: usize = 4096;

/// What can be found out at one moment.
#[derive(Clone, Copy, Debug)]
struct Evidence {
    /// /proc shows another process with the device open.
    has_visible_holder: bool,
    /// The module's open files, less our own and one for each other device that is seen to be in use.
    /// `None` if the kernel keeps no count.
    unexplained_files: Option<usize>,
    is_only_device: bool,
}

impl Evidence {
    fn gather(node: &Path) -> Self {
        let mut descriptors = holders::descriptors();
        descriptors.retain(|descriptor| sysfs::is_loopback(&descriptor.node));
        // Ours include any that we inherited: nobody reads through those.
        let (ours, theirs): (Vec<_>, Vec<_>) = descriptors
            .iter()
            .partition(|descriptor| descriptor.is_ours());
        let held_by_others: HashSet<&Path> =
            theirs.iter().map(|descriptor| &*descriptor.node).collect();
        let use_count = fs::read_to_string(MODULE_USE_COUNT).ok();
        let open_files = use_count.and_then(|text| text.trim().parse::<usize>().ok());
        Self {
            has_visible_holder: held_by_others.contains(node),
            unexplained_files: open_files
                .map(|all| all.saturating_sub(ours.len() + held_by_others.len())),
            is_only_device: sysfs::loopback_count() == 1,
        }
    }
}

/// Decides from events and evidence whether the device has a reader.
#[derive(Default)]
struct Readers {
    /// Opens less closes, since we started.
    seen_open: usize,
    state: State,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum State {
    #[default]
    Free,
    /// Open, but perhaps only by a program that lists cameras.
    HeldSince(Instant),
    Read,
}

impl Readers {
    fn note_open(&mut self) {
        self.seen_open += 1;
    }

    fn note_close(&mut self) {
        self.seen_open = self.seen_open.saturating_sub(1);
        // One probe after another does not add up to a reader.
        if self.seen_open == 0 && self.state != State::Read {
            self.state = State::Free;
        }
    }

    fn update(&mut self, evidence: Evidence, now: Instant) {
        let is_held = match evidence.unexplained_files {
            _ if evidence.has_visible_holder => true,
            Some(0) => false,
            Some(_) if evidence.is_only_device => true,
            _ => self.seen_open > 0,
        };
        if !is_held {
            self.seen_open = 0;
        }
        self.state = match self.state {
            _ if !is_held => State::Free,
            State::Free => State::HeldSince(now),
            State::HeldSince(since) if now - since < LONGEST_PROBE => State::HeldSince(since),
            State::HeldSince(_) | State::Read => State::Read,
        };
    }

    /// How long to wait for an event before looking again.
    fn timeout(&self, now: Instant) -> Option<Duration> {
        match self.state {
            State::Free => None,
            State::HeldSince(since) => Some(LONGEST_PROBE.saturating_sub(now - since)),
            State::Read => Some(RECHECK_PERIOD),
        }
    }
}

pub struct Watcher {
    node: PathBuf,
    events: OwnedFd,
    /// Marks the events of the node itself.
    node_watch: i32,
    /// Becomes readable when `run` should return.
    stop: Arc<OwnedFd>,
}

impl Watcher {
    pub fn new(node: &Path, stop: Arc<OwnedFd>) -> io::Result<Self> {
        let events = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)?;
        let flags = WatchFlags::OPEN | WatchFlags::CLOSE_WRITE | WatchFlags::CLOSE_NOWRITE;
        // The kernel merges equal events in a row. The folder's own event comes between two of the node's.
        inotify::add_watch(&events, node.with_file_name(""), flags)?;
        let node_watch = inotify::add_watch(&events, node, flags)?;
        Ok(Self {
            node: node.into(),
            events,
            node_watch,
            stop,
        })
    }

    pub fn run(&self, mut tell: impl FnMut(bool)) {
        let mut readers = Readers::default();
        loop {
            let now = Instant::now();
            readers.update(Evidence::gather(&self.node), now);
            tell(readers.state == State::Read);
            let deadline = readers.timeout(now).map(|timeout| now + timeout);
            if self.wait_for_events(deadline, &mut readers).is_break() {
                return;
            }
        }
    }

    /// Returns after the node's next events, or at `deadline`. Those of the rest of /dev are passed over.
    fn wait_for_events(&self, deadline: Option<Instant>, readers: &mut Readers) -> ControlFlow<()> {
        loop {
            let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
            let timeout = left.and_then(|left| Timespec::try_from(left).ok());
            let mut waiting = [
                PollFd::new(&self.stop, PollFlags::IN),
                PollFd::new(&self.events, PollFlags::IN),
            ];
            // After an interruption the loop waits again.
            let _ = poll(&mut waiting, timeout.as_ref());
            if !waiting[0].revents().is_empty() {
                return ControlFlow::Break(());
            }
            let has_news = self.read_events(readers);
            if has_news || left == Some(Duration::ZERO) {
                return ControlFlow::Continue(());
            }
        }
    }

    /// Whether any of them concerned the node.
    fn read_events(&self, readers: &mut Readers) -> bool {
        let mut buffer = [MaybeUninit::uninit(); EVENT_BUFFER_BYTES];
        let mut events = inotify::Reader::new(&self.events, &mut buffer);
        let mut has_news = false;
        while let Ok(event) = events.next() {
            if event.events().contains(ReadFlags::QUEUE_OVERFLOW) {
                readers.seen_open = 0;
            } else if event.wd() != self.node_watch {
                continue;
            } else if event.events().contains(ReadFlags::OPEN) {
                readers.note_open();
            } else {
                readers.note_close();
            }
            has_news = true;
        }
        has_news
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOBODY: Evidence = Evidence {
        has_visible_holder: false,
        unexplained_files: Some(0),
        is_only_device: false,
    };
    const VISIBLE: Evidence = Evidence {
        has_visible_holder: true,
        ..NOBODY
    };
    /// Another user has one of the module's devices open.
    const HIDDEN: Evidence = Evidence {
        unexplained_files: Some(1),
        ..NOBODY
    };

    /// Whether there is a reader once the evidence has stayed the same for longer than a probe.
    fn settles_as_read(readers: &mut Readers, evidence: Evidence) -> bool {
        let start = Instant::now();
        readers.update(evidence, start);
        readers.update(evidence, start + LONGEST_PROBE);
        readers.state == State::Read
    }

    #[test]
    fn holders_from_before_the_start_count_until_the_last_has_left() {
        let mut readers = Readers::default();
        assert!(settles_as_read(&mut readers, VISIBLE));
        readers.note_close();
        assert!(settles_as_read(&mut readers, VISIBLE));
        readers.note_close();
        assert!(!settles_as_read(&mut readers, NOBODY));
    }

    #[test]
    fn a_lost_close_is_not_a_reader_for_ever() {
        let mut readers = Readers::default();
        readers.note_open();
        readers.note_open();
        assert!(settles_as_read(&mut readers, VISIBLE));
        readers.note_close();
        assert!(!settles_as_read(&mut readers, NOBODY));
        assert!(!settles_as_read(&mut readers, HIDDEN));
    }

    #[test]
    fn a_hidden_holder_counts_only_if_it_must_be_of_this_device() {
        assert!(!settles_as_read(&mut Readers::default(), HIDDEN));
        assert!(settles_as_read(
            &mut Readers::default(),
            Evidence {
                is_only_device: true,
                ..HIDDEN
            }
        ));
        for evidence in [
            HIDDEN,
            Evidence {
                unexplained_files: None,
                ..HIDDEN
            },
        ] {
            let mut readers = Readers::default();
            readers.note_open();
            assert!(settles_as_read(&mut readers, evidence));
            readers.note_close();
            assert!(!settles_as_read(&mut readers, evidence));
        }
    }

    #[test]
    fn a_run_of_probes_is_no_reader() {
        let mut readers = Readers::default();
        let start = Instant::now();
        for probe in 0..10 {
            readers.note_open();
            readers.update(VISIBLE, start + probe * LONGEST_PROBE / 2);
            assert_ne!(readers.state, State::Read);
            readers.note_close();
        }
    }
}
