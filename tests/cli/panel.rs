//! The panel, by mouse and by keyboard, on a virtual screen. Places are those of a window that fills it.

use rustix::process::Signal;

use crate::support::screen::{Screen, Window};
use crate::support::{Folder, Running, wait_until};

type Place = (usize, usize);

const SERVICE: &str = "--daemon -i red.png --loop --realtime -f none -o null";
const RED: [u8; 3] = [255, 0, 0];
const GRAY_OF_RED: [u8; 3] = [76; 3];
const CARD: [u8; 3] = [30, 34, 44];
const SIDEBAR: [u8; 3] = [22, 24, 30];
const LIT: [u8; 3] = [48, 116, 232];
const AMBER: [u8; 3] = [255, 190, 80];
const GREEN: [u8; 3] = [88, 214, 141];

const IN_PICTURE: Place = (20, 200);
const IN_SIDEBAR: Place = (343, 240);
const ROOM_DOT: Place = (114, 20);
const ROOM_SWITCH: Place = (592, 136);
const PICTURE_BUTTON: Place = (570, 165);
const STRENGTH_SLIDER: Place = (420, 208);
const FIRST_FILE: Place = (450, 46);
const PAUSE_BUTTON: Place = (45, 456);
const SAVE_BUTTON: Place = (605, 456);

fn with_service() -> (Folder, Screen, Running) {
    let mut folder = Folder::new();
    folder
        .shell("ff -f lavfi -i color=red:320x180,format=rgb24 -vf lutrgb=255:0:0 -frames 1 red.png")
        .ok();
    let screen = Screen::start(&mut folder);
    let service = folder.start(SERVICE);
    folder.status();
    (folder, screen, service)
}

fn open<'a>(folder: &'a Folder, line: &str) -> (Running, Window<'a>) {
    let panel = folder.start_shell(&format!("HOME=$PWD {line}"));
    let window = Window::find(folder);
    window.wait_to_show(&[(IN_SIDEBAR, SIDEBAR)]);
    (panel, window)
}

#[test]
fn plain_softlens_attaches_shows_what_the_call_sees_and_outlasts_a_restart() {
    let (folder, _screen, service) = with_service();
    let (panel, window) = open(&folder, "exec softlens");
    window.wait_to_show(&[(IN_PICTURE, RED), (ROOM_DOT, AMBER)]);
    wait_until("the title", || {
        window.act("getwindowname", "").contains("room visible")
    });

    // The original is for a run's own window alone.
    folder.run("ctl set gray,blur=20").ok();
    window.press("space");
    window.wait_to_show(&[(IN_PICTURE, GRAY_OF_RED), (ROOM_DOT, GREEN)]);

    service.stop(Signal::KILL);
    wait_until("the title", || {
        window.act("getwindowname", "").contains("not connected")
    });
    window.wait_to_show(&[(IN_PICTURE, [48; 3])]);
    let _service = folder.start(SERVICE);
    window.wait_to_show(&[(IN_PICTURE, GRAY_OF_RED)]);

    window.press("q");
    panel.wait().exits(0, "this is its panel");
    assert_eq!(folder.status()["state"], "running");
}

#[test]
fn the_mouse_switches_drags_picks_pauses_and_saves() {
    let (folder, _screen, _service) = with_service();
    folder.shell("mkdir Pictures && ff -f lavfi -i color=blue:64x36,format=rgb24 -vf lutrgb=0:0:255 -frames 1 Pictures/blue.png").ok();
    let (_panel, window) = open(&folder, "exec softlens panel");
    window.wait_to_show(&[(ROOM_DOT, AMBER)]);
    window.click(ROOM_SWITCH);
    window.wait_to_show(&[(ROOM_SWITCH, LIT), (ROOM_DOT, GREEN)]);

    window.drag(STRENGTH_SLIDER, (639, 208));
    wait_until("the strongest blur", || {
        folder.status()["filter"].to_string().contains("blur:25")
    });
    // The weakest blur that the slider gives still hides the room.
    window.drag(STRENGTH_SLIDER, (0, 208));
    folder.wait_for_status("filter", "background=blur:10");

    window.click(PICTURE_BUTTON);
    window.wait_to_show(&[(ROOM_SWITCH, SIDEBAR)]);
    window.click(FIRST_FILE);
    window.wait_to_show(&[(IN_PICTURE, [0, 0, 255])]);
    window.press("Escape");
    window.wait_to_show(&[(ROOM_SWITCH, LIT)]);
    window.click(SAVE_BUTTON);
    wait_until("the config", || folder.length("softlens/config.toml") > 0);
    assert!(
        folder
            .text("softlens/config.toml")
            .contains("/Pictures/blue.png\"")
    );

    window.click(PAUSE_BUTTON);
    window.wait_to_show(&[(IN_PICTURE, CARD)]);
}

