//! Any other video, decoded by ffmpeg. Everything is taken from the stream that it sends, because
//! rotation and conversion make that differ from what the file says.

use std::ffi::OsString;
use std::path::Path;
use std::{io, thread};

use log::warn;

use super::bytes::Bytes;
use super::{Next, Payload, Shot, Source, Stream, Wanted};
use crate::error::{Error, Result};
use crate::ffmpeg::{Child, Origin, file_argument, nut};
use crate::frame::{Fields, Layout, Matrix, Model, Pool, Range, Rate, Siting};

/// A higher rate is the clock of a file that states no rate.
const MAX_RATE: f64 = 500.0;
/// What ffmpeg says of a file that is cut off. It still succeeds.
const CUT_OFF: [&str; 3] = ["ended prematurely", "partial file", "Truncating packet"];

/// What NUT does not carry, from ffmpeg's description of its input and its output.
#[derive(Clone, Default)]
struct Description {
    seconds: Option<f64>,
    audio_codecs: Vec<String>,
    in_output: bool,
    /// The words after "Video:" on the output's line, as in "yuv420p(tv, bt709, progressive, left)".
    words: Vec<String>,
}

impl Description {
    /// True once it is complete.
    fn read(&mut self, line: &str) -> bool {
        self.in_output |= line.starts_with("Output #0");
        let stream = |kind: &str| Some(line.trim_start().strip_prefix("Stream #0:")?.split_once(kind)?.1);
        if let Some((time, _)) = line.strip_prefix("  Duration: ").and_then(|rest| rest.split_once(',')) {
            self.seconds =
                time.split(':').try_fold(0.0, |total, part| Some(total * 60.0 + part.parse::<f64>().ok()?));
        } else if let Some(codec) = stream("Audio: ").and_then(|rest| rest.split([' ', ',']).next()) {
            self.audio_codecs.push(codec.into());
        } else if let Some(rest) = stream("Video: ").filter(|_| self.in_output) {
            self.words = rest.split([',', '(', ')']).map(|word| word.trim().into()).collect();
        }
        !self.words.is_empty()
    }

    /// The matrix, the primaries and the transfer function. One name stands for all three.
    fn colour(&self) -> Option<[&str; 3]> {
        let is_colour =
            |word: &&String| ["bt", "smpte", "unknown/", "gbr"].iter().any(|start| word.starts_with(start));
        let names: Vec<&str> = self.words.iter().find(is_colour)?.split('/').collect();
        Some([0, 1, 2].map(|i| names[i.min(names.len() - 1)]))
    }

    fn tag(&self, mut layout: Layout) -> Layout {
        for word in self.words.iter().filter(|_| layout.format.model() != Model::Rgb) {
            match word.as_str() {
                "pc" => layout.range = Range::Full,
                "tv" => layout.range = Range::Limited,
                "left" => layout.siting = Siting::Left,
                "center" => layout.siting = Siting::Centre,
                "topleft" => layout.siting = Siting::TopLeft,
                "top first" | "top coded first" => layout.fields = Fields::TopFirst,
                "bottom first" | "bottom coded first" => layout.fields = Fields::BottomFirst,
                _ => {}
            }
        }
        layout.matrix = match self.colour().map(|names| names[0]) {
            Some("bt709") => Matrix::Bt709,
            Some("bt470bg" | "smpte170m") => Matrix::Bt601,
            Some("bt2020nc" | "bt2020c") => Matrix::Bt2020,
            _ => layout.matrix,
        };
        layout
    }
}

struct Container {
    bytes: Bytes,
    ffmpeg: Child,
    nut: nut::Reader,
    stream: Stream,
    layout: Layout,
    /// False when the user gave another rate.
    keeps_times: bool,
    frames_read: u64,
}

