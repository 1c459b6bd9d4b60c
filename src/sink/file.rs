//! Output files: none is replaced unasked, never the input, and an old one only by a complete new one.

use std::fs::{self, File, OpenOptions};
use std::io::{self, IsTerminal};
use std::os::fd::AsFd;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use log::warn;
use rustix::fs::Access;

use super::{Destination, Setup};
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
    let copy = real.as_ref().map_err(|error| io::Error::from(error.kind())).and_then(File::try_clone);
    copy.map_err(|error| Error::io("use standard output", error))
}

#[derive(PartialEq)]
enum Identity {
    Existing { device: u64, inode: u64 },
    Planned(PathBuf),
}

impl From<&fs::Metadata> for Identity {
    fn from(file: &fs::Metadata) -> Self {
        Self::Existing { device: file.dev(), inode: file.ino() }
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
            return Err(Error::usage(format!("{name} is already {used_as}")).remedy("write to another file"));
        }
        self.0.push((identity, "an output"));
        Ok(())
    }

    /// Reserves `path` for a report or a log. An old one is replaced, but a video or a picture that is named
    /// by mistake only with `overwrite`.
    pub fn claim_for_figures(&mut self, path: &Path, overwrite: bool) -> Result<()> {
        self.claim(path)?;
        Target::at(path, overwrite || Destination::parse(path.as_os_str()).is_err()).map(drop)
    }

    /// Reserves `path` for writing, if nothing else in the run uses it and it can be written.
    pub fn claim(&mut self, path: &Path) -> Result<()> {
        let failure = |error: io::Error| Error::io(format_args!("write {}", path.display()), error);
        let (identity, writable) = match fs::metadata(path) {
            Ok(file) if file.is_dir() => return Err(failure(io::ErrorKind::IsADirectory.into())),
            Ok(file) if file.file_type().is_char_device() => return Ok(()),
            Ok(file) => ((&file).into(), path.to_owned()),
            Err(_) => {
                let parent =
                    path.parent().filter(|parent| *parent != Path::new("")).unwrap_or(Path::new("."));
                let folder = fs::canonicalize(parent).map_err(failure)?;
                (Identity::Planned(folder.join(path.file_name().unwrap_or_default())), folder)
            }
        };
        self.claim_identity(identity, path.display())?;
        rustix::fs::access(writable, Access::WRITE_OK).map_err(|error| failure(error.into()))
    }
}

/// A place that may be written.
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

impl Target {
    /// No path means standard output.
    pub fn check(path: Option<&Path>, setup: &mut Setup) -> Result<Self> {
        let Some(path) = path else {
            let file = private_stdout()?;
            if file.is_terminal() {
                return Err(Error::usage("standard output is a terminal")
                    .remedy("pipe it to a player, or name a file"));
            }
            if let Some(about) =
                file.metadata().ok().filter(|about| about.is_file() || about.file_type().is_fifo())
            {
                setup.protected.claim_identity((&about).into(), "standard output")?;
            }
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
                Err(Error::usage(format!("{} exists", path.display())).remedy("pass -y to replace it"))
            }
            Ok(_) => {
                // A link keeps pointing at the file, which is what gets replaced.
                let old =
                    path.is_symlink().then(|| fs::canonicalize(path).ok()).flatten().unwrap_or(path.into());
                let mut partial = old.clone().into_os_string();
                partial.push(".partial");
                Ok(Self::Replacement { old, partial: partial.into() })
            }
        }
    }

    /// The path that is written.
    pub fn path(&self) -> &Path {
        match self {
            Self::Stdout(_) => Path::new("/dev/stdout"),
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
            Self::Special(path) => OpenOptions::new().write(true).open(path),
            Self::New(path) => File::create_new(path),
            Self::Replacement { old, partial } => {
                let _ = fs::remove_file(partial);
                let file = File::create_new(partial)?;
                // A private recording stays private. Some file systems have no permissions to set.
                let _ = fs::metadata(old).and_then(|old| file.set_permissions(old.permissions()));
                Ok(file)
            }
        }
    }

    pub fn commit(&self, complete: bool) -> Result<()> {
        let Self::Replacement { old, partial } = self else { return Ok(()) };
        if complete {
            return fs::rename(partial, old)
                .map_err(|error| Error::io(format_args!("replace {}", old.display()), error));
        }
        warn!("{} is unchanged; the frames so far are in {}", old.display(), partial.display());
        Ok(())
    }
}
