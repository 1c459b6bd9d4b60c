//! Child processes: their pipes, and which signals reach them.

use std::fs::File;
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};

use rustix::process::{Signal, set_parent_process_death_signal};

pub fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

/// The pipe to the child's standard input. `None` if there is none, or it has been taken.
pub fn take_stdin(child: &mut Child) -> Option<File> {
    let pipe = child.stdin.take()?;
    Some(OwnedFd::from(pipe).into())
}

/// The pipe from the child's standard output. `None` if there is none, or it has been taken.
pub fn take_stdout(child: &mut Child) -> Option<File> {
    let pipe = child.stdout.take()?;
    Some(OwnedFd::from(pipe).into())
}

/// Keeps stop requests from the terminal and the service manager away from the child, so that we decide when it
/// ends. The child must not unblock the signals that it starts with.
pub fn shield_from_stop_requests(command: &mut Command) {
    // In a process group of its own, it does not get the terminal's Ctrl-C.
    command.process_group(0);
    // SAFETY: the function makes only async-signal-safe calls, and neither allocates nor locks.
    unsafe { command.pre_exec(block_stop_signals) };
}

/// A service manager may send these to every process of a unit. SIGINT stays open for `interrupt_when_orphaned`.
fn block_stop_signals() -> io::Result<()> {
    let mut signals = MaybeUninit::uninit();
    // SAFETY: the first call initialises the set, which the others use.
    unsafe {
        libc::sigemptyset(signals.as_mut_ptr());
        libc::sigaddset(signals.as_mut_ptr(), libc::SIGTERM);
        libc::sigaddset(signals.as_mut_ptr(), libc::SIGHUP);
        libc::sigprocmask(libc::SIG_BLOCK, signals.as_ptr(), std::ptr::null_mut());
    }
    Ok(())
}

/// Has the child interrupted, as by Ctrl-C, when the thread that started it ends.
pub fn interrupt_when_orphaned(command: &mut Command) {
    let ask_for_signal = || Ok(set_parent_process_death_signal(Some(Signal::INT))?);
    // SAFETY: the closure makes one system call, and neither allocates nor locks.
    unsafe { command.pre_exec(ask_for_signal) };
}
