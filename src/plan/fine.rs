//! Samples of `Depth::Fine`, and the small blur that the ops on them are built from.

/// A fine level is in so many parts of a byte's level.
pub const PARTS: i16 = 16;
/// The low bits of a sample. `denoise` keeps there how much the level has been averaged.
pub const TAG_BITS: u32 = 4;
/// The furthest that the blur's taps lie apart.
pub const MAX_SPACING: usize = 9;

#[inline(always)]
pub fn level(sample: u16) -> i16 {
    (sample >> TAG_BITS) as i16
}

#[inline(always)]
pub fn tag(sample: u16) -> i16 {
    (sample & ((1 << TAG_BITS) - 1)) as i16
}

#[inline(always)]
pub fn sample(level: i16, tag: i16) -> u16 {
    (level as u16) << TAG_BITS | tag as u16
}

#[inline(always)]
pub fn from_byte(byte: u8) -> i16 {
    PARTS * i16::from(byte)
}

/// `level` is not negative, and no higher than white.
#[inline(always)]
pub fn to_byte(level: i16) -> u8 {
    ((level + PARTS / 2) >> PARTS.ilog2()) as u8
}

/// One pass of the blur, with the weights 1, 2 and 1. It runs down the columns, and then along the rows.
///
/// The first pass rounds halves up and the second down, so that the blur does not brighten.
#[inline(always)]
pub fn blur_down(above: i16, middle: i16, below: i16) -> i16 {
    (above + 2 * middle + below + 2) >> 2
}

#[inline(always)]
pub fn blur_across(left: i16, middle: i16, right: i16) -> i16 {
    (left + 2 * middle + right + 1) >> 2
}

/// The high half of a product, which is one instruction.
#[inline(always)]
pub fn multiply_high(a: i16, b: i16) -> i16 {
    ((i32::from(a) * i32::from(b)) >> 16) as i16
}
