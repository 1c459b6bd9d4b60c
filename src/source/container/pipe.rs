//! A container that comes through a pipe. ffprobe gets its start, and then the decoder gets all of it.

use std::fs::File;
use std::io::{self, Read, Write};
use std::thread;

use crossbeam_channel::{Receiver, Sender, bounded, never, select};

use crate::error::Result;
use crate::ffmpeg::Probe;
use crate::ffmpeg::structure::{self, Structure};
use crate::source::bytes::Bytes;

/// ffprobe needs a few megabytes at most, unless the container has its index at the end, where a pipe cannot use it.
const MAX_PROBED_BYTES: usize = 64 << 20;
const WAITING_CHUNKS: usize = 4;

pub struct Pipe {
    /// What ffprobe has been given.
    pub probed: Vec<u8>,
    chunks: Receiver<Vec<u8>>,
    /// It is sent before `chunks` closes.
    structure: Receiver<io::Result<Structure>>,
}

/// Sends on whatever is read through it.
struct Tee<R> {
    input: R,
    chunks: Sender<Vec<u8>>,
}

impl<R: Read> Read for Tee<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.input.read(buffer)?;
        self.chunks
            .send(buffer[..count].into())
            .map_err(|_| io::ErrorKind::BrokenPipe)?;
        Ok(count)
    }
}

impl Pipe {
    /// `start` has the input's first bytes.
    pub fn new(input: Bytes, start: &[u8]) -> Self {
        let (chunk_sender, chunks) = bounded(WAITING_CHUNKS);
        let (structure_sender, structure) = bounded(1);
        let start = start.to_vec();
        thread::spawn(move || {
            let mut tee = Tee {
                input: input.reader,
                chunks: chunk_sender,
            };
            let examined = structure::of_pipe(&start, &mut tee);
            let drained = io::copy(&mut tee, &mut io::sink());
            let _ = structure_sender.send(drained.and(examined));
        });
        Self {
            probed: Vec::new(),
            chunks,
            structure,
        }
    }

    pub fn probe(&mut self, name: &str) -> Result<Probe> {
        Probe::of_pipe(name, |mut ffprobe, has_answered| {
            while self.probed.len() < MAX_PROBED_BYTES {
                select! {
                    recv(has_answered) -> _ => return,
                    recv(self.chunks) -> chunk => {
                        let Ok(chunk) = chunk else { return };
                        self.probed.extend_from_slice(&chunk);
                        if ffprobe.write_all(&chunk).is_err() {
                            return;
                        }
                    }
                }
            }
        })
    }

    /// Writes the whole container to the decoder, on a thread of its own.
    pub fn feed(&mut self, mut decoder: File) {
        let probed = std::mem::take(&mut self.probed);
        let chunks = std::mem::replace(&mut self.chunks, never());
        thread::spawn(move || -> io::Result<()> {
            decoder.write_all(&probed)?;
            drop(probed);
            for chunk in chunks {
                decoder.write_all(&chunk)?;
            }
            Ok(())
        });
    }

    /// Call it when the decoder has ended. One that ends before the pipe does has found its container's end.
    pub fn structure(&self) -> io::Result<Structure> {
        match self.structure.try_recv() {
            Ok(Err(error)) if error.kind() == io::ErrorKind::BrokenPipe => Ok(Structure::Whole),
            Ok(examined) => examined,
            Err(_) => Ok(Structure::Whole),
        }
    }
}
