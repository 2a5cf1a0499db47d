/* The kernels for x86-64 with AVX2. The file asks for the instructions itself, so it needs no
 * compiler flag, and asr_best_processor decides at run time whether it is used. */
#include "kernels.h"

#ifdef ASR_HAS_AVX
#include <immintrin.h>
#include <string.h>

#ifdef __clang__
#pragma clang attribute push(__attribute__((target("avx2"))), apply_to = function)
#else
#pragma GCC target("avx2")
#endif

#include "lanes_avx2.h"

#include "lanes_math.h"

#define GROUP 4 /* as many as the registers hold, at two vectors each */
#define TILE_BYTES (ASR_BLOCK * ASR_QUAD)
/* Hides where a value came from, or GCC would reorder sums and addresses until they spill. */
#define SETTLE(kind, value) __asm__("" : kind(value))

ASR_INLINE __m256i load_quad(const int8_t *from)
{
    int32_t four;
    memcpy(&four, from, sizeof four);
    return _mm256_set1_epi32(four);
}

ASR_INLINE __m256i load_weights(const int8_t *tile, int half)
{
    return _mm256_loadu_si256((const void *)(tile + half * LANES * ASR_QUAD));
}

ASR_INLINE void add_pairs(bits *sums, __m256i pairs)
{
    *sums += (bits)_mm256_madd_epi16(pairs, _mm256_set1_epi16(1));
    SETTLE("+x", *sums);
}

/* vpmaddubsw wants one side unsigned, and saturates at 32,767. Both sides stay within 127, so a
 * pair of products reaches only 32,258; an input's sign, if it has one, moves to the weight. */
ASR_INLINE void add_quad(const int8_t *weights, ptrdiff_t block_bytes, const int8_t *inputs,
                         const int blocks, const int is_signed, bits *sums)
{
    const __m256i quad = load_quad(inputs), sizes = is_signed ? _mm256_abs_epi8(quad) : quad;
    ASR_UNROLLED
    for (int half = 0; half < 2 * blocks; half++) {
        __m256i tile = load_weights(weights + half / 2 * block_bytes, half % 2);
        if (is_signed)
            tile = _mm256_sign_epi8(tile, quad);
        add_pairs(sums + half, _mm256_maddubs_epi16(sizes, tile));
    }
}

ASR_INLINE void multiply(const asr_layer *layer, const int8_t *weights, const int8_t *inputs,
                         const int blocks, floats *terms)
{
    const ptrdiff_t count = layer->inputs;
    bits sums[2 * GROUP];
    ASR_UNROLLED
    for (int half = 0; half < 2 * blocks; half++)
        sums[half] = bits_of(splat(0));
    for (ptrdiff_t n = 0; n < count; n += ASR_QUAD)
        add_quad(weights + n * ASR_BLOCK, count * ASR_BLOCK, inputs + n, blocks, 1, sums);
    ASR_UNROLLED
    for (int half = 0; half < 2 * blocks; half++)
        terms[half] = to_floats(sums[half]);
}

#include "lanes_kernels.h"

/* Dense layers of one tap are nearly all of the work, and get the same sums in a quicker way.
 *
 * Multiplications are the limit, and half of add_quad's only widen pairs to 32 bits. A run of quads
 * can share that one if its sum fits 16 bits. It must, if the inputs that meet in a lane add up to
 * no more than RUN_LIMIT in size, and in speech about 98% of english's do.
 * The rest go to add_quad. */
#define RUN_LIMIT 256
#define RUN_QUADS 2 /* longer runs leave more over, and are no quicker */
/* So many inputs of so many steps, with a group's weights for them, stay in the first cache. */
#define SPAN 256
#define TILE_STEPS 40

typedef struct {
    int8_t sizes[SPAN]; /* 0 in the quads that are left over */
    /* All ones for a negative input. An exclusive or is cheaper than vpsignb, but gives -w - 1, so
     * each sum falls short by the sizes of those inputs. */
    int8_t flips[SPAN];
    uint32_t shortfall;
    float unit;
    uint64_t left_over; /* a bit for each quad */
    const int8_t *inputs;
} span_runs;

