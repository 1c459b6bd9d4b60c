//! Every sample file through the program.

use crate::support::counts;
use crate::support::video::{Y4m, mean_difference, worst_difference};
use crate::with_samples;

#[test]
fn y4m_files_keep_their_samples_and_tags() {
    let folder = with_samples();
    for (name, format) in [
        ("avm_420p8", "yuv420p"),
        ("jnnks_C420_reordered", "yuv420p"),
        ("jnnks_mono", "gray"),
        ("kodim03_420_full", "yuvj420p"),
        ("rav1e_small_a16x9", "yuv420p"),
        ("webp_logo_444_limited", "yuv444p"),
    ] {
        let input = format!("samples/y4m/{name}.y4m");
        folder.run(&format!("-i {input} -f none -yo out.y4m")).ok();
        assert!(
            Y4m::parse(&folder.read("out.y4m")).frames.concat() == folder.decode(&input, format),
            "{name}"
        );
        folder.run(&format!("-i {input} -yo out.y4m")).ok();
        let fields = "width,height,sample_aspect_ratio,r_frame_rate,nb_read_frames";
        assert_eq!(
            folder.probe("out.y4m", fields),
            folder.probe(&input, fields)
        );
    }
    assert!(
        Y4m::parse(
            &folder
                .run("-i samples/y4m/jnnks_header_only.y4m -o -")
                .ok()
                .stdout
        )
        .frames
        .is_empty()
    );
}

#[test]
fn ten_bits_are_rounded_to_eight() {
    let (folder, input) = (with_samples(), "samples/y4m/avm_420p10.y4m");
    let ours = folder
        .run(&format!("-i {input} -f none -o raw:-"))
        .exits(0, "10-bit samples rounded to 8")
        .stdout;
    let round = |pair: &[u8]| ((u16::from_le_bytes([pair[0], pair[1]]) + 2) / 4).min(255) as u8;
    assert!(
        ours == folder
            .decode(input, "yuv420p10le")
            .chunks(2)
            .map(round)
            .collect::<Vec<u8>>()
    );
}

#[test]
fn jpeg_frames_decode_as_ffmpeg_does() {
    let folder = with_samples();
    for (name, format) in [
        ("mjpeg/jpegdecoder_mjpeg", "yuvj422p"),
        ("mjpeg/zune_mjpeg_huffman", "yuvj422p"),
        ("mjpeg/libyuv_test0", "gray"),
        ("mjpeg/libyuv_test3", "yuvj422p"),
        ("people/tfjs_pose", "yuvj420p"),
    ] {
        let input = format!("samples/{name}.jpg");
        let done = folder
            .shell(&format!(
                "cat {input} {input} {input} | softlens -i - -f none -o - --report r.json"
            ))
            .ok();
        let (frames, expected) = (
            Y4m::parse(&done.stdout).frames,
            folder.decode(&input, format),
        );
        assert_eq!(counts(&folder.report()), [3, 3, 0, 0], "{name}");
        assert!(
            frames
                .iter()
                .all(|frame| worst_difference(frame, &expected) <= 2),
            "{name}"
        );
    }
}

#[test]
fn containers_and_pictures_match_ffmpeg() {
    let folder = with_samples();
    for (name, format) in [
        ("containers/bunny_1s.webm", "yuv420p"),
        ("containers/no_duration.webm", "yuv420p"),
        ("containers/rotation_90_tiny.mp4", "yuv420p"),
        ("people/asl_book.mkv", "yuvj420p"),
        ("people/astronaut.png", "rgb24"),
        ("people/tfjs_pose_mask.png", "rgba"),
    ] {
        let input = format!("samples/{name}");
        folder
            .run(&format!(
                "-i {input} -f none --output-format {} -yo out.raw",
                format.replace('j', "")
            ))
            .ok();
        assert!(
            folder.read("out.raw") == folder.decode(&input, format),
            "{name}"
        );
        folder.run(&format!("-i {input} -yo out.mp4")).ok();
        assert_eq!(
            folder.probe("out.mp4", "nb_read_frames"),
            folder.probe(&input, "nb_read_frames").trim_end_matches(','),
            "{name}"
        );
    }
    assert!(
        Y4m::parse(
            &folder
                .run("-i samples/containers/rotation_90_tiny.mp4 -o -")
                .ok()
                .stdout
        )
        .tags
        .starts_with("W60 H100")
    );
}

#[test]
fn full_range_stays_true_in_every_output() {
    let (folder, input) = (with_samples(), "samples/y4m/kodim03_420_full.y4m");
    let expected = folder.decode(input, "rgb24");
    for name in [
        "out.y4m", "out.png", "out.mp4", "out.mkv", "out.webm", "out.mov", "out.avi",
    ] {
        folder.run(&format!("-i {input} -f none -o {name}")).ok();
        assert!(
            mean_difference(&folder.decode(name, "rgb24"), &expected) < 3.0,
            "{name}"
        );
    }
}

#[test]
fn real_footage_gives_the_same_bytes_on_both_back_ends() {
    let folder = with_samples();
    folder
        .shell("ff -i samples/people/asl_book.mkv -frames 20 book.y4m")
        .ok();
    for input in [
        "book.y4m",
        "samples/raw/vt2people_320x192_12fps.i420 --size 320x192 --input-format i420",
        "samples/mjpeg/jpegdecoder_mjpeg.jpg",
    ] {
        for chain in ["gray,blur=2", "blur=10"] {
            let [cpu, opencl] = ["cpu", "opencl"].map(|backend| {
                folder
                    .run(&format!("-i {input} -f {chain} --backend {backend} -o -"))
                    .ok()
                    .stdout
            });
            assert!(
                cpu == opencl && !Y4m::parse(&cpu).frames.is_empty(),
                "{input} through {chain}"
            );
        }
    }
}

#[test]
fn the_readmes_recipes_work_on_an_iphone_recording() {
    let folder = with_samples();
    let input = "samples/containers/iphone_dolby_vision.mov";
    folder.shell(&format!("cp {input} talk.mp4")).ok();
    let frames = folder.probe(input, "nb_read_frames");
    let recipes = crate::support::manual::commands("sh").concat();
    let recipe = recipes
        .iter()
        .find(|line| line.starts_with("softlens -i talk.mp4"))
        .unwrap();
    folder.shell(recipe).exits(0, "data track 2 (mebx)");
    assert_eq!(
        folder.probe("out.mp4", "width,height,color_transfer"),
        "720,1280,arib-std-b67"
    );
    let about = folder.shell("ffprobe out.mp4 2>&1").text();
    assert!(
        about.contains("Audio: aac") && about.contains("iPhone 14 Pro"),
        "{about}"
    );
    for extension in ["mp4", "mov", "mkv", "webm", "avi", "ts", "y4m"] {
        let name = format!("out.{extension}");
        folder.run(&format!("-i {input} -f none -yo {name}")).ok();
        let written = folder.probe(&name, "nb_read_frames");
        assert_eq!(written.lines().next(), frames.split(',').next(), "{name}");
    }
}
