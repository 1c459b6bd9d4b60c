//! `softlens devices`: cameras and OpenCL devices, with what `auto` takes.

use std::fmt::Write;

use serde::Serialize;

use crate::backend::{cpu, opencl};
use crate::error::Result;
use crate::source::camera::described::{Device, Mode};
use crate::source::camera::{self, Driver, Kind, Selector};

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
    pipewire_cameras: Vec<Camera>,
    opencl: Vec<Platform>,
    cpu: &'static str,
    /// The back end that `auto` takes.
    auto: &'static str,
}

impl ModeEntry {
    /// `modes` is not empty, and they differ only in their rates.
    fn of(modes: &[Mode]) -> Self {
        let to_hundredths = |mode: &Mode| (mode.rate.per_second() * 100.0).round() / 100.0;
        Self {
            format: modes[0].encoding.to_string(),
            size: modes[0].size.to_string(),
            fps: modes.iter().map(to_hundredths).collect(),
        }
    }
}

fn mode_entries(modes: &[Mode]) -> Vec<ModeEntry> {
    modes
        .chunk_by(|one, other| one.encoding == other.encoding && one.size == other.size)
        .map(ModeEntry::of)
        .collect()
}

impl TestedDevice {
    /// Runs the device's self-test.
    fn test(device: opencl::Device, auto: bool) -> Self {
        let self_test = match opencl::self_test(&device) {
            Ok(()) => "passed".into(),
            Err(error) => format!("failed: {error}"),
        };
        Self {
            device,
            self_test,
            auto,
        }
    }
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
        if let Some(error) = &self.error {
            return format!("{}: {}", self.name, error.replace('\n', "\n  "));
        }
        let note = match self.kind {
            Kind::CaptureCard => " (capture card)",
            Kind::Monochrome => " (infrared or gray)",
            Kind::Unreadable => " (no format that softlens reads)",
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

/// `auto` takes one of these only if V4L2 has no camera.
fn pipewire_cameras(are_needed: bool) -> Vec<Camera> {
    let mut nodes = video_nodes(&camera::all_devices(Driver::Pipewire));
    for camera in &mut nodes.cameras {
        camera.auto &= are_needed;
    }
    nodes.cameras.append(&mut nodes.virtual_cameras);
    nodes.cameras
}

fn listing() -> Listing {
    let platforms = opencl::platforms();
    let chosen = opencl::best(&platforms)
        .filter(|device| device.is_gpu())
        .map(|device| device.number);
    let video = video_nodes(&camera::all_devices(Driver::V4l2));
    let pipewire_cameras = pipewire_cameras(video.no_camera.is_some());
    let mut tested_platforms = Vec::new();
    for platform in platforms {
        let mut devices = Vec::new();
        for device in platform.devices {
            let auto = chosen == Some(device.number);
            devices.push(TestedDevice::test(device, auto));
        }
        tested_platforms.push(Platform {
            name: platform.name,
            vendor: platform.vendor,
            version: platform.version,
            devices,
        });
    }
    Listing {
        video,
        pipewire_cameras,
        opencl: tested_platforms,
        cpu: cpu::instruction_sets()[0].name,
        auto: if chosen.is_some() { "opencl" } else { "cpu" },
    }
}

fn auto_mark(auto: bool) -> &'static str {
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
            auto_mark(camera.auto)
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
        if nodes.cameras.is_empty()
            && let Some(advice) = &nodes.no_camera
        {
            writeln!(out, "  {advice}")?;
        }
    }
    write_cameras(out, "Virtual cameras", &nodes.virtual_cameras)
}

fn write_platform(out: &mut String, platform: &Platform) -> std::fmt::Result {
    let Platform {
        name,
        vendor,
        version,
        devices,
    } = platform;
    let note = if devices.is_empty() {
        ": no devices"
    } else {
        ""
    };
    writeln!(out, "  {name} ({vendor}; {version}){note}")?;
    for tested in devices {
        write_device(out, tested)?;
    }
    Ok(())
}

fn write_device(out: &mut String, tested: &TestedDevice) -> std::fmt::Result {
    let TestedDevice {
        device,
        self_test,
        auto,
    } = tested;
    let image_support = if device.image_support { "yes" } else { "no" };
    writeln!(
        out,
        "    {}: {}{}",
        device.number,
        device.name,
        auto_mark(*auto)
    )?;
    writeln!(
        out,
        "       {}; {}; {}",
        device.kind, device.vendor, device.version
    )?;
    writeln!(
        out,
        "       image support: {image_support}; vector addition: {self_test}"
    )
}

fn text(listing: &Listing) -> Result<String, std::fmt::Error> {
    let mut out = String::new();
    write_video_nodes(&mut out, &listing.video)?;
    write_cameras(&mut out, "PipeWire cameras", &listing.pipewire_cameras)?;
    writeln!(
        out,
        "OpenCL platforms:{}",
        none_if(listing.opencl.is_empty())
    )?;
    for platform in &listing.opencl {
        write_platform(&mut out, platform)?;
    }
    write!(
        out,
        "CPU back end: {}{}",
        listing.cpu,
        auto_mark(listing.auto == "cpu")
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
