//! The commands that people bind to keys: tune, toggle, next, pause and resume. And saving what they lead to.

use std::fs::{self, File};
use std::io::Write;

use rustix::process::Signal;

use crate::support::{Folder, Running, wait_until};

const CONFIG: &str = "softlens/config.toml";
const DAEMON: &str = "--daemon -i pattern --size 64x36 -o null";
const SIDE: usize = 32;
const FRAME_BYTES: usize = SIDE * SIDE;

/// A service that gets one gray frame at a time, so that a test knows which frame follows a command.
struct Stepper<'a> {
    folder: &'a Folder,
    input: File,
    run: Running,
}

impl<'a> Stepper<'a> {
    fn start(folder: &'a Folder) -> Self {
        folder.shell("rm -f in out.raw").ok();
        let input = folder.fifo("in");
        let raw = format!("--input-format gray --size {SIDE}x{SIDE}");
        let run = folder.start(&format!(
            "--daemon -i in {raw} --realtime -f none -o raw:- > out.raw"
        ));
        folder.status();
        Self { folder, input, run }
    }

    /// The top left sample of what comes out for a frame that is dark at the left and bright at the right.
    fn next_corner(&mut self) -> u8 {
        let before = self.folder.length("out.raw");
        let row = [[100; SIDE / 2], [200; SIDE / 2]].concat();
        self.input.write_all(&row.repeat(SIDE)).unwrap();
        // A recording repeats its last frame over the time since then.
        let mut length = before;
        wait_until("the frame", || {
            std::thread::sleep(std::time::Duration::from_millis(100));
            let earlier = std::mem::replace(&mut length, self.folder.length("out.raw"));
            length > before && length == earlier
        });
        let written = self.folder.read("out.raw");
        written[written.len() - FRAME_BYTES]
    }
}

#[test]
fn each_command_is_in_force_for_the_next_frame() {
    let folder = Folder::new();
    folder
        .shell("ff -f lavfi -i color=white:64x64 -frames 1 card.png")
        .ok();
    let mut stepper = Stepper::start(&folder);
    assert_eq!(stepper.next_corner(), 100);
    for (command, corner) in [
        ("toggle mirror", 200),
        ("toggle mirror", 100),
        ("tune adjust.contrast=0", 128),
        ("toggle adjust", 100),
        ("pause card.png", 255),
        ("resume", 100),
        ("toggle pause", 34),
        ("toggle pause", 100),
    ] {
        folder.run(&format!("ctl {command}")).ok();
        let seen = stepper.next_corner();
        assert!(seen.abs_diff(corner) <= 1, "{command}: {seen}");
    }
}

#[test]
fn a_pause_outlasts_a_crash_a_lost_picture_and_a_damaged_file() {
    let folder = Folder::new();
    folder
        .shell("ff -f lavfi -i color=white:64x64 -frames 1 card.png")
        .ok();
    let stepper = Stepper::start(&folder);
    folder.run("ctl pause card.png").ok();
    stepper.run.stop(Signal::KILL);

    for (damage, corner) in [
        ("true", 255),
        ("rm card.png", 34),
        ("echo x | tee softlens/pause-*.json", 34),
    ] {
        folder.shell(damage).ok();
        let mut stepper = Stepper::start(&folder);
        assert!(stepper.next_corner().abs_diff(corner) <= 1, "{damage}");
        assert_eq!(folder.status()["state"], "paused");
        folder.run("ctl snapshot now.png").exits(1, "pause");
    }

    let stepper = Stepper::start(&folder);
    folder.run("ctl resume").ok();
    stepper.run.stop(Signal::KILL);
    assert_eq!(Stepper::start(&folder).next_corner(), 100);
}

#[test]
fn a_pause_with_a_bad_picture_still_pauses() {
    let folder = Folder::new();
    let _run = folder.start(DAEMON);
    folder.status();
    folder
        .run("ctl pause missing.png")
        .exits(2, "paused with the plain card");
    assert_eq!(folder.status()["state"], "paused");
}

#[test]
fn a_job_on_a_file_cannot_be_paused() {
    let folder = Folder::new();
    let _input = folder.fifo("in");
    let _run = folder.start("-i in -o null --socket softlens.sock");
    folder.status();
    folder.run("ctl pause").exits(2, "cannot be paused");
}

#[test]
fn many_steps_make_few_writes_and_the_last_is_remembered() {
    const STEPS: usize = 40;
    let folder = Folder::new();
    let run = folder.start(&format!("{DAEMON} -f mirror,blur=10"));
    folder.status();
    // They come at the same time, as from a held key, and none may be lost.
    folder
        .shell(&format!(
            "seq {STEPS} | xargs -P 4 -I{{}} softlens ctl tune blur=+1"
        ))
        .ok();
    let said = run.stop(Signal::TERM).ok().stderr;
    // Each write to disk comes with this line.
    assert!(
        (1..STEPS / 4).contains(&said.matches("the chain is now").count()),
        "{said}"
    );

    let _run = folder.start(&format!("{DAEMON} -f mirror,blur=10"));
    assert_eq!(folder.status()["filter"], "mirror,blur=50");
}

