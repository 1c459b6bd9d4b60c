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

/// The entry's one size, or the size in its range that is nearest to `near`.
fn nearest_size(entry: &v4l2_frmsizeenum, near: Size) -> Option<Size> {
    if entry.type_ == v4l2_frmsizetypes_V4L2_FRMSIZE_TYPE_DISCRETE {
        // SAFETY: the member holds plain numbers, and `type_` says that it is the one in use.
        let size = unsafe { entry.__bindgen_anon_1.discrete };
        return Size::new(size.width as usize, size.height as usize).ok();
    }
    // SAFETY: the member holds plain numbers, and every other `type_` uses it.
    let range = unsafe { entry.__bindgen_anon_1.stepwise };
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
}

/// The entry's one rate, or the rate in its range that is nearest to `near`.
fn nearest_rate(entry: &v4l2_frmivalenum, near: Rate) -> Option<Rate> {
    if entry.type_ == v4l2_frmivaltypes_V4L2_FRMIVAL_TYPE_DISCRETE {
        // SAFETY: the member holds plain numbers, and `type_` says that it is the one in use.
        return rate_of(unsafe { entry.__bindgen_anon_1.discrete });
    }
    // SAFETY: the member holds plain numbers, and every other `type_` uses it.
    let intervals = unsafe { entry.__bindgen_anon_1.stepwise };
    let fastest = rate_of(intervals.min)?;
    let slowest = rate_of(intervals.max)?;
    Some(near.min(fastest).max(slowest))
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
        // SAFETY: ENUM_FMT takes this struct, which has no pointer.
        let listed = unsafe { self.list(VIDIOC_ENUM_FMT, query) };
        let codes: Vec<u32> = listed.iter().map(|entry| entry.pixelformat).collect();
        let best_for = |encoding| {
            Storage::all().find(|other| other.encoding == encoding && codes.contains(&other.code))
        };
        let known = codes.iter().filter_map(|&code| Storage::from_code(code));
        known
            .filter(|&storage| best_for(storage.encoding) == Some(storage))
            .collect()
    }

    /// What a numbered request answers, until it fails.
    ///
    /// # Safety
    ///
    /// `request`, with each value that `query` gives, must meet the demands of `ioctl`.
    unsafe fn list<T: Plain>(&self, request: _IOC_TYPE, query: impl Fn(u32) -> T) -> Vec<T> {
        let mut entries = Vec::new();
        for index in 0..MAX_LIST_ENTRIES {
            // SAFETY: the caller answers for the request and its argument.
            match unsafe { ioctl(&self.file, request, query(index)) } {
                Ok(entry) => entries.push(entry),
                Err(_) => break,
            }
        }
        entries
    }

    fn sizes(&self, code: u32, near: Size) -> Vec<Size> {
        let query = |index| v4l2_frmsizeenum {
            index,
            pixel_format: code,
            ..Plain::zeroed()
        };
        // SAFETY: ENUM_FRAMESIZES takes this struct, which has no pointer.
        let listed = unsafe { self.list(VIDIOC_ENUM_FRAMESIZES, query) };
        // Listing is optional for drivers; setting a format then finds the nearest size.
        if listed.is_empty() {
            vec![near]
        } else {
            listed
                .iter()
                .filter_map(|entry| nearest_size(entry, near))
                .collect()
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
        // SAFETY: ENUM_FRAMEINTERVALS takes this struct, which has no pointer.
        let listed = unsafe { self.list(VIDIOC_ENUM_FRAMEINTERVALS, query) };
        let rates: Vec<Rate> = listed
            .iter()
            .filter_map(|entry| nearest_rate(entry, near))
            .collect();
        if rates.is_empty() { vec![near] } else { rates }
    }
}
