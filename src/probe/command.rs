//! Sends numbered frames through a program at a steady rate, and notes when each comes back.

use std::ffi::OsString;
use std::fs::File;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::thread;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender};

use super::reading::{Arrival, Reading};
use super::{Options, code};
use crate::error::{Error, Result};
use crate::frame::{Frame, Layout, PixelFormat, Rate, Size};
use crate::os::process;
use crate::sink::{FrameWriter, y4m_header};
use crate::source;

/// A program that neither takes nor gives a frame for this long, past the frame period, is given up on.
const STALL_TIMEOUT: Duration = Duration::from_secs(10);
/// A program gets so many polls to exit by itself, which is a second in all.
const EXIT_POLLS: u32 = 200;
const EXIT_POLL_PERIOD: Duration = Duration::from_millis(5);
const DEFAULT_FRAMES: u32 = 300;
/// Frames are lent to the pipe, so that measuring adds no copy to the figure. One is drawn on again only
/// after this much more has been sent, which is what sixteen pipes in a row could hold.
const RING_BYTES: usize = 16 * crate::frame::PIPE_BYTES;

/// What the sending thread and the receiving thread share.
struct Schedule {
    layout: Layout,
    rate: Rate,
    frames: u32,
    /// When frame 0 is due.
    start: Instant,
    /// How many frames have started on their way.
    sent: AtomicU32,
}

enum Event {
    Sent,
    Arrived(Arrival),
    /// The program's output has ended, or could not be read.
    Ended(Result<()>),
}

fn sleep_until(moment: Instant) {
    thread::sleep(moment.saturating_duration_since(Instant::now()));
}

impl Schedule {
    fn due_at(&self, number: u32) -> Instant {
        self.start + self.rate.time_of(number.into())
    }

    /// A frame that is late, because the program did not read, still counts from when it was due.
    fn send(&self, pipe: File, events: &Sender<Event>) {
        let mut writer = FrameWriter::new(pipe);
        let count = RING_BYTES.div_ceil(self.layout.frame_bytes()) + 1;
        let mut ring: Vec<Frame> = (0..count).map(|_| Frame::new(self.layout)).collect();
        let first_prefix = y4m_header(self.layout, self.rate) + "FRAME\n";
        let quarter_period = self.rate.time_of(1) / 4;
        for number in 0..self.frames {
            // Drawing comes late in the gap between frames, so that it does not compete with the program.
            sleep_until(self.due_at(number) - quarter_period);
            let frame = &mut ring[number as usize % count];
            code::draw(number, frame);

            sleep_until(self.due_at(number));
            self.sent.store(number + 1, SeqCst);
            let prefix = if number == 0 {
                &first_prefix
            } else {
                "FRAME\n"
            };
            if writer.write(prefix.as_bytes(), None).is_err() {
                return;
            }
            if writer.lend(frame).is_err() {
                return;
            }
            let _ = events.send(Event::Sent);
        }
        // Closing at once would flush the last frame out of a program that holds one back.
        sleep_until(self.due_at(self.frames));
    }

    /// A frame carries only the low bits of its number. It is taken for the latest one sent with those bits.
    fn number_of(&self, frame: &Frame) -> Option<u32> {
        let latest = self.sent.load(SeqCst).checked_sub(1)?;
        let low_bits = code::read(frame)?;
        let frames_behind = latest.wrapping_sub(low_bits) % code::PERIOD;
        latest.checked_sub(frames_behind)
    }

    fn receive(&self, pipe: File, events: &Sender<Event>) -> Result<()> {
        for frame in source::frames(source::open_y4m("the command's output", pipe)?) {
            let frame = frame?;
            let time = self.start.elapsed();
            let number = self.number_of(&frame);
            let _ = events.send(Event::Arrived(Arrival { number, time }));
        }
        Ok(())
    }
}

