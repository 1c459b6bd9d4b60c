//! A camera that fails, and comes back.

use std::fs;

use rustix::process::Signal;

use crate::capture::assert_bars;
use crate::support::video::Y4m;
use crate::support::{Folder, counts, wait_until};

pub fn plug(is_in: bool) {
    fs::write(
        format!(
            "/sys/bus/platform/drivers/vivid/{}",
            if is_in { "bind" } else { "unbind" }
        ),
        "vivid.0",
    )
    .unwrap();
}

/// Waits for new frames from the camera.
#[track_caller]
pub fn wait_for_frames(folder: &Folder) {
    let before = counts(&folder.status())[1];
    wait_until("frames", || counts(&folder.status())[1] > before + 5);
}

#[test]
fn streaming_faults_are_survived() {
    let folder = crate::fresh();
    let run = folder.start("--size 320x180 -o null --report r.json");
    for fault in [
        "inject_v4l2_buf_flag_error=1",
        "inject_fatal_streaming_error=1",
        "inject_vidioc_qbuf_error=1",
        "inject_vidioc_reqbufs_error=1,inject_fatal_streaming_error=1",
        "inject_vidioc_streamon_error=1,inject_fatal_streaming_error=1",
    ] {
        wait_for_frames(&folder);
        folder.shell(&format!("v4l2-ctl -c {fault}")).ok();
    }
    wait_for_frames(&folder);
    for (dropped, state) in [(100, "waiting"), (0, "running")] {
        folder
            .shell(&format!(
                "v4l2-ctl -c percentage_of_dropped_buffers={dropped}"
            ))
            .ok();
        folder.wait_for_status("state", state);
    }
    // The fault lasts until the last descriptor closes.
    folder.shell("v4l2-ctl -c disconnect=1");
    wait_until("the loss", || {
        run.said().contains("was unplugged") || run.said().contains("No such device")
    });
    wait_for_frames(&folder);
    run.stop(Signal::TERM).exits(0, "the camera is back");
    assert_eq!(counts(&folder.report())[3], 1);
}

#[test]
fn counters_that_wrap_are_not_gaps() {
    let folder = crate::fresh();
    folder
        .shell("v4l2-ctl -c wrap_sequence_number=1,wrap_timestamp=1")
        .ok();
    let done = folder.run("--size 320x180 --frames 600 -f none -o null --report r.json");

    let report = folder.report();
    assert!(done.status == 0 && counts(&report)[1] > 300, "{report}");
    assert!(
        report["latency_ms"]["total"]["max"].as_f64().unwrap() < 10_000.0,
        "{report}"
    );
}

#[test]
fn the_same_camera_is_found_under_another_number() {
    let folder = crate::fresh();
    for driver in ["v4l2", "nokhwa"] {
        let mut run = folder.start(&format!(
            "-i /dev/video0 --camera-driver {driver} --size 320x180 --fps 5 -f none -o {driver}.y4m"
        ));
        wait_for_frames(&folder);
        let stale = fs::File::open("/dev/video0").unwrap();
        plug(false);
        wait_until("a placeholder", || {
            let bytes = folder.read(&format!("{driver}.y4m"));
            bytes[bytes.len() - 320 * 180 * 2..][..320 * 180]
                .iter()
                .all(|&luma| luma == 57)
        });
        plug(true);
        run.wait_to_say("the camera is back: /dev/video1");
        wait_for_frames(&folder);
        run.stop(Signal::TERM).ok();
        folder
            .run(&format!("-i {driver}.y4m -f none -yo last.png"))
            .ok();
        assert_bars(&folder.decode("last.png", "rgb24"), 320, 180, None);
        drop(stale);
        plug(false);
        plug(true);
    }
}

