//! The window's pixels and keys, on a virtual screen.

use rustix::process::Signal;

use crate::support::screen::{Screen, Window};
use crate::support::video::Y4m;
use crate::support::{Folder, wait_until};

const RED: [u8; 3] = [255, 0, 0];
const BLUE: [u8; 3] = [0, 0, 255];
const BLACK: [u8; 3] = [0; 3];

/// A 160x120 picture in limited-range BT.601: red on the left, blue on the right.
fn with_screen() -> (Folder, Screen) {
    let mut folder = Folder::new();
    let planes = [[81, 41], [90, 240], [240, 110]]
        .map(|[left, right]| [[left; 80], [right; 80]].concat().repeat(120));
    folder.write(
        "in.y4m",
        Y4m {
            tags: "W160 H120 F30:1 C444".into(),
            frames: vec![planes.concat()],
        }
        .bytes(),
    );
    let screen = Screen::start(&mut folder);
    (folder, screen)
}

#[test]
fn colours_are_true_and_the_aspect_is_kept() {
    let (folder, _screen) = with_screen();
    let run = folder.start("-i in.y4m --loop -f mirror");
    let window = Window::find(&folder);
    window.wait_to_show(&[((2, 2), BLUE), ((157, 117), RED)]);
    window.act("windowsize", "600 240");
    window.wait_to_show(&[
        ((135, 120), BLACK),
        ((145, 2), BLUE),
        ((455, 237), RED),
        ((465, 120), BLACK),
    ]);
    wait_until("the title", || {
        window.act("getwindowname", "").contains(" fps, ")
    });
    window.press("Escape");
    run.wait().ok();
}

#[test]
fn keys_change_the_window_and_never_weaken_other_outputs() {
    let (folder, _screen) = with_screen();
    let run = folder.start("-i in.y4m --loop --realtime -f gray,blur=4 -o window -o out.y4m");
    let window = Window::find(&folder);
    window.wait_to_show(&[((2, 2), [76; 3]), ((157, 2), [29; 3]), ((77, 60), [63; 3])]);
    window.press("space");
    window.wait_to_show(&[((79, 60), RED), ((80, 60), BLUE)]);
    window.press("space minus minus minus minus minus minus");
    window.wait_to_show(&[((79, 60), [76; 3]), ((80, 60), [29; 3])]);
    window.press("plus plus plus plus plus plus");
    window.wait_to_show(&[((77, 60), [63; 3])]);
    window.press("q");
    run.wait().ok();
    let frames = Y4m::parse(&folder.read("out.y4m")).frames;
    assert!(frames.len() > 1 && frames.iter().all(|frame| *frame == frames[0]));
}

#[test]
fn a_hidden_closed_or_lost_window_stops_no_other_output() {
    for fate in ["windowunmap", "windowclose", "the server dies"] {
        let (folder, screen) = with_screen();
        let run = folder.start("-i in.y4m --loop --realtime -o window -o out.y4m");
        let window = Window::find(&folder);
        window.act("windowsize", "1 1");
        if fate.starts_with("window") {
            drop(window.act(fate, ""))
        } else {
            drop(screen)
        }
        let length = folder.length("out.y4m");
        wait_until("ten more frames", || {
            folder.length("out.y4m") > length + 600_000
        });
        run.stop(Signal::TERM).ok();
    }
}

#[test]
fn the_window_has_a_class_and_an_icon() {
    let (folder, _screen) = with_screen();
    let _run = folder.start("-i in.y4m -f none");
    let window = Window::find(&folder);
    window.wait_to_show(&[((2, 2), RED)]);
    let properties = folder
        .shell(&format!("xprop -id {} WM_CLASS _NET_WM_ICON", window.id))
        .ok()
        .text();
    assert!(
        properties.contains(r#""softlens", "softlens""#) && properties.contains("Icon (128 x 128)")
    );
}

#[test]
fn the_last_frame_stays_and_answers_keys_while_files_are_finished() {
    let (folder, _screen) = with_screen();
    folder
        .shell("ff -i in.y4m -q 1 -pix_fmt yuvj444p in.jpg")
        .ok();
    for input in ["in.y4m", "in.jpg"] {
        folder.write("out.png", "old");
        let run = folder.start(&format!("-i {input} -f gray -o window -yo out.png"));
        let window = Window::find(&folder);
        wait_until("the file", || folder.length("out.png") > 3);
        window.wait_to_show(&[((2, 2), [76; 3])]);
        window.press("space");
        window.wait_to_show(&[((2, 2), RED)]);
        window.act("windowsize", "320 240");
        window.wait_to_show(&[((310, 230), BLUE)]);
        window.press("q");
        run.wait().ok();
    }
    folder.run("-i in.y4m --frames 1").ok();
}

#[test]
fn the_status_shows_the_strength_that_the_keys_chose() {
    let (folder, _screen) = with_screen();
    let _run = folder.start("-i pattern --size 160x120 -f blur=4 -o window -o null");
    let window = Window::find(&folder);
    window.press("plus");
    folder.wait_for_status("filter", "blur=6");
    window.press("minus minus");
    folder.wait_for_status("window_filter", "blur=3");
    assert!(
        folder
            .run("ctl status")
            .text()
            .contains("filter:   blur=4\nwindow:   blur=3")
    );
}

#[test]
fn a_file_job_goes_on_when_the_display_is_lost() {
    let (folder, screen) = with_screen();
    let run = folder.start("-i in.y4m --loop -f crop=8x8 -o window -o out.y4m");
    Window::find(&folder);
    // The window's queue fills up while its server is stopped.
    screen.server.signal(Signal::STOP);
    std::thread::sleep(std::time::Duration::from_millis(200));
    screen.server.signal(Signal::KILL);
    let length = folder.length("out.y4m");
    wait_until("more frames", || {
        folder.length("out.y4m") > length + 100_000
    });
    run.stop(Signal::TERM).exits(143, "");
}
