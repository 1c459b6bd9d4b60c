//! `--trace`: Chrome's JSON trace events, which Perfetto opens, with a track for each thread and queue.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::time::Instant;

use serde_json::json;

use super::record::{Fate, Record, Run, Writer};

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

#[derive(Default)]
pub struct Trace {
    /// Each track's number, and the microsecond at which its last slice ends.
    tracks: BTreeMap<Track, (usize, u128)>,
}

impl Trace {
    /// Names the track when it is first used.
    fn track(
        &mut self,
        track: Track,
        run: &Run,
        file: &mut impl Write,
    ) -> io::Result<&mut (usize, u128)> {
        let number = self.tracks.len() + 1;
        if !self.tracks.contains_key(&track) {
            let name = match track {
                Track::Capture => "capture".into(),
                Track::Filter => "filter".into(),
                Track::Output(index) => format!("output: {}", run.outputs[index]),
                Track::Queue(index) => format!("OpenCL queue {index}"),
            };
            let event = json!({"ph": "M", "pid": 1, "tid": number, "name": "thread_name", "args": {"name": name}});
            write!(file, "{}\n{event}", if number == 1 { OPENING } else { "," })?;
        }
        Ok(self.tracks.entry(track).or_insert((number, 0)))
    }

    /// Slices of one track may not overlap, so one that waited for the one before starts where that ends.
    fn slice(
        &mut self,
        track: Track,
        name: &str,
        span: [Instant; 2],
        frame: u64,
        run: &Run,
        file: &mut impl Write,
    ) -> io::Result<()> {
        let (number, last_end) = self.track(track, run, file)?;
        let [start, end] = span.map(|moment| (moment - run.started_at).as_micros().max(*last_end));
        *last_end = end;
        let length = end - start;
        write!(
            file,
            ",\n{{\"ph\":\"X\",\"pid\":1,\"tid\":{number},\"name\":\"{name}\",\"ts\":{start},\"dur\":{length},\"args\":{{\"frame\":{frame}}}}}"
        )
    }
}

impl Writer for Trace {
    fn add(&mut self, record: &Record, run: &Run, file: &mut BufWriter<File>) -> io::Result<()> {
        let (frame, mut shared_stages_done) = (record.sequence, false);
        for (index, fate) in record.fates().enumerate() {
            let (name, cause) = match fate {
                Fate::Dropped(cause) => ("dropped", *cause),
                Fate::Damaged(cause) => ("damaged", &**cause),
                Fate::Delivered(delivery) => {
                    let [captured, read, taken, decoded, filtered, delivered] = delivery.moments();
                    if !std::mem::replace(&mut shared_stages_done, true) {
                        self.slice(Track::Capture, "driver", [captured, read], frame, run, file)?;
                        if decoded > taken {
                            self.slice(
                                Track::Filter,
                                "decode",
                                [taken, decoded],
                                frame,
                                run,
                                file,
                            )?;
                        }
                        self.slice(
                            Track::Filter,
                            "filter",
                            [decoded, filtered],
                            frame,
                            run,
                            file,
                        )?;
                    }
                    self.slice(
                        Track::Output(index),
                        "output",
                        [filtered, delivered],
                        frame,
                        run,
                        file,
                    )?;
                    continue;
                }
            };
            let (number, at) = (
                self.track(Track::Output(index), run, file)?.0,
                run.milliseconds_to(record.captured_at) * 1e3,
            );
            let arguments = json!({"frame": frame, "cause": cause});
            write!(
                file,
                ",\n{}",
                json!({"ph": "i", "s": "t", "pid": 1, "tid": number, "name": name, "ts": at, "args": arguments})
            )?;
        }
        record.spans.iter().try_for_each(|span| {
            self.slice(
                Track::Queue(span.queue),
                span.work.name(),
                [span.start, span.end],
                frame,
                run,
                file,
            )
        })
    }

    fn finish(&mut self, run: &Run, file: &mut BufWriter<File>) -> io::Result<()> {
        self.track(Track::Capture, run, file)?;
        writeln!(
            file,
            ",\n{}\n]}}",
            json!({"ph": "M", "pid": 1, "name": "process_name", "args": {"name": run.title}})
        )
    }
}
