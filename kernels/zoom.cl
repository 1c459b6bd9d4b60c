// Enlarging a window that changes from frame to frame. Result i lies at the source position
// window.x + i * window.y. Its fraction picks one of the rows of four taps in `phases`.

int4 taps_at(__global const short4 *phases, int position) {
    int phase = (position >> (FRACTION_BITS - PHASE_BITS)) & ((1 << PHASE_BITS) - 1);
    return convert_int4(phases[phase]);
}

int4 rounded(int4 sum, int shift, int largest) {
    return clamp((sum + (1 << (shift - 1))) >> shift, (int4)(0), (int4)(largest));
}

__kernel void zoom_down(RESULT, __read_only image2d_t source, int width, int4 window,
                        __global const short4 *phases, int shift, int largest) {
    int x = get_global_id(0), y = get_global_id(1);
    if (OUTSIDE(x, y)) return;
    int position = window.x + y * window.y;
    int row = position >> FRACTION_BITS;
    int4 taps = taps_at(phases, position);
    int4 sum = texel(source, x, row - 1) * taps.x + texel(source, x, row) * taps.y
             + texel(source, x, row + 1) * taps.z + texel(source, x, row + 2) * taps.w;
    put(result, x, y, rounded(sum, shift, largest));
}

// The four samples around a position lie in two neighbouring texels.
int zoomed_sample(__read_only image2d_t source, int width, int position, int y, __global const short4 *phases) {
    int first = (position >> FRACTION_BITS) - 1;
    int x = first >> 2;
    int4 left = clamp_edges(texel(source, x, y), x, width);
    int4 right = clamp_edges(texel(source, x + 1, y), x + 1, width);
    int4 samples = shuffle2(left, right, (uint4)(first & 3) + (uint4)(0, 1, 2, 3));
    return total(samples * taps_at(phases, position));
}

__kernel void zoom_across(RESULT, __read_only image2d_t source, int width, int4 window,
                          __global const short4 *phases, int shift, int largest) {
    int x = get_global_id(0), y = get_global_id(1);
    if (OUTSIDE(x, y)) return;
    int4 positions = window.x + (4 * x + (int4)(0, 1, 2, 3)) * window.y;
    int4 sum = (int4)(zoomed_sample(source, width, positions.x, y, phases),
                      zoomed_sample(source, width, positions.y, y, phases),
                      zoomed_sample(source, width, positions.z, y, phases),
                      zoomed_sample(source, width, positions.w, y, phases));
    put(result, x, y, rounded(sum, shift, largest));
}
