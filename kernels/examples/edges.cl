// Sobel's edge detector: white where the brightness changes, black elsewhere.

__constant sampler_t EDGE = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;

float brightness(__read_only image2d_t image, int2 at) {
    return dot(read_imagef(image, EDGE, at).xyz, (float3)(0.299f, 0.587f, 0.114f));
}

__kernel void edges(__read_only image2d_t source, __write_only image2d_t result, float gain /* = 1 */) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    float2 slope = 0.0f;
    for (int y = -1; y <= 1; y++)
        for (int x = -1; x <= 1; x++)
            slope += (float2)(x, y) * (x && y ? 1.0f : 2.0f) * brightness(source, at + (int2)(x, y));
    write_imagef(result, at, (float4)((float3)(gain * length(slope)), 1.0f));
}
