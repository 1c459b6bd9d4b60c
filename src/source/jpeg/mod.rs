//! Decoding one JPEG frame into the planes that it was compressed from.

pub(super) mod marker;
mod restart;
pub(super) mod walk;

use std::cell::RefCell;

use rayon::prelude::*;
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::{bytestream::ZCursor, colorspace::ColorSpace, options::DecoderOptions};

use super::packet::Packets;
use super::{Next, Payload, Wanted};
use crate::frame::{Frame, Layout, Matrix, PixelFormat, PlaneShape, Range, Siting, Size};

/// Why a frame is damaged.
type Fault = String;

fn fault(error: impl std::fmt::Display) -> Fault {
    format!(
        "the JPEG frame does not decode: {}",
        error.to_string().trim().trim_matches('"')
    )
}

fn decoder(jpeg: &[u8], colours: ColorSpace) -> Result<JpegDecoder<ZCursor<&[u8]>>, Fault> {
    // Without strict mode a frame that lacks data decodes, with gray in the gap.
    let options = DecoderOptions::default()
        .set_strict_mode(true)
        .set_max_width(Size::MAX_SIDE)
        .set_max_height(Size::MAX_SIDE)
        .jpeg_set_out_colorspace(colours);
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(jpeg), options);
    decoder.decode_headers().map_err(fault)?;
    Ok(decoder)
}

/// Planar YUV or gray where the frame is stored so, and RGB for the rest.
fn layout(jpeg: &[u8]) -> Result<Layout, Fault> {
    let mut decoder = decoder(jpeg, ColorSpace::RGB)?;
    let (width, height) = decoder.dimensions().unwrap_or_default();
    let size = Size::new(width, height).map_err(fault)?;
    let colours = decoder.input_colorspace();
    let planes = decoder.raw_output().layout().unwrap_or_default();
    let factors = planes.map(|plane| {
        (
            plane.horizontal_sampling_factor,
            plane.vertical_sampling_factor,
        )
    });
    let [luma, blue, red, ..] = factors;
    let fits = |format: &PixelFormat| {
        let (across, down) = format.subsampling(1);
        let (blocks_across, blocks_down) = blue;
        blue == red && luma == (blocks_across * across, blocks_down * down)
    };
    let planar = [
        PixelFormat::Yuv420p,
        PixelFormat::Yuv422p,
        PixelFormat::Yuv444p,
    ]
    .into_iter()
    .find(fits);
    let format = match (colours, planar) {
        (Some(ColorSpace::Luma), _) => PixelFormat::Gray,
        (Some(ColorSpace::YCbCr), Some(format)) => format,
        _ => PixelFormat::Rgb24,
    };
    Ok(Layout {
        range: Range::Full,
        matrix: Matrix::Bt601,
        siting: Siting::Centre,
        ..Layout::untagged(size, format)
    })
}

/// A compressed frame as a source hands it on.
pub(super) fn wrap(jpeg: &[u8], packets: &Packets, wanted: &Wanted) -> Next {
    match layout(jpeg) {
        Ok(layout) => {
            let mut packet = packets.copy_of(jpeg);
            // Some cameras leave the marker out. The decoder tells whether all the blocks are there.
            if !jpeg.ends_with(&walk::END) {
                packet.append(&walk::END);
            }
            Payload::Jpeg(packet, wanted.retag(layout)).into()
        }
        Err(fault) => Next::Damaged(fault),
    }
}

/// Rows of one plane that a decoder fills.
struct Rows<'a> {
    shape: PlaneShape,
    bytes: &'a mut [u8],
}

impl Rows<'_> {
    /// Takes the first `count` rows off the front of `bytes`.
    fn split_off(&mut self, count: usize) -> Self {
        let shape = PlaneShape {
            rows: count,
            ..self.shape
        };
        let bytes = self
            .bytes
            .split_off_mut(..shape.stride_bytes * count)
            .expect("the parts' rows add up");
        Self { shape, bytes }
    }
}

fn decode_rows(jpeg: &[u8], format: PixelFormat, planes: Vec<Rows>) -> Result<(), Fault> {
    let shapes: Vec<PlaneShape> = planes.iter().map(|rows| rows.shape).collect();
    let mut planes: Vec<&mut [u8]> = planes.into_iter().map(|rows| rows.bytes).collect();
    if planes.len() > 1 {
        let strides: Vec<usize> = shapes.iter().map(|shape| shape.stride_bytes).collect();
        return decoder(jpeg, ColorSpace::YCbCr)?
            .raw_output()
            .decode_into_planes_strided(&mut planes, &strides)
            .map_err(fault);
    }
    let colours = if format == PixelFormat::Rgb24 {
        ColorSpace::RGB
    } else {
        ColorSpace::Luma
    };
    decoder(jpeg, colours)?
        .decode_into(&mut planes[0][..shapes[0].row_bytes * shapes[0].rows])
        .map_err(fault)?;
    shapes[0].spread_rows(planes[0]);
    Ok(())
}

/// As `decode`, with the chroma.
pub(super) fn decode_all_planes(
    jpeg: &[u8],
    frame: &mut Frame,
    threads: usize,
) -> Result<(), Fault> {
    decode(jpeg, frame, true, threads)
}

/// Decodes into a frame of the layout that the source gave. Without `chroma` only the first plane need be
/// filled. A frame with restart markers is shared among up to `threads` threads.
pub fn decode(jpeg: &[u8], frame: &mut Frame, chroma: bool, threads: usize) -> Result<(), Fault> {
    let Layout { format, size, .. } = frame.layout();
    // zune-jpeg's luma-only path loses its place when a unit has more than one block of each chroma.
    let factors = decoder(jpeg, ColorSpace::Luma)?
        .raw_output()
        .layout()
        .unwrap_or_default();
    let chroma_blocks = factors[1].horizontal_sampling_factor * factors[1].vertical_sampling_factor;
    let plane_count = if chroma || chroma_blocks > 1 { 3 } else { 1 };
    let planes: Vec<Rows> = frame
        .planes_mut()
        .take(plane_count)
        .map(|(shape, bytes)| Rows { shape, bytes })
        .collect();
    let parts = match restart::split(jpeg, threads) {
        Some(parts) if format != PixelFormat::Rgb24 => parts,
        _ => return decode_rows(jpeg, format, planes),
    };
    if parts.iter().map(|part| part.rows).sum::<usize>() != size.height {
        return Err(fault("its headers disagree"));
    }
    decode_in_parallel(jpeg, format, &parts, planes)
}

/// The rows of `parts` must add up to the frame's height.
fn decode_in_parallel(
    jpeg: &[u8],
    format: PixelFormat,
    parts: &[restart::Part],
    mut planes: Vec<Rows>,
) -> Result<(), Fault> {
    thread_local! {
        /// The JPEG of one part. Each thread keeps its buffer from frame to frame.
        static PIECE: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
    }
    let mut shares = Vec::with_capacity(parts.len());
    for part in parts {
        let mut share = Vec::with_capacity(planes.len());
        for (component, plane) in planes.iter_mut().enumerate() {
            let (_, down) = format.subsampling(component);
            share.push(plane.split_off(part.rows.div_ceil(down)));
        }
        shares.push(share);
    }
    parts.par_iter().zip(shares).try_for_each(|(part, share)| {
        PIECE.with_borrow_mut(|piece| {
            part.write(jpeg, piece);
            decode_rows(piece, format, share)
        })
    })
}
