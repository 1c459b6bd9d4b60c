//! Memory that comes straight from the system, past the allocator.

use std::fs::File;
use std::io;
use std::ops::{Deref, DerefMut};

use memmap2::{Advice, MmapMut};

/// Bytes that start on a page, and go back to the system when they are dropped.
pub struct Pages(MmapMut);

impl Pages {
    /// The bytes are zeroed.
    pub fn allocate(bytes: usize) -> io::Result<Self> {
        MmapMut::map_anon(bytes).map(Self)
    }

    /// The bytes of a file, so that another process that has the file sees what is written to them.
    ///
    /// # Safety
    ///
    /// Nothing else may write to the file or shorten it while the pages live.
    pub unsafe fn of_file(file: &File) -> io::Result<Self> {
        // SAFETY: the caller has promised that the file changes only through this mapping.
        unsafe { MmapMut::map_mut(file) }.map(Self)
    }

    /// Asks for the largest pages that the system has. It may decline, which only costs speed.
    pub fn prefer_large_pages(&self) {
        let _ = self.0.advise(Advice::HugePage);
    }
}

impl Deref for Pages {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl DerefMut for Pages {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.0
    }
}

#[cfg(any(test, fuzzing))]
pub use file::MemoryFile;

/// Only the fuzz targets need this.
#[cfg(any(test, fuzzing))]
mod file {
    use std::fs::File;
    use std::io::{self, Write};
    use std::os::fd::AsRawFd;
    use std::path::PathBuf;

    use crate::os::files::memory_file;

    /// A file that never touches a disk, and is gone when it is dropped.
    pub struct MemoryFile(File);

    impl MemoryFile {
        pub fn holding(bytes: &[u8]) -> io::Result<Self> {
            let mut file = memory_file("softlens")?;
            file.write_all(bytes)?;
            Ok(Self(file))
        }

        /// A path by which this process can open the file.
        pub fn path(&self) -> PathBuf {
            format!("/proc/self/fd/{}", self.0.as_raw_fd()).into()
        }
    }
}
