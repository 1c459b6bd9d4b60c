//! The frame log, the trace, the plot and the probe.

use serde_json::Value;

use crate::support::screen::Screen;
use crate::support::video::Y4m;
use crate::support::{Folder, counts};

const RELAY: &str = concat!("python3 ", env!("CARGO_MANIFEST_DIR"), "/tests/relay.py");

fn reading(folder: &Folder, arguments: &str) -> Value {
    folder
        .run(&format!("latency --report r.json {arguments}"))
        .ok();
    serde_json::from_slice(&folder.read("r.json")).unwrap()
}

fn median(reading: &Value) -> f64 {
    reading["latency_ms"]["total"]["p50"].as_f64().unwrap()
}

#[test]
fn the_frame_log_has_every_frame_and_its_stages_add_up() {
    let folder = Folder::new();
    let jpeg = folder
        .shell("ff -f lavfi -i testsrc2=64x48 -frames 1 -f mjpeg -")
        .ok()
        .stdout;
    folder.write(
        "in.mjpeg",
        [
            jpeg.repeat(2),
            jpeg[..jpeg.len() - 300].into(),
            jpeg.repeat(57),
        ]
        .concat(),
    );
    folder.shell("softlens -i in.mjpeg --fps 100 --realtime --backend opencl -o - --frame-log log.csv --report r.json | (sleep 3; cat >/dev/null)").ok();
    let log = folder.text("log.csv");
    let rows: Vec<Vec<&str>> = log.lines().map(|line| line.split(',').collect()).collect();
    let cell = |row: &[&str], name: &str| {
        row[rows[0].iter().position(|column| *column == name).unwrap()].to_owned()
    };
    let with = |status: &'static str| rows[1..].iter().filter(move |row| row[2] == status);
    assert!(
        rows[1..]
            .iter()
            .map(|row| row[0].parse::<u32>().unwrap())
            .eq(0..60)
    );
    assert_eq!(
        counts(&folder.report())[1..],
        ["delivered", "dropped", "damaged"].map(|status| with(status).count() as u64)
    );
    assert!(
        rows[3][2] == "damaged"
            && with("dropped").count() > 0
            && with("dropped").all(|row| cell(row, "cause").contains("busy"))
    );
    for row in with("delivered") {
        let ms = |name: &str| cell(row, &format!("{name}_ms")).parse::<f64>().unwrap();
        assert!(
            (["driver", "queue", "decode", "filter", "output"]
                .map(ms)
                .iter()
                .sum::<f64>()
                - ms("total"))
            .abs()
                < 1e-6
        );
        assert!(
            ["decode", "upload", "kernel", "download"]
                .map(ms)
                .iter()
                .all(|&time| time > 0.0)
        );
    }
}

#[test]
fn names_stay_text_and_trace_slices_do_not_overlap() {
    let folder = Folder::new();
    folder.write("<a&b>.y4m", Y4m::noise("W32 H32", 1500).bytes());
    folder.run("-i '<a&b>.y4m' --backend opencl -o '=1,\"2\".y4m' -o null --frame-log log.csv --trace t.json --plot p.svg").ok();
    assert!(
        folder.text("log.csv").lines().count() == 3001
            && folder
                .text("log.csv")
                .contains("\n0,\"'=1,\"\"2\"\".y4m\",delivered")
    );
    folder
        .shell("python3 -c 'import xml.dom.minidom as m; m.parse(\"p.svg\")'")
        .ok();
    assert!(folder.text("p.svg").contains("worst of 4 frames"));

    let trace: Value = serde_json::from_slice(&folder.read("t.json")).unwrap();
    let events = trace["traceEvents"].as_array().unwrap();
    for name in ["capture", "filter", "output: null", "OpenCL queue 0"] {
        let track = &events
            .iter()
            .find(|event| event["args"]["name"] == name)
            .unwrap()["tid"];
        let slices = events
            .iter()
            .filter(|event| event["tid"] == *track && event["ph"] == "X");
        let spans: Vec<[u64; 2]> = slices
            .map(|slice| ["ts", "dur"].map(|key| slice[key].as_u64().unwrap()))
            .collect();
        assert!(
            spans.len() > 100
                && spans
                    .windows(2)
                    .all(|pair| pair[0][0] + pair[0][1] <= pair[1][0]),
            "{name}"
        );
    }
}

#[test]
fn a_missed_budget_fails_the_job() {
    let folder = Folder::new();
    folder
        .run("-i pattern --frames 3 -o null --max-latency 0.000001")
        .exits(3, "above the budget");
    folder
        .run("-i pattern --frames 3 -o null --max-latency 600000")
        .ok();
    folder
        .run("-i pattern --frames 3 -o null --frame-log /dev/full")
        .exits(1, "free some space");
}

#[test]
fn the_ruler_counts_drops_and_repeats_exactly() {
    let folder = Folder::new();
    let through = |command: &str| {
        reading(
            &folder,
            &format!("--size 320x180 --fps 100 --frames 50 -- {command}"),
        )
    };
    assert_eq!(
        counts(&through(&format!("{RELAY} drop 5"))),
        [50, 40, 10, 0]
    );
    assert_eq!(
        through(&format!("{RELAY} repeat 10"))["frames"]["repeated"],
        5
    );
    assert_eq!(
        counts(&through(
            "ffmpeg -v error -i - -vf gblur=10,scale=200:100,format=gray -f yuv4mpegpipe -"
        )),
        [50, 50, 0, 0]
    );
    folder
        .run("latency --frames 3 -- false")
        .exits(1, "false failed");
    folder
        .run("latency --frames 3 -- softlens -i - -f crop=8x8 -o -")
        .exits(1, "readable number");
}

/// A busy machine can only add delay, so the best of a few readings is the probe's own.
#[test]
fn the_ruler_measures_a_known_delay() {
    let folder = Folder::new();
    let held = || {
        median(&reading(
            &folder,
            &format!("--size 160x90 --frames 30 -- {RELAY} hold 40"),
        ))
    };
    assert!(
        (0..10)
            .map(|_| held())
            .inspect(|&ms| assert!(ms >= 40.0))
            .any(|ms| ms < 42.0)
    );
}

#[test]
fn the_glass_mode_measures_a_known_delay() {
    let mut folder = Folder::new();
    let _screen = Screen::start(&mut folder);
    let grab = "timeout --signal KILL 60 ffmpeg -v error -nostdin -f x11grab -framerate 100 -video_size 64x48 -probesize 32 -draw_mouse 0 -i $DISPLAY+300,220 -r 100 -pix_fmt yuv420p -flush_packets 1 -f yuv4mpegpipe -";
    let seen_after = |delay: u32| {
        median(&reading(
            &folder,
            &format!("--glass --frames 5 -i <({grab} | {RELAY} hold {delay})"),
        ))
    };
    assert!(
        (0..5)
            .map(|_| seen_after(200))
            .inspect(|&ms| assert!(ms >= 200.0))
            .any(|ms| ms < 240.0)
    );
    folder
        .run("latency --glass -i <(ff -re -f lavfi -i color=gray:64x48 -f yuv4mpegpipe -)")
        .exits(1, "does not see the window");
}
