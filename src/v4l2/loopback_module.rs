//! The v4l2loopback kernel module: whether it is there, and the commands that load it.

use std::fs;
use std::path::Path;
use std::process::Command;

const MODULE_FOLDER: &str = "/sys/module/v4l2loopback";

/// Browsers list a device only if it is either a camera or an output at any one time.
pub const MODULE_OPTIONS: [&str; 2] = ["exclusive_caps=1", "card_label=softlens"];
pub const LOAD_MODULE: &str = "sudo modprobe v4l2loopback exclusive_caps=1 card_label=softlens";

/// The advice to load the module again.
pub fn reload_module() -> String {
    format!("load its module again: sudo modprobe -r v4l2loopback && {LOAD_MODULE}")
}

pub fn is_module_loaded() -> bool {
    Path::new(MODULE_FOLDER).exists()
}

/// Whether the module could be loaded.
pub fn is_module_installed() -> bool {
    // A user's PATH often lacks /sbin.
    for program in ["modinfo", "/sbin/modinfo"] {
        let output = Command::new(program).arg("v4l2loopback").output();
        if output.is_ok_and(|output| output.status.success()) {
            return true;
        }
    }
    false
}

/// `None` if the module is not loaded, or does not state its version.
pub fn module_version() -> Option<String> {
    let text = fs::read_to_string(Path::new(MODULE_FOLDER).join("version")).ok()?;
    Some(text.trim().to_owned())
}
