//! `kernel=FILE.cl[:name=K][:format=F][:PARAM=V]`: the user's own OpenCL kernel.

mod bind;
mod source;
mod text;

use std::fmt;
use std::sync::Arc;

use super::parameter::{Definition, Kind, Parameter};
use super::{Cover, Filter, Loader};
use crate::error::{Error, Result};
use crate::frame::{Model, PixelFormat, Size};
use crate::plan::{Graph, Op, Picture, Signature, UserKernel};
use text::KernelText;

pub(super) const DEFINITION: Definition = Definition {
    name: "kernel",
    aliases: &[],
    syntax: "kernel=FILE.cl:name=K:format=F:PARAM=V",
    summary: "Your own OpenCL kernel, with values for its parameters",
    parameters: &[
        Parameter {
            name: "file",
            kind: Kind::File,
            help: "its source",
            example: "kernel=sharpen.cl:amount=2",
        },
        Parameter {
            name: "name",
            kind: Kind::Word,
            help: "the kernel, if the file has several",
            example: "kernel=effects.cl:name=edges",
        },
        Parameter {
            name: "format",
            kind: Kind::Word,
            help: "the pixel format that it works in",
            example: "kernel=edges.cl:format=gray",
        },
    ],
    parse,
};

#[derive(Clone)]
struct Kernel {
    file: String,
    name: Option<String>,
    format: Option<PixelFormat>,
    values: Vec<(String, String)>,
    loaded: Option<Loaded>,
}

#[derive(Clone)]
struct Loaded {
    kernel: Arc<UserKernel>,
    /// Whether it has the form that ffmpeg's `program_opencl` calls.
    has_ffmpegs_form: bool,
}

/// The nearest format whose planes are all OpenCL images.
fn as_images(format: PixelFormat) -> PixelFormat {
    match format {
        PixelFormat::Yuyv422 | PixelFormat::Uyvy422 => PixelFormat::Yuv422p,
        _ if format.model() == Model::Rgb => PixelFormat::Rgba,
        _ => format,
    }
}

/// Splits a last `:key=value` off `text`. Options are taken from the end, so that the file's name may hold a colon.
fn split_last_option(text: &str) -> Option<(&str, &str, &str)> {
    if text.ends_with(".cl") {
        return None;
    }
    let (before, option) = text.rsplit_once(':')?;
    let (key, value) = option.split_once('=')?;
    Some((before.trim(), key.trim(), value.trim()))
}

/// Removes the option that is called `wanted`, and gives its value.
fn take_option(options: &mut Vec<(String, String)>, wanted: &str) -> Option<String> {
    let taken = options.extract_if(.., |(key, _)| key.eq_ignore_ascii_case(wanted));
    taken.last().map(|(_, value)| value)
}

fn parse(value: Option<&str>) -> Result<Box<dyn Filter>> {
    let malformed =
        |cause: String| Error::usage(cause).remedy("for example: kernel=sharpen.cl:amount=2");
    let mut file = value.unwrap_or_default();
    let mut values = Vec::<(String, String)>::new();
    while let Some((before, key, value)) = split_last_option(file) {
        if values.iter().any(|(other, _)| other == key) {
            return Err(malformed(format!("{key} is given twice")));
        }
        values.insert(0, (key.into(), value.into()));
        file = before;
    }
    if file.is_empty() {
        return Err(malformed("the file is missing".into()));
    }
    let name = take_option(&mut values, "name");
    let format = take_option(&mut values, "format")
        .map(|format| format.parse())
        .transpose()?;
    Ok(Box::new(Kernel {
        file: file.into(),
        name,
        format,
        values,
        loaded: None,
    }))
}

/// A kernel that requires a size of work-group can only run on an image that is a whole number of them.
fn check_work_groups(kernel: &UserKernel, size: Size) -> Result<()> {
    let Some([across, down]) = kernel.group else {
        return Ok(());
    };
    if size.width.is_multiple_of(across) && size.height.is_multiple_of(down) {
        return Ok(());
    }
    Err(Error::usage(format!(
        "its work-groups of {across}x{down} do not fill a {size} image"
    ))
    .remedy("remove reqd_work_group_size"))
}

