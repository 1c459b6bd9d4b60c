//! `softlens bench`: the filter stage on this machine's back ends, beside the copy or transfer floor.

mod measure;
mod sweep;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use clap::Args;
use serde::Serialize;

use crate::backend::cpu::{self, Cpu};
use crate::backend::opencl;
use crate::backend::{Accelerator, Backend, Engine};
use crate::config::BackendOptions;
use crate::error::{Error, Result};
use crate::filter::{Chain, Recipe, Resources};
use crate::frame::{Layout, Memory, PixelFormat, Size};
use crate::model::Store;
use measure::{Case, Figures};
use sweep::{Sweep, SweepFigures};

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

#[derive(Serialize)]
pub struct Row {
    backend: &'static str,
    device: String,
    size: String,
    format: &'static str,
    filter: String,
    #[serde(flatten)]
    figures: Figures,
}

/// The CPU, and the OpenCL device that a run would take.
fn engines(options: &Options, accelerator: &Accelerator) -> Result<Vec<Engine>> {
    let choice = options.backend.choice();
    let sets = cpu::instruction_sets();
    let set = match &options.simd {
        None => sets[0],
        Some(name) => *sets
            .iter()
            .find(|set| set.name.eq_ignore_ascii_case(name))
            .ok_or_else(|| {
                Error::unknown(
                    "instruction set",
                    name,
                    &sets.iter().map(|set| set.name).collect::<Vec<_>>(),
                )
            })?,
    };
    let on_cpu = || {
        Ok::<_, Error>(Engine::on_cpu(
            Cpu::new(set, choice.thread_count())?,
            accelerator,
            &Memory::default(),
        ))
    };
    let mut engines = if choice.kind == Backend::Opencl {
        Vec::new()
    } else {
        vec![on_cpu()?]
    };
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

pub fn run(options: &Options) -> Result<Vec<Row>> {
    let accelerator = Accelerator::new(options.backend.device.clone());
    let resources = Resources {
        compiler: Arc::new(accelerator.clone()),
        model: Store::new(options.model.clone(), false),
    };
    let load = |text: &String| Recipe::typed(text)?.load(&resources);
    let chains = options
        .filter
        .iter()
        .map(load)
        .collect::<Result<Vec<Chain>>>()?;
    let samples = match &options.samples {
        Some(path) => std::fs::read(path)
            .map_err(|error| Error::io(format_args!("read {}", path.display()), error))?,
        None => (0..1_000_003u64)
            .map(|i| (i.wrapping_mul(i).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56) as u8)
            .collect(),
    };
    let (mut rows, mut last) = (Vec::new(), Vec::new());
    for mut engine in engines(options, &accelerator)? {
        for (&size, &format) in options.size.iter().flat_map(|size| {
            options
                .input_format
                .iter()
                .map(move |format| (size, format))
        }) {
            for chain in &chains {
                let (input, duration) = (
                    Layout::untagged(size, format),
                    Duration::from_millis(options.duration),
                );
                let case = Case {
                    input,
                    chain,
                    model: &resources.model,
                    output: options.output_format,
                    samples: &samples,
                    duration,
                    sweep: options.sweep.as_ref(),
                };
                let (backend, device) = engine.current();
                let (figures, result) = engine.threads().install(|| case.measure(&mut engine))?;
                if engine.current().0 != backend {
                    return Err(Error::new(format!("{device} failed while it was measured")));
                }
                last = result;
                rows.push(Row {
                    backend,
                    device: device.to_string(),
                    size: size.to_string(),
                    format: format.name(),
                    filter: chain.to_string(),
                    figures,
                });
            }
        }
    }
    if let Some(path) = &options.result {
        let written = std::fs::File::create_new(path)
            .and_then(|mut file| std::io::Write::write_all(&mut file, &last));
        written.map_err(|error| Error::io(format_args!("write {}", path.display()), error))?;
    }
    Ok(rows)
}

pub fn table(rows: &[Row]) -> String {
    let section = |rows: &[Row]| {
        let floor = if rows[0].backend == "cpu" {
            "a memory copy"
        } else {
            "an upload, then a download"
        };
        let title = format!(
            "{} ({}). The floor is {floor} of the same bytes.\n",
            rows[0].backend, rows[0].device
        );
        let head = format!(
            "{:>10} {:<8} {:<20}{:>9}{:>10}{:>8}{:>9}{:>11}",
            "size", "format", "filter", "ms", "floor ms", "ratio", "fps", "floor fps"
        );
        let line = |Row {
                        size,
                        format,
                        filter,
                        figures,
                        ..
                    }: &Row| {
            let Figures {
                ms,
                floor_ms,
                fps,
                floor_fps,
                ..
            } = figures;
            let sweep = match figures.sweep {
                Some(SweepFigures {
                    constant_ms,
                    changing_ms,
                }) => {
                    format!("   sweep {changing_ms:.3} ms, constant {constant_ms:.3} ms")
                }
                None => String::new(),
            };
            format!(
                "\n{size:>10} {format:<8} {filter:<20}{ms:>9.3}{floor_ms:>10.3}{:>8.2}{fps:>9.0}{floor_fps:>11.0}{sweep}",
                ms / floor_ms
            )
        };
        title + &head + &rows.iter().map(line).collect::<String>()
    };
    rows.chunk_by(|a, b| a.backend == b.backend)
        .map(section)
        .collect::<Vec<_>>()
        .join("\n\n")
}
