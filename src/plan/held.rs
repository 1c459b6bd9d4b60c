//! What a plan holds by reference.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use crate::error::Result;
use crate::frame::Frame;

/// Gives a plan a further picture for each frame, such as a video to put behind the person.
pub trait Supplier: Send + Sync {
    /// The picture for that time of the stream. Asking again for the same time gives the same picture.
    fn frame_at(&self, time: Duration) -> Result<Arc<Frame>>;
}

/// Something that a plan holds. Two are equal if they are the same one.
pub struct Held<T: ?Sized>(pub Arc<T>);

impl<T: ?Sized> Clone for Held<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T: ?Sized> PartialEq for Held<T> {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl<T: ?Sized> fmt::Debug for Held<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:p}", self.0)
    }
}
