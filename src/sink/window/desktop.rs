//! What the panel needs of X11 and minifb lacks: the screen's scale, fullscreen, and every click of the mouse.

use std::error::Error;
use std::ops::RangeInclusive;

use egui::{MouseWheelUnit, pos2, vec2};
use x11rb::connection::Connection;
use x11rb::protocol::Event;
use x11rb::protocol::xproto::{
    AtomEnum, ClientMessageEvent, ConnectionExt as _, CreateWindowAux, EventMask, KeyButMask,
    WindowClass,
};
use x11rb::rust_connection::RustConnection;
use x11rb::{COPY_FROM_PARENT, resource_manager};

use super::input;
use crate::frame::Size;

const PLAIN_DPI: f32 = 96.0;
const SCALES: RangeInclusive<f32> = 1.0..=4.0;
const LEFT_BUTTON: u8 = 1;
const WHEEL_UP: u8 = 4;
const WHEEL_DOWN: u8 = 5;
/// The first word of a `_NET_WM_STATE` message.
const TOGGLE_STATE: u32 = 2;
/// More entries than a list of states or of supported hints has.
const MAX_ATOMS: u32 = 1024;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

pub struct Desktop {
    connection: RustConnection,
    root: u32,
    pub screen_size: Size,
}

/// Pixels to a point: `GDK_SCALE` as GTK's programs read it, or else from the resolution that the desktop has set.
pub fn scale(desktop: Option<&Desktop>) -> f32 {
    let named = std::env::var("GDK_SCALE")
        .ok()
        .and_then(|text| text.trim().parse().ok());
    let scale = named.or_else(|| Some(desktop?.dpi()? / PLAIN_DPI));
    scale.filter(|scale| SCALES.contains(scale)).unwrap_or(1.0)
}

impl Desktop {
    /// `None` where there is no X server.
    pub fn connect() -> Option<Self> {
        let (connection, screen_number) = x11rb::connect(None).ok()?;
        let screen = connection.setup().roots.get(screen_number)?;
        Some(Self {
            root: screen.root,
            screen_size: Size {
                width: screen.width_in_pixels.into(),
                height: screen.height_in_pixels.into(),
            },
            connection,
        })
    }

    fn dpi(&self) -> Option<f32> {
        let resources = resource_manager::new_from_resource_manager(&self.connection).ok()??;
        resources.get_value("Xft.dpi", "").ok()?
    }

    /// minifb gives only the buttons' state, which misses a quick click, and only one client may listen for a
    /// window's buttons. So an invisible child covers the window, and we listen to that.
    pub fn take_mouse(&self, window: u32) -> Result<()> {
        let events = EventMask::BUTTON_PRESS
            | EventMask::BUTTON_RELEASE
            | EventMask::POINTER_MOTION
            | EventMask::LEAVE_WINDOW;
        let child = self.connection.generate_id()?;
        let side = Size::MAX_SIDE as u16;
        let settings = CreateWindowAux::new().event_mask(events);
        self.connection.create_window(
            0,
            child,
            window,
            0,
            0,
            side,
            side,
            0,
            WindowClass::INPUT_ONLY,
            COPY_FROM_PARENT,
            &settings,
        )?;
        self.connection.map_window(child)?.check()?;
        Ok(())
    }

    /// What the mouse has done since the last call, in points.
    pub fn mouse_events(&self, scale: f32) -> Vec<egui::Event> {
        let place = |x: i16, y: i16| pos2(x.into(), y.into()) / scale;
        let wheel = |lines: f32| input::scroll(MouseWheelUnit::Line, vec2(0.0, lines));
        let mut events = Vec::new();
        while let Ok(Some(event)) = self.connection.poll_for_event() {
            events.push(match event {
                Event::MotionNotify(moved) => {
                    egui::Event::PointerMoved(place(moved.event_x, moved.event_y))
                }
                // A slider is still dragged outside the window.
                Event::LeaveNotify(left) if !left.state.contains(KeyButMask::BUTTON1) => {
                    egui::Event::PointerGone
                }
                Event::ButtonPress(button) if button.detail == LEFT_BUTTON => {
                    input::click(place(button.event_x, button.event_y), true)
                }
                Event::ButtonRelease(button) if button.detail == LEFT_BUTTON => {
                    input::click(place(button.event_x, button.event_y), false)
                }
                Event::ButtonPress(button) if button.detail == WHEEL_UP => wheel(1.0),
                Event::ButtonPress(button) if button.detail == WHEEL_DOWN => wheel(-1.0),
                _ => continue,
            });
        }
        events
    }

    fn atom(&self, name: &str) -> Result<u32> {
        Ok(self
            .connection
            .intern_atom(false, name.as_bytes())?
            .reply()?
            .atom)
    }

    /// Whether a window's list of atoms has the one for fullscreen.
    fn lists_fullscreen(&self, window: u32, list: &str) -> Result<bool> {
        let fullscreen = self.atom("_NET_WM_STATE_FULLSCREEN")?;
        let request = self.connection.get_property(
            false,
            window,
            self.atom(list)?,
            AtomEnum::ATOM,
            0,
            MAX_ATOMS,
        )?;
        Ok(request
            .reply()?
            .value32()
            .is_some_and(|mut atoms| atoms.any(|atom| atom == fullscreen)))
    }

    pub fn is_fullscreen(&self, window: u32) -> bool {
        self.lists_fullscreen(window, "_NET_WM_STATE")
            .unwrap_or(false)
    }

    pub fn toggle_fullscreen(&self, window: u32) -> Result<()> {
        if !self.lists_fullscreen(self.root, "_NET_SUPPORTED")? {
            return Err("the window manager has no fullscreen".into());
        }
        let words = [
            TOGGLE_STATE,
            self.atom("_NET_WM_STATE_FULLSCREEN")?,
            0,
            0,
            0,
        ];
        let message = ClientMessageEvent::new(32, window, self.atom("_NET_WM_STATE")?, words);
        let to_manager = EventMask::SUBSTRUCTURE_REDIRECT | EventMask::SUBSTRUCTURE_NOTIFY;
        self.connection
            .send_event(false, self.root, to_manager, message)?
            .check()?;
        Ok(())
    }
}
