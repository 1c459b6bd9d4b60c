//! Instruction sets, and the few vector primitives that the portable library lacks.

use fearless_simd::{Level, prelude::*};

/// One level of SIMD that this processor has.
#[derive(Clone, Copy, Debug)]
pub struct InstructionSet {
    pub name: &'static str,
    pub level: Level,
}

/// What this processor has, best first.
pub fn instruction_sets() -> Vec<InstructionSet> {
    let best = Level::new();
    #[cfg(target_arch = "x86_64")]
    let sets = [
        ("AVX-512", best.as_avx512().map(Level::Avx512)),
        ("AVX2", best.as_avx2().map(Level::Avx2)),
        ("SSE4.2", best.as_sse4_2().map(Level::Sse4_2)),
        ("SSE2", best.as_sse2().map(Level::Sse2)),
    ];
    #[cfg(not(target_arch = "x86_64"))]
    let sets = [(
        if cfg!(target_arch = "aarch64") {
            "NEON"
        } else {
            "portable"
        },
        Some(best),
    )];
    sets.into_iter()
        .filter_map(|(name, level)| {
            Some(InstructionSet {
                name,
                level: level?,
            })
        })
        .collect()
}

/// The most 16-bit lanes that any instruction set has.
pub const MAX_LANES: usize = 32;

/// The size of the widest vector.
pub const MAX_VECTOR_BYTES: usize = MAX_LANES * size_of::<i16>();

/// Returns from the function with the result of a two-operand x86 instruction, if `simd` has one.
macro_rules! x86 {
    ($simd:expr, $a:expr, $b:expr, $avx512:ident, $avx2:ident, $sse:ident) => {
        #[cfg(target_arch = "x86_64")]
        {
            use std::arch::x86_64::*;
            use std::mem::transmute_copy as cast;
            // SAFETY: the token proves that the processor has its level's instructions, and a level's
            // native vectors are plain data of the size of its registers.
            unsafe {
                match $simd.level() {
                    Level::Avx512(_) => return cast(&$avx512(cast(&$a), cast(&$b))),
                    Level::Avx2(_) => return cast(&$avx2(cast(&$a), cast(&$b))),
                    Level::Sse4_2(_) => return cast(&$sse(cast(&$a), cast(&$b))),
                    _ => {}
                }
            }
        }
    };
}

/// `(a * b + 2^14) >> 15` in each lane.
#[inline(always)]
fn multiply_rounding<S: Simd>(simd: S, a: S::i16s, b: S::i16s) -> S::i16s {
    x86!(
        simd,
        a,
        b,
        _mm512_mulhrs_epi16,
        _mm256_mulhrs_epi16,
        _mm_mulhrs_epi16
    );
    #[cfg(target_arch = "aarch64")]
    if let Level::Neon(_) = simd.level() {
        use std::mem::transmute_copy as cast;
        // SAFETY: the token proves that the processor has these instructions, and the casts are between
        // plain vectors of one size.
        return unsafe { cast(&std::arch::aarch64::vqrdmulhq_s16(cast(&a), cast(&b))) };
    }
    let (low, high) = a.widening_mul(b);
    ((low + (1 << 14)) >> 15).narrow((high + (1 << 14)) >> 15)
}

/// `sum` plus the rounded product of `samples` and `tap`.
#[inline(always)]
pub fn add_product<S: Simd>(simd: S, sum: S::i16s, samples: S::i16s, tap: i16) -> S::i16s {
    let sum = sum + multiply_rounding(simd, samples, S::i16s::splat(simd, tap));
    #[cfg(target_arch = "x86_64")]
    if let Level::Avx2(_) = simd.level() {
        use std::{arch::x86_64::__m256i, mem::transmute_copy as cast};
        /// Keeps the compiler from putting the additions off, for which sixteen registers are too few.
        #[inline]
        #[target_feature(enable = "avx2")]
        fn pin(mut vector: __m256i) -> __m256i {
            // SAFETY: the assembly is only a comment, so it changes nothing.
            unsafe {
                std::arch::asm!("/* {0} */", inout(ymm_reg) vector, options(nostack, preserves_flags))
            };
            vector
        }
        // SAFETY: the token proves that the processor has these instructions, and the casts are between
        // plain vectors of one size.
        return unsafe { cast(&pin(cast(&sum))) };
    }
    sum
}

