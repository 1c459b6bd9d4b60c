//! A bounded channel that, when full, either waits or drops its oldest item.

use std::time::Duration;

use crossbeam_channel::{Receiver, Sender, TrySendError, bounded, select_biased};

const READER_CHECK_PERIOD: Duration = Duration::from_millis(100);

pub struct Outlet<T> {
    sender: Sender<T>,
    /// For live frames: the way to take back the oldest.
    stale: Option<Receiver<T>>,
}

pub fn new<T>(depth: usize, newest_wins: bool) -> (Outlet<T>, Receiver<T>) {
    let (sender, receiver) = bounded(depth);
    (
        Outlet {
            sender,
            stale: newest_wins.then(|| receiver.clone()),
        },
        receiver,
    )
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
        match (self.sender.try_send(item), &self.stale) {
            (Ok(()), _) => None,
            (Err(TrySendError::Disconnected(item)), _) => Some(item),
            (Err(TrySendError::Full(item)), Some(stale)) => {
                let displaced = stale.try_recv().ok();
                // There is one sender, so there is room now.
                let _ = self.sender.try_send(item);
                displaced
            }
            (Err(TrySendError::Full(item)), None) => loop {
                select_biased! {
                send(self.sender, item) -> sent => return sent.err().map(|refused| refused.0),
                recv(halt) -> _ => return Some(item),
                default(READER_CHECK_PERIOD) => {}
                }
                if !is_read() {
                    return Some(item);
                }
            },
        }
    }
}
