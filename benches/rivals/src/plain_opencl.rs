//! The two obvious OpenCL designs, as baselines: RGBA images and pageable memory.

use std::ptr;

use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_GPU, Device};
use opencl3::kernel::{ExecuteKernel, Kernel};
use opencl3::memory::*;
use opencl3::program::Program;
use opencl3::types::{CL_BLOCKING, cl_image_desc, cl_image_format};

use crate::{Job, Result, median_ms};

/// The row walker's own taps, whatever the sigma.
const ELEVEN_TAPS: [f32; 11] = [1.0, 4.0, 8.0, 16.0, 32.0, 134.0, 32.0, 16.0, 8.0, 4.0, 1.0];

fn device() -> Result<Device> {
    let platforms = opencl3::platform::get_platforms()?;
    let first_of = |kind| {
        platforms
            .iter()
            .find_map(|platform| platform.get_devices(kind).ok()?.first().copied())
    };
    Ok(first_of(CL_DEVICE_TYPE_GPU)
        .or_else(|| first_of(CL_DEVICE_TYPE_ALL))
        .ok_or("no OpenCL device")?
        .into())
}

/// Gray, then a blur along each axis, of one plane that is given to the device as RGBA.
pub fn run(job: &Job, walk: bool, result: &mut [u8]) -> Result<f64> {
    let radius = (3.0 * job.sigma[0]).ceil() as i32;
    let bell = |k: i32| (-0.5 * (f64::from(k) / job.sigma[0]).powi(2)).exp() as f32;
    let taps: Vec<f32> = if walk {
        ELEVEN_TAPS.into()
    } else {
        (-radius..=radius).map(bell).collect()
    };
    let list: Vec<String> = taps
        .iter()
        .map(|tap| format!("{:e}f", tap / taps.iter().sum::<f32>()))
        .collect();
    let source = format!(
        "#define TAPS {}\n#define RADIUS {}\n{}",
        list.join(","),
        taps.len() / 2,
        include_str!("plain.cl")
    );

    let context = Context::from_device(&device()?)?;
    let program = Program::create_and_build_from_source(&context, &source, "")?;
    let (gray, blur) = (
        Kernel::create(&program, "gray")?,
        Kernel::create(&program, if walk { "walk" } else { "blur" })?,
    );
    #[allow(deprecated)]
    let queue = CommandQueue::create_default(&context, 0)?;
    let mut input: Vec<u8> = job
        .samples
        .iter()
        .flat_map(|&sample| [sample, sample, sample, 255])
        .collect();
    let mut output = vec![0u8; input.len()];
    let (origin, region) = ([0; 3], [job.width, job.height, 1]);
    let format = cl_image_format {
        image_channel_order: CL_RGBA,
        image_channel_data_type: CL_UNORM_INT8,
    };
    // SAFETY: zero is the description's "unused" value, the arguments have the kernels' types, and both
    // transfers block and cover exactly their vectors.
    let ms = unsafe {
        let description = cl_image_desc {
            image_type: CL_MEM_OBJECT_IMAGE2D,
            image_width: job.width,
            image_height: job.height,
            ..std::mem::zeroed()
        };
        let image = || {
            Image::create(
                &context,
                CL_MEM_READ_WRITE,
                &format,
                &description,
                ptr::null_mut(),
            )
        };
        let (mut a, b) = (image()?, image()?);
        median_ms(|| {
            queue.enqueue_write_image(
                &mut a,
                CL_BLOCKING,
                origin.as_ptr(),
                region.as_ptr(),
                0,
                0,
                input.as_mut_ptr().cast(),
                &[],
            )?;
            ExecuteKernel::new(&gray)
                .set_arg(&a.get())
                .set_arg(&b.get())
                .set_global_work_sizes(&region[..2])
                .enqueue_nd_range(&queue)?;
            for (from, to, step, lines) in
                [(&b, &a, [1, 0], job.height), (&a, &b, [0, 1], job.width)]
            {
                let items = if walk { &[lines][..] } else { &region[..2] };
                ExecuteKernel::new(&blur)
                    .set_arg(&from.get())
                    .set_arg(&to.get())
                    .set_arg(&step)
                    .set_global_work_sizes(items)
                    .enqueue_nd_range(&queue)?;
            }
            queue.enqueue_read_image(
                &b,
                CL_BLOCKING,
                origin.as_ptr(),
                region.as_ptr(),
                0,
                0,
                output.as_mut_ptr().cast(),
                &[],
            )?;
            Ok(())
        })?
    };
    result
        .iter_mut()
        .zip(output.chunks(4))
        .for_each(|(sample, pixel)| *sample = pixel[0]);
    Ok(ms)
}
