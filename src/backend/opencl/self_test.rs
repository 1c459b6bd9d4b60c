//! A quick proof that a device can build and run a kernel at all.

use std::ptr;

use opencl3::kernel::Kernel;
use opencl3::memory::{Buffer, CL_MEM_WRITE_ONLY, ClMem};
use opencl3::types::CL_BLOCKING;

use super::context::{constants, new_queue};
use super::device::Device;
use super::programs::build;
use crate::error::{Error, Result};

const SOURCE: &str = include_str!("../../../kernels/self_test.cl");
const VECTOR_LENGTH: usize = 4096;

/// Adds two vectors on the device, and checks the sums.
pub fn self_test(device: &Device) -> Result<()> {
    let context = opencl3::context::Context::from_device(&device.handle)?;
    let program = build(&context, SOURCE, "")?;
    let kernel = Kernel::create(&program, "add")?;
    let queue = new_queue(&context, false)?;

    let a: Vec<i32> = (0..VECTOR_LENGTH as i32).collect();
    let b: Vec<i32> = a.iter().map(|i| i * i - 7).collect();
    let a_on_device = constants(&context, &a)?;
    let b_on_device = constants(&context, &b)?;
    let mut sums = vec![0; VECTOR_LENGTH];
    // SAFETY: the arguments have the kernel's types, each buffer has an item for every work-item, and the read blocks.
    unsafe {
        let output =
            Buffer::<i32>::create(&context, CL_MEM_WRITE_ONLY, VECTOR_LENGTH, ptr::null_mut())?;
        kernel.set_arg(0, &a_on_device.get())?;
        kernel.set_arg(1, &b_on_device.get())?;
        kernel.set_arg(2, &output.get())?;
        queue.enqueue_nd_range_kernel(
            kernel.get(),
            1,
            ptr::null(),
            &VECTOR_LENGTH,
            ptr::null(),
            &[],
        )?;
        queue.enqueue_read_buffer(&output, CL_BLOCKING, 0, &mut sums, &[])?;
    }

    for ((a, b), sum) in a.into_iter().zip(b).zip(sums) {
        if sum != a + b {
            return Err(Error::new(format!("{a} + {b} gave {sum}")));
        }
    }
    Ok(())
}
