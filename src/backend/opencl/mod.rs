//! The OpenCL back end: planes are images, and slots let one frame's transfers overlap another's kernels.

mod context;
mod device;
mod floor;
mod geometry;
mod images;
mod lane;
mod launch;
mod ops;
mod passes;
mod pinned;
mod pixels;
mod programs;
mod queue;
mod scene_step;
mod schedule;
mod self_test;
mod signatures;
mod slot;
mod timeout;
mod transfer;
mod user;

use std::collections::VecDeque;
use std::sync::Arc;

use opencl3::error_codes::{CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_HOST_MEMORY, ClError};

pub use context::Context;
pub use device::{Device, Platform, best, find, has_gpu, may_have_gpu, platforms};
pub use floor::RoundTrip;
pub use self_test::self_test;
pub use signatures::signatures;
pub use timeout::{
    CALL_TIMEOUT, SETUP_TIMEOUT, TIMEOUT_STEP, release_with_timeout, set_up_with_timeout,
};

use super::job::{Given, Job, Observe, destinations};
use crate::error::{Error, Result};
use crate::frame::{DeviceSpan, Frame, Lender};

use slot::{FrameSlot, QueueSource};

/// Frames that can be on the device at once: one going up, one in the kernels and one coming down.
pub const SLOTS: usize = 3;

/// A call for pinned memory may be overdue only because it waits behind slow frames. After this many more have been
/// started, all of those have come back, so the call has hung.
const MAX_FRAMES_WHILE_OVERDUE: usize = 2 * SLOTS;

impl From<ClError> for Error {
    fn from(error: ClError) -> Self {
        let failure = Error::new(format!("OpenCL failed with {error}"));
        match error.0 {
            CL_OUT_OF_HOST_MEMORY | CL_MEM_OBJECT_ALLOCATION_FAILURE => failure
                .about("out of memory")
                .remedy("use a smaller frame or a shorter chain"),
            _ => failure,
        }
    }
}

/// A frame on the device. It owns the memory that the transfers use until they are done.
struct InFlight {
    slot: FrameSlot,
    _job: Job,
    _input: Arc<Frame>,
    products: Vec<Frame>,
}

/// Runs plans on one OpenCL device.
pub struct OpenCl {
    context: Arc<Context>,
    /// The last one is used next.
    idle: Vec<FrameSlot>,
    /// Oldest first.
    in_flight: VecDeque<InFlight>,
    queue_source: QueueSource,
    /// How many frames in a row have been started while a call for pinned memory was overdue.
    frames_while_overdue: usize,
    /// Whether commands are timed. Set it before the first frame.
    pub profile: bool,
}

impl OpenCl {
    /// Builds every built-in kernel.
    pub fn new(context: Arc<Context>) -> Result<Self> {
        context.built_in()?;
        Ok(Self::lazy(context))
    }

    /// Builds the built-in kernels only when a plan needs one.
    pub fn lazy(context: Arc<Context>) -> Self {
        Self {
            context,
            idle: (0..SLOTS).rev().map(FrameSlot::new).collect(),
            in_flight: VecDeque::new(),
            queue_source: QueueSource::default(),
            frames_while_overdue: 0,
            profile: false,
        }
    }

    pub fn device(&self) -> &Device {
        &self.context.device
    }

    pub fn context(&self) -> &Arc<Context> {
        &self.context
    }

    /// Whether the device has been given up.
    pub fn is_lost(&self) -> bool {
        self.context.is_lost()
    }

    /// Fails if a call for pinned memory has hung. It is called once for each frame.
    fn check_pinned_calls(&mut self) -> Result<()> {
        if self.context.has_overdue_call() {
            self.frames_while_overdue += 1;
        } else {
            self.frames_while_overdue = 0;
        }
        if self.frames_while_overdue > MAX_FRAMES_WHILE_OVERDUE {
            return Err(Error::new(
                "the OpenCL driver has hung while handling pinned memory",
            ));
        }
        Ok(())
    }

    /// The source of pinned memory, which this device reads and writes without a host copy.
    pub fn lender(&self) -> Arc<dyn Lender> {
        Arc::new(pinned::Pinned(self.context.clone()))
    }

    /// Starts a frame. Fewer than `SLOTS` must be in flight.
    pub fn submit(
        &mut self,
        job: &Job,
        input: &Arc<Frame>,
        products: Vec<Frame>,
        observe: Observe,
    ) -> Result<()> {
        let plan = &job.plan;
        self.check_pinned_calls()?;
        for slot in &mut self.idle {
            slot.release_other_plan(plan);
        }

        // The frame counts as in flight from here on, so that its memory is kept even if a call below fails.
        let slot = self
            .idle
            .pop()
            .expect("the caller keeps to the number of slots");
        self.in_flight.push_back(InFlight {
            slot,
            _job: job.clone(),
            _input: input.clone(),
            products,
        });
        let InFlight { slot, products, .. } = self.in_flight.back_mut().expect("it was just added");
        slot.prepare(&self.context, plan, &mut self.queue_source, self.profile)?;

        // The host's share comes first: once transfers run, nothing may borrow their frames.
        let input_planes: Vec<_> = input.plane_refs().collect();
        let given = Given::new(job, &input_planes);
        for (mut destination, node) in destinations(products, plan).zip(plan.product_planes()) {
            given.copy_or_fill(node, &mut destination);
        }

        let targets: Vec<Vec<*mut u8>> = products.iter_mut().map(plane_pointers).collect();
        // SAFETY: the frames have the plan's layouts. `in_flight` keeps them and the slot alive and untouched until
        // `wait` has seen the slot finish, and `drop` leaks them if that never happens.
        unsafe { slot.enqueue(&given, &targets, observe) }
    }

    /// Waits for the oldest frame in flight, and gives its products and its commands' times.
    pub fn wait(&mut self) -> Result<(Vec<Frame>, Vec<DeviceSpan>)> {
        // If the wait fails the frame stays in flight, because the driver may still write to it.
        let spans = self.in_flight[0].slot.finish()?;
        let frame = self.in_flight.pop_front().expect("it was just read");
        self.idle.push(frame.slot);
        Ok((frame.products, spans))
    }
}

fn plane_pointers(frame: &mut Frame) -> Vec<*mut u8> {
    frame
        .planes_mut()
        .map(|(_, bytes)| bytes.as_mut_ptr())
        .collect()
}

impl Drop for OpenCl {
    /// Nothing of a device that has failed is released: opencl3 panics when a release fails, and the driver
    /// may still write to the frames in flight.
    fn drop(&mut self) {
        let mut has_failed = self.is_lost();
        while !has_failed && !self.in_flight.is_empty() {
            has_failed = self.wait().is_err();
        }
        if has_failed {
            std::mem::forget(std::mem::take(&mut self.in_flight));
            std::mem::forget(std::mem::take(&mut self.idle));
            std::mem::forget(std::mem::take(&mut self.queue_source));
        }
    }
}
