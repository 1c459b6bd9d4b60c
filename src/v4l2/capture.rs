//! Streaming capture through the driver's own buffers.

use std::io;
use std::time::{Duration, Instant};

use memmap2::{Mmap, MmapOptions};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use v4l::v4l_sys::*;
use v4l::v4l2::vidioc::*;

use super::Node;
use super::ioctl::{Plain, ioctl};
use crate::os::clock;
use crate::source::camera::described::{Delivery, Failure, Field};

/// How many frames the driver may fill ahead.
const QUEUE_LENGTH: u32 = 4;
const MMAP: u32 = v4l2_memory_V4L2_MEMORY_MMAP;
const MAX_PLANES: usize = VIDEO_MAX_PLANES as usize;
/// A larger gap in the frames' numbers means that the driver leaves them at zero, or has started again.
const MAX_MISSED_FRAMES: u32 = 10_000;

/// A camera that is streaming. Dropping it releases the camera.
pub struct Capture {
    /// For each place in the driver's queue, its one buffer or those of its planes.
    queue: Vec<Vec<Mmap>>,
    node: Node,
    last_sequence: Option<u32>,
}

/// What the driver says of a place in its queue, in the terms of the multi-planar interface.
struct Entry {
    header: v4l2_buffer,
    planes: [v4l2_plane; MAX_PLANES],
    plane_count: usize,
}

impl Entry {
    fn query(node: &Node, index: u32) -> io::Result<Self> {
        // SAFETY: the request is QUERYBUF.
        unsafe { Self::exchange(node, VIDIOC_QUERYBUF, index) }
    }

    /// Takes the oldest filled place back from the driver.
    fn dequeue(node: &Node) -> io::Result<Self> {
        // SAFETY: the request is DQBUF, which ignores the index.
        unsafe { Self::exchange(node, VIDIOC_DQBUF, 0) }
    }

    /// Hands a place to the driver, to be filled.
    ///
    /// # Safety
    ///
    /// Its mapped buffers must not be read until it has been dequeued.
    unsafe fn enqueue(node: &Node, index: u32) -> io::Result<()> {
        // SAFETY: the request is QBUF, and the caller leaves the buffers alone.
        unsafe { Self::exchange(node, VIDIOC_QBUF, index) }?;
        Ok(())
    }

    /// # Safety
    ///
    /// `request` must be QUERYBUF, DQBUF or QBUF. For QBUF the rule of `enqueue` applies.
    unsafe fn exchange(node: &Node, request: _IOC_TYPE, index: u32) -> io::Result<Self> {
        let mut planes = [v4l2_plane::zeroed(); MAX_PLANES];
        let mut header = v4l2_buffer {
            index,
            type_: node.capture_type(),
            memory: MMAP,
            ..Plain::zeroed()
        };
        if node.is_multi_planar() {
            header.m.planes = planes.as_mut_ptr();
            header.length = MAX_PLANES as u32;
            // SAFETY: the caller's request takes a `v4l2_buffer`. The pointer is to as many planes as `length`
            // says, and they outlive the call.
            let header = unsafe { ioctl(&node.file, request, header) }?;
            return Ok(Self {
                header,
                planes,
                plane_count: header.length as usize,
            });
        }
        // SAFETY: the caller's request takes a `v4l2_buffer`, and a mapped single-planar one has no pointer.
        let header = unsafe { ioctl(&node.file, request, header) }?;
        planes[0].length = header.length;
        planes[0].bytesused = header.bytesused;
        // SAFETY: `offset` is the member for mapped buffers, and a plain number.
        planes[0].m.mem_offset = unsafe { header.m.offset };
        Ok(Self {
            header,
            planes,
            plane_count: 1,
        })
    }

    fn map(&self, node: &Node) -> io::Result<Vec<Mmap>> {
        let map_plane = |plane: &v4l2_plane| {
            // SAFETY: `mem_offset` is the member for mapped buffers. The mapping is read only between
            // dequeuing and queuing, when the driver leaves it alone.
            unsafe {
                MmapOptions::new()
                    .offset(plane.m.mem_offset.into())
                    .len(plane.length as usize)
                    .map(&node.file)
            }
        };
        self.planes
            .iter()
            .take(self.plane_count)
            .map(map_plane)
            .collect()
    }

