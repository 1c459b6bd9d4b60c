//! A v4l2loopback device, which applications list as a camera.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::{Duration, Instant};

use log::{info, warn};
use parking_lot::Mutex;

use super::{ChangeView, Flow, ListReaders, Opening, Output, Role, Setup, Sink, ViewChange};
use crate::error::{Error, Result};
use crate::frame::{Frame, Layout, PixelFormat, Rate, Size};
use crate::v4l2::{self, LOAD_MODULE, Loopback, Node};

/// How often a device that should have another size is checked for being free.
const RESIZE_PERIOD: Duration = Duration::from_secs(1);

/// The device's size. It can change only while no application has the device open.
#[derive(Clone, Copy)]
struct Sizing {
    /// What the camera and the configured chain give.
    wanted_size: Size,
    rate: Rate,
    setting: Setting,
}

/// What the driver was last asked for, and its answer.
#[derive(Clone, Copy)]
struct Setting {
    asked: Size,
    layout: Layout,
}

impl Setting {
    fn apply(device: &Loopback, asked: Size, format: PixelFormat, rate: Rate) -> Result<Self> {
        let layout = device.set_format(asked, format, rate)?;
        Ok(Self { asked, layout })
    }
}

struct VirtualCamera {
    device: Loopback,
    format: PixelFormat,
    sizing: Arc<Mutex<Option<Sizing>>>,
    layout: Layout,
    resize_tried_at: Instant,
    is_read: Arc<AtomicBool>,
    report_readers: Arc<dyn Fn(bool) + Send + Sync>,
    change_view: ChangeView,
    /// Whether the driver may still hold a picture, which it would give to the next reader.
    holds_picture: bool,
    /// For frames whose samples do not lie end to end.
    packed: Vec<u8>,
}

/// Browsers refuse odd sides, and take every pixel for square.
pub(super) fn size_for(picture: Layout) -> Size {
    let even = |side: usize| side.next_multiple_of(2).clamp(2, Size::MAX_SIDE);
    Size {
        width: even(picture.display_width()),
        height: even(picture.size.height),
    }
}

fn first_free(setup: &Setup) -> Result<Loopback> {
    let is_candidate =
        |path: &Path| v4l2::is_loopback(path) && setup.camera.as_deref() != Some(path);
    let mut failure = None;
    for path in v4l2::node_paths().iter().filter(|path| is_candidate(path)) {
        match Loopback::claim(path) {
            Ok(device) => return Ok(device),
            Err(error) if failure.is_none() => {
                failure = Some(error.about("no virtual camera is free"))
            }
            Err(_) => {}
        }
    }
    Err(failure.unwrap_or_else(|| {
        Error::new("there is no virtual camera").remedy(format!(
            "make one with `softlens setup`, or with: sudo apt-get install v4l2loopback-dkms && {LOAD_MODULE}"
        ))
    }))
}

/// No path means the first free device.
pub fn output(path: Option<&Path>, setup: &Setup) -> Result<Output> {
    let device = match path {
        Some(path) => Loopback::claim(path)?,
        None => first_free(setup)?,
    };
    let node = device.node();
    let format = setup.format.unwrap_or(PixelFormat::Yuyv422);
    let name = node.path.display().to_string();
    if setup.camera.as_ref() == Some(&node.path) {
        return Err(
            Error::usage(format!("{name} is both the input and an output"))
                .remedy("read from another camera"),
        );
    }

    // The first fit sets the device's format. Opening the output, which comes after it, takes the device.
    let unopened = Arc::new(Mutex::new(Some(device)));
    let sizing = Arc::new(Mutex::new(None::<Sizing>));
    let fit = {
        let unopened = unopened.clone();
        let sizing = sizing.clone();
        move |picture: Layout, rate| {
            let size = size_for(picture);
            let mut sizing = sizing.lock();
            let setting = match *sizing {
                Some(known) => known.setting,
                None => {
                    let unopened = unopened.lock();
                    let device = unopened
                        .as_ref()
                        .expect("an output is fitted before it is opened");
                    Setting::apply(device, size, format, rate)?
                }
            };
            *sizing = Some(Sizing {
                wanted_size: size,
                rate,
                setting,
            });
            Ok(setting.layout)
        }
    };
    let change_view = setup.change_view.clone();
    let is_read = Arc::new(AtomicBool::new(false));
    let readers = list_readers(name.clone().into(), is_read.clone());
    let open = move |opening: Opening| -> Result<Box<dyn Sink>> {
        let device = unopened.lock().take().expect("an output is opened once");
        device.start()?;
        let mut camera = VirtualCamera {
            device,
            format,
            sizing,
            layout: opening.layout,
            resize_tried_at: Instant::now(),
            is_read,
            report_readers: opening.report_readers.into(),
            change_view,
            holds_picture: true,
            packed: Vec::new(),
        };
        camera.wipe()?;
        camera.announce();
        camera.watch_readers()?;
        Ok(Box::new(camera))
    };
    Ok(Output {
        readers: Some(readers),
        ..Output::new(name, Role::VirtualCamera, fit, open)
    })
}

