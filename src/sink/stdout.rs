//! Standard output, kept for frames and for what a command was asked to print.

use std::fs::File;
use std::io;
use std::sync::OnceLock;

use crate::error::{Error, Result};
use crate::os::pipes;

/// The real standard output. From the first call on, all other printing goes to standard error, so that
/// nothing that a library or a kernel prints can get among the frames.
pub fn private_stdout() -> Result<File> {
    static REAL: OnceLock<io::Result<File>> = OnceLock::new();
    let copy = match REAL.get_or_init(pipes::divert_stdout) {
        Ok(real) => real.try_clone(),
        Err(error) => Err(error.kind().into()),
    };
    copy.map_err(|error| Error::io("use standard output", error))
}
