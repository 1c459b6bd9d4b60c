//! The window. The plan scales frames to it, because minifb's own scaling is slow and aliases.

mod desktop;
mod identity;
mod input;
mod keys;
mod surface;
mod x11;

use std::sync::Arc;
use std::time::{Duration, Instant};

use egui::Event;
use parking_lot::Mutex;

use super::{
    ChangeView, Flow, Opening, Output, Request, Role, SendRequest, Setup, Sink, ViewChange,
};
use crate::error::{Error, Result};
use crate::frame::{Frame, Layout, PixelFormat, Size};
use crate::panel::{self, Panel, PictureArea};
use desktop::Desktop;
use keys::KeyAction;
use surface::Surface;

pub use x11::check as check_x11;

const LARGEST_AT_START: Size = Size {
    width: 1920,
    height: 1080,
};
/// How often keys are read and the picture is drawn again while no frames come.
const REDRAW_PERIOD: Duration = Duration::from_millis(100);
/// How often input is read between frames while the panel shows.
const PANEL_PERIOD: Duration = Duration::from_millis(15);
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
    surface: Surface,
    panel: Option<Panel>,
    /// The whole window's BGRA pixels, while the panel shows.
    composed: Vec<u32>,
    /// The room for the picture, which the fit reads. It is `None` until the window is open.
    room: Arc<Mutex<Option<Size>>>,
    requests: SendRequest,
    change_view: ChangeView,
    /// A window that is attached to a service shows only what the call sees, and so has no keys to change that.
    is_attached: bool,
    shows_original: bool,
    drawn_at: Instant,
    titled_at: Instant,
}

pub fn output(setup: &Setup) -> Result<Output> {
    if !display_is_set() {
        return Err(failure("there is no display"));
    }
    let room = Arc::new(Mutex::new(None));
    let room_for_fit = room.clone();
    let fit = move |picture: Layout, _| {
        let at_start = Size {
            width: picture.display_width().min(LARGEST_AT_START.width),
            height: picture.size.height.min(LARGEST_AT_START.height),
        };
        let size = room_for_fit.lock().unwrap_or(at_start);
        // minifb takes 0RGB words, which are BGRA bytes on a little-endian machine.
        let room = Layout::untagged(size, PixelFormat::Bgra);
        Ok(Layout {
            size: picture.fitted_into(room),
            ..room
        })
    };
    let requests = setup.requests.clone();
    let change_view = setup.change_view.clone();
    let options = setup.panel.clone();
    let open = move |Opening { layout, .. }| -> Result<Box<dyn Sink>> {
        let to_supervisor = requests.clone();
        x11::survive_errors(move || to_supervisor(Request::DisplayLost));
        let desktop = options.as_ref().and_then(|_| Desktop::connect());
        let scale = desktop::scale(desktop.as_ref());
        let size = match &options {
            Some(options) if options.starts_open => {
                within_screen(panel::window_size_for(layout.size, scale), desktop.as_ref())
            }
            _ => layout.size,
        };
        *room.lock() = Some(layout.size);
        Ok(Box::new(Window {
            surface: Surface::open(size, desktop, scale)?,
            is_attached: options.as_ref().is_some_and(|options| options.is_attached),
            panel: options.map(|options| Panel::new(options, size, scale)),
            composed: Vec::new(),
            room,
            requests,
            change_view,
            shows_original: false,
            drawn_at: Instant::now(),
            titled_at: Instant::now(),
        }))
    };
    Ok(Output::new("window".into(), Role::Display, fit, open))
}

fn within_screen(size: Size, desktop: Option<&Desktop>) -> Size {
    let screen = desktop.map_or(size, |desktop| desktop.screen_size);
    Size {
        width: size.width.min(screen.width),
        height: size.height.min(screen.height),
    }
}

/// Puts a picture in the middle of its area. One that was made for a larger area is cut off.
fn place(picture: &[u32], size: Size, area: PictureArea, window: &mut [u32], window_width: usize) {
    let left = area.size.width.saturating_sub(size.width) / 2;
    let top = area.top + area.size.height.saturating_sub(size.height) / 2;
    let width = size.width.min(area.size.width);
    let rows = picture.chunks_exact(size.width).take(area.size.height);
    for (row, target) in rows.zip(window.chunks_exact_mut(window_width).skip(top)) {
        target[left..left + width].copy_from_slice(&row[..width]);
    }
}

