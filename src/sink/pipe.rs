//! Writing whole frames to a file or a pipe.

use std::fs::File;
use std::io::{self, ErrorKind, IoSlice, Seek, Write};

use super::Flow;
use crate::frame::{Frame, PIPE_BYTES};
use crate::os::pipes;

pub struct FrameWriter {
    file: File,
    is_pipe: bool,
}

impl FrameWriter {
    pub fn new(file: File) -> Self {
        let is_pipe = file.metadata().is_ok_and(|about| pipes::is_pipe(&about));
        pipes::request_capacity(&file, PIPE_BYTES);
        Self { file, is_pipe }
    }

    /// Writes `prefix` and the frame's samples. A file that fails on the way is cut back to before both.
    pub fn write(&mut self, prefix: &[u8], frame: Option<&Frame>) -> io::Result<Flow> {
        let mut pieces = vec![IoSlice::new(prefix)];
        if let Some(frame) = frame {
            pieces.extend(frame.pieces());
        }
        let mut rest = &mut pieces[..];
        // This skips an empty prefix, so that nothing is written when there is nothing to write.
        IoSlice::advance_slices(&mut rest, 0);
        let mut written_bytes = 0;
        while !rest.is_empty() {
            match self.file.write_vectored(rest) {
                Ok(count) => {
                    written_bytes += count as u64;
                    IoSlice::advance_slices(&mut rest, count);
                }
                Err(error) => match error.kind() {
                    ErrorKind::Interrupted => {}
                    ErrorKind::WouldBlock => pipes::wait_until_writable(&self.file),
                    ErrorKind::BrokenPipe | ErrorKind::ConnectionReset => return Ok(Flow::Closed),
                    _ => {
                        // A pipe cannot be cut, and the first error is the one to report.
                        let _ = self.cut_back(written_bytes);
                        return Err(error);
                    }
                },
            }
        }
        Ok(Flow::Open)
    }

    fn cut_back(&mut self, bytes: u64) -> io::Result<()> {
        let end = self.file.stream_position()?;
        self.file.set_len(end.saturating_sub(bytes))
    }

    /// Hands the frame's own pages to a pipe. The reader sees any change that is made before it reads them.
    pub fn lend(&mut self, frame: &Frame) -> io::Result<()> {
        for piece in frame.pieces() {
            pipes::lend(&self.file, &piece)?;
        }
        Ok(())
    }

    /// Whether the reader has taken all that was written, or has gone.
    pub fn is_drained(&self) -> bool {
        !self.is_pipe || pipes::unread_bytes(&self.file) == 0 || pipes::has_lost_reader(&self.file)
    }
}
