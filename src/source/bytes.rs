//! A file or pipe that frames are read from.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Chain, Cursor, Read};
use std::path::Path;

use crate::error::{Error, Result};
use crate::frame::PIPE_BYTES;
use crate::os::{pipes, streams};

/// Small, since it only serves header lines.
const BUFFER_BYTES: usize = 1024;

pub struct Bytes {
    pub name: String,
    /// It gives the bytes that `peek` has read, and then the rest of the file. Reads larger than the buffer
    /// pass it by, so frames are not copied.
    pub reader: BufReader<Chain<Cursor<Vec<u8>>, File>>,
    /// `None` for a pipe.
    pub length: Option<u64>,
}

impl Bytes {
    pub fn new(name: String, file: File) -> Self {
        pipes::request_capacity(&file, PIPE_BYTES);
        let length = file
            .metadata()
            .ok()
            .filter(|file| file.is_file())
            .map(|file| file.len());
        Self {
            name,
            reader: BufReader::with_capacity(BUFFER_BYTES, Cursor::default().chain(file)),
            length,
        }
    }

    pub fn open(path: &Path) -> Result<Self> {
        let file = File::open(path)
            .map_err(|error| Error::io(format_args!("open {}", path.display()), error))?;
        Ok(Self::new(path.display().to_string(), file))
    }

    pub fn stdin() -> Result<Self> {
        let copy =
            streams::duplicate_stdin().map_err(|error| Error::io("read standard input", error))?;
        Ok(Self::new("standard input".into(), copy))
    }

    /// The first `count` bytes, or all if there are fewer. Call it only before any read.
    pub fn peek(&mut self, count: usize) -> Result<&[u8]> {
        let (start, file) = self.reader.get_mut().get_mut();
        let missing = count.saturating_sub(start.get_ref().len());
        if let Err(error) = file.take(missing as u64).read_to_end(start.get_mut()) {
            return Err(Error::io(format_args!("read {}", self.name), error));
        }
        Ok(&start.get_ref()[..count.min(start.get_ref().len())])
    }

    pub fn at_end(&mut self) -> Result<bool> {
        self.reader
            .fill_buf()
            .map(<[u8]>::is_empty)
            .map_err(|error| self.failure(error))
    }

    pub fn failure(&self, error: io::Error) -> Error {
        Error::io(format_args!("read {}", self.name), error)
    }

    /// The error for a failure inside a frame, after `whole` good ones.
    pub fn frame_failure(&self, error: io::Error, whole: u64) -> Error {
        if error.kind() != io::ErrorKind::UnexpectedEof {
            return self.failure(error);
        }
        cut_off(&self.name, whole)
    }
}

/// The error for an input that ends after `whole` good frames, though more should come.
pub fn cut_off(name: &str, whole: u64) -> Error {
    Error::new(format!("{name} is cut off in frame {}", whole + 1)).remedy(format!(
        "the {whole} before it were used; check the program that made it"
    ))
}
