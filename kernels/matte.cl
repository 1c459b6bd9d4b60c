// Refining the person's mask, and weighing and blending with it. src/plan/matte.rs has the reasons.

// `cells` has one cell in a texel: three components and a probability.
int opacity(int3 pixel, __read_only image2d_t cells, int2 at, int difference_shift) {
    // `at` is in sixteenths of a cell.
    int2 cell = at >> 4;
    int2 phase = at & 15;
    int probability = texel(cells, cell.x, cell.y).w;
    bool is_settled = probability == 0 || probability == 255;
    if (is_settled) return probability;

    int sum = 0;
    int weights = 0;
#pragma unroll
    for (int j = 1 - REACH; j <= REACH; j++) {
        int down = 16 * REACH - (int)abs(16 * j - phase.y);
#pragma unroll
        for (int i = 1 - REACH; i <= REACH; i++) {
            int4 other = texel(cells, cell.x + i, cell.y + j);
            int3 gap = convert_int3(abs(other.xyz - pixel));
            int likeness = max(127 - ((gap.x + gap.y + gap.z) >> difference_shift), 0);
            int nearness = ((16 * REACH - (int)abs(16 * i - phase.x)) * down + 15) >> 4;
            int weight = ((likeness * likeness >> 7) + 1) * nearness;
            sum += weight * other.w;
            weights += weight;
        }
    }
    return clamp((4 * sum / weights - 4 * ROOM) * 255 / (4 * (PERSON - ROOM)), 0, 255);
}

__kernel void refine(RESULT, __read_only image2d_t cells, __read_only image2d_t a, __read_only image2d_t b,
                     __read_only image2d_t c, int2 size, int2 subsampling, int difference_shift) {
    int x = get_global_id(0), y = get_global_id(1);
    if (OUTSIDE(x, y)) return;
    int samples[4];
    for (int i = 0; i < 4; i++) {
        int2 at = (int2)(4 * x + i, y);
        int2 small = at >> subsampling;
        int3 pixel = (int3)(sample_at(a, at.x, y), sample_at(b, small.x, small.y), sample_at(c, small.x, small.y));
        samples[i] = opacity(pixel, cells, (2 * at + 1) * get_image_dim(cells) * 8 / size - 8, difference_shift);
    }
    put(result, x, y, (int4)(samples[0], samples[1], samples[2], samples[3]));
}

__kernel void weigh(RESULT, __read_only image2d_t samples, __read_only image2d_t weights) {
    int x = get_global_id(0), y = get_global_id(1);
    if (!OUTSIDE(x, y)) put(result, x, y, (texel(samples, x, y) * texel(weights, x, y) + 2) >> 2);
}

__kernel void normalise(RESULT, __read_only image2d_t sums, __read_only image2d_t totals) {
    int x = get_global_id(0), y = get_global_id(1);
    if (OUTSIDE(x, y)) return;
    int4 weights = texel(totals, x, y);
    put(result, x, y, min((256 * texel(sums, x, y) + 128 + weights / 2) / (weights + 1), (int4)(255)));
}

__kernel void blend(RESULT, __read_only image2d_t person, __read_only image2d_t room,
                    __read_only image2d_t opacities, int rows_apart) {
    int x = get_global_id(0), y = get_global_id(1);
    if (OUTSIDE(x, y)) return;
    int4 share = texel(opacities, x, y * rows_apart);
    put(result, x, y, (texel(person, x, y) * share + texel(room, x, y) * (255 - share) + 127) / 255);
}
