//! An input as plain frames, for commands that need no pipeline.

use super::{Next, Payload, Source, jpeg};
use crate::error::Result;
use crate::frame::{Frame, Memory, Pool};

/// The input's frames, decoded. Damaged ones are left out.
pub fn frames(mut source: Box<dyn Source>) -> impl Iterator<Item = Result<Frame>> {
    let pool = Pool::new(&Memory::default());
    let mut next = move || loop {
        match source.next(&pool)? {
            Next::End => return Ok(None),
            Next::Waiting | Next::Absent(_) | Next::Damaged(_) => {}
            Next::Frame(shot) => match shot.payload {
                Payload::Raw(frame) => return Ok(Some(frame)),
                Payload::Jpeg(packet, layout) => {
                    let mut frame = pool.take(layout);
                    if jpeg::decode(&packet, &mut frame, true, 1).is_ok() {
                        return Ok(Some(frame));
                    }
                }
            },
        }
    };
    std::iter::from_fn(move || next().transpose())
}
