//! As much of the NUT container as raw video on a pipe needs.

mod read;
mod write;

pub use read::Reader;
pub use write::Writer;

use crate::frame::PixelFormat;

const MAGIC: &[u8; 25] = b"nut/multimedia container\0";

const MAIN: u64 = 0x4e4d_7a56_1f5f_04ad;
const STREAM: u64 = 0x4e53_1140_5bf2_f9db;
const SYNC: u64 = 0x4e4b_e4ad_eeca_4569;
const INFO: u64 = 0x4e49_ab68_b596_ba78;

const KEY: u64 = 1;
const CODED_PTS: u64 = 8;
const STREAM_ID: u64 = 16;
const SIZE_MSB: u64 = 32;
const CHECKSUM: u64 = 64;
const RESERVED: u64 = 128;
const HEADER_INDEX: u64 = 1024;
const MATCH_TIME: u64 = 2048;
const CODED: u64 = 4096;

/// The formats that travel, with ffmpeg's tags for them.
pub const FORMATS: [(PixelFormat, &[u8; 4]); 6] = [
    (PixelFormat::Yuv420p, b"I420"),
    (PixelFormat::Yuv422p, b"Y42B"),
    (PixelFormat::Yuv444p, b"444P"),
    (PixelFormat::Gray, b"Y800"),
    (PixelFormat::Rgb24, b"RGB\x18"),
    (PixelFormat::Rgba, b"RGBA"),
];

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::frame::{Layout, Rate, Size};

    #[test]
    fn what_is_written_reads_back() {
        let layout = Layout {
            pixel_aspect: (4, 3),
            ..Layout::untagged(
                Size {
                    width: 3,
                    height: 1,
                },
                PixelFormat::Gray,
            )
        };
        let (rate, times) = (
            Rate::new(30000, 1001).unwrap(),
            [0, 40, 41, 90_000_000].map(Duration::from_millis),
        );
        let mut writer = Writer::new(layout, rate);
        let bytes: Vec<u8> = times
            .iter()
            .flat_map(|&time| [writer.frame_prefix(time), b"abc".into()].concat())
            .collect();
        let mut input = &bytes[..];
        let mut reader = Reader::default();
        reader.read_header(&mut input).unwrap();
        for time in times {
            assert_eq!(
                reader.next_frame(&mut input).unwrap(),
                Some(read::FrameHeader {
                    stream: 0,
                    time,
                    bytes: 3
                })
            );
            assert_eq!(input.split_off(..3).unwrap(), b"abc");
        }
        assert_eq!(reader.next_frame(&mut input).unwrap(), None);
        assert_eq!(
            (reader.rate, reader.layout(0).unwrap()),
            (Some(rate), layout)
        );
    }
}