#[test]
fn a_camera_may_come_back_in_another_mode() {
    let folder = crate::fresh();
    let writer = |options: &str| {
        let run = folder.start(&format!(
            "-i pattern --fps 5 {options} -o /dev/video11 --socket writer.sock"
        ));
        wait_until("the writer", || run.said().contains("virtual camera"));
        run
    };
    let first = writer("--size 64x48");
    let mut run = folder.start("-i /dev/video11 -f none -o out.y4m");
    wait_for_frames(&folder);
    first.stop(Signal::TERM).ok();
    run.wait_to_say("is not there");
    let _second = writer("--size 128x48 --output-format nv12");
    run.wait_to_say("128x48 nv12");
    wait_for_frames(&folder);
    run.stop(Signal::TERM).ok();
    let last = Y4m::parse(&folder.read("out.y4m")).frames.pop().unwrap();
    assert!(
        last[..64].iter().all(|&luma| luma == 16)
            && last[20 * 64..][..64].iter().any(|&luma| luma > 100)
    );
}

#[test]
fn a_service_waits_for_a_camera_that_is_absent_or_busy() {
    let folder = crate::fresh();
    plug(false);
    let mut run = folder.start("--daemon --size 320x180 -o null");
    run.wait_to_say("there is no camera");
    plug(true);
    wait_for_frames(&folder);
    let mut second = folder.start("--daemon --size 320x180 -o null --socket second.sock");
    second.wait_to_say("in use by softlens");
    run.stop(Signal::TERM).ok();
    second.wait_to_say("the camera is back");
}

#[test]
fn a_hundred_unplugs_leak_nothing() {
    let folder = crate::fresh();
    let run = folder.start("--size 320x180 --fps 5 -f none -o null");
    let has_camera = || {
        fs::read_to_string(format!("/proc/{}/maps", run.child.id()))
            .unwrap()
            .contains("/dev/video")
    };
    wait_for_frames(&folder);
    let before = run.footprint();
    for _ in 0..100 {
        plug(false);
        wait_until("the camera to be let go", || !has_camera());
        plug(true);
        wait_until("the camera to be taken up", has_camera);
    }
    wait_for_frames(&folder);
    run.assert_no_leak(before);
    assert!(
        run.stop(Signal::TERM).ok().stderr.lines().count() < 60,
        "repeats are not all logged"
    );
}

#[test]
fn a_camera_that_sends_only_damaged_frames_gives_the_placeholder() {
    let folder = crate::fresh();
    folder.shell("ff -f lavfi -i testsrc2=64x48 -frames 1 -pix_fmt yuvj422p -c:v mjpeg -bsf:v noise=amount=1 -r 10 one.avi").ok();
    let _writer = folder.start_shell(
        "exec ffmpeg -v error -re -stream_loop -1 -i one.avi  -c:v copy -f v4l2 /dev/video11",
    );
    let mut run = folder.start("--daemon -i /dev/video11 -o null");
    run.wait_to_say("its frames are damaged");
    assert_eq!(folder.status()["state"], "waiting");
}

#[test]
fn frames_with_good_headers_that_never_decode_give_the_placeholder() {
    let folder = crate::fresh();
    folder
        .shell("ff -f lavfi -i testsrc2=64x48 -frames 1 -pix_fmt yuvj422p good.jpg")
        .ok();
    let good = folder.read("good.jpg");
    // Without the second half of the file, the headers are whole and the data is not.
    folder.write("cut.jpg", [&good[..good.len() / 2], &[0xff, 0xd9]].concat());
    let _writer = folder.start_shell(
        "exec ffmpeg -v error -re -r 10 -f image2 -loop 1 -i cut.jpg -c:v copy -f v4l2 /dev/video11",
    );
    let mut run = folder.start("--daemon -i /dev/video11 -f none -o out.y4m");
    run.wait_to_say("its frames are damaged");
    assert_eq!(folder.status()["state"], "waiting");
    run.stop(Signal::TERM).ok();
    assert_eq!(
        Y4m::parse(&folder.read("out.y4m")).frames.pop().unwrap()[0],
        57
    );
}
