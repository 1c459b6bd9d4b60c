//! `softlens devices`: cameras and OpenCL devices, with what `auto` takes.

use std::fmt::Write;

use serde::Serialize;

use crate::backend::{cpu, opencl};
use crate::error::Result;
use crate::source::camera::described::{Device, Mode};
use crate::source::camera::{self, Kind, Selector};

#[derive(Serialize)]
struct Camera {
    path: String,
    name: String,
    bus: String,
    kind: Kind,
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

#[derive(Default, Serialize)]
struct VideoNodes {
    cameras: Vec<Camera>,
    /// Nodes that `auto` passes over, because libcamera has to drive them.
    raw_sensor_nodes: Vec<String>,
    /// Why `auto` has no camera to take, if it has none.
    no_camera: Option<String>,
    virtual_cameras: Vec<Camera>,
}

#[derive(Serialize)]
struct Listing {
    #[serde(flatten)]
    video: VideoNodes,
    opencl: Vec<Platform>,
    cpu: &'static str,
    /// The back end that `auto` takes.
    auto: &'static str,
}

fn mode_entries(modes: &[Mode]) -> Vec<ModeEntry> {
    let entry = |same: &[Mode]| ModeEntry {
        format: same[0].encoding.to_string(),
        size: same[0].size.to_string(),
        fps: same
            .iter()
            .map(|mode| (mode.rate.per_second() * 100.0).round() / 100.0)
            .collect(),
    };
    modes
        .chunk_by(|a, b| (a.encoding, a.size) == (b.encoding, b.size))
        .map(entry)
        .collect()
}

impl Camera {
    fn of(device: &Device, kind: Kind, auto: bool) -> Self {
        Self {
            path: device.path.display().to_string(),
            name: device.name().into(),
            bus: device
                .details
                .as_ref()
                .map(|details| details.identity.bus.clone())
                .unwrap_or_default(),
            kind,
            auto,
            modes: mode_entries(device.modes()),
            error: device
                .details
                .as_ref()
                .err()
                .map(|failure| failure.error.to_string()),
        }
    }

    /// Its name, and what sets it apart from a working colour camera.
    fn title(&self) -> String {
        let note = match (self.kind, &self.error) {
            (_, Some(error)) => return format!("{}: {}", self.name, error.replace('\n', "\n  ")),
            (Kind::CaptureCard, _) => " (capture card)",
            (Kind::Monochrome, _) => " (infrared or gray)",
            (Kind::Unreadable, _) => " (no format that softlens reads)",
            _ => "",
        };
        format!("{}{note}", self.name)
    }
}

/// Sorts the machine's video nodes into the listing's groups.
fn video_nodes(devices: &[Device]) -> VideoNodes {
    let chosen = camera::choose(&Selector::First, devices);
    let mut nodes = VideoNodes::default();
    for device in devices {
        let kind = Kind::of(device, devices);
        let auto = chosen
            .as_ref()
            .is_ok_and(|chosen| chosen.path == device.path);
        match kind {
            Kind::NotACamera => {}
            Kind::RawSensor => nodes
                .raw_sensor_nodes
                .push(device.path.display().to_string()),
            Kind::Virtual | Kind::IdleVirtual => {
                nodes.virtual_cameras.push(Camera::of(device, kind, auto))
            }
            _ => nodes.cameras.push(Camera::of(device, kind, auto)),
        }
    }
    nodes.no_camera = chosen.err().map(|failure| failure.error.to_string());
    nodes
}

fn listing() -> Listing {
    let platforms = opencl::platforms();
    let chosen = opencl::best(&platforms)
        .filter(|device| device.is_gpu())
        .map(|device| device.number);
    let test = |device: opencl::Device| TestedDevice {
        self_test: opencl::self_test(&device)
            .map_or_else(|error| format!("failed: {error}"), |()| "passed".into()),
        auto: chosen == Some(device.number),
        device,
    };
    let platform = |opencl::Platform {
                        name,
                        vendor,
                        version,
                        devices,
                    }| Platform {
        name,
        vendor,
        version,
        devices: devices.into_iter().map(test).collect(),
    };
    Listing {
        video: video_nodes(&camera::all_devices()),
        opencl: platforms.into_iter().map(platform).collect(),
        cpu: cpu::instruction_sets()[0].name,
        auto: if chosen.is_some() { "opencl" } else { "cpu" },
    }
}

fn mark(auto: bool) -> &'static str {
    if auto { "  [auto]" } else { "" }
}

fn none_if(is_empty: bool) -> &'static str {
    if is_empty { " none" } else { "" }
}

fn write_cameras(out: &mut String, heading: &str, cameras: &[Camera]) -> std::fmt::Result {
    writeln!(out, "{heading}:{}", none_if(cameras.is_empty()))?;
    for camera in cameras {
        writeln!(
            out,
            "  {}  {}{}",
            camera.path,
            camera.title(),
            mark(camera.auto)
        )?;
        for ModeEntry { format, size, fps } in &camera.modes {
            let rates: Vec<String> = fps.iter().map(f64::to_string).collect();
            writeln!(out, "    {format:<8} {size:>9}  {} fps", rates.join(", "))?;
        }
    }
    Ok(())
}

fn write_video_nodes(out: &mut String, nodes: &VideoNodes) -> std::fmt::Result {
    write_cameras(out, "Cameras", &nodes.cameras)?;
    if let Some(first) = nodes.raw_sensor_nodes.first() {
        writeln!(
            out,
            "Raw sensor nodes, which are passed over: {}, from {first}",
            nodes.raw_sensor_nodes.len()
        )?;
        if let Some(advice) = nodes
            .no_camera
            .as_ref()
            .filter(|_| nodes.cameras.is_empty())
        {
            writeln!(out, "  {advice}")?;
        }
    }
    write_cameras(out, "Virtual cameras", &nodes.virtual_cameras)
}

fn text(listing: &Listing) -> Result<String, std::fmt::Error> {
    let mut out = String::new();
    write_video_nodes(&mut out, &listing.video)?;
    writeln!(
        out,
        "OpenCL platforms:{}",
        none_if(listing.opencl.is_empty())
    )?;
    for Platform {
        name,
        vendor,
        version,
        devices,
    } in &listing.opencl
    {
        writeln!(
            out,
            "  {name} ({vendor}; {version}){}",
            if devices.is_empty() {
                ": no devices"
            } else {
                ""
            }
        )?;
        for TestedDevice {
            device,
            self_test,
            auto,
        } in devices
        {
            writeln!(out, "    {}: {}{}", device.number, device.name, mark(*auto))?;
            writeln!(
                out,
                "       {}; {}; {}",
                device.kind, device.vendor, device.version
            )?;
            writeln!(
                out,
                "       image support: {}; vector addition: {self_test}",
                if device.image_support { "yes" } else { "no" }
            )?;
        }
    }
    write!(
        out,
        "CPU back end: {}{}",
        listing.cpu,
        mark(listing.auto == "cpu")
    )?;
    Ok(out)
}

pub fn run(json: bool) -> Result<()> {
    let listing = listing();
    super::print(if json {
        super::json(&listing)
    } else {
        text(&listing).expect("strings take any text")
    })
}
