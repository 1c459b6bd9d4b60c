//! Answers the clients of the control socket, each on a thread of its own.

use std::io::{self, BufReader, Write};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use super::protocol::{self, Answer, Detail, MAX_REQUEST_BYTES, Reply, Request};
use super::switcher::Warnings;
use super::{Controller, subscription};
use crate::error::{Error, Result};
use crate::os::sockets::{self, LocalListener, LocalStream};

/// For a client to send its request, and to take each part of the reply.
const CLIENT_TIMEOUT: Duration = Duration::from_secs(5);
const ACCEPT_RETRY_PERIOD: Duration = Duration::from_millis(100);

pub fn run(socket: &LocalListener, controller: &Arc<Controller>) {
    for client in socket.incoming() {
        match client {
            Ok(client) => serve(client, controller),
            // Accepting fails while the process is out of descriptors.
            Err(_) => thread::sleep(ACCEPT_RETRY_PERIOD),
        }
    }
}

pub fn serve(client: LocalStream, controller: &Arc<Controller>) {
    let controller = controller.clone();
    let _ = thread::Builder::new()
        .name("control".into())
        .spawn(move || answer(&client, &controller));
}

/// What a request gives besides the state.
#[derive(Default)]
struct Outcome {
    warnings: Warnings,
    detail: Detail,
    picture: Vec<u8>,
}

fn carry_out(request: &Request, controller: &Controller) -> Result<Outcome> {
    let chain = &controller.switcher;
    let mut outcome = Outcome::default();
    match request {
        // These go on after the reply has been sent.
        Request::Subscribe(_) | Request::Quit => {}
        Request::Status => outcome.detail = controller.figures(),
        Request::Set(recipe) => outcome.warnings = chain.set(recipe)?,
        Request::Preset(name) => outcome.warnings = chain.set(&chain.preset(name)?)?,
        Request::Next => outcome.warnings = chain.next_preset()?,
        Request::Tune(tuning) => outcome.warnings = chain.tune(tuning)?,
        Request::Switch { filter, on } => outcome.warnings = chain.switch(filter, *on)?,
        Request::Pause(picture) => outcome.warnings = controller.pause.start(picture.clone())?,
        Request::Resume => outcome.warnings = controller.pause.end(),
        Request::TogglePause => outcome.warnings = controller.pause.toggle()?,
        Request::Cameras => outcome.detail = Detail::Cameras(crate::source::camera::offers()),
        Request::Input(name) => outcome.warnings = controller.camera()?.switch_to(name)?,
        Request::Controls(values) => {
            outcome.detail = Detail::Controls(controller.camera()?.set(values)?)
        }
        Request::ResetControls => outcome.detail = Detail::Controls(controller.camera()?.reset()?),
        Request::Save => {
            let (path, warnings) = controller.save()?;
            outcome.detail = Detail::SavedTo(path);
            outcome.warnings = warnings;
        }
        Request::Reload => outcome.warnings = controller.reload()?,
        Request::Snapshot => outcome.picture = controller.snapshot()?,
    }
    Ok(outcome)
}

fn respond(request: &Request, mut client: &LocalStream, controller: &Controller) -> io::Result<()> {
    let outcome = match carry_out(request, controller) {
        Ok(outcome) => outcome,
        Err(error) => return protocol::send(client, &Reply::Err(error)),
    };
    let state = controller.state();
    let answer = Answer {
        state: state.clone(),
        warnings: outcome.warnings,
        detail: outcome.detail,
    };
    protocol::send(client, &Reply::Ok(answer))?;
    match request {
        Request::Subscribe(topic) => subscription::serve(*topic, state, client, controller),
        _ => client.write_all(&outcome.picture),
    }
}

fn answer(client: &LocalStream, controller: &Controller) -> io::Result<()> {
    if !sockets::is_own_user(client)? {
        let refusal = Error::new("that softlens belongs to another user");
        return protocol::send(client, &Reply::Err(refusal));
    }
    client.set_read_timeout(Some(CLIENT_TIMEOUT))?;
    client.set_write_timeout(Some(CLIENT_TIMEOUT))?;
    let request = match protocol::receive(BufReader::new(client), MAX_REQUEST_BYTES) {
        Ok(request) => request,
        Err(error) => return protocol::send(client, &Reply::Err(error)),
    };
    let sent = respond(&request, client, controller);
    if matches!(request, Request::Quit) {
        controller.quit();
        // The connection ends with the process, which tells the client that the camera is free.
        loop {
            thread::park();
        }
    }
    sent
}
