//! Reading a kernel's file, and the two things that the compiler does not report of it.

use std::collections::HashSet;
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::plan::KernelSource;
use crate::user_files;

const MAX_INCLUDES: usize = 256;

/// The files that `text`, which lies in `folder`, includes. The compiler reports those that are missing.
fn included(text: &str, folder: &Path, root: &Path) -> Vec<PathBuf> {
    let file = |line: &str| {
        let operand = line
            .trim()
            .strip_prefix('#')?
            .trim()
            .strip_prefix("include")?
            .trim();
        let name = operand.strip_prefix(['"', '<'])?.split(['"', '>']).next()?;
        [folder, root]
            .iter()
            .find_map(|folder| fs::canonicalize(folder.join(name)).ok())
    };
    text.lines().filter_map(file).collect()
}

/// OpenCL C is ASCII, but comments come in any encoding.
fn read_code(path: &Path) -> Result<String> {
    let bytes = user_files::read_bytes(path)?;
    Ok(String::from_utf8_lossy(&bytes)
        .trim_start_matches('\u{feff}')
        .to_owned())
}

pub fn read(path: PathBuf) -> Result<KernelSource> {
    let text = read_code(&path)?;
    let root = path.with_file_name("");
    let (mut waiting, mut includes) = (
        included(&text, &root, &root),
        Vec::<(PathBuf, String)>::new(),
    );
    while let Some(path) = waiting.pop() {
        if includes.len() == MAX_INCLUDES {
            return Err(Error::usage(format!(
                "it includes more than the limit of {MAX_INCLUDES} files"
            )));
        }
        if includes.iter().all(|(known, _)| *known != path) {
            let text = read_code(&path)?;
            waiting.extend(included(&text, &path.with_file_name(""), &root));
            includes.push((path, text));
        }
    }
    Ok(KernelSource {
        path,
        text,
        includes,
    })
}

fn is_in_word(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

/// Where `word` ends, for each time that it stands alone in `text`.
fn ends_of<'a>(text: &'a str, word: &'a str) -> impl Iterator<Item = usize> {
    let alone = |&(at, _): &(usize, _)| {
        !text[..at].ends_with(is_in_word) && !text[at + word.len()..].starts_with(is_in_word)
    };
    text.match_indices(word)
        .filter(alone)
        .map(|(at, _)| at + word.len())
        .collect::<Vec<_>>()
        .into_iter()
}

/// `text` with its comments turned into as many spaces.
fn without_comments(mut text: &str) -> String {
    let mut code = String::new();
    while let Some((start, _)) = text
        .match_indices('/')
        .find(|(at, _)| text[at + 1..].starts_with(['/', '*']))
    {
        let close = if text[start..].starts_with("//") {
            "\n"
        } else {
            "*/"
        };
        let end = text[start + 2..]
            .find(close)
            .map_or(text.len(), |at| start + 2 + at + close.len());
        code += &text[..start];
        code += &" ".repeat(end - start);
        text = &text[end..];
    }
    code + text
}

/// The parameters and the body of a function whose name ends at `start`, if it is defined there.
fn locate(program: &str, start: usize) -> Option<(Range<usize>, Range<usize>)> {
    let end_of = |from: usize, [open, close]: [char; 2]| {
        let mut depth = 0;
        let start = program.len() - program[from..].trim_start().strip_prefix(open)?.len();
        let closes = |letter| {
            depth += i32::from(letter == open) - i32::from(letter == close);
            depth < 0
        };
        Some(start + program[start..].find(closes)? + 1)
    };
    let middle = end_of(start, ['(', ')'])?;
    Some((start..middle, middle..end_of(middle, ['{', '}'])?))
}

/// One kernel's text.
pub struct Definition {
    /// With its comments.
    parameters: String,
    /// With those of the functions that it calls.
    body: String,
    /// The whole file and its includes, with no comments.
    program: String,
}

impl Definition {
    pub fn of(source: &KernelSource, name: &str) -> Self {
        let texts: Vec<&str> = source
            .includes
            .iter()
            .map(|(_, text)| &**text)
            .chain([&*source.text])
            .collect();
        let text = texts.join("\n");
        let program = without_comments(&text);
        let function = |name: &str| ends_of(&program, name).find_map(|end| locate(&program, end));
        // A kernel that a macro defines is not found, and then the whole program counts.
        let parameters =
            function(name).map_or(String::new(), |(parameters, _)| text[parameters].into());
        let (mut body, mut seen, mut waiting) = (String::new(), HashSet::new(), vec![name]);
        while let Some(name) = waiting.pop() {
            if let Some((_, range)) = seen.insert(name).then(|| function(name)).flatten() {
                body += &program[range.clone()];
                let called = program[range].split('(').filter_map(|before| {
                    before
                        .trim_end()
                        .rsplit(|letter| !is_in_word(letter))
                        .next()
                });
                waiting.extend(
                    called.filter(|word| !["", "if", "for", "while", "switch"].contains(word)),
                );
            }
        }
        Self {
            parameters,
            body,
            program,
        }
    }

    /// The value in a comment right after a parameter, as in `float amount /* = 1.5 */`.
    pub fn default_of(&self, parameter: &str) -> Option<String> {
        ends_of(&self.parameters, parameter).find_map(|end| {
            let comment = self.parameters[end..]
                .trim_start()
                .strip_prefix("/*")?
                .split_once("*/")?
                .0;
            Some(comment.trim().strip_prefix('=')?.trim().into())
        })
    }

    /// Whether it does its `action`, "read" or "write", with the integer functions. An image's format must
    /// match the function, or the result is undefined.
    pub fn uses_integers(&self, action: &str) -> Result<bool> {
        let calls = |code: &str| {
            ["f", "ui"].map(|suffix| {
                ends_of(code, &format!("{action}_image{suffix}"))
                    .next()
                    .is_some()
            })
        };
        match Some(calls(&self.body))
            .filter(|calls| calls.contains(&true))
            .unwrap_or_else(|| calls(&self.program))
        {
            [true, true] => Err(Error::usage(format!(
                "it may call both {action}_imagef and {action}_imageui, and an image suits only one"
            ))
            .remedy("keep one of them")),
            [_, integers] => Ok(integers),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kernel_has_its_own_defaults_and_sample_type() {
        let text = "// a(float n /* = 9 */) { read_imagef }
            kernel void a(float n /* = 1.5 */, float nn) { if (n) { } read_imageui(); /* é read_imagef */ put(); }
            kernel void ab(float n /*=2*/) { if (get()) { write_imagef(); } }
            float get(void) { return read_imagef(); }
            void put(void) { write_imageui(); }";
        let source = KernelSource {
            path: "k.cl".into(),
            text: text.into(),
            includes: Vec::new(),
        };
        let [a, ab] = ["a", "ab"].map(|name| Definition::of(&source, name));
        assert_eq!(
            [a.default_of("n"), a.default_of("nn"), ab.default_of("n")],
            [Some("1.5".into()), None, Some("2".into())]
        );
        let integers = [&a, &ab]
            .map(|kernel| ["read", "write"].map(|action| kernel.uses_integers(action).unwrap()));
        assert_eq!(integers, [[true; 2], [false; 2]]);
        assert!(
            Definition::of(&source, "by_a_macro")
                .uses_integers("read")
                .is_err()
        );
    }
}
