//! Our parsers as functions of any bytes. `make fuzz` drives them with libFuzzer, and the tests with a seed.

use std::path::Path;

use crate::backend::cpu::convert;
use crate::config::Config;
use crate::control::protocol::{self, MAX_REQUEST_BYTES, Request};
use crate::filter::Chain;
use crate::frame::{Encoding, Frame, Layout, Memory, PixelFormat, Pool, Size};
use crate::model::Network;
use crate::os::memory::MemoryFile;
use crate::plan::Graph;
use crate::source::{Input, Next, Payload, Wanted, jpeg};

/// Larger frames only slow the search.
const MAX_PIXELS: usize = 1 << 17;

/// A chain's test frame is at most this large. The sides are primes, so that a text's length varies both.
const MAX_CHAIN_FRAME: Size = Size {
    width: 37,
    height: 23,
};

/// A target returns whether the bytes were accepted, and panics if it finds a bug.
pub type Target = fn(&[u8]) -> bool;

pub const TARGETS: [(&str, Target); 6] = [
    ("y4m", y4m),
    ("mjpeg", mjpeg),
    ("chain", chain),
    ("control", control),
    ("config", config),
    ("model", model),
];

/// Decodes a JPEG frame in each way that has code of its own, and returns whether any succeeded.
fn decode_in_every_way(packet: &[u8], layout: Layout, pool: &Pool) -> bool {
    let mut has_decoded = false;
    for (with_chroma, threads) in [(true, 1), (true, 3), (false, 2)] {
        let mut frame = pool.take(layout);
        if jpeg::decode(packet, &mut frame, with_chroma, threads).is_ok() {
            has_decoded = true;
        }
    }
    has_decoded
}

/// Reads `prefix` and then `bytes` as an input file, and returns whether that held a frame.
fn read_as_input(prefix: &[u8], bytes: &[u8], encoding: Option<Encoding>) -> bool {
    let file = MemoryFile::holding(&[prefix, bytes].concat()).expect("there is memory for a file");
    let wanted = Wanted {
        encoding,
        ..Wanted::default()
    };
    let Ok(mut source) = Input::Path(file.path()).open(&wanted) else {
        return false;
    };
    let pool = Pool::new(&Memory::default());
    let mut has_frame = false;
    loop {
        match source.next(&pool) {
            Err(_) | Ok(Next::End) => return has_frame,
            Ok(Next::Frame(shot)) => match shot.payload {
                Payload::Raw(_) => has_frame = true,
                Payload::Jpeg(_, layout) if layout.size.pixels() > MAX_PIXELS => {}
                Payload::Jpeg(packet, layout) => {
                    has_frame |= decode_in_every_way(&packet, layout, &pool);
                }
            },
            Ok(_) => {}
        }
    }
}

fn y4m(bytes: &[u8]) -> bool {
    read_as_input(b"YUV4MPEG2 ", bytes, None)
}

/// The leading zeros keep any other reader from recognising the stream as its own.
fn mjpeg(bytes: &[u8]) -> bool {
    read_as_input(&[0; 16], bytes, Some(Encoding::Mjpeg))
}

/// Whether a chain needs no files and makes no large frames.
fn is_cheap_to_run(text: &str) -> bool {
    if text.contains("kernel=") || text.contains("background=") {
        return false;
    }
    let mut scales = text
        .split(',')
        .filter_map(|filter| filter.strip_prefix("scale="));
    scales.all(|size| {
        size.parse::<Size>()
            .is_ok_and(|size| size.pixels() < MAX_PIXELS)
    })
}

/// A small frame whose size and format vary with `seed`.
fn small_frame(seed: usize) -> Frame {
    let formats: Vec<PixelFormat> = PixelFormat::all().collect();
    let size = Size {
        width: 1 + seed % MAX_CHAIN_FRAME.width,
        height: 1 + seed % MAX_CHAIN_FRAME.height,
    };
    Frame::new(Layout::untagged(size, formats[seed % formats.len()]))
}

/// Checks that a chain reads back as it is written, and runs it if that is cheap.
fn chain(bytes: &[u8]) -> bool {
    let Ok(chain) = String::from_utf8_lossy(bytes).parse::<Chain>() else {
        return false;
    };
    let text = chain.to_string();
    assert_eq!(
        text.parse::<Chain>().map(|again| again.to_string()),
        Ok(text.clone())
    );
    if is_cheap_to_run(&text) {
        let frame = small_frame(bytes.len());
        // An error, as for a crop outside the frame, is fine. Only a panic is a bug.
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

/// Calls the parser directly, because no changed file would pass the check of its hash.
fn model(bytes: &[u8]) -> bool {
    Network::parse(bytes).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    const ROUNDS: usize = 600;

    /// Cuts the bytes short, inserts one or changes one.
    fn mutate(bytes: &mut Vec<u8>, random: &mut fastrand::Rng) {
        let at = random.usize(..bytes.len());
        let from = random.usize(..bytes.len());
        match random.u8(..8) {
            0 => bytes.truncate(at + 1),
            1 | 2 => bytes.insert(at, bytes[from]),
            3 | 4 => bytes[at] = random.u8(..),
            _ => bytes[at] = bytes[from],
        }
    }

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
            for round in 0..ROUNDS {
                let mut bytes = seeds[round % seeds.len()].clone();
                for _ in 0..1 + round % 4 {
                    mutate(&mut bytes, &mut random);
                }
                if !target(&bytes) {
                    refused += 1;
                }
            }
            assert!((1..ROUNDS).contains(&refused), "{name} refused {refused}");
        }
    }
}
