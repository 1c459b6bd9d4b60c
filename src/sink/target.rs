//! A place that may be written. No file is replaced unasked, and an old one only by a complete new one.

use std::fs::{self, File};
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use log::warn;

use super::{Setup, private_stdout};
use crate::error::{Error, Result};
use crate::os::{files, pipes};

pub enum Target {
    Stdout(File),
    /// A FIFO or a device.
    Special(PathBuf),
    New(PathBuf),
    /// Written as `partial`, which takes the place of `old` once it is complete.
    Replacement {
        old: PathBuf,
        partial: PathBuf,
    },
}

/// `NAME.partial`, or the first of `NAME.2.partial` and so on that is not somebody else's file.
fn partial_path(old: &Path) -> PathBuf {
    let mut path = with_ending(old, ".partial");
    let mut number = 1;
    while !is_free_for_partial(&path) {
        number += 1;
        path = with_ending(old, &format!(".{number}.partial"));
    }
    path
}

fn with_ending(path: &Path, ending: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(ending);
    name.into()
}

/// Our partial files are marked, so that a later job may replace them. On a file system that keeps no
/// mark, every partial file is left alone.
fn is_free_for_partial(path: &Path) -> bool {
    match fs::symlink_metadata(path) {
        Ok(file) => file.is_file() && files::is_marked(&file),
        Err(_) => true,
    }
}

impl Target {
    /// No path means standard output.
    pub fn check(path: Option<&Path>, setup: &mut Setup) -> Result<Self> {
        let Some(path) = path else {
            let file = private_stdout()?;
            if file.is_terminal() {
                return Err(Error::usage("standard output is a terminal")
                    .remedy("pipe it to a player, or name a file"));
            }
            setup.protected.claim_stdout(&file)?;
            return Ok(Self::Stdout(file));
        };
        setup.protected.claim(path)?;
        let target = Self::at(path, setup.overwrite)?;
        if let Self::Replacement { partial, .. } = &target {
            setup.protected.claim(partial)?;
        }
        Ok(target)
    }

    pub fn at(path: &Path, overwrite: bool) -> Result<Self> {
        match fs::metadata(path) {
            Err(_) => Ok(Self::New(path.into())),
            Ok(file) if !file.is_file() => Ok(Self::Special(path.into())),
            Ok(_) if !overwrite => {
                Err(Error::usage(format!("{} exists", path.display()))
                    .remedy("pass -y to replace it"))
            }
            Ok(_) => {
                // A link keeps pointing at the file, which is what gets replaced.
                let linked = if path.is_symlink() {
                    fs::canonicalize(path).ok()
                } else {
                    None
                };
                let old = linked.unwrap_or(path.into());
                Ok(Self::Replacement {
                    partial: partial_path(&old),
                    old,
                })
            }
        }
    }

    /// The path that is written.
    pub fn path(&self) -> &Path {
        match self {
            Self::Stdout(_) => Path::new(pipes::STDOUT_PATH),
            Self::Special(path) | Self::New(path) | Self::Replacement { partial: path, .. } => path,
        }
    }

    pub fn is_file(&self) -> bool {
        match self {
            Self::Stdout(file) => file.metadata().is_ok_and(|about| about.is_file()),
            Self::Special(_) => false,
            Self::New(_) | Self::Replacement { .. } => true,
        }
    }

    /// Blocks until a FIFO has a reader.
    pub fn open(&self) -> io::Result<File> {
        match self {
            Self::Stdout(file) => file.try_clone(),
            Self::Special(path) => File::options().write(true).open(path),
            Self::New(path) => File::create_new(path),
            Self::Replacement { old, partial } => {
                let _ = fs::remove_file(partial);
                let file = File::create_new(partial)?;
                // A private recording stays private.
                files::copy_permissions_and_mark(old, partial);
                Ok(file)
            }
        }
    }

    /// Ends the writing of a target that has been opened. An incomplete file is kept, unless it is empty.
    pub fn commit(&self, is_complete: bool) -> Result<()> {
        match self {
            Self::Replacement { old, partial } if is_complete => {
                files::copy_permissions(old, partial);
                fs::rename(partial, old)
                    .map_err(|error| Error::io(format_args!("replace {}", old.display()), error))?;
            }
            _ if is_complete => {}
            _ if fs::metadata(self.path()).is_ok_and(|file| file.len() == 0) => self.discard(),
            Self::Replacement { old, partial } => {
                warn!(
                    "{} is unchanged; the frames so far are in {}",
                    old.display(),
                    partial.display()
                );
            }
            _ => {}
        }
        Ok(())
    }

    /// Removes the file that `open` made.
    pub fn discard(&self) {
        if let Self::New(path) | Self::Replacement { partial: path, .. } = self {
            let _ = fs::remove_file(path);
        }
    }

    /// Writes a file that is of no use unless it is all there, such as a picture.
    pub fn write_at_once(&self, bytes: &[u8]) -> Result<()> {
        let failure = |error| Error::io(format_args!("write {}", self.path().display()), error);
        let file = self.open().map_err(failure)?;
        if let Err(error) = super::FrameWriter::new(file).write(bytes, None) {
            self.discard();
            return Err(failure(error));
        }
        Ok(())
    }
}
