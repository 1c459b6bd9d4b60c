//! What a process can still do when it is about to abort. It is compiled into the binary, and not the library.
//!
//! Nothing here but `before_abort` allocates or takes a lock, so an allocator or a signal handler may call it.

use std::io;

use memmap2::MmapMut;
use signal_hook::consts::SIGABRT;
use signal_hook::low_level;

/// Writes to standard error and ends the process. No exit handler or destructor runs.
pub fn exit_with_message(message: &str, status: u8) -> ! {
    let _ = rustix::io::write(rustix::stdio::stderr(), message.as_bytes());
    low_level::exit(status.into())
}

/// Whether the system would give us this much more memory now.
pub fn can_get_memory(bytes: usize) -> bool {
    MmapMut::map_anon(bytes).is_ok()
}

/// Has `handler` called when the process aborts. If it returns, the abort goes on.
///
/// # Safety
///
/// `handler` runs in a signal handler, so it must not allocate, take a lock or panic.
pub unsafe fn before_abort(handler: fn()) -> io::Result<()> {
    let on_signal = move || {
        handler();
        let _ = low_level::emulate_default_handler(SIGABRT);
    };
    // SAFETY: the caller vouches for `handler`, and the rest only makes system calls.
    unsafe { low_level::register(SIGABRT, on_signal) }?;
    Ok(())
}
