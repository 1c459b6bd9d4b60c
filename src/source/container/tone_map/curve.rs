//! From an HDR colour to an ordinary one. The transfer functions are those of ITU-R BT.2100 and BT.1886.
//!
//! Light is measured so that 1 is the white of paper in an HDR picture, which BT.2408 puts at 203 cd/m².

const REFERENCE_WHITE_NITS: f64 = 203.0;
/// HLG is rendered as for a display with this peak, whose system gamma is 1.2.
const HLG_PEAK_NITS: f64 = 1000.0;
/// PQ reaches 10,000, but little is mastered above this.
const PQ_PEAK_NITS: f64 = 4000.0;
/// Light up to this level stays as it is. All from there to the peak is squeezed into what is left below 1.
/// Phones put much of a picture above the white of paper, so the squeezing starts early.
const KNEE: f32 = 0.3;
const DISPLAY_GAMMA: f64 = 2.4;
/// The entries of each table.
const STEPS: usize = 4096;

/// Linear light with BT.2020's primaries to the same with BT.709's.
const BT2020_TO_BT709: [[f32; 3]; 3] = [
    [1.6605, -0.5876, -0.0728],
    [-0.1246, 1.1329, -0.0083],
    [-0.0182, -0.1006, 1.1187],
];
const IDENTITY: [[f32; 3]; 3] = [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]];
const BT2020_LUMINANCE: [f32; 3] = [0.2627, 0.678, 0.0593];

/// The constants of the two transfer functions, under their names in BT.2100.
const HLG_A: f64 = 0.178_832_77;
const HLG_B: f64 = 0.284_668_92;
const HLG_C: f64 = 0.559_910_73;
const PQ_M1: f64 = 0.159_301_757_812_5;
const PQ_M2: f64 = 78.843_75;
const PQ_C1: f64 = 0.835_937_5;
const PQ_C2: f64 = 18.851_562_5;
const PQ_C3: f64 = 18.687_5;
/// The light of PQ's highest signal.
const PQ_FULL_NITS: f64 = 10_000.0;

/// The primaries of the input.
#[derive(Clone, Copy)]
pub enum Gamut {
    Bt709,
    Bt2020,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transfer {
    Hlg,
    Pq,
}

impl Transfer {
    /// From ffmpeg's name. `None` if it is not HDR.
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "arib-std-b67" => Some(Self::Hlg),
            "smpte2084" => Some(Self::Pq),
            _ => None,
        }
    }

    /// For HLG the light in the scene, from 0 to 1. For PQ the light on the display.
    fn light(self, signal: f64) -> f64 {
        match self {
            Self::Hlg if signal <= 0.5 => signal * signal / 3.0,
            Self::Hlg => (((signal - HLG_C) / HLG_A).exp() + HLG_B) / 12.0,
            Self::Pq => {
                let root = signal.powf(1.0 / PQ_M2);
                let ratio = (root - PQ_C1).max(0.0) / (PQ_C2 - PQ_C3 * root);
                PQ_FULL_NITS * ratio.powf(1.0 / PQ_M1) / REFERENCE_WHITE_NITS
            }
        }
    }

    fn peak(self) -> f32 {
        let nits = if self == Self::Hlg {
            HLG_PEAK_NITS
        } else {
            PQ_PEAK_NITS
        };
        (nits / REFERENCE_WHITE_NITS) as f32
    }

    /// What the result of `light` is multiplied by, in a pixel of that luminance.
    fn gain(self, luminance: f64) -> f64 {
        match self {
            Self::Hlg => HLG_PEAK_NITS / REFERENCE_WHITE_NITS * luminance.powf(0.2),
            Self::Pq => 1.0,
        }
    }
}

/// A function from 0 to 1, as a table.
struct Table(Box<[f32; STEPS]>);

impl Table {
    fn new(function: impl Fn(f64) -> f64) -> Self {
        Self(Box::new(std::array::from_fn(|step| {
            function(step as f64 / (STEPS - 1) as f64) as f32
        })))
    }

    fn at(&self, value: f32) -> f32 {
        self.0[((value * (STEPS - 1) as f32 + 0.5) as usize).min(STEPS - 1)]
    }
}

fn dot(a: [f32; 3], b: [f32; 3]) -> f32 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

pub struct Curve {
    gamut: [[f32; 3]; 3],
    /// The weight with which the curve reaches 1 at the peak.
    shoulder: f32,
    light: Table,
    /// These two are indexed by a square root, which gives the shadows enough entries.
    gain: Table,
    signal: Table,
}

impl Curve {
    pub fn new(transfer: Transfer, gamut: Gamut) -> Self {
        Self {
            gamut: match gamut {
                Gamut::Bt2020 => BT2020_TO_BT709,
                Gamut::Bt709 => IDENTITY,
            },
            shoulder: ((1.0 - KNEE) / (transfer.peak() - KNEE)).powi(2),
            light: Table::new(|signal| transfer.light(signal)),
            gain: Table::new(|root| transfer.gain(root * root)),
            signal: Table::new(|root| 255.0 * (root * root).powf(1.0 / DISPLAY_GAMMA)),
        }
    }

    /// From HDR's red, green and blue signals, from 0 to 1, to ordinary levels from 0 to 255.
    pub fn map(&self, signals: [f32; 3]) -> [f32; 3] {
        let light = signals.map(|signal| self.light.at(signal));
        let gain = self.gain.at(dot(light, BT2020_LUMINANCE).sqrt());
        let light = self.gamut.map(|row| (gain * dot(row, light)).max(0.0));

        // All three are scaled alike, so that a highlight keeps its hue.
        let brightest = light[0].max(light[1]).max(light[2]).max(KNEE);
        let excess = (brightest - KNEE) / (1.0 - KNEE);
        // Reinhard's curve.
        let squeezed =
            KNEE + (1.0 - KNEE) * excess * (1.0 + self.shoulder * excess) / (1.0 + excess);
        let scale = squeezed.min(1.0) / brightest;
        light.map(|light| self.signal.at((light * scale).sqrt()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn gray_level(transfer: Transfer, signal: f32) -> f32 {
        let [red, green, blue] = Curve::new(transfer, Gamut::Bt2020).map([signal; 3]);
        assert!((red - green).abs() < 0.5 && (blue - green).abs() < 0.5);
        green
    }

    /// The signals are BT.2408's, for a gray card of 26 cd/m² and for white paper.
    #[test]
    fn gray_and_white_come_out_alike_from_both_kinds() {
        for (transfer, gray, white) in [(Transfer::Hlg, 0.38, 0.75), (Transfer::Pq, 0.38, 0.58)] {
            assert!((gray_level(transfer, gray) - 108.0).abs() < 2.0);
            assert!((gray_level(transfer, white) - 214.0).abs() < 2.0);
        }
    }

    #[test]
    fn highlights_keep_their_order_and_do_not_clip() {
        for transfer in [Transfer::Hlg, Transfer::Pq] {
            let levels =
                [0.0, 0.1, 0.5, 0.6, 0.7, 0.8, 0.9].map(|signal| gray_level(transfer, signal));
            assert!(
                levels[0] == 0.0 && levels[6] <= 255.0 && levels.is_sorted_by(|a, b| a < b),
                "{levels:?}"
            );
        }
    }
}
