// The direct convolution: down the columns into local memory, then along the rows.

#define MARGIN_TEXELS ((MAX_RADIUS + 3) / 4)
#define LINE_TEXELS (GROUP_WIDTH + 2 * MARGIN_TEXELS)

int4 multiply_rounding(int4 samples, int tap) {
    return mad24(samples, (int4)(tap), (int4)(1 << 14)) >> 15;
}

// `taps` holds those for the columns, then those for the rows; each centre first.
__kernel void convolve(RESULT, __read_only image2d_t source, int width, __constant short *taps,
                       int radius_down, int radius_across, int bias_down) {
    __local short4 lines[GROUP_HEIGHT][LINE_TEXELS];
    __local short4 *line = lines[get_local_id(1)] + MARGIN_TEXELS;
    int column = get_local_id(0);
    int x = get_global_id(0), y = get_global_id(1);

    int margin = (radius_across + 3) / 4;
    for (int i = column - margin; i < (int)get_local_size(0) + margin; i += get_local_size(0)) {
        int at = x - column + i;
        int4 sum = bias_down + multiply_rounding(texel(source, at, y) << 7, taps[0]);
        for (int k = 1; k <= radius_down; k++)
            sum += multiply_rounding((texel(source, at, y - k) + texel(source, at, y + k)) << 6, taps[k]);
        line[i] = convert_short4(clamp_edges(sum, at, width));
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (OUTSIDE(x, y)) return;

    taps += radius_down + 1;
    __local short *samples = (__local short *)(line + column);
    int4 left = convert_int4(line[column]), right = left;
    int4 sum = ACROSS_BIAS + multiply_rounding(left, taps[0]);
    for (int k = 1; k <= radius_across; k++) {
        left = (int4)(samples[-k], left.xyz);
        right = (int4)(right.yzw, samples[k + 3]);
        sum += multiply_rounding(left + right, taps[k]);
    }
    put(result, x, y, sum >> 7);
}