/// The even or the odd bytes, times 64.
#[inline(always)]
pub fn phase_times_64<S: Simd>(simd: S, bytes: S::u8s, odd: bool) -> S::i16s {
    #[cfg(target_arch = "x86_64")]
    let factors = S::i16s::splat(simd, if odd { 64 << 8 } else { 64 });
    x86!(
        simd,
        bytes,
        factors,
        _mm512_maddubs_epi16,
        _mm256_maddubs_epi16,
        _mm_maddubs_epi16
    );
    let pairs = S::u16s::splat(simd, 0xff)
        & if odd {
            bytes.bitcast::<S::u16s>() >> 8
        } else {
            bytes.bitcast()
        };
    (pairs << 6).bitcast()
}

/// Half of the lanes of `a`, each paired with its lane of `b`. Only `unpair` knows their order.
#[inline(always)]
pub fn pair_low<S: Simd>(_simd: S, a: S::i16s, b: S::i16s) -> S::i16s {
    x86!(
        _simd,
        a,
        b,
        _mm512_unpacklo_epi16,
        _mm256_unpacklo_epi16,
        _mm_unpacklo_epi16
    );
    a.zip_low(b)
}

/// The other half.
#[inline(always)]
pub fn pair_high<S: Simd>(_simd: S, a: S::i16s, b: S::i16s) -> S::i16s {
    x86!(
        _simd,
        a,
        b,
        _mm512_unpackhi_epi16,
        _mm256_unpackhi_epi16,
        _mm_unpackhi_epi16
    );
    a.zip_high(b)
}

/// Narrows the sums made from `pair_low` and `pair_high`, saturating, back to the lanes' first order.
#[inline(always)]
pub fn unpair<S: Simd>(_simd: S, low: S::i32s, high: S::i32s) -> S::i16s {
    x86!(
        _simd,
        low,
        high,
        _mm512_packs_epi32,
        _mm256_packs_epi32,
        _mm_packs_epi32
    );
    low.saturating_narrow(high)
}

/// # Safety
/// A vector's worth of bytes must be readable at `at`.
#[inline(always)]
pub unsafe fn load<S: Simd>(simd: S, at: *const u8) -> S::u8s {
    // SAFETY: the caller promises that these bytes are readable.
    S::u8s::from_slice(simd, unsafe { std::slice::from_raw_parts(at, S::u8s::LEN) })
}

/// One sample of `BYTES` bytes for each 16-bit lane.
///
/// # Safety
/// That many samples must be readable at `at`.
#[inline(always)]
pub unsafe fn load_samples<S: Simd, const BYTES: usize>(simd: S, at: *const u8) -> S::i16s {
    if BYTES == 2 {
        // SAFETY: the caller promises that these bytes are readable.
        return unsafe { load(simd, at) }.bitcast();
    }
    let mut bytes = S::u8s::splat(simd, 0);
    // SAFETY: the caller promises that these bytes are readable.
    bytes.as_mut_slice()[..S::i16s::LEN]
        .copy_from_slice(unsafe { std::slice::from_raw_parts(at, S::i16s::LEN) });
    bytes.widen().0.bitcast()
}

/// Writes the first `count` of `bytes` at `at`, or as many as `row` has room for.
#[inline(always)]
pub fn store<S: Simd>(bytes: S::u8s, count: usize, row: &mut [u8], at: usize) {
    match row.get_mut(at..at + count) {
        Some(whole) => whole.copy_from_slice(&bytes.as_slice()[..count]),
        None => store_end(bytes.to_array(), row, at),
    }
}

/// Out of line, so that the loops around `store` keep their vectors in registers.
#[cold]
#[inline(never)]
fn store_end(bytes: impl AsRef<[u8]>, row: &mut [u8], at: usize) {
    if let Some(rest) = row.get_mut(at..) {
        rest.copy_from_slice(&bytes.as_ref()[..rest.len()]);
    }
}

/// Writes lanes as samples of `BYTES` bytes from sample `x` on, as far as `row` reaches.
#[inline(always)]
pub fn store_samples<S: Simd, const BYTES: usize>(lanes: S::i16s, row: &mut [u8], x: usize) {
    let words: S::u16s = lanes.bitcast();
    let bytes = if BYTES == 2 {
        lanes.bitcast()
    } else {
        words.narrow(words)
    };
    store::<S>(bytes, S::i16s::LEN * BYTES, row, x * BYTES);
}
