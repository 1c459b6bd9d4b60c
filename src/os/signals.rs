//! Signals, and ending the process without its exit handlers.

use std::io::{self, IsTerminal};
use std::thread;

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
use signal_hook::iterator::Signals;

/// Shells report a process that a signal ended as this plus the signal's number.
const SIGNAL_STATUS_BASE: u8 = 128;

/// The exit status after Ctrl-C.
pub const INTERRUPTED_STATUS: u8 = SIGNAL_STATUS_BASE + SIGINT as u8;

/// What a signal asks of the program.
pub enum Signal {
    Reload,
    Stop {
        /// The exit status that says which signal it was.
        status: u8,
    },
}

/// Calls `handle` for each signal, on a thread of its own.
pub fn listen(handle: impl Fn(Signal) + Send + 'static) -> io::Result<()> {
    let mut signals = Signals::new([SIGINT, SIGTERM, SIGHUP, SIGXFSZ])?;
    let had_terminal = io::stderr().is_terminal();
    thread::spawn(move || {
        for number in signals.forever() {
            let has_lost_terminal = had_terminal && !io::stderr().is_terminal();
            match number {
                // With a handler for it, a file size limit fails the write and does not kill the process.
                SIGXFSZ => {}
                // SIGHUP also says that our terminal was closed, and then the camera must not stay on unseen.
                SIGHUP if !has_lost_terminal => handle(Signal::Reload),
                _ => handle(Signal::Stop {
                    status: SIGNAL_STATUS_BASE + number as u8,
                }),
            }
        }
    });
    Ok(())
}

/// Whether an exit status says that a signal ended the run.
pub fn is_signal_status(status: u8) -> bool {
    status >= SIGNAL_STATUS_BASE
}

/// Ends the process, and runs no exit handler or destructor.
pub fn exit_at_once(status: u8) -> ! {
    signal_hook::low_level::exit(status.into())
}
