// Darkens the corners. At strength 1 they are black.

__constant sampler_t EDGE = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;

__kernel void vignette(__read_only image2d_t source, __write_only image2d_t result, int width, int height,
                       float strength /* = 0.6 */) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    float2 from_middle = (convert_float2(at) + 0.5f) / (float2)(width, height) - 0.5f;
    float4 pixel = read_imagef(source, EDGE, at);
    pixel.xyz *= 1.0f - strength * 2.0f * dot(from_middle, from_middle);
    write_imagef(result, at, pixel);
}
