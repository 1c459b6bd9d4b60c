// Resampling passes, for the wide blur and for changes of size. A launch costs more than a pass does, so
// two passes share one wherever what lies between them fits in local memory.

// Result i is the sum of 4 * `quads` taps times the samples from position first[i] on. Along a row each
// first position starts a texel, and the table is padded to whole texels of results.
#define TABLE(t) __global const int *t##_first, __global const short4 *t##_taps, int t##_quads, int t##_shift, int t##_max
#define PASS(t) t##_first, t##_taps, t##_quads, t##_shift, t##_max
#define TAPS(t, i, q) convert_int4(t##_taps[(i) * t##_quads + (q)])
#define FINISH(t, sum) clamp(((int4)(sum) + (1 << (t##_shift - 1))) >> t##_shift, (int4)(0), (int4)(t##_max))

int total(int4 terms) {
    return terms.x + terms.y + terms.z + terms.w;
}

int4 down(__read_only image2d_t source, int x, int y, TABLE(t)) {
    int4 sum = 0;
#pragma unroll 4
    for (int q = 0, row = t_first[y]; q < t_quads; q++, row += 4) {
        int4 tap = TAPS(t, y, q);
        sum += texel(source, x, row) * tap.x + texel(source, x, row + 1) * tap.y
             + texel(source, x, row + 2) * tap.z + texel(source, x, row + 3) * tap.w;
    }
    return FINISH(t, sum);
}

int4 across(__read_only image2d_t source, int width, int x, int y, TABLE(t)) {
    int4 start = vload4(x, t_first) >> 2;
    int4 sum = 0;
#define TERM(at, i) total(clamp_edges(texel(source, at + q, y), at + q, width) * TAPS(t, 4 * x + i, q))
    for (int q = 0; q < t_quads; q++)
        sum += (int4)(TERM(start.x, 0), TERM(start.y, 1), TERM(start.z, 2), TERM(start.w, 3));
    return FINISH(t, sum);
}

__kernel void resample_down(RESULT, __read_only image2d_t source, int width, TABLE(t)) {
    int x = get_global_id(0), y = get_global_id(1);
    if (!OUTSIDE(x, y)) put(result, x, y, down(source, x, y, PASS(t)));
}

__kernel void resample_across(RESULT, __read_only image2d_t source, int width, TABLE(t)) {
    int x = get_global_id(0), y = get_global_id(1);
    if (!OUTSIDE(x, y)) put(result, x, y, across(source, width, x, y, PASS(t)));
}

// In the two kernels below, table `a` is the first pass and table `b` the second.

// A group makes `tile` texels of one row, from at most SHARED_TEXELS between the passes.
__kernel void resample_down_across(RESULT, __read_only image2d_t source, int width, TABLE(a), TABLE(b), int tile) {
    __local short4 between[SHARED_TEXELS], made[SHARED_TEXELS];
    int item = get_local_id(0);
    int items = get_local_size(0);
    int y = get_global_id(1);
    int left = get_group_id(0) * tile;
    int count = min(tile, texels - left);
    int start = b_first[4 * left] >> 2;
    int end = (b_first[4 * (left + count) - 1] >> 2) + b_quads;

    for (int x = start + item; x < end; x += items)
        between[x - start] = convert_short4(clamp_edges(down(source, x, y, PASS(a)), x, width));
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = item; i < 4 * count; i += items) {
        __local short4 *samples = between + ((b_first[4 * left + i] >> 2) - start);
        int4 sum = 0;
#pragma unroll 4
        for (int q = 0; q < b_quads; q++) sum += convert_int4(samples[q]) * TAPS(b, 4 * left + i, q);
        ((__local short *)made)[i] = FINISH(b, total(sum)).x;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = item; i < count; i += items) put(result, left + i, y, convert_int4(made[i]));
}

// A group makes `tile` rows, from at most SHARED_ROWS between the passes.
__kernel void resample_across_down(RESULT, __read_only image2d_t source, int width, TABLE(a), TABLE(b), int tile) {
    __local short4 between[SHARED_ROWS][GROUP_WIDTH];
    int column = get_local_id(0);
    int x = min((int)get_global_id(0), texels - 1);
    int top = get_global_offset(1) + get_group_id(1) * tile;
    int bottom = min(top + tile, rows_end);
    int start = b_first[top];
    int end = b_first[bottom - 1] + 4 * b_quads;

    for (int y = start + (int)get_local_id(1); y < end; y += get_local_size(1))
        between[y - start][column] = convert_short4(across(source, width, x, y, PASS(a)));
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_global_id(0) >= texels) return;
    for (int y = top + get_local_id(1); y < bottom; y += get_local_size(1)) {
        int4 sum = 0;
#define BETWEEN(k) convert_int4(between[row + k][column])
        for (int q = 0, row = b_first[y] - start; q < b_quads; q++, row += 4) {
            int4 tap = TAPS(b, y, q);
            sum += BETWEEN(0) * tap.x + BETWEEN(1) * tap.y + BETWEEN(2) * tap.z + BETWEEN(3) * tap.w;
        }
        put(result, x, y, FINISH(b, sum));
    }
}
