//! What can be known of video nodes without opening them.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

const CLASS_FOLDER: &str = "/sys/class/video4linux";

/// The entries of a folder that can be read. A folder that cannot be read has none.
pub(super) fn entries_of(folder: &Path) -> impl Iterator<Item = fs::DirEntry> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten()
}

/// The path of /dev/videoN, whether or not it is there.
pub fn node_path(number: u32) -> PathBuf {
    format!("/dev/video{number}").into()
}

/// The N of /dev/videoN.
pub(super) fn number(path: &Path) -> Option<u32> {
    path.to_str()?.strip_prefix("/dev/video")?.parse().ok()
}

/// Whether `path` is a video node, or would be if the device were there.
pub fn names_a_node(path: &Path) -> bool {
    const VIDEO_MAJOR: u32 = 81;
    ["/dev/video", "/dev/v4l/"]
        .iter()
        .any(|start| path.to_string_lossy().starts_with(start))
        || fs::metadata(path).is_ok_and(|file| rustix::fs::major(file.rdev()) == VIDEO_MAJOR)
}

/// Every /dev/videoN, in the order of N.
pub fn node_paths() -> Vec<PathBuf> {
    let entries = entries_of(Path::new("/dev"));
    let mut paths: Vec<PathBuf> = entries
        .map(|entry| entry.path())
        .filter(|path| number(path).is_some())
        .collect();
    paths.sort_by_key(|path| number(path));
    paths
}

/// Whether a /dev/videoN belongs to v4l2loopback. This does not open it, so its writer is not disturbed.
pub fn is_loopback(path: &Path) -> bool {
    attribute(path, "max_openers").is_some()
}

/// The number of v4l2loopback devices, also of those that this /dev does not show.
pub(super) fn loopback_count() -> usize {
    let folders = entries_of(Path::new(CLASS_FOLDER));
    folders
        .filter(|folder| is_loopback(&Path::new("/dev").join(folder.file_name())))
        .count()
}

fn folder(path: &Path) -> Option<PathBuf> {
    Some(format!("{CLASS_FOLDER}/video{}", number(path)?).into())
}

/// One of the files that describe a /dev/videoN, without its line end.
pub(super) fn attribute(path: &Path, name: &str) -> Option<String> {
    let text = fs::read_to_string(folder(path)?.join(name)).ok()?;
    Some(text.trim_end_matches('\n').to_owned())
}

/// The driver of the hardware behind a /dev/videoN.
pub(super) fn driver(path: &Path) -> Option<String> {
    let target = fs::read_link(folder(path)?.join("device/driver")).ok()?;
    Some(target.file_name()?.to_string_lossy().into_owned())
}
