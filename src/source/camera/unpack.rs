//! Copies a driver's buffers into frames: without padding, and with each plane and each field in its place.

use super::described::{Field, Format, Scan, StoredPlane};
use crate::frame::{Frame, Pool};

/// What one delivery from the driver came to.
pub enum Unpacked {
    Whole(Frame),
    /// Only one field; the frame is not complete yet.
    Half,
    /// The buffers end before the picture does.
    TooShort,
}

#[derive(Default)]
pub struct Unpacker {
    /// A frame that has its older field, and awaits the newer.
    half_filled: Option<Frame>,
}

impl Unpacker {
    /// `field` says which one the buffers hold, if the format sends them one by one.
    pub fn unpack(
        &mut self,
        buffers: &[&[u8]],
        field: Option<Field>,
        format: &Format,
        pool: &Pool,
    ) -> Unpacked {
        let is_older_field = matches!(format.scan, Scan::Alternate(older) if field == Some(older));
        let is_newer_field = matches!(format.scan, Scan::Alternate(_)) && !is_older_field;
        let mut frame = match self.half_filled.take() {
            Some(frame) if is_newer_field => frame,
            None if is_newer_field => return Unpacked::Half,
            _ => pool.take(format.layout),
        };
        if copy_planes(buffers, format, is_older_field, &mut frame).is_none() {
            return Unpacked::TooShort;
        }
        if is_older_field {
            self.half_filled = Some(frame);
            return Unpacked::Half;
        }
        Unpacked::Whole(frame)
    }

    /// Call this after a loss, so that fields of different frames are not joined.
    pub fn discard_half(&mut self) {
        self.half_filled = None;
    }
}

/// `None` if a buffer is too short.
fn copy_planes(
    buffers: &[&[u8]],
    format: &Format,
    is_older_field: bool,
    frame: &mut Frame,
) -> Option<()> {
    for ((shape, plane), &components) in frame.planes_mut().zip(format.layout.format.planes()) {
        let stored = format
            .planes
            .iter()
            .find(|stored| stored.components.contains(&components[0]))?;
        let buffer = buffers.get(stored.buffer)?;
        for (y, row) in plane
            .chunks_mut(shape.stride_bytes)
            .take(shape.rows)
            .enumerate()
        {
            let Some(stored_y) = stored_row(format.scan, is_older_field, y, shape.rows) else {
                continue;
            };
            let start = stored.start_bytes + stored_y * stored.stride_bytes;
            let stored_row = buffer.get(start..start + stored.row_bytes)?;
            copy_row(stored_row, stored, components, &mut row[..shape.row_bytes]);
        }
    }
    Some(())
}

/// Where the driver keeps row `y` of a plane of `rows` rows. `None` if it comes with the other field.
fn stored_row(scan: Scan, is_older_field: bool, y: usize, rows: usize) -> Option<usize> {
    let field = if y.is_multiple_of(2) {
        Field::Top
    } else {
        Field::Bottom
    };
    match scan {
        Scan::Progressive | Scan::Interleaved(_) => Some(y),
        Scan::Sequential(older) if field == older => Some(y / 2),
        Scan::Sequential(Field::Top) => Some(rows.div_ceil(2) + y / 2),
        Scan::Sequential(Field::Bottom) => Some(rows / 2 + y / 2),
        Scan::Alternate(older) => ((field == older) == is_older_field).then_some(y / 2),
    }
}

