//! Y4M and raw frames, through files and pipes.

use crate::support::video::{Y4m, mean_difference, noise};
use crate::support::{Folder, counts};

#[test]
fn no_filter_keeps_every_sample_and_tag() {
    let folder = Folder::new();
    for space in ["mono", "420jpeg", "420mpeg2", "420paldv", "422", "444"] {
        for size in ["W1 H1", "W33 H17", "W8192 H2", "W64 H48"] {
            let clip = Y4m::noise(
                &format!("{size} F30000:1001 It A16:9 C{space} XCOLORRANGE=FULL"),
                3,
            );
            folder.write("in.y4m", clip.bytes());
            assert_eq!(
                Y4m::parse(&folder.run("-i in.y4m -f none -o -").ok().stdout),
                clip
            );
        }
    }
}

#[test]
fn raw_formats_agree_with_ffmpeg() {
    let folder = Folder::new();
    folder
        .shell("ff -f lavfi -i testsrc2=62x38:d=0.12,gblur=3 -pix_fmt yuv444p source.y4m")
        .ok();
    for format in [
        "gray", "yuv420p", "yuv422p", "yuv444p", "nv12", "yuyv422", "uyvy422", "rgb24", "bgr24",
        "rgba", "bgra",
    ] {
        folder.write("in.raw", folder.decode("source.y4m", format));
        let input = format!(
            "-i in.raw --size 62x38 --input-format {}",
            format.to_uppercase()
        );
        assert_eq!(
            folder.run(&format!("{input} -f none -o raw:-")).ok().stdout,
            folder.read("in.raw")
        );
        folder.run(&format!("{input} -f mirror -yo out.y4m")).ok();
        let theirs = folder.shell(&format!("ff -f rawvideo -s 62x38 -pix_fmt {format} -i in.raw -vf hflip -sws_flags +accurate_rnd+full_chroma_int -pix_fmt rgb24 -f rawvideo -")).ok();
        assert!(
            mean_difference(&folder.decode("out.y4m", "rgb24"), &theirs.stdout) < 1.5,
            "{format}"
        );
    }
}

#[test]
fn gray_keeps_luma_and_centres_chroma() {
    let (folder, clip) = (Folder::new(), Y4m::noise("W35 H21 F25:1", 12));
    folder.write("in.y4m", clip.bytes());
    let result = Y4m::parse(&folder.run("-i in.y4m -f gray -o -").ok().stdout);
    assert!(result.tags.ends_with("XCOLORRANGE=LIMITED") && result.frames.len() == 12);
    for (before, after) in clip.frames.iter().zip(&result.frames) {
        assert_eq!(before[..35 * 21], after[..35 * 21]);
        assert!(after[35 * 21..].iter().all(|&sample| sample == 128));
    }
}

#[test]
fn every_back_end_and_output_gives_the_same_frames() {
    let folder = Folder::new();
    folder.write("in.y4m", Y4m::noise("W321 H181 F25:1", 40).bytes());
    let expected = folder
        .run("-i in.y4m -f blur=3,mirror,blur=12 --backend cpu --threads 1 -o -")
        .ok()
        .stdout;
    // dd hands the bytes over in pieces that fit nothing.
    folder.shell("dd if=in.y4m bs=997 status=none | softlens -i - -f blur=3,mirror,blur=12 --backend opencl -o a.y4m -o b.yuv -o null --report r.json").ok();
    assert!(
        folder.read("a.y4m") == expected
            && folder.read("b.yuv") == Y4m::parse(&expected).frames.concat()
    );
    let report = folder.report();
    assert_eq!(
        (
            counts(&report),
            &report["backend"],
            &report["frames_by_backend"]["opencl"]
        ),
        ([40, 40, 0, 0], &"opencl".into(), &40.into())
    );
    let total = |key: &str| report["latency_ms"]["total"][key].as_f64().unwrap();
    assert!(
        0.0 < total("p50")
            && total("p50") <= total("p95")
            && total("p95") <= total("p99")
            && total("p99") <= total("max")
    );
}

#[test]
fn the_largest_frame_gets_through() {
    let folder = Folder::new();
    let done = folder.shell("head -c $((8192 * 8192)) /dev/zero | tr '\\0' x | softlens -i - --size 8192x8192 --input-format gray -f blur=2,blur=256 -o raw:- | tr -dc x | wc -c");
    assert_eq!(done.ok().text(), (8192 * 8192).to_string());
}

