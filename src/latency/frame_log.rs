//! `--frame-log`: CSV, with a row for every frame at every output.

use std::fs::File;
use std::io::{self, BufWriter, Write};

use super::record::{Fate, Record, Run, Writer};
use super::{STAGES, milliseconds};
use crate::frame::DeviceWork;

pub const FIRST_COLUMNS: &str = "frame,output,status,cause,backend,captured_ms";
const DEVICE_WORK: [DeviceWork; 3] = [DeviceWork::Upload, DeviceWork::Kernel, DeviceWork::Download];

#[derive(Default)]
pub struct FrameLog {
    has_header: bool,
}

/// A field that stays text, in a spreadsheet too.
fn text(text: &str) -> String {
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

impl FrameLog {
    fn ensure_header(&mut self, file: &mut impl Write) -> io::Result<()> {
        if std::mem::replace(&mut self.has_header, true) {
            return Ok(());
        }
        let times = STAGES
            .into_iter()
            .chain(["total"])
            .chain(DEVICE_WORK.map(DeviceWork::name));
        writeln!(
            file,
            "{FIRST_COLUMNS}{}",
            times.map(|name| format!(",{name}_ms")).collect::<String>()
        )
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
                text(output),
                text(cause),
                record.backend
            )?;
            let stages =
                (0..STAGES.len()).map(|stage| delivery.map(|delivery| delivery.stages()[stage]));
            let on_device = DEVICE_WORK.map(|work| {
                let spans = record.spans.iter().filter(|span| span.work == work);
                spans
                    .map(|span| span.end - span.start)
                    .reduce(|sum, time| sum + time)
            });
            for time in stages
                .chain([delivery.map(|delivery| delivery.total())])
                .chain(on_device)
            {
                match time {
                    Some(time) => write!(file, ",{}", milliseconds(time))?,
                    None => file.write_all(b",")?,
                }
            }
            writeln!(file)?;
        }
        Ok(())
    }

    fn finish(&mut self, _: &Run, file: &mut BufWriter<File>) -> io::Result<()> {
        self.ensure_header(file)
    }
}
