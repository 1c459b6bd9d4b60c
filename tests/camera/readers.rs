//! The camera goes off when the last reader has left, however that reader held the virtual camera.

use std::fs::File;

use rustix::process::Signal;

use crate::choice::as_nobody;
use crate::support::{Folder, Running, counts, wait_until};
use crate::virtual_camera::{reader, start};

const SERVICE: &str = "--size 320x180 --fps 5 -f none -o /dev/video10";

/// Two processes that share one open file, until a file named `done` appears.
fn sharing_holders(folder: &Folder) -> Running {
    let wait = "until test -e done; do sleep 0.2; done";
    let holders = folder.start_shell(&format!(
        "exec 3</dev/video10 4<&3; ({wait}) & touch held; wait"
    ));
    wait_until("the holders", || folder.path("held").exists());
    holders
}

#[test]
fn shared_and_separate_files_are_followed_across_a_restart() {
    let folder = crate::fresh();
    let first_run = start(&folder, SERVICE);
    let holders = sharing_holders(&folder);
    let own_files = [
        File::open("/dev/video10").unwrap(),
        File::open("/dev/video10").unwrap(),
    ];
    let call = reader(&folder);
    folder.wait_for_status("state", "running");
    first_run.stop(Signal::KILL);

    let run = start(&folder, SERVICE);
    folder.wait_for_status("state", "running");
    drop(own_files);
    folder.write("done", "");
    holders.wait().ok();
    // Thirty frames last longer than the camera lingers.
    let delivered = || counts(&folder.status())[1];
    let before = delivered();
    wait_until("the call to go on", || delivered() > before + 30);
    assert_eq!(run.said().matches("switching the camera on").count(), 1);
    drop(call);
    folder.wait_for_status("state", "idle");
}

#[test]
fn a_file_that_softlens_inherits_is_no_reader() {
    let folder = crate::fresh_with("", "devices=1");
    let mut run = folder.start_shell(&format!("exec softlens {SERVICE} 3</dev/video10"));
    run.wait_to_say("the camera is off");
    let call = reader(&folder);
    folder.wait_for_status("state", "running");
    drop(call);
    folder.wait_for_status("state", "idle");
}

#[test]
fn another_users_reader_is_followed_too() {
    for (devices, restarts) in [("devices=2", false), ("devices=1", true)] {
        let folder = crate::fresh_with("", devices);
        folder.shell("chmod 666 /dev/video*").ok();
        let start_service = || folder.start_shell(&as_nobody(&folder, SERVICE));
        let mut run = start_service();
        run.wait_to_say("the camera is off");
        let call = reader(&folder);
        run.wait_to_say("switching the camera on");
        if restarts {
            run.stop(Signal::KILL);
            run = start_service();
            run.wait_to_say("switching the camera on");
        }
        drop(call);
        wait_until("the camera to go off", || {
            run.said().matches("the camera is off").count() == 2
        });
    }
}
