//! What the system knows about GPUs, and what their compilers need from it.

use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd;
use std::path::Path;

/// Each of these exists only while the kernel has a driver for some GPU.
const DRIVER_PATHS: [&str; 8] = [
    "/dev/dri",
    "/dev/nvidiactl",
    "/proc/driver/nvidia",
    "/dev/kfd",
    "/dev/dxg",
    "/dev/mali0",
    "/dev/galcore",
    "/dev/kgsl-3d0",
];

/// Whether the system has a driver for any GPU. This loads none of them.
pub fn has_driver() -> bool {
    DRIVER_PATHS.iter().any(|path| Path::new(path).exists())
}

/// Another path to a folder, with no character in it that would need quoting. It works until this is dropped.
pub struct FolderAlias {
    path: String,
    _open_folder: File,
}

impl FolderAlias {
    pub fn new(folder: &Path) -> io::Result<Self> {
        let open_folder = File::open(folder)?;
        // With the process's number and not `self`, the path also works in a compiler that is a child process.
        let path = format!(
            "/proc/{}/fd/{}",
            std::process::id(),
            open_folder.as_raw_fd()
        );
        Ok(Self {
            path,
            _open_folder: open_folder,
        })
    }

    /// It does not end with a separator.
    pub fn path(&self) -> &str {
        &self.path
    }
}

/// The PCI vendor number of each GPU, as text such as "0x8086". It may end with a line end.
pub fn vendor_numbers() -> Vec<String> {
    let Ok(cards) = fs::read_dir("/sys/class/drm") else {
        return Vec::new();
    };
    let mut numbers = Vec::new();
    for card in cards.flatten() {
        if let Ok(number) = fs::read_to_string(card.path().join("device/vendor")) {
            numbers.push(number);
        }
    }
    numbers
}
