//! Sends numbered frames through a program at a steady rate, and notes when each comes back.

use std::fs::File;
use std::os::fd::OwnedFd;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::thread;
use std::time::{Duration, Instant};

use crossbeam_channel::{RecvTimeoutError, Sender};

use super::{Options, Reading, code};
use crate::error::{Error, Result};
use crate::frame::{Frame, Layout, PixelFormat, Rate, Size};
use crate::sink::{FrameWriter, y4m_header};
use crate::source;

/// A program that neither takes nor gives a frame for this long, past the frame period, is given up on.
const PATIENCE: Duration = Duration::from_secs(10);
const DEFAULT_FRAMES: u32 = 300;
/// Frames are lent to the pipe, so that the ruler adds no copy to the figure. One is drawn on again only
/// after this much more has been sent, which is what sixteen pipes in a row could hold.
const RING_BYTES: usize = 16 * crate::frame::PIPE_BYTES;

struct Schedule {
    layout: Layout,
    rate: Rate,
    frames: u32,
    start: Instant,
    /// How many frames have started on their way.
    sent: AtomicU32,
}

enum Event {
    Sent,
    Back(Option<u32>, Duration),
    Ended(Result<()>),
}

impl Schedule {
    fn wait_for(&self, number: u32) {
        thread::sleep(
            (self.start + self.rate.time_of(number.into()))
                .saturating_duration_since(Instant::now()),
        );
    }

    /// A frame that is late, because the program did not read, still counts from when it was due.
    fn send(&self, pipe: File, events: &Sender<Event>) {
        let mut writer = FrameWriter::new(pipe);
        let count = RING_BYTES.div_ceil(self.layout.frame_bytes()) + 1;
        let mut ring: Vec<Frame> = (0..count).map(|_| Frame::new(self.layout)).collect();
        let mut header = y4m_header(self.layout, self.rate);
        for number in 0..self.frames {
            // Drawing waits for the middle of the gap, so that it does not compete with the program.
            thread::sleep(
                (self.start + self.rate.time_of(number.into()) - self.rate.time_of(1) / 4)
                    .saturating_duration_since(Instant::now()),
            );
            let frame = &mut ring[number as usize % count];
            code::draw(number, frame);
            self.wait_for(number);
            self.sent.store(number + 1, SeqCst);
            let prefix = std::mem::take(&mut header) + "FRAME\n";
            if writer
                .write(prefix.as_bytes(), None)
                .and_then(|_| writer.lend(frame))
                .is_err()
            {
                return;
            }
            let _ = events.send(Event::Sent);
        }
        // Closing at once would flush the last frame out of a program that holds one back.
        self.wait_for(self.frames);
    }

    fn receive(&self, pipe: File, events: &Sender<Event>) -> Result<()> {
        for frame in source::frames(source::open_y4m("the command's output", pipe)?) {
            let (frame, time) = (frame?, self.start.elapsed());
            // The latest frame sent that has these low bits.
            let latest = self.sent.load(SeqCst).checked_sub(1);
            let number = code::read(&frame).zip(latest).and_then(|(low, latest)| {
                latest.checked_sub(latest.wrapping_sub(low) % code::PERIOD)
            });
            let _ = events.send(Event::Back(number, time));
        }
        Ok(())
    }
}

/// The failure of a program that ends by itself within a moment. Any other is ended.
fn reap(mut child: Child) -> Option<std::process::ExitStatus> {
    for _ in 0..200 {
        if let Ok(Some(status)) = child.try_wait() {
            return Some(status).filter(|status| !status.success());
        }
        thread::sleep(Duration::from_millis(5));
    }
    let _ = child.kill().and_then(|()| child.wait());
    None
}

pub fn measure(options: &Options) -> Result<Reading> {
    let (size, rate) = (
        options.size.unwrap_or(Size::DEFAULT),
        options.fps.unwrap_or(Rate::DEFAULT),
    );
    if size.width < code::MIN_SIZE.width || size.height < code::MIN_SIZE.height {
        return Err(
            Error::usage(format!("a {size} frame cannot carry its number"))
                .remedy(format!("use {} or more", code::MIN_SIZE)),
        );
    }
    let name = options.command[0].to_string_lossy();
    let mut command = Command::new(&options.command[0]);
    command
        .args(&options.command[1..])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped());
    let start = Instant::now();
    let mut child = command
        .spawn()
        .map_err(|error| Error::io(format_args!("run {name}"), error))?;
    let (input, output) = child
        .stdin
        .take()
        .zip(child.stdout.take())
        .expect("both are piped");

    let (layout, frames) = (
        Layout::untagged(size, PixelFormat::Yuv420p),
        options.frames.unwrap_or(DEFAULT_FRAMES),
    );
    let schedule = Arc::new(Schedule {
        layout,
        rate,
        frames,
        start,
        sent: AtomicU32::new(0),
    });
    let (sender, events) = crossbeam_channel::unbounded();
    let (for_sending, sent) = (schedule.clone(), sender.clone());
    thread::spawn(move || for_sending.send(OwnedFd::from(input).into(), &sent));
    thread::spawn(move || {
        sender.send(Event::Ended(
            schedule.receive(OwnedFd::from(output).into(), &sender),
        ))
    });

    let (mut arrivals, mut newest, mut progress_at) = (Vec::new(), None, Instant::now());
    let ended = loop {
        match events.recv_deadline(progress_at + PATIENCE + rate.time_of(1)) {
            Ok(Event::Sent) => progress_at = Instant::now(),
            Ok(Event::Back(number, time)) => {
                arrivals.push((number, time));
                // A program that only repeats itself is making no progress.
                if number > newest {
                    (newest, progress_at) = (number, Instant::now());
                }
            }
            Ok(Event::Ended(result)) => break result,
            Err(RecvTimeoutError::Timeout | RecvTimeoutError::Disconnected) => {
                log::warn!(
                    "{name} has made no progress for {} s, so it is ended",
                    PATIENCE.as_secs()
                );
                break Ok(());
            }
        }
    };
    if let Some(status) = reap(child) {
        return Err(Error::new(format!("{name} failed ({status})")));
    }
    ended?;
    if newest.is_none() {
        return Err(Error::new(format!(
            "{name} gave back {} frames, and none with a readable number",
            arrivals.len()
        ))
        .remedy("it must write Y4M to stdout, and may not crop, turn or pad the picture"));
    }
    Ok(Reading::of_command(frames, rate, &arrivals))
}
