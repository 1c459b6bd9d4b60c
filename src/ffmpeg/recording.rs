//! A file or pipe that ffmpeg decodes, and what the outputs need to know of it.

use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::Duration;

use super::fields;
use super::packets::{Hidden, Packet, Spacing, TrackPackets};
use super::probe::{Probe, Track};
use crate::error::{Error, Result};
use crate::frame::{Fields, Rate};

/// The most packets of all tracks that lie beside one frame, in any ordinary file.
const PACKETS_PER_FRAME: u64 = 20;
/// So many fields at the two ends of an interlaced video may lack their partners.
const MAX_UNPAIRED_FIELDS: u64 = 4;
/// Two spans that differ by less than this share of a frame hold the same number of frames.
const TOLERANCE_FRAMES: f64 = 0.5;
/// The times at both ends of a span may have been rounded to milliseconds.
const ROUNDING_SECONDS: f64 = 0.002;

#[derive(Debug)]
pub struct Recording {
    pub name: String,
    /// `None` for a pipe, which can be read only once.
    pub path: Option<PathBuf>,
    pub probe: Probe,
    /// The track that is filtered.
    pub video: Track,
    pub fields: Fields,
    /// How much later each pass of a loop comes than the one before. It is known when the first has ended.
    pub loop_period: OnceLock<Duration>,
    /// The packets of a large file, which are listed only if they are needed.
    packets: OnceLock<Option<Vec<Packet>>>,
}

impl Recording {
    /// For a pipe, `start` is what ffprobe was given of it.
    pub fn new(name: String, path: Option<PathBuf>, probe: Probe, start: &[u8]) -> Result<Self> {
        let video = probe
            .video()
            .ok_or_else(|| Error::new(format!("{name} holds no video")))?
            .clone();
        let fields = fields::of(&video, path.as_deref(), start);
        Ok(Self {
            name,
            path,
            probe,
            video,
            fields,
            loop_period: OnceLock::new(),
            packets: OnceLock::new(),
        })
    }

    fn list_packets(&self, limit: Option<u64>) -> Option<Vec<Packet>> {
        Probe::list_packets(self.path.as_deref()?, &self.name, limit).ok()
    }

    fn all_packets(&self) -> Option<&[Packet]> {
        match &self.probe.packets {
            Some(packets) => Some(packets),
            None => self
                .packets
                .get_or_init(|| self.list_packets(None))
                .as_deref(),
        }
    }

    /// Whether it is MP4 or MOV, which ffprobe takes for one family.
    fn is_mp4(&self) -> bool {
        self.probe.format.is_one_of(&["mov"])
    }

    /// How the first `limit` frames among `packets` lie in time.
    fn video_spacing(&self, packets: &[Packet], limit: Option<u64>) -> Option<Spacing> {
        packets_of(&self.video, packets).spacing(limit, self.probe.format.may_jump())
    }

    /// As `video_spacing`, and lists no more of a large file than `limit` needs.
    fn measure_spacing(&self, limit: Option<u64>) -> Option<Spacing> {
        if let Some(frames) = limit
            && self.probe.packets.is_none()
        {
            let packets = self.list_packets(Some(frames.saturating_mul(PACKETS_PER_FRAME)))?;
            return self.video_spacing(&packets, limit);
        }
        self.video_spacing(self.all_packets()?, limit)
    }

    /// How many frames were lost, if a decoder gave so many in all. Zero if that cannot be told.
    pub fn frames_lost(&self, decoded: u64) -> u64 {
        let packets = match self.all_packets() {
            Some(packets) => packets_of(&self.video, packets).frame_count(),
            None if self.is_mp4() => self.video.nb_frames.unwrap_or(0),
            None => 0,
        };
        let has_packet_per_field =
            self.is_interlaced() && packets.abs_diff(2 * decoded) <= MAX_UNPAIRED_FIELDS;
        if has_packet_per_field {
            0
        } else {
            packets.saturating_sub(decoded)
        }
    }

    /// Whether frames were lost, if a decoder's first so many took `span` from the first to the last.
    pub fn has_lost_among_first(&self, decoded: u64, span: Duration) -> bool {
        let Some(packets) = self.all_packets() else {
            return false;
        };
        if self.is_interlaced() {
            return false;
        }
        let Some(spacing) = self.video_spacing(packets, Some(decoded)) else {
            return false;
        };
        // Each lost frame makes the decoded ones reach one frame further into the file.
        let tolerated_stretch = 1.0 + TOLERANCE_FRAMES / decoded as f64;
        span.as_secs_f64() > spacing.span_seconds * tolerated_stretch + ROUNDING_SECONDS
    }

    pub(super) fn end_seconds(&self, track: &Track) -> Option<f64> {
        packets_of(track, self.all_packets()?).end_seconds()
    }

    /// In an interlaced video a packet may hold one field, and not a frame.
    fn is_interlaced(&self) -> bool {
        self.fields != Fields::Progressive
    }

    pub(super) fn hidden_part_of(&self, track: &Track) -> Hidden {
        // Only this family has edit lists.
        if !self.is_mp4() {
            return Hidden::Nowhere;
        }
        self.all_packets().map_or(Hidden::Nowhere, |packets| {
            packets_of(track, packets).hidden()
        })
    }

    pub(super) fn has_gaps(&self, track: &Track) -> bool {
        self.all_packets()
            .is_some_and(|packets| packets_of(track, packets).has_gaps())
    }

    /// The rate at which the first `limit` frames, evenly spaced, take as long as they do in the file.
    pub fn mean_rate(&self, nominal: Rate, limit: Option<u64>) -> Rate {
        // MP4 states the true mean, which saves reading a large file twice.
        let is_known_even = self.is_mp4() && self.video.avg_frame_rate == Some(nominal);
        if is_known_even || self.is_interlaced() {
            return nominal;
        }
        match self.measure_spacing(limit) {
            Some(spacing) => mean_rate(spacing, nominal),
            None if self.is_mp4() => self.video.avg_frame_rate.unwrap_or(nominal),
            None => nominal,
        }
    }
}

fn packets_of(track: &Track, all: &[Packet]) -> TrackPackets {
    let packets = all
        .iter()
        .filter(|packet| packet.stream_index == track.index)
        .copied()
        .collect();
    TrackPackets {
        packets,
        tick_seconds: track.tick_seconds(),
    }
}

fn mean_rate(spacing: Spacing, nominal: Rate) -> Rate {
    if spacing.frames < 2 {
        return nominal;
    }
    let steps = (spacing.frames - 1) as f64;
    // The last frame lasts at least as long as the others do on average.
    let seconds =
        spacing.span_seconds + spacing.last_frame_seconds.max(spacing.span_seconds / steps);
    let is_even = (seconds * nominal.per_second() - spacing.frames as f64).abs() < TOLERANCE_FRAMES;
    if is_even {
        nominal
    } else {
        Rate::from_decimal(spacing.frames as f64 / seconds).unwrap_or(nominal)
    }
}
