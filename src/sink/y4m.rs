//! What Y4M needs besides the frames: its header, and a warning when one rate changes a recording's length.

use std::time::Duration;

use log::warn;

use crate::frame::{Fields, Layout, Matrix, Model, PixelFormat, Rate, Siting, Size};

/// The longest header that GStreamer reads.
const GSTREAMER_HEADER_BYTES: usize = 79;

struct HeaderTag {
    text: String,
    /// Whether readers assume the same without it.
    is_implied: bool,
}

pub fn y4m_header(layout: Layout, rate: Rate) -> String {
    let Layout {
        size,
        pixel_aspect: (across, down),
        ..
    } = layout;
    let (frames, seconds) = rate.fraction();
    let fields = match layout.fields {
        Fields::Progressive => 'p',
        Fields::TopFirst => 't',
        Fields::BottomFirst => 'b',
    };
    let space = match (layout.format, layout.siting) {
        (PixelFormat::Gray, _) => "mono",
        (PixelFormat::Yuv420p, Siting::Centre) => "420jpeg",
        (PixelFormat::Yuv420p, Siting::Left) => "420mpeg2",
        (PixelFormat::Yuv420p, Siting::TopLeft) => "420paldv",
        (PixelFormat::Yuv422p, _) => "422",
        _ => "444",
    };
    let Size { width, height } = size;
    let usual = Layout::untagged(size, layout.format);
    let mut tags = Vec::new();
    let mut add = |text, is_implied| tags.push(HeaderTag { text, is_implied });
    add(
        format!("YUV4MPEG2 W{width} H{height} F{frames}:{seconds}"),
        false,
    );
    add(format!("I{fields}"), layout.fields == Fields::Progressive);
    add(format!("A{across}:{down}"), across == down);
    add(format!("C{space}"), false);
    if layout.format.model() == Model::Yuv && layout.matrix != usual.matrix {
        add(
            format!("{}{}", Matrix::Y4M_TAG, layout.matrix.number()),
            false,
        );
    }
    let range = layout.range.name().to_uppercase();
    add(format!("XCOLORRANGE={range}"), layout.range == usual.range);

    // A header that is too long loses its implied tags, the last first.
    while header_line(&tags).len() > GSTREAMER_HEADER_BYTES
        && let Some(implied) = tags.iter().rposition(|tag| tag.is_implied)
    {
        tags.remove(implied);
    }
    header_line(&tags)
}

fn header_line(tags: &[HeaderTag]) -> String {
    let texts: Vec<&str> = tags.iter().map(|tag| tag.text.as_str()).collect();
    texts.join(" ") + "\n"
}

/// Compares how long a Y4M plays with how long its frames took in the input.
pub struct Length {
    rate: Rate,
    frames: u64,
    first_time: Option<Duration>,
    last_time: Duration,
}

impl Length {
    /// A difference of up to this share is not worth a word.
    const TOLERANCE: f64 = 0.1;

    pub fn new(rate: Rate) -> Self {
        Self {
            rate,
            frames: 0,
            first_time: None,
            last_time: Duration::ZERO,
        }
    }

    pub fn add(&mut self, time: Duration) {
        self.frames += 1;
        self.first_time.get_or_insert(time);
        self.last_time = time;
    }

    pub fn warn_if_changed(&self, name: &str) {
        let Some(first_time) = self.first_time else {
            return;
        };
        let period = self.rate.time_of(1);
        let original = (self.last_time.saturating_sub(first_time) + period).as_secs_f64();
        let played = self.rate.time_of(self.frames).as_secs_f64();
        if (played - original).abs() > Self::TOLERANCE * original + period.as_secs_f64() {
            warn!(
                "{name} plays for {played:.2} s in place of {original:.2} s, because Y4M has one rate\n  set that with --fps"
            );
        }
    }
}
