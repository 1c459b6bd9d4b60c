//! Users' kernels while the CPU is the back end: a plane goes to an OpenCL device for the kernel alone, and comes back.
//!
//! The built-in ops are many times slower on a CPU's OpenCL driver than on our own back end.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use super::accelerator::Accelerator;
use super::job::{Job, Observe};
use super::opencl::{self, OpenCl};
use crate::error::Result;
use crate::frame::{Frame, Layout, PlanePools};
use crate::plan::{NodeId, Plan};

/// A kernel node, which keeps its images on the device from frame to frame.
struct LoadedKernel {
    device: OpenCl,
    /// A plan of that node alone.
    plan: Arc<Plan>,
}

impl LoadedKernel {
    fn new(accelerator: &Accelerator, plan: &Plan, id: NodeId) -> Result<Self> {
        Ok(Self {
            device: OpenCl::lazy(accelerator.context()?),
            plan: Arc::new(plan.isolate(id)),
        })
    }

    /// Fills `result` and gives it back.
    fn run(&mut self, input: &Arc<Frame>, frame_index: u32, result: Frame) -> Result<Frame> {
        let job = Job::alone(self.plan.clone(), frame_index);
        let observe: Observe = &mut |_, _, _, _| unreachable!("the plan is one kernel");
        self.device.submit(&job, input, vec![result], observe)?;
        let (mut results, _spans) = self.device.wait()?;
        Ok(results.remove(0))
    }
}

/// Runs the users' kernels of one plan at a time.
pub struct KernelRunner {
    accelerator: Accelerator,
    /// The plan that `kernels` and `results` are for.
    plan_id: Option<u64>,
    kernels: HashMap<NodeId, LoadedKernel>,
    results: PlanePools,
}

impl KernelRunner {
    pub fn new(accelerator: &Accelerator) -> Self {
        Self {
            accelerator: accelerator.clone(),
            plan_id: None,
            kernels: HashMap::new(),
            results: PlanePools::default(),
        }
    }

    /// Frees what was kept for any other plan.
    pub fn switch_to(&mut self, plan: &Plan) {
        if self.plan_id != Some(plan.id) {
            self.plan_id = Some(plan.id);
            self.release();
        }
    }

    fn release(&mut self) {
        self.results = PlanePools::default();
        if !self.kernels.is_empty() {
            opencl::release_with_timeout(std::mem::take(&mut self.kernels));
        }
    }

    /// Runs node `id` of the plan that was last switched to. If the device fails, the next one is tried.
    pub fn run(
        &mut self,
        plan: &Plan,
        id: NodeId,
        input: &Arc<Frame>,
        frame_index: u32,
    ) -> Result<Frame> {
        assert_eq!(
            self.plan_id,
            Some(plan.id),
            "the kernels are those of one plan"
        );
        loop {
            let kernel = match self.kernels.entry(id) {
                Entry::Occupied(entry) => entry.into_mut(),
                Entry::Vacant(entry) => {
                    entry.insert(LoadedKernel::new(&self.accelerator, plan, id)?)
                }
            };
            let result = self.results.try_take(plan.nodes[id].size)?;
            let error = match kernel.run(input, frame_index, result) {
                Ok(result) => return Ok(result),
                Err(error) => error,
            };
            log::warn!(
                "{} could not run the kernel: {error}",
                kernel.device.device().name
            );
            for (_, kernel) in self.kernels.drain() {
                self.accelerator.abandon(kernel.device, &error);
            }
        }
    }

    /// Runs each of the plan's kernels on a blank plane. Drivers finish compiling at the first launch.
    pub fn rehearse(accelerator: &Accelerator, plan: &Plan) -> Result<()> {
        for (id, _) in plan.kernels() {
            let layout = Layout::plane(plan.nodes[id].size);
            let input = Arc::new(Frame::try_new(layout)?);
            let mut kernel = LoadedKernel::new(accelerator, plan, id)?;
            kernel.run(&input, 0, Frame::try_new(layout)?)?;
        }
        Ok(())
    }
}

impl Drop for KernelRunner {
    fn drop(&mut self) {
        self.release();
    }
}
