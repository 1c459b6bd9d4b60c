//! JPEG frames as cameras send them.

use crate::support::video::{Y4m, worst_difference};
use crate::support::{Folder, counts};

fn encode(folder: &Folder, size: &str, options: &str) -> Vec<u8> {
    folder
        .shell(&format!(
            "ff -f lavfi -i testsrc2,scale={size},noise=alls=20 -frames 1 -q 2 {options} -f mjpeg -"
        ))
        .ok()
        .stdout
}

#[test]
fn planes_match_ffmpeg_at_any_size_and_thread_count() {
    let folder = Folder::new();
    // Slices put restart markers in the frame, which lets threads share it.
    for (size, format, slices) in [
        ("640x360", "yuvj422p", 4),
        ("641x363", "yuvj420p", 3),
        ("33x17", "yuvj444p", 1),
        ("1x1", "yuvj420p", 1),
    ] {
        folder.write(
            "in.mjpeg",
            encode(
                &folder,
                size,
                &format!("-pix_fmt {format} -threads {slices} -slices {slices}"),
            ),
        );
        let ours = Y4m::parse(
            &folder
                .run("-i in.mjpeg -f none --threads 1 -o -")
                .ok()
                .stdout,
        );
        assert!(
            ours.tags.ends_with("FULL")
                && worst_difference(&ours.frames[0], &folder.decode("in.mjpeg", format)) <= 2,
            "{size}"
        );
        assert_eq!(
            Y4m::parse(
                &folder
                    .run("-i in.mjpeg -f none --threads 3 -o -")
                    .ok()
                    .stdout
            ),
            ours
        );
        // With gray only the luma is decoded.
        folder.write("planes.y4m", ours.bytes());
        for threads in [1, 3] {
            assert!(
                folder
                    .run(&format!("-i in.mjpeg --threads {threads} -o -"))
                    .ok()
                    .stdout
                    == folder.run("-i planes.y4m -o -").ok().stdout
            );
        }
    }
}

#[test]
fn damaged_frames_are_counted_and_skipped() {
    let folder = Folder::new();
    let jpeg = encode(&folder, "160x120", "");
    let (half, in_header) = (&jpeg[..jpeg.len() / 2], &jpeg[..100]);
    let ended_early = [half, b"\xff\xd9"].concat();
    folder.write(
        "in",
        [
            half,
            &jpeg,
            b"padding\xff\xd9\0\0",
            &jpeg,
            half,
            &jpeg,
            in_header,
            &jpeg,
            &ended_early,
            &jpeg,
        ]
        .concat(),
    );
    let frames = Y4m::parse(&folder.run("-i in -o - --report r.json").ok().stdout).frames;
    assert_eq!(counts(&folder.report()), [9, 5, 0, 4]);
    assert!(frames.len() == 5 && frames.iter().all(|frame| *frame == frames[0]));

    folder.write("cut", [&jpeg, half].concat());
    assert_eq!(
        Y4m::parse(
            &folder
                .run("-i cut -o -")
                .exits(1, "cut off in frame 2")
                .stdout
        )
        .frames
        .len(),
        1
    );
}

#[test]
fn a_change_of_size_is_fitted_into_the_first() {
    let folder = Folder::new();
    folder.write(
        "in.mjpeg",
        [
            encode(&folder, "160x120", ""),
            encode(&folder, "64x128", "-pix_fmt yuvj444p"),
        ]
        .concat(),
    );
    let result = Y4m::parse(&folder.run("-i in.mjpeg -f none -o -").ok().stdout);
    assert!(
        result.tags.starts_with("W160 H120")
            && result.frames.len() == 2
            && result.frames[1][..40] == [0; 40]
    );
}

#[test]
fn levels_are_converted_once() {
    let folder = Folder::new();
    folder
        .shell("ff -f lavfi -i 'color=black:32x16,drawbox=16:0:16:16:white:fill' -frames 1 -q 1 bars.jpg")
        .ok();
    let rgb = folder
        .run("-i bars.jpg -f none --output-format rgb24 -o raw:- -o out.raw")
        .ok()
        .stdout;
    folder.run("-i bars.jpg -f gray -o out.y4m").ok();
    for rgb in [rgb, folder.decode("out.y4m", "rgb24")] {
        assert_eq!((&rgb[..3], &rgb[93..96]), (&[0; 3][..], &[255; 3][..]));
    }
}
