//! The files that a run uses, none of which may be written twice or written while it is read.

use std::fs::{self, File};
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use rustix::fs::Access;

use crate::error::{Error, Result};

/// The real standard output. From the first call on, descriptor 1 leads to standard error, so that
/// nothing that a library or a kernel prints can get among the frames.
pub fn private_stdout() -> Result<File> {
    static REAL: OnceLock<io::Result<File>> = OnceLock::new();
    let real = REAL.get_or_init(|| {
        let real = io::stdout().as_fd().try_clone_to_owned()?;
        rustix::stdio::dup2_stdout(io::stderr())?;
        unsafe extern "C" {
            static stdout: *mut libc::FILE;
        }
        // SAFETY: it is the C library's own stream, and nothing has been written to it. A kernel's printf
        // goes through it, and no exit handler would flush it.
        unsafe { libc::setvbuf(stdout, std::ptr::null_mut(), libc::_IOLBF, 0) };
        Ok(real.into())
    });
    let copy = real
        .as_ref()
        .map_err(|error| io::Error::from(error.kind()))
        .and_then(File::try_clone);
    copy.map_err(|error| Error::io("use standard output", error))
}

#[derive(PartialEq)]
enum Identity {
    Existing { device: u64, inode: u64 },
    Planned(PathBuf),
}

impl From<&fs::Metadata> for Identity {
    fn from(file: &fs::Metadata) -> Self {
        Self::Existing {
            device: file.dev(),
            inode: file.ino(),
        }
    }
}

/// The files that a run uses, under any of their names, each with what it is used as.
#[derive(Default)]
pub struct Protected(Vec<(Identity, &'static str)>);

impl Protected {
    pub fn add(&mut self, file: &fs::Metadata, used_as: &'static str) {
        self.0.push((file.into(), used_as));
    }

    fn claim_identity(&mut self, identity: Identity, name: impl std::fmt::Display) -> Result<()> {
        if let Some((_, used_as)) = self.0.iter().find(|(taken, _)| *taken == identity) {
            return Err(Error::usage(format!("{name} is already {used_as}"))
                .remedy("write to another file"));
        }
        self.0.push((identity, "an output"));
        Ok(())
    }

    /// Reserves the file or pipe that standard output leads to.
    pub(super) fn claim_stdout(&mut self, stdout: &File) -> Result<()> {
        match stdout.metadata() {
            Ok(about) if about.is_file() || about.file_type().is_fifo() => {
                self.claim_identity((&about).into(), "standard output")
            }
            _ => Ok(()),
        }
    }

    /// Reserves `path` for writing, if nothing else in the run uses it and it can be written.
    pub fn claim(&mut self, path: &Path) -> Result<()> {
        let failure = |error: io::Error| Error::io(format_args!("write {}", path.display()), error);
        let (identity, writable) = match fs::metadata(path) {
            Ok(file) if file.is_dir() => return Err(failure(io::ErrorKind::IsADirectory.into())),
            Ok(file) if file.file_type().is_char_device() => return Ok(()),
            Ok(file) => ((&file).into(), path.to_owned()),
            Err(_) => {
                let parent = path
                    .parent()
                    .filter(|parent| *parent != Path::new(""))
                    .unwrap_or(Path::new("."));
                let folder = fs::canonicalize(parent).map_err(failure)?;
                (
                    Identity::Planned(folder.join(path.file_name().unwrap_or_default())),
                    folder,
                )
            }
        };
        self.claim_identity(identity, path.display())?;
        rustix::fs::access(writable, Access::WRITE_OK).map_err(|error| failure(error.into()))
    }
}
