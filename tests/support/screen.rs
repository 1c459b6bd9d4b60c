//! A virtual X screen to show windows on.

use super::{Folder, Running, wait_for, wait_until};

pub const WIDTH: usize = 640;
pub const HEIGHT: usize = 480;

pub struct Screen {
    pub server: Running,
}

impl Screen {
    /// From now on the folder's programs use this screen.
    pub fn start(folder: &mut Folder) -> Self {
        let server = folder.start_shell(&format!(
            "exec Xvfb -displayfd 1 -nolisten tcp -noreset -screen 0 {WIDTH}x{HEIGHT}x24 >display"
        ));
        wait_until("Xvfb", || folder.length("display") > 1);
        folder.display = Some(format!(":{}", folder.text("display").trim()));
        Self { server }
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        // Asked nicely, it removes its lock file.
        if self
            .server
            .child
            .try_wait()
            .is_ok_and(|status| status.is_none())
        {
            self.server.signal(rustix::process::Signal::TERM);
            let _ = self.server.child.wait();
        }
    }
}

pub struct Window<'a> {
    folder: &'a Folder,
    pub id: String,
}

impl<'a> Window<'a> {
    /// Waits for the program's window, and moves it to the top left corner.
    pub fn find(folder: &'a Folder) -> Self {
        let id = wait_for("the window", || {
            Some(
                folder
                    .shell("xdotool search --onlyvisible --name softlens")
                    .text(),
            )
            .filter(|id| !id.is_empty())
        });
        let window = Self { folder, id };
        window.act("windowmove", "0 0");
        window.act("windowfocus", "");
        window
    }

    pub fn act(&self, command: &str, arguments: &str) -> String {
        self.folder
            .shell(&format!("xdotool {command} {} {arguments}", self.id))
            .ok()
            .text()
    }

    pub fn press(&self, keys: &str) {
        self.folder.shell(&format!("xdotool key {keys}")).ok();
    }

    pub fn click(&self, (x, y): (usize, usize)) {
        self.folder
            .shell(&format!("xdotool mousemove {x} {y} click 1"))
            .ok();
    }

    pub fn drag(&self, (x, y): (usize, usize), (to_x, to_y): (usize, usize)) {
        let steps = format!(
            "mousemove {x} {y} mousedown 1 sleep 0.3 mousemove {to_x} {to_y} sleep 0.3 mouseup 1"
        );
        self.folder.shell(&format!("xdotool {steps}")).ok();
    }

    /// The red, green and blue of the screen's pixels, row by row.
    pub fn colours(&self) -> Vec<[u8; 3]> {
        let dump = self.folder.shell("xwd -root -silent").ok().stdout;
        let (pixels, _) = dump[dump.len() - WIDTH * HEIGHT * 4..].as_chunks();
        pixels
            .iter()
            .map(|&[blue, green, red, _]| [red, green, blue])
            .collect()
    }

    pub fn colour_at(&self, (x, y): (usize, usize)) -> [u8; 3] {
        self.colours()[y * WIDTH + x]
    }

    /// Waits until each place on the screen shows its red, green and blue, to within two levels.
    #[track_caller]
    pub fn wait_to_show(&self, places: &[((usize, usize), [u8; 3])]) {
        wait_until(&format!("{places:?}"), || {
            let colours = self.colours();
            places.iter().all(|((x, y), rgb)| {
                (0..3).all(|i| colours[y * WIDTH + x][i].abs_diff(rgb[i]) <= 2)
            })
        });
    }
}
