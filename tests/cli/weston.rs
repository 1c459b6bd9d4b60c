//! The window on a Wayland desktop. Like GNOME, Weston draws a frame for X11 windows and for no others.

use rustix::process::Signal;

use crate::support::screen::Screen;
use crate::support::video::Y4m;
use crate::support::{Folder, Running, wait_for, wait_until};

const WAYLAND: &str = "WAYLAND_DISPLAY=wayland-test";
const PICTURE_PIXELS: usize = 160 * 120;
/// Weston places a window at random, so it may lie under the mouse pointer.
const POINTER_PIXELS: usize = 32 * 32;

/// Weston runs in a window of a virtual screen, because without one it has no seat, and minifb needs one.
struct Desktop {
    folder: Folder,
    weston: Running,
    /// That of its own X server.
    display: String,
    _screen: Screen,
}

impl Desktop {
    /// The folder has in.y4m, which is one frame of pure green.
    fn start() -> Self {
        let mut folder = Folder::new();
        let screen = Screen::start(&mut folder);
        let green = [145, 54, 34]
            .map(|level| vec![level; PICTURE_PIXELS])
            .concat();
        folder.write(
            "in.y4m",
            Y4m {
                tags: "W160 H120 F30:1 C444".into(),
                frames: vec![green],
            }
            .bytes(),
        );
        let options = "--backend=x11-backend.so --use-pixman --xwayland --debug --no-config --width=640 --height=480";
        let weston = folder.start_shell(&format!("exec weston {options} --socket=wayland-test"));
        let display = wait_for("Weston", || {
            let said = weston.said();
            Some(
                said.split_once("listening on display ")?
                    .1
                    .split_once('\n')?
                    .0
                    .to_owned(),
            )
        });
        Self {
            folder,
            weston,
            display,
            _screen: screen,
        }
    }

    /// How many pixels of the screen have that red, green and blue.
    fn count(&self, colour: [u8; 3]) -> usize {
        if self
            .folder
            .shell(&format!(
                "rm -f wayland-screenshot*; {WAYLAND} weston-screenshooter"
            ))
            .status
            != 0
        {
            return 0;
        }
        let screen = self.folder.decode("wayland-screenshot*.png", "rgb24");
        screen
            .chunks(3)
            .filter(|pixel| (0..3).all(|i| pixel[i].abs_diff(colour[i]) < 4))
            .count()
    }

    fn show_picture(&self, display: &str) -> Running {
        let run = self.folder.start_shell(&format!(
            "{WAYLAND} DISPLAY={display} exec softlens -i in.y4m -f none"
        ));
        let whole_but_for_the_pointer = PICTURE_PIXELS - POINTER_PIXELS..=PICTURE_PIXELS;
        wait_until("the picture", || {
            let green = self.count([0, 255, 0]);
            println!("{green} pixels are green");
            whole_but_for_the_pointer.contains(&green)
        });
        run
    }
}

impl Drop for Desktop {
    fn drop(&mut self) {
        // Asked nicely, it ends its X server and removes the lock file.
        self.weston.signal(Signal::TERM);
        let _ = self.weston.child.wait();
    }
}

#[test]
fn a_still_picture_is_shown_through_wayland_where_x11_does_not_work() {
    let desktop = Desktop::start();
    for display in ["", ":9999"] {
        desktop.show_picture(display).stop(Signal::INT).ok();
        wait_until("the window to go", || desktop.count([0, 255, 0]) == 0);
    }
}

#[test]
fn x11_is_preferred_and_gives_the_window_a_frame() {
    let desktop = Desktop::start();
    let _run = desktop.show_picture(&desktop.display);
    let ask = |line: &str| {
        desktop
            .folder
            .shell(&format!("export DISPLAY={}; {line}", desktop.display))
            .text()
    };
    assert!(ask("xwininfo -root -tree").contains(r#"("softlens" "softlens")"#));
    // The title bar is white.
    wait_until("the frame", || desktop.count([255; 3]) > 1000);
}
