//! MP4, MKV, WebM and their like, encoded by ffmpeg, with a file input's timing and its other tracks.
//!
//! The tracks are written along with the video. Where the video may stop before the recording does, it is written
//! alone, and they are added when its length is known: ffmpeg cannot end them with the video and leave that whole.

use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use log::warn;

use super::pipe::FrameWriter;
use super::second_pass;
use super::{Flow, Opening, Output, Role, Setup, Sink, Target};
use crate::error::{Error, Result};
use crate::ffmpeg::{
    Arguments, Child, Conditions, Ending, Extras, Muxer, Origin, Video, VideoEncoder, nut,
};
use crate::frame::{Frame, Layout, Model, PixelFormat, Rate};

/// The ffmpeg that encodes.
struct RunningEncoder {
    ffmpeg: Child,
    frames: FrameWriter,
    first_time: Duration,
    last_time: Duration,
}

struct Container {
    name: String,
    muxer: &'static Muxer,
    target: Target,
    layout: Layout,
    rate: Rate,
    origin: Origin,
    is_live: bool,
    conditions: Conditions,
    extras: Option<Extras>,
    nut: nut::Writer,
    /// The search for an encoder, until the first frame.
    search: Option<JoinHandle<Result<VideoEncoder>>>,
    /// It starts at the first frame, whose time it needs.
    encoding: Option<RunningEncoder>,
}

/// Every decoder plays 4:2:0, and many play nothing else. But H.264 cannot hold half a chroma sample.
fn natural_format(layout: Layout, muxer: &Muxer) -> PixelFormat {
    let is_even = layout.size.width.is_multiple_of(2) && layout.size.height.is_multiple_of(2);
    if is_even || muxer.is_webm() {
        PixelFormat::Yuv420p
    } else {
        PixelFormat::Yuv444p
    }
}

pub fn output(
    name: String,
    muxer: &'static Muxer,
    target: Target,
    setup: &Setup,
) -> Result<Output> {
    let format = setup.format;
    if let Some(format) = format
        && (format.model() != Model::Yuv || format != format.as_planar())
    {
        return Err(Error::usage(format!("{name} cannot hold {format}"))
            .remedy("choose yuv420p, yuv422p or yuv444p"));
    }
    let fit = move |layout: Layout, _| {
        Ok(layout.with_format(format.unwrap_or(natural_format(layout, muxer))))
    };

    let action = format!("write {name}");
    let search = thread::spawn(move || VideoEncoder::find(muxer, &action));
    let is_live = setup.live;
    let conditions = Conditions {
        is_retimed: false,
        is_looping: setup.looping,
        may_end_early: setup.live || setup.looping || setup.frame_limit.is_some(),
        may_hide: setup.may_hide,
        is_streamed: !target.is_file(),
    };
    let shown = name.clone();
    let open = move |opening: Opening| -> Result<Box<dyn Sink>> {
        let Opening {
            layout,
            mut rate,
            origin,
            ..
        } = opening;
        let conditions = Conditions {
            is_retimed: origin.is_retimed,
            ..conditions
        };
        if muxer.is_untimed()
            && let Some(recording) = origin.timed_recording()
        {
            // Every frame needs a place of its own.
            rate = rate.max(recording.mean_rate(rate, None));
        }
        Ok(Box::new(Container {
            extras: origin
                .recording
                .as_ref()
                .and_then(|recording| Extras::choose(recording, muxer, conditions, &name)),
            nut: nut::Writer::new(layout, rate),
            search: Some(search),
            encoding: None,
            name,
            muxer,
            target,
            layout,
            rate,
            origin,
            is_live,
            conditions,
        }))
    };
    Ok(Output::new(shown, Role::Recording, fit, open))
}

impl Container {
    fn has_timed_extras(&self) -> bool {
        self.extras.as_ref().is_some_and(Extras::has_times)
    }

    fn needs_second_pass(&self) -> bool {
        // ffmpeg 4.4 gives a timecode track a wrong length, unless the video is copied.
        let has_timecode = self.extras.as_ref().is_some_and(Extras::has_timecode_track);
        let needs_cutting = self.has_timed_extras() && self.conditions.may_end_early;
        (needs_cutting || has_timecode) && !self.conditions.is_streamed
    }

