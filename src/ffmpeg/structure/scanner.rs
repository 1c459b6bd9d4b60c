//! Reads a container's headers from a file or a pipe, and skips what lies between them.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};

/// Bytes that can be skipped.
pub trait Input: BufRead {
    /// Gives how many were skipped, which is fewer only at the end.
    fn skip_up_to(&mut self, count: u64) -> io::Result<u64>;
}

/// A file is skipped by seeking.
impl Input for io::Take<BufReader<File>> {
    fn skip_up_to(&mut self, count: u64) -> io::Result<u64> {
        let count = count.min(self.limit());
        self.get_mut().seek_relative(count as i64)?;
        self.set_limit(self.limit() - count);
        Ok(count)
    }
}

/// A pipe is skipped by reading.
impl<R: Read> Input for BufReader<R> {
    fn skip_up_to(&mut self, count: u64) -> io::Result<u64> {
        io::copy(&mut self.take(count), &mut io::sink())
    }
}

/// Reading or skipping past the end of the input fails with `UnexpectedEof`.
pub struct Scanner<'a> {
    input: &'a mut dyn Input,
    position: u64,
}

impl<'a> Scanner<'a> {
    pub fn new(input: &'a mut dyn Input) -> Self {
        Self { input, position: 0 }
    }

    /// How many bytes have been read or skipped.
    pub fn position(&self) -> u64 {
        self.position
    }

    pub fn has_more(&mut self) -> io::Result<bool> {
        Ok(!self.input.fill_buf()?.is_empty())
    }

    /// Whether `bytes` more lie before the position `end`. With no `end`, whether the input goes on at all.
    pub fn has_room_before(&mut self, end: Option<u64>, bytes: u64) -> io::Result<bool> {
        match end {
            Some(end) => Ok(self.position + bytes <= end),
            None => self.has_more(),
        }
    }

    pub fn bytes<const N: usize>(&mut self) -> io::Result<[u8; N]> {
        let mut bytes = [0; N];
        self.input.read_exact(&mut bytes)?;
        self.position += N as u64;
        Ok(bytes)
    }

    /// The next `N` bytes. `None` if there are fewer, as where a tool has padded the file.
    pub fn optional_bytes<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.bytes().ok()
    }

    pub fn byte(&mut self) -> io::Result<u8> {
        let [byte] = self.bytes()?;
        Ok(byte)
    }

    /// A number of so many bytes, the highest first.
    pub fn big_endian(&mut self, byte_count: u32) -> io::Result<u64> {
        let mut value = 0;
        for _ in 0..byte_count {
            value = value << 8 | u64::from(self.byte()?);
        }
        Ok(value)
    }

    pub fn skip(&mut self, count: u64) -> io::Result<()> {
        self.position = self.position.saturating_add(count);
        let skipped = self.input.skip_up_to(count)?;
        if skipped < count {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        Ok(())
    }
}
