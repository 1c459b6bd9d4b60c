//! MP4, MKV, WebM and their like, encoded by ffmpeg, with a file input's timing and audio.

use std::ffi::OsString;
use std::sync::Arc;
use std::time::Duration;

use log::warn;

use super::file::Target;
use super::pipe::FrameWriter;
use super::{Flow, Output, Role, Setup, Sink};
use crate::error::{Error, Result};
use crate::ffmpeg::{Child, Origin, file_argument, nut};
use crate::frame::{Fields, Frame, Layout, Matrix, Model, PixelFormat, Range, Rate, Siting};

#[derive(Debug, PartialEq)]
pub struct Kind {
    pub extension: &'static str,
    muxer: &'static str,
    /// The starts of the names of audio codecs that it holds as they are. Others are encoded again.
    audio: &'static [&'static str],
}

const MPEG_AUDIO: &[&str] = &["aac", "mp3", "ac3", "eac3"];

pub const KINDS: [Kind; 7] = [
    Kind { extension: "mp4", muxer: "mp4", audio: &["aac", "mp3", "ac3", "eac3", "alac", "opus"] },
    Kind { extension: "mkv", muxer: "matroska", audio: &[""] },
    Kind { extension: "webm", muxer: "webm", audio: &["opus", "vorbis"] },
    Kind { extension: "mov", muxer: "mov", audio: &["aac", "mp3", "ac3", "alac", "pcm_"] },
    Kind { extension: "avi", muxer: "avi", audio: &["mp3", "ac3", "pcm_s16le"] },
    Kind { extension: "m4v", muxer: "mp4", audio: MPEG_AUDIO },
    Kind { extension: "ts", muxer: "mpegts", audio: MPEG_AUDIO },
];

struct Container {
    name: String,
    kind: &'static Kind,
    target: Target,
    layout: Layout,
    origin: Origin,
    live: bool,
    looping: bool,
    /// Whether the video may end before the input's audio does.
    may_end_early: bool,
    nut: nut::Writer,
    /// Started at the first frame, whose time it needs.
    encoder: Option<(Child, FrameWriter)>,
}

pub fn output(name: String, kind: &'static Kind, target: Target, setup: &Setup) -> Result<Output> {
    let (format, live, looping) = (setup.format, setup.live, setup.looping);
    let may_end_early = live || looping || setup.has_frame_limit;
    if let Some(format) =
        format.filter(|format| format.model() != Model::Yuv || *format != format.planar_twin())
    {
        return Err(
            Error::usage(format!("{name} cannot hold {format}")).remedy("choose yuv420p, yuv422p or yuv444p")
        );
    }
    let fit = move |layout: Layout, _: Rate| {
        let natural = if layout.format.model() == Model::Yuv {
            layout.format.planar_twin()
        } else {
            PixelFormat::Yuv420p
        };
        // H.264 cannot hold half a chroma sample.
        let (across, down) = natural.subsampling(1);
        let fits = kind.muxer == "webm"
            || (layout.size.width.is_multiple_of(across) && layout.size.height.is_multiple_of(down));
        Ok(layout.with_format(format.unwrap_or(if fits { natural } else { PixelFormat::Yuv444p })))
    };
    let shown = name.clone();
    let open = move |layout, rate, origin: &Origin| -> Result<Box<dyn Sink>> {
        let (nut, origin) = (nut::Writer::new(layout, rate), origin.clone());
        Ok(Box::new(Container {
            name,
            kind,
            target,
            layout,
            origin,
            live,
            looping,
            may_end_early,
            nut,
            encoder: None,
        }))
    };
    Ok(Output { name: shown, role: Role::Recording, fit: Box::new(fit), open: Box::new(open) })
}

