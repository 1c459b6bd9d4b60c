//! Any other video, decoded by ffmpeg.

mod picture;
mod pipe;
mod tone_map;

use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use log::warn;

use super::bytes::{self, Bytes};
use super::{Next, Payload, Shot, Source, Stream, Wanted};
use crate::error::{Error, Result};
use crate::ffmpeg::structure::{self, Structure};
use crate::ffmpeg::{Decoder, Decoding, Origin, Probe, Recording};
use crate::frame::{Pool, Rate};
use picture::Picture;
use pipe::Pipe;

/// A higher rate is the clock of a file that states no rate.
const MAX_RATE: f64 = 500.0;

/// Where the decoder's output ended.
#[derive(Clone, Copy, PartialEq)]
enum Ending {
    BetweenFrames,
    InFrame,
}

struct Container {
    recording: Arc<Recording>,
    /// The input's first bytes.
    start: Vec<u8>,
    /// `None` for a file.
    pipe: Option<Pipe>,
    decoding: Decoding,
    decoder: Decoder,
    picture: Picture,
    stream: Stream,
    /// The ten-bit samples of a frame that is tone-mapped.
    deep_samples: Vec<u16>,
    /// The passes of a loop that are over.
    passes: u32,
    /// In this pass.
    frames_read: u64,
    first_time: Option<Duration>,
    last_time: Duration,
}

/// `start` has the input's first bytes. ffmpeg reads a file itself, because many containers cannot be read from
/// front to back. With no `path`, it is fed `input`.
pub fn open(
    input: Bytes,
    start: &[u8],
    path: Option<&Path>,
    wanted: &Wanted,
) -> Result<Box<dyn Source>> {
    let name = input.name.clone();
    let mut pipe = None;
    let mut early_decoder = None;
    let probe = match path {
        Some(path) => {
            // Most files need the usual decoder, so it starts up while ffprobe runs.
            early_decoder = Some(Decoder::start(Decoding::USUAL, Some(path), &name)?);
            Probe::of_file(path, &name)?
        }
        None => {
            let pipe = pipe.insert(Pipe::new(input, start));
            pipe.probe(&name)?
        }
    };
    let probed = pipe.as_ref().map_or(&[][..], |pipe| &pipe.probed);
    let recording = Arc::new(Recording::new(
        name.clone(),
        path.map(Into::into),
        probe,
        probed,
    )?);

    let picture = Picture::new(&recording, wanted);
    let decoding = Decoding::of(
        &recording.video,
        &recording.probe,
        picture.tone_map.is_some(),
        wanted.keeps_alpha,
    );
    if decoding != Decoding::USUAL {
        early_decoder = None;
    }
    let mut decoder = match early_decoder {
        Some(decoder) => decoder,
        None => Decoder::start(decoding, path, &name)?,
    };
    if let Some(pipe) = &mut pipe {
        pipe.feed(decoder.input());
    }
    let (layout, stated_rate) = decoder.read_header(&name)?;

    let layout = picture.tag(layout);
    let rates = [stated_rate, recording.video.avg_frame_rate];
    let rate = rates
        .into_iter()
        .flatten()
        .find(|rate| rate.per_second() <= MAX_RATE)
        .unwrap_or(Rate::DEFAULT);
    let seconds = recording.video.duration.or(recording.probe.format.duration);
    let stream = Stream {
        description: format!("{name}: {layout} through ffmpeg"),
        layout: Some(layout),
        rate: wanted.rate.unwrap_or(rate),
        frames: seconds.map(|seconds| (seconds * rate.per_second()).round() as u64),
        origin: Origin {
            recording: Some(recording.clone()),
            is_retimed: wanted.rate.is_some(),
            colour: picture.colour(),
        },
        notices: [
            picture.losses(&recording),
            wanted.ignored_by(&name, Some(layout)),
        ]
        .concat(),
    };
    Ok(Box::new(Container {
        recording,
        start: start.into(),
        pipe,
        decoding,
        decoder,
        picture,
        stream,
        deep_samples: Vec::new(),
        passes: 0,
        frames_read: 0,
        first_time: None,
        last_time: Duration::ZERO,
    }))
}

