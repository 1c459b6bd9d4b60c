//! Drives the real program in a folder of its own. Each test binary uses only part of this.
#![allow(dead_code)]

pub mod browser;
pub mod figure;
pub mod manual;
pub mod pipewire;
pub mod screen;
pub mod video;

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

pub const PROJECT: &str = env!("CARGO_MANIFEST_DIR");
/// `make test` puts it there.
pub const MODEL: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/target/model/selfie_segmentation_landscape.tflite"
);
pub const FACE_MODEL: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/target/model/face_detection_short_range.tflite"
);
pub const SOFTLENS: &str = env!("CARGO_BIN_EXE_softlens");
/// Only a hang takes this long, even under emulation.
const PATIENCE: Duration = Duration::from_secs(120);

/// Polls until `probe` gives a value.
#[track_caller]
pub fn wait_for<T>(what: &str, probe: impl FnMut() -> Option<T>) -> T {
    wait_with_patience(PATIENCE, what, probe)
}

#[track_caller]
fn wait_with_patience<T>(
    patience: Duration,
    what: &str,
    mut probe: impl FnMut() -> Option<T>,
) -> T {
    let start = Instant::now();
    loop {
        if let Some(value) = probe() {
            return value;
        }
        assert!(start.elapsed() < patience, "gave up waiting for {what}");
        thread::sleep(Duration::from_millis(10));
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut probe: impl FnMut() -> bool) {
    wait_for(what, || probe().then_some(()));
}

pub struct Folder {
    root: tempfile::TempDir,
    pub display: Option<String>,
}

/// A program that has ended.
pub struct Done {
    pub status: i32,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl Done {
    #[track_caller]
    pub fn ok(self) -> Self {
        self.exits(0, "")
    }

    #[track_caller]
    pub fn exits(self, status: i32, saying: &str) -> Self {
        assert!(
            self.status == status && self.stderr.contains(saying),
            "wanted {status} and '{saying}', got {}:\n{}",
            self.status,
            self.stderr
        );
        assert!(!self.stderr.contains("panicked"), "{}", self.stderr);
        self
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.stdout).trim().into()
    }

    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.stdout).unwrap()
    }
}

/// A program in the background. It is killed if the test leaves it running.
pub struct Running {
    pub child: Child,
    stdout: tempfile::NamedTempFile,
    stderr: tempfile::NamedTempFile,
}

