//! Real kernel drivers, inside camera-vm: vivid at /dev/video0, v4l2loopback at /dev/video10 and 11.

mod capture;
mod capture_cards;
mod choice;
mod controls;
mod doctor;
mod multi_planar;
mod readers;
mod recovery;
mod setup;
#[path = "../support/mod.rs"]
mod support;
mod virtual_camera;

use support::{Folder, wait_until};

/// A folder, and drivers that no earlier test has left in any state.
fn fresh() -> Folder {
    fresh_with("", "")
}

/// As `fresh`, with more options for each of the two modules.
fn fresh_with(vivid_options: &str, loopback_options: &str) -> Folder {
    let folder = Folder::new();
    wait_until("the modules to be free", || {
        folder.shell("modprobe -ra vivid v4l2loopback").status == 0
    });
    folder
        .shell(&format!(
            "modprobe vivid {vivid_options} && modprobe v4l2loopback {loopback_options}"
        ))
        .ok();
    folder
}

fn run_the_manuals_camera_commands(folder: &Folder) {
    support::manual::furnish(folder);
    let lines = support::manual::commands("sh camera").concat();
    assert!(lines.len() >= 3);
    for line in lines {
        let run = folder.start_shell(&format!("exec {line}"));
        wait_until(&line, || folder.status()["state"] != "starting");
        run.stop(rustix::process::Signal::INT)
            .exits(0, "/dev/video0");
    }
}

#[test]
fn the_manuals_camera_commands_run_until_they_are_stopped() {
    run_the_manuals_camera_commands(&fresh());
}
