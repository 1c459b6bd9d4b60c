// Cuts the picture into squares of one colour. This is ffmpeg's form: it runs once on each plane, with no
// trip through RGB. Counting squares, not pixels, keeps them aligned on half-size chroma planes.

__constant sampler_t EDGE = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;

__kernel void pixelate(__write_only image2d_t result, unsigned int index, __read_only image2d_t source,
                       int across /* = 40 */) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    float side = (float)get_image_width(source) / max(across, 1);
    float2 square = floor((convert_float2(at) + 0.5f) / side);
    write_imagef(result, at, read_imagef(source, EDGE, convert_int2((square + 0.5f) * side)));
}
