// Kernels that move samples without changing them.

// Sample (x, y) of the result is the source's at origin + x * per_x + y * per_y.
// This unpacks interleaved planes, mirrors, rotates and crops.
__kernel void gather(RESULT, __read_only image2d_t source, int2 origin, int2 per_x, int2 per_y) {
    int x = get_global_id(0), y = get_global_id(1);
    if (OUTSIDE(x, y)) return;
    int2 at = origin + 4 * x * per_x + y * per_y;
#define GATHER(i) sample_at(source, at.x + i * per_x.x, at.y + i * per_x.y)
    put(result, x, y, (int4)(GATHER(0), GATHER(1), GATHER(2), GATHER(3)));
}

// A sample from each of the first `count` planes in turn.
__kernel void interleave(RESULT, __read_only image2d_t a, __read_only image2d_t b, __read_only image2d_t c,
                         __read_only image2d_t d, int count, int4 widths) {
    int x = get_global_id(0), y = get_global_id(1);
    if (OUTSIDE(x, y)) return;
    int samples[4];
    for (int i = 0; i < 4; i++) {
        int which = (4 * x + i) % count;
        int at = min((4 * x + i) / count, lane(widths, which) - 1);
        samples[i] = which == 0 ? sample_at(a, at, y)
                   : which == 1 ? sample_at(b, at, y)
                   : which == 2 ? sample_at(c, at, y) : sample_at(d, at, y);
    }
    put(result, x, y, (int4)(samples[0], samples[1], samples[2], samples[3]));
}

// The source on a ground of `fill`. `place` holds its left, top, width and height.
__kernel void pad(RESULT, __read_only image2d_t source, int4 place, int fill) {
    int x = get_global_id(0), y = get_global_id(1);
    if (OUTSIDE(x, y)) return;
    // These are unsigned, so a position before the source wraps and fails the test for one past it.
    uint left = 4 * x - place.x, row = y - place.y;
#define PAD(i) (left + i < (uint)place.z && row < (uint)place.w ? sample_at(source, left + i, row) : fill)
    put(result, x, y, (int4)(PAD(0), PAD(1), PAD(2), PAD(3)));
}
