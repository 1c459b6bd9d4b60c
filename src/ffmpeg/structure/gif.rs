//! GIF: a header, and then pictures and extensions, whose data comes in short blocks.

use std::io;

use super::{Scanner, Structure};

/// The signature and the description of the screen.
const HEADER_BYTES: usize = 13;
const EXTENSION: u8 = 0x21;
const EXTENSION_LABEL_BYTES: u64 = 1;
const PICTURE: u8 = 0x2c;
const PICTURE_HEADER_BYTES: usize = 9;
const CODE_SIZE_BYTES: u64 = 1;
const HAS_PALETTE_FLAG: u8 = 0x80;
const PALETTE_SIZE_MASK: u8 = 7;
const COLOUR_BYTES: u64 = 3;

pub fn examine(scanner: &mut Scanner) -> io::Result<Structure> {
    let [.., flags, _background, _aspect] = scanner.bytes::<HEADER_BYTES>()?;
    scanner.skip(palette_bytes(flags))?;
    loop {
        match scanner.optional_bytes() {
            Some([EXTENSION]) => scanner.skip(EXTENSION_LABEL_BYTES)?,
            Some([PICTURE]) => {
                let [.., flags] = scanner.bytes::<PICTURE_HEADER_BYTES>()?;
                scanner.skip(palette_bytes(flags) + CODE_SIZE_BYTES)?;
            }
            _ => return Ok(Structure::Whole),
        }
        skip_blocks(scanner)?;
    }
}

fn palette_bytes(flags: u8) -> u64 {
    if flags & HAS_PALETTE_FLAG == 0 {
        return 0;
    }
    let colours = 2 << (flags & PALETTE_SIZE_MASK);
    colours * COLOUR_BYTES
}

/// Each block starts with its length, and an empty one is the last.
fn skip_blocks(scanner: &mut Scanner) -> io::Result<()> {
    loop {
        let length = scanner.byte()?;
        if length == 0 {
            return Ok(());
        }
        scanner.skip(length.into())?;
    }
}
