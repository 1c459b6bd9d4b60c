//! `softlens devices`: cameras and OpenCL devices, with what `auto` takes.

use std::fmt::Write;

use serde::Serialize;

use crate::backend::{cpu, opencl};
use crate::error::Result;
use crate::frame::{Rate, Size};
use crate::source::camera::{self, Selector};
use crate::v4l2::{self, Mode, Node, Role};

#[derive(Serialize)]
struct Camera {
    path: String,
    name: String,
    bus: String,
    auto: bool,
    modes: Vec<ModeEntry>,
    /// Why it could not be opened.
    error: Option<String>,
}

#[derive(Serialize)]
struct ModeEntry {
    format: String,
    size: String,
    fps: Vec<f64>,
}

#[derive(Serialize)]
struct TestedDevice {
    #[serde(flatten)]
    device: opencl::Device,
    /// "passed", or what went wrong.
    self_test: String,
    auto: bool,
}

#[derive(Serialize)]
struct Platform {
    name: String,
    vendor: String,
    version: String,
    devices: Vec<TestedDevice>,
}

#[derive(Serialize)]
struct Listing {
    cameras: Vec<Camera>,
    virtual_cameras: Vec<Camera>,
    opencl: Vec<Platform>,
    cpu: &'static str,
    /// The back end that `auto` takes.
    auto: &'static str,
}

fn mode_entries(node: &Node) -> Vec<ModeEntry> {
    let entry = |same: &[Mode]| ModeEntry {
        format: same[0].encoding.to_string(),
        size: same[0].size.to_string(),
        fps: same.iter().map(|mode| (mode.rate.per_second() * 100.0).round() / 100.0).collect(),
    };
    node.modes(Size::DEFAULT, Rate::DEFAULT)
        .chunk_by(|a, b| (a.encoding, a.size) == (b.encoding, b.size))
        .map(entry)
        .collect()
}

fn cameras(loopbacks: bool) -> Vec<Camera> {
    let first = camera::find(&Selector::First).ok().map(|node| node.path);
    let describe = |path: std::path::PathBuf| {
        let (auto, shown) = (Some(&path) == first.as_ref(), path.display().to_string());
        let blank = Camera {
            path: shown,
            name: String::new(),
            bus: String::new(),
            auto,
            modes: Vec::new(),
            error: None,
        };
        match Node::open(&path) {
            Ok(node) if node.role == Role::Other => None,
            Ok(node) => Some(Camera {
                modes: mode_entries(&node),
                name: node.identity.name,
                bus: node.identity.bus,
                ..blank
            }),
            Err(error) => Some(Camera { error: Some(error.to_string()), ..blank }),
        }
    };
    v4l2::node_paths()
        .into_iter()
        .filter(|path| v4l2::is_loopback(path) == loopbacks)
        .filter_map(describe)
        .collect()
}

fn listing() -> Listing {
    let platforms = opencl::platforms();
    let chosen = opencl::best(&platforms).filter(|device| device.is_gpu()).map(|device| device.number);
    let test = |device: opencl::Device| TestedDevice {
        self_test: opencl::self_test(&device)
            .map_or_else(|error| format!("failed: {error}"), |()| "passed".into()),
        auto: chosen == Some(device.number),
        device,
    };
    let platform = |opencl::Platform { name, vendor, version, devices }| Platform {
        name,
        vendor,
        version,
        devices: devices.into_iter().map(test).collect(),
    };
    Listing {
        cameras: cameras(false),
        virtual_cameras: cameras(true),
        opencl: platforms.into_iter().map(platform).collect(),
        cpu: cpu::instruction_sets()[0].name,
        auto: if chosen.is_some() { "opencl" } else { "cpu" },
    }
}

fn text(listing: &Listing) -> Result<String, std::fmt::Error> {
    let mark = |auto: bool| if auto { "  [auto]" } else { "" };
    let none_if = |empty: bool| if empty { " none" } else { "" };
    let mut out = String::new();
    for (title, cameras) in [("Cameras", &listing.cameras), ("Virtual cameras", &listing.virtual_cameras)] {
        writeln!(out, "{title}:{}", none_if(cameras.is_empty()))?;
        for camera in cameras {
            writeln!(
                out,
                "  {}  {}{}",
                camera.path,
                camera.error.as_ref().unwrap_or(&camera.name),
                mark(camera.auto)
            )?;
            for ModeEntry { format, size, fps } in &camera.modes {
                writeln!(
                    out,
                    "    {format:<8} {size:>9}  {} fps",
                    fps.iter().map(f64::to_string).collect::<Vec<_>>().join(", ")
                )?;
            }
        }
    }
    writeln!(out, "OpenCL platforms:{}", none_if(listing.opencl.is_empty()))?;
    for Platform { name, vendor, version, devices } in &listing.opencl {
        writeln!(
            out,
            "  {name} ({vendor}; {version}){}",
            if devices.is_empty() { ": no devices" } else { "" }
        )?;
        for TestedDevice { device, self_test, auto } in devices {
            writeln!(out, "    {}: {}{}", device.number, device.name, mark(*auto))?;
            writeln!(out, "       {}; {}; {}", device.kind, device.vendor, device.version)?;
            writeln!(
                out,
                "       image support: {}; vector addition: {self_test}",
                if device.image_support { "yes" } else { "no" }
            )?;
        }
    }
    write!(out, "CPU back end: {}{}", listing.cpu, mark(listing.auto == "cpu"))?;
    Ok(out)
}

pub fn run(json: bool) -> Result<()> {
    let listing = listing();
    super::print(if json { super::json(&listing) } else { text(&listing).expect("strings take any text") })
}
