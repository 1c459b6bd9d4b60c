//! Adds the ops of `denoise` to a graph. `noise` has their arithmetic.

use super::noise::Band;
use super::{Depth, Graph, NodeId, Op, Picture, Slot};
use crate::frame::{Model, Size};

/// The scene gives the fine noise of a component, and then its coarse noise.
pub const NOISE_SLOTS_PER_COMPONENT: usize = 2;

const fn band(spacing: usize, sigmas: f64, detail_quarters: i16) -> Band {
    Band {
        spacing,
        noise_weight: (sigmas * 4096.0) as i16,
        detail_weight: detail_quarters,
    }
}

// The weights gave the least error on webcam clips with noise of sigma 2 to 12 added. Chroma is smoother than
// luma, so it gains from a third band.
const LUMA_BANDS: &[Band] = &[band(1, 4.7, 6), band(2, 1.55, 10)];
const CHROMA_BANDS: &[Band] = &[band(1, 6.6, 7), band(2, 1.8, 12), band(4, 0.52, 8)];
const RGB_BANDS: &[Band] = &[band(1, 4.7, 6), band(2, 1.55, 10), band(4, 0.45, 8)];

impl Graph {
    /// The picture without the noise that the scene writes to the slots from `first_slot` on.
    pub fn denoise(&mut self, picture: Picture, first_slot: Slot) -> Picture {
        let model = picture.layout.format.model();
        let colour_count = picture.colour_count();
        let mut clean = picture.map_keeping_levels(|component, plane| {
            if component >= colour_count || self.flat_value(plane).is_some() {
                return plane;
            }
            let bands = match (model, component) {
                (Model::Rgb, _) => RGB_BANDS,
                (_, 0) => LUMA_BANDS,
                _ => CHROMA_BANDS,
            };
            let fine_noise = first_slot + NOISE_SLOTS_PER_COMPONENT * component;
            let coarse_noise = fine_noise + 1;
            let mean = self.running_mean(plane, coarse_noise);
            self.shrink_bands(mean, bands, fine_noise, coarse_noise)
        });
        // The matte's edge can follow this picture as it is, which saves smoothing the noisy one.
        if let Some(mut seen) = clean.seen {
            seen.matte = self.refine(self.looks[seen.look].cells, &clean);
            clean.seen = Some(seen);
        }
        clean
    }

    /// The small blur of `fine`, of a plane of bytes or of fine samples.
    pub(super) fn smooth(&mut self, plane: NodeId, spacing: usize) -> NodeId {
        self.add_at(
            Depth::Fine,
            Op::Smooth { spacing },
            &[plane],
            self.size(plane),
        )
    }

    fn running_mean(&mut self, plane: NodeId, noise: Slot) -> NodeId {
        let size = self.size(plane);
        self.with_fine_history(plane, |graph, old_mean| {
            // Motion and detail are blurs, so every second row of them is enough.
            let even_rows = Size {
                height: size.height.div_ceil(2),
                ..size
            };
            let change = graph.add_at(Depth::Fine, Op::Change, &[plane, old_mean], even_rows);
            graph.add_at(
                Depth::Fine,
                Op::Average(noise),
                &[plane, old_mean, change],
                size,
            )
        })
    }

    fn shrink_bands(
        &mut self,
        mean: NodeId,
        bands: &[Band],
        fine_noise: Slot,
        coarse_noise: Slot,
    ) -> NodeId {
        let size = self.size(mean);
        let mut blurs = vec![mean];
        for band in bands {
            let wider = self.smooth(blurs[blurs.len() - 1], band.spacing);
            blurs.push(wider);
        }

        let mut result = mean;
        for (index, &band) in bands.iter().enumerate() {
            // The finest band is mostly noise, so its detail is measured together with the next band's.
            let (noise, widest) = match index {
                0 => (fine_noise, blurs[2]),
                _ => (coarse_noise, blurs[index + 1]),
            };
            let op = Op::Shrink(band, noise);
            let inputs = [result, blurs[index], blurs[index + 1], widest];
            let is_last = index + 1 == bands.len();
            let depth = if is_last { Depth::Byte } else { Depth::Fine };
            result = self.add_at(depth, op, &inputs, size);
        }
        result
    }
}
