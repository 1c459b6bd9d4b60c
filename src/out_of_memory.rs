//! The last resort when memory runs out: a message and status 1, where the process would abort.
//!
//! This belongs to the binary alone, since a library must leave the allocator and the signals to its user.

// The library's `os` module is private, so the binary includes the one file that it needs.
#[path = "os/abort.rs"]
mod abort;

use std::alloc::{GlobalAlloc, Layout, System};
use std::{io, panic};

/// More than the stack of a new thread. If not even this can be had, memory has run out.
const PROBE_BYTES: usize = 16 << 20;
const MESSAGE: &str = "error: out of memory\n  \
    use a smaller frame or a shorter chain, or raise the limit on memory (ulimit -v)\n";
const FAILURE_STATUS: u8 = 1;

/// It allocates nothing and takes no lock, so the allocator and a signal handler may call it.
fn exit_with_message() -> ! {
    abort::exit_with_message(MESSAGE, FAILURE_STATUS)
}

/// The system's allocator, which ends the program when that fails.
pub struct ExitOnFailure;

#[inline]
fn exit_if_null(memory: *mut u8) -> *mut u8 {
    if memory.is_null() {
        exit_with_message();
    }
    memory
}

// SAFETY: every request goes to the system's allocator unchanged, and nothing here unwinds.
unsafe impl GlobalAlloc for ExitOnFailure {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller has the same duties towards us as we have towards `System`.
        exit_if_null(unsafe { System.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as in `alloc`.
        exit_if_null(unsafe { System.alloc_zeroed(layout) })
    }

    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        // SAFETY: as in `alloc`, and the memory came from `System`.
        exit_if_null(unsafe { System.realloc(memory, layout, new_size) })
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: as in `realloc`.
        unsafe { System.dealloc(memory, layout) }
    }
}

fn exit_if_memory_has_run_out() {
    // Another thread may have freed memory since this one was refused, so the probe alone would miss it.
    let was_just_refused = io::Error::last_os_error().kind() == io::ErrorKind::OutOfMemory;
    if was_just_refused || !abort::can_get_memory(PROBE_BYTES) {
        exit_with_message();
    }
}

/// Threads' stacks, the C library and drivers get memory without our allocator, and panic or abort if there is
/// none. A panic or an abort while there is still memory goes its usual way.
pub fn catch_other_failures() {
    let usual_hook = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        exit_if_memory_has_run_out();
        usual_hook(panic);
    }));

    // SAFETY: the handler only makes system calls. It allocates nothing and takes no lock.
    unsafe { abort::before_abort(exit_if_memory_has_run_out) }.expect("SIGABRT may be handled");
}
