//! Writing whole frames to a file or a pipe.

use std::fs::File;
use std::io::{self, IoSlice, Seek, Write};
use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};
use std::path::Path;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::pipe::{IoSliceRaw, SpliceFlags, vmsplice};

use super::Flow;
use crate::frame::{Frame, PIPE_BYTES};

/// The FIFO's writing end, or `None` while it has no reader.
pub fn open_fifo_if_read(path: &Path) -> io::Result<Option<File>> {
    match File::options()
        .write(true)
        .custom_flags(libc::O_NONBLOCK)
        .open(path)
    {
        Err(error) if error.raw_os_error() == Some(libc::ENXIO) => Ok(None),
        opened => opened.map(Some),
    }
}

pub struct FrameWriter {
    file: File,
    is_pipe: bool,
}

impl FrameWriter {
    pub fn new(file: File) -> Self {
        let is_pipe = file
            .metadata()
            .is_ok_and(|about| about.file_type().is_fifo());
        let _ = rustix::pipe::fcntl_setpipe_size(&file, PIPE_BYTES);
        Self { file, is_pipe }
    }

    /// Writes `prefix` and the frame's samples. A file that fails on the way is cut back to before both.
    pub fn write(&mut self, prefix: &[u8], frame: Option<&Frame>) -> io::Result<Flow> {
        let mut pieces: Vec<IoSlice> = [IoSlice::new(prefix)]
            .into_iter()
            .chain(frame.into_iter().flat_map(Frame::pieces))
            .collect();
        let (mut rest, mut written) = (&mut pieces[..], 0);
        IoSlice::advance_slices(&mut rest, 0);
        while !rest.is_empty() {
            match self.file.write_vectored(rest) {
                Ok(count) => {
                    written += count as u64;
                    IoSlice::advance_slices(&mut rest, count);
                }
                Err(error) => match error.kind() {
                    io::ErrorKind::Interrupted => {}
                    io::ErrorKind::WouldBlock => {
                        _ = poll(&mut [PollFd::new(&self.file, PollFlags::OUT)], None)
                    }
                    io::ErrorKind::BrokenPipe | io::ErrorKind::ConnectionReset => {
                        return Ok(Flow::Closed);
                    }
                    _ => {
                        let _ = self
                            .file
                            .stream_position()
                            .and_then(|end| self.file.set_len(end.saturating_sub(written)));
                        return Err(error);
                    }
                },
            }
        }
        Ok(Flow::Open)
    }

    /// Hands the frame's own pages to a pipe. The reader sees any change that is made before it reads them.
    pub fn lend(&mut self, frame: &Frame) -> io::Result<()> {
        for piece in frame.pieces() {
            let mut rest = &piece[..];
            while !rest.is_empty() {
                let pages = [IoSliceRaw::from_slice(rest)];
                // SAFETY: towards a pipe's writing end the kernel only reads the memory.
                let lent = rustix::io::retry_on_intr(|| unsafe {
                    vmsplice(&self.file, &pages, SpliceFlags::empty())
                })?;
                rest = &rest[lent..];
            }
        }
        Ok(())
    }

    /// Whether the reader has taken all that was written, or has gone.
    pub fn is_drained(&self) -> bool {
        let reader_gone = || {
            poll(
                &mut [PollFd::new(&self.file, PollFlags::ERR)],
                Some(&Timespec::default()),
            ) == Ok(1)
        };
        !self.is_pipe || rustix::io::ioctl_fionread(&self.file).unwrap_or(0) == 0 || reader_gone()
    }
}