#[test]
fn a_header_with_no_frames_gives_a_header() {
    let folder = Folder::new();
    folder.write("in.y4m", "YUV4MPEG2 W8 H8\n");
    assert!(
        Y4m::parse(&folder.run("-i in.y4m -o - --report r.json").ok().stdout)
            .frames
            .is_empty()
    );
    assert_eq!(counts(&folder.report()), [0; 4]);
}

#[test]
fn unusual_y4m_is_read() {
    let folder = Folder::new();
    for (header, stored, expected) in [
        ("W2 H1 Cmono10", &[0, 0, 0xff, 3][..], &[0, 255][..]),
        (
            "C444p12 H1 W1",
            &[0x08, 0x01, 0, 8, 0xff, 0x0f],
            &[17, 128, 255],
        ),
        ("W4 H1 C411", &[1, 2, 3, 4, 5, 6], &[1, 2, 3, 4, 5, 5, 6, 6]),
        ("W1 H1 C444alpha Im XFOO", &[1, 2, 3, 4], &[1, 2, 3]),
        ("W1 H1 F0:0 A0:0 I? XYSCSS=444", &[1, 2, 3], &[1, 2, 3]),
    ] {
        let frames = [b"FRAME Itpp XA=1\n", stored, b"FRAME\n", stored, b"\n"].concat();
        folder.write(
            "in",
            [format!("YUV4MPEG2 {header}\n").as_bytes(), &frames].concat(),
        );
        assert_eq!(
            folder.run("-i in -f none -o raw:-").ok().stdout,
            expected.repeat(2),
            "{header}"
        );
    }
}

#[test]
fn players_read_what_is_written() {
    let folder = Folder::new();
    for format in ["yuv420p", "yuyv422", "rgb24"] {
        folder
            .run(&format!(
                "-i pattern --size 64x48 --fps 5 --input-format {format} --frames 3 -y -o out.y4m -o out.mp4"
            ))
            .ok();
        for name in ["out.y4m", "out.mp4"] {
            assert_eq!(folder.probe(name, "width,height,nb_read_frames"), "64,48,3");
            folder.shell(&format!("rm -f 0*.png; mpv --no-config --really-quiet --untimed --vo=image --vo-image-format=png {name}; test -s 00000003.png")).ok();
        }
        let done = folder
            .shell("timeout 20 gst-launch-1.0 -q filesrc location=out.y4m ! y4mdec ! fdsink")
            .ok();
        assert!(
            done.stdout == Y4m::parse(&folder.read("out.y4m")).frames.concat(),
            "{format}"
        );
    }
}

#[test]
fn frames_and_loop_count_exactly() {
    let (folder, samples) = (Folder::new(), noise(3 * 16, 1));
    folder.write("in.raw", &samples);
    let done = folder
        .run("-i in.raw --size 4x4 --input-format grey -f none --loop --frames 7 -o raw:-")
        .ok();
    assert_eq!(done.stdout, samples.repeat(3)[..7 * 16]);
}

#[test]
fn a_reader_that_leaves_is_no_error() {
    let folder = Folder::new();
    folder.write("in.y4m", Y4m::noise("W320 H240", 2).bytes());
    assert_eq!(
        folder
            .shell("softlens -i in.y4m --loop -o - | head -c 9")
            .ok()
            .text(),
        "YUV4MPEG2"
    );
    assert_eq!(
        folder
            .shell("softlens -i pattern --size 16x16 -o - | head -c 9")
            .ok()
            .text(),
        "YUV4MPEG2"
    );
}

#[test]
fn flags_win_over_the_config() {
    let (folder, clip) = (Folder::new(), Y4m::noise("W8 H8 F25:1", 3));
    folder.write("in.y4m", clip.bytes());
    folder.write(
        "c.toml",
        "input = 'in.y4m'\nfilter = 'mirror'\nframes = 2\noutput = ['unused.y4m']",
    );
    assert_eq!(
        Y4m::parse(&folder.run("--config c.toml -f none -o -").ok().stdout).frames,
        clip.frames[..2]
    );
    // The everyday config's camera mode does not retime a recording.
    folder.write("softlens/config.toml", "filter = 'none'\nfps = 60");
    let result = Y4m::parse(&folder.run("-i in.y4m -o -").ok().stdout);
    assert!(
        result.frames == clip.frames
            && result.tags.contains("F25:1")
            && folder.length("unused.y4m") == 0
    );
}
