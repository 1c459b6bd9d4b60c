//! One period of streaming from a camera, through any driver. It ends at the first error.

use super::described::{Delivery, Failure, Format, Scan};
use super::drivers::{Buffers, OpenCamera};
use super::handle::OnMark;
use super::unpack::{Unpacked, Unpacker};
use crate::frame::{Encoding, Layout, Pool};
use crate::source::packet::Packets;
use crate::source::{Next, Payload, Shot, Stream, Wanted, jpeg};

/// A camera that is switched on. Dropping it switches the camera off.
pub trait Session {
    fn stream(&self) -> &Stream;

    /// `Next::Waiting` if no frame came within `FRAME_TIMEOUT`.
    fn next(&mut self, pool: &Pool) -> Result<Next, Failure>;
}

struct DriverSession {
    buffers: Box<dyn Buffers>,
    frames: FrameMaker,
    stream: Stream,
    /// It comes last, so that it is dropped after the camera has been closed.
    _on_mark: OnMark,
}

/// `name` is for the start-up line.
pub fn start(camera: OpenCamera, on_mark: OnMark, name: &str, wanted: &Wanted) -> Box<dyn Session> {
    let OpenCamera {
        buffers,
        mut format,
        rate,
    } = camera;
    format.layout = wanted.retag(format.layout);
    let description = format!("{name}: {} {}", format.layout.size, format.encoding);
    let layout = (format.encoding != Encoding::Mjpeg).then_some(format.layout);
    let frames = FrameMaker {
        format,
        wanted: wanted.clone(),
        packets: Packets::new(),
        unpacker: Unpacker::default(),
        missed: 0,
    };
    Box::new(DriverSession {
        buffers,
        frames,
        stream: Stream::new(description, layout, Some(rate)),
        _on_mark: on_mark,
    })
}

impl Session for DriverSession {
    fn stream(&self) -> &Stream {
        &self.stream
    }

    fn next(&mut self, pool: &Pool) -> Result<Next, Failure> {
        let next = self
            .buffers
            .next(&mut |delivery| self.frames.make(delivery, pool))?;
        Ok(next.unwrap_or(Next::Waiting))
    }
}

/// Turns the driver's deliveries into frames.
struct FrameMaker {
    format: Format,
    wanted: Wanted,
    packets: Packets,
    unpacker: Unpacker,
    /// Frames that the driver has lost since the last one that was passed on.
    missed: u32,
}

impl FrameMaker {
    fn make(&mut self, delivery: Delivery, pool: &Pool) -> Next {
        self.missed = self.missed.saturating_add(delivery.missed);
        if let Some(planes) = delivery.planes {
            planes.clone_into(&mut self.format.planes);
        }
        if delivery.flagged || delivery.missed > 0 {
            self.unpacker.discard_half();
        }
        let next = match self.format.encoding {
            _ if delivery.flagged => {
                Next::Damaged("the driver flagged the frame as damaged".into())
            }
            Encoding::Mjpeg => self.compressed(delivery.buffers[0]),
            Encoding::Raw(_) => self.raw(&delivery, pool),
        };
        let Next::Frame(shot) = next else { return next };
        Next::Frame(Shot {
            captured_at: delivery.captured_at,
            missed: std::mem::take(&mut self.missed),
            ..shot
        })
    }

    fn raw(&mut self, delivery: &Delivery, pool: &Pool) -> Next {
        match self
            .unpacker
            .unpack(delivery.buffers, delivery.field, &self.format, pool)
        {
            Unpacked::Whole(frame) => Payload::Raw(frame).into(),
            Unpacked::Half => Next::Waiting,
            Unpacked::TooShort => {
                let bytes: usize = delivery.buffers.iter().map(|buffer| buffer.len()).sum();
                Next::Damaged(format!("the driver delivered only {bytes} bytes"))
            }
        }
    }

    /// A JPEG frame does not tell its fields or the shape of its pixels, so they are taken from the driver.
    fn compressed(&self, bytes: &[u8]) -> Next {
        let mut next = jpeg::wrap(bytes, &self.packets, &self.wanted);
        let Layout {
            size,
            fields,
            pixel_aspect,
            ..
        } = self.format.layout;
        if let Next::Frame(Shot {
            payload: Payload::Jpeg(_, layout),
            ..
        }) = &mut next
            && layout.size == size
        {
            layout.pixel_aspect = pixel_aspect;
            if let Scan::Interleaved(_) = self.format.scan {
                layout.fields = fields;
            }
        }
        next
    }
}
