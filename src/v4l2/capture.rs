//! Streaming capture through the driver's own buffers.

use std::io;
use std::time::{Duration, Instant};

use memmap2::{Mmap, MmapOptions};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::time::{ClockId, clock_gettime};
use v4l::v4l_sys::*;
use v4l::v4l2::vidioc::*;

use super::format::CAPTURE;
use super::node::{Node, Plain, ioctl};
use crate::error::Result;

const BUFFERS: u32 = 4;
const MMAP: u32 = v4l2_memory_V4L2_MEMORY_MMAP;
/// A timestamp older than this is from another clock, whatever its flag says.
const MAX_AGE: Duration = Duration::from_secs(5);

/// A filled buffer.
pub struct Dequeued<'a> {
    pub bytes: &'a [u8],
    /// The driver knows that the data is damaged.
    pub flagged: bool,
    /// Frames that the driver numbered but did not deliver, since the one before.
    pub missed: u32,
    pub captured_at: Option<Instant>,
}

/// A camera that is streaming. Dropping it releases the camera.
pub struct Capture {
    buffers: Vec<Mmap>,
    node: Node,
    last_sequence: Option<u32>,
}

fn buffer(index: u32) -> v4l2_buffer {
    v4l2_buffer { index, type_: CAPTURE, memory: MMAP, ..Plain::zeroed() }
}

fn timestamp(buffer: &v4l2_buffer) -> Option<Instant> {
    (buffer.flags & V4L2_BUF_FLAG_TIMESTAMP_MASK == V4L2_BUF_FLAG_TIMESTAMP_MONOTONIC).then_some(())?;
    let stamp = Duration::from_secs(buffer.timestamp.tv_sec.try_into().ok()?)
        .checked_add(Duration::from_micros(buffer.timestamp.tv_usec.try_into().ok()?))?;
    let age = Duration::try_from(clock_gettime(ClockId::Monotonic)).ok()?.checked_sub(stamp)?;
    Instant::now().checked_sub(age).filter(|_| age < MAX_AGE)
}

impl Capture {
    /// Starts streaming in the mode that is set.
    pub fn start(node: Node) -> Result<Self> {
        let start = || -> io::Result<Vec<Mmap>> {
            let request =
                v4l2_requestbuffers { count: BUFFERS, type_: CAPTURE, memory: MMAP, ..Plain::zeroed() };
            let map = |index| {
                let place = ioctl(&node.file, VIDIOC_QUERYBUF, buffer(index))?;
                // SAFETY: `offset` is the member for mapped buffers. The mapping is read only between
                // dequeuing and queuing, when the driver leaves it alone.
                let map = unsafe {
                    MmapOptions::new()
                        .offset(place.m.offset.into())
                        .len(place.length as usize)
                        .map(&node.file)
                }?;
                ioctl(&node.file, VIDIOC_QBUF, buffer(index)).map(|_| map)
            };
            let buffers =
                (0..ioctl(&node.file, VIDIOC_REQBUFS, request)?.count).map(map).collect::<io::Result<_>>()?;
            ioctl(&node.file, VIDIOC_STREAMON, CAPTURE as i32).map(|_| buffers)
        };
        let buffers = start().map_err(|error| node.failure("start", error))?;
        Ok(Self { buffers, node, last_sequence: None })
    }

    /// Lends the next buffer to `take`. `None` if none was filled within `timeout`.
    pub fn next<T>(&mut self, timeout: Duration, take: impl FnOnce(Dequeued) -> T) -> Result<Option<T>> {
        let file = &self.node.file;
        let failure = |error| self.node.failure("read from", error);
        let timeout = Timespec::try_from(timeout).ok();
        if !matches!(poll(&mut [PollFd::new(file, PollFlags::IN)], timeout.as_ref()), Ok(1..)) {
            return Ok(None);
        }
        let filled = match ioctl(file, VIDIOC_DQBUF, buffer(0)) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => return Ok(None),
            filled => filled.map_err(failure)?,
        };
        let gap = self
            .last_sequence
            .replace(filled.sequence)
            .map_or(0, |last| filled.sequence.wrapping_sub(last).wrapping_sub(1));
        let bytes = self.buffers.get(filled.index as usize).map_or(&[][..], |map| map);
        let taken = take(Dequeued {
            bytes: &bytes[..bytes.len().min(filled.bytesused as usize)],
            flagged: filled.flags & V4L2_BUF_FLAG_ERROR != 0,
            // Some drivers leave the number at zero, or start it again.
            missed: if gap < 10_000 { gap } else { 0 },
            captured_at: timestamp(&filled),
        });
        ioctl(file, VIDIOC_QBUF, buffer(filled.index)).map_err(failure)?;
        Ok(Some(taken))
    }
}
