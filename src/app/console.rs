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

/// A line that keeps coming is shown this often, until it has stayed away for `FORGET_AFTER`.
const REPEATS_SHOWN: u32 = 3;
const FORGET_AFTER: Duration = Duration::from_secs(60);
const REMEMBERED_LINES: usize = 64;

struct RecentLine {
    text: String,
    last_came_at: Instant,
    count: u32,
}

/// The newest comes first.
static RECENT: Mutex<Vec<RecentLine>> = Mutex::new(Vec::new());

/// Notes `line`, and gives how often it has come of late, this time included.
fn count_repeats(line: &str) -> u32 {
    let mut recent = RECENT.lock();
    let mut count = 1;
    if let Some(index) = recent.iter().position(|earlier| earlier.text == line) {
        let earlier = recent.remove(index);
        if earlier.last_came_at.elapsed() < FORGET_AFTER {
            count = earlier.count.saturating_add(1);
        }
    }
    recent.insert(
        0,
        RecentLine {
            text: line.into(),
            last_came_at: Instant::now(),
            count,
        },
    );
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
        let is_answer = record.target().starts_with("softlens::control");
        let count = if is_answer { 1 } else { count_repeats(&line) };
        let text = if count <= REPEATS_SHOWN {
            line
        } else if count == REPEATS_SHOWN + 1 {
            let first_line = line.lines().next().unwrap_or_default();
            format!("{first_line}; not shown again while it repeats\n")
        } else {
            return;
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
pub fn show_status(done: u64, total: Option<u64>, text: String) {
    if let Some(total) = total
        && STATUS.length().is_none()
    {
        STATUS.set_length(total);
        STATUS.set_style(style("[{bar:20}] {percent:>3}% {eta:>4} {wide_msg}"));
    }
    STATUS.set_position(done);
    STATUS.set_message(text);
}

pub fn clear_status() {
    STATUS.finish_and_clear();
}
