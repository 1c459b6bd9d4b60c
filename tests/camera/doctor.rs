//! `softlens doctor` on a machine with cameras.

use crate::support::{Folder, wait_until};
use crate::virtual_camera;

#[track_caller]
fn assert_healthy(folder: &Folder, user: &str) {
    let said = folder
        .shell("mkdir -p none; OCL_ICD_VENDORS=none softlens doctor")
        .text();
    let busy = format!("ok    camera: /dev/video0 is in use by {user}");
    for line in [&busy, "ok    OpenCL", "ok    virtual camera: /dev/video10"] {
        assert!(said.contains(line), "{said}");
    }
}

#[test]
fn a_call_in_progress_is_healthy() {
    let folder = crate::fresh();
    let service = virtual_camera::start(&folder, "--size 320x180 --fps 5 -f none -o virtual");
    let call = virtual_camera::reader(&folder);
    folder.wait_for_status("state", "running");
    assert_healthy(&folder, "softlens");
    drop(call);
    drop(service);

    let _direct_call = folder.start_shell("exec v4l2-ctl --stream-mmap --stream-to frames");
    wait_until("the call", || folder.length("frames") > 0);
    assert_healthy(&folder, "v4l2-ctl");
}
