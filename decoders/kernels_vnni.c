/* The layers for AVX-512 with VNNI, whose one instruction multiplies and adds 64 pairs of bytes.
 * That is faster than weights can be loaded, so a tile of several steps shares each load. */
#include "kernels.h"

#ifdef ASR_HAS_VNNI
#include <immintrin.h>
#include <string.h>

#ifdef __clang__
#pragma clang attribute push(__attribute__((target("avx512bw,avx512vnni"))), apply_to = function)
#else
#pragma GCC target("avx512bw,avx512vnni")
#endif

#include "lanes_avx512.h"

#include "lanes_math.h"

#define GROUP 4
#define TILE_STEPS 5 /* 100 ms, which is also what a live stream usually brings */
#define TOP_BITS _mm512_set1_epi8(-128)

ASR_INLINE __m512i load_quad(const int8_t *from)
{
    int32_t four;
    memcpy(&four, from, sizeof four);
    return _mm512_set1_epi32(four);
}

/* vpdpbusd. With the intrinsic, GCC copies each sum to another register and back. */
ASR_INLINE __m512i add_products(__m512i sums, __m512i unsigned_bytes, __m512i signed_bytes)
{
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(unsigned_bytes), "v"(signed_bytes));
    return sums;
}

/* One side must be unsigned, so 128 is added to each weight. This is what that adds to a sum. */
ASR_INLINE uint32_t excess_of(const int8_t *inputs, ptrdiff_t count)
{
    __m512i sums = _mm512_setzero_si512();
    for (; count > 0; count -= 64, inputs += 64) {
        const __mmask64 wanted = count < 64 ? ((__mmask64)1 << count) - 1 : ~(__mmask64)0;
        sums = add_products(sums, TOP_BITS, _mm512_maskz_loadu_epi8(wanted, inputs));
    }
    return (uint32_t)_mm512_reduce_add_epi32(sums);
}

/* For lanes_layer.h, which takes one step at a time. */
ASR_INLINE void multiply(const asr_layer *layer, const int8_t *weights, const int8_t *inputs,
                         const int blocks, floats *terms)
{
    const ptrdiff_t count = layer->inputs;
    __m512i sums[GROUP] = {{0}}, excess = {0};
    for (ptrdiff_t n = 0; n < count; n += ASR_QUAD) {
        const __m512i quad = load_quad(inputs + n);
        excess = add_products(excess, TOP_BITS, quad);
        ASR_UNROLLED
        for (int block = 0; block < blocks; block++) {
            const __m512i tile = _mm512_loadu_si512(weights + (block * count + n) * ASR_BLOCK);
            sums[block] = add_products(sums[block], tile ^ TOP_BITS, quad);
        }
    }
    ASR_UNROLLED
    for (int block = 0; block < blocks; block++)
        terms[block] = to_floats((bits)sums[block] - (bits)excess);
}

#include "lanes_layer.h"

typedef struct {
    int places[TILE_STEPS];        /* in the ring, of each step's last tap */
    const float *rows[TILE_STEPS]; /* and the rows there */
    uint32_t excess[TILE_STEPS];
} tile_inputs;

ASR_INLINE void sum_dense(const asr_layer *layer, const tile_inputs *in, ptrdiff_t first,
                          const int blocks, floats sums[TILE_STEPS][GROUP])
{
    const ptrdiff_t count = layer->inputs;
    const int8_t *weights = layer->weights + first * count;
    __m512i wholes[TILE_STEPS][GROUP], tiles[GROUP];
    ASR_UNROLLED
    for (int step = 0; step < TILE_STEPS; step++)
        ASR_UNROLLED
        for (int block = 0; block < blocks; block++)
            wholes[step][block] = _mm512_set1_epi32((int32_t)(0 - in->excess[step]));
    ptrdiff_t n = 0;
    do {
        ASR_UNROLLED
        for (int block = 0; block < blocks; block++)
            tiles[block] = _mm512_loadu_si512(weights + (block * count + n) * ASR_BLOCK) ^ TOP_BITS;
        ASR_UNROLLED
        for (int step = 0; step < TILE_STEPS; step++) {
            const __m512i quad = load_quad((const int8_t *)(in->rows[step] + 1) + n);
            ASR_UNROLLED
            for (int block = 0; block < blocks; block++)
                wholes[step][block] = add_products(wholes[step][block], tiles[block], quad);
        }
    } while ((n += ASR_QUAD) < count);
    ASR_UNROLLED
    for (int step = 0; step < TILE_STEPS; step++)
        ASR_UNROLLED
        for (int block = 0; block < blocks; block++)
            sums[step][block] = to_floats((bits)wholes[step][block]) * in->rows[step][0];
}