/// Fills a row that holds `components`: all that the stored plane has, or else just one of them.
fn copy_row(stored_row: &[u8], stored: &StoredPlane, components: &[usize], row: &mut [u8]) {
    if components == stored.components {
        row.copy_from_slice(stored_row);
        return;
    }
    let place = stored
        .components
        .iter()
        .take_while(|&&other| other != components[0])
        .count();
    for (sample, group) in row
        .iter_mut()
        .zip(stored_row.chunks_exact(stored.components.len()))
    {
        *sample = group[place];
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::frame::{Memory, Size};

    /// The frame's samples, if the delivery completes one.
    fn deliver(
        unpacker: &mut Unpacker,
        buffers: &[&[u8]],
        field: Option<Field>,
        format: &Format,
    ) -> Option<Vec<u8>> {
        match unpacker.unpack(buffers, field, format, &Pool::new(&Memory::default())) {
            Unpacked::Whole(frame) => Some(frame.to_vec()),
            Unpacked::Half | Unpacked::TooShort => None,
        }
    }

    fn unpack(buffers: &[&[u8]], format: &Format) -> Option<Vec<u8>> {
        deliver(&mut Unpacker::default(), buffers, None, format)
    }

    #[test]
    fn padded_rows_give_the_same_frame() {
        let cases = [
            (b"YUYV", vec![(1280, 1344, 4)]),
            (b"NV12", vec![(640, 704, 4), (640, 704, 2)]),
            (b"YU12", vec![(640, 704, 4), (320, 352, 2), (320, 352, 2)]),
        ];
        let mut random = fastrand::Rng::with_seed(1);
        for (code, planes) in cases {
            let mut tight = Vec::<u8>::new();
            let mut padded = Vec::new();
            for &(row_bytes, stride_bytes, rows) in &planes {
                for _ in 0..rows {
                    let row: Vec<u8> = (0..stride_bytes).map(|_| random.u8(..)).collect();
                    tight.extend(&row[..row_bytes]);
                    padded.extend(row);
                }
            }
            let format = Format::described(
                code,
                Size {
                    width: 640,
                    height: 4,
                },
                &[planes[0].1],
                Scan::Progressive,
            );
            assert_eq!(unpack(&[&padded], &format), Some(tight));
            assert_eq!(unpack(&[&padded[..padded.len() - 100]], &format), None);
        }
    }

    /// Letters are luma, digits are U, brackets are V, and dots are padding.
    #[test]
    fn planes_are_found_in_any_buffer_and_order() {
        let cases = [
            (
                b"NM12",
                &[6, 5][..],
                &["abcd..efgh..", "1(2)."][..],
                "abcdefgh1(2)",
            ),
            (
                b"YM12",
                &[5, 4, 3],
                &["abcd.efgh.", "12..", "()."],
                "abcdefgh12()",
            ),
            (
                b"YM21",
                &[4, 2, 2],
                &["abcdefgh", "()", "12"],
                "abcdefgh12()",
            ),
            (b"YV12", &[6], &["abcd..efgh..().12."], "abcdefgh12()"),
            (b"NV21", &[4], &["abcdefgh(1)2"], "abcdefgh12()"),
            (
                b"NM16",
                &[4, 6],
                &["abcdefgh", "1(2)..3[4].."],
                "abcdefgh1234()[]",
            ),
            (b"NV61", &[4], &["abcdefgh(1)2[3]4"], "abcdefgh1234()[]"),
            (
                b"NV24",
                &[5],
                &["abcd.efgh.1(2)3[4]..5{6}7<8>.."],
                "abcdefgh12345678()[]{}<>",
            ),
        ];
        for (code, strides_bytes, buffers, expected) in cases {
            let format = Format::described(
                code,
                Size {
                    width: 4,
                    height: 2,
                },
                strides_bytes,
                Scan::Progressive,
            );
            let buffers: Vec<&[u8]> = buffers.iter().map(|buffer| buffer.as_bytes()).collect();
            assert_eq!(
                unpack(&buffers, &format),
                Some(expected.into()),
                "{expected}"
            );
            assert_eq!(unpack(&buffers[..buffers.len() - 1], &format), None);
        }
    }

    #[test]
    fn fields_that_follow_each_other_are_woven() {
        for (older, stored) in [(Field::Top, "acebd"), (Field::Bottom, "bdace")] {
            let format = Format::described(
                b"GREY",
                Size {
                    width: 1,
                    height: 5,
                },
                &[1],
                Scan::Sequential(older),
            );
            assert_eq!(unpack(&[stored.as_bytes()], &format), Some("abcde".into()));
        }
    }

    #[test]
    fn fields_that_come_one_by_one_are_paired_in_order() {
        let format = Format::described(
            b"GREY",
            Size {
                width: 1,
                height: 2,
            },
            &[1],
            Scan::Alternate(Field::Bottom),
        );
        let mut unpacker = Unpacker::default();
        let deliveries = [
            (Field::Top, "xx", None),
            (Field::Bottom, "yy", None),
            (Field::Bottom, "bd", None),
            (Field::Top, "ac", Some("abcd")),
            (Field::Top, "zz", None),
            (Field::Bottom, "yy", None),
        ];
        for (field, stored, expected) in deliveries {
            let frame = deliver(&mut unpacker, &[stored.as_bytes()], Some(field), &format);
            assert_eq!(frame, expected.map(Vec::from));
        }
        unpacker.discard_half();
        assert_eq!(
            deliver(&mut unpacker, &[b"ac"], Some(Field::Top), &format),
            None
        );
    }
}
