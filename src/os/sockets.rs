//! Local sockets that only their owner can reach.

use std::fs::{self, DirBuilder, Metadata};
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::{DirBuilderExt, FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};

use rustix::fs::Mode;
use rustix::net::{self, AddressFamily, SocketAddrUnix, SocketFlags, SocketType};
use rustix::process::geteuid;

pub use std::os::unix::net::{UnixListener as LocalListener, UnixStream as LocalStream};

/// How many clients may wait to be accepted.
const BACKLOG: i32 = 64;
const OWNER_ONLY: u32 = 0o700;
const GROUP_AND_OTHERS: u32 = 0o077;

/// Makes a socket at `path`, where there must be no file.
pub fn listen_privately(path: &Path) -> io::Result<LocalListener> {
    let socket = net::socket_with(
        AddressFamily::UNIX,
        SocketType::STREAM,
        SocketFlags::CLOEXEC,
        None,
    )?;
    // The file gets the socket's mode, so it is private from its first moment.
    rustix::fs::fchmod(&socket, Mode::RUSR | Mode::WUSR)?;
    net::bind(&socket, &SocketAddrUnix::new(path)?)?;
    net::listen(&socket, BACKLOG)?;
    Ok(socket.into())
}

pub fn is_socket(file: &Metadata) -> bool {
    file.file_type().is_socket()
}

/// Whether the other end belongs to the user that we run as.
pub fn is_own_user(client: &LocalStream) -> io::Result<bool> {
    let peer = net::sockopt::socket_peercred(client)?;
    Ok(peer.uid == geteuid())
}

/// Whether a connection stays on this machine, so that it can pass open files.
pub fn is_local(connection: impl AsFd) -> bool {
    net::getsockname(connection)
        .is_ok_and(|address| address.address_family() == AddressFamily::UNIX)
}

/// A name in the temporary folder that differs from user to user.
pub fn user_temp_folder(prefix: &str) -> PathBuf {
    std::env::temp_dir().join(format!("{prefix}-{}", geteuid().as_raw()))
}

/// Makes `folder` if it is missing. Gives whether it is ours, and closed to everyone else.
pub fn ensure_private_folder(folder: &Path) -> bool {
    let _ = DirBuilder::new().mode(OWNER_ONLY).create(folder);
    let Ok(found) = fs::symlink_metadata(folder) else {
        return false;
    };
    found.is_dir() && found.uid() == geteuid().as_raw() && found.mode() & GROUP_AND_OTHERS == 0
}
