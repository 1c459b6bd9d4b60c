//! Our parsers as functions of any bytes. `make fuzz` drives them with libFuzzer, and the tests with a seed.

use std::fs::File;
use std::io::Write;
use std::os::fd::AsRawFd;
use std::path::Path;

use rustix::fs::{MemfdFlags, memfd_create};

use crate::backend::cpu::convert;
use crate::config::Config;
use crate::control::protocol::{self, MAX_REQUEST_BYTES, Request};
use crate::filter::Chain;
use crate::frame::{Encoding, Frame, Layout, Memory, PixelFormat, Pool, Size};
use crate::model::Network;
use crate::plan::Graph;
use crate::source::{Input, Next, Payload, Wanted, jpeg};

/// Larger frames only slow the search.
const MAX_PIXELS: usize = 1 << 17;

/// Each gives whether the bytes were accepted, and panics on a fault.
pub type Target = fn(&[u8]) -> bool;

pub const TARGETS: [(&str, Target); 6] = [
    ("y4m", y4m),
    ("mjpeg", mjpeg),
    ("chain", chain),
    ("control", control),
    ("config", config),
    ("model", model),
];

fn read(parts: [&[u8]; 2], encoding: Option<Encoding>) -> bool {
    let mut file =
        File::from(memfd_create("fuzz", MemfdFlags::CLOEXEC).expect("there are descriptors"));
    parts
        .iter()
        .for_each(|part| file.write_all(part).expect("there is memory"));
    let input = Input::Path(format!("/proc/self/fd/{}", file.as_raw_fd()).into());
    let Ok(mut source) = input.open(&Wanted {
        encoding,
        ..Wanted::default()
    }) else {
        return false;
    };
    let (pool, mut has_frame) = (Pool::new(&Memory::default()), false);
    loop {
        match source.next(&pool) {
            Err(_) | Ok(Next::End) => return has_frame,
            Ok(Next::Frame(shot)) => match shot.payload {
                Payload::Raw(_) => has_frame = true,
                Payload::Jpeg(_, layout) if layout.size.pixels() > MAX_PIXELS => {}
                Payload::Jpeg(packet, layout) => {
                    for (chroma, threads) in [(true, 1), (true, 3), (false, 2)] {
                        has_frame |=
                            jpeg::decode(&packet, &mut pool.take(layout), chroma, threads).is_ok();
                    }
                }
            },
            Ok(_) => {}
        }
    }
}

fn y4m(bytes: &[u8]) -> bool {
    read([b"YUV4MPEG2 ", bytes], None)
}

/// The bytes before it keep any other reader from taking the stream.
fn mjpeg(bytes: &[u8]) -> bool {
    read([&[0; 16], bytes], Some(Encoding::Mjpeg))
}

/// A chain reads back as it is written. One that names no file also runs, on a frame that the text's length picks.
fn chain(bytes: &[u8]) -> bool {
    let Ok(chain) = String::from_utf8_lossy(bytes).parse::<Chain>() else {
        return false;
    };
    let text = chain.to_string();
    assert_eq!(
        text.parse::<Chain>().map(|again| again.to_string()),
        Ok(text.clone())
    );
    let is_small = |filter: &str| {
        filter.strip_prefix("scale=").is_none_or(|size| {
            size.parse::<Size>()
                .is_ok_and(|size| size.pixels() < MAX_PIXELS)
        })
    };
    if !text.contains("kernel=") && !text.contains("background=") && text.split(',').all(is_small) {
        let format = PixelFormat::all()
            .nth(bytes.len() % 11)
            .expect("there are eleven");
        let frame = Frame::new(Layout::untagged(
            Size {
                width: 1 + bytes.len() % 37,
                height: 1 + bytes.len() % 23,
            },
            format,
        ));
        let _ = convert(
            &frame,
            |graph: &mut Graph| chain.lower(graph),
            |layout| layout,
        );
    }
    true
}

fn control(bytes: &[u8]) -> bool {
    match protocol::receive(bytes, MAX_REQUEST_BYTES) {
        Ok(Request::Set(recipe)) => chain(recipe.text.as_bytes()),
        other => other.is_ok(),
    }
}

fn config(bytes: &[u8]) -> bool {
    Config::parse(&String::from_utf8_lossy(bytes), Path::new("fuzz.toml")).is_ok()
}

/// Past the check of its hash, which no changed file passes.
fn model(bytes: &[u8]) -> bool {
    Network::parse(bytes).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// tests/fuzz/seeds has a folder for each target, with valid inputs and with every finding.
    #[test]
    fn seeds_and_their_mutations_cause_no_panic() {
        let mut random = fastrand::Rng::with_seed(1);
        for (name, target) in TARGETS {
            let folder = if name == "model" {
                "target/model".into()
            } else {
                format!("tests/fuzz/seeds/{name}")
            };
            let seeds: Vec<Vec<u8>> = std::fs::read_dir(folder)
                .unwrap()
                .map(|file| std::fs::read(file.unwrap().path()).unwrap())
                .collect();
            assert!(
                seeds.iter().filter(|seed| target(seed)).count() > 0,
                "{name} accepts a seed"
            );
            let mut refused = 0;
            for round in 0..600 {
                let mut bytes = seeds[round % seeds.len()].clone();
                for _ in 0..1 + round % 4 {
                    let (at, from) = (random.usize(..bytes.len()), random.usize(..bytes.len()));
                    match random.u8(..8) {
                        0 => bytes.truncate(at + 1),
                        1 | 2 => bytes.insert(at, bytes[from]),
                        3 | 4 => bytes[at] = random.u8(..),
                        _ => bytes[at] = bytes[from],
                    }
                }
                refused += usize::from(!target(&bytes));
            }
            assert!((1..600).contains(&refused), "{name} refused {refused}");
        }
    }
}
