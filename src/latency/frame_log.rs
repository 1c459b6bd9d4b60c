//! `--frame-log`: CSV, with a row for every frame at every output.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::time::Duration;

use super::record::{Fate, Record, Run, Writer};
use super::{STAGES, milliseconds};
use crate::frame::DeviceWork;

pub const FIRST_COLUMNS: &str = "frame,output,status,cause,backend,captured_ms";
const DEVICE_WORK: [DeviceWork; 3] = [DeviceWork::Upload, DeviceWork::Kernel, DeviceWork::Download];

#[derive(Default)]
pub struct FrameLog {
    has_header: bool,
}

/// Quotes a CSV field where needed, and keeps a spreadsheet from taking it for a formula.
fn escape(text: &str) -> String {
    let guard = if text.starts_with(['=', '+', '-', '@', '\t', '\r']) {
        "'"
    } else {
        ""
    };
    if text.contains([',', '"', '\n', '\r']) {
        format!("\"{guard}{}\"", text.replace('"', "\"\""))
    } else {
        format!("{guard}{text}")
    }
}

/// A column of milliseconds, which stays empty if there is no such time.
fn write_time(file: &mut impl Write, time: Option<Duration>) -> io::Result<()> {
    match time {
        Some(time) => write!(file, ",{}", milliseconds(time)),
        None => file.write_all(b","),
    }
}

/// How long the device spent on one kind of work for this frame, if it did any.
fn device_time(record: &Record, work: DeviceWork) -> Option<Duration> {
    let spans = record.spans.iter().filter(|span| span.work == work);
    spans
        .map(|span| span.end - span.start)
        .reduce(|sum, time| sum + time)
}

impl FrameLog {
    fn ensure_header(&mut self, file: &mut impl Write) -> io::Result<()> {
        if self.has_header {
            return Ok(());
        }
        self.has_header = true;
        write!(file, "{FIRST_COLUMNS}")?;
        for stage in STAGES {
            write!(file, ",{stage}_ms")?;
        }
        write!(file, ",total_ms")?;
        for work in DEVICE_WORK {
            write!(file, ",{}_ms", work.name())?;
        }
        writeln!(file)
    }
}

impl Writer for FrameLog {
    fn add(&mut self, record: &Record, run: &Run, file: &mut BufWriter<File>) -> io::Result<()> {
        self.ensure_header(file)?;
        for (fate, output) in record.fates().zip(&run.outputs) {
            let (status, cause, delivery) = match fate {
                Fate::Delivered(delivery) => ("delivered", "", Some(delivery)),
                Fate::Dropped(cause) => ("dropped", *cause, None),
                Fate::Damaged(cause) => ("damaged", &**cause, None),
            };
            let captured = run.milliseconds_to(record.captured_at);
            write!(
                file,
                "{},{},{status},{},{},{captured}",
                record.sequence,
                escape(output),
                escape(cause),
                record.backend
            )?;
            for stage in 0..STAGES.len() {
                write_time(file, delivery.map(|delivery| delivery.stages()[stage]))?;
            }
            write_time(file, delivery.map(|delivery| delivery.total()))?;
            for work in DEVICE_WORK {
                write_time(file, device_time(record, work))?;
            }
            writeln!(file)?;
        }
        Ok(())
    }

    fn finish(&mut self, _: &Run, file: &mut BufWriter<File>) -> io::Result<()> {
        self.ensure_header(file)
    }
}
