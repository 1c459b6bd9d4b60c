//! Writing to pipes, FIFOs and standard output.

use std::fs::{File, Metadata};
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};
use std::path::Path;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::pipe::{IoSliceRaw, SpliceFlags, vmsplice};

/// The path under which a process finds its standard output.
pub const STDOUT_PATH: &str = "/dev/stdout";

/// Whether it is a pipe or a FIFO.
pub fn is_pipe(file: &Metadata) -> bool {
    file.file_type().is_fifo()
}

/// The FIFO's writing end, or `None` while it has no reader.
pub fn open_fifo_if_read(path: &Path) -> io::Result<Option<File>> {
    match File::options()
        .write(true)
        .custom_flags(libc::O_NONBLOCK)
        .open(path)
    {
        Ok(file) => Ok(Some(file)),
        Err(error) if error.raw_os_error() == Some(libc::ENXIO) => Ok(None),
        Err(error) => Err(error),
    }
}

/// Asks for a buffer of this size. A refusal only costs speed, and a file that is no pipe is left alone.
pub fn request_capacity(pipe: &File, bytes: usize) {
    let _ = rustix::pipe::fcntl_setpipe_size(pipe, bytes);
}

/// It may return early, so the caller has to try its write again.
pub fn wait_until_writable(pipe: &File) {
    let _ = poll(&mut [PollFd::new(pipe, PollFlags::OUT)], None);
}

pub fn unread_bytes(pipe: &File) -> u64 {
    rustix::io::ioctl_fionread(pipe).unwrap_or(0)
}

pub fn has_lost_reader(pipe: &File) -> bool {
    let no_wait = Timespec::default();
    poll(&mut [PollFd::new(pipe, PollFlags::ERR)], Some(&no_wait)) == Ok(1)
}

/// Hands memory to a pipe's writing end without a copy. The reader sees any change made before it reads.
pub fn lend(pipe: &File, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        let pages = [IoSliceRaw::from_slice(bytes)];
        // SAFETY: towards a pipe's writing end the kernel only reads the memory.
        let lent =
            rustix::io::retry_on_intr(|| unsafe { vmsplice(pipe, &pages, SpliceFlags::empty()) })?;
        bytes = &bytes[lent..];
    }
    Ok(())
}

/// Gives the real standard output, and sends whatever else is printed from now on to standard error.
/// Call it once, before anything is printed.
pub fn divert_stdout() -> io::Result<File> {
    unsafe extern "C" {
        static stdout: *mut libc::FILE;
    }
    let real = io::stdout().as_fd().try_clone_to_owned()?;
    rustix::stdio::dup2_stdout(io::stderr())?;
    // A kernel's printf goes through the C library, and no exit handler would flush it.
    // SAFETY: it is the C library's own stream, and nothing has been written to it.
    unsafe { libc::setvbuf(stdout, std::ptr::null_mut(), libc::_IOLBF, 0) };
    Ok(real.into())
}
