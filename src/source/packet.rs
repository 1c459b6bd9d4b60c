//! Reused buffers for compressed frames.

use std::ops::Deref;

use crossbeam_channel::{Receiver, Sender};

/// A compressed frame. Its buffer returns to its pool when it is dropped.
pub struct Packet {
    bytes: Vec<u8>,
    pool: Sender<Vec<u8>>,
}

impl Packet {
    pub fn append(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }
}

impl Deref for Packet {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Drop for Packet {
    fn drop(&mut self) {
        let _ = self.pool.send(std::mem::take(&mut self.bytes));
    }
}

/// A pool of buffers for packets.
#[derive(Clone)]
pub struct Packets {
    returns: Sender<Vec<u8>>,
    free: Receiver<Vec<u8>>,
}

impl Packets {
    pub fn new() -> Self {
        let (returns, free) = crossbeam_channel::unbounded();
        Self { returns, free }
    }

    pub fn copy_of(&self, content: &[u8]) -> Packet {
        let mut bytes = self.free.try_recv().unwrap_or_default();
        bytes.clear();
        bytes.extend_from_slice(content);
        Packet {
            bytes,
            pool: self.returns.clone(),
        }
    }
}
