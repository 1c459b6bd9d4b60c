//! Clips that are made from the samples of people.

use crate::support::video::Y4m;
use crate::support::{Folder, MODEL};

/// Of the signing clips.
pub const WIDTH: usize = 640;
pub const HEIGHT: usize = 480;
pub const SIGNING: [&str; 3] = ["asl_again.mkv", "asl_book.mkv", "asl_walk.mkv"];

#[derive(Clone, Copy)]
pub struct Square {
    pub left: usize,
    pub top: usize,
    pub side: usize,
}

impl Square {
    pub const fn around(x: usize, y: usize, side: usize) -> Self {
        Self {
            left: x - side / 2,
            top: y - side / 2,
            side,
        }
    }

    /// Its pixels in a plane of that width.
    pub fn of<Pixel: Copy>(self, plane: &[Pixel], width: usize) -> Vec<Pixel> {
        let rows = plane.chunks(width).skip(self.top).take(self.side);
        rows.flat_map(|row| &row[self.left..][..self.side])
            .copied()
            .collect()
    }
}

/// Writes clip.y4m from a sample and an ffmpeg filter graph.
#[track_caller]
pub fn make(folder: &Folder, sample: &str, graph: &str) -> Y4m {
    let input = format!("-i samples/people/{sample}");
    folder
        .shell(&format!(
            "ff {input} -lavfi \"{graph}\" -fps_mode passthrough -pix_fmt yuv420p clip.y4m"
        ))
        .ok();
    Y4m::parse(&folder.read("clip.y4m"))
}

/// Writes clip.y4m, in which the signer of asl_book.mkv moves across a still room with nobody else in it.
///
/// `shift` is how far she is to the right of her own place, as an ffmpeg expression of the seconds `t`.
pub fn make_with_moving_person(folder: &Folder, shift: &str, frames: usize) -> Y4m {
    let first_frame = "-i samples/people/asl_book.mkv --frames 1";
    folder
        .run(&format!(
            "{first_frame} --model {MODEL} -f background=transparent -yo person.png"
        ))
        .ok();
    let room = format!(
        "trim=end_frame=1,crop=200:150:0:0,scale=640:480,loop={}:1,setpts=N/30/TB",
        frames - 1
    );
    let graph = format!(
        "{room}[room];movie=person.png[person];[room][person]overlay=x='{shift}',noise=alls=3:allf=t"
    );
    make(folder, "asl_book.mkv", &graph)
}

/// The frames of clip.y4m after a chain.
#[track_caller]
pub fn filtered(folder: &Folder, chain: &str) -> Vec<Vec<u8>> {
    let done = folder.run(&format!("-i clip.y4m --model {MODEL} -f {chain} -o -"));
    Y4m::parse(&done.ok().stdout).frames
}

/// Adds a sensor's noise, with a deviation of `sigma` levels.
pub fn add_noise(clip: &mut Y4m, sigma: f64) {
    let mut random = fastrand::Rng::with_seed(1);
    for level in clip.frames.iter_mut().flatten() {
        let radius = (-2.0 * (1.0 - random.f64()).ln()).sqrt();
        let gaussian = radius * (std::f64::consts::TAU * random.f64()).cos();
        *level = (f64::from(*level) + sigma * gaussian).round() as u8;
    }
}
