//! A user's OpenCL kernel, as a plan holds it.

use std::path::PathBuf;
use std::sync::Arc;

use crate::error::Result;

/// A file of OpenCL C. Two that are equal build the same program.
#[derive(Debug, PartialEq, Eq)]
pub struct KernelSource {
    pub path: PathBuf,
    pub text: String,
    /// The files that it includes, at any depth, with their texts.
    pub includes: Vec<(PathBuf, String)>,
}

impl KernelSource {
    /// The folder that holds the file. It ends with a separator, unless it is empty.
    pub fn folder(&self) -> PathBuf {
        self.path.with_file_name("")
    }
}

/// The type of a kernel's parameter.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ParameterType {
    ReadImage,
    WriteImage,
    Sampler,
    Float,
    Int,
    Uint,
    Other(String),
}

/// A kernel's name and parameters, as the compiler reports them.
pub struct Signature {
    pub name: String,
    pub parameters: Vec<(String, ParameterType)>,
    /// The work-group size that it requires.
    pub group: Option<[usize; 2]>,
}

/// What builds OpenCL C.
pub trait Compiler: Send + Sync {
    /// Every kernel in the file. The error holds the compiler's log.
    fn signatures(&self, source: &Arc<KernelSource>) -> Result<Vec<Signature>>;
}

/// What one parameter of a kernel is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Argument {
    Source,
    Result,
    Width,
    Height,
    FrameIndex,
    /// Whole pixels, clamped to the edge.
    Sampler,
    /// The bytes of a float, an int or a uint.
    Value([u8; 4]),
}

#[derive(Debug, PartialEq, Eq)]
pub struct UserKernel {
    pub source: Arc<KernelSource>,
    pub name: String,
    pub arguments: Vec<Argument>,
    pub group: Option<[usize; 2]>,
    /// Whether it takes samples as 0 to 255, and not as 0.0 to 1.0.
    pub reads_integers: bool,
    pub writes_integers: bool,
}
