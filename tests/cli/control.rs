//! `softlens ctl`, presets and reloads.

use std::io::{Read, Write};
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixStream;

use rustix::process::Signal;

use crate::support::video::Y4m;
use crate::support::{Folder, counts, wait_until};

const LIVE: &str = "-i pattern --size 64x36 -o null";

#[test]
fn a_change_applies_whole_between_two_frames() {
    let (folder, video) = (Folder::new(), Y4m::noise("W64 H48 F30:1 C420", 2));
    folder.write("in.y4m", video.bytes());
    let fresh = |chain: &str| {
        Y4m::parse(
            &folder
                .run(&format!("-i in.y4m -f {chain} -o -"))
                .ok()
                .stdout,
        )
        .frames
    };
    let mut fifo = folder.fifo("in");
    let run = folder.start("-i in -f blur=2 -o out.y4m --socket softlens.sock");
    let bytes = video.bytes();
    let (first, second) = bytes.split_at(bytes.len() - video.frames[1].len() - b"FRAME\n".len());
    fifo.write_all(first).unwrap();
    wait_until("the first frame", || {
        folder.status()["frames"]["delivered"] == 1
    });
    folder.run("ctl set blur=10").ok();
    fifo.write_all(second).unwrap();
    drop(fifo);
    run.wait().ok();
    assert!(
        Y4m::parse(&folder.read("out.y4m")).frames
            == [fresh("blur=2").remove(0), fresh("blur=10").remove(1)]
    );
}

#[test]
fn a_thousand_changes_and_a_hundred_reloads_lose_no_frame_and_no_memory() {
    let (folder, video) = (Folder::new(), Y4m::noise("W64 H48 F30:1 C420", 1));
    folder.write("softlens/config.toml", "filter = 'gray'");
    let mut fifo = folder.fifo("in");
    let run = folder.start("-i in -o out.y4m --socket softlens.sock --report r.json");
    fifo.write_all(&video.bytes()).unwrap();
    let mut change = |index: usize| {
        fifo.write_all(&[b"FRAME\n", &video.frames[0][..]].concat())
            .unwrap();
        let order = if index % 11 == 10 {
            "reload".into()
        } else {
            format!("set blur={},mirror", index as f64 / 50.0)
        };
        folder.run(&format!("ctl {order}")).ok();
    };
    folder.status();
    (1000..1100).for_each(&mut change);
    let before = run.footprint();
    (0..1000).for_each(&mut change);
    run.assert_no_leak(before);
    drop(fifo);
    run.wait().ok();
    assert_eq!(counts(&folder.report()), [1101, 1101, 0, 0]);
    assert_eq!(Y4m::parse(&folder.read("out.y4m")).frames.len(), 1101);
}

#[test]
fn saving_the_config_or_a_signal_reloads_it() {
    let folder = Folder::new();
    folder.write("real.toml", "filter = 'gray'");
    folder.shell("ln -s real.toml c.toml").ok();
    let mut run = folder.start(&format!("{LIVE} --config c.toml"));
    folder.wait_for_status("filter", "gray");
    folder.write("real.toml", "filter = 'blur=3'");
    folder.wait_for_status("filter", "blur=3");
    folder
        .shell("echo \"filter = 'mirror'\" >new && mv new c.toml")
        .ok();
    folder.wait_for_status("filter", "mirror");
    // A file that is still open has not been saved.
    let mut open = std::fs::File::create(folder.path("c.toml")).unwrap();
    open.write_all(b"filter = 'blur=5'\nthreads = 1").unwrap();
    run.signal(Signal::HUP);
    folder.wait_for_status("filter", "blur=5");
    run.wait_to_say("take effect at the next start: threads");
    run.stop(Signal::TERM).ok();
}

#[test]
fn a_bad_change_is_refused_and_the_old_chain_goes_on() {
    let folder = Folder::new();
    folder.write("c.toml", "filter = 'blur=9'");
    let mut run = folder.start(&format!("{LIVE} --config c.toml"));
    folder.wait_for_status("state", "running");
    for (config, reason) in [
        (
            "\nfiltre = 'none'",
            "c.toml, line 2: unknown key 'filtre'\n  did you mean 'filter'",
        ),
        (
            "\n\nfilter = 'crop=999x9'",
            "c.toml, line 3: crop=999x9: that reaches outside",
        ),
        (
            "filter = 'kernel=gone.cl'",
            "c.toml, line 1: kernel=gone.cl: cannot read",
        ),
        ("", "c.toml is missing or empty"),
    ] {
        folder.write("c.toml", config);
        run.wait_to_say(reason);
        folder.run("ctl reload").exits(2, reason);
    }
    folder.run("ctl set blurr").exits(2, "did you mean 'blur'");
    folder.run("ctl set crop=999x9").exits(2, "reaches outside");
    folder.run("ctl preset nope").exits(2, "unknown preset");
    assert_eq!(folder.status()["filter"], "blur=9");
    run.stop(Signal::TERM).ok();
}

