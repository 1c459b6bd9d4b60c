//! The OpenCL back end: planes are images, and slots let one frame's transfers overlap another's kernels.

mod context;
mod device;
mod floor;
mod geometry;
mod images;
mod lane;
mod launch;
mod passes;
mod pinned;
mod pixels;
mod programs;
mod queue;
mod schedule;
mod timeout;
mod transfer;
mod user;

use std::collections::VecDeque;
use std::sync::Arc;

use opencl3::command_queue::CommandQueue;
use opencl3::error_codes::{CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_HOST_MEMORY, ClError};

pub use context::{Context, self_test};
pub use device::{Device, Platform, best, find, has_gpu, may_have_gpu, platforms};
pub use floor::RoundTrip;
pub use programs::signatures;
pub use timeout::{
    CALL_TIMEOUT, SETUP_TIMEOUT, TIMEOUT_STEP, release_with_timeout, set_up_with_timeout,
};

use super::job::{Given, Job, Observe, destinations};
use crate::error::{Error, Result};
use crate::frame::{DeviceSpan, Frame, Lender};
use crate::plan::Plan;
use lane::Lane;
use queue::Queue;

/// Frames that can be on the device at once: one going up, one in the kernels and one coming down.
pub const SLOTS: usize = 3;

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

/// What one frame in flight needs on the device.
#[derive(Default)]
struct Slot {
    number: usize,
    plan_id: Option<u64>,
    lanes: Vec<Lane>,
    /// One for each lane, or fewer that the lanes share. They outlive plans.
    queues: Vec<Queue>,
}

/// A frame on the device. It owns the memory that the transfers use until they are done.
struct Flight {
    slot: Slot,
    _job: Job,
    _input: Arc<Frame>,
    products: Vec<Frame>,
}

/// Runs plans on one OpenCL device.
pub struct OpenCl {
    context: Arc<Context>,
    idle: Vec<Slot>,
    flights: VecDeque<Flight>,
    latest_queue: Option<Arc<CommandQueue>>,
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
        let idle = (0..SLOTS)
            .rev()
            .map(|number| Slot {
                number,
                ..Slot::default()
            })
            .collect();
        Self {
            context,
            idle,
            flights: VecDeque::new(),
            latest_queue: None,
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

    /// A call for pinned memory may be overdue only because it waits behind slow frames. If it is still
    /// overdue when all of those have come back, it has hung.
    fn check_pinned_calls(&mut self) -> Result<()> {
        self.frames_while_overdue = if self.context.has_overdue_call() {
            self.frames_while_overdue + 1
        } else {
            0
        };
        if self.frames_while_overdue > 2 * SLOTS {
            return Err(Error::new(
                "the OpenCL driver has hung while handling pinned memory",
            ));
        }
        Ok(())
    }

    /// Frees the images that idle slots hold for any plan but this one.
    fn release_other_plans(&mut self, plan: &Plan) {
        for slot in self
            .idle
            .iter_mut()
            .filter(|slot| slot.plan_id != Some(plan.id))
        {
            slot.plan_id = None;
            slot.lanes.clear();
        }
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
        self.release_other_plans(plan);
        let slot = self
            .idle
            .pop()
            .expect("the caller keeps to the number of slots");
        self.flights.push_back(Flight {
            slot,
            _job: job.clone(),
            _input: input.clone(),
            products,
        });
        let Flight { slot, products, .. } = self.flights.back_mut().expect("it was just added");
        if slot.plan_id != Some(plan.id) {
            slot.lanes = Lane::for_plan(&self.context, plan)?;
            while slot.queues.len() < slot.lanes.len().min(schedule::MAX_QUEUES) {
                // PoCL aborts when two queues run one kernel at different offsets, and a CPU gains nothing from two.
                let shared = self
                    .latest_queue
                    .take()
                    .filter(|_| !self.context.device.is_gpu());
                let handle =
                    shared.map_or_else(|| self.context.queue(self.profile).map(Arc::new), Ok)?;
                slot.queues.push(Queue::new(
                    self.latest_queue.insert(handle).clone(),
                    self.profile,
                ));
            }
            slot.plan_id = Some(plan.id);
        }
        // The host's share comes first: once transfers run, nothing may borrow their frames.
        let input_planes: Vec<_> = input.plane_refs().collect();
        let given = Given::new(job, &input_planes);
        let nodes = plan.products.iter().flat_map(|product| &product.planes);
        for (mut destination, &node) in destinations(products, plan).zip(nodes) {
            given.copy_or_fill(node, &mut destination);
        }
        let targets: Vec<Vec<*mut u8>> = products
            .iter_mut()
            .map(|frame| {
                frame
                    .planes_mut()
                    .map(|(_, bytes)| bytes.as_mut_ptr())
                    .collect()
            })
            .collect();
        for (index, lane) in slot.lanes.iter_mut().enumerate() {
            // SAFETY: the flight keeps the frames, which have the plan's layouts, alive and untouched
            // until `wait` or `drop` has seen its queues finish.
            unsafe {
                lane.enqueue(
                    &mut slot.queues[index % schedule::MAX_QUEUES],
                    &given,
                    &targets,
                    observe,
                )
            }?;
        }
        Ok(())
    }

    /// Waits for the oldest frame in flight, and gives its products and its commands' times.
    pub fn wait(&mut self) -> Result<(Vec<Frame>, Vec<DeviceSpan>)> {
        let (slot, mut spans) = (&mut self.flights[0].slot, Vec::new());
        for (index, queue) in slot.queues.iter_mut().take(slot.lanes.len()).enumerate() {
            queue.finish(slot.number * schedule::MAX_QUEUES + index, &mut spans)?;
        }
        let Flight { slot, products, .. } = self.flights.pop_front().expect("it was just read");
        self.idle.push(slot);

        Ok((products, spans))
    }
}

impl Drop for OpenCl {
    /// Nothing of a device that has failed is released: opencl3 panics when a release fails, and the driver
    /// may still write to the frames in flight.
    fn drop(&mut self) {
        let mut has_failed = self.is_lost();
        while !has_failed && !self.flights.is_empty() {
            has_failed = self.wait().is_err();
        }
        if has_failed {
            std::mem::forget(std::mem::take(&mut self.flights));
            std::mem::forget(std::mem::take(&mut self.idle));
            std::mem::forget(self.latest_queue.take());
        }
    }
}
