// A weighted sum of three planes. With the luma weights it is the grayscale filter; with others it
// converts ranges and colour models.

__kernel void mix_planes(RESULT, __read_only image2d_t a, __read_only image2d_t b, __read_only image2d_t c,
                         int4 weights_and_bias, int shift) {
    int x = get_global_id(0), y = get_global_id(1);
    if (OUTSIDE(x, y)) return;
    int4 w = weights_and_bias;
    int4 sum = texel(a, x, y) * w.x + texel(b, x, y) * w.y + texel(c, x, y) * w.z + w.w;
    put(result, x, y, clamp(sum >> shift, (int4)(0), (int4)(255)));
}
