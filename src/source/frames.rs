//! An input as plain frames, for commands that need no pipeline.

use std::time::Duration;

use super::{Next, Payload, Source, jpeg};
use crate::error::Result;
use crate::frame::{Frame, Memory, Pool};

/// The input's frames, decoded. Damaged ones are left out.
pub fn frames(mut source: Box<dyn Source>) -> impl Iterator<Item = Result<Frame>> {
    let pool = Pool::new(&Memory::default());
    let timed = std::iter::from_fn(move || next_timed_frame(&mut *source, &pool).transpose());
    timed.map(|next| next.map(|(frame, _)| frame))
}

/// The next good frame, with its time if it has one of its own. `None` at the end of the input.
pub fn next_timed_frame(
    source: &mut dyn Source,
    pool: &Pool,
) -> Result<Option<(Frame, Option<Duration>)>> {
    loop {
        let shot = match source.next(pool)? {
            Next::Frame(shot) => shot,
            Next::Waiting | Next::Absent(_) | Next::Damaged(_) => continue,
            Next::End => return Ok(None),
        };
        match shot.payload {
            Payload::Raw(frame) => return Ok(Some((frame, shot.time))),
            Payload::Jpeg(packet, layout) => {
                let mut frame = pool.take(layout);
                if jpeg::decode_all_planes(&packet, &mut frame, 1).is_ok() {
                    return Ok(Some((frame, shot.time)));
                }
            }
        }
    }
}
