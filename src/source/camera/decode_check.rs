//! Finds out whether a camera's JPEG frames decode.
//!
//! Most are passed on compressed, and the filter thread drops those that fail without telling the camera's
//! side. So they are decoded here until one is good, and after that once in a while.

use crate::frame::Pool;
use crate::source::{Next, Payload, Shot, jpeg};

/// How many frames are passed on unchecked after a good one.
const TRUSTED_FRAMES: u32 = 60;

#[derive(Default)]
pub struct DecodeCheck {
    trusted_frames_left: u32,
}

impl DecodeCheck {
    /// A frame that was checked goes on decoded, so that no work is done twice.
    pub fn apply(&mut self, next: Next, pool: &Pool) -> Next {
        let Next::Frame(shot) = next else { return next };
        let Payload::Jpeg(packet, layout) = &shot.payload else {
            return Next::Frame(shot);
        };
        if self.trusted_frames_left > 0 {
            self.trusted_frames_left -= 1;
            return Next::Frame(shot);
        }
        let mut frame = pool.take(*layout);
        if let Err(fault) =
            jpeg::decode_all_planes(packet, &mut frame, rayon::current_num_threads())
        {
            return Next::Damaged(fault);
        }
        self.trusted_frames_left = TRUSTED_FRAMES;
        Next::Frame(Shot {
            payload: Payload::Raw(frame),
            ..shot
        })
    }
}
