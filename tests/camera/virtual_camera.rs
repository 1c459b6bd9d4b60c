//! The virtual camera, as applications see it.

use std::fs::{self, File};
use std::thread::sleep;
use std::time::Duration;

use rustix::process::Signal;

use crate::capture::assert_bars;
use crate::support::{Folder, MODEL, Running, counts, wait_until};

/// Limited-range YUYV of the placeholder's gray.
const PLACEHOLDER: [u8; 2] = [57, 128];

#[track_caller]
pub fn start(folder: &Folder, arguments: &str) -> Running {
    let mut run = folder.start(arguments);
    run.wait_to_say("virtual camera /dev/video");
    run
}

/// The frames that v4l2-ctl reads from /dev/video10.
#[track_caller]
fn read(folder: &Folder, options: &str) -> Vec<u8> {
    folder
        .shell(&format!(
            "v4l2-ctl -d10 --stream-mmap {options} --stream-to frames"
        ))
        .ok();
    folder.read("frames")
}

pub fn reader(folder: &Folder) -> Running {
    folder.start_shell("exec v4l2-ctl -d10 --stream-mmap")
}

pub fn has_camera_open(run: &Running) -> bool {
    let mut descriptors = fs::read_dir(format!("/proc/{}/fd", run.child.id()))
        .unwrap()
        .flatten();
    descriptors.any(|descriptor| {
        fs::read_link(descriptor.path()).is_ok_and(|path| path.ends_with("video0"))
    })
}

#[test]
fn ffmpeg_and_v4l2_ctl_read_the_filtered_camera() {
    let folder = crate::fresh();
    let run = start(
        &folder,
        "--size 320x180 --fps 10 -f gray -o virtual --always-on",
    );
    wait_until("frames", || counts(&folder.status())[1] > 3);
    let format = folder.shell("v4l2-ctl -d10 --get-fmt-video").ok().text();
    assert!(
        ["320/180", "YUYV", "Limited Range", "601"]
            .iter()
            .all(|fact| format.contains(fact)),
        "{format}"
    );
    let seen = folder
        .shell("ff -f v4l2 -i /dev/video10 -frames 1 -pix_fmt rgb24 -f rawvideo -")
        .ok()
        .stdout;
    assert_bars(&seen, 320, 180, Some([0.299, 0.587, 0.114]));

    folder.run("ctl set none").ok();
    assert_eq!(
        read(&folder, "--stream-skip 4 --stream-count 1").len(),
        320 * 180 * 2
    );
    let to_rgb =
        "ff -f rawvideo -s 320x180 -pix_fmt yuyv422 -i frames -pix_fmt rgb24 -f rawvideo -";
    assert_bars(&folder.shell(to_rgb).ok().stdout, 320, 180, None);
    run.stop(Signal::TERM).ok();
}

#[test]
fn full_range_input_is_converted_once_and_odd_sides_are_made_even() {
    let folder = crate::fresh();
    folder.write(
        "bars.raw",
        [vec![0; 426], vec![255; 427]].concat().repeat(9),
    );
    let _run = start(
        &folder,
        "-i bars.raw --size 853x9 --input-format gray --loop -f none -o virtual",
    );
    let frame = read(&folder, "--stream-skip 4 --stream-count 1");
    assert_eq!(
        (frame.len(), &frame[..2], &frame[frame.len() - 2..]),
        (854 * 10 * 2, &[16, 128][..], &[235, 128][..])
    );
}

#[test]
fn the_camera_is_on_only_while_an_application_streams() {
    let folder = crate::fresh();
    let run = start(&folder, "--size 320x180 --fps 10 -f none -o virtual");
    let probe = || {
        (0..4).for_each(|_| drop(File::open("/dev/video10").unwrap()));
        sleep(Duration::from_secs(1));
    };
    (0..2).for_each(|_| probe());
    assert!(
        folder.status()["state"] == "idle"
            && !has_camera_open(&run)
            && !run.said().contains("switching")
    );
    assert!(
        folder
            .shell("v4l2-ctl -d10 --info")
            .ok()
            .text()
            .contains("Video Capture")
    );

    let steady = reader(&folder);
    folder.wait_for_status("state", "running");
    for _ in 0..6 {
        probe();
        assert!(has_camera_open(&run));
    }
    assert_eq!(run.said().matches("switching the camera on").count(), 1);
    drop(steady);
    folder.wait_for_status("state", "idle");
    assert!(!has_camera_open(&run));

    // With the camera stalled, any picture that a new reader gets is from the earlier call.
    folder
        .shell("v4l2-ctl -d0 -c percentage_of_dropped_buffers=100")
        .ok();
    let frames = read(&folder, "--stream-count 4");
    folder
        .shell("v4l2-ctl -d0 -c percentage_of_dropped_buffers=0")
        .ok();
    assert!(!frames.is_empty() && frames.chunks(2).all(|pixel| pixel == PLACEHOLDER));
    folder.wait_for_status("state", "idle");
    folder.run("ctl snapshot seen.png").ok();
    assert_bars(&folder.decode("seen.png", "rgb24"), 320, 180, None);
}

