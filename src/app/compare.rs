//! `softlens compare`: how far two videos or pictures differ, for regression tests.

use std::ffi::OsString;
use std::fmt;
use std::path::PathBuf;

use clap::Args;
use serde::Serialize;

use crate::backend::cpu::convert;
use crate::error::{Error, Result};
use crate::frame::{Encoding, Frame, Layout, PixelFormat, Size};
use crate::sink::{Setup, Target, png};
use crate::source::{self, Input, Wanted};

/// The squares of this many differences add up within 32 bits, which vectorises.
const RUN_SAMPLES: usize = 1 << 16;

#[derive(Args)]
pub struct Options {
    /// The reference: any file or pipe that -i takes
    a: OsString,

    /// What is held against it. It is converted if its colour model or subsampling differs
    b: OsString,

    /// The largest difference of a sample, in levels, that still passes
    #[arg(long, value_name = "N", default_value_t = 0)]
    tolerance: u8,

    /// Save the differences in the worst frame as a PNG picture, brightened
    #[arg(long, value_name = "FILE")]
    diff: Option<PathBuf>,

    /// Replace that picture if it exists
    #[arg(short = 'y', long)]
    overwrite: bool,

    /// The size of raw frames
    #[arg(long, value_name = "WxH")]
    size: Option<Size>,

    /// The format of raw frames
    #[arg(long, value_name = "FORMAT")]
    input_format: Option<Encoding>,

    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Default, Serialize)]
pub struct Verdict {
    pub passed: bool,
    /// In A and in B.
    frames: [u64; 2],
    worst_error: u8,
    /// Over all samples; `None` when they are the same.
    psnr_db: Option<f64>,
    /// The first that differs by more than the tolerance, or that only one side has; counted from 0.
    first_differing_frame: Option<u64>,
    #[serde(skip)]
    tolerance: u8,
}

/// Both frames in one layout. Samples that need only repacking are compared as they are, whatever their tags.
fn align(a: Frame, b: Frame) -> Result<[Frame; 2]> {
    let first = a.layout().planar();
    let second = b.layout().planar();
    if first.size != second.size {
        return Err(Error::new(format!(
            "the sizes differ: {} and {}",
            first.size, second.size
        )));
    }
    let in_layout = |frame: Frame, layout: Layout| {
        if frame.layout() == layout {
            Ok(frame)
        } else {
            convert(&frame, |graph| Ok(graph.input_picture()), |_| layout)
        }
    };
    let layout_for_b = if first.format == second.format {
        second
    } else {
        first
    };
    Ok([in_layout(a, first)?, in_layout(b, layout_for_b)?])
}

struct Differences {
    worst: u8,
    sum_of_squares: u64,
}

fn differences([a, b]: &[Frame; 2]) -> Differences {
    let mut worst = 0;
    let mut sum_of_squares = 0;
    for (a, b) in a.pieces().zip(b.pieces()) {
        for (a, b) in a.chunks(RUN_SAMPLES).zip(b.chunks(RUN_SAMPLES)) {
            let errors = || a.iter().zip(b).map(|(a, b)| a.abs_diff(*b));
            worst = errors().fold(worst, u8::max);
            let squares: u32 = errors().map(|error| u32::from(error).pow(2)).sum();
            sum_of_squares += u64::from(squares);
        }
    }
    Differences {
        worst,
        sum_of_squares,
    }
}

/// Each pixel's largest difference in any component, scaled so that `worst` is white.
fn picture([a, b]: &[Frame; 2], worst: u8) -> Frame {
    let Layout { size, format, .. } = a.layout();
    let brighten = |error: u8| (u32::from(error) * 255 / u32::from(worst.max(1))) as u8;
    let mut picture = Frame::new(Layout::untagged(size, PixelFormat::Gray));
    for (out_shape, out) in picture.planes_mut() {
        for (plane, ((shape, a), (_, b))) in a.planes().zip(b.planes()).enumerate() {
            let (across, down) = format.subsampling(plane);
            let pixel_bytes = format.planes()[plane].len();
            for y in 0..size.height {
                for x in 0..size.width {
                    let start = y / down * shape.stride_bytes + x / across * pixel_bytes;
                    let errors = (start..start + pixel_bytes).map(|at| a[at].abs_diff(b[at]));
                    let shade = &mut out[y * out_shape.stride_bytes + x];
                    *shade = brighten(errors.max().unwrap_or(0)).max(*shade);
                }
            }
        }
    }
    picture
}

pub fn run(options: &Options) -> Result<Verdict> {
    let inputs = [&options.a, &options.b].map(|text| Input::parse(text));
    if let Some(endless) = inputs
        .iter()
        .find(|input| matches!(input, Input::Camera(_) | Input::Pattern))
    {
        return Err(
            Error::usage(format!("{endless} never ends")).remedy("record it first, with --frames")
        );
    }
    let mut setup = Setup::for_pictures(options.overwrite);
    for input in inputs.iter().filter_map(Input::metadata) {
        setup.protected.add(&input, "an input");
    }
    let target = match &options.diff {
        Some(path) => Some(Target::check(Some(path), &mut setup)?),
        None => None,
    };
    let wanted = Wanted {
        size: options.size,
        encoding: options.input_format,
        ..Wanted::default()
    };
    let mut frames_a = source::frames(inputs[0].open(&wanted)?).fuse();
    let mut frames_b = source::frames(inputs[1].open(&wanted)?).fuse();

    let mut verdict = Verdict {
        tolerance: options.tolerance,
        ..Verdict::default()
    };
    let mut squares = 0u128;
    let mut samples = 0u128;
    let mut worst_pair = None;
    for index in 0.. {
        let a = frames_a.next().transpose()?;
        let b = frames_b.next().transpose()?;
        verdict.frames[0] += u64::from(a.is_some());
        verdict.frames[1] += u64::from(b.is_some());
        let differs = match (a, b) {
            (None, None) => break,
            (Some(a), Some(b)) => {
                let pair = align(a, b)?;
                let found = differences(&pair);
                squares += u128::from(found.sum_of_squares);
                samples += pair[0].layout().frame_bytes() as u128;
                if found.worst > verdict.worst_error || worst_pair.is_none() {
                    verdict.worst_error = found.worst;
                    worst_pair = Some(pair);
                }
                found.worst > options.tolerance
            }
            _ => true,
        };
        if differs && verdict.first_differing_frame.is_none() {
            verdict.first_differing_frame = Some(index);
        }
    }
    verdict.passed = verdict.first_differing_frame.is_none();
    verdict.psnr_db =
        (squares > 0).then(|| 10.0 * (255.0 * 255.0 * samples as f64 / squares as f64).log10());
    if let Some((target, pair)) = target.zip(worst_pair) {
        png::save(&picture(&pair, verdict.worst_error), &target, true)?;
    }
    Ok(verdict)
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let psnr = self
            .psnr_db
            .map_or("inf".into(), |psnr| format!("{psnr:.2}"));
        writeln!(
            f,
            "frames: {} and {}\nworst error: {}\nPSNR: {psnr} dB",
            self.frames[0], self.frames[1], self.worst_error
        )?;
        match self.first_differing_frame {
            Some(frame) => write!(
                f,
                "different: the first frame that differs is {frame}, counting from 0"
            ),
            None => write!(f, "the same, within a tolerance of {}", self.tolerance),
        }
    }
}