fn spawn_with_pipes(command_line: &[OsString]) -> std::io::Result<Child> {
    Command::new(&command_line[0])
        .args(&command_line[1..])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
}

/// Starts a thread that feeds the program, and one that reads its output.
fn start_threads(schedule: Schedule, child: &mut Child) -> Receiver<Event> {
    let stdin = process::take_stdin(child).expect("it is piped");
    let stdout = process::take_stdout(child).expect("it is piped");
    let schedule = Arc::new(schedule);
    let (sender, events) = crossbeam_channel::unbounded();
    thread::spawn({
        let schedule = schedule.clone();
        let sender = sender.clone();
        move || schedule.send(stdin, &sender)
    });
    thread::spawn(move || {
        let result = schedule.receive(stdout, &sender);
        let _ = sender.send(Event::Ended(result));
    });
    events
}

/// Collects frames until the program's output ends or it stops making progress.
fn collect_arrivals(events: &Receiver<Event>, rate: Rate, name: &str) -> Result<Vec<Arrival>> {
    let mut arrivals = Vec::new();
    let mut highest_number = None;
    let mut progress_at = Instant::now();
    loop {
        match events.recv_deadline(progress_at + STALL_TIMEOUT + rate.time_of(1)) {
            Ok(Event::Sent) => progress_at = Instant::now(),
            Ok(Event::Arrived(arrival)) => {
                // A program that only repeats itself is making no progress.
                if arrival.number > highest_number {
                    highest_number = arrival.number;
                    progress_at = Instant::now();
                }
                arrivals.push(arrival);
            }
            Ok(Event::Ended(result)) => return result.map(|()| arrivals),
            Err(_) => {
                log::warn!(
                    "{name} has made no progress for {} s, so it is ended",
                    STALL_TIMEOUT.as_secs()
                );
                return Ok(arrivals);
            }
        }
    }
}

/// Returns the status of a program that soon exits by itself. Any other program is killed.
fn wait_or_kill(mut child: Child) -> Option<ExitStatus> {
    for _ in 0..EXIT_POLLS {
        if let Ok(Some(status)) = child.try_wait() {
            return Some(status);
        }
        thread::sleep(EXIT_POLL_PERIOD);
    }
    if child.kill().is_ok() {
        let _ = child.wait();
    }
    None
}

pub fn measure(options: &Options) -> Result<Reading> {
    let size = options.size.unwrap_or(Size::DEFAULT);
    let rate = options.fps.unwrap_or(Rate::DEFAULT);
    let frames = options.frames.unwrap_or(DEFAULT_FRAMES);
    if size.width < code::MIN_SIZE.width || size.height < code::MIN_SIZE.height {
        return Err(
            Error::usage(format!("a {size} frame cannot carry its number"))
                .remedy(format!("use {} or more", code::MIN_SIZE)),
        );
    }

    let name = options.command[0].to_string_lossy();
    let start = Instant::now();
    let mut child = spawn_with_pipes(&options.command)
        .map_err(|error| Error::io(format_args!("run {name}"), error))?;
    let schedule = Schedule {
        layout: Layout::untagged(size, PixelFormat::Yuv420p),
        rate,
        frames,
        start,
        sent: AtomicU32::new(0),
    };
    let events = start_threads(schedule, &mut child);
    let arrivals = collect_arrivals(&events, rate, &name);

    // The program's own failure comes first, because it explains any error in its output.
    if let Some(status) = wait_or_kill(child)
        && !status.success()
    {
        return Err(Error::new(format!("{name} failed ({status})")));
    }
    let arrivals = arrivals?;
    if arrivals.iter().all(|arrival| arrival.number.is_none()) {
        return Err(Error::new(format!(
            "{name} gave back {} frames, and none with a readable number",
            arrivals.len()
        ))
        .remedy("it must write Y4M to stdout, and may not crop, turn or pad the picture"));
    }
    Ok(Reading::of_command(frames, rate, &arrivals))
}