#[test]
fn it_starts_again_and_again_also_after_a_kill() {
    let folder = crate::fresh();
    for round in 0..10 {
        let run = start(&folder, "-i pattern --size 64x48 -o /dev/video10");
        assert_eq!(read(&folder, "--stream-count 2").len(), 2 * 64 * 48 * 2);
        run.stop(if round == 4 {
            Signal::KILL
        } else {
            Signal::TERM
        });
    }
    // An application that keeps the device open through a restart gets frames again.
    let run = start(&folder, "--size 320x180 --fps 10 -o virtual");
    let _reader = reader(&folder);
    folder.wait_for_status("state", "running");
    run.stop(Signal::KILL);
    let run = start(&folder, "--size 320x180 --fps 10 -o virtual");
    assert!(run.said().contains("virtual camera /dev/video10"));
    folder.wait_for_status("state", "running");
}

#[test]
fn a_second_writer_is_refused_and_the_next_device_is_taken() {
    let folder = crate::fresh();
    let pattern = "-i pattern --size 64x48 --frames 2";
    let ours = start(&folder, "-i pattern --size 64x48 -o virtual");
    folder
        .run(&format!("{pattern} -o /dev/video10"))
        .exits(1, "/dev/video10 is in use by softlens");
    folder
        .run(&format!("{pattern} -o virtual"))
        .exits(0, "virtual camera /dev/video11");
    folder
        .run("-i /dev/video10 --frames 2 --always-on -o virtual")
        .exits(0, "virtual camera /dev/video11");
    ours.stop(Signal::TERM).ok();

    let _theirs = folder.start_shell(
        "exec ffmpeg -v error -re -f lavfi -i testsrc=64x48:r=10 -pix_fmt yuyv422 -f v4l2 /dev/video10",
    );
    wait_until("ffmpeg", || {
        folder.run("-i /dev/video10 --frames 1 -o null").status == 0
    });
    folder
        .run(&format!("{pattern} -o /dev/video10"))
        .exits(1, "in use by ffmpeg");
}

#[test]
fn its_own_output_is_never_the_input() {
    let folder = crate::fresh();
    folder
        .run("-i /dev/video10 -o /dev/video10")
        .exits(2, "both the input and an output");
    folder
        .run("-i camera:dummy -o virtual")
        .exits(1, "no program is writing to");
    folder
        .run("-i pattern -o /dev/video0")
        .exits(2, "not a virtual camera");
}

#[test]
fn a_device_that_is_fixed_at_another_size_gets_the_picture_scaled() {
    let folder = crate::fresh();
    folder.write("white.raw", [255; 128 * 72]);
    let first = start(&folder, "-i pattern --size 64x48 -o virtual");
    folder.shell("v4l2-ctl -d10 -c keep_format=1").ok();
    first.stop(Signal::TERM).ok();
    let run = start(
        &folder,
        "-i white.raw --size 128x72 --input-format gray --loop -f none -o /dev/video10",
    );
    let frame = read(&folder, "--stream-skip 4 --stream-count 1");
    assert_eq!(
        (frame.len(), frame[0], frame[24 * 128]),
        (64 * 48 * 2, 16, 235)
    );
    run.stop(Signal::TERM).ok();
}

#[test]
fn a_module_without_exclusive_caps_is_explained() {
    let folder = crate::fresh();
    assert!(
        folder
            .run("doctor")
            .text()
            .contains("ok    virtual camera: /dev/video10")
    );
    folder
        .shell("modprobe -r v4l2loopback && modprobe v4l2loopback exclusive_caps=0,0")
        .ok();
    let (done, doctor) = (
        folder.run("-i pattern --size 64x48 --frames 2 -o virtual"),
        folder.run("doctor").text(),
    );

    done.exits(0, "exclusive_caps=1");
    assert!(
        doctor.contains("exclusive_caps=1") && doctor.contains("ok    camera: /dev/video0"),
        "{doctor}"
    );
}

