//! The client's side of the control socket, for `ctl` and for the panel.

use std::io::{self, BufReader, ErrorKind, Read};
use std::path::PathBuf;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender};
use serde::de::DeserializeOwned;

use super::protocol::{self, Answer, Reply, Request, Topic};
use super::status::State;
use super::{Controller, server};
use crate::error::{Error, Result};
use crate::frame::{Frame, Layout, Pool, Size};
use crate::os::sockets::{self, LocalStream};

/// Enough for a kernel to be built and tried.
const REPLY_TIMEOUT: Duration = Duration::from_secs(120);
const MAX_REPLY_BYTES: u64 = 16 << 20;

/// A way to reach a run.
#[derive(Clone)]
pub enum Client {
    Socket(PathBuf),
    /// For a run's own window, which works also where the run has no socket. It is served as any other client.
    Inside(Sender<LocalStream>),
}

/// The server's end of `Client::Inside`.
pub struct InsideListener(Receiver<LocalStream>);

impl InsideListener {
    pub fn serve(self, controller: &Arc<Controller>) {
        let controller = controller.clone();
        thread::spawn(move || {
            for client in self.0 {
                server::serve(client, &controller);
            }
        });
    }
}

fn lost(error: io::Error) -> Error {
    Error::io("hear from softlens", error)
}

impl Client {
    /// For the socket that is named, or else the config file's, or else the default.
    pub fn at(socket: Option<PathBuf>) -> Result<Self> {
        let named = socket.or_else(crate::config::default_socket);
        Ok(Self::Socket(super::socket::path(named.as_deref())?))
    }

    pub fn inside() -> (Self, InsideListener) {
        let (to_server, clients) = crossbeam_channel::unbounded();
        (Self::Inside(to_server), InsideListener(clients))
    }

    fn connect(&self) -> Result<LocalStream> {
        let path = match self {
            Self::Socket(path) => path,
            Self::Inside(to_server) => {
                let (ours, theirs) = LocalStream::pair().map_err(lost)?;
                let _ = to_server.send(theirs);
                return Ok(ours);
            }
        };
        let server = LocalStream::connect(path).map_err(|error| match error.kind() {
            ErrorKind::NotFound | ErrorKind::ConnectionRefused => {
                Error::new(format!("no softlens is running at {}", path.display()))
                    .remedy("start one, as `softlens setup` does, or pass its --socket")
            }
            _ => Error::io(format_args!("reach {}", path.display()), error),
        })?;
        if !sockets::is_own_user(&server).map_err(lost)? {
            return Err(Error::new("that softlens belongs to another user"));
        }
        Ok(server)
    }

    /// Whether a run is there, be it slow to answer.
    pub fn is_listening(&self) -> bool {
        self.connect().is_ok()
    }

    fn exchange(
        &self,
        request: &Request,
        timeout: Duration,
    ) -> Result<(Answer, BufReader<LocalStream>)> {
        let server = self.connect()?;
        server.set_read_timeout(Some(timeout)).map_err(lost)?;
        // A request that is too long is refused before it has all been sent, and the reply says so.
        let _ = protocol::send(&server, request);
        let mut reader = BufReader::new(server);
        let reply: Reply = protocol::receive(&mut reader, MAX_REPLY_BYTES)?;
        Ok((reply?, reader))
    }

    /// Also gives what follows the reply, which is the picture of a snapshot.
    pub fn ask_with_picture(&self, request: &Request) -> Result<(Answer, Vec<u8>)> {
        let (answer, mut reader) = self.exchange(request, REPLY_TIMEOUT)?;
        let mut picture = Vec::new();
        reader.read_to_end(&mut picture).map_err(lost)?;
        Ok((answer, picture))
    }

    pub fn ask(&self, request: &Request) -> Result<Answer> {
        Ok(self.ask_with_picture(request)?.0)
    }

    /// The run's state, if it answers within `timeout`.
    pub fn state_within(&self, timeout: Duration) -> Result<State> {
        let (answer, _) = self.exchange(&Request::Subscribe(Topic::State), timeout)?;
        Ok(answer.state)
    }

    /// Also gives the state at its start.
    pub fn subscribe(&self, topic: Topic) -> Result<(State, Subscription)> {
        let (answer, reader) = self.exchange(&Request::Subscribe(topic), REPLY_TIMEOUT)?;
        reader.get_ref().set_read_timeout(None).map_err(lost)?;
        Ok((answer.state, Subscription(reader)))
    }
}

pub struct Subscription(BufReader<LocalStream>);

impl Subscription {
    /// Waits for the topic's next update. It fails when the run ends.
    pub fn next<T: DeserializeOwned>(&mut self) -> Result<T> {
        protocol::receive(&mut self.0, MAX_REPLY_BYTES)
    }

    /// As `next`, for `Topic::Preview`.
    pub fn next_frame(&mut self, pool: &Pool) -> Result<Frame> {
        let layout: Layout = self.next()?;
        Size::new(layout.size.width, layout.size.height)?;
        let mut frame = pool.try_take(layout)?;
        frame.read_from(&mut self.0).map_err(lost)?;
        Ok(frame)
    }
}
