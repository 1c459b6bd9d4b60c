//! The modes that a node offers.

use v4l::v4l_sys::*;
use v4l::v4l2::vidioc::*;

use super::Node;
use super::ioctl::{Plain, ioctl};
use super::storage::Storage;
use crate::frame::{Rate, Size};
use crate::source::camera::described::Mode;

/// Ends the lists of drivers that answer for every index.
const MAX_LIST_ENTRIES: u32 = 1024;

pub(super) fn rate_of(interval: v4l2_fract) -> Option<Rate> {
    Rate::new(interval.denominator, interval.numerator)
}

/// The length that a range of lengths has at or just below `wanted`.
fn nearest_step(wanted: usize, min: u32, max: u32, step: u32) -> u32 {
    let step = step.max(1);
    let within = (wanted as u32).min(max).max(min);
    min + (within - min) / step * step
}

impl Node {
    /// Every mode in a format that softlens reads. Of a range of sizes or rates, the one nearest to
    /// `size` and `rate` is listed. With no `size`, a capture card is left at the size of its signal.
    pub fn modes(&self, size: Option<Size>, rate: Rate) -> Vec<Mode> {
        let near = size.or_else(|| self.signal_size()).unwrap_or(Size::DEFAULT);
        let mut modes = Vec::new();
        for Storage { code, encoding, .. } in self.storages() {
            for size in self.sizes(code, near) {
                for rate in self.rates(code, size, rate) {
                    modes.push(Mode {
                        encoding,
                        size,
                        rate,
                    });
                }
            }
        }
        modes
    }

    /// For each encoding that the node can give, the best of its formats; in the driver's order.
    pub(super) fn storages(&self) -> Vec<Storage> {
        let query = |index| v4l2_fmtdesc {
            index,
            type_: self.capture_type(),
            ..Plain::zeroed()
        };
        let codes: Vec<u32> = self
            .list(VIDIOC_ENUM_FMT, query)
            .iter()
            .map(|entry| entry.pixelformat)
            .collect();
        let best_for = |encoding| {
            Storage::all().find(|other| other.encoding == encoding && codes.contains(&other.code))
        };
        let known = codes.iter().filter_map(|&code| Storage::from_code(code));
        known
            .filter(|&storage| best_for(storage.encoding) == Some(storage))
            .collect()
    }

    /// What a numbered request answers, until it fails.
    fn list<T: Plain>(&self, request: _IOC_TYPE, query: impl Fn(u32) -> T) -> Vec<T> {
        (0..MAX_LIST_ENTRIES)
            .map_while(|index| ioctl(&self.file, request, query(index)).ok())
            .collect()
    }

    fn sizes(&self, code: u32, near: Size) -> Vec<Size> {
        let query = |index| v4l2_frmsizeenum {
            index,
            pixel_format: code,
            ..Plain::zeroed()
        };
        let size = |entry: &v4l2_frmsizeenum| {
            // SAFETY: both members of the union are plain numbers; `type_` says which one counts.
            let (one, range) = unsafe {
                (
                    entry.__bindgen_anon_1.discrete,
                    entry.__bindgen_anon_1.stepwise,
                )
            };
            if entry.type_ == v4l2_frmsizetypes_V4L2_FRMSIZE_TYPE_DISCRETE {
                return Size::new(one.width as usize, one.height as usize).ok();
            }
            let width = nearest_step(
                near.width,
                range.min_width,
                range.max_width,
                range.step_width,
            );
            let height = nearest_step(
                near.height,
                range.min_height,
                range.max_height,
                range.step_height,
            );
            Size::new(width as usize, height as usize).ok()
        };
        let listed = self.list(VIDIOC_ENUM_FRAMESIZES, query);
        // Listing is optional for drivers; setting a format then finds the nearest size.
        if listed.is_empty() {
            vec![near]
        } else {
            listed.iter().filter_map(size).collect()
        }
    }

    fn rates(&self, code: u32, size: Size, near: Rate) -> Vec<Rate> {
        let query = |index| v4l2_frmivalenum {
            index,
            pixel_format: code,
            width: size.width as u32,
            height: size.height as u32,
            ..Plain::zeroed()
        };
        let rate = |entry: &v4l2_frmivalenum| {
            // SAFETY: as in `sizes`.
            let (one, range) = unsafe {
                (
                    entry.__bindgen_anon_1.discrete,
                    entry.__bindgen_anon_1.stepwise,
                )
            };
            if entry.type_ == v4l2_frmivaltypes_V4L2_FRMIVAL_TYPE_DISCRETE {
                return rate_of(one);
            }
            Some(near.min(rate_of(range.min)?).max(rate_of(range.max)?))
        };
        let rates: Vec<Rate> = self
            .list(VIDIOC_ENUM_FRAMEINTERVALS, query)
            .iter()
            .filter_map(rate)
            .collect();
        if rates.is_empty() { vec![near] } else { rates }
    }
}
