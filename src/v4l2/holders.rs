//! Which processes have video nodes open, as far as /proc shows them to this user.

use std::fs;
use std::path::{Path, PathBuf};

use super::sysfs::{self, entries_of};

/// A descriptor of a /dev/videoN. Several may share one open file, after `dup` or `fork`.
pub struct Descriptor {
    pub pid: u32,
    pub node: PathBuf,
}

impl Descriptor {
    pub fn is_ours(&self) -> bool {
        self.pid == std::process::id()
    }
}

/// The descriptors of one process lie side by side in the result.
pub fn descriptors() -> Vec<Descriptor> {
    let mut found = Vec::new();
    for process in entries_of(Path::new("/proc")) {
        let Ok(pid) = process.file_name().to_string_lossy().parse() else {
            continue;
        };
        for entry in entries_of(&process.path().join("fd")) {
            if let Ok(node) = fs::read_link(entry.path())
                && sysfs::number(&node).is_some()
            {
                found.push(Descriptor { pid, node });
            }
        }
    }
    found
}

/// The other processes that have `node` open, each as "name (pid N)".
pub fn names(node: &Path) -> Vec<String> {
    let mut holders = descriptors();
    holders.retain(|descriptor| descriptor.node == node && !descriptor.is_ours());
    holders.dedup_by_key(|descriptor| descriptor.pid);
    let name = |&Descriptor { pid, .. }: &Descriptor| {
        let command = fs::read_to_string(format!("/proc/{pid}/comm")).ok()?;
        Some(format!("{} (pid {pid})", command.trim()))
    };
    holders.iter().filter_map(name).collect()
}
