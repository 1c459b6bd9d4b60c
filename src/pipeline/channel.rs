//! A bounded channel that, when full, either waits or drops its oldest item.

use std::time::Duration;

use crossbeam_channel::{Receiver, Sender, TrySendError, bounded, select_biased};

const READER_CHECK_PERIOD: Duration = Duration::from_millis(100);

#[derive(Clone, Copy)]
pub enum WhenFull {
    Wait,
    DropOldest,
}

/// The sending end.
pub struct Outlet<T> {
    sender: Sender<T>,
    /// Under `DropOldest`, the way to take the oldest item back.
    oldest: Option<Receiver<T>>,
}

pub fn new<T>(depth: usize, when_full: WhenFull) -> (Outlet<T>, Receiver<T>) {
    let (sender, receiver) = bounded(depth);
    let oldest = match when_full {
        WhenFull::Wait => None,
        WhenFull::DropOldest => Some(receiver.clone()),
    };
    (Outlet { sender, oldest }, receiver)
}

impl<T> Outlet<T> {
    /// Gives back the item that was displaced, or this one if nobody will take it. Waiting ends at `halt`.
    pub fn send(&self, item: T, halt: &Receiver<()>) -> Option<T> {
        self.send_while(item, halt, || true)
    }

    /// As `send`. Waiting also ends once `is_read` is false, for a receiver whose thread will never drop it.
    pub fn send_while(
        &self,
        item: T,
        halt: &Receiver<()>,
        is_read: impl Fn() -> bool,
    ) -> Option<T> {
        let item = match self.sender.try_send(item) {
            Ok(()) => return None,
            Err(TrySendError::Disconnected(item)) => return Some(item),
            Err(TrySendError::Full(item)) => item,
        };
        if let Some(oldest) = &self.oldest {
            let displaced = oldest.try_recv().ok();
            // There is one sender, so there is room now.
            let _ = self.sender.try_send(item);
            return displaced;
        }
        loop {
            select_biased! {
                send(self.sender, item) -> sent => return sent.err().map(|refused| refused.0),
                recv(halt) -> _ => return Some(item),
                default(READER_CHECK_PERIOD) => {}
            }
            if !is_read() {
                return Some(item);
            }
        }
    }
}
