//! Building OpenCL C: the built-in kernels, and users' files.

use std::collections::VecDeque;

use std::hash::{DefaultHasher, Hash, Hasher};

use std::sync::{Arc, OnceLock};

use opencl3::context::Context;
use opencl3::kernel::Kernel;
use opencl3::program::Program;
use opencl3::types::cl_uint;
use parking_lot::Mutex;

use super::geometry::{GROUP, SHARED_ROWS, SHARED_TEXELS};
use crate::error::{Error, Result};
use crate::os::gpu::FolderAlias;
use crate::plan::matte::Refine;
use crate::plan::{KernelSource, ParameterType, Signature, Taps, Window};

/// One string, because cl3 passes a list of several to the driver with the wrong pointer size.
const BUILT_IN: &str = concat!(
    include_str!("../../../kernels/texel.cl"),
    include_str!("../../../kernels/gray.cl"),
    include_str!("../../../kernels/convolve.cl"),
    include_str!("../../../kernels/resample.cl"),
    include_str!("../../../kernels/zoom.cl"),
    include_str!("../../../kernels/move.cl"),
    include_str!("../../../kernels/pixels.cl"),
    include_str!("../../../kernels/matte.cl"),
);
/// As many as one chain can hold.
const KEPT_PROGRAMS: usize = 64;

/// Builds a program. The error holds the compiler's log.
pub fn build(context: &Context, source: &str, options: &str) -> Result<Program> {
    Program::create_and_build_from_source(context, source, options).map_err(|failure| {
        let log = failure
            .split_once("build log: ")
            .map_or(&*failure, |(_, log)| log);
        Error::new(format!(
            "the OpenCL kernel did not compile:\n{}",
            log.trim_end()
        ))
    })
}

/// Builds a user's file. The error holds the compiler's log, with the user's own file names.
fn build_users(context: &Context, source: &KernelSource) -> Result<Program> {
    // Drivers disagree on how to quote an option, so the folder gets a name that needs no quotes.
    let alias = if source.includes.is_empty() {
        None
    } else {
        FolderAlias::new(&source.folder()).ok()
    };

    let mut options = "-cl-kernel-arg-info".to_owned();
    if let Some(alias) = &alias {
        // A driver's own cache may not notice that an included file has changed, but it notices a new option.
        let mut hasher = DefaultHasher::new();
        source.includes.hash(&mut hasher);
        options += &format!(
            " -I {} -DSOFTLENS_INCLUDES={}",
            alias.path(),
            hasher.finish()
        );
    }

    build(context, &source.text, &options).map_err(|error| {
        let mut log = String::new();
        for word in error.to_string().split_inclusive(char::is_whitespace) {
            log += &restore_file_name(word, source, alias.as_ref());
        }
        Error::usage(log)
    })
}

/// Puts the user's path into one word of a compiler's log, if that word names a file.
fn restore_file_name(word: &str, source: &KernelSource, alias: Option<&FolderAlias>) -> String {
    if let Some(alias) = alias
        && let Some(rest) = word.strip_prefix(alias.path())
        && let Some(included_file) = rest.strip_prefix('/')
    {
        return format!("{}{included_file}", source.folder().display());
    }
    // Each driver has a name of its own for the main source, and NVIDIA's ignores `#line`. So that file is
    // recognised by the form NAME:LINE:COLUMN.
    if let Some((_, place)) = word.split_once(':')
        && place.starts_with(|letter: char| letter.is_ascii_digit())
        && place.contains(':')
    {
        return format!("{}:{place}", source.path.display());
    }
    word.into()
}

/// The programs of one context.
#[derive(Default)]
pub struct Programs {
    built_in: OnceLock<Result<Program>>,
    /// The one used last comes first.
    users: Mutex<VecDeque<(Arc<KernelSource>, Arc<Program>)>>,
}

impl Programs {
    pub fn built_in(&self, context: &Context) -> Result<&Program> {
        let constants = [
            ("GROUP_WIDTH", GROUP[0]),
            ("GROUP_HEIGHT", GROUP[1]),
            ("MAX_RADIUS", Taps::MAX_RADIUS),
            ("ACROSS_BIAS", Taps::ACROSS_BIAS as usize),
            ("FRACTION_BITS", Window::FRACTION_BITS as usize),
            ("PHASE_BITS", Window::PHASE_BITS as usize),
            ("SHARED_TEXELS", SHARED_TEXELS),
            ("SHARED_ROWS", SHARED_ROWS),
            ("REACH", Refine::REACH as usize),
            ("ROOM", Refine::ROOM.into()),
            ("PERSON", Refine::PERSON.into()),
        ];
        let options = || {
            format!(
                "-w {}",
                constants
                    .map(|(name, value)| format!("-D{name}={value}"))
                    .join(" ")
            )
        };
        self.built_in
            .get_or_init(|| build(context, BUILT_IN, &options()))
            .as_ref()
            .map_err(Error::clone)
    }

    /// The lock is not held during a build, so the frame path never waits for another file's.
    pub fn users(&self, context: &Context, source: &Arc<KernelSource>) -> Result<Arc<Program>> {
        let kept = self
            .users
            .lock()
            .iter()
            .find(|kept| kept.0 == *source)
            .map(|kept| kept.1.clone());
        let program = kept.map_or_else(|| build_users(context, source).map(Arc::new), Ok)?;
        let mut users = self.users.lock();
        let replaced = users
            .iter()
            .position(|kept| kept.0 == *source)
            .and_then(|index| users.remove(index));
        users.push_front((source.clone(), program.clone()));
        let oldest = if users.len() > KEPT_PROGRAMS {
            users.pop_back()
        } else {
            None
        };
        // Releasing a program calls the driver too.
        drop(users);
        drop(replaced);
        drop(oldest);
        Ok(program)
    }
}

fn parameter(kernel: &Kernel, index: cl_uint) -> Result<(String, ParameterType)> {
    use cl3::kernel::{CL_KERNEL_ARG_ACCESS_READ_ONLY, CL_KERNEL_ARG_ACCESS_WRITE_ONLY};
    let kind = match (
        kernel.get_arg_type_name(index)?.as_str(),
        kernel.get_arg_access_qualifier(index)?,
    ) {
        ("image2d_t", CL_KERNEL_ARG_ACCESS_READ_ONLY) => ParameterType::ReadImage,
        ("image2d_t", CL_KERNEL_ARG_ACCESS_WRITE_ONLY) => ParameterType::WriteImage,
        ("sampler_t", _) => ParameterType::Sampler,
        ("float", _) => ParameterType::Float,
        ("int", _) => ParameterType::Int,
        ("uint" | "unsigned int", _) => ParameterType::Uint,
        (other, _) => ParameterType::Other(other.into()),
    };
    Ok((kernel.get_arg_name(index)?, kind))
}

pub fn signatures(program: &Program, device: &super::Device) -> Result<Vec<Signature>> {
    let signature = |name: &str| {
        let kernel = Kernel::create(program, name)?;
        let parameters = (0..kernel.num_args()?).map(|index| parameter(&kernel, index));
        let required = kernel.get_compile_work_group_size(device.handle.id())?;
        let group = required
            .first_chunk()
            .copied()
            .filter(|group| *group != [0; 2]);
        Ok(Signature {
            name: name.into(),
            group,
            parameters: parameters.collect::<Result<_>>()?,
        })
    };
    program
        .kernel_names()
        .split(';')
        .filter(|name| !name.is_empty())
        .map(signature)
        .collect()
}
