//! Reading a kernel's file, and the files that it includes.

use std::fs;

use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::plan::KernelSource;
use crate::user_files;

const MAX_INCLUDES: usize = 256;

const BYTE_ORDER_MARK: char = '\u{feff}';

/// The file's name, if the line is an `#include`.
fn included_name(line: &str) -> Option<&str> {
    let directive = line.trim().strip_prefix('#')?;
    let operand = directive.trim().strip_prefix("include")?;
    let unquoted = operand.trim().strip_prefix(['"', '<'])?;
    unquoted.split(['"', '>']).next()
}

/// The files that `text` includes. Each is looked for in the text's own `folder`, and then in the kernel's.
/// The compiler reports those that are missing.
fn included_files(text: &str, folder: &Path, kernel_folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for name in text.lines().filter_map(included_name) {
        let found = fs::canonicalize(folder.join(name))
            .or_else(|_| fs::canonicalize(kernel_folder.join(name)));
        if let Ok(path) = found {
            files.push(path);
        }
    }
    files
}

/// OpenCL C is ASCII, but comments come in any encoding.
fn read_code(path: &Path) -> Result<String> {
    let bytes = user_files::read_bytes(path)?;
    Ok(String::from_utf8_lossy(&bytes)
        .trim_start_matches(BYTE_ORDER_MARK)
        .to_owned())
}

pub fn read(path: PathBuf) -> Result<KernelSource> {
    let text = read_code(&path)?;
    let kernel_folder = path.with_file_name("");
    let mut waiting = included_files(&text, &kernel_folder, &kernel_folder);
    let mut includes: Vec<(PathBuf, String)> = Vec::new();
    while let Some(path) = waiting.pop() {
        if includes.len() == MAX_INCLUDES {
            return Err(Error::usage(format!(
                "it includes more than the limit of {MAX_INCLUDES} files"
            )));
        }
        if includes.iter().all(|(known, _)| *known != path) {
            let text = read_code(&path)?;
            waiting.extend(included_files(
                &text,
                &path.with_file_name(""),
                &kernel_folder,
            ));
            includes.push((path, text));
        }
    }
    Ok(KernelSource {
        path,
        text,
        includes,
    })
}
