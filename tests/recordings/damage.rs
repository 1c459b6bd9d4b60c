//! Status 0 means a whole result.

use rustix::process::{Pid, Signal, kill_process};

use crate::support::{Folder, wait_until};
use crate::{clip, job, under_test};

#[test]
fn a_cut_off_file_fails_and_replaces_nothing() {
    let folder = Folder::new();
    let mut random = fastrand::Rng::with_seed(1);
    for (name, options) in [
        ("a.mp4", "-movflags faststart"),
        ("fragments.mp4", "-g 10 -movflags frag_keyframe+empty_moov"),
        ("a.mkv", ""),
        ("live.webm", "-live 1 -deadline realtime"),
        ("a.avi", ""),
        ("piped.avi", "-seekable 0"),
        ("a.flv", ""),
        ("a.ts", ""),
        ("a.m2ts", ""),
        ("a.mpg", ""),
        ("a.wmv", ""),
        ("a.ogv", ""),
        ("a.gif", ""),
        ("a.apng", ""),
    ] {
        folder
            .shell(&format!("ff {} {options} {name}", clip(2.0)))
            .ok();
        job(&folder, &format!("-i {name} -o null")).ok();
        folder
            .shell(&under_test(&format!("cat {name} | softlens -i - -o null")))
            .ok();

        let whole = folder.read(name);
        // An odd length is no whole number of packets.
        let length = random.usize(whole.len() / 2..whole.len() * 9 / 10) | 1;
        folder.write(&format!("cut-{name}"), &whole[..length]);
        folder.write("old.mp4", "precious");
        job(&folder, &format!("-i cut-{name} -yo old.mp4")).exits(1, "cut off");
        folder
            .shell(&under_test(&format!(
                "cat cut-{name} | softlens -i - -yo old.mp4"
            )))
            .exits(1, "cut off");
        assert_eq!(folder.text("old.mp4"), "precious");
    }
}

#[test]
fn frames_that_are_lost_in_the_middle_fail_the_job() {
    let folder = Folder::new();
    for (name, options) in [
        ("in.mkv", ""),
        ("in.avi", "-c:v mjpeg -c:a pcm_s16le"),
        ("in.ts", ""),
        ("in.flv", ""),
        ("in.mpg", ""),
        ("fields.mp4", "-vf setfield=tff -flags +ildct"),
        ("in.mp4", "-movflags faststart"),
    ] {
        folder
            .shell(&format!("ff {} -g 10 {options} {name}", clip(4.0)))
            .ok();
        let mut file = folder.read(name);
        let length = file.len();
        file[length / 3..length / 2].fill(0);
        folder.write(name, file);
        job(&folder, &format!("-i {name} -o null")).exits(1, "is damaged");
    }
    folder
        .shell(&under_test("cat in.mp4 | softlens -i - -o null"))
        .exits(1, "is damaged");
    job(&folder, "-i in.mp4 --frames 60 -o null").exits(1, "is damaged");
    job(&folder, "-i in.mp4 --frames 10 -o null").ok();
}

#[test]
fn a_broadcast_that_starts_between_key_frames_is_whole() {
    let folder = Folder::new();
    folder
        .shell(&format!(
            "ff {} -c:v libx264 -g 20 whole.ts && tail -c +$((188 * 40 + 1)) whole.ts >in.ts",
            clip(3.0)
        ))
        .ok();
    job(&folder, "-i in.ts -o out.mp4").ok();
    assert_eq!(
        folder.probe("out.mp4", "nb_read_frames"),
        folder
            .probe("in.ts", "nb_read_frames")
            .lines()
            .next()
            .unwrap()
    );
}

#[test]
fn data_after_the_end_does_no_harm() {
    let folder = Folder::new();
    for name in ["in.mp4", "in.mkv", "in.avi"] {
        folder
            .shell(&format!(
                "ff {} {name} && echo 'a trailer of the camera maker' >>{name}",
                clip(1.0)
            ))
            .ok();
        job(&folder, &format!("-i {name} -yo out.mp4")).ok();
        assert_eq!(folder.probe("out.mp4", "nb_read_frames"), "25");
    }
}

#[test]
fn a_job_with_no_frame_fails_and_leaves_no_file() {
    let folder = Folder::new();
    folder.write("in.y4m", "YUV4MPEG2 W8 H8\n");
    for name in ["out.mp4", "out.png"] {
        job(&folder, &format!("-i in.y4m -o {name}")).exits(1, "there was no frame");
        assert!(!folder.path(name).exists());
    }
    // H.264 cannot hold this, so the encoder fails.
    job(
        &folder,
        "-i pattern --size 33x17 --frames 2 --output-format yuv420p -o odd.mp4",
    )
    .exits(1, "odd.mp4");
    assert!(!folder.path("odd.mp4").exists());
}

#[test]
fn a_signal_to_every_process_of_a_service_completes_the_recording() {
    let folder = Folder::new();
    folder.shell(&format!("ff {} in.mp4", clip(1.0))).ok();
    for input in ["pattern --size 64x48", "in.mp4 --loop --realtime"] {
        folder.write("out.mp4", "old");
        let line = under_test(&format!("softlens --daemon -f none -i {input} -yo out.mp4"));
        let run = folder.start_shell(&line.replace("command softlens", "exec softlens"));
        wait_until("frames", || {
            folder.status()["frames"]["delivered"].as_u64() > Some(40)
        });
        let children = folder
            .shell(&format!("cat /proc/{}/task/*/children", run.child.id()))
            .text();
        assert!(!children.is_empty());
        for child in children.split_whitespace() {
            // The decoder of a loop's pass may have ended since.
            let _ = kill_process(Pid::from_raw(child.parse().unwrap()).unwrap(), Signal::TERM);
        }
        run.stop(Signal::TERM).ok();
        assert!(
            folder
                .probe("out.mp4", "nb_read_frames")
                .parse::<u32>()
                .unwrap()
                > 40
        );
        assert!(!folder.path("out.mp4.partial").exists());
    }
    assert_eq!(crate::codecs(&folder, "out.mp4"), ["h264", "aac"]);
}