ASR_INLINE void find_runs(const int8_t *inputs, int count, const int is_signed, span_runs *runs)
{
    const __m128i zero = _mm_setzero_si128();
    __m128i shortfall = zero;
    uint64_t left_over = 0;
    int n = 0;
    for (; n + ASR_BLOCK <= count; n += ASR_BLOCK) {
        const __m128i bytes = _mm_loadu_si128((const void *)(inputs + n));
        __m128i sizes = is_signed ? _mm_abs_epi8(bytes) : bytes;
        __m128i lanes = _mm_maddubs_epi16(sizes, _mm_set1_epi8(1));
        lanes = _mm_add_epi16(lanes, _mm_shuffle_epi32(lanes, _MM_SHUFFLE(2, 3, 0, 1)));
        /* One quad always fits, so a run keeps its first. */
        const __m128i most = _mm_setr_epi32(INT32_MAX, 0, INT32_MAX, 0);
        const __m128i over = _mm_cmpgt_epi32(_mm_subs_epu16(lanes, _mm_set1_epi16(RUN_LIMIT)), most);
        left_over |= (uint64_t)_mm_movemask_ps((__m128)over) << n / ASR_QUAD;
        sizes = _mm_andnot_si128(over, sizes);
        _mm_storeu_si128((void *)(runs->sizes + n), sizes);
        if (is_signed) {
            const __m128i flips = _mm_cmpgt_epi8(zero, bytes);
            _mm_storeu_si128((void *)(runs->flips + n), flips);
            shortfall += _mm_sad_epu8(sizes & flips, zero);
        }
    }
    for (; n < count; n += ASR_QUAD)
        left_over |= (uint64_t)1 << n / ASR_QUAD;
    runs->shortfall = (uint32_t)(shortfall[0] + shortfall[1]);
    runs->left_over = left_over, runs->inputs = inputs;
}

ASR_INLINE void add_run(const int8_t *weights, ptrdiff_t block_bytes, const span_runs *runs,
                        ptrdiff_t first, const int blocks, const int is_signed, bits *sums)
{
    const __m256i zero = _mm256_setzero_si256();
    __m256i sizes[RUN_QUADS], flips[RUN_QUADS];
    ASR_UNROLLED
    for (int n = 0; n < RUN_QUADS; n++) {
        sizes[n] = load_quad(runs->sizes + first + n * ASR_QUAD);
        flips[n] = is_signed ? load_quad(runs->flips + first + n * ASR_QUAD) : zero;
    }
    ASR_UNROLLED
    for (int block = 0; block < blocks; block++, weights += block_bytes) {
        SETTLE("+r", weights);
        ASR_UNROLLED
        for (int half = 0; half < 2; half++) {
            __m256i pairs = zero;
            ASR_UNROLLED
            for (int n = 0; n < RUN_QUADS; n++) {
                const __m256i tile = load_weights(weights + n * TILE_BYTES, half) ^ flips[n];
                pairs = _mm256_add_epi16(pairs, _mm256_maddubs_epi16(sizes[n], tile));
            }
            add_pairs(sums + 2 * block + half, pairs);
        }
    }
}

/* The inputs from `start` on, for a few blocks of outputs from `first` on. Between spans, `values`
 * holds the whole-number sums. */
ASR_INLINE void apply_span(const asr_layer *layer, const span_runs *runs, int steps, ptrdiff_t start,
                           ptrdiff_t first, const int blocks, const int is_signed,
                           float *restrict values)
{
    const ptrdiff_t left = layer->inputs - start, block_bytes = (ptrdiff_t)layer->inputs * ASR_BLOCK;
    const ptrdiff_t in_runs = left < SPAN ? left - left % ASR_BLOCK : SPAN;
    const int8_t *weights = layer->weights + first * layer->inputs + start * ASR_BLOCK;
    const output_terms terms = output_terms_of(layer, first, blocks);
    for (values += first; steps > 0; steps--, runs++, values += layer->outputs) {
        bits sums[2 * GROUP];
        ASR_UNROLLED
        for (int n = 0; n < 2 * blocks; n++)
            sums[n] = (bits)_mm256_set1_epi32(is_signed ? (int32_t)runs->shortfall : 0);
        if (start > 0) {
            ASR_UNROLLED
            for (int n = 0; n < 2 * blocks; n++)
                sums[n] += bits_of(load(values + n * LANES));
        }
        for (uint64_t quads = runs->left_over; quads; quads &= quads - 1) {
            const int n = ASR_QUAD * __builtin_ctzll(quads);
            add_quad(weights + n * ASR_BLOCK, block_bytes, runs->inputs + n, blocks, is_signed, sums);
        }
        for (ptrdiff_t n = 0; n < in_runs; n += RUN_QUADS * ASR_QUAD)
            add_run(weights + n * ASR_BLOCK, block_bytes, runs, n, blocks, is_signed, sums);
        if (left > SPAN) {
            ASR_UNROLLED
            for (int n = 0; n < 2 * blocks; n++)
                store(values + n * LANES, from_bits(sums[n]));
            continue;
        }
        ASR_UNROLLED
        for (int n = 0; n < 2 * blocks; n++)
            store(values + n * LANES, output_of(&terms, n, to_floats(sums[n]) * runs->unit));
    }
}

