//! The back end in force: starts on the CPU, moves to a GPU once it is ready, and back if it fails.

use std::collections::VecDeque;
use std::{sync::Arc, thread};

use crossbeam_channel::Receiver;
use log::{info, warn};
use rayon::ThreadPool;

use super::cpu::{self, Cpu};
use super::opencl::{self, OpenCl};
use super::{Accelerator, Guest};
use crate::error::{Error, Result};
use crate::frame::{DeviceSpan, Frame, Memory, Pool};
use crate::plan::Plan;

/// Which back end the user wants.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Backend {
    /// An OpenCL GPU if there is one, else the CPU
    #[default]
    Auto,
    /// A GPU, else any OpenCL device, else an error
    Opencl,
    /// SIMD and threads
    Cpu,
}

/// Where filters should run.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Choice {
    pub kind: Backend,
    /// An OpenCL device's number, or part of its name.
    pub device: Option<String>,
    /// The most CPU threads; by default one a core, up to eight.
    pub threads: Option<usize>,
    /// Whether an OpenCL device times its commands.
    pub profile: bool,
}

impl Choice {
    pub fn thread_count(&self) -> usize {
        self.threads.unwrap_or_else(|| thread::available_parallelism().map_or(1, |cores| cores.get().min(8)))
    }
}

/// A filtered frame.
pub struct Finished {
    /// One for each of the plan's outputs.
    pub frames: Vec<Arc<Frame>>,
    /// "cpu" or "opencl".
    pub backend: &'static str,
    pub device: Arc<str>,
    /// Empty unless an OpenCL device was asked for its times.
    pub spans: Vec<DeviceSpan>,
}

/// Takes frames, and gives their results in the same order.
pub struct Engine {
    cpu: Cpu,
    cpu_name: Arc<str>,
    gpu: Option<(OpenCl, Arc<str>)>,
    /// Under `auto`, the GPU that another thread is setting up.
    arriving: Receiver<OpenCl>,
    accelerator: Accelerator,
    guest: Guest,
    /// What users' kernels are told of the next frame to finish.
    pub frame_index: u32,
    profile: bool,
    memory: Memory,
    /// One for each product.
    pools: Vec<Pool>,
    /// With a GPU these are all in flight on it. Without one they wait for `finish`.
    pending: VecDeque<(Arc<Plan>, Arc<Frame>)>,
}

/// Looks for a GPU and builds its kernels without holding up the first frames.
fn prepare_gpu(accelerator: Accelerator) -> Receiver<OpenCl> {
    let (sender, receiver) = crossbeam_channel::bounded(1);
    // No frame waits for this thread, so it needs no timeout.
    let prepare = move || {
        if !opencl::has_gpu() {
            return info!("no OpenCL GPU; staying on the CPU");
        }
        match accelerator.context().and_then(OpenCl::new) {
            Ok(gpu) => drop(sender.send(gpu)),
            Err(error) => warn!("staying on the CPU: {error}"),
        }
    };
    if opencl::may_have_gpu() {
        thread::spawn(prepare);
    }
    receiver
}

impl Engine {
    pub fn new(choice: &Choice, accelerator: &Accelerator, memory: &Memory) -> Result<Self> {
        let cpu = Cpu::new(cpu::instruction_sets()[0], choice.thread_count())?;
        let mut engine = Self::on_cpu(cpu, accelerator, memory);
        engine.profile = choice.profile;
        match (choice.kind, choice.device.as_deref()) {
            (Backend::Cpu, _) => {}
            (Backend::Auto, None) => engine.arriving = prepare_gpu(accelerator.clone()),
            _ => engine.adopt(accelerator.back_end()?),
        }
        Ok(engine)
    }

    pub fn on_cpu(cpu: Cpu, accelerator: &Accelerator, memory: &Memory) -> Self {
        Self {
            cpu_name: cpu.describe().into(),
            cpu,
            gpu: None,
            accelerator: accelerator.clone(),
            guest: Guest::new(accelerator),
            frame_index: 0,
            profile: false,
            arriving: crossbeam_channel::never(),
            memory: memory.clone(),
            pools: Vec::new(),
            pending: VecDeque::new(),
        }
    }

    /// A way to make the engine that takes over on the CPU, should this one hang in its OpenCL device.
    pub fn successor(&self) -> impl FnOnce() -> Result<Self> + use<> {
        let (accelerator, memory, threads) =
            (self.accelerator.clone(), self.memory.clone(), self.threads().current_num_threads());
        move || {
            accelerator.give_up_after_hang();
            memory.set_lender(None);
            Ok(Self::on_cpu(Cpu::new(cpu::instruction_sets()[0], threads)?, &accelerator, &memory))
        }
    }