impl Container {
    fn read(&mut self, pool: &Pool) -> io::Result<Option<Shot>> {
        let Some(announced) = self.decoder.next_frame()? else {
            return Ok(None);
        };
        let mut frame = pool
            .try_take(self.picture.tag(announced.layout))
            .map_err(io::Error::other)?;
        match &mut self.picture.tone_map {
            None => frame.read_from(&mut self.decoder.samples())?,
            Some(tone_map) => {
                self.deep_samples.resize(frame.layout().frame_bytes(), 0);
                self.decoder
                    .samples()
                    .read_exact(bytemuck::cast_slice_mut(&mut self.deep_samples))?;
                tone_map.apply(&self.deep_samples, &mut frame);
            }
        }
        self.frames_read += 1;
        self.first_time.get_or_insert(announced.time);
        self.last_time = announced.time;

        let pass_start = self
            .recording
            .loop_period
            .get()
            .map_or(Duration::ZERO, |period| *period * self.passes);
        let time = (!self.stream.origin.is_retimed).then_some(pass_start + announced.time);
        Ok(Some(Shot {
            payload: Payload::Raw(frame),
            captured_at: None,
            time,
            missed: 0,
        }))
    }

    fn structure(&self) -> io::Result<Structure> {
        match (&self.recording.path, &self.pipe) {
            (Some(path), _) => structure::of_file(&self.start, path),
            (None, Some(pipe)) => pipe.structure(),
            (None, None) => unreachable!("an input is a file or a pipe"),
        }
    }

    /// After the last frame: fails unless the recording was all there, and all its frames were decoded.
    fn check_whole(&mut self, ending: Ending) -> Result<()> {
        let name = &self.recording.name;
        let decoded = self.decoder.finish();
        let structure = self
            .structure()
            .map_err(|error| Error::io(format_args!("read {name}"), error))?;
        if structure == Structure::CutOff {
            return Err(bytes::cut_off(name, self.frames_read));
        }
        let complaints = decoded?;
        if ending == Ending::InFrame {
            return Err(bytes::cut_off(name, self.frames_read));
        }

        let damaged = |what: String| {
            Error::new(format!("{name} is damaged: {what}")).remedy(format!(
                "the {} frames that could be read were used",
                self.frames_read
            ))
        };
        if structure == Structure::Broken {
            return Err(damaged("a part of it is missing or overwritten".into()));
        }
        if self.frames_read == 0 {
            return Err(Error::new(format!(
                "no frame of {name} could be decoded:\n  {complaints}"
            )));
        }
        if complaints.is_empty() {
            return Ok(());
        }
        // ffmpeg also complains of flaws that cost nothing, so the frames are counted.
        match self.recording.frames_lost(self.frames_read) {
            0 if structure == Structure::Unclear => Err(damaged(format!(
                "a part of it is overwritten; ffmpeg said:\n  {complaints}"
            ))),
            0 => {
                warn!("{name} may be damaged; ffmpeg said:\n  {complaints}");
                Ok(())
            }
            lost => Err(damaged(format!(
                "{lost} of its frames do not decode; ffmpeg said:\n  {complaints}"
            ))),
        }
    }
}

impl Source for Container {
    fn stream(&self) -> &Stream {
        &self.stream
    }

    fn next(&mut self, pool: &Pool) -> Result<Next> {
        match self.read(pool) {
            Ok(Some(shot)) => return Ok(Next::Frame(shot)),
            Ok(None) => self.check_whole(Ending::BetweenFrames)?,
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                self.check_whole(Ending::InFrame)?
            }
            Err(error) => {
                return Err(Error::io(
                    format_args!("read {}", self.recording.name),
                    error,
                ));
            }
        }
        Ok(Next::End)
    }

    fn stop_early(&mut self) -> Result<()> {
        let complaints = self.decoder.interrupt();
        let span = self
            .last_time
            .saturating_sub(self.first_time.unwrap_or_default());
        if !complaints.is_empty() && self.recording.has_lost_among_first(self.frames_read, span) {
            let name = &self.recording.name;
            return Err(Error::new(format!(
                "{name} is damaged: some of its frames do not decode; ffmpeg said:\n  {complaints}"
            )));
        }
        Ok(())
    }

    fn rewind(&mut self) -> Result<bool> {
        let Recording {
            name,
            path,
            loop_period,
            ..
        } = &*self.recording;
        // The first pass fixes the period.
        loop_period.get_or_init(|| self.last_time + self.stream.rate.time_of(1));
        self.decoder = Decoder::start(self.decoding, path.as_deref(), name)?;
        self.decoder.read_header(name)?;
        self.passes += 1;
        self.frames_read = 0;
        Ok(true)
    }
}