ASR_INLINE void apply_tile(const asr_layer *layer, const asr_ring *ring, int newest, int steps,
                           const int is_signed, float *restrict values)
{
    span_runs runs[TILE_STEPS];
    for (int start = 0; start < layer->inputs; start += SPAN) {
        const int count = layer->inputs - start < SPAN ? layer->inputs - start : SPAN;
        for (int step = 0; step < steps; step++) {
            const float *row = row_before(ring, asr_row_after(ring, newest, step), 0);
            find_runs((const int8_t *)(row + 1) + start, count, is_signed, runs + step);
            runs[step].unit = row[0];
        }
        int first = 0;
        for (; first + GROUP * ASR_BLOCK <= layer->outputs; first += GROUP * ASR_BLOCK)
            apply_span(layer, runs, steps, start, first, GROUP, is_signed, values);
        ASR_UNROLLED
        for (int blocks = 1; blocks < GROUP; blocks++)
            if (first + blocks * ASR_BLOCK == layer->outputs)
                apply_span(layer, runs, steps, start, first, blocks, is_signed, values);
    }
}

static void apply_in_runs(const asr_layer *restrict layer, const asr_ring *restrict ring, int newest,
                          int count, float *restrict values)
{
    for (int steps; count > 0; count -= steps, values += steps * layer->outputs) {
        steps = count < TILE_STEPS ? count : TILE_STEPS;
        if (layer->signed_inputs)
            apply_tile(layer, ring, newest, steps, 1, values);
        else
            apply_tile(layer, ring, newest, steps, 0, values);
        newest = asr_row_after(ring, newest, steps);
    }
}

/* A depthwise layer reads each input once for each tap, so inputs and weights are made floats
 * beforehand. Their products are small whole numbers, and so the same. */
#define MOST_ROWS 96
#define MOST_TAPS 16

ASR_INLINE floats load_bytes(const int8_t *from)
{
    return _mm256_cvtepi32_ps(_mm256_cvtepi8_epi32(_mm_loadl_epi64((const void *)from)));
}

ASR_INLINE void apply_channels(const asr_layer *layer, const asr_ring *ring, int newest, int steps,
                               ptrdiff_t first, const int blocks, float *restrict values)
{
    floats inputs[MOST_ROWS][2 * GROUP], weights[MOST_TAPS][2 * GROUP];
    float units[MOST_ROWS];
    const int past = layer->lags[0], taps = layer->taps;
    const output_terms terms = output_terms_of(layer, first, blocks);
    int place = asr_row_after(ring, newest, ring->capacity - past);
    for (int at = 0; at < past + steps; at++, place = asr_row_after(ring, place, 1)) {
        const float *row = ring->rows + place * ring->stride;
        units[at] = row[0];
        ASR_UNROLLED
        for (int n = 0; n < 2 * blocks; n++)
            inputs[at][n] = load_bytes((const int8_t *)(row + 1) + first + n * LANES);
    }
    for (int tap = 0; tap < taps; tap++)
        ASR_UNROLLED
        for (int n = 0; n < 2 * blocks; n++)
            weights[tap][n] = load_bytes(layer->weights + tap * layer->outputs + first + n * LANES);
    for (int step = 0; step < steps; step++, values += layer->outputs) {
        floats sums[2 * GROUP] = {{0}};
        for (int tap = 0; tap < taps; tap++) {
            const ptrdiff_t at = past + step - layer->lags[tap];
            ASR_UNROLLED
            for (int n = 0; n < 2 * blocks; n++)
                sums[n] += weights[tap][n] * inputs[at][n] * units[at];
        }
        ASR_UNROLLED
        for (int n = 0; n < 2 * blocks; n++)
            store(values + first + n * LANES, output_of(&terms, n, sums[n]));
    }
}

static void apply_depthwise(const asr_layer *restrict layer, const asr_ring *restrict ring,
                            int newest, int steps, float *restrict values)
{
    int first = 0;
    for (; first + GROUP * ASR_BLOCK <= layer->outputs; first += GROUP * ASR_BLOCK)
        apply_channels(layer, ring, newest, steps, first, GROUP, values);
    ASR_UNROLLED
    for (int blocks = 1; blocks < GROUP; blocks++)
        if (first + blocks * ASR_BLOCK == layer->outputs)
            apply_channels(layer, ring, newest, steps, first, blocks, values);
}

static void apply_tuned(const asr_layer *restrict layer, const asr_ring *restrict ring, int newest,
                        int distance, int count, float *restrict values)
{
    const int fits = distance == 1 && layer->activation != ASR_SIGMOID, rows = layer->lags[0] + count;
    const int reuses_rows = 2 * rows <= count * layer->taps;
    if (fits && !layer->depthwise && layer->taps == 1)
        apply_in_runs(layer, ring, newest, count, values);
    else if (fits && layer->depthwise && reuses_rows && rows <= MOST_ROWS && layer->taps <= MOST_TAPS)
        apply_depthwise(layer, ring, newest, count, values);
    else
        apply(layer, ring, newest, distance, count, values);
}

asr_kernels asr_tuned_kernels(void)
{
    asr_kernels kernels = all_kernels();
    kernels.apply = apply_tuned;
    return kernels;
}

#ifdef __clang__
#pragma clang attribute pop
#endif
#endif
