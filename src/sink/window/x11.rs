//! What minifb lacks under X11: drawing from shared memory, and outliving the server.
//!
//! minifb copies every frame twice and then sends it down the socket, which costs many times the filter.

use std::error::Error;
use std::ffi::c_int;
use std::sync::OnceLock;

use raw_window_handle::{HasDisplayHandle, HasWindowHandle, RawDisplayHandle, RawWindowHandle};
use x11_dl::xlib::{Display, XErrorEvent, Xlib};
use x11rb::connection::Connection;
use x11rb::protocol::shm::ConnectionExt as _;
use x11rb::protocol::xproto::{ConnectionExt as _, CreateGCAux, ImageFormat};
use x11rb::rust_connection::RustConnection;

use crate::frame::Size;
use crate::os::memory::Pages;
use crate::os::{files, sockets};

/// Of a BGRA pixel.
pub const PIXEL_BYTES: usize = 4;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Whether there is a server, and the libraries that minifb needs for it.
pub fn check() -> crate::Result<()> {
    x11rb::connect(None).map_err(|error| {
        crate::Error::new(format!("cannot connect: {error}")).remedy("check DISPLAY and XAUTHORITY")
    })?;
    x11_dl::xcursor::Xcursor::open().map_err(|error| {
        crate::Error::new(error.to_string()).remedy("sudo apt-get install libx11-6 libxcursor1")
    })?;
    Ok(())
}

/// `None` under Wayland.
pub fn window_id(window: &minifb::Window) -> Option<u32> {
    match window.window_handle().ok()?.as_raw() {
        RawWindowHandle::Xlib(handle) => Some(handle.window as u32),
        _ => None,
    }
}

/// Has a held key repeat with no release in between, so that it can be told from typing.
pub fn report_repeats(window: &minifb::Window) {
    if let Ok(RawDisplayHandle::Xlib(handle)) =
        window.display_handle().map(|handle| handle.as_raw())
        && let Some(display) = handle.display
        && let Ok(xlib) = Xlib::open()
    {
        // SAFETY: the display is open while the window is, and the last argument may be null.
        unsafe {
            (xlib.XkbSetDetectableAutoRepeat)(display.as_ptr().cast(), 1, std::ptr::null_mut())
        };
    }
}

/// Keeps Xlib from ending the process on an error. When the server is lost Xlib may not be returned to,
/// so `lost` is called and the thread sleeps for good.
pub fn survive_errors(lost: impl Fn() + Send + Sync + 'static) {
    static LOST: OnceLock<Box<dyn Fn() + Send + Sync>> = OnceLock::new();
    extern "C" fn ignore(_: *mut Display, _: *mut XErrorEvent) -> c_int {
        0
    }
    extern "C" fn sleep_for_good(_: *mut Display) -> c_int {
        if let Some(lost) = LOST.get() {
            lost();
        }
        loop {
            std::thread::park();
        }
    }
    let is_first_call = LOST.set(Box::new(lost)).is_ok();
    if is_first_call && let Ok(xlib) = Xlib::open() {
        // SAFETY: the handlers have the signatures that Xlib calls, and x11-dl never unloads it.
        unsafe {
            (xlib.XSetErrorHandler)(Some(ignore));
            (xlib.XSetIOErrorHandler)(Some(sleep_for_good));
        }
    }
}

/// Memory that the server shares with us.
struct Segment {
    id: u32,
    memory: Pages,
}

/// Draws on a minifb window over a connection of its own.
pub struct Canvas {
    connection: RustConnection,
    window: u32,
    context: u32,
    depth: u8,
    segment: Option<Segment>,
    /// The sizes of the last picture and of the window then.
    drawn: Option<(Size, Size)>,
}

impl Canvas {
    /// `None` under Wayland, and where the server shares no memory with us.
    pub fn new(window: &minifb::Window) -> Option<Self> {
        let window = window_id(window)?;
        let (connection, _) = x11rb::connect(None).ok()?;
        // Only a local socket can pass the memory's descriptor.
        if !sockets::is_local(connection.stream()) {
            return None;
        }
        let depth = connection.get_geometry(window).ok()?.reply().ok()?.depth;
        if !matches!(depth, 24 | 32) {
            return None;
        }
        let context = connection.generate_id().ok()?;
        connection
            .create_gc(context, window, &CreateGCAux::new())
            .ok()?;
        let mut canvas = Self {
            connection,
            window,
            context,
            depth,
            segment: None,
            drawn: None,
        };
        // Sharing one pixel shows whether the server can share at all.
        canvas.reserve(PIXEL_BYTES).ok()?;
        Some(canvas)
    }

    /// A segment of at least this size.
    fn reserve(&mut self, bytes: usize) -> Result<&mut Segment> {
        let too_small = self.segment.take_if(|segment| segment.memory.len() < bytes);
        if let Some(segment) = too_small {
            self.connection.shm_detach(segment.id)?;
        }
        if self.segment.is_none() {
            let file = files::memory_file("softlens-window")?;
            file.set_len(bytes as u64)?;
            // SAFETY: only the server shares the file, and it attaches read-only.
            let memory = unsafe { Pages::of_file(&file) }?;
            let id = self.connection.generate_id()?;
            self.connection.shm_attach_fd(id, file, true)?.check()?;
            self.segment = Some(Segment { id, memory });
        }
        Ok(self.segment.as_mut().expect("it was just made"))
    }

    /// Draws BGRA pixels in the middle of a window of size `room`, and waits until the server has them.
    pub fn draw(&mut self, pixels: &[u8], size: Size, room: Size) -> Result<()> {
        let segment = self.reserve(pixels.len())?;
        segment.memory[..pixels.len()].copy_from_slice(pixels);
        let segment_id = segment.id;
        if self.drawn != Some((size, room)) {
            self.drawn = Some((size, room));
            // An area with no size means the whole window, whose margins may hold the old picture.
            self.connection.clear_area(false, self.window, 0, 0, 0, 0)?;
        }
        let width = size.width as u16;
        let height = size.height as u16;
        let left = (room.width as i16 - width as i16) / 2;
        let top = (room.height as i16 - height as i16) / 2;
        let request = self.connection.shm_put_image(
            self.window,
            self.context,
            width,
            height,
            0,
            0,
            width,
            height,
            left,
            top,
            self.depth,
            ImageFormat::Z_PIXMAP.into(),
            false,
            segment_id,
            0,
        )?;
        request.check()?;
        Ok(())
    }
}
