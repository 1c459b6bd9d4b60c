// The running mean of `denoise`, and the shrinking of its bands of detail. src/plan/noise.rs has the reasons.
// `noise` holds the sigma at black, its tilt, the root for motion, and the least root.

int4 sigma_at(int4 noise, int4 level) {
    return noise.x + multiply_high(level, (int4)(noise.y));
}

int4 root_of(int4 mean) {
    return WHOLE_ROOT + 1 - tag_of(mean);
}

int4 magnitude(int4 values) {
    return convert_int4(abs(values));
}

__kernel void change_from_mean(RESULT, __read_only image2d_t frame, __read_only image2d_t means,
                               int width, int spacing) {
    int x = get_global_id(0), y = get_global_id(1);
    if (OUTSIDE(x, y)) return;
#define DIFFERENCES(first, y) \
    (FINE_PARTS * samples_from(frame, first, y, width) - level_of(samples_from(means, first, y, width)))
    put(result, x, y, magnitude(SMALL_BLUR(DIFFERENCES, 2 * y, spacing)) << TAG_BITS);
}

__kernel void average(RESULT, __read_only image2d_t frame, __read_only image2d_t means,
                      __read_only image2d_t changes, int width, int spacing, int4 noise) {
    int x = get_global_id(0), y = get_global_id(1);
    if (OUTSIDE(x, y)) return;
#define CHANGES(first, y) level_of(samples_from(changes, first, y, width))
    int4 motion = SMALL_BLUR(CHANGES, y / 2, 1);
    int4 mean = texel(means, x, y);
    int4 old = level_of(mean);
    int4 difference = FINE_PARTS * texel(frame, x, y) - old;
    int4 sigma = sigma_at(noise, old);

    int4 outlier = (magnitude(difference) - 4 * sigma - (sigma >> 2)) >> 2;
    int4 excess = max(min(max(motion - (sigma >> 2), outlier), sigma), (int4)(0));
    int4 for_motion = (excess * noise.z) >> 8;

    int4 old_root = root_of(mean);
    int4 fall = max((5 * old_root * old_root) >> 8, (int4)(1));
    int4 for_stillness = select(old_root - fall, (int4)(WHOLE_ROOT), tag_of(mean) == 0);

    int4 root = min(max(max(for_motion, for_stillness), (int4)(noise.w)), (int4)(WHOLE_ROOT));
    int4 twice_the_move = multiply_high(difference * 8, root * root * 64);
    int4 level = old + ((twice_the_move + 1) >> 1);
    put(result, x, y, (level << TAG_BITS) | (WHOLE_ROOT + 1 - root));
}

// `weights` are those of the noise and of the detail.
__kernel void shrink_band(RESULT, __read_only image2d_t source, __read_only image2d_t narrow,
                          __read_only image2d_t wide, __read_only image2d_t widest, int width, int spacing,
                          int4 noise, int2 weights, int gives_bytes) {
    int x = get_global_id(0), y = get_global_id(1);
    if (OUTSIDE(x, y)) return;
#define DETAILS(first, y) \
    magnitude(level_of(samples_from(narrow, first, y, width)) - level_of(samples_from(widest, first, y, width)))
    int4 detail = SMALL_BLUR(DETAILS, y & ~1, spacing);
    int4 band = level_of(texel(narrow, x, y)) - level_of(texel(wide, x, y));
    int4 samples = texel(source, x, y);
    int4 level = level_of(samples);

    int4 for_noise = multiply_high(sigma_at(noise, level) * root_of(samples), (int4)(weights.x));
    int4 for_detail = (min(detail, (int4)(MAX_DETAIL)) * weights.y) >> 2;
    int4 limit = max(for_noise - for_detail, (int4)(0));
    level = clamp(level - clamp(band, -limit, limit), (int4)(0), (int4)(255 * FINE_PARTS));
    if (gives_bytes) put(result, x, y, (level + FINE_PARTS / 2) / FINE_PARTS);
    else put(result, x, y, (level << TAG_BITS) | tag_of(samples));
}
