// Between planes, which have four samples in a texel, and the images of users' kernels, which have one
// pixel in a texel. A pixel has one, two or four channels, as integers or from 0.0 to 1.0.

__kernel void to_pixels(RESULT, __read_only image2d_t plane, int channels, int integers) {
    int x = get_global_id(0), y = get_global_id(1);
    if (OUTSIDE(x, y)) return;
    int4 pixel = channels == 4 ? texel(plane, x, y) : (int4)(sample_at(plane, channels * x, y), 0, 0, 255);
    if (channels == 2) pixel.y = sample_at(plane, 2 * x + 1, y);
    if (integers) put(result, x, y, pixel);
    else write_imagef(result, (int2)(x, y), convert_float4(pixel) / 255.0f);
}

int4 pixel_at(__read_only image2d_t image, int x, int y, int integers) {
    if (integers) return texel(image, x, y);
    return convert_int4_rte(read_imagef(image, CLAMP, (int2)(x, y)) * 255.0f);
}

__kernel void from_pixels(RESULT, __read_only image2d_t image, int channels, int integers) {
    int x = get_global_id(0), y = get_global_id(1);
    if (OUTSIDE(x, y)) return;
#define PIXEL(i) pixel_at(image, 4 / channels * x + i, y, integers)
    if (channels == 4) put(result, x, y, PIXEL(0));
    else if (channels == 2) put(result, x, y, (int4)(PIXEL(0).xy, PIXEL(1).xy));
    else put(result, x, y, (int4)(PIXEL(0).x, PIXEL(1).x, PIXEL(2).x, PIXEL(3).x));
}
