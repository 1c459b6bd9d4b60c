//! Writes NUT in its plainest form: every frame spells out its time and its length.

use std::time::Duration;

use crc::{Algorithm, CRC_32_CKSUM, Crc};

use super::*;
use crate::frame::{Layout, Rate};

const PTS_BITS: u64 = 7;
const CRC: Crc<u32> = Crc::<u32>::new(&Algorithm {
    xorout: 0,
    ..CRC_32_CKSUM
});

fn numbers(values: &[u64]) -> Vec<u8> {
    let digits = |&value: &u64| {
        (0..=value.max(1).ilog2() / 7)
            .rev()
            .map(move |place| (value >> (7 * place)) as u8 & 0x7f | u8::from(place > 0) << 7)
    };
    values.iter().flat_map(digits).collect()
}

fn string(bytes: &[u8]) -> Vec<u8> {
    [&numbers(&[bytes.len() as u64]), bytes].concat()
}

fn checked(bytes: Vec<u8>) -> Vec<u8> {
    [&bytes[..], &CRC.checksum(&bytes).to_be_bytes()].concat()
}

/// A packet short enough to need no checksum of its header.
fn packet(kind: u64, body: &[Vec<u8>]) -> Vec<u8> {
    [kind.to_be_bytes().into(), string(&checked(body.concat()))].concat()
}

pub struct Writer {
    /// Empty once it has been given out.
    header: Vec<u8>,
    frame_bytes: u64,
    pub ticks_per_second: u64,
    /// The earliest time that the next frame may have.
    next_pts: u64,
}

impl Writer {
    /// `layout` has one of `FORMATS`.
    pub fn new(layout: Layout, rate: Rate) -> Self {
        let (frames, seconds) = rate.fraction();
        // Fine enough for uneven times, and exact for even ones.
        let ticks_per_second = 90_000u64.next_multiple_of(frames.into());
        let tag = FORMATS
            .iter()
            .find(|(format, _)| *format == layout.format)
            .expect("the caller chose from them")
            .1;
        let (
            Layout {
                size,
                pixel_aspect: (across, down),
                ..
            },
            text,
        ) = (layout, 2);
        let main = [
            numbers(&[3, 1, 32767, 1, 1, ticks_per_second]),
            numbers(&[CODED, 6, 0, 1, 0, 0, 0, 255]),
            numbers(&[0]),
        ];
        let shape = [
            size.width as u64,
            size.height as u64,
            across.into(),
            down.into(),
            0,
        ];
        let stream = [
            numbers(&[0, 0]),
            string(tag),
            numbers(&[0, PTS_BITS, ticks_per_second, 0, 0, 0]),
            numbers(&shape),
        ];
        let info = [
            numbers(&[1, 0, 0, 0, 1]),
            string(b"r_frame_rate"),
            numbers(&[text]),
            string(format!("{frames}/{seconds}").as_bytes()),
        ];
        let header = [
            MAGIC.into(),
            packet(MAIN, &main),
            packet(STREAM, &stream),
            packet(INFO, &info),
        ]
        .concat();
        Self {
            header,
            frame_bytes: layout.frame_bytes() as u64,
            ticks_per_second,
            next_pts: 0,
        }
    }

    /// What goes before the samples of the frame at `time`.
    pub fn frame_prefix(&mut self, time: Duration) -> Vec<u8> {
        let pts = (time.as_secs_f64() * self.ticks_per_second as f64).round() as u64;
        // Muxers refuse a frame that is not later than the one before.
        let pts = pts.max(self.next_pts);
        self.next_pts = pts + 1;
        let frame = numbers(&[
            0,
            KEY | CODED_PTS | SIZE_MSB | CHECKSUM,
            pts + (1 << PTS_BITS),
            self.frame_bytes,
        ]);
        [
            std::mem::take(&mut self.header),
            packet(SYNC, &[numbers(&[pts, 0])]),
            checked(frame),
        ]
        .concat()
    }
}
