// Fine samples, and the small blur that the kernels on them are built from. See src/plan/fine.rs.
// Limits for min, max and clamp are written as vectors, because Oclgrind applies a scalar to the first lane alone.

int4 level_of(int4 samples) {
    return samples >> TAG_BITS;
}

int4 tag_of(int4 samples) {
    return samples & ((1 << TAG_BITS) - 1);
}

int4 multiply_high(int4 a, int4 b) {
    return (a * b) >> 16;
}

// Four samples of a row `width` samples wide, from sample `first` on. Outside the row they are its edge.
int4 samples_from(__read_only image2d_t plane, int first, int y, int width) {
    int x = first >> 2;
    int4 left = clamp_edges(texel(plane, x, y), x, width);
    int4 right = clamp_edges(texel(plane, x + 1, y), x + 1, width);
    // Oclgrind gets the optimised code wrong if each case has a branch of its own.
    int4 from_even = first & 2 ? (int4)(left.zw, right.xy) : left;
    int next = first & 2 ? right.z : right.x;
    return first & 1 ? (int4)(from_even.yzw, next) : from_even;
}

// The blur of texel x, in a kernel that has `spacing`. Its taps lie on `row`, and `apart` rows above and below.
// LEVELS(first, y) gives four levels of a row.
#define BLUR_DOWN(LEVELS, first, row, apart) \
    ((LEVELS(first, (row) - apart) + 2 * LEVELS(first, row) + LEVELS(first, (row) + apart) + 2) >> 2)
#define SMALL_BLUR(LEVELS, row, apart) \
    ((BLUR_DOWN(LEVELS, 4 * x - spacing, row, apart) + 2 * BLUR_DOWN(LEVELS, 4 * x, row, apart) \
      + BLUR_DOWN(LEVELS, 4 * x + spacing, row, apart) + 1) >> 2)

__kernel void smooth_plane(RESULT, __read_only image2d_t source, int width, int spacing, int takes_bytes) {
    int x = get_global_id(0), y = get_global_id(1);
    if (OUTSIDE(x, y)) return;
    // A byte times this is a fine sample.
    int scale = takes_bytes ? FINE_PARTS << TAG_BITS : 1;
#define SOURCE_LEVELS(first, y) level_of(scale * samples_from(source, first, y, width))
    put(result, x, y, SMALL_BLUR(SOURCE_LEVELS, y, spacing) << TAG_BITS);
}
