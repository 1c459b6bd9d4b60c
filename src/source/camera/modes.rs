//! Which of a camera's modes is used, also after some have failed.

use super::described::Mode;
use super::kind::is_gray;
use crate::frame::{Encoding, Layout, Model, PixelFormat, Rate, Size};
use crate::source::Wanted;

/// A mode may be this much slower than wanted and count as fast enough, so that 29.97 is as good as 30.
const RATE_TOLERANCE: f64 = 1.01;

/// How far apart two positive numbers are as a ratio, in millionths so that it can be ordered.
fn distance(one: f64, other: f64) -> u64 {
    ((one / other).ln().abs() * 1e6) as u64
}

/// Lower for formats that take less work to filter.
fn format_rank(encoding: Encoding) -> u8 {
    match encoding {
        Encoding::Raw(PixelFormat::Yuyv422) => 0,
        Encoding::Raw(format) if format.model() == Model::Yuv => 1,
        Encoding::Raw(format) if format.model() == Model::Rgb => 2,
        _ => 3,
    }
}

/// How badly a mode fits what is wanted. An earlier field counts for more than all that follow it.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Cost {
    is_gray: bool,
    /// The distance from a size that the user named, and otherwise zero.
    named_size_gap: u64,
    /// This comes before the usual size, because cameras offer their large uncompressed sizes at a few
    /// frames a second.
    rate_shortfall: u64,
    size_gap: u64,
    rate_gap: u64,
    format_rank: u8,
}

impl Cost {
    fn of(mode: &Mode, wanted: &Wanted) -> Self {
        let size = wanted.size.unwrap_or(Size::DEFAULT);
        let rate = wanted.rate.unwrap_or(Rate::DEFAULT).per_second();
        let size_gap = distance(mode.size.width as f64, size.width as f64)
            + distance(mode.size.height as f64, size.height as f64);
        let useful_rate = (mode.rate.per_second() * RATE_TOLERANCE).min(rate);
        Self {
            is_gray: is_gray(mode),
            named_size_gap: if wanted.size.is_some() { size_gap } else { 0 },
            rate_shortfall: distance(useful_rate, rate),
            size_gap,
            rate_gap: distance(mode.rate.per_second(), rate),
            format_rank: format_rank(mode.encoding),
        }
    }
}

/// The mode nearest to what is wanted.
pub fn best(modes: impl IntoIterator<Item = Mode>, wanted: &Wanted) -> Option<Mode> {
    let has_wanted_encoding = |mode: &Mode| {
        wanted
            .encoding
            .is_none_or(|encoding| encoding == mode.encoding)
    };
    modes
        .into_iter()
        .filter(has_wanted_encoding)
        .min_by_key(|mode| Cost::of(mode, wanted))
}

/// What has gone wrong in earlier attempts, so that the next is made in another mode.
#[derive(Default)]
pub struct FailedModes {
    /// Modes for which the USB bus had no room.
    pub too_heavy: Vec<Mode>,
    /// Encodings in which no frame was ever good.
    pub undecodable: Vec<Encoding>,
}

impl FailedModes {
    /// The best of the modes that may still work.
    pub fn best(&self, modes: &[Mode], wanted: &Wanted) -> Option<Mode> {
        let may_work = |mode: &Mode| {
            !self.undecodable.contains(&mode.encoding)
                && !self
                    .too_heavy
                    .iter()
                    .any(|&failed| is_at_least_as_heavy(*mode, failed))
        };
        best(modes.iter().copied().filter(may_work), wanted)
    }
}

/// A compressed mode says nothing of an uncompressed one, or the reverse: some cameras reserve the most
/// bandwidth that they can for every compressed mode.
fn is_at_least_as_heavy(mode: Mode, other: Mode) -> bool {
    let is_compressed = |mode: Mode| mode.encoding == Encoding::Mjpeg;
    let bytes_per_second = |mode: Mode| {
        Layout::untagged(mode.size, mode.encoding.likely_format()).frame_bytes() as f64
            * mode.rate.per_second()
    };
    is_compressed(mode) == is_compressed(other) && bytes_per_second(mode) >= bytes_per_second(other)
}

#[cfg(test)]
pub mod tests {
    use super::*;

    /// Parses a list such as "yuyv 640x480 30, mjpg 1280x720 60".
    pub fn modes(list: &str) -> Vec<Mode> {
        let mode = |text: &str| {
            let words: Vec<&str> = text.split_whitespace().collect();
            Mode {
                encoding: words[0].parse().unwrap(),
                size: words[1].parse().unwrap(),
                rate: words[2].parse().unwrap(),
            }
        };
        list.split_terminator(',').map(mode).collect()
    }

    #[test]
    fn a_fast_mode_beats_a_slow_one() {
        let offered = modes(
            "yuyv 640x480 30, mjpg 640x480 30, yuyv 1280x720 10, mjpg 1280x720 30, mjpg 1280x720 60, \
             yuyv 1920x1080 5",
        );
        let chosen = |size: &str, rate: &str, encoding: &str| {
            let wanted = Wanted {
                size: size.parse().ok(),
                rate: rate.parse().ok(),
                encoding: encoding.parse().ok(),
                ..Wanted::default()
            };
            best(offered.clone(), &wanted).map(|mode| mode.to_string())
        };
        assert_eq!(chosen("", "", "").unwrap(), "1280x720 mjpeg at 30 fps");
        assert_eq!(chosen("", "60", "").unwrap(), "1280x720 mjpeg at 60 fps");
        assert_eq!(
            chosen("600x400", "", "").unwrap(),
            "640x480 yuyv422 at 30 fps"
        );
        assert_eq!(chosen("", "", "yuyv").unwrap(), "640x480 yuyv422 at 30 fps");
        assert_eq!(
            chosen("1920x1080", "", "").unwrap(),
            "1920x1080 yuyv422 at 5 fps"
        );
        assert_eq!(chosen("", "", "nv12"), None);
    }
}
