/* The kernels for WebAssembly's SIMD. */
#include "kernels.h"

#ifdef ASR_HAS_WASM
#include <wasm_simd128.h>

#define LANES 4
typedef float floats __attribute__((vector_size(16)));
typedef uint32_t bits __attribute__((vector_size(16)));

#define SHUFFLE __builtin_shufflevector

static inline floats splat(float value) { return (floats)wasm_f32x4_splat(value); }
static inline floats larger(floats a, floats b) { return (floats)wasm_f32x4_pmax((v128_t)b, (v128_t)a); }
static inline floats smaller(floats a, floats b) { return (floats)wasm_f32x4_pmin((v128_t)b, (v128_t)a); }
static inline floats to_floats(bits whole) { return (floats)wasm_f32x4_convert_i32x4((v128_t)whole); }

static inline float largest_lane(floats values)
{
    floats two = larger(values, SHUFFLE(values, values, 2, 3, 0, 1));
    return larger(two, SHUFFLE(two, two, 1, 0, 3, 2))[0];
}

/* Four bytes as 16-bit numbers, twice over. */
static inline v128_t load_quad(const int8_t *from)
{
    return wasm_i16x8_extend_low_i8x16(wasm_v128_load32_splat(from));
}

static inline floats products(const int8_t *a, const int8_t *b)
{
    return to_floats((bits)wasm_i32x4_extend_low_i16x8(wasm_i16x8_mul(load_quad(a), load_quad(b))));
}

static inline floats load_halves(const uint16_t *from)
{
    return (floats)((bits)wasm_i32x4_load16x4(from) << 13 & 0x8FFFE000u) * 0x1p112f;
}

static inline floats every_other(const float *from)
{
    return SHUFFLE((floats)wasm_v128_load(from), (floats)wasm_v128_load(from + LANES), 0, 2, 4, 6);
}

static inline void store_low_bytes(uint8_t *to, bits values)
{
    wasm_v128_store32_lane(to, wasm_i8x16_swizzle((v128_t)values, wasm_i32x4_splat(0x0C080400)), 0);
}

static inline void load_columns(const float *rows, int stride, floats *columns)
{
    floats r[LANES];
    for (int n = 0; n < LANES; n++)
        r[n] = (floats)wasm_v128_load(rows + n * stride);
    floats low01 = SHUFFLE(r[0], r[1], 0, 4, 1, 5), high01 = SHUFFLE(r[0], r[1], 2, 6, 3, 7);
    floats low23 = SHUFFLE(r[2], r[3], 0, 4, 1, 5), high23 = SHUFFLE(r[2], r[3], 2, 6, 3, 7);
    columns[0] = SHUFFLE(low01, low23, 0, 1, 4, 5);
    columns[1] = SHUFFLE(low01, low23, 2, 3, 6, 7);
    columns[2] = SHUFFLE(high01, high23, 0, 1, 4, 5);
    columns[3] = SHUFFLE(high01, high23, 2, 3, 6, 7);
}

#include "lanes_math.h"

#define GROUP 1

/* The dot instruction adds only pairs of products, so each output has two lanes until the end. */
ASR_INLINE void multiply(const asr_layer *layer, const int8_t *weights, const int8_t *inputs,
                         int blocks, floats *terms)
{
    bits sums[2 * BLOCK_VECTORS] = {{0}};
    (void)blocks;
    for (const int8_t *end = inputs + layer->inputs; inputs < end; inputs += ASR_QUAD) {
        const v128_t quad = load_quad(inputs);
        for (int pair = 0; pair < 2 * BLOCK_VECTORS; pair++, weights += 2 * ASR_QUAD)
            sums[pair] += (bits)wasm_i32x4_dot_i16x8(wasm_i16x8_load8x8(weights), quad);
    }
    for (int n = 0; n < BLOCK_VECTORS; n++)
        terms[n] = to_floats(SHUFFLE(sums[2 * n], sums[2 * n + 1], 0, 2, 4, 6) +
                             SHUFFLE(sums[2 * n], sums[2 * n + 1], 1, 3, 5, 7));
}

#include "lanes_kernels.h"

asr_kernels asr_tuned_kernels(void) { return all_kernels(); }
#endif
