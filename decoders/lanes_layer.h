/* One layer for a few steps. Each lane is one output. */

#ifndef PRODUCT_UNIT
#define PRODUCT_UNIT 1.0f
#endif

ASR_INLINE const float *row_before(const asr_ring *ring, int newest, int lag)
{
    return ring->rows + (newest < lag ? newest - lag + ring->capacity : newest - lag) * ring->stride;
}

ASR_INLINE float lowest_output(const asr_layer *layer)
{
    return layer->activation == ASR_RELU ? 0 : -VALUE_LIMIT;
}

/* What turns the sums of a few blocks into outputs. It is converted once for all the steps. */
typedef struct {
    floats scales[GROUP * BLOCK_VECTORS], biases[GROUP * BLOCK_VECTORS];
    float lowest;
} output_terms;

ASR_INLINE output_terms output_terms_of(const asr_layer *layer, ptrdiff_t first, const int blocks)
{
    output_terms terms;
    for (int n = 0; n < blocks * BLOCK_VECTORS; n++) {
        terms.scales[n] = load_halves(layer->scales + first + n * LANES);
        terms.biases[n] = load_halves(layer->biases + first + n * LANES);
    }
    terms.lowest = lowest_output(layer);
    return terms;
}

ASR_INLINE floats output_of(const output_terms *terms, int vector, floats sums)
{
    return clamp(sums * terms->scales[vector] + terms->biases[vector], terms->lowest, VALUE_LIMIT);
}

/* A few blocks of outputs from `first` on, whose sums stay in registers. */
ASR_INLINE void apply_blocks(const asr_layer *layer, const asr_ring *ring, int newest,
                             const int depthwise, ptrdiff_t first, const int blocks,
                             const output_terms *output_terms, float *restrict values)
{
    const int vectors = blocks * BLOCK_VECTORS;
    floats sums[GROUP * BLOCK_VECTORS], terms[GROUP * BLOCK_VECTORS];
    ASR_UNROLLED
    for (int n = 0; n < vectors; n++)
        sums[n] = splat(0);
    /* Each tap has a scale of its own, so taps are added up as floats. */
    for (ptrdiff_t tap = 0, output = first; tap < layer->taps; tap++, output += layer->outputs) {
        const float *row = row_before(ring, newest, layer->lags[tap]);
        const int8_t *inputs = (const int8_t *)(row + 1);
        if (depthwise) {
            const int8_t *weights = layer->weights + output;
            const floats unit = splat(row[0]) * PRODUCT_UNIT;
            ASR_UNROLLED
            for (int n = 0; n < vectors; n++)
                sums[n] += products(weights + n * LANES, inputs + first + n * LANES) * unit;
        } else {
            multiply(layer, layer->weights + output * layer->inputs, inputs, blocks, terms);
            ASR_UNROLLED
            for (int n = 0; n < vectors; n++)
                sums[n] += terms[n] * row[0];
        }
    }
    ASR_UNROLLED
    for (int n = 0; n < vectors; n++)
        store(values + first + n * LANES, output_of(output_terms, n, sums[n]));
}

ASR_INLINE void apply_steps(const asr_layer *layer, const asr_ring *ring, int newest, int distance,
                            int count, const int depthwise, ptrdiff_t first, const int blocks,
                            float *restrict values)
{
    const output_terms terms = output_terms_of(layer, first, blocks);
    for (;; values += layer->outputs, newest = asr_row_after(ring, newest, distance)) {
        apply_blocks(layer, ring, newest, depthwise, first, blocks, &terms, values);
        if (--count == 0)
            return;
    }
}

ASR_INLINE void apply_groups(const asr_layer *layer, const asr_ring *ring, int newest, int distance,
                             int count, const int depthwise, float *restrict values)
{
    int first = 0;
    for (; first + GROUP * ASR_BLOCK <= layer->outputs; first += GROUP * ASR_BLOCK)
        apply_steps(layer, ring, newest, distance, count, depthwise, first, GROUP, values);
    ASR_UNROLLED
    for (int blocks = 1; blocks < GROUP; blocks++)
        if (first + blocks * ASR_BLOCK == layer->outputs)
            apply_steps(layer, ring, newest, distance, count, depthwise, first, blocks, values);
}

static void apply(const asr_layer *restrict layer, const asr_ring *restrict ring, int newest,
                  int distance, int count, float *restrict values)
{
    /* A copy of the loops for each kind of layer is faster, but not worth a small chip's flash. */
    if (LANES == 1)
        apply_groups(layer, ring, newest, distance, count, layer->depthwise, values);
    else if (layer->depthwise)
        apply_groups(layer, ring, newest, distance, count, 1, values);
    else
        apply_groups(layer, ring, newest, distance, count, 0, values);
    if (layer->activation == ASR_SIGMOID)
        for (int n = 0; n < count * layer->outputs; n += LANES)
            store(values + n, 1.0f / (1.0f + exponential(-load(values + n))));
}