impl Window {
    fn picture_area(&self) -> PictureArea {
        let size = self.surface.size();
        let whole = PictureArea { top: 0, size };
        self.panel
            .as_ref()
            .map_or(whole, |panel| panel.picture_area(size))
    }

    /// Gives whether the window has to be drawn again.
    fn handle_events(&mut self) -> bool {
        let mut events = self.surface.take_events();
        let mut needs_drawing = false;
        if let Some(panel) = &mut self.panel {
            let outcome = panel.update(events, self.surface.size(), &|| {
                self.surface.is_fullscreen()
            });
            if outcome.toggles_fullscreen
                && let Err(trouble) = self.surface.toggle_fullscreen()
            {
                panel.tell(&trouble);
            }
            needs_drawing = outcome.needs_drawing;
            events = outcome.unused;
        }
        for event in &events {
            self.handle_key(event);
        }
        let room = self.picture_area().size;
        let old_room = self.room.lock().replace(room);
        if old_room != Some(room) {
            (self.change_view)(ViewChange::Refit);
        }
        needs_drawing
    }

    fn handle_key(&mut self, event: &Event) {
        match keys::action_of(event) {
            Some(KeyAction::Quit) => (self.requests)(Request::Quit),
            Some(KeyAction::Change(change)) if !self.is_attached => {
                if change == ViewChange::ToggleOriginal {
                    self.shows_original = !self.shows_original;
                }
                (self.change_view)(change);
            }
            _ => {}
        }
    }

    fn draw(&mut self, frame: &Frame) -> Result<()> {
        self.drawn_at = Instant::now();
        let size = frame.layout().size;
        let pixels = &frame.plane(0).1[..x11::PIXEL_BYTES * size.pixels()];
        let area = self.picture_area();
        let Some(panel) = self.panel.as_mut().filter(|panel| panel.is_visible()) else {
            self.composed = Vec::new();
            return self.surface.draw(pixels, size);
        };
        let window = self.surface.size();
        self.composed.clear();
        self.composed.resize(window.pixels(), 0);
        place(
            bytemuck::cast_slice(pixels),
            size,
            area,
            &mut self.composed,
            window.width,
        );
        panel.lay_over(bytemuck::cast_slice_mut(&mut self.composed));
        self.surface
            .draw(bytemuck::cast_slice(&self.composed), window)
    }

    fn flow(&self) -> Flow {
        if self.surface.is_open() {
            Flow::Open
        } else {
            Flow::Closed
        }
    }
}

impl Sink for Window {
    fn write(&mut self, frame: &Arc<Frame>, _: Duration) -> Result<Flow> {
        self.handle_events();
        self.draw(frame)?;
        Ok(self.flow())
    }

    fn idle_period(&self) -> Option<Duration> {
        let is_lively = self.panel.as_ref().is_some_and(Panel::is_lively);
        Some(if is_lively {
            PANEL_PERIOD
        } else {
            REDRAW_PERIOD
        })
    }

    fn idle(&mut self, last: Option<&Arc<Frame>>) -> Result<Flow> {
        // Drawing again also repairs what another window uncovered.
        let needs_drawing = self.handle_events() || self.drawn_at.elapsed() >= REDRAW_PERIOD;
        if let Some(frame) = last.filter(|_| needs_drawing) {
            self.draw(frame)?;
        }
        Ok(self.flow())
    }

    fn show_status(&mut self, status: &dyn Fn() -> String) {
        if self.titled_at.elapsed() < TITLE_PERIOD {
            return;
        }
        self.titled_at = Instant::now();
        let note = if self.shows_original {
            " (original)"
        } else {
            ""
        };
        let mut parts = vec![
            self.panel.as_ref().map(Panel::summary).unwrap_or_default(),
            status(),
        ];
        parts.retain(|part| !part.is_empty());
        self.surface
            .set_title(&format!("softlens{note}: {}", parts.join("; ")));
    }
}
