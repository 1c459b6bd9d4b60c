//! Where the control socket is, and how a run takes it.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use super::{Controller, server};
use crate::error::{Error, Result};
use crate::os::sockets::{self, LocalListener, LocalStream};
use crate::user_files;

const FILE_NAME: &str = "softlens.sock";
const LOCK_ATTEMPTS: u32 = 100;
const LOCK_RETRY_PERIOD: Duration = Duration::from_millis(2);

/// `named`, or else the user's default.
pub fn path(named: Option<&Path>) -> Result<PathBuf> {
    if let Some(path) = named {
        return Ok(path.into());
    }
    if let Some(folder) = user_files::named_by("XDG_RUNTIME_DIR") {
        return Ok(folder.join(FILE_NAME));
    }
    let folder = sockets::user_temp_folder("softlens");
    if !sockets::ensure_private_folder(&folder) {
        let cause = format!("{} is not a private folder of yours", folder.display());
        return Err(Error::new(cause).remedy("pass --socket"));
    }
    Ok(folder.join(FILE_NAME))
}

/// The socket's file is removed when this is dropped.
pub struct Listener {
    pub path: PathBuf,
    socket: Arc<LocalListener>,
}

impl Listener {
    /// Takes over a socket that nobody listens on.
    pub fn bind(named: Option<&Path>) -> Result<Self> {
        let given = path(named)?;
        let failure =
            |error: io::Error| Error::io(format_args!("listen on {}", given.display()), error);
        let path = std::path::absolute(&given).map_err(failure)?;
        // Two runs that start together must not both find the socket stale.
        let _lock = lock_with_timeout(&path.with_file_name(""));
        remove_if_stale(&path, failure)?;
        let socket = sockets::listen_privately(&path).map_err(failure)?;
        Ok(Self {
            path,
            socket: Arc::new(socket),
        })
    }

    pub fn serve(&self, controller: &Arc<Controller>) {
        let socket = self.socket.clone();
        let controller = controller.clone();
        thread::spawn(move || server::run(&socket, &controller));
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

/// The lock lasts while the result is kept. Any program can hold it, so the caller goes on without it.
fn lock_with_timeout(folder: &Path) -> Option<File> {
    let folder = File::open(folder).ok()?;
    for _ in 0..LOCK_ATTEMPTS {
        if folder.try_lock().is_ok() {
            return Some(folder);
        }
        thread::sleep(LOCK_RETRY_PERIOD);
    }
    None
}

/// Removes a socket that nobody listens on. Anything else at `path` is an error.
fn remove_if_stale(path: &Path, failure: impl Fn(io::Error) -> Error) -> Result<()> {
    let Ok(file) = fs::symlink_metadata(path) else {
        return Ok(());
    };
    if !sockets::is_socket(&file) {
        let cause = format!("{} is not a socket", path.display());
        return Err(Error::new(cause).remedy("name another with --socket"));
    }
    match LocalStream::connect(path) {
        Ok(_) => {
            let cause = format!("{} is in use by another softlens", path.display());
            Err(Error::new(cause).remedy("stop it with `softlens ctl quit`, or pass --socket"))
        }
        Err(error) if error.kind() == io::ErrorKind::ConnectionRefused => {
            fs::remove_file(path).map_err(failure)
        }
        Err(error) => Err(failure(error)),
    }
}
