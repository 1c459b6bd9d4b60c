//! `softlens doctor`: tries each part of the set-up.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use crate::backend::opencl::{self, Context, OpenCl};
use crate::config::Settings;
use crate::error::{Error, Result};
use crate::frame::{Memory, Pool};
use crate::sink;
use crate::source::camera::{self, Selector};
use crate::source::{Input, Next};
use crate::v4l2::{self, LOAD_MODULE, Node};

const CAMERA_PATIENCE: Duration = Duration::from_secs(5);
/// Each GPU maker's PCI number and name, and what installs its OpenCL driver.
const VENDORS: [(&str, &str, &str); 3] = [
    ("0x10de", "NVIDIA", "sudo apt-get install nvidia-opencl-icd"),
    ("0x1002", "AMD", "sudo apt-get install mesa-opencl-icd, and set RUSTICL_ENABLE=radeonsi"),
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
    let wanted = settings.map(|settings| settings.feed.wanted.clone()).unwrap_or_default();
    let mut camera = camera::start(camera::find(selector)?, &wanted)?;
    let (pool, start) = (Pool::new(&Memory::default()), Instant::now());
    while start.elapsed() < CAMERA_PATIENCE {
        if let Next::Frame(_) = camera.next(&pool)? {
            return Ok(format!("{} at {} fps", camera.stream().description, camera.stream().rate));
        }
    }
    Err(Error::new(format!("{} sends no frames", camera.stream().description))
        .remedy("check its privacy switch, or plug it in again"))
}

fn opencl() -> Result<String> {
    let platforms = opencl::platforms();
    let best = opencl::best(&platforms);
    if let Some(device) = best {
        let tried = opencl::self_test(device).and_then(|()| OpenCl::new(Context::new(device)?.into()));
        tried
            .map_err(|error| error.about(&device.name).remedy("update its driver, or pass --backend cpu"))?;
        if device.is_gpu() {
            return Ok(device.name.clone());
        }
    }
    let cards = fs::read_dir("/sys/class/drm").into_iter().flatten().flatten();
    let makers: Vec<String> =
        cards.flat_map(|card| fs::read_to_string(card.path().join("device/vendor"))).collect();
    if let Some((_, maker, install)) =
        VENDORS.iter().find(|vendor| makers.iter().any(|maker| maker.trim() == vendor.0))
    {
        return Err(Error::new(format!("the {maker} GPU has no OpenCL driver, so filters run on the CPU"))
            .remedy(*install));
    }
    let mut text = "no GPU, so filters run on the CPU".to_owned();
    VENDORS.iter().for_each(|(_, maker, install)| text += &format!("\n  for {maker}: {install}"));
    Ok(text
        + &best.map_or(
            "\n  for your own kernels with no GPU: sudo apt-get install pocl-opencl-icd".into(),
            |device| format!("\n  your own kernels run on {}", device.name),
        ))
}

fn display() -> Result<String> {
    if !sink::display_is_set() {
        return Err(Error::new("there is none, so -o window cannot work")
            .remedy("run in a desktop session, or: export DISPLAY=:0"));
    }
    let named = |variable| std::env::var(variable).ok().filter(|name: &String| !name.is_empty());
    let on_wayland = named("WAYLAND_DISPLAY").filter(|name| {
        let folder = crate::user_files::named_by("XDG_RUNTIME_DIR").unwrap_or_default();
        std::os::unix::net::UnixStream::connect(folder.join(name)).is_ok()
    });
    on_wayland.map(|name| format!("Wayland, {name}")).map_or_else(
        || {
            x11rb::connect(None).map_err(|error| {
                Error::new(format!("cannot connect: {error}")).remedy("check DISPLAY and XAUTHORITY")
            })?;
            x11_dl::xcursor::Xcursor::open().map_err(|error| {
                Error::new(error.to_string()).remedy("sudo apt-get install libx11-6 libxcursor1")
            })?;
            Ok(format!("X11, {}", named("DISPLAY").unwrap_or_default()))
        },
        Ok,
    )
}

fn ffmpeg() -> Result<String> {
    let ran = Command::new("ffmpeg").arg("-version").output().ok().filter(|ran| ran.status.success());
    let missing = || {
        Error::new("it is not installed, so MP4, MKV and WebM cannot be used")
            .remedy("sudo apt-get install ffmpeg")
    };
    let text = String::from_utf8_lossy(&ran.ok_or_else(missing)?.stdout).into_owned();
    Ok(text.split_whitespace().take(3).collect::<Vec<_>>().join(" "))
}

fn loopback() -> Result<String> {
    let Some(path) = v4l2::node_paths().into_iter().find(|path| v4l2::is_loopback(path)) else {
        let is_installed = ["modinfo", "/sbin/modinfo"].iter().any(|program| {
            Command::new(program).arg("v4l2loopback").output().is_ok_and(|ran| ran.status.success())
        });
        let install = if is_installed { "" } else { "sudo apt-get install v4l2loopback-dkms && " };
        return Err(Error::new("v4l2loopback is not loaded").remedy(format!("{install}{LOAD_MODULE}")));
    };
    let node = Node::open(&path)?;
    if node.lacks_exclusive_caps() {
        return Err(
            Error::new(format!("browsers will not list {}", path.display())).remedy(v4l2::reload_module())
        );
    }
    let version = fs::read_to_string(Path::new("/sys/module/v4l2loopback/version")).unwrap_or_default();
    Ok(format!("{} ({}), v4l2loopback {}", path.display(), node.identity.name, version.trim()))
}

pub fn examine() -> Vec<Finding> {
    let settings = Settings::load(&[]);
    let config = settings.as_ref().map_err(Error::clone).map(|settings| {
        settings
            .config
            .as_ref()
            .map_or("none, so the defaults apply".into(), |path| path.display().to_string())
    });
    let outcomes = [
        ("config", config),
        ("camera", camera(settings.as_ref().ok())),
        ("OpenCL", opencl()),
        ("display", display()),
        ("ffmpeg", ffmpeg()),
        ("virtual camera", loopback()),
    ];
    outcomes.map(|(part, outcome)| Finding { part, outcome }).into()
}

pub fn text(findings: &[Finding]) -> String {
    let line = |Finding { part, outcome }: &Finding| {
        let (verdict, text) =
            outcome.as_ref().map_or_else(|error| ("FAULT", error.to_string()), |text| ("ok", text.clone()));
        format!("{verdict:<6}{part}: {}", text.replace('\n', "\n      "))
    };
    findings.iter().map(line).collect::<Vec<_>>().join("\n")
}
