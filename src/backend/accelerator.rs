//! The OpenCL device of a run. The back end and users' kernels share its one context.

use std::sync::Arc;
use std::thread;

use crossbeam_channel::Receiver;
use log::{info, warn};
use parking_lot::Mutex;

use super::opencl::{self, Context, Device, OpenCl, Platform};
use crate::error::{Error, Result};
use crate::plan::{Compiler, KernelSource, Signature};

/// The device in use.
#[derive(Default)]
enum Current {
    #[default]
    None,
    /// Some thread is making a context for the device with this number.
    Opening(usize),
    Open(Arc<Context>),
}

/// Why a device was given up.
#[derive(Default)]
enum Failure {
    #[default]
    Hang,
    Error(Error),
}

#[derive(Default)]
struct Devices {
    /// What `--device` names.
    wanted: Option<String>,
    current: Current,
    /// The numbers of the devices that failed or hung.
    failed: Vec<usize>,
    /// What became of the latest of them. It means nothing while there is none.
    latest_failure: Failure,
}

impl Devices {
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
        if let Some(device) = opencl::best(&platforms) {
            return Ok(device.clone());
        }
        Err(match &self.latest_failure {
            Failure::Error(error) => error
                .clone()
                .about("the OpenCL device has failed, and there is no other to run the kernel"),
            Failure::Hang => {
                Error::new("the OpenCL device has hung, and there is no other to run the kernel")
                    .remedy("check the kernel for endless loops")
            }
        })
    }

    /// Stops using the device that is open, or that is being opened.
    fn give_up(&mut self, failure: Failure) {
        self.latest_failure = failure;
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
pub struct Accelerator(Arc<Mutex<Devices>>);

impl Accelerator {
    pub fn new(wanted: Option<String>) -> Self {
        Self(Arc::new(Mutex::new(Devices {
            wanted,
            ..Devices::default()
        })))
    }

    /// The context of the device in use, which is opened first if need be.
    pub fn context(&self) -> Result<Arc<Context>> {
        loop {
            let platforms = opencl::platforms();
            let mut devices = self.0.lock();
            if let Current::Open(context) = &devices.current {
                return Ok(context.clone());
            }
            let device = devices.choose(platforms)?;
            devices.current = Current::Opening(device.number);
            drop(devices);

            let context = Arc::new(Context::new(&device)?);
            self.offer(&context);
        }
    }

    /// Puts a new context in use, unless another thread was quicker or its device was given up meanwhile.
    fn offer(&self, context: &Arc<Context>) {
        let mut devices = self.0.lock();
        if devices.failed.contains(&context.device.number) {
            context.mark_lost();
        } else if !matches!(devices.current, Current::Open(_)) {
            devices.current = Current::Open(context.clone());
        }
    }

    /// The OpenCL back end, with its kernels built. A driver that hangs meanwhile gives an error.
    pub fn back_end(&self) -> Result<OpenCl> {
        let accelerator = self.clone();
        opencl::set_up_with_timeout("starting up", move || OpenCl::new(accelerator.context()?))
    }

    /// Looks for a GPU and builds its kernels on another thread, so that the first frames are not held up.
    /// The back end arrives on the channel, or nothing does.
    pub(super) fn prepare_gpu(&self) -> Receiver<OpenCl> {
        let (sender, receiver) = crossbeam_channel::bounded(1);
        let accelerator = self.clone();
        // No frame waits for this thread, so it needs no timeout.
        thread::spawn(move || {
            if !opencl::has_gpu() {
                info!("no OpenCL GPU; staying on the CPU");
                return;
            }
            match accelerator.context().and_then(OpenCl::new) {
                Ok(gpu) => {
                    // The camera may have gone off meanwhile.
                    if sender.send(gpu).is_err() {
                        accelerator.close();
                    }
                }
                Err(error) => warn!("staying on the CPU: {error}"),
            }
        });
        receiver
    }

    /// Lets go of the context, which ends when its last user has. The next use opens another.
    pub(super) fn close(&self) {
        let mut devices = self.0.lock();
        if !matches!(devices.current, Current::Open(_)) {
            return;
        }
        let closed = std::mem::take(&mut devices.current);
        // Releasing it calls the driver.
        drop(devices);
        drop(closed);
    }

    /// Stops using the device, in which some thread has hung.
    pub fn give_up_after_hang(&self) {
        let mut devices = self.0.lock();
        devices.give_up(Failure::Hang);
    }

    /// Gives up the device that `failed` runs on. If that was done before, its replacement stays in use.
    pub fn abandon(&self, failed: OpenCl, error: &Error) {
        if !failed.is_lost() {
            let mut devices = self.0.lock();
            devices.give_up(Failure::Error(error.clone()));
        }
        failed.context().mark_lost();
    }

    fn compile(&self, source: &Arc<KernelSource>) -> Result<Vec<Signature>> {
        let context = match self.context() {
            Ok(context) => context,
            Err(_) => {
                // The fault may have been the old kernel's, so a new one gets every device again.
                self.0.lock().failed.clear();
                self.context()?
            }
        };
        let program = context.users_program(source)?;
        opencl::signatures(&program, &context.device)
    }
}

impl Compiler for Accelerator {
    fn signatures(&self, source: &Arc<KernelSource>) -> Result<Vec<Signature>> {
        let accelerator = self.clone();
        let source = source.clone();
        opencl::set_up_with_timeout("building the kernel", move || accelerator.compile(&source))
    }
}
