//! The back end in force: the CPU or a GPU. Frames keep their order and their results when it changes.

use std::collections::VecDeque;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use log::{info, warn};
use parking_lot::Mutex;
use rayon::ThreadPool;

use super::accelerator::Accelerator;
use super::automatic::Automatic;
use super::choice::{Backend, Choice};
use super::cpu::{self, Cpu, Helpers};
use super::job::{Destination, Given, Job, Observe, destinations};
use super::kernel_runner::KernelRunner;
use super::opencl::{self, OpenCl};
use super::state::State;
use crate::error::{Error, Result};
use crate::frame::{DeviceSpan, Frame, Memory, PlaneMut, PlaneRef, Pool, Rate, copy_planes};
use crate::plan::{Plan, Values};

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

/// The OpenCL back end, while it is in force.
struct Gpu {
    back_end: OpenCl,
    name: Arc<str>,
}

/// Takes frames, and gives their results in the same order.
pub struct Engine {
    cpu: Cpu,
    cpu_name: Arc<str>,
    gpu: Option<Gpu>,
    /// It is there under `auto`, on a machine that may have a GPU that has not failed.
    automatic: Option<Automatic>,
    accelerator: Accelerator,
    kernel_runner: KernelRunner,
    /// The number of the next frame to finish.
    pub frame_index: u32,
    /// The place in the stream of the next frame to start. Unless the caller sets it, frames come at the default rate.
    pub frame_time: Duration,
    profile: bool,
    memory: Memory,
    /// One for each product.
    pools: Vec<Pool>,
    /// For the copies of borrowed frames.
    input_pool: Pool,
    /// With a GPU these are all in flight on it. Without one they wait for `finish`.
    pending: VecDeque<Pending>,
    /// It is never locked while this thread waits for a driver with no timeout, so a successor can take it.
    state: Arc<Mutex<State>>,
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
            (Backend::Auto, None) => engine.automatic = Automatic::new(choice.is_file_job),
            (Backend::Auto, Some(_)) | (Backend::Opencl, _) => {
                engine.adopt(accelerator.back_end()?)
            }
        }
        Ok(engine)
    }

    pub fn on_cpu(cpu: Cpu, accelerator: &Accelerator, memory: &Memory) -> Self {
        Self {
            cpu_name: cpu.describe().into(),
            cpu,
            gpu: None,
            accelerator: accelerator.clone(),
            kernel_runner: KernelRunner::new(accelerator),
            frame_index: 0,
            frame_time: Duration::ZERO,
            profile: false,
            automatic: None,
            memory: memory.clone(),
            pools: Vec::new(),
            input_pool: Pool::new(memory),
            pending: VecDeque::new(),
            state: Arc::default(),
        }
    }

    /// Returns a function that makes the engine which takes over on the CPU, should this one hang in its OpenCL device.
    ///
    /// Call that function on the thread that is to run the new engine. History and the scene go on from where they
    /// are. The caller sets `frame_index` to the first frame that it has not had back, and submits the frames from
    /// there again, each with the plan and the values that it had before: the scene knows a frame only by its number.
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
            let inherited = std::mem::take(&mut *state.lock());
            *engine.state.lock() = inherited;
            Ok(engine)
        }
    }

    /// Moves to an OpenCL device. No frame may be pending.
    pub fn adopt(&mut self, mut gpu: OpenCl) {
        gpu.profile = self.profile;
        self.memory.set_lender(Some(gpu.lender()));
        let name = gpu.device().name.as_str().into();
        self.gpu = Some(Gpu {
            back_end: gpu,
            name,
        });
    }

    /// Under `auto`, changes the back end if it is time to and no frame is pending. This waits for no driver.
    pub fn change_back_end_if_due(&mut self) {
        let Some(automatic) = self.automatic.as_mut().filter(|_| self.pending.is_empty()) else {
            return;
        };
        if self.gpu.is_none() {
            if let Some(gpu) = automatic.take_gpu(&self.accelerator) {
                info!("trying the GPU: {}", gpu.device().name);
                self.adopt(gpu);
            }
        } else if !automatic.wants_gpu() {
            info!("going back to the CPU");
            let gpu = self.gpu.take().map(|gpu| gpu.back_end);
            self.let_go_of(gpu);
        }
    }

    /// Says that no frames will come for a while. Under `auto` the GPU can then sleep. No frame may be pending.
    pub fn rest(&mut self) {
        let Some(automatic) = &mut self.automatic else {
            return;
        };
        let untried = automatic.start_over();
        let gpu = self.gpu.take().map(|gpu| gpu.back_end);
        if gpu.is_some() {
            // Its planes are in the GPU's memory, and would be stale after the rest anyway.
            self.state.lock().forget_history();
        }
        self.let_go_of(gpu.or(untried));
    }

    /// Releases a GPU and all its memory on another thread, because that can take longer than a frame.
    fn let_go_of(&mut self, gpu: Option<OpenCl>) {
        let Some(gpu) = gpu else {
            return;
        };
        self.memory.set_lender(None);
        let memory = self.memory.clone();
        let accelerator = self.accelerator.clone();
        let keeps_context = self
            .automatic
            .as_ref()
            .is_some_and(|automatic| automatic.has_kernels);
        thread::spawn(move || {
            if !keeps_context {
                accelerator.close();
            }
            memory.free_spare_frames();
            drop(gpu);
        });
    }

    /// Runs `work` on the clock of `auto`'s trial.
    fn timed<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let stopwatch = self.automatic.as_ref().and_then(Automatic::start_timing);
        let result = work(self);
        if let Some(automatic) = &mut self.automatic {
            automatic.add_time(stopwatch);
        }
        result
    }

    fn note_frame(&mut self, plan: &Plan) {
        if let Some(automatic) = &mut self.automatic {
            automatic.note_frame(plan, self.gpu.is_some());
        }
    }

    /// Whether `submit` or `finish` may wait for a driver, with no timeout, over a frame of `plan`.
    pub fn needs_watchdog(&self, plan: &Plan) -> bool {
        self.gpu.is_some() || plan.kernels().next().is_some()
    }

    /// The back end in force, and its device.
    pub fn current(&self) -> (&'static str, Arc<str>) {
        match &self.gpu {
            Some(gpu) => ("opencl", gpu.name.clone()),
            None => ("cpu", self.cpu_name.clone()),
        }
    }

    /// The memory that input frames are best read into.
    pub fn memory(&self) -> &Memory {
        &self.memory
    }

    pub fn gpu(&self) -> Option<&OpenCl> {
        self.gpu.as_ref().map(|gpu| &gpu.back_end)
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
        // A GPU that is to be left has to run empty first.
        let stays_on_gpu =
            self.gpu.is_some() && self.automatic.as_ref().is_none_or(Automatic::wants_gpu);
        let slots = if stays_on_gpu { opencl::SLOTS } else { 1 };
        self.pending.len() < slots && !self.pending.iter().any(has_history)
    }

    /// Frames for the plan's products, from number `first` on.
    fn blank_products(&mut self, plan: &Plan, first: usize) -> Result<Vec<Frame>> {
        self.pools
            .resize_with(plan.products.len(), || Pool::new(&self.memory));
        let mut frames = Vec::new();
        for (product, pool) in plan.products.iter().zip(&self.pools).skip(first) {
            frames.push(pool.try_take(product.layout)?);
        }
        Ok(frames)
    }

    /// Starts a frame. `values` are for the plan's slots.
    pub fn submit(&mut self, plan: &Arc<Plan>, values: &Values, input: Arc<Frame>) {
        self.timed(|engine| engine.start(plan, values, input));
    }

    fn start(&mut self, plan: &Arc<Plan>, values: &Values, input: Arc<Frame>) {
        assert_eq!(input.layout(), plan.input, "a plan fits one layout");
        let job = self.begin(plan, values);
        if let Ok(job) = &job
            && let Err(error) = self.start_on_gpu(job, &input)
        {
            self.leave_gpu(&error);
        }
        self.pending.push_back(Pending { job, input });
    }

    /// The job for the frame after those that are pending.
    fn begin(&mut self, plan: &Arc<Plan>, values: &Values) -> Result<Job> {
        let frame_index = self.frame_index.wrapping_add(self.pending.len() as u32);
        let time = self.frame_time;
        self.frame_time = time.saturating_add(Rate::DEFAULT.time_of(1));
        let mut state = self.state.lock();
        state.begin(plan, values, frame_index, time)
    }

    /// With no GPU it does nothing, because the CPU does all its work in `finish`.
    fn start_on_gpu(&mut self, job: &Job, input: &Arc<Frame>) -> Result<()> {
        if self.gpu.is_none() {
            return Ok(());
        }
        let products = self.blank_products(&job.plan, 0)?;
        let observe: Observe = &mut |look, planes, cells, values| {
            let mut state = self.state.lock();
            state.observe(job, look, planes, cells, values)
        };
        let gpu = self.gpu.as_mut().expect("that was checked above");
        gpu.back_end.submit(job, input, products, observe)
    }

    /// The oldest frame's products and its commands' times. `None` with no GPU, or if it fails now.
    fn wait_for_gpu(&mut self) -> Option<(Vec<Frame>, Vec<DeviceSpan>)> {
        let gpu = self.gpu.as_mut()?;
        match gpu.back_end.wait() {
            Ok(done) => Some(done),
            Err(error) => {
                self.leave_gpu(&error);
                None
            }
        }
    }

    /// The results of the oldest pending frame. It fails if memory runs out, or if no device can run a user's
    /// kernel.
    pub fn finish(&mut self) -> Result<Finished> {
        let oldest = self
            .pending
            .front()
            .and_then(|pending| pending.job.as_ref().ok());
        let plan = oldest.map(|job| job.plan.clone());
        let finished = self.timed(Self::complete);
        if let Some(plan) = plan {
            self.note_frame(&plan);
        }
        finished
    }

    fn complete(&mut self) -> Result<Finished> {
        let Pending { job, input } = self.pending.pop_front().expect("a frame was submitted");
        self.frame_index = self.frame_index.wrapping_add(1);
        let job = job?;
        self.kernel_runner.switch_to(&job.plan);

        let (mut products, spans) = match self.wait_for_gpu() {
            Some(done) => done,
            None => (self.make_products_on_cpu(&job, &input)?, Vec::new()),
        };
        for product in &mut products {
            product.set_stamp(job.plan.id);
        }
        let products: Vec<Arc<Frame>> = products.into_iter().map(Arc::new).collect();
        self.store_history(&job, &products, 0);

        let mut frames = Vec::new();
        for delivery in &job.plan.deliveries {
            frames.push(match delivery {
                Some(product) => products[*product].clone(),
                None => input.clone(),
            });
        }
        let (backend, device) = self.current();
        Ok(Finished {
            frames,
            backend,
            device,
            spans,
        })
    }

    fn make_products_on_cpu(&mut self, job: &Job, input: &Frame) -> Result<Vec<Frame>> {
        let mut products = self.blank_products(&job.plan, 0)?;
        let input_planes: Vec<_> = input.plane_refs().collect();
        let product_planes = destinations(&mut products, &job.plan).collect();
        self.run_on_cpu(job, &input_planes, product_planes)?;
        Ok(products)
    }

    /// Tells the state that `job` is done. `products` are the plan's, from number `first` on.
    fn store_history(&self, job: &Job, products: &[Arc<Frame>], first: usize) {
        let mut state = self.state.lock();
        state.finish(job, |product| products[product - first].clone());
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
        let result = self.timed(|engine| match engine.gpu {
            Some(_) => engine.run_on_copy(plan, values, input, output),
            None => engine.run_in_place(plan, values, input, output),
        });
        self.note_frame(plan);
        result
    }

    fn run_on_copy(
        &mut self,
        plan: &Arc<Plan>,
        values: &Values,
        input: &[PlaneRef],
        output: Vec<PlaneMut>,
    ) -> Result<()> {
        let mut copy = self.input_pool.try_take(plan.input)?;
        copy_planes(input.iter().copied(), copy.plane_muts());
        self.start(plan, values, Arc::new(copy));
        let finished = self.complete()?;
        copy_planes(finished.frames[0].plane_refs(), output);
        Ok(())
    }

    fn run_in_place(
        &mut self,
        plan: &Arc<Plan>,
        values: &Values,
        input: &[PlaneRef],
        output: Vec<PlaneMut>,
    ) -> Result<()> {
        let job = self.begin(plan, values)?;
        self.frame_index = self.frame_index.wrapping_add(1);
        self.kernel_runner.switch_to(plan);

        // The output's product, if it has one, comes first. The history planes follow it.
        let output_has_product = plan.deliveries[0].is_some();
        let first_history = usize::from(output_has_product);
        let mut product_planes = Vec::new();
        if output_has_product {
            for plane in output {
                product_planes.push(Destination {
                    plane,
                    has_flat_content: false,
                });
            }
        } else {
            copy_planes(input.iter().copied(), output);
        }
        let mut history = self.blank_products(plan, first_history)?;
        product_planes.extend(destinations(&mut history, plan));
        self.run_on_cpu(&job, input, product_planes)?;

        let history: Vec<Arc<Frame>> = history.into_iter().map(Arc::new).collect();
        self.store_history(&job, &history, first_history);
        Ok(())
    }

    fn run_on_cpu(
        &mut self,
        job: &Job,
        input: &[PlaneRef],
        products: Vec<Destination>,
    ) -> Result<()> {
        let helpers = Helpers {
            run_kernel: &mut |id, plane| {
                self.kernel_runner
                    .run(&job.plan, id, &plane, job.frame_index)
            },
            observe: &mut |look, planes, cells, values| {
                let mut state = self.state.lock();
                state.observe(job, look, planes, cells, values)
            },
        };
        self.cpu.run(Given::new(job, input), products, helpers)
    }

    /// Gives the GPU up for good. Pending frames have kept their input, so the CPU redoes them.
    pub fn leave_gpu(&mut self, error: &Error) {
        if let Some(gpu) = self.gpu.take() {
            warn!("moving from {} to the CPU: {error}", gpu.name);
            self.automatic = None;
            self.memory.set_lender(None);
            self.accelerator.abandon(gpu.back_end, error);
        }
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        if let Some(gpu) = self.gpu.take() {
            opencl::release_with_timeout(gpu.back_end);
        }
    }
}
