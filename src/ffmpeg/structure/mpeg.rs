//! MPEG's program streams (MPG and VOB) and transport streams (TS and MTS).

use std::io;

use super::{Scanner, Structure, unclear_if_more_follows};

/// The start code of a pack header. All higher codes start a packet that states its length.
pub const PACK_CODE: u8 = 0xba;
/// The top two bits of the byte after `PACK_CODE`, in MPEG-2.
const MPEG2_MARKER: u8 = 0b01;
/// What follows that byte in a pack header.
const MPEG1_PACK_REST_BYTES: u64 = 7;
const MPEG2_PACK_REST_BYTES: usize = 9;
const PADDING_LENGTH_MASK: u8 = 7;

/// The first byte of each packet of a transport stream.
pub const SYNC_BYTE: u8 = 0x47;
const PACKET_BYTES: u64 = 188;
/// Camcorders put a time before each packet.
pub const CAMCORDER_PREFIX_BYTES: u64 = 4;
/// Fewer packets in a row may be chance, in some other kind of file.
const CONVINCING_PACKETS: u64 = 4;

pub fn examine_program_stream(scanner: &mut Scanner) -> io::Result<Structure> {
    while let Some([0, 0, 1, code @ PACK_CODE..=0xff]) = scanner.optional_bytes() {
        if code == PACK_CODE {
            skip_pack_header(scanner)?;
        } else {
            let body_bytes = scanner.big_endian(2)?;
            scanner.skip(body_bytes)?;
        }
    }
    unclear_if_more_follows(scanner)
}

fn skip_pack_header(scanner: &mut Scanner) -> io::Result<()> {
    let first = scanner.byte()?;
    if first >> 6 != MPEG2_MARKER {
        return scanner.skip(MPEG1_PACK_REST_BYTES);
    }
    let [.., last] = scanner.bytes::<MPEG2_PACK_REST_BYTES>()?;
    scanner.skip(u64::from(last & PADDING_LENGTH_MASK))
}

/// `prefix_bytes` come before each packet.
pub fn examine_transport_stream(scanner: &mut Scanner, prefix_bytes: u64) -> io::Result<Structure> {
    for _ in 0..CONVINCING_PACKETS {
        let is_packet = skip_packet(scanner, prefix_bytes).unwrap_or(false);
        if !is_packet {
            return Ok(Structure::Whole);
        }
    }
    while skip_packet(scanner, prefix_bytes)? {}
    unclear_if_more_follows(scanner)
}

/// Gives whether there was a packet to skip.
fn skip_packet(scanner: &mut Scanner, prefix_bytes: u64) -> io::Result<bool> {
    if !scanner.has_more()? {
        return Ok(false);
    }
    scanner.skip(prefix_bytes)?;
    if scanner.byte()? != SYNC_BYTE {
        return Ok(false);
    }
    scanner.skip(PACKET_BYTES - 1)?;
    Ok(true)
}
