//! Filters raw 640x360 RGB frames from standard input to standard output:
//!
//!     softlens -i pattern --size 640x360 --frames 30 -f none --output-format rgb24 -o raw:- |
//!         cargo run --release --example filter_frames -- mirror,blur=4 > out.raw

use std::io::{self, BufRead, Read, Write};

use softlens::{Backend, Filter, PixelFormat};

const SIZE: (usize, usize) = (640, 360);

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let chain = std::env::args().nth(1).unwrap_or("gray,blur=2".into());
    let mut filter = Filter::new(&chain, SIZE, PixelFormat::Rgb24, Backend::Auto)?;
    let (mut frame, mut result) = (vec![0; SIZE.0 * SIZE.1 * 3], vec![0; filter.output_bytes()]);
    let (mut input, mut output) = (io::stdin().lock(), io::stdout().lock());
    while !input.fill_buf()?.is_empty() {
        input.read_exact(&mut frame)?;
        filter.apply(&frame, &mut result)?;
        output.write_all(&result)?;
    }
    Ok(output.flush()?)
}
