//! What each parameter of a user's kernel is given.

use crate::error::{Error, Result};
use crate::plan::ParameterType::{self, *};
use crate::plan::{Argument, Signature};

pub fn has_ffmpegs_form(signature: &Signature) -> bool {
    matches!(
        signature.parameters[..],
        [(_, WriteImage), (_, Uint | Int), (_, ReadImage), ..]
    )
}

/// The integer that a parameter asks for by its name.
fn named(name: &str) -> Option<Argument> {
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

fn value(name: &str, kind: &ParameterType, text: &str) -> Result<Argument> {
    let number = text
        .trim_end_matches(['f', 'u'])
        .parse::<f64>()
        .ok()
        .filter(|number| number.is_finite());
    let (bytes, wanted) = match kind {
        Float => (
            number
                .map(|n| n as f32)
                .filter(|n| n.is_finite())
                .map(f32::to_ne_bytes),
            "a number",
        ),
        Int => (
            number
                .filter(|&n| f64::from(n as i32) == n)
                .map(|n| (n as i32).to_ne_bytes()),
            "a whole number",
        ),
        _ => (
            number
                .filter(|&n| f64::from(n as u32) == n)
                .map(|n| (n as u32).to_ne_bytes()),
            "a whole number from 0 up",
        ),
    };
    bytes
        .map(Argument::Value)
        .ok_or_else(|| Error::usage(format!("{name} takes {wanted}, not '{text}'")))
}

/// `values` are the chain's, and `default_of` gives the one that the file has for a parameter.
pub fn arguments(
    signature: &Signature,
    values: &[(String, String)],
    default_of: &dyn Fn(&str) -> Option<String>,
) -> Result<Vec<Argument>> {
    let Signature {
        name: kernel,
        parameters,
        ..
    } = signature;
    let count = |kind| {
        parameters
            .iter()
            .filter(|parameter| parameter.1 == kind)
            .count()
    };
    if (count(ReadImage), count(WriteImage)) != (1, 1) {
        return Err(Error::usage(format!(
            "{kernel} must take one image to read and one to write"
        ))
        .remedy("as in (__read_only image2d_t source, __write_only image2d_t result)"));
    }
    let numbers: Vec<&str> = parameters
        .iter()
        .filter(|(_, kind)| matches!(kind, Float | Int | Uint))
        .map(|(name, _)| &**name)
        .collect();
    if let Some((key, _)) = values.iter().find(|(key, _)| !numbers.contains(&&**key)) {
        return Err(Error::unknown(
            "parameter",
            key,
            &[&numbers[..], &["name", "format"]].concat(),
        ));
    }

    let argument = |(position, (name, kind)): (usize, &(String, ParameterType))| {
        let given = values
            .iter()
            .find(|(key, _)| key == name)
            .map(|(_, text)| text.clone());
        let missing =
            || Error::usage(format!("{name} has no value")).remedy(format!("add :{name}=VALUE"));
        match (kind, given.or_else(|| default_of(name))) {
            (ReadImage, _) => Ok(Argument::Source),
            (WriteImage, _) => Ok(Argument::Result),
            (Sampler, _) => Ok(Argument::Sampler),
            (Other(kind), _) => Err(Error::usage(format!(
                "{name} is a {kind}, which cannot be passed"
            ))
            .remedy("parameters may be float, int or uint")),
            (_, Some(text)) => value(name, kind, &text),
            (Float, None) => Err(missing()),
            _ if position == 1 && has_ffmpegs_form(signature) => Ok(Argument::FrameIndex),
            _ => named(name).ok_or_else(missing),
        }
    };
    parameters.iter().enumerate().map(argument).collect()
}
