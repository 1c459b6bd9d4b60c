//! Live input, stalls and signals.

use std::io::Write;

use rustix::process::Signal;

use crate::support::video::Y4m;
use crate::support::{Folder, counts, wait_until};

#[test]
fn the_pattern_moves_and_is_the_same_on_every_run() {
    let folder = Folder::new();
    let [a, b] = [(); 2].map(|()| {
        Y4m::parse(
            &folder
                .run("-i pattern --size 65x37 --fps 4 --frames 3 -f none -o -")
                .ok()
                .stdout,
        )
    });
    assert!(a == b && a.frames.len() == 3 && a.frames[0] != a.frames[1]);
}

#[test]
fn with_no_display_there_is_a_summary_and_a_hint() {
    let done = Folder::new()
        .run("-i pattern --fps 2")
        .exits(0, "-o out.y4m");
    assert!(
        done.stdout.is_empty()
            && done.stderr.contains("of 10 frames")
            && done.stderr.contains("p99")
    );
}

#[test]
fn a_slow_reader_gets_the_newest_frames() {
    let (folder, clip) = (Folder::new(), Y4m::noise("W16 H16 F100:1", 100));
    folder.write("in.y4m", clip.bytes());
    // The reader starts once the input is over, so only the first frame and the last reach it.
    let done = folder
        .shell("softlens -i in.y4m -f none --realtime --report r.json -o - | (sleep 4; cat)")
        .ok();
    let (frames, [captured, delivered, ..]) =
        (Y4m::parse(&done.stdout).frames, counts(&folder.report()));
    assert!(
        captured == 100
            && delivered == frames.len() as u64
            && delivered < 50
            && frames.last() == clip.frames.last()
    );
}

#[test]
fn a_recording_keeps_its_length_over_a_gap() {
    let folder = Folder::new();
    let run =
        folder.start("-i pattern --size 32x32 --fps 100 --frames 150 -o out.y4m --report r.json");
    wait_until("a frame", || folder.length("out.y4m") > 0);
    run.signal(Signal::STOP);
    std::thread::sleep(std::time::Duration::from_millis(700));
    run.stop(Signal::CONT).ok();
    assert_eq!(
        (
            Y4m::parse(&folder.read("out.y4m")).frames.len(),
            counts(&folder.report())[0]
        ),
        (150, 150)
    );
}

#[test]
fn a_signal_ends_a_stalled_source() {
    for (flag, signal, status) in [
        ("", Signal::TERM, 143),
        ("", Signal::INT, 130),
        ("--realtime", Signal::TERM, 0),
    ] {
        let folder = Folder::new();
        let mut fifo = folder.fifo("in");
        let bytes = Y4m::noise("W16 H16 F30:1", 11).bytes();
        fifo.write_all(&bytes[..bytes.len() - 100]).unwrap();
        let mut run = folder.start(&format!("-i in {flag} -o out.y4m --report r.json"));
        run.wait_to_say("has stalled");
        run.stop(signal).exits(status, "");
        let [captured, delivered, ..] = counts(&folder.report());
        assert!(captured == 10 && (status == 0 || delivered == 10));
        assert!(Y4m::parse(&folder.read("out.y4m")).frames.len() as u64 >= delivered);
    }
}

#[test]
fn a_stalled_output_holds_up_neither_another_nor_a_signal() {
    let folder = Folder::new();
    let _never_read = folder.fifo("stuck");
    folder.shell("mkfifo unopened").ok();
    let run = folder.start("-i pattern -o stuck -o unopened -o out.y4m --report r.json");
    wait_until("ten frames", || folder.length("out.y4m") > 10 * 1_400_000);
    run.stop(Signal::INT).ok();
    assert!(
        Y4m::parse(&folder.read("out.y4m")).frames.len() >= 10 && counts(&folder.report())[1] == 0
    );
}
