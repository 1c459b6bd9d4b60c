//! What the times and flags of a file's packets tell about one of its tracks.

use serde::{Deserialize, Deserializer};

/// An encoder's warm-up is hidden by an edit list too. It is silence, and shorter than this.
const LONGEST_WARM_UP_SECONDS: f64 = 0.07;
const LONGEST_UNNOTICED_GAP_SECONDS: f64 = 0.005;
/// A longer step between two frames is a break in the clock, as where two broadcasts were joined.
const LONGEST_STEP_SECONDS: f64 = 600.0;
/// Packets are stored in the order of decoding, which may be up to this far from the order of showing.
const LONGEST_REORDERING_SECONDS: f64 = 1.0;

/// One packet as ffprobe lists it. Times are in its track's ticks.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Packet {
    pub stream_index: usize,
    pts: Option<i64>,
    dts: Option<i64>,
    duration: i64,
    flags: Flags,
}

#[derive(Clone, Copy, Debug, Default)]
struct Flags {
    is_key: bool,
    /// An edit list cuts it away. It is there only because others need it to be decoded.
    is_hidden: bool,
}

impl<'de> Deserialize<'de> for Flags {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let letters = String::deserialize(deserializer)?;
        Ok(Self {
            is_key: letters.contains('K'),
            is_hidden: letters.contains('D'),
        })
    }
}

impl Packet {
    /// AVI stores only the order of decoding.
    fn time(&self) -> Option<i64> {
        self.pts.or(self.dts)
    }
}

/// Where an edit list hides part of a track.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hidden {
    Nowhere,
    AtStart,
    Elsewhere,
}

/// How a video's frames lie in time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Spacing {
    pub frames: u64,
    /// From the start of the first frame to the start of the last.
    pub span_seconds: f64,
    pub last_frame_seconds: f64,
}

/// One frame's place in time, in ticks. Frames sort by their start.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct FrameTime {
    start: i64,
    duration: i64,
}

/// The packets of one track, in the file's order.
pub struct TrackPackets {
    pub packets: Vec<Packet>,
    pub tick_seconds: f64,
}

impl TrackPackets {
    fn seconds(&self, ticks: i64) -> f64 {
        ticks as f64 * self.tick_seconds
    }

    pub fn hidden(&self) -> Hidden {
        let lead = self
            .packets
            .iter()
            .take_while(|packet| packet.flags.is_hidden)
            .count();
        let (start, rest) = self.packets.split_at(lead);
        let hidden_seconds = |packets: &[Packet]| {
            let hidden = packets.iter().filter(|packet| packet.flags.is_hidden);
            self.seconds(hidden.map(|packet| packet.duration).sum())
        };
        // Two parts of an edit list meet at packets that overlap, even if none is hidden whole.
        let overlaps = rest.windows(2).any(|pair| pair[1].time() <= pair[0].time());
        let is_hidden_inside = rest
            .windows(2)
            .any(|pair| pair[0].flags.is_hidden && !pair[1].flags.is_hidden);
        if overlaps || is_hidden_inside || hidden_seconds(rest) > LONGEST_WARM_UP_SECONDS {
            Hidden::Elsewhere
        } else if hidden_seconds(start) > LONGEST_WARM_UP_SECONDS {
            Hidden::AtStart
        } else {
            Hidden::Nowhere
        }
    }

    /// When the last packet is over.
    pub fn end_seconds(&self) -> Option<f64> {
        self.packets
            .iter()
            .filter_map(|packet| Some(packet.time()? + packet.duration))
            .max()
            .map(|end| self.seconds(end))
    }

    /// Whether the packets would drift from their times if they were played one after another.
    pub fn has_gaps(&self) -> bool {
        self.packets
            .windows(2)
            .any(|pair| self.is_gap_between(&pair[0], &pair[1]))
    }

