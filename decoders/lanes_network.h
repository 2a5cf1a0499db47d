/* What comes before, between and after the layers. Each lane is one value of a row. */

#define LOGIT_LIMIT 1e4f
#define SMALLEST_PEAK 1e-12f

#ifndef HAS_ROUND_BLOCK
ASR_INLINE void round_block(uint8_t *to, const float *from, float gain)
{
    for (int n = 0; n < ASR_BLOCK; n += LANES)
        store_low_bytes(to + n, bits_of(load(from + n) * gain + ROUNDER));
}
#endif

static void quantize(const float *values, int count, const asr_ring *ring, int newest)
{
    const ptrdiff_t width = (ring->stride - 1) * (ptrdiff_t)sizeof(float);
    const asr_ring rows = *ring;
    float peaks[ASR_MOST_BATCH];
    for (int frame = 0; frame < count; frame++) {
        floats lanes = splat(0);
        for (const float *at = values + frame * width, *end = at + width; at < end; at += ASR_BLOCK)
            for (int n = 0; n < ASR_BLOCK; n += LANES)
                lanes = larger(magnitude(load(at + n)), lanes);
        peaks[frame] = largest_lane(lanes);
    }
    for (int frame = 0; frame < count; frame++, values += width) {
        const float gain = 127 / (peaks[frame] + SMALLEST_PEAK);
        newest = asr_row_after(&rows, newest, 1);
        float *row = rows.rows + newest * rows.stride;
        row[0] = peaks[frame] * (1.0f / 127);
        for (ptrdiff_t n = 0; n < width; n += ASR_BLOCK)
            round_block((uint8_t *)(row + 1) + n, values + n, gain);
    }
}

static void add_rows(const asr_ring *ring, int first, int count, float *restrict values)
{
    static const int8_t ones[ASR_BLOCK] = {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1};
    const ptrdiff_t width = (ring->stride - 1) * (ptrdiff_t)sizeof(float);
    for (; count > 0; count--, values += width, first = asr_row_after(ring, first, 1)) {
        const float *row = ring->rows + first * ring->stride, unit = row[0] * PRODUCT_UNIT;
        for (ptrdiff_t n = 0; n < width; n += LANES)
            store(values + n, load(values + n) + products(ones, (const int8_t *)(row + 1) + n) * unit);
    }
}

static void normalize(const asr_network *network, const float *features, int count,
                      float *restrict values)
{
    for (; count > 0; count--, features += ASR_FEATURES, values += ASR_INPUTS) {
        for (int n = ASR_FEATURES / LANES * LANES; n < ASR_INPUTS; n += LANES)
            store(values + n, splat(0));
        for (int start = 0; start < ASR_FEATURES; start += LANES) {
            int n = start + LANES <= ASR_FEATURES ? start : ASR_FEATURES - LANES;
            floats centred = load(features + n) - load(network->input_mean + n);
            floats value = centred * load(network->input_scale + n);
            store(values + n, clamp(value, -VALUE_LIMIT, VALUE_LIMIT));
        }
    }
}

/* The softmax's denominator, over exp(peak). Every processor adds in the same order. */
static float sum_of_exponentials(const float *logits, int width, float peak)
{
    floats sums[BLOCK_VECTORS];
    memset(sums, 0, sizeof sums);
    for (int n = 0; n < width; n += ASR_BLOCK)
        for (int part = 0; part < BLOCK_VECTORS; part++)
            sums[part] += exponential(load(logits + n + part * LANES) - peak);
    float parts[ASR_BLOCK], fours[4];
    memcpy(parts, sums, sizeof parts);
    for (int n = 0; n < 4; n++)
        fours[n] = parts[n] + parts[n + 4] + (parts[n + 8] + parts[n + 12]);
    return fours[0] + fours[1] + (fours[2] + fours[3]);
}

static void score(const asr_network *network, int count, float *values)
{
    const int width = network->layers[network->layer_count - 1].outputs;
    const float *priors = network->scaled_log_priors;
    float peaks[ASR_MOST_BATCH], *row = values;
    for (int step = 0; step < count; step++)
        for (int n = network->units; n < width; n++)
            values[step * width + n] = -LOGIT_LIMIT;
    for (int step = 0; step < count; step++, row += width) {
        floats lanes = splat(-LOGIT_LIMIT);
        for (int n = 0; n < width; n += LANES) {
            floats logits = clamp(load(row + n), -LOGIT_LIMIT, LOGIT_LIMIT);
            store(row + n, logits);
            lanes = larger(logits, lanes);
        }
        peaks[step] = largest_lane(lanes);
    }
    if (network->softmax) {
        for (int step = 0; step < count; step++) {
            float sum = sum_of_exponentials(values + step * width, width, peaks[step]);
            peaks[step] += largest_lane(logarithm(splat(sum)));
        }
        for (int step = 0; step < count; step++, values += width)
            for (int n = 0; n < width; n += LANES)
                store(values + n, load(values + n) - peaks[step] - load(priors + n));
        return;
    }
    for (; count > 0; count--, values += width)
        for (int n = 0; n < width; n += LANES) {
            floats logits = load(values + n);
            floats tail = logarithm(1.0f + exponential(-magnitude(logits)));
            store(values + n, smaller(logits, splat(0)) - tail - load(priors + n));
        }
}