#[test]
fn the_keyboard_reaches_the_controls_and_every_key_works() {
    let (folder, _screen, service) = with_service();
    let (_panel, window) = open(&folder, "exec softlens panel");
    window.wait_to_show(&[(ROOM_DOT, AMBER)]);
    // Three tabs and two presets come before the room's switch.
    window.press("Tab Tab Tab Tab Tab Tab space");
    window.wait_to_show(&[(ROOM_SWITCH, LIT)]);
    window.press("Tab Tab Tab Tab Right Right Escape");
    folder.wait_for_status("filter", "background=blur:20");

    window.press("b m");
    folder.wait_for_status("filter", "mirror");
    window.press("n");
    folder.wait_for_status("preset", "call");
    window.press("s s");
    wait_until("two snapshots", || folder.length("softlens-002.png") > 0);
    assert_eq!(folder.probe("softlens-001.png", "width,height"), "320,180");
    // A held key repeats after two thirds of a second.
    folder.shell("xdotool keydown p sleep 1.5 keyup p").ok();
    folder.wait_for_status("state", "paused");
    assert!(!service.said().contains("resumed"));

    let in_list = (150, 110);
    window.press("c");
    window.wait_to_show(&[(IN_SIDEBAR, [52, 59, 76]), ((630, 240), CARD)]);
    window.press("question");
    wait_until("the list of keys", || window.colour_at(in_list) != CARD);
    window.press("Escape");
    window.wait_to_show(&[(in_list, CARD)]);
}

#[test]
fn at_twice_the_scale_everything_is_twice_as_large() {
    for line in [
        "GDK_SCALE=2 exec softlens panel",
        "xprop -root -f RESOURCE_MANAGER 8s -set RESOURCE_MANAGER 'Xft.dpi: 192'; exec softlens panel",
    ] {
        let (folder, _screen, _service) = with_service();
        let (_panel, window) = open(&folder, line);
        window.wait_to_show(&[((2 * ROOM_DOT.0, 2 * ROOM_DOT.1), AMBER)]);
        window.click((2 * PAUSE_BUTTON.0, 432));
        folder.wait_for_status("state", "paused");
    }
}

#[test]
fn fullscreen_comes_and_goes() {
    let (folder, _screen, _service) = with_service();
    let _manager = folder.start_shell("HOME=$PWD exec openbox");
    wait_until("the window manager", || {
        folder
            .shell("xprop -root _NET_SUPPORTED")
            .text()
            .contains("FULLSCREEN")
    });
    let panel = folder.start("panel");
    let window = Window::find(&folder);
    let is_fullscreen = || {
        folder
            .shell(&format!("xprop -id {} _NET_WM_STATE", window.id))
            .text()
            .contains("FULLSCREEN")
    };
    window.press("f");
    wait_until("fullscreen", is_fullscreen);
    window.press("Escape");
    wait_until("the window", || !is_fullscreen());
    window.press("Escape");
    panel.wait().ok();
}

#[test]
fn a_second_runs_panel_steers_that_run_alone_and_hidden_leaves_the_picture_clean() {
    let (folder, _screen, _service) = with_service();
    folder
        .shell("ff -i red.png -vf scale=640:480:flags=neighbor,setsar=1 large.png")
        .ok();
    let run = folder.start("-i large.png --loop -f none");
    let window = Window::find(&folder);
    let in_hint = (320, 462);
    wait_until("the hint", || {
        window.colour_at(in_hint) != RED && window.colour_at(IN_SIDEBAR) == RED
    });
    window.press("Tab");
    window.wait_to_show(&[(IN_SIDEBAR, SIDEBAR)]);
    window.click(SAVE_BUTTON);
    window.press("p");
    window.wait_to_show(&[(IN_PICTURE, CARD)]);
    assert_eq!(folder.status()["state"], "running");
    assert_eq!(folder.length("softlens/config.toml"), 0);

    window.press("p c");
    wait_until("a clean picture", || {
        window.colours().iter().all(|&colour| colour == RED)
    });
    window.press("q");
    run.wait().ok();
}

#[test]
fn with_no_service_the_panel_says_what_to_do() {
    Folder::new().run("panel").exits(1, "softlens setup");
}

#[test]
fn the_launcher_starts_with_the_configured_chain_or_else_hides_the_room() {
    let mut folder = Folder::new();
    let _screen = Screen::start(&mut folder);
    for (config, chain) in [("", "background=blur"), ("filter = 'blur=60'", "blur=60")] {
        folder.write(
            "softlens/config.toml",
            format!("input = 'pattern'\n{config}"),
        );
        let run = folder.start("panel --or-start");
        assert_eq!(folder.status()["filter"], chain);
        run.stop(Signal::TERM).ok();
    }
}

#[test]
fn an_edit_keeps_the_blur_that_the_keys_have_added() {
    let mut folder = Folder::new();
    let _screen = Screen::start(&mut folder);
    let _run = folder.start("-i pattern --size 160x120 -f blur=8 -o window -o null");
    let window = Window::find(&folder);
    window.press("plus m");
    folder.wait_for_status("filter", "blur=12,mirror");
    assert_eq!(folder.status()["room_hidden"], true);
}
