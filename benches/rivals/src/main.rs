//! Times one peer on one plane.
//!
//! `rivals NAME WIDTH HEIGHT CHANNELS SIGMA_X SIGMA_Y THREADS` reads the plane from standard input,
//! writes the result to standard output, and the median milliseconds to standard error.

mod plain_opencl;

use std::error::Error;
use std::io::{self, Read, Write};
use std::time::{Duration, Instant};

use libblur::{
    BlurImage, BlurImageMut, ConvolutionMode, EdgeMode, EdgeMode2D, FastBlurChannels,
    GaussianBlurParams, ThreadingPolicy,
};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

struct Job {
    width: usize,
    height: usize,
    channels: usize,
    sigma: [f64; 2],
    threads: usize,
    samples: Vec<u8>,
}

fn median_ms(mut work: impl FnMut() -> Result<()>) -> Result<f64> {
    work()?;
    let (start, mut times) = (Instant::now(), Vec::new());
    while times.len() < 3 || start.elapsed() < Duration::from_millis(60) {
        let before = Instant::now();
        work()?;
        times.push(before.elapsed());
    }
    times.sort();
    Ok(times[times.len() / 2].as_secs_f64() * 1e3)
}

fn libblur(job: &Job, result: &mut [u8]) -> Result<f64> {
    let channels = match job.channels {
        1 => FastBlurChannels::Plane,
        3 => FastBlurChannels::Channels3,
        4 => FastBlurChannels::Channels4,
        _ => return Err("libblur takes 1, 3 or 4 channels".into()),
    };
    let (width, height) = (job.width as u32, job.height as u32);
    let source = BlurImage::borrow(&job.samples, width, height, channels);
    let mut target = BlurImageMut::borrow(result, width, height, channels);
    let [x_kernel, y_kernel] = job.sigma.map(|sigma| 2 * (3.0 * sigma).ceil() as u32 + 1);
    let parameters = GaussianBlurParams {
        x_kernel,
        x_sigma: job.sigma[0],
        y_kernel,
        y_sigma: job.sigma[1],
    };
    let threads = if job.threads == 1 {
        ThreadingPolicy::Single
    } else {
        ThreadingPolicy::Fixed(job.threads.try_into()?)
    };
    let edges = EdgeMode2D::new(EdgeMode::Clamp);
    median_ms(|| {
        Ok(libblur::gaussian_blur(
            &source,
            &mut target,
            parameters,
            edges,
            threads,
            ConvolutionMode::FixedPoint,
        )?)
    })
}

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [name, width, height, channels, sigma_x, sigma_y, threads] = &arguments[..] else {
        return Err("usage: rivals NAME WIDTH HEIGHT CHANNELS SIGMA_X SIGMA_Y THREADS".into());
    };
    let mut job = Job {
        width: width.parse()?,
        height: height.parse()?,
        channels: channels.parse()?,
        sigma: [sigma_x.parse()?, sigma_y.parse()?],
        threads: threads.parse()?,
        samples: Vec::new(),
    };
    io::stdin().read_to_end(&mut job.samples)?;
    let mut result = vec![0; job.samples.len()];
    let ms = match name.as_str() {
        "libblur" => libblur(&job, &mut result)?,
        "three-kernels" => plain_opencl::run(&job, false, &mut result)?,
        "row-walker" => plain_opencl::run(&job, true, &mut result)?,
        _ => return Err(format!("no peer is named {name}").into()),
    };
    eprintln!("{ms}");
    Ok(io::stdout().write_all(&result)?)
}
