//! The OpenCL device of a run. The back end and users' kernels share its one context.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use parking_lot::Mutex;

use super::opencl::{self, Context};
use crate::error::{Error, Result};
use crate::plan::{Compiler, KernelSource, Signature};

#[derive(Default)]
struct State {
    /// What `--device` names.
    wanted: Option<String>,
    context: Option<Arc<Context>>,
    /// The numbers of the devices that failed or hung.
    failed: Vec<usize>,
}

/// Clones share the device. OpenCL is not loaded before it is needed.
#[derive(Clone, Default)]
pub struct Accelerator(Arc<Mutex<State>>);

impl Accelerator {
    pub fn new(wanted: Option<String>) -> Self {
        Self(Arc::new(Mutex::new(State { wanted, ..State::default() })))
    }

    /// The device that was asked for, or the best that has not failed.
    pub fn context(&self) -> Result<Arc<Context>> {
        let mut state = self.0.lock();
        if let Some(context) = &state.context {
            return Ok(context.clone());
        }
        let mut platforms = opencl::platforms();
        let device = if state.failed.is_empty() {
            opencl::find(&platforms, state.wanted.as_deref())?
        } else {
            platforms.iter_mut().for_each(|platform| {
                platform.devices.retain(|device| !state.failed.contains(&device.number))
            });
            opencl::best(&platforms).cloned().ok_or_else(|| {
                Error::new("the OpenCL device has failed or hung, and there is no other to run the kernel")
                    .remedy("check the kernel for endless loops")
            })?
        };
        Ok(state.context.insert(Arc::new(Context::new(&device)?)).clone())
    }

    /// Stops using the device. Its context is never released, because that could hang or fail too.
    pub fn give_up(&self) {
        let mut state = self.0.lock();
        if let Some(context) = state.context.take() {
            context.is_lost.store(true, SeqCst);
            state.failed.push(context.device.number);
            std::mem::forget(context);
        }
    }
}

impl Compiler for Accelerator {
    fn signatures(&self, source: &Arc<KernelSource>) -> Result<Vec<Signature>> {
        // The fault may have been the old kernel's, so a new one gets every device again.
        let context = self.context().or_else(|_| {
            self.0.lock().failed.clear();
            self.context()
        })?;
        opencl::signatures(&*context.users_program(source)?, &context.device)
    }
}