/// With no `path`, ffmpeg is fed `input`.
pub fn open(mut input: Bytes, path: Option<&Path>, wanted: &Wanted) -> Result<Box<dyn Source>> {
    let name = input.name.clone();
    // The j formats are listed so that full range is not converted.
    let formats = "format=yuv420p|yuvj420p|yuv422p|yuvj422p|yuv444p|yuvj444p|gray|rgb24|rgba";
    let output = [
        "-map",
        "0:V:0",
        "-map_metadata",
        "-1",
        "-map_chapters",
        "-1",
        "-fps_mode",
        "passthrough",
        "-enc_time_base",
        "1:720000",
        "-vf",
        formats,
    ];
    let nut_options = ["-c:v", "rawvideo", "-write_index", "0", "-f", "nut", "pipe:1"];
    let source = ["-i".into(), path.map_or("pipe:0".into(), file_argument)];
    let arguments: Vec<OsString> =
        source.into_iter().chain(output.into_iter().chain(nut_options).map(Into::into)).collect();

    let ((sender, described), mut description) = (crossbeam_channel::bounded(1), Description::default());
    let mut ffmpeg = Child::spawn(&arguments, &format!("read {name}"), move |line| {
        if description.read(line) {
            let _ = sender.try_send(description.clone());
        }
    })?;
    let (mut to_ffmpeg, from_ffmpeg) = ffmpeg.pipes();
    if path.is_none() {
        thread::spawn(move || io::copy(&mut input.reader, &mut to_ffmpeg));
    }
    let mut bytes = Bytes::new(name.clone(), from_ffmpeg);
    let nut = match nut::Reader::new(&mut bytes.reader) {
        Ok(nut) => nut,
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
            return Err(Error::new(format!(
                "{name} holds no video:\n  {}",
                ffmpeg.finish(&format!("read {name}"))?
            )));
        }
        Err(error) => return Err(bytes.failure(error)),
    };
    let description = described
        .recv_timeout(std::time::Duration::from_secs(5))
        .map_err(|_| Error::new("ffmpeg did not describe its output"))?;

    let layout = wanted.retag(description.tag(nut.layout().map_err(|error| error.about(&name))?));
    let own_rate = nut.rate.filter(|rate| rate.per_second() <= MAX_RATE).unwrap_or(Rate::DEFAULT);
    let origin = Origin {
        path: path.filter(|_| wanted.rate.is_none()).map(Into::into),
        colour: description.colour().map(|[_, primaries, transfer]| (primaries.into(), transfer.into())),
        audio_codecs: description.audio_codecs,
    };
    let stream = Stream {
        description: format!("{name}: {layout} through ffmpeg"),
        layout: Some(layout),
        rate: wanted.rate.unwrap_or(own_rate),
        frames: description.seconds.map(|seconds| (seconds * own_rate.per_second()).round() as u64),
        origin,
    };
    Ok(Box::new(Container {
        bytes,
        ffmpeg,
        nut,
        stream,
        layout,
        keeps_times: wanted.rate.is_none(),
        frames_read: 0,
    }))
}

impl Container {
    fn read(&mut self, pool: &Pool) -> io::Result<Option<Shot>> {
        let Some((time, length)) = self.nut.next_frame(&mut self.bytes.reader)? else { return Ok(None) };
        if length != self.layout.frame_bytes() {
            return Err(io::Error::other(format!("ffmpeg sent {length} bytes for a {} frame", self.layout)));
        }
        let mut frame = pool.take(self.layout);
        frame.read_from(&mut self.bytes.reader)?;
        self.frames_read += 1;
        Ok(Some(Shot {
            payload: Payload::Raw(frame),
            captured_at: None,
            time: self.keeps_times.then_some(time),
            missed: 0,
        }))
    }
}

impl Source for Container {
    fn stream(&self) -> &Stream {
        &self.stream
    }

    fn next(&mut self, pool: &Pool) -> Result<Next> {
        let whole = match self.read(pool) {
            Ok(Some(shot)) => return Ok(Next::Frame(shot)),
            Err(error) if error.kind() != io::ErrorKind::UnexpectedEof => {
                return Err(self.bytes.failure(error));
            }
            end => end.is_ok(),
        };
        let complaints = self.ffmpeg.finish(&format!("read {}", self.bytes.name))?;
        if !whole || CUT_OFF.iter().any(|words| complaints.contains(words)) {
            return Err(self.bytes.frame_failure(io::ErrorKind::UnexpectedEof.into(), self.frames_read));
        }
        if !complaints.is_empty() {
            warn!("{} may be damaged; ffmpeg said:\n  {complaints}", self.bytes.name);
        }
        Ok(Next::End)
    }
}
