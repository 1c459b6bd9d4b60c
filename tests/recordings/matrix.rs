//! Every kind of input against every container and option: each frame is there, and the sound is in step.

use crate::support::Folder;
use crate::timing::{Timing, beeps, flashes};
use crate::{describe, job};

const CONTAINERS: [&str; 6] = ["mp4", "mkv", "webm", "mov", "avi", "ts"];

/// Makes `name` from `making`, which is the arguments for ffmpeg, and runs every job on it.
fn check_made(name: &str, making: &str) {
    let folder = Folder::new();
    folder.shell(&format!("ff {making} {name}")).ok();
    check(&folder, name);
}

/// With `--realtime`, a busy machine drops frames while six encoders start, and softlens says so. Such a run is
/// made again. The last try is judged as it is.
fn job_without_drops(folder: &Folder, arguments: &str) -> crate::support::Done {
    const RETRIES: usize = 5;
    let counts_drops = |line: &str| line.contains(" dropped,") && !line.contains(", 0 dropped,");
    for _ in 0..RETRIES {
        let done = job(folder, arguments).ok();
        if !arguments.contains("--realtime") || !done.stderr.lines().any(counts_drops) {
            return done;
        }
        println!("again, after: {}", done.stderr);
    }
    job(folder, arguments).ok()
}