ASR_INLINE void sum_depthwise(const asr_layer *layer, const asr_ring *ring, const tile_inputs *in,
                              ptrdiff_t first, const int blocks, floats sums[TILE_STEPS][GROUP])
{
    const int8_t *weights = layer->weights + first;
    ASR_UNROLLED
    for (int step = 0; step < TILE_STEPS; step++)
        ASR_UNROLLED
        for (int block = 0; block < blocks; block++)
            sums[step][block] = splat(0);
    int tap = 0;
    do {
        ASR_UNROLLED
        for (int step = 0; step < TILE_STEPS; step++) {
            const float *row = row_before(ring, in->places[step], layer->lags[tap]);
            const int8_t *inputs = (const int8_t *)(row + 1) + first;
            const floats unit = splat(row[0]) * PRODUCT_UNIT;
            ASR_UNROLLED
            for (int block = 0; block < blocks; block++)
                sums[step][block] += products(weights + block * LANES, inputs + block * LANES) * unit;
        }
        weights += layer->outputs;
    } while (++tap < layer->taps);
}

ASR_INLINE void apply_tile(const asr_layer *layer, const asr_ring *ring, const tile_inputs *in,
                           const int depthwise, ptrdiff_t first, const int blocks,
                           float *restrict values)
{
    floats sums[TILE_STEPS][GROUP];
    if (depthwise)
        sum_depthwise(layer, ring, in, first, blocks, sums);
    else
        sum_dense(layer, in, first, blocks, sums);
    ASR_UNROLLED
    for (int block = 0; block < blocks; block++, first += LANES) {
        const floats scale = load_halves(layer->scales + first);
        const floats bias = load_halves(layer->biases + first);
        ASR_UNROLLED
        for (int step = 0; step < TILE_STEPS; step++)
            store(values + step * layer->outputs + first,
                  clamp(sums[step][block] * scale + bias, lowest_output(layer), VALUE_LIMIT));
    }
}

ASR_INLINE void apply_tiles(const asr_layer *layer, const asr_ring *ring, const tile_inputs *in,
                            const int depthwise, float *restrict values)
{
    int first = 0;
    for (; first + GROUP * LANES <= layer->outputs; first += GROUP * LANES)
        apply_tile(layer, ring, in, depthwise, first, GROUP, values);
    if (layer->outputs & 2 * LANES)
        apply_tile(layer, ring, in, depthwise, first, 2, values);
    if (layer->outputs & LANES)
        apply_tile(layer, ring, in, depthwise, layer->outputs - LANES, 1, values);
}

static void apply_in_tiles(const asr_layer *restrict layer, const asr_ring *restrict ring,
                           int newest, int distance, int count, float *restrict values)
{
    const int fits = (layer->depthwise || layer->taps == 1) && layer->activation != ASR_SIGMOID;
    for (; fits && count >= TILE_STEPS; count -= TILE_STEPS, values += TILE_STEPS * layer->outputs) {
        tile_inputs in;
        for (int step = 0; step < TILE_STEPS; step++) {
            in.places[step] = newest, in.rows[step] = row_before(ring, newest, 0);
            if (!layer->depthwise)
                in.excess[step] = excess_of((const int8_t *)(in.rows[step] + 1), layer->inputs);
            newest = asr_row_after(ring, newest, distance);
        }
        if (layer->depthwise)
            apply_tiles(layer, ring, &in, 1, values);
        else
            apply_tiles(layer, ring, &in, 0, values);
    }
    if (count > 0)
        apply(layer, ring, newest, distance, count, values);
}

asr_kernels asr_vnni_kernels(void)
{
    asr_kernels kernels = asr_avx512_kernels();
    kernels.apply = apply_in_tiles;
    return kernels;
}

#ifdef __clang__
#pragma clang attribute pop
#endif
#endif
