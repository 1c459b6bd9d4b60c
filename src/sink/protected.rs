//! The files that a run uses, none of which may be written twice or written while it is read.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::os::files::{self, FileId};
use crate::os::pipes;

#[derive(PartialEq)]
enum Identity {
    Existing(FileId),
    /// The full path of a file that is yet to be made.
    Planned(PathBuf),
}

struct UsedFile {
    identity: Identity,
    /// Completes "FILE is already ...".
    used_as: &'static str,
}

/// The files that a run uses, under any of their names.
#[derive(Default)]
pub struct Protected(Vec<UsedFile>);

impl Protected {
    pub fn add(&mut self, file: &fs::Metadata, used_as: &'static str) {
        let identity = Identity::Existing(FileId::of(file));
        self.0.push(UsedFile { identity, used_as });
    }

    fn claim_identity(&mut self, identity: Identity, name: impl std::fmt::Display) -> Result<()> {
        if let Some(used) = self.0.iter().find(|used| used.identity == identity) {
            return Err(Error::usage(format!("{name} is already {}", used.used_as))
                .remedy("write to another file"));
        }
        self.0.push(UsedFile {
            identity,
            used_as: "an output",
        });
        Ok(())
    }

    /// Reserves the file or pipe that standard output leads to.
    pub(super) fn claim_stdout(&mut self, stdout: &File) -> Result<()> {
        match stdout.metadata() {
            Ok(file) if file.is_file() || pipes::is_pipe(&file) => {
                self.claim_identity(Identity::Existing(FileId::of(&file)), "standard output")
            }
            _ => Ok(()),
        }
    }

    /// Reserves `path` for writing, if nothing else in the run uses it and it can be written.
    pub fn claim(&mut self, path: &Path) -> Result<()> {
        let failure = |error: io::Error| Error::io(format_args!("write {}", path.display()), error);
        match fs::metadata(path) {
            Ok(file) if file.is_dir() => Err(failure(io::ErrorKind::IsADirectory.into())),
            Ok(file) if files::is_stream_device(&file) => Ok(()),
            Ok(file) => {
                self.claim_identity(Identity::Existing(FileId::of(&file)), path.display())?;
                files::check_writable(path).map_err(failure)
            }
            Err(_) => {
                let folder = fs::canonicalize(folder_of(path)).map_err(failure)?;
                let full_path = folder.join(path.file_name().unwrap_or_default());
                self.claim_identity(Identity::Planned(full_path), path.display())?;
                files::check_writable(&folder).map_err(failure)
            }
        }
    }
}

fn folder_of(path: &Path) -> &Path {
    match path.parent() {
        Some(parent) if parent != Path::new("") => parent,
        _ => Path::new("."),
    }
}
