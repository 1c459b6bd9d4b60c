//! `--trace`: Chrome's JSON trace events, which Perfetto opens, with a track for each thread and queue.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::time::Instant;

use serde_json::json;

use super::Delivery;
use super::record::{Fate, Record, Run, Writer};
use crate::frame::Times;

pub const OPENING: &str = r#"{"traceEvents":["#;
/// How a trace names its first track.
pub const FIRST_TRACK_NAME: &str = r#"{"ph":"M","pid":1,"tid":1,"name":"thread_name""#;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Track {
    Capture,
    Filter,
    Output(usize),
    Queue(usize),
}

struct TrackState {
    /// The trace's `tid`, counted from 1 in the order of first use.
    number: usize,
    /// When the track's latest slice ends, since the start of the run.
    end_microseconds: u128,
}

/// A stretch of work on one frame.
struct Slice {
    track: Track,
    name: &'static str,
    start: Instant,
    end: Instant,
}

impl Slice {
    fn new(track: Track, name: &'static str, start: Instant, end: Instant) -> Self {
        Self {
            track,
            name,
            start,
            end,
        }
    }
}

/// The slices before the frame reaches the outputs, which all of them have in common.
fn shared_slices(times: &Times) -> Vec<Slice> {
    let mut slices = vec![Slice::new(
        Track::Capture,
        "driver",
        times.captured_at,
        times.read_at,
    )];
    if times.decoded_at > times.taken_at {
        slices.push(Slice::new(
            Track::Filter,
            "decode",
            times.taken_at,
            times.decoded_at,
        ));
    }
    slices.push(Slice::new(
        Track::Filter,
        "filter",
        times.decoded_at,
        times.filtered_at,
    ));
    slices
}

#[derive(Default)]
pub struct Trace {
    tracks: BTreeMap<Track, TrackState>,
}

impl Trace {
    /// Writes the track's name when it is first used. The first track also opens the file's JSON.
    fn open_track(
        &mut self,
        track: Track,
        run: &Run,
        file: &mut impl Write,
    ) -> io::Result<&mut TrackState> {
        let number = self.tracks.len() + 1;
        if !self.tracks.contains_key(&track) {
            let name = match track {
                Track::Capture => "capture".into(),
                Track::Filter => "filter".into(),
                Track::Output(index) => format!("output: {}", run.outputs[index]),
                Track::Queue(index) => format!("OpenCL queue {index}"),
            };
            let event = json!({"ph": "M", "pid": 1, "tid": number, "name": "thread_name", "args": {"name": name}});
            let separator = if number == 1 { OPENING } else { "," };
            write!(file, "{separator}\n{event}")?;
        }
        Ok(self.tracks.entry(track).or_insert(TrackState {
            number,
            end_microseconds: 0,
        }))
    }

    /// Slices of one track may not overlap, so a slice starts no earlier than the previous one ends.
    fn write_slice(
        &mut self,
        slice: Slice,
        frame: u64,
        run: &Run,
        file: &mut impl Write,
    ) -> io::Result<()> {
        let track = self.open_track(slice.track, run, file)?;
        let microseconds_to = |moment: Instant| (moment - run.started_at).as_micros();
        let start = microseconds_to(slice.start).max(track.end_microseconds);
        let end = microseconds_to(slice.end).max(track.end_microseconds);
        track.end_microseconds = end;

        let number = track.number;
        let name = slice.name;
        let length = end - start;
        write!(
            file,
            ",\n{{\"ph\":\"X\",\"pid\":1,\"tid\":{number},\"name\":\"{name}\",\"ts\":{start},\"dur\":{length},\"args\":{{\"frame\":{frame}}}}}"
        )
    }

    /// Marks a frame that never reached an output, at the moment of its capture.
    fn write_loss(
        &mut self,
        track: Track,
        name: &str,
        cause: &str,
        record: &Record,
        run: &Run,
        file: &mut impl Write,
    ) -> io::Result<()> {
        let number = self.open_track(track, run, file)?.number;
        let microseconds = run.milliseconds_to(record.captured_at) * 1e3;
        let arguments = json!({"frame": record.sequence, "cause": cause});
        let event = json!({"ph": "i", "s": "t", "pid": 1, "tid": number, "name": name, "ts": microseconds, "args": arguments});
        write!(file, ",\n{event}")
    }
}

impl Writer for Trace {
    fn add(&mut self, record: &Record, run: &Run, file: &mut BufWriter<File>) -> io::Result<()> {
        let frame = record.sequence;
        let mut has_written_shared_slices = false;
        for (index, fate) in record.fates().enumerate() {
            let track = Track::Output(index);
            match fate {
                Fate::Dropped(cause) => {
                    self.write_loss(track, "dropped", cause, record, run, file)?
                }
                Fate::Damaged(cause) => {
                    self.write_loss(track, "damaged", cause, record, run, file)?
                }
                Fate::Delivered(Delivery {
                    times,
                    delivered_at,
                }) => {
                    if !has_written_shared_slices {
                        for slice in shared_slices(times) {
                            self.write_slice(slice, frame, run, file)?;
                        }
                        has_written_shared_slices = true;
                    }
                    let slice = Slice::new(track, "output", times.filtered_at, *delivered_at);
                    self.write_slice(slice, frame, run, file)?;
                }
            }
        }
        for span in &record.spans {
            let slice = Slice::new(
                Track::Queue(span.queue),
                span.work.name(),
                span.start,
                span.end,
            );
            self.write_slice(slice, frame, run, file)?;
        }
        Ok(())
    }

    fn finish(&mut self, run: &Run, file: &mut BufWriter<File>) -> io::Result<()> {
        // A run with no frames has not opened the JSON yet.
        self.open_track(Track::Capture, run, file)?;
        let event =
            json!({"ph": "M", "pid": 1, "name": "process_name", "args": {"name": run.title}});
        writeln!(file, ",\n{event}\n]}}")
    }
}
