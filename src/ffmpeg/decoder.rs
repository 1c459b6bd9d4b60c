//! An ffmpeg that decodes a recording's video, and tells the size and shape of every frame.
//!
//! A video may change its size or its pixel aspect at any frame, but NUT states them only once. So ffmpeg sends
//! two tiny frames before each picture, whose lengths are the picture's width and its pixel aspect.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;
use std::time::Duration;

use super::child::Child;
use super::decoding::{ASPECT_STREAM, ASPECT_UNIT, Decoding, PICTURE_STREAM, WIDTH_STREAM};
use super::nut;
use crate::error::{Error, Result};
use crate::frame::{Layout, PIPE_BYTES, Rate, Size};
use crate::os::pipes;

/// This is enough for the headers between two frames.
const HEADER_BUFFER_BYTES: usize = 1024;

/// A frame whose samples come next in the decoder's output.
pub struct Announced {
    pub time: Duration,
    /// It has no colour tags.
    pub layout: Layout,
}

pub struct Decoder {
    ffmpeg: Child,
    /// Reads larger than its buffer pass it by, so frames are not copied.
    output: BufReader<File>,
    nut: nut::Reader,
    bytes_per_sample: usize,
    /// The pixel aspect of the first frame, as it is sent.
    first_aspect: Option<usize>,
}

impl Decoder {
    /// With no `path`, the recording is to be written to `input`.
    pub fn start(decoding: Decoding, path: Option<&Path>, name: &str) -> Result<Self> {
        let mut ffmpeg = Child::ffmpeg(&decoding.arguments(path), &format!("read {name}"))?;
        let output = ffmpeg.output();
        pipes::request_capacity(&output, PIPE_BYTES);
        Ok(Self {
            ffmpeg,
            output: BufReader::with_capacity(HEADER_BUFFER_BYTES, output),
            nut: nut::Reader::default(),
            bytes_per_sample: decoding.bytes_per_sample(),
            first_aspect: None,
        })
    }

    pub fn input(&mut self) -> File {
        self.ffmpeg.input()
    }

    /// Waits for the first frame, and gives its layout and the rate that the file states.
    pub fn read_header(&mut self, name: &str) -> Result<(Layout, Option<Rate>)> {
        match self.nut.read_header(&mut self.output) {
            Ok(()) => {
                let layout = self
                    .nut
                    .layout(PICTURE_STREAM)
                    .map_err(|error| error.about(name))?;
                Ok((layout, self.nut.rate))
            }
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                let complaints = self.finish()?;
                Err(Error::new(format!(
                    "{name} holds no video:\n  {complaints}"
                )))
            }
            Err(error) => Err(Error::io(format_args!("read {name}"), error)),
        }
    }

    /// `None` at the end. Otherwise the caller reads the frame's `samples`.
    pub fn next_frame(&mut self) -> io::Result<Option<Announced>> {
        let mut lengths = [0; PICTURE_STREAM];
        while let Some(frame) = self.nut.next_frame(&mut self.output)? {
            if frame.stream == PICTURE_STREAM {
                let layout =
                    self.layout(lengths[WIDTH_STREAM], lengths[ASPECT_STREAM], frame.bytes)?;
                return Ok(Some(Announced {
                    time: frame.time,
                    layout,
                }));
            }
            lengths[frame.stream] = frame.bytes;
            io::copy(
                &mut self.samples().take(frame.bytes as u64),
                &mut io::sink(),
            )?;
        }
        Ok(None)
    }

    /// The samples of the frame that was announced last.
    pub fn samples(&mut self) -> impl Read {
        self.nut.take_elided().chain(&mut self.output)
    }

    /// The height is not sent. It is the one that gives a frame of this width so many bytes.
    fn layout(&mut self, width: usize, aspect: usize, bytes: usize) -> io::Result<Layout> {
        let first = self.nut.layout(PICTURE_STREAM).map_err(io::Error::other)?;
        let with_height = |height| Layout {
            size: Size { width, height },
            ..first
        };
        let fits = |layout: &Layout| layout.frame_bytes() * self.bytes_per_sample == bytes;
        let heights = [first.size.height].into_iter().chain(1..=Size::MAX_SIDE);
        let Some(mut layout) = heights.map(with_height).find(fits) else {
            return Err(io::Error::other(format!(
                "ffmpeg sent {bytes} bytes for a frame that is {width} wide"
            )));
        };
        Size::new(width, layout.size.height).map_err(io::Error::other)?;
        // NUT's header states the first frame's aspect exactly, and the tiny frames only round it.
        let first_aspect = *self.first_aspect.get_or_insert(aspect);
        if aspect != first_aspect {
            layout.pixel_aspect = num_rational::Ratio::new(aspect as u32, ASPECT_UNIT).into_raw();
        }
        Ok(layout)
    }

    /// Ends ffmpeg, and gives the errors that it has printed.
    pub fn interrupt(&mut self) -> String {
        self.ffmpeg.interrupt()
    }

    /// Waits for ffmpeg's end, and gives the errors that it printed though it succeeded.
    pub fn finish(&mut self) -> Result<String> {
        self.ffmpeg.finish()
    }
}