#[test]
fn presets_are_chosen_by_flag_by_key_and_by_ctl() {
    let folder = Folder::new();
    folder.write(
        "softlens/config.toml",
        "preset = 'soft'\n[presets]\nSoft = 'blur=4'\nflip = 'mirror'",
    );
    folder
        .run(&format!("{LIVE} --frames 1 --preset FLIP"))
        .exits(0, "mirror on");
    folder
        .run(&format!("{LIVE} --frames 1 -f gray"))
        .exits(0, "gray on");
    let run = folder.start(LIVE);
    folder.wait_for_status("filter", "blur=4");
    folder.run("ctl preset flip").ok();
    assert!(
        folder
            .run("ctl status")
            .ok()
            .text()
            .contains("filter:   mirror")
    );
    folder.write(
        "softlens/config.toml",
        "preset = 'soft'\n[presets]\nsoft = 'blur=4'\nflip = 'rotate=180'",
    );
    folder.wait_for_status("filter", "rotate=180");
    folder.run("ctl quit").ok();
    run.wait().ok();
    folder.run("ctl status").exits(1, "no softlens is running");
}

#[test]
fn a_snapshot_is_the_filtered_frame() {
    let folder = Folder::new();
    folder.write("in.y4m", Y4m::noise("W64 H48 F30:1 C420", 1).bytes());
    folder.run("-i in.y4m -f blur=3 -o expected.png").ok();
    let _run = folder.start("-i in.y4m --loop --realtime -f none -o null");
    folder.status();
    folder
        .shell("softlens ctl set blur=3 && softlens ctl snapshot seen.png")
        .ok();
    assert!(folder.read("seen.png") == folder.read("expected.png"));
    folder.run("ctl snapshot seen.png").exits(2, "pass -y");
    folder.run("ctl snapshot -y seen.png").ok();
}

#[test]
fn the_socket_is_private_and_only_a_stale_one_is_taken_over() {
    let folder = Folder::new();
    let first = folder.start_shell(&format!("umask 0; exec softlens {LIVE}"));
    assert_eq!(folder.status()["pid"], first.child.id());
    assert_eq!(
        folder.path("softlens.sock").metadata().unwrap().mode() & 0o777,
        0o600
    );
    folder
        .run(&format!("{LIVE} --socket softlens.sock"))
        .exits(1, "in use by another softlens");
    folder
        .run(&format!("{LIVE} --frames 1"))
        .exits(0, "ctl will not reach this run");

    for (message, reply) in [
        (b"{\n".to_vec(), "malformed"),
        (vec![b' '; 65537], "longer than the limit"),
    ] {
        let (mut client, mut text) = (
            UnixStream::connect(folder.path("softlens.sock")).unwrap(),
            String::new(),
        );
        client.write_all(&message).unwrap();
        client.read_to_string(&mut text).unwrap();
        assert!(text.contains(reply), "{text}");
    }
    let _silent = UnixStream::connect(folder.path("softlens.sock")).unwrap();
    assert_eq!(folder.status()["pid"], first.child.id());

    first.stop(Signal::KILL);
    let second = folder.start(LIVE);
    assert_eq!(folder.status()["pid"], second.child.id());
    second.stop(Signal::TERM).ok();
    assert!(!folder.path("softlens.sock").exists());
    folder.write("notes", "mine");
    folder
        .run(&format!("{LIVE} --socket notes"))
        .exits(1, "is not a socket");
    assert_eq!(folder.text("notes"), "mine");
}

#[test]
fn a_slow_change_neither_holds_up_nor_overrides_a_later_one() {
    let folder = Folder::new();
    folder.write("softlens/config.toml", "socket = 'here.sock'");
    let _run = folder.start(LIVE);
    folder.status();
    folder.write("softlens/config.toml", "socket = 'here.sock'\nmisspelt = 1");
    folder.shell("mkfifo slow.cl").ok();
    let slow = folder.start("ctl set kernel=slow.cl");
    // This returns once the file is being read.
    let mut file = std::fs::File::create(folder.path("slow.cl")).unwrap();
    folder.run("ctl set blur=50").ok();
    file.write_all(include_bytes!("../../kernels/examples/edges.cl"))
        .unwrap();
    drop(file);
    slow.wait().exits(1, "another chain was set");
    assert_eq!(folder.status()["filter"], "blur=50");
}
