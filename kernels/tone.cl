// The tint and the gain of `light`. src/plan/tone.rs has the reasons.

int4 gain_at(short16 curve, int4 luma) {
    int4 point = min(luma / CURVE_SPACING, (int4)(vec_step(short16) - 2));
    uint4 past = convert_uint4(luma - point * CURVE_SPACING);
    uint4 before = convert_uint4(shuffle(curve, convert_ushort4(point)));
    uint4 after = convert_uint4(shuffle(curve, convert_ushort4(point + 1)));
    uint spacing = CURVE_SPACING;
    return convert_int4(before * after * spacing / (after * (spacing - past) + before * past));
}

// `tint` holds the pivot, luma's black and white, and the tint for each level of luma.
__kernel void tone(RESULT, __read_only image2d_t source, __read_only image2d_t blurs, __read_only image2d_t lumas,
                   short16 curve, int4 tint) {
    int x = get_global_id(0), y = get_global_id(1);
    if (OUTSIDE(x, y)) return;
    int4 level = FINE_PARTS * texel(source, x, y);
    int4 unrounded = clamp(level_of(texel(blurs, x, y)), level - ROUNDING_PARTS, level + ROUNDING_PARTS);

    int4 luma = texel(lumas, x, y);
    int4 brightness = max(min(luma - tint.y, FADE_SLOPE * (tint.z - luma)), (int4)(0));
    int4 tinted = unrounded - FINE_PARTS * tint.x + ((brightness * tint.w) >> 4);

    int4 twice_the_result = multiply_high(tinted * 4, gain_at(curve, luma) * 2);
    put(result, x, y, clamp(tint.x + ((twice_the_result + 1) >> 1), (int4)(0), (int4)(255)));
}
