//! The window. The plan scales frames to it, because minifb's own scaling is slow and aliases.

mod identity;
mod x11;

use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender};
use minifb::{InputCallback, Key, ScaleMode, WindowOptions};
use parking_lot::Mutex;

use super::{Flow, Opening, Output, Request, Role, Setup, Sink};
use crate::error::{Error, Result};
use crate::frame::{Frame, Layout, PixelFormat, Size};

pub use x11::check as check_x11;

const LARGEST_AT_START: Size = Size {
    width: 1920,
    height: 1080,
};
const TITLE_PERIOD: Duration = Duration::from_millis(500);

pub fn display_is_set() -> bool {
    ["DISPLAY", "WAYLAND_DISPLAY"]
        .iter()
        .any(|name| std::env::var_os(name).is_some_and(|value| !value.is_empty()))
}

/// Makes minifb use X11 where there is a server that works. Under Wayland minifb leaves the window's frame to the
/// compositor, and GNOME draws none. minifb tries Wayland first, and has no setting for that but the environment.
///
/// # Safety
/// The process must have no other thread, because this changes the environment.
pub unsafe fn prefer_x11() {
    if std::env::var_os("WAYLAND_DISPLAY").is_some() && x11::check().is_ok() {
        // SAFETY: the caller has no other thread.
        unsafe { std::env::remove_var("WAYLAND_DISPLAY") };
    }
}

fn failure(error: impl std::fmt::Display) -> Error {
    Error::new(format!("cannot show a window: {error}"))
        .remedy("check DISPLAY, or write to a file, as in -o out.y4m")
}

/// Turns key presses into requests. Characters are used for all but Esc, so any keyboard layout works.
struct Keys(Sender<Request>);

impl InputCallback for Keys {
    fn add_char(&mut self, code: u32) {
        let request = match char::from_u32(code) {
            Some('q' | 'Q') => Request::Quit,
            Some(' ') => Request::ToggleOriginal,
            Some('+' | '=') => Request::StepBlur(1),
            Some('-') => Request::StepBlur(-1),
            _ => return,
        };
        let _ = self.0.send(request);
    }

    fn set_key_state(&mut self, key: Key, down: bool) {
        if key == Key::Escape && down {
            let _ = self.0.send(Request::Quit);
        }
    }
}

struct Window {
    window: minifb::Window,
    canvas: Option<x11::Canvas>,
    size: Arc<Mutex<Option<Size>>>,
    keys: Receiver<Request>,
    requests: Arc<dyn Fn(Request) + Send + Sync>,
    shows_original: bool,
    titled_at: Instant,
}

pub fn output(setup: &Setup) -> Result<Output> {
    if !display_is_set() {
        return Err(failure("there is no display"));
    }
    let size = Arc::new(Mutex::new(None));
    let (window_size, requests) = (size.clone(), setup.requests.clone());
    let fit = move |picture: Layout, _| {
        let at_start = Size {
            width: picture.display_width().min(LARGEST_AT_START.width),
            height: picture.size.height.min(LARGEST_AT_START.height),
        };
        // minifb takes 0RGB words, which are BGRA bytes on a little-endian machine.
        let room = Layout::untagged(window_size.lock().unwrap_or(at_start), PixelFormat::Bgra);
        Ok(Layout {
            size: picture.fitted_into(room),
            ..room
        })
    };
    let open = move |Opening { layout, .. }| -> Result<Box<dyn Sink>> {
        let to_supervisor = requests.clone();
        x11::survive_errors(move || to_supervisor(Request::DisplayLost));
        let options = WindowOptions {
            resize: true,
            scale_mode: ScaleMode::Center,
            ..WindowOptions::default()
        };
        let mut window = minifb::Window::new(
            identity::NAME,
            layout.size.width,
            layout.size.height,
            options,
        )
        .map_err(failure)?;
        if let Some(id) = x11::window_id(&window)
            && let Err(error) = identity::announce(id)
        {
            log::warn!("the window has no icon: {error}");
        }
        // Otherwise it sleeps after every frame.
        window.set_target_fps(0);
        let (sender, keys) = crossbeam_channel::unbounded();
        window.set_input_callback(Box::new(Keys(sender)));
        *size.lock() = Some(layout.size);
        Ok(Box::new(Window {
            canvas: x11::Canvas::new(&window),
            window,
            size,
            keys,
            requests,
            shows_original: false,
            titled_at: Instant::now(),
        }))
    };
    Ok(Output::new("window".into(), Role::Display, fit, open))
}

impl Window {
    fn handle_events(&mut self) -> Flow {
        for request in self.keys.try_iter() {
            self.shows_original ^= request == Request::ToggleOriginal;
            (self.requests)(request);
        }
        let (width, height) = self.window.get_size();
        let size = Size {
            width: width.clamp(1, Size::MAX_SIDE),
            height: height.clamp(1, Size::MAX_SIDE),
        };
        if self.size.lock().replace(size) != Some(size) {
            (self.requests)(Request::Refit);
        }
        if self.window.is_open() {
            Flow::Open
        } else {
            Flow::Closed
        }
    }
}

impl Sink for Window {
    fn write(&mut self, frame: &Arc<Frame>, _: Duration) -> Result<Flow> {
        let size = frame.layout().size;
        let pixels = &frame.plane(0).1[..4 * size.pixels()];
        if let Some(canvas) = &mut self.canvas {
            let room = self.size.lock().unwrap_or(size);
            if let Err(error) = canvas.draw(pixels, size, room) {
                log::warn!("the window is gone: {error}");
                return Ok(Flow::Closed);
            }
            self.window.update();
        } else {
            self.window
                .update_with_buffer(bytemuck::cast_slice(pixels), size.width, size.height)
                .map_err(failure)?;
        }
        Ok(self.handle_events())
    }

    fn idle_period(&self) -> Option<Duration> {
        Some(Duration::from_millis(100))
    }

    fn idle(&mut self, last: Option<&Arc<Frame>>) -> Result<Flow> {
        // Drawing again repairs what another window uncovered.
        last.map_or(Ok(Flow::Open), |frame| self.write(frame, Duration::ZERO))
    }

    fn show_status(&mut self, status: &dyn Fn() -> String) {
        if self.titled_at.elapsed() >= TITLE_PERIOD {
            self.titled_at = Instant::now();
            self.window.set_title(&format!(
                "softlens{}: {}",
                if self.shows_original {
                    " (original)"
                } else {
                    ""
                },
                status()
            ));
        }
    }
}
