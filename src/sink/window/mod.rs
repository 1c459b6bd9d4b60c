//! The window. The plan scales frames to it, because minifb's own scaling is slow and aliases.

mod identity;
mod keys;
mod x11;

use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam_channel::Receiver;
use minifb::{ScaleMode, WindowOptions};
use parking_lot::Mutex;

use super::{
    ChangeView, Flow, Opening, Output, Request, Role, SendRequest, Setup, Sink, ViewChange,
};
use crate::error::{Error, Result};
use crate::frame::{Frame, Layout, PixelFormat, Size};
use keys::{KeyAction, Keys};

pub use x11::check as check_x11;

const LARGEST_AT_START: Size = Size {
    width: 1920,
    height: 1080,
};
/// How often keys are read and the picture is drawn again while no frames come.
const REDRAW_PERIOD: Duration = Duration::from_millis(100);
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

struct Window {
    window: minifb::Window,
    canvas: Option<x11::Canvas>,
    /// Shared with the fit, which the planner calls. It is `None` until the window is open.
    size: Arc<Mutex<Option<Size>>>,
    keys: Receiver<KeyAction>,
    requests: SendRequest,
    change_view: ChangeView,
    shows_original: bool,
    titled_at: Instant,
}

pub fn output(setup: &Setup) -> Result<Output> {
    if !display_is_set() {
        return Err(failure("there is no display"));
    }
    let size = Arc::new(Mutex::new(None));
    let size_for_fit = size.clone();
    let requests = setup.requests.clone();
    let change_view = setup.change_view.clone();
    let fit = move |picture: Layout, _| {
        let at_start = Size {
            width: picture.display_width().min(LARGEST_AT_START.width),
            height: picture.size.height.min(LARGEST_AT_START.height),
        };
        let window_size = *size_for_fit.lock();
        // minifb takes 0RGB words, which are BGRA bytes on a little-endian machine.
        let room = Layout::untagged(window_size.unwrap_or(at_start), PixelFormat::Bgra);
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
            change_view,
            shows_original: false,
            titled_at: Instant::now(),
        }))
    };
    Ok(Output::new("window".into(), Role::Display, fit, open))
}

impl Window {
    fn handle_events(&mut self) -> Flow {
        for action in self.keys.try_iter() {
            match action {
                KeyAction::Quit => (self.requests)(Request::Quit),
                KeyAction::Change(change) => {
                    if change == ViewChange::ToggleOriginal {
                        self.shows_original = !self.shows_original;
                    }
                    (self.change_view)(change);
                }
            }
        }
        let (width, height) = self.window.get_size();
        let size = Size {
            width: width.clamp(1, Size::MAX_SIDE),
            height: height.clamp(1, Size::MAX_SIDE),
        };
        let old_size = self.size.lock().replace(size);
        if old_size != Some(size) {
            (self.change_view)(ViewChange::Refit);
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
        let pixels = &frame.plane(0).1[..x11::PIXEL_BYTES * size.pixels()];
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
        Some(REDRAW_PERIOD)
    }

    fn idle(&mut self, last: Option<&Arc<Frame>>) -> Result<Flow> {
        // Drawing again repairs what another window uncovered.
        match last {
            Some(frame) => self.write(frame, Duration::ZERO),
            None => Ok(Flow::Open),
        }
    }

    fn show_status(&mut self, status: &dyn Fn() -> String) {
        if self.titled_at.elapsed() >= TITLE_PERIOD {
            self.titled_at = Instant::now();
            let note = if self.shows_original {
                " (original)"
            } else {
                ""
            };
            self.window
                .set_title(&format!("softlens{note}: {}", status()));
        }
    }
}
