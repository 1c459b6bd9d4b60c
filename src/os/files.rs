//! Files: their identity, permissions and links, and noticing when they are saved.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File, Metadata, Permissions};
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileTypeExt, MetadataExt, PermissionsExt};
use std::path::Path;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use rustix::fs::{Access, MemfdFlags, memfd_create};

/// A file that discards what is written to it, and allows seeking.
pub const NULL_PATH: &str = "/dev/null";
/// A file that reads as zeros without end.
pub const ZEROS_PATH: &str = "/dev/zero";

/// The sticky bit, which has no meaning on a plain file. Some file systems do not keep it.
const MARK: u32 = 0o1000;
const EVENT_BUFFER_BYTES: usize = 4096;

/// The same for every name of one file.
#[derive(PartialEq)]
pub struct FileId {
    device: u64,
    inode: u64,
}

impl FileId {
    pub fn of(file: &Metadata) -> Self {
        Self {
            device: file.dev(),
            inode: file.ino(),
        }
    }
}

/// Whether it is a device that stores nothing, such as a terminal or the null device.
pub fn is_stream_device(file: &Metadata) -> bool {
    file.file_type().is_char_device()
}

pub fn check_writable(path: &Path) -> io::Result<()> {
    Ok(rustix::fs::access(path, Access::WRITE_OK)?)
}

pub fn make_link(original: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(original, link)
}

/// Gives `to` the permissions of `from`. Some file systems have none to set, so a failure is ignored.
pub fn copy_permissions(from: &Path, to: &Path) {
    copy_mode(from, to, 0);
}

/// As `copy_permissions`, and marks `to` for `is_marked` until its permissions are set again.
pub fn copy_permissions_and_mark(from: &Path, to: &Path) {
    copy_mode(from, to, MARK);
}

pub fn is_marked(file: &Metadata) -> bool {
    file.permissions().mode() & MARK != 0
}

fn copy_mode(from: &Path, to: &Path, extra_bits: u32) {
    if let Ok(original) = fs::metadata(from) {
        let mode = original.permissions().mode() | extra_bits;
        let _ = fs::set_permissions(to, Permissions::from_mode(mode));
    }
}

/// What follows an ASCII prefix, in any letter case, in a name that need not be Unicode.
pub fn strip_name_prefix<'a>(name: &'a OsStr, prefix: &str) -> Option<&'a OsStr> {
    let (start, rest) = name.as_bytes().split_at_checked(prefix.len())?;
    start
        .eq_ignore_ascii_case(prefix.as_bytes())
        .then(|| OsStr::from_bytes(rest))
}

/// An empty file that lives in memory, to be shared with another process. The label is for debuggers.
pub fn memory_file(label: &str) -> io::Result<File> {
    Ok(memfd_create(label, MemfdFlags::CLOEXEC)?.into())
}

/// A folder that is being watched. Watching it again gives the same value.
#[derive(Clone, Copy, PartialEq)]
pub struct FolderId(i32);

/// A name in a watched folder.
#[derive(PartialEq)]
pub struct FolderEntry {
    pub folder: FolderId,
    pub name: OsString,
}

/// Reports files that are saved, and folders that are made, in some folders.
pub struct FolderWatch(OwnedFd);

impl FolderWatch {
    pub fn new() -> io::Result<Self> {
        Ok(Self(inotify::init(
            CreateFlags::CLOEXEC | CreateFlags::NONBLOCK,
        )?))
    }

    pub fn add(&self, folder: &Path) -> io::Result<FolderId> {
        let events = WatchFlags::CLOSE_WRITE | WatchFlags::MOVED_TO | WatchFlags::CREATE;
        Ok(FolderId(inotify::add_watch(&self.0, folder, events)?))
    }

    pub fn remove(&self, folder: FolderId) {
        let _ = inotify::remove_watch(&self.0, folder.0);
    }

    /// What was saved or made since the last call. It does not wait.
    pub fn take_changes(&self) -> Vec<FolderEntry> {
        let mut buffer = [MaybeUninit::uninit(); EVENT_BUFFER_BYTES];
        let mut reader = inotify::Reader::new(&self.0, &mut buffer);
        let mut changes = Vec::new();
        while let Ok(event) = reader.next() {
            // A file that has only been created is not saved yet. A new folder has a further flag.
            if event.events() == ReadFlags::CREATE {
                continue;
            }
            if let Some(name) = event.file_name() {
                changes.push(FolderEntry {
                    folder: FolderId(event.wd()),
                    name: OsStr::from_bytes(name.to_bytes()).into(),
                });
            }
        }
        changes
    }

    /// Sleeps until `take_changes` may have something to give.
    pub fn wait(&self) {
        let _ = poll(&mut [PollFd::new(&self.0, PollFlags::IN)], None);
    }
}
