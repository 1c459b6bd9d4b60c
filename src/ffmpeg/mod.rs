//! ffmpeg and ffprobe as child processes: what a recording holds, decoding it, and writing containers.
//!
//! Frames cross the pipes as NUT, which carries their times. All else that is known of a recording comes from
//! ffprobe's JSON or from the file's own structure, and never from the wording of a log.

mod arguments;
mod child;
mod decoder;
mod decoding;
mod encoder;
mod extras;
mod ffprobe;
mod fields;
mod muxer;
pub mod nut;
mod origin;
mod packets;
mod probe;
mod recording;
pub mod structure;
mod tracks;

pub use arguments::Arguments;
pub use child::Child;
pub use decoder::Decoder;
pub use decoding::Decoding;
pub use encoder::{Video, VideoEncoder};
pub use extras::{Ending, Extras};
pub use muxer::Muxer;
pub use origin::{Colour, Origin};
pub use probe::{Probe, Track};
pub use recording::Recording;
pub use tracks::Conditions;
