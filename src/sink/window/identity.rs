//! The window's class and icon under X11, by which desktops tell it from others. minifb sets neither.

use std::error::Error;
use std::io::Cursor;

use x11rb::protocol::xproto::{AtomEnum, ConnectionExt as _, PropMode};
use x11rb::wrapper::ConnectionExt as _;

/// The class under X11 and the application's id under Wayland. Desktops look for `softlens.desktop` by it.
pub const NAME: &str = "softlens";
/// Eight-bit RGBA.
const ICON: &[u8] = include_bytes!("../../../config/softlens.png");

/// The icon as `_NET_WM_ICON` holds it: the width, the height, and then ARGB pixels.
fn icon() -> Result<Vec<u32>, png::DecodingError> {
    let mut reader = png::Decoder::new(Cursor::new(ICON)).read_info()?;
    let mut rgba = vec![0; reader.output_buffer_size().unwrap_or(0)];
    let picture = reader.next_frame(&mut rgba)?;
    let pixels = rgba
        .as_chunks()
        .0
        .iter()
        .map(|&[red, green, blue, alpha]| u32::from_be_bytes([alpha, red, green, blue]));
    Ok([picture.width, picture.height]
        .into_iter()
        .chain(pixels)
        .collect())
}

pub fn announce(window: u32) -> Result<(), Box<dyn Error>> {
    let (connection, _) = x11rb::connect(None)?;
    // The instance's name and the class's, each ended by a zero.
    let class = format!("{NAME}\0{NAME}\0");
    connection.change_property8(
        PropMode::REPLACE,
        window,
        AtomEnum::WM_CLASS,
        AtomEnum::STRING,
        class.as_bytes(),
    )?;
    let property = connection
        .intern_atom(false, b"_NET_WM_ICON")?
        .reply()?
        .atom;
    connection
        .change_property32(
            PropMode::REPLACE,
            window,
            property,
            AtomEnum::CARDINAL,
            &icon()?,
        )?
        .check()?;
    Ok(())
}
