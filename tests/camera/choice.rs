//! Which of several nodes is taken.

use crate::support::{Folder, SOFTLENS};

/// Runs the program as a user who owns none of the devices.
pub fn as_nobody(folder: &Folder, arguments: &str) -> String {
    folder
        .shell(&format!(
            "test -e /run/softlens || cp {SOFTLENS} /run; chmod 777 ."
        ))
        .ok();
    format!("exec setpriv --reuid 65534 --regid 65534 --clear-groups /run/softlens {arguments}")
}

#[test]
fn a_camera_outranks_a_card_and_a_locked_node() {
    // A capture card and its metadata, then two cameras.
    let options = "n_devs=3 node_types=0x20001,1,1 num_inputs=1,1,1 input_types=2,0,0 vid_cap_nr=0,2,3 meta_cap_nr=1";
    let folder = crate::fresh_with(options, "");
    let frame = "--size 320x180 --frames 1 -o null";
    folder.run(frame).exits(0, "/dev/video2 (vivid)");
    folder
        .run(&format!("-i /dev/video1 {frame}"))
        .exits(1, "does not capture video");

    folder.shell("chmod 666 /dev/video[03]").ok();
    for input in ["camera", "camera:vivid"] {
        folder
            .shell(&as_nobody(&folder, &format!("-i {input} {frame}")))
            .exits(0, "/dev/video3 (vivid)");
    }
    let listing = folder
        .shell(&as_nobody(&folder, "devices --json"))
        .ok()
        .json();
    let cameras = listing["cameras"].as_array().unwrap();
    let kinds: Vec<_> = cameras
        .iter()
        .map(|camera| camera["kind"].as_str().unwrap())
        .collect();
    assert_eq!(kinds, ["capture-card", "unopened", "unopened", "colour"]);
    assert!(
        cameras
            .iter()
            .all(|camera| camera["auto"] == (camera["path"] == "/dev/video3"))
    );
}
