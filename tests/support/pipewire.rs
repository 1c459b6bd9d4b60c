//! A private PipeWire, with its session manager and the camera portal.

use rustix::process::Signal;

use super::{Folder, PROJECT, Running, wait_until};

pub struct PipeWire {
    script: Running,
}

impl PipeWire {
    /// The folder's programs find it where they look by default. One that is started later takes its place.
    pub fn start(folder: &Folder) -> Self {
        let link = "ln -sf $XDG_RUNTIME_DIR/{pipewire-0,bus} . && touch pipewire-is-up && exec sleep infinity";
        folder.shell("rm -f pipewire-is-up").ok();
        let mut script = folder.start_shell(&format!(
            "exec {PROJECT}/tests/with-pipewire -- bash -c '{link}'"
        ));
        wait_until("PipeWire", || {
            assert!(
                script.child.try_wait().unwrap().is_none(),
                "{}",
                script.said()
            );
            folder.path("pipewire-is-up").exists()
        });
        Self { script }
    }
}

impl Drop for PipeWire {
    fn drop(&mut self) {
        // Asked nicely, the script ends its daemons.
        self.script.signal(Signal::TERM);
        let _ = self.script.child.wait();
    }
}

/// Waits until PipeWire lists a camera of that node name.
#[track_caller]
pub fn wait_for_node(folder: &Folder, name: &str) {
    wait_until(name, || {
        folder
            .shell("pw-cli ls Node")
            .text()
            .contains(&format!("node.name = \"{name}"))
    });
}
