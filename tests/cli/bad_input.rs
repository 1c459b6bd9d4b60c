//! Each fault gets its cause and its exit status, and nothing is lost.

use crate::support::Folder;
use crate::support::video::Y4m;

fn with_clip() -> (Folder, Y4m) {
    let (folder, clip) = (Folder::new(), Y4m::noise("W64 H48 F25:1", 5));
    folder.write("in.y4m", clip.bytes());
    (folder, clip)
}

#[test]
fn wrong_arguments_and_inputs_create_nothing() {
    let (folder, _) = with_clip();
    folder.write("in.yuv", [1; 100]);
    folder.write("empty.y4m", "");
    folder.write("bad.toml", "filtre = 'gray'");
    for (arguments, status, cause) in [
        ("-i in.y4m -f blru=2", 2, "did you mean 'blur'"),
        ("-i in.y4m -f blur=NaN", 2, "from 0 to 256"),
        (
            "-i in.y4m --output-format rgb24",
            2,
            "Y4M cannot hold rgb24",
        ),
        ("-i in.y4m --config bad.toml", 2, "bad.toml, line 1"),
        ("-i in.y4m --config absent.toml", 2, "absent.toml"),
        ("-i in.y4m -o out.y4m", 2, "already an output"),
        ("-i in.y4m -o window", 1, "no display"),
        ("-i in.y4m -o nowhere/a.y4m", 1, "nowhere/a.y4m"),
        ("-i in.y4m --report nowhere/r.json", 1, "nowhere/r.json"),
        (
            "-i in.y4m --backend opencl --device absent",
            1,
            "no OpenCL device 'absent'",
        ),
        ("-i in.yuv", 2, "--size"),
        ("-i pattern --size 8193x2", 2, "8192x8192"),
        ("-i absent.y4m", 1, "absent.y4m"),
        ("-i empty.y4m", 1, "is empty"),
        ("-i .", 1, "directory"),
        ("-i /dev/video99", 1, "no /dev/video99"),
        ("-i camera:absent", 1, "named 'absent'"),
    ] {
        folder
            .run(&format!("{arguments} -o out.y4m"))
            .exits(status, cause);
        assert!(!folder.path("out.y4m").exists(), "{arguments}");
    }
}

#[test]
fn malformed_headers_name_the_fault() {
    let folder = Folder::new();
    for (header, cause) in [
        ("YUV4MPEG2 H4\n", "no W tag"),
        ("YUV4MPEG2 W-4 H4\n", "W-4"),
        ("YUV4MPEG2 W0 H4\n", "out of range"),
        ("YUV4MPEG2 W99999999 H99999999\n", "out of range"),
        ("YUV4MPEG2 W4 H4 Fx\n", "Fx"),
        ("YUV4MPEG2 W4 H4 C999\n", "C999"),
        ("YUV4MPEG2 W4 H4", "does not end"),
        ("YUV4MPEG2 W4 H4\nFRAMM\n", "FRAME line"),
        ("something else", "does not start with YUV4MPEG2"),
    ] {
        folder.write("in.y4m", header);
        folder.run("-i in.y4m -o null").exits(1, cause);
    }
}

#[test]
fn the_whole_frames_before_a_cut_are_written() {
    let (folder, clip) = with_clip();
    let bytes = clip.bytes();
    for cut in [1, 4000, clip.frames[0].len() + 3] {
        folder.write("cut.y4m", &bytes[..bytes.len() - cut]);
        let done = folder
            .run("-i cut.y4m -f none -o -")
            .exits(1, "cut off in frame 5");
        assert_eq!(Y4m::parse(&done.stdout).frames, clip.frames[..4]);
    }
    folder.write("cut.yuv", [7; 40]);
    assert_eq!(
        folder
            .run("-i cut.yuv --size 4x4 --input-format gray -o raw:-")
            .exits(1, "16 bytes")
            .stdout,
        [7; 32]
    );
}

#[test]
fn no_file_is_replaced_unasked_and_never_the_input() {
    let (folder, clip) = with_clip();
    folder.write("old.y4m", "precious");
    folder.run("-i in.y4m -o old.y4m").exits(2, "pass -y");
    folder
        .run("-i in.y4m -o null --report old.y4m")
        .exits(2, "pass -y");
    folder
        .shell("ln in.y4m hard.y4m; ln -s in.y4m soft.y4m")
        .ok();
    for arguments in [
        "-i in.y4m -o in.y4m",
        "-i in.y4m -o hard.y4m",
        "-i in.y4m -o soft.y4m",
        "-i - -o in.y4m <in.y4m",
        "-i in.y4m -o - >>in.y4m",
        "-i in.y4m -o null --report in.y4m",
    ] {
        folder
            .run(&format!("-y {arguments}"))
            .exits(2, "already the input");
    }
    assert!(folder.read("in.y4m") == clip.bytes() && folder.read("old.y4m") == b"precious");

    folder
        .shell("head -c 10000 in.y4m | softlens -i - -y -o old.y4m")
        .exits(1, "old.y4m is unchanged");
    assert!(
        folder.read("old.y4m") == b"precious"
            && Y4m::parse(&folder.read("old.y4m.partial")).frames.len() == 2
    );
    folder.run("-i in.y4m -f none -y -o old.y4m").ok();
    assert!(
        Y4m::parse(&folder.read("old.y4m")).frames == clip.frames
            && !folder.path("old.y4m.partial").exists()
    );
}

#[test]
fn a_full_disk_leaves_whole_frames() {
    let (folder, clip) = with_clip();
    folder
        .run("-i in.y4m -o - >/dev/full")
        .exits(1, "free some space");
    folder
        .shell("ulimit -f 12; softlens -i in.y4m -f none -o out.y4m")
        .exits(1, "cannot write out.y4m");
    assert_eq!(Y4m::parse(&folder.read("out.y4m")).frames, clip.frames[..2]);
}
