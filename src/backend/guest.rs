//! Users' kernels while the CPU is the back end: each plane visits an OpenCL device for the kernel alone.
//!
//! The built-in ops are many times slower on a CPU's OpenCL driver than on our own back end.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use super::Accelerator;
use super::opencl::OpenCl;
use crate::error::Result;
use crate::frame::{Frame, Layout, Memory, Pool};
use crate::plan::{NodeId, Plan};

pub struct Guest {
    accelerator: Accelerator,
    plan_id: Option<u64>,
    /// Each kernel node keeps its images on the device from frame to frame.
    kernels: HashMap<NodeId, (OpenCl, Arc<Plan>, Pool)>,
}

impl Guest {
    pub fn new(accelerator: &Accelerator) -> Self {
        Self { accelerator: accelerator.clone(), plan_id: None, kernels: HashMap::new() }
    }

    /// Runs node `id` on its input. If the device fails, the next one is tried.
    pub fn run(&mut self, plan: &Plan, id: NodeId, input: &Arc<Frame>, frame_index: u32) -> Result<Frame> {
        if self.plan_id.replace(plan.id) != Some(plan.id) {
            self.kernels.clear();
        }
        loop {
            let (device, alone, pool) = match self.kernels.entry(id) {
                Entry::Occupied(entry) => entry.into_mut(),
                Entry::Vacant(entry) => {
                    let device = OpenCl::lazy(self.accelerator.context()?);
                    entry.insert((device, Arc::new(plan.isolate(id)), Pool::new(&Memory::default())))
                }
            };
            let result = vec![pool.take(alone.products[0].layout)];
            match device.submit(alone, input, frame_index, result).and_then(|()| device.wait()) {
                Ok((mut results, _)) => return Ok(results.remove(0)),
                Err(error) => log::warn!("{} could not run the kernel: {error}", device.device().name),
            }
            self.kernels.drain().for_each(|(_, (device, ..))| device.abandon());
            self.accelerator.give_up();
        }
    }

    /// Runs each of the plan's kernels on a blank plane. Drivers finish compiling at the first launch.
    pub fn rehearse(accelerator: &Accelerator, plan: &Plan) -> Result<()> {
        plan.kernels().try_for_each(|(id, _)| {
            let (mut device, blank) =
                (OpenCl::lazy(accelerator.context()?), || Frame::new(Layout::plane(plan.nodes[id].size)));
            device.submit(&Arc::new(plan.isolate(id)), &Arc::new(blank()), 0, vec![blank()])?;
            device.wait().map(drop)
        })
    }
}