#[test]
fn the_room_is_covered_from_camera_to_virtual_camera_also_after_a_fault() {
    let folder = crate::fresh();
    let _run = start(
        &folder,
        &format!("--size 320x180 --fps 5 --preset call --model {MODEL} -o virtual"),
    );
    let _reader = folder.start_shell("exec v4l2-ctl -d10 --stream-mmap --stream-to frames");
    let wait_for_frames = || {
        let before = counts(&folder.status())[1];
        wait_until("frames", || {
            counts(&folder.status())[1] > before + 8 && folder.status()["model_loaded"] == true
        });
    };
    wait_for_frames();
    folder
        .shell("v4l2-ctl -d0 -c inject_fatal_streaming_error=1")
        .ok();
    wait_for_frames();
    // The bars' edges are steps of twenty levels and more.
    let frames = folder.read("frames");
    let rows = || frames.chunks_exact(320 * 2);
    assert!(rows().all(|row| {
        row.windows(3)
            .step_by(2)
            .all(|pair| pair[0].abs_diff(pair[2]) < 12)
    }));
    assert!(rows().any(|row| row[0].abs_diff(row[638]) > 100));
}

#[test]
fn with_a_virtual_camera_the_room_is_hidden_by_default() {
    let folder = crate::fresh();
    let _run = start(&folder, "--size 320x180 -o virtual");
    assert_eq!(folder.status()["filter"], "background=blur");
}

#[test]
fn the_camera_is_off_until_a_fifo_has_a_reader_and_after_that_has_left() {
    let folder = crate::fresh();
    folder.shell("mkfifo frames").ok();
    let run = start(
        &folder,
        "--size 320x180 --fps 10 -f none -o virtual -o frames",
    );
    folder.wait_for_status("state", "idle");
    assert!(!has_camera_open(&run));
    let fifo_reader = folder.start_shell("exec cat frames >/dev/null");
    folder.wait_for_status("state", "running");
    drop(fifo_reader);
    folder.wait_for_status("state", "idle");
    assert!(!has_camera_open(&run));
    let _reader = reader(&folder);
    folder.wait_for_status("state", "running");
}

#[test]
fn the_camera_goes_off_when_the_only_other_output_ends() {
    let folder = crate::fresh();
    let mut run = folder
        .start("--size 320x180 --fps 10 -f none -o virtual -o - > >(head -c 300000 >/dev/null)");
    run.wait_to_say("the camera is off");
    assert!(!has_camera_open(&run) && counts(&folder.status())[1] > 0);
}

#[test]
fn its_size_follows_the_configured_chain_and_not_a_passing_change() {
    let folder = crate::fresh();
    let has_size = |size: &str| {
        folder
            .shell("v4l2-ctl -d10 --get-fmt-video")
            .text()
            .contains(size)
    };
    let service = "--daemon --size 320x180 --fps 10 -o /dev/video10";
    folder.write("softlens/config.toml", "filter = 'none'");
    let run = start(&folder, service);
    folder.run("ctl set crop=160x90").ok();
    run.stop(Signal::TERM).ok();
    let mut run = start(&folder, service);
    assert!(folder.status()["filter"] == "crop=160x90" && has_size("320/180"));

    // An application that has the camera keeps its size.
    let call = reader(&folder);
    folder.wait_for_status("state", "running");
    folder.write("softlens/config.toml", "filter = 'scale=640x360'");
    folder.wait_for_status("filter", "scale=640x360");
    sleep(Duration::from_secs(2));
    assert!(has_size("320/180"));
    drop(call);
    run.wait_to_say("the virtual camera is now 640x360");
    assert_eq!(
        read(&folder, "--stream-skip 8 --stream-count 1").len(),
        640 * 360 * 2
    );
    let to_rgb =
        "ff -f rawvideo -s 640x360 -pix_fmt yuyv422 -i frames -pix_fmt rgb24 -f rawvideo -";
    assert_bars(&folder.shell(to_rgb).ok().stdout, 640, 360, None);
}
