//! Asks the compiler which kernels a user's program has, and what they take.

use cl3::kernel::{CL_KERNEL_ARG_ACCESS_READ_ONLY, CL_KERNEL_ARG_ACCESS_WRITE_ONLY};
use opencl3::kernel::Kernel;
use opencl3::program::Program;
use opencl3::types::cl_uint;

use super::device::Device;
use crate::error::Result;
use crate::plan::{ParameterType, Signature};

/// What the driver reports for a kernel that requires no particular work-group size.
const ANY_GROUP: [usize; 2] = [0, 0];

/// Every kernel in `program`, which must have been built with `-cl-kernel-arg-info`.
pub fn signatures(program: &Program, device: &Device) -> Result<Vec<Signature>> {
    program
        .kernel_names()
        .split(';')
        .filter(|name| !name.is_empty())
        .map(|name| signature(program, name, device))
        .collect()
}

fn signature(program: &Program, name: &str, device: &Device) -> Result<Signature> {
    let kernel = Kernel::create(program, name)?;
    let mut parameters = Vec::new();
    for index in 0..kernel.num_args()? {
        let kind = parameter_type(&kernel, index)?;
        parameters.push((kernel.get_arg_name(index)?, kind));
    }
    let required = kernel.get_compile_work_group_size(device.handle.id())?;
    let group = required
        .first_chunk()
        .copied()
        .filter(|group| *group != ANY_GROUP);
    Ok(Signature {
        name: name.into(),
        group,
        parameters,
    })
}

fn parameter_type(kernel: &Kernel, index: cl_uint) -> Result<ParameterType> {
    let type_name = kernel.get_arg_type_name(index)?;
    let access = kernel.get_arg_access_qualifier(index)?;
    Ok(match (type_name.as_str(), access) {
        ("image2d_t", CL_KERNEL_ARG_ACCESS_READ_ONLY) => ParameterType::ReadImage,
        ("image2d_t", CL_KERNEL_ARG_ACCESS_WRITE_ONLY) => ParameterType::WriteImage,
        ("sampler_t", _) => ParameterType::Sampler,
        ("float", _) => ParameterType::Float,
        ("int", _) => ParameterType::Int,
        ("uint" | "unsigned int", _) => ParameterType::Uint,
        (other, _) => ParameterType::Other(other.into()),
    })
}
