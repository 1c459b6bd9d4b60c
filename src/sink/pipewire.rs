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

/// What the fit, the sink and PipeWire's thread share.
#[derive(Default)]
struct Status {
    /// The camera's mode. It changes only while nobody reads.
    mode: Option<(Layout, Rate)>,
    readers: Vec<String>,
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
        if status.readers.is_empty() {
            status.mode = None;
        }
        let (layout, _) = status.mode.get_or_insert((wanted, whole(rate)));
        Ok(*layout)
    };

    let for_sink = status.clone();
    let change_view = setup.change_view.clone();
    let open = move |opening: Opening| -> Result<Box<dyn Sink>> {
        let for_thread = for_sink.clone();
        let tell_readers = move |readers: &[String]| {
            for_thread.lock().readers = readers.into();
            (opening.report_readers)(!readers.is_empty());
            if readers.is_empty() {
                change_view(ViewChange::Refit);
            }
        };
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
        let mode = self.status.lock().mode;
        // A frame of another layout was made before the mode changed.
        if let Some((_, rate)) = mode.filter(|(layout, _)| *layout == frame.layout()) {
            let frame = frame.clone();
            self.provider.show(Showing { frame, rate });
        }
        Ok(Flow::Open)
    }
}