    #[allow(
        non_upper_case_globals,
        reason = "the constants have the names that bindgen gave them"
    )]
    fn field(&self) -> Option<Field> {
        match self.header.field {
            v4l2_field_V4L2_FIELD_TOP => Some(Field::Top),
            v4l2_field_V4L2_FIELD_BOTTOM => Some(Field::Bottom),
            _ => None,
        }
    }

    fn captured_at(&self) -> Option<Instant> {
        let v4l2_buffer {
            flags, timestamp, ..
        } = self.header;
        if flags & V4L2_BUF_FLAG_TIMESTAMP_MASK != V4L2_BUF_FLAG_TIMESTAMP_MONOTONIC {
            return None;
        }
        let seconds = Duration::from_secs(timestamp.tv_sec.try_into().ok()?);
        let fraction = Duration::from_micros(timestamp.tv_usec.try_into().ok()?);
        clock::instant_of(seconds.checked_add(fraction)?)
    }
}

/// The picture's part of a buffer. `bytesused` counts the driver's own header before it too.
fn payload<'a>(buffer: &'a [u8], plane: &v4l2_plane) -> &'a [u8] {
    let end = buffer.len().min(plane.bytesused as usize);
    buffer
        .get(plane.data_offset as usize..end)
        .unwrap_or_default()
}

fn start_streaming(node: &Node) -> io::Result<Vec<Vec<Mmap>>> {
    let type_ = node.capture_type();
    let request = v4l2_requestbuffers {
        count: QUEUE_LENGTH,
        type_,
        memory: MMAP,
        ..Plain::zeroed()
    };
    // SAFETY: REQBUFS takes this struct, which has no pointer.
    let granted = unsafe { ioctl(&node.file, VIDIOC_REQBUFS, request) }?;
    let mut queue = Vec::new();
    for index in 0..granted.count {
        let buffers = Entry::query(node, index)?.map(node)?;
        queue.push(buffers);
        // SAFETY: only `Capture::next` reads the buffers, after it has dequeued them.
        unsafe { Entry::enqueue(node, index) }?;
    }
    // SAFETY: STREAMON takes a buffer type as an `int`, and no buffer is borrowed yet.
    unsafe { ioctl(&node.file, VIDIOC_STREAMON, type_ as i32) }?;
    Ok(queue)
}

impl Capture {
    /// Starts streaming in the mode that is set.
    pub fn start(node: Node) -> Result<Self, Failure> {
        let queue = start_streaming(&node).map_err(|error| node.failure("start", error))?;
        Ok(Self {
            queue,
            node,
            last_sequence: None,
        })
    }

    /// Lends the next frame to `take`. `None` if none was filled within `timeout`.
    pub fn next<T>(
        &mut self,
        timeout: Duration,
        take: impl FnOnce(Delivery) -> T,
    ) -> Result<Option<T>, Failure> {
        if !self.wait_until_ready(timeout) {
            return Ok(None);
        }
        let filled = match Entry::dequeue(&self.node) {
            Ok(filled) => filled,
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => return Ok(None),
            Err(error) => return Err(self.node.failure("read from", error)),
        };
        let missed = self.count_missed(filled.header.sequence);
        let maps = self
            .queue
            .get(filled.header.index as usize)
            .map_or(&[][..], Vec::as_slice);
        let mut buffers: [&[u8]; MAX_PLANES] = Default::default();
        for (index, map) in maps.iter().enumerate() {
            buffers[index] = payload(map, &filled.planes[index]);
        }
        let taken = take(Delivery {
            buffers: &buffers[..maps.len().max(1)],
            planes: None,
            field: filled.field(),
            flagged: filled.header.flags & V4L2_BUF_FLAG_ERROR != 0,
            missed,
            captured_at: filled.captured_at(),
        });
        // SAFETY: `take` has returned, and its result cannot borrow from the buffers.
        let queued = unsafe { Entry::enqueue(&self.node, filled.header.index) };
        queued.map_err(|error| self.node.failure("read from", error))?;
        Ok(Some(taken))
    }

    /// Whether the driver had a frame or an error to give within `timeout`.
    fn wait_until_ready(&self, timeout: Duration) -> bool {
        let timeout = Timespec::try_from(timeout).ok();
        let mut watched = [PollFd::new(&self.node.file, PollFlags::IN)];
        poll(&mut watched, timeout.as_ref()).is_ok_and(|ready_count| ready_count > 0)
    }

    /// The two fields of a frame share a number, so a repeated one is no gap.
    fn count_missed(&mut self, sequence: u32) -> u32 {
        let Some(last) = self.last_sequence.replace(sequence) else {
            return 0;
        };
        let gap = sequence.wrapping_sub(last).saturating_sub(1);
        if gap < MAX_MISSED_FRAMES { gap } else { 0 }
    }
}
