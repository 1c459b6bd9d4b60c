//! What one frame in flight needs on the device: a lane for each piece of its plan, and queues to run them on.

use std::sync::Arc;

use opencl3::command_queue::CommandQueue;

use super::context::Context;
use super::lane::Lane;
use super::queue::Queue;
use super::schedule::MAX_QUEUES;
use crate::backend::job::{Given, Observe};
use crate::error::Result;
use crate::frame::DeviceSpan;
use crate::plan::Plan;

/// Makes the queues of one device.
#[derive(Default)]
pub struct QueueSource {
    latest: Option<Arc<CommandQueue>>,
}

impl QueueSource {
    /// Only a GPU gets a new one each time. PoCL aborts when two queues run one kernel at different offsets, and a
    /// CPU gains nothing from two.
    fn queue(&mut self, context: &Context, profile: bool) -> Result<Queue> {
        let handle = match &self.latest {
            Some(shared) if !context.device.is_gpu() => shared.clone(),
            _ => Arc::new(context.queue(profile)?),
        };
        self.latest = Some(handle.clone());
        Ok(Queue::new(handle, profile))
    }
}

pub struct FrameSlot {
    number: usize,
    /// The plan that `lanes` are for.
    plan_id: Option<u64>,
    lanes: Vec<Lane>,
    /// One for each lane, or fewer that the lanes share. They outlive plans.
    queues: Vec<Queue>,
}

impl FrameSlot {
    pub fn new(number: usize) -> Self {
        Self {
            number,
            plan_id: None,
            lanes: Vec::new(),
            queues: Vec::new(),
        }
    }

    /// Frees its images if they are for any plan but this one. No frame may be in flight in it.
    pub fn release_other_plan(&mut self, plan: &Plan) {
        if self.plan_id != Some(plan.id) {
            self.plan_id = None;
            self.lanes.clear();
        }
    }

    /// Makes the lanes and the queues for `plan`, unless it has them.
    pub fn prepare(
        &mut self,
        context: &Arc<Context>,
        plan: &Plan,
        queue_source: &mut QueueSource,
        profile: bool,
    ) -> Result<()> {
        if self.plan_id == Some(plan.id) {
            return Ok(());
        }
        self.lanes = Lane::for_plan(context, plan)?;
        while self.queues.len() < self.lanes.len().min(MAX_QUEUES) {
            self.queues.push(queue_source.queue(context, profile)?);
        }
        self.plan_id = Some(plan.id);
        Ok(())
    }

    /// Starts every lane. `targets` has, for each product, a pointer to each of its planes.
    ///
    /// # Safety
    /// The planes of `given` and of `targets` must be those of frames with the layouts of the prepared plan. They
    /// and the slot must stay alive and untouched until `finish` has succeeded, even if this call fails.
    pub unsafe fn enqueue(
        &mut self,
        given: &Given,
        targets: &[Vec<*mut u8>],
        observe: Observe,
    ) -> Result<()> {
        for (index, lane) in self.lanes.iter_mut().enumerate() {
            let queue = &mut self.queues[index % MAX_QUEUES];
            // SAFETY: the caller keeps the planes and the lane until `finish` has waited for this queue.
            unsafe { lane.enqueue(queue, given, targets, observe) }?;
        }
        Ok(())
    }

    /// Waits for the frame, and gives its commands' times.
    pub fn finish(&mut self) -> Result<Vec<DeviceSpan>> {
        let mut spans = Vec::new();
        let used_queues = self.queues.iter_mut().take(self.lanes.len());
        for (index, queue) in used_queues.enumerate() {
            queue.finish(self.number * MAX_QUEUES + index, &mut spans)?;
        }
        Ok(spans)
    }
}
