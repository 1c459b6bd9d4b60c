//! Video through ffmpeg, in and out.

use std::io::Write;

use rustix::process::Signal;

use crate::support::video::{Y4m, mean_difference};
use crate::support::{Folder, wait_until};

const SOURCE: &str = "-f lavfi -i testsrc2=96x64:r=25:d=1.2 -f lavfi -i sine=d=1.5";

fn times(folder: &Folder, name: &str) -> Vec<f64> {
    let first = |stream: &str| {
        let listed = folder.shell(&format!("ffprobe -v error -select_streams {stream} -show_entries frame=pts_time -of default=nk=1:nw=1 {name}")).ok();
        listed
            .text()
            .lines()
            .map(|line| line.parse().unwrap())
            .collect::<Vec<f64>>()
    };
    let audio_start = first("a")[0];
    first("v").iter().map(|time| time - audio_start).collect()
}

#[test]
fn every_container_decodes_as_ffmpeg_does_and_is_written() {
    let folder = Folder::new();
    for extension in ["mp4", "mkv", "webm", "mov", "avi", "ts"] {
        let (input, output) = (format!("in.{extension}"), format!("out.{extension}"));
        folder.shell(&format!("ff {SOURCE} {input}")).ok();
        let expected = folder.decode(&input, "yuv420p");
        folder
            .run(&format!("-i {input} -f none -y -o out.yuv -o {output}"))
            .ok();
        assert!(folder.read("out.yuv") == expected, "{extension}");
        assert!(
            mean_difference(&folder.decode(&output, "yuv420p"), &expected) < 3.0,
            "{extension}"
        );
        assert!(
            folder
                .shell(&format!("ffprobe {output} 2>&1"))
                .text()
                .contains("Audio:")
                && folder.probe(&output, "r_frame_rate").starts_with("25/1")
        );
    }
    assert!(
        folder
            .shell("cat in.mkv | softlens -i - -f none -o raw:-")
            .ok()
            .stdout
            == folder.decode("in.mkv", "yuv420p")
    );
}

#[test]
fn a_file_job_keeps_timing_audio_aspect_and_colour() {
    let folder = Folder::new();
    // Uneven frames, which start after the audio does.
    let graph = "select='not(eq(mod(n,4),1))',setpts=PTS+0.2/TB,setsar=4/3";
    let colour = "-pix_fmt yuvj420p -colorspace bt709 -color_primaries bt709 -color_trc bt709";
    folder
        .shell(&format!(
            "ff {SOURCE} -vf \"{graph}\" -fps_mode passthrough {colour} -c:a ac3 in.mkv"
        ))
        .ok();
    let audio = |name: &str| {
        folder
            .shell(&format!("ff -i {name} -map a -c copy -f ac3 -"))
            .ok()
            .stdout
    };
    for output in ["out.mkv", "out.mp4"] {
        folder.run(&format!("-i in.mkv -f blur=1 -o {output}")).ok();
        let (before, after) = (times(&folder, "in.mkv"), times(&folder, output));
        assert!(
            before.len() == after.len()
                && before
                    .iter()
                    .zip(&after)
                    .all(|(a, b)| (a - b).abs() < 0.002),
            "{before:?}\n{after:?}"
        );
        let fields = "sample_aspect_ratio,color_range,color_space,color_primaries,color_transfer,chroma_location";
        assert_eq!(folder.probe(output, fields), folder.probe("in.mkv", fields));
        assert!(audio(output) == audio("in.mkv"));
    }
    folder.run("-i in.mkv --frames 5 -o short.mkv").ok();
    assert_eq!(folder.probe("short.mkv", "nb_read_frames"), "5");
}

