//! Standard error: messages, and on a terminal a status line below them.

use std::io::{self, Write};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use log::{Level, LevelFilter, Log, Metadata, Record};
use parking_lot::Mutex;

/// It draws only on a terminal.
static STATUS: LazyLock<ProgressBar> =
    LazyLock::new(|| ProgressBar::no_length().with_style(style("{wide_msg}")));

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template)
        .expect("the templates are valid")
        .progress_chars("=> ")
}

/// A line that keeps coming is shown this often, until it has stayed away for `FORGET`.
const REPEATS: u32 = 3;
const FORGET: Duration = Duration::from_secs(60);
const REMEMBERED_LINES: usize = 64;

/// The latest lines, each with when it last came and how often.
static RECENT: Mutex<Vec<(String, Instant, u32)>> = Mutex::new(Vec::new());

/// How often `line` has come of late, this time included.
fn count(line: &str) -> u32 {
    let mut recent = RECENT.lock();
    let earlier = recent.extract_if(.., |(text, ..)| text == line).last();
    let count = earlier
        .filter(|(_, at, _)| at.elapsed() < FORGET)
        .map_or(1, |(.., count)| count.saturating_add(1));
    recent.insert(0, (line.into(), Instant::now(), count));
    recent.truncate(REMEMBERED_LINES);
    count
}

struct Console;

impl Log for Console {
    fn enabled(&self, metadata: &Metadata) -> bool {
        metadata.target().starts_with("softlens")
    }

    fn log(&self, record: &Record) {
        let prefix = match record.level() {
            Level::Error => "error: ",
            Level::Warn => "warning: ",
            _ => "",
        };
        if !self.enabled(record.metadata()) {
            return;
        }
        let line = format!("{prefix}{}\n", record.args());
        // What the user asks for is always answered.
        let text = match if record.target().starts_with("softlens::control") {
            1
        } else {
            count(&line)
        } {
            ..=REPEATS => line,
            count if count == REPEATS + 1 => {
                format!(
                    "{}; not shown again while it repeats\n",
                    line.lines().next().unwrap_or_default()
                )
            }
            _ => return,
        };
        let _ = STATUS.suspend(|| io::stderr().write_all(text.as_bytes()));
    }

    fn flush(&self) {}
}

pub fn install() {
    if log::set_logger(&Console).is_ok() {
        log::set_max_level(LevelFilter::Info);
    }
}

pub fn has_status_line() -> bool {
    !STATUS.is_hidden()
}

/// Shows how far a job has come; as a bar where its length is known.
pub fn show_status(done: u64, of: Option<u64>, text: String) {
    if let Some(total) = of.filter(|_| STATUS.length().is_none()) {
        STATUS.set_length(total);
        STATUS.set_style(style("[{bar:20}] {percent:>3}% {eta:>4} {wide_msg}"));
    }
    STATUS.set_position(done);
    STATUS.set_message(text);
}

pub fn clear_status() {
    STATUS.finish_and_clear();
}
