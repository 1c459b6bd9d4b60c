//! Finding OpenCL platforms and devices, and choosing among them.

use std::sync::OnceLock;

use opencl3::device::{
    CL_DEVICE_TYPE_ACCELERATOR, CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_GPU,
};
use serde::Serialize;

use crate::error::{Error, Result};
use crate::os;

/// The environment variables that point the OpenCL loader at particular drivers.
const LOADER_VARIABLES: [&str; 4] = [
    "OCL_ICD_VENDORS",
    "OCL_ICD_FILENAMES",
    "OPENCL_VENDOR_PATH",
    "OPENCL_DYLIB_PATH",
];

#[derive(Clone, Debug, Serialize)]
pub struct Platform {
    pub name: String,
    pub vendor: String,
    pub version: String,
    pub devices: Vec<Device>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Device {
    /// What `--device` takes. Numbers run on from one platform to the next.
    pub number: usize,
    pub name: String,
    pub vendor: String,
    pub version: String,
    #[serde(rename = "type")]
    pub kind: &'static str,
    pub image_support: bool,
    /// A GPU with memory of its own.
    #[serde(skip)]
    discrete: bool,
    #[serde(skip)]
    pub(super) handle: opencl3::device::Device,
}

impl Device {
    fn describe(number: usize, handle: opencl3::device::Device) -> Self {
        let kinds = [
            (CL_DEVICE_TYPE_GPU, "GPU"),
            (CL_DEVICE_TYPE_CPU, "CPU"),
            (CL_DEVICE_TYPE_ACCELERATOR, "accelerator"),
        ];
        let bits = handle.dev_type().unwrap_or(0);
        Self {
            number,
            name: handle.name().unwrap_or_default().trim().into(),
            vendor: handle.vendor().unwrap_or_default(),
            version: handle.version().unwrap_or_default(),
            kind: kinds
                .iter()
                .find(|(bit, _)| bits & bit != 0)
                .map_or("other", |kind| kind.1),
            image_support: handle.image_support().unwrap_or(false),
            discrete: !handle.host_unified_memory().unwrap_or(false),
            handle,
        }
    }

    pub fn is_gpu(&self) -> bool {
        self.kind == "GPU"
    }
}

/// Every platform. None with no OpenCL library; a broken platform counts as an empty one.
pub fn platforms() -> Vec<Platform> {
    // The drivers are asked once. PoCL crashes when two threads make a process's first calls together, and
    // looking for another device after a hang must not call the driver that has hung.
    static PLATFORMS: OnceLock<Vec<Platform>> = OnceLock::new();
    PLATFORMS.get_or_init(ask_drivers).clone()
}

fn ask_drivers() -> Vec<Platform> {
    let mut numbers = 0..;
    let describe = |platform: opencl3::platform::Platform| Platform {
        name: platform.name().unwrap_or_default(),
        vendor: platform.vendor().unwrap_or_default(),
        version: platform.version().unwrap_or_default(),
        devices: (platform
            .get_devices(CL_DEVICE_TYPE_ALL)
            .unwrap_or_default()
            .into_iter()
            .zip(&mut numbers))
        .map(|(id, number)| Device::describe(number, id.into()))
        .collect(),
    };
    opencl3::platform::get_platforms()
        .unwrap_or_default()
        .into_iter()
        .map(describe)
        .collect()
}

/// The first of the devices with images that are best: a discrete GPU, then any GPU, then the rest.
pub fn best(platforms: &[Platform]) -> Option<&Device> {
    let usable = platforms
        .iter()
        .flat_map(|platform| &platform.devices)
        .filter(|device| device.image_support);
    usable.min_by_key(|device| (!device.is_gpu(), !(device.is_gpu() && device.discrete)))
}

/// Whether the best device is a GPU. This loads every OpenCL driver.
pub fn has_gpu() -> bool {
    best(&platforms()).is_some_and(Device::is_gpu)
}

/// The device with that number or with that text in its name; the best one if none is named.
pub fn find(platforms: &[Platform], wanted: Option<&str>) -> Result<Device> {
    let Some(wanted) = wanted else {
        return best(platforms).cloned().ok_or_else(|| {
            Error::new("there is no OpenCL device with image support").remedy(
                "install your GPU's driver (nvidia-opencl-icd, intel-opencl-icd, or mesa-opencl-icd with \
                 RUSTICL_ENABLE set), or pocl-opencl-icd for the CPU; or pass --backend cpu",
            )
        });
    };
    let matches = |device: &&Device| match wanted.parse::<usize>() {
        Ok(number) => device.number == number,
        Err(_) => device.name.to_lowercase().contains(&wanted.to_lowercase()),
    };
    platforms
        .iter()
        .flat_map(|platform| &platform.devices)
        .find(matches)
        .cloned()
        .ok_or_else(|| {
            Error::new(format!("there is no OpenCL device '{wanted}'"))
                .remedy("list them with: softlens devices")
        })
}

/// False if the system has no GPU driver, unless the user has pointed the OpenCL loader at one.
///
/// Asking OpenCL instead would load every installed driver, and PoCL alone takes 60 MB.
pub fn may_have_gpu() -> bool {
    let is_set = |name: &&str| std::env::var_os(name).is_some();
    os::gpu::has_driver() || LOADER_VARIABLES.iter().any(is_set)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn platform(devices: &[(usize, &'static str, bool)]) -> Platform {
        let device = |&(number, kind, image_support)| Device {
            number,
            name: format!("Example {kind}"),
            vendor: String::new(),
            version: String::new(),
            kind,
            image_support,
            discrete: false,
            handle: opencl3::device::Device::new(std::ptr::null_mut()),
        };
        Platform {
            name: String::new(),
            vendor: String::new(),
            version: String::new(),
            devices: devices.iter().map(device).collect(),
        }
    }

    #[test]
    fn earlier_platforms_do_not_hide_the_gpu() {
        let all = [
            platform(&[]),
            platform(&[(0, "CPU", true), (1, "GPU", false)]),
            platform(&[(2, "GPU", true)]),
        ];
        assert_eq!(find(&all, None).unwrap().number, 2);
        assert_eq!(find(&all[..2], None).unwrap().number, 0);
        assert_eq!(find(&all, Some("cpu")).unwrap().number, 0);
        assert!(find(&all[..1], None).is_err() && find(&all, Some("3")).is_err());
    }
}
