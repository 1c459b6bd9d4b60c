//! `softlens doctor`: tries each part of the set-up.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::backend::opencl::{self, Context, OpenCl};
use crate::config::Settings;
use crate::error::{Error, Result};
use crate::ffmpeg::{Muxer, VideoEncoder};
use crate::sink;
use crate::source::Input;
use crate::source::camera::described::{Cause, Failure};
use crate::source::camera::{self, Selector, Trial};
use crate::v4l2::{self, LOAD_MODULE, Node};

/// Each GPU maker's PCI number and name, and what installs its OpenCL driver.
const VENDORS: [(&str, &str, &str); 3] = [
    ("0x10de", "NVIDIA", "sudo apt-get install nvidia-opencl-icd"),
    (
        "0x1002",
        "AMD",
        "sudo apt-get install mesa-opencl-icd, and set RUSTICL_ENABLE=radeonsi",
    ),
    ("0x8086", "Intel", "sudo apt-get install intel-opencl-icd"),
];

pub struct Finding {
    part: &'static str,
    outcome: Result<String>,
}

impl Finding {
    pub fn is_fault(&self) -> bool {
        self.outcome.is_err()
    }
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

fn opencl() -> Result<String> {
    let platforms = opencl::platforms();
    let best = opencl::best(&platforms);
    if let Some(device) = best {
        let tried =
            opencl::self_test(device).and_then(|()| OpenCl::new(Context::new(device)?.into()));
        tried.map_err(|error| {
            error
                .about(&device.name)
                .remedy("update its driver, or pass --backend cpu")
        })?;
        if device.is_gpu() {
            return Ok(device.name.clone());
        }
    }
    let cards = fs::read_dir("/sys/class/drm")
        .into_iter()
        .flatten()
        .flatten();
    let makers: Vec<String> = cards
        .flat_map(|card| fs::read_to_string(card.path().join("device/vendor")))
        .collect();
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
        .find(|(number, ..)| makers.iter().any(|maker| maker.trim() == *number));
    let mut lines = Vec::new();
    if let Some((_, maker, install)) = present {
        lines.push(format!(
            "filters run on the CPU, since the {maker} GPU has no OpenCL driver"
        ));
        lines.push(format!("to use the GPU: {install}"));
    } else {
        lines.push("no GPU, so filters run on the CPU".into());
        lines.extend(
            VENDORS
                .iter()
                .map(|(_, maker, install)| format!("for {maker}: {install}")),
        );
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
    let named = |variable| {
        std::env::var(variable)
            .ok()
            .filter(|name: &String| !name.is_empty())
    };
    let on_wayland = named("WAYLAND_DISPLAY").filter(|name| {
        let folder = crate::user_files::named_by("XDG_RUNTIME_DIR").unwrap_or_default();
        std::os::unix::net::UnixStream::connect(folder.join(name)).is_ok()
    });
    on_wayland
        .map(|name| format!("Wayland, {name}"))
        .map_or_else(
            || {
                sink::check_x11()?;
                Ok(format!("X11, {}", named("DISPLAY").unwrap_or_default()))
            },
            Ok,
        )
}

fn ffmpeg() -> Result<String> {
    let version_of = |program: &str| {
        let ran = Command::new(program)
            .arg("-version")
            .output()
            .ok()
            .filter(|ran| ran.status.success());
        let ran = ran.ok_or_else(|| {
            Error::new(format!(
                "{program} is not installed, so MP4, MKV and WebM cannot be used"
            ))
            .remedy("sudo apt-get install ffmpeg")
        })?;
        let text = String::from_utf8_lossy(&ran.stdout);
        Ok::<_, Error>(
            text.split_whitespace()
                .take(3)
                .collect::<Vec<_>>()
                .join(" "),
        )
    };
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
    let is_installed = ["modinfo", "/sbin/modinfo"].iter().any(|program| {
        Command::new(program)
            .arg("v4l2loopback")
            .output()
            .is_ok_and(|ran| ran.status.success())
    });
    let install = if is_installed {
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
    let version =
        fs::read_to_string(Path::new("/sys/module/v4l2loopback/version")).unwrap_or_default();
    Ok(format!(
        "{} ({}), v4l2loopback {}",
        path.display(),
        node.identity.name,
        version.trim()
    ))
}

pub fn examine() -> Vec<Finding> {
    let settings = Settings::load(&[]);
    let config = settings.as_ref().map_err(Error::clone).map(|settings| {
        settings
            .config
            .as_ref()
            .map_or("none, so the defaults apply".into(), |path| {
                path.display().to_string()
            })
    });
    let outcomes = [
        ("config", config),
        ("camera", camera(settings.as_ref().ok())),
        ("OpenCL", opencl()),
        ("display", display()),
        ("ffmpeg", ffmpeg()),
        ("virtual camera", loopback()),
    ];
    outcomes
        .map(|(part, outcome)| Finding { part, outcome })
        .into()
}

pub fn text(findings: &[Finding]) -> String {
    let line = |Finding { part, outcome }: &Finding| {
        let (verdict, text) = outcome.as_ref().map_or_else(
            |error| ("FAULT", error.to_string()),
            |text| ("ok", text.clone()),
        );
        format!("{verdict:<6}{part}: {}", text.replace('\n', "\n      "))
    };
    findings.iter().map(line).collect::<Vec<_>>().join("\n")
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
