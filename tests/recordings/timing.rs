//! Clips that flash and beep, and measuring when they do.

use crate::support::Folder;

const SAMPLES_PER_SECOND: f64 = 8000.0;

/// An input for ffmpeg that is black but for a flash 0.4 s into every second.
pub fn flashes(seconds: f64) -> String {
    format!(
        "-f lavfi -i \"color=black:64x48:r=25:d={seconds},negate=enable='between(mod(t,1),0.39,0.55)'\""
    )
}

/// An input for ffmpeg that is silent but for a beep 0.4 s into every second.
pub fn beeps(seconds: f64) -> String {
    format!(
        "-f lavfi -i \"aevalsrc='sin(6000*t)/2*between(mod(t,1),0.4,0.5)':s=48000:d={seconds}\""
    )
}

/// All in seconds on the file's own clock.
#[derive(Clone, Debug, Default)]
pub struct Timing {
    pub frames: Vec<f64>,
    pub flashes: Vec<f64>,
    pub beeps: Vec<f64>,
    pub sound_end: f64,
}

impl Timing {
    #[track_caller]
    pub fn of(folder: &Folder, name: &str) -> Self {
        let video =
            "-map 0:v:0 -fps_mode passthrough -enc_time_base 1:1000 -vf scale=1:1,format=gray";
        let sound = "-map 0:a:0 -af aresample=8000:async=1:min_hard_comp=0.01:first_pts=0 -ac 1";
        let line = format!(
            "ff -copyts -i {name} {video} -f mkvtimestamp_v2 times {video} -f rawvideo levels {sound} -f s8 sound"
        );
        folder.shell(&line).ok();

        let frames: Vec<f64> = folder
            .text("times")
            .lines()
            .skip(1)
            .map(|line| line.parse::<f64>().unwrap() / 1000.0)
            .collect();
        let is_bright: Vec<bool> = folder
            .read("levels")
            .iter()
            .map(|&level| level > 128)
            .collect();
        let starts = (1..frames.len()).filter(|&index| is_bright[index] && !is_bright[index - 1]);
        let flashes = starts.map(|index| frames[index]).collect();

        let sound = folder.read("sound");
        let mut beeps: Vec<f64> = Vec::new();
        for (index, &sample) in sound.iter().enumerate() {
            let time = index as f64 / SAMPLES_PER_SECOND;
            if (sample as i8).unsigned_abs() > 16
                && beeps.last().is_none_or(|last| time - last > 0.2)
            {
                beeps.push(time);
            }
        }
        Self {
            frames,
            flashes,
            beeps,
            sound_end: sound.len() as f64 / SAMPLES_PER_SECOND,
        }
    }

    /// When the last frame is over.
    pub fn video_end(&self) -> f64 {
        self.frames.last().unwrap() + 0.04
    }

    /// The first `count` frames, and the sound that goes with them.
    pub fn cut_to(mut self, count: usize) -> Self {
        self.frames.truncate(count);
        let end = self.video_end();
        self.flashes.retain(|&time| time < end - 0.01);
        self.beeps.retain(|&time| time < end);
        self.sound_end = self.sound_end.min(end);
        self
    }

    /// Played so many times, for a file that starts at `start`.
    pub fn looped(self, passes: u32, start: f64) -> Self {
        let once = self.clone().cut_to(self.frames.len());
        let period = once.video_end() - start;
        let repeat = |times: &[f64]| -> Vec<f64> {
            (0..passes)
                .flat_map(|pass| {
                    times
                        .iter()
                        .map(move |time| time + f64::from(pass) * period)
                })
                .collect()
        };
        let sound_end = start + f64::from(passes) * period;
        Self {
            frames: repeat(&once.frames),
            flashes: repeat(&once.flashes),
            beeps: repeat(&once.beeps),
            sound_end,
        }
    }

    /// How `self` differs from `expected`, if it does. A file's clock may start anywhere.
    pub fn fault(&self, expected: &Self) -> Option<String> {
        /// An encoder's warm-up, which some containers cannot hide, is up to one frame of sound long.
        const TOLERANCE_SECONDS: f64 = 0.045;
        let shift = self.flashes.first().unwrap_or(&0.0) - expected.flashes[0];
        let agree = |found: &[f64], wanted: &[f64]| {
            found.len() == wanted.len()
                && found
                    .iter()
                    .zip(wanted)
                    .all(|(a, b)| (a - shift - b).abs() < TOLERANCE_SECONDS)
        };
        if self.frames.len() != expected.frames.len() {
            Some(format!(
                "{} frames in place of {}",
                self.frames.len(),
                expected.frames.len()
            ))
        } else if !agree(&self.flashes, &expected.flashes) || !agree(&self.beeps, &expected.beeps) {
            let show = |timing: &Self| {
                format!(
                    "flashes {:.3?} and beeps {:.3?}",
                    timing.flashes, timing.beeps
                )
            };
            Some(format!("{} in place of {}", show(self), show(expected)))
        } else if self.sound_end - shift > expected.sound_end + 0.15 {
            Some(format!(
                "sound until {:.2} in place of {:.2}",
                self.sound_end - shift,
                expected.sound_end
            ))
        } else {
            None
        }
    }
}
