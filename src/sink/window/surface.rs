//! The window on the screen: its pixels and its input, under X11 or Wayland.

use crossbeam_channel::Receiver;
use egui::Event;
use minifb::{ScaleMode, WindowOptions};

use super::desktop::Desktop;
use super::input::{Keyboard, PolledMouse};
use super::{failure, identity, x11};
use crate::error::Result;
use crate::frame::Size;

pub struct Surface {
    canvas: Option<x11::Canvas>,
    /// With the window's id there.
    desktop: Option<(Desktop, u32)>,
    window: minifb::Window,
    keys: Receiver<Event>,
    polled_mouse: PolledMouse,
    scale: f32,
    is_lost: bool,
}

impl Surface {
    pub fn open(size: Size, desktop: Option<Desktop>, scale: f32) -> Result<Self> {
        let options = WindowOptions {
            resize: true,
            scale_mode: ScaleMode::Center,
            ..WindowOptions::default()
        };
        let mut window = minifb::Window::new(identity::NAME, size.width, size.height, options)
            .map_err(failure)?;
        let id = x11::window_id(&window);
        if let Some(Err(error)) = id.map(identity::announce) {
            log::warn!("the window has no icon: {error}");
        }
        x11::report_repeats(&window);
        // Otherwise it sleeps after every frame.
        window.set_target_fps(0);
        let (sender, keys) = crossbeam_channel::unbounded();
        window.set_input_callback(Box::new(Keyboard::new(sender)));
        Ok(Self {
            canvas: x11::Canvas::new(&window),
            desktop: desktop
                .zip(id)
                .filter(|(desktop, id)| desktop.take_mouse(*id).is_ok()),
            window,
            keys,
            polled_mouse: PolledMouse::default(),
            scale,
            is_lost: false,
        })
    }

    pub fn is_open(&self) -> bool {
        self.window.is_open() && !self.is_lost
    }

    pub fn size(&self) -> Size {
        let (width, height) = self.window.get_size();
        Size {
            width: width.clamp(1, Size::MAX_SIDE),
            height: height.clamp(1, Size::MAX_SIDE),
        }
    }

    pub fn set_title(&mut self, title: &str) {
        self.window.set_title(title);
    }

    /// Shows BGRA pixels in the middle of the window.
    pub fn draw(&mut self, pixels: &[u8], size: Size) -> Result<()> {
        let room = self.size();
        let Some(canvas) = &mut self.canvas else {
            let words = bytemuck::cast_slice(pixels);
            return self
                .window
                .update_with_buffer(words, size.width, size.height)
                .map_err(failure);
        };
        if let Err(error) = canvas.draw(pixels, size, room) {
            log::warn!("the window is gone: {error}");
            self.is_lost = true;
        }
        Ok(())
    }

    /// What the user has done since the last call. Places are in points.
    pub fn take_events(&mut self) -> Vec<Event> {
        if self.is_lost {
            return Vec::new();
        }
        self.window.update();
        let mut events = match &self.desktop {
            Some((desktop, _)) => desktop.mouse_events(self.scale),
            None => self.polled_mouse.events(&self.window, self.scale),
        };
        events.extend(self.keys.try_iter());
        events
    }

    pub fn is_fullscreen(&self) -> bool {
        self.desktop
            .as_ref()
            .is_some_and(|(desktop, id)| desktop.is_fullscreen(*id))
    }

    pub fn toggle_fullscreen(&self) -> Result<(), String> {
        let Some((desktop, id)) = &self.desktop else {
            return Err("without X11, use the desktop's own key for fullscreen".into());
        };
        desktop
            .toggle_fullscreen(*id)
            .map_err(|error| error.to_string())
    }
}
