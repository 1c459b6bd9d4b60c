//! Lost settings, restarts and slips do not show the room.

use rustix::process::Signal;

use crate::support::{Folder, PROJECT};

const CONFIG: &str = "softlens/config.toml";
const LIVE: &str = "-i pattern --size 64x36 -o null";
const DAEMON: &str = "--daemon -i pattern --size 64x36 -o null";

#[test]
fn a_service_hides_the_room_with_no_config_and_with_the_shipped_one() {
    let folder = Folder::new();
    folder
        .run(&format!("{DAEMON} --frames 1"))
        .exits(0, "background=blur on");
    folder
        .shell(&format!("cp {PROJECT}/config/softlens.toml {CONFIG}"))
        .ok();
    folder
        .run(&format!("{DAEMON} --frames 1"))
        .exits(0, "background=blur on");
    folder
        .run(&format!("{LIVE} --frames 1"))
        .exits(0, "gray,blur=2 on");
    folder
        .shell(&format!("sed -i 's/^#preset/preset/' {CONFIG}"))
        .ok();
    folder
        .run(&format!("{LIVE} --frames 1"))
        .exits(0, "background=blur on");
}

#[test]
fn a_config_that_loses_its_chain_changes_nothing_and_the_status_says_so() {
    let folder = Folder::new();
    folder.write(CONFIG, "preset = 'call'");
    let _run = folder.start(LIVE);
    assert!(folder.status()["reload_error"].is_null());
    for text in ["# my settings", "fps = 15", "\u{feff}", "", "preset = "] {
        folder.write(CONFIG, text);
        folder.run("ctl reload").exits(2, "");
        assert_eq!(folder.status()["filter"], "background=blur", "{text}");
        assert!(folder.run("ctl status").text().contains("reload:   failed"));
    }
    folder.write(CONFIG, "filter = 'none'");
    folder.run("ctl reload").ok();
    assert!(folder.status()["filter"] == "none" && folder.status()["reload_error"].is_null());
}

#[test]
fn a_config_behind_a_link_that_leads_nowhere_is_an_error() {
    for link in [
        "mkdir softlens; ln -s /unmounted/config.toml softlens",
        "ln -s /unmounted/softlens .",
    ] {
        let folder = Folder::new();
        folder.shell(link).ok();
        folder
            .run(&format!("{LIVE} --frames 1"))
            .exits(2, "cannot read");
    }
}

#[test]
fn a_chain_that_shows_more_than_the_configured_one_is_not_remembered() {
    let folder = Folder::new();
    for (configured, set, after_restart) in [
        ("background=blur", "none", "background=blur"),
        ("blur=60", "background=blur", "blur=60"),
        ("crop=32x18", "gray", "crop=32x18"),
        (
            "crop=32x18,background=blur",
            "background=blur",
            "crop=32x18,background=blur",
        ),
        ("crop=48x36", "background=blur:8", "background=blur:8"),
        (
            "background=blur",
            "background=color:102030",
            "background=color:102030",
        ),
    ] {
        let run = folder.start(&format!("{DAEMON} -f {configured}"));
        folder.status();
        let said = folder.run(&format!("ctl set {set}")).ok().stderr;
        assert_eq!(
            said.contains("not remembered"),
            after_restart != set,
            "{said}"
        );
        run.stop(Signal::KILL);
        folder
            .run(&format!("{DAEMON} -f {configured} --frames 1"))
            .exits(0, &format!("{after_restart} on"));
    }
}

#[test]
fn a_hidden_room_outlasts_a_config_that_is_lost_and_comes_back() {
    let folder = Folder::new();
    folder.write(CONFIG, "filter = 'none'");
    let run = folder.start(DAEMON);
    folder.status();
    folder.run("ctl set blur=40").ok();
    run.stop(Signal::KILL);
    folder.write(CONFIG, "");
    let _run = folder.start(DAEMON);
    assert_eq!(folder.status()["filter"], "blur=40");
    folder.write(CONFIG, "filter = 'none'");
    folder.run("ctl reload").ok();
    assert_eq!(folder.status()["filter"], "blur=40");
}

