//! The one libFuzzer program. FUZZ_TARGET names the parser that it drives.

#![no_main]

use std::sync::LazyLock;

use softlens::fuzz::{TARGETS, Target};

static TARGET: LazyLock<Target> = LazyLock::new(|| {
    let wanted = std::env::var("FUZZ_TARGET").expect("FUZZ_TARGET is set");
    TARGETS
        .iter()
        .find(|(name, _)| *name == wanted)
        .expect("there is such a target")
        .1
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    TARGET(bytes);
});
