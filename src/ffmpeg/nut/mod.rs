//! As much of the NUT container as raw video on a pipe needs.

mod frame_codes;
mod read;
mod values;
mod write;

pub use read::Reader;
pub use write::Writer;

use crate::frame::PixelFormat;

const MAGIC: &[u8; 25] = b"nut/multimedia container\0";

const VERSION: u64 = 3;

/// The eight bytes that each kind of packet starts with. Frames are not packets.
mod start_code {
    pub const MAIN: u64 = 0x4e4d_7a56_1f5f_04ad;
    pub const STREAM: u64 = 0x4e53_1140_5bf2_f9db;
    pub const SYNC: u64 = 0x4e4b_e4ad_eeca_4569;
    pub const INFO: u64 = 0x4e49_ab68_b596_ba78;
    /// All start codes begin with this, and no frame does.
    pub const FIRST_BYTE: u8 = b'N';
}

/// A frame's flags. All but the first say that its header has the field of that name.
mod flag {
    pub const KEY: u64 = 1;
    pub const CODED_PTS: u64 = 8;
    pub const STREAM_ID: u64 = 16;
    pub const SIZE_MSB: u64 = 32;
    pub const CHECKSUM: u64 = 64;
    pub const RESERVED: u64 = 128;
    pub const HEADER_INDEX: u64 = 1024;
    pub const MATCH_TIME: u64 = 2048;
    pub const CODED_FLAGS: u64 = 4096;
}

/// The type of an info packet's value that is text: -1, coded as a signed number.
const TEXT_TYPE: u64 = 2;
const RATE_KEY: &[u8] = b"r_frame_rate";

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
        let rate = Rate::new(30000, 1001).unwrap();
        let times = [0, 40, 41, 90_000_000].map(Duration::from_millis);
        let mut writer = Writer::new(layout, rate);
        let mut bytes = Vec::new();
        for time in times {
            bytes.extend(writer.frame_prefix(time));
            bytes.extend(b"abc");
        }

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
        assert_eq!(reader.rate, Some(rate));
        assert_eq!(reader.layout(0).unwrap(), layout);
    }
}
