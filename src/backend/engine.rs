//! The back end in force: starts on the CPU, moves to a GPU once it is ready, and back if it fails.

use std::collections::VecDeque;
use std::{sync::Arc, thread};

use crossbeam_channel::Receiver;
use log::{info, warn};
use parking_lot::Mutex;
use rayon::ThreadPool;

use super::cpu::{self, Cpu, Helpers};
use super::job::{Destination, Given, Job, destinations};
use super::opencl::{self, OpenCl};
use super::state::State;
use super::{Accelerator, Guest};
use crate::error::{Error, Result};
use crate::frame::{DeviceSpan, Frame, Memory, PlaneMut, PlaneRef, Pool, copy_planes};
use crate::plan::{Plan, Values};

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
        self.threads.unwrap_or_else(|| {
            thread::available_parallelism().map_or(1, |cores| cores.get().min(8))
        })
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

/// A frame that has been submitted. Its job is an error if there was no memory for it.
struct Pending {
    job: Result<Job>,
    input: Arc<Frame>,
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
    /// The number of the next frame to finish.
    pub frame_index: u32,
    profile: bool,
    memory: Memory,
    /// One for each product.
    pools: Vec<Pool>,
    /// For the copies of borrowed frames.
    input_pool: Pool,
    /// With a GPU these are all in flight on it. Without one they wait for `finish`.
    pending: VecDeque<Pending>,
    /// It is never locked during a call to a driver, so a successor can take it.
    state: Arc<Mutex<State>>,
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
        Self::choose(cpu, choice, accelerator, memory)
    }

    /// As `new`, for a thread that does nothing else: see `Cpu::with_this_thread`.
    pub fn for_this_thread(
        choice: &Choice,
        accelerator: &Accelerator,
        memory: &Memory,
    ) -> Result<Self> {
        let cpu = Cpu::with_this_thread(cpu::instruction_sets()[0], choice.thread_count())?;
        Self::choose(cpu, choice, accelerator, memory)
    }

    fn choose(
        cpu: Cpu,
        choice: &Choice,
        accelerator: &Accelerator,
        memory: &Memory,
    ) -> Result<Self> {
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
            input_pool: Pool::new(memory),
            pending: VecDeque::new(),
            state: Arc::default(),
        }
    }

    /// A way to make the engine that takes over on the CPU, should this one hang in its OpenCL device.
    /// Call it on the new thread that is to run that engine. History and the scene go on from where they are. The
    /// caller sets `frame_index` to the first frame that it has not had back, and submits the frames from there again.
    pub fn successor(&self) -> impl FnOnce() -> Result<Self> + Send + use<> {
        let accelerator = self.accelerator.clone();
        let memory = self.memory.clone();
        let state = self.state.clone();
        let threads = self.threads().current_num_threads();
        move || {
            accelerator.give_up_after_hang();
            memory.set_lender(None);
            let cpu = Cpu::with_this_thread(cpu::instruction_sets()[0], threads)?;
            let engine = Self::on_cpu(cpu, &accelerator, &memory);
            // The old engine is left an empty state, in case its call ever returns.
            *engine.state.lock() = std::mem::take(&mut *state.lock());
            Ok(engine)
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
        self.gpu
            .as_ref()
            .map_or(("cpu", self.cpu_name.clone()), |(_, name)| {
                ("opencl", name.clone())
            })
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
        // The next frame needs the history that this one leaves.
        let has_history = |pending: &Pending| {
            pending
                .job
                .as_ref()
                .is_ok_and(|job| !job.history.is_empty())
        };
        let slots = if self.gpu.is_some() { opencl::SLOTS } else { 1 };
        self.pending.len() < slots && !self.pending.iter().any(has_history)
    }

    /// Frames for the plan's products, from number `first` on.
    fn blank_products(&mut self, plan: &Plan, first: usize) -> Result<Vec<Frame>> {
        self.pools
            .resize_with(plan.products.len(), || Pool::new(&self.memory));
        let products = plan.products.iter().zip(&self.pools).skip(first);
        products
            .map(|(product, pool)| pool.try_take(product.layout))
            .collect()
    }

    /// Starts a frame. `values` are for the plan's slots.
    pub fn submit(&mut self, plan: &Arc<Plan>, values: &Values, input: Arc<Frame>) {
        assert_eq!(input.layout(), plan.input, "a plan fits one layout");
        let index = self.frame_index.wrapping_add(self.pending.len() as u32);
        let job = self.state.lock().begin(plan, values, index);
        if let (Ok(job), Some(_)) = (&job, &self.gpu) {
            let products = self.blank_products(plan, 0);
            let state = self.state.clone();
            self.on_gpu(|gpu| {
                gpu.submit(job, &input, products?, &mut |look, sight, to_rgb, cells| {
                    state.lock().observe(job, look, sight, to_rgb, cells)
                })
            });
        }
        self.pending.push_back(Pending { job, input });
    }

    /// The results of the oldest pending frame. It fails if memory runs out, or if no device can run a user's
    /// kernel.
    pub fn finish(&mut self) -> Result<Finished> {
        let Pending { job, input } = self.pending.pop_front().expect("a frame was submitted");
        self.frame_index = self.frame_index.wrapping_add(1);
        let job = job?;
        self.guest.switch_to(&job.plan);
        let (mut products, spans) = match self.on_gpu(OpenCl::wait) {
            Some(done) => done,
            None => {
                let mut products = self.blank_products(&job.plan, 0)?;
                let planes: Vec<_> = input.plane_refs().collect();
                self.run_on_cpu(
                    &job,
                    &planes,
                    destinations(&mut products, &job.plan).collect(),
                )?;
                (products, Vec::new())
            }
        };
        for product in &mut products {
            product.set_stamp(job.plan.id);
        }
        let products: Vec<Arc<Frame>> = products.into_iter().map(Arc::new).collect();
        self.state
            .lock()
            .finish(&job, |product| products[product].clone());

        let deliver = |delivery: &Option<usize>| {
            delivery
                .map_or(&input, |product| &products[product])
                .clone()
        };
        let (backend, device) = self.current();
        Ok(Finished {
            frames: job.plan.deliveries.iter().map(deliver).collect(),
            backend,
            device,
            spans,
        })
    }

    /// Filters one frame from a caller's memory into a caller's memory. The plan has one output, and no frame is pending.
    ///
    /// The CPU works in that memory. A GPU gets a pinned copy: that is quicker for it, and a driver that fails may
    /// never let go of what it was lent.
    pub fn run_borrowed(
        &mut self,
        plan: &Arc<Plan>,
        values: &Values,
        input: &[PlaneRef],
        output: Vec<PlaneMut>,
    ) -> Result<()> {
        if self.gpu.is_some() {
            let mut frame = self.input_pool.try_take(plan.input)?;
            copy_planes(input.iter().copied(), frame.plane_muts());
            self.submit(plan, values, Arc::new(frame));
            copy_planes(self.finish()?.frames[0].plane_refs(), output);
            return Ok(());
        }

        let job = self.state.lock().begin(plan, values, self.frame_index)?;
        self.frame_index = self.frame_index.wrapping_add(1);
        self.guest.switch_to(plan);
        let mut products = Vec::new();
        if plan.deliveries[0].is_some() {
            products.extend(output.into_iter().map(|plane| Destination {
                plane,
                has_flat_content: false,
            }));
        } else {
            copy_planes(input.iter().copied(), output);
        }
        // The output's product comes first, and the history planes follow it.
        let first_history = usize::from(!products.is_empty());
        let mut history = self.blank_products(plan, first_history)?;
        products.extend(destinations(&mut history, plan));
        self.run_on_cpu(&job, input, products)?;
        let history: Vec<Arc<Frame>> = history.into_iter().map(Arc::new).collect();
        self.state
            .lock()
            .finish(&job, |product| history[product - first_history].clone());
        Ok(())
    }

    fn run_on_cpu(
        &mut self,
        job: &Job,
        input: &[PlaneRef],
        products: Vec<Destination>,
    ) -> Result<()> {
        let helpers = Helpers {
            run_kernel: &mut |id, plane| self.guest.run(&job.plan, id, &plane, job.frame_index),
            observe: &mut |look, sight, to_rgb, cells| {
                self.state.lock().observe(job, look, sight, to_rgb, cells)
            },
        };
        self.cpu.run(Given::new(job, input), products, helpers)
    }

    /// `None` with no GPU, or if it fails now. Pending frames keep their input, so the CPU redoes them.
    fn on_gpu<T>(&mut self, work: impl FnOnce(&mut OpenCl) -> Result<T>) -> Option<T> {
        work(&mut self.gpu.as_mut()?.0)
            .map_err(|error| self.leave_gpu(&error))
            .ok()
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
