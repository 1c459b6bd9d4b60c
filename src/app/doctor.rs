//! `softlens doctor`: tries each part of the set-up.

use std::path::Path;
use std::process::Command;

use crate::backend::opencl::{self, Context, OpenCl};
use crate::config::Settings;
use crate::error::{Error, Result};
use crate::ffmpeg::{Muxer, VideoEncoder};
use crate::os;
use crate::os::sockets::LocalStream;
use crate::sink;
use crate::source::Input;
use crate::source::camera::described::{Cause, Failure};
use crate::source::camera::{self, Selector, Trial};
use crate::v4l2::{self, LOAD_MODULE, Node};

/// A maker of GPUs.
struct Vendor {
    pci_number: &'static str,
    name: &'static str,
    /// How to install its OpenCL driver.
    install: &'static str,
}

const VENDORS: [Vendor; 3] = [
    Vendor {
        pci_number: "0x10de",
        name: "NVIDIA",
        install: "sudo apt-get install nvidia-opencl-icd",
    },
    Vendor {
        pci_number: "0x1002",
        name: "AMD",
        install: "sudo apt-get install mesa-opencl-icd, and set RUSTICL_ENABLE=radeonsi",
    },
    Vendor {
        pci_number: "0x8086",
        name: "Intel",
        install: "sudo apt-get install intel-opencl-icd",
    },
];

/// What came of trying one part of the set-up.
pub struct Finding {
    part: &'static str,
    outcome: Result<String>,
}

impl Finding {
    fn new(part: &'static str, outcome: Result<String>) -> Self {
        Self { part, outcome }
    }

    fn text(&self) -> String {
        let verdict = if self.is_fault() { "FAULT" } else { "ok" };
        let details = match &self.outcome {
            Ok(text) => text.clone(),
            Err(error) => error.to_string(),
        };
        format!(
            "{verdict:<6}{}: {}",
            self.part,
            details.replace('\n', "\n      ")
        )
    }

    pub fn is_fault(&self) -> bool {
        self.outcome.is_err()
    }
}

fn config(settings: &Result<Settings>) -> Result<String> {
    let settings = settings.as_ref().map_err(Error::clone)?;
    Ok(match &settings.config {
        Some(path) => path.display().to_string(),
        None => "none, so the defaults apply".into(),
    })
}

fn camera(settings: Option<&Settings>) -> Result<String> {
    let selector = match settings.map(|settings| &settings.feed.input) {
        Some(Input::Camera(selector)) => selector,
        _ => &Selector::First,
    };
    let wanted = settings
        .map(|settings| settings.feed.wanted.clone())
        .unwrap_or_default();
    Ok(match camera::try_out(selector, &wanted)? {
        Trial::Works(stream) => format!("{} at {} fps", stream.description, stream.rate),
        Trial::InUse(busy) => in_use(busy),
    })
}

/// A device that a call or the service is using is at work, which is no fault.
fn in_use(busy: Error) -> String {
    busy.remedy("it was not tried; to try it too, run this again when it is free")
        .to_string()
}

fn try_device(device: &opencl::Device) -> Result<()> {
    opencl::self_test(device)?;
    OpenCl::new(Context::new(device)?.into())?;
    Ok(())
}

fn opencl() -> Result<String> {
    let platforms = opencl::platforms();
    let best = opencl::best(&platforms);
    if let Some(device) = best {
        try_device(device).map_err(|error| {
            error
                .about(&device.name)
                .remedy("update its driver, or pass --backend cpu")
        })?;
        if device.is_gpu() {
            return Ok(device.name.clone());
        }
    }
    let makers = os::gpu::vendor_numbers();
    Ok(without_gpu_driver(
        &makers,
        best.map(|device| device.name.as_str()),
    ))
}

/// The CPU runs every built-in filter, so a driver is only a hint. `makers` are the PCI numbers of the
/// machine's GPUs, and `other_device` is an OpenCL device that is no GPU.
fn without_gpu_driver(makers: &[String], other_device: Option<&str>) -> String {
    let present = VENDORS
        .iter()
        .find(|vendor| makers.iter().any(|maker| maker.trim() == vendor.pci_number));
    let mut lines = Vec::new();
    if let Some(Vendor { name, install, .. }) = present {
        lines.push(format!(
            "filters run on the CPU, since the {name} GPU has no OpenCL driver"
        ));
        lines.push(format!("to use the GPU: {install}"));
    } else {
        lines.push("no GPU, so filters run on the CPU".into());
        for Vendor { name, install, .. } in &VENDORS {
            lines.push(format!("for {name}: {install}"));
        }
    }
    lines.push(match other_device {
        Some(name) => format!("your own kernels run on {name}"),
        None => "for your own kernels with no GPU: sudo apt-get install pocl-opencl-icd".into(),
    });
    lines.join("\n  ")
}

