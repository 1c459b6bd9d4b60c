//! The Unix socket, which only its owner can reach.

use std::fs::{self, DirBuilder, File};
use std::io::{self, BufReader, Write};
use std::os::unix::fs::{DirBuilderExt, FileTypeExt, MetadataExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use rustix::fs::Mode;
use rustix::net::{self, AddressFamily, SocketAddrUnix, SocketFlags, SocketType};
use rustix::process::geteuid;

use super::Controller;
use super::protocol::{self, MAX_REQUEST_BYTES, Reply, Request};
use crate::error::{Error, Result};
use crate::user_files;

/// For a client to send its request, and to take each part of the reply.
const PATIENCE: Duration = Duration::from_secs(5);

/// `named`, or else the user's default.
pub fn path(named: Option<&Path>) -> Result<PathBuf> {
    let in_runtime = || Some(user_files::named_by("XDG_RUNTIME_DIR")?.join("softlens.sock"));
    if let Some(path) = named.map(PathBuf::from).or_else(in_runtime) {
        return Ok(path);
    }
    let folder = std::env::temp_dir().join(format!("softlens-{}", geteuid().as_raw()));
    let _ = DirBuilder::new().mode(0o700).create(&folder);
    let is_private = |about: fs::Metadata| {
        about.is_dir() && about.uid() == geteuid().as_raw() && about.mode() & 0o077 == 0
    };
    if !fs::symlink_metadata(&folder).is_ok_and(is_private) {
        return Err(Error::new(format!(
            "{} is not a private folder of yours",
            folder.display()
        ))
        .remedy("pass --socket"));
    }
    Ok(folder.join("softlens.sock"))
}

/// The socket's file is removed when this is dropped.
pub struct Listener {
    pub path: PathBuf,
    socket: Arc<UnixListener>,
}

impl Listener {
    /// Takes over a socket that nobody listens on.
    pub fn bind(named: Option<&Path>) -> Result<Self> {
        let path = path(named)?;
        let failure =
            |error: io::Error| Error::io(format_args!("listen on {}", path.display()), error);
        let path = std::path::absolute(&path).map_err(failure)?;
        // Two runs that start together must not both find the socket stale.
        let _turn = File::open(path.with_file_name("")).ok().filter(|folder| {
            (0..100).any(|_| {
                folder
                    .try_lock()
                    .map_err(|_| thread::sleep(Duration::from_millis(2)))
                    .is_ok()
            })
        });
        let taken = |by: &str| Error::new(format!("{} {by}", path.display()));
        match fs::symlink_metadata(&path) {
            Ok(file) if !file.file_type().is_socket() => {
                return Err(taken("is not a socket").remedy("name another with --socket"));
            }
            Ok(_) => match UnixStream::connect(&path) {
                Ok(_) => {
                    return Err(taken("is in use by another softlens")
                        .remedy("stop it with `softlens ctl quit`, or pass --socket"));
                }
                Err(error) if error.kind() == io::ErrorKind::ConnectionRefused => {
                    fs::remove_file(&path).map_err(failure)?
                }
                Err(error) => return Err(failure(error)),
            },
            Err(_) => {}
        }
        let listen = || {
            let socket = net::socket_with(
                AddressFamily::UNIX,
                SocketType::STREAM,
                SocketFlags::CLOEXEC,
                None,
            )?;
            // The file gets the socket's mode, so it is private from its first moment.
            rustix::fs::fchmod(&socket, Mode::RUSR | Mode::WUSR)?;
            net::bind(&socket, &SocketAddrUnix::new(&path)?)?;
            net::listen(&socket, 64).map(|()| socket)
        };
        Ok(Self {
            socket: Arc::new(listen().map_err(|error| failure(error.into()))?.into()),
            path,
        })
    }

    pub fn serve(&self, controller: &Arc<Controller>) {
        let (socket, controller) = (self.socket.clone(), controller.clone());
        thread::spawn(move || {
            for client in socket.incoming() {
                // Accepting fails while the process is out of descriptors.
                let Ok(client) = client.map_err(|_| thread::sleep(Duration::from_millis(100)))
                else {
                    continue;
                };
                let controller = controller.clone();
                let _ = thread::Builder::new()
                    .name("control".into())
                    .spawn(move || answer(&client, &controller));
            }
        });
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

fn answer(mut client: &UnixStream, controller: &Controller) -> io::Result<()> {
    if net::sockopt::socket_peercred(client)?.uid != geteuid() {
        return protocol::send(
            client,
            &Reply::Err(Error::new("that softlens belongs to another user")),
        );
    }
    client.set_read_timeout(Some(PATIENCE))?;
    client.set_write_timeout(Some(PATIENCE))?;
    let request = protocol::receive(BufReader::new(client), MAX_REQUEST_BYTES);
    let quits = matches!(request, Ok(Request::Quit));
    let mut picture = Vec::new();
    let warnings = request.and_then(|request| match request {
        Request::Status | Request::Quit => Ok(Vec::new()),
        Request::Set(recipe) => controller.set(&recipe),
        Request::Preset(name) => controller.set_preset(&name),
        Request::Reload => controller.reload(),
        Request::Snapshot => {
            picture = controller.snapshot()?;
            Ok(Vec::new())
        }
    });
    let reply: Reply = warnings.map(|warnings| {
        let mut status = controller.status();
        if !warnings.is_empty() {
            status["warnings"] = warnings.into();
        }
        status
    });
    let sent = protocol::send(client, &reply).and_then(|()| client.write_all(&picture));
    if quits {
        controller.quit();
        // The connection ends with the process, which tells the client that the camera is free.
        loop {
            thread::park();
        }
    }
    sent
}
