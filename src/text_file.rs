//! Small text files that users write.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};

const MAX_BYTES: u64 = 1 << 20;

pub fn read(path: &Path) -> Result<String> {
    let text = File::open(path).and_then(|file| io::read_to_string(file.take(MAX_BYTES + 1)));
    let text =
        text.map_err(|error| Error::io(format_args!("read {}", path.display()), error).into_usage())?;
    if text.len() as u64 > MAX_BYTES {
        return Err(Error::usage(format!("{} is larger than the limit of 1 MB", path.display())));
    }
    Ok(text)
}

/// The file that `name` stands for when it is written in `folder`, where no shell expands `~`.
pub fn locate(name: &str, folder: &Path) -> PathBuf {
    let at_home = name.strip_prefix("~/").zip(std::env::home_dir());
    at_home.map_or_else(|| folder.join(name), |(rest, home)| home.join(rest))
}
