//! `kernel=FILE.cl[:name=K][:format=F][:PARAM=V]`: the user's own OpenCL kernel.

mod bind;
mod source;

use std::fmt;
use std::sync::{Arc, OnceLock};

use super::{Cover, Filter, Loader};
use crate::error::{Error, Result};
use crate::frame::{Model, PixelFormat, Size};
use crate::plan::{Graph, Op, Picture, Signature, UserKernel};

struct Kernel {
    file: String,
    name: Option<String>,
    format: Option<PixelFormat>,
    values: Vec<(String, String)>,
    /// With whether it has the form that ffmpeg's `program_opencl` calls.
    loaded: OnceLock<(Arc<UserKernel>, bool)>,
}

/// The nearest format whose planes are all OpenCL images.
fn as_images(format: PixelFormat) -> PixelFormat {
    match format {
        PixelFormat::Yuyv422 | PixelFormat::Uyvy422 => PixelFormat::Yuv422p,
        _ if format.model() == Model::Rgb => PixelFormat::Rgba,
        _ => format,
    }
}

pub(super) fn parse(value: Option<&str>) -> Result<Arc<dyn Filter>> {
    let malformed = |cause: String| Error::usage(cause).remedy("for example: kernel=sharpen.cl:amount=2");
    let (mut file, mut values) = (value.unwrap_or_default(), Vec::<(String, String)>::new());
    // Options are taken from the end, so that the file's name may hold a colon.
    while let Some((before, (key, value))) = file
        .rsplit_once(':')
        .and_then(|(before, option)| Some((before, option.split_once('=')?)))
        .filter(|_| !file.ends_with(".cl"))
    {
        if values.iter().any(|(other, _)| other == key.trim()) {
            return Err(malformed(format!("{} is given twice", key.trim())));
        }
        values.insert(0, (key.trim().into(), value.trim().into()));
        file = before.trim();
    }
    if file.is_empty() {
        return Err(malformed("the file is missing".into()));
    }
    let mut take = |wanted: &str| values.extract_if(.., |(key, _)| key.eq_ignore_ascii_case(wanted)).last();
    let (name, format) = (take("name"), take("format").map(|(_, format)| format.parse()).transpose()?);
    let name = name.map(|(_, name)| name);
    Ok(Arc::new(Kernel { file: file.into(), name, format, values, loaded: OnceLock::new() }))
}

impl Kernel {
    fn choose<'a>(&self, signatures: &'a [Signature]) -> Result<&'a Signature> {
        let names: Vec<&str> = signatures.iter().map(|signature| &*signature.name).collect();
        match (&self.name, signatures) {
            (_, []) => Err(Error::usage("the file has no kernel").remedy("declare one with __kernel void")),
            (None, [only]) => Ok(only),
            (None, _) => Err(Error::usage(format!("the file has several kernels: {}", names.join(", ")))
                .remedy(format!("choose one, as in kernel={}:name={}", self.file, names[0]))),
            (Some(name), _) => signatures
                .iter()
                .find(|signature| signature.name == *name)
                .ok_or_else(|| Error::unknown("kernel", name, &names)),
        }
    }
}

impl Filter for Kernel {
    fn cover(&self) -> Cover {
        Cover::unknown(format!("kernel={}:{:?}", self.file, self.name))
    }

    fn load(&self, loader: &mut Loader) -> Result<()> {
        let source = Arc::new(source::read(loader.locate(&self.file))?);
        loader.notes.files.extend(source.includes.iter().map(|(path, _)| path.clone()));
        let signatures = loader.resources.compiler.signatures(&source)?;
        let signature = self.choose(&signatures)?;
        let definition = source::Definition::of(&source, &signature.name);
        let kernel = UserKernel {
            name: signature.name.clone(),
            arguments: bind::arguments(signature, &self.values, &|name| definition.default_of(name))?,
            reads_integers: definition.uses_integers("read")?,
            group: signature.group,
            writes_integers: definition.uses_integers("write")?,
            source: source.clone(),
        };
        self.loaded.get_or_init(|| (Arc::new(kernel), bind::has_ffmpegs_form(signature)));
        Ok(())
    }

    fn lower(&self, graph: &mut Graph, picture: Picture) -> Result<Picture> {
        let (kernel, is_ffmpegs) = self.loaded.get().expect("a chain is loaded before it is lowered");
        let natural = if *is_ffmpegs { picture.layout.format } else { PixelFormat::Rgba };
        let format = as_images(self.format.unwrap_or(natural));
        let converted = graph.convert(&picture, picture.layout.with_format(format));
        let mut frame = graph.pack(&converted);
        for (plane, group) in frame.planes.iter_mut().zip(format.planes()) {
            let size = Size { width: graph.size(*plane).width / group.len(), ..graph.size(*plane) };
            if let Some([across, down]) =
                kernel.group.filter(|[across, down]| size.width % across + size.height % down > 0)
            {
                return Err(Error::usage(format!(
                    "its work-groups of {across}x{down} do not fill a {size} image"
                ))
                .remedy("remove reqd_work_group_size"));
            }
            let op = Op::Kernel { kernel: kernel.clone(), channels: group.len() };
            *plane = graph.add(op, &[*plane], graph.size(*plane));
        }
        let result = graph.unpack(&frame);
        Ok(graph.convert(&result, picture.layout))
    }
}

impl fmt::Display for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "kernel={}", self.file)?;
        self.name.iter().try_for_each(|name| write!(f, ":name={name}"))?;
        self.format.iter().try_for_each(|format| write!(f, ":format={format}"))?;
        self.values.iter().try_for_each(|(key, value)| write!(f, ":{key}={value}"))
    }
}
