//! Times one peer on one plane.
//!
//! `rivals NAME WIDTH HEIGHT CHANNELS SIGMA_X SIGMA_Y THREADS` reads the plane from standard input,
//! writes the result to standard output, and the median milliseconds to standard error.

mod plain_opencl;

use std::error::Error;
use std::io::{self, Read, Write};
use std::time::{Duration, Instant};

use libblur::{
    AnisotropicRadius, BlurImage, BlurImageMut, ConvolutionMode, EdgeMode, EdgeMode2D,
    FastBlurChannels, GaussianBlurParams, ThreadingPolicy,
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

impl Job {
    fn channels(&self) -> Result<FastBlurChannels> {
        match self.channels {
            1 => Ok(FastBlurChannels::Plane),
            3 => Ok(FastBlurChannels::Channels3),
            4 => Ok(FastBlurChannels::Channels4),
            _ => Err("libblur takes 1, 3 or 4 channels".into()),
        }
    }

    fn threading(&self) -> Result<ThreadingPolicy> {
        Ok(match self.threads {
            1 => ThreadingPolicy::Single,
            threads => ThreadingPolicy::Fixed(threads.try_into()?),
        })
    }

    fn picture<'a>(&self, samples: &'a mut [u8]) -> Result<BlurImageMut<'a, u8>> {
        Ok(BlurImageMut::borrow(
            samples,
            self.width as u32,
            self.height as u32,
            self.channels()?,
        ))
    }
}

fn libblur(job: &Job, result: &mut [u8]) -> Result<f64> {
    let source = BlurImage::borrow(
        &job.samples,
        job.width as u32,
        job.height as u32,
        job.channels()?,
    );
    let mut target = job.picture(result)?;
    let [x_kernel, y_kernel] = job.sigma.map(|sigma| 2 * (3.0 * sigma).ceil() as u32 + 1);
    let parameters = GaussianBlurParams {
        x_kernel,
        x_sigma: job.sigma[0],
        y_kernel,
        y_sigma: job.sigma[1],
    };
    let threads = job.threading()?;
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

/// For libblur's blurs whose kernel is a triangle. They work in place, so no copy is timed.
///
/// A triangle that falls to zero at a distance of n has the variance (n * n - 1) / 6. A blur's radius is that
/// distance less `shortfall`.
fn triangle(
    job: &Job,
    result: &mut [u8],
    shortfall: f64,
    blur: impl Fn(&mut BlurImageMut<u8>, AnisotropicRadius, ThreadingPolicy) -> Result<()>,
) -> Result<f64> {
    let [across, down] = job
        .sigma
        .map(|sigma| ((6.0 * sigma * sigma + 1.0).sqrt() - shortfall).round() as u32);
    let radius = AnisotropicRadius::create(across, down);
    let threads = job.threading()?;
    let mut scratch = job.samples.clone();
    let mut timed = job.picture(&mut scratch)?;
    let ms = median_ms(|| blur(&mut timed, radius, threads))?;
    result.copy_from_slice(&job.samples);
    blur(&mut job.picture(result)?, radius, threads)?;
    Ok(ms)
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
        "stack-blur" => triangle(&job, &mut result, 1.0, |picture, radius, threads| {
            Ok(libblur::stack_blur(picture, radius, threads)?)
        })?,
        "fast-gaussian" => triangle(&job, &mut result, 0.0, |picture, radius, threads| {
            Ok(libblur::fast_gaussian(
                picture,
                radius,
                threads,
                EdgeMode2D::new(EdgeMode::Clamp),
            )?)
        })?,
        "three-kernels" => plain_opencl::run(&job, false, &mut result)?,
        "row-walker" => plain_opencl::run(&job, true, &mut result)?,
        _ => return Err(format!("no peer is named {name}").into()),
    };
    eprintln!("{ms}");
    Ok(io::stdout().write_all(&result)?)
}