fn check(folder: &Folder, name: &str) {
    let whole = Timing::of(folder, name);
    assert!(
        !whole.flashes.is_empty() && !whole.beeps.is_empty(),
        "{whole:?}"
    );
    let start: f64 = describe(folder, name)["format"]["start_time"]
        .as_str()
        .unwrap()
        .parse()
        .unwrap();
    // The cuts lie between a beep and the next, wherever the sound starts.
    let part = whole.frames.len() - 8;
    let twice_and_part = whole.frames.len() * 2 + part;
    let jobs = [
        (String::new(), whole.clone()),
        (format!("--frames {part}"), whole.clone().cut_to(part)),
        (
            format!("--loop --frames {twice_and_part}"),
            whole.clone().looped(3, start).cut_to(twice_and_part),
        ),
        (
            format!("--realtime --frames {part}"),
            whole.clone().cut_to(part),
        ),
    ];

    let outputs = CONTAINERS
        .map(|extension| format!("-o out.{extension}"))
        .join(" ");
    let mut faults = Vec::new();
    for (options, expected) in jobs {
        let done = job_without_drops(folder, &format!("-i {name} -f none -y {outputs} {options}"));
        for extension in CONTAINERS {
            if let Some(fault) = Timing::of(folder, &format!("out.{extension}")).fault(&expected) {
                let said: Vec<&str> = done
                    .stderr
                    .lines()
                    .filter(|line| line.starts_with("warning"))
                    .collect();
                faults.push(format!("{name} to {extension} {options}: {fault} {said:?}"));
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

fn in_step(seconds: f64) -> String {
    format!("{} {}", flashes(seconds), beeps(seconds))
}

#[test]
fn each_container() {
    for extension in ["mp4", "mkv", "webm", "avi", "ts", "flv", "mpg"] {
        check_made(&format!("in.{extension}"), &in_step(2.2));
    }
}

#[test]
fn video_that_starts_late() {
    for extension in ["mp4", "mkv", "ts"] {
        let making = format!(
            "-itsoffset 1 {} {} -fps_mode passthrough",
            flashes(2.2),
            beeps(3.0)
        );
        check_made(&format!("in.{extension}"), &making);
    }
}

#[test]
fn sound_that_starts_late() {
    for extension in ["mov", "mkv", "ts"] {
        check_made(
            &format!("in.{extension}"),
            &format!("{} -itsoffset 1 {}", flashes(2.2), beeps(1.2)),
        );
    }
}

#[test]
fn a_clock_that_does_not_start_at_zero() {
    check_made("in.mkv", &format!("{} -output_ts_offset 5", in_step(2.2)));
}

#[test]
fn sound_that_is_shorter_or_longer() {
    check_made("short.mp4", &format!("{} {}", flashes(2.2), beeps(0.8)));
    check_made("long.mp4", &format!("{} {}", flashes(1.2), beeps(3.0)));
}

#[test]
fn sound_with_a_gap() {
    check_made(
        "in.mkv",
        &format!(
            "{} -af \"aselect='not(between(t,0.7,1.1))'\" -c:a ac3",
            in_step(2.2)
        ),
    );
    check_made(
        "in.mkv",
        &format!(
            "{} -af \"aselect='not(between(t,0.7,1.1))'\" -c:a pcm_s16le",
            in_step(2.2)
        ),
    );
}

#[test]
fn uneven_frames() {
    let making = format!(
        "{} -vf \"select='not(between(n,16,30))'\" -fps_mode passthrough",
        in_step(2.2)
    );
    check_made("in.mp4", &making);
}

#[test]
fn a_start_that_was_cut_away_without_encoding() {
    let folder = Folder::new();
    folder
        .shell(&format!(
            "ff {} whole.mp4 && ff -ss 2 -i whole.mp4 -c copy in.mp4",
            in_step(4.2)
        ))
        .ok();
    check(&folder, "in.mp4");
}

/// Gives both tracks an edit list of two parts, each a start and a length in milliseconds.
fn edit(folder: &Folder, parts: [(u32, u32); 2]) {
    // A late start makes ffmpeg write lists of two entries, which are then overwritten.
    let plain = "-g 5 -bf 0 -video_track_timescale 48000 -c:a alac -output_ts_offset 1";
    folder
        .shell(&format!("ff {} {plain} in.mov", in_step(5.0)))
        .ok();
    let mut file = folder.read("in.mov");
    let lists: Vec<usize> = (0..file.len())
        .filter(|&at| file[at..].starts_with(b"elst\0\0\0\0\0\0\0\x02"))
        .collect();
    assert_eq!(lists.len(), 2);
    for list in lists {
        for (index, (start, length)) in parts.into_iter().enumerate() {
            let entry = [length.to_be_bytes(), (start * 48).to_be_bytes()].concat();
            file[list + 12 + 12 * index..][..8].copy_from_slice(&entry);
        }
    }
    folder.write("in.mov", file);
}

#[test]
fn a_middle_and_an_end_that_were_cut_away_without_encoding() {
    let folder = Folder::new();
    edit(&folder, [(0, 1000), (3000, 1200)]);
    assert_eq!(Timing::of(&folder, "in.mov").beeps.len(), 2);
    check(&folder, "in.mov");
}

#[test]
fn odd_tracks_beside_the_sound() {
    let folder = Folder::new();
    folder.write("words.srt", "1\n00:00:00,100 --> 00:00:00,300\nhello\n");
    let tracks =
        "-i words.srt -map 1 -map 0 -map 2 -map 1 -map 0 -c:a:0 flac -c:a:1 pcm_s24le -ac:a:1 6";
    folder
        .shell(&format!("ff {} {tracks} in.mkv", in_step(2.2)))
        .ok();
    check(&folder, "in.mkv");
}

#[test]
fn a_size_that_changes() {
    let folder = Folder::new();
    folder
        .shell(&format!(
            "ff {} -bf 0 a.h264 && ff {} -bf 0 -s 96x64 b.h264",
            flashes(1.0),
            flashes(1.2)
        ))
        .ok();
    folder
        .shell(&format!(
            "cat a.h264 b.h264 >ab.h264 && ff -r 25 -i ab.h264 {} -c:v copy in.mkv",
            beeps(2.2)
        ))
        .ok();
    check(&folder, "in.mkv");
}

#[test]
fn a_named_pipe_gets_every_frame_and_its_sound() {
    let folder = Folder::new();
    folder
        .shell(&format!(
            "ff {} {} in.mp4 && mkfifo pipe.mkv",
            flashes(2.2),
            beeps(0.8)
        ))
        .ok();
    let reader = folder.start_shell("cat pipe.mkv >out.mkv");
    job(&folder, "-i in.mp4 -f none --frames 50 -o pipe.mkv").ok();
    reader.wait().ok();
    assert_eq!(
        Timing::of(&folder, "out.mkv").fault(&Timing::of(&folder, "in.mp4").cut_to(50)),
        None
    );
}

#[test]
fn a_long_pause_in_a_broadcast_is_no_jump_of_its_clock() {
    let folder = Folder::new();
    let pause = "-vf \"select='not(between(t,1,13))'\" -fps_mode passthrough -c:v libx264";
    folder
        .shell(&format!("ff {} {pause} in.ts", in_step(15.2)))
        .ok();
    job(&folder, "-i in.ts -f none -o out.mp4").ok();
    assert_eq!(
        Timing::of(&folder, "out.mp4").fault(&Timing::of(&folder, "in.ts")),
        None
    );
    job(&folder, "-i in.ts -f none --frames 70 -o out.ts").ok();
    assert_eq!(
        Timing::of(&folder, "out.ts").fault(&Timing::of(&folder, "in.ts").cut_to(70)),
        None
    );
}

#[test]
fn sound_that_starts_long_after_a_broadcast_does_is_found() {
    let folder = Folder::new();
    folder
        .shell(&format!(
            "ff {} -itsoffset 9 {} -c:a aac in.ts",
            flashes(11.0),
            beeps(2.0)
        ))
        .ok();
    job(&folder, "-i in.ts -f none -o out.mkv").ok();
    let timing = Timing::of(&folder, "out.mkv");
    assert!(
        timing.beeps.len() == 2 && (timing.beeps[0] - timing.flashes[9]).abs() < 0.045,
        "{timing:?}"
    );
}

#[test]
fn a_named_pipe_gets_sound_that_ends_with_its_picture() {
    let folder = Folder::new();
    folder.shell("mkfifo pipe.mkv").ok();
    for name in ["in.mkv", "in.ts"] {
        folder
            .shell(&format!(
                "ff {} {} -c:a aac {name}",
                flashes(3.0),
                beeps(3.1)
            ))
            .ok();
        let reader = folder.start_shell("cat pipe.mkv >out.mkv");
        job(
            &folder,
            &format!("-i {name} -f none --frames 25 -o pipe.mkv"),
        )
        .ok();
        reader.wait().ok();
        let timing = Timing::of(&folder, "out.mkv");
        assert!(
            timing.frames.len() == 25 && !timing.beeps.is_empty() && timing.sound_end < 2.5,
            "{name}: {timing:?}"
        );
    }
}
