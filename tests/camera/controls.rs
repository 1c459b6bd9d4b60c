//! The camera's own controls, pausing, and changing to another camera.

use rustix::process::Signal;

use crate::capture::assert_bars;
use crate::recovery::{plug, wait_for_frames};
use crate::support::pipewire::{PipeWire, wait_for_node};
use crate::support::{Folder, counts, wait_until};
use crate::virtual_camera::{self, has_camera_open};

const SMALL: &str = "--size 320x180 --fps 10 -f none";

/// A control's value as v4l2-ctl reads it.
fn value(folder: &Folder, device: u32, name: &str) -> String {
    let said = folder
        .shell(&format!("v4l2-ctl -d{device} -C {name}"))
        .ok()
        .text();
    said.split_whitespace().nth(1).unwrap().into()
}

#[test]
fn controls_have_v4l2_ctls_names_and_bad_values_change_nothing() {
    let folder = crate::fresh();
    let _run = folder.start(&format!("{SMALL} -o null"));
    wait_for_frames(&folder);
    let listed = folder.run("ctl camera").ok().text();
    let theirs = folder.shell("v4l2-ctl -l").text();
    for line in theirs.lines().filter(|line| {
        ["(int)", "(bool)", "(menu)"]
            .iter()
            .any(|kind| line.contains(kind))
    }) {
        let name = line.split_whitespace().next().unwrap();
        assert!(
            listed
                .lines()
                .any(|ours| ours.starts_with(&format!("{name} "))),
            "{name}: {listed}"
        );
    }
    assert!(
        listed.contains("0 to 255; default 128") && listed.contains("0: 75% Colorbar"),
        "{listed}"
    );

    for (values, cause) in [
        ("brightness=9 contrast=256", "it takes 0 to 255"),
        ("brightness=9 contrst=1", "did you mean 'contrast'"),
        (
            "brightness=9 horizontal_flip=on gain=5",
            "gain is automatic now",
        ),
        ("test_pattern=stripes", "75% Colorbar"),
    ] {
        folder.run(&format!("ctl camera {values}")).exits(2, cause);
        assert_eq!(
            [
                value(&folder, 0, "brightness"),
                value(&folder, 0, "horizontal_flip")
            ],
            ["128", "0"]
        );
    }
    folder
        .run("ctl camera Hue=-20 'test_pattern=100% colorbar'")
        .ok();
    assert_eq!(
        [value(&folder, 0, "hue"), value(&folder, 0, "test_pattern")],
        ["-20", "1"]
    );
    folder.run("ctl camera --reset").ok();
    assert_eq!(value(&folder, 0, "hue"), "0");
}

#[test]
fn controls_come_back_after_a_replug_and_a_restart_with_modes_first() {
    let folder = crate::fresh();
    folder.write(
        "softlens/config.toml",
        "[camera]\nbrightness = 90\nsaturation = 50\n",
    );
    let arguments = format!("{SMALL} -o null");
    let run = folder.start(&arguments);
    wait_for_frames(&folder);
    // In the order of their names, the value would come before its mode.
    folder
        .run("ctl camera gain=33 gain_automatic=off brightness=70")
        .ok();
    let values = || {
        ["gain_automatic", "gain", "brightness", "saturation"].map(|name| value(&folder, 0, name))
    };

    plug(false);
    folder.wait_for_status("state", "waiting");
    plug(true);
    wait_for_frames(&folder);
    assert_eq!(values(), ["0", "33", "70", "50"]);

    run.stop(Signal::TERM).ok();
    plug(false);
    plug(true);
    let _run = folder.start(&arguments);
    wait_for_frames(&folder);
    assert_eq!(values(), ["0", "33", "70", "50"]);

    folder.write("softlens/config.toml", "[camera]\nbrightness = 91\n");
    wait_until("the new config", || value(&folder, 0, "brightness") == "91");
}

#[test]
fn each_of_two_cameras_keeps_its_own_controls_and_a_service_its_camera() {
    let folder = crate::fresh_with(
        "n_devs=2 node_types=1,1 num_inputs=1,1 input_types=0,0 vid_cap_nr=0,1",
        "",
    );
    let arguments = format!("--daemon {SMALL} -o null");
    let run = folder.start(&arguments);
    wait_for_frames(&folder);
    folder.run("ctl camera brightness=70").ok();
    assert!(
        folder
            .run("ctl input")
            .text()
            .contains("/dev/video0  (vivid)  [in use]\n/dev/video1")
    );
    folder
        .run("ctl input /dev/video7")
        .exits(1, "there is no /dev/video7");
    folder.run("ctl input /dev/video1").ok();
    wait_until("the first camera to be free", || !has_camera_open(&run));
    wait_for_frames(&folder);
    assert_eq!(value(&folder, 1, "brightness"), "128");

    run.stop(Signal::TERM).ok();
    let _run = folder.start(&arguments);
    assert_eq!(folder.status()["camera"]["path"], "/dev/video1");
}

#[test]
fn a_pause_closes_the_camera_and_the_call_goes_on() {
    let folder = crate::fresh();
    let arguments = format!("--daemon {SMALL} -o virtual");
    let run = virtual_camera::start(&folder, &arguments);
    let call = folder.start_shell("exec v4l2-ctl -d10 --stream-mmap --stream-to frames");
    wait_for_frames(&folder);
    assert!(
        folder.status()["readers"][0]
            .to_string()
            .contains("v4l2-ctl")
    );
    let wait_for_cards = || {
        let length = folder.length("frames");
        wait_until("cards", || {
            folder.length("frames") > length + 12 * 320 * 180 * 2
        });
        let frames = folder.read("frames");
        let last = frames.chunks_exact(320 * 180 * 2).last().unwrap();
        assert_eq!(last[0], 45);
    };

    folder.run("ctl pause").ok();
    assert!(!has_camera_open(&run));
    wait_for_cards();
    run.stop(Signal::TERM).ok();
    drop(call);

    let run = virtual_camera::start(&folder, &arguments);
    let _call = folder.start_shell("exec v4l2-ctl -d10 --stream-mmap --stream-to frames");
    folder.shell(": > frames");
    wait_for_cards();
    assert!(!has_camera_open(&run) && counts(&folder.status())[0] == 0);
    folder.run("ctl resume").ok();
    wait_for_frames(&folder);
}

#[test]
fn two_programs_share_a_camera_through_pipewire_and_its_controls_work() {
    let folder = crate::fresh();
    let _server = PipeWire::start(&folder);
    wait_for_node(&folder, "v4l2_input");
    let _first = folder.start(&format!("-i pipewire {SMALL} -o null"));
    wait_for_frames(&folder);
    // It asks for another size, and gets the one that is in use.
    folder
        .run("-i pipewire:vivid --size 640x360 -f none --frames 3 -o shared.png")
        .exits(0, "320x180");
    assert_bars(&folder.decode("shared.png", "rgb24"), 320, 180, None);
    folder.run("-i /dev/video0 -o null").exits(1, "-i pipewire");

    folder.run("ctl camera brightness=70").ok();
    assert_eq!(value(&folder, 0, "brightness"), "70");
}