fn list_readers(node: PathBuf, is_read: Arc<AtomicBool>) -> ListReaders {
    Arc::new(move || {
        if !is_read.load(SeqCst) {
            return Vec::new();
        }
        let mut names = v4l2::holder_names(&node);
        if names.is_empty() {
            // /proc hides other users' programs, and some sandboxes.
            names.push("an application".into());
        }
        names
    })
}

impl VirtualCamera {
    fn announce(&self) {
        let node = self.device.node();
        let path = node.path.display();
        // Browsers skip a device that still offers itself for writing while it has a writer.
        let is_still_writable = Node::open(&node.path)
            .is_ok_and(|now| matches!(now.role, v4l2::Role::Loopback { writable: true, .. }));
        if is_still_writable {
            warn!("browsers will not list {path}\n  {}", v4l2::reload_module());
        }
        info!(
            "virtual camera {path} ({}): {}",
            node.identity.name, self.layout
        );
    }

    fn watch_readers(&mut self) -> Result<()> {
        let is_read = self.is_read.clone();
        let report_readers = self.report_readers.clone();
        self.device.watch_readers(move |has_reader| {
            is_read.store(has_reader, SeqCst);
            report_readers(has_reader);
        })
    }

    /// Gives the device the size that is wanted, if it has another and is free.
    fn resize_if_free(&mut self) -> Result<()> {
        let sizing = *self.sizing.lock();
        let Some(sizing) = sizing else {
            return Ok(());
        };
        if sizing.wanted_size == sizing.setting.asked
            || self.is_read.load(SeqCst)
            || self.resize_tried_at.elapsed() < RESIZE_PERIOD
        {
            return Ok(());
        }
        self.resize_tried_at = Instant::now();
        if self.device.is_held() {
            return Ok(());
        }

        self.device.reopen()?;
        // The new watch starts from no readers, whatever the old one said last.
        if self.is_read.swap(false, SeqCst) {
            (self.report_readers)(false);
        }
        // An application may open the device at this very moment, and then the old size has to stay.
        let apply = |size| Setting::apply(&self.device, size, self.format, sizing.rate);
        let setting = apply(sizing.wanted_size).or_else(|_| apply(sizing.setting.asked))?;
        self.device.start()?;
        if let Some(sizing) = &mut *self.sizing.lock() {
            sizing.setting = setting;
        }
        if setting.layout != self.layout {
            info!("the virtual camera is now {}", setting.layout);
        }
        self.layout = setting.layout;
        (self.change_view)(ViewChange::Refit);
        self.holds_picture = true;
        self.wipe()?;
        self.watch_readers()
    }

    fn put(&mut self, frame: &Frame) -> Result<Flow> {
        if frame.layout() != self.layout {
            // It was made before the device was resized.
            return Ok(Flow::Open);
        }
        match frame.pieces().next() {
            Some(whole) if whole.len() == self.layout.frame_bytes() => self.device.write(&whole)?,
            _ => {
                self.packed.clear();
                for piece in frame.pieces() {
                    self.packed.extend_from_slice(&piece);
                }
                self.device.write(&self.packed)?;
            }
        }
        Ok(Flow::Open)
    }

    /// Overwrites every frame that the driver keeps.
    fn wipe(&mut self) -> Result<()> {
        if !self.holds_picture {
            return Ok(());
        }
        self.holds_picture = false;
        let blank = super::placeholder(self.layout);
        for _ in 0..self.device.buffers() {
            self.put(&blank)?;
        }
        Ok(())
    }
}

impl Sink for VirtualCamera {
    fn write(&mut self, frame: &Arc<Frame>, _: Duration) -> Result<Flow> {
        self.resize_if_free()?;
        self.holds_picture = true;
        self.put(frame)
    }

    fn stand_by(&mut self, placeholder: &Arc<Frame>, _: Duration) -> Result<Flow> {
        self.resize_if_free()?;
        self.wipe()?;
        self.put(placeholder)
    }

    fn idle_period(&self) -> Option<Duration> {
        Some(RESIZE_PERIOD)
    }

    fn idle(&mut self, _: Option<&Arc<Frame>>) -> Result<Flow> {
        self.resize_if_free()?;
        Ok(Flow::Open)
    }

    fn finish(mut self: Box<Self>, _: bool) -> Result<()> {
        self.wipe()
    }
}
