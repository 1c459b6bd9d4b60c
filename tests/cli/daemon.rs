//! `--daemon` and `softlens doctor`.

use std::os::unix::net::UnixDatagram;
use std::time::Duration;

use rustix::process::Signal;

use crate::support::video::Y4m;
use crate::support::{Folder, PROJECT, counts, wait_until};

const DAEMON: &str = "--daemon -i pattern --size 64x36 -o null";

#[test]
fn a_chain_set_by_ctl_lasts_until_the_configured_one_changes() {
    let folder = Folder::new();
    folder.write("softlens/config.toml", "filter = 'gray'");
    let mut run = folder.start(DAEMON);
    folder.status();
    folder.run("ctl set blur=20").ok();
    folder.write("softlens/config.toml", "# saved again\nfilter = ' Grey '");
    run.wait_to_say("reloaded; the chain is blur=20");
    run.stop(Signal::KILL);

    folder
        .run("-i pattern --frames 1 -o null")
        .exits(0, "gray on");
    let run = folder.start(DAEMON);
    assert_eq!(folder.status()["filter"], "blur=20");
    for chain in ["mirror", "gray"] {
        folder.write("softlens/config.toml", format!("filter = '{chain}'"));
        folder.wait_for_status("filter", chain);
    }
    run.stop(Signal::TERM).ok();
    folder
        .run(&format!("{DAEMON} --frames 1"))
        .exits(0, "gray on");
}

#[test]
fn a_remembered_chain_that_no_longer_loads_leaves_the_picture_covered() {
    let folder = Folder::new();
    folder
        .shell(&format!("cp {PROJECT}/kernels/examples/pixelate.cl ."))
        .ok();
    let run = folder.start(&format!("{DAEMON} -f none"));
    folder.status();
    folder
        .shell("softlens ctl set kernel=pixelate.cl && softlens ctl quit && rm pixelate.cl")
        .ok();
    run.wait().ok();
    folder
        .run(&format!("{DAEMON} -f none --frames 1"))
        .exits(0, "blur=100 on");
}

#[test]
fn systemd_is_told_of_readiness_reloads_life_and_the_end() {
    let folder = Folder::new();
    let manager = UnixDatagram::bind(folder.path("notify")).unwrap();
    manager
        .set_read_timeout(Some(Duration::from_secs(60)))
        .unwrap();
    let expect = |notice: &str| {
        let mut message = [0; 256];
        wait_until(notice, || {
            manager
                .recv(&mut message)
                .map(|length| message[..length].starts_with(notice.as_bytes()))
                .unwrap()
        });
    };
    let run = folder.start_shell(&format!(
        "NOTIFY_SOCKET=$PWD/notify WATCHDOG_USEC=9000000 WATCHDOG_PID=$$ exec softlens {DAEMON}"
    ));
    expect("READY=1");
    folder.run("ctl status").ok();
    expect("WATCHDOG=1");
    run.signal(Signal::HUP);
    expect("RELOADING=1\nMONOTONIC_USEC=");
    expect("READY=1");
    run.signal(Signal::TERM);
    expect("STOPPING=1");
    assert!(!run.wait().ok().stderr.contains(['\r', '\x1b']));
}

#[test]
fn a_service_waits_quietly_for_a_missing_camera_on_a_plain_picture() {
    let folder = Folder::new();
    let run = folder.start("--daemon -i /dev/video63 --size 64x36 -o out.y4m --report r.json");
    wait_until("two seconds of frames", || {
        folder.length("out.y4m") > 60 * 64 * 36 * 2
    });
    assert_eq!(folder.status()["state"], "waiting");
    let said = run.stop(Signal::TERM).ok().stderr;
    assert_eq!(
        said.matches("there is no /dev/video63").count(),
        1,
        "{said}"
    );
    let frames = Y4m::parse(&folder.read("out.y4m")).frames;
    assert!(
        frames
            .iter()
            .all(|frame| frame[..64 * 36].iter().all(|&luma| luma == frames[0][0]))
    );
    assert_eq!(counts(&folder.report()), [0; 4]);
}

#[test]
fn the_doctor_prints_what_mends_each_fault() {
    let folder = Folder::new();
    folder.write("softlens/config.toml", "sise = '1x1'");
    let done = folder
        .shell("s=$(which softlens); mkdir none; PATH=none OCL_ICD_VENDORS=none $s doctor")
        .exits(1, "");
    for advice in [
        "did you mean 'size'",
        "apt-get install ffmpeg",
        "opencl-icd",
        "export DISPLAY",
    ] {
        assert!(done.text().contains(advice), "{}", done.text());
    }
    assert!(
        folder
            .run("doctor")
            .text()
            .contains("ok    ffmpeg: ffmpeg version")
    );
}

#[test]
fn the_documented_config_is_noticed_and_an_emptied_one_changes_nothing() {
    let folder = Folder::new();
    let mut run = folder.start(DAEMON);
    folder.status();
    folder.write("softlens/config.toml", "preset = \"call\"");
    run.wait_to_say("reloaded");
    folder.wait_for_status("filter", "background=blur");
    folder.write("softlens/config.toml", "");
    run.wait_to_say("missing or empty");
    folder
        .shell("rm softlens/config.toml; softlens ctl reload")
        .exits(2, "missing or empty");
    assert_eq!(folder.status()["filter"], "background=blur");
}

#[test]
fn a_chain_that_does_not_fit_can_be_mended_while_the_service_stays_up() {
    let folder = Folder::new();
    let mut run = folder.start(&format!("{DAEMON} -f crop=100x100"));
    run.wait_to_say("reaches outside");
    folder.run("ctl set crop=10x10").ok();
    wait_until("frames", || counts(&folder.status())[1] > 0);
}