    fn is_gap_between(&self, earlier: &Packet, later: &Packet) -> bool {
        let Some(earlier_time) = earlier.time() else {
            return false;
        };
        let Some(later_time) = later.time() else {
            return false;
        };
        let gap_ticks = later_time - earlier_time - earlier.duration;
        // Times that are rounded to ticks are off by one.
        gap_ticks > 1 && self.seconds(gap_ticks) > LONGEST_UNNOTICED_GAP_SECONDS
    }

    /// Whether a packet that is stored after the first key frame is shown before it, and so cannot be decoded.
    fn leads_key_frame(&self, packet: &Packet, key_time: Option<i64>) -> bool {
        let Some(time) = packet.pts else { return false };
        let Some(key_time) = key_time else {
            return false;
        };
        let ticks_between = key_time - time - 1;
        (0.0..LONGEST_REORDERING_SECONDS).contains(&self.seconds(ticks_between))
    }

    /// The packets that give a frame: those that are not hidden, from the first key frame's time on.
    fn shown(&self) -> impl Iterator<Item = &Packet> {
        let from_key = self
            .packets
            .iter()
            .skip_while(|packet| !packet.flags.is_key);
        let key_time = from_key.clone().next().and_then(|key| key.pts);
        from_key.filter(move |packet| {
            !packet.flags.is_hidden && !self.leads_key_frame(packet, key_time)
        })
    }

    pub fn frame_count(&self) -> u64 {
        self.shown().count() as u64
    }

    /// The spacing of the first `limit` frames. `None` if they have no times, or a clock that `may_jump` has jumped.
    pub fn spacing(&self, limit: Option<u64>, may_jump: bool) -> Option<Spacing> {
        let mut frames = Vec::new();
        for packet in self.shown() {
            frames.push(FrameTime {
                start: packet.time()?,
                duration: packet.duration,
            });
        }
        let is_jump = |pair: &[FrameTime]| {
            let step_seconds = self.seconds(pair[1].start - pair[0].start);
            !(-LONGEST_REORDERING_SECONDS..LONGEST_STEP_SECONDS).contains(&step_seconds)
        };
        if may_jump && frames.windows(2).any(is_jump) {
            return None;
        }
        frames.sort_unstable();
        if let Some(limit) = limit {
            frames.truncate(limit as usize);
        }
        let first = frames.first()?;
        let last = frames.last()?;
        Some(Spacing {
            frames: frames.len() as u64,
            span_seconds: self.seconds(last.start - first.start),
            last_frame_seconds: self.seconds(last.duration),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Packets of 20 ms, one after another: `K` is a key frame, `D` is hidden.
    fn track(letters: &str) -> TrackPackets {
        let packet = |(letter, index): (char, i64)| Packet {
            pts: Some(20 * index),
            duration: 20,
            flags: Flags {
                is_key: letter != '_',
                is_hidden: letter == 'D',
            },
            ..Packet::default()
        };
        TrackPackets {
            packets: letters.chars().zip(0..).map(packet).collect(),
            tick_seconds: 0.001,
        }
    }

    #[test]
    fn a_cut_is_told_from_an_encoders_warm_up() {
        assert_eq!(track("DDKKKKKD").hidden(), Hidden::Nowhere);
        assert_eq!(track("DDDDDKKK").hidden(), Hidden::AtStart);
        assert_eq!(track("KKKDKKKK").hidden(), Hidden::Elsewhere);
        assert_eq!(track("KKKDDDDD").hidden(), Hidden::Elsewhere);
    }

    #[test]
    fn only_packets_that_give_a_frame_are_counted() {
        assert_eq!(track("__K___K_").frame_count(), 6);
        assert_eq!(track("DD___K_").frame_count(), 5);
        let spacing = track("__K___K_").spacing(Some(3), false).unwrap();
        assert_eq!(
            spacing,
            Spacing {
                frames: 3,
                span_seconds: 0.04,
                last_frame_seconds: 0.02
            }
        );
    }
}