#[test]
fn the_step_that_hides_the_room_is_stored_at_once_and_the_one_that_shows_it_warns() {
    let folder = Folder::new();
    let run = folder.start(&format!("{DAEMON} -f blur=9"));
    folder.status();
    folder.run("ctl tune blur=+1").ok();
    run.stop(Signal::KILL);

    let _run = folder.start(&format!("{DAEMON} -f blur=9"));
    assert_eq!(folder.status()["room_hidden"], true);
    folder
        .run("ctl tune blur=-1")
        .exits(0, "the room is now visible");
}

#[test]
fn a_bad_edit_changes_nothing_and_a_good_one_reads_no_file_again() {
    let folder = Folder::new();
    folder.shell("mkdir a b && ff -f lavfi -i color=red:64x64 -frames 1 a/red.png && cp a/red.png b/own.png").ok();
    let _run = folder.start_shell(&format!(
        "cd a && exec softlens {DAEMON} -f background=image:red.png"
    ));
    folder.status();
    fs::remove_file(folder.path("a/red.png")).unwrap();
    for bad in [
        "tune background=-5",
        "tune background.image=missing.png",
        "tune zoom=99",
        "toggle blurr",
        "tune blur",
    ] {
        folder.run(&format!("ctl {bad}")).exits(2, "");
    }
    folder.run("ctl tune zoom.x=0.3").ok();
    assert_eq!(
        folder.status()["filter"],
        "background=image:red.png,zoom=2:x=0.3"
    );

    folder
        .shell("cd b && softlens ctl tune background.image=own.png")
        .ok();
    let chain = folder.status()["filter"].to_string();
    assert!(chain.contains("/b/own.png,zoom"), "{chain}");
}

#[test]
fn next_never_steps_a_call_through_the_preset_that_shows_the_room() {
    let folder = Folder::new();
    folder.write(CONFIG, "[presets]\naway = 'blur=60'");
    let _run = folder.start(DAEMON);
    folder.status();
    for expected in ["studio", "away", "call", "studio"] {
        folder.run("ctl next").ok();
        assert_eq!(folder.status()["preset"], expected);
    }
    folder.run("ctl toggle mirror").ok();
    assert!(folder.status()["preset"].is_null());
    folder.run("ctl next").ok();
    assert_eq!(folder.status()["preset"], "away");
}

#[test]
fn saving_keeps_the_comments_the_link_and_the_permissions() {
    let folder = Folder::new();
    folder.write("dotfiles/c.toml", "# Mine.\npreset = 'call' # For work.\n");
    folder
        .shell(&format!(
            "chmod 600 dotfiles/c.toml; mkdir softlens; ln -s ../dotfiles/c.toml {CONFIG}"
        ))
        .ok();
    let run = folder.start(DAEMON);
    folder.status();
    folder
        .shell("softlens ctl tune background=40 && softlens ctl save")
        .ok();
    assert_eq!(
        folder.text("dotfiles/c.toml"),
        "# Mine.\nfilter = \"background=blur:40\" # For work.\n"
    );
    assert_eq!(folder.shell("stat -c %a dotfiles/c.toml").text(), "600");

    folder
        .run("ctl toggle background")
        .exits(0, "the room is now visible");
    folder.run("ctl save").exits(0, "shows the room");
    run.stop(Signal::TERM).ok();
    let _run = folder.start(DAEMON);
    assert_eq!(folder.status()["filter"], "none");
}

#[test]
fn a_change_straight_after_a_save_is_kept() {
    let folder = Folder::new();
    folder.write(CONFIG, "filter = 'gray'\n");
    let _run = folder.start(DAEMON);
    folder.status();
    folder
        .shell("softlens ctl set mirror && softlens ctl save && softlens ctl set blur=60")
        .ok();
    folder.run("ctl reload").ok();
    assert_eq!(folder.status()["filter"], "blur=60");
}

#[test]
fn a_subscriber_hears_of_each_change_and_leaves_nothing_behind() {
    let folder = Folder::new();
    let run = folder.start(&format!("{DAEMON} -f gray"));
    folder.wait_for_status("state", "running");
    let before = run.footprint();
    let follower = folder.start("ctl status --follow > states");
    wait_until("the first state", || folder.length("states") > 0);
    folder.run("ctl pause").ok();
    wait_until("the pause", || {
        folder.text("states").contains("\"state\":\"paused\"")
    });
    assert_eq!(folder.text("states").lines().count(), 2);
    drop(follower);
    wait_until("the thread to end", || run.footprint()[2] <= before[2]);
}

#[test]
fn a_lost_preset_is_saved_as_its_chain() {
    let folder = Folder::new();
    folder.write(CONFIG, "[presets]\naway = 'blur=60'");
    let _run = folder.start(DAEMON);
    folder.status();
    folder.run("ctl preset away").ok();
    folder.write(CONFIG, "fps = 30\n");
    folder
        .shell("softlens ctl reload && softlens ctl save")
        .ok();
    assert_eq!(folder.text(CONFIG), "fps = 30\nfilter = \"blur=60\"\n");
}
