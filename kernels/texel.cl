// How planes lie in images. A texel holds four neighbouring samples of one plane, in the RGBA formats
// that every device has. Samples past a plane's width, in its last texel, are undefined.

__constant sampler_t CLAMP = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;

// Every kernel starts with these: its result, and how many texels and rows of it there are to write.
// Work sizes are rounded up, so work-items outside that write nothing.
#define RESULT __write_only image2d_t result, int texels, int rows_end
#define OUTSIDE(x, y) ((x) >= texels || (y) >= rows_end)

int4 texel(__read_only image2d_t plane, int x, int y) {
    return convert_int4(read_imageui(plane, CLAMP, (int2)(x, y)));
}

void put(__write_only image2d_t plane, int x, int y, int4 samples) {
    write_imageui(plane, (int2)(x, y), convert_uint4(samples));
}

int lane(int4 samples, int i) {
    return i < 2 ? (i == 0 ? samples.x : samples.y) : (i == 2 ? samples.z : samples.w);
}

int sample_at(__read_only image2d_t plane, int x, int y) {
    return lane(texel(plane, x >> 2, y), x & 3);
}

// Texel x of a row `width` samples wide, with the samples outside the row replaced by its edge.
// `samples` is what the clamping sampler gave for that texel.
int4 clamp_edges(int4 samples, int x, int width) {
    if (x < 0) return (int4)(samples.x);
    int4 outside = (int4)(4 * x) + (int4)(0, 1, 2, 3) >= (int4)(width);
    return select(samples, (int4)(lane(samples, (width - 1) & 3)), outside);
}