impl Kernel {
    fn choose<'a>(&self, signatures: &'a [Signature]) -> Result<&'a Signature> {
        let names: Vec<&str> = signatures
            .iter()
            .map(|signature| &*signature.name)
            .collect();
        match (&self.name, signatures) {
            (_, []) => {
                Err(Error::usage("the file has no kernel").remedy("declare one with __kernel void"))
            }
            (None, [only]) => Ok(only),
            (None, _) => Err(Error::usage(format!(
                "the file has several kernels: {}",
                names.join(", ")
            ))
            .remedy(format!(
                "choose one, as in kernel={}:name={}",
                self.file, names[0]
            ))),
            (Some(name), _) => signatures
                .iter()
                .find(|signature| signature.name == *name)
                .ok_or_else(|| Error::unknown("kernel", name, &names)),
        }
    }
}

impl Filter for Kernel {
    fn setting(&self, name: &str) -> Option<String> {
        match self.values.iter().find(|(key, _)| key == name) {
            Some((_, value)) => Some(value.clone()),
            None => (name == "file").then(|| self.file.clone()),
        }
    }

    fn text_with(&self, name: &str, value: &str) -> Option<String> {
        let mut changed = self.clone();
        match name.to_lowercase().as_str() {
            "file" => changed.file = value.into(),
            "name" => changed.name = Some(value.into()),
            "format" => {
                changed.format = None;
                changed.values.push((name.into(), value.into()));
            }
            _ => match changed.values.iter_mut().find(|(key, _)| key == name) {
                Some((_, old)) => *old = value.into(),
                None => changed.values.push((name.into(), value.into())),
            },
        }
        Some(changed.to_string())
    }

    fn cover(&self) -> Cover {
        Cover::unknown(format!("kernel={}:{:?}", self.file, self.name))
    }

    fn load(&mut self, loader: &mut Loader) -> Result<()> {
        let source = Arc::new(source::read(loader.locate(&self.file))?);
        for (path, _) in &source.includes {
            loader.notes.files.push(path.clone());
        }
        let signatures = loader.resources.compiler.signatures(&source)?;
        let signature = self.choose(&signatures)?;
        let text = KernelText::of(&source, &signature.name);
        let kernel = UserKernel {
            name: signature.name.clone(),
            arguments: bind::arguments(signature, &self.values, &|name| text.default_of(name))?,
            reads_integers: text.uses_integers("read")?,
            group: signature.group,
            writes_integers: text.uses_integers("write")?,
            source: source.clone(),
        };
        self.loaded = Some(Loaded {
            kernel: Arc::new(kernel),
            has_ffmpegs_form: bind::has_ffmpegs_form(signature),
        });
        Ok(())
    }

    fn lower(&self, graph: &mut Graph, picture: Picture) -> Result<Picture> {
        let Loaded {
            kernel,
            has_ffmpegs_form,
        } = self
            .loaded
            .as_ref()
            .expect("a chain is loaded before it is lowered");
        // ffmpeg runs a kernel on each plane of the frame's own format. Other kernels expect RGBA.
        let natural = if *has_ffmpegs_form {
            picture.layout.format
        } else {
            PixelFormat::Rgba
        };
        let format = as_images(self.format.unwrap_or(natural));
        let converted = graph.convert(&picture, picture.layout.with_format(format));
        let mut frame = graph.pack(&converted);
        for (plane, group) in frame.planes.iter_mut().zip(format.planes()) {
            let size = Size {
                width: graph.size(*plane).width / group.len(),
                ..graph.size(*plane)
            };
            check_work_groups(kernel, size)?;
            let op = Op::Kernel {
                kernel: kernel.clone(),
                channels: group.len(),
            };
            *plane = graph.add(op, &[*plane], graph.size(*plane));
        }
        // A kernel may move pixels anywhere, so the result has no matte.
        let result = graph.unpack(&frame);
        Ok(graph.convert(&result, picture.layout))
    }
}

impl fmt::Display for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "kernel={}", self.file)?;
        if let Some(name) = &self.name {
            write!(f, ":name={name}")?;
        }
        if let Some(format) = self.format {
            write!(f, ":format={format}")?;
        }
        for (key, value) in &self.values {
            write!(f, ":{key}={value}")?;
        }
        Ok(())
    }
}
