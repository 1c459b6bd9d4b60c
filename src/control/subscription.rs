//! Keeps a client up to date, on that client's own thread, until it goes away.

use std::io::{self, ErrorKind, Read, Write};
use std::time::{Duration, Instant};

use super::Controller;
use super::protocol::{self, Topic};
use super::status::State;
use crate::os::sockets::LocalStream;
use crate::pipeline::Preview;

const STATE_PERIOD: Duration = Duration::from_millis(100);
/// A client also hears the state in answers, and one of those may reach it after a newer state.
const REPEAT_PERIOD: Duration = Duration::from_secs(1);
const ACTIVITY_PERIOD: Duration = Duration::from_millis(200);
/// Finding a loopback's readers means a search of /proc, so it is done only this often.
const READERS_PERIOD: Duration = Duration::from_secs(2);
/// How soon a client that has left is noticed while no frames come.
const PREVIEW_CHECK_PERIOD: Duration = Duration::from_millis(500);
const GLANCE: Duration = Duration::from_millis(1);

/// `told` is the state in the reply.
pub fn serve(
    topic: Topic,
    told: State,
    client: &LocalStream,
    controller: &Controller,
) -> io::Result<()> {
    match topic {
        Topic::State => send_states(told, client, controller),
        Topic::Activity => send_activity(client, controller),
        Topic::Preview => send_frames(client, controller),
    }
}

/// Waits, and gives false as soon as the client closes its connection or sends anything.
fn stays_for(mut client: &LocalStream, time: Duration) -> io::Result<bool> {
    client.set_read_timeout(Some(time))?;
    match client.read(&mut [0]) {
        Ok(_) => Ok(false),
        Err(error)
            if matches!(
                error.kind(),
                ErrorKind::WouldBlock | ErrorKind::TimedOut | ErrorKind::Interrupted
            ) =>
        {
            Ok(true)
        }
        Err(error) => Err(error),
    }
}

fn send_states(mut told: State, client: &LocalStream, controller: &Controller) -> io::Result<()> {
    let mut told_at = Instant::now();
    while stays_for(client, STATE_PERIOD)? {
        let state = controller.state();
        if state != told || told_at.elapsed() >= REPEAT_PERIOD {
            told_at = Instant::now();
            protocol::send(client, &state)?;
            told = state;
        }
    }
    Ok(())
}

fn send_activity(client: &LocalStream, controller: &Controller) -> io::Result<()> {
    let mut told_until = Instant::now();
    let mut readers = controller.readers();
    let mut searched_at = Instant::now();
    while stays_for(client, ACTIVITY_PERIOD)? {
        let is_outdated = controller.is_in_use() == Some(readers.is_empty());
        if is_outdated || searched_at.elapsed() >= READERS_PERIOD {
            readers = controller.readers();
            searched_at = Instant::now();
        }
        protocol::send(
            client,
            &controller.activity(readers.clone(), &mut told_until),
        )?;
    }
    Ok(())
}

fn send_frames(mut client: &LocalStream, controller: &Controller) -> io::Result<()> {
    let preview = Preview::open(controller.shared());
    loop {
        match preview.frames.recv_timeout(PREVIEW_CHECK_PERIOD) {
            Ok(frame) => {
                protocol::send(client, &frame.layout())?;
                for piece in frame.pieces() {
                    client.write_all(&piece)?;
                }
            }
            Err(_) if stays_for(client, GLANCE)? => {}
            Err(_) => return Ok(()),
        }
    }
}
