//! Cameras: two drivers behind one trait, with the device and its mode chosen once for both.

mod choose;
mod portable;
mod steady;

use std::time::Duration;

pub use choose::{Selector, find, machine_has_one};
pub use steady::open;

use super::packet::Packets;
use super::{Next, Payload, Shot, Source, Stream, Wanted, jpeg};
use crate::error::Result;
use crate::frame::{Encoding, Frame, Pool};
use crate::v4l2::{Capture, Dequeued, Format, Node};

/// How long one attempt waits for a frame, and so how soon a stop is noticed.
const PATIENCE: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Driver {
    /// v4l2
    #[default]
    Auto,
    /// The portable library
    Nokhwa,
    /// The kernel's interface, with its timestamps and error flags
    V4l2,
}

/// A camera that is streaming.
trait Streaming {
    /// Lends the next buffer to `take`. `None` if none came within `PATIENCE`.
    fn next(&mut self, take: &dyn Fn(Dequeued) -> Next) -> Result<Option<Next>>;
}

impl Streaming for Capture {
    fn next(&mut self, take: &dyn Fn(Dequeued) -> Next) -> Result<Option<Next>> {
        Capture::next(self, PATIENCE, take)
    }
}

struct Camera {
    streaming: Box<dyn Streaming>,
    format: Format,
    stream: Stream,
    wanted: Wanted,
    packets: Packets,
}

/// One spell of streaming, which ends at the first error.
pub fn start(node: Node, wanted: &Wanted) -> Result<Box<dyn Source>> {
    let name = format!("{} ({})", node.path.display(), node.identity.name);
    let mode = choose::mode(&node, wanted)?;
    let (streaming, mut format, rate): (Box<dyn Streaming>, _, _) = if wanted.driver == Driver::Nokhwa {
        let (camera, format, rate) = portable::start(node, mode)?;
        (Box::new(camera), format, rate)
    } else {
        let (format, rate) = node.set_mode(mode)?;
        (Box::new(Capture::start(node)?), format, rate)
    };
    format.layout = wanted.retag(format.layout);
    let description = format!("{name}: {} {}", format.layout.size, format.encoding);
    let stream =
        Stream::new(description, (format.encoding != Encoding::Mjpeg).then_some(format.layout), Some(rate));
    Ok(Box::new(Camera { streaming, format, stream, wanted: wanted.clone(), packets: Packets::new() }))
}

/// Copies a driver's buffer, whose rows may be padded. `None` if it is too short.
fn unpad(mut bytes: &[u8], format: Format, pool: &Pool) -> Option<Frame> {
    let mut frame = pool.take(format.layout);
    for (index, (shape, plane)) in frame.planes_mut().enumerate() {
        let group = format.layout.format.planes()[index];
        let stride_bytes = match index {
            0 => format.stride_bytes,
            _ => (format.stride_bytes * group.len() / format.layout.format.subsampling(1).0)
                .max(shape.row_bytes),
        };
        for row in plane.chunks_mut(shape.stride_bytes).take(shape.rows) {
            row[..shape.row_bytes].copy_from_slice(bytes.get(..shape.row_bytes)?);
            bytes = bytes.get(stride_bytes..).unwrap_or_default();
        }
    }
    Some(frame)
}

impl Source for Camera {
    fn stream(&self) -> &Stream {
        &self.stream
    }

    fn next(&mut self, pool: &Pool) -> Result<Next> {
        let take = |Dequeued { bytes, flagged, missed, captured_at }: Dequeued| {
            let next = match self.format.encoding {
                _ if flagged => Next::Damaged("the driver flagged the frame as damaged".into()),
                Encoding::Mjpeg => jpeg::wrap(bytes, &self.packets, &self.wanted),
                Encoding::Raw(_) => match unpad(bytes, self.format, pool) {
                    Some(frame) => Payload::Raw(frame).into(),
                    None => Next::Damaged(format!("the driver delivered only {} bytes", bytes.len())),
                },
            };
            match next {
                Next::Frame(shot) => Next::Frame(Shot { captured_at, missed, ..shot }),
                other => other,
            }
        };
        Ok(self.streaming.next(&take)?.unwrap_or(Next::Waiting))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::frame::{Layout, Memory, PixelFormat, Size};

    #[test]
    fn padded_rows_give_the_same_frame() {
        let cases = [
            (PixelFormat::Yuyv422, vec![(1280, 1344, 4)]),
            (PixelFormat::Nv12, vec![(640, 704, 4), (640, 704, 2)]),
            (PixelFormat::Yuv420p, vec![(640, 704, 4), (320, 352, 2), (320, 352, 2)]),
        ];
        let (pool, mut random) = (Pool::new(&Memory::default()), fastrand::Rng::with_seed(1));
        for (format, planes) in cases {
            let (mut tight, mut padded) = (Vec::<u8>::new(), Vec::new());
            for &(row_bytes, stride_bytes, rows) in &planes {
                for _ in 0..rows {
                    let row: Vec<u8> = (0..stride_bytes).map(|_| random.u8(..)).collect();
                    tight.extend(&row[..row_bytes]);
                    padded.extend(row);
                }
            }
            let layout = Layout::untagged(Size { width: 640, height: 4 }, format);
            let format = Format { encoding: Encoding::Raw(format), layout, stride_bytes: planes[0].1 };
            assert_eq!(unpad(&padded, format, &pool).unwrap().to_vec(), tight);
            assert!(unpad(&padded[..padded.len() - 100], format, &pool).is_none());
        }
    }
}
