//! Answers the clients of the control socket, each on a thread of its own.

use std::io::{self, BufReader, Write};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use super::Controller;
use super::protocol::{self, MAX_REQUEST_BYTES, Reply, Request};
use super::switcher::Warnings;
use crate::error::{Error, Result};
use crate::os::sockets::{self, LocalListener, LocalStream};

/// For a client to send its request, and to take each part of the reply.
const CLIENT_TIMEOUT: Duration = Duration::from_secs(5);
const ACCEPT_RETRY_PERIOD: Duration = Duration::from_millis(100);

pub fn run(socket: &LocalListener, controller: &Arc<Controller>) {
    for client in socket.incoming() {
        let Ok(client) = client else {
            // Accepting fails while the process is out of descriptors.
            thread::sleep(ACCEPT_RETRY_PERIOD);
            continue;
        };
        let controller = controller.clone();
        let _ = thread::Builder::new()
            .name("control".into())
            .spawn(move || answer(&client, &controller));
    }
}

/// What a request gives besides the status.
#[derive(Default)]
struct Outcome {
    warnings: Warnings,
    picture: Vec<u8>,
}

fn carry_out(request: Request, controller: &Controller) -> Result<Outcome> {
    let mut outcome = Outcome::default();
    match request {
        // Quitting waits until the reply has been sent.
        Request::Status | Request::Quit => {}
        Request::Set(recipe) => outcome.warnings = controller.set(&recipe)?,
        Request::Preset(name) => outcome.warnings = controller.set_preset(&name)?,
        Request::Reload => outcome.warnings = controller.reload()?,
        Request::Snapshot => outcome.picture = controller.snapshot()?,
    }
    Ok(outcome)
}

fn reply(mut client: &LocalStream, outcome: Outcome, controller: &Controller) -> io::Result<()> {
    let mut status = controller.status();
    if !outcome.warnings.is_empty() {
        status["warnings"] = outcome.warnings.into();
    }
    protocol::send(client, &Reply::Ok(status))?;
    client.write_all(&outcome.picture)
}

fn answer(client: &LocalStream, controller: &Controller) -> io::Result<()> {
    if !sockets::is_own_user(client)? {
        let refusal = Error::new("that softlens belongs to another user");
        return protocol::send(client, &Reply::Err(refusal));
    }
    client.set_read_timeout(Some(CLIENT_TIMEOUT))?;
    client.set_write_timeout(Some(CLIENT_TIMEOUT))?;
    let request = protocol::receive(BufReader::new(client), MAX_REQUEST_BYTES);
    let quits = matches!(request, Ok(Request::Quit));
    let sent = match request.and_then(|request| carry_out(request, controller)) {
        Ok(outcome) => reply(client, outcome, controller),
        Err(error) => protocol::send(client, &Reply::Err(error)),
    };
    if quits {
        controller.quit();
        // The connection ends with the process, which tells the client that the camera is free.
        loop {
            thread::park();
        }
    }
    sent
}
