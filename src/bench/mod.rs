//! `softlens bench`: the filter stage on this machine's back ends, beside the copy or transfer floor.

mod measure;
mod report;
mod sweep;
mod timing;

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use clap::Args;

use crate::backend::cpu::{self, Cpu, InstructionSet};
use crate::backend::opencl;
use crate::backend::{Accelerator, Backend, Engine};
use crate::config::BackendOptions;
use crate::error::{Error, Result};
use crate::filter::{Recipe, Resources};
use crate::frame::{Layout, Memory, PixelFormat, Size};
use crate::model::Store;
use measure::Case;
pub use report::{Row, table};
use sweep::Sweep;

/// The length of the default samples. It is a prime, so that rows do not repeat.
const NOISE_BYTES: u64 = 1_000_003;
/// 2^64 over the golden ratio, which mixes a number's bits well into the top of the product.
const NOISE_MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;

#[derive(Args)]
pub struct Options {
    /// Print JSON
    #[arg(long)]
    pub json: bool,

    /// A chain to time; may be repeated
    #[arg(short, long, value_name = "CHAIN", default_values = ["gray,blur=2", "gray,blur=10", "blur=2", "blur=30", "mirror"])]
    filter: Vec<String>,

    /// Frame sizes, joined by commas
    #[arg(
        long,
        value_name = "WxH",
        value_delimiter = ',',
        default_value = "640x360,1280x720,1920x1080,3840x2160"
    )]
    size: Vec<Size>,

    /// Formats of the input, joined by commas
    #[arg(
        long,
        value_name = "FORMAT",
        value_delimiter = ',',
        default_value = "yuv420p"
    )]
    input_format: Vec<PixelFormat>,

    /// The format of the result [default: the input's]
    #[arg(long, value_name = "FORMAT")]
    output_format: Option<PixelFormat>,

    /// Raw samples to filter, repeated to fill the frame [default: noise]
    #[arg(long, value_name = "FILE")]
    samples: Option<PathBuf>,

    /// Write the last result to this new file, as raw samples
    #[arg(long, value_name = "FILE")]
    result: Option<PathBuf>,

    /// A local copy of the segmentation model
    #[arg(long, value_name = "FILE")]
    model: Option<PathBuf>,

    /// The instruction set, such as AVX2 [default: the best]
    #[arg(long, value_name = "NAME")]
    simd: Option<String>,

    /// Also time 300 frames over which a value of adjust or zoom changes, as in zoom=1:3 or adjust.exposure=-1:1
    #[arg(long, value_name = "NAME=FROM:TO")]
    sweep: Option<Sweep>,

    /// How long each figure is measured for
    #[arg(long, value_name = "MS", default_value_t = 60, value_parser = clap::value_parser!(u64).range(1..=60_000))]
    duration: u64,

    #[command(flatten)]
    backend: BackendOptions,
}

/// The instruction set of this name, or else the best one.
fn instruction_set(name: Option<&str>) -> Result<InstructionSet> {
    let sets = cpu::instruction_sets();
    let Some(name) = name else {
        return Ok(sets[0]);
    };
    match sets.iter().find(|set| set.name.eq_ignore_ascii_case(name)) {
        Some(set) => Ok(*set),
        None => {
            let names: Vec<&str> = sets.iter().map(|set| set.name).collect();
            Err(Error::unknown("instruction set", name, &names))
        }
    }
}

/// The CPU, and the OpenCL device that a run would take.
fn engines(options: &Options, accelerator: &Accelerator) -> Result<Vec<Engine>> {
    let choice = options.backend.choice();
    let set = instruction_set(options.simd.as_deref())?;
    let on_cpu = || -> Result<Engine> {
        let cpu = Cpu::new(set, choice.thread_count())?;
        Ok(Engine::on_cpu(cpu, accelerator, &Memory::default()))
    };
    let mut engines = Vec::new();
    if choice.kind != Backend::Opencl {
        engines.push(on_cpu()?);
    }
    let uses_opencl = match (choice.kind, choice.device.as_deref()) {
        (Backend::Cpu, _) => false,
        (Backend::Auto, None) => opencl::has_gpu(),
        _ => true,
    };
    if uses_opencl {
        let mut engine = on_cpu()?;
        engine.adopt(accelerator.back_end()?);
        engines.push(engine);
    }
    Ok(engines)
}

/// The same noise on every run, so that results can be compared.
fn noise() -> Vec<u8> {
    let top_byte = |number: u64| number.to_be_bytes()[0];
    (0..NOISE_BYTES)
        .map(|i| top_byte(i.wrapping_mul(i).wrapping_mul(NOISE_MULTIPLIER)))
        .collect()
}

/// Each size in each format.
fn input_layouts(options: &Options) -> Vec<Layout> {
    let mut layouts = Vec::new();
    for &size in &options.size {
        for &format in &options.input_format {
            layouts.push(Layout::untagged(size, format));
        }
    }
    layouts
}

/// Returns the case's row, and the samples of its filtered frame.
fn measure_row(case: &Case, engine: &mut Engine) -> Result<(Row, Vec<u8>)> {
    let (backend, device) = engine.current();
    let (figures, result) = engine.threads().install(|| case.measure(engine))?;
    // After a GPU's failure the engine goes on with the CPU, whose times must not pass for the GPU's.
    let (backend_afterwards, _) = engine.current();
    if backend_afterwards != backend {
        return Err(Error::new(format!("{device} failed while it was measured")));
    }
    let row = Row {
        backend,
        device: device.to_string(),
        size: case.input.size.to_string(),
        format: case.input.format.name(),
        filter: case.chain.to_string(),
        figures,
    };
    Ok((row, result))
}

fn write_new_file(path: &Path, bytes: &[u8]) -> Result<()> {
    let unwritable = |error| Error::io(format_args!("write {}", path.display()), error);
    let mut file = File::create_new(path).map_err(unwritable)?;
    file.write_all(bytes).map_err(unwritable)
}

pub fn run(options: &Options) -> Result<Vec<Row>> {
    let accelerator = Accelerator::new(options.backend.device.clone());
    let resources = Resources {
        compiler: Arc::new(accelerator.clone()),
        model: Store::new(options.model.clone(), false),
    };
    let mut chains = Vec::new();
    for text in &options.filter {
        chains.push(Recipe::typed(text)?.load(&resources)?);
    }
    let samples = match &options.samples {
        Some(path) => fs::read(path)
            .map_err(|error| Error::io(format_args!("read {}", path.display()), error))?,
        None => noise(),
    };

    let mut rows = Vec::new();
    let mut last_result = Vec::new();
    for mut engine in engines(options, &accelerator)? {
        for input in input_layouts(options) {
            for chain in &chains {
                let case = Case {
                    input,
                    chain,
                    model: &resources.model,
                    output: options.output_format,
                    samples: &samples,
                    duration: Duration::from_millis(options.duration),
                    sweep: options.sweep.as_ref(),
                };
                let (row, result) = measure_row(&case, &mut engine)?;
                rows.push(row);
                last_result = result;
            }
        }
    }
    if let Some(path) = &options.result {
        write_new_file(path, &last_result)?;
    }
    Ok(rows)
}
