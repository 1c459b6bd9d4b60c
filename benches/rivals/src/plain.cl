// The baselines' kernels. The host defines TAPS and RADIUS.

__constant sampler_t EDGE = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
__constant float WEIGHTS[] = {TAPS};

__kernel void gray(__read_only image2d_t from, __write_only image2d_t to) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    float luma = dot(read_imagef(from, EDGE, at).xyz, (float3)(0.299f, 0.587f, 0.114f));
    write_imagef(to, at, (float4)(luma, luma, luma, 1.0f));
}

void blur_pixel(__read_only image2d_t from, __write_only image2d_t to, int2 at, int2 step) {
    float4 sum = 0.0f;
    for (int k = -RADIUS; k <= RADIUS; k++) sum += WEIGHTS[k + RADIUS] * read_imagef(from, EDGE, at + k * step);
    write_imagef(to, at, sum);
}

// A work-item for each pixel.
__kernel void blur(__read_only image2d_t from, __write_only image2d_t to, int2 step) {
    blur_pixel(from, to, (int2)(get_global_id(0), get_global_id(1)), step);
}

// A work-item for each row or column.
__kernel void walk(__read_only image2d_t from, __write_only image2d_t to, int2 step) {
    int2 size = get_image_dim(from);
    for (int2 at = step.yx * (int)get_global_id(0); all(at < size); at += step) blur_pixel(from, to, at, step);
}
