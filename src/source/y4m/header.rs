//! The first line of a Y4M stream, which says what its frames hold.

use super::MAGIC;
use crate::error::{Error, Result};
use crate::frame::{Fields, Layout, Matrix, PixelFormat, Rate, Siting, Size};

/// How Y4M writes a ratio that is not known.
const UNKNOWN_RATIO: (u32, u32) = (0, 0);

/// How stored samples differ from those of the frame that is made of them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Storage {
    Plain,
    /// Two bytes a sample, of which so many bits are used.
    Deep(u32),
    /// Chroma at a quarter of the width, read as 4:2:2.
    Quarter,
    /// A fourth plane, which is skipped.
    Alpha,
}

#[derive(Debug, PartialEq)]
pub struct Header {
    pub layout: Layout,
    pub rate: Option<Rate>,
    pub storage: Storage,
}

pub fn malformed(cause: impl std::fmt::Display) -> Error {
    Error::new(format!("malformed Y4M header: {cause}"))
        .remedy("a good one reads: YUV4MPEG2 W1280 H720 F30:1 C420jpeg")
}

/// What the C tag says.
struct ColourSpace {
    format: PixelFormat,
    storage: Storage,
    siting: Option<Siting>,
}

impl ColourSpace {
    /// `tag` is a family and a variant, as in "420mpeg2" and "444p10".
    fn parse(tag: &str) -> Option<Self> {
        const FAMILIES: [(&str, PixelFormat); 5] = [
            ("mono", PixelFormat::Gray),
            ("420", PixelFormat::Yuv420p),
            ("422", PixelFormat::Yuv422p),
            ("411", PixelFormat::Yuv422p),
            ("444", PixelFormat::Yuv444p),
        ];
        let (family, format) = FAMILIES
            .into_iter()
            .find(|(name, _)| tag.starts_with(name))?;
        let variant = &tag[family.len()..];
        let mut space = Self {
            format,
            storage: Storage::Plain,
            siting: None,
        };
        match (family, variant) {
            ("411", "") => space.storage = Storage::Quarter,
            ("411", _) => return None,
            ("444", "alpha") => space.storage = Storage::Alpha,
            (_, "" | "p" | "jpeg" | "8" | "p8") => {}
            ("420", "mpeg2") => space.siting = Some(Siting::Left),
            ("420", "paldv") => space.siting = Some(Siting::TopLeft),
            _ => match variant.trim_start_matches('p').parse() {
                Ok(bits @ 9..=16) => space.storage = Storage::Deep(bits),
                _ => return None,
            },
        }
        Some(space)
    }
}

/// The words of the header after `MAGIC`. Each is a name with its value joined on.
struct Tags<'a>(&'a str);

impl Tags<'_> {
    /// The value of the last tag of that name.
    fn get(&self, name: &str) -> Option<&str> {
        self.0
            .split_ascii_whitespace()
            .rev()
            .find_map(|tag| tag.strip_prefix(name))
    }

    fn pixels(&self, name: &str) -> Result<usize> {
        let text = self
            .get(name)
            .ok_or_else(|| malformed(format!("it has no {name} tag")))?;
        text.parse()
            .map_err(|_| malformed(format!("{name}{text} is not a number of pixels")))
    }

    fn ratio(&self, name: &str) -> Result<(u32, u32)> {
        let Some(text) = self.get(name) else {
            return Ok(UNKNOWN_RATIO);
        };
        let (numerator, denominator) = text.split_once(':').unwrap_or((text, "1"));
        match (numerator.parse(), denominator.parse()) {
            (Ok(numerator), Ok(denominator)) => Ok((numerator, denominator)),
            _ => Err(malformed(format!("{name}{text} is not a ratio"))),
        }
    }

    fn colour_space(&self) -> Result<ColourSpace> {
        // Old tools name the subsampling only in XYSCSS.
        let name = self
            .get("C")
            .or(self.get("XYSCSS="))
            .unwrap_or("420")
            .to_lowercase();
        ColourSpace::parse(&name).ok_or_else(|| {
            malformed(format!("the colour space C{name} is unknown"))
                .remedy("softlens reads mono, 411, 420, 422 and 444")
        })
    }

    fn fields(&self) -> Fields {
        match self.get("I") {
            Some("t") => Fields::TopFirst,
            Some("b") => Fields::BottomFirst,
            _ => Fields::Progressive,
        }
    }

    fn pixel_aspect(&self) -> Result<(u32, u32)> {
        Ok(match self.ratio("A")? {
            (0, _) | (_, 0) => UNKNOWN_RATIO,
            aspect => aspect,
        })
    }
}

impl Header {
    pub fn parse(line: &[u8]) -> Result<Self> {
        let Some(rest) = line.strip_prefix(MAGIC) else {
            return Err(malformed("it does not start with YUV4MPEG2"));
        };
        let text = String::from_utf8_lossy(rest);
        let tags = Tags(&text);
        let size = Size::new(tags.pixels("W")?, tags.pixels("H")?)?;
        let space = tags.colour_space()?;
        let range = tags.get("XCOLORRANGE=").and_then(|text| text.parse().ok());
        let matrix = tags.get(Matrix::Y4M_TAG).and_then(Matrix::from_number);
        let plain = Layout::untagged(size, space.format);
        let layout = Layout {
            range: range.unwrap_or(plain.range),
            matrix: matrix.unwrap_or(plain.matrix),
            siting: space.siting.unwrap_or(plain.siting),
            fields: tags.fields(),
            pixel_aspect: tags.pixel_aspect()?,
            ..plain
        };
        let (frames, seconds) = tags.ratio("F")?;
        Ok(Self {
            layout,
            rate: Rate::new(frames, seconds),
            storage: space.storage,
        })
    }

    /// The stored bytes in one row of a plane that is `row_bytes` wide in the frame.
    pub fn stored_row_bytes(&self, plane: usize, row_bytes: usize) -> usize {
        match self.storage {
            Storage::Deep(_) => 2 * row_bytes,
            Storage::Quarter if plane > 0 => row_bytes.div_ceil(2),
            _ => row_bytes,
        }
    }

    pub fn skipped_bytes(&self) -> usize {
        if self.storage == Storage::Alpha {
            self.layout.size.pixels()
        } else {
            0
        }
    }

    pub fn stored_bytes(&self) -> usize {
        let planes = self.layout.planes().enumerate();
        planes
            .map(|(plane, shape)| self.stored_row_bytes(plane, shape.row_bytes) * shape.rows)
            .sum::<usize>()
            + self.skipped_bytes()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::frame::Range;

    #[test]
    fn tags_come_in_any_order_and_unknown_ones_are_skipped() {
        let header = Header::parse(
            b"YUV4MPEG2 C420mpeg2  Zz XFOO=1 F30000:1001 H3 It A4:3 W5 XCOLORRANGE=FULL\r\n",
        )
        .unwrap();
        let Layout {
            size,
            range,
            siting,
            fields,
            pixel_aspect,
            ..
        } = header.layout;
        assert_eq!(
            (size.width, size.height, header.rate),
            (5, 3, Rate::new(30000, 1001))
        );
        assert_eq!(
            (range, siting, fields, pixel_aspect),
            (Range::Full, Siting::Left, Fields::TopFirst, (4, 3))
        );
        assert_eq!(header.stored_bytes(), 15 + 2 * 6);
    }
}
