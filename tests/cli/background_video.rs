//! `background=video:` behind an empty room, where the result is the video alone.

use rustix::process::Signal;

use crate::support::video::{Y4m, worst_difference};
use crate::support::{Folder, MODEL, Running, wait_until};

const FRAME_BYTES: usize = 64 * 36;
/// Frame N of the video is flat, at N times this level.
const LEVEL_STEP: u8 = 20;
const VIDEO_FRAMES: u8 = 10;

/// A white room, and a second of video in clip.y4m.
fn with_video() -> Folder {
    let folder = Folder::new();
    let frames = (0..VIDEO_FRAMES).map(|index| vec![index * LEVEL_STEP; 32 * 18]);
    let video = Y4m {
        tags: "W32 H18 F10:1 Cmono XCOLORRANGE=FULL".into(),
        frames: frames.collect(),
    };
    folder.write("clip.y4m", video.bytes());
    folder.write("room.raw", [255; FRAME_BYTES]);
    folder
}

fn job(video: &str, options: &str) -> String {
    let room = "-i room.raw --size 64x36 --input-format gray --loop";
    format!("{room} --model {MODEL} -f background=video:{video} {options}")
}

/// Which frame of the video each frame shows. It fails if one shows anything else.
#[track_caller]
fn shown(frames: &[u8]) -> Vec<u8> {
    let mut indices = Vec::new();
    for frame in frames.chunks_exact(FRAME_BYTES) {
        assert!(
            frame.iter().all(|&level| level == frame[0] && level < 200),
            "the room shows"
        );
        indices.push((frame[0] + LEVEL_STEP / 2) / LEVEL_STEP);
    }
    indices
}

#[track_caller]
fn play(folder: &Folder, video: &str, options: &str) -> Vec<u8> {
    shown(
        &folder
            .run(&job(video, &format!("{options} -o raw:-")))
            .ok()
            .stdout,
    )
}

fn start_live(folder: &Folder, video: &str) -> Running {
    let job = job(video, "--realtime -o out.raw");
    folder.start_shell(&format!("PATH=$PWD/bin:$PATH exec softlens {job}"))
}

fn wait_for_frames(folder: &Folder) {
    let length = folder.length("out.raw");
    wait_until("frames", || {
        folder.length("out.raw") > length + 5 * FRAME_BYTES as u64
    });
}

fn wait_to_show(folder: &Folder, index: u8) {
    wait_until("the video to play", || {
        folder.length("out.raw") > 0 && shown(&folder.read("out.raw")).contains(&index)
    });
}

/// Makes clip.mkv, and gives live runs an ffmpeg that does nothing while the file `hang` exists.
fn with_ffmpeg_that_can_hang() -> Folder {
    let folder = with_video();
    folder.shell("ff -i clip.y4m -c:v ffv1 clip.mkv").ok();
    let real = folder.shell("command -v ffmpeg").ok().text();
    let script = format!(
        "#!/bin/sh\nwhile [ -e hang ]; do touch hung; sleep 0.05; done\nexec {real} \"$@\"\n"
    );
    folder.write("script", script);
    folder.shell("install -D script bin/ffmpeg").ok();
    folder
}

#[test]
fn it_plays_at_its_own_pace_and_loops() {
    let folder = with_video();
    folder
        .shell("ff -i clip.y4m -c:v ffv1 clip.mkv -pix_fmt gray clip.gif")
        .ok();
    for video in ["clip.y4m", "clip.mkv", "clip.gif"] {
        for (rate, count) in [(15, 40), (60, 70)] {
            let expected: Vec<u8> = (0..count)
                .map(|frame| (frame * 10 / rate % 10) as u8)
                .collect();
            let played = play(&folder, video, &format!("--fps {rate} --frames {count}"));
            assert_eq!(played, expected, "{video} at {rate} fps");
        }
    }
}

#[test]
fn a_gif_rests_on_its_last_frame_for_as_long_as_it_says() {
    let folder = with_video();
    folder
        .shell("ff -i clip.y4m -frames 3 -pix_fmt gray -final_delay 40 clip.gif")
        .ok();
    let played = play(&folder, "clip.gif", "--fps 10 --frames 9");
    assert_eq!(played, [0, 1, 2, 2, 2, 2, 0, 1, 2]);
}

#[test]
fn a_still_stays() {
    let folder = with_video();
    folder
        .shell("ff -i clip.y4m -ss 0.5 -frames 1 still.png -ss 0.5 -frames 1 still.jpg")
        .ok();
    for still in ["still.png", "still.jpg"] {
        assert_eq!(play(&folder, still, "--frames 4"), [5; 4], "{still}");
    }
}

