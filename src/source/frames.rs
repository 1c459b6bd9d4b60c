//! An input as plain frames, for commands that need no pipeline.

use super::{Next, Payload, Source, jpeg};
use crate::error::Result;
use crate::frame::{Frame, Memory, Pool};

/// The input's frames, decoded. Damaged ones are left out.
pub fn frames(mut source: Box<dyn Source>) -> impl Iterator<Item = Result<Frame>> {
    let pool = Pool::new(&Memory::default());
    std::iter::from_fn(move || next_good_frame(&mut *source, &pool).transpose())
}

/// `None` at the end of the input.
fn next_good_frame(source: &mut dyn Source, pool: &Pool) -> Result<Option<Frame>> {
    loop {
        let payload = match source.next(pool)? {
            Next::Frame(shot) => shot.payload,
            Next::Waiting | Next::Absent(_) | Next::Damaged(_) => continue,
            Next::End => return Ok(None),
        };
        match payload {
            Payload::Raw(frame) => return Ok(Some(frame)),
            Payload::Jpeg(packet, layout) => {
                let mut frame = pool.take(layout);
                if jpeg::decode_all_planes(&packet, &mut frame, 1).is_ok() {
                    return Ok(Some(frame));
                }
            }
        }
    }
}