#[test]
fn ctl_says_when_a_chain_cannot_be_remembered() {
    let folder = Folder::new();
    folder.write("not-a-folder", "");
    let _run = folder.start_shell(&format!(
        "XDG_STATE_HOME=$PWD/not-a-folder exec softlens {DAEMON} -f none"
    ));
    folder.status();
    folder
        .run("ctl preset call")
        .exits(0, "cannot be remembered");
    assert_eq!(folder.status()["filter"], "background=blur");
}

#[test]
fn a_chain_that_the_first_release_remembered_is_taken_up() {
    let folder = Folder::new();
    let run = folder.start(DAEMON);
    folder.status();
    folder.run("ctl set blur=40").ok();
    run.stop(Signal::TERM).ok();
    // It was set over that release's default.
    let stored = r#"{"version":1,"configured":"gray,blur=2","set":{"text":"background=color:102030","folder":"/","preset":null}}"#;
    folder.write(&folder.shell("ls softlens/chain-*.json").text(), stored);
    folder
        .run(&format!("{DAEMON} --frames 1"))
        .exits(0, "background=color:102030 on");
}

#[test]
fn a_step_is_refused_and_uncovering_is_announced() {
    let folder = Folder::new();
    let _run = folder.start(&format!("{LIVE} --preset call"));
    folder.status();
    for slip in [
        "blur=+2",
        "'blur = +2.5'",
        "blur=sigma=+2",
        "background=blur:+5",
        "mirror,rotate=+90",
        "blur=-2",
    ] {
        folder.run(&format!("ctl set {slip}")).exits(2, "");
    }
    assert_eq!(folder.status()["filter"], "background=blur");
    assert_eq!(
        folder
            .run("ctl set rotate=-90,crop=8x8+2+2,background=blur:20")
            .ok()
            .stderr,
        ""
    );
    folder
        .run("ctl set mirror")
        .exits(0, "the room is now visible");
    folder.run("ctl preset call").ok();
    folder
        .run("ctl preset default")
        .exits(0, "the room is now visible");
}

#[test]
fn a_slow_set_does_not_undo_a_later_save_that_hides_the_room() {
    let folder = Folder::new();
    let _run = folder.start(LIVE);
    folder.status();
    folder.shell("mkfifo slow.cl").ok();
    let slow = folder.start("ctl set kernel=slow.cl");
    // This returns once the file is being read.
    let mut file = std::fs::File::create(folder.path("slow.cl")).unwrap();
    folder.write(CONFIG, "preset = 'call'");
    folder.run("ctl reload").ok();
    std::io::Write::write_all(&mut file, include_bytes!("../../kernels/examples/edges.cl"))
        .unwrap();
    drop(file);
    slow.wait().exits(1, "another chain was set");
    assert_eq!(folder.status()["filter"], "background=blur");
}

#[test]
fn a_save_is_noticed_during_the_start_and_in_a_folder_that_was_made_anew() {
    let folder = Folder::new();
    folder.write(CONFIG, "filter = 'kernel=slow.cl'");
    folder.shell("mkfifo softlens/slow.cl").ok();
    let _run = folder.start(LIVE);
    let mut file = std::fs::File::create(folder.path("softlens/slow.cl")).unwrap();
    folder.write(CONFIG, "preset = 'call'");
    std::io::Write::write_all(&mut file, include_bytes!("../../kernels/examples/edges.cl"))
        .unwrap();
    drop(file);
    folder.wait_for_status("filter", "background=blur");

    for (replace, chain) in [
        ("rm -r softlens", "blur=40"),
        ("mv softlens old", "blur=50"),
    ] {
        folder.shell(replace).ok();
        folder.write(CONFIG, format!("filter = '{chain}'"));
        folder.wait_for_status("filter", chain);
    }
}

#[test]
fn a_start_with_other_flags_does_not_erase_the_remembered_chain() {
    let folder = Folder::new();
    folder.write(CONFIG, "filter = 'mirror'");
    let run = folder.start(DAEMON);
    folder.status();
    folder.run("ctl set blur=40").ok();
    run.stop(Signal::TERM).ok();
    folder
        .run(&format!("{DAEMON} --preset call -o nowhere/out.y4m"))
        .exits(1, "nowhere");
    folder
        .run(&format!("{DAEMON} --frames 1"))
        .exits(0, "blur=40 on");
}
