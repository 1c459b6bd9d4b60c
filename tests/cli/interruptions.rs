//! A job that is killed, or loses its disk or its reader, at every stage.

use std::fs;
use std::io::Write;

use rustix::process::Signal;

use crate::support::video::Y4m;
use crate::support::{Folder, wait_until};

/// Whether any process has the folder as its working directory.
fn has_process(folder: &Folder) -> bool {
    let here = fs::canonicalize(folder.path("")).unwrap();
    fs::read_dir("/proc")
        .unwrap()
        .flatten()
        .any(|process| fs::read_link(process.path().join("cwd")).is_ok_and(|cwd| cwd == here))
}

#[test]
fn a_kill_loses_no_earlier_file_and_leaves_no_child() {
    let (folder, video) = (Folder::new(), Y4m::noise("W64 H48 F30:1 C420", 40).bytes());
    folder.write("in.y4m", &video);
    folder.shell("ff -i in.y4m -c:v ffv1 in.mkv").ok();
    for (input, output) in [
        ("in.y4m", "out.y4m"),
        ("in.y4m", "out.mp4"),
        ("in.mkv", "out.webm"),
        ("in.y4m", "out.png"),
    ] {
        let bytes = folder.read(input);
        for (stage, sent) in [0, 10, 100, bytes.len() / 2, bytes.len()]
            .into_iter()
            .enumerate()
        {
            folder.write(output, "earlier");
            let name = format!("{output}-{stage}");
            let mut fifo = folder.fifo(&name);
            let run = folder.start(&format!("-i {name} -yo {output} --socket softlens.sock"));
            folder.status();
            fifo.write_all(&bytes[..sent]).unwrap();
            wait_until("frames", || {
                sent < bytes.len()
                    || input == "in.mkv"
                    || folder.status()["frames"]["delivered"] == 40
            });
            run.stop(Signal::KILL);
            wait_until("its children to end", || !has_process(&folder));
            assert_eq!(folder.text(output), "earlier");
        }
        folder
            .run(&format!("-i {input} -yo {output} --socket softlens.sock"))
            .ok();
        assert!(
            folder.probe(output, "width") == "64"
                && !folder.path(&format!("{output}.partial")).exists()
        );
    }
}

#[test]
fn a_full_disk_loses_no_earlier_file() {
    let folder = Folder::new();
    folder.write("in.y4m", Y4m::noise("W128 H96 F30:1 C420", 40).bytes());
    for output in ["out.y4m", "out.raw", "out.mp4", "out.mkv", "out.png"] {
        folder.run(&format!("-i in.y4m -f none -o {output}")).ok();
        let (earlier, kilobytes) = (folder.read(output), folder.length(output) / 1024);
        for room in [0, 1, kilobytes / 2, kilobytes - 1] {
            // Messages go through a pipe, because the limit holds for every file.
            let job = format!(
                "(ulimit -f {room}; exec softlens -i in.y4m -f none -yo {output}) 2>&1 | cat >&2"
            );
            folder.shell(&job).exits(1, output);
            assert!(
                folder.read(output) == earlier && !has_process(&folder),
                "{output} with {room} kB"
            );
        }
    }
}

#[test]
fn a_reader_may_leave_at_any_byte() {
    let folder = Folder::new();
    folder
        .shell("ff -f lavfi -i testsrc=640x360 -frames 30 -pix_fmt yuv420p in.mp4")
        .ok();
    for bytes in [0, 1, 70, 345_670, 5_000_000] {
        folder
            .shell(&format!(
                "softlens -i in.mp4 -o - -yo all.y4m | head -c {bytes} >/dev/null"
            ))
            .ok();
        assert!(Y4m::parse(&folder.read("all.y4m")).frames.len() == 30 && !has_process(&folder));
    }
}
