//! What each parameter of a user's kernel is given.

use crate::error::{Error, Result};
use crate::plan::ParameterType::{self, *};
use crate::plan::{Argument, Signature};

/// In a kernel of ffmpeg's form, this parameter is the frame's index whatever its name.
const FFMPEG_INDEX_POSITION: usize = 1;

/// Whether it starts with the parameters that ffmpeg's `program_opencl` passes: result, index and source.
pub fn has_ffmpegs_form(signature: &Signature) -> bool {
    matches!(
        signature.parameters[..],
        [(_, WriteImage), (_, Uint | Int), (_, ReadImage), ..]
    )
}

/// The integer that a parameter asks for by its name.
fn implied_by_name(name: &str) -> Option<Argument> {
    let name = name.to_lowercase().replace('_', "");
    let prefixes = [
        "image", "img", "frame", "src", "dst", "input", "output", "in", "out",
    ];
    let meaning = |word: &str| match word {
        "width" | "w" | "cols" | "columns" => Some(Argument::Width),
        "height" | "h" | "rows" => Some(Argument::Height),
        "index" | "frame" => Some(Argument::FrameIndex),
        _ => None,
    };
    meaning(&name).or_else(|| {
        prefixes
            .iter()
            .find_map(|prefix| meaning(name.strip_prefix(prefix)?))
    })
}

/// A number as OpenCL C writes it, perhaps with the suffix of its type.
fn parse_literal(text: &str) -> Option<f64> {
    let number: f64 = text.trim_end_matches(['f', 'u']).parse().ok()?;
    number.is_finite().then_some(number)
}

/// The number's bytes as a float, an int or a uint, if that type can hold it.
fn encode(number: f64, kind: &ParameterType) -> Option<[u8; 4]> {
    match kind {
        Float => {
            let float = number as f32;
            float.is_finite().then_some(float.to_ne_bytes())
        }
        Int => {
            let int = number as i32;
            (f64::from(int) == number).then_some(int.to_ne_bytes())
        }
        _ => {
            let uint = number as u32;
            (f64::from(uint) == number).then_some(uint.to_ne_bytes())
        }
    }
}

fn parse_value(name: &str, kind: &ParameterType, text: &str) -> Result<Argument> {
    if let Some(number) = parse_literal(text)
        && let Some(bytes) = encode(number, kind)
    {
        return Ok(Argument::Value(bytes));
    }
    let wanted = match kind {
        Float => "a number",
        Int => "a whole number",
        _ => "a whole number from 0 up",
    };
    Err(Error::usage(format!("{name} takes {wanted}, not '{text}'")))
}

fn check_images(signature: &Signature) -> Result<()> {
    let count = |wanted| {
        let parameters = signature.parameters.iter();
        parameters.filter(|(_, kind)| *kind == wanted).count()
    };
    if count(ReadImage) == 1 && count(WriteImage) == 1 {
        return Ok(());
    }
    let kernel = &signature.name;
    Err(Error::usage(format!(
        "{kernel} must take one image to read and one to write"
    ))
    .remedy("as in (__read_only image2d_t source, __write_only image2d_t result)"))
}

/// Refuses a value for anything but a numeric parameter of the kernel.
fn check_names(signature: &Signature, values: &[(String, String)]) -> Result<()> {
    let mut known = Vec::new();
    for (name, kind) in &signature.parameters {
        if matches!(kind, Float | Int | Uint) {
            known.push(name.as_str());
        }
    }
    for (key, _) in values {
        if !known.contains(&key.as_str()) {
            // The user may have meant one of the filter's own options.
            known.extend(["name", "format"]);
            return Err(Error::unknown("parameter", key, &known));
        }
    }
    Ok(())
}

/// What the parameter at `position` is given. `text` is its value, if the chain or the file has one.
fn argument(signature: &Signature, position: usize, text: Option<String>) -> Result<Argument> {
    let (name, kind) = &signature.parameters[position];
    let missing =
        || Error::usage(format!("{name} has no value")).remedy(format!("add :{name}=VALUE"));
    let is_ffmpegs_index = position == FFMPEG_INDEX_POSITION && has_ffmpegs_form(signature);
    match (kind, text) {
        (ReadImage, _) => Ok(Argument::Source),
        (WriteImage, _) => Ok(Argument::Result),
        (Sampler, _) => Ok(Argument::Sampler),
        (Other(kind), _) => Err(Error::usage(format!(
            "{name} is a {kind}, which cannot be passed"
        ))
        .remedy("parameters may be float, int or uint")),
        (Float | Int | Uint, Some(text)) => parse_value(name, kind, &text),
        (Float, None) => Err(missing()),
        (Int | Uint, None) if is_ffmpegs_index => Ok(Argument::FrameIndex),
        (Int | Uint, None) => implied_by_name(name).ok_or_else(missing),
    }
}

/// `values` are the chain's, and `default_of` gives the one that the file has for a parameter.
pub fn arguments(
    signature: &Signature,
    values: &[(String, String)],
    default_of: &dyn Fn(&str) -> Option<String>,
) -> Result<Vec<Argument>> {
    check_images(signature)?;
    check_names(signature, values)?;
    let mut arguments = Vec::new();
    for (position, (name, _)) in signature.parameters.iter().enumerate() {
        let text = match values.iter().find(|(key, _)| key == name) {
            Some((_, text)) => Some(text.clone()),
            None => default_of(name),
        };
        arguments.push(argument(signature, position, text)?);
    }
    Ok(arguments)
}
