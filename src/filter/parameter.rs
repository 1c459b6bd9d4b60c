//! The table that describes a filter. The parser, `--help`, the library and a test of the manual all read it.

use std::fmt;

use super::Filter;
use crate::error::{Error, Result};

/// Makes a filter from the text after its `=`.
type Parser = fn(Option<&str>) -> Result<Box<dyn Filter>>;

/// One kind of filter.
pub struct Definition {
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    /// How it is written in a chain.
    pub syntax: &'static str,
    pub summary: &'static str,
    pub parameters: &'static [Parameter],
    pub(super) parse: Parser,
}

impl Definition {
    pub fn is_called(&self, name: &str) -> bool {
        let mut names = [&self.name].into_iter().chain(self.aliases);
        names.any(|known| known.eq_ignore_ascii_case(name))
    }

    /// The place in `parameters` of the one that is called `name`.
    pub fn position(&self, name: &str) -> Result<usize> {
        let is_it = |parameter: &Parameter| parameter.name.eq_ignore_ascii_case(name);
        self.parameters.iter().position(is_it).ok_or_else(|| {
            let known: Vec<&str> = self
                .parameters
                .iter()
                .map(|parameter| parameter.name)
                .collect();
            Error::unknown("parameter", name, &known)
        })
    }

    /// The range of the parameter that is called `name`, if that is a number.
    pub fn number(&self, name: &str) -> Option<&Number> {
        match &self.parameters[self.position(name).ok()?].kind {
            Kind::Number(number) => Some(number),
            _ => None,
        }
    }

    pub fn has_only_numbers(&self) -> bool {
        let is_number = |parameter: &Parameter| matches!(parameter.kind, Kind::Number(_));
        self.parameters.iter().all(is_number)
    }

    /// As `parse_all_numbers`, for a filter that has `COUNT` parameters.
    pub fn parse_numbers<const COUNT: usize>(&self, text: Option<&str>) -> Result<[f64; COUNT]> {
        let numbers = self.parse_all_numbers(text)?;
        Ok(numbers
            .try_into()
            .expect("the definition has that many parameters"))
    }

    /// For a filter whose parameters are all numbers: reads `A:name=B`, in which only the first may lack its name.
    /// A parameter that is left out has its default.
    pub fn parse_all_numbers(&self, text: Option<&str>) -> Result<Vec<f64>> {
        let mut given = vec![None; self.parameters.len()];
        for (place, part) in text.iter().flat_map(|text| text.split(':')).enumerate() {
            let (position, number) = match part.split_once('=') {
                Some((name, number)) => (self.position(name.trim())?, number),
                None if place == 0 => (0, part),
                None => {
                    let cause = format!("'{}' has no name", part.trim());
                    return Err(Error::usage(cause).remedy(format!("write {}", self.syntax)));
                }
            };
            let parameter = &self.parameters[position];
            if given[position].is_some() {
                return Err(Error::usage(format!("{} is given twice", parameter.name)));
            }
            given[position] = Some(parameter.parse_number(number)?);
        }
        let or_default = |(given, parameter): (Option<f64>, &Parameter)| {
            let number = given.or(parameter.number().default);
            number.expect("each of these parameters has a default")
        };
        Ok(given
            .into_iter()
            .zip(self.parameters)
            .map(or_default)
            .collect())
    }

    /// Writes a filter whose only parameter is `number`. The default is left out.
    pub fn write_one_number(&self, f: &mut fmt::Formatter<'_>, number: f64) -> fmt::Result {
        if self.parameters[0].is_default(number) {
            f.write_str(self.name)
        } else {
            write!(f, "{}={number}", self.name)
        }
    }
}

/// One setting of a filter.
pub struct Parameter {
    pub name: &'static str,
    pub kind: Kind,
    pub help: &'static str,
    /// The filter as it is written with this parameter.
    pub example: &'static str,
}

pub enum Kind {
    Number(Number),
    /// Numbers joined by colons.
    Numbers,
    /// `WxH`.
    Size,
    /// `RRGGBB`.
    Colour,
    File,
    Word,
}

pub struct Number {
    pub least: f64,
    pub most: f64,
    /// `None` if it must be given, or follows from the picture.
    pub default: Option<f64>,
    /// A change that is just easy to see.
    pub step: f64,
}

impl Parameter {
    fn number(&self) -> &Number {
        let Kind::Number(number) = &self.kind else {
            unreachable!("{} is no number", self.name)
        };
        number
    }

    /// Gives `value` back if it is in range.
    pub fn check(&self, value: f64) -> Result<f64> {
        let Number { least, most, .. } = *self.number();
        if (least..=most).contains(&value) {
            // Adding zero turns -0 into 0, so that equal chains have equal texts.
            return Ok(value + 0.0);
        }
        let cause = format!("{} must be a number from {least} to {most}", self.name);
        Err(Error::usage(cause).remedy(format!("for example: {}", self.example)))
    }

    pub fn parse_number(&self, text: &str) -> Result<f64> {
        self.check(text.trim().parse().unwrap_or(f64::NAN))
    }

    pub fn is_default(&self, value: f64) -> bool {
        self.number().default == Some(value)
    }
}

/// Its line in `--help`.
impl fmt::Display for Parameter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.name, self.help)?;
        let Kind::Number(Number {
            least,
            most,
            default,
            step,
        }) = self.kind
        else {
            return Ok(());
        };
        write!(f, " [{least} to {most}")?;
        if let Some(default) = default {
            write!(f, ", default {default}")?;
        }
        write!(f, ", usual step {step}]")
    }
}
