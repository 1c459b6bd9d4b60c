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
        let type_bits = handle.dev_type().unwrap_or(0);
        let kind = if type_bits & CL_DEVICE_TYPE_GPU != 0 {
            "GPU"
        } else if type_bits & CL_DEVICE_TYPE_CPU != 0 {
            "CPU"
        } else if type_bits & CL_DEVICE_TYPE_ACCELERATOR != 0 {
            "accelerator"
        } else {
            "other"
        };
        Self {
            number,
            name: handle.name().unwrap_or_default().trim().into(),
            vendor: handle.vendor().unwrap_or_default(),
            version: handle.version().unwrap_or_default(),
            kind,
            image_support: handle.image_support().unwrap_or(false),
            discrete: !handle.host_unified_memory().unwrap_or(false),
            handle,
        }
    }

    pub fn is_gpu(&self) -> bool {
        self.kind == "GPU"
    }

    fn rank(&self) -> Rank {
        match (self.is_gpu(), self.discrete) {
            (true, true) => Rank::DiscreteGpu,
            (true, false) => Rank::IntegratedGpu,
            (false, _) => Rank::Other,
        }
    }
}

/// The kinds of device, best first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    DiscreteGpu,
    IntegratedGpu,
    Other,
}

/// Every platform. None with no OpenCL library; a broken platform counts as an empty one.
pub fn platforms() -> Vec<Platform> {
    // The drivers are asked once. PoCL crashes when two threads make a process's first calls together, and
    // looking for another device after a hang must not call the driver that has hung.
    static PLATFORMS: OnceLock<Vec<Platform>> = OnceLock::new();
    PLATFORMS.get_or_init(ask_drivers).clone()
}

fn ask_drivers() -> Vec<Platform> {
    let mut platforms = Vec::new();
    let mut next_number = 0;
    for platform in opencl3::platform::get_platforms().unwrap_or_default() {
        let mut described = Platform {
            name: platform.name().unwrap_or_default(),
            vendor: platform.vendor().unwrap_or_default(),
            version: platform.version().unwrap_or_default(),
            devices: Vec::new(),
        };
        for id in platform.get_devices(CL_DEVICE_TYPE_ALL).unwrap_or_default() {
            described
                .devices
                .push(Device::describe(next_number, id.into()));
            next_number += 1;
        }
        platforms.push(described);
    }
    platforms
}

/// The best device that supports images. Of several that rank the same, it is the first.
pub fn best(platforms: &[Platform]) -> Option<&Device> {
    let usable = platforms
        .iter()
        .flat_map(|platform| &platform.devices)
        .filter(|device| device.image_support);
    usable.min_by_key(|device| device.rank())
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
