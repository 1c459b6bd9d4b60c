//! The OpenCL device of a run. The back end and users' kernels share its one context.

use std::sync::Arc;

use parking_lot::Mutex;

use super::opencl::{self, Context, Device, OpenCl, Platform};
use crate::error::{Error, Result};
use crate::plan::{Compiler, KernelSource, Signature};

#[derive(Default)]
enum Current {
    #[default]
    None,
    /// Some thread is making a context for the device with this number.
    Opening(usize),
    Open(Arc<Context>),
}

#[derive(Default)]
struct State {
    /// What `--device` names.
    wanted: Option<String>,
    current: Current,
    /// The numbers of the devices that failed or hung.
    failed: Vec<usize>,
    /// What the latest of them failed with; `None` if it hung.
    latest_error: Option<Error>,
}

impl State {
    /// The device that was asked for, or the best that has not failed.
    fn choose(&self, mut platforms: Vec<Platform>) -> Result<Device> {
        if self.failed.is_empty() {
            return opencl::find(&platforms, self.wanted.as_deref());
        }
        for platform in &mut platforms {
            platform
                .devices
                .retain(|device| !self.failed.contains(&device.number));
        }
        opencl::best(&platforms)
            .cloned()
            .ok_or_else(|| match self.latest_error.clone() {
                Some(error) => error
                    .about("the OpenCL device has failed, and there is no other to run the kernel"),
                None => Error::new(
                    "the OpenCL device has hung, and there is no other to run the kernel",
                )
                .remedy("check the kernel for endless loops"),
            })
    }

    /// Stops using the device that is open, or that is being opened.
    fn give_up(&mut self, error: Option<Error>) {
        self.latest_error = error;
        match std::mem::take(&mut self.current) {
            Current::None => {}
            Current::Opening(number) => self.failed.push(number),
            Current::Open(context) => {
                context.mark_lost();
                self.failed.push(context.device.number);
            }
        }
    }
}

/// Clones share the device. OpenCL is not loaded before it is needed.
///
/// Recovery from a hang needs the lock, so it is never held during a call to the driver.
#[derive(Clone, Default)]
pub struct Accelerator(Arc<Mutex<State>>);

impl Accelerator {
    pub fn new(wanted: Option<String>) -> Self {
        Self(Arc::new(Mutex::new(State {
            wanted,
            ..State::default()
        })))
    }

    /// The context of the device in use, which is opened first if need be.
    pub fn context(&self) -> Result<Arc<Context>> {
        loop {
            let platforms = opencl::platforms();
            let mut state = self.0.lock();
            if let Current::Open(context) = &state.current {
                return Ok(context.clone());
            }
            let device = state.choose(platforms)?;
            state.current = Current::Opening(device.number);
            drop(state);

            let context = Arc::new(Context::new(&device)?);
            self.offer(&context);
        }
    }

    /// Puts a new context in use, unless another thread was quicker or its device was given up meanwhile.
    fn offer(&self, context: &Arc<Context>) {
        let mut state = self.0.lock();
        if state.failed.contains(&context.device.number) {
            context.mark_lost();
        } else if !matches!(state.current, Current::Open(_)) {
            state.current = Current::Open(context.clone());
        }
    }

    /// The OpenCL back end, with its kernels built. A driver that hangs meanwhile gives an error.
    pub fn back_end(&self) -> Result<OpenCl> {
        let accelerator = self.clone();
        opencl::set_up_with_timeout("starting up", move || OpenCl::new(accelerator.context()?))
    }

    /// Stops using the device, in which some thread has hung.
    pub fn give_up_after_hang(&self) {
        self.0.lock().give_up(None);
    }

    /// Gives up the device that `failed` runs on. If that was done before, its replacement stays in use.
    pub fn abandon(&self, failed: OpenCl, error: &Error) {
        if !failed.is_lost() {
            self.0.lock().give_up(Some(error.clone()));
        }
        failed.context().mark_lost();
    }

    fn compile(&self, source: &Arc<KernelSource>) -> Result<Vec<Signature>> {
        // The fault may have been the old kernel's, so a new one gets every device again.
        let context = self.context().or_else(|_| {
            self.0.lock().failed.clear();
            self.context()
        })?;
        opencl::signatures(&*context.users_program(source)?, &context.device)
    }
}

impl Compiler for Accelerator {
    fn signatures(&self, source: &Arc<KernelSource>) -> Result<Vec<Signature>> {
        let accelerator = self.clone();
        let source = source.clone();
        opencl::set_up_with_timeout("building the kernel", move || accelerator.compile(&source))
    }
}
