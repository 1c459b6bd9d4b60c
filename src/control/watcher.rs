//! Notices that a file was saved, in place or by a rename.

use std::ffi::OsString;
use std::fs;
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::time::Duration;

use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};

/// Editors save in several steps. The file is read when they have been quiet for this long.
const SETTLING: Duration = Duration::from_millis(20);

pub struct Watcher {
    events: OwnedFd,
    /// It is always watched, whether it exists or not.
    config: Option<PathBuf>,
    /// Each file's name, with the watch on its folder. A watch on the file would end with a rename.
    files: Mutex<Vec<(i32, OsString)>>,
    /// What `watch` was last given.
    paths: Mutex<Vec<PathBuf>>,
}

impl Watcher {
    pub fn new(config: Option<PathBuf>) -> io::Result<Self> {
        Ok(Self {
            config,
            events: inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)?,
            files: Mutex::default(),
            paths: Mutex::default(),
        })
    }

    /// From now on these files and the config file count, and no others. A link counts with the file that it leads to.
    pub fn watch(&self, paths: &[PathBuf]) {
        let watch = |path: PathBuf| {
            let watch = inotify::add_watch(
                &self.events,
                path.parent()?,
                WatchFlags::CLOSE_WRITE | WatchFlags::MOVED_TO | WatchFlags::CREATE,
            );
            Some((watch.ok()?, path.file_name()?.to_owned()))
        };
        let mut files = self.files.lock();
        *self.paths.lock() = paths.into();
        // The config file's folder may be made anew, and the watch on the old one would not notice.
        let config_folder = self
            .config
            .as_deref()
            .and_then(|config| Some(config.parent()?.to_owned()));
        let paths = paths.iter().chain(&self.config).chain(&config_folder);
        let paths = paths
            .flat_map(|path| [std::path::absolute(path), fs::canonicalize(path)])
            .flatten();
        for (old, _) in std::mem::replace(&mut *files, paths.filter_map(watch).collect()) {
            if files.iter().all(|(new, _)| *new != old) {
                let _ = inotify::remove_watch(&self.events, old);
            }
        }
    }

    /// What the config file holds now. It is empty if there is none.
    pub fn config_text(&self) -> String {
        self.config
            .as_deref()
            .and_then(|path| crate::user_files::read_text(path).ok())
            .unwrap_or_default()
    }

    /// Whether one of the files was saved since the last call.
    fn saw_one(&self) -> bool {
        let (mut buffer, mut saw) = ([MaybeUninit::uninit(); 4096], false);
        let mut reader = inotify::Reader::new(&self.events, &mut buffer);
        while let Ok(event) = reader.next() {
            // A file that has only been created is not saved yet.
            if event.events() == ReadFlags::CREATE {
                continue;
            }
            let name = event.file_name().map(|name| name.to_bytes());
            saw |= self
                .files
                .lock()
                .iter()
                .any(|file| file.0 == event.wd() && Some(file.1.as_encoded_bytes()) == name);
        }
        saw
    }

    /// Sleeps until one of the files has been saved.
    pub fn wait(&self) {
        while !self.saw_one() {
            let _ = poll(&mut [PollFd::new(&self.events, PollFlags::IN)], None);
        }
        loop {
            std::thread::sleep(SETTLING);
            if !self.saw_one() {
                let paths = self.paths.lock().clone();
                return self.watch(&paths);
            }
        }
    }
}