impl Running {
    pub fn said(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.stderr).unwrap()).into()
    }

    #[track_caller]
    pub fn wait_to_say(&mut self, text: &str) {
        wait_until(text, || {
            let ended = self.child.try_wait().unwrap().is_some();
            assert!(
                !ended || self.said().contains(text),
                "it ended without saying '{text}':\n{}",
                self.said()
            );
            self.said().contains(text)
        });
    }

    /// Resident kilobytes, descriptors and threads.
    pub fn footprint(&self) -> [u64; 3] {
        let process = format!("/proc/{}", self.child.id());
        let count =
            |folder: &str| fs::read_dir(format!("{process}/{folder}")).unwrap().count() as u64;
        let pages: u64 = fs::read_to_string(format!("{process}/statm"))
            .unwrap()
            .split(' ')
            .nth(1)
            .unwrap()
            .parse()
            .unwrap();
        [4 * pages, count("fd"), count("task")]
    }

    /// The names of its threads.
    pub fn threads(&self) -> Vec<String> {
        self.read_for_each_thread("comm")
    }

    /// The process ids of the programs that it has started, and has not yet waited for.
    pub fn children(&self) -> Vec<String> {
        self.read_for_each_thread("children")
    }

    fn read_for_each_thread(&self, file: &str) -> Vec<String> {
        let threads = fs::read_dir(format!("/proc/{}/task", self.child.id())).unwrap();
        let texts =
            threads.filter_map(|thread| fs::read_to_string(thread.ok()?.path().join(file)).ok());
        texts
            .map(|text| text.trim().to_owned())
            .filter(|text| !text.is_empty())
            .collect()
    }

    /// Waits until no more descriptors and threads are in use than `before`, and checks the memory.
    #[track_caller]
    pub fn assert_no_leak(&self, before: [u64; 3]) {
        wait_until("descriptors and threads to be freed", || {
            (1..3).all(|i| self.footprint()[i] <= before[i])
        });
        let after = self.footprint();
        assert!(
            after[0] < before[0] + 4096,
            "memory grew from {} to {} kB",
            before[0],
            after[0]
        );
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    #[track_caller]
    pub fn stop(self, signal: Signal) -> Done {
        self.signal(signal);
        self.wait()
    }

    #[track_caller]
    pub fn wait(self) -> Done {
        self.wait_up_to(PATIENCE)
    }

    #[track_caller]
    pub fn wait_up_to(mut self, patience: Duration) -> Done {
        let status = wait_with_patience(patience, "the program to end", || {
            self.child.try_wait().unwrap()
        });
        Done {
            status: status.code().unwrap_or(-1),
            stdout: fs::read(&self.stdout).unwrap(),
            stderr: self.said(),
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if thread::panicking() {
            eprintln!("process {} had said:\n{}", self.child.id(), self.said());
        }
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Folder {
    pub fn new() -> Self {
        Self {
            root: tempfile::tempdir().unwrap(),
            display: None,
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }

    pub fn length(&self, name: &str) -> u64 {
        fs::metadata(self.path(name)).map_or(0, |file| file.len())
    }

    /// Makes a FIFO, and holds both of its ends open.
    pub fn fifo(&self, name: &str) -> File {
        self.shell(&format!("mkfifo {name}")).ok();
        File::options()
            .read(true)
            .write(true)
            .open(self.path(name))
            .unwrap()
    }

    /// Starts a line of bash, in which `softlens` is the program under test and `ff` a quiet ffmpeg.
    pub fn start_shell(&self, line: &str) -> Running {
        let (stdout, stderr) = (
            tempfile::NamedTempFile::new().unwrap(),
            tempfile::NamedTempFile::new().unwrap(),
        );
        let programs = PathBuf::from(SOFTLENS).with_file_name("");
        let mut command = Command::new("bash");
        command.args([
            "-o",
            "pipefail",
            "-c",
            &format!("ff() {{ ffmpeg -v error -nostdin -y \"$@\"; }}; {line}"),
        ]);
        command.env(
            "PATH",
            format!("{}:{}", programs.display(), std::env::var("PATH").unwrap()),
        );
        command.envs(
            ["XDG_CONFIG_HOME", "XDG_RUNTIME_DIR", "XDG_STATE_HOME"]
                .map(|name| (name, self.root.path())),
        );
        // No test may reach the model's publisher, or a proxy. Nothing can listen on port 0.
        command.envs([
            ("SOFTLENS_MODEL_URL", "http://127.0.0.1:0/"),
            ("NO_PROXY", "*"),
            ("no_proxy", "*"),
        ]);
        // PoCL's cache stays the same from test to test, and ours does not.
        command.env("XDG_CACHE_HOME", self.root.path()).env(
            "POCL_CACHE_DIR",
            std::env::temp_dir().join(format!(
                "softlens-pocl-{}",
                rustix::process::getuid().as_raw()
            )),
        );
        command
            .env_remove("WAYLAND_DISPLAY")
            .env_remove("GDK_SCALE")
            .env_remove("PIPEWIRE_REMOTE")
            .env_remove("PIPEWIRE_RUNTIME_DIR")
            .env("DISPLAY", self.display.as_deref().unwrap_or_default());
        command
            .current_dir(&self.root)
            .stdin(Stdio::null())
            .stdout(stdout.reopen().unwrap())
            .stderr(stderr.reopen().unwrap());
        Running {
            child: command.spawn().unwrap(),
            stdout,
            stderr,
        }
    }

    #[track_caller]
    pub fn shell(&self, line: &str) -> Done {
        self.start_shell(line).wait()
    }

    pub fn start(&self, arguments: &str) -> Running {
        self.start_shell(&format!("exec softlens {arguments}"))
    }

    #[track_caller]
    pub fn run(&self, arguments: &str) -> Done {
        self.start(arguments).wait()
    }

    /// What `softlens ctl status` says, once a run answers.
    #[track_caller]
    pub fn status(&self) -> Value {
        wait_for("the control socket", || {
            Some(self.run("ctl status --json")).filter(|done| done.status == 0)
        })
        .json()
    }

    #[track_caller]
    pub fn wait_for_status(&self, key: &str, value: &str) {
        wait_until(&format!("{key} to be {value}"), || {
            self.status()[key] == value
        });
    }

    /// The report in r.json, whose counts must add up for every output.
    #[track_caller]
    pub fn report(&self) -> Value {
        let report: Value = serde_json::from_slice(&self.read("r.json")).unwrap();
        for output in report["outputs"].as_array().unwrap() {
            let [captured, delivered, dropped, damaged] = counts(output);
            assert_eq!(captured, delivered + dropped + damaged);
        }
        report
    }

    /// ffmpeg's decode of a file, in a pixel format.
    #[track_caller]
    pub fn decode(&self, name: &str, format: &str) -> Vec<u8> {
        self.shell(&format!("ff -i {name} -fps_mode passthrough -sws_flags +accurate_rnd+full_chroma_int -pix_fmt {format} -f rawvideo -")).ok().stdout
    }

    /// Fields of the first video stream as ffprobe reads them, in its order, joined by commas.
    #[track_caller]
    pub fn probe(&self, name: &str, fields: &str) -> String {
        self.shell(&format!("ffprobe -v error -select_streams v:0 -count_frames -show_entries stream={fields} -of csv=p=0 {name}")).ok().text()
    }
}

/// Captured, delivered, dropped and damaged.
pub fn counts(report: &Value) -> [u64; 4] {
    ["captured", "delivered", "dropped", "damaged"]
        .map(|key| report["frames"][key].as_u64().unwrap())
}
