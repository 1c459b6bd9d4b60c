//! Capture through both drivers.

use rustix::process::Signal;

use crate::support::video::{Y4m, worst_difference};
use crate::support::{counts, wait_until};

const DRIVERS: [&str; 2] = ["v4l2", "nokhwa"];

/// The middle of each of vivid's bars, which are at three quarters of full brightness. A `gray` picture has
/// those weights of red, green and blue.
#[track_caller]
pub fn assert_bars(rgb: &[u8], width: usize, height: usize, gray: Option<[f64; 3]>) {
    for bar in 0..8 {
        let colour = [2, 4, 1].map(|bit| if bar & bit == 0 { 191.0 } else { 0.0 });
        let expected = gray.map_or(colour, |weights| {
            [(0..3).map(|i| weights[i] * colour[i]).sum(); 3]
        });
        let seen = &rgb[((height - 10) * width + (2 * bar + 1) * width / 16) * 3..][..3];
        assert!(
            worst_difference(seen, &expected.map(|level| level as u8)) <= 4,
            "bar {bar} is {seen:?}"
        );
    }
}

#[test]
fn every_format_through_both_drivers() {
    let folder = crate::fresh();
    for driver in DRIVERS {
        for (name, format) in [
            ("YUYV", "yuyv422"),
            ("UYVY", "uyvy422"),
            ("NV12", "nv12"),
            ("I420", "yuv420p"),
            ("GREY", "gray"),
            ("RGB3", "rgb24"),
        ] {
            let arguments = format!(
                "--camera-driver {driver} --input-format {name} --size 320x180 --frames 3 -f none --output-format rgb24 -o raw:-"
            );
            assert_bars(
                &folder
                    .run(&arguments)
                    .exits(0, &format!("320x180 {format}"))
                    .stdout,
                320,
                180,
                (name == "GREY").then_some([0.2126, 0.7152, 0.0722]),
            );
        }
    }
}

#[test]
fn cameras_are_found_by_path_number_and_name() {
    let folder = crate::fresh();
    folder.shell("ln -s /dev/video0 link").ok();
    for input in ["/dev/video0", "camera:0", "camera:VIVID", "link"] {
        folder
            .run(&format!("-i {input} --size 300x200 --frames 2 -o null"))
            .exits(0, "/dev/video0 (vivid): 320x180 yuyv422 at 30 fps");
    }
    folder
        .run("-i /dev/video10 -o null")
        .exits(1, "no program is writing to");
    let listing = folder.run("devices --json").ok().json();
    assert!(
        listing["cameras"][0]["auto"] == true
            && listing["virtual_cameras"].as_array().unwrap().len() == 2
    );
    assert!(
        listing["cameras"][0]["modes"]
            .as_array()
            .unwrap()
            .iter()
            .any(|mode| mode["format"] == "nv12" && mode["size"] == "640x360")
    );
}

#[test]
fn mjpeg_from_a_loopback_through_both_drivers() {
    let folder = crate::fresh();
    folder.shell("ff -f lavfi -i testsrc2=320x180 -frames 1 -pix_fmt yuvj422p -c:v mjpeg -r 10 one.avi && ff -i one.avi -c copy one.jpg").ok();
    let expected = Y4m::parse(&folder.run("-i one.jpg -o -").ok().stdout)
        .frames
        .remove(0);
    let _writer = folder.start_shell(
        "exec ffmpeg -v error -re -stream_loop -1 -i one.avi -c:v copy -f v4l2 /dev/video11",
    );
    wait_until("the loopback", || {
        folder.run("-i /dev/video11 --frames 1 -o null").status == 0
    });
    for driver in DRIVERS {
        let done = folder
            .run(&format!(
                "-i /dev/video11 --camera-driver {driver} --frames 5 -o -"
            ))
            .exits(0, "mjpeg");
        let frames = Y4m::parse(&done.stdout).frames;
        assert!(!frames.is_empty() && frames.iter().all(|frame| *frame == expected));
    }
}

#[test]
fn a_busy_or_forbidden_camera_is_explained() {
    let folder = crate::fresh();
    let mut holder = folder.start("--size 320x180 -o null");
    holder.wait_to_say("at 30 fps");
    for driver in DRIVERS {
        folder
            .run(&format!("--camera-driver {driver} --frames 1"))
            .exits(
                1,
                &format!("in use by softlens (pid {})", holder.child.id()),
            );
    }
    holder.stop(Signal::INT).ok();
    folder
        .shell("cp $(which softlens) /run && setpriv --reuid 65534 /run/softlens --frames 1")
        .exits(1, "video group");
}

#[test]
fn a_stalled_camera_is_reported_and_released() {
    let folder = crate::fresh();
    for driver in DRIVERS {
        let mut run = folder.start(&format!(
            "--camera-driver {driver} --size 320x180 -yo {driver}.y4m"
        ));
        wait_until("a frame", || folder.length(&format!("{driver}.y4m")) > 100);
        folder
            .shell("v4l2-ctl -c percentage_of_dropped_buffers=100")
            .ok();
        run.wait_to_say("has stalled");
        run.stop(Signal::TERM).ok();
        assert!(
            !Y4m::parse(&folder.read(&format!("{driver}.y4m")))
                .frames
                .is_empty()
        );
        folder
            .shell("v4l2-ctl -c percentage_of_dropped_buffers=0 --stream-mmap --stream-count 1")
            .ok();
    }
}

#[test]
fn lost_and_flagged_buffers_are_counted() {
    let folder = crate::fresh();
    let mut run = folder.start("--size 320x180 -o out.y4m --report r.json");
    run.wait_to_say("at 30 fps");
    folder.shell("v4l2-ctl -c inject_v4l2_buf_flag_error=1; sleep 1; v4l2-ctl -c percentage_of_dropped_buffers=50; sleep 2; v4l2-ctl -c percentage_of_dropped_buffers=0").ok();
    run.stop(Signal::INT).ok();
    let [_, delivered, dropped, damaged] = counts(&folder.report());
    assert!(
        dropped > 5
            && damaged == 1
            && Y4m::parse(&folder.read("out.y4m")).frames.len() as u64 > delivered + 5
    );
}