#[test]
fn the_middle_of_a_video_of_any_shape_covers_the_frame() {
    let folder = with_video();
    for (name, picture) in [
        ("wide.mkv", "40x20:d=0.1,format=rgb24,pad=120:20:40:0:red"),
        (
            "tall.mkv",
            "321x201:d=0.1,format=rgb24,pad=321:601:0:200:red",
        ),
    ] {
        folder
            .shell(&format!(
                "ff -f lavfi -i color=lime:{picture} -c:v ffv1 {name}"
            ))
            .ok();
        folder.write("in.y4m", Y4m::noise("W64 H36 F30:1 C420", 3).bytes());
        let job = format!(
            "-i in.y4m --model {MODEL} -f background=video:{name} --output-format rgb24 -o raw:-"
        );
        let pixels = folder.run(&job).ok().stdout;
        assert!(
            worst_difference(&pixels, &[0, 255, 0].repeat(3 * FRAME_BYTES)) < 4,
            "{name}"
        );
    }
}

#[test]
fn a_job_on_a_file_repeats_exactly() {
    let folder = with_video();
    folder
        .shell("ff -f lavfi -i testsrc2=160x90:r=24:d=0.5 clip.mp4")
        .ok();
    let [first, second] = ["", "--threads 1"].map(|threads| {
        folder
            .run(&job("clip.mp4", &format!("--frames 40 {threads} -o raw:-")))
            .ok()
            .stdout
    });
    assert!(first == second);
    let frames: Vec<&[u8]> = first.chunks(FRAME_BYTES).collect();
    assert!(frames[0] != frames[7]);
    assert!(frames[..15] == frames[15..30]);
}

#[test]
fn a_video_that_cannot_be_played_is_named() {
    let folder = with_video();
    folder.write("text.mp4", "not a video");
    folder.write("empty.gif", "");
    let _fifo = folder.fifo("pipe");
    for video in ["gone.mp4", "text.mp4", "empty.gif", "pipe"] {
        folder
            .run(&job(video, "--frames 1 -o out.raw"))
            .exits(2, &format!("background=video:{video}: "));
        assert!(!folder.path("out.raw").exists());
    }
    folder
        .run(&job("gone.mp4", "--realtime -o null"))
        .exits(2, "No such file");
    folder
        .run(&job("clip.y4m", "--frames 1 -yo clip.y4m"))
        .exits(2, "already a file of the chain");
}

#[test]
fn a_video_that_breaks_fails_a_file_job_and_stands_still_in_a_live_run() {
    let folder = with_video();
    let whole = folder.read("clip.y4m");
    folder.write("cut.y4m", &whole[..whole.len() * 45 / 100]);
    folder.write("file.raw", "old");
    folder
        .run(&job("cut.y4m", "--frames 30 -yo file.raw"))
        .exits(1, "cut.y4m");
    assert_eq!(folder.text("file.raw"), "old");

    let mut run = start_live(&folder, "cut.y4m");
    run.wait_to_say("the background video has stopped");
    wait_for_frames(&folder);
    let said = run.stop(Signal::TERM).ok().stderr;
    assert_eq!(said.matches("has stopped").count(), 1, "{said}");
    assert_eq!(shown(&folder.read("out.raw")).last(), Some(&3));
}

#[test]
fn a_live_run_starts_without_a_slow_video_and_takes_it_up_later() {
    let folder = with_ffmpeg_that_can_hang();
    folder.write("hang", "");
    let run = start_live(&folder, "clip.mkv");
    wait_for_frames(&folder);
    assert!(!shown(&folder.read("out.raw")).contains(&5));
    folder.shell("rm hang").ok();
    wait_to_show(&folder, 5);
    run.stop(Signal::TERM).ok();
}

#[test]
fn a_live_run_goes_on_and_ends_while_ffmpeg_hangs() {
    let folder = with_ffmpeg_that_can_hang();
    let run = start_live(&folder, "clip.mkv");
    wait_to_show(&folder, 3);
    folder.write("hang", "");
    wait_until("ffmpeg to hang", || folder.path("hung").exists());
    wait_to_show(&folder, VIDEO_FRAMES - 1);
    wait_for_frames(&folder);
    run.stop(Signal::TERM).ok();
    assert_eq!(
        shown(&folder.read("out.raw")).last(),
        Some(&(VIDEO_FRAMES - 1))
    );
}

#[test]
fn no_thread_or_ffmpeg_is_left_when_the_chain_drops_the_video() {
    let folder = with_video();
    folder
        .shell("ff -f lavfi -i color=black:320x180:d=10 long.mkv")
        .ok();
    let run = start_live(&folder, "long.mkv");
    let is_decoding = || run.threads().iter().any(|name| name == "backdrop");
    wait_for_frames(&folder);
    assert!(is_decoding());
    wait_until("ffmpeg", || !run.children().is_empty());

    folder
        .run("ctl set background=video:gone.mp4")
        .exits(2, "gone.mp4");
    folder.run("ctl set mirror,background=video:long.mkv").ok();
    wait_for_frames(&folder);
    folder.run("ctl set background=color:000000").ok();
    wait_until("the decoders to end", || {
        !is_decoding() && run.children().is_empty()
    });
    run.stop(Signal::TERM).ok();
}
