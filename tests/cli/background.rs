//! `background` on a room with nobody in it, which must never show.

use std::io::Write;

use rustix::process::Signal;

use crate::support::{Folder, MODEL, wait_until};

const FRAME_BYTES: usize = 320 * 180;
const ROOM: &str = "-i room.raw --size 320x180 --input-format gray";

/// Checks that are as coarse as large text.
fn with_room() -> Folder {
    let folder = Folder::new();
    folder.write(
        "room.raw",
        (0..FRAME_BYTES)
            .map(|at| 255 * ((at % 320 / 5 + at / 320 / 5) % 2) as u8)
            .collect::<Vec<_>>(),
    );
    folder
}

/// For each frame of out.raw, whether it shows the room.
fn sharp_frames(folder: &Folder) -> Vec<bool> {
    let is_sharp = |frame: &[u8]| {
        frame
            .chunks(320)
            .flat_map(|row| row.windows(2))
            .any(|pair| pair[0].abs_diff(pair[1]) > 16)
    };
    folder
        .read("out.raw")
        .chunks_exact(FRAME_BYTES)
        .map(is_sharp)
        .collect()
}

fn wait_for_frames(folder: &Folder) {
    let length = folder.length("out.raw");
    wait_until("frames", || {
        folder.length("out.raw") > length + 5 * FRAME_BYTES as u64
    });
}

#[test]
fn no_frame_is_sharp_while_the_model_is_slow_missing_or_wrong() {
    for (model, saying) in [
        ("--model slow", ""),
        ("", "cannot fetch the model"),
        ("--model room.raw", "room.raw: it is not"),
    ] {
        let folder = with_room();
        let mut slow = folder.fifo("slow");
        let mut run = folder.start(&format!(
            "{ROOM} --loop --realtime --preset call {model} -o out.raw"
        ));
        wait_for_frames(&folder);
        run.wait_to_say(saying);
        assert_eq!(folder.status()["model_loaded"], false);
        if saying.is_empty() {
            slow.write_all(&std::fs::read(MODEL).unwrap()).unwrap();
            drop(slow);
            wait_until("the model", || folder.status()["model_loaded"] == true);
        }
        folder.run("ctl reload").ok();
        wait_for_frames(&folder);
        run.stop(Signal::TERM).ok();
        assert!(!sharp_frames(&folder).contains(&true), "{model}");
    }
}

#[test]
fn asking_for_it_covers_the_frame_at_once_even_with_no_model() {
    let folder = with_room();
    let run = folder.start(&format!("{ROOM} --loop --realtime -f none -o out.raw"));
    wait_for_frames(&folder);
    folder
        .shell("softlens ctl preset call && softlens ctl snapshot next.png")
        .ok();
    assert!(
        folder
            .decode("next.png", "gray")
            .iter()
            .all(|level| (64..192).contains(level))
    );
    wait_for_frames(&folder);
    run.stop(Signal::TERM).ok();
    let mut frames = sharp_frames(&folder);
    frames.dedup();
    assert_eq!(frames, [true, false]);
}

#[test]
fn a_file_job_with_no_usable_model_is_an_error() {
    let folder = with_room();
    let mut damaged = std::fs::read(MODEL).unwrap();
    damaged[100_000] ^= 1;
    folder.write("damaged.tflite", damaged);
    for (model, saying) in [
        ("", "save it as"),
        ("--model gone", "model gone"),
        ("--model damaged.tflite", "damaged.tflite: it is not"),
    ] {
        folder
            .run(&format!("{ROOM} -f background=blur {model} -o out.raw"))
            .exits(1, saying);
        assert!(!folder.path("out.raw").exists());
    }
}

#[test]
fn the_room_is_replaced_by_a_colour_or_by_a_picture_that_covers_it() {
    let folder = with_room();
    folder
        .shell(&format!("mkdir settings && cp {MODEL} settings/m.tflite"))
        .ok();
    // Green in the middle, between red ends that are too wide for the frame.
    folder
        .shell("ff -f lavfi -i color=lime:40x20,format=rgb24,pad=120:20:40:0:red -frames 1 settings/wide.png")
        .ok();
    for chain in ["background=COLOR:#00FF00", "background=image:wide.png"] {
        folder.write(
            "settings/c.toml",
            format!("model = 'm.tflite'\nfilter = '{chain}'"),
        );
        for (format, bytes) in [
            ("rgb24", 64 * 36 * 3),
            ("yuyv422", 64 * 36 * 2),
            ("yuv420p", 64 * 54),
        ] {
            folder.write("in.raw", vec![128; bytes]);
            let job = format!(
                "-i in.raw --size 64x36 --input-format {format} --config settings/c.toml --output-format rgb24 -o raw:-"
            );
            let pixels = folder.run(&job).ok().stdout;
            assert!(
                pixels.len() == 64 * 36 * 3
                    && pixels
                        .chunks(3)
                        .all(|rgb| rgb[0] < 3 && rgb[1] > 252 && rgb[2] < 3),
                "{chain}, {format}"
            );
        }
    }
    for (chain, saying) in [
        ("image:gone.png", "gone.png"),
        ("color:red", "six hexadecimal"),
        ("blur:999", "0 to 256"),
        ("blurr", "did you mean"),
    ] {
        folder
            .run(&format!(
                "{ROOM} --model {MODEL} -f background={chain} -o null"
            ))
            .exits(2, saying);
    }
}

#[test]
fn a_job_on_a_pipe_is_covered_too_when_it_is_asked_for_with_no_model() {
    let folder = with_room();
    let mut fifo = folder.fifo("in");
    let run = folder.start(
        "-i in --size 320x180 --input-format gray -f none -o out.raw --socket softlens.sock",
    );
    folder.status();
    folder.run("ctl preset call").ok();
    fifo.write_all(&folder.read("room.raw")).unwrap();
    wait_until("the frame", || folder.length("out.raw") > 0);
    drop(fifo);
    run.wait().ok();
    assert_eq!(sharp_frames(&folder), [false]);
}
