//! Building OpenCL C: the built-in kernels, and users' files.

use std::collections::VecDeque;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, OnceLock};

use opencl3::context::Context;
use opencl3::program::Program;
use parking_lot::Mutex;

use super::geometry::{GROUP, SHARED_ROWS, SHARED_TEXELS};
use crate::error::{Error, Result};
use crate::os::gpu::FolderAlias;
use crate::plan::matte::Refine;
use crate::plan::tone::{Curve, Tint};
use crate::plan::{KernelSource, Taps, Window, fine, noise};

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
    include_str!("../../../kernels/fine.cl"),
    include_str!("../../../kernels/denoise.cl"),
    include_str!("../../../kernels/tone.cl"),
);
/// How many users' programs stay built: as many as one chain can hold.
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

/// Defines, for the built-in kernels, the constants that they share with the host.
fn built_in_options() -> String {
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
        ("FINE_PARTS", fine::PARTS as usize),
        ("TAG_BITS", fine::TAG_BITS as usize),
        ("WHOLE_ROOT", noise::WHOLE_ROOT as usize),
        ("MAX_DETAIL", noise::Band::MAX_DETAIL as usize),
        ("CURVE_SPACING", Curve::SPACING as usize),
        ("FADE_SLOPE", Tint::FADE_SLOPE as usize),
        ("ROUNDING_PARTS", Tint::ROUNDING_PARTS as usize),
    ];
    // `-w` turns warnings off: a user can do nothing about those in our kernels.
    let mut options = "-w".to_owned();
    for (name, value) in constants {
        options += &format!(" -D{name}={value}");
    }
    options
}

struct UsersProgram {
    source: Arc<KernelSource>,
    program: Arc<Program>,
}

/// The programs of one context.
#[derive(Default)]
pub struct Programs {
    built_in: OnceLock<Result<Program>>,
    /// The one used last comes first.
    users: Mutex<VecDeque<UsersProgram>>,
}

impl Programs {
    pub fn built_in(&self, context: &Context) -> Result<&Program> {
        let outcome = self
            .built_in
            .get_or_init(|| build(context, BUILT_IN, &built_in_options()));
        outcome.as_ref().map_err(Error::clone)
    }

    /// The lock is not held during a build, so the frame path never waits for another file's.
    pub fn users(&self, context: &Context, source: &Arc<KernelSource>) -> Result<Arc<Program>> {
        let program = match self.find(source) {
            Some(program) => program,
            None => Arc::new(build_users(context, source)?),
        };
        let displaced = self.put_first(UsersProgram {
            source: source.clone(),
            program: program.clone(),
        });
        // Releasing a program calls the driver too, so it happens here, outside the lock.
        drop(displaced);
        Ok(program)
    }

    fn find(&self, source: &Arc<KernelSource>) -> Option<Arc<Program>> {
        let users = self.users.lock();
        let kept = users.iter().find(|kept| kept.source == *source)?;
        Some(kept.program.clone())
    }

    /// Returns the entry that had to go: an earlier one for the same source, or else the oldest if there is no room.
    fn put_first(&self, entry: UsersProgram) -> Option<UsersProgram> {
        let mut users = self.users.lock();
        let earlier = users.iter().position(|kept| kept.source == entry.source);
        let displaced = match earlier {
            Some(index) => users.remove(index),
            None if users.len() == KEPT_PROGRAMS => users.pop_back(),
            None => None,
        };
        users.push_front(entry);
        displaced
    }
}