#[test]
fn turned_video_comes_out_upright_and_odd_sizes_are_kept() {
    let folder = Folder::new();
    folder
        .shell(&format!(
            "ff {SOURCE} plain.mp4 && ff -i plain.mp4 -c copy -metadata:s:v rotate=90 in.mp4"
        ))
        .ok();
    let upright = folder
        .run("-i in.mp4 -f none -o raw:- -o out.mp4")
        .ok()
        .stdout;
    assert!(
        upright == folder.decode("in.mp4", "yuv420p")
            && mean_difference(&folder.decode("out.mp4", "yuv420p"), &upright) < 3.0
    );
    folder.run("-i in.mp4 -f crop=33x17 -o odd.mp4").ok();
    assert_eq!(folder.probe("odd.mp4", "width,height"), "33,17");
}

#[test]
fn a_name_is_never_an_option_or_a_protocol() {
    let folder = Folder::new();
    folder
        .shell(&format!("ff {SOURCE} 'file:concat:-a b.mkv'"))
        .ok();
    folder
        .run("-i 'concat:-a b.mkv' -o '-y $(x).mp4' -o pipe:1.mkv")
        .ok();
    assert!(folder.length("-y $(x).mp4") > 0 && folder.length("pipe:1.mkv") > 0);
}

#[test]
fn ffmpeg_may_be_missing_noisy_or_failing() {
    let folder = Folder::new();
    folder
        .shell(&format!(
            "ff {SOURCE} in.mkv && head -c 12000 in.mkv >cut.mkv && mkdir none"
        ))
        .ok();
    folder.write("in.y4m", Y4m::noise("W64 H48", 200).bytes());
    folder.write("old.mp4", "precious");
    for arguments in ["-i in.mkv -o null", "-i in.y4m -o new.mp4"] {
        folder
            .shell(&format!("PATH=none $(which softlens) {arguments}"))
            .exits(1, "install ffmpeg");
    }
    let real = folder.shell("which ffmpeg").text();
    folder.write(
        "noisy/ffmpeg",
        format!(
            "#!/bin/sh\nhead -c 1000000 /dev/zero | tr '\\0' x >&2; echo >&2; exec {real} \"$@\""
        ),
    );
    folder.write(
        "failing/ffmpeg",
        "#!/bin/sh\nyes chatter | head -n 200000 >&2; echo the last words >&2; exit 7",
    );
    folder
        .shell("chmod +x */ffmpeg; PATH=noisy:$PATH softlens -i in.mkv -o noisy.mp4")
        .ok();
    for arguments in ["-i in.mkv -o null", "-i in.y4m -yo old.mp4"] {
        folder
            .shell(&format!("PATH=failing:$PATH softlens {arguments}"))
            .exits(1, "the last words");
    }
    folder.run("-i cut.mkv -yo old.mp4").exits(1, "cut off");
    folder
        .shell("ln -s /dev/full full.mkv; softlens -i in.y4m -o full.mkv")
        .exits(1, "No space left");
    folder.write("junk.mp4", "no video");
    folder
        .run("-i junk.mp4 -o null")
        .exits(1, "ffmpeg could not read junk.mp4");
    folder
        .shell("cat junk.mp4 | softlens -i - -o null")
        .exits(2, "--size");
    assert!(folder.read("old.mp4") == b"precious" && !folder.path("new.mp4").exists());
}

#[test]
fn a_stopped_recording_plays_and_an_interrupted_job_replaces_nothing() {
    let folder = Folder::new();
    let run = folder.start("-i pattern --size 320x180 -o live.mp4 -o live.y4m");
    wait_until("some frames", || {
        folder.length("live.y4m") > 1_000_000 && folder.length("live.mp4") > 0
    });
    run.stop(Signal::INT).ok();
    assert!(
        folder
            .probe("live.mp4", "nb_read_frames")
            .parse::<u32>()
            .unwrap()
            > 5
    );

    let (before, mut fifo) = (folder.read("live.mp4"), folder.fifo("in"));
    fifo.write_all(&Y4m::noise("W32 H32", 10).bytes()).unwrap();
    let mut run = folder.start("-i in -yo live.mp4");
    run.wait_to_say("has stalled");
    run.stop(Signal::TERM).exits(143, "live.mp4 is unchanged");
    assert!(
        folder.read("live.mp4") == before
            && folder.probe("live.mp4.partial", "nb_read_frames") == "10"
    );
}
