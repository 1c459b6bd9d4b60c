// Adds each pixel's difference from the mean of its four neighbours.

__constant sampler_t EDGE = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;

__kernel void sharpen(__read_only image2d_t source, __write_only image2d_t result, float amount /* = 1 */) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    float4 pixel = read_imagef(source, EDGE, at);
    float4 around = read_imagef(source, EDGE, at + (int2)(1, 0)) + read_imagef(source, EDGE, at - (int2)(1, 0))
                  + read_imagef(source, EDGE, at + (int2)(0, 1)) + read_imagef(source, EDGE, at - (int2)(0, 1));
    write_imagef(result, at, pixel + amount * (pixel - around / 4.0f));
}