impl Container {
    fn video_options(&self) -> String {
        let Layout { range, matrix, siting, fields, .. } = self.layout;
        let codec = match (self.kind.muxer, self.live) {
            ("webm", _) => "-c:v libvpx-vp9 -crf 24 -b:v 0 -deadline realtime -cpu-used 7 -row-mt 1",
            (_, true) => "-c:v libx264 -crf 18 -preset ultrafast -tune zerolatency",
            (_, false) => "-c:v libx264 -crf 18 -preset veryfast",
        };
        // AVI has a frame for every tick, and no way to reorder frames.
        let timing = if self.kind.muxer == "avi" {
            "-bf 0".into()
        } else {
            format!("-enc_time_base:v 1:{}", self.nut.ticks_per_second)
        };
        let range = if range == Range::Full { "pc" } else { "tv" };
        let matrix = match matrix {
            Matrix::Bt601 => "smpte170m",
            Matrix::Bt709 => "bt709",
            Matrix::Bt2020 => "bt2020nc",
        };
        let siting = match siting {
            Siting::Centre => "center",
            Siting::Left => "left",
            Siting::TopLeft => "topleft",
        };
        let fields = match fields {
            Fields::TopFirst if self.kind.muxer != "webm" => ",setfield=tff -flags:v +ildct",
            Fields::BottomFirst if self.kind.muxer != "webm" => ",setfield=bff -flags:v +ildct",
            _ => "",
        };
        let known = |name: &&str| {
            name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-') && *name != "reserved"
        };
        let [primaries, transfer] = [0, 1].map(|i| {
            self.origin.colour.as_ref().map(|pair| [&*pair.0, &*pair.1][i]).filter(known).unwrap_or("unknown")
        });
        format!(
            "-map 0:v -fps_mode passthrough {codec} {timing} -chroma_sample_location {siting} \
             -vf setparams=range={range}:colorspace={matrix}:color_primaries={primaries}:color_trc={transfer}{fields}"
        )
    }

    fn start(&self, first_time: Duration) -> Result<(Child, FrameWriter)> {
        let words = |text: &str| text.split_whitespace().map(OsString::from).collect::<Vec<_>>();
        // ffmpeg moves each input's start to zero, which would shift late video against its audio.
        let mut arguments =
            words(&format!("-y -itsoffset {:.6} -probesize 32 -f nut -i pipe:0", first_time.as_secs_f64()));
        let codecs = &self.origin.audio_codecs;
        let audio = self.origin.path.as_deref().filter(|_| !codecs.is_empty());
        if let Some(path) = audio {
            arguments.extend(words(if self.looping { "-stream_loop -1 -i" } else { "-i" }));
            arguments.push(file_argument(path));
        } else if !codecs.is_empty() {
            warn!("{} gets no audio: that needs a file as the input, and no --fps", self.name);
        }
        arguments.extend(words(&self.video_options()));
        if audio.is_some() {
            let holds = |codec: &String| self.kind.audio.iter().any(|start| codec.starts_with(start));
            arguments.extend(words("-map 1:a -map_metadata 1"));
            arguments.extend(words(if codecs.iter().all(holds) { "-c:a copy" } else { "" }));
            arguments.extend(words(if self.may_end_early { "-shortest" } else { "" }));
        }
        arguments.extend(words(&format!("-f {}", self.kind.muxer)));
        arguments.push(file_argument(self.target.path()));
        let mut ffmpeg = Child::spawn(&arguments, &format!("write {}", self.name), |_| {})?;
        // ffmpeg opens the file only once it has a frame, so it is still ours to create.
        if self.target.is_file() {
            self.target.open().map_err(|error| Error::io(format_args!("write {}", self.name), error))?;
        }
        let writer = FrameWriter::new(ffmpeg.pipes().0);
        Ok((ffmpeg, writer))
    }
}

impl Sink for Container {
    fn write(&mut self, frame: &Arc<Frame>, time: Duration) -> Result<Flow> {
        let (_, writer) = match &mut self.encoder {
            Some(encoder) => encoder,
            None => self.encoder.insert(self.start(time)?),
        };
        // If ffmpeg has left, `finish` tells why.
        writer
            .write(&self.nut.frame_prefix(time), Some(frame))
            .map_err(|error| Error::io("write to ffmpeg", error))
    }

    fn finish(self: Box<Self>, complete: bool) -> Result<()> {
        let Some((mut ffmpeg, writer)) = self.encoder else {
            warn!("{} is not written, because there was no frame", self.name);
            return Ok(());
        };
        drop(writer);
        let action = format!("write {}", self.name);
        // ffmpeg 5 reports a full disk while it closes the file, and still succeeds.
        let written = ffmpeg.finish(&action).and_then(|complaints| {
            if complaints.contains("Error ") {
                Err(Error::new(format!("ffmpeg could not {action}:\n  {complaints}")))
            } else {
                Ok(())
            }
        });
        let committed = self.target.commit(complete && written.is_ok());
        written.and(committed)
    }
}