fn display() -> Result<String> {
    if !sink::display_is_set() {
        return Err(Error::new("there is none, so -o window cannot work")
            .remedy("run in a desktop session, or: export DISPLAY=:0"));
    }
    if let Some(name) = live_wayland_display() {
        return Ok(format!("Wayland, {name}"));
    }
    sink::check_x11()?;
    let name = std::env::var("DISPLAY").unwrap_or_default();
    Ok(format!("X11, {name}"))
}

/// The name of the Wayland display, if one is set and it accepts a connection.
fn live_wayland_display() -> Option<String> {
    let name = std::env::var("WAYLAND_DISPLAY").ok()?;
    if name.is_empty() {
        return None;
    }
    let folder = crate::user_files::named_by("XDG_RUNTIME_DIR").unwrap_or_default();
    LocalStream::connect(folder.join(&name)).ok()?;
    Some(name)
}

/// The first words that one of ffmpeg's programs says of itself, as in "ffmpeg version 6.1".
fn version_of(program: &str) -> Result<String> {
    let output = match Command::new(program).arg("-version").output() {
        Ok(output) if output.status.success() => output,
        _ => {
            let message =
                format!("{program} is not installed, so MP4, MKV and WebM cannot be used");
            return Err(Error::new(message).remedy("sudo apt-get install ffmpeg"));
        }
    };
    let text = String::from_utf8_lossy(&output.stdout);
    let words: Vec<&str> = text.split_whitespace().take(3).collect();
    Ok(words.join(" "))
}

fn ffmpeg() -> Result<String> {
    let mut text = version_of("ffmpeg")?;
    version_of("ffprobe")?;
    for extension in ["mp4", "webm"] {
        let muxer = Muxer::for_extension(extension).expect("both are written");
        let encoder = VideoEncoder::find(muxer, &format!("write {}", muxer.title()))?;
        text += &format!("; {} by {}", muxer.title(), encoder.name());
    }
    Ok(text)
}

fn loopback() -> Result<String> {
    let mut first_fault = None;
    for path in v4l2::node_paths()
        .iter()
        .filter(|path| v4l2::is_loopback(path))
    {
        match loopback_device(path) {
            Ok(text) => return Ok(text),
            Err(fault) => first_fault = first_fault.or(Some(fault)),
        }
    }
    Err(first_fault.unwrap_or_else(no_loopback))
}

fn no_loopback() -> Error {
    let install = if v4l2::is_module_installed() {
        ""
    } else {
        "sudo apt-get install v4l2loopback-dkms && "
    };
    Error::new("v4l2loopback is not loaded").remedy(format!("{install}{LOAD_MODULE}"))
}

fn loopback_device(path: &Path) -> Result<String> {
    let node = match Node::open(path) {
        Err(Failure {
            cause: Cause::Busy,
            error,
        }) => return Ok(in_use(error)),
        opened => opened?,
    };
    if node.lacks_exclusive_caps() {
        return Err(
            Error::new(format!("browsers will not list {}", path.display()))
                .remedy(v4l2::reload_module()),
        );
    }
    let version = v4l2::module_version().unwrap_or_default();
    Ok(format!(
        "{} ({}), v4l2loopback {}",
        path.display(),
        node.identity.name,
        version
    ))
}

/// The loopback serves every application, so a lack of PipeWire is no fault.
fn pipewire() -> String {
    match crate::pipewire::check() {
        Ok(version) => format!("version {version}"),
        Err(error) => error
            .about("-i pipewire and -o pipewire cannot be used")
            .to_string(),
    }
}

pub fn examine() -> Vec<Finding> {
    let settings = Settings::load(&[]);
    vec![
        Finding::new("config", config(&settings)),
        Finding::new("camera", camera(settings.as_ref().ok())),
        Finding::new("OpenCL", opencl()),
        Finding::new("display", display()),
        Finding::new("ffmpeg", ffmpeg()),
        Finding::new("virtual camera", loopback()),
        Finding::new("PipeWire", Ok(pipewire())),
    ]
}

pub fn text(findings: &[Finding]) -> String {
    let lines: Vec<String> = findings.iter().map(Finding::text).collect();
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gpu_without_a_driver_gets_the_hint_for_its_maker() {
        let text = without_gpu_driver(&["0x8086\n".into()], None);
        assert!(
            text.contains("intel-opencl-icd") && !text.contains("nvidia"),
            "{text}"
        );
    }
}
