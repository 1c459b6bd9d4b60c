//! PNG pictures: the last frame, or with `%d` in the name every frame.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use png::{ColorType, Compression, Encoder, PixelDimensions, Unit};

use super::{Flow, Opening, Output, Role, Setup, Sink, Target};
use crate::error::{Error, Result};
use crate::frame::{Frame, Layout, Model, PixelFormat, Range};

/// The layout in which a picture is saved.
pub fn layout(picture: Layout, format: Option<PixelFormat>) -> Layout {
    let natural = match (picture.format.model(), picture.format.components()) {
        (Model::Gray, _) => PixelFormat::Gray,
        (_, 4) => PixelFormat::Rgba,
        _ => PixelFormat::Rgb24,
    };
    Layout {
        range: Range::Full,
        ..picture.with_format(format.unwrap_or(natural))
    }
}

/// The file for a frame that has a layout from `layout`.
pub fn encode(frame: &Frame) -> std::io::Result<Vec<u8>> {
    let Layout {
        size,
        format,
        pixel_aspect: (across, down),
        ..
    } = frame.layout();
    let mut file = Vec::new();
    let mut encoder = Encoder::new(&mut file, size.width as u32, size.height as u32);
    encoder.set_compression(Compression::Fast);
    encoder.set_color(match format {
        PixelFormat::Gray => ColorType::Grayscale,
        PixelFormat::Rgba => ColorType::Rgba,
        _ => ColorType::Rgb,
    });
    if across != down {
        // With no unit, ffmpeg and the players built on it read these as the pixel's width and height.
        encoder.set_pixel_dims(Some(PixelDimensions {
            xppu: across,
            yppu: down,
            unit: Unit::Unspecified,
        }));
    }
    let mut writer = encoder.write_header()?;
    match &frame.pieces().collect::<Vec<_>>()[..] {
        [whole] => writer.write_image_data(whole)?,
        _ => writer.write_image_data(&frame.to_vec())?,
    }
    writer.finish()?;
    Ok(file)
}

pub fn save(frame: &Frame, target: &Target, complete: bool) -> Result<()> {
    let file = encode(frame).map_err(|error| Error::io("encode the picture", error))?;
    target.write_at_once(&file)?;
    target.commit(complete)
}

/// A name with `%d` or `%04d` in it.
struct Series {
    folder: PathBuf,
    before: String,
    digits: usize,
    after: String,
    overwrite: bool,
    written: u64,
}

impl Series {
    fn parse(path: &Path, overwrite: bool) -> Option<Self> {
        let (before, rest) = path.file_name()?.to_str()?.rsplit_once('%')?;
        let (digits, after) = rest.split_once('d')?;
        let digits = if digits.is_empty() {
            0
        } else {
            digits.parse::<u8>().ok()?.into()
        };
        Some(Self {
            folder: path.parent()?.into(),
            before: before.into(),
            digits,
            after: after.into(),
            overwrite,
            written: 0,
        })
    }

    fn path(&self, number: u64) -> PathBuf {
        self.folder.join(format!(
            "{}{number:0width$}{}",
            self.before,
            self.after,
            width = self.digits
        ))
    }

    /// The number in a file's name, if the name is of this series.
    fn number_of(&self, name: &OsStr) -> Option<u64> {
        let digits = name
            .to_str()?
            .strip_prefix(&self.before)?
            .strip_suffix(&self.after)?;
        digits.parse().ok()
    }

    /// The first file, and every one that exists already.
    fn numbers_to_check(&self) -> BTreeSet<u64> {
        let mut numbers = BTreeSet::from([1]);
        // The folder is empty for a bare name.
        let Ok(entries) = std::fs::read_dir(Path::new(".").join(&self.folder)) else {
            return numbers;
        };
        for entry in entries.flatten() {
            if let Some(number) = self.number_of(&entry.file_name())
                && number > 0
            {
                numbers.insert(number);
            }
        }
        numbers
    }
}

impl Sink for Series {
    fn stand_by(&mut self, _: &Arc<Frame>, _: Duration) -> Result<Flow> {
        Ok(Flow::Open)
    }

    fn write(&mut self, frame: &Arc<Frame>, _: Duration) -> Result<Flow> {
        self.written += 1;
        let target = Target::at(&self.path(self.written), self.overwrite)?;
        save(frame, &target, true)?;
        Ok(Flow::Open)
    }

    fn finish(self: Box<Self>, complete: bool) -> Result<()> {
        if complete && self.written == 0 {
            return Err(super::no_frame(self.path(1).display()));
        }
        Ok(())
    }
}

/// Keeps the latest frame, and saves it at the end.
struct LastFrame {
    target: Target,
    frame: Option<Arc<Frame>>,
}

impl Sink for LastFrame {
    fn stand_by(&mut self, _: &Arc<Frame>, _: Duration) -> Result<Flow> {
        Ok(Flow::Open)
    }

    fn write(&mut self, frame: &Arc<Frame>, _: Duration) -> Result<Flow> {
        self.frame = Some(frame.clone());
        Ok(Flow::Open)
    }

    fn finish(self: Box<Self>, complete: bool) -> Result<()> {
        match &self.frame {
            Some(frame) => save(frame, &self.target, complete),
            None if complete => Err(super::no_frame(self.target.path().display())),
            None => Ok(()),
        }
    }
}

pub fn output(name: String, path: &Path, setup: &mut Setup) -> Result<Output> {
    let format = setup.format;
    if let Some(format) = format
        && !matches!(
            format,
            PixelFormat::Gray | PixelFormat::Rgb24 | PixelFormat::Rgba
        )
    {
        return Err(
            Error::usage(format!("PNG cannot hold {format}")).remedy("choose gray, rgb24 or rgba")
        );
    }
    let sink: Box<dyn Sink + Send> = match Series::parse(path, setup.overwrite) {
        Some(series) => {
            for number in series.numbers_to_check() {
                Target::check(Some(&series.path(number)), setup)?;
            }
            Box::new(series)
        }
        None => Box::new(LastFrame {
            target: Target::check(Some(path), setup)?,
            frame: None,
        }),
    };
    let shown = name.clone();
    let open = move |opening: Opening| -> Result<Box<dyn Sink>> {
        opening.origin.name_tracks_left_out_of(&name);
        Ok(sink)
    };
    Ok(Output::new(
        shown,
        Role::Stream,
        move |picture, _| Ok(layout(picture, format)),
        open,
    ))
}
