//! Long runs, in which memory, descriptors and threads must stay flat. `make soak` runs them.

mod support;

use std::io::Read;
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use rustix::process::Signal;
use support::video::Y4m;
use support::{Folder, counts, wait_until};

const RECORDS: &str =
    "--report r.json --frame-log /dev/null --plot plot.svg --socket softlens.sock";

#[test]
fn a_million_frames() {
    let folder = Folder::new();
    folder.write("in.y4m", Y4m::noise("W320 H180 F30:1 C420", 100).bytes());
    let run = folder.start(&format!(
        "-i in.y4m --loop --frames 1000000 -f blur=2,blur=8,mirror -o null {RECORDS}"
    ));
    let wait_for = |frames: u64| {
        while counts(&folder.status())[1] < frames {
            sleep(Duration::from_millis(500));
        }
        println!(
            "after {frames} frames: {:?} (kB, descriptors, threads)",
            run.footprint()
        );
        run.footprint()
    };
    let before = wait_for(50_000);
    wait_for(950_000);
    run.assert_no_leak(before);
    run.wait().ok();
    assert_eq!(counts(&folder.report()), [1_000_000, 1_000_000, 0, 0]);
}

/// This sets the clock, so it runs in camera-vm.
#[test]
fn twenty_minutes_live_with_reloads_slow_readers_and_clock_steps() {
    let folder = Folder::new();
    assert!(
        folder
            .shell("grep -q lowerdir=/layer:/host /proc/mounts")
            .status
            == 0,
        "this is not camera-vm"
    );
    folder.write("softlens/config.toml", "filter = 'gray'");
    let mut slow = folder.fifo("slow");
    let mut run = folder.start(&format!(
        "--daemon --size 320x180 --fps 10 -o virtual -o slow {RECORDS}"
    ));
    run.wait_to_say("virtual camera");
    thread::spawn(move || {
        while slow.read_exact(&mut [0; 50_000]).is_ok() {
            sleep(Duration::from_millis(200));
        }
    });
    let (start, mut before) = (Instant::now(), None);
    for round in (0..).take_while(|_| start.elapsed() < Duration::from_secs(20 * 60)) {
        let (chain, delivered) = (format!("blur={}", round % 40), counts(&folder.status())[1]);
        folder.write("softlens/config.toml", format!("filter = '{chain}'"));
        folder.wait_for_status("filter", &chain);
        run.signal(Signal::HUP);
        folder
            .shell("v4l2-ctl -d10 --stream-mmap --stream-count 5")
            .ok();
        if round % 20 == 10 {
            folder
                .shell(&format!(
                    "date -s '{} hours'",
                    if round % 40 == 10 { -5 } else { 7 }
                ))
                .ok();
        }
        wait_until("frames", || counts(&folder.status())[1] > delivered + 30);
        if round == 45 {
            before = Some(run.footprint());
        }
    }
    println!(
        "from {before:?} to {:?} (kB, descriptors, threads)",
        run.footprint()
    );
    run.assert_no_leak(before.unwrap());
    run.stop(Signal::TERM).ok();
    let report = folder.report();
    println!(
        "{} and {}",
        report["frames"], report["outputs"][1]["frames"]
    );
    assert!(
        counts(&report["outputs"][1])[2] > 0
            && report["latency_ms"]["total"]["max"].as_f64().unwrap() < 60_000.0
    );
}