    /// Moves to an OpenCL device. No frame may be pending.
    pub fn adopt(&mut self, mut gpu: OpenCl) {
        gpu.profile = self.profile;
        self.memory.set_lender(Some(gpu.lender()));
        let name = gpu.device().name.as_str().into();
        self.gpu = Some((gpu, name));
    }

    /// Under `auto`, moves to the GPU if that has become ready and no frame is pending. This calls no driver.
    pub fn adopt_gpu_if_ready(&mut self) {
        if self.pending.is_empty()
            && let Ok(gpu) = self.arriving.try_recv()
            && !gpu.is_lost()
        {
            info!("moving to the GPU: {}", gpu.device().name);
            self.adopt(gpu);
        }
    }

    /// Whether `submit` or `finish` may wait for a driver, with no timeout, over a frame of `plan`.
    pub fn needs_watchdog(&self, plan: &Plan) -> bool {
        self.gpu.is_some() || plan.kernels().next().is_some()
    }

    /// The back end in force, and its device.
    pub fn current(&self) -> (&'static str, Arc<str>) {
        self.gpu.as_ref().map_or(("cpu", self.cpu_name.clone()), |(_, name)| ("opencl", name.clone()))
    }

    /// The memory that input frames are best read into.
    pub fn memory(&self) -> &Memory {
        &self.memory
    }

    pub fn gpu(&self) -> Option<&OpenCl> {
        self.gpu.as_ref().map(|(gpu, _)| gpu)
    }

    pub fn threads(&self) -> Arc<ThreadPool> {
        self.cpu.threads()
    }

    /// Whether `submit` may be called again before `finish`.
    pub fn has_room(&self) -> bool {
        self.pending.len() < if self.gpu.is_some() { opencl::SLOTS } else { 1 }
    }

    fn blank_products(&mut self, plan: &Plan) -> Result<Vec<Frame>> {
        self.pools.resize_with(plan.products.len(), || Pool::new(&self.memory));
        plan.products.iter().zip(&self.pools).map(|(product, pool)| pool.try_take(product.layout)).collect()
    }

    pub fn submit(&mut self, plan: &Arc<Plan>, input: Arc<Frame>) {
        assert_eq!(input.layout(), plan.input, "a plan fits one layout");
        if self.gpu.is_some() {
            let products = self.blank_products(plan);
            let index = self.frame_index.wrapping_add(self.pending.len() as u32);
            self.on_gpu(|gpu| gpu.submit(plan, &input, index, products?));
        }
        self.pending.push_back((plan.clone(), input));
    }

    /// The results of the oldest pending frame. It fails if memory runs out, or if no device can run a user's
    /// kernel.
    pub fn finish(&mut self) -> Result<Finished> {
        let (plan, input) = self.pending.pop_front().expect("a frame was submitted");
        let index = self.frame_index;
        self.frame_index = index.wrapping_add(1);
        self.guest.switch_to(&plan);
        let (products, spans) = match self.on_gpu(OpenCl::wait) {
            Some(done) => done,
            None => (self.run_on_cpu(&plan, &input, index)?, Vec::new()),
        };
        let products: Vec<Arc<Frame>> = products.into_iter().map(Arc::new).collect();
        let frames = plan
            .deliveries
            .iter()
            .map(|delivery| delivery.map_or(&input, |i| &products[i]).clone())
            .collect();
        let (backend, device) = self.current();
        Ok(Finished { frames, backend, device, spans })
    }

    fn run_on_cpu(&mut self, plan: &Plan, input: &Frame, frame_index: u32) -> Result<Vec<Frame>> {
        let mut products = self.blank_products(plan)?;
        let mut run_kernel = |id, plane| self.guest.run(plan, id, &plane, frame_index);
        self.cpu.run(plan, input, &mut products, &mut run_kernel)?;
        Ok(products)
    }

    /// `None` with no GPU, or if it fails now. Pending frames keep their input, so the CPU redoes them.
    fn on_gpu<T>(&mut self, work: impl FnOnce(&mut OpenCl) -> Result<T>) -> Option<T> {
        work(&mut self.gpu.as_mut()?.0).map_err(|error| self.leave_gpu(&error)).ok()
    }

    pub fn leave_gpu(&mut self, error: &Error) {
        if let Some((gpu, name)) = self.gpu.take() {
            warn!("moving from {name} to the CPU: {error}");
            self.memory.set_lender(None);
            self.accelerator.abandon(gpu, error);
        }
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        if let Some((gpu, _)) = self.gpu.take() {
            opencl::release_with_timeout(gpu);
        }
    }
}