    fn spawn(&self, encoder: VideoEncoder, first_time: Duration) -> Result<Child> {
        let extras = self.extras.as_ref().filter(|_| !self.needs_second_pass());
        let ending = if self.conditions.may_end_early && self.has_timed_extras() {
            Ending::WithVideo
        } else {
            Ending::Own
        };
        let delay = if extras.is_some_and(Extras::has_times) {
            first_time
        } else {
            Duration::ZERO
        };

        let mut arguments = Arguments::default();
        // ffmpeg moves each input's start to zero, which would shift late video against its sound.
        arguments.words(&format!(
            "-y -itsoffset {:.6} -probesize 32 -f nut -i pipe:0",
            delay.as_secs_f64()
        ));
        let mut added = None;
        if let Some(extras) = extras {
            let inputs = extras.add_inputs(&mut arguments, ending, None);
            added = Some((extras, inputs));
        }
        let video = Video {
            layout: self.layout,
            rate: self.rate,
            ticks_per_second: self.nut.ticks_per_second,
            colour: &self.origin.colour,
            is_live: self.is_live,
        };
        encoder.add_options(&mut arguments, &video, self.muxer);
        if let Some((extras, inputs)) = added {
            extras.add_options(&mut arguments, inputs, ending);
        }
        arguments
            .words(&format!("-f {}", self.muxer.name))
            .file(self.target.path());
        if let Some((extras, inputs)) = added {
            extras.add_clock(&mut arguments, inputs);
        }
        Child::ffmpeg(&arguments, &format!("write {}", self.name))
    }

    fn start(&mut self, first_time: Duration) -> Result<RunningEncoder> {
        // ffmpeg takes a while to start, so the usual encoder is started while the search is still going on.
        let usual = VideoEncoder::usual(self.muxer);
        let mut ffmpeg = self.spawn(usual, first_time)?;
        let search = self.search.take().expect("encoding starts once");
        let found = search.join().expect("the search does not panic")?;
        if found != usual {
            ffmpeg = self.spawn(found, first_time)?;
        }
        // ffmpeg opens the file only once it has a frame, so it is still ours to create.
        if self.target.is_file() {
            self.target
                .open()
                .map_err(|error| Error::io(format_args!("write {}", self.name), error))?;
        }
        let frames = FrameWriter::new(ffmpeg.input());
        Ok(RunningEncoder {
            ffmpeg,
            frames,
            first_time,
            last_time: first_time,
        })
    }

    /// The time with which a frame is written. A container with no times has one place for each tick of its rate.
    /// Its first frame stands at the first place, and stays until the second is due.
    fn stamp(&self, time: Duration) -> Duration {
        if !self.muxer.is_untimed() {
            return time;
        }
        let place = |time: Duration| (time.as_secs_f64() * self.rate.per_second()).round() as u64;
        match &self.encoding {
            None if self.has_timed_extras() => Duration::ZERO,
            None => self.rate.time_of(place(time)),
            Some(encoding) => {
                let first_free = place(encoding.last_time) + 1;
                self.rate.time_of(place(time).max(first_free))
            }
        }
    }

    /// Closes the video, and adds the other tracks if they are not there yet.
    fn close(&self, encoding: RunningEncoder) -> Result<()> {
        let RunningEncoder {
            mut ffmpeg,
            frames,
            first_time,
            last_time,
        } = encoding;
        drop(frames);
        let mut complaints = ffmpeg.finish_writing()?;
        if self.needs_second_pass()
            && let Some(extras) = &self.extras
        {
            let ending = if self.conditions.may_end_early {
                Ending::At(last_time + self.rate.time_of(1))
            } else {
                Ending::Own
            };
            complaints = second_pass::add_extras(
                self.target.path(),
                first_time,
                ending,
                extras,
                self.muxer,
                &self.name,
            )?;
        }
        if !complaints.is_empty() {
            warn!("while writing {}, ffmpeg said:\n  {complaints}", self.name);
        }
        Ok(())
    }
}

impl Sink for Container {
    fn write(&mut self, frame: &Arc<Frame>, time: Duration) -> Result<Flow> {
        let time = self.stamp(time);
        if self.encoding.is_none() {
            self.encoding = Some(self.start(time)?);
        }
        let encoding = self.encoding.as_mut().expect("it has been started");
        encoding.last_time = encoding.last_time.max(time);
        let written = encoding
            .frames
            .write(&self.nut.frame_prefix(time), Some(frame));
        let flow = written.map_err(|error| Error::io("write to ffmpeg", error))?;
        if flow == Flow::Closed {
            let complaints = encoding.ffmpeg.finish()?;
            return Err(Error::new(format!(
                "ffmpeg stopped before {} had all its frames:\n  {complaints}",
                self.name
            )));
        }
        Ok(Flow::Open)
    }

    fn keeps_input_times(&self) -> bool {
        self.origin.timed_recording().is_some()
    }

    fn finish(mut self: Box<Self>, complete: bool) -> Result<()> {
        let Some(encoding) = self.encoding.take() else {
            return if complete {
                Err(super::no_frame(&self.name))
            } else {
                Ok(())
            };
        };
        let closed = self.close(encoding);
        let committed = self.target.commit(complete && closed.is_ok());
        closed.and(committed)
    }
}
