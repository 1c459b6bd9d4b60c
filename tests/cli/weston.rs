//! The window on a Wayland desktop, with X11 beside it and without.

use rustix::process::Signal;

use crate::support::screen::{Screen, Window};
use crate::support::video::Y4m;
use crate::support::{Folder, Running, wait_until};

const WAYLAND: &str = "WAYLAND_DISPLAY=wayland-test";

/// A Weston with no screen, and in.y4m: one frame of pure green.
fn start_weston(folder: &Folder) -> Running {
    let green = [145, 54, 34].map(|level| vec![level; 160 * 120]).concat();
    folder.write("in.y4m", Y4m { tags: "W160 H120 F30:1 C444".into(), frames: vec![green] }.bytes());
    let options = "--backend=headless-backend.so --use-pixman --debug --no-config --width=640 --height=480";
    let weston = folder.start_shell(&format!("exec weston {options} --socket=wayland-test"));
    wait_until("Weston", || folder.path("wayland-test").exists());
    weston
}

fn green_pixels_on_weston(folder: &Folder) -> usize {
    if folder.shell(&format!("rm -f wayland-screenshot*; {WAYLAND} weston-screenshooter")).status != 0 {
        return 0;
    }
    let screen = folder.decode("wayland-screenshot*.png", "rgb24");
    screen.chunks(3).filter(|pixel| pixel[0] < 4 && pixel[1] > 251 && pixel[2] < 4).count()
}

#[test]
fn a_still_picture_is_shown_through_wayland_where_x11_does_not_work() {
    let folder = Folder::new();
    let _weston = start_weston(&folder);
    for display in ["", ":9999"] {
        let run = folder.start_shell(&format!("{WAYLAND} DISPLAY={display} exec softlens -i in.y4m -f none"));
        wait_until("the picture", || green_pixels_on_weston(&folder) == 160 * 120);
        run.stop(Signal::INT).ok();
        wait_until("the window to go", || green_pixels_on_weston(&folder) == 0);
    }
}

#[test]
fn x11_is_preferred_because_its_windows_get_a_frame() {
    let mut folder = Folder::new();
    let _screen = Screen::start(&mut folder);
    let _weston = start_weston(&folder);
    let _run = folder.start_shell(&format!("{WAYLAND} exec softlens -i in.y4m -f none"));
    Window::find(&folder).wait_to_show(&[((80, 60), [0, 255, 0])]);
    assert_eq!(green_pixels_on_weston(&folder), 0);
}
