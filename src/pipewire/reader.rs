//! Reads one of PipeWire's cameras, on the calling thread.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use pipewire::properties::properties;
use pipewire::spa::buffer::{ChunkFlags, Data};
use pipewire::spa::param::ParamType;
use pipewire::spa::sys::SPA_META_HEADER_FLAG_CORRUPTED;
use pipewire::spa::utils::Direction;
use pipewire::stream::{Stream, StreamFlags, StreamListener, StreamState};

use super::buffer::Buffer;
use super::connection::{Connection, failure, new_loop};
use super::params::{self, StatedFormat};
use crate::error::{Error, Result};
use crate::frame::{Encoding, Layout};
use crate::os::clock;
use crate::source::camera::described::{Delivery, Format, Mode, Scan, StoredPlane};
use crate::v4l2::Storage;

/// For the session manager to link us to the camera.
const LINK_TIMEOUT: Duration = Duration::from_secs(5);
/// A larger jump in the frames' numbers is a new count, and no loss.
const MAX_MISSED_FRAMES: u64 = 1000;

/// Dropping it lets go of the camera.
pub struct Reader {
    pub format: Format,
    last_sequence: Option<u64>,
    _listener: StreamListener<()>,
    stream: Stream,
    connection: Connection,
}

impl Reader {
    pub fn open(node_name: &str, mode: Mode) -> Result<Self> {
        let connection = Connection::open(&new_loop()?)?;
        let properties = properties! {
            "media.type" => "Video",
            "media.category" => "Capture",
            "media.role" => "Camera",
            "node.name" => "softlens-input",
            "target.object" => node_name,
            // Without these, a camera that goes away is replaced by any other, perhaps our own.
            "node.dont-reconnect" => "true",
            "node.dont-fallback" => "true",
        };
        let stream = Stream::new(&connection.core, "softlens", properties).map_err(failure)?;
        let agreed = Rc::new(RefCell::new(None));
        let on_format = agreed.clone();
        let listener = stream
            .add_local_listener()
            .param_changed(move |stream, (), kind, pod| {
                if let Some(pod) = pod.filter(|_| kind == ParamType::Format.as_raw()) {
                    on_format.replace(StatedFormat::parse(pod));
                    let _ = stream.update_params(&mut [
                        params::buffers_to_read().pod(),
                        params::header().pod(),
                    ]);
                }
            })
            .register()
            .map_err(failure)?;
        let flags =
            StreamFlags::AUTOCONNECT | StreamFlags::MAP_BUFFERS | StreamFlags::DONT_RECONNECT;
        let wanted = params::wanted_format(mode);
        stream
            .connect(Direction::Input, None, flags, &mut [wanted.pod()])
            .map_err(failure)?;

        connection.wait_until(LINK_TIMEOUT, || {
            agreed.borrow().is_some() || check(&stream).is_err()
        })?;
        check(&stream)?;
        let Some(agreed) = agreed.take() else {
            return Err(Error::new(format!("PipeWire does not give {mode}")).remedy(
                "check that its session manager runs: systemctl --user status wireplumber",
            ));
        };
        let reader = Self {
            format: Format {
                encoding: mode.encoding,
                layout: agreed.tag(Layout::untagged(mode.size, mode.encoding.likely_format())),
                scan: Scan::Progressive,
                planes: Vec::new(),
            },
            last_sequence: None,
            _listener: listener,
            stream,
            connection,
        };
        reader.check_source(node_name)?;
        Ok(reader)
    }

    /// Old session managers know no `node.dont-fallback`, and link another camera if ours has just gone.
    fn check_source(&self, node_name: &str) -> Result<()> {
        self.connection.wait_for_answers()?;
        if self.connection.sources_of(self.stream.node_id()) == [node_name] {
            return Ok(());
        }
        Err(Error::new("the camera has left PipeWire"))
    }

    /// Lends the next frame to `take`. `None` if none came in time.
    pub fn next<T>(
        &mut self,
        timeout: Duration,
        take: impl FnOnce(Delivery) -> T,
    ) -> Result<Option<T>> {
        let mut taken = None;
        self.connection.wait_until(timeout, || {
            taken = Buffer::take(&self.stream);
            taken.is_some() || check(&self.stream).is_err()
        })?;
        let Some(mut buffer) = taken else {
            return check(&self.stream).map(|()| None);
        };

        let header = buffer.header().copied();
        let sequence = header.map(|header| header.seq);
        let last_sequence = std::mem::replace(&mut self.last_sequence, sequence);
        let missed = sequence
            .zip(last_sequence)
            .and_then(|(now, last)| now.checked_sub(last)?.checked_sub(1));
        let time = header.and_then(|header| u64::try_from(header.pts).ok());
        let captured_at =
            time.and_then(|nanoseconds| clock::instant_of(Duration::from_nanos(nanoseconds)));

        let blocks = buffer.blocks();
        let is_corrupted = |block: &Data| block.chunk().flags().contains(ChunkFlags::CORRUPTED);
        let flagged = blocks.iter().any(is_corrupted)
            || header.is_some_and(|header| header.flags & SPA_META_HEADER_FLAG_CORRUPTED != 0);
        let strides_bytes: Vec<usize> = blocks
            .iter()
            .map(|block| block.chunk().stride().max(0) as usize)
            .collect();
        let buffers: Vec<&[u8]> = blocks.iter_mut().map(filled_part).collect();
        if buffers.first().is_none_or(|first| first.is_empty()) {
            return Ok(None);
        }
        let planes = match self.format.encoding {
            Encoding::Mjpeg => None,
            Encoding::Raw(_) => stored_planes(self.format.layout, &strides_bytes, buffers[0].len()),
        };
        Ok(Some(take(Delivery {
            buffers: &buffers,
            planes: planes.as_deref(),
            field: None,
            flagged,
            missed: missed
                .filter(|&missed| missed <= MAX_MISSED_FRAMES)
                .unwrap_or(0) as u32,
            captured_at,
        })))
    }
}

/// A block states only its first plane's stride, and GStreamer may state none. It pads each plane's rows to whole
/// words, as our own frames are, which the block's length gives away.
fn stored_planes(
    layout: Layout,
    strides_bytes: &[usize],
    filled_bytes: usize,
) -> Option<Vec<StoredPlane>> {
    let mut planes = Storage::native(Encoding::Raw(layout.format)).planes(layout, strides_bytes)?;
    let padded_bytes: usize = layout
        .planes()
        .map(|shape| shape.stride_bytes * shape.rows)
        .sum();
    if strides_bytes.len() == 1 && filled_bytes == padded_bytes {
        let mut start_bytes = 0;
        for (plane, shape) in planes.iter_mut().zip(layout.planes()) {
            plane.start_bytes = start_bytes;
            plane.stride_bytes = shape.stride_bytes;
            start_bytes += shape.stride_bytes * shape.rows;
        }
    }
    Some(planes)
}

fn filled_part(block: &mut Data) -> &[u8] {
    let start = block.chunk().offset() as usize;
    let length = block.chunk().size() as usize;
    let rest = block
        .data()
        .and_then(|all| all.get(start..))
        .unwrap_or_default();
    &rest[..length.min(rest.len())]
}

fn check(stream: &Stream) -> Result<()> {
    match stream.state() {
        StreamState::Error(cause) => Err(Error::new(format!(
            "PipeWire cannot give the camera: {cause}"
        ))),
        StreamState::Unconnected => Err(Error::new("the camera has left PipeWire")),
        _ => Ok(()),
    }
}
