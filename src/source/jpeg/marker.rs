//! JPEG's markers, under their names in ITU-T T.81. A marker is `PREFIX` and then one of these codes.

pub const PREFIX: u8 = 0xff;
/// The size of a marker.
pub const BYTES: usize = 2;
/// The size of a segment's length, which follows its marker and counts itself.
pub const LENGTH_BYTES: usize = 2;

/// Not a marker: it says that the `PREFIX` before it is compressed data.
pub const STUFFED: u8 = 0x00;
/// A marker for private use, which has no segment.
pub const TEM: u8 = 0x01;
/// The start of a baseline frame.
pub const SOF0: u8 = 0xc0;
/// The start of a progressive frame.
pub const SOF2: u8 = 0xc2;
/// Huffman tables.
pub const DHT: u8 = 0xc4;
/// The last kind of frame.
pub const SOF15: u8 = 0xcf;
/// The first and the last of the restart markers, which are used in turn.
pub const RST0: u8 = 0xd0;
pub const RST7: u8 = 0xd7;
/// The start and the end of an image.
pub const SOI: u8 = 0xd8;
pub const EOI: u8 = 0xd9;
/// The start of a scan.
pub const SOS: u8 = 0xda;
/// Quantisation tables.
pub const DQT: u8 = 0xdb;
/// The restart interval.
pub const DRI: u8 = 0xdd;
/// Segments for applications.
pub const APP0: u8 = 0xe0;
pub const APP1: u8 = 0xe1;
pub const APP2: u8 = 0xe2;
pub const APP15: u8 = 0xef;
/// A comment. It has the highest code.
pub const COM: u8 = 0xfe;

/// The size of a segment's body, from the two bytes of its length.
pub fn body_bytes(length: [u8; LENGTH_BYTES]) -> usize {
    usize::from(u16::from_be_bytes(length)).saturating_sub(LENGTH_BYTES)
}
