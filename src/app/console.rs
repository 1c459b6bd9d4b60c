//! Standard error: messages, and on a terminal a status line below them.

use std::io::{self, Write};
use std::sync::LazyLock;

use indicatif::{ProgressBar, ProgressStyle};
use log::{Level, LevelFilter, Log, Metadata, Record};

/// It draws only on a terminal.
static STATUS: LazyLock<ProgressBar> =
    LazyLock::new(|| ProgressBar::no_length().with_style(style("{wide_msg}")));

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("the templates are valid").progress_chars("=> ")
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
        if self.enabled(record.metadata()) {
            let line = format!("{prefix}{}\n", record.args());
            let _ = STATUS.suspend(|| io::stderr().write_all(line.as_bytes()));
        }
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
