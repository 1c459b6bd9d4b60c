// Resampling passes, for the wide blur and for changes of size. Result i is the sum of 4 * `quads` taps
// times the samples from position first[i] on.

#define TABLE __global const int *first, __global const short4 *taps, int quads, int shift, int maximum
#define FINISH(sum) clamp(((sum) + (1 << (shift - 1))) >> shift, 0, maximum)

__kernel void resample_down(RESULT, __read_only image2d_t source, TABLE) {
    int x = get_global_id(0), y = get_global_id(1);
    if (OUTSIDE(x, y)) return;
    int4 sum = 0;
    for (int q = 0, row = first[y]; q < quads; q++, row += 4) {
        int4 tap = convert_int4(taps[y * quads + q]);
        sum += texel(source, x, row) * tap.x + texel(source, x, row + 1) * tap.y
             + texel(source, x, row + 2) * tap.z + texel(source, x, row + 3) * tap.w;
    }
    put(result, x, y, FINISH(sum));
}

// Here each first position starts a texel, and the table is padded to whole texels of results.
__kernel void resample_across(RESULT, __read_only image2d_t source, TABLE, int width) {
    int x = get_global_id(0), y = get_global_id(1);
    if (OUTSIDE(x, y)) return;
    int4 start = vload4(x, first) >> 2;
    int4 a = 0, b = 0, c = 0, d = 0;
    taps += 4 * x * quads;
#define TERM(at, i) clamp_edges(texel(source, at + q, y), at + q, width) * convert_int4(taps[i * quads + q])
    for (int q = 0; q < quads; q++) {
        a += TERM(start.x, 0);
        b += TERM(start.y, 1);
        c += TERM(start.z, 2);
        d += TERM(start.w, 3);
    }
#define TOTAL(v) (v.x + v.y + v.z + v.w)
    put(result, x, y, FINISH((int4)(TOTAL(a), TOTAL(b), TOTAL(c), TOTAL(d))));
}
