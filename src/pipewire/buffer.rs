//! A stream's buffer with its header, which the `pipewire` crate does not give.

use std::ptr::NonNull;

use pipewire::spa::buffer::Data;
use pipewire::spa::sys::{SPA_META_Header, spa_buffer, spa_buffer_find_meta_data, spa_meta_header};
use pipewire::stream::StreamRef;
use pipewire::sys::pw_buffer;

/// It goes back to the stream when it is dropped. No event may be handled before that, because the server may
/// take the stream's buffers away.
pub struct Buffer<'a> {
    raw: NonNull<pw_buffer>,
    stream: &'a StreamRef,
}

impl<'a> Buffer<'a> {
    /// An empty one from a stream that is written, and a full one from a stream that is read.
    pub fn take(stream: &'a StreamRef) -> Option<Self> {
        // SAFETY: the buffer is given back once, when the result is dropped.
        let raw = NonNull::new(unsafe { stream.dequeue_raw_buffer() })?;
        Some(Self { raw, stream })
    }

    fn inner(&self) -> *mut spa_buffer {
        // SAFETY: the buffer is ours until it is given back.
        unsafe { self.raw.as_ref() }.buffer
    }

    /// One for the whole frame, or one for each plane.
    pub fn blocks(&mut self) -> &mut [Data] {
        // SAFETY: the buffer is ours, and has that many blocks. `Data` is a transparent wrapper around one.
        unsafe {
            let inner = &*self.inner();
            match NonNull::new(inner.datas) {
                Some(first) => {
                    std::slice::from_raw_parts_mut(first.as_ptr().cast(), inner.n_datas as usize)
                }
                None => &mut [],
            }
        }
    }

    /// `None` unless both ends have asked for one.
    pub fn header(&mut self) -> Option<&mut spa_meta_header> {
        // SAFETY: the buffer is ours, and the search gives null or an area of at least that size.
        unsafe {
            let found = spa_buffer_find_meta_data(
                self.inner(),
                SPA_META_Header,
                size_of::<spa_meta_header>(),
            );
            found.cast::<spa_meta_header>().as_mut()
        }
    }
}

impl Drop for Buffer<'_> {
    fn drop(&mut self) {
        // SAFETY: it came from this stream, and is not used again.
        unsafe { self.stream.queue_raw_buffer(self.raw.as_ptr()) };
    }
}
