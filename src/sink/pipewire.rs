//! A PipeWire camera, which needs neither root nor a kernel module.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use super::virtual_camera::size_for;
use super::{Flow, Opening, Output, Role, Setup, Sink, ViewChange};
use crate::error::{Error, Result};
use crate::frame::{Frame, Layout, Matrix, PixelFormat, Rate};
use crate::pipewire::{self, Provider, Showing};

/// Browsers take no others.
const FORMATS: [PixelFormat; 3] = [
    PixelFormat::Yuyv422,
    PixelFormat::Yuv420p,
    PixelFormat::Nv12,
];

/// How soon a camera that gets no frames takes on a new size.
const RESIZE_PERIOD: Duration = Duration::from_secs(1);

type Mode = (Layout, Rate);

/// What the fit, the sink and PipeWire's thread share.
#[derive(Default)]
struct Status {
    /// What the input and the configured chain give.
    wanted: Option<Mode>,
    /// What the camera has. It follows `wanted` only while nobody reads, because a change makes a new node.
    offered: Option<Mode>,
    readers: Vec<String>,
}

impl Status {
    /// The mode that frames should have now.
    fn mode(&self) -> Option<Mode> {
        if self.readers.is_empty() {
            self.wanted
        } else {
            self.offered
        }
    }
}

struct PipeWireCamera {
    provider: Provider,
    status: Arc<Mutex<Status>>,
}

/// Browsers get no frames at a rate such as 30000/1001.
fn whole(rate: Rate) -> Rate {
    Rate::new((rate.per_second().round() as u32).max(1), 1).expect("both are above zero")
}

pub fn output(setup: &Setup) -> Result<Output> {
    pipewire::check()?;
    let format = setup.format.unwrap_or(PixelFormat::Yuyv422);
    if !FORMATS.contains(&format) {
        return Err(
            Error::usage(format!("a PipeWire camera cannot offer {format}"))
                .remedy("choose yuyv422, yuv420p or nv12"),
        );
    }
    let status = Arc::new(Mutex::new(Status::default()));
    let for_fit = status.clone();
    let fit = move |picture: Layout, rate| {
        // Browsers take all YUV for limited-range BT.601.
        let wanted = Layout {
            matrix: Matrix::Bt601,
            ..Layout::untagged(size_for(picture), format)
        };
        let mut status = for_fit.lock();
        status.wanted = Some((wanted, whole(rate)));
        Ok(status.mode().map_or(wanted, |(layout, _)| layout))
    };

    let for_sink = status.clone();
    let change_view = setup.change_view.clone();
    let open = move |opening: Opening| -> Result<Box<dyn Sink>> {
        let for_thread = for_sink.clone();
        let tell_readers = move |readers: &[String]| {
            for_thread.lock().readers = readers.into();
            (opening.report_readers)(!readers.is_empty());
            change_view(ViewChange::Refit);
        };
        for_sink.lock().offered = Some((opening.layout, whole(opening.rate)));
        Ok(Box::new(PipeWireCamera {
            provider: Provider::start(opening.layout, whole(opening.rate), tell_readers)?,
            status: for_sink,
        }))
    };
    Ok(Output {
        readers: Some(Arc::new(move || status.lock().readers.clone())),
        ..Output::new("pipewire".into(), Role::VirtualCamera, fit, open)
    })
}

impl Sink for PipeWireCamera {
    fn write(&mut self, frame: &Arc<Frame>, _: Duration) -> Result<Flow> {
        let mut status = self.status.lock();
        // A frame of another layout was made before the mode changed.
        let Some((layout, rate)) = status
            .mode()
            .filter(|(layout, _)| *layout == frame.layout())
        else {
            return Ok(Flow::Open);
        };
        status.offered = Some((layout, rate));
        drop(status);
        let frame = frame.clone();
        self.provider.show(Showing { frame, rate });
        Ok(Flow::Open)
    }

    fn idle_period(&self) -> Option<Duration> {
        Some(RESIZE_PERIOD)
    }

    fn idle(&mut self, _: Option<&Arc<Frame>>) -> Result<Flow> {
        let status = self.status.lock();
        let new_mode = status.mode().filter(|&mode| Some(mode) != status.offered);
        drop(status);
        match new_mode {
            Some((layout, _)) => self.write(&Arc::new(super::placeholder(layout)), Duration::ZERO),
            None => Ok(Flow::Open),
        }
    }
}
